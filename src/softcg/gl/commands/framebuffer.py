"""Operations on whole buffers (section 4.2)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.gl import constants as c
from softcg.gl.context import Context
from softcg.gl.entries import AT_ONCE, Unsigned, command
from softcg.gl.errors import invalid_enum, invalid_operation, invalid_value
from softcg.gl.state.framebuffer import BACK_BUFFER, DEPTH_BITS, FARTHEST, FRONT_BUFFER
from softcg.gl.state.variables import FIELDS

Region = tuple[slice, slice]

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
    x, y, width, height = map(int, gl.state.values(c.GL_SCISSOR_BOX))
    if not gl.state[c.GL_SCISSOR_TEST]:
        return slice(0, gl.framebuffer.height), slice(0, gl.framebuffer.width)
    return slice(max(y, 0), max(y + height, 0)), slice(max(x, 0), max(x + width, 0))


def write_bits(words: NDArray[np.uint32], values: int | NDArray[Any], bits: int) -> None:
    if bits == 0xFFFFFFFF:
        words[...] = values
    elif bits:
        words &= ~bits & 0xFFFFFFFF
        words |= values & bits


def stencil_bits(gl: Context) -> int:
    """Those of a word of the depth buffer that the stencil mask lets through."""
    return (gl.state.integer(c.GL_STENCIL_WRITEMASK) & 0xFF) << DEPTH_BITS


def _write_colors(gl: Context, region: Region, words: int | NDArray[np.uint32]) -> None:
    bits = sum(0xFF << 8 * channel for channel, on in enumerate(gl.state.values(c.GL_COLOR_WRITEMASK)) if on)
    drawn = int(gl.state.read(FIELDS["drawn_buffers"])[0])
    for index, colors in enumerate(gl.framebuffer.colors):
        if drawn >> index & 1:
            write_bits(colors[region], words if gl.framebuffer.has_alpha else words | 0xFF000000, bits)


@command()
def glClear(gl: Context, mask: Unsigned) -> None:
    state, framebuffer, region = gl.state, gl.framebuffer, scissored(gl)
    if mask & ~_ALL_BITS:
        raise invalid_value(f"{mask & ~_ALL_BITS:#x} names no buffer")
    if state[c.GL_RENDER_MODE] != c.GL_RENDER:
        return
    gl.finish()
    if mask & c.GL_COLOR_BUFFER_BIT:
        color = bytes(int(channel * 255 + 0.5) for channel in state.values(c.GL_COLOR_CLEAR_VALUE))
        _write_colors(gl, region, int.from_bytes(color, "little"))
    if mask & c.GL_ACCUM_BUFFER_BIT:
        framebuffer.accumulation[region] = state.values(c.GL_ACCUM_CLEAR_VALUE)

    bits = FARTHEST if mask & c.GL_DEPTH_BUFFER_BIT and state[c.GL_DEPTH_WRITEMASK] else 0
    stencil = (state.integer(c.GL_STENCIL_CLEAR_VALUE) & 0xFF) << DEPTH_BITS
    if mask & c.GL_STENCIL_BUFFER_BIT:
        bits |= stencil_bits(gl)
    elif bits and not framebuffer.has_stencil:
        bits = 0xFFFFFFFF
    depth = int(float(np.float32(state[c.GL_DEPTH_CLEAR_VALUE] * FARTHEST)) + 0.5)  # as fragments round theirs
    write_bits(framebuffer.depth_and_stencil[region], stencil | depth, bits)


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
        _write_colors(gl, region, colors.view(np.uint32)[..., 0])
    elif op == c.GL_MULT:
        total *= value
    elif op == c.GL_ADD:
        total += value
    else:
        total[...] = read_buffer(gl)[region] * np.float32(value / 255) + (total if op == c.GL_ACCUM else 0)
    np.clip(total, -1, 1, out=total)
