"""The wavefront loop (Laine, Karras and Aila, 2013), which traces one tile's samples, and the state that it works on.

Rays wait on a stack. A wave of them is traced, sorted by the draw that each hit, and shaded. The sorting fills the
lanes with points on one surface, however the rays were scattered.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.images.colors import Rgba
from softcg.kernel.arithmetic import lane, lane_index, to_floats, to_ints
from softcg.kernel.compiler import UNLINKED, Link, call_linked, formula, inline, kernel
from softcg.kernel.lanes import LANES, Ints
from softcg.kernel.memory import load, store, store_where
from softcg.kernel.spans import aligned
from softcg.raytrace.rays import (
    DRAW,
    FLAGS,
    FROM_CAMERA,
    ID,
    IN_GLASS,
    MEDIUM_SHIFT,
    MOST_CHILDREN,
    MOST_TURNS,
    ON_MISS,
    PAST_GLASS,
    PIXEL,
    THROUGHPUT,
    TO_BACKGROUND,
    Lens,
    Ray,
    Rays,
    append,
    camera_rays,
    new_rays,
)
from softcg.raytrace.sampler import mixed, sobol_pair
from softcg.raytrace.strokes import Strokes
from softcg.raytrace.top_level import Tracer
from softcg.shading.film import BARE, GLASS, LIT, SUM_ROWS, THROUGH, Film, develop, plane_bits, resolve_sums
from softcg.shading.lights import NO_LIGHTING, Lighting
from softcg.shading.material import Appearance, appearance, map_samples
from softcg.shading.microfacet import Pair, sample_disc
from softcg.shading.volume import attenuation, nominal_thickness

TILE_BITS = 5
TILE = 1 << TILE_BITS  # pixels a side
WAVE = 2 * TILE * TILE
# Past this many pending rays they are taken one at a time, and then cannot outgrow the reserve.
ROOMY, RESERVE = 8 * WAVE, MOST_CHILDREN * (MOST_TURNS + 2)
RADIX_BITS = 8

# What random numbers are for. Each lamp has the next number after these.
IN_PIXEL, ON_LENS, FOR_OCCLUSION, FOR_LOBE, FOR_CHOICES, FOR_GLASS, FOR_SURVIVAL, FOR_SKY, FOR_EMITTER = range(9)
FOR_LAMPS = 9

# The rows of the sums that follow the film's; see `shade_guides`.
NORMAL_GUIDE, EMISSION_GUIDE, ALL_ROWS = SUM_ROWS, SUM_ROWS + 3, SUM_ROWS + 6

# The entries of `Workspace.counts`.
PENDING, NEXT_SAMPLE, TILE_SEED, HITS = range(4)


class TraceOptions(NamedTuple):
    """The defaults give the z-buffer's picture."""

    occlusion_radius: float = 0.0
    occlude_ground_only: bool = False
    has_mirrors: bool = False
    bounces: int = -1  # from 0 up, paths are traced
    regularize: bool = True
    shadow_rays: int = 1  # to each soft lamp, and for occlusion, from each hit
    seed: int = 0
    anisotropy: int = 1
    wire_width: float = 0.0
    wire_color: Rgba = (0.0, 0.0, 0.0, 0.0)
    background_is_sky: bool = False
    reach: float = np.inf  # several times the scene's largest coordinate


class AreaLights(NamedTuple):
    """What next-event estimation samples besides lamps: the sky's texels, and emissive triangles."""

    sky_cdf: NDArray[np.float64] = np.empty(0)
    emitter_cdf: NDArray[np.float64] = np.empty(0)
    emitter_ids: NDArray[np.int32] = np.empty(0, np.int32)
    emitter_draws: NDArray[np.int32] = np.empty(0, np.int32)
    emitter_corners: NDArray[np.float64] = np.empty((0, 3, 3))
    per_power: float = 0.0  # of all the emitters


class WavefrontKernels(NamedTuple):
    trace: Link = UNLINKED
    trace_strokes: Link = UNLINKED
    trace_shadow_rays: Link = UNLINKED
    shade: Link = UNLINKED
    shade_ground: Link = UNLINKED


