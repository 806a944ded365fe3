"""The second half of a frame: each tile is rasterized, shaded and resolved while it is in the cache.

Threads share the tiles. Shaders and transparency are kernels of their own, which are called by address, so a frame
compiles only what it uses. The MSAA resolve, at the end of this file, averages each pixel's fragments for the film.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.images.colors import Rgba
from softcg.kernel.arithmetic import (
    any_lane,
    bits_of,
    bits_set,
    count_bits,
    lane,
    lane_index,
    mask_from_bits,
    maximum,
    to_floats,
    to_ints,
    where,
)
from softcg.kernel.compiler import UNLINKED, Link, call_linked, formula, inline, kernel
from softcg.kernel.lanes import ALL_LANES, LANES, Floats, Ints, Vec3
from softcg.kernel.memory import (
    claim,
    load,
    load_block,
    load_expanded,
    load_vector,
    store,
    store_block,
    store_vector,
    store_where,
    update,
)
from softcg.kernel.vectors import grey, vec3
from softcg.raster.bin import PACKET, PACKET_ROWS, TILE, Bins, tile_corner
from softcg.raster.depth_test import rasterize_opaque
from softcg.raster.rasterize import BLOCK, BLOCKS, BLOCKS_ACROSS, TileBuffers, clear_tile
from softcg.raster.visibility_buffer import (
    COUNT,
    COVERED,
    LAYERS,
    OPAQUE_COUNT,
    ORDER,
    PREMULTIPLIED,
    SAMPLES,
    FragmentList,
    collect_fragments,
)
from softcg.renderscene.tables import DrawList
from softcg.shading.film import Film, Shaded, develop, film_bytes, plane_bits
from softcg.shading.lights import NO_LIGHTING, Lighting
from softcg.shading.view import Projection, SamplePatterns

# What a pass that keeps one surface for each sample makes of the blended ones.
ALL_BUT_CLEAR, OPAQUE_ONLY, SOLID_AND_GROUND = range(3)


# The three passes that let Python shade a frame's fragments.
COUNTING, RECORDING, REPLAYING = range(3)


class Exchange(NamedTuple):
    """What a shader that is a Python function is given, and gives back."""

    step: int = COUNTING
    starts: NDArray[np.int64] = np.empty(0, np.int64)  # of each tile's fragments; while counting, their number
    ids: NDArray[np.int32] = np.empty(0, np.int32)
    places: NDArray[np.float32] = np.empty((2, 0), np.float32)
    colors: NDArray[np.float32] = np.empty((3, 0), np.float32)


# The passes of a frame in which glass refracts; see `refraction.py`.
NO_GLASS, FINDING_FACES, BEHIND_GLASS, THROUGH_GLASS = range(4)
# What a refracted ray shows if it meets nothing.
PLAIN_BACKGROUND, SKY, PHOTO = range(3)


class GlassPass(NamedTuple):
    """What glass looks into. The step before the last fills in `texels`, and the one before that `faces`."""

    step: int = NO_GLASS
    # For each pixel, the planes by which its ray enters and leaves the nearest solid, or zeros; see ENTRY.
    faces: NDArray[np.float32] = np.empty((0, 3, 4), np.float32)
    # The mipmaps of what is behind the glass, for `color` first and `radiance` last. Each level has whole planes.
    texels: NDArray[np.float32] = np.empty((0, 0), np.float32)
    levels: NDArray[np.int32] = np.empty((0, 4), np.int32)  # each one's start, width, height and pixels
    background: int = PLAIN_BACKGROUND
    reach: float = 0.0  # the scene's diagonal
    nearest: float = 0.0  # of the depths in `texels`
    farthest: float = 0.0


class ShadePass(NamedTuple):
    """Colours are linear, with alpha. The defaults suit a pass without colour."""

    lighting: Lighting = NO_LIGHTING
    blended_surfaces: int = ALL_BUT_CLEAR
    anisotropy: int = 1
    wires_only: bool = False
    wire_width: float = 0.0  # 0 for no wires
    wire_color: Rgba = (0.0, 0.0, 0.0, 0.0)  # with an alpha of 0, wires have their surface's colour
    film: Film = Film()
    # (height, width, 2): the share of ambient light that reaches each pixel's surface, and that surface's depth.
    ambient_occlusion: NDArray[np.float32] = np.empty((0, 0, 2), np.float32)
    occlude_ground_only: bool = False
    exchange: Exchange = Exchange()
    glass: GlassPass = GlassPass()


class RenderTargets(NamedTuple):
    """Whole pictures, (height, width). One that is not wanted is empty."""

    color: NDArray[np.int32] = np.empty((0, 0), np.int32)  # four bytes a pixel
    ids: NDArray[np.int32] = np.empty((0, 0), np.int32)  # of the primitive at each pixel's centre; -1 for none
    depth_bits: NDArray[np.int32] = np.empty((0, 0), np.int32)  # float32, from the depth test; infinite for none
    radiance: NDArray[np.int32] = np.empty((0, 0, 0), np.int32)  # instead of `color`: the bits of `blank_planes`


class TileJob(NamedTuple):
    """All that one thread needs to draw tiles. The last three are its own memory."""

    scene: DrawList
    placements: NDArray[Any]
    camera: Projection  # Numba keeps the name `view` for arrays
    bins: Bins
    shading: ShadePass
    targets: RenderTargets
    exactly: Link  # see `interpolate`
    general_shader: Link  # for the batches that a variant cannot shade
    buffers: TileBuffers
    fragments: FragmentList
    map_samples: NDArray[np.float32]


class TileKernels(NamedTuple):
    """The kernels that a frame's features call for."""

    shade: Link = UNLINKED
    shade_ground: Link = UNLINKED
    list_fragments: Link = UNLINKED
    alpha_test: Link = UNLINKED
    composite: Link = UNLINKED
    write_radiance: Link = UNLINKED
    refract: Link = UNLINKED


