"""Buffer objects (OpenGL 3.3, section 2.9)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.gl import constants as c
from softcg.gl.client_memory import as_array, as_bytes, first, is_address, writable
from softcg.gl.context import Context
from softcg.gl.conversions import Unsigned, answer, as_count, as_integer
from softcg.gl.entries import AT_ONCE, command
from softcg.gl.errors import GLError, invalid_enum, invalid_operation, invalid_value, look_up
from softcg.gl.state.objects import Buffer, BufferRange, generate, listed_names, padded
from softcg.glsl.abi import BLOCKS_PER_STAGE

MOST_BYTES = 1 << 31
OFFSET_ALIGNMENT = 16  # of a uniform block
INDEXED = {c.GL_UNIFORM_BUFFER: 3 * BLOCKS_PER_STAGE, c.GL_TRANSFORM_FEEDBACK_BUFFER: 4}  # how many bindings each has

_BINDINGS = {
    c.GL_ARRAY_BUFFER: c.GL_ARRAY_BUFFER_BINDING,
    c.GL_PIXEL_PACK_BUFFER: c.GL_PIXEL_PACK_BUFFER_BINDING,
    c.GL_PIXEL_UNPACK_BUFFER: c.GL_PIXEL_UNPACK_BUFFER_BINDING,
    c.GL_UNIFORM_BUFFER: c.GL_UNIFORM_BUFFER_BINDING,
    c.GL_TRANSFORM_FEEDBACK_BUFFER: c.GL_TRANSFORM_FEEDBACK_BUFFER_BINDING,
    **{target: target for target in (c.GL_COPY_READ_BUFFER, c.GL_COPY_WRITE_BUFFER, c.GL_TEXTURE_BUFFER)},
}
_USAGES = {getattr(c, f"GL_{a}_{b}") for a in ("STREAM", "STATIC", "DYNAMIC") for b in ("DRAW", "READ", "COPY")}
_READ, _WRITE, _FLUSH_EXPLICIT = 0x01, 0x02, 0x10  # GL_MAP_READ_BIT and its kin
_UNREADABLE = 0x2C  # the two that invalidate, and GL_MAP_UNSYNCHRONIZED_BIT
_ACCESS_FLAGS = {c.GL_READ_ONLY: _READ, c.GL_WRITE_ONLY: _WRITE, c.GL_READ_WRITE: _READ | _WRITE}


@command(when=AT_ONCE)
def glGenBuffers(gl: Context, n: int, buffers: Any = None) -> Any:
    return generate(gl.buffers, n, buffers)


@command(when=AT_ONCE)
def glDeleteBuffers(gl: Context, n: Any, buffers: Any = None) -> None:
    """A vertex array object that is not bound keeps it alive."""
    array = gl.vertex_array
    for buffer in filter(None, [gl.buffers.pop(name, None) for name in listed_names(n, buffers)]):
        for binding in _BINDINGS.values():
            if gl.state[binding] == buffer.name:
                gl.state.set(binding, 0)
        array.elements = None if array.elements is buffer else array.elements
        array.pointers |= {
            tag: each._replace(source=None) for tag, each in array.pointers.items() if each.source is buffer
        }
        gl.buffer_ranges = {key: each for key, each in gl.buffer_ranges.items() if each.buffer is not buffer}


@command(when=AT_ONCE)
def glIsBuffer(gl: Context, buffer: Unsigned) -> int:
    return int(gl.buffers.get(buffer) is not None)


@command(when=AT_ONCE)
def glBindBuffer(gl: Context, target: int, buffer: Unsigned) -> None:
    if target != c.GL_ELEMENT_ARRAY_BUFFER:
        gl.state.set(look_up(_BINDINGS, target, "target"), buffer)
    if buffer and gl.buffers.get(buffer) is None:
        gl.buffers[buffer] = Buffer(buffer)
    if target == c.GL_ELEMENT_ARRAY_BUFFER:
        gl.vertex_array.elements = gl.buffers.get(buffer)


def _bind_range(gl: Context, target: int, index: int, name: Unsigned, offset: int, size: int) -> None:
    if not 0 <= index < look_up(INDEXED, target, "target"):
        raise invalid_value(f"there is no binding {index}")
    if target == c.GL_TRANSFORM_FEEDBACK_BUFFER and gl.counters.recordings:
        raise invalid_operation("transform feedback is active")
    glBindBuffer(gl, target, name)
    gl.buffer_ranges.pop((target, index), None)
    if buffer := gl.buffers.get(name):
        gl.buffer_ranges[target, index] = BufferRange(buffer, offset, size)


@command(when=AT_ONCE)
def glBindBufferBase(gl: Context, target: int, index: int, buffer: Unsigned) -> None:
    _bind_range(gl, target, index, buffer, 0, 0)


@command(when=AT_ONCE)
def glBindBufferRange(gl: Context, target: int, index: int, buffer: Unsigned, offset: int, size: int) -> None:
    alignment = OFFSET_ALIGNMENT if target == c.GL_UNIFORM_BUFFER else 4
    if buffer and (size <= 0 or offset < 0 or offset % alignment):
        raise invalid_value(f"a range has some bytes, and starts at a multiple of {alignment}")
    _bind_range(gl, target, index, buffer, offset, size)


def _bound(gl: Context, target: int) -> Buffer:
    buffer = gl.vertex_array.elements
    if target != c.GL_ELEMENT_ARRAY_BUFFER:
        buffer = gl.buffers.get(gl.state.integer(look_up(_BINDINGS, target, "target")))
    if buffer is None:
        raise invalid_operation("no buffer is bound")
    return buffer


def _bytes_of(data: Any, size: Any) -> NDArray[np.uint8]:
    if size is not None and is_address(data):
        return first(_size(size), data, np.uint8)
    values = as_array(data)
    if isinstance(data, list | tuple):
        values = as_array(values, np.float32 if values.dtype.kind == "f" else np.int32)
    return as_bytes(values) if size is None else first(_size(size), as_bytes(values), np.uint8)


def _size(size: Any) -> int:
    count = as_count("the size", size)
    if count > MOST_BYTES:
        raise GLError(c.GL_OUT_OF_MEMORY, f"a buffer holds at most {MOST_BYTES} bytes")
    return count


def _range(gl: Context, target: int, offset: int, size: int, is_written: bool) -> NDArray[np.uint8]:
    buffer = _bound(gl, target)
    if offset < 0 or size < 0 or offset + size > len(buffer.data):
        raise invalid_value(f"{size} bytes from {offset} on do not fit in a buffer of {len(buffer.data)}")
    return gl.bytes_of(buffer, is_written)[offset : offset + size]


@command(when=AT_ONCE)
def glBufferData(gl: Context, target: int, size: Any, data: Any = None, usage: Any = None) -> None:
    if usage is None:
        size, data, usage = None, size, data
    buffer, usage = _bound(gl, target), as_integer("usage", usage)
    if data is None or (is_address(data) and not data):
        given, size = np.zeros(0, np.uint8), _size(size)
    else:  # programs give too large a size, such as sys.getsizeof(data), and never use the rest
        given = _bytes_of(data, size if is_address(data) else None)
        size = len(given) if size is None else _size(size)
    contents = padded(size)
    if usage not in _USAGES:
        raise invalid_enum("usage", usage)
    contents[: len(given)] = given[:size]
    if gl.counters.recordings:
        gl.finish()
    buffer.data, buffer.usage, buffer.mapped, buffer.derived, buffer.batch = contents, usage, None, {}, -1


@command(when=AT_ONCE)
def glBufferSubData(gl: Context, target: int, offset: int, size: Any = None, data: Any = None) -> None:
    contents = _bytes_of(size, None) if data is None else _bytes_of(data, size)
    _range(gl, target, offset, len(contents), True)[:] = contents


@command(when=AT_ONCE)
def glCopyBufferSubData(
    gl: Context, readTarget: int, writeTarget: int, readOffset: int, writeOffset: int, size: int
) -> None:
    contents = _range(gl, readTarget, readOffset, size, False)
    if _bound(gl, readTarget) is _bound(gl, writeTarget) and abs(readOffset - writeOffset) < size:
        raise invalid_value("the two ranges overlap")
    _range(gl, writeTarget, writeOffset, size, True)[:] = contents


@command(when=AT_ONCE)
def glGetBufferSubData(gl: Context, target: int, offset: int, size: int, data: Any = None) -> Any:
    contents = _range(gl, target, offset, size, False).copy()
    if data is None:
        return contents
    first(size, as_bytes(writable(data, None, size)), np.uint8)[:] = contents
    return data


def _map(gl: Context, target: int, offset: int, length: int, access: int) -> int:
    """The address of the buffer's own memory, for ctypes."""
    memory, buffer = _range(gl, target, offset, length, bool(access & _WRITE)), _bound(gl, target)
    buffer.mapped, buffer.access_flags = range(offset, offset + length), access
    return memory.ctypes.data


