"""Packages that only some features need."""

import importlib
from typing import Any

from softcg.errors import MissingExtraError

# Naming these gives a command that works however softcg was installed: from a clone, a wheel or a git URL.
REQUIREMENTS = {
    "assimp": ["assimp-py"],
    "cluster": ["distributed"],
    "draco": ["DracoPy"],
    "exr": ["OpenEXR"],
    "notebook": ["anywidget>=0.9"],
    "step": ["cascadio"],
    "video": ["av"],
    "viewer": ["starlette>=1.0", "uvicorn>=0.30"],
    "window": ["pygame-ce>=2.5.2"],
}


def import_extra(module: str, extra: str, purpose: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        packages = " ".join(f'"{each}"' for each in REQUIREMENTS[extra])
        raise MissingExtraError(
            f"{purpose} needs the [{extra}] extra ({error}); run: pip install {packages}"
        ) from error
