"""Joins the copies of a vertex that seams, creases, patches and STL files make."""

from itertools import product
from typing import NamedTuple

import numpy as np

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.geometry.mesh import Mesh, bounds_of
from softcg.geometry.vectors import FloatArray
from softcg.modeling.solids.graphs import Indices, label_count, lowest_joined, row_labels
from softcg.modeling.solids.halfedges import HalfEdges

# The widest crack that is closed unasked, as a share of the model's size: a few roundings to float32.
CRACK_SHARE = 1e-6


class Welded(NamedTuple):
    points: FloatArray
    triangles: Indices  # into `points`, of which some may be unused
    faces: Indices  # which of the mesh's faces those are: one that has a vertex twice is left out
    halves: HalfEdges


def welded(mesh: Mesh, weld: float | None) -> Welded:
    """Equal positions become one vertex. So do those along open edges that are within `weld` of each other."""
    weld = None if weld is None else arguments.number("weld", weld, 0)
    faces = mesh.faces.astype(np.intp)
    if len(bad := np.flatnonzero(~np.isfinite(mesh.vertices)[faces].all(axis=(1, 2)))):
        raise ArgumentError(f"face {bad[0]} of the mesh has a corner that is NaN or infinite; remove that face")
    labels = row_labels(mesh.vertices)
    points = np.empty((label_count(labels), 3))
    points[labels] = mesh.vertices
    result = _joined(points, labels[faces])

    uses = result.halves.uses
    if (uses > 2).any():  # bodies that touch, which the mesh's own indices may keep apart
        as_indexed = _joined(mesh.vertices, faces)
        if (as_indexed.halves.uses == 2).all():
            return as_indexed
    rim = result.halves.of_edge[uses == 1]
    if weld == 0 or not len(rim):
        return result
    size = float(np.ptp(bounds_of(points[result.halves.start]), axis=0).max())
    loose = np.union1d(result.halves.start[rim], result.halves.end[rim])
    target = np.arange(len(points))
    target[loose] = loose[_lowest_nearby(points[loose], weld or CRACK_SHARE * size)]
    return _joined(points, target[labels[faces]])


def _joined(points: FloatArray, triangles: Indices) -> Welded:
    kept = np.flatnonzero((triangles != triangles[:, [1, 2, 0]]).all(axis=1))
    return Welded(points, triangles[kept], kept, HalfEdges(triangles[kept]))


def _lowest_nearby(points: FloatArray, distance: float) -> Indices:
    """Two points within `distance` share a cell twice that wide in one of eight grids, which are half a cell apart."""
    scaled = (points - points[0]) / (2 * distance)
    each = np.arange(len(points))
    cellmates = []
    for shift in product((0.25, 0.75), repeat=3):
        cells = row_labels(np.floor(scaled + shift))
        member = np.empty_like(cells)
        member[cells] = each
        cellmates.append(member[cells])
    return lowest_joined(len(points), np.tile(each, 8), np.concatenate(cellmates))
