"""Alpha testing, and order-independent transparency with an A-buffer (Carpenter, 1984).

Masked and blended triangles are rasterized after the opaque ones, into a list of fragments instead of the z-buffer.
The masked samples that pass the alpha test then join the z-buffer. Blended fragments are shaded, and sorted at each
sample, so that nested and crossing surfaces come out right in whatever order they were drawn.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.kernel.arithmetic import (
    any_lane,
    count_bits,
    fma,
    lane,
    lane_bits,
    lane_index,
    lowest_bit,
    mask_from_bits,
    maximum,
    minimum,
    to_floats,
    to_ints,
    where,
)
from softcg.kernel.compiler import formula, inline, kernel
from softcg.kernel.lanes import LANES, Ints, Mask, Vec3
from softcg.kernel.memory import gather, load, store, store_compressed, store_vector
from softcg.kernel.vectors import largest, vec3
from softcg.raster import rasterize
from softcg.raster.bin import TILE, tile_corner
from softcg.raster.interpolate import FragmentBatch, InterpolatePass, interpolate, least_precise_depth, next_draw
from softcg.raster.rasterize import BLOCK, BLOCKS, BLOCKS_ACROSS, TileBuffers, block_pixels, rasterize_range, slot_of
from softcg.raster.tiles import ALL_BUT_CLEAR, SOLID_AND_GROUND, TileJob, finish_block, write_block
from softcg.raster.visibility_buffer import (
    COUNT,
    COVERED,
    ID,
    KEY,
    MOST_NEEDED,
    NEXT,
    OPAQUE_COUNT,
    ORDER,
    PREMULTIPLIED,
    REVERSED_Z,
    SAMPLES,
    SLOPE_X,
    SLOPE_Y,
    TRANSMITTANCE,
    FragmentList,
    X,
    Y,
    append,
    has_sample,
    load_fragments,
    pixel_of,
)
from softcg.renderscene.tables import COLOR, GROUND, MASKED, TRIANGLES
from softcg.shading.aovs import LEAST_VISIBLE
from softcg.shading.film import Shaded
from softcg.shading.material import Appearance, appearance, base_color, sample_maps
from softcg.shading.surface import Hit
from softcg.shading.view import SAMPLE_BITS

# The alphas from which a blended surface occludes ambient light, and from which it casts a shadow with no tint.
LEAST_SOLID, LEAST_OPAQUE = 0.5, 0.99


@kernel
def list_fragments(job: TileJob, tile: int, pattern: NDArray[np.int32], first_id: int, end_id: int) -> None:
    """Add the fragments of a range of primitives to the list, unless the depth buffer hides them."""
    listed = job.fragments
    left, top = tile_corner(job.bins.tiles_across, tile)
    before = listed.counts[COUNT]
    rasterize_range(
        job.bins, tile, pattern, first_id, end_id, job.buffers, _list_triangle, (listed, pattern, left, top)
    )
    listed.counts[COVERED] += listed.counts[COUNT]
    # Once the list has been too short the frame will be drawn again, so the other tiles need only be counted.
    if listed.counts[COUNT] + LANES > listed.ints.shape[1] or listed.counts[MOST_NEEDED]:
        listed.counts[MOST_NEEDED] = max(listed.counts[MOST_NEEDED], listed.counts[COUNT] + LANES)
        listed.counts[COUNT] = before


@inline
def _list_triangle(
    buffers: TileBuffers, which: int, samples: int, state: tuple[FragmentList, NDArray[np.int32], int, int]
) -> None:
    listed, pattern, left, top = state
    across, down = block_pixels()
    for row in range(buffers.extent[rasterize.TOP, which], buffers.extent[rasterize.BOTTOM, which] + 1):
        touched = rasterize.touched_blocks(buffers, which, row)
        while touched:
            column = lowest_bit(touched)
            touched &= touched - 1
            block, held = rasterize.evaluate_block(buffers, which, column, row), to_ints(0)
            for sample in range(samples):
                before = load(buffers.reversed_z, ((row * BLOCKS_ACROSS + column) * samples + sample) * LANES)
                # An equal depth passes, so that a decal shows on the face that it lies in.
                passes = block.rise + buffers.plane[rasterize.REVERSED_Z + sample, which] >= before
                held = where(passes & rasterize.is_inside(buffers, which, block, sample), held | (1 << sample), held)

            at = listed.counts[COUNT]
            listed.counts[COUNT] += count_bits(lane_bits(held != 0))
            if at < listed.counts[COUNT] and at + LANES <= listed.ints.shape[1]:
                x, y = across + (left + column * BLOCK), down + (top + row * BLOCK)
                append(listed, at, to_ints(buffers.extent[rasterize.ID, which]), x, y, held, pattern)
                store_compressed(
                    listed.floats[REVERSED_Z], at, block.rise + buffers.plane[rasterize.CENTRE, which], held != 0
                )
                store(listed.floats[SLOPE_X], at, buffers.plane[rasterize.SLOPE_X, which])
                store(listed.floats[SLOPE_Y], at, buffers.plane[rasterize.SLOPE_Y, which])


@kernel
def alpha_test(job: TileJob, tile: int, pattern: NDArray[np.int32]) -> None:
    """Put each listed sample that passes the alpha test into the depth buffer."""
    scene, listed, buffers = job.scene, job.fragments, job.buffers
    left, top = tile_corner(job.bins.tiles_across, tile)
    for first in range(0, listed.counts[COUNT], LANES):
        batch = load_fragments(listed, first)
        is_listed = lane_index() < listed.counts[COUNT] - first
        x, y = where(is_listed, (pixel_of(batch.x), pixel_of(batch.y)), (to_ints(left), to_ints(top)))
        for sample in range(len(pattern)):
            dx, dy = pattern[sample, 0] / (1 << SAMPLE_BITS), pattern[sample, 1] / (1 << SAMPLE_BITS)
            reversed_z = load(listed.floats[REVERSED_Z], first) + (
                load(listed.floats[SLOPE_X], first) * dx + load(listed.floats[SLOPE_Y], first) * dy
            )
            slots = slot_of(x - left, y - top, len(pattern), sample)
            waiting = is_listed & has_sample(load(listed.ints[SAMPLES], first), sample)
            waiting &= reversed_z >= gather(buffers.reversed_z, slots)
            while any_lane(waiting):
                index, own, fragments = next_draw(
                    scene, FragmentBatch(batch.ids, to_floats(x) + dx, to_floats(y) + dy), waiting
                )
                waiting &= ~own
                part = scene.parts[scene.draws[index].part]
                look = appearance(scene, job.placements, index, job.shading.anisotropy, job.map_samples)
                is_stroke = part.kind != TRIANGLES or job.shading.wires_only
                least_depth = least_precise_depth(job.camera, look.placement)
                draw = InterpolatePass(job.camera, part, look.placement, scene.first_id[index], is_stroke, least_depth)
                hit = interpolate(draw, fragments, job.exactly)
                solid = lane_bits(own & _is_solid(hit, look, job.shading.blended_surfaces))
                while solid:
                    which = lowest_bit(solid)
                    solid &= solid - 1
                    slot = lane(slots, which)
                    own_z, own_id, before = lane(reversed_z, which), lane(batch.ids, which), buffers.reversed_z[slot]
                    if own_z > before or (own_z == before and own_id > buffers.ids[slot]):
                        buffers.reversed_z[slot], buffers.ids[slot] = own_z, own_id


@inline
def _is_solid(hit: Hit, look: Appearance, blended_surfaces: int) -> Mask:
    material = look.material
    if material.alpha_mode == GROUND:
        return mask_from_bits(-1 if blended_surfaces == SOLID_AND_GROUND else 0)
    sample_maps(hit, look, COLOR)
    alpha = base_color(hit, look)[1]
    if material.alpha_mode == MASKED:
        return alpha > 0.0
    if blended_surfaces == ALL_BUT_CLEAR:
        return alpha >= LEAST_VISIBLE
    return alpha * material.solidity >= (LEAST_SOLID if blended_surfaces == SOLID_AND_GROUND else LEAST_OPAQUE)  # type: ignore[no-any-return]


@kernel
def composite(job: TileJob, tile: int, pattern: NDArray[np.int32]) -> None:
    """Lay the shaded fragments of each pixel over one another, a block at a time, and write the tile."""
    listed = job.fragments
    left, top = tile_corner(job.bins.tiles_across, tile)
    _link_by_pixel(listed, left, top)
    for block in range(BLOCKS):
        layers = _stack_up(listed, block)
        color = transmittance = vec3(0.0, 0.0, 0.0)
        seen = Shaded(color, transmittance)
        for sample in range(len(pattern)):
            is_sorted, is_as_before = _find_keys(listed, layers, pattern, sample)
            if not is_sorted:
                _sort(listed, layers)
            if not (is_sorted and is_as_before):
                seen = _lay_over(listed, layers, sample)
            color, transmittance = color + seen.premultiplied, transmittance + seen.transmittance
        store_vector(listed.pixels, 0, block * LANES, color)  # for `write_radiance`
        store_vector(listed.pixels, 3, block * LANES, transmittance)
        shaded = Shaded(color * (1 / len(pattern)), transmittance * (1 / len(pattern)))
        pixels = finish_block(shaded, job.shading.film, left, top, block)
        write_block(job.targets.color, left, top, block, pixels)


@inline
def _link_by_pixel(listed: FragmentList, left: int, top: int) -> None:
    floats = listed.floats
    for pixel in range(0, TILE * TILE, LANES):
        store(listed.first_in_pixel, pixel, -1)
    for first in range(0, listed.counts[COUNT], LANES):
        places = slot_of(pixel_of(load(floats[X], first)) - left, pixel_of(load(floats[Y], first)) - top, 1, 0)
        for fragment in range(first, min(first + LANES, listed.counts[COUNT])):
            pixel = lane(places, fragment - first)
            listed.ints[NEXT, fragment], listed.first_in_pixel[pixel] = listed.first_in_pixel[pixel], fragment
    # At the samples that it holds, an opaque fragment is behind all the others.
    for fragment in range(listed.counts[OPAQUE_COUNT]):
        floats[REVERSED_Z, fragment] = -np.inf
        floats[SLOPE_X, fragment] = floats[SLOPE_Y, fragment] = 0
        floats[TRANSMITTANCE, fragment] = floats[TRANSMITTANCE + 1, fragment] = floats[TRANSMITTANCE + 2, fragment] = 0


@inline
def _stack_up(listed: FragmentList, block: int) -> int:
    """Put the fragments of a block's pixels in ORDER, as layers of lanes with -1 for none. Returns how many layers."""
    fragments, end = load(listed.first_in_pixel, block * LANES), 0
    while any_lane(fragments >= 0):
        if end + LANES <= listed.ints.shape[1]:
            store(listed.ints[ORDER], end, fragments)
        fragments, end = where(fragments >= 0, _fetch(listed.ints[NEXT], fragments), -1), end + LANES
    if end > listed.ints.shape[1]:
        listed.counts[MOST_NEEDED] = max(listed.counts[MOST_NEEDED], end)
        return 0
    return end // LANES


