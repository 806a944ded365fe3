"""Drives the rasteriser: settings go in as its arguments, and its pictures come out as named outputs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.images.colors import linear_color, parse_color
from softcg.kernel.lanes import LANES
from softcg.kernel.pool import usable_cpus
from softcg.kernel.spans import SPAN, span_of
from softcg.raster.draws import BACK, FRONT
from softcg.raster.geometry import Options
from softcg.raster.measure import Measurements, Reading, interpolate
from softcg.raster.pipeline import Rasteriser, borrow_rasteriser
from softcg.raster.resolve import Style
from softcg.raster.samples import sampling_for
from softcg.raster.tiles import Targets
from softcg.rendering.outputs import OUTPUTS, blank_output
from softcg.rendering.packed_lights import light_table
from softcg.rendering.packed_scene import PackedScene
from softcg.rendering.settings import Settings
from softcg.rendering.view import view_of
from softcg.scene.camera import Camera
from softcg.shading.models import FLAT, GOURAUD, PHONG, UNLIT, Lighting

Pictures = dict[str, NDArray[Any]]

WIRE_OVER_SURFACE = parse_color("wire_color", "#1c2430")

_MODELS = {"unlit": UNLIT, "flat": FLAT, "gouraud": GOURAUD, "phong": PHONG}
_SIDES_DRAWN = {None: 0, "back": FRONT, "front": BACK, "none": FRONT | BACK}
_UNWANTED = np.empty((0, 0), np.int32)


def draw(scene: PackedScene, camera: Camera, settings: Settings) -> Pictures:
    width, height = settings.size
    wants_color = "color" in settings.outputs
    wants_data = len(settings.outputs) > wants_color
    shapes = {name: _attribute_shape(scene, name) for name in settings.outputs if name not in OUTPUTS}

    color = np.empty((height, width, 4) if wants_color else (0, 0, 4), np.uint8)
    ids = np.empty(height * width + LANES if wants_data else 0, np.int32)
    targets = Targets(
        color=color.view(np.int32).reshape(height, width) if wants_color else _UNWANTED,
        ids=ids[:-LANES].reshape(height, width) if wants_data else _UNWANTED,
    )
    view = view_of(camera, settings.size, scene.bounds)
    options = Options(_SIDES_DRAWN[settings.cull], settings.wire_width if settings.wireframe == "only" else 0.0)
    sampling = sampling_for(settings.samples, wants_color, wants_data)
    lights = light_table(scene.lights, camera.camera_from_world)

    pictures: Pictures = {"color": color}
    with borrow_rasteriser() as rasteriser:
        threads = settings.threads or usable_cpus()
        rasteriser.bin(scene.draw_list, view, camera.camera_from_world, options, sampling, threads)
        rasteriser.draw(Lighting(_MODELS[settings.shading], lights, camera.orthographic), _style(settings), targets)
        if wants_data:
            pictures |= _measure(rasteriser, ids, camera, settings, needs_weights=bool(shapes))
    for name, shape in shapes.items():
        pictures[name] = _interpolated(scene, name, shape, ids, pictures["barycentric"])
    return {name: pictures[name] for name in settings.outputs}


def _style(settings: Settings) -> Style:
    wire_color = settings.wire_color or (WIRE_OVER_SURFACE if settings.wireframe == "over" else (0.0,) * 4)
    return Style(
        background=linear_color(settings.background),
        wire_color=linear_color(wire_color),
        wire_width=settings.wire_width if settings.wireframe else 0.0,
        wires_only=settings.wireframe == "only",
    )


def _measure(
    rasteriser: Rasteriser, ids: NDArray[np.int32], camera: Camera, settings: Settings, needs_weights: bool
) -> Pictures:
    wanted = {*settings.outputs, *["barycentric"] * needs_weights}
    pictures = {name: blank_output(name, settings.size if name in wanted else (0, 0)) for name in Measurements._fields}
    reading = Reading(camera.world_from_camera, settings.shading == "flat", settings.wireframe == "only")
    rasteriser.measure(reading, ids, Measurements(*(picture.reshape(-1) for picture in pictures.values())))
    return pictures


def _attribute_shape(scene: PackedScene, name: str) -> tuple[int, ...]:
    """The shape of one pixel of an attribute of the user's."""
    shapes = {mesh.attributes[name].shape[1:] for mesh in scene.meshes if name in mesh.attributes}
    if not shapes:
        known = [*OUTPUTS, *sorted({each for mesh in scene.meshes for each in mesh.attributes})]
        arguments.choice("each of outputs", name, known)
    if len(shapes) > 1:
        raise ArgumentError(f"the meshes' attributes named {name!r} differ in their number of channels")
    return shapes.pop()


def _interpolated(
    scene: PackedScene, name: str, shape: tuple[int, ...], ids: NDArray[np.int32], weights: NDArray[np.float32]
) -> NDArray[np.float32]:
    height, width, _ = weights.shape
    picture = np.zeros((height, width, *shape), np.float32)
    values = np.array([span_of(mesh.attributes.get(name)) for mesh in scene.meshes], SPAN)
    interpolate(scene.draw_list, values, ids, weights.reshape(-1), picture.reshape(height * width, -1))
    return picture
