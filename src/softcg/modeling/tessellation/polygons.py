"""Questions about polygons in a plane. Their sides are (n, 2, 2) arrays: a start and an end for each."""

import numpy as np
from numpy.typing import NDArray

from softcg.geometry.rows import norms
from softcg.geometry.vectors import FloatArray
from softcg.modeling.tessellation.proximity import in_balls, in_ranges

# In the unit square, a point this close to a side touches it.
TOUCHING = 1e-9


def cross(a: FloatArray, b: FloatArray) -> FloatArray:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def signed_area(corners: FloatArray) -> float:
    spokes = corners - corners[0]
    return float(cross(spokes[:-1], spokes[1:]).sum() / 2)


def winding(sides: FloatArray, points: FloatArray) -> NDArray[np.intp]:
    """How many times the sides go counter-clockwise round each point: what a ray along +X crosses, up minus down."""
    heights = sides[:, :, 1]
    side, point = in_ranges(points[:, 1], heights.min(axis=1), heights.max(axis=1))
    start, along = sides[side, 0], sides[side, 1] - sides[side, 0]
    upward = np.sign(along[:, 1])
    is_ahead = cross(along, points[point] - start) * upward > 0
    return np.bincount(point, upward * is_ahead, len(points)).astype(np.intp)


def crossing(sides: FloatArray) -> NDArray[np.bool_]:
    """Which sides pass through another. Touching does not count."""
    middles, lengths = sides.mean(axis=1), norms(sides[:, 1] - sides[:, 0])
    # Of two sides that cross, the longer has the other's middle within its own length of its middle.
    one, other = in_balls(middles, middles, lengths)

    def straddles(line: NDArray[np.intp], ends: NDArray[np.intp]) -> NDArray[np.bool_]:
        offsets = cross((sides[line, 1] - sides[line, 0])[:, None], sides[ends] - sides[line, :1])
        margin = TOUCHING * lengths[line]
        return np.asarray((offsets.min(axis=1) < -margin) & (offsets.max(axis=1) > margin))

    crosses = straddles(one, other) & straddles(other, one)
    return np.isin(np.arange(len(sides)), [one[crosses], other[crosses]])


def misplaced(sides: FloatArray) -> NDArray[np.bool_]:
    """Which sides run beside a place that is kept twice or cut out twice, as a hole outside its outline does."""
    along = sides[:, 1] - sides[:, 0]
    aside = along[:, ::-1] * (-1, 1) * (4 * TOUCHING / np.maximum(norms(along), TOUCHING))[:, None]
    # Not the middle, where symmetry makes it likely that another loop touches.
    beside = sides[:, 0] + 0.4619 * along
    counts = winding(sides, np.concatenate([beside + aside, beside - aside])).reshape(2, -1)
    return np.asarray(((counts < 0) | (counts > 1)).any(axis=0))
