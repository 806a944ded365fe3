"""Functions of lanes. Each is made of exactly rounded operations, so every CPU gives the same bits."""

from typing import Any, TypeVar, cast

from softcg.kernel.helpers import formula
from softcg.kernel.lanes import (
    LANES,
    Doubles,
    Floats,
    Ints,
    Lanes,
    Mask,
    Numbers,
    Scalar,
    Vec3,
    Writing,
    call,
    ir,
    scalar_as,
    shuffle,
    types,
)

T = TypeVar("T")
N = TypeVar("N", bound=Numbers)
F = TypeVar("F", bound=Floats)


@formula
def lane_index() -> Ints:
    """0, 1, 2 ... 15."""
    return Ints(ir.Constant(Ints.vector, list(range(LANES))))


@formula
def lane(values: Numbers, index: int) -> Any:
    """The number in one lane."""
    return Scalar(Writing.builder.extract_element(values.value, scalar_as(index, types.int32)), values.element)


@formula
def where(mask: Mask, if_true: T | float, if_false: T | float) -> T:
    """Choose lane by lane, between lanes, numbers, or tuples of them such as Vec3."""
    if isinstance(if_true, tuple) and isinstance(if_false, tuple):
        chosen = [where(mask, a, b) for a, b in zip(if_true, if_false, strict=True)]
        return cast(T, tuple.__new__(type(if_true), chosen))
    kind: Any = next(type(each) for each in (if_true, if_false) if isinstance(each, Lanes))
    return cast(T, kind(Writing.builder.select(mask.value, kind.of(if_true).value, kind.of(if_false).value)))


@formula
def minimum(values: N, limit: N | float) -> N:
    """NaN gives `limit`."""
    return where(values < limit, values, limit)


@formula
def maximum(values: N, limit: N | float) -> N:
    """NaN gives `limit`."""
    return where(values > limit, values, limit)


@formula
def clamp(values: N, low: N | float, high: N | float) -> N:
    """NaN gives `low`."""
    return minimum(maximum(values, low), high)


@formula
def fma(a: T, b: T | Floats | float, c: T | float) -> T:
    """a * b + c, for lanes or for each component of a Vec3.

    Float32 is rounded once, on every CPU. Float64 is rounded twice, since without the instruction once is too slow.
    """
    if isinstance(a, Vec3):
        factors, terms = (each if isinstance(each, Vec3) else (each,) * 3 for each in (b, c))
        fused: list[Any] = [fma(*each) for each in zip(a, factors, terms, strict=True)]
        return cast(T, Vec3(*fused))
    if type(a) is not Floats:
        return cast(T, a * b + c)  # type: ignore[operator]
    values = [Floats.of(each).value for each in (a, b, c)]
    return cast(T, Floats(call(f"llvm.fma.{Floats.suffix}", Floats.vector, *values)))


def write_software_fma(a: Floats, b: Floats, c: Floats) -> None:
    """The body of a function that stands in for the instruction. The product is exact in float64."""
    Writing.builder.ret(to_floats(_sum_rounded_to_odd(to_doubles(a) * to_doubles(b), to_doubles(c))).value)


def _sum_rounded_to_odd(a: Floats, b: Floats) -> Floats:
    """Such a float64 sum can be rounded again, as if it were exact (Boldo and Melquiond, 2008)."""
    builder, longs, rounded = Writing.builder, ir.VectorType(ir.IntType(64), LANES), a + b
    of_b = rounded - a
    error = (a - (rounded - of_b)) + (b - of_b)  # Knuth's TwoSum
    is_inexact = abs(error) > 0.0
    is_too_large = is_inexact & ((error < 0.0) ^ (rounded < 0.0))
    truncated = builder.sub(builder.bitcast(rounded.value, longs), builder.zext(is_too_large.value, longs))
    return Doubles(builder.bitcast(builder.or_(truncated, builder.zext(is_inexact.value, longs)), Doubles.vector))


@formula
def mix(start: T, end: T, fraction: Floats) -> T:
    return fma(end - start, fraction, start)  # type: ignore[operator]


@formula
def sqrt(values: F) -> F:
    return _each("sqrt", values)


@formula
def floor(values: F) -> F:
    return _each("floor", values)


@formula
def to_floats(values: Lanes | float) -> Floats:
    if isinstance(values, Doubles):
        return Floats(Writing.builder.fptrunc(values.value, Floats.vector))
    if isinstance(values, Ints):
        return Floats(Writing.builder.sitofp(values.value, Floats.vector))
    return Floats.of(values)


@formula
def to_doubles(values: Lanes | float) -> Floats:
    """To the type checker, Doubles are Floats: the formulas that take one take the other."""
    if type(values) is Floats:
        return Doubles(Writing.builder.fpext(values.value, Doubles.vector))
    if isinstance(values, Ints):
        return Doubles(Writing.builder.sitofp(values.value, Doubles.vector))
    return Doubles.of(values)


@formula
def to_ints(values: Lanes | int) -> Ints:
    """Rounds towards zero. Clamp first: NaN and values beyond int32 give anything at all."""
    if isinstance(values, Floats):
        return Ints(Writing.builder.fptosi(values.value, Ints.vector))
    if isinstance(values, Mask):
        return Ints(Writing.builder.zext(values.value, Ints.vector))
    return Ints.of(values)


