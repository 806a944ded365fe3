"""Shapes built in code: curves, surfaces, subdivision, solids and texture projection."""

from softcg.geometry.primitives import box, capsule, cone, cylinder, plane, sphere, torus
from softcg.modeling.guides import axes, grid

__all__ = [
    "axes",
    "box",
    "capsule",
    "cone",
    "cylinder",
    "grid",
    "plane",
    "sphere",
    "torus",
]