class Workspace(NamedTuple):
    pending: Rays  # a stack
    wave: Rays
    shadow_rays: Rays
    order: NDArray[np.int32]  # two rows: the wave's rays by the draw that they hit, and room to sort them
    buckets: NDArray[np.int32]
    counts: NDArray[np.int64]
    sums: NDArray[np.float64]  # of the tile's samples; see `film.resolve_sums`
    map_samples: NDArray[np.float32]


class Wavefront(NamedTuple):
    """All that one thread needs. The driver fills in the last two for each."""

    tracer: Tracer
    placements: NDArray[Any]
    lens: Lens
    strokes: Strokes
    options: TraceOptions
    lighting: Lighting = NO_LIGHTING
    film: Film = Film()
    area_lights: AreaLights = AreaLights()
    kernels: WavefrontKernels = WavefrontKernels()
    work: Workspace = None  # type: ignore[assignment]


@formula
def look_of(state: Wavefront, draw: int) -> Appearance:
    return appearance(state.tracer.scene, state.placements, draw, state.options.anisotropy, state.work.map_samples)


@inline
def random_for(state: Wavefront, ray: Ray, purpose: int, index: Ints) -> Pair:
    """The numbers of one pixel, step and purpose are spread evenly over the indices."""
    return sobol_pair(mixed(mixed(to_ints(state.work.counts[TILE_SEED]) + ray.pixel, ray.steps), purpose), index)


def new_sums() -> NDArray[np.float64]:
    return aligned((ALL_ROWS, TILE * TILE + LANES), np.float64)


def new_workspace() -> Workspace:
    lists = new_rays(ROOMY + RESERVE), new_rays(WAVE), new_rays(LANES)
    sorting = np.zeros((2, WAVE + LANES), np.int32), np.zeros(1 << RADIX_BITS, np.int32)
    return Workspace(*lists, *sorting, np.zeros(16, np.int64), new_sums(), map_samples())


