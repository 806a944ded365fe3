"""A few points that stand for a moving subject, so that one fit of the camera holds it in every frame."""

from collections.abc import Iterable

import numpy as np

from softcg.geometry.mesh import bounds_of
from softcg.geometry.portable import sin_cos_each
from softcg.geometry.poses import ViewAxes
from softcg.geometry.vectors import FloatArray
from softcg.scene.camera import Camera

_SLICES = 128
_SIDES = 72


def middle_of(points: FloatArray, level: ViewAxes) -> FloatArray:
    """The middle of the box around `points` whose edges lie along `level`."""
    axes = np.array(level)
    return np.asarray(points[0] + bounds_of((points - points[0]) @ axes.T).mean(axis=0) @ axes)


def turned_outline(points: FloatArray, pivot: FloatArray, level: ViewAxes) -> FloatArray:
    """The rims of a stack of discs that holds `points` as they turn about the upright axis through `pivot`.

    The discs are symmetric about the view along `level.back`, so a camera that is fitted to them faces the axis.
    """
    axes = np.array(level)
    x, y, z = axes @ (points - pivot).T

    edges = np.linspace(y.min(), y.max(), _SLICES + 1)
    radii = np.full(_SLICES, -1.0)
    np.maximum.at(radii, np.searchsorted(edges[1:-1], y), np.hypot(x, z))
    used = radii >= 0
    heights, radii = np.append(edges[:-1][used], edges[1:][used]), np.tile(radii[used], 2)

    sine, cosine = sin_cos_each(np.arange(_SIDES) * 360 / _SIDES)
    reach = radii[:, None] / np.cos(np.pi / _SIDES)  # the polygon lies outside its circle
    rims = np.stack(np.broadcast_arrays(reach * sine, heights[:, None], reach * cosine), axis=-1)
    return np.asarray(pivot + rims.reshape(-1, 3) @ axes)


def outermost(clouds: Iterable[FloatArray], camera: Camera) -> FloatArray:
    """The points of each cloud that would leave the picture first, for any camera with this direction and lens."""
    right, up, back = camera.world_from_camera[:3, :3].T
    fx, fy, _, cx, cy = camera.pixel_map()
    sides = ((right, (cx + 0.5) / fx), (up, (cy + 0.5) / fy))
    # The normals of the four sides of the view, and of narrower views, as for a margin.
    openings = (0.0,) if camera.orthographic else (0.0, 0.5, 0.9, 1.0)
    normals = [sign * axis + share * slope * back for axis, slope in sides for sign in (1, -1) for share in openings]
    kept = [cloud[[(cloud @ each).argmax() for each in (*normals, back, -back)]] for cloud in clouds if len(cloud)]
    return np.concatenate([np.zeros((0, 3)), *kept])
