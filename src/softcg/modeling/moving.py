"""What curves, surfaces, polygon meshes and solids share: each gives moved copies of itself."""

from typing import Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.geometry import transforms
from softcg.geometry.primitives import Axis
from softcg.geometry.shape import Shape
from softcg.geometry.vectors import FloatArray

Moved = TypeVar("Moved")


class Movable(Shape, arguments.Frozen, Generic[Moved]):
    __array_ufunc__ = None  # so that NumPy leaves `matrix @ shape` to this class

    def transformed(self, matrix: ArrayLike) -> Moved:
        raise NotImplementedError

    def __rmatmul__(self, matrix: ArrayLike) -> Moved:
        return self.transformed(matrix)

    def translated(self, x: ArrayLike, y: float | None = None, z: float | None = None) -> Moved:
        return self.transformed(transforms.translation(x, y, z))

    def rotated(self, degrees: float, axis: Axis = "y") -> Moved:
        return self.transformed(transforms.rotation(degrees, axis))

    def scaled(self, x: ArrayLike, y: float | None = None, z: float | None = None) -> Moved:
        return self.transformed(transforms.scaling(x, y, z))


def as_affine(name: str, value: object) -> FloatArray:
    matrix = arguments.array(name, value, (4, 4))
    # The slack lets through the rounding that a matrix inverse leaves behind, as a node's transform does.
    if np.abs(matrix[3] - (0, 0, 0, 1)).max() > 1e-6:
        raise ArgumentError(f"{name} must be affine, with a last row of (0, 0, 0, 1), not {tuple(matrix[3].tolist())}")
    return np.vstack([matrix[:3], (0, 0, 0, 1)])
