"""The second half of a level: each vertex of a split net moves to a weighted mean of those around it.

The published rules refer to the mesh before it was split. Here they are rewritten for the middles of its edges.
"""

import numpy as np
from numpy.typing import NDArray

from softcg.geometry.portable import sin_cos_each
from softcg.geometry.triangulate import Indices
from softcg.geometry.vectors import FloatArray
from softcg.modeling.subdivision.net import Net, neighbour_sums, sums


def catmull_clark(net: Net, values: FloatArray) -> FloatArray:
    """Catmull and Clark (1978). A centre stays, and the middle of an edge goes to the mean of its neighbours.

    An old vertex S with n edges goes to (Q + 2 R + (n - 3) S) / n, where Q is the mean of the centres around it
    and R that of the middles.
    """
    old, middle, centre, other_middle = net.corners.reshape(-1, 4).T
    ring = _ring_means(net, values)
    is_middle = np.zeros(net.vertex_count, bool)
    is_middle[middle] = is_middle[other_middle] = True
    result = np.where(is_middle[:, None], ring, values)

    polygon_counts = np.bincount(old)
    moving = np.flatnonzero(polygon_counts)
    q = sums(old, values, centre, len(polygon_counts))[moving] / polygon_counts[moving, None]
    n = net.valences[moving, None]
    result[moving] = (q + 2 * ring[moving] + (n - 3) * values[moving]) / n
    return result


def loop(net: Net, values: FloatArray) -> FloatArray:
    """Loop (1987): an old vertex with n edges gives its old neighbours 5/8 - (3/8 + cos(360 / n) / 4)^2 in all.

    The middles lie half as far away, so they get twice that. With n = 6, the same rule is Loop's for an edge.
    """
    _, cosine = sin_cos_each(360 / np.arange(net.valences.max() + 1).clip(1))
    root = 3 / 8 + cosine / 4
    pull = 2 * (5 / 8 - root * root)
    result: FloatArray = values + pull[net.valences, None] * (_ring_means(net, values) - values)
    return result


def sharpen(
    smoothed: FloatArray, values: FloatArray, net: Net, edge_sharpness: FloatArray, vertex_sharpness: FloatArray
) -> None:
    """Put the sharp rules in place of the smooth one, where they hold (DeRose, Kass and Truong, 1998).

    A level uses up one unit of sharpness. Where the last of it goes, the rules before and after are blended.
    """
    sharp = np.flatnonzero(edge_sharpness)
    touched = np.union1d(net.edges[sharp], np.flatnonzero(vertex_sharpness))
    edges = np.searchsorted(touched, net.edges[sharp])
    of_edges, of_vertices = edge_sharpness[sharp], vertex_sharpness[touched]
    before, after = (
        _sharp_rule(smoothed[touched], values[touched], edges[of_edges > used], of_vertices > used) for used in (0, 1)
    )

    places = np.concatenate([edges.ravel(), np.arange(len(touched))])
    amounts = np.concatenate([of_edges.repeat(2), of_vertices])
    fading = (amounts > 0) & (amounts <= 1)
    total, count = (np.bincount(places[fading], each, len(touched)) for each in (amounts[fading], None))
    smoothed[touched] = after + (total / count.clip(1))[:, None] * (before - after)


def _sharp_rule(smoothed: FloatArray, values: FloatArray, edges: Indices, pinned: NDArray[np.bool_]) -> FloatArray:
    """Two sharp edges at a vertex are a cubic B-spline of their own, and more are a corner that stays."""
    count = np.bincount(edges.ravel(), minlength=len(values))[:, None]
    along_crease = values / 2 + neighbour_sums(edges, values) / 4
    return np.select([pinned[:, None] | (count > 2), count == 2], [values, along_crease], smoothed)


def _ring_means(net: Net, values: FloatArray) -> FloatArray:
    """The mean of each vertex's neighbours, or the vertex itself if it has none."""
    valences = net.valences[:, None]
    return np.divide(neighbour_sums(net.edges, values), valences, out=values.copy(), where=valences > 0)
