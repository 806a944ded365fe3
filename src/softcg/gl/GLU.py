"""What `OpenGL.GLU` has: GLU 1.3, with PyOpenGL's signatures. The calls are written in `softcg.gl.utility`."""

from typing import Any

from softcg.gl.libraries import public_names
from softcg.gl.utility import constants, mipmaps, nurbs, quadrics, reporting, tessellator, viewing

_public = public_names(
    "GLU",
    [constants, mipmaps, nurbs, nurbs, quadrics, reporting, tessellator, viewing],
    unsupported={"call glTexImage3D and then glGenerateMipmap": "gluBuild3DMipmaps gluBuild3DMipmapLevels"},
)
for _kind, _names in {
    quadrics.GLUquadric: "GLUquadric GLUQuadric GLUquadricObj",
    tessellator.GLUtesselator: "GLUtesselator GLUtesselatorObj GLUtriangulatorObj",
    nurbs.GLUnurbs: "GLUnurbs GLUnurbsObj",
}.items():
    _public |= dict.fromkeys(_names.split(), _kind)
# The names that NURBS callbacks and object-space sampling had as extensions.
_public["gluNurbsCallbackDataEXT"] = _public["gluNurbsCallbackData"]
_public |= {
    f"{name.replace('TEXTURE', 'TEX')}_EXT": value
    for name, value in _public.items()
    if name.startswith(("GLU_NURBS_", "GLU_OBJECT_")) and "NURBS_ERROR" not in name
}
globals().update(_public)
__all__ = list(_public)


def __getattr__(name: str) -> Any:
    """Tells type checkers that names are made here."""
    raise AttributeError(f"GLU has no {name}")
