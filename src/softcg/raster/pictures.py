"""From a tile's blocks into whole pictures."""

import numpy as np
from numpy.typing import NDArray

from softcg.images.colors import linear_levels
from softcg.kernel.arithmetic import lane, lane_index, maximum, minimum, to_floats, where
from softcg.kernel.compiler import inline
from softcg.kernel.formulas import formula
from softcg.kernel.lanes import LANES, Floats, Ints, Vec3
from softcg.kernel.memory import gather, load_block, store_block, store_where
from softcg.kernel.vectors import grey, largest, smallest, vec3
from softcg.raster.bin import TILE
from softcg.raster.cover import BLOCK, BLOCKS_ACROSS
from softcg.raster.job import Rgba
from softcg.shading.classic import Shaded
from softcg.shading.encoding import rgba_bytes

_LINEAR = linear_levels(255).astype(np.float32)


@inline
def finish_block(shaded: Shaded, color: Rgba, backdrop: NDArray[np.int32], left: int, top: int, block: int) -> Ints:
    """The bytes of a block, laid over the background."""
    behind, behind_alpha = vec3(color[0], color[1], color[2]), to_floats(color[3])
    if len(backdrop):
        column, row = _block_corner(left, top, block)
        behind, behind_alpha = _decode(
            _LINEAR, load_block(backdrop, row * backdrop.shape[1] + column, backdrop.shape[1])
        )
    return _over(shaded, behind, behind_alpha)


@formula
def _decode(linear: NDArray[np.float32], pixels: Ints) -> tuple[Vec3, Floats]:
    red, green, blue, alpha = ((pixels >> shift) & 255 for shift in (0, 8, 16, 24))
    return Vec3(gather(linear, red), gather(linear, green), gather(linear, blue)), to_floats(alpha) / 255.0


@formula
def _over(shaded: Shaded, behind: Vec3, behind_alpha: Floats) -> Ints:
    # One alpha cannot hold the tint of glass, so where nothing is behind, the page is taken to be white.
    clear = smallest(shaded.through)
    tint = (shaded.through - grey(clear)) * (1.0 - behind_alpha)
    color = shaded.added + shaded.through * behind * behind_alpha + tint
    alpha = minimum(maximum(1.0 - clear * (1.0 - behind_alpha), largest(color)), 1.0)
    # Dividing by alpha gives an edge pixel its surface's full colour, and so no dark fringe.
    return rgba_bytes(where(alpha > 0.0, color * (1.0 / alpha), behind), alpha)


@inline
def fill_tile(picture: NDArray[np.int32], left: int, top: int, value: Ints) -> None:
    height, width = picture.shape
    for row in range(top, min(top + TILE, height)):
        for column in range(left, min(left + TILE, width), LANES):
            store_where(picture, row * width + column, lane_index() < width - column, (value,))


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
