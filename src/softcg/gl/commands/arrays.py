"""Vertex arrays and vertex array objects (OpenGL 3.3, sections 2.8 and 2.10). `draws` draws from them."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.gl import constants as c
from softcg.gl import stream
from softcg.gl.client_memory import SUFFIXES, TYPES, as_array, as_bytes, as_fractions, normalized, offset_in_buffer
from softcg.gl.commands.vertices import ATTRIBUTES, FRACTIONAL, PACKED_TYPES, unpacked
from softcg.gl.context import Context
from softcg.gl.conversions import Unsigned, answer
from softcg.gl.entries import AT_ONCE, add_entry, command
from softcg.gl.errors import ArgumentError, invalid_enum, invalid_operation, invalid_value, look_up
from softcg.gl.names import by_enumerant
from softcg.gl.state.objects import Buffer, Pointer, VertexArray, generate, listed_names

ARRAYS = {
    c.GL_VERTEX_ARRAY: "Vertex",
    c.GL_NORMAL_ARRAY: "Normal",
    c.GL_COLOR_ARRAY: "Color",
    c.GL_SECONDARY_COLOR_ARRAY: "SecondaryColor",
    c.GL_FOG_COORD_ARRAY: "FogCoord",
    c.GL_INDEX_ARRAY: "Index",
    c.GL_TEXTURE_COORD_ARRAY: "TexCoord",
    c.GL_EDGE_FLAG_ARRAY: "EdgeFlag",
}
_DTYPES = TYPES | dict.fromkeys(PACKED_TYPES, np.dtype(np.uint32)) | {c.GL_HALF_FLOAT: np.dtype(np.float16)}
_INTERLEAVED = {value: name[3:] for name, value in vars(c).items() if name.endswith(("_V2F", "_V3F", "_V4F"))}


def tag_of(gl: Context, stem: str) -> int:
    tag = ATTRIBUTES[stem][0]
    return tag + gl.state.integer(c.GL_CLIENT_ACTIVE_TEXTURE) - c.GL_TEXTURE0 if tag == stream.TEXCOORD else tag


def enable_array(gl: Context, array: int, on: bool) -> None:
    _change(gl, tag_of(gl, look_up(ARRAYS, array, "array")), enabled=on)


@command(when=AT_ONCE)
def glEnableClientState(gl: Context, array: int) -> None:
    enable_array(gl, array, True)


@command(when=AT_ONCE)
def glDisableClientState(gl: Context, array: int) -> None:
    enable_array(gl, array, False)


def _point(gl: Context, stem: str, size: int, type: int, stride: int, pointer: Any, offset: int = 0) -> Any:
    _, sizes, suffixes = ATTRIBUTES[stem]
    later = [c.GL_HALF_FLOAT, *PACKED_TYPES * (sizes[-1] > 1)] if stem not in ("Index", "EdgeFlag") else []
    if type not in [*later, *(SUFFIXES.get(suffix, c.GL_UNSIGNED_BYTE) for suffix in suffixes.split())]:
        raise invalid_enum("type", type)
    sizes += (c.GL_BGRA,) * stem.endswith("Color")
    return _set_pointer(gl, tag_of(gl, stem), Pointer(size, type, stride, offset), sizes, pointer)


def _is_fraction(pointer: Pointer, tag: int) -> bool:
    return pointer.is_normalized or tag in FRACTIONAL


def _set_pointer(gl: Context, tag: int, new: Pointer, sizes: tuple[int, ...], given: Any) -> Any:
    if new.size not in sizes or new.stride < 0:
        raise invalid_value(f"the size cannot be {new.size} with a stride of {new.stride}")
    if new.size == c.GL_BGRA and not (new.type in (c.GL_UNSIGNED_BYTE, *PACKED_TYPES) and _is_fraction(new, tag)):
        raise invalid_operation("GL_BGRA takes unsigned bytes or a packed type, normalized")
    if new.type in PACKED_TYPES and new.size < 4 and tag != stream.NORMAL:
        raise invalid_operation("a packed type has a size of 4, or GL_BGRA")
    source, start = locate(gl.buffers.get(gl.state.integer(c.GL_ARRAY_BUFFER_BINDING)), given, _DTYPES[new.type])
    old = gl.vertex_array.pointers[tag]
    gl.vertex_array.pointers[tag] = Pointer(
        *new[:3], start + new.offset, *new[4:6], source, old.enabled, old.divisor, given
    )
    return given


def locate(buffer: Buffer | None, pointer: Any, dtype: Any) -> tuple[NDArray[np.uint8] | Buffer | None, int]:
    if (offset := offset_in_buffer(pointer)) is None:
        return as_bytes(as_array(pointer, dtype)), 0
    if buffer is None and offset:
        raise ArgumentError("an address has no length to check: pass the array itself, or bind a buffer object")
    return buffer, offset


def _add_pointer_calls(stem: str) -> None:
    _, sizes, suffixes = ATTRIBUTES[stem]

    def with_size(gl: Context, size: int, type: int, stride: int, pointer: Any) -> Any:
        return _point(gl, stem, size, type, stride, pointer)

    def with_type(gl: Context, type: int, stride: int, pointer: Any) -> Any:
        return _point(gl, stem, sizes[0], type, stride, pointer)

    def with_stride(gl: Context, stride: int, pointer: Any) -> Any:
        return _point(gl, stem, 1, c.GL_UNSIGNED_BYTE, stride, pointer)

    def from_shape(gl: Context, pointer: Any, *, type: int) -> Any:
        is_buffer = hasattr(pointer, "bind")  # a VBO, which has the shape of its data
        values = pointer if is_buffer else as_array(pointer, TYPES[type])
        size = values.shape[-1] if values.ndim > 1 and len(sizes) > 1 else min(sizes[-1], 2 if sizes[0] == 1 else 3)
        return _point(gl, stem, size, type, 0, values)

    has_size = len(sizes) > 1 or stem == "SecondaryColor"
    add_entry(f"gl{stem}Pointer", with_size if has_size else with_stride if suffixes == "-" else with_type, AT_ONCE)
    # PyOpenGL has a "b" form even of arrays that cannot be bytes.
    for suffix in {*suffixes.split(), "-" if stem == "FogCoord" else "b"} - {"-"}:
        type = SUFFIXES[suffix] if suffix in suffixes.split() else c.GL_UNSIGNED_BYTE if suffixes == "-" else c.GL_INT
        add_entry(f"gl{stem}Pointer{suffix}", partial(from_shape, type=type), AT_ONCE)


for _stem in ATTRIBUTES:
    _add_pointer_calls(_stem)


@command(when=AT_ONCE)
def glInterleavedArrays(gl: Context, format: int, stride: int, pointer: Any) -> Any:
    """The format's name is its layout: T2F_C4UB_V3F is two floats, four bytes and three floats."""
    if stride < 0:
        raise invalid_value("a stride cannot be negative")
    parts = look_up(_INTERLEAVED, format, "format").split("_")
    lengths = [int(part[1]) * (4 if part[2] == "F" else 1) for part in parts]
    data = pointer
    if offset_in_buffer(pointer) is None:
        data = as_bytes(as_array(pointer, np.float32 if isinstance(pointer, list | tuple) else None)).data
    initials = {"T": "TexCoord", "C": "Color", "N": "Normal", "V": "Vertex"}
    stems = [initials[part[0]] for part in parts]
    for index, (stem, part) in enumerate(zip(stems, parts, strict=True)):
        _point(gl, stem, int(part[1]), SUFFIXES[part[2:].lower()], stride or sum(lengths), data, sum(lengths[:index]))
    for array, stem in ARRAYS.items():
        enable_array(gl, array, stem in stems)
    return pointer


