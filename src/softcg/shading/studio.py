"""The built-in environment: a grey room with soft boxes, as for photographing products.

Matte surfaces get even light from every side, a little more from the upper left. Metal gets bright panels
and dark gaps to mirror, without which it would look like grey paint.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.geometry.portable import sin_cos, tan
from softcg.shading.panoramas import Directions


class SoftBox(NamedTuple):
    azimuth: float  # as for Camera.orbit, whose default view is from 35
    elevation: float
    width: float  # in degrees
    height: float
    radiance: float


SOFT_BOXES = (
    SoftBox(-14, 44, 36, 28, 3.2),  # key
    SoftBox(104, 14, 11, 50, 2.2),  # fill
    SoftBox(205, 32, 44, 24, 2.6),  # rim
    SoftBox(-84, 8, 12, 56, 2.8),
    SoftBox(152, 10, 9, 50, 1.6),
    SoftBox(60, 84, 36, 36, 1.6),  # ceiling
)
EDGE_BLUR = 0.25  # as a share of the distance from a box's middle to its edge


def studio_radiance(directions: Directions) -> NDArray[np.float32]:
    """For unit directions."""
    x, y, z = directions
    # The floor is brightest under the model and on the key's side, and darkens towards the walls.
    floor = (0.12 + 0.26 * _smooth_step(-y / 0.5)) * (1 + 0.35 * (z - 0.7 * x))
    walls = 0.26 - 0.14 * _smooth_step(y / 0.7)
    level = floor + (walls - floor) * _smooth_step(y / 0.08 + 0.5)
    for box in SOFT_BOXES:
        level = level + box.radiance * _coverage(box, directions)
    return np.repeat(level[..., None], 3, axis=-1).astype(np.float32)


def _coverage(box: SoftBox, directions: Directions) -> NDArray[Any]:
    x, y, z = directions
    (sin_azimuth, cos_azimuth), (sin_elevation, cos_elevation) = sin_cos(box.azimuth), sin_cos(box.elevation)
    right, level = x * cos_azimuth - z * sin_azimuth, x * sin_azimuth + z * cos_azimuth
    ahead = np.maximum(level * cos_elevation + y * sin_elevation, 1e-6)
    up = y * cos_elevation - level * sin_elevation
    within_width, within_height = (
        _smooth_step((1 - abs(offset) / (ahead * tan(angle / 2))) / EDGE_BLUR + 0.5)
        for offset, angle in ((right, box.width), (up, box.height))
    )
    return np.asarray(within_width * within_height)


def _smooth_step(t: NDArray[Any]) -> NDArray[Any]:
    t = np.clip(t, 0, 1)
    return np.asarray(t * t * (3 - 2 * t))
