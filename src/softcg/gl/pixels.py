"""Images between the memory of a program and OpenGL (sections 3.6 and 4.3).

First pixel storage: formats, types and the glPixelStore modes. Then pixel transfer.
"""

import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.arguments import MAX_PICTURE_SIDE
from softcg.gl import constants as c
from softcg.gl.client_memory import TYPES, as_array, as_bytes, as_fractions, normalized, offset_in_buffer, writable
from softcg.gl.context import Context
from softcg.gl.errors import ArgumentError, GLError, check_size, invalid_enum, invalid_operation, look_up
from softcg.gl.names import all_constants, name_of
from softcg.gl.pipeline.texels import GREATEST_HALF
from softcg.gl.state.variables import State

LUMINANCE = 4  # in place of a channel of RGBA
FORMATS = {
    c.GL_RGBA: (0, 1, 2, 3),
    c.GL_BGRA: (2, 1, 0, 3),
    c.GL_RGB: (0, 1, 2),
    c.GL_BGR: (2, 1, 0),
    c.GL_RG: (0, 1),
    c.GL_RED: (0,),
    c.GL_GREEN: (1,),
    c.GL_BLUE: (2,),
    c.GL_ALPHA: (3,),
    c.GL_LUMINANCE: (LUMINANCE,),
    c.GL_LUMINANCE_ALPHA: (LUMINANCE, 3),
    **dict.fromkeys((c.GL_COLOR_INDEX, c.GL_STENCIL_INDEX, c.GL_DEPTH_COMPONENT), (0,)),
    c.GL_DEPTH_STENCIL: (0, 1),
}
INTEGER_FORMATS = {
    all_constants()[f"{name_of(name)}_INTEGER"]: channels
    for name, channels in FORMATS.items()
    if f"{name_of(name)}_INTEGER" in all_constants()
}
FORMATS |= INTEGER_FORMATS
INDEX_FORMATS = (c.GL_COLOR_INDEX, c.GL_STENCIL_INDEX)

_MODES = "ROW_LENGTH SKIP_ROWS SKIP_PIXELS ALIGNMENT SWAP_BYTES LSB_FIRST IMAGE_HEIGHT SKIP_IMAGES".split()  # noqa: SIM905


class Packing(NamedTuple):
    """The components of a type such as GL_UNSIGNED_SHORT_5_6_5."""

    shifts: NDArray[np.int64]
    masks: NDArray[np.int64]


def _packed_types() -> tuple[dict[int, np.dtype[Any]], dict[int, Packing]]:
    """A name gives the widths from the top bit down. The first component is on top, or with _REV at the bottom."""
    dtypes, packings = {}, {}
    for name, value in vars(c).items():
        if match := re.fullmatch(r"(GL_UNSIGNED_[A-Z]+)_([\dF_]*[\dF])(_REV)?", name):
            widths = np.array(match[2].replace("F", "").split("_"), np.int64)
            order = slice(None, None, -1 if match[3] else 1)
            dtypes[value] = TYPES[getattr(c, match[1])]
            packings[value] = Packing((widths.sum() - widths.cumsum())[order], (1 << widths[order]) - 1)
    return dtypes, packings


_DTYPES, PACKINGS = _packed_types()
_DTYPES |= {name: dtype for name, dtype in TYPES.items() if name != c.GL_DOUBLE} | {c.GL_BITMAP: np.dtype(np.uint8)}
_DTYPES |= {c.GL_HALF_FLOAT: np.dtype(np.float16), c.GL_FLOAT_32_UNSIGNED_INT_24_8_REV: np.dtype(np.uint32)}
# The types that go with only one format.
_OWN_FORMATS = {
    **dict.fromkeys((c.GL_UNSIGNED_INT_10F_11F_11F_REV, c.GL_UNSIGNED_INT_5_9_9_9_REV), c.GL_RGB),
    **dict.fromkeys((c.GL_UNSIGNED_INT_24_8, c.GL_FLOAT_32_UNSIGNED_INT_24_8_REV), c.GL_DEPTH_STENCIL),
}
_HALF_SHIFTS = (4, 4, 5)  # a float of 11 or 10 bits is a half without its sign and its last bits
_SHARED_BIAS = 24  # of an exponent that three whole numbers share


