"""The cover stage for triangles of a few pixels, for which a block would be nearly all waste.

Here each lane is a triangle, and all sixteen step through their own boxes together. The samples and the
depths are exactly those that `cover` would give.
"""

import numpy as np
from numpy.typing import NDArray

from softcg.kernel.arithmetic import (
    count_bits,
    highest,
    lane_bits,
    lane_index,
    mask_from_bits,
    maximum,
    to_floats,
    to_ints,
    where,
)
from softcg.kernel.compiler import inline
from softcg.kernel.formulas import formula
from softcg.kernel.lanes import Ints
from softcg.kernel.memory import store, store_compressed
from softcg.raster.bin import Box, ScreenTriangle, subpixel_box
from softcg.raster.cover import BLOCK, TileBuffers, is_small, owns_edge, sample_nearness, slot_of, small_plane
from softcg.raster.samples import SAMPLE_BITS
from softcg.raster.transform import SUBPIXEL_BITS, Screen

# The most columns and rows of pixels, with one sample and with several. And fewer triangles are not worth a sweep.
WIDEST, WIDEST_SAMPLED, FEWEST = 6, 3, 3


@inline
def pick_specks(triangles: ScreenTriangle, pixels: Box, live: int, samples: int) -> int:
    longer = maximum(pixels.right - pixels.left, pixels.bottom - pixels.top)
    picked = live & lane_bits(
        is_small(subpixel_box(triangles)) & (longer < (WIDEST if samples == 1 else WIDEST_SAMPLED))
    )
    return picked if count_bits(picked) >= FEWEST else 0


@inline
def cover_specks(
    triangles: ScreenTriangle, ids: Ints, pixels: Box, picked: int, pattern: NDArray[np.int32], buffers: TileBuffers
) -> None:
    """The depth test, for opaque triangles."""
    columns = where(mask_from_bits(picked), pixels.right - pixels.left, -1)
    rows = where(mask_from_bits(picked), pixels.bottom - pixels.top, -1)
    first_column, first_row = pixels.left & -BLOCK, pixels.top & -BLOCK
    slope_x, slope_y, at_corner = small_plane(triangles, first_column, first_row)
    a, b, c = triangles
    ab, bc, ca = _edge(a, b, pixels), _edge(b, c, pixels), _edge(c, a, pixels)
    store(buffers.speck_ids, 0, ids)

    for sample in range(len(pattern)):
        nearness = sample_nearness(at_corner, slope_x, slope_y, pattern[sample, 0], pattern[sample, 1])
        count, y = 0, pattern[sample, 1] << (SUBPIXEL_BITS - SAMPLE_BITS)
        for down in range(highest(rows) + 1):
            x, row = pattern[sample, 0] << (SUBPIXEL_BITS - SAMPLE_BITS), pixels.top + down
            first, second, third = _value(ab, x, y), _value(bc, x, y), _value(ca, x, y)
            for across in range(highest(columns) + 1):
                covered, column = (
                    (first | second | third | (columns - across) | (rows - down)) >= 0,
                    pixels.left + across,
                )
                rise = to_floats(column - first_column) * slope_x + to_floats(row - first_row) * slope_y
                store_compressed(buffers.speck_nearness, count, rise + nearness, covered)
                store_compressed(
                    buffers.speck_slots,
                    count,
                    (slot_of(column, row, len(pattern), sample) << 4) | lane_index(),
                    covered,
                )
                count += count_bits(lane_bits(covered))
                first, second, third = first + ab[3], second + bc[3], third + ca[3]
            y += 1 << SUBPIXEL_BITS
        _keep_nearest(buffers, count)


@formula
def _edge(p: Screen, q: Screen, pixels: Box) -> tuple[Ints, Ints, Ints, Ints]:
    """The function at the box's first pixel, A, B, and its step to the next pixel. All are small."""
    step_x, step_y = p.y - q.y, q.x - p.x
    at_first = step_x * ((pixels.left << SUBPIXEL_BITS) - p.x) + step_y * ((pixels.top << SUBPIXEL_BITS) - p.y)
    return at_first - to_ints(~owns_edge(step_x, step_y)), step_x, step_y, step_x << SUBPIXEL_BITS


@formula
def _value(edge: tuple[Ints, Ints, Ints, Ints], x: int, y: int) -> Ints:
    return edge[0] + edge[1] * x + edge[2] * y


@inline
def _keep_nearest(buffers: TileBuffers, count: int) -> None:
    for index in range(count):
        slot, own_id = np.uint32(buffers.speck_slots[index] >> 4), buffers.speck_ids[buffers.speck_slots[index] & 15]
        nearness, before, before_id = buffers.speck_nearness[index], buffers.nearness[slot], buffers.ids[slot]
        # Ids do not come in order here, so a tie has to be settled by them.
        wins = (nearness > before) | ((nearness == before) & (own_id < before_id))
        buffers.nearness[slot] = max(nearness, before)
        buffers.ids[slot] = before_id ^ ((before_id ^ own_id) & -np.int32(wins))  # a branch would be a coin toss
