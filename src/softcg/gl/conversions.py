"""From whatever a program passes to the C types that a call's annotations name, and back for queries (6.1.2)."""

import inspect
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, NewType

import numpy as np
from numpy.typing import ArrayLike

from softcg.gl.client_memory import SUFFIXES, TYPES, as_array, deliver, first, is_address, read_ahead
from softcg.gl.errors import ArgumentError, invalid_enum, invalid_value
from softcg.gl.names import by_enumerant
from softcg.gl.state.variables import INTEGER, LEVEL, REAL, Kind, Values

Unsigned = NewType("Unsigned", int)
Numbers = NewType("Numbers", tuple[float, ...])
Matrix = NewType("Matrix", tuple[float, ...])
Arguments = tuple[Any, ...]

UNFIT = (TypeError, ValueError, OverflowError)  # what Python raises for a value that is no such number
_WIDE = {"i64v": np.int64, "ui64v": np.uint64}
# How many values are behind a pointer that glLight or its like is given, where it is not one.
_VECTOR_SIZES = by_enumerant(
    "",
    {
        "SPOT_DIRECTION COLOR_INDEXES POINT_DISTANCE_ATTENUATION": 3,
        "AMBIENT DIFFUSE SPECULAR EMISSION AMBIENT_AND_DIFFUSE POSITION LIGHT_MODEL_AMBIENT FOG_COLOR": 4,
        "OBJECT_PLANE EYE_PLANE TEXTURE_ENV_COLOR TEXTURE_BORDER_COLOR TEXTURE_SWIZZLE_RGBA": 4,
    },
)


class Given(NamedTuple):
    """The last argument of glLight and its like, in any of their forms."""

    values: Values
    suffix: str

    def fit(self, name: str, kind: Kind) -> Sequence[float]:
        values, count = self.values, len(kind.initial)
        if count > 1 and self.suffix in ("f", "i", "d"):
            raise invalid_enum(f"single value: {name} takes {count}", values[0])
        if kind.form == LEVEL and self.suffix == "iv":
            values = tuple((2 * value + 1) / (2**32 - 1) for value in values)
        if len(values) == 3 and count == 4:  # common in programs, where PyOpenGL reads whatever comes next
            values = (*values, float(kind.form == LEVEL))
        if len(values) < count:
            raise ArgumentError(f"{name} takes {count} values, not {len(values)}")
        if kind.form == INTEGER:
            return [round(value) if abs(value) < 2**32 else -1 for value in values[:count]]
        return values[:count]


def converter(
    name: str, parameters: Sequence[inspect.Parameter], suffix: str = ""
) -> Callable[[Arguments, dict[str, Any]], Arguments]:
    """For one call: from its arguments and keywords to trusted arguments, in order."""
    by_annotation: dict[Any, Callable[[Any], Any]] = {int: signed, Unsigned: _unsigned, float: real, bool: _truth}
    by_annotation |= {Numbers: numbers, Given: lambda value: Given(numbers(value), suffix)}
    by_annotation[Matrix] = lambda value: numbers(_behind_pointer(value, 16, suffix))
    converters = [by_annotation.get(each.annotation, lambda value: value) for each in parameters]
    signature, count = inspect.Signature(parameters), len(parameters)

    def convert(arguments: Arguments, keywords: dict[str, Any]) -> Arguments:
        try:
            if keywords or len(arguments) != count:
                bound = signature.bind(*arguments, **keywords)
                bound.apply_defaults()
                return *map(operator.call, converters, bound.args), *bound.args[count:]
            return tuple(map(operator.call, converters, arguments))
        except UNFIT as error:
            raise ArgumentError(f"{name}({', '.join(signature.parameters)}): {error}") from None

    def convert_pointer_too(arguments: Arguments, keywords: dict[str, Any]) -> Arguments:
        if len(arguments) == count and isinstance(arguments[-2], int):
            values = _behind_pointer(arguments[-1], _VECTOR_SIZES.get(arguments[-2], 1), suffix)
            arguments = *arguments[:-1], values
        return convert(arguments, keywords)

    return convert_pointer_too if suffix.endswith("v") and parameters[-1].annotation is Given else convert


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """For conversions that an annotation cannot ask for."""
    try:
        yield
    except UNFIT as error:
        raise ArgumentError(f"{name}: {error}") from None


def as_integer(name: str, value: Any) -> int:
    with blaming(name):
        return signed(value)


def as_count(name: str, value: Any) -> int:
    """Of any size."""
    with blaming(name):
        count = int(_scalar(value))
    if count < 0:
        raise invalid_value(f"{name} cannot be negative")
    return count


def numbers(value: Any) -> Values:
    if type(value) is tuple or type(value) is list:
        try:
            return tuple(map(float, value))
        except TypeError:
            pass  # nested
    elif isinstance(value, (int, float)):
        return (float(value),)
    is_bytes = isinstance(value, bytes)
    return tuple(as_array(value, np.float32 if is_bytes else np.float64).reshape(-1).tolist())


def _behind_pointer(value: Any, count: int, suffix: str) -> Any:
    value = read_ahead(value, count)
    return first(count, value, TYPES[SUFFIXES[suffix.strip("Iv")]]) if is_address(value) else value


def real(value: Any) -> float:
    return value if type(value) is float else float(value if type(value) is int else _scalar(value))


def signed(value: Any) -> int:
    """Wraps around, as C does."""
    return ((int(value if isinstance(value, int) else _scalar(value)) + 2**31) & 0xFFFFFFFF) - 2**31


def _unsigned(value: Any) -> int:
    return int(value if isinstance(value, int) else _scalar(value)) & 0xFFFFFFFF


def _truth(value: Any) -> bool:
    return bool(signed(value))


def _scalar(value: Any) -> Any:
    number = value.item() if isinstance(value, (np.ndarray, np.generic)) else getattr(value, "value", value)
    if isinstance(number, (str, bytes)):
        raise TypeError(f"expected a number, not {value!r:.40}")
    return number


def answer(values: ArrayLike, suffix: str, out: Any = None, form: int = REAL) -> Any:
    """`suffix` is the query's, such as "fv"; or "bool"."""
    numbers = np.array(values, np.float64)
    if suffix == "bool":
        return deliver((numbers != 0).astype(np.uint8), out)
    dtype = np.dtype(_WIDE.get(suffix) or TYPES[SUFFIXES[suffix.rstrip("v")]])
    with np.errstate(over="ignore"):
        if dtype.kind != "f":
            limits = np.iinfo(dtype)
            scaled = np.nan_to_num(numbers * limits.max if form == LEVEL else numbers)
            numbers = np.clip(np.trunc(scaled + np.copysign(0.5, scaled)), limits.min, limits.max)
        return deliver(numbers.astype(dtype), out)
