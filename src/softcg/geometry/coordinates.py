"""Spherical and cylindrical coordinates, as in ISO 80000-2, for (..., 3) arrays.

The pole is +Z, and the azimuth runs from +X towards +Y. Angles are degrees.
"""

import numpy as np
from numpy.typing import ArrayLike

from softcg.geometry.portable import sin_cos_each
from softcg.geometry.vectors import FloatArray, as_triples


def from_spherical(coordinates: ArrayLike) -> FloatArray:
    """Points from (radius, polar angle down from +Z, azimuth)."""
    radius, polar, azimuth = np.moveaxis(as_triples("coordinates", coordinates), -1, 0)
    with np.errstate(invalid="ignore"):
        sine, cosine = sin_cos_each(polar)
        return from_cylindrical(np.stack([radius * sine, azimuth, radius * cosine], axis=-1))


def to_spherical(points: ArrayLike) -> FloatArray:
    """(radius, polar angle from 0 to 180, azimuth from -180 to 180). An angle that is arbitrary is 0."""
    from_axis, azimuth, z = np.moveaxis(to_cylindrical(points), -1, 0)
    return np.stack([np.hypot(from_axis, z), _angle(from_axis, z), azimuth], axis=-1)


def from_cylindrical(coordinates: ArrayLike) -> FloatArray:
    """Points from (distance from the Z axis, azimuth, z)."""
    radius, azimuth, z = np.moveaxis(as_triples("coordinates", coordinates), -1, 0)
    with np.errstate(invalid="ignore"):
        sine, cosine = sin_cos_each(azimuth)
        return np.stack([radius * cosine, radius * sine, z], axis=-1)


def to_cylindrical(points: ArrayLike) -> FloatArray:
    """(distance from the Z axis, azimuth from -180 to 180, z). On the axis, the azimuth is 0."""
    x, y, z = np.moveaxis(as_triples("points", points), -1, 0)
    return np.stack([np.hypot(x, y), _angle(y, x), z], axis=-1)


def _angle(y: FloatArray, x: FloatArray) -> FloatArray:
    # Adding 0 turns -0.0, which arctan2 takes for a half turn, into 0.0.
    degrees: FloatArray = np.degrees(np.arctan2(y + 0.0, x + 0.0))
    return degrees
