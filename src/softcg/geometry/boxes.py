"""Boxes whose sides lie along the axes."""

import itertools
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from softcg.errors import ArgumentError
from softcg.geometry.vectors import FloatArray

# Framing and projecting multiply coordinates, and float64 ends at 1.8e308.
MAX_COORDINATE = 1e302


def check_reach(coordinates: Iterable[float]) -> None:
    if not all(abs(each) <= MAX_COORDINATE for each in coordinates):
        raise ArgumentError(f"the scene has coordinates beyond the limit of {MAX_COORDINATE:g}; scale it down")


def posed_boxes(poses: FloatArray, boxes: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The low and high corners, in world space, around (n, 2, 3) boxes in their models' spaces (Arvo, 1990)."""
    low = high = poses[:, :3, 3]
    for axis in range(3):
        one, other = (poses[:, :3, axis] * boxes[:, end, axis, None] for end in (0, 1))
        low, high = low + np.minimum(one, other), high + np.maximum(one, other)
    return low, high


def box_corners(bounds: ArrayLike) -> FloatArray:
    """The (8, 3) corners of the box between a lowest and a highest one."""
    return np.array(list(itertools.product(*np.transpose(bounds))))
