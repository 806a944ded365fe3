"""Drives the ray tracer: settings go in, its kernels run on all threads, and named outputs come out."""

import math
import threading
import time
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.geometry.portable import transform_points
from softcg.images.outputs import OUTPUTS, SHADED
from softcg.kernel.arithmetic import any_lane, first_of, lane_index, sqrt, to_floats, to_ints, where
from softcg.kernel.compiler import UNLINKED, call_linked, kernel, link
from softcg.kernel.lanes import LANES
from softcg.kernel.memory import load, store_where
from softcg.kernel.pool import share_out, usable_cpus
from softcg.kernel.vectors import dot
from softcg.progress import progress_bar
from softcg.raytrace.denoiser import denoise
from softcg.raytrace.guides import shade_guides
from softcg.raytrace.hits import surface_hit
from softcg.raytrace.path_tracer import area_lights_of, shade_paths
from softcg.raytrace.rays import DRAW, ID, Lens, append, camera_rays
from softcg.raytrace.shadow_rays import TO_FIRST_VISIBLE, trace_shadow_rays
from softcg.raytrace.strokes import Strokes, build_strokes, trace_strokes
from softcg.raytrace.top_level import Tracer, new_tracer, top_level_of, trace
from softcg.raytrace.wavefront import (
    ALL_ROWS,
    HITS,
    NEXT_SAMPLE,
    TILE,
    TraceOptions,
    Wavefront,
    WavefrontKernels,
    develop_tile,
    look_of,
    new_sums,
    new_workspace,
    trace_samples,
)
from softcg.raytrace.whitted import shade_whitted, shader_loop
from softcg.renderscene.render_scene import RenderScene
from softcg.renderscene.tables import SIDES_DRAWN, TRIANGLES, DrawList
from softcg.scene.camera import Camera
from softcg.scene.ray_tables import ray_table
from softcg.settings import Settings, Watcher
from softcg.shading.aovs import AovOptions, Aovs, aov_options, clear_aovs, collect_aovs, record_place, record_surface
from softcg.shading.film import BRIGHTEST, Film, blank_planes, develop_radiance, film_for, linear_film
from softcg.shading.lights import PBR
from softcg.shading.shaders import lighting_for, occlusion_radius_for, shader_for, shader_kernel, wire_color_for
from softcg.shading.shadow_catcher import shade_ground
from softcg.shading.view import MSAA_PATTERNS, SAMPLE_BITS, placements_of, projection_of

# Each pixel gets about this many shadow rays to a soft lamp, however few samples it has.
SHADOW_RAYS_PER_PIXEL = 16
# Textures are filtered for a sample's share of its pixel, but never for less than this share of the width.
LEAST_FOOTPRINT = 0.25
# By default, a picture of fewer camera rays than this is too quick to need a progress bar.
RAYS_WORTH_A_BAR = 2_000_000
SAMPLES_PER_STEP = 32  # of the progress bar
SECONDS_PER_CALL = 0.05  # Ctrl-C is not heard inside a kernel
ROWS_PER_TASK, SIGHT_LINES_PER_TASK = 8, 1 << 15

Target = tuple[Film, NDArray[np.int32]]  # see `develop_tile`
TileSink = Callable[[NDArray[np.float64], int, int], None]  # takes a tile's sums, its left and its top


def draw(
    scene: RenderScene, draws: DrawList, camera: Camera, settings: Settings
) -> tuple[dict[str, NDArray[Any]], bool]:
    """The outputs, and whether anything was seen. `draws` are the scene's, perhaps with the ground."""
    (width, height), threads = settings.size, settings.threads or usable_cpus()
    lens, widest_pixel = _lens(scene, camera, settings)
    placements = placements_of(draws, camera.camera_from_world)
    # The second results own arrays that the first point to.
    top_level, _built = top_level_of(scene, draws, threads)
    strokes, _bvh = build_strokes(draws, placements, lens.pinhole, widest_pixel, threads)
    tracer = new_tracer(draws, top_level, camera.world_from_camera, SIDES_DRAWN[settings.cull], int(draws.first_id[-1]))
    state = Wavefront(tracer, placements, lens, strokes, TraceOptions(anisotropy=settings.anisotropy))

    results: dict[str, NDArray[Any]] = {}
    names, saw_anything = [name for name in settings.outputs if name not in SHADED], False
    if len(names) < len(settings.outputs):
        results, saw_anything = _shade(scene, camera, settings, state, threads)
    if names:
        aovs, ids = _trace_aovs(scene, state, aov_options(camera, settings), names, threads)
        results |= {name: rows.reshape(height, width, *rows.shape[1:]) for name, rows in aovs.items()}
        saw_anything |= bool(ids.max() >= 0)
    return {name: results[name] for name in settings.outputs}, saw_anything


