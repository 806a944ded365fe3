"""All that decides the files of a model, checked once for the whole run."""

import hashlib
import inspect
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from softcg import arguments
from softcg.batch.camera_files import named_cameras
from softcg.batch.encodings import Encoding, check_encodings
from softcg.batch.inputs import absolute
from softcg.batch.nerf import describe_camera
from softcg.batch.orbits import MAX_VIEWS, OrbitLayout, check_orbit
from softcg.batch.recipes import Recipe, SceneMaker
from softcg.batch.variation import Varied, check_varied
from softcg.errors import ArgumentError, ArgumentTypeError
from softcg.geometry.space import Up
from softcg.geometry.vectors import Vector, as_direction
from softcg.rendering.render import render
from softcg.saving import PathLike, as_path
from softcg.scene.camera import Camera
from softcg.scene.environment import Environment
from softcg.scene.scene import Scene
from softcg.settings import DEFAULT_SIZE, Settings, Shading, check_for_camera
from softcg.vision.annotations import class_ids_of

_NOT_PASSED_ON = ("scene", "camera", "size", "outputs", "progress", "threads")
_OF_RENDER = {name: each.default for name, each in inspect.signature(render).parameters.items()}
RENDER_OPTIONS = tuple(name for name in _OF_RENDER if name not in _NOT_PASSED_ON)
MAX_PER_SHARD = 100_000
ORBIT_OPTIONS = OrbitLayout._fields[1:]


class CameraView(NamedTuple):
    camera: Camera
    size: tuple[int, int]
    source: str | None = None  # the picture that it belongs to in a file of poses


Format = Literal["softcg", "coco", "bop"]


class ScenesPlan(NamedTuple):
    recipe: Recipe
    version: str
    format: Format
    classes: tuple[str, ...] | None
    min_visible_fraction: float
    has_depth_in_mm: bool  # in place of the plan's depth_scale


def check_scenes(
    make_scene: SceneMaker,
    format: object,
    classes: object,
    min_visible_fraction: object,
    version: object,
    in_mm: bool,
) -> ScenesPlan:
    if not isinstance(version, str | None):
        raise ArgumentTypeError(f'version must be text, such as "2", not {version!r}')
    chosen: Format = arguments.choice("format", format, get_args(Format))
    names = None if classes is None else tuple(class_ids_of(classes, Scene(), []))
    least = arguments.number("min_visible_fraction", min_visible_fraction, 0, 1)
    recipe = Recipe(make_scene)
    return ScenesPlan(recipe, f"sha256 {recipe.digest}" if version is None else version, chosen, names, least, in_mm)


class Plan(NamedTuple):
    views: OrbitLayout | tuple[CameraView, ...]
    size: tuple[int, int] | None  # None leaves it to each camera, or to `render`
    encodings: tuple[Encoding, ...]
    depth_scale: float | None  # None fits it to each model
    unit_box: bool
    up: Vector | None
    world_up: Up | None
    environment: Environment | None
    asset_root: Path | None
    options: dict[str, Any]  # of `render`
    vary: tuple[Varied, ...]
    shards: int | None  # how many models or scenes are in each
    scenes: ScenesPlan | None = None  # in place of models; they bring their own views, places and environments

    def of_scenes(self, scenes: ScenesPlan) -> "Plan":
        if self.shards and scenes.format != "softcg":
            raise ArgumentError(
                f'shards cannot have the layout of format="{scenes.format}"; their labels are COCO\'s records'
            )
        encodings = self.encodings
        if scenes.format != "softcg":
            colors = [each for each in encodings if each.output == "color"] or [Encoding("color", ".png")]
            depths = [Encoding("depth", ".png")] * (scenes.format == "bop")
            encodings = tuple(dict.fromkeys([*colors, *depths, *encodings]))
        return self._replace(scenes=scenes, encodings=encodings)

    def settings(self) -> dict[str, Any]:
        """As JSON holds them. Two plans with equal settings give the same files."""
        views: dict[str, object] = dict.fromkeys(OrbitLayout._fields)
        if isinstance(self.views, OrbitLayout):
            views |= {**self.views._asdict(), "size": self.size or DEFAULT_SIZE}
        else:
            poses = [
                (describe_camera(camera, size), camera.near, camera.far, name) for camera, size, name in self.views
            ]
            views |= {"views": f"{len(poses)} given, {_digest(json.dumps(poses).encode())}", "size": None}
        own = {
            name: getattr(self, name) for name in ("depth_scale", "unit_box", "up", "world_up", "environment", "vary")
        }
        if self.scenes:
            views = {"make_scene": self.scenes.version, "size": self.size}
            own = {"depth_scale": "millimetres" if self.scenes.has_depth_in_mm else self.depth_scale}
            own |= {name: getattr(self.scenes, name) for name in ("format", "classes", "min_visible_fraction")}
        everything = {
            **views,
            "outputs": [str(each) for each in self.encodings],
            **own,
            "shards": self.shards,
            **self.options,
        }
        return dict(json.loads(json.dumps(everything, default=_describe)))


