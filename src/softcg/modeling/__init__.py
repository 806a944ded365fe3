"""Shapes built in code: curves, surfaces, subdivision, solids and texture projection."""

from softcg.geometry.primitives import box, capsule, cone, cylinder, plane, sphere, torus
from softcg.modeling.guides import axes, grid
from softcg.modeling.projection import project_uvs
from softcg.modeling.solids.boundary import Face
from softcg.modeling.solids.checks import Hole, MeshCheck, NotSolidError, check_mesh
from softcg.modeling.solids.sections import Section
from softcg.modeling.solids.solid import Solid
from softcg.modeling.subdivision.levels import smooth, split, subdivide
from softcg.modeling.subdivision.polygon_mesh import PolygonMesh

__all__ = [
    "Face",
    "Hole",
    "MeshCheck",
    "NotSolidError",
    "PolygonMesh",
    "Section",
    "Solid",
    "axes",
    "box",
    "capsule",
    "check_mesh",
    "cone",
    "cylinder",
    "grid",
    "plane",
    "project_uvs",
    "smooth",
    "sphere",
    "split",
    "subdivide",
    "torus",
]