# Generic attributes, and vertex array objects


def _generic(index: int) -> int:
    if not 0 <= index < stream.PASSING - stream.GENERIC:
        hint = ": the shader does not use the attribute that was asked for" * (index == -1)
        raise invalid_value(f"there is no attribute {index}{hint}")
    return stream.GENERIC + index


def _change(gl: Context, tag: int, **fields: Any) -> None:
    gl.vertex_array.pointers[tag] = gl.vertex_array.pointers[tag]._replace(**fields)


@command(when=AT_ONCE)
def glEnableVertexAttribArray(gl: Context, index: int) -> None:
    _change(gl, _generic(index), enabled=True)


@command(when=AT_ONCE)
def glDisableVertexAttribArray(gl: Context, index: int) -> None:
    _change(gl, _generic(index), enabled=False)


@command(when=AT_ONCE)
def glVertexAttribDivisor(gl: Context, index: int, divisor: Unsigned) -> None:
    _change(gl, _generic(index), divisor=divisor)


@command(when=AT_ONCE)
def glVertexAttribPointer(
    gl: Context, index: int, size: int, type: int, normalized: bool, stride: int, pointer: Any
) -> Any:
    look_up(_DTYPES, type, "type")
    return _set_pointer(
        gl, _generic(index), Pointer(size, type, stride, 0, normalized), (1, 2, 3, 4, c.GL_BGRA), pointer
    )


@command(when=AT_ONCE)
def glVertexAttribIPointer(gl: Context, index: int, size: int, type: int, stride: int, pointer: Any) -> Any:
    if look_up(TYPES, type, "type").kind == "f":
        raise invalid_enum("type of integers", type)
    return _set_pointer(gl, _generic(index), Pointer(size, type, stride, is_integer=True), (1, 2, 3, 4), pointer)


