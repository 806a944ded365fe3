"""Stage 5: the rasteriser covers each tile's triangles in order, and every block that it finds is drawn at once."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.gl import constants as c
from softcg.gl.pipeline import layout, operations
from softcg.gl.pipeline.layout import DEPTH_TESTED, DEPTH_WRITTEN, STENCILLED, Surface, Vec4
from softcg.gl.pipeline.operations import Color, compare
from softcg.gl.pipeline.texturing import apply_environment, look_up
from softcg.gl.state.framebuffer import FARTHEST
from softcg.kernel.arithmetic import (
    any_lane,
    clamp,
    exp2,
    lane,
    lane_index,
    lowest_bit,
    minimum,
    mix,
    sqrt,
    to_floats,
    to_ints,
    where,
)
from softcg.kernel.compiler import inline, kernel
from softcg.kernel.formulas import formula
from softcg.kernel.lanes import LANES, Floats, Ints, Mask, Vec3
from softcg.kernel.memory import claim, gather, load, load_block, store, store_block
from softcg.kernel.spans import Record, ints_in
from softcg.kernel.vectors import saturate, spread
from softcg.raster import cover
from softcg.raster.bin import TILE, Bins
from softcg.raster.cover import BLOCK, TileBuffers, block_pixels, cover_range
from softcg.raster.job import tile_corner
from softcg.shading.sampling import Footprint

LOG2_E = 1.4426950408889634


class Job(NamedTuple):
    batch: layout.Batch
    shaded: NDArray[np.float32]
    pieces: NDArray[Any]
    surface: Surface
    bins: Bins
    clears: NDArray[Any]
    centre: NDArray[np.int32]  # the pattern of one sample


class Weights(NamedTuple):
    """The shares of a primitive's second and third vertex at each fragment, corrected for perspective."""

    second: Floats
    third: Floats
    w: Floats


@kernel
def draw_tiles(job: Job, next_tile: NDArray[np.int64], buffers: TileBuffers) -> None:
    while True:
        tile = claim(next_tile, 0, 1)
        if tile >= job.bins.first_entry.shape[1]:
            return
        left, top = tile_corner(job.bins.tiles_across, tile)
        for index in range(len(job.clears)):
            _clear_tile(job.surface, job.clears[index], left, top)
        cover_range(job.bins, tile, job.centre, 0, len(job.pieces), buffers, _draw_triangle, (job, left, top))


@inline
def _clear_tile(surface: Surface, clear: Record, left: int, bottom: int) -> None:
    box, pitch = clear.box, surface.depths.shape[1]
    for index in range(3):
        if clear.bits[index]:
            words = surface.colors[index] if index < 2 else surface.depths
            for x in range(left, min(left + TILE, box[2]), LANES):
                bits = where((lane_index() + x >= box[0]) & (lane_index() + x < box[2]), to_ints(clear.bits[index]), 0)
                new, keeps_some = bits & clear.words[index], any_lane(bits != -1)
                for y in range(max(bottom, box[1]), min(bottom + TILE, box[3])):
                    at = y * pitch + x
                    store(words, at, (load(words, at) & ~bits) | new if keeps_some else new)


@inline
def _draw_triangle(buffers: TileBuffers, which: int, samples: int, tile: tuple[Job, int, int]) -> None:
    piece = tile[0].pieces[buffers.extent[cover.ID, which]]
    plain = piece.features & (DEPTH_TESTED | DEPTH_WRITTEN)
    # The common cases have copies of their own, from which the compiler drops every other feature.
    if piece.features == plain:
        _draw_blocks(buffers, which, tile, piece, plain)
    elif piece.features == plain | layout.VARIED:
        _draw_blocks(buffers, which, tile, piece, plain | layout.VARIED)
    else:
        _draw_blocks(buffers, which, tile, piece, int(piece.features))


