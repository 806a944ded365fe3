"""An image made ready for sampling: linear light, at every size down to one texel."""

import itertools
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.arguments import read_only
from softcg.images.colors import linear_levels
from softcg.kernel.arithmetic import clamp, lane_index, maximum, minimum, sqrt, to_doubles, to_floats, to_ints
from softcg.kernel.compiler import formula, inline, kernel
from softcg.kernel.lanes import LANES, Floats, Ints
from softcg.kernel.memory import gather, gather_pairs, gather_rows, store_where
from softcg.kernel.pool import share_out

# What an image holds. Weighted colour is multiplied by alpha while it is filtered, so that the hidden
# colour of clear texels cannot fringe the rest. The alpha of normals becomes the deviation of their slopes.
DATA, COLOR, WEIGHTED_COLOR, NORMALS = range(4)

TEXELS_PER_TASK = 1 << 16

Words = NDArray[np.int32]
Means = NDArray[np.float32]
Texel = tuple[Any, ...]  # lanes of red, green, blue and alpha


class Mipmaps(NamedTuple):
    """Each level has a border of one texel, so that a bilinear lookup never has to wrap.

    Texels are 16-bit linear RGBA: filtering needs no decoding, and every 8-bit sRGB value survives.
    """

    texels: NDArray[np.int32]  # a row for each texel: red | green << 16, and blue | alpha << 16
    levels: NDArray[np.int32]  # a row for each level: its first texel, width, height, and texels per row


class _Level(NamedTuple):
    start: int
    width: int
    height: int
    pitch: int


