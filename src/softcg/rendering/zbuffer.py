"""Drives the rasteriser: settings go in as its arguments, and its pictures come out as named outputs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.errors import warn
from softcg.images.colors import linear_color, parse_color
from softcg.kernel.lanes import LANES
from softcg.kernel.pool import usable_cpus
from softcg.raster.geometry import Options
from softcg.raster.job import Style, Targets
from softcg.raster.measure import Places
from softcg.raster.pipeline import borrow_rasteriser
from softcg.raster.samples import sampling_for
from softcg.rendering import backdrop, packed_lights, prepasses
from softcg.rendering.measuring import attribute_shape, measure
from softcg.rendering.outputs import OUTPUTS
from softcg.rendering.packed_environment import environment_table
from softcg.rendering.packed_scene import PackedScene
from softcg.rendering.settings import Settings
from softcg.rendering.user_shader import draw_with_shader
from softcg.rendering.view import view_of
from softcg.scene.camera import Camera
from softcg.scene.scene import Scene
from softcg.shading.draws import BACK, FRONT, DrawList, View
from softcg.shading.lighting import FLAT, GOURAUD, NO_LIGHTING, PBR, PHONG, SHADOW_ONLY, UNLIT, Lighting
from softcg.shading.measurements import Reading

WIRE_OVER_SURFACE = parse_color("wire_color", "#1c2430")

_MODELS: dict[object, int] = {"unlit": UNLIT, "flat": FLAT, "gouraud": GOURAUD, "phong": PHONG, "pbr": PBR}
_SIDES_DRAWN = {None: 0, "back": FRONT, "front": BACK, "none": FRONT | BACK}


def draw(
    scene: Scene, packed: PackedScene, draws: DrawList, camera: Camera, settings: Settings
) -> dict[str, NDArray[Any]]:
    width, height = settings.size
    wants_color = "color" in settings.outputs
    data_names = [name for name in settings.outputs if name != "color"]
    for name in data_names:
        if name not in OUTPUTS:
            attribute_shape(packed, name)  # refuse a wrong name before any work is done

    view = view_of(camera, settings.size, packed.bounds)
    wires_only = settings.wireframe == "only"
    options = Options(_SIDES_DRAWN[settings.cull], settings.wire_width if wires_only else 0.0)
    shot = prepasses.Shot(draws, view, camera.camera_from_world, options)
    is_per_pixel = settings.shading not in ("flat", "gouraud", "unlit")
    reading = Reading(
        camera.world_from_camera, settings.shading == "flat", is_per_pixel, wires_only, settings.anisotropy
    )
    style = _style(scene, camera, view, settings)

    results, targets, lighting = {}, Targets(), NO_LIGHTING
    if wants_color:
        results["color"] = np.empty((height, width, 4), np.uint8)
        targets = Targets(results["color"].view(np.int32).reshape(height, width))
        lighting = _lighting(scene, packed, camera, settings)
    if data_names:
        ids = np.empty(height * width + LANES, np.int32)
        targets = targets._replace(ids=ids[:-LANES].reshape(height, width))

    with borrow_rasteriser(settings.threads or usable_cpus()) as rasteriser:
        if wants_color and (settings.shadows or settings.ground):
            lights = lighting.lights.copy()
            # `_maps` keeps the depths alive until the picture is drawn.
            table, _maps = prepasses.draw_shadow_maps(rasteriser, shot, packed.draw_list, packed.bounds, lights)
            lighting = lighting._replace(lights=lights, shadow_maps=table)
        if wants_color and (settings.ambient_occlusion or settings.ground):
            openness = prepasses.draw_openness(rasteriser, shot, packed.bounds, settings.occlusion_radius)
            style = style._replace(openness=openness, occlude_ground_only=not settings.ambient_occlusion)

        rasteriser.bin(*shot, sampling_for(settings.samples, wants_color, bool(data_names)))
        if not rasteriser.binned_anything:
            warn("the picture is empty: everything is out of the camera's view, culled, or smaller than a pixel")
        if callable(settings.shading) and wants_color:
            draw_with_shader(rasteriser, packed, camera, settings.shading, reading, style, targets)
        else:
            rasteriser.draw(style, targets, lighting)
        if data_names:
            measured = measure(rasteriser, packed, reading, Places(ids, height * width, width), data_names)
            results |= {name: rows.reshape(height, width, *rows.shape[1:]) for name, rows in measured.items()}
    return {name: results[name] for name in settings.outputs}


def _lighting(scene: Scene, packed: PackedScene, camera: Camera, settings: Settings) -> Lighting:
    model = UNLIT if callable(settings.shading) else _MODELS[settings.shading]
    environment = scene.environment if model == PBR else None
    lights = packed_lights.lamps_for(packed.lights, environment, scene.up, camera)
    if (
        settings.shadows
        and not settings.ground
        and not ((lights["softness"] >= 0) & (lights["kind"] != SHADOW_ONLY)).any()
    ):
        warn("shadows are left out, because no lamp casts any: add a light, or use ambient_occlusion=True")
    table = environment_table(environment, scene.up, camera) if model == PBR else NO_LIGHTING.environment
    tone_mapped = settings.tone_mapping == "neutral"
    return Lighting(model, lights, NO_LIGHTING.shadow_maps, table, camera.orthographic, settings.exposure, tone_mapped)


def _style(scene: Scene, camera: Camera, view: View, settings: Settings) -> Style:
    wire_color = settings.wire_color or (WIRE_OVER_SURFACE if settings.wireframe == "over" else (0.0, 0.0, 0.0, 0.0))
    style = Style(
        anisotropy=settings.anisotropy,
        wires_only=settings.wireframe == "only",
        wire_width=settings.wire_width if settings.wireframe else 0.0,
        wire_color=linear_color(wire_color),
    )
    background = settings.background
    if isinstance(background, tuple):
        return style._replace(background=linear_color(background))
    if isinstance(background, str):
        tone_mapped = settings.tone_mapping == "neutral"
        return style._replace(
            backdrop=backdrop.environment_backdrop(scene, camera, view, settings.exposure, tone_mapped)
        )
    return style._replace(backdrop=backdrop.photo_backdrop(background, settings.size))