@command(when=AT_ONCE)
def glMapBufferRange(gl: Context, target: int, offset: int, length: int, access: Unsigned) -> int:
    if access & ~(_READ | _WRITE | _FLUSH_EXPLICIT | _UNREADABLE):
        raise invalid_value(f"{access:#x} has bits that mean nothing")
    if not length or not access & (_READ | _WRITE):
        raise invalid_operation("some bytes must be mapped, to be read or written")
    if (access & _READ and access & _UNREADABLE) or (access & _FLUSH_EXPLICIT and not access & _WRITE):
        raise invalid_operation("what is read cannot be invalidated or unsynchronized, and only writes are flushed")
    return _map(gl, target, offset, length, access)


@command(when=AT_ONCE)
def glMapBuffer(gl: Context, target: int, access: int) -> int:
    return _map(gl, target, 0, len(_bound(gl, target).data), look_up(_ACCESS_FLAGS, access, "access"))


def _mapped(gl: Context, target: int) -> tuple[Buffer, range]:
    buffer = _bound(gl, target)
    if buffer.mapped is None:
        raise invalid_operation("the buffer is not mapped")
    return buffer, buffer.mapped


@command(when=AT_ONCE)
def glFlushMappedBufferRange(gl: Context, target: int, offset: int, length: int) -> None:
    """There is nothing to flush: the program writes the buffer itself."""
    buffer, mapped = _mapped(gl, target)
    if not buffer.access_flags & _FLUSH_EXPLICIT:
        raise invalid_operation("the buffer was mapped without GL_MAP_FLUSH_EXPLICIT_BIT")
    if min(offset, length) < 0 or offset + length > len(mapped):
        raise invalid_value("that range is not within the one that is mapped")