@inline
def _fetch(row: NDArray[Any], fragments: Ints) -> Any:
    """A triangle that covers a block has listed its fragments side by side."""
    if any_lane(fragments != lane_index() + max(lane(fragments, 0), 0)):
        return gather(row, maximum(fragments, 0))
    return load(row, lane(fragments, 0))


@inline
def _find_keys(listed: FragmentList, layers: int, pattern: NDArray[np.int32], sample: int) -> tuple[bool, bool]:
    """KEY gets a sample's reversed Z. Returns whether it is sorted, and whether the last sample had these fragments."""
    floats, dx, dy = listed.floats, pattern[sample, 0] / (1 << SAMPLE_BITS), pattern[sample, 1] / (1 << SAMPLE_BITS)
    is_sorted, is_as_before = True, sample > 0
    for at in range(0, layers * LANES, LANES):
        fragments = load(listed.ints[ORDER], at)
        key = _fetch(floats[REVERSED_Z], fragments)
        if len(pattern) > 1:
            key += fma(_fetch(floats[SLOPE_X], fragments), dx, _fetch(floats[SLOPE_Y], fragments) * dy)
        store(floats[KEY], at, where(fragments >= 0, key, -np.inf))
        if is_sorted and at:
            is_sorted = not any_lane(_is_behind(listed, at - LANES, at))
        if is_sorted and is_as_before:
            held = _fetch(listed.ints[SAMPLES], fragments)
            is_as_before = not any_lane((fragments >= 0) & has_sample(held ^ (held << 1), sample))
    return is_sorted, is_as_before


