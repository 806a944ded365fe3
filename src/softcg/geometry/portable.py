"""Arithmetic that gives the same bits on every CPU.

IEEE 754 fixes the results of + - * /, remainder and square root. It does not fix the C library's sine, nor
the order and the fused multiply-adds inside NumPy's `@`. One bit can move an edge across a pixel centre, so
whatever feeds a render is built from the functions here.
"""

import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from softcg import arguments
from softcg.geometry.vectors import FloatArray, as_triples

Real = TypeVar("Real", float, FloatArray)

# pi / 180 in two parts. The first has 25 bits, so its product with half of a float's bits is exact.
_DEGREE_HEAD = float.fromhex("0x1.1df46ap-6")
_DEGREE_TAIL = 1.3519960527851425e-10

# Taylor coefficients after the first term, highest power first. What is left out is below 1e-17.
_SINE = [(-1) ** n / math.factorial(2 * n + 1) for n in range(8, 0, -1)]
_COSINE = [(-1) ** n / math.factorial(2 * n) for n in range(8, 0, -1)]
_ARCTANGENT = [(-1) ** n / (2 * n + 1) for n in range(21, 0, -1)]


def sin_cos(degrees: float) -> tuple[float, float]:
    """The sine and cosine of a finite angle, to about one unit in the last place. Right angles are exact."""
    angle = math.fmod(degrees, 360.0)
    quarter_turns = round(angle / 90.0)
    sine, cosine = _sin_cos_within_45(angle - 90.0 * quarter_turns)
    for _ in range(quarter_turns % 4):
        sine, cosine = cosine, 0.0 - sine  # plain negation would make -0.0
    return sine, cosine


def sin_cos_each(degrees: FloatArray) -> tuple[FloatArray, FloatArray]:
    """`sin_cos` of every element, with the same bits."""
    angle = np.fmod(degrees, 360.0)
    quarter_turns = np.rint(angle / 90.0)
    sine, cosine = _sin_cos_within_45(angle - 90.0 * quarter_turns)
    for turn in range(3):
        turning = quarter_turns % 4 > turn
        sine, cosine = np.where(turning, cosine, sine), np.where(turning, 0.0 - sine, cosine)
    return sine, cosine


def tan(degrees: float) -> float:
    """The tangent of a finite angle; infinite at a right angle."""
    sine, cosine = sin_cos(degrees)
    return sine / cosine if cosine else math.copysign(math.inf, sine)


def atan2(y: float, x: float) -> float:
    """The angle from +X to the point (x, y), in degrees from -180 to 180."""
    if y < 0:
        return -atan2(-y, x)
    if x < 0:
        return 180.0 - atan2(y, -x)
    if y > x:
        return 90.0 - atan2(x, y)
    if y == 0:
        return 0.0
    if y > 0.42 * x:  # past about 22.5 degrees, the series is shorter when measured from the diagonal
        return 45.0 + atan2(y - x, y + x)
    slope = y / x
    return (slope + slope * _series(_ARCTANGENT, slope * slope)) * (180.0 / math.pi)


def compose(a: FloatArray, b: FloatArray) -> FloatArray:
    """`a @ b` for (..., 4, 4) arrays, whose leading axes broadcast."""
    terms = a[..., :, :, None] * b[..., None, :, :]
    return terms[..., 0, :] + terms[..., 1, :] + terms[..., 2, :] + terms[..., 3, :]


def transform_points(matrix: ArrayLike, points: ArrayLike) -> FloatArray:
    """Points (..., 3) through a 4x4 matrix, with the division by w where it is a projection."""
    rows = arguments.array("matrix", matrix, (4, 4))
    given = as_triples("points", points)
    with np.errstate(all="ignore"):  # a point that is not finite stays so, and spoils no other
        result = np.stack([_dot_each(row, given) + row[3] for row in rows[:3]], axis=-1)
        if rows[3].tolist() != [0, 0, 0, 1]:
            result /= (_dot_each(rows[3], given) + rows[3, 3])[..., None]
    return result


def transform_directions(matrix: ArrayLike, directions: ArrayLike) -> FloatArray:
    """Directions (..., 3) through a 4x4 matrix: turned and scaled, but not moved."""
    rows = arguments.array("matrix", matrix, (4, 4))
    given = as_triples("directions", directions)
    with np.errstate(all="ignore"):
        return np.stack([_dot_each(row, given) for row in rows[:3]], axis=-1)


def _dot_each(row: FloatArray, vectors: FloatArray) -> FloatArray:
    result: FloatArray = row[0] * vectors[..., 0] + row[1] * vectors[..., 1] + row[2] * vectors[..., 2]
    return result


def _sin_cos_within_45(degrees: Real) -> tuple[Real, Real]:
    # The radians are kept as an exact head and a small tail. Rounded first, they make sin(30) miss 0.5.
    spread = degrees * 134217729.0  # 2**27 + 1: Veltkamp's way to take the leading half of the bits
    leading = spread - (spread - degrees)
    head = leading * _DEGREE_HEAD
    tail = (degrees - leading) * _DEGREE_HEAD + degrees * _DEGREE_TAIL
    square = head * head + tail * (head + head + tail)
    return head + (tail + (head + tail) * _series(_SINE, square)), 1.0 + _series(_COSINE, square)


def _series(coefficients: Sequence[float], x: Real) -> Real:
    """A polynomial with no constant term, by Horner's rule."""
    total = 0.0 * x
    for coefficient in coefficients:
        total = (total + coefficient) * x
    return total