FRAGMENTS_PER_CALL = 1 << 22  # Python sees Ctrl-C only between calls


@kernel
def draw_tiles(job: TileJob, patterns: SamplePatterns, kernels: TileKernels, next_tile: NDArray[np.int64]) -> bool:
    """Returns True when no tile is left, or False after about FRAGMENTS_PER_CALL."""
    scene, shading, targets = job.scene, job.shading, job.targets
    pause_at = job.fragments.counts[COVERED] + FRAGMENTS_PER_CALL
    end_id = scene.first_id[len(scene.draws)]
    nothing = Shaded(vec3(0.0, 0.0, 0.0), vec3(1.0, 1.0, 1.0))
    background = finish_block(nothing, shading.film, 0, 0, 0)
    while job.fragments.counts[COVERED] < pause_at:
        tile = claim(next_tile, 0, 1)
        if tile >= job.bins.first_entry.shape[1]:
            return True
        left, top = tile_corner(job.bins.tiles_across, tile)
        last_id = _an_id_of_the_last_draw(job.bins, tile)
        if last_id < 0 and not len(shading.film.backdrop):
            fill_tile(targets.color, left, top, background)
            fill_tile(targets.ids, left, top, to_ints(-1))
            fill_tile(targets.depth_bits, left, top, bits_of(to_floats(np.inf)))
            continue

        # The centres need a pass of their own where colour has other samples, or sees through what they keep.
        has_blending = last_id >= scene.first_blended_id
        passes = 2 if len(patterns.centre) and len(patterns.color) > (0 if has_blending else 1) else 1
        for index in range(passes):
            is_centre = index == 0 and len(patterns.centre) > 0
            pattern = patterns.centre if is_centre else patterns.color
            clear_tile(job.buffers, len(pattern))
            rasterize_opaque(job.bins, tile, pattern, scene.first_masked_id, job.buffers)
            tested_end = end_id if is_centre else scene.first_blended_id
            if last_id >= scene.first_masked_id and tested_end > scene.first_masked_id:
                job.fragments.counts[COUNT] = 0
                call_linked(kernels.list_fragments, job, tile, pattern, scene.first_masked_id, tested_end)
                call_linked(kernels.alpha_test, job, tile, pattern)
            if is_centre:
                _write_centres(job, left, top)
        if not len(patterns.color):
            continue

        counts = job.fragments.counts
        collect_fragments(scene, job.buffers.ids, patterns.color, left, top, job.fragments)
        counts[COVERED] += counts[COUNT]
        if has_blending:
            call_linked(kernels.list_fragments, job, tile, patterns.color, scene.first_blended_id, end_id)
        if kernels.refract != UNLINKED:
            call_linked(kernels.refract, job, tile, patterns.color, kernels.shade)
        else:
            call_linked(kernels.shade, job, tile, 0, counts[COUNT])
        if last_id >= scene.first_ground_id:
            call_linked(kernels.shade_ground, job, tile, counts[OPAQUE_COUNT], counts[COUNT])
        if counts[COUNT] > counts[OPAQUE_COUNT]:
            call_linked(kernels.composite, job, tile, patterns.color)
        if len(targets.radiance):
            call_linked(kernels.write_radiance, job, tile, len(patterns.color))
        if counts[COUNT] > counts[OPAQUE_COUNT] or len(targets.radiance):
            continue
        if len(patterns.color) == 1 and not len(shading.film.backdrop):
            resolve_one_sample(job.fragments, shading.film, background, job.buffers.ids)
            write_tile(targets.color, left, top, job.buffers.ids)
            continue
        _develop_tile(job, len(patterns.color), background, left, top)
    return False


