"""Reading pixels (section 4.3.2)."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.gl import constants as c
from softcg.gl.client_memory import IMAGE_SUFFIXES
from softcg.gl.commands.framebuffer import check_buffer, read_buffer
from softcg.gl.context import Context
from softcg.gl.entries import AT_ONCE, add_entry, command
from softcg.gl.errors import GLError, check_size, invalid_operation
from softcg.gl.pixels import transfer
from softcg.gl.pixels.storage import Layout, check_image_size
from softcg.gl.state.framebuffer import DEPTH_BITS, FARTHEST

MOST_PIXELS_BEYOND = 1 << 24  # of one read, more than the window has


def read_pixels(gl: Context, x: int, y: int, width: int, height: int, format: int) -> NDArray[Any]:
    """After pixel transfer. What lies outside the window reads as zero."""
    check_image_size(width, height)
    if width * height > math.prod(gl.size) + MOST_PIXELS_BEYOND:
        raise GLError(c.GL_OUT_OF_MEMORY, f"{width}x{height} pixels are far more than the window has")
    check_buffer(gl, format)
    if format == c.GL_COLOR_INDEX:
        raise invalid_operation("the context holds colours, not indices")
    gl.finish()
    is_color = format not in (c.GL_DEPTH_COMPONENT, c.GL_STENCIL_INDEX)
    source: NDArray[Any] = read_buffer(gl) if is_color else gl.framebuffer.depth_and_stencil[..., None]
    values = source[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)]
    if values.shape[:2] != (height, width):
        inside, values = values, np.zeros((height, width, source.shape[2]), source.dtype)
        if inside.size:
            values[max(-y, 0) :, max(-x, 0) :][: inside.shape[0], : inside.shape[1]] = inside
    if is_color:
        return transfer.transfer_colors(gl, values)
    if format == c.GL_STENCIL_INDEX:
        return transfer.transfer_stencil(gl, values >> DEPTH_BITS)
    return transfer.transfer_depths(gl, (values & FARTHEST) / FARTHEST)


@command(when=AT_ONCE)
def glReadPixels(
    gl: Context,
    x: int,
    y: int,
    width: int,
    height: int,
    format: int,
    type: int,
    array: Any = None,
    outputType: Any = bytes,
) -> Any:
    check_size(width, height)
    layout = Layout(format, type, width, height)
    layout.check()
    return transfer.deliver_image(gl, layout, read_pixels(gl, x, y, width, height, format), array, outputType)


def _add_typed_form(suffix: str, given_type: int) -> None:
    def read(
        gl: Context,
        x: int,
        y: int,
        width: int,
        height: int,
        format: int,
        type: int = given_type,
        array: Any = None,
        outputType: Any = bytes,
    ) -> Any:
        return glReadPixels(gl, x, y, width, height, format, type, array, outputType)

    add_entry(f"glReadPixels{suffix}", read, AT_ONCE)


for _each in IMAGE_SUFFIXES.items():
    _add_typed_form(*_each)
