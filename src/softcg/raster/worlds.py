"""Many small pictures in one dispatch. Each thread claims whole worlds, and runs the passes on them in its own memory.

The passes are those of any frame, called by address, so the bytes are the same. A thread's first world goes through
Python, which links the kernels that it needs. So does one for which a store proves too small, which makes it larger.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.arguments import read_only
from softcg.images.outputs import OUTPUTS
from softcg.kernel.compiler import UNLINKED, Link, ask_linked, call_linked, formula, kernel, link
from softcg.kernel.lanes import LANES
from softcg.kernel.memory import claim
from softcg.kernel.pool import run_together
from softcg.kernel.spans import row_of
from softcg.raster.aovs import AovPass, write_aovs
from softcg.raster.bin import ENTRIES, PACKETS
from softcg.raster.cull import FEWEST_MESHLETS
from softcg.raster.cull_diagnostics import warn_of_an_empty_picture
from softcg.raster.driver import geometry_pass, shade_pass
from softcg.raster.geometry import GeometryScratch, bin_slices
from softcg.raster.pipeline import Rasterizer, borrow_rasterizer
from softcg.raster.refraction import refracts
from softcg.raster.tiles import FRAGMENTS_PER_CALL, RenderTargets, ShadePass, TileJob, TileKernels, draw_tiles
from softcg.raster.transform import GeometryPass
from softcg.raster.visibility_buffer import COVERED, MOST_NEEDED, NEEDS_GENERAL_SHADER
from softcg.renderscene.render_scene import RenderScene
from softcg.renderscene.variants import SceneVariants
from softcg.scene.camera import Camera
from softcg.settings import Settings
from softcg.shading.aovs import AovOptions, Aovs, aov_options, blank_aovs
from softcg.shading.lights import NO_LIGHTING
from softcg.shading.shaders import lighting_for
from softcg.shading.view import Projection, SamplePatterns, projection_of, sample_patterns

# The kernel has no occlusion culling, and larger scenes gain more from that than Python costs them.
MOST_MESHLETS = 2 * FEWEST_MESHLETS

_NO_PIXELS = np.empty((1, 0, 0), np.int32)
_NO_AOVS = Aovs._make(each[None] for each in blank_aovs((), 0))
_NO_OPTIONS = AovOptions(read_only(np.eye(4)))


class _Passes(NamedTuple):
    """Those of one world."""

    geometry: GeometryPass
    shading: ShadePass
    targets: RenderTargets
    pixels: AovPass
    aovs: Aovs


class WorldRows(NamedTuple):
    """What differs between worlds. Each array has a row for each world, or one for all."""

    draws: NDArray[Any]
    world_from_model: NDArray[np.float64]
    parts: NDArray[Any]
    materials: NDArray[Any]
    textures: NDArray[Any]
    projection: NDArray[np.float64]  # its fields after the size
    camera_from_world: NDArray[np.float64]
    world_from_camera: NDArray[np.float64] = read_only(np.eye(4)[None])  # for the AOVs
    lights: NDArray[Any] = NO_LIGHTING.lights[None]
    shadow_maps: NDArray[Any] = NO_LIGHTING.shadow_maps[None]
    environment: NDArray[Any] = NO_LIGHTING.environment[None]
    uniforms: NDArray[np.uint8] = NO_LIGHTING.uniforms[None]
    color: NDArray[np.int32] = _NO_PIXELS
    depth_bits: NDArray[np.int32] = _NO_PIXELS
    aovs: Aovs = _NO_AOVS


_OF_THE_SCENE = ("draws", "world_from_model", "parts", "materials", "textures")
_OF_THE_LIGHTING = ("lights", "shadow_maps", "environment", "uniforms")


class _Thread(NamedTuple):
    """Its memory, and the kernels that it calls."""

    job: TileJob
    kernels: TileKernels
    scratch: GeometryScratch
    none_skipped: NDArray[np.bool_]
    counter: NDArray[np.int64]  # of slices, tiles or rows
    bin_slices: Link
    draw_tiles: Link
    write_aovs: Link


def can_draw(scene: RenderScene, cameras: Sequence[Camera], settings: Settings) -> bool:
    """Whether each picture is one binning and one pass over the tiles, with nothing for Python to do in between."""
    has_more_passes = settings.shadows or settings.ground or settings.ambient_occlusion or callable(settings.shading)
    kinds = {None if camera.optics else camera.orthographic for camera in cameras}
    return (
        settings.method == "zbuffer"
        and not (has_more_passes or isinstance(settings.background, str))
        and all(name == "color" or name in Aovs._fields for name in settings.outputs)
        and kinds in ({True}, {False})
        and scene.draw_list.first_meshlet[-1] <= MOST_MESHLETS
        and not refracts(scene.draw_list, settings)
    )


def blank_pictures(count: int, settings: Settings) -> dict[str, NDArray[Any]]:
    width, height = settings.size
    return {
        name: np.empty((count, height, width, *OUTPUTS[name].channels), OUTPUTS[name].dtype)
        for name in settings.outputs
    }


def draw(
    scene: RenderScene,
    variants: SceneVariants,
    cameras: Sequence[Camera],
    settings: Settings,
    threads: int,
    pictures: dict[str, NDArray[Any]],
) -> None:
    """Fill in some `blank_pictures`, one for each camera."""
    (width, height), rows = settings.size, _rows(scene, variants, cameras, settings, pictures)
    patterns = sample_patterns(settings.samples, "color" in pictures, settings.outputs != ("color",))
    geometry = geometry_pass(scene, scene.draw_list, cameras[0], settings)
    shading, options = shade_pass(scene, cameras[0], settings), aov_options(cameras[0], settings)
    covered = dispatch(geometry, shading, patterns, rows, len(cameras), threads, options)
    if not covered.all():
        world = int(covered.argmin())
        draws = scene.draw_list._replace(world_from_model=row_of(rows.world_from_model, world))
        view = Projection(width, height, *row_of(rows.projection, world).tolist())
        warn_of_an_empty_picture(draws, view, cameras[world], settings)


def dispatch(
    geometry: GeometryPass,
    shading: ShadePass,
    patterns: SamplePatterns,
    rows: WorldRows,
    count: int,
    threads: int,
    options: AovOptions = _NO_OPTIONS,
) -> NDArray[np.bool_]:
    """Draw `count` worlds, each with the passes as given but for its rows. Returns which of them show anything."""
    (width, height), wants_aovs = geometry.camera[:2], len(patterns.centre) > 0 and not rows.depth_bits.size
    covered, workers = np.zeros(count, bool), min(threads, count)
    first_worlds, next_world = iter(range(workers)), np.array([workers], np.int64)

    def serve(rasterizer: Rasterizer) -> None:
        ids, targets = np.empty((height * width + LANES) * wants_aovs, np.int32), RenderTargets()
        if wants_aovs:
            targets = RenderTargets(ids=ids[:-LANES].reshape(height, width))
        like = _Passes(geometry, shading, targets, AovPass(options, ids, height * width, width), rows.aovs)
        rasterizer.threads = threads // workers
        if len(patterns.color):
            rasterizer.compile_shader(shading)
        # Python draws a thread's first world, and any that the kernel hands back, so that memory can grow.
        for world in first_worlds:
            while world < count:
                passes = _passes_of(like, rows, world)
                rasterizer.bin(passes.geometry, patterns)
                rasterizer.draw(passes.shading, passes.targets)
                if wants_aovs:
                    rasterizer.write_aovs(passes.pixels, passes.aovs)
                covered[world] = rasterizer.covered_anything
                if count == workers:
                    break
                world = draw_worlds(passes, rows, patterns, _linked(rasterizer, passes), next_world, covered)

    def serve_or_stop_all(_: int) -> None:
        try:
            with borrow_rasterizer() as rasterizer:
                serve(rasterizer)
        except BaseException:
            next_world[0] = count
            raise

    run_together(serve_or_stop_all, workers)
    return covered


def _rows(
    scene: RenderScene,
    variants: SceneVariants,
    cameras: Sequence[Camera],
    settings: Settings,
    pictures: dict[str, NDArray[Any]],
) -> WorldRows:
    count, distinct = len(cameras), cameras if any(each is not cameras[0] for each in cameras) else cameras[:1]

    def by_camera(column: Sequence[Any]) -> list[tuple[Camera, Any]]:
        return [(cameras[world], row_of(column, world)) for world in range(max(len(distinct), len(column)))]

    color, lightings = _NO_PIXELS, [ShadePass().lighting]
    if "color" in pictures:
        color = pictures["color"].view(np.int32)[..., 0]
        lightings = [lighting_for(scene, camera, settings, lights) for camera, lights in by_camera(variants.lights)]
    listed = scene.draw_list
    return WorldRows(
        variants.draws,
        variants.world_from_model,
        listed.parts[None],
        listed.materials[None],
        listed.textures[None],
        np.array([projection_of(camera, settings.size, box)[2:] for camera, box in by_camera(variants.bounds)]),
        read_only(np.array([each.camera_from_world for each in distinct])),
        read_only(np.array([each.world_from_camera for each in distinct])),
        _stacked([each.lights for each in lightings]),
        environment=_stacked([each.environment for each in lightings]),
        color=color,
        aovs=Aovs(
            *(
                pictures[name].reshape(count, -1) if name in pictures else unwanted
                for name, unwanted in _NO_AOVS._asdict().items()
            )
        ),
    )


def joined(tables: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Tables of records, end to end. NumPy's own joining goes field by field."""
    return np.frombuffer(bytearray().join(each.tobytes() for each in tables), tables[0].dtype)


