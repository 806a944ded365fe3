"""Drawing and copying pixels, and bitmaps (sections 3.6.4, 3.7 and 4.3.3)."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.gl import constants as c
from softcg.gl.client_memory import IMAGE_SUFFIXES
from softcg.gl.commands.framebuffer import check_buffer, scissored, stencil_bits, write_bits
from softcg.gl.commands.reading import read_pixels
from softcg.gl.context import Context
from softcg.gl.entries import AT_ONCE, UNPACKS, Action, add_entry, command
from softcg.gl.errors import check_size, look_up
from softcg.gl.pipeline import layout as pipeline
from softcg.gl.pixels import transfer
from softcg.gl.pixels.storage import Layout, check_image_size, pack, pack_tightly, shaped_image, unpack
from softcg.gl.state.framebuffer import DEPTH_BITS, FARTHEST
from softcg.gl.state.variables import FIELDS, GENERAL

_FIRST = GENERAL[c.GL_CURRENT_RASTER_COLOR].offset  # from here on, the raster state lies as a vertex does
_RASTER_VERTEX = slice(_FIRST, _FIRST + pipeline.IMAGE["vertex"].itemsize)
_COPIED = {c.GL_COLOR: c.GL_RGBA, c.GL_DEPTH: c.GL_DEPTH_COMPONENT, c.GL_STENCIL: c.GL_STENCIL_INDEX}
_STIPPLE = Layout(c.GL_COLOR_INDEX, c.GL_BITMAP, 32, 32)


@command(when=UNPACKS)
def glDrawPixels(gl: Context, width: int, height: int, format: int, type: int, pixels: Any) -> Action:
    check_image_size(width, height)
    pack_tightly(gl.state)
    components = unpack(gl.state, Layout(format, type, width, height), pixels)

    def draw() -> None:
        check_buffer(gl, format)
        convert = {c.GL_DEPTH_COMPONENT: transfer.transfer_depths, c.GL_STENCIL_INDEX: transfer.transfer_stencil}
        values = convert[format](gl, components) if format in convert else transfer.colors_from(gl, components, format)
        _draw_pixels(gl, values, format, c.GL_DRAW_PIXEL_TOKEN)

    return draw


def _draw_shaped_pixels(gl: Context, format: int, pixels: Any, *, type: int) -> Action:
    values, width, height = shaped_image(pixels, type)
    return glDrawPixels(gl, width, height, format, type, values)


for _suffix, _type in IMAGE_SUFFIXES.items():
    add_entry(f"glDrawPixels{_suffix}", partial(_draw_shaped_pixels, type=_type), UNPACKS)


@command()
def glCopyPixels(gl: Context, x: int, y: int, width: int, height: int, type: int) -> None:
    """What lies outside the window is undefined, and is not copied."""
    check_size(width, height)
    format, left, bottom = look_up(_COPIED, type, "type"), max(x, 0), max(y, 0)
    right, top = min(x + width, gl.size[0]), min(y + height, gl.size[1])
    values = read_pixels(gl, left, bottom, max(right - left, 0), max(top - bottom, 0), format)
    _draw_pixels(gl, values.copy(), format, c.GL_COPY_PIXEL_TOKEN, skipped=(left - x, bottom - y))


def _draw_pixels(gl: Context, values: NDArray[Any], format: int, token: int, skipped: tuple[int, int] = (0, 0)) -> None:
    if not _is_drawn(gl, token) or not values.size:
        return
    x, y, z, _ = gl.state.values(c.GL_CURRENT_RASTER_POSITION)
    zoom = gl.state[c.GL_ZOOM_X], gl.state[c.GL_ZOOM_Y]
    corner = _floor(x + 0.5) + skipped[0] * zoom[0], _floor(y + 0.5) + skipped[1] * zoom[1], z
    if not all(0 < abs(factor) < math.inf for factor in zoom):
        return
    if format == c.GL_STENCIL_INDEX:
        _write_stencil(gl, values[..., 0], corner, zoom)
    elif format == c.GL_DEPTH_COMPONENT:
        _queue(gl, pipeline.DEPTHS, (values[..., 0] * FARTHEST + 0.5).astype(np.int32), corner, zoom)
    else:
        words = np.ascontiguousarray(transfer.as_color_bytes(values)).view(np.int32)[..., 0]
        _queue(gl, pipeline.COLORS, words, corner, zoom)


def _write_stencil(gl: Context, values: NDArray[Any], corner: tuple[float, ...], zoom: tuple[float, float]) -> None:
    """These pixels pass no test but the scissor's."""
    gl.finish()
    words, places, picks = gl.framebuffer.depth_and_stencil, [], []
    for axis, allowed in enumerate(scissored(gl)):
        window = np.arange(words.shape[axis])[allowed]
        with np.errstate(over="ignore"):
            source = np.floor((window + 0.5 - corner[1 - axis]) / zoom[1 - axis])
        inside = (source >= 0) & (source < values.shape[axis])
        places.append(window[inside])
        picks.append(source[inside].astype(np.intp))
    block = words[np.ix_(*places)]
    write_bits(block, (values[np.ix_(*picks)] & 0xFF).astype(np.uint32) << DEPTH_BITS, stencil_bits(gl))
    words[np.ix_(*places)] = block