def build_mipmaps(
    pixels: NDArray[Any],
    encoding: int,
    repeats: tuple[bool, bool],
    all_levels: bool,
    threads: int = 1,
    *,
    like_gl: bool = False,
) -> Mipmaps:
    """`repeats` says, for u and for v, whether the far side lies beyond an edge, or the edge itself.

    `like_gl` halves an odd side by bilinear lookups, as drivers do, and not by area.
    """
    sizes = [pixels.shape[:2]]
    while (all_levels and sizes[-1] != (1, 1)) or (encoding == NORMALS and len(sizes) == 1):
        sizes.append((max(sizes[-1][0] // 2, 1), max(sizes[-1][1] // 2, 1)))
    starts = np.cumsum([0] + [(height + 2) * (width + 2) for height, width in sizes]).tolist()
    texels = np.empty((starts[-1], 2), np.int32)
    levels = [_Level(start, width, height, width + 2) for start, (height, width) in zip(starts, sizes, strict=False)]

    def by_rows(level: _Level, write: Callable[..., None], *arguments: object) -> None:
        step = 1 + TEXELS_PER_TASK // level.width
        bands = [(top, min(top + step, level.height)) for top in range(0, level.height, step)]
        share_out(len(bands), lambda: lambda band: write(texels, level, *bands[band], *arguments), threads)

    words = read_only(pixels.reshape(-1).view(np.int32))
    by_rows(levels[0], _linearize, words, pixels.itemsize, encoding, _linear_table(pixels.itemsize))
    means = np.empty((0, 4), np.float32)
    for finer, level in itertools.pairwise(levels):
        source, means = means, np.empty((level.width * level.height, 4), np.float32)
        by_rows(level, _downsample, finer, source, means, (encoding == NORMALS, like_gl))
    if encoding == NORMALS:
        columns = np.arange(levels[0].width, dtype=np.int64) * levels[1].width // levels[0].width
        by_rows(levels[0], _inherit_deviation, levels[1], columns.astype(np.int32))

    levels = levels[: 1 if not all_levels or sizes[0] == (1, 1) else None]
    for start, _, height, pitch in levels:
        bordered = texels[start : start + (height + 2) * pitch].reshape(height + 2, pitch, 2)
        bordered[:, [0, -1]] = bordered[:, [-2, 1] if repeats[0] else [1, -2]]
        bordered[[0, -1]] = bordered[[-2, 1] if repeats[1] else [1, -2]]
    return Mipmaps(texels[: starts[len(levels)]], np.array(levels, np.int32))


@cache
def _linear_table(depth: int) -> NDArray[np.int32]:
    return np.rint(linear_levels(256**depth - 1) * 65535).astype(np.int32)


@kernel
def _linearize(
    texels: Words, level: _Level, top: int, bottom: int, pixels: Words, depth: int, encoding: int, linear: Words
) -> None:
    """`depth` is the bytes of a channel. The alpha of normals holds their length, until `_toksvig` has used it."""
    scale = 257 if depth == 1 else 1
    for y in range(top, bottom):
        for left in range(0, level.width, LANES):
            at = minimum(lane_index() + left, level.width - 1) + y * level.width
            r, g, b, a = _bytes(gather(pixels, at)) if depth == 1 else _halves(gather_pairs(pixels, at))
            if encoding in (COLOR, WEIGHTED_COLOR):
                r, g, b, a = gather(linear, r), gather(linear, g), gather(linear, b), a * scale
            else:
                r, g, b, a = r * scale, g * scale, b * scale, a * scale
            if encoding == WEIGHTED_COLOR:
                r, g, b = _weighted(r, a), _weighted(g, a), _weighted(b, a)
            elif encoding == NORMALS:
                a = _rounded(_length((to_floats(r), to_floats(g), to_floats(b))))
            _store(texels, level, left, y, (r, g, b, a))


@kernel
def _downsample(
    texels: Words,
    level: _Level,
    top: int,
    bottom: int,
    finer: _Level,
    source: Means,
    means: Means,
    flags: tuple[bool, bool],
) -> None:
    """Each texel is the mean of the area that it covers. `source` and `means` are the two levels before rounding."""
    is_normal, like_gl = flags
    for y in range(top, bottom):
        for left in range(0, level.width, LANES):
            x = minimum(lane_index() + left, level.width - 1)
            mean = _nothing()
            for across in range(_taps(finer.width)):
                column = _nothing()
                for down in range(_taps(finer.height)):
                    if len(source):
                        texel = gather_rows(source, x * 2 + ((2 * y + down) * finer.width + across))
                    else:
                        texel = _as_floats(_halves(gather_pairs(texels, x * 2 + _place(finer, across, 2 * y + down))))
                    column = _plus(column, texel, _weight(finer.height, to_ints(y), down, like_gl))
                mean = _plus(mean, _over(column, finer.height), _weight(finer.width, x, across, like_gl))
            mean = _over(mean, finer.width)
            store_where(means, y * level.width + left, lane_index() < level.width - left, mean)
            alpha = _toksvig(mean) if is_normal else mean[3]
            _store(texels, level, left, y, (_rounded(mean[0]), _rounded(mean[1]), _rounded(mean[2]), _rounded(alpha)))


@kernel
def _inherit_deviation(texels: Words, level: _Level, top: int, bottom: int, coarser: _Level, columns: Words) -> None:
    """One normal has no deviation, but a lookup mixes it with its neighbours. So it takes that of the next level."""
    for y in range(top, bottom):
        own, above = _place(level, 0, y), _place(coarser, 0, y * coarser.height // level.height)
        for x in range(level.width):
            texels[own + x, 1] = (texels[own + x, 1] & 0xFFFF) | (texels[above + columns[x], 1] & ~0xFFFF)


@inline
def _place(level: _Level, x: int, y: int) -> int:
    return level.start + (y + 1) * level.pitch + x + 1


@inline
def _store(texels: Words, level: _Level, left: int, y: int, texel: Texel) -> None:
    words = texel[0] | (texel[1] << 16), texel[2] | (texel[3] << 16)
    store_where(texels, _place(level, left, y), lane_index() < level.width - left, words)


@inline
def _taps(count: int) -> int:
    """An odd count puts parts of three texels into each new one."""
    return min(count, 2 + count % 2)


@inline
def _weight(count: int, index: Ints, tap: int, like_gl: bool) -> Floats:
    """Before `_over` divides it."""
    if count % 2 == 0 or count == 1:
        return to_floats(1.0)
    if like_gl:
        return maximum(1.0 - abs((to_floats(index) + 0.5) / (count // 2) + (0.5 - tap)), 0.0) * count
    return to_floats(count // 2 - index if tap == 0 else to_ints(count // 2) if tap == 1 else index + 1)


@inline
def _over(texel: Texel, count: int) -> Texel:
    if count % 2 == 0:
        return _plus(_nothing(), texel, to_floats(0.5))
    return texel[0] / count, texel[1] / count, texel[2] / count, texel[3] / count


@formula
def _nothing() -> Texel:
    return (to_floats(0.0),) * 4


@formula
def _plus(total: Texel, texel: Texel, weight: Floats) -> Texel:
    return tuple(so_far + channel * weight for so_far, channel in zip(total, texel, strict=True))


@formula
def _bytes(words: Ints) -> Texel:
    return tuple((words >> shift) & 0xFF for shift in (0, 8, 16, 24))


@formula
def _halves(words: tuple[Ints, Ints]) -> Texel:
    return tuple((each >> shift) & 0xFFFF for each in words for shift in (0, 16))


@formula
def _as_floats(texel: Texel) -> Texel:
    return tuple(map(to_floats, texel))


@formula
def _rounded(values: Floats) -> Ints:
    """To the nearest, and ties to even: a float32 of 2^23 has no fraction."""
    return to_ints(values + 8388608.0 - 8388608.0)


@formula
def _weighted(channel: Ints, alpha: Ints) -> Ints:
    return to_ints((to_doubles(channel) * to_doubles(alpha) + 32767.0) / 65535.0)


@formula
def _length(normal: tuple[Floats, ...]) -> Floats:
    x, y, z = (each - 32767.5 for each in normal[:3])
    return sqrt(x * x + y * y + z * z)


@formula
def _toksvig(mean: tuple[Floats, ...]) -> Floats:
    """Normals that disagree have a mean that is shorter than they are (Toksvig, 2005)."""
    variance = (mean[3] - 1.0) / maximum(_length(mean), 1.0) - 1.0  # less what rounding the lengths may add
    return sqrt(clamp(variance, 0.0, 1.0)) * 65535.0
