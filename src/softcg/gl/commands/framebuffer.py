"""Operations on whole buffers (OpenGL 3.3, sections 4.2 and 4.3.3): choosing, clearing, accumulating and blitting."""

from collections.abc import Sequence
from functools import lru_cache, partial
from struct import Struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.gl import constants as c
from softcg.gl.client_memory import SUFFIXES, TYPES, first
from softcg.gl.context import Action, Context
from softcg.gl.conversions import Unsigned
from softcg.gl.entries import AT_ONCE, UNPACKS, command
from softcg.gl.errors import invalid_enum, invalid_operation, invalid_value
from softcg.gl.names import name_of
from softcg.gl.pipeline.layout import BYTES, DEPTH
from softcg.gl.pipeline.texels import DEPTH_BITS, FARTHEST
from softcg.gl.state.framebuffer import DEPTH_BUFFER, STENCIL_BUFFER, Framebuffer, View
from softcg.gl.state.images import CHANNELS, Format, decode, encode
from softcg.gl.state.objects import listed_names
from softcg.gl.state.variables import DRAW_BUFFER_COUNT, FIELDS
from softcg.images.colors import linear_from_srgb, srgb_from_linear

Region = tuple[slice, slice]

_CLEAR_HEAD, _WORDS = Struct("5q"), Struct("4I")  # see `pipeline.layout`
_BLITTED = c.GL_COLOR_BUFFER_BIT | c.GL_DEPTH_BUFFER_BIT | c.GL_STENCIL_BUFFER_BIT


def _places(framebuffer: Framebuffer, name: int) -> int:
    if name not in range(c.GL_FRONT_LEFT, c.GL_AUX3 + 1) and not 0 <= name - c.GL_COLOR_ATTACHMENT0 < 32:
        raise invalid_enum("buffer", name)
    if not (places := framebuffer.places_of(name)):
        raise invalid_operation(
            f"{f'framebuffer {framebuffer.name}' if framebuffer.name else 'the window'} has no {name_of(name)}"
        )
    return places


@command()
def glDrawBuffer(gl: Context, buf: int) -> None:
    if buf != c.GL_NONE:
        _places(gl.draw_framebuffer, buf)
    gl.set_draw_buffers([buf] + [c.GL_NONE] * (DRAW_BUFFER_COUNT - 1))


@command(when=UNPACKS)
def glDrawBuffers(gl: Context, n: Any, bufs: Any = None) -> Action:
    names = listed_names(n, bufs)

    def choose() -> None:
        if len(names) > DRAW_BUFFER_COUNT:
            raise invalid_value(f"there are at most {DRAW_BUFFER_COUNT} draw buffers")
        places = [_places(gl.draw_framebuffer, name) for name in names if name != c.GL_NONE]
        if sum(places).bit_count() != len(places):
            raise invalid_operation("each draw buffer must be one buffer, and another one")
        gl.set_draw_buffers(names + [c.GL_NONE] * (DRAW_BUFFER_COUNT - len(names)))

    return choose


@command()
def glReadBuffer(gl: Context, src: int) -> None:
    if src != c.GL_NONE:
        _places(gl.read_framebuffer, src)
    gl.state.set(c.GL_READ_BUFFER, src)


def _read_place(gl: Context) -> int:
    """-1 for GL_NONE."""
    places = gl.read_framebuffer.places_of(gl.state.integer(c.GL_READ_BUFFER))
    return (places & -places).bit_length() - 1


def read_view(gl: Context, format: int) -> View:
    """What reading pixels of this format starts from."""
    framebuffer = gl.read_framebuffer
    framebuffer.check()
    wanted = _PLACES.get(format, [_read_place(gl)])
    if not all(views := [framebuffer.view(place) for place in wanted]):
        raise invalid_operation("the framebuffer has no such buffer, or the read buffer is GL_NONE")
    return views[0]  # type: ignore[return-value]


_PLACES = {
    c.GL_DEPTH_COMPONENT: [DEPTH_BUFFER],
    c.GL_STENCIL_INDEX: [STENCIL_BUFFER],
    c.GL_DEPTH_STENCIL: [DEPTH_BUFFER, STENCIL_BUFFER],
}


def check_drawn(gl: Context, format: int) -> None:
    if not all(map(gl.draw_framebuffer.view, _PLACES.get(format, ()))):
        raise invalid_operation("the framebuffer has no such buffer")


def drawn_places(gl: Context, buffer: int | None = None) -> list[tuple[int, int]]:
    """The colour attachments that are drawn to, or those of one draw buffer, each with its draw buffer."""
    drawn, buffers = int(gl.state.read(FIELDS["drawn_targets"])[0]), gl.state.read(FIELDS["buffer_of_target"])
    places = (place for place in gl.draw_framebuffer.attachments if drawn >> place & 1)
    return [(place, int(buffers[place])) for place in places if buffer in (None, buffers[place])]