@command(when=UNPACKS)
def glBitmap(
    gl: Context, width: int, height: int, xorig: float, yorig: float, xmove: float, ymove: float, bitmap: Any
) -> Action:
    check_image_size(width, height)
    layout = Layout(c.GL_COLOR_INDEX, c.GL_BITMAP, width, height if bitmap is not None else 0)
    bits = unpack(gl.state, layout, bitmap)[..., 0].astype(np.int32)
    return partial(draw_bitmap, gl, bits, (xorig, yorig), (xmove, ymove))


def draw_bitmap(gl: Context, bits: NDArray[np.int32], origin: tuple[float, float], move: tuple[float, float]) -> None:
    """`bits` is (height, width), from the bottom row up."""
    x, y, z, w = gl.state.values(c.GL_CURRENT_RASTER_POSITION)
    if _is_drawn(gl, c.GL_BITMAP_TOKEN) and bits.size:
        # The transformation may leave a whole number just short.
        _queue(gl, pipeline.BITMAP, bits, (_floor(x - origin[0] + 1e-4), _floor(y - origin[1] + 1e-4), z), (1, 1))
    if gl.state[c.GL_CURRENT_RASTER_POSITION_VALID]:
        gl.state.set(c.GL_CURRENT_RASTER_POSITION, x + move[0], y + move[1], z, w)


def _is_drawn(gl: Context, token: int) -> bool:
    state = gl.state
    if not state[c.GL_CURRENT_RASTER_POSITION_VALID]:
        return False
    mode = state[c.GL_RENDER_MODE]
    if mode == c.GL_FEEDBACK:
        gl.finish()
        names = (c.GL_CURRENT_RASTER_POSITION, c.GL_CURRENT_RASTER_COLOR, c.GL_CURRENT_RASTER_TEXTURE_COORDS)
        gl.selection.feed_back(token, np.array([[value for name in names for value in state.read(GENERAL[name])]]))
    return mode == c.GL_RENDER


def _queue(
    gl: Context, kind: int, words: NDArray[np.int32], corner: tuple[float, ...], zoom: tuple[float, float]
) -> None:
    gl.prepare()
    gl.queue.add_image(pipeline.image_record(kind, words, corner, zoom, gl.state.memory[_RASTER_VERTEX]), words)


def _floor(place: float) -> float:
    return math.floor(place) if abs(place) < 1e9 else 1e9


@command(when=UNPACKS)
def glPolygonStipple(gl: Context, mask: Any) -> Action:
    rows = np.packbits(unpack(gl.state, _STIPPLE, mask)[..., 0], axis=1, bitorder="little").view("<u4")
    return partial(gl.state.write, FIELDS["stipple_rows"], rows.ravel().tolist())


@command("- ub", AT_ONCE)
def glGetPolygonStipple(gl: Context, mask: Any = None) -> Any:
    rows = np.array(gl.state.read(FIELDS["stipple_rows"]), "<u4")
    bits = np.unpackbits(rows.view(np.uint8), bitorder="little").reshape(32, 32, 1)
    if mask is None:
        return np.packbits(bits)
    pack(gl.state, _STIPPLE, bits, mask)
    return mask
