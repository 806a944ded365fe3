"""Evaluators' maps: Bezier curves and patches of any attribute (section 5.1)."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.gl import constants as c
from softcg.gl import stream

MOST_ORDER = 30
_AT_ONCE = 4096  # places, each of which takes a row of control points
FIRST_TARGET = {1: c.GL_MAP1_COLOR_4, 2: c.GL_MAP2_COLOR_4}

# In the order of the enumerants, where a later map hides an earlier one of the same attribute.
TARGETS = [
    (stream.COLOR, (1, 1, 1, 1)),
    (stream.INDEX, (1,)),
    (stream.NORMAL, (0, 0, 1)),
    *[(stream.TEXCOORD, (0, 0, 0, 1)[:size]) for size in (1, 2, 3, 4)],
    *[(stream.POSITION, (0, 0, 0, 1)[:size]) for size in (3, 4)],
]

Array = NDArray[np.float64]


class Map(NamedTuple):
    domain: tuple[float, ...]  # u1, u2, and for a patch v1, v2
    points: Array  # (u order, [v order,] components)

    def at(self, places: Array, derivative: int | None = None) -> Array:
        """The values at (n, 1 or 2) places, or their derivatives along one axis."""
        if len(places) > _AT_ONCE:
            parts = np.array_split(places, -(-len(places) // _AT_ONCE))
            return np.concatenate([self.at(part, derivative) for part in parts])
        values = self.points[None]
        for axis in range(places.shape[1]):
            low, high = self.domain[2 * axis : 2 * axis + 2]
            if axis == derivative:
                values = np.diff(values, axis=1) * (values.shape[1] - 1)
            weights = _bernstein((places[:, axis] - low) / (high - low), values.shape[1])
            values = np.einsum("nk,nk...->n...", weights, values)
        return values


def initial_maps() -> dict[int, Map]:
    return {
        first + index: Map((0.0, 1.0) * rank, np.array(point, np.float64).reshape(*[1] * rank, -1))
        for rank, first in FIRST_TARGET.items()
        for index, (_, point) in enumerate(TARGETS)
    }


def _bernstein(t: Array, order: int) -> Array:
    """(len(t), order). Programs may evaluate beyond the domain, where the polynomials go on."""
    binomials = np.array([math.comb(order - 1, k) for k in range(order)], np.float64)
    return binomials * np.vander(t, order, increasing=True) * np.vander(1 - t, order)
