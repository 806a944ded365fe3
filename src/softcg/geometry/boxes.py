"""Boxes whose sides lie along the axes."""

import numpy as np

from softcg.geometry.vectors import FloatArray


def posed_boxes(poses: FloatArray, boxes: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The low and high corners, in world space, around (n, 2, 3) boxes in their models' spaces (Arvo, 1990)."""
    low = high = poses[:, :3, 3]
    for axis in range(3):
        one, other = (poses[:, :3, axis] * boxes[:, end, axis, None] for end in (0, 1))
        low, high = low + np.minimum(one, other), high + np.maximum(one, other)
    return low, high
