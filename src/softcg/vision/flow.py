"""Optical flow: each pixel's surface point is found again at a second moment, on the same triangle of the same node."""

import math
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from softcg.errors import ArgumentError, holding_warnings
from softcg.geometry.mesh import Mesh
from softcg.geometry.portable import compose, transform_points
from softcg.geometry.poses import invert_affine
from softcg.geometry.rows import compacted
from softcg.geometry.vectors import FloatArray
from softcg.keywords import suggests_keywords
from softcg.rendering.render import render
from softcg.scene.camera import Camera, SizeLike
from softcg.scene.node import Node
from softcg.scene.posing import Pose
from softcg.scene.rig import ClipChoice
from softcg.scene.scene import as_scene
from softcg.vision.keypoints import keypoints_of
from softcg.vision.objects import CameraChoice, PosedView, posed_view

# The share by which a point's depth may differ from that at the nearest pixel's centre, on one surface.
DEPTH_SLACK = 0.01


class Flow(NamedTuple):
    """Pictures on the pixels of the first view."""

    vectors: NDArray[np.float32]  # (du, dv) in pixels, to the right and down; 0 where not valid
    valid: NDArray[np.bool_]  # there is a surface, and the second camera has a place for it, if only off the picture
    occluded: NDArray[np.bool_]  # there is a surface, and the second view does not show it
    motion: NDArray[np.float32]  # scene flow: how far it moves in world space; 0 where that is unknown


@suggests_keywords
def optical_flow(
    scene: object,
    camera: CameraChoice,
    next_camera: CameraChoice | None = None,
    size: SizeLike | None = None,
    *,
    next_scene: object = None,
    time: float | None = None,
    next_time: float | None = None,
    clip: ClipChoice = None,
    threads: int | None = None,
) -> Flow:
    """Where what each pixel shows is in a second view. Each `next_` argument is the first view's unless given.

    next_scene: the same node ids, moved or deformed. `Scene.snapshot` keeps the earlier state of a scene.
    """
    source = as_scene("scene", scene)
    first = posed_view(source, camera, size, time, None if time is None and next_time is not None else clip, threads)
    second = posed_view(
        source if next_scene is None else as_scene("next_scene", next_scene),
        camera if next_camera is None else next_camera,
        size,
        time if next_time is None else next_time,
        clip,
        threads,
    )
    if second.camera.size is None:
        second = second._replace(size=first.size)
    outputs = ("instance", "triangle", "barycentric", "position")
    frame = render(first.world, first.camera, first.size, outputs=outputs, threads=threads)
    covered = frame.instance > 0
    instance, triangle, weights, start = (frame[name][covered] for name in outputs)

    end, shows_same_side = np.full_like(start, np.nan), np.zeros(len(start), bool)
    next_pose = Pose(second.world.tree)
    order = np.argsort(instance, kind="stable")
    for own in np.split(order, np.flatnonzero(np.diff(instance[order])) + 1) if len(order) else ():
        if (node := int(instance[own[0]])) not in second.world:
            continue
        before, after = first.world[node], second.world[node]
        is_drawn = next_pose.place(second.world.tree.find_one(node))[1]
        faces, strokes = own[triangle[own] >= 0], own[triangle[own] < 0]
        _check_same_faces(before, after)
        if len(faces):
            start[faces], side = _on_faces(before, triangle[faces], weights[faces], first.camera)
            end[faces], next_side = _on_faces(after, triangle[faces], weights[faces], second.camera)
            shows_same_side[faces] = (side * next_side >= 0) & is_drawn
        if len(strokes):
            end[strokes], shows_same_side[strokes] = _carried(start[strokes], before, after), is_drawn

    arrival = keypoints_of(second, end, lying_on=(instance, triangle))
    # A pixel can show what an exact ray cannot reach: through a hole in a blurred texture, or past a snapped edge.
    # Where the first view's own ray is blocked, rays cannot judge, and the second picture does.
    blocked = np.flatnonzero(arrival.in_view & ~arrival.visible)
    doubted = blocked[~keypoints_of(first, start[blocked], lying_on=(instance[blocked], triangle[blocked])).visible]
    if len(doubted):
        arrival.visible[doubted] = _is_pictured(second, arrival.pixels[doubted], arrival.depth[doubted])
    vectors = _the_short_way_round(arrival.pixels - first.camera.project(start, first.size)[:, :2], first, second)
    valid, occluded = np.isfinite(vectors).all(axis=1), ~(arrival.visible & shows_same_side)

    def picture(values: NDArray[np.generic], dtype: type) -> NDArray[np.generic]:
        whole = np.zeros((*covered.shape, *values.shape[1:]), dtype)
        whole[covered] = np.nan_to_num(values)
        return whole

    return Flow(*map(picture, (vectors, valid, occluded, end - start), (np.float32, bool, bool, np.float32)))  # type: ignore[arg-type]


