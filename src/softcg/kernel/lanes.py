"""Sixteen numbers at once, with Python's operators.

In a kernel, a `Floats` is an LLVM vector, which becomes one AVX-512 register, two of AVX2 or four of
NEON. The classes here live only while a kernel is compiled: each operator writes its instruction.
A scalar operand is spread over all lanes and takes their type, so `floats * 0.5` stays float32.
"""

import os
from importlib import import_module
from typing import Any, ClassVar, NamedTuple, Self

LANES = 16
ALL_LANES = (1 << LANES) - 1

CHECKS_BOUNDS = os.environ.get("NUMBA_BOUNDSCHECK", "0") not in ("", "0")


class _Late:
    """A module that is imported when it is first used. To run kernels that are cached, none of these is."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        return vars(self).setdefault(attribute, getattr(import_module(self._name), attribute))


ir, types, cgutils = _Late("llvmlite.ir"), _Late("numba.core.types"), _Late("numba.core.cgutils")


def i32(number: int) -> Any:
    return ir.IntType(32)(number)


def i64(number: int) -> Any:
    return ir.IntType(64)(number)


class Writing:
    """Where instructions go. Numba's compiler lock lets only one thread write at a time."""

    context: ClassVar[Any]
    builder: ClassVar[Any]


class Scalar:
    """A value of the kernel's that is not lanes: a number, an array or a record."""

    def __init__(self, value: Any, numba_type: Any) -> None:
        self.value, self.type = value, numba_type

    def __getattr__(self, field: str) -> "Scalar":
        read = Writing.context.get_getattr(self.type, field)
        return Scalar(read(Writing.context, Writing.builder, self.type, self.value, field), self.type.typeof(field))

    def __getitem__(self, index: Any) -> "Scalar":
        """An element of an array."""
        context, builder = Writing.context, Writing.builder
        array = context.make_array(self.type)(context, builder, self.value)
        indices = [scalar_as(each, types.int64) for each in (index if isinstance(index, tuple) else (index,))]
        pointer = cgutils.get_item_pointer(context, builder, self.type, array, indices, boundscheck=CHECKS_BOUNDS)
        return Scalar(context.unpack_value(builder, self.type.dtype, pointer, align=1), self.type.dtype)


def scalar_as(number: Any, wanted: Any) -> Any:
    """The LLVM value of a kernel's number, or of a Python constant, as the Numba type `wanted`."""
    if isinstance(number, Scalar):
        return Writing.context.cast(Writing.builder, number.value, number.type, wanted)
    return Writing.context.get_constant(wanted, number)


def call(name: str, result: Any, *values: Any) -> Any:
    """Call one of LLVM's built-in functions."""
    signature = ir.FunctionType(result, [value.type for value in values])
    return Writing.builder.call(cgutils.get_or_insert_function(Writing.builder.module, signature, name), values)


def shuffle(first: Any, second: Any, picks: list[int]) -> Any:
    return Writing.builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(ir.IntType(32), len(picks)), picks))


class Lanes:
    element: ClassVar[Any]  # Numba's type for one lane; the frontend sets this and the next
    vector: ClassVar[Any]  # LLVM's type for all of them
    suffix: ClassVar[str]  # how LLVM's built-in functions name that

    def __init__(self, value: Any) -> None:
        self.value = value

    @classmethod
    def of(cls, operand: Any) -> Self:
        if type(operand) is cls:
            return operand
        if isinstance(operand, Lanes):
            raise TypeError(f"{type(operand).__name__} must be converted before it is used as {cls.__name__}")
        blank = ir.Constant(cls.vector, ir.Undefined)
        first = Writing.builder.insert_element(blank, scalar_as(operand, cls.element), i32(0))
        return cls(Writing.builder.shuffle_vector(first, blank, ir.Constant(Ints.vector, None)))

    def __bool__(self) -> bool:
        raise TypeError("lanes have no single truth: use where() or any_lane()")

    def _apply(self, instruction: str, left: Any, right: Any) -> Self:
        return type(self)(getattr(Writing.builder, instruction)(self.of(left).value, self.of(right).value))