class Layout(NamedTuple):
    """One image in memory, or with a depth, a stack of them. As an array, a stack has its rows one after another."""

    format: int
    type: int
    width: int
    height: int
    depth: int | None = None

    def check(self) -> None:
        look_up(_DTYPES, self.type, "type")
        channels = look_up(FORMATS, self.format, "format")
        if self.type == c.GL_BITMAP and self.format not in INDEX_FORMATS:
            raise invalid_enum("format of GL_BITMAP", self.format)
        if self.type in _OWN_FORMATS or self.format == c.GL_DEPTH_STENCIL:
            is_wrong = _OWN_FORMATS.get(self.type) != self.format
        else:
            packing = PACKINGS.get(self.type)
            is_wrong = packing is not None and (len(packing.masks) != len(channels) or self.format == c.GL_BGR)
        if is_wrong or (self.format in INTEGER_FORMATS and self.dtype.kind == "f"):
            raise invalid_operation(f"{name_of(self.type)} does not go with {name_of(self.format)}")

    @property
    def dtype(self) -> np.dtype[Any]:
        return _DTYPES[self.type]

    @property
    def rows(self) -> int:
        return self.height * (1 if self.depth is None else self.depth)

    @property
    def elements(self) -> int:
        """For each pixel."""
        return 1 if self.type in PACKINGS else len(FORMATS[self.format])


def unpack(state: State, layout: Layout, data: Any) -> NDArray[Any]:
    """A copy, as (height, width, components). Packed types come apart into fractions."""
    layout.check()
    modes = _modes(state, "UNPACK")
    if not layout.width * layout.rows:
        return np.zeros((layout.rows, layout.width, len(FORMATS[layout.format])), layout.dtype)
    images = _rows(as_bytes(as_array(data, layout.dtype)), layout, modes)
    rows = images.reshape(layout.rows, *images.shape[2:])
    if layout.type == c.GL_BITMAP:
        return _bits(rows, modes)[:, modes["SKIP_PIXELS"] % 8 :][:, : layout.width, None]
    if layout.type in PACKINGS:
        shifts, masks = PACKINGS[layout.type]
        return _from_fields(layout, (rows >> shifts) & masks)
    elements = rows.astype(layout.dtype)
    if layout.type == c.GL_FLOAT_32_UNSIGNED_INT_24_8_REV:
        return np.dstack([elements.view(np.float32)[..., 0], (elements[..., 1] & 0xFF).astype(np.float32)])
    return elements


def _from_fields(layout: Layout, fields: NDArray[np.int64]) -> NDArray[Any]:
    if layout.type == c.GL_UNSIGNED_INT_10F_11F_11F_REV:
        return (fields << _HALF_SHIFTS).astype(np.uint16).view(np.float16)
    if layout.type == c.GL_UNSIGNED_INT_5_9_9_9_REV:
        return fields[..., :3] * 2.0 ** (fields[..., 3:] - _SHARED_BIAS)
    return fields / _divisors(layout)  # type: ignore[no-any-return]


def _to_fields(layout: Layout, values: NDArray[Any]) -> NDArray[Any]:
    """The reverse, before rounding and clamping."""
    if layout.format in INTEGER_FORMATS:
        return values
    values = np.where(values > 0, np.minimum(as_fractions(values), GREATEST_HALF), 0)
    if layout.type == c.GL_UNSIGNED_INT_10F_11F_11F_REV:
        return values.astype(np.float16).view(np.uint16) >> _HALF_SHIFTS
    if layout.type == c.GL_UNSIGNED_INT_5_9_9_9_REV:
        exponent = np.frexp(values.max(axis=-1, keepdims=True, initial=2.0**-16))[1] + 15
        return np.concatenate([values * 2.0 ** (_SHARED_BIAS - exponent), exponent], axis=-1)
    return values * _divisors(layout)  # type: ignore[no-any-return]


def _divisors(layout: Layout) -> Any:
    """What makes fractions of a packed type's fields, where they stand for fractions."""
    masks = PACKINGS[layout.type].masks
    return 1 if layout.format in INTEGER_FORMATS else (masks[0], 1) if layout.format == c.GL_DEPTH_STENCIL else masks


def source_of(gl: Context, pointer: Any, is_written: bool = False) -> Any:
    """While a pixel buffer is bound, a pointer is an offset into it."""
    binding = c.GL_PIXEL_PACK_BUFFER_BINDING if is_written else c.GL_PIXEL_UNPACK_BUFFER_BINDING
    buffer, offset = gl.buffers.get(gl.state.integer(binding)), offset_in_buffer(pointer)
    return pointer if buffer is None or offset is None or offset < 0 else gl.bytes_of(buffer, is_written)[offset:].data


def pack(state: State, layout: Layout, values: NDArray[Any], out: Any) -> None:
    """Put (height, width, elements) into a program's array."""
    modes = _modes(state, "PACK")
    if not values.size:
        return
    rows = rows_to_fill(state, layout, out)
    if layout.type == c.GL_BITMAP:
        bits, skipped = _bits(rows[0], modes), modes["SKIP_PIXELS"] % 8
        bits[:, skipped : skipped + layout.width] = values[..., 0] & 1
        values = np.packbits(bits, axis=1, bitorder="little" if modes["LSB_FIRST"] else "big")
    rows[...] = values.reshape(rows.shape)


