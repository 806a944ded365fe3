"""Many vectors or indices at once, alike on every NumPy. Lengths and directions have the same bits on every CPU."""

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


def dots(a: NDArray[Any], b: NDArray[Any]) -> FloatArray:
    """Along the last axis. NumPy 1 has no `vecdot`."""
    return np.asarray(np.einsum("...i,...i", a, b))


def compacted(indices: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The distinct values, and where each of the given is among them. NumPy 1 would flatten that."""
    distinct, places = np.unique(indices, return_inverse=True)
    return distinct, places.reshape(indices.shape)