class _Bits(Lanes):
    def __and__(self, other: Self | int) -> Self:
        return self._apply("and_", self, other)

    def __or__(self, other: Self | int) -> Self:
        return self._apply("or_", self, other)

    def __xor__(self, other: Self | int) -> Self:
        return self._apply("xor", self, other)

    def __invert__(self) -> Self:
        return self ^ self.of(-1)


class Mask(_Bits):
    suffix = f"v{LANES}i1"


class Numbers(Lanes):
    _prefix: ClassVar[str]
    _comparison: ClassVar[str]

    def __add__(self, other: Self | float) -> Self:
        return self._apply(self._prefix + "add", self, other)

    def __sub__(self, other: Self | float) -> Self:
        return self._apply(self._prefix + "sub", self, other)

    def __mul__(self, other: Self | float) -> Self:
        return self._apply(self._prefix + "mul", self, other)

    def __radd__(self, other: float) -> Self:
        return self + other

    def __rsub__(self, other: float) -> Self:
        return self.of(other) - self

    def __rmul__(self, other: float) -> Self:
        return self * other

    def __neg__(self) -> Self:
        return 0 - self

    def __lt__(self, other: Self | float) -> Mask:
        return self._compare("<", other)

    def __le__(self, other: Self | float) -> Mask:
        return self._compare("<=", other)

    def __gt__(self, other: Self | float) -> Mask:
        return self._compare(">", other)

    def __ge__(self, other: Self | float) -> Mask:
        return self._compare(">=", other)

    def __eq__(self, other: Self | float) -> Mask:  # type: ignore[override]
        return self._compare("==", other)

    def __ne__(self, other: Self | float) -> Mask:  # type: ignore[override]
        return ~(self == other)

    def _compare(self, relation: str, other: Any) -> Mask:
        return Mask(getattr(Writing.builder, self._comparison)(relation, self.value, self.of(other).value))


class Ints(Numbers, _Bits):
    suffix = f"v{LANES}i32"
    _prefix, _comparison = "", "icmp_signed"

    def __lshift__(self, places: Self | int) -> Self:
        return self._apply("shl", self, places)

    def __rshift__(self, places: Self | int) -> Self:
        return self._apply("ashr", self, places)


class Floats(Numbers):
    suffix = f"v{LANES}f32"
    _prefix, _comparison = "f", "fcmp_ordered"  # every comparison with NaN is false

    def __truediv__(self, other: Self | float) -> Self:
        return self._apply("fdiv", self, other)

    def __rtruediv__(self, other: float) -> Self:
        return self.of(other) / self

    def __neg__(self) -> Self:
        return type(self)(Writing.builder.fneg(self.value))

    def __abs__(self) -> Self:
        return type(self)(call(f"llvm.fabs.{self.suffix}", self.vector, self.value))


class Doubles(Floats):
    suffix = f"v{LANES}f64"


class Vec3(NamedTuple):
    """Sixteen points, directions or colours. Operators work on each component."""

    x: Floats
    y: Floats
    z: Floats

    def __add__(self, other: "Vec3") -> "Vec3":  # type: ignore[override]
        return Vec3(self.x + other.x, self.y + other.y, self.z + other.z)

    def __sub__(self, other: "Vec3") -> "Vec3":
        return Vec3(self.x - other.x, self.y - other.y, self.z - other.z)

    def __mul__(self, other: "Vec3 | Floats | float") -> "Vec3":  # type: ignore[override]
        x, y, z = other if isinstance(other, Vec3) else (other, other, other)
        return Vec3(self.x * x, self.y * y, self.z * z)

    def __neg__(self) -> "Vec3":
        return Vec3(-self.x, -self.y, -self.z)
