"""Triangles that remember the polygons that they were cut from, for the files that can hold those."""

from typing import NamedTuple

import numpy as np

from softcg.geometry.mesh import Mesh
from softcg.geometry.triangulate import Indices


class Polygons(NamedTuple):
    sizes: Indices  # how many corners each has
    triangles: Indices  # for each face of the mesh, three places among the polygons' corners, laid end to end
    originals: Indices  # for each vertex of the mesh, itself, or the earlier one that it is a copy of at a seam


class PolygonalMesh(Mesh):
    """Its vertices are finite, and the faces of one polygon share a material. A changed copy is a plain Mesh."""

    polygons: Polygons

    def cut_from(self, polygons: Polygons) -> "PolygonalMesh":
        self._set(polygons=polygons)
        return self


def reversed_corners(sizes: Indices) -> Indices:
    """The order of corners in which each polygon runs the other way. Its first corner stays, and so its diagonals."""
    firsts, counts = (np.cumsum(sizes) - sizes).repeat(sizes), sizes.repeat(sizes)
    order: Indices = firsts + (firsts - np.arange(len(firsts))) % counts
    return order
