"""Operations on whole buffers (section 4.2)."""

from struct import Struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.gl import constants as c
from softcg.gl.context import Context
from softcg.gl.conversions import Unsigned
from softcg.gl.entries import AT_ONCE, command
from softcg.gl.errors import invalid_enum, invalid_operation, invalid_value
from softcg.gl.state.framebuffer import BACK_BUFFER, DEPTH_BITS, FARTHEST, FRONT_BUFFER
from softcg.gl.state.variables import FIELDS

Region = tuple[slice, slice]

_CLEAR = Struct("10q")  # see `pipeline.layout`
_FRONT, _BACK = 1 << FRONT_BUFFER, 1 << BACK_BUFFER
_BUFFERS = {c.GL_FRONT: _FRONT, c.GL_FRONT_LEFT: _FRONT, c.GL_BACK: _BACK, c.GL_BACK_LEFT: _BACK}
_BUFFERS |= dict.fromkeys((c.GL_LEFT, c.GL_FRONT_AND_BACK), _FRONT | _BACK)
_ALL_BITS = c.GL_COLOR_BUFFER_BIT | c.GL_DEPTH_BUFFER_BIT | c.GL_STENCIL_BUFFER_BIT | c.GL_ACCUM_BUFFER_BIT


def _buffers_named(gl: Context, name: int) -> int:
    if name not in range(c.GL_FRONT_LEFT, c.GL_AUX3 + 1):
        raise invalid_enum("buffer", name)
    bits = _BUFFERS.get(name, 0) & (_FRONT | _BACK * gl.framebuffer.double_buffered)
    if not bits:
        raise invalid_operation("the context has no such buffer")
    return bits


@command()
def glDrawBuffer(gl: Context, buf: int) -> None:
    gl.state.write(FIELDS["drawn_buffers"], [0 if buf == c.GL_NONE else _buffers_named(gl, buf)])
    gl.state.set(c.GL_DRAW_BUFFER, buf)


@command()
def glReadBuffer(gl: Context, src: int) -> None:
    if src != c.GL_NONE:
        _buffers_named(gl, src)
    gl.state.set(c.GL_READ_BUFFER, src)


def read_buffer(gl: Context) -> NDArray[np.uint8]:
    """The RGBA bytes that reading starts from."""
    name = gl.state.integer(c.GL_READ_BUFFER)
    if name == c.GL_NONE:
        raise invalid_operation("the read buffer is GL_NONE")
    return gl.framebuffer.channels[BACK_BUFFER if _BUFFERS[name] == _BACK else FRONT_BUFFER]  # type: ignore


@command(when=AT_ONCE)
def glFlush(gl: Context) -> None:
    gl.finish()


@command(when=AT_ONCE)
def glFinish(gl: Context) -> None:
    gl.finish()


def scissored(gl: Context) -> Region:
    """The rows and the columns of the window that may be written."""
    columns, rows = gl.size
    x, y, width, height = (
        map(int, gl.state.values(c.GL_SCISSOR_BOX)) if gl.state[c.GL_SCISSOR_TEST] else (0, 0, *gl.size)
    )
    return slice(max(y, 0), max(min(y + height, rows), 0)), slice(max(x, 0), max(min(x + width, columns), 0))


def write_bits(words: NDArray[np.uint32], values: NDArray[Any], bits: int) -> None:
    words ^= (words ^ values) & bits


def stencil_bits(gl: Context) -> int:
    """Those of a word of the depth buffer that the stencil mask lets through."""
    return (gl.state.integer(c.GL_STENCIL_WRITEMASK) & 0xFF) << DEPTH_BITS


def _color_bits(gl: Context) -> list[int]:
    """Those of a word of the front and of the back buffer that may be written."""
    masks = bytes([255 if on else 0 for on in gl.state.values(c.GL_COLOR_WRITEMASK)])
    drawn = int(gl.state.read(FIELDS["drawn_buffers"])[0])
    return [int.from_bytes(masks, "little") if drawn & buffer else 0 for buffer in (_FRONT, _BACK)]


def _missing_alpha(gl: Context) -> int:
    return 0 if gl.framebuffer.has_alpha else 0xFF000000


@command()
def glClear(gl: Context, mask: Unsigned) -> None:
    state, (rows, columns) = gl.state, scissored(gl)
    if mask & ~_ALL_BITS:
        raise invalid_value(f"{mask & ~_ALL_BITS:#x} names no buffer")
    if state[c.GL_RENDER_MODE] != c.GL_RENDER:
        return
    if gl.queue.has_primitives or gl.queue.is_full():
        gl.finish()
    if mask & c.GL_ACCUM_BUFFER_BIT:
        gl.framebuffer.accumulation[rows, columns] = state.values(c.GL_ACCUM_CLEAR_VALUE)

    channels = bytes([int(channel * 255 + 0.5) for channel in state.values(c.GL_COLOR_CLEAR_VALUE)])
    color = int.from_bytes(channels, "little") | _missing_alpha(gl)
    depth = int(float(np.float32(state[c.GL_DEPTH_CLEAR_VALUE] * FARTHEST)) + 0.5)  # as fragments round theirs
    stencil = (state.integer(c.GL_STENCIL_CLEAR_VALUE) & 0xFF) << DEPTH_BITS
    color_bits = _color_bits(gl) if mask & c.GL_COLOR_BUFFER_BIT else [0, 0]
    depth_bits = FARTHEST if mask & c.GL_DEPTH_BUFFER_BIT and state[c.GL_DEPTH_WRITEMASK] else 0
    depth_bits |= stencil_bits(gl) if mask & c.GL_STENCIL_BUFFER_BIT else 0
    box = columns.start, rows.start, columns.stop, rows.stop
    gl.queue.add_clear(_CLEAR.pack(*box, color, color, stencil | depth, *color_bits, depth_bits))


@command()
def glAccum(gl: Context, op: int, value: float) -> None:
    if op not in range(c.GL_ACCUM, c.GL_ADD + 1):
        raise invalid_enum("operation", op)
    if gl.state[c.GL_RENDER_MODE] != c.GL_RENDER:
        return
    gl.finish()
    region = scissored(gl)
    total, value = gl.framebuffer.accumulation[region], min(value, 1e30) if value > -1e30 else -1e30
    if op == c.GL_RETURN:
        colors = (np.clip(total * value, 0, 1) * 255 + 0.5).astype(np.uint8)
        for words, bits in zip(gl.framebuffer.colors, _color_bits(gl), strict=False):
            write_bits(words[region], colors.view(np.uint32)[..., 0] | _missing_alpha(gl), bits)
    elif op == c.GL_MULT:
        total *= value
    elif op == c.GL_ADD:
        total += value
    else:
        total[...] = read_buffer(gl)[region] * np.float32(value / 255) + (total if op == c.GL_ACCUM else 0)
    np.clip(total, -1, 1, out=total)


def check_buffer(gl: Context, format: int) -> None:
    has = {c.GL_DEPTH_COMPONENT: gl.framebuffer.has_depth, c.GL_STENCIL_INDEX: gl.framebuffer.has_stencil}
    if not has.get(format, True):
        raise invalid_operation("the context has no such buffer")
