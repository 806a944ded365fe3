"""The levels of a texture: their formats, their texels, and how the smaller ones are generated."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.gl import constants as c

FULL = 0xFFFF  # a channel's 1.0

# For each base format, where its red, green, blue and alpha come from: a channel of the image, 4 for 0 or 5 for 1.
_CHANNELS = {
    c.GL_ALPHA: (4, 4, 4, 3),
    c.GL_LUMINANCE: (0, 0, 0, 5),
    c.GL_LUMINANCE_ALPHA: (0, 0, 0, 3),
    c.GL_INTENSITY: (0, 0, 0, 0),
    c.GL_RGB: (0, 1, 2, 5),
    c.GL_RGBA: (0, 1, 2, 3),
}


_SIZED = re.compile(
    r"GL_(?:COMPRESSED_)?(ALPHA|LUMINANCE|INTENSITY|RGBA?|DEPTH_COMPONENT)\d*(?:_(ALPHA|A)\d*)?",
)


def _base_formats() -> dict[int, int]:
    """By internal format. Every size is kept at sixteen bits a channel."""
    bases = {1: c.GL_LUMINANCE, 2: c.GL_LUMINANCE_ALPHA, 3: c.GL_RGB, 4: c.GL_RGBA, c.GL_R3_G3_B2: c.GL_RGB}
    for name, value in vars(c).items():
        if match := _SIZED.fullmatch(name):
            bases[value] = getattr(c, f"GL_{match[1]}" + {None: "", "A": "A", "ALPHA": "_ALPHA"}[match[2]])
    return bases


BASE_FORMATS = _base_formats()


class Level(NamedTuple):
    """Texels are four uint16, or for depth two float32 that are the same. They include the border."""

    texels: NDArray[Any]
    internal_format: int
    base_format: int
    border: int
    size: tuple[int, int]  # without the border


def as_texels(values: NDArray[Any], base_format: int) -> NDArray[Any]:
    """From RGBA as bytes or as floats from 0 to 1; or from depths, in the first channel."""
    if base_format == c.GL_DEPTH_COMPONENT:
        return np.repeat(values[..., :1].astype(np.float32), 2, axis=-1)
    texels = values * np.uint16(257) if values.dtype == np.uint8 else (values * FULL + 0.5).astype(np.uint16)
    for channel, source in enumerate(_CHANNELS[base_format]):
        if source != channel:
            texels[..., channel] = texels[..., source] if source < 4 else FULL * (source - 4)
    return texels  # type: ignore[no-any-return]


def smaller_levels(level: Level, sizes: Iterable[tuple[int, int]]) -> Iterator[Level]:
    """Each is filtered from the one before, and its border repeats its edge."""
    (width, height), dtype = level.size, level.texels.dtype
    side, top = level.border, (len(level.texels) - height) // 2
    texels = level.texels[top:, side:][:height, :width].astype(np.float32)
    for size in sizes:
        texels = _shrunk(_shrunk(texels, size[1]).swapaxes(0, 1), size[0]).swapaxes(0, 1)
        rounded = (texels + 0.5 * (dtype == np.uint16)).astype(dtype, order="C")
        yield level._replace(texels=np.pad(rounded, ((top, top), (side, side), (0, 0)), "edge"), size=size)


def _shrunk(rows: NDArray[np.float32], count: int) -> NDArray[np.float32]:
    """A linear filter at the centres of the new rows, which for half as many is the mean of each two."""
    places = (np.arange(count) + 0.5) * len(rows) / count - 0.5
    below = places.astype(np.intp)
    share = (places - below).astype(np.float32)[:, None, None]
    return rows[below] * (1 - share) + rows[np.minimum(below + 1, len(rows) - 1)] * share
