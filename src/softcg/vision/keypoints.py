"""Where points land in a picture, and whether anything hides them."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softcg import arguments
from softcg.errors import holding_warnings
from softcg.geometry.portable import transform_directions
from softcg.geometry.vectors import FloatArray, as_triples
from softcg.keywords import suggests_keywords
from softcg.rendering.render import render
from softcg.scene.camera import SizeLike
from softcg.scene.posing import Pose
from softcg.scene.rig import ClipChoice
from softcg.vision.objects import CameraChoice, PosedView, posed_view

# A surface must be this share of a point's depth in front of it to hide it, or rounding would let it hide itself.
SLACK = 1e-4
SPLAT_SLACK = 0.01  # likewise, behind splats, whose surface is rough


class Keypoints(NamedTuple):
    """An entry for each point, in the shape that the points had."""

    pixels: FloatArray  # (..., 2): u and v. NaN behind the camera, and wherever else its lens cannot see.
    depth: FloatArray
    in_view: NDArray[np.bool_]  # inside the picture, and between near and far
    visible: NDArray[np.bool_]  # in view, and not hidden


@suggests_keywords
def project_keypoints(
    scene: object,
    camera: CameraChoice,
    points: ArrayLike,
    size: SizeLike | None = None,
    *,
    tolerance: float = 0.0,
    time: float | None = None,
    clip: ClipChoice = None,
    threads: int | None = None,
) -> Keypoints:
    """Project (..., 3) world points, and trace a ray to each. What hides them is what `render` would give a depth.

    tolerance: how far behind a surface a point still counts as visible, in scene units: for joints inside a body.
    """
    shot = posed_view(scene, camera, size, time, clip, threads)
    return keypoints_of(shot, as_triples("points", points), arguments.number("tolerance", tolerance, 0))


def keypoints_of(
    shot: PosedView,
    points: FloatArray,
    tolerance: float = 0.0,
    lying_on: tuple[NDArray[np.int32], NDArray[np.int32]] | None = None,
) -> Keypoints:
    """`lying_on` is each point's instance and triangle, which cannot hide it however edge-on they are."""
    # The engines are imported only when there is something to trace.
    from softcg.raytrace.driver import first_seen
    from softcg.renderscene.render_scene import borrow

    camera, (width, height) = shot.camera, shot.size
    u, v, depth = np.moveaxis(camera.project(points, shot.size), -1, 0)
    pixels = np.where((depth > 0)[..., None], np.stack([u, v], axis=-1), np.nan)
    in_view = (u >= -0.5) & (u <= width - 0.5) & (v >= -0.5) & (v <= height - 0.5)
    in_view = np.asarray(in_view & (depth > (camera.near or 0)) & (depth <= (camera.far or math.inf)))
    visible = in_view.copy()

    if in_view.any():
        ahead = depth[in_view]
        targets = transform_directions(camera.camera_from_world, points[in_view] - camera.position)
        if camera.orthographic:
            targets[:, 2] = -1
        else:
            targets /= ahead[:, None]
        if splats := [each.node for each in Pose(shot.world.tree).placed_splats()]:
            visible[in_view] = ~_behind_splats(shot, splats, pixels[in_view], ahead * (1 - SPLAT_SLACK) - tolerance)
        with borrow(shot.world, Pose(shot.world.tree)) as arrays:
            if arrays.is_empty:
                return Keypoints(pixels, depth, in_view, visible)
            first = first_seen(arrays, camera, targets, shot.threads)
        is_clear = (first["instance"] == 0) | (first["depth"] >= ahead * (1 - SLACK) - tolerance)
        if lying_on is not None:
            is_clear |= (first["instance"] == lying_on[0][in_view]) & (first["triangle"] == lying_on[1][in_view])
        visible[in_view] &= is_clear
    return Keypoints(pixels, depth, in_view, visible)


def _behind_splats(shot: PosedView, nodes: list[int], pixels: FloatArray, depths: FloatArray) -> NDArray[np.bool_]:
    """Rays cannot see splats, so their picture judges."""
    with holding_warnings():
        frame = render(shot.world, shot.camera, shot.size, outputs=("depth", "instance"), threads=shot.threads)
    u, v = np.rint(pixels).clip(0, np.array(shot.size) - 1).astype(int).T
    return np.asarray(np.isin(frame.instance[v, u], nodes) & (frame.depth[v, u] < depths))
