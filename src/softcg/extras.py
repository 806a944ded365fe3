"""Packages that only some features need."""

import importlib
from typing import Any

from softcg.errors import MissingExtraError


def import_extra(module: str, extra: str, purpose: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f'{purpose} needs {module} ({error}); in a clone of softcg, run: pip install ".[{extra}]"'
        ) from error