@command(when=AT_ONCE)
def glFlush(gl: Context) -> None:
    gl.finish()


@command(when=AT_ONCE)
def glFinish(gl: Context) -> None:
    gl.finish()


def _is_skipped(gl: Context) -> bool:
    """By conditional rendering."""
    return bool(gl.state.read(FIELDS["is_skipped"])[0])


def is_rasterizing(gl: Context) -> bool:
    return gl.state[c.GL_RENDER_MODE] == c.GL_RENDER and not (gl.state[c.GL_RASTERIZER_DISCARD] or _is_skipped(gl))


def scissored(gl: Context) -> Region:
    """The rows and the columns that may be written."""
    columns, rows = size = gl.surface()[1:3]
    x, y, width, height = map(int, gl.state.values(c.GL_SCISSOR_BOX)) if gl.state[c.GL_SCISSOR_TEST] else (0, 0, *size)
    return slice(max(y, 0), max(min(y + height, rows), 0)), slice(max(x, 0), max(min(x + width, columns), 0))


def write_bits(words: NDArray[np.int32], values: NDArray[Any], bits: Any) -> None:
    words ^= (words ^ values.astype(np.int32)) & np.array(bits).astype(np.int32)


def stencil_bits(gl: Context) -> int:
    """Those of a word of the depth buffer that the stencil mask lets through."""
    return (gl.state.integer(c.GL_STENCIL_WRITEMASK) & 0xFF) << DEPTH_BITS


@lru_cache(256)
def _color_bits(format: Format, is_written: Sequence[float]) -> bytes:
    """Those of a texel's words that may be written."""
    channels = (bool(on) and CHANNELS[format.base] >> channel & 1 for channel, on in enumerate(is_written))
    return b"".join(bytes([255 * on]) * format.storage for on in channels)


# Clearing


@lru_cache(256)
def _color_words(format: Format, color: Sequence[float], is_encoded: bool) -> bytes:
    values = np.nan_to_num(np.array(color))
    if is_encoded and format.is_srgb:
        values[:3] = srgb_from_linear(values[:3].clip(0, 1))
    return encode(format, values).tobytes()


def _is_ready_to_clear(gl: Context) -> bool:
    gl.surface()
    if not is_rasterizing(gl):
        return False
    if gl.queue.has_primitives or not gl.queue.can_take():
        gl.finish()
    return True


def _queue_clear(gl: Context, place: int, words: bytes, bits: bytes) -> None:
    rows, columns = scissored(gl)
    head = _CLEAR_HEAD.pack(columns.start, rows.start, columns.stop, rows.stop, place)
    gl.queue.add_clear(head + words.ljust(16, b"\0") + bits.ljust(16, b"\0"))


def _clear_colors(gl: Context, color: Sequence[float], buffer: int | None = None) -> None:
    for place, own in drawn_places(gl, buffer):
        format = gl.draw_framebuffer.attachments[place].image.format  # type: ignore[union-attr]
        words = _color_words(format, color, bool(gl.state[c.GL_FRAMEBUFFER_SRGB]))
        bits = _color_bits(format, gl.state.read(FIELDS["color_writemask"], own))
        is_whole = bits == _color_bits(format, (1, 1, 1, 1))  # then nothing need be read
        _queue_clear(gl, place, words, b"\xff" * len(bits) if is_whole else bits)


def _clear_depth_and_stencil(gl: Context, depth: float | None, stencil: int | None) -> None:
    surface = gl.surface()
    bits = FARTHEST if depth is not None and surface.has_depth and gl.state[c.GL_DEPTH_WRITEMASK] else 0
    bits |= stencil_bits(gl) if stencil is not None and surface.has_stencil else 0
    if bits == FARTHEST and not any(image.format.has_stencil for image in gl.draw_framebuffer.images):
        bits = 0xFFFFFFFF
    within = min(depth, 1.0) if depth and depth > 0 else 0.0
    word = int(float(np.float32(within * FARTHEST)) + 0.5) | ((stencil or 0) & 0xFF) << DEPTH_BITS  # as fragments round
    if bits:
        _queue_clear(gl, DEPTH_BUFFER, _WORDS.pack(word, 0, 0, 0), _WORDS.pack(bits, 0, 0, 0))


