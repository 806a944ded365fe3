"""One model's views: it is loaded, placed in the world, and rendered into a draft folder. That is a worker's job."""

import hashlib
import io
import os
import time
import warnings
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from softcg.batch.encodings import TOP_LEVEL
from softcg.batch.inputs import NamedModel
from softcg.batch.nerf import describe_camera, shared_lens
from softcg.batch.orbits import OrbitLayout
from softcg.batch.plan import CameraView, Plan
from softcg.batch.records import RECORD, ModelRecord, as_json, record_inputs
from softcg.errors import SaveError, SoftcgWarning
from softcg.formats.loading import load
from softcg.formats.model_file import noting_references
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
from softcg.scene.lights import PointLight
from softcg.scene.material import Material
from softcg.scene.scene import Scene
from softcg.settings import DEFAULT_SIZE

TRANSFORMS, THUMBNAIL = "transforms.json", "thumbnail.webp"
THUMBNAIL_SIDE = 192
_PIXELS_AT_ONCE = 2**23


def render_model_views(
    model: NamedModel, plan: Plan, draft: Path, threads: int, known: ModelRecord | None = None
) -> bool:
    """Fill `draft`, unless the model turns out to be what `known` records. Says whether it did."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", SoftcgWarning)
        start = time.time_ns()
        with noting_references() as references:
            scene = load(model.path, plan.asset_root)
        loaded = record_inputs(model.path, references, plan.asset_root, start)._replace(incomplete=bool(caught))
        if known is not None and known.has_inputs_of(loaded):
            return False
        files = DraftFiles(draft)
        write_views(scene, model.name, plan, threads, files)

    messages = list(dict.fromkeys(without_place(str(each.message), model) for each in caught))
    instances = {str(node.id): node.name for node in scene if node.mesh or node.splats}
    sizes, digests = (dict(sorted(each.items())) for each in (files.sizes, files.digests))
    files.write(
        RECORD,
        as_json(loaded._asdict() | {"files": sizes, "warnings": messages, "instances": instances, "digests": digests}),
    )
    return True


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
        if not isinstance(plan.views, OrbitLayout):
            for view in {view.camera.kind: view for view in plan.views}.values():
                render(scene, view.camera, view.size, progress=False, **options)


class DraftFiles:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.sizes: dict[str, int] = {}
        self.digests: dict[str, str] = {}

    def write(self, name: str, data: bytes) -> None:
        try:
            # Never its parents: they are gone only if this run is over, and another may own the dataset by now.
            self.folder.mkdir(exist_ok=True)
            self.sizes[name] = (self.folder / name).write_bytes(data)
            self.digests[name] = hashlib.sha256(data).hexdigest()
        except OSError as error:
            raise SaveError(error.strerror) from error


def write_views(scene: Scene, name: str, plan: Plan, threads: int, files: DraftFiles) -> None:
    scene.environment = plan.environment
    world_from_model, up = place(scene, plan)
    points = points_to_frame(scene, plan.options["time"], plan.options["clip"])
    bounds = bounds_of(points)
    views = plan.views
    if isinstance(views, OrbitLayout):
        size = plan.size or DEFAULT_SIZE
        cameras = views.cameras(points, up, size, plan.options["seed"], name)
        views = tuple(CameraView(camera, size) for camera in cameras)
    # Floaters are not framed, but they have depths.
    depth_scale = plan.depth_scale or _fitted_depth_scale(scene.bounds if scene.tree.with_splats else bounds, views)

    _save_pictures(scene, views, plan, depth_scale, threads, files)

    frames = []
    for index, (camera, size, source) in enumerate(views):
        paths: dict[str, str] = {}
        for each in plan.encodings:
            key = "file_path" if each.output == "color" else f"{each.output}_file_path"
            paths.setdefault(key, each.file_name(index, len(views)))
        origin = {} if source is None else {"source": source}
        frames.append({"file_path": next(iter(paths.values())), **paths, **origin, **describe_camera(camera, size)})
    world = {"world_from_model": world_from_model.tolist(), "bounds": bounds.tolist(), "up": up}
    scale = {"depth_scale": depth_scale} if ("depth", ".png") in plan.encodings else {}
    files.write(TRANSFORMS, as_json({**shared_lens(frames), **world, **scale, "frames": frames}))


def _save_pictures(
    scene: Scene, views: tuple[CameraView, ...], plan: Plan, depth_scale: float, threads: int, files: DraftFiles
) -> None:
    """A few views at a time, which the threads share out both to draw and to compress."""
    from softcg.kernel import pool

    def save(frames: list[Frame], first: int, offset: int) -> None:
        for each in plan.encodings:
            name = each.file_name(first + offset, len(views))
            files.write(name, each.encode(frames[offset][each.output], depth_scale))
        if first + offset == 0:
            files.write(THUMBNAIL, _thumbnail(frames[0]))

    pixels = max(width * height for _, (width, height), _ in views)
    step = max(1, min(4 * threads, _PIXELS_AT_ONCE // pixels))
    outputs = [each.output for each in plan.encodings]
    options: dict[str, Any] = {**plan.options, "outputs": outputs, "threads": threads, "progress": False}
    for first in range(0, len(views), step):
        frames = render_views(scene, [view.camera for view in views[first : first + step]], plan.size, **options)
        work = partial(save, frames, first)
        pool.share_out(len(frames), lambda: work, threads)  # noqa: B023 (it is done before the loop goes on)


def _fitted_depth_scale(bounds: FloatArray, views: tuple[CameraView, ...]) -> float:
    """The greatest power of ten with which every depth fits in 16 bits."""
    corners = box_corners(bounds)
    farthest = max(float(np.linalg.norm(corners - view.camera.position, axis=1).max()) for view in views)
    return float(f"1e{int(np.floor(np.log10(TOP_LEVEL / (farthest or 1.0))))}")


def _thumbnail(frame: Frame) -> bytes:
    from PIL import Image

    image, encoded = Image.fromarray(frame.picture()), io.BytesIO()
    image.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
    image.save(encoded, "WEBP", quality=85, method=0)
    return encoded.getvalue()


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
