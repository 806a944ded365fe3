"""Exponentials and trigonometry, from exactly rounded operations, so that every CPU gives the same bits.

The polynomials are minimax fits, each within 3e-7 over its range.
"""

import math

from softcg.glsl.ssa import Value, apply, clamp, convert, equal, fma, maximum, minimum, reinterpret, select
from softcg.glsl.types import FLOAT, INT

_PI_HIGH, _PI_LOW = 3.1415927410125732, -8.742277657347586e-08  # as float32, and what that lacks


def sqrt(x: Value) -> Value:
    return apply("sqrt", FLOAT, x)


def floor(x: Value) -> Value:
    return apply("floor", FLOAT, x)


def round_even(x: Value) -> Value:
    return apply("rint", FLOAT, x)


def _polynomial(x: Value, *coefficients: float) -> Value:
    """The constant term comes first."""
    result = x.like(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        result = fma(result, x, coefficient)
    return result


def _flipped(x: Value, bits: Value) -> Value:
    """Negated where the top bit is set."""
    return reinterpret(reinterpret(x, INT) ^ (reinterpret(bits, INT) & -(1 << 31)), FLOAT)


def exp2(x: Value) -> Value:
    """0 below -126, and infinity from 128 on."""
    x = clamp(x, -127.0, 128.0)
    whole = floor(x)
    return _polynomial(
        x - whole, 1.0, 0.693151312, 0.24016445, 0.0557999142, 0.00901702918, 0.00186713048
    ) * reinterpret((convert(whole, INT) + 127) << 23, FLOAT)


def log2(x: Value) -> Value:
    return select(x > 0.0, _finite_log2(x), select(equal(x, 0.0), -math.inf, math.nan))


def _finite_log2(x: Value) -> Value:
    """x is a power of two times a factor within sqrt(2) of 1."""
    bits = reinterpret(x, INT)
    exponent = (bits - 0x3F3504F3) >> 23
    rest = reinterpret(bits - (exponent << 23), FLOAT) - 1.0
    slope = _polynomial(
        rest, 1.44269492, -0.721352488, 0.480931158, -0.360263448, 0.286868984, -0.248323107, 0.235708859, -0.14973131
    )
    return fma(slope, rest, convert(exponent, FLOAT))


def power(base: Value, exponent: Value) -> Value:
    """A negative base is undefined. Here it gives 0, or with a small whole exponent what one would expect."""
    for count in (1, 2, 3, 4):
        if exponent.equals(count):
            return math.prod([base] * (count - 1), start=base)
    return select(base > 0.0, exp2(_finite_log2(base) * exponent), 0.0)


def exp(x: Value) -> Value:
    return exp2(x * math.log2(math.e))


def log(x: Value) -> Value:
    return log2(x) * math.log(2)


def _sine_after(x: Value, half_turns: Value, whole: Value) -> Value:
    """The sine of what is left of x after some half turns, negated if `whole` is odd."""
    rest = clamp(fma(half_turns, -_PI_LOW, fma(half_turns, -_PI_HIGH, x)), -1.571, 1.571)
    squared = rest * rest
    sine = rest * _polynomial(squared, 1.0, -0.166666602, 0.00833308084, -0.000198105172, 2.60750262e-06)
    return _flipped(sine, convert(whole, INT) << 31)


def sin(x: Value) -> Value:
    whole = round_even(x * (1 / math.pi))
    return _sine_after(x, whole, whole)


def cos(x: Value) -> Value:
    whole = round_even(fma(x, 1 / math.pi, 0.5))
    return select(equal(x, 0.0), 1.0, _sine_after(x, whole - 0.5, whole))


def atan2(y: Value, x: Value) -> Value:
    """Worked out in the first octant, and then mirrored."""
    longer = maximum(abs(x), abs(y))
    ratio = select(equal(abs(x), abs(y)), convert(longer > 0.0, FLOAT), minimum(abs(x), abs(y)) / longer)
    angle = ratio * _polynomial(
        ratio * ratio,
        1.0,
        -0.33332463,
        0.199756072,
        -0.140503682,
        0.0999543265,
        -0.0606094345,
        0.0250351917,
        -0.0049097775,
    )
    angle = select(abs(y) > abs(x), math.pi / 2 - angle, angle)
    return _flipped(select(x < 0.0, math.pi - angle, angle), y)


def _other_leg(x: Value) -> Value:
    return sqrt(maximum((1.0 - x) * (x + 1.0), 0.0))


def asin(x: Value) -> Value:
    return atan2(x, _other_leg(x))


def acos(x: Value) -> Value:
    return atan2(_other_leg(x), x)


def sinh(x: Value) -> Value:
    return select(abs(x) < 0.25, x * _polynomial(x * x, 1.0, 1 / 6, 1 / 120), (exp(x) - exp(-x)) * 0.5)


def cosh(x: Value) -> Value:
    return (exp(x) + exp(-x)) * 0.5


def tanh(x: Value) -> Value:
    x = clamp(x, -10.0, 10.0)
    return sinh(x) / cosh(x)


def asinh(x: Value) -> Value:
    return _flipped(log(abs(x) + sqrt(fma(x, x, 1.0))), x)


def acosh(x: Value) -> Value:
    return log(x + sqrt(fma(x, x, -1.0)))


def atanh(x: Value) -> Value:
    return log((x + 1.0) / (1.0 - x)) * 0.5