@inline
def _draw_blocks(buffers: TileBuffers, which: int, tile: tuple[Job, int, int], piece: Record, features: int) -> None:
    job, left, bottom = tile
    surface, state = job.surface, job.batch.states[piece.state]
    pitch, drawn = surface.depths.shape[1], int(state.drawn_buffers)
    depth_range = operations.PASSING_DIFFERENCES[int(state.depth_func) & 7]
    opaque = 0 if surface.has_alpha else -1 << 24
    colors = _corner_values(job.shaded[piece.color_group], piece.color_vertices)
    for row in range(buffers.extent[cover.TOP, which], buffers.extent[cover.BOTTOM, which] + 1):
        touched = cover.touched_blocks(buffers, which, row)
        while touched:
            column = lowest_bit(touched)
            touched &= touched - 1
            block = cover.evaluate_block(buffers, which, column, row)
            live = cover.is_inside(buffers, which, block, 0)
            across, up = block_pixels()
            x, y = across + (left + column * BLOCK), up + (bottom + row * BLOCK)
            if features & layout.SCISSORED:
                live &= _within(state.scissor_box, to_floats(x), to_floats(y))
            is_costly = features & ~(DEPTH_TESTED | DEPTH_WRITTEN)  # or else a branch costs more than it saves
            if is_costly and not any_lane(live):
                continue

            at = (bottom + row * BLOCK) * pitch + left + column * BLOCK
            depth = operations.fixed_depth(block.rise + buffers.plane[cover.NEARNESS, which])
            if features & layout.SHAPED and piece.kind == layout.DEPTHS:
                depth = _image_pixels(job.batch.images[piece.image], piece, x, y)
            words, passes = to_ints(0), live
            if features & (DEPTH_TESTED | STENCILLED):
                words = load_block(surface.depths, at, pitch)
            if features & DEPTH_TESTED:
                passes &= operations.depth_passes(depth_range, depth, words)
                if is_costly and not features & STENCILLED and not any_lane(passes):
                    continue

            color, live = _shade(job, state, piece, features, colors, x, y, live)
            if features & layout.ALPHA_TESTED:
                level = to_ints(int(state.alpha_test_ref * 255 + 0.5))
                live &= compare(int(state.alpha_test_func), to_ints(clamp(color[1], 0.0, 1.0) * 255.0 + 0.5), level)
            if features & STENCILLED:
                words, live = operations.stencil_test(state, words, live, passes)
            live &= passes
            if features & DEPTH_WRITTEN:
                words = where(live, (words & ~FARTHEST) | depth, words)
            if features & (DEPTH_WRITTEN | STENCILLED):
                store_block(surface.depths, at, pitch, words)

            remaining = drawn
            while remaining:
                pixels = surface.colors[lowest_bit(remaining)]
                remaining &= remaining - 1
                old = load_block(pixels, at, pitch)
                store_block(pixels, at, pitch, where(live, _merge(state, features, color, old) | opaque, old))


@inline
def _merge(state: Record, features: int, color: Color, old: Ints) -> Ints:
    new = operations.pack(
        operations.blend(state, color, operations.unpack(old)) if features & layout.BLENDED else color
    )
    if features & layout.LOGICAL:
        new = operations.logical(int(state.logic_op_mode), new, old)
    return old ^ ((old ^ new) & operations.written_bits(state)) if features & layout.MASKED else new


@inline
def _shade(
    job: Job, state: Record, piece: Record, features: int, colors: Any, x: Ints, y: Ints, live: Mask
) -> tuple[Color, Mask]:
    weights = _weights_at(piece, x, y)
    red, green, blue, alpha = _interpolate(colors, weights) if features & layout.VARIED else colors[0]
    color, coverage = Vec3(red, green, blue), to_floats(1.0)
    if features & layout.SHAPED:
        if piece.kind == layout.COLORS or piece.kind == layout.BITMAP:
            pixels = _image_pixels(job.batch.images[piece.image], piece, x, y)
            if piece.kind == layout.BITMAP:
                live &= pixels != 0
            else:
                color, alpha = operations.unpack(pixels)
        else:
            coverage = _coverage(state, piece, x, y)
            live &= coverage > 0.0

    if features & layout.TEXTURED:
        primary = saturate(color), clamp(alpha, 0.0, 1.0)
        color, alpha = primary
        for unit in range(len(state.sampler)):
            if state.sampler[unit] >= 0:
                sampler = job.batch.samplers[int(state.sampler[unit])]
                corners = _corner_values(job.shaded[layout.TEXTURE + unit], piece.vertices)
                footprint, reference = _footprint(corners, piece.weights, weights)
                texel = look_up(sampler, footprint, reference, state.texture_lod_bias[unit])
                color, alpha = apply_environment(state, unit, sampler.base_format, texel, (color, alpha), primary)
    if features & layout.SUMMED:
        corners = _corner_values(job.shaded[piece.color_group + 1], piece.color_vertices)
        red, green, blue, _ = _interpolate(corners, weights)
        color += Vec3(red, green, blue)  # as in Mesa, fog meets the sum unclamped
    if features & layout.FOGGED:
        distance = _interpolate(_corner_values(job.shaded[layout.SECONDARY], piece.vertices), weights)[3]
        color = mix(spread(state.fog_color), color, _clearness(state, abs(distance)))
    return (color, alpha * coverage), live


