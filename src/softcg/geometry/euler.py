"""Rotations as three turns about coordinate axes.

`order` names the axes in the order of the turns. Extrinsic turns are about the fixed axes; intrinsic ones are
about the body's own axes, as the earlier turns left them. Each kind is the other read backwards.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from softcg import arguments
from softcg.geometry.portable import atan2, compose, sin_cos
from softcg.geometry.poses import as_rotation
from softcg.geometry.transforms import rotation
from softcg.geometry.vectors import FloatArray, as_vector

ORDERS = ("xyz", "xzy", "yxz", "yzx", "zxy", "zyx", "xyx", "xzx", "yxy", "yzy", "zxz", "zyz")

# Below this sine of the angle between the first and last axes, only rounding tells their turns apart.
_GIMBAL_LOCK = 1e-14


def from_euler(degrees: ArrayLike, order: str, *, intrinsic: bool = False) -> FloatArray:
    """The 4x4 rotation for three angles. URDF's roll, pitch and yaw are extrinsic "xyz"."""
    turns = zip(as_vector("degrees", degrees), arguments.choice("order", order, ORDERS), strict=True)
    first, second, third = (rotation(angle, axis) for angle, axis in turns)
    if arguments.flag("intrinsic", intrinsic):
        first, third = third, first
    return compose(third, compose(second, first))


def to_euler(matrix: ArrayLike, order: str, *, intrinsic: bool = False) -> FloatArray:
    """The three angles, in degrees, that `from_euler` turns into the rotation in `matrix`.

    The middle one is from -90 to 90, or from 0 to 180 where the order repeats an axis. At either end, the
    outer turns share an axis (gimbal lock): then the first extrinsic or the last intrinsic angle is 0.
    """
    turn = as_rotation("matrix", matrix)
    order = arguments.choice("order", order, ORDERS)
    if arguments.flag("intrinsic", intrinsic):
        return np.array(_extrinsic_angles(turn, order[::-1])[::-1])
    return np.array(_extrinsic_angles(turn, order))


def _extrinsic_angles(turn: FloatArray, order: str) -> tuple[float, float, float]:
    i, j, last = ("xyz".index(axis) for axis in order)
    k = 3 - i - j
    handedness = 1.0 if j == (i + 1) % 3 else -1.0  # of the axes i, j, k

    # The last turn leaves the row of its own axis alone, so that row holds only the first two angles.
    row = turn[last].tolist()
    off_axis = math.sqrt(row[j] * row[j] + row[k] * row[k])
    if last == i:
        first, second = atan2(row[j], handedness * row[k]), atan2(off_axis, row[i])
    else:
        first, second = atan2(handedness * row[j], row[k]), atan2(-handedness * row[i], off_axis)
    if off_axis < _GIMBAL_LOCK:
        first = 0.0

    # With the first turn undone, axis j is moved by the last turn alone. Measuring it so, and not from the
    # matrix as it came, cancels the error that the first angle has near gimbal lock.
    sine, cosine = sin_cos(first)
    moved = (cosine * turn[:, j] - handedness * sine * turn[:, k]).tolist()
    third = atan2(handedness * (moved[k] if last == i else -moved[i]), moved[j])
    return first, second, third
