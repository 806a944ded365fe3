"""Pixel rectangles and bitmaps: the raster position, and drawing, reading and copying there (2.13, 3.6, 3.7, 4.3)."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from inspect import Parameter, Signature
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.gl import constants as c
from softcg.gl import stream
from softcg.gl.client_memory import IMAGE_SUFFIXES, SUFFIXES, TYPES, as_fractions, first
from softcg.gl.commands.framebuffer import check_drawn, is_rasterizing, read_view, scissored, stencil_bits, write_bits
from softcg.gl.context import ENTRIES, Action, Context
from softcg.gl.conversions import answer
from softcg.gl.entries import AT_ONCE, UNPACKS, add_bare_entry, add_entry, add_sizeless_form, command, vector_form
from softcg.gl.errors import GLError, check_size, invalid_operation, invalid_value, look_up
from softcg.gl.names import name_of
from softcg.gl.pipeline import layout
from softcg.gl.pipeline import layout as pipeline
from softcg.gl.pipeline.texels import DEPTH_BITS, FARTHEST
from softcg.gl.pixels import (
    FORMATS,
    INTEGER_FORMATS,
    Layout,
    as_color_bytes,
    check_image_size,
    deliver_image,
    pack,
    pack_tightly,
    saturated,
    shaped_image,
    source_of,
    transfer_colors,
    transferred,
    unpack,
)
from softcg.gl.state import images
from softcg.gl.state.framebuffer import STENCIL_BUFFER
from softcg.gl.state.variables import FIELDS, GENERAL, LEVEL, REAL, UNIT_COUNT


def _raster_position(gl: Context, x: float, y: float, z: float = 0.0, w: float = 1.0) -> None:
    groups = gl.queue.shade_point(x, y, z, w)
    gl.state.set(c.GL_CURRENT_RASTER_POSITION_VALID, groups is not None)
    if groups is None:
        return
    secondary, fog = groups[layout.SECONDARY][:3], groups[layout.SPECIAL][3]
    if gl.state[c.GL_FOG_COORD_SRC] == c.GL_FRAGMENT_DEPTH:
        fog = math.hypot(*groups[layout.EYE][:3])
    position = (*groups[layout.WINDOW][:3], groups[layout.CLIP][3])
    _set(gl, position, groups[layout.COLOR], secondary, fog, groups[layout.TEXTURE : layout.FIXED_GROUPS])


def _window_position(gl: Context, x: float, y: float, z: float = 0.0) -> None:
    current, (near, far) = gl.queue.current(), gl.state.values(c.GL_DEPTH_RANGE)
    color, secondary = current[stream.COLOR : stream.SECONDARY_COLOR + 1].clip(0, 1).tolist()
    fog = current[stream.FOG_COORD, 0] if gl.state[c.GL_FOG_COORD_SRC] == c.GL_FOG_COORD else 0.0
    position = (x, y, near + (far - near) * (min(z, 1) if z > 0 else 0), 1)
    gl.state.set(c.GL_CURRENT_RASTER_POSITION_VALID, True)
    _set(gl, position, color, secondary[:3], fog, current[stream.TEXCOORD :].tolist())


def _set(
    gl: Context,
    position: Sequence[float],
    color: Sequence[float],
    secondary: Sequence[float],
    distance: float,
    coordinates: Sequence[Sequence[float]],
) -> None:
    state = gl.state
    state.set(c.GL_CURRENT_RASTER_POSITION, *position)
    state.set(c.GL_CURRENT_RASTER_COLOR, *color)
    state.set(c.GL_CURRENT_RASTER_DISTANCE, distance)
    state.write(FIELDS["raster_secondary_color"], secondary)
    for unit in range(UNIT_COUNT):
        state.write(GENERAL[c.GL_CURRENT_RASTER_TEXTURE_COORDS], coordinates[unit], unit)
    if state[c.GL_RENDER_MODE] == c.GL_SELECT:
        gl.selection.hit([position[2]])


def _add_forms(stem: str, function: Callable[..., None], size: int) -> None:
    def sized(gl: Context, *values: float) -> None:
        function(gl, *values)

    parameters = [Parameter(name, Parameter.POSITIONAL_ONLY, annotation=float) for name in ["gl", *"xyzw"[:size]]]
    sized.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    for suffix in "sifd":
        name = f"{stem}{size}{suffix}"
        add_entry(name, sized)
        add_bare_entry(f"{name}v", vector_form(f"{name}v", ENTRIES[name], size, suffix))


for _size in (2, 3, 4):
    _add_forms("glRasterPos", _raster_position, _size)
for _size in (2, 3):
    _add_forms("glWindowPos", _window_position, _size)
add_sizeless_form("glRasterPos", (2, 3, 4))


# The look-up tables of pixel transfer (section 3.6.3).

LONGEST = 65536


@command("fv uiv usv", UNPACKS)
def glPixelMap(gl: Context, map: int, mapsize: int, values: Any, *, suffix: str) -> Action:
    if not 1 <= mapsize <= LONGEST:
        raise invalid_value(f"a map has from 1 to {LONGEST} entries")
    look_up(gl.pixel_maps, map, "map")
    if map <= c.GL_PIXEL_MAP_I_TO_A and mapsize.bit_count() != 1:
        raise invalid_value("the size of a map of indices is a power of two")
    table = np.nan_to_num(first(mapsize, values, TYPES[SUFFIXES[suffix[:-1]]]))
    if map > c.GL_PIXEL_MAP_S_TO_S:
        table = np.clip(as_fractions(table), 0, 1)
    return partial(gl.pixel_maps.__setitem__, map, table.astype(np.float64))


@command("fv uiv usv", AT_ONCE)
def glGetPixelMap(gl: Context, map: int, values: Any = None, *, suffix: str) -> Any:
    return answer(look_up(gl.pixel_maps, map, "map"), suffix, values, LEVEL if map > c.GL_PIXEL_MAP_S_TO_S else REAL)


# Reading pixels (section 4.3.2).

MOST_PIXELS_BEYOND = 1 << 24  # of one read, more than the window has


def read_pixels(gl: Context, x: int, y: int, width: int, height: int, format: int) -> NDArray[Any]:
    """After pixel transfer. What lies outside the window reads as zero."""
    check_image_size(width, height)
    if width * height > math.prod(gl.read_framebuffer.size) + MOST_PIXELS_BEYOND:
        raise GLError(c.GL_OUT_OF_MEMORY, f"{width}x{height} pixels are far more than the framebuffer has")
    view = read_view(gl, format)
    own = view.image.format
    if format == c.GL_COLOR_INDEX or (format in INTEGER_FORMATS) != own.is_integer:
        raise invalid_operation(f"a buffer of {name_of(own.internal)} cannot be read as {name_of(format)}")
    if view.image.samples and gl.read_framebuffer is not gl.window:
        raise invalid_operation("a multisampled framebuffer is read by a blit into one that is not")
    gl.finish()
    words = gl.resolved(view)[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)]
    if words.shape[:2] != (height, width):
        inside, words = words, np.zeros((height, width, words.shape[2]), np.int32)
        if inside.size:
            words[max(-y, 0) :, max(-x, 0) :][: inside.shape[0], : inside.shape[1]] = inside
    values = images.decode(own, words)
    if own.storage == layout.DEPTH:
        return transferred(gl, values[..., int(format == c.GL_STENCIL_INDEX) :][..., : len(FORMATS[format])], format)
    if own.is_integer:
        return values
    values, clamping = transfer_colors(gl, values), gl.state[c.GL_CLAMP_READ_COLOR]
    return saturated(values) if clamping == c.GL_TRUE or (clamping and own.kind != c.GL_FLOAT) else values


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
    return deliver_image(gl, layout, read_pixels(gl, x, y, width, height, format), array, outputType)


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


# Drawing and copying pixels, and bitmaps (sections 3.6.4, 3.7 and 4.3.3).

_FIRST = GENERAL[c.GL_CURRENT_RASTER_COLOR].offset  # from here on, the raster state lies as a vertex does
_RASTER_VERTEX = slice(_FIRST, _FIRST + pipeline.IMAGE["vertex"].itemsize)
_COPIED = {c.GL_COLOR: c.GL_RGBA, c.GL_DEPTH: c.GL_DEPTH_COMPONENT, c.GL_STENCIL: c.GL_STENCIL_INDEX}
_STIPPLE = Layout(c.GL_COLOR_INDEX, c.GL_BITMAP, 32, 32)


@command(when=UNPACKS)
def glDrawPixels(gl: Context, width: int, height: int, format: int, type: int, pixels: Any) -> Action:
    check_image_size(width, height)
    pack_tightly(gl.state)
    components = unpack(gl.state, Layout(format, type, width, height), source_of(gl, pixels))

    def draw() -> None:
        if format in INTEGER_FORMATS:
            raise invalid_operation(f"{name_of(format)} cannot be drawn")
        _draw_pixels(gl, transferred(gl, components, format), format, c.GL_DRAW_PIXEL_TOKEN)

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
    right, top = map(min, (x + width, y + height), gl.read_framebuffer.size)
    values = read_pixels(gl, left, bottom, max(right - left, 0), max(top - bottom, 0), format)
    _draw_pixels(gl, values.copy(), format, c.GL_COPY_PIXEL_TOKEN, skipped=(left - x, bottom - y))


def _draw_pixels(gl: Context, values: NDArray[Any], format: int, token: int, skipped: tuple[int, int] = (0, 0)) -> None:
    check_drawn(gl, format)
    if not _is_drawn(gl, token) or not values.size:
        return
    x, y, z, _ = gl.state.values(c.GL_CURRENT_RASTER_POSITION)
    zoom = gl.state[c.GL_ZOOM_X], gl.state[c.GL_ZOOM_Y]
    corner = _floor(x + 0.5) + skipped[0] * zoom[0], _floor(y + 0.5) + skipped[1] * zoom[1], z
    if not all(0 < abs(factor) < math.inf for factor in zoom):
        return
    if format == c.GL_STENCIL_INDEX:
        _write_untested(gl, (values[..., 0] & 0xFF) << DEPTH_BITS, stencil_bits(gl), corner, zoom)
    elif format == c.GL_DEPTH_STENCIL:
        bits = stencil_bits(gl) | FARTHEST * bool(gl.state[c.GL_DEPTH_WRITEMASK])
        _write_untested(gl, images.encode(images.FORMATS[format], values)[..., 0], bits, corner, zoom)
    elif format == c.GL_DEPTH_COMPONENT:
        _queue(gl, pipeline.DEPTHS, (values[..., 0] * FARTHEST + 0.5).astype(np.int32), corner, zoom)
    else:
        words = np.ascontiguousarray(as_color_bytes(values)).view(np.int32)[..., 0]
        _queue(gl, pipeline.COLORS, words, corner, zoom)


def _write_untested(
    gl: Context, words: NDArray[Any], bits: int, corner: tuple[float, ...], zoom: tuple[float, float]
) -> None:
    """Pixels that have stencil values pass no test but the scissor's."""
    gl.finish()
    view, places, picks = gl.draw_framebuffer.view(STENCIL_BUFFER), [], []
    assert view
    for axis, allowed in enumerate(scissored(gl)):
        window = np.arange(allowed.start, allowed.stop)
        with np.errstate(over="ignore"):
            source = np.floor((window + 0.5 - corner[1 - axis]) / zoom[1 - axis])
        inside = (source >= 0) & (source < words.shape[axis])
        places.append(window[inside])
        picks.append(source[inside].astype(np.intp))
    block = view.samples[:, *np.ix_(*places), 0]
    write_bits(block, words[np.ix_(*picks)], bits)
    view.samples[:, *np.ix_(*places), 0] = block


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
    return is_rasterizing(gl)


def _queue(
    gl: Context, kind: int, words: NDArray[np.int32], corner: tuple[float, ...], zoom: tuple[float, float]
) -> None:
    gl.prepare(uses_program=False)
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