@inline
def _develop_tile(job: TileJob, samples: int, background: Ints, left: int, top: int) -> None:
    listed, film, pixels = job.fragments, job.shading.film, job.buffers.ids
    resolve_samples(listed, samples)
    for block in range(BLOCKS):
        at = block * LANES
        if listed.last_ids[block] < 0 and not len(film.backdrop):
            store(pixels, at, background)
        elif listed.last_ids[block] >= 0 and listed.is_whole[block]:
            store(
                pixels,
                at,
                film_bytes(film, load_vector(listed.floats, PREMULTIPLIED, listed.last_ids[block]), to_floats(1.0)),
            )
        else:
            store(pixels, at, finish_block(_resolved(listed, block), film, left, top, block))
    write_tile(job.targets.color, left, top, pixels)


@inline
def _resolved(listed: FragmentList, block: int) -> Shaded:
    """After `resolve_samples`."""
    first, at = listed.last_ids[block], block * LANES
    if first < 0:
        return Shaded(vec3(0.0, 0.0, 0.0), vec3(1.0, 1.0, 1.0))
    if listed.is_whole[block]:
        return Shaded(load_vector(listed.floats, PREMULTIPLIED, first), vec3(0.0, 0.0, 0.0))
    return Shaded(load_vector(listed.pixels, 0, at), grey(1.0 - load(listed.pixels[3], at)))


@inline
def _write_centres(job: TileJob, left: int, top: int) -> None:
    ids, reversed_z, targets = job.buffers.ids, job.buffers.reversed_z, job.targets
    write_tile(targets.ids, left, top, ids)
    last = to_ints(-1)
    for at in range(0, BLOCKS * LANES, LANES):
        last = maximum(last, load(ids, at))
    job.fragments.counts[COVERED] += any_lane(last >= 0)
    if len(targets.depth_bits):
        bits = job.fragments.first_in_pixel
        for at in range(0, BLOCKS * LANES, LANES):
            store(bits, at, bits_of(where(load(ids, at) >= 0, depth_of(job.camera, load(reversed_z, at)), np.inf)))
        write_tile(targets.depth_bits, left, top, bits)


@inline
def _an_id_of_the_last_draw(bins: Bins, tile: int) -> int:
    """Of those that touch a tile; -1 if none does. Opaque draws come first, so this says what the tile needs."""
    for slice_index in range(len(bins.first_entry) - 1, -1, -1):
        if bins.first_entry[slice_index, tile] >= 0:
            packet = bins.entries[bins.last_entry[slice_index, tile], PACKET]
            return int(bins.packets[packet, PACKET_ROWS - 1, 0])
    return -1


@formula
def depth_of(view: Projection, reversed_z: Floats) -> Floats:
    offset = to_floats(view.reversed_z_offset)
    return where(to_floats(view.perspective) > 0.0, offset / reversed_z, offset - reversed_z)


@inline
def resolve_one_sample(listed: FragmentList, film: Film, background: Ints, pixels: NDArray[np.int32]) -> None:
    """With one sample there is nothing to average: each fragment's bytes go to its pixel, in the order of blocks."""
    encoded = listed.ints[ORDER]
    for first in range(0, listed.counts[COUNT], LANES):
        store(encoded, first, film_bytes(film, load_vector(listed.floats, PREMULTIPLIED, first), to_floats(1.0)))
    for block in range(BLOCKS):
        store(pixels, block * LANES, background)
    first = 0
    for layer in range(listed.counts[LAYERS]):
        block, lanes = listed.layers[layer] >> LANES, listed.layers[layer] & ALL_LANES
        if lanes == ALL_LANES:
            store(pixels, block * LANES, load(encoded, first))
        else:
            update(pixels, block * LANES, mask_from_bits(lanes), load_expanded(encoded, first, mask_from_bits(lanes)))
        first += count_bits(lanes)


