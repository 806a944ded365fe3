"""Finding what is near what, by sorting along one direction."""

import numpy as np

from softcg.geometry.rows import norms
from softcg.geometry.vectors import FloatArray
from softcg.modeling.curves.basis import Indices
from softcg.modeling.curves.flattening import runs
from softcg.modeling.solids.graphs import lowest_joined

# A unit vector along which the points of models, which favour axes and diagonals, do not pile up.
_SLANT = np.array([0.5377, 0.7194, 0.4396]) / norms(np.array([0.5377, 0.7194, 0.4396]))
_PAIRS_AT_ONCE = 1_000_000


def in_ranges(values: FloatArray, lows: FloatArray, highs: FloatArray) -> tuple[Indices, Indices]:
    """Every pair of a range and a value with low <= value < high."""
    order = np.argsort(values, kind="stable")
    first, last = np.searchsorted(values[order], [lows, highs])
    ranges, place = runs(last - first)
    return ranges, order[first[ranges] + place]


def in_balls(points: FloatArray, centers: FloatArray, radii: FloatArray) -> tuple[Indices, Indices]:
    """Every pair of a ball and a point in it, in two or three dimensions."""
    slant = _SLANT[: points.shape[1]]
    along, middles = (points * slant).sum(axis=1), (centers * slant).sum(axis=1)
    lows, highs = middles - radii, np.nextafter(middles + radii, np.inf)
    candidates = np.ptp(np.searchsorted(np.sort(along), [lows, highs]), axis=0).sum()
    found = []
    for batch in np.array_split(np.arange(len(centers)), 1 + candidates // _PAIRS_AT_ONCE):
        balls, inside = in_ranges(along, lows[batch], highs[batch])
        pairs = np.stack([batch[balls], inside])
        found.append(pairs[:, norms(points[inside] - centers[pairs[0]]) <= radii[pairs[0]]])
    balls, inside = np.concatenate(found, axis=1)
    return balls, inside


def leaders(points: FloatArray, gap: float) -> Indices:
    """For each point, the index of the one that stands for all that it is joined to by steps of at most `gap`."""
    distinct, first, copy_of = np.unique(points, axis=0, return_index=True, return_inverse=True)
    leader = first[lowest_joined(len(distinct), *in_balls(distinct, distinct, np.full(len(distinct), gap)))]
    return np.asarray(leader[copy_of.ravel()])
