"""Objects that programs know by a number: their table, buffer objects, and the arrays that point to them."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from softcg.gl import constants as c
from softcg.gl import stream
from softcg.gl.client_memory import as_array, deliver, first
from softcg.gl.conversions import as_count
from softcg.gl.errors import GLError, invalid_value
from softcg.gl.state.variables import UNIT_COUNT

T = TypeVar("T")

MOST_NAMES = 1 << 20  # in one request
PADDING = 16


class Names(dict[int, T | None]):
    """A name that is reserved, and not yet used, maps to None."""

    def __init__(self) -> None:
        super().__init__()
        self._next = 1

    def reserve(self, count: int) -> range:
        if count < 0:
            raise invalid_value(f"cannot make {count} names")
        if count > MOST_NAMES:
            raise GLError(c.GL_OUT_OF_MEMORY, f"at most {MOST_NAMES} names are made at once")
        while taken := [name for name in range(self._next, self._next + count) if name in self]:
            self._next = taken[-1] + 1
        names = range(self._next, self._next + count)
        self.update(dict.fromkeys(names))
        self._next += count
        return names


def padded(size: int) -> NDArray[np.uint8]:
    """Zeros, with room after them: a kernel reads four words where an attribute may have only one."""
    return np.zeros(size + PADDING, np.uint8)[:size]


@dataclass(eq=False)
class Buffer:
    name: int
    data: NDArray[np.uint8] = field(default_factory=lambda: padded(0))
    usage: int = c.GL_STATIC_DRAW
    mapped: range | None = None
    access_flags: int = 0
    derived: dict[object, Any] = field(default_factory=dict)  # what draws have made of the data, until it changes
    batch: int = -1  # the last that reads it in place


class BufferRange(NamedTuple):
    buffer: Buffer
    start: int = 0
    size: int = 0  # 0 for all of it

    @property
    def bytes(self) -> NDArray[np.uint8]:
        return self.buffer.data[self.start :][: self.size or None]


class Pointer(NamedTuple):
    """One vertex array. `source` is the program's own memory, which is read anew at each draw, or a buffer."""

    size: int  # or GL_BGRA
    type: int = c.GL_FLOAT
    stride: int = 0
    offset: int = 0
    is_normalized: bool = False
    is_integer: bool = False
    source: NDArray[np.uint8] | Buffer | None = None
    enabled: bool = False
    divisor: int = 0
    given: Any = None  # for glGetPointerv


def _initial_pointers() -> dict[int, Pointer]:
    sizes = {stream.POSITION: 4, stream.NORMAL: 3, stream.COLOR: 4, stream.SECONDARY_COLOR: 3}
    sizes |= {stream.FOG_COORD: 1, stream.INDEX: 1} | {stream.TEXCOORD + unit: 4 for unit in range(UNIT_COUNT)}
    sizes |= dict.fromkeys(range(stream.GENERIC, stream.PASSING), 4)
    return {tag: Pointer(size) for tag, size in sizes.items()} | {stream.EDGE_FLAG: Pointer(1, c.GL_UNSIGNED_BYTE)}


@dataclass(eq=False)
class VertexArray:
    name: int
    pointers: dict[int, Pointer] = field(default_factory=_initial_pointers)  # by the tag of their attribute
    elements: Buffer | None = None


# The arrays of names that the glGen and glDelete calls give and take.


def generate(names: Names[Any], count: int, out: Any) -> Any:
    return deliver(np.array(names.reserve(count), np.uint32), out)


def listed_names(count: Any, names: Any) -> list[int]:
    """PyOpenGL lets the count be left out."""
    if names is None:
        return as_array(count, np.uint32).ravel().tolist()  # type: ignore[no-any-return]
    return first(as_count("the count", count), names, np.uint32).tolist()  # type: ignore[no-any-return]