@command("fv dv iv Iiv Iuiv", AT_ONCE)
def glGetVertexAttrib(gl: Context, index: int, pname: int, params: Any = None, *, suffix: str) -> Any:
    pointer = gl.vertex_array.pointers[_generic(index)]
    if pname == c.GL_CURRENT_VERTEX_ATTRIB:
        current = gl.queue.current()[_generic(index) if index else stream.POSITION]
        dtype = {"Iiv": np.int32, "Iuiv": np.uint32}.get(suffix, np.float32)
        return answer(current.view(dtype), suffix.lstrip("I"), params)
    values = {name.upper().removeprefix("IS_"): value for name, value in pointer._asdict().items()}
    values["BUFFER_BINDING"] = getattr(pointer.source, "name", 0)
    value = look_up(by_enumerant("VERTEX_ATTRIB_ARRAY_", values), pname)
    return answer([value, 0, 0, 0] if params is None else [value], suffix.lstrip("I"), params)  # as PyOpenGL does


@command(when=AT_ONCE)
def glGetVertexAttribPointerv(gl: Context, index: int, pname: int) -> Any:
    """The object that the program gave."""
    return look_up({c.GL_VERTEX_ATTRIB_ARRAY_POINTER: gl.vertex_array.pointers[_generic(index)].given}, pname)


@command(when=AT_ONCE)
def glGenVertexArrays(gl: Context, n: int, arrays: Any = None) -> Any:
    return generate(gl.vertex_arrays, n, arrays)


@command(when=AT_ONCE)
def glBindVertexArray(gl: Context, array: Unsigned) -> None:
    if array and array not in gl.vertex_arrays:
        raise invalid_operation(f"{array} is not a name from glGenVertexArrays")
    if array and gl.vertex_arrays[array] is None:
        gl.vertex_arrays[array] = VertexArray(array)
    gl.vertex_array = gl.vertex_arrays.get(array) or gl.default_vertex_array


@command(when=AT_ONCE)
def glDeleteVertexArrays(gl: Context, n: Any, arrays: Any = None) -> None:
    for name in listed_names(n, arrays):
        if gl.vertex_arrays.pop(name, None) is gl.vertex_array:
            gl.vertex_array = gl.default_vertex_array


@command(when=AT_ONCE)
def glIsVertexArray(gl: Context, array: Unsigned) -> int:
    return int(gl.vertex_arrays.get(array) is not None)


# Reading an array


def _memory_of(pointer: Pointer) -> NDArray[np.uint8]:
    if pointer.source is None:
        raise invalid_operation("an array is enabled, and was given no data")
    if isinstance(pointer.source, Buffer) and pointer.source.mapped is not None:
        raise invalid_operation(f"buffer {pointer.source.name} is still mapped")
    return pointer.source.data if isinstance(pointer.source, Buffer) else pointer.source


def _columns(pointer: Pointer) -> int:
    return 1 if pointer.type in PACKED_TYPES else min(pointer.size, 4)


def held_rows(pointer: Pointer) -> int:
    width = _columns(pointer) * _DTYPES[pointer.type].itemsize
    room = len(_memory_of(pointer)) - pointer.offset - width
    return max(room // (pointer.stride or width) + 1, 0) if pointer.offset >= 0 else 0


def rows_of(pointer: Pointer, start: int, end: int) -> NDArray[Any]:
    memory, dtype, columns = _memory_of(pointer), _DTYPES[pointer.type], _columns(pointer)
    if end <= start:
        return np.empty((0, columns), dtype)
    if start < 0 or end > held_rows(pointer):
        raise invalid_operation(
            f"element {end - 1 if start >= 0 else start} is beyond an array of {held_rows(pointer)}"
        )
    stride = pointer.stride or columns * dtype.itemsize
    return np.ndarray((end - start, columns), dtype, memory, pointer.offset + start * stride, (stride, dtype.itemsize))


def values_of(pointer: Pointer, rows: NDArray[Any], tag: int) -> NDArray[Any]:
    """As numbers that can be made float32. For integer attributes, those are their bits."""
    if pointer.is_integer:
        return rows.astype(np.int32).view(np.float32)
    if pointer.type in PACKED_TYPES:
        rows = unpacked(rows, pointer.type, _is_fraction(pointer, tag))[:, : pointer.size]
    elif tag in FRACTIONAL:
        rows = as_fractions(rows)
    elif pointer.is_normalized:
        rows = normalized(rows)
    return rows[:, [2, 1, 0, 3]] if pointer.size == c.GL_BGRA else rows
