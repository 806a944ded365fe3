"""The lengths and directions of many vectors, in any number of dimensions and with the same bits on every CPU."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.geometry.vectors import FloatArray


def norms(vectors: FloatArray) -> FloatArray:
    """The length along the last axis."""
    squares = vectors * vectors
    # Column by column, because NumPy is many times slower at reducing across short rows.
    total = squares[..., 0]
    for column in range(1, squares.shape[-1]):
        total = total + squares[..., column]
    return np.asarray(np.sqrt(total))


def unit_rows(vectors: NDArray[Any]) -> FloatArray:
    """A row that has no direction becomes zero, which to a Mesh means "work it out"."""
    rows = np.asarray(vectors, np.float64)
    with np.errstate(over="ignore"):
        lengths = norms(rows)[..., None]
    unit: FloatArray = np.divide(rows, lengths, out=np.zeros_like(rows), where=(lengths > 0) & (lengths < np.inf))
    return unit
