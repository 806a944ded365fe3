"""One model's views: it is loaded, placed in the world, and rendered into a draft folder. That is a worker's job."""

import hashlib
import io
import itertools
import json
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from softcg.batch.encodings import fitted_depth_scale, view_number
from softcg.batch.inputs import NamedModel
from softcg.batch.nerf import describe_camera, shared_lens
from softcg.batch.orbits import OrbitLayout
from softcg.batch.plan import CameraView, Plan
from softcg.batch.records import FORMAT, as_json
from softcg.batch.shards import TAR_END, THUMBNAIL, VIEWS, tar_member
from softcg.batch.variation import Relighter, Variation
from softcg.errors import SaveError, SoftcgWarning
from softcg.formats.precompile import precompile_decoders
from softcg.geometry.boxes import box_corners
from softcg.geometry.mesh import Mesh, bounds_of
from softcg.geometry.portable import compose, transform_points
from softcg.geometry.primitives import sphere
from softcg.geometry.space import axis_along, change_of_up
from softcg.geometry.transforms import scaling, translation
from softcg.geometry.vectors import SIGNED_AXES, FloatArray, Vector
from softcg.images.outputs import OUTPUTS
from softcg.rendering.frame import Frame
from softcg.rendering.framing import points_to_frame
from softcg.rendering.precompile import draw_captures_and_glass, draw_crowded_and_empty_pictures, draw_with_each_variant
from softcg.rendering.render import render
from softcg.rendering.views import render_views
from softcg.saving import file_digest
from softcg.scene.lights import PointLight
from softcg.scene.material import Material
from softcg.scene.scene import Scene
from softcg.settings import DEFAULT_SIZE

TRANSFORMS = "transforms.json"
THUMBNAIL_SIDE = 192
_PIXELS_AT_ONCE = 2**23


def without_place(message: str, model: NamedModel) -> str:
    """The message with paths that start where the model's name does, so that it is the same on every machine."""
    base = model.path.parents[model.name.count("/")]
    for folder in (base, base.resolve()):
        if folder != folder.parent:
            message = message.replace(f"{folder}{os.sep}", "")
    return message


def precompile(plan: Plan) -> None:
    """Compile, or load, each kernel that a model may need, so that the wait is not charged to one of them."""
    outputs = list(dict.fromkeys(each.output for each in plan.encodings))
    attributes = {name: (0, 1, 2) for name in outputs if name not in OUTPUTS}
    triangle = Mesh([(0, 0, 0), (1, 0, 0), (0, 1, 0)], [(0, 1, 2)], attributes=attributes)
    scene = Scene()
    scene.environment = plan.environment
    scene.add(triangle)
    scene.add(triangle, Material((1, 1, 1, 0.5)), translation(0, 0, 0.5))
    scene.add(sphere())  # whatever the lamp's direction, its shadow map has faces that it sees edge-on
    scene.add(Mesh([(0, 0, 1)]))
    options: dict[str, Any] = {**plan.options, "time": None, "clip": None, "samples": 4, "outputs": outputs}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SoftcgWarning)
        precompile_decoders()
        draw_crowded_and_empty_pictures(by_rays=options["method"] == "raytrace")
        for draw in (draw_with_each_variant, draw_captures_and_glass):
            draw(progress=False, **options | {"outputs": outputs if not attributes else "color"})
        camera = render(scene, size=16, progress=False, **options).camera
        render_views(scene, [camera] * 3, 16, progress=False, **options)
        if plan.scenes:  # for its labels
            render(scene, camera, 16, outputs="depth")
        if not isinstance(plan.views, OrbitLayout):
            for view in {view.camera.kind: view for view in plan.views}.values():
                render(scene, view.camera, view.size, progress=False, **options)


class DraftFiles:
    """The files of one model or scene. For a shard they go into one tar, with those of each view under one key."""

    def __init__(self, folder: Path, name: str, is_packed: bool = False) -> None:
        self.folder, self.name, self.is_packed = folder, name, is_packed
        self.sizes: dict[str, int] = {}
        self.digests: dict[str, str] = {}
        self._made: set[str] = set()  # folders

    def write(self, name: str, data: bytes, *, is_recorded: bool = True) -> None:
        with self._opened(name) as file:
            file.write(data)
        if is_recorded:
            self.sizes[name], self.digests[name] = len(data), hashlib.sha256(data).hexdigest()

    def pack(self, frames: list[dict[str, Any]], shared: dict[str, Any]) -> None:
        """Each frame has its "files", which are taken in."""
        with self._opened(VIEWS) as file:
            for index, frame in enumerate(frames):
                key = f"{self.name}/{view_number(index, len(frames))}"
                for encoding, name in frame.pop("files").items():
                    file.write(tar_member(f"{key}.{encoding}", (self.folder / name).read_bytes()))
                    (self.folder / name).unlink()
                    del self.sizes[name], self.digests[name]
                file.write(tar_member(f"{key}.json", json.dumps({"format": FORMAT, **shared, **frame}).encode()))
            self.sizes[VIEWS] = file.tell() + file.write(TAR_END)
        self.digests[VIEWS] = file_digest(self.folder / VIEWS) or ""

    @contextmanager
    def _opened(self, name: str) -> Iterator[IO[bytes]]:
        try:
            # Never its parents: they are gone only if this run is over, and another may own the dataset by now.
            for inner in ("", name.rpartition("/")[0]):
                if inner not in self._made:
                    (self.folder / inner).mkdir(exist_ok=True)
                    self._made.add(inner)
            with (self.folder / name).open("wb") as file:
                yield file
        except OSError as error:
            raise SaveError(error.strerror) from error


