"""What the cover stage does with an opaque triangle: each sample keeps the nearest, and of equals the first."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.kernel.arithmetic import lowest_bit, maximum, to_floats, to_ints, where
from softcg.kernel.compiler import inline
from softcg.kernel.lanes import LANES, Ints
from softcg.kernel.memory import load, store, update
from softcg.raster import cover
from softcg.raster.bin import Bins
from softcg.raster.cover import AT_SAMPLE, BLOCK, BLOCKS_ACROSS, STEP_X, STEP_Y, TileBuffers, block_pixels
from softcg.raster.specks import cover_specks, pick_specks


class _Edge(NamedTuple):
    """Its function at the pixels of the tile's first block, and its steps from block to block."""

    at_first: Ints
    across: int
    down: int


@inline
def cover_opaque(bins: Bins, tile: int, pattern: NDArray[np.int32], end_id: int, buffers: TileBuffers) -> None:
    cover.cover_packets(bins, tile, pattern, (0, end_id), buffers, _keep_nearest, None, pick_specks, cover_specks)


@inline
def _keep_nearest(buffers: TileBuffers, which: int, samples: int, state: None) -> None:
    if samples == 1:  # a copy of its own, without the loop over samples
        _cover_triangle(buffers, which, 1)
    else:
        _cover_triangle(buffers, which, samples)


@inline
def _cover_triangle(buffers: TileBuffers, which: int, samples: int) -> None:
    """This is `evaluate_block` and `is_inside`, with all that a triangle's blocks share taken out of the loops."""
    edges, extent, plane = buffers.edges, buffers.extent, buffers.plane
    first, second, third = _edge(edges, 0, which), _edge(edges, 1, which), _edge(edges, 2, which)
    left, top, own_id = extent[cover.LEFT, which], extent[cover.TOP, which], to_ints(extent[cover.ID, which])
    slope_x, slope_y = plane[cover.SLOPE_X, which], plane[cover.SLOPE_Y, which]
    across, down = block_pixels()
    for row in range(top, extent[cover.BOTTOM, which] + 1):
        touched = cover.touched_blocks(buffers, which, row)
        whole = cover.blocks_inside(edges, which, row, cover.BLOCK_LOW) if cover.is_wide(extent, which) else 0
        rise_down = to_floats(down + (row - top) * BLOCK) * slope_y
        while touched:
            column = lowest_bit(touched)
            touched &= touched - 1
            rise = to_floats(across + (column - left) * BLOCK) * slope_x + rise_down
            for sample in range(samples):
                at = ((row * BLOCKS_ACROSS + column) * samples + sample) * LANES
                nearness, before = rise + plane[cover.NEARNESS + sample, which], load(buffers.nearness, at)
                if not (whole >> column) & 1:
                    signs = _value(first, column, row, edges[0, AT_SAMPLE + sample, which])
                    signs |= _value(second, column, row, edges[1, AT_SAMPLE + sample, which])
                    signs |= _value(third, column, row, edges[2, AT_SAMPLE + sample, which])
                    nearness = where(signs < 0, -np.inf, nearness)
                store(buffers.nearness, at, maximum(nearness, before))
                update(buffers.ids, at, nearness > before, own_id)


@inline
def _edge(edges: NDArray[np.int32], edge: int, which: int) -> _Edge:
    across, down = block_pixels()
    step_x, step_y = edges[edge, STEP_X, which], edges[edge, STEP_Y, which]
    return _Edge(across * step_x + down * step_y, step_x * BLOCK, step_y * BLOCK)


@inline
def _value(edge: _Edge, column: int, row: int, at_sample: int) -> Ints:
    return edge.at_first + (column * edge.across + row * edge.down + at_sample)
