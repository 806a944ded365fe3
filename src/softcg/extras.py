"""Packages that only some features need."""

import importlib
import re
from contextlib import suppress
from functools import cache
from typing import Any

from softcg.errors import MissingExtraError

# Naming these gives a command that works however softcg was installed: from a clone, a wheel or a git URL.
REQUIREMENTS = {
    "assimp": ["assimp-py>=1.1", "ufbx>=0.0.5"],
    "cluster": ["distributed>=2024.1"],
    "denoise": ["pyoidn>=2.5.1"],
    "draco": ["DracoPy>=1.7"],
    "exr": ["OpenEXR>=3.5"],
    "fbx": ["ufbx>=0.0.5"],
    "ktx2": ["opengl-basisu>=0.1.0a2"],
    "mujoco": ["mujoco>=3.17"],
    "notebook": ["anywidget>=0.9"],
    "scans": ["laspy>=2.5.4", "lazrs>=0.6", "python-neo-lzf>=0.3.5"],
    "spz": ["zstandard>=0.22"],
    "step": ["cascadio>=0.1.1"],
    "torch": ["torch>=2.3"],
    "usd": ["usd-core>=25.5.1"],
    "video": ["av>=14.2"],
    "viewer": ["starlette>=1.0", "uvicorn>=0.30"],
    "window": ["pygame-ce>=2.5.2"],
    "xacro": ["xacro>=2.1.1"],
}


def import_extra(module: str, extra: str, purpose: str) -> Any:
    try:
        for requirement in REQUIREMENTS[extra]:
            _check_version(requirement)
        return importlib.import_module(module)
    except ImportError as error:
        packages = " ".join(f'"{each}"' for each in REQUIREMENTS[extra])
        raise MissingExtraError(
            f"{purpose} needs the [{extra}] extra ({error}); run: pip install {packages}"
        ) from error


@cache
def _check_version(requirement: str) -> None:
    """An older one may be there for another program. It would fail obscurely, or seem to blame the user's file."""
    from importlib.metadata import PackageNotFoundError, version

    package, floor = requirement.split(">=")
    with suppress(PackageNotFoundError):
        if _numbers(installed := version(package)) < _numbers(floor):
            raise ImportError(f"{package} {installed} is too old")


def _numbers(version: str) -> list[int]:
    release = re.split(r"[^\d.]", version)[0]  # or else 0.1.0 would come before 0.1.0a2
    return [int(each) for each in re.findall(r"\d+", release)]
