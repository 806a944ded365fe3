"""The matrices that move, scale and turn. They act on column vectors, so `a @ b` applies `b` first."""

import numpy as np
from numpy.typing import ArrayLike

from softcg import arguments
from softcg.errors import ArgumentTypeError
from softcg.geometry.portable import sin_cos
from softcg.geometry.vectors import FloatArray, Vector, as_direction, as_vector, cross, dot


def translation(x: ArrayLike, y: float | None = None, z: float | None = None) -> FloatArray:
    """A move by `(x, y, z)`, given as three numbers or as one vector."""
    matrix = np.eye(4)
    matrix[:3, 3] = _three("translation", x, y, z)
    return matrix


def scaling(x: ArrayLike, y: float | None = None, z: float | None = None) -> FloatArray:
    """A scale about the origin: one factor for all axes, three factors, or a vector. Negative ones mirror."""
    if y is None and z is None and arguments.numeric("scaling", x).ndim == 0:
        x = y = z = arguments.number("scaling", np.asarray(x).item())
    return np.diag([*_three("scaling", x, y, z), 1.0])


def rotation(degrees: float, axis: ArrayLike | str = (0, 1, 0)) -> FloatArray:
    """A turn about "x", "y", "z" or any vector: counter-clockwise when the axis points at you."""
    sine, cosine = sin_cos(arguments.number("degrees", degrees))
    x, y, z = as_direction("axis", axis)
    # Rodrigues' formula: the part of a vector along the axis stays, and the part across it turns.
    along = np.outer((x, y, z), (x, y, z))
    across = np.eye(3) - along
    axis_cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    matrix = np.eye(4)
    matrix[:3, :3] = along + cosine * across + sine * axis_cross
    return matrix


def rotation_x(degrees: float) -> FloatArray:
    """A turn that takes +Y towards +Z."""
    return rotation(degrees, "x")


def rotation_y(degrees: float) -> FloatArray:
    """A turn that takes +Z towards +X."""
    return rotation(degrees, "y")


def rotation_z(degrees: float) -> FloatArray:
    """A turn that takes +X towards +Y."""
    return rotation(degrees, "z")


def mirrors(matrix: FloatArray) -> bool:
    """Whether a 4x4 matrix turns right hands into left ones, and so reverses the winding of faces."""
    x, y, z = matrix[:3, :3].T.tolist()
    return dot(x, cross(y, z)) < 0


def _three(name: str, x: object, y: object, z: object) -> Vector:
    if y is None and z is None:
        return as_vector(name, x)
    if y is None or z is None:
        raise ArgumentTypeError(f"{name} needs x, y and z, but {'y' if y is None else 'z'} is missing")
    return arguments.number("x", x), arguments.number("y", y), arguments.number("z", z)