def _is_pictured(shot: PosedView, pixels: FloatArray, depths: FloatArray) -> NDArray[np.bool_]:
    with holding_warnings():
        pictured = render(shot.world, shot.camera, shot.size, outputs="depth", threads=shot.threads).depth
    u, v = np.rint(pixels).clip(0, np.array(shot.size) - 1).astype(int).T
    return np.asarray(np.abs(pictured[v, u] - depths) <= DEPTH_SLACK * depths)


def _check_same_faces(before: Node, after: Node) -> None:
    if before.splats is not None and after.splats is not None:
        return
    one, other = before.mesh, after.mesh
    if one is None or other is None or (one.faces is not other.faces and not np.array_equal(one.faces, other.faces)):
        raise ArgumentError(
            f"{before} has other faces in next_scene, so its points cannot be followed: "
            "deform a mesh with with_vertices, or give the new mesh a new node"
        )


def _on_faces(
    node: Node, triangles: NDArray[np.int32], weights: NDArray[np.float32], camera: Camera
) -> tuple[FloatArray, FloatArray]:
    """World points, and for each a number whose sign says which side of its triangle faces the camera."""
    assert isinstance(node.mesh, Mesh)
    used, which = compacted(triangles)
    a, b, c = np.moveaxis(transform_points(node.world_from_model, node.mesh.vertices[node.mesh.faces[used]]), 1, 0)
    to_eye = camera.world_from_camera[:3, 2] if camera.orthographic else camera.position - a
    with np.errstate(invalid="ignore"):  # a corner may not be finite at the second moment
        side = np.sign((np.cross(b - a, c - a) * to_eye).sum(axis=1))
        return a[which] + (b - a)[which] * weights[:, 1:2] + (c - a)[which] * weights[:, 2:], side[which]


def _carried(points: FloatArray, before: Node, after: Node) -> FloatArray:
    """Pixels of lines, points and splats do not say which they show, so they follow only what keeps its shape."""
    one, other = (node.splats.means if node.splats else cast(Mesh, node.mesh).vertices for node in (before, after))
    if not np.array_equal(one, other, equal_nan=True):
        return np.full_like(points, np.nan)
    if np.array_equal(before.world_from_model, after.world_from_model):
        return points
    if np.linalg.det(before.world_from_model) == 0:
        return np.full_like(points, np.nan)
    return transform_points(compose(after.world_from_model, invert_affine(before.world_from_model)), points)


def _the_short_way_round(vectors: FloatArray, first: PosedView, second: PosedView) -> FloatArray:
    """The left and right edges of a whole panorama meet."""
    width = first.size[0]
    if all(
        each.camera.kind == "panorama" and math.isclose(each.camera.pixel_map(each.size).fx * math.tau, width)
        for each in (first, second)
    ):
        vectors[:, 0] -= width * np.rint(vectors[:, 0] / width)
    return vectors