@inline
def _clearness(state: Record, distance: Floats) -> Floats:
    if state.fog_mode == c.GL_LINEAR:
        span = state.fog_end - state.fog_start
        return clamp((state.fog_end - distance) * (1 / span if span else 1.0), 0.0, 1.0)  # type: ignore[no-any-return]
    thickness = distance * state.fog_density
    return exp2((thickness * thickness if state.fog_mode == c.GL_EXP2 else thickness) * -LOG2_E)


@inline
def _coverage(state: Record, piece: Record, x: Ints, y: Ints) -> Floats:
    """By stipples, and by smoothing."""
    along, across = _guides_at(piece, x, y)
    coverage = to_floats(1.0)
    if piece.kind == layout.SMOOTH_POINT:
        return clamp(piece.reach[1] + 0.5 - sqrt(along * along + across * across), 0.0, 1.0)  # type: ignore[no-any-return]
    if piece.kind == layout.FACE:
        rows = to_ints(0)
        for row in range(BLOCK):
            bits = int(state.stipple_rows[(lane(y, 0) + row) & 31])
            rows = where((y & (BLOCK - 1)) == row, bits, rows)
        return to_floats((rows >> (x & 31)) & 1)
    if piece.kind == layout.SMOOTH_LINE:
        coverage = clamp(piece.reach[0] + 0.5 - abs(along - piece.reach[0]), 0.0, minimum(coverage, 2 * piece.reach[0]))
        coverage *= clamp(piece.reach[1] + 0.5 - abs(across), 0.0, 1.0)
    if piece.kind != layout.DEPTHS and state.line_stipple:
        bit = to_ints(clamp((along + piece.stipple) / state.line_stipple_repeat, 0.0, 2.0**30)) & 15
        coverage *= to_floats((to_ints(int(state.line_stipple_pattern)) >> bit) & 1)
    return coverage


@formula
def _within(box: Record, x: Floats, y: Floats) -> Mask:
    return (x >= box[0]) & (x - box[0] < box[2]) & (y >= box[1]) & (y - box[1] < box[3])  # type: ignore[no-any-return]


def _planes_at(planes: Record, count: int, piece: Record, x: Ints, y: Ints) -> list[Floats]:
    dx, dy = to_floats(x) - piece.origin[0], to_floats(y) - piece.origin[1]
    return [dx * planes[row, 1] + dy * planes[row, 2] + planes[row, 0] for row in range(count)]


@formula
def _weights_at(piece: Record, x: Ints, y: Ints) -> Weights:
    first, second, third = _planes_at(piece.weights, 3, piece, x, y)
    w = 1.0 / (first + second + third)
    return Weights(second * w, third * w, w)


@formula
def _guides_at(piece: Record, x: Ints, y: Ints) -> tuple[Floats, Floats]:
    along, across = _planes_at(piece.guides, 2, piece, x, y)
    return along, across


@inline
def _image_pixels(image: Record, piece: Record, x: Ints, y: Ints) -> Ints:
    column, row = _guides_at(piece, x, y)
    index = to_ints(clamp(row, 0.0, image.height - 1)) * image.width + to_ints(clamp(column, 0.0, image.width - 1))
    return gather(ints_in(image.pixels), index)  # type: ignore[no-any-return]


@formula
def _corner_values(rows: NDArray[np.float32], vertices: Record) -> tuple[Vec4, Vec4, Vec4]:
    """Those of the first vertex, and the steps to the other two, so that a constant stays exact."""
    first, second, third = ([to_floats(rows[vertices[corner], column]) for column in range(4)] for corner in range(3))
    steps = (tuple(value - start for value, start in zip(other, first, strict=True)) for other in (second, third))
    return tuple(first), *steps  # type: ignore[return-value]


@formula
def _interpolate(corners: tuple[Vec4, Vec4, Vec4], weights: Weights) -> Vec4:
    x, y, z, w = (start + a * weights.second + b * weights.third for start, a, b in zip(*corners, strict=True))
    return x, y, z, w


@formula
def _footprint(corners: tuple[Vec4, Vec4, Vec4], planes: Record, weights: Weights) -> tuple[Footprint, Floats]:
    """s / q and t / q with their derivatives, by the quotient rule; and r / q."""
    s, t, r, q = _interpolate(corners, weights)
    u, v, slopes = s / q, t / q, []
    for axis in (1, 2):
        of_first, of_second, of_third = (to_floats(planes[row, axis]) for row in range(3))
        of_sum = of_first + of_second + of_third
        second, third = of_second - weights.second * of_sum, of_third - weights.third * of_sum
        ds, dt, _, dq = (a * second + b * third for a, b in zip(*corners[1:], strict=True))
        slopes += [(ds - u * dq) * (weights.w / q), (dt - v * dq) * (weights.w / q)]
    return Footprint(u, v, *slopes), r / q
