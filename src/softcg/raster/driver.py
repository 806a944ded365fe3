"""The z-buffer engine's driver: settings become the records of its passes, and its pictures become named outputs."""

from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.fragments import Fragments, Shader
from softcg.images.colors import linear_levels
from softcg.images.outputs import SHADED
from softcg.kernel.lanes import LANES
from softcg.kernel.pool import usable_cpus
from softcg.raster.aovs import AovPass
from softcg.raster.geometry import painters_order
from softcg.raster.pipeline import Rasterizer, borrow_rasterizer
from softcg.raster.refraction import draw_behind_glass, refracts
from softcg.raster.shadow_maps import draw_shadow_maps
from softcg.raster.ssao import draw_ssao
from softcg.raster.tiles import RECORDING, REPLAYING, Exchange, RenderTargets, ShadePass
from softcg.raster.transform import GeometryPass
from softcg.renderscene.render_scene import RenderScene
from softcg.renderscene.tables import SIDES_DRAWN, DrawList
from softcg.scene.camera import Camera
from softcg.settings import Settings
from softcg.shading.aovs import Aovs, aov_options, collect_aovs
from softcg.shading.film import blank_planes, develop_radiance, film_for, linear_film
from softcg.shading.lights import NO_LIGHTING
from softcg.shading.shaders import lighting_for, occlusion_radius_for, wire_color_for
from softcg.shading.view import projection_of, sample_patterns

FRAGMENTS_PER_ROW = 1024  # threads share the AOVs of a user's shader by rows


def draw(
    scene: RenderScene, draws: DrawList, camera: Camera, settings: Settings, rasterizer: Rasterizer | None = None
) -> tuple[dict[str, NDArray[Any]], bool]:
    """The outputs, and whether anything was seen. `draws` are the scene's, perhaps with the ground."""
    width, height = settings.size
    aov_names = [name for name in settings.outputs if name not in SHADED]
    wants_color = len(aov_names) < len(settings.outputs)
    geometry, shading = geometry_pass(scene, draws, camera, settings), shade_pass(scene, camera, settings)

    results: dict[str, NDArray[Any]] = {}
    targets = RenderTargets()
    if "color" in settings.outputs:
        results["color"] = np.empty((height, width, 4), np.uint8)
        targets = RenderTargets(results["color"].view(np.int32).reshape(height, width))
    if aov_names:
        ids = np.empty(height * width + LANES, np.int32)
        targets = targets._replace(ids=ids[:-LANES].reshape(height, width))

    with borrow_rasterizer() if rasterizer is None else nullcontext(rasterizer) as rasterizer:
        rasterizer.threads = settings.threads or usable_cpus()
        if wants_color and not callable(settings.shading):
            rasterizer.compile_shader(shading)
        if wants_color and (settings.shadows or settings.ground):
            shading = shading._replace(lighting=draw_shadow_maps(rasterizer, geometry, scene, camera, shading.lighting))
        if wants_color and (settings.ambient_occlusion or settings.ground):
            ssao = draw_ssao(rasterizer, geometry, occlusion_radius_for(scene, settings))
            shading = shading._replace(ambient_occlusion=ssao, occlude_ground_only=not settings.ambient_occlusion)
        if refracts(draws, settings):
            shading = draw_behind_glass(rasterizer, geometry, shading, scene, camera, settings)
        if settings.method == "painter":
            geometry = geometry._replace(paint_order=painters_order(draws, camera.camera_from_world, settings.sort_by))

        rasterizer.bin(geometry, sample_patterns(settings.samples, wants_color, bool(aov_names)))
        if wants_color and callable(settings.shading):
            shading = _run_user_shader(rasterizer, scene, camera, settings, settings.shading, shading)
        if "color" in settings.outputs or not wants_color:
            rasterizer.draw(shading, targets)
        if "radiance" in settings.outputs:  # fragments are tone mapped as they are shaded, so it needs its own pass
            planes = blank_planes(settings.size)
            linear = RenderTargets(ids=targets.ids, radiance=planes.view(np.int32))
            rasterizer.draw(shading._replace(film=linear_film(shading.film)), linear)
            results["radiance"] = develop_radiance(planes, scene, camera, settings)
        if aov_names:
            fill = partial(rasterizer.write_aovs, AovPass(aov_options(camera, settings), ids, height * width, width))
            aovs = collect_aovs(scene, ids, height * width, aov_names, fill)
            results |= {name: rows.reshape(height, width, *rows.shape[1:]) for name, rows in aovs.items()}
        return {name: results[name] for name in settings.outputs}, rasterizer.covered_anything


def geometry_pass(scene: RenderScene, draws: DrawList, camera: Camera, settings: Settings) -> GeometryPass:
    view = projection_of(camera, settings.size, scene.bounds)
    wire_width = settings.wire_width if settings.wireframe == "only" else 0.0
    return GeometryPass(draws, view, camera.camera_from_world, SIDES_DRAWN[settings.cull], wire_width)


def shade_pass(scene: RenderScene, camera: Camera, settings: Settings) -> ShadePass:
    return ShadePass(
        NO_LIGHTING if SHADED.isdisjoint(settings.outputs) else lighting_for(scene, camera, settings),
        anisotropy=settings.anisotropy,
        wires_only=settings.wireframe == "only",
        wire_width=settings.wire_width if settings.wireframe else 0.0,
        wire_color=wire_color_for(settings),
        film=film_for(scene, camera, settings),
    )


def _run_user_shader(
    rasterizer: Rasterizer, scene: RenderScene, camera: Camera, settings: Settings, shader: Shader, shading: ShadePass
) -> ShadePass:
    """A NumPy function is called once, with all the frame's fragments. Returns the pass that draws its colours."""
    counts = np.zeros(rasterizer.tiles, np.int64)
    rasterizer.draw(shading._replace(exchange=Exchange(starts=counts)), RenderTargets())
    count = int(counts.sum())
    ids, xy = np.zeros(count + LANES, np.int32), np.zeros((2, count + LANES), np.float32)
    exchange = Exchange(RECORDING, np.cumsum(counts) - counts, ids, xy, np.zeros((3, count + LANES), np.float32))
    rasterizer.draw(shading._replace(exchange=exchange), RenderTargets())

    names = [*Aovs._fields, *sorted(scene.attribute_names)]
    fill = partial(rasterizer.write_aovs, AovPass(aov_options(camera, settings), ids, count, FRAGMENTS_PER_ROW, xy))
    fragments = Fragments(
        xy[:, :count].T.copy(), camera, names, lambda name: collect_aovs(scene, ids, count, [name], fill)[name]
    )
    try:
        if count:
            exchange.colors[:, :count] = _linear(shader(fragments), count).T
    finally:
        fragments.close()
    return shading._replace(exchange=exchange._replace(step=REPLAYING))


def _linear(result: object, count: int) -> NDArray[np.float64]:
    colors = arguments.numeric("what the shader returns", result)
    if colors.shape not in ((count, 3), (3,), (count,), (count, 1)):
        raise ArgumentError(f"the shader must return shape ({count}, 3), or one grey for each, not {colors.shape}")
    if np.isnan(colors).any():
        raise ArgumentError("the shader returned NaN")
    srgb = colors / 255 if colors.dtype == np.uint8 else np.clip(colors, 0, 1, dtype=np.float64)
    linear: NDArray[np.float64] = linear_levels(65535)[np.rint(srgb * 65535).astype(np.uint16)]
    return linear.reshape(-1, 3) if colors.shape[-1] == 3 else linear.reshape(-1, 1)