def _lens(scene: RenderScene, camera: Camera, settings: Settings) -> tuple[Lens, float]:
    """Also returns the size of the widest pixel at w = 1."""
    view = projection_of(camera, settings.size, scene.bounds)
    directions, widest_pixel = np.empty((0, 0, 3)), 1 / min(view.fx, view.fy)
    if camera.optics:
        directions, widest_pixel, _ = ray_table(camera.optics, camera.pixel_map(settings.size), settings.size)
    lens = Lens(view, directions, camera.depth_is_distance, aperture_radius=settings.aperture / 2)
    if settings.aperture:
        middle = [(low + high) / 2 for low, high in zip(*scene.bounds, strict=True)]
        depth = abs(float(transform_points(camera.camera_from_world, middle)[2]))
        lens = lens._replace(focus_depth=settings.focus_distance or depth or 1.0)
    if settings.bounces is None and settings.samples in MSAA_PATTERNS:  # the z-buffer's own, so that edges agree
        lens = lens._replace(pattern=(MSAA_PATTERNS[settings.samples] / (1 << SAMPLE_BITS)).astype(np.float32))
    return lens._replace(footprint=max(1 / math.sqrt(settings.samples), LEAST_FOOTPRINT)), widest_pixel


def _shade(
    scene: RenderScene, camera: Camera, settings: Settings, state: Wavefront, threads: int
) -> tuple[dict[str, NDArray[Any]], bool]:
    """`color` and `radiance`, as far as they are wanted."""
    options = TraceOptions(
        occlusion_radius=occlusion_radius_for(scene, settings),
        occlude_ground_only=not settings.ambient_occlusion,
        has_mirrors=settings.method == "raytrace",
        bounces=-1 if settings.bounces is None else settings.bounces,
        regularize=settings.regularize,
        shadow_rays=-(-SHADOW_RAYS_PER_PIXEL // settings.samples) if settings.bounces is None else 1,
        seed=settings.seed,
        anisotropy=settings.anisotropy,
        wire_width=settings.wire_width if settings.wireframe else 0.0,
        wire_color=wire_color_for(settings),
        background_is_sky=isinstance(settings.background, str),
        reach=8 * max(map(abs, scene.bounds[0] + scene.bounds[1])),
    )
    state = state._replace(options=options, lighting=lighting_for(scene, camera, settings))
    if settings.bounces is not None:
        state = state._replace(area_lights=area_lights_of(state.tracer.scene, state.placements, scene.environment))

    (width, height), film = settings.size, film_for(scene, camera, settings)
    results: dict[str, NDArray[Any]] = {}
    targets: list[Target] = []
    if "color" in settings.outputs:
        results["color"] = np.empty((height, width, 4), np.uint8)
        targets.append((film, results["color"].view(np.int32).reshape(1, height, width)))
    if "radiance" in settings.outputs:
        planes = blank_planes(settings.size)
        targets.append((linear_film(film), planes.view(np.int32)))
    # The BSDF's samples are summed as they are, and serve any film. Those of other shaders are exposed one by one.
    passes = [targets] if state.lighting.key.model == PBR else [[each] for each in targets]

    samples = settings.samples
    steps = (len(passes) + settings.denoise) * len(_tiles(settings.size)) * -(-samples // SAMPLES_PER_STEP)
    is_quick = width * height * samples < RAYS_WORTH_A_BAR
    with progress_bar("Tracing", steps, False if settings.progress is None and is_quick else settings.progress) as tick:
        hits = []
        for own in passes:
            trace_tiles = _trace_and_denoise if settings.denoise else _trace_tiles
            sink = partial(_develop, own, samples, results.get("color"), settings.watcher)
            hits.append(trace_tiles(state._replace(film=own[0][0]), samples, sink, threads, tick))
    if "radiance" in settings.outputs:
        results["radiance"] = develop_radiance(planes, scene, camera, settings)
    return results, any(hits)


def _tiles(size: tuple[int, int]) -> list[tuple[int, int]]:
    return [(left, top) for top in range(0, size[1], TILE) for left in range(0, size[0], TILE)]


def _develop(
    targets: list[Target],
    samples: int,
    color: NDArray[np.uint8] | None,
    watcher: Watcher | None,
    sums: NDArray[np.float64],
    left: int,
    top: int,
) -> None:
    for film, out in targets:
        develop_tile(film, sums, samples, left, top, out)
    if watcher:
        watcher(color, slice(top, top + TILE), slice(left, left + TILE))


def _trace_and_denoise(shared: Wavefront, samples: int, sink: TileSink, threads: int, tick: Callable[[], None]) -> bool:
    """The denoiser needs the whole picture, so the tiles' sums wait for it on their way to the film."""
    width, height = shared.lens.pinhole[:2]
    means, guides = (np.empty((height, width, ALL_ROWS), np.float32) for _ in range(2))

    def overlap(image: NDArray[Any], sums: NDArray[Any], left: int, top: int) -> tuple[NDArray[Any], NDArray[Any]]:
        pixels = image[top : top + TILE, left : left + TILE]
        return pixels, sums.T[: TILE * TILE].reshape(TILE, TILE, -1)[: pixels.shape[0], : pixels.shape[1]]

    def keep(image: NDArray[np.float32], sums: NDArray[np.float64], left: int, top: int) -> None:
        pixels, tile = overlap(image, sums, left, top)
        pixels[:] = np.minimum(tile / samples, BRIGHTEST)

    saw_anything = _trace_tiles(shared, samples, partial(keep, means), threads, tick)
    # Without bounces, few rays play Russian roulette, which would make the guides noisy.
    for_guides = shared._replace(tracer=_without_ground(shared.tracer), options=shared.options._replace(bounces=-1))
    _trace_tiles(for_guides, samples, partial(keep, guides), threads, tick, as_guides=True)
    denoise(means, guides, shared.lens.aperture_radius > 0, threads)
    sums = new_sums()
    sums.fill(0)
    for left, top in _tiles((width, height)):
        pixels, tile = overlap(means, sums, left, top)
        np.multiply(pixels, samples, out=tile, dtype=np.float64)
        sink(sums, left, top)
    return saw_anything


def _trace_tiles(
    shared: Wavefront, samples: int, sink: TileSink, threads: int, tick: Callable[[], None], as_guides: bool = False
) -> bool:
    """Returns whether any ray met anything."""
    tiles, stopped, states = _tiles(shared.lens.pinhole[:2]), threading.Event(), []

    def worker() -> Callable[[int], None]:
        states.append(state := _with_shaders(_for_one_thread(shared), as_guides))

        def work(tile: int) -> None:
            left, top = tiles[tile]
            state.work.sums.fill(0)
            state.work.counts[NEXT_SAMPLE] = 0
            for first in range(0, samples, SAMPLES_PER_STEP):
                if not _trace_until(state, left, top, min(first + SAMPLES_PER_STEP, samples), stopped):
                    return
                tick()
            sink(state.work.sums, left, top)

        return work

    share_out(len(tiles), worker, threads, stopped)
    return any(state.work.counts[HITS] for state in states)


def _trace_until(state: Wavefront, left: int, top: int, end_sample: int, stopped: threading.Event) -> bool:
    """Returns whether it got there. A wave takes microseconds or seconds; where the pauses fall changes no ray."""
    waves = 1
    while not stopped.is_set():
        began = time.perf_counter()
        if trace_samples(state, left, top, end_sample, waves):
            return True
        waves = max(1, int(waves * SECONDS_PER_CALL / max(time.perf_counter() - began, SECONDS_PER_CALL / 64)))
    return False


def _for_one_thread(shared: Wavefront) -> Wavefront:
    tracer, work = new_tracer(*shared.tracer[:5]), new_workspace()
    traced = np.ones((len(shared.lighting.lights) * shared.lighting.key.shadows, 3, LANES), np.float32)
    state = shared._replace(tracer=tracer, lighting=shared.lighting._replace(traced=traced), work=work)
    strokes = link(trace_strokes, tracer, state.strokes, work.wave, 0) if len(state.strokes.shape) else UNLINKED
    kernels = WavefrontKernels(link(trace, tracer, work.wave, 0), strokes, link(trace_shadow_rays, state, 0))
    return state._replace(kernels=kernels)


def _without_ground(tracer: Tracer) -> Tracer:
    return tracer._replace(end_id=tracer.scene.first_ground_id)


def _with_shaders(state: Wavefront, as_guides: bool) -> Wavefront:
    """Link only what the frame needs, so that nothing else is compiled."""
    key, has_ground = state.lighting.key, state.tracer.scene.first_ground_id < state.tracer.end_id
    integrator = shade_guides if as_guides else shade_paths if state.options.bounces >= 0 else shade_whitted
    shade = link(integrator if key.model == PBR else shader_kernel(shader_loop, shader_for(key)), state, 0, 0)
    ground = link(shader_kernel(shader_loop, shade_ground), state, 0, 0) if has_ground else UNLINKED
    return state._replace(kernels=state.kernels._replace(shade=shade, shade_ground=ground))


def _trace_aovs(
    scene: RenderScene, shared: Wavefront, options: AovOptions, names: Collection[str], threads: int
) -> tuple[dict[str, NDArray[Any]], NDArray[np.int32]]:
    """From one ray through each pixel's centre, which the ground lets by. Also returns the primitives' ids."""
    (width, height), tracer = shared.lens.pinhole[:2], _without_ground(shared.tracer)
    shared = shared._replace(tracer=tracer, lens=shared.lens._replace(aperture_radius=0.0, footprint=1.0))
    ids = np.empty(width * height, np.int32)

    def fill(out: Aovs) -> None:
        def worker() -> Callable[[int], None]:
            state = _for_one_thread(shared)
            return lambda task: _aov_rows(state, task * ROWS_PER_TASK, options, out, ids)

        share_out(-(-height // ROWS_PER_TASK), worker, threads)

    return collect_aovs(scene, ids, len(ids), names, fill), ids


@kernel
def _aov_rows(state: Wavefront, first_row: int, options: AovOptions, out: Aovs, found: NDArray[np.int32]) -> None:
    scene, rays, width = state.tracer.scene, state.work.shadow_rays, state.lens.pinhole.width
    middle, end_row = (to_floats(0.0), to_floats(0.0)), min(first_row + ROWS_PER_TASK, state.lens.pinhole.height)
    clear_aovs(out, first_row * width, end_row * width)
    for row in range(first_row, end_row):
        for column in range(0, width, LANES):
            ray = camera_rays(state.lens, lane_index() + column, to_ints(row), middle, middle, lane_index(), 0)
            append(rays, 0, ray, lane_index() >= 0)
            call_linked(state.kernels.trace_shadow_rays, state, TO_FIRST_VISIBLE)
            ids, draws, at = load(rays.ints[ID], 0), load(rays.ints[DRAW], 0), row * width + column
            store_where(found, at, lane_index() < width - column, (ids,))
            waiting = ids >= 0
            while any_lane(waiting):
                draw = first_of(draws, waiting)
                own = waiting & (draws == draw)
                waiting &= ~own
                hit, point = surface_hit(state, draw, where(own, ids, first_of(ids, own)), ray, 1.0)
                depth = sqrt(dot(point, point)) if state.lens.depth_is_distance else -point.z
                is_stroke = scene.parts[scene.draws[draw].part].kind != TRIANGLES
                record_place(hit.face, point, depth, scene.draws[draw].instance, is_stroke, options, out, at, own)
                record_surface(hit, look_of(state, draw), options, out, at, own, own)


def first_seen(
    scene: RenderScene, camera: Camera, at_depth_one: NDArray[np.float64], threads: int | None
) -> dict[str, NDArray[Any]]:
    """The depth, instance and triangle that a camera sees along the rays through some (n, 3) points of its own space.

    Unlike `raycast`, this minds the clip range, culled faces and holes in textures. It ignores lines and points.
    """
    threads, draws = threads or usable_cpus(), scene.draw_list
    top_level, _built = top_level_of(scene, draws, threads)
    tracer = new_tracer(draws, top_level, camera.world_from_camera, 0, 0)
    placements = placements_of(draws, camera.camera_from_world)
    view = projection_of(camera, camera.size or (1, 1), scene.bounds)
    results = {name: np.empty(len(at_depth_one), OUTPUTS[name].dtype) for name in ("depth", "instance", "triangle")}

    def trace_row(task: int) -> None:
        share = slice(task * SIGHT_LINES_PER_TASK, (task + 1) * SIGHT_LINES_PER_TASK)
        # A picture one row high. With no rays above or below, each is infinitely thin, and reads textures unblurred.
        table = np.full((3, len(at_depth_one[share]) + 2, 3), np.nan)
        table[1, 1:-1] = at_depth_one[share]
        lens = Lens(view._replace(width=table.shape[1] - 2, height=1), table, camera.depth_is_distance)
        state = Wavefront(tracer, placements, lens, Strokes(), TraceOptions())
        for name, values in _trace_aovs(scene, state, AovOptions(camera.world_from_camera), results, 1)[0].items():
            results[name][share] = values

    share_out(-(-len(at_depth_one) // SIGHT_LINES_PER_TASK), lambda: trace_row, threads)
    return results