def write_views(scene: Scene, name: str, plan: Plan, threads: int, files: DraftFiles) -> None:
    from softcg.kernel import pool

    scene.environment = plan.environment
    world_from_model, up = place(scene, plan)
    points = points_to_frame(scene, plan.options["time"], plan.options["clip"])
    bounds, variation = bounds_of(points), Variation(plan.vary, plan.options["seed"], name)
    views = plan.views
    if isinstance(views, OrbitLayout):
        size = plan.size or DEFAULT_SIZE
        cameras = views.cameras(points, up, size, plan.options["seed"], name, variation.distance_factor)
        views = tuple(CameraView(camera, size) for camera in cameras)
    corners = box_corners(scene.bounds if scene.tree.with_splats else bounds)  # floaters have depths too
    farthest = max(float(np.linalg.norm(corners - view.camera.position, axis=1).max()) for view in views)
    depth_scale = plan.depth_scale or fitted_depth_scale(farthest)
    names = [{each: each.file_name(index, len(views)) for each in plan.encodings} for index in range(len(views))]
    lightings = [variation.lighting(index, up, plan.environment) for index in range(len(views))]

    def save(frames: list[tuple[int, Frame]], task: int) -> None:
        index, frame = frames[task]
        for each, file_name in names[index].items():
            files.write(file_name, each.encode(frame[each.output], depth_scale))
        if not index:
            save_thumbnail(frame, files)

    # The threads share out a few views at a time, both to draw and to compress.
    drawn = enumerate(rendered_views(scene, views, plan, threads, lightings=lightings))
    while few := list(itertools.islice(drawn, _views_at_once(views, threads))):
        pool.share_out(len(few), partial(partial, save, few), threads)

    world = {"world_from_model": world_from_model.tolist(), "bounds": bounds.tolist(), "up": up}
    scale = {"depth_scale": depth_scale} if ("depth", ".png") in plan.encodings else {}
    save_transforms(
        views, [{"files": own, **lit} for own, lit in zip(names, lightings, strict=True)], world | scale, files
    )


def rendered_views(
    scene: Scene,
    views: tuple[CameraView, ...],
    plan: Plan,
    threads: int,
    also: Sequence[str] = (),
    lightings: Sequence[dict[str, Any]] = (),
) -> Iterator[Frame]:
    outputs = [*(each.output for each in plan.encodings), *also]
    options: dict[str, Any] = {**plan.options, "outputs": outputs, "threads": threads, "progress": False}
    step, relighter = 1 if any(lightings) else _views_at_once(views, threads), Relighter(scene)
    for first in range(0, len(views), step):
        if any(lightings):
            relighter.apply(lightings[first])
        yield from render_views(scene, [view.camera for view in views[first : first + step]], plan.size, **options)


def _views_at_once(views: tuple[CameraView, ...], threads: int) -> int:
    return max(1, min(4 * threads, _PIXELS_AT_ONCE // max(width * height for _, (width, height), _ in views)))


def save_transforms(
    views: tuple[CameraView, ...], details: list[dict[str, Any]], shared: dict[str, Any], files: DraftFiles
) -> None:
    """Each view's details begin with its "files", by their encodings."""
    frames = []
    for (camera, size, source), own in zip(views, details, strict=True):
        paths: dict[str, str] = {}
        for each, name in () if files.is_packed else own.pop("files").items():
            paths.setdefault("file_path" if each.output == "color" else f"{each.output}_file_path", name)
        first = {"file_path": next(iter(paths.values()))} if paths else {}
        origin = {} if source is None else {"source": source}
        frames.append({**first, **paths, **origin, **describe_camera(camera, size), **own})
    if files.is_packed:
        files.pack(frames, shared)
    else:
        files.write(TRANSFORMS, as_json({**shared_lens(frames), **shared, "frames": frames}))


def save_thumbnail(frame: Frame, files: DraftFiles) -> None:
    from PIL import Image

    image, encoded = Image.fromarray(frame.picture()), io.BytesIO()
    image.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
    image.save(encoded, "WEBP", quality=85, method=0)
    files.write(THUMBNAIL, encoded.getvalue())


class Placement(NamedTuple):
    world_from_model: FloatArray
    up: Vector  # in the world


def place(scene: Scene, plan: Plan) -> Placement:
    """Move the scene as the plan says. Its nodes keep their ids."""
    up = plan.up or SIGNED_AXES[scene.up]
    world_from_model = np.eye(4)
    if plan.world_up is not None:
        world_from_model = change_of_up(up, plan.world_up)
        up = SIGNED_AXES[plan.world_up]
    scene.up = axis_along(up) or scene.up  # so that the lights and the ground agree with the cameras

    if plan.unit_box:
        points = points_to_frame(scene, plan.options["time"], plan.options["clip"])
        low, high = bounds_of(transform_points(world_from_model, points))
        factor = 1 / (float((high - low).max()) or 1.0)
        world_from_model = compose(scaling(factor), compose(translation(-(low + high) / 2), world_from_model))
        _scale_lamps(scene, factor)

    if plan.unit_box or plan.world_up is not None:
        roots = [scene[node] for node, entry in scene.tree.entries.items() if entry.parent is None]
        holder = scene.add(transform=world_from_model)
        for node in roots:
            node.parent = holder
    return Placement(world_from_model + 0.0, up)  # adding zero makes -0.0 plain


def _scale_lamps(scene: Scene, factor: float) -> None:
    """A lamp's reach is in world units, so a model's own lamps would dazzle it once it is small."""
    for lamp in {id(node.light): node.light for node in scene if isinstance(node.light, PointLight)}.values():
        constant, linear, square = lamp.attenuation
        lamp.attenuation = (constant, linear / factor, square / (factor * factor))
        lamp.range = lamp.range and lamp.range * factor
