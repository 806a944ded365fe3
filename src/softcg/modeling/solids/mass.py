"""Integrals over a solid, as sums over the signed tetrahedra that join its triangles to one point."""

from typing import NamedTuple

import numpy as np

from softcg import arguments
from softcg.geometry.vectors import FloatArray


class Mass(NamedTuple):
    volume: float
    centroid: FloatArray
    inertia: FloatArray  # about the centroid, at a density of 1


def mass_of(corners: FloatArray) -> Mass:
    """corners: (n, 3, 3) triangles that face outward, and are not none."""
    # An apex within the model keeps the terms small, however far it is from the origin.
    apex = corners[:, 0].mean(axis=0)
    legs = corners - apex
    volumes = np.vecdot(legs[:, 0], np.cross(legs[:, 1], legs[:, 2])) / 6
    volume, sums = float(volumes.sum()), legs.sum(axis=1)
    offset = volumes @ sums / (4 * volume) if volume else np.zeros(3)
    # Over a tetrahedron with legs a, b and c, the mean of x x^T is (a a^T + b b^T + c c^T + s s^T) / 20, s = a + b + c.
    terms = np.concatenate([legs, sums[:, None]], axis=1).reshape(-1, 3)
    spread = (terms.T * volumes.repeat(4)) @ terms / 20 - volume * np.outer(offset, offset)
    inertia = np.trace(spread) * np.eye(3) - (spread + spread.T) / 2
    return Mass(volume, arguments.read_only(apex + offset), arguments.read_only(inertia))
