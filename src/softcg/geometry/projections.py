"""The matrices from camera space to the window, as OpenGL defines them.

The camera looks down -Z, and `near` and `far` are distances in front of it. After the division by w, what
it sees fills the cube from -1 to 1 (normalised device coordinates), with the near plane at z = -1.
"""

import math

import numpy as np

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.geometry.portable import tan
from softcg.geometry.vectors import FloatArray


def frustum(left: float, right: float, bottom: float, top: float, near: float, far: float) -> FloatArray:
    """`clip_from_camera` for a window on the near plane, as `glFrustum`. `far` may be inf."""
    centre_x, half_width = _span("left", left, "right", right)
    centre_y, half_height = _span("bottom", bottom, "top", top)
    near = arguments.positive("near", near)
    far = as_far(far, near)
    depth_scale = 1.0 if far == math.inf else (far + near) / (far - near)
    return np.array(
        [
            [near / half_width, 0, centre_x / half_width, 0],
            [0, near / half_height, centre_y / half_height, 0],
            [0, 0, -depth_scale, -near * (depth_scale + 1)],
            [0, 0, -1, 0],
        ]
    )


def perspective(fov_y: float, aspect: float, near: float, far: float) -> FloatArray:
    """A centred `frustum`, `fov_y` degrees high and `aspect` times as wide as high, as `gluPerspective`."""
    top = arguments.positive("near", near) * view_slope(fov_y)
    right = top * arguments.positive("aspect", aspect)
    return frustum(-right, right, -top, top, near, far)


def orthographic(left: float, right: float, bottom: float, top: float, near: float, far: float) -> FloatArray:
    """`clip_from_camera` for a box, as `glOrtho`. `near` and `far` may be behind the camera."""
    centre_x, half_width = _span("left", left, "right", right)
    centre_y, half_height = _span("bottom", bottom, "top", top)
    centre_depth, half_depth = _span("near", near, "far", far)
    return np.array(
        [
            [1 / half_width, 0, 0, -centre_x / half_width],
            [0, 1 / half_height, 0, -centre_y / half_height],
            [0, 0, -1 / half_depth, -centre_depth / half_depth],
            [0, 0, 0, 1],
        ]
    )


def viewport(x: float, y: float, width: float, height: float, near: float = 0, far: float = 1) -> FloatArray:
    """`window_from_ndc`, as `glViewport` and `glDepthRange`: y is up, and pixel centres are at halves."""
    half_width, half_height = arguments.positive("width", width) / 2, arguments.positive("height", height) / 2
    near, far = arguments.number("near", near, 0, 1), arguments.number("far", far, 0, 1)
    return np.array(
        [
            [half_width, 0, 0, arguments.number("x", x) + half_width],
            [0, half_height, 0, arguments.number("y", y) + half_height],
            [0, 0, (far - near) / 2, (far + near) / 2],
            [0, 0, 0, 1],
        ]
    )


def view_slope(fov_y: float) -> float:
    """How far the top of a view `fov_y` degrees high rises for each unit of depth."""
    degrees = arguments.number("fov_y", fov_y)
    if not 0 < degrees < 180:
        raise ArgumentError(f"fov_y must be above 0 and below 180 degrees, not {degrees:g}")
    return tan(degrees / 2)


def as_far(far: object, near: float) -> float:
    """The argument `far`: a distance beyond `near`, or infinity."""
    if isinstance(far, float | np.floating) and far == math.inf:
        return math.inf
    distance = arguments.positive("far", far)
    if distance <= near:
        raise ArgumentError(f"far must be beyond near ({near:g}), not {distance:g}")
    return distance


def _span(low_name: str, low: float, high_name: str, high: float) -> tuple[float, float]:
    """The centre and half the signed length of an interval."""
    low, high = arguments.number(low_name, low), arguments.number(high_name, high)
    if low == high:
        raise ArgumentError(f"{low_name} and {high_name} must differ, but both are {low:g}")
    return (high + low) / 2, (high - low) / 2