def rows_to_fill(state: State, layout: Layout, out: Any) -> NDArray[Any]:
    return _rows(as_bytes(writable(out, layout.dtype)), layout, _modes(state, "PACK"))


def pack_tightly(state: State) -> None:
    """PyOpenGL does this at each call that takes or makes an image, and programs have come to count on it."""
    for mode in _MODES:
        state.set(getattr(c, f"GL_PACK_{mode}"), mode == "ALIGNMENT")


def _modes(state: State, way: str) -> dict[str, int]:
    return {mode: state.integer(getattr(c, f"GL_{way}_{mode}")) for mode in _MODES}


def _bits(rows: NDArray[np.uint8], modes: dict[str, int]) -> NDArray[np.uint8]:
    return np.unpackbits(rows, axis=1, bitorder="little" if modes["LSB_FIRST"] else "big")


def _rows(memory: NDArray[np.uint8], layout: Layout, modes: dict[str, int]) -> NDArray[Any]:
    """A view of the images. A bitmap's is of the bytes that its bits lie in."""
    dtype = layout.dtype.newbyteorder() if modes["SWAP_BYTES"] else layout.dtype
    pixel_bits = 1 if layout.type == c.GL_BITMAP else 8 * dtype.itemsize * layout.elements
    alignment, skipped_bits = modes["ALIGNMENT"], modes["SKIP_PIXELS"] * pixel_bits
    pitch = -(-(modes["ROW_LENGTH"] or layout.width) * pixel_bits // (8 * alignment)) * alignment
    count, apart = (1, 0) if layout.depth is None else (layout.depth, (modes["IMAGE_HEIGHT"] or layout.height) * pitch)
    start = modes["SKIP_IMAGES"] * apart + modes["SKIP_ROWS"] * pitch + skipped_bits // 8
    length = -(-(skipped_bits % 8 + layout.width * pixel_bits) // 8)
    needed = start + (count - 1) * apart + (layout.height - 1) * pitch + length
    if needed > len(memory):
        hint = f"; rows start every {alignment} bytes unless glPixelStore says otherwise" if pitch > length else ""
        raise ArgumentError(f"{layout.width}x{layout.height} pixels take {needed} bytes, not {len(memory)}{hint}")
    if layout.type == c.GL_BITMAP:
        return np.ndarray((count, layout.height, length), dtype, memory, start, (apart, pitch, 1))
    shape = count, layout.height, layout.width, layout.elements
    return np.ndarray(shape, dtype, memory, start, (apart, pitch, pixel_bits // 8, dtype.itemsize))


def check_image_size(width: int, height: int) -> None:
    check_size(width, height)
    if max(width, height) > MAX_PICTURE_SIDE:
        raise GLError(c.GL_OUT_OF_MEMORY, f"an image is at most {MAX_PICTURE_SIDE} pixels a side")


def shaped_image(pixels: Any, type: int) -> tuple[NDArray[Any], int, int]:
    """For PyOpenGL's forms with a suffix, which take the width from the first axis and the height from the second."""
    values = as_array(pixels, TYPES[type])
    if values.ndim < 2:
        raise ArgumentError("the array's shape must give the image's size")
    return values, values.shape[0], values.shape[1]


# Pixel transfer: scale, bias and maps, and the conversions on either side of them. Colours are (height, width, 4):
# bytes while nothing has touched them, and otherwise floats, which whatever takes them clamps if it must.

Array = NDArray[Any]

_SCALES = (c.GL_RED_SCALE, c.GL_GREEN_SCALE, c.GL_BLUE_SCALE, c.GL_ALPHA_SCALE)
_BIASES = (c.GL_RED_BIAS, c.GL_GREEN_BIAS, c.GL_BLUE_BIAS, c.GL_ALPHA_BIAS)


def transferred(gl: Context, components: Array, format: int) -> Array:
    """Colours, depths or stencil values, from what `unpack` gives."""
    if format == c.GL_DEPTH_STENCIL:
        return np.dstack([transfer_depths(gl, components[..., 0]), transfer_stencil(gl, components[..., 1])])
    if format in (c.GL_DEPTH_COMPONENT, c.GL_STENCIL_INDEX):
        return (transfer_depths if format == c.GL_DEPTH_COMPONENT else transfer_stencil)(gl, components)
    if format == c.GL_COLOR_INDEX:
        indices = _shifted(gl, components[..., 0])
        tables = (gl.pixel_maps[c.GL_PIXEL_MAP_I_TO_R + channel] for channel in range(4))
        return np.stack([table[indices & (len(table) - 1)] for table in tables], axis=-1)
    if format in INTEGER_FORMATS:
        components = components.astype(np.int64)
    elif components.dtype != np.uint8:
        components = normalized(components)
    if format == c.GL_RGBA:
        return transfer_colors(gl, components)
    colors = np.zeros((*components.shape[:2], 4), components.dtype)
    colors[..., 3] = 255 if components.dtype == np.uint8 else 1
    for index, channel in enumerate(FORMATS[format]):
        for each in range(3) if channel == LUMINANCE else (channel,):
            colors[..., each] = components[..., index]
    return colors if format in INTEGER_FORMATS else transfer_colors(gl, colors)


def transfer_colors(gl: Context, colors: Array) -> Array:
    scales, biases = [gl.state[name] for name in _SCALES], [gl.state[name] for name in _BIASES]
    if scales == [1] * 4 and not any(biases) and not gl.state[c.GL_MAP_COLOR]:
        return colors
    with np.errstate(all="ignore"):
        colors = as_fractions(colors) * scales + biases
    if gl.state[c.GL_MAP_COLOR]:
        colors = saturated(colors)
        for channel in range(4):
            table = gl.pixel_maps[c.GL_PIXEL_MAP_R_TO_R + channel]
            colors[..., channel] = table[np.rint(colors[..., channel] * (len(table) - 1)).astype(np.intp)]
    return colors


def transfer_depths(gl: Context, depths: Array) -> Array:
    with np.errstate(all="ignore"):
        return saturated(
            as_fractions(depths).astype(np.float64) * gl.state[c.GL_DEPTH_SCALE] + gl.state[c.GL_DEPTH_BIAS]
        )


def transfer_stencil(gl: Context, values: Array) -> Array:
    indices, table = _shifted(gl, values), gl.pixel_maps[c.GL_PIXEL_MAP_S_TO_S]
    return _whole(table[indices & (len(table) - 1)]) if gl.state[c.GL_MAP_STENCIL] else indices


def as_color_bytes(colors: Array) -> NDArray[np.uint8]:
    return colors if colors.dtype == np.uint8 else (saturated(colors) * 255 + 0.5).astype(np.uint8)


def deliver_image(gl: Context, layout: Layout, values: Array, out: Any, output_type: Any) -> Any:
    """Colours, depths or indices, in `out`; or else as PyOpenGL returns them, with the width first in the shape."""
    with np.errstate(all="ignore"):
        elements = _elements(layout, values)
    if out is not None:
        pack(gl.state, layout, elements, source_of(gl, out, is_written=True))
        return out
    pack_tightly(gl.state)
    if layout.type == c.GL_BITMAP:
        return np.packbits(elements[..., 0] & 1, axis=1)
    if layout.type == c.GL_UNSIGNED_BYTE and output_type is bytes:
        return elements.tobytes()
    shape = (layout.width, layout.height, *[layout.depth] * (layout.depth is not None), layout.elements)
    return np.array(elements, order="C").reshape(shape if layout.elements > 1 else shape[:-1])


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
        fields = np.rint(_to_fields(layout, values)).clip(0, masks).astype(np.int64) << shifts
        return fields.sum(axis=-1, keepdims=True).astype(dtype)  # type: ignore[no-any-return]
    if layout.type == c.GL_FLOAT_32_UNSIGNED_INT_24_8_REV:
        return np.dstack([values[..., 0].astype(np.float32).view(dtype), values[..., 1].astype(dtype)])
    if values.dtype == dtype:
        return values
    if layout.format in INTEGER_FORMATS:
        return values.clip(np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)
    fractions = as_fractions(values).astype(np.float64)
    if dtype.kind == "f":
        return fractions.astype(dtype)
    return np.floor(np.nan_to_num(fractions).clip(-(dtype.kind == "i"), 1) * np.iinfo(dtype).max + 0.5).astype(dtype)  # type: ignore[no-any-return]


def saturated(values: Array) -> Array:
    """From 0 to 1, which makes 0 of NaN too."""
    return values if values.dtype == np.uint8 else np.minimum(np.fmax(values, 0), 1)


def _shifted(gl: Context, indices: Array) -> Array:
    shift = max(min(gl.state.integer(c.GL_INDEX_SHIFT), 31), -32)
    shifted = _whole(indices) << shift if shift > 0 else _whole(indices) >> -shift
    return shifted + gl.state.integer(c.GL_INDEX_OFFSET)


def _whole(values: Array) -> Array:
    return np.clip(np.nan_to_num(values.astype(np.float64)), -(2**32), 2**32).astype(np.int64)
