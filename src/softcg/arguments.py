"""Checks that turn a caller's argument into a trusted value, or into an error that names it."""

import math
import numbers
from collections.abc import Callable, Collection, Hashable
from typing import Any, NoReturn, Self, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from softcg.errors import ArgumentError, ArgumentTypeError, ReadOnlyError

T = TypeVar("T")
K = TypeVar("K")
Shape = tuple[int | None, ...]

MAX_PICTURE_SIDE = 16384


def number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    """A finite number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, float | numbers.Real):
        raise ArgumentTypeError(f"{name} must be a number, not {value!r}")
    try:
        result = float(value)
    except OverflowError:
        raise ArgumentError(f"{name} is out of range: it has over 308 digits") from None
    if not math.isfinite(result):
        raise ArgumentError(f"{name} must be finite, not {result}")
    if not low <= result <= high:
        allowed = f"at least {low:.10g}" if high == math.inf else f"from {low:.10g} to {high:.10g}"
        raise ArgumentError(f"{name} must be {allowed}, not {result:.10g}")
    return result


def positive(name: str, value: object, high: float = math.inf) -> float:
    result = number(name, value)
    if result <= 0:
        raise ArgumentError(f"{name} must be above 0, not {result:g}")
    if result > high:
        raise ArgumentError(f"{name} must be at most {high:g}, not {result:g}")
    return result


def integer(name: str, value: object, low: int, high: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise ArgumentTypeError(f"{name} must be a whole number, not {value!r}")
    number(name, value, low, high)
    return int(value)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ArgumentTypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def choice(name: str, value: object, options: Collection[T]) -> T:
    """One of `options`. A near miss gets a suggestion."""
    for option in options:
        if value is option or (isinstance(value, str | numbers.Integral) and value == option):
            return option
    listed = ", ".join(repr(option) for option in options)
    raise ArgumentError(f"{name} must be one of {listed}, not {value!r}{suggestion(value, options)}")


def suggestion(value: object, options: Collection[object]) -> str:
    """The end of a message, naming the option that `value` is a misspelling of; empty if there is none."""
    import difflib

    spelt = {option.lower(): option for option in options if isinstance(option, str)}
    close = difflib.get_close_matches(str(value).lower(), spelt, n=1)
    return f". Did you mean {spelt[close[0]]!r}?" if close else ""


def array(name: str, value: object, *shapes: Shape, dtype: DTypeLike = np.float64, finite: bool = True) -> NDArray[Any]:
    """A read-only copy with one of `shapes`, in which None is any length. Without shapes, any will do."""
    given = numeric(name, value)
    if shapes and given.shape not in shapes and not any(_fits(given.shape, shape) for shape in shapes):
        wanted = " or ".join(str(shape).replace("None", "n") for shape in shapes)
        raise ArgumentError(f"{name} must have shape {wanted}, not {given.shape}")
    with np.errstate(over="ignore", invalid="ignore"):
        result = np.array(given, dtype=dtype, order="C")
    if finite and not np.isfinite(result).all():
        raise ArgumentError(f"{name} must be finite, but holds NaN or infinity")
    return read_only(result)


def numeric(name: str, value: object) -> NDArray[Any]:
    """`value` as an array of real numbers, without a copy where it is one already."""
    try:
        result = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise ArgumentError(f"{name} must be an array of numbers with rows of equal length") from error
    if result.dtype.kind not in "biuf":
        kind = f"an array of {result.dtype}" if result.ndim else type(value).__name__
        raise ArgumentTypeError(f"{name} must be an array of numbers, not {kind}")
    return result


def fractions(name: str, value: object, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """A copy of colour channels, from 0 to 1. Arrays of uint8 and uint16 use their type's whole range."""
    given = numeric(name, value)
    if given.dtype in (np.uint8, np.uint16):
        return np.asarray(np.divide(given, np.iinfo(given.dtype).max, dtype=dtype))
    low, high = (float(given.min()), float(given.max())) if given.size else (0, 0)
    # The slack forgives rounding in the caller's own arithmetic.
    if not (low >= -1e-4 and high <= 1 + 1e-4):
        raise ArgumentError(
            f"{name} must lie from 0 to 1, but runs from {low:g} to {high:g}; "
            "for values up to 255, divide by 255 or use a uint8 array"
        )
    result = given.astype(dtype)
    return result if low >= 0 and high <= 1 else np.clip(result, 0, 1)


def picture_size(value: object) -> tuple[int, int]:
    """(width, height) from a pair, or from one number for a square."""
    match value:  # every frame asks several times about a size that was checked before
        case (width, height) if type(width) is type(height) is int and type(value) is tuple:
            if 0 < width <= MAX_PICTURE_SIDE and 0 < height <= MAX_PICTURE_SIDE:
                return width, height
    is_pair = isinstance(value, tuple | list) or getattr(value, "ndim", 0) == 1
    sides = tuple(value) if is_pair else (value, value)  # type: ignore[arg-type]
    if len(sides) != 2:
        raise ArgumentError(f"size must be (width, height) or one number, not {value!r}")
    return (
        integer("the width in size", sides[0], 1, MAX_PICTURE_SIDE),
        integer("the height in size", sides[1], 1, MAX_PICTURE_SIDE),
    )


def read_only(values: NDArray[Any]) -> NDArray[Any]:
    values.flags.writeable = False
    return values


def _fits(shape: tuple[int, ...], wanted: Shape) -> bool:
    return len(shape) == len(wanted) and all(w is None or w == n for n, w in zip(shape, wanted, strict=True))


class Frozen:
    """An object that cannot change, so whatever is computed from it stays true."""

    _instead = "make a new one"

    def _set(self, **values: object) -> None:
        for value in values.values():
            for each in value if isinstance(value, tuple) else (value,):
                if isinstance(each, np.ndarray):
                    read_only(each)
        self.__dict__.update(values)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in self.__dict__.copy().items() if name != "_derived"}

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __setstate__(self, state: dict[str, object]) -> None:
        self._set(**state)  # pickled and copied arrays come back writable

    def __setattr__(self, name: str, value: object) -> None:
        raise ReadOnlyError(f"{type(self).__name__}.{name} cannot be changed: {self._instead}")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)


def derived(source: Frozen, key: Hashable, make: Callable[[], T]) -> T:
    """What `make` works out from `source`, kept for as long as that lives. It must not refer back to `source`.

    Threads that race here all get the first result, so none frees an array that a span points to.
    """
    known: dict[Hashable, T] = source.__dict__.setdefault("_derived", {})
    return known[key] if key in known else known.setdefault(key, make())


class FrozenDict(dict[K, T]):
    """A listing that is made on request, so that an edit to it would be lost. `copy()` gives a plain dict."""

    _instead = "edit a copy"

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise ReadOnlyError(f"this dict cannot be changed: {self._instead}")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.copy(),)
