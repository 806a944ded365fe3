"""Stage 5: the rasteriser covers each tile's triangles in order, and every block that it finds is drawn at once.

Coverage is an integer for each pixel, with a bit for each sample. A pixel is shaded once, however many it has.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.gl.pipeline import fragment_operations, fragment_shaders, fragments, layout
from softcg.gl.pipeline.fragment_operations import Spot, compare, fixed_depth
from softcg.gl.pipeline.layout import (
    COLORLESS,
    DEPTH_TESTED,
    DEPTH_WRITTEN,
    GIVES_DEPTH,
    PROGRAMMED,
    STENCILLED,
    TESTED_LATE,
    Invocations,
    Surface,
    TileArgs,
    Vec4,
)
from softcg.gl.pipeline.texels import FARTHEST
from softcg.gl.pipeline.vertex_shaders import slots_from
from softcg.glsl import abi
from softcg.kernel.arithmetic import (
    any_bits,
    any_lane,
    clamp,
    count_bits,
    lane_bits,
    lane_index,
    lowest_bit,
    minimum,
    to_floats,
    to_ints,
    where,
)
from softcg.kernel.compiler import formula, inline, kernel
from softcg.kernel.lanes import LANES, Floats, Ints, Mask
from softcg.kernel.memory import claim, gather, load, load_block, store, store_block
from softcg.kernel.spans import Record, ints_in
from softcg.raster import rasterize
from softcg.raster.bin import TILE, tile_corner
from softcg.raster.rasterize import BLOCK, TileBuffers, block_pixels, rasterize_range


class Tile(NamedTuple):
    args: TileArgs
    memory: Invocations
    left: int
    bottom: int


@kernel
def draw_tiles(args: TileArgs, next_tile: NDArray[np.int64], buffers: TileBuffers, memory: Invocations) -> None:
    _draw_tiles(args, next_tile, buffers, memory, _draw_by_fixed_function)


@kernel
def draw_tiles_with_programs(
    args: TileArgs, next_tile: NDArray[np.int64], buffers: TileBuffers, memory: Invocations
) -> None:
    _draw_tiles(args, next_tile, buffers, memory, _draw_by_program)


@inline
def _draw_tiles(
    args: TileArgs, next_tile: NDArray[np.int64], buffers: TileBuffers, memory: Invocations, draw: Any
) -> None:
    while True:
        tile = claim(next_tile, 0, 1)
        if tile >= args.bins.first_entry.shape[1]:
            return
        left, bottom = tile_corner(args.bins.tiles_across, tile)
        for index in range(len(args.clears)):
            _clear_tile(args.surface, args.clears[index], left, bottom)
        pattern, state = args.surface.sample_pattern, Tile(args, memory, left, bottom)
        rasterize_range(args.bins, tile, pattern, 0, len(args.pieces), buffers, draw, state)


@inline
def _clear_tile(surface: Surface, clear: Record, left: int, bottom: int) -> None:
    box, target = clear.box, surface.targets[clear.target]
    words, size = ints_in(target.words), 1 if target.storage == layout.DEPTH else target.storage
    channel = lane_index() & (size - 1)
    for x in range(left * size, min(left + TILE, box[2]) * size, LANES):
        is_inside = (lane_index() + x >= box[0] * size) & (lane_index() + x < box[2] * size)
        bits = where(is_inside, gather(clear.bits, channel), 0)
        new, keeps_some = bits & gather(clear.words, channel), any_lane(bits != -1)
        for plane in range(surface.layers * surface.samples):
            for y in range(max(bottom, box[1]), min(bottom + TILE, box[3])):
                at = (plane * target.plane + y * target.pitch) * size + x
                store(words, at, (load(words, at) & ~bits) | new if keeps_some else new)


# The common cases have copies of their own, from which the compiler drops every other feature.
_DEPTH = DEPTH_TESTED | DEPTH_WRITTEN
_COMMON = _DEPTH | STENCILLED | layout.BLENDED | layout.DISCARDS | layout.ANY_TARGETS


@inline
def _draw_by_fixed_function(buffers: TileBuffers, which: int, samples: int, tile: Tile) -> None:
    piece = tile.args.pieces[buffers.extent[rasterize.ID, which]]
    features, plain = piece.features if samples == 1 else -1, piece.features & _DEPTH
    if features == plain:
        _draw_blocks(buffers, which, tile, piece, plain, 1)
    elif features == plain | layout.VARIED:
        _draw_blocks(buffers, which, tile, piece, plain | layout.VARIED, 1)
    else:
        _draw_blocks(buffers, which, tile, piece, piece.features & ~PROGRAMMED, samples)


@inline
def _draw_by_program(buffers: TileBuffers, which: int, samples: int, tile: Tile) -> None:
    piece = tile.args.pieces[buffers.extent[rasterize.ID, which]]
    features, plain, common = piece.features, piece.features & _DEPTH, piece.features & _COMMON | PROGRAMMED
    if samples == 1 and features == plain | PROGRAMMED:
        _draw_blocks(buffers, which, tile, piece, plain | PROGRAMMED, 1)
    elif samples == 1 and features & ~(layout.VARIED | PROGRAMMED) == plain | COLORLESS:
        _draw_blocks(buffers, which, tile, piece, plain | COLORLESS, 1)
    elif samples == 1 and features == common:
        _draw_blocks(buffers, which, tile, piece, common, 1)
    else:
        _draw_blocks(buffers, which, tile, piece, int(features), samples)


@inline
def _draw_blocks(buffers: TileBuffers, which: int, tile: Tile, piece: Record, features: int, samples: int) -> None:
    args, memory = tile.args, tile.memory
    state, targets = args.batch.states[piece.state], args.surface.targets
    program = layout.program_at(
        args.batch.shaders[piece.shaders, layout.PROGRAM_ADDRESS] if features & PROGRAMMED else 0
    )
    colors = fragments.corner_values(args.shaded[piece.color_group], piece.color_vertices)
    first_target = targets[lowest_bit(int(state.drawn_targets) | 1 << layout.DEPTH_TARGET)]
    is_costly = features & ~(DEPTH_TESTED | DEPTH_WRITTEN | COLORLESS)  # or else a branch costs more than it saves
    is_started = False
    for row in range(buffers.extent[rasterize.TOP, which], buffers.extent[rasterize.BOTTOM, which] + 1):
        touched = rasterize.touched_blocks(buffers, which, row)
        while touched:
            column = lowest_bit(touched)
            touched &= touched - 1
            block, covered = rasterize.evaluate_block(buffers, which, column, row), to_ints(0)
            for sample in range(samples):
                covered |= to_ints(rasterize.is_inside(buffers, which, block, sample)) << sample
            spot = Spot(tile.left + column * BLOCK, tile.bottom + row * BLOCK, piece.layer * samples, samples)
            x, y = block_pixels()[0] + spot.x, block_pixels()[1] + spot.y
            if features & layout.SCISSORED:
                covered = where(_within(state.scissor_box, to_floats(x), to_floats(y)), covered, 0)
            if is_costly and not any_bits(covered):
                continue

            # The tests come first unless shading can change their outcome. Even then, depth alone may spare it.
            depth, offsets = block.rise, buffers.plane[rasterize.REVERSED_Z :, which]
            if not features & TESTED_LATE or not features & (STENCILLED | GIVES_DEPTH):
                early = features & ~DEPTH_WRITTEN if features & TESTED_LATE else features
                covered = _test(targets[layout.DEPTH_TARGET], state, piece, early, spot, depth, offsets, covered)
                if is_costly and not any_bits(covered):
                    continue

            if features & PROGRAMMED and features & (TESTED_LATE | COLORLESS) != COLORLESS:
                if not is_started:
                    fragment_shaders.start_piece(args, state, program, piece, memory)
                    is_started = True
                z = (depth + buffers.plane[rasterize.CENTRE, which] + piece.least_depth) * (1 / FARTHEST)
                fragment_shaders.shade(args, program, piece, x, y, z, covered, memory)
                color = slots_from(memory.floats, abi.OUTPUTS)
                if features & layout.DISCARDS:
                    covered &= ~load(memory.ints, abi.DISCARDED * LANES)
                if features & GIVES_DEPTH:
                    depth = load(memory.floats, abi.FRAG_DEPTH * LANES) * FARTHEST
            else:
                color = fragments.shade(args, state, piece, features, colors, x, y, covered, memory)
                if features & GIVES_DEPTH:
                    depth = to_floats(fragments.image_pixels(args, piece, x, y))

            if features & TESTED_LATE:
                color, covered = _narrow(args, state, piece, features, color, x, y, covered)
                covered = _test(targets[layout.DEPTH_TARGET], state, piece, features, spot, depth, offsets, covered)
            if features & layout.COUNTED:
                for sample in range(samples):
                    memory.tallies[layout.PASSED] += count_bits(lane_bits(covered & (1 << sample) != 0))
            if features & layout.ANY_TARGETS:
                _write_targets(targets, state, program, features, spot, color, covered, memory)
            elif not features & COLORLESS:
                fragment_operations.write_bytes(first_target, state, features, 0, spot, color, covered, memory)


@inline
def _test(
    target: Record,
    state: Record,
    piece: Record,
    features: int,
    spot: Spot,
    depth: Floats,
    offsets: Record,
    covered: Ints,
) -> Ints:
    """The stencil and depth tests, and their writes. `offsets` take `depth` to each sample, unless it was given."""
    if not features & (DEPTH_TESTED | STENCILLED):
        return covered
    words, passed = ints_in(target.words), to_ints(0)
    least = 0 if features & GIVES_DEPTH else int(piece.least_depth)
    depth_range = fragment_operations.PASSING_DIFFERENCES[int(state.depth_func) & 7]
    for sample in range(spot.samples):
        at, live = fragment_operations.index_of(target, spot, sample), covered & (1 << sample) != 0
        new = minimum(fixed_depth(depth if features & GIVES_DEPTH else depth + offsets[sample]) + least, FARTHEST)
        if features & layout.DEPTH_CLAMPED:
            near, far = int(state.depth_range[0] * FARTHEST + 0.5), int(state.depth_range[1] * FARTHEST + 0.5)
            new = clamp(new, min(near, far), max(near, far))
        old, passes = load_block(words, at, target.pitch), live
        if features & DEPTH_TESTED:
            passes &= fragment_operations.depth_passes(depth_range, new, old)
        if features & STENCILLED:
            old, live = fragment_operations.stencil_test(state, piece.is_back, old, live, passes)
        live &= passes
        if features & DEPTH_WRITTEN:
            old = where(live, (old & ~FARTHEST) | new, old)
        if features & (DEPTH_WRITTEN | STENCILLED):
            store_block(words, at, target.pitch, old)
        passed |= to_ints(live) << sample
    return passed


@inline
def _narrow(
    args: TileArgs, state: Record, piece: Record, features: int, color: Vec4, x: Ints, y: Ints, covered: Ints
) -> tuple[Vec4, Ints]:
    """Stipples, smoothing, the masks of samples and the alpha test."""
    alpha, samples = color[3], args.surface.samples
    if features & layout.SHAPED:
        share = fragments.coverage(args, state, piece, x, y)
        alpha, covered = alpha * share, where(share > 0.0, covered, 0)
    if features & layout.SAMPLES_MASKED:
        if state.sample_alpha_to_coverage:
            covered &= (to_ints(1) << to_ints(clamp(alpha, 0.0, 1.0) * samples + 0.5)) - 1
        if state.sample_coverage:
            kept = (1 << int(state.sample_coverage_value * samples + 0.5)) - 1
            covered &= ~kept if state.sample_coverage_invert else kept
        covered &= int(state.sample_mask_value) if state.sample_mask else -1
        alpha = to_floats(1.0) if state.sample_alpha_to_one else alpha
    if features & layout.ALPHA_TESTED:
        level, reference = to_ints(clamp(alpha, 0.0, 1.0) * 255.0 + 0.5), to_ints(int(state.alpha_test_ref * 255 + 0.5))
        covered = where(compare(int(state.alpha_test_func), level, reference), covered, 0)
    return (color[0], color[1], color[2], alpha), covered


@inline
def _write_targets(
    targets: Record,
    state: Record,
    program: Record,
    features: int,
    spot: Spot,
    color: Vec4,
    covered: Ints,
    memory: Invocations,
) -> None:
    drawn = int(state.drawn_targets)
    while drawn:
        target, buffer = targets[lowest_bit(drawn)], int(state.buffer_of_target[lowest_bit(drawn)])
        drawn &= drawn - 1
        if not target.storage or (features & PROGRAMMED and not program.colors >> buffer & 1):
            continue
        own = color
        if buffer and features & PROGRAMMED and not program.broadcasts:
            own = slots_from(memory.floats, abi.OUTPUTS + 4 * buffer)
        wanted = fragment_operations.features_of_buffer(state, target, buffer)
        if target.storage == layout.BYTES:
            fragment_operations.write_bytes(target, state, wanted, buffer, spot, own, covered, memory)
        else:
            fragment_operations.write_wide(target, state, wanted, buffer, spot, own, covered, memory)


@formula
def _within(box: Record, x: Floats, y: Floats) -> Mask:
    return (x >= box[0]) & (x - box[0] < box[2]) & (y >= box[1]) & (y - box[1] < box[3])  # type: ignore[no-any-return]


@kernel
def resolve_bytes(samples: NDArray[np.int32], out: NDArray[np.int32], next_word: NDArray[np.int64]) -> None:
    """The mean of four planes, two channels at a time."""
    while True:
        first = claim(next_word, 0, TILE * TILE)
        if first >= len(out):
            return
        for at in range(first, min(first + TILE * TILE, len(out)), LANES):
            even = odd = to_ints(0x20002)
            for sample in range(4):
                found = load(samples, sample * len(out) + at)
                even, odd = even + (found & 0xFF00FF), odd + ((found >> 8) & 0xFF00FF)
            store(out, at, ((even >> 2) & 0xFF00FF) | ((odd << 6) & -0xFF0100))
