"""Reading and writing what programs pass as pointers: sequences, NumPy and ctypes arrays, and bytes."""

import ctypes
from struct import Struct
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from softcg.gl import constants as c
from softcg.gl.errors import ArgumentError

TYPES: dict[int, np.dtype[Any]] = {
    c.GL_BYTE: np.dtype(np.int8),
    c.GL_UNSIGNED_BYTE: np.dtype(np.uint8),
    c.GL_SHORT: np.dtype(np.int16),
    c.GL_UNSIGNED_SHORT: np.dtype(np.uint16),
    c.GL_INT: np.dtype(np.int32),
    c.GL_UNSIGNED_INT: np.dtype(np.uint32),
    c.GL_FLOAT: np.dtype(np.float32),
    c.GL_DOUBLE: np.dtype(np.float64),
}
SUFFIXES = dict(zip(("b", "ub", "s", "us", "i", "ui", "f", "d"), TYPES, strict=True))
IMAGE_SUFFIXES = {suffix: type for suffix, type in SUFFIXES.items() if suffix != "d"}

LOWEST_ADDRESS = 1 << 16

_HIGH_BYTES = Struct("2x6B")  # of an address: those that are zero below LOWEST_ADDRESS
_NUMBER_POINTERS = {ctypes.POINTER(kind) for kind in (ctypes.c_float, ctypes.c_double, ctypes.c_int, ctypes.c_uint)}
_CTYPES = (ctypes.Array, ctypes.Structure, ctypes._SimpleCData)
_POINTERS = (ctypes.c_void_p, ctypes.c_char_p, ctypes.c_wchar_p, ctypes.py_object, ctypes._Pointer)