@kernel
def trace_samples(state: Wavefront, left: int, top: int, end_sample: int, waves: int) -> bool:
    """Add the samples from NEXT_SAMPLE on to the sums, pausing after some waves. Returns whether it has finished."""
    work, counts = state.work, state.work.counts
    counts[TILE_SEED] = lane(mixed(mixed(to_ints(state.options.seed), left), top), 0)
    while counts[PENDING] or counts[NEXT_SAMPLE] < end_sample:
        if not waves:
            return False
        waves -= 1
        while counts[NEXT_SAMPLE] < end_sample and counts[PENDING] + TILE * TILE <= WAVE:
            _leave_camera(state, left, top, counts[NEXT_SAMPLE])
            counts[NEXT_SAMPLE] += 1
        count = max(1, min(counts[PENDING], WAVE, (ROOMY - counts[PENDING]) // MOST_CHILDREN))
        counts[PENDING] -= count
        _copy(work.pending, counts[PENDING], count, work.wave)
        call_linked(state.kernels.trace, state.tracer, work.wave, count)
        if len(state.strokes.shape):
            call_linked(state.kernels.trace_strokes, state.tracer, state.strokes, work.wave, count)

        hits = on_ground = 0
        for ray in range(count):
            if work.wave.ints[ID, ray] < 0:
                _miss(state, ray)
            else:
                work.order[0, hits] = ray
                hits, on_ground = hits + 1, on_ground + (work.wave.ints[ID, ray] >= state.tracer.scene.first_ground_id)
        counts[HITS] += hits
        _sort_by_draw(work, hits, len(state.placements))
        call_linked(state.kernels.shade, state, 0, hits - on_ground)
        if on_ground:
            call_linked(state.kernels.shade_ground, state, hits - on_ground, hits)
    return True


@inline
def _leave_camera(state: Wavefront, left: int, top: int, sample: int) -> None:
    lens, counts = state.lens, state.work.counts
    for first in range(0, min(TILE, lens.pinhole.height - top) * TILE, LANES):
        pixel = lane_index() + first
        column, row = (pixel & (TILE - 1)) + left, (pixel >> TILE_BITS) + top
        seed = pixel + counts[TILE_SEED]
        if len(lens.pattern):
            offset = to_floats(lens.pattern[sample, 0]), to_floats(lens.pattern[sample, 1])
        else:
            across, down = sobol_pair(mixed(seed, ~IN_PIXEL), to_ints(sample))
            offset = across - 0.5, down - 0.5
        on_lens = (
            sample_disc(sobol_pair(mixed(seed, ~ON_LENS), to_ints(sample))) if lens.aperture_radius > 0 else offset
        )
        rays = camera_rays(lens, column, row, offset, on_lens, pixel, sample)
        counts[PENDING] = append(state.work.pending, counts[PENDING], rays, column < lens.pinhole.width)


@inline
def _copy(source: Rays, start: int, count: int, out: Rays) -> None:
    for first in range(0, count, LANES):
        for row in range(len(out.doubles)):
            store(out.doubles[row], first, load(source.doubles[row], start + first))
        for row in range(ID):
            store(out.ints[row], first, load(source.ints[row], start + first))
        for row in range(len(out.floats)):
            store(out.floats[row], first, load(source.floats[row], start + first))


@inline
def _miss(state: Wavefront, ray: int) -> None:
    wave, sums = state.work.wave, state.work.sums
    flags, pixel, most = wave.ints[FLAGS, ray], wave.ints[PIXEL, ray], 0.0
    if flags & IN_GLASS:  # the mesh is open, so there is no distance to measure
        look = look_of(state, flags >> MEDIUM_SHIFT)
        passed = attenuation(look.material, to_floats(nominal_thickness(look)))
        for channel, share in enumerate((passed.x, passed.y, passed.z)):
            wave.floats[THROUGHPUT + channel, ray] *= lane(share, 0)
    shows_background = flags & FROM_CAMERA or (flags & TO_BACKGROUND and not state.options.background_is_sky)
    for channel in range(3):
        throughput = wave.floats[THROUGHPUT + channel, ray]
        if shows_background:
            sums[THROUGH + channel, pixel] += throughput
            most = max(most, throughput)
        elif throughput * wave.floats[ON_MISS + channel, ray] < np.inf:
            sums[LIT + channel, pixel] += throughput * wave.floats[ON_MISS + channel, ray]
    sums[GLASS if flags & PAST_GLASS else BARE, pixel] += most


@inline
def _sort_by_draw(work: Workspace, count: int, draws: int) -> None:
    """A radix sort, which keeps neighbouring pixels together."""
    order, keys, buckets, shift = work.order, work.wave.ints[DRAW], work.buckets, 0
    while (draws - 1) >> shift:
        for bucket in range(len(buckets)):
            buckets[bucket] = 0
        for place in range(count):
            order[1, place] = order[0, place]
            buckets[(keys[order[0, place]] >> shift) & (len(buckets) - 1)] += 1
        before = 0
        for bucket in range(len(buckets)):
            before, buckets[bucket] = before + buckets[bucket], before
        for place in range(count):
            bucket = (keys[order[1, place]] >> shift) & (len(buckets) - 1)
            order[0, buckets[bucket]] = order[1, place]
            buckets[bucket] += 1
        shift += RADIX_BITS


@kernel
def develop_tile(
    film: Film, sums: NDArray[np.float64], samples: int, left: int, top: int, out: NDArray[np.int32]
) -> None:
    """`out` has one plane, for `color`, or the bits of the six of `blank_planes`."""
    planes, height, width = out.shape
    for first in range(0, min(TILE, height - top) * TILE, LANES):
        column, row = left + (first & (TILE - 1)), top + (first >> TILE_BITS)
        if column >= width:
            continue
        shaded, at, inside = (
            resolve_sums(film, sums, first, 1 / samples),
            row * width + column,
            lane_index() < width - column,
        )
        behind = load(film.backdrop[row], column) if len(film.backdrop) else to_ints(0)
        for plane in range(planes):
            bits = develop(film, shaded, behind) if planes == 1 else plane_bits(shaded)[plane]
            store_where(out[plane], at, inside, (bits,))
