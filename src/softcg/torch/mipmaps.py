"""Mipmaps of a texture: each level is the mean of 2x2 texels of the one before. A side of 1 stays 1."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.kernel.compiler import kernel
from softcg.kernel.memory import claim
from softcg.torch.tensors import Shape, blank, checked, checked_table, eager, flat
from softcg.torch.threads import launch

NUMBERS_PER_TASK = 1 << 15


class Mipmaps(NamedTuple):
    """The levels after the first. Their gradients go to the texture that they are used with."""

    shape: tuple[int, ...]  # of that texture
    levels: list[Tensor]


@eager
def texture_construct_mip(tex: Tensor, max_mip_level: int | None = None, cube_mode: bool = False) -> Mipmaps:
    """For the `mip` argument of `texture`, which then need not build them at each call."""
    return mipmaps_of(checked_texture(tex, None, arguments.flag("cube_mode", cube_mode)), checked_level(max_mip_level))


def checked_level(max_mip_level: int | None) -> int | None:
    return None if max_mip_level is None else arguments.integer("max_mip_level", max_mip_level, 0)


def checked_texture(tex: object, batch: int | None, is_cube: bool) -> Tensor:
    if isinstance(tex, Tensor) and tex.ndim == 5 and not is_cube:
        raise ArgumentError("tex has five axes, as a cube map does: that needs boundary_mode='cube', or cube_mode=True")
    shape: Shape = (6, "side", "side", "channels") if is_cube else ("height", "width", "channels")
    texels = checked("tex", tex, ("batch", *shape))
    height, width = texels.shape[-3:-1]
    if not height * width or (is_cube and height != width):
        raise ArgumentError(f"tex cannot be {width}x{height}: it needs texels, and a cube's faces must be square")
    return checked_table("tex", texels, len(texels) if batch is None else batch, *shape)


def level_shapes(shape: tuple[int, ...], most: int | None) -> list[tuple[int, ...]]:
    """Of the levels after the first."""
    *outer, height, width, channels = shape
    shapes: list[tuple[int, ...]] = []
    while height * width > 1 and len(shapes) != most:
        if any(side > 1 and side % 2 for side in (height, width)):
            raise ArgumentError(
                f"mip level {len(shapes)} of tex is {width}x{height}, which cannot be halved: "
                f"give it sides that are powers of two, or max_mip_level={len(shapes)}"
            )
        height, width = max(height // 2, 1), max(width // 2, 1)
        shapes.append((*outer, height, width, channels))
    return shapes


def mipmaps_of(tex: Tensor, most: int | None) -> Mipmaps:
    levels = [tex, *(blank(*shape) for shape in level_shapes(tex.shape, most))]
    for fine, coarse in pairwise(levels):
        launch(halve, coarse.numel() // NUMBERS_PER_TASK, _Pair.of(flat(fine), flat(coarse), fine.shape))
    return Mipmaps(tuple(tex.shape), levels[1:])


def fold(gradients: list[NDArray[Any]]) -> None:
    """The transpose of `mipmaps_of`: the first level's gradient takes in those of all the others."""
    for fine, coarse in zip(gradients[-2::-1], gradients[:0:-1], strict=True):
        launch(spread, coarse.size // NUMBERS_PER_TASK, _Pair.of(fine.reshape(-1), coarse.reshape(-1), fine.shape))


class _Pair(NamedTuple):
    fine: NDArray[Any]
    coarse: NDArray[Any]
    channels: int
    columns: int  # of the coarse level
    right: int  # from a fine texel to its neighbours; 0 along a side of 1
    below: int

    @classmethod
    def of(cls, fine: NDArray[Any], coarse: NDArray[Any], shape: tuple[int, ...]) -> "_Pair":
        height, width, channels = shape[-3:]
        return cls(fine, coarse, channels, max(width // 2, 1), channels * (width > 1), width * channels * (height > 1))


@kernel
def halve(pair: _Pair, next_task: NDArray[np.int64]) -> None:
    fine, coarse, channels, columns, right, below = pair
    while True:
        row = claim(next_task, 0, 1)
        if row * columns * channels >= len(coarse):
            return
        for channel in range(channels):
            at = row * ((channels + right) * columns + below) + channel
            for to in range(row * columns * channels + channel, (row + 1) * columns * channels, channels):
                upper = fine[np.uint64(at)] + fine[np.uint64(at + right)]
                lower = fine[np.uint64(at + below)] + fine[np.uint64(at + below + right)]
                coarse[np.uint64(to)] = (upper + lower) * np.float32(0.25)
                at += 2 * channels


@kernel
def spread(pair: _Pair, next_task: NDArray[np.int64]) -> None:
    fine, coarse, channels, columns, right, below = pair
    while True:
        row = claim(next_task, 0, 1)
        if row * columns * channels >= len(coarse):
            return
        for channel in range(channels):
            to = row * ((channels + right) * columns + below) + channel
            for at in range(row * columns * channels + channel, (row + 1) * columns * channels, channels):
                share = coarse[np.uint64(at)] * np.float32(0.25)
                for step in (0, right, below, below + right):
                    fine[np.uint64(to + step)] += share
                to += 2 * channels
