"""The second half of a frame: each tile is covered and resolved while it is in the cache."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.kernel.arithmetic import lane, lane_index, to_floats, to_ints
from softcg.kernel.compiler import inline, kernel
from softcg.kernel.lanes import LANES, Ints
from softcg.kernel.memory import claim, load, store_block, store_where
from softcg.kernel.vectors import vec3
from softcg.raster.bin import TILE, Bins
from softcg.raster.cover import BLOCK, BLOCKS_ACROSS, TileBuffers, cover_tile
from softcg.raster.draws import DrawList, View
from softcg.raster.resolve import BLOCKS, FragmentList, Style, blend_block, collect, over_background, shade_fragments
from softcg.raster.samples import Sampling
from softcg.shading.models import Lighting


class Targets(NamedTuple):
    """Whole pictures, (height, width). One that is not wanted is empty."""

    color: NDArray[np.int32]  # four bytes a pixel
    ids: NDArray[np.int32]  # of the primitive at each pixel's centre; -1 for none


@kernel
def draw_tiles(
    scene: DrawList,
    placements: NDArray[Any],
    view: View,
    bins: Bins,
    sampling: Sampling,
    lighting: Lighting,
    style: Style,
    targets: Targets,
    next_tile: NDArray[np.int64],
    buffers: TileBuffers,
    fragments: FragmentList,
) -> None:
    background = over_background(vec3(0.0, 0.0, 0.0), to_floats(0.0), style)
    farthest = -np.inf
    if view.far < np.inf:
        farthest = (view.nearness_offset + view.nearness_slope * view.far) / (view.far if view.perspective else 1.0)
    # The centre needs a pass of its own only where colour has other samples.
    passes = 2 if len(sampling.centre) and len(sampling.color) > 1 else 1

    while True:
        tile = claim(next_tile, 0, 1)
        if tile >= bins.first_entry.shape[1]:
            return
        left, top = tile % bins.tiles_across * TILE, tile // bins.tiles_across * TILE
        if _is_empty(bins, tile):
            _fill_tile(targets.color, left, top, background)
            _fill_tile(targets.ids, left, top, to_ints(-1))
            continue

        for index in range(passes):
            pattern = sampling.centre if index == 0 and len(sampling.centre) else sampling.color
            cover_tile(bins, tile, pattern, farthest, buffers)
            if index == 0 and len(sampling.centre):
                for block in range(BLOCKS):
                    _write_block(targets.ids, left, top, block, load(buffers.ids, block * LANES))

        if len(sampling.color):
            count = collect(buffers.ids, sampling.color, left, top, fragments)
            shade_fragments(scene, placements, view, lighting, style, fragments, count)
            layer = first = 0
            for block in range(BLOCKS):
                if fragments.layer_lanes[layer]:
                    pixels, layer, first = blend_block(fragments, layer, first, style)
                else:
                    pixels, layer = background, layer + 1
                _write_block(targets.color, left, top, block, pixels)


@inline
def _is_empty(bins: Bins, tile: int) -> bool:
    for slice_index in range(len(bins.first_entry)):  # noqa: SIM110 (kernels have no generators)
        if bins.first_entry[slice_index, tile] >= 0:
            return False
    return True


@inline
def _fill_tile(picture: NDArray[np.int32], left: int, top: int, value: Ints) -> None:
    height, width = picture.shape
    for row in range(top, min(top + TILE, height)):
        for column in range(left, min(left + TILE, width), LANES):
            store_where(picture, row * width + column, lane_index() < width - column, (value,))


@inline
def _write_block(picture: NDArray[np.int32], left: int, top: int, block: int, pixels: Ints) -> None:
    height, width = picture.shape
    column, row = left + block % BLOCKS_ACROSS * BLOCK, top + block // BLOCKS_ACROSS * BLOCK
    if column + BLOCK <= width and row + BLOCK <= height:
        store_block(picture, row * width + column, width, pixels)
    else:
        for down in range(min(BLOCK, height - row)):
            for across in range(min(BLOCK, width - column)):
                picture[row + down, column + across] = lane(pixels, down * BLOCK + across)