@inline
def _is_behind(listed: FragmentList, first: int, second: int) -> Mask:
    """Compares two layers. Of equals, the later primitive is in front."""
    a, b = load(listed.floats[KEY], first), load(listed.floats[KEY], second)
    is_behind: Mask = a < b
    is_level = (a == b) & (a > -np.inf)
    if any_lane(is_level):
        order, ids = listed.ints[ORDER], listed.ints[ID]
        is_behind |= is_level & (_fetch(ids, load(order, first)) < _fetch(ids, load(order, second)))
    return is_behind


@inline
def _sort(listed: FragmentList, layers: int) -> None:
    """Nearest first, in every lane, by the odd-even merge network (Batcher, 1968)."""
    order, keys, run = listed.ints[ORDER], listed.floats[KEY], 1
    while run < layers:
        gap = run
        while gap:
            for start in range(gap & (run - 1), layers - gap, 2 * gap):
                if start ^ (start + gap) >= 2 * run:  # they are in different merges
                    continue
                for layer in range(start, min(start + gap, layers - gap)):
                    first, second = layer * LANES, (layer + gap) * LANES
                    _exchange(order, keys, first, second, _is_behind(listed, first, second))
            gap >>= 1
        run *= 2


@formula
def _exchange(order: NDArray[np.int32], keys: NDArray[np.float32], first: int, second: int, is_behind: Mask) -> None:
    a, b = load(keys, first), load(keys, second)
    store(keys, first, maximum(a, b))
    store(keys, second, minimum(b, a))
    i, j = load(order, first), load(order, second)
    difference = (i ^ j) & -to_ints(is_behind)
    store(order, first, i ^ difference)
    store(order, second, j ^ difference)


@inline
def _lay_over(listed: FragmentList, layers: int, sample: int) -> Shaded:
    """From front to back, until no light gets through."""
    color, transmittance = vec3(0.0, 0.0, 0.0), vec3(1.0, 1.0, 1.0)
    for at in range(0, layers * LANES, LANES):
        fragments = load(listed.ints[ORDER], at)
        holds = (fragments >= 0) & has_sample(_fetch(listed.ints[SAMPLES], fragments), sample)
        holds &= largest(transmittance) > 0.0
        color = where(holds, fma(_fetch_color(listed, PREMULTIPLIED, fragments), transmittance, color), color)
        transmittance = where(holds, transmittance * _fetch_color(listed, TRANSMITTANCE, fragments), transmittance)
        if not any_lane(largest(transmittance) > 0.0):
            break
    return Shaded(color, transmittance)


@inline
def _fetch_color(listed: FragmentList, row: int, fragments: Ints) -> Vec3:
    rows = listed.floats
    return Vec3(_fetch(rows[row], fragments), _fetch(rows[row + 1], fragments), _fetch(rows[row + 2], fragments))