def as_array(data: Any, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """Contiguous, and the program's own memory where it can be.

    As in PyOpenGL, sequences and NumPy arrays are converted to `dtype`, and raw memory is taken to hold it.
    """
    if type(data) is np.ndarray and dtype is not None and data.dtype == dtype and data.ndim and data.flags.c_contiguous:
        return data
    data = _referent(data)
    if isinstance(data, str):
        data = data.encode()
    elif type(data).__module__.endswith("glm"):  # NumPy would give its matrices by rows, and they are stored by columns
        data = np.frombuffer(data.to_bytes(), np.asarray(data).dtype)
    if data is None or _holds_addresses(type(data)):
        raise ArgumentError("a bare pointer has no length to check: pass the array itself")
    if isinstance(data, (bytes, bytearray, memoryview, *_CTYPES)):
        memory = memoryview(data)
        if isinstance(data, ctypes.Structure) or memory.format in ("B", "<B", "<c") or dtype is None:
            kind = np.dtype(dtype or np.uint8)
            return np.frombuffer(
                memory if memory.c_contiguous else memory.tobytes(), kind, memory.nbytes // kind.itemsize
            )
    try:
        values = np.asarray(data)
    except ValueError as error:
        raise ArgumentError(f"the rows of an array must have one length ({error})") from None
    if values.dtype.names and not values.dtype.hasobject:
        return as_array(as_bytes(values).data, dtype)
    if values.dtype.kind not in "biuf":
        raise ArgumentError(f"expected numbers, not {data!r:.60}")
    with np.errstate(invalid="ignore", over="ignore"):
        return np.ascontiguousarray(values, dtype)


def c_string(text: Any, encoding: str = "latin-1") -> str:
    """What a `char *` parameter is given, up to its terminating zero. Any other object is printed."""
    text = getattr(text, "_obj", text)
    unit = getattr(text, "_type_", None)
    if isinstance(text, ctypes._Pointer) and unit in (ctypes.c_char, ctypes.c_byte, ctypes.c_ubyte):
        text = ctypes.cast(text, ctypes.c_char_p) if _address(text) >= LOWEST_ADDRESS else ""
    if isinstance(text, ctypes.c_char_p | ctypes.c_wchar_p | ctypes.c_wchar) or unit is ctypes.c_wchar:
        text = getattr(text, "value", text) or ""
    if not isinstance(text, str) and isinstance(text, (bytes, bytearray, memoryview, np.ndarray, *_CTYPES, *_POINTERS)):
        codes = as_array(text, np.uint8)
        text = codes.tobytes().decode(encoding, "replace")
    return str(text).partition("\0")[0]


def as_bytes(values: NDArray[Any]) -> NDArray[np.uint8]:
    """In the machine's byte order."""
    return np.ascontiguousarray(values, values.dtype.newbyteorder("=")).reshape(-1).view(np.uint8)


def is_address(data: Any) -> bool:
    return isinstance(data, ctypes.c_void_p | ctypes._Pointer)


def read_ahead(data: Any, count: int) -> Any:
    """The numbers behind a typed pointer. Anything else is returned as it is.

    glm.value_ptr(a * b) points to an object that is freed already, and the next of its size takes its place. So this
    must come first in a call, and avoids what allocates: `isinstance`, and for a vector, a slice.
    """
    if type(data) not in _NUMBER_POINTERS or _HIGH_BYTES.unpack(data) == (0,) * 6:
        return data
    return data[:count] if count > 4 else (data[0], data[1 % count], data[2 % count], data[3 % count])[:count]


def _address(pointer: Any) -> int:
    return ctypes.cast(pointer, ctypes.c_void_p).value or 0


def _behind(data: Any, count: int, dtype: DTypeLike) -> Any:
    """An address, as PyGLM gives, is trusted to have that many; but not one so low that it must be an offset."""
    if is_address(data) and _address(data) >= LOWEST_ADDRESS:
        memory = (ctypes.c_ubyte * (count * np.dtype(dtype).itemsize)).from_address(_address(data))
        return np.frombuffer(memoryview(memory), dtype)
    return data


def first(count: int, data: Any, dtype: DTypeLike) -> NDArray[Any]:
    values = as_array(_behind(data, count, dtype), dtype).reshape(-1)
    if len(values) < count:
        raise ArgumentError(f"expected {count} values, and got {len(values)}")
    return values[:count].copy() if is_address(data) else values[:count]


def offset_in_buffer(pointer: Any) -> int | None:
    """What a pointer means while a buffer object is bound; None if it is an array after all."""
    if isinstance(pointer, ctypes.c_void_p):
        return pointer.value or 0
    if isinstance(pointer, ctypes._Pointer):
        return _address(pointer)
    return int(pointer or 0) if pointer is None or isinstance(pointer, int | np.integer) else None


def writable(out: Any, dtype: DTypeLike | None, count: int | None = None) -> NDArray[Any]:
    """The flat view of memory that a call is to fill. An address needs the `count`."""
    target = _referent(out) if count is None else _behind(_referent(out), count, dtype or np.uint8)
    values = as_array(target, dtype)
    is_own = isinstance(target, (bytearray, memoryview, np.ndarray, *_CTYPES)) and values.flags.writeable
    if not (is_own and values.dtype.isnative) or (
        values.size and not np.may_share_memory(values, np.asarray(memoryview(target)))
    ):
        raise ArgumentError(f"results need a writable, contiguous array of {values.dtype}")
    return values.reshape(-1)


def deliver(values: NDArray[Any], out: Any = None) -> Any:
    """Return values as PyOpenGL does: in `out` if there is one, and one value as a scalar."""
    if out is None:
        return values[0] if values.shape == (1,) else values
    first(values.size, writable(out, values.dtype, values.size), values.dtype)[:] = values.reshape(-1)
    return out


def as_fractions(values: NDArray[Any]) -> NDArray[Any]:
    """Colours and normals: an integer type's range stands for 0 to 1, or -1 to 1 (table 2.9)."""
    if values.dtype.kind == "f":
        return values
    span = 2.0 ** (8 * values.dtype.itemsize) - 1
    return values / span if values.dtype.kind == "u" else (2.0 * values + 1) / span  # type: ignore[no-any-return]


def normalized(values: NDArray[Any]) -> NDArray[Any]:
    """As later OpenGL does it, so that zero stays zero."""
    return values if values.dtype.kind == "f" else np.maximum(values / np.iinfo(values.dtype).max, -1)


def _referent(data: Any) -> Any:
    if isinstance(data, ctypes.c_char_p) and isinstance(data._objects, bytes):
        return data._objects  # all that it was made from: `value` would end at the first zero
    return getattr(data, "_obj", data)  # of ctypes.byref


def _holds_addresses(kind: Any) -> bool:
    return _holds_addresses(kind._type_) if issubclass(kind, ctypes.Array) else issubclass(kind, _POINTERS)
