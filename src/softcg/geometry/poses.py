"""Rigid transforms, which only turn and move: checking them, inverting them, and aiming a camera."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.geometry.portable import sin_cos
from softcg.geometry.vectors import (
    AXES,
    FloatArray,
    Vector,
    add,
    as_direction,
    as_vector,
    cross,
    dot,
    length,
    scale,
    subtract,
    unit,
)

# Printing a rotation with four decimals changes the dot products of its axes by up to 2e-4.
_RIGID_TOLERANCE = 5e-4
# The sine of the angle below which rounding, not the caller, would decide what is across two directions.
_PARALLEL = 1e-9


class ViewAxes(NamedTuple):
    """A camera's +X, +Y and +Z in world space: unit vectors at right angles. It looks away from `back`."""

    right: Vector
    up: Vector
    back: Vector

    def world_from_camera(self, eye: Vector) -> FloatArray:
        return np.array([*zip(*self, eye, strict=True), (0.0, 0.0, 0.0, 1.0)])

    def camera_from_world(self, eye: Vector) -> FloatArray:
        return _rows_about(*self, origin=eye)


def look_at(eye: ArrayLike, target: ArrayLike, up: ArrayLike | str = (0, 1, 0)) -> FloatArray:
    """`camera_from_world` for a camera at `eye` that faces `target`, as `gluLookAt` makes it."""
    position = as_vector("eye", eye)
    axes = look_at_axes(position, as_vector("target", target), as_direction("up", up))
    return axes.camera_from_world(position)


def look_at_axes(eye: Vector, target: Vector, up: Vector) -> ViewAxes:
    """The axes of a camera that faces `target`, with the unit vector `up` upright in its picture."""
    if eye == target:
        raise ArgumentError(f"eye and target are both {eye}, so the view has no direction: move one of them")
    back = unit(subtract(eye, target))
    right = cross(up, back)
    if length(right) < _PARALLEL:
        across = "(0, 0, -1)" if abs(up[1]) > 0.5 else "(0, 1, 0)"
        raise ArgumentError(f"up is parallel to the view from eye to target: give another, such as up={across}")
    # Where up is close to the view, rounding tilts `right`. Crossing twice more makes the angles right again.
    true_up = unit(cross(back, right))
    return ViewAxes(cross(true_up, back), true_up, back)


def orbit_axes(azimuth: float, elevation: float, up: Vector) -> ViewAxes:
    """The axes of a camera that faces the centre of a globe whose north pole is the unit vector `up`.

    At azimuth 0, +X points to the right in the picture; a positive azimuth moves the eye that way.
    """
    front = cross(AXES["x"], up)
    front = unit(front) if length(front) >= _PARALLEL else AXES["z"]
    right, back = _turn(cross(up, front), front, -azimuth)
    back, up = _turn(back, up, elevation)
    return ViewAxes(right, up, back)


def rigid_inverse(matrix: ArrayLike) -> FloatArray:
    """The inverse of a rotation and translation. A matrix that scales, shears or mirrors is an error."""
    return invert_affine(as_rigid("matrix", matrix))


def invert_affine(matrix: FloatArray) -> FloatArray:
    """The inverse, by Cramer's rule, of a 4x4 that is not singular and whose last row is (0, 0, 0, 1).

    Transposing would do for an exact rotation. For one rounded to float32, it would misplace a camera that is
    5e6 from the origin by half a unit.
    """
    x, y, z, shift = matrix[:3].T.tolist()
    factor = 1.0 / dot(x, cross(y, z))
    return _rows_about(scale(factor, cross(y, z)), scale(factor, cross(z, x)), scale(factor, cross(x, y)), shift)


def as_rigid(name: str, value: object) -> FloatArray:
    """The argument `name`, a 4x4 or 3x4 matrix that is rigid but for rounding, as a new 4x4."""
    given = arguments.array(name, value, (4, 4), (3, 4))
    if len(given) == 4 and np.abs(given[3] - (0, 0, 0, 1)).max() > 1e-6:
        hint = "" if given[:3, 3].any() else ". If it is meant for row vectors, transpose it"
        raise ArgumentError(f"{name} must have (0, 0, 0, 1) as its last row, not {tuple(given[3].tolist())}{hint}")
    _check_rotation(name, given)
    return np.vstack([given[:3], (0.0, 0.0, 0.0, 1.0)])


def as_rotation(name: str, value: object) -> FloatArray:
    """The 3x3 rotation in the argument `name`, which is that rotation or a rigid 4x4."""
    given = arguments.array(name, value, (4, 4), (3, 3))
    if len(given) == 4:
        return as_rigid(name, given)[:3, :3]
    _check_rotation(name, given)
    return given


def _check_rotation(name: str, matrix: FloatArray) -> None:
    x, y, z = matrix[:3, :3].T.tolist()
    if any(abs(dot(axis, axis) - 1.0) > _RIGID_TOLERANCE for axis in (x, y, z)):
        fault = f"scales the axes by {length(x):.5g}, {length(y):.5g} and {length(z):.5g}"
    elif max(abs(dot(x, y)), abs(dot(y, z)), abs(dot(z, x))) > _RIGID_TOLERANCE:
        fault = "shears: its axes are not at right angles"
    elif dot(x, cross(y, z)) < 0:
        fault = "mirrors: one of its axes has the wrong sign"
    else:
        return
    raise ArgumentError(f"{name} must be rigid (only a rotation and a translation), but it {fault}")


def _rows_about(x: Vector, y: Vector, z: Vector, origin: Vector) -> FloatArray:
    """The matrix that subtracts `origin` from a point and then takes its dot products with x, y and z."""
    return np.array([*[(*row, 0.0 - dot(row, origin)) for row in (x, y, z)], (0.0, 0.0, 0.0, 1.0)])


def _turn(a: Vector, b: Vector, degrees: float) -> tuple[Vector, Vector]:
    """Two axes turned in their own plane, from `a` towards `b`."""
    sine, cosine = sin_cos(degrees)
    return add(scale(cosine, a), scale(sine, b)), subtract(scale(cosine, b), scale(sine, a))
