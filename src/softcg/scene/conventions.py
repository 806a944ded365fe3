"""The cameras of OpenGL, Blender and PyTorch3D, as our lenses and poses.

All three put the picture's corner at (0, 0), and so the centre of its first pixel at (0.5, 0.5). Ours is at (0, 0).
"""

import math

import numpy as np

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.geometry.poses import as_rigid
from softcg.geometry.projections import view_slope
from softcg.geometry.vectors import FloatArray
from softcg.scene.lenses import CalibratedLens, PixelMap, Size

SENSOR_FITS = ("AUTO", "HORIZONTAL", "VERTICAL")


def opengl_lens(clip_from_camera: object, size: Size) -> tuple[CalibratedLens, float, float]:
    """The lens, near and far."""
    rows = arguments.array("clip_from_camera", clip_from_camera, (4, 4)).tolist()
    (xx, xy, xz, xw), (yx, yy, yz, yw), (zx, zy, zz, zw), last = rows
    orthographic = last == [0, 0, 0, 1]
    unused = (yx, zx, zy, *((xz, yz) if orthographic else (xw, yw)))
    if any(unused) or not (orthographic or last == [0, 0, -1, 0]) or min(xx, yy, -zz) <= 0:
        raise ArgumentError(
            "clip_from_camera must be a matrix such as glFrustum, gluPerspective or glOrtho makes, with no view or "
            "mirroring in it. If it came from glGetFloatv or GLM, which store columns, transpose it"
        )
    if orthographic:
        centre, near, far = (xw, yw), (zw + 1) / zz, (zw - 1) / zz
    else:
        centre, near, far = (-xz, -yz), zw / (zz - 1), zw / (zz + 1) if zz < -1 else math.inf
    half_width, half_height = size[0] / 2, size[1] / 2
    cx, cy = half_width * (1 + centre[0]) - 0.5, half_height * (1 - centre[1]) - 0.5
    pixels = PixelMap(half_width * xx, half_height * yy, 0.0 - half_width * xy, cx, cy)
    return CalibratedLens(pixels, size, orthographic), near, far


def blender_pose(matrix_world: object) -> FloatArray:
    """`world_from_camera`. Blender ignores the scale of a camera object."""
    matrix = arguments.array("matrix_world", matrix_world, (4, 4)).copy()
    x, y, z = matrix[:3, :3]
    lengths = np.sqrt(x * x + y * y + z * z)
    matrix[:3, :3] /= np.where(lengths > 0, lengths, 1)
    return as_rigid("matrix_world", matrix)


def blender_lens(
    size: Size,
    *,
    lens: object,
    sensor: tuple[object, object],
    sensor_fit: object,
    shift: tuple[object, object],
    pixel_aspect: object,
    ortho_scale: object,
) -> CalibratedLens:
    (width, height), fit = size, arguments.choice("sensor_fit", sensor_fit, SENSOR_FITS)
    aspect = arguments.array("pixel_aspect", pixel_aspect, (2,)).tolist()
    pixel_width, pixel_height = (arguments.positive("each of pixel_aspect", each) for each in aspect)
    tallness = pixel_height / pixel_width
    # The sensor and the shifts are measured against one side of the picture, here in widths of a pixel.
    side = {"HORIZONTAL": width, "VERTICAL": height * tallness, "AUTO": max(width, height * tallness)}[fit]
    if ortho_scale is None:
        sensor_width, sensor_height = map(arguments.positive, ("sensor_width", "sensor_height"), sensor)
        # "AUTO" lays the sensor's width along the longer side, even where that is upright.
        fx = side * arguments.positive("lens", lens) / (sensor_height if fit == "VERTICAL" else sensor_width)
    else:
        fx = side / arguments.positive("ortho_scale", ortho_scale)
    right, up = (side * arguments.number(name, each) for name, each in zip(("shift_x", "shift_y"), shift, strict=True))
    pixels = PixelMap(fx, fx / tallness, 0.0, (width - 1) / 2 - right, (height - 1) / 2 + up / tallness)
    return CalibratedLens(pixels, size, orthographic=ortho_scale is not None)


def pytorch3d_view(R: object, T: object) -> FloatArray:
    """`camera_from_world`. PyTorch3D has `points @ R + T`, with +X to the left, +Y up and +Z forward."""
    turn = arguments.array("R", R, (3, 3), (1, 3, 3)).reshape(3, 3)
    shift = arguments.array("T", T, (3,), (1, 3)).reshape(3)
    return as_rigid("R", np.column_stack([turn.T, shift]) * [[-1], [1], [-1]] + 0.0)


def pytorch3d_lens(
    size: Size, *, focal_length: object, principal_point: object, fov: float | None, in_ndc: bool, orthographic: bool
) -> CalibratedLens:
    in_ndc, orthographic = arguments.flag("in_ndc", in_ndc), arguments.flag("orthographic", orthographic)
    if (fov is None) == (focal_length is None):
        raise ArgumentError("give either focal_length, as for PerspectiveCameras, or fov, as for FoVPerspectiveCameras")
    if fov is not None:
        if orthographic or not in_ndc:
            raise ArgumentError("fov is for a perspective camera with in_ndc=True; for any other, give focal_length")
        focal_length = 1 / view_slope(arguments.positive("fov", fov, 179.999))
    lengths = arguments.array("focal_length", focal_length, (), (1,), (2,), (1, 1), (1, 2)).ravel().tolist()
    fx, fy = arguments.positive("focal_length", lengths[0]), arguments.positive("focal_length", lengths[-1])
    px, py = arguments.array("principal_point", principal_point, (2,), (1, 2)).ravel().tolist()
    if in_ndc:  # which runs from +1 to -1 along the shorter side
        scale = min(size) / 2
        fx, fy, px, py = scale * fx, scale * fy, size[0] / 2 - scale * px, size[1] / 2 - scale * py
    return CalibratedLens(PixelMap(fx, fy, 0.0, px - 0.5, py - 0.5), size, orthographic)
