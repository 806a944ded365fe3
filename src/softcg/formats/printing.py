"""Rows of numbers as lines of text, in bulk."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

SINGLE = " %.9g"  # enough digits for any float32

_BATCH_SIZE = 16384


def printed(template: str, rows: NDArray[Any]) -> Iterator[bytes]:
    """`template % row` for each row."""
    for first in range(0, len(rows), _BATCH_SIZE):
        batch = rows[first : first + _BATCH_SIZE]
        yield (template * len(batch) % tuple(batch.ravel().tolist())).encode()


def exact_format(values: NDArray[np.float64]) -> str:
    """A space and a format that loses nothing of `values`."""
    with np.errstate(over="ignore"):
        return SINGLE if (values.astype(np.float32) == values).all() else " %r"


def printed_lists(keyword: str, item: str, sizes: NDArray[Any], items: NDArray[Any]) -> Iterator[bytes]:
    """A line for each of `sizes`: the keyword, and `item % row` for that many rows of `items`."""
    starts = np.append(0, np.cumsum(sizes))
    for first in range(0, len(sizes), _BATCH_SIZE):
        batch = sizes[first : first + _BATCH_SIZE].tolist()
        template = "".join([f"{keyword}{item * size}\n" for size in batch])
        yield (template % tuple(items[starts[first] : starts[first + len(batch)]].ravel().tolist())).encode()