@formula
def bits_of(values: Floats) -> Ints:
    return Ints(Writing.builder.bitcast(values.value, Ints.vector))


@formula
def floats_from_bits(bits: Ints) -> Floats:
    return Floats(Writing.builder.bitcast(bits.value, Floats.vector))


@formula
def sign_of(values: Floats) -> Floats:
    """1 or -1, by the sign bit."""
    return floats_from_bits((bits_of(values) & -(1 << 31)) | 0x3F800000)


def picked(first: F, second: F, lanes: list[int]) -> F:
    """For formulas. The lanes of the second count on from those of the first."""
    return type(first)(shuffle(first.value, second.value, lanes))


@formula
def lane_bits(mask: Mask) -> int:
    """An integer with one bit for each lane that is set."""
    return _integer(Writing.builder.zext(Writing.builder.bitcast(mask.value, ir.IntType(LANES)), ir.IntType(64)))


@formula
def mask_from_bits(bits: int) -> Mask:
    return (Ints.of(bits) & (Ints.of(1) << lane_index())) != 0


@formula
def any_lane(mask: Mask) -> bool:
    return cast(bool, _reduced("or", mask))


@formula
def all_alike(values: Ints) -> bool:
    return cast(bool, _reduced("and", values == lane(values, 0)))


@formula
def lowest_bit(bits: int) -> int:
    """The place of the lowest bit that is set."""
    return _integer(Writing.builder.cttz(scalar_as(bits, types.int64), ir.IntType(1)(0)))


@formula
def count_bits(bits: int) -> int:
    return _integer(Writing.builder.ctpop(scalar_as(bits, types.int64)))


@formula
def bits_set(values: Ints) -> Ints:
    """How many bits are set in each lane."""
    return _each("ctpop", values)


@formula
def reversed_bits(values: Ints) -> Ints:
    return _each("bitreverse", values)


@formula
def total(values: Floats) -> float:
    """The sum of the lanes, from first to last."""
    return cast(float, _reduced("fadd", values, values.vector.element(0)))


@formula
def highest(values: Ints) -> int:
    return cast(int, _reduced("smax", values))


@formula
def lowest(values: Ints) -> int:
    return cast(int, _reduced("smin", values))


@formula
def least(values: Floats) -> float:
    """NaN counts only if every lane has it."""
    return cast(float, _reduced("fmin", values))


@formula
def mix_halves(start: Ints, end: Ints, fractions: Ints) -> Ints:
    """`mix` for the two unsigned 16-bit numbers in each lane, by fractions of 65,536. It is off by 1 at most."""
    builder, halves, wholes = Writing.builder, *(ir.VectorType(ir.IntType(bits), 2 * LANES) for bits in (16, 32))
    a, b, weight = (builder.bitcast(each.value, halves) for each in (start, end, fractions))

    def share(value: Any) -> Any:
        product = builder.mul(builder.zext(value, wholes), builder.zext(weight, wholes))
        return builder.trunc(builder.lshr(product, ir.Constant(wholes, [16] * (2 * LANES))), halves)

    return Ints(builder.bitcast(builder.add(builder.sub(a, share(a)), share(b)), Ints.vector))


@formula
def first_of(values: Numbers, mask: Mask) -> Any:
    """The number in the first lane that is set. There must be one."""
    return lane(values, lowest_bit(lane_bits(mask)))


@formula
def common_bits(values: Ints) -> int:
    """The bits that are set in every lane."""
    return cast(int, _reduced("and", values))


@formula
def any_bits(values: Ints) -> int:
    """The bits that are set in some lane."""
    return cast(int, _reduced("or", values))


def polynomial(x: F, *coefficients: float) -> F:
    """Horner's rule, for formulas. The constant term comes first."""
    result = x.of(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        result = fma(result, x, coefficient)
    return result


@formula
def log2(values: Floats) -> Floats:
    """Within 3e-6, and exact for powers of two. Zero gives -127."""
    # Split into a power of two and a factor within sqrt(2) of 1.
    exponent = (bits_of(values) - 0x3F3504F3) >> 23
    x = floats_from_bits(bits_of(values) - (exponent << 23)) - 1.0
    slope = polynomial(x, 1.4427135, -0.72113187, 0.47934814, -0.36748986, 0.32215427, -0.2065924)
    return fma(slope, x, to_floats(exponent))


@formula
def exp2(values: Floats) -> Floats:
    """Within 4e-6 of the value, for powers from -100 to 100; those beyond are clamped."""
    powers = clamp(values, -100.0, 100.0)
    whole = floor(powers)
    fraction = polynomial(powers - whole, 1.0, 0.69304488, 0.24127986, 0.05224322, 0.013426217)
    return floats_from_bits(bits_of(fraction) + (to_ints(whole) << 23))


@formula
def power(base: Floats, exponent: Floats | float) -> Floats:
    """For a base that is not negative."""
    return exp2(log2(base) * exponent)


def _each(function: str, values: N) -> N:
    return type(values)(call(f"llvm.{function}.{values.suffix}", values.vector, values.value))


def _reduced(operation: str, values: Lanes, *start: Any) -> Any:
    name = f"llvm.vector.reduce.{operation}.{values.suffix}"
    return Scalar(call(name, values.vector.element, *start, values.value), values.element)


def _integer(value: Any) -> int:
    return cast(int, Scalar(value, types.int64))
