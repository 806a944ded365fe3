"""From a tile's blocks into whole pictures."""

import numpy as np
from numpy.typing import NDArray

from softcg.images.colors import Rgba
from softcg.kernel.arithmetic import lane, lane_index, to_floats
from softcg.kernel.compiler import inline
from softcg.kernel.lanes import LANES, Ints
from softcg.kernel.memory import load_block, store_block, store_where
from softcg.kernel.vectors import vec3
from softcg.raster.bin import TILE
from softcg.raster.cover import BLOCK, BLOCKS_ACROSS
from softcg.shading.background import decoded, over
from softcg.shading.shaded import Shaded


@inline
def finish_block(shaded: Shaded, color: Rgba, backdrop: NDArray[np.int32], left: int, top: int, block: int) -> Ints:
    """The bytes of a block, laid over the background."""
    behind, behind_alpha = vec3(color[0], color[1], color[2]), to_floats(color[3])
    if len(backdrop):
        column, row = _block_corner(left, top, block)
        behind, behind_alpha = decoded(load_block(backdrop, row * backdrop.shape[1] + column, backdrop.shape[1]))
    return over(shaded, behind, behind_alpha)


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