@inline
def resolve_samples(listed: FragmentList, samples: int) -> None:
    """Add up the opaque fragments in `pixels`: their colour, and how much they cover.

    `last_ids` marks the blocks that have any. A whole block has nothing to add up, and its mark is its first fragment.
    """
    first, pixels = 0, listed.pixels
    for layer in range(listed.counts[LAYERS]):
        block, lanes = listed.layers[layer] >> LANES, listed.layers[layer] & ALL_LANES
        if listed.is_whole[block]:
            listed.last_ids[block], first = first, first + LANES
            continue
        seen, rows = mask_from_bits(lanes), listed.floats
        share = to_floats(bits_set(load_expanded(listed.ints[SAMPLES], first, seen))) * (1 / samples)
        color = load_vector(rows, PREMULTIPLIED, first)
        if lanes != ALL_LANES:
            red, green = (
                load_expanded(rows[PREMULTIPLIED], first, seen),
                load_expanded(rows[PREMULTIPLIED + 1], first, seen),
            )
            color = Vec3(red, green, load_expanded(rows[PREMULTIPLIED + 2], first, seen))
        color *= share
        if listed.last_ids[block] >= 0:
            color, share = color + load_vector(pixels, 0, block * LANES), share + load(pixels[3], block * LANES)
        store_vector(pixels, 0, block * LANES, color)
        store(pixels[3], block * LANES, share)
        listed.last_ids[block], first = 0, first + count_bits(lanes)


@kernel
def write_radiance(job: TileJob, tile: int, samples: int) -> None:
    """Where anything was blended, `composite` has left the sums of the samples."""
    listed, planes = job.fragments, job.targets.radiance
    left, top = tile_corner(job.bins.tiles_across, tile)
    is_blended = listed.counts[COUNT] > listed.counts[OPAQUE_COUNT]
    if not is_blended:
        resolve_samples(listed, samples)
    for block in range(BLOCKS):
        if is_blended or listed.last_ids[block] >= 0:
            sums, at = listed.pixels, block * LANES
            shaded = Shaded(load_vector(sums, 0, at) * (1 / samples), load_vector(sums, 3, at) * (1 / samples))
            if not is_blended:
                shaded = _resolved(listed, block)
            for plane in range(len(planes)):
                write_block(planes[plane], left, top, block, plane_bits(shaded)[plane])


@inline
def finish_block(shaded: Shaded, film: Film, left: int, top: int, block: int) -> Ints:
    """The bytes of a block, laid over the background."""
    (column, row), pitch = _block_corner(left, top, block), film.backdrop.shape[1]
    return develop(film, shaded, load_block(film.backdrop, row * pitch + column, pitch) if pitch else to_ints(0))


@inline
def fill_tile(picture: NDArray[np.int32], left: int, top: int, value: Ints) -> None:
    height, width = picture.shape
    for row in range(top, min(top + TILE, height)):
        for column in range(left, min(left + TILE, width), LANES):
            store_where(picture, row * width + column, lane_index() < width - column, (value,))


@inline
def write_tile(picture: NDArray[np.int32], left: int, top: int, blocks: NDArray[np.int32]) -> None:
    height, width = picture.shape
    for row in range(min(TILE, height - top)):
        for column in range(0, min(TILE, width - left), LANES):
            # The same row of four blocks.
            pixels = load_block(blocks, ((row >> 2) * TILE + column + (row & 3)) * BLOCK, LANES)
            store_where(picture, (top + row) * width + left + column, lane_index() < width - left - column, (pixels,))


@inline
def write_block(picture: NDArray[np.int32], left: int, top: int, block: int, pixels: Ints) -> None:
    height, width = picture.shape
    column, row = _block_corner(left, top, block)
    if column + BLOCK <= width and row + BLOCK <= height:
        store_block(picture, row * width + column, width, pixels)
    else:
        for down in range(min(BLOCK, height - row)):
            for across in range(min(BLOCK, width - column)):
                picture[row + down, column + across] = lane(pixels, down * BLOCK + across)


@inline
def _block_corner(left: int, top: int, block: int) -> tuple[int, int]:
    return left + block % BLOCKS_ACROSS * BLOCK, top + block // BLOCKS_ACROSS * BLOCK