def _stacked(tables: list[NDArray[Any]]) -> NDArray[Any]:
    return joined(tables).reshape(len(tables), len(tables[0]))


def _linked(rasterizer: Rasterizer, passes: _Passes) -> _Thread:
    job, kernels, scratch = rasterizer.records(passes.shading, passes.targets)
    geometry, skipped, counter = passes.geometry, np.empty(0, bool), np.zeros(1, np.int64)
    for_aovs = geometry, job.placements, passes.pixels, passes.aovs, counter, job.map_samples
    return _Thread(
        job,
        kernels,
        scratch,
        skipped,
        counter,
        link(bin_slices, geometry, skipped, job.placements, job.bins, counter, scratch),
        link(draw_tiles, job, rasterizer.patterns, kernels, counter),
        link(write_aovs, *for_aovs) if len(passes.targets.ids) else UNLINKED,
    )


@kernel
def draw_worlds(
    like: _Passes,
    rows: WorldRows,
    patterns: SamplePatterns,
    own: _Thread,
    next_world: NDArray[np.int64],
    covered: NDArray[np.bool_],
) -> int:
    """Returns a world that Python must draw, or a number past the last."""
    bins, counts, placements, counter = own.job.bins, own.job.fragments.counts, own.job.placements, own.counter
    fragments = 0
    while True:
        world = claim(next_world, 0, 1)
        if world >= len(covered) or fragments > FRAGMENTS_PER_CALL:
            return world
        passes = _passes_of(like, rows, world)
        counter[0] = bins.used[PACKETS] = bins.used[ENTRIES] = 0
        call_linked(own.bin_slices, passes.geometry, own.none_skipped, placements, bins, counter, own.scratch)
        if bins.used[PACKETS] > len(bins.packets) or bins.used[ENTRIES] > len(bins.entries):
            return world
        counter[0] = counts[COVERED] = 0
        is_done = ask_linked(own.draw_tiles, True, _job_for(own.job, passes), patterns, own.kernels, counter)
        fragments += counts[COVERED]
        if not is_done or counts[MOST_NEEDED] or counts[NEEDS_GENERAL_SHADER]:
            return world
        covered[world] = counts[COVERED] != 0
        if len(passes.targets.ids):
            counter[0], samples = 0, own.job.map_samples
            call_linked(own.write_aovs, passes.geometry, placements, passes.pixels, passes.aovs, counter, samples)


@formula
def _passes_of(like: _Passes, rows: WorldRows, world: int) -> _Passes:
    """Python calls this too."""
    aovs = Aovs._make(row_of(each, world) for each in rows.aovs)
    row = WorldRows._make([*(row_of(each, world) for each in rows[:-1]), aovs])
    geometry, shading, targets, pixels, _ = like
    scene = geometry.scene._replace(**{name: getattr(row, name) for name in _OF_THE_SCENE})
    view = Projection._make([*geometry.camera[:2], *(row.projection[i] for i in range(len(geometry.camera) - 2))])
    return _Passes(
        geometry._replace(scene=scene, camera=view, camera_from_world=row.camera_from_world),
        shading._replace(lighting=shading.lighting._replace(**{name: getattr(row, name) for name in _OF_THE_LIGHTING})),
        targets._replace(color=row.color, depth_bits=row.depth_bits),
        pixels._replace(options=pixels.options._replace(world_from_camera=row.world_from_camera)),
        row.aovs,
    )


@formula
def _job_for(job: TileJob, passes: _Passes) -> TileJob:
    geometry = passes.geometry
    return job._replace(scene=geometry.scene, camera=geometry.camera, shading=passes.shading, targets=passes.targets)
