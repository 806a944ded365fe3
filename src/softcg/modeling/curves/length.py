"""Distance along a curve: the integral of its speed."""

from collections.abc import Callable

import numpy as np

from softcg.geometry.rows import norms
from softcg.geometry.vectors import FloatArray

PRECISION = 1e-13
MOST_HALVINGS = 40
# Where rounding is all that is left of the error, every part fails, and halving them would never end.
MOST_PARTS = 64


def lengths_between(velocity: Callable[[FloatArray], FloatArray], cuts: FloatArray) -> FloatArray:
    """The length between each two cuts, by Gauss-Legendre quadrature, halving the intervals until it settles."""
    nodes, weights = np.polynomial.legendre.leggauss(12)

    def estimate(starts: FloatArray, ends: FloatArray) -> FloatArray:
        half = (ends - starts)[:, None] / 2
        return np.asarray((norms(velocity(starts[:, None] + half * (nodes + 1))) * weights * half).sum(axis=1))

    starts, ends, owners = cuts[:-1], cuts[1:], np.arange(len(cuts) - 1)
    parts = estimate(starts, ends)
    lengths, allowed = parts.copy(), PRECISION * parts.sum()
    for _ in range(MOST_HALVINGS):
        if not 0 < len(parts) <= MOST_PARTS * len(cuts):
            break
        middles = (starts + ends) / 2
        starts, ends = np.concatenate([starts, middles]), np.concatenate([middles, ends])
        halves = estimate(starts, ends)
        change = halves.reshape(2, -1).sum(axis=0) - parts
        np.add.at(lengths, owners, change)
        again = np.tile(np.abs(change) > allowed, 2)
        starts, ends, parts, owners = starts[again], ends[again], halves[again], np.tile(owners, 2)[again]
    return lengths
