"""The common part of `OpenGL.GLE`, the extrusion library. The calls are in `softcg.gl.utility.extrusions`."""

from typing import Any

from softcg.gl.libraries import public_names
from softcg.gl.utility import extrusions

_public = public_names(
    "GLE", [extrusions], unsupported={"softcg has only part of GLE": "gleLathe gleToroid gleTextureMode"}
)
_public |= {name: value for name, value in vars(extrusions).items() if name.startswith("TUBE_")}
globals().update(_public)
__all__ = list(_public)


def __getattr__(name: str) -> Any:
    """Tells type checkers that names are made here."""
    raise AttributeError(f"softcg's GLE has no {name}")
