"""What a kernel is compiled for: the types of its arguments, found without Numba.

An argument is a number, an array, a record, or a tuple of such things. Lanes can pass only between kernels.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from softcg.kernel.lanes import Lanes

C_CONTIGUOUS, F_CONTIGUOUS, WRITEABLE = 0x1, 0x2, 0x400  # NumPy's flags


def signature_of(value: Any) -> str:
    """Arguments with the same text have the same types in Numba."""
    if isinstance(value, tuple):
        fields = ",".join(getattr(value, "_fields", ()))
        return f"{type(value).__name__}[{fields}]({','.join(map(signature_of, value))})"
    if isinstance(value, np.ndarray):
        return f"{_layout(value.dtype)}[{value.ndim}]{value.flags.num & flags_that_count(value)}"
    if isinstance(value, Lanes):
        return type(value).__name__
    if isinstance(value, np.generic):
        return _layout(value.dtype)
    if type(value) in (bool, int, float):
        return _layout(np.dtype({bool: np.bool_, int: np.int64, float: np.float64}[type(value)]))
    raise TypeError(f"a kernel cannot take {type(value).__name__}")


def flags_that_count(array: np.ndarray[Any, Any]) -> int:
    """A single row is in both orders, and counts as C."""
    return WRITEABLE | C_CONTIGUOUS | (0 if array.flags.c_contiguous else F_CONTIGUOUS)


def expected_of(arguments: tuple[object, ...]) -> tuple[object, ...]:
    """The classes and dtypes that a kernel's entry compares its arguments with, depth first."""
    return tuple(_walk(arguments))


def _walk(value: object) -> Iterator[object]:
    yield type(value)
    if isinstance(value, np.ndarray | np.void):
        yield value.dtype
    elif isinstance(value, tuple):
        for item in value:
            yield from _walk(item)


@cache
def _layout(dtype: np.dtype[Any]) -> str:
    """The same on every version of NumPy, which a dtype's repr is not."""
    if dtype.fields:
        fields = ",".join(f"{name}@{field[1]}:{_layout(field[0])}" for name, field in dtype.fields.items())
        return f"{{{fields}}}{dtype.itemsize}{'a' * dtype.isalignedstruct}"
    return f"{_layout(dtype.base)}{dtype.shape}" if dtype.shape else dtype.str