def check_plan(
    views: object = 24,
    size: int | tuple[int, int] | None = None,
    outputs: object = "color",
    depth_scale: object = 1000,
    unit_box: object = False,
    up: object = None,
    world_up: object = None,
    environment: object = "studio",
    asset_root: PathLike | None = None,
    vary: object = (),
    shards: object = None,
    **options: Any,
) -> Plan:
    root = None if asset_root is None else absolute(as_path("asset_root", asset_root))
    if root is not None and not root.is_dir():
        raise ArgumentError(f"asset_root must be a folder, and {asset_root} is not one")
    own_size = None if size is None else arguments.picture_size(size)
    is_auto = isinstance(depth_scale, str) and depth_scale == "auto"
    chosen = _views(views, own_size, {name: options[name] for name in ORBIT_OPTIONS if name in options})
    if "distance" in (varied := check_varied(vary)) and not isinstance(chosen, OrbitLayout):
        raise ArgumentError("vary can change the distance of a count of views; cameras that are given have their own")
    if "environment" in varied and environment is None:
        raise ArgumentError("vary cannot turn the environment, because there is none")
    return Plan(
        chosen,
        own_size,
        check_encodings(outputs),
        None if is_auto else arguments.positive("depth_scale", depth_scale),
        arguments.flag("unit_box", unit_box),
        None if up is None else as_direction("up", up),
        arguments.choice("world_up", world_up, (None, *get_args(Up))),
        environment if isinstance(environment, Environment | None) else Environment(environment),
        root,
        _render_options(options, () if isinstance(chosen, OrbitLayout) else chosen),
        varied,
        None if shards is None else arguments.integer("shards", shards, 1, MAX_PER_SHARD),
    )


def _views(
    views: object, size: tuple[int, int] | None, orbit: Mapping[str, object]
) -> OrbitLayout | tuple[CameraView, ...]:
    named: Sequence[tuple[str | None, Camera]]
    if isinstance(views, str | Path):
        named = named_cameras(views, size)
    elif isinstance(views, Camera):
        named = [(None, views)]
    elif isinstance(views, list | tuple):
        if not all(isinstance(camera, Camera) for camera in views):
            raise ArgumentTypeError("views must be a count, a file of poses, or a list that holds only Cameras")
        named = [(None, camera) for camera in views]
    else:
        return check_orbit(views, **orbit)
    if orbit:
        raise ArgumentError(f"{next(iter(orbit))} is for a count of views; cameras that are given have their own")
    arguments.integer("the number of views", len(named), 1, MAX_VIEWS)
    chosen = tuple(CameraView(camera, size or camera.size or DEFAULT_SIZE, name) for name, camera in named)
    for view in chosen:
        view.camera.pixel_map(view.size)  # refuses a size of another shape
    return chosen


def _render_options(given: Mapping[str, Any], views: Sequence[CameraView]) -> dict[str, Any]:
    """Every one of them, with defaults filled in and pictures read, so that equal settings compare equal."""
    options = _OF_RENDER | dict(given)
    checked = Settings(options)
    for view in views:
        check_for_camera(checked, view.camera)
    if checked.shading not in get_args(Shading):
        raise ArgumentError("shading must be a built-in model: a dataset's settings cannot record a shader of your own")
    options |= vars(checked) | {"ambient_occlusion": checked.occlusion_radius or checked.ambient_occlusion}
    if options["time"] is not None:
        options["time"] = arguments.number("time", options["time"])
    elif options["clip"] is not None:
        raise ArgumentError("clip needs a time, in seconds")
    return {name: options[name] for name in RENDER_OPTIONS}


def _describe(value: object) -> object:
    if isinstance(value, Environment):
        image = "studio" if value.panorama is None else value.panorama.radiance
        return {"image": image, "intensity": value.intensity, "rotation": value.rotation}
    if isinstance(value, np.ndarray):
        return f"{value.shape}, {_digest(value.tobytes())}"
    if isinstance(value, np.generic):
        return value.item()
    raise ArgumentTypeError(f"a dataset cannot record {value!r} among its settings")


def _digest(data: bytes) -> str:
    return f"sha256 {hashlib.sha256(data).hexdigest()[:16]}"
