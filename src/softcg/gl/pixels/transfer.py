"""Pixel transfer: scale, bias and maps, and the conversions on either side of them.

Colours are (height, width, 4): bytes while nothing has touched them, and otherwise floats from 0 to 1.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.gl import constants as c
from softcg.gl.client_memory import as_fractions
from softcg.gl.context import Context
from softcg.gl.pixels.storage import FORMATS, INDEX_FORMATS, LUMINANCE, PACKINGS, Layout, pack, pack_tightly

Array = NDArray[Any]

_SCALES = (c.GL_RED_SCALE, c.GL_GREEN_SCALE, c.GL_BLUE_SCALE, c.GL_ALPHA_SCALE)
_BIASES = (c.GL_RED_BIAS, c.GL_GREEN_BIAS, c.GL_BLUE_BIAS, c.GL_ALPHA_BIAS)


def colors_from(gl: Context, components: Array, format: int) -> Array:
    """From what `unpack` gives."""
    if format == c.GL_COLOR_INDEX:
        indices = _shifted(gl, components[..., 0])
        tables = (gl.pixel_maps[c.GL_PIXEL_MAP_I_TO_R + channel] for channel in range(4))
        return np.stack([table[indices & (len(table) - 1)] for table in tables], axis=-1)
    if components.dtype != np.uint8:
        components = as_fractions(components)
    if format == c.GL_RGBA:
        return transfer_colors(gl, components)
    colors = np.zeros((*components.shape[:2], 4), components.dtype)
    colors[..., 3] = 255 if components.dtype == np.uint8 else 1
    for index, channel in enumerate(FORMATS[format]):
        for each in range(3) if channel == LUMINANCE else (channel,):
            colors[..., each] = components[..., index]
    return transfer_colors(gl, colors)


def transfer_colors(gl: Context, colors: Array) -> Array:
    scales, biases = [gl.state[name] for name in _SCALES], [gl.state[name] for name in _BIASES]
    if colors.dtype == np.uint8 and scales == [1] * 4 and not any(biases) and not gl.state[c.GL_MAP_COLOR]:
        return colors
    colors = _scaled(as_fractions(colors), scales, biases)
    if gl.state[c.GL_MAP_COLOR]:
        for channel in range(4):
            table = gl.pixel_maps[c.GL_PIXEL_MAP_R_TO_R + channel]
            colors[..., channel] = table[np.rint(colors[..., channel] * (len(table) - 1)).astype(np.intp)]
    return colors


def transfer_depths(gl: Context, depths: Array) -> Array:
    return _scaled(as_fractions(depths), [gl.state[c.GL_DEPTH_SCALE]], [gl.state[c.GL_DEPTH_BIAS]])


def transfer_stencil(gl: Context, values: Array) -> Array:
    indices, table = _shifted(gl, values), gl.pixel_maps[c.GL_PIXEL_MAP_S_TO_S]
    return _whole(table[indices & (len(table) - 1)]) if gl.state[c.GL_MAP_STENCIL] else indices


def as_color_bytes(colors: Array) -> NDArray[np.uint8]:
    return colors if colors.dtype == np.uint8 else (colors * 255 + 0.5).astype(np.uint8)


def deliver_image(gl: Context, layout: Layout, values: Array, out: Any, output_type: Any) -> Any:
    """Colours, depths or indices, in `out`; or else as PyOpenGL returns them, with the width first in the shape."""
    elements = _elements(layout, values)
    if out is not None:
        pack(gl.state, layout, elements, out)
        return out
    pack_tightly(gl.state)
    if layout.type == c.GL_BITMAP:
        return np.packbits(elements[..., 0] & 1, axis=1)
    if layout.type == c.GL_UNSIGNED_BYTE and output_type is bytes:
        return elements.tobytes()
    shape = (layout.width, layout.height, layout.elements)
    return np.array(elements, order="C").reshape(shape if layout.elements > 1 else shape[:2])


def _elements(layout: Layout, values: Array) -> Array:
    dtype, channels = layout.dtype, FORMATS[layout.format]
    if layout.format in INDEX_FORMATS:
        return (values & np.iinfo(dtype).max if dtype.kind == "i" else values).astype(dtype)
    if LUMINANCE in channels:
        values = as_fractions(values)
        values = np.concatenate([values, np.minimum(values[..., :3].sum(axis=-1, keepdims=True), 1)], axis=-1)
    values = values[..., : len(channels)] if channels == tuple(range(len(channels))) else values[..., channels]
    if layout.type in PACKINGS:
        shifts, masks = PACKINGS[layout.type]
        fields = np.rint(as_fractions(values) * masks).astype(np.int64) << shifts
        return fields.sum(axis=-1, keepdims=True).astype(dtype)  # type: ignore[no-any-return]
    if values.dtype == dtype:
        return values
    fractions = as_fractions(values).astype(np.float64)
    return (fractions if dtype.kind == "f" else np.floor(fractions * np.iinfo(dtype).max + 0.5)).astype(dtype)


def _scaled(values: Array, scales: list[float], biases: list[float]) -> Array:
    """Clamped, which makes 0 of NaN too."""
    with np.errstate(all="ignore"):
        return np.minimum(np.fmax(values * scales + biases, 0), 1)


def _shifted(gl: Context, indices: Array) -> Array:
    shift = max(min(gl.state.integer(c.GL_INDEX_SHIFT), 31), -32)
    shifted = _whole(indices) << shift if shift > 0 else _whole(indices) >> -shift
    return shifted + gl.state.integer(c.GL_INDEX_OFFSET)


def _whole(values: Array) -> Array:
    return np.clip(np.nan_to_num(values.astype(np.float64)), -(2**32), 2**32).astype(np.int64)
