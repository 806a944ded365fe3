"""Rigid frames, for many worlds at once and with the same bits on every CPU."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.arguments import read_only

Floats = NDArray[np.float64]


def looking(rows: Floats, eye: NDArray[Any]) -> Floats:
    """Matrices into the spaces that have these axes, as rows, and these origins."""
    matrices = np.zeros((len(rows), 4, 4))
    matrices[:, :3, :3], matrices[:, :3, 3], matrices[:, 3, 3] = rows, -turned(rows, eye), 1
    return read_only(matrices)


def inverse(rigid: Floats) -> Floats:
    return looking(rigid[:, :3, :3].swapaxes(1, 2), rigid[:, :3, 3])


def turned(turns: Floats, vectors: NDArray[Any]) -> Floats:
    x, y, z = (turns[..., axis] * vectors[..., axis, None] for axis in range(3))
    return np.asarray(x + y + z)


def axes_around(z: NDArray[Any]) -> NDArray[np.float64]:
    """(..., 3, 3) rotations whose last columns are these unit vectors. Their first is as near to +X as it can be."""
    toward = np.where(np.abs(z[..., :1]) < 0.999, (1.0, 0.0, 0.0), (0.0, 1.0, 0.0))
    x = unit(toward - z * (z * toward).sum(axis=-1, keepdims=True))
    return np.stack([x, cross(z, x), z], axis=-1)


def unit(vectors: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray(vectors / np.maximum(np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True)), 1e-300))


def cross(a: NDArray[Any], b: NDArray[Any]) -> NDArray[np.float64]:
    """NumPy's own takes ten times as long for a few vectors."""
    return np.asarray(a.take(_NEXT, -1) * b.take(_LAST, -1) - a.take(_LAST, -1) * b.take(_NEXT, -1))


_NEXT, _LAST = np.array([1, 2, 0]), np.array([2, 0, 1])