@command(when=AT_ONCE)
def glUnmapBuffer(gl: Context, target: int) -> int:
    buffer, _ = _mapped(gl, target)
    buffer.mapped, buffer.access_flags = None, 0
    buffer.derived.clear()
    return c.GL_TRUE


@command("iv i64v", AT_ONCE)
def glGetBufferParameter(gl: Context, target: int, pname: int, params: Any = None, *, suffix: str) -> Any:
    buffer, access = _bound(gl, target), {flags: name for name, flags in _ACCESS_FLAGS.items()}
    values = {
        c.GL_BUFFER_SIZE: len(buffer.data),
        c.GL_BUFFER_USAGE: buffer.usage,
        c.GL_BUFFER_ACCESS: access.get(buffer.access_flags & (_READ | _WRITE), c.GL_READ_WRITE),
        c.GL_BUFFER_ACCESS_FLAGS: buffer.access_flags,
        c.GL_BUFFER_MAPPED: buffer.mapped is not None,
        c.GL_BUFFER_MAP_OFFSET: (buffer.mapped or range(0)).start,
        c.GL_BUFFER_MAP_LENGTH: len(buffer.mapped or ()),
    }
    return answer([look_up(values, pname)], suffix, params)


@command(when=AT_ONCE)
def glGetBufferPointerv(gl: Context, target: int, pname: int) -> int | None:
    buffer = _bound(gl, target)
    address = None if buffer.mapped is None else buffer.data.ctypes.data + buffer.mapped.start
    return look_up({c.GL_BUFFER_MAP_POINTER: address}, pname)