@command()
def glClear(gl: Context, mask: Unsigned) -> None:
    state = gl.state
    if unknown := mask & ~(_BLITTED | c.GL_ACCUM_BUFFER_BIT):
        raise invalid_value(f"{unknown:#x} names no buffer")
    if not _is_ready_to_clear(gl):
        return
    if mask & c.GL_ACCUM_BUFFER_BIT and gl.draw_framebuffer is gl.window:
        gl.window.accumulation[scissored(gl)] = state.values(c.GL_ACCUM_CLEAR_VALUE)
    if mask & c.GL_COLOR_BUFFER_BIT:
        _clear_colors(gl, state.read(FIELDS["unclamped_clear_value"]))
    depth = state[c.GL_DEPTH_CLEAR_VALUE] if mask & c.GL_DEPTH_BUFFER_BIT else None
    stencil = state.integer(c.GL_STENCIL_CLEAR_VALUE) if mask & c.GL_STENCIL_BUFFER_BIT else None
    _clear_depth_and_stencil(gl, depth, stencil)


@command("fv iv uiv", UNPACKS)
def glClearBuffer(gl: Context, buffer: int, drawbuffer: int, value: Any, *, suffix: str) -> Action:
    if buffer not in (c.GL_COLOR, {"fv": c.GL_DEPTH, "iv": c.GL_STENCIL}.get(suffix)):
        raise invalid_enum("buffer", buffer)
    values = first(4 if buffer == c.GL_COLOR else 1, value, TYPES[SUFFIXES[suffix[:-1]]]).tolist()
    if buffer == c.GL_COLOR:
        return partial(_clear_buffer, gl, drawbuffer, tuple(values), None, None)
    return partial(
        _clear_buffer, gl, drawbuffer, None, *((values[0], None) if buffer == c.GL_DEPTH else (None, values[0]))
    )


@command()
def glClearBufferfi(gl: Context, buffer: int, drawbuffer: int, depth: float, stencil: int) -> None:
    if buffer != c.GL_DEPTH_STENCIL:
        raise invalid_enum("buffer", buffer)
    _clear_buffer(gl, drawbuffer, None, depth, stencil)


def _clear_buffer(
    gl: Context, index: int, color: Sequence[float] | None, depth: float | None, stencil: int | None
) -> None:
    if not 0 <= index < (DRAW_BUFFER_COUNT if color else 1):
        raise invalid_value(f"there is no draw buffer {index}")
    if _is_ready_to_clear(gl):
        _clear_colors(gl, color, index) if color else _clear_depth_and_stencil(gl, depth, stencil)


@command()
def glAccum(gl: Context, op: int, value: float) -> None:
    if op not in range(c.GL_ACCUM, c.GL_ADD + 1):
        raise invalid_enum("operation", op)
    if not gl.draw_framebuffer is gl.read_framebuffer is gl.window:
        raise invalid_operation("only the window has an accumulation buffer")
    if gl.state[c.GL_RENDER_MODE] != c.GL_RENDER:
        return
    gl.finish()
    region = scissored(gl)
    total, value = gl.window.accumulation[region], min(value, 1e30) if value > -1e30 else -1e30
    if op == c.GL_RETURN:
        for place, buffer in drawn_places(gl):
            image = gl.window.images[place]
            bits = np.frombuffer(_color_bits(image.format, gl.state.read(FIELDS["color_writemask"], buffer)), np.int32)
            write_bits(image.texels[:, *region], encode(image.format, total * value), bits)
    elif op == c.GL_MULT:
        total *= value
    elif op == c.GL_ADD:
        total += value
    else:
        colors = gl.resolved(read_view(gl, c.GL_RGBA)).view(np.uint8)[region]
        total[...] = colors * np.float32(value / 255) + (total if op == c.GL_ACCUM else 0)
    np.clip(total, -1, 1, out=total)


# Blitting


@command()
def glBlitFramebuffer(
    gl: Context,
    srcX0: int,
    srcY0: int,
    srcX1: int,
    srcY1: int,
    dstX0: int,
    dstY0: int,
    dstX1: int,
    dstY1: int,
    mask: Unsigned,
    filter: int,
) -> None:
    if mask & ~_BLITTED:
        raise invalid_value(f"{mask & ~_BLITTED:#x} names no buffer that can be copied")
    if filter not in (c.GL_NEAREST, c.GL_LINEAR):
        raise invalid_enum("filter", filter)
    source, target, (rows, columns) = gl.read_framebuffer, gl.draw_framebuffer, scissored(gl)
    source.check()
    copies = _copies(gl, mask, filter)
    sizes = (abs(srcX1 - srcX0), abs(srcY1 - srcY0)), (abs(dstX1 - dstX0), abs(dstY1 - dstY0))
    if (source.samples or target.samples) and sizes[0] != sizes[1]:
        raise invalid_operation("a blit from or to a multisampled framebuffer cannot scale")
    gl.finish()
    rows, y = _blitted(srcY0, srcY1, dstY0, dstY1, rows, source.size[1])
    columns, x = _blitted(srcX0, srcX1, dstX0, dstX1, columns, source.size[0])
    is_srgb = bool(gl.state[c.GL_FRAMEBUFFER_SRGB])
    for old, new, bits in copies if len(x) and len(y) and not _is_skipped(gl) else ():
        formats = old.image.format, new.image.format
        planes = old.samples if new.image.samples else [_resolved(gl, old, is_srgb)]
        for sample, plane in enumerate(planes):
            words = _resampled(plane, *formats, x, y, filter == c.GL_LINEAR, is_srgb)
            written = new.samples[sample :: len(planes), rows, columns]
            if bits is None:
                written[...] = words
            else:
                write_bits(written, words, bits)


