"""The image of one level of a texture."""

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
