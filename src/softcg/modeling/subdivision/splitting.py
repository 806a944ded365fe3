"""The first half of a level: more polygons, in the same shape.

The new vertices are the old ones, then the middle of each edge, then (for quadrilaterals) the centre of each polygon.
The new edges are the two halves of each old edge, then one inside the polygon for each old corner.
"""

import numpy as np

from softcg.geometry.triangulate import Indices
from softcg.geometry.vectors import FloatArray
from softcg.modeling.subdivision.net import Net, previous_corners, sums


def into_quads(net: Net) -> Net:
    """A quadrilateral for each corner: its vertex, the middle of its edge, the centre, and the middle before."""
    corner = _AtCorners(net)
    centre = net.vertex_count + len(net.edges) + net.corner_polygons
    quads = np.column_stack([net.corners, corner.middle_after, centre, corner.middle_before])
    sides = np.column_stack([corner.half_after, corner.inner, corner.inner[corner.previous], corner.half_before])
    return Net(
        net.vertex_count + len(net.edges) + len(net.sizes),
        quads.ravel(),
        np.full(len(quads), 4),
        np.concatenate([_halves(net), quads[:, 1:3]]),
        sides.ravel(),
    )


def into_triangles(net: Net) -> Net:
    """Four triangles for each one: a tip at each corner, then the one that is left between them."""
    corner = _AtCorners(net)
    tips = np.column_stack([net.corners, corner.middle_after, corner.middle_before])
    sides = np.column_stack([corner.half_after, corner.inner, corner.half_before])
    return Net(
        net.vertex_count + len(net.edges),
        np.hstack([tips.reshape(-1, 9), corner.middle_before.reshape(-1, 3)]).ravel(),
        np.full(4 * len(net.sizes), 3),
        np.concatenate([_halves(net), tips[:, 1:]]),
        np.hstack([sides.reshape(-1, 9), corner.inner.reshape(-1, 3)]).ravel(),
    )


def interpolated(values: FloatArray, net: Net, child: Net) -> FloatArray:
    """Values at the vertices of `net`, carried linearly to those of its split `child`."""
    parts = [values, (values.take(net.edges[:, 0], axis=0) + values.take(net.edges[:, 1], axis=0)) / 2]
    if child.vertex_count > net.vertex_count + len(net.edges):
        parts.append(sums(net.corner_polygons, values, net.corners, len(net.sizes)) / net.sizes[:, None])
    return np.concatenate(parts)


class _AtCorners:
    """The numbers of the new vertices and edges around each old corner."""

    def __init__(self, net: Net) -> None:
        self.previous = previous_corners(net.sizes)
        self.middle_after = net.vertex_count + net.corner_edges
        self.middle_before = self.middle_after[self.previous]
        self.half_after = 2 * net.corner_edges + (net.edges[net.corner_edges, 0] != net.corners)
        self.half_before = self.half_after[self.previous] ^ 1  # the other half of the previous corner's edge
        self.inner = 2 * len(net.edges) + np.arange(len(net.corners))


def _halves(net: Net) -> Indices:
    return np.column_stack([net.edges.ravel(), net.vertex_count + np.arange(len(net.edges)).repeat(2)])