def _copies(gl: Context, mask: int, filter: int) -> list[tuple[View, View, int | None]]:
    """Each source with its target, and the bits to write if not all. A buffer that one side lacks is left out."""
    places: list[tuple[int, int, int | None]] = []
    if mask & c.GL_COLOR_BUFFER_BIT:
        places += [(_read_place(gl), place, None) for place, _ in drawn_places(gl)]
    if mask & c.GL_DEPTH_BUFFER_BIT:
        places.append((DEPTH_BUFFER, DEPTH_BUFFER, FARTHEST))
    if mask & c.GL_STENCIL_BUFFER_BIT:
        places.append((STENCIL_BUFFER, STENCIL_BUFFER, ~FARTHEST))
    views = [(gl.read_framebuffer.view(old), gl.draw_framebuffer.view(new), bits) for old, new, bits in places]
    copies = [(old, new, bits) for old, new, bits in views if old and new]
    formats = [(old.image.format, new.image.format) for old, new, _ in copies]
    if any(old.kind != new.kind and (old.is_integer or new.is_integer) for old, new in formats):
        raise invalid_operation("integers are copied only to integers, and signed ones only to signed ones")
    if filter == c.GL_LINEAR and (mask & ~c.GL_COLOR_BUFFER_BIT or any(old.is_integer for old, _ in formats)):
        raise invalid_operation("integers, depths and stencil values are copied with GL_NEAREST")
    return copies


def _resolved(gl: Context, view: View, is_srgb: bool) -> NDArray[np.int32]:
    """With sRGB, the mean is taken in linear light, which matters only where the samples differ."""
    words, format, samples = gl.resolved(view), view.image.format, view.samples
    if is_srgb and format.is_srgb and len(samples) > 1:
        is_edge = (samples[1:] != samples[0]).any(axis=(0, 3))
        values = decode(format, np.ascontiguousarray(samples[:, is_edge])) / np.float32(255)
        colors = srgb_from_linear(linear_from_srgb(values[..., :3]).mean(axis=0))
        words[is_edge] = encode(format, np.column_stack([colors, values[..., 3].mean(axis=0)]))
    return words


def _blitted(
    source: int, source_end: int, start: int, end: int, allowed: slice, size: int
) -> tuple[slice, NDArray[Any]]:
    """Along one axis: the pixels that are written, and where in the source their centres are."""
    pixels = np.arange(max(min(start, end), allowed.start), min(max(start, end), allowed.stop))
    places = source + (pixels + 0.5 - start) * (source_end - source) / ((end - start) or 1)
    is_inside = (places >= 0) & (places < size) & (source != source_end)
    pixels = pixels[is_inside]
    return slice(pixels[0], pixels[-1] + 1) if len(pixels) else slice(0), places[is_inside]


def _resampled(
    words: NDArray[np.int32],
    format: Format,
    wanted: Format,
    x: NDArray[Any],
    y: NDArray[Any],
    is_linear: bool,
    is_srgb: bool,
) -> NDArray[np.int32]:
    if all(np.array_equal(places, np.arange(len(places)) + int(places[0]) + 0.5) for places in (x, y)):
        words, is_linear = words[int(y[0]) :, int(x[0]) :][: len(y), : len(x)], False
    elif not is_linear:
        words = words.take(y.astype(np.intp), axis=0).take(x.astype(np.intp), axis=1)
    in_light = is_srgb and (is_linear or format.is_srgb != wanted.is_srgb)
    if format.storage == DEPTH or (format[1:4] == wanted[1:4] and not (is_linear or in_light)):
        return words
    values = decode(format, words)
    if format.storage == BYTES and (is_linear or in_light):
        values = values / np.float32(255)
    if in_light and format.is_srgb:
        values[..., :3] = linear_from_srgb(values[..., :3])
    for axis, places in enumerate((y, x) if is_linear else ()):
        below = np.floor(places - 0.5).astype(np.intp)
        share = np.expand_dims((places - 0.5 - below).astype(np.float32), (1 - axis, 2))
        values = values.take(below, axis, mode="clip") * (1 - share) + values.take(below + 1, axis, mode="clip") * share
    if in_light and wanted.is_srgb:
        values = np.concatenate([srgb_from_linear(values[..., :3].clip(0, 1)), values[..., 3:]], axis=-1)
    return encode(wanted, values)
