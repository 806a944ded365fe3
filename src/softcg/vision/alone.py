"""One object with nothing in front of it, in a picture that goes on beyond its edges."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.arguments import MAX_PICTURE_SIDE
from softcg.errors import holding_warnings
from softcg.geometry.mesh import Mesh
from softcg.geometry.portable import atan2, sin_cos_each, transform_points
from softcg.geometry.vectors import FloatArray
from softcg.rendering.render import render
from softcg.scene.camera import Camera
from softcg.scene.posing import Pose
from softcg.scene.scene import Scene
from softcg.vision.amodal_masks import Mask, Patch, amodal_masks
from softcg.vision.objects import PosedView, SceneObject

if TYPE_CHECKING:
    from softcg.raster.pipeline import Rasterizer
    from softcg.renderscene.render_scene import RenderScene

COARSE_SIDE = 512  # of a picture that is only for a share


class Alone(NamedTuple):
    """Its depth, in a window that may begin left of the picture or above it."""

    left: int
    top: int
    depth: NDArray[np.float32]
    box: FloatArray  # in pixels, around all of it

    def silhouette(self) -> Patch:
        return Patch(self.left, self.top, self.depth > 0)

    def trimmed(self) -> "Alone":
        left, top, mask = self.silhouette().trimmed()
        return Alone(left, top, self.depth[Patch(left - self.left, top - self.top, mask).window], self.box)

    def within(self, size: tuple[int, int]) -> "Alone":
        left, top = max(self.left, 0), max(self.top, 0)
        rows, columns = (
            slice(top - self.top, max(size[1] - self.top, 0)),
            slice(left - self.left, max(size[0] - self.left, 0)),
        )
        return Alone(left, top, self.depth[rows, columns], self.box)


class Windows:
    """Draws objects that have only faces, for a camera that keeps lines straight. Get one from `windows_on`.

    A window is a Projection of its own, and an object is some rows of the scene's draws. So each costs what it covers.
    """

    def __init__(self, shot: PosedView, arrays: "RenderScene", rasterizer: "Rasterizer") -> None:
        from softcg.shading.view import projection_of

        self._shot, self._draws, self._rasterizer = shot, arrays.draw_list, rasterizer
        self._view = projection_of(shot.camera, shot.size, arrays.bounds)
        self._rows_of: dict[int, list[int]] = {}
        for row, node in enumerate(self._draws.draws["instance"].tolist()):
            self._rows_of.setdefault(node, []).append(row)

    def on_large_canvas(self, things: Sequence[SceneObject]) -> Iterator[tuple[SceneObject, Alone]]:
        """Those that may be in view, up to a picture's width and height beyond each edge, as BOP draws them."""
        size = np.array(self._shot.size)
        for thing, box in zip(things, self._boxes(things), strict=True):
            if (box[1] > 0).all() and (box[0] < size).all():
                low, end = box.clip(-size, 2 * size)
                yield thing, Alone(int(low[0]), int(low[1]), self._depth(thing, low, end, 1), box)

    def in_frame_fraction(self, thing: SceneObject, alone: Alone, area_in_frame: int) -> float:
        size, (low, end) = np.array(self._shot.size), alone.box.clip(-1e7, 1e7)
        if (low >= 0).all() and (end <= size).all():
            return 1.0
        outside = np.count_nonzero(alone.depth > 0) - np.count_nonzero(alone.within(self._shot.size).depth > 0)
        # What passes beside the eye has a silhouette with no end, so only the canvas counts.
        if np.isfinite(alone.box).all() and ((low < -size) | (end > 2 * size)).any():
            step = math.ceil(max(end - low) / COARSE_SIDE)
            depth = self._depth(thing, low, end, step)
            x, y = (start + step * (np.arange(n) + 0.5) for start, n in zip(low, depth.shape[::-1], strict=True))
            on_canvas = depth[np.ix_(abs(y - size[1] / 2) < 1.5 * size[1], abs(x - size[0] / 2) < 1.5 * size[0])]
            outside += (np.count_nonzero(depth) - np.count_nonzero(on_canvas)) * step * step
        return float(area_in_frame / (area_in_frame + outside))

    def _boxes(self, things: Sequence[SceneObject]) -> FloatArray:
        """(n, 2, 2): the first pixel and the end of a rectangle around each."""
        corners = np.reshape([each.world_corners for each in things], (-1, 8, 3))
        pixels = self._shot.camera.project(corners, self._shot.size)
        boxes = np.floor(np.stack([pixels[..., :2].min(axis=1) - 1, pixels[..., :2].max(axis=1) + 2], axis=1))
        is_ahead = pixels[..., 2] > 0
        boxes[~is_ahead.all(axis=1)] = [[-np.inf], [np.inf]]
        boxes[~is_ahead.any(axis=1)] = -np.inf
        return np.asarray(boxes)

    def _depth(self, thing: SceneObject, low: FloatArray, end: FloatArray, step: int) -> NDArray[np.float32]:
        """Each pixel of the window is `step` of the picture's across."""
        from softcg.raster.pipeline import CENTRES_ONLY
        from softcg.raster.tiles import RenderTargets, ShadePass
        from softcg.raster.transform import GeometryPass

        view, rows = self._view, sorted(row for part in thing.parts for row in self._rows_of.get(part.node, ()))
        (left, top), (width, height) = low.tolist(), np.ceil((end - low) / step).astype(int).tolist()
        if max(width, height) > MAX_PICTURE_SIDE:  # the rasteriser's limit
            axis = int(height > width)
            middle = np.where(np.arange(2) == axis, low + max(width, height) // 2 * step, np.nan)
            halves = (low, np.fmin(end, middle)), (np.fmax(low, middle), end)
            return np.concatenate([self._depth(thing, start, stop, step) for start, stop in halves], axis=1 - axis)
        cx, cy = (view.cx - left + 0.5) / step - 0.5, (view.cy - top + 0.5) / step - 0.5
        window = view._replace(
            width=width, height=height, fx=view.fx / step, fy=view.fy / step, skew=view.skew / step, cx=cx, cy=cy
        )
        depth = np.empty((height, width), np.float32)
        self._rasterizer.bin(
            GeometryPass(self._draws.only(rows), window, self._shot.camera.camera_from_world), CENTRES_ONLY
        )
        self._rasterizer.draw(ShadePass(), RenderTargets(depth_bits=depth.view(np.int32)))
        depth[depth == np.inf] = 0
        return depth


@contextmanager
def windows_on(shot: PosedView) -> Iterator[Windows]:
    # The engines are imported only when there is something to draw.
    from softcg.kernel.pool import usable_cpus
    from softcg.raster.pipeline import borrow_rasterizer
    from softcg.renderscene.render_scene import Needs, borrow
    from softcg.renderscene.tables import COLOR

    needs = Needs(last_map=COLOR, threads=shot.threads or usable_cpus())
    with borrow(shot.world, Pose(shot.world.tree), needs) as arrays, borrow_rasterizer() as rasterizer:
        rasterizer.threads = needs.threads
        yield Windows(shot, arrays, rasterizer)


def silhouettes(
    shot: PosedView, objects: Sequence[SceneObject], owners: NDArray[np.int32], covered: Mask
) -> dict[SceneObject, tuple[Patch, float]]:
    """The amodal mask and the share in frame of the objects that are in view. See `amodal_masks` for the arguments."""
    plain = [each for each in objects if each.has_only_faces and not shot.camera.optics]
    others = amodal_masks(
        shot, [each for each in objects if not each.has_only_faces or shot.camera.optics], owners, covered
    )
    found = {each: (mask, _share_of_points(shot, each)) for each, mask in others.items()}
    with windows_on(shot) as windows:
        for thing, alone in windows.on_large_canvas(plain):
            inside = alone.within(shot.size).silhouette()
            full = inside._replace(mask=inside.mask | (owners[inside.window] == thing.id)).trimmed()
            if area := int(np.count_nonzero(full.mask)):
                found[thing] = full, windows.in_frame_fraction(thing, alone, area)
    return {each: found[each] for each in objects if each in found}


def _share_of_points(shot: PosedView, thing: SceneObject) -> float:
    """A lens that bends lines has no picture beyond its own, and splats and points have no silhouette of their own."""
    points, weights = _seen_from_the_eye(shot, thing) if thing.has_only_faces else (_points_of(thing), None)
    pixels = shot.camera.project(points, shot.size)
    is_inside = (pixels[:, 2] > 0) & ((pixels[:, :2] >= -0.5) & (pixels[:, :2] <= np.array(shot.size) - 0.5)).all(
        axis=1
    )
    return float(np.average(is_inside, weights=weights).round(6)) if len(points) else 1.0


def _points_of(thing: SceneObject) -> FloatArray:
    own = (part.mesh.drawn_vertices if isinstance(part.mesh, Mesh) else part.mesh.outline for part in thing.parts)
    return np.concatenate(
        [transform_points(p.world_from_model, each) for p, each in zip(thing.parts, own, strict=True)]
    )


def _seen_from_the_eye(shot: PosedView, thing: SceneObject) -> tuple[FloatArray, FloatArray]:
    """The points that a panorama which faces the object sees of it, and their solid angles."""
    (low, high), eye = thing.world_box, shot.camera.position
    distance, radius = math.dist(eye, (low + high) / 2), math.dist(low, high) / 2
    fov = 2 * atan2(radius, math.sqrt(distance**2 - radius**2)) if distance > radius > 0 else 360
    ahead = (low + high) / 2 - eye if fov < 360 else np.array([0, 0, -1.0])
    around = Camera.panorama(eye, eye + ahead, np.eye(3)[np.abs(ahead).argmin()], fov_x=fov, fov_y=min(fov, 180))
    size, scene = (64 * (1 + (fov > 180)), 64), Scene()
    for part in thing.parts:
        scene.add(part.mesh, part.materials, part.world_from_model)
    with holding_warnings():  # the render of the whole scene has given those that matter
        points = render(scene, around, size, outputs="position", threads=shot.threads).position
    rows, columns = np.nonzero(~np.isnan(points[..., 0]))
    return points[rows, columns], sin_cos_each(((rows + 0.5) / size[1] - 0.5) * min(fov, 180))[1]
