"""Drawing from vertex arrays (OpenGL 3.3, section 2.8.3).

A vertex shader reads buffers in place. For fixed function and display lists, a draw reads them at once, into tokens.
"""

from functools import partial
from struct import Struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.gl import constants as c
from softcg.gl import stream
from softcg.gl.client_memory import SUFFIXES, TYPES, as_array, first
from softcg.gl.commands.arrays import held_rows, locate, rows_of, values_of
from softcg.gl.context import Action, Context
from softcg.gl.conversions import Unsigned, blaming
from softcg.gl.entries import UNPACKS, add_entry, add_short_form, command
from softcg.gl.errors import GLError, invalid_enum, invalid_operation, invalid_value, look_up
from softcg.gl.pipeline.layout import ATTRIBUTE
from softcg.gl.queue import MOST_DRAWN_VERTICES
from softcg.gl.state.objects import PADDING, Buffer, Pointer
from softcg.gl.state.programs import Input
from softcg.kernel.spans import span_of

MOST_INSTANCED_VERTICES = 1 << 26  # in one draw
MOST_DERIVED = 4096  # things that one buffer keeps for its draws

_INDEX_TYPES = {name: TYPES[name] for name in (c.GL_UNSIGNED_BYTE, c.GL_UNSIGNED_SHORT, c.GL_UNSIGNED_INT)}
_ATTRIBUTE, _FLOAT_ONE = Struct(f"{ATTRIBUTE.itemsize // 8}q"), 0x3F800000


class Vertices(NamedTuple):
    """Those that a draw shades: `size` from `first` on, or else `first` plus each of `ids`. See `layout.DRAW`."""

    first: int
    size: int
    elements: NDArray[np.int32] | None = None
    ids: NDArray[np.int32] | None = None
    spans: tuple[int, ...] = (0, 0, 0, 0)

    @property
    def end(self) -> int:
        return self.first + (self.size if self.ids is None else int(self.ids[-1]) + 1)


def _check(mode: int, *counts: int) -> None:
    if min(counts) < 0:
        raise invalid_value("a count or an index cannot be negative")
    if mode not in stream.MODES:
        raise invalid_enum("primitive", mode)


def _check_total(vertices: int, most: int = stream.MOST_VERTICES) -> None:
    if vertices > most:
        raise GLError(c.GL_OUT_OF_MEMORY, f"one draw takes at most {most} vertices")


def _derived(source: Any, key: object, make: Any) -> Any:
    """What is made of a buffer is kept until it changes. A program's own memory may change at any time."""
    if not isinstance(source, Buffer):
        return make()
    if source.mapped is not None:
        raise invalid_operation(f"buffer {source.name} is still mapped")
    if key not in source.derived:
        if len(source.derived) > MOST_DERIVED:
            source.derived.clear()
        source.derived[key] = make()
    return source.derived[key]


def _indexed(gl: Context, count: int, type: int, indices: Any, base: int) -> Vertices:
    source, offset = locate(gl.vertex_array.elements, indices, look_up(_INDEX_TYPES, type, "type"))
    if source is None and count:
        raise invalid_operation("no indices are given, and the vertex array object has no GL_ELEMENT_ARRAY_BUFFER")
    restart = gl.state.integer(c.GL_PRIMITIVE_RESTART_INDEX) if gl.state[c.GL_PRIMITIVE_RESTART] else None
    is_robust = _has_vertex_shader(gl) and isinstance(source, Buffer)

    def make() -> Vertices:
        pointer = Pointer(1, type, 0, offset, source=source)
        _check_total(taken := min(count, held_rows(pointer)) if is_robust else count)
        given = rows_of(pointer, 0, taken)[:, 0].astype(np.int64)
        is_vertex = slice(None) if restart is None else given != restart
        if not len(used := given[is_vertex]):
            return Vertices(0, 0)
        low, elements, ids = int(used.min()), np.full(len(given), -1, np.int32), None
        if (span := int(used.max()) + 1 - low) > len(used):  # most of that range is not drawn
            unique, elements[is_vertex] = np.unique(used - low, return_inverse=True)
            span, ids = len(unique), unique.clip(None, 2**31 - 1).astype(np.int32)
        else:
            elements[is_vertex] = used - low
        return Vertices(low, span, elements, ids, (*span_of(elements), *span_of(ids)))

    found: Vertices = _derived(source, (offset, count, type, restart, is_robust), make) if count else Vertices(0, 0)
    return found._replace(first=found.first + base) if base else found


def _has_vertex_shader(gl: Context) -> bool:
    return gl.open_list is None and gl.executable is not None and gl.executable.has_vertex_shader


def _draw(gl: Context, mode: int, vertices: Vertices, instances: int = 1) -> Action:
    if not _has_vertex_shader(gl) and vertices.size:  # an array that is too short is the likelier fault
        for pointer in _enabled(gl).values():
            rows_of(pointer, vertices.first, vertices.end)
    _check_total(vertices.size)
    _check_total(max(vertices.size, vertices.spans[1]) * instances, MOST_INSTANCED_VERTICES)
    if not vertices.size or not instances:
        return lambda: None
    if _has_vertex_shader(gl):
        return partial(_draw_in_place, gl, mode, vertices, instances)
    _check_total(vertices.size * instances)
    tokens = _tokens(gl, mode, vertices) * instances

    def draw() -> None:
        gl.check_mode(mode)
        gl.draw(tokens)

    return draw


def _enabled(gl: Context) -> dict[int, Pointer]:
    pointers = {tag: pointer for tag, pointer in gl.vertex_array.pointers.items() if pointer.enabled}
    return pointers | {stream.POSITION: pointers.pop(stream.GENERIC)} if stream.GENERIC in pointers else pointers


def _read(gl: Context, start: int, end: int, picks: Any = slice(None)) -> dict[int, NDArray[Any]]:
    return {tag: values_of(pointer, rows_of(pointer, start, end)[picks], tag) for tag, pointer in _enabled(gl).items()}


def _tokens(gl: Context, mode: int, vertices: Vertices) -> bytes:
    if stream.POSITION not in _enabled(gl):
        return b""
    attributes = _read(gl, vertices.first, vertices.end, slice(None) if vertices.ids is None else vertices.ids)
    elements = vertices.elements
    if elements is None or elements.min() >= 0:
        return stream.encode(mode, attributes, elements)
    strips = (strip[strip >= 0] for strip in np.split(elements, np.flatnonzero(elements < 0)))
    return b"".join(stream.encode(mode, {tag: each[strip] for tag, each in attributes.items()}) for strip in strips)


def _draw_in_place(gl: Context, mode: int, vertices: Vertices, instances: int) -> None:
    """Many instances are queued in parts, which keeps their vertices near the cache."""
    assert gl.executable
    gl.check_mode(mode)
    queue, step = gl.queue, max(MOST_DRAWN_VERTICES // vertices.size, 1)
    for start in range(0, instances, step):
        gl.prepare()
        attributes = b"".join([_attribute(gl, each, vertices, instances) for each in gl.executable.inputs])
        for array in (vertices.elements, vertices.ids):
            if array is not None:
                queue.hold(array)
        part = range(start, min(start + step, instances))
        queue.add_draw(vertices.spans, mode, vertices.first, vertices.size, part, attributes)


class _Words(NamedTuple):
    """An array as the kernel reads it: the start of an ATTRIBUTE, and the memory that it points to."""

    fields: tuple[int, ...]
    memory: NDArray[Any]


def _attribute(gl: Context, wanted: Input, vertices: Vertices, instances: int) -> bytes:
    pointers = gl.vertex_array.pointers
    is_aliased = wanted.tag == stream.POSITION and pointers[stream.GENERIC].enabled
    pointer = pointers[stream.GENERIC if is_aliased else wanted.tag]
    source = pointer.source
    if not pointer.enabled:
        words = _copy_of(gl.queue.current()[wanted.tag][None], is_constant=True)
    elif isinstance(source, Buffer):
        words = _derived(source, (pointer[:6], wanted.tag), partial(_in_place, pointer, wanted.tag))
        source.batch = gl.queue.batch
    else:
        end = -(-instances // pointer.divisor) if pointer.divisor else vertices.end
        words = _copy_of(values_of(pointer, rows_of(pointer, 0, end), wanted.tag))
    gl.queue.hold(words.memory)
    one = 1 if pointer.is_integer else _FLOAT_ONE
    return _ATTRIBUTE.pack(*words.fields, pointer.divisor, wanted.place, wanted.width, one)


def _in_place(pointer: Pointer, tag: int) -> _Words:
    """Unless it is not 32-bit numbers as the shader wants them: then it is converted."""
    assert isinstance(pointer.source, Buffer)
    data, count, stride = pointer.source.data, held_rows(pointer), pointer.stride or 4 * pointer.size
    is_native = pointer.type in (c.GL_INT, c.GL_UNSIGNED_INT) if pointer.is_integer else pointer.type == c.GL_FLOAT
    if not (is_native and count) or pointer.size == c.GL_BGRA or (stride | pointer.offset) % 4:
        return _copy_of(values_of(pointer, rows_of(pointer, 0, count), tag))
    length = (len(data) + PADDING - pointer.offset) // 4
    return _Words(
        (data.ctypes.data + pointer.offset, length, stride // 4 if count > 1 else 0, count, pointer.size), data
    )


def _copy_of(values: NDArray[Any], is_constant: bool = False) -> _Words:
    if values.dtype != np.float32:
        with np.errstate(all="ignore"):
            values = values.astype(np.float32)
    memory, (count, size) = np.frombuffer(values.tobytes() + bytes(PADDING), np.int32), values.shape
    return _Words((*span_of(memory), *((0, 2**31 - 1) if is_constant else (size, count)), size), memory)


@command(when=UNPACKS)
def glDrawArraysInstanced(gl: Context, mode: int, first: int, count: int, instancecount: int) -> Action:
    _check(mode, first, count, instancecount)
    return _draw(gl, mode, Vertices(first, count), instancecount)


@command(when=UNPACKS)
def glDrawArrays(gl: Context, mode: int, first: int, count: int) -> Action:
    return glDrawArraysInstanced(gl, mode, first, count, 1)


@command(when=UNPACKS)
def glDrawElementsInstancedBaseVertex(
    gl: Context, mode: int, count: int, type: int, indices: Any, instancecount: int, basevertex: int
) -> Action:
    _check(mode, count, instancecount)
    return _draw(gl, mode, _indexed(gl, count, type, indices, basevertex), instancecount)


@command(when=UNPACKS)
def glDrawElements(gl: Context, mode: int, count: int, type: int, indices: Any) -> Action:
    return glDrawElementsInstancedBaseVertex(gl, mode, count, type, indices, 1, 0)


@command(when=UNPACKS)
def glDrawRangeElementsBaseVertex(
    gl: Context, mode: int, start: Unsigned, end: Unsigned, count: int, type: int, indices: Any, basevertex: int
) -> Action:
    _check(mode, end - start)
    return glDrawElementsInstancedBaseVertex(gl, mode, count, type, indices, 1, basevertex)


def _draw_typed_elements(gl: Context, mode: int, indices: Any, *, type: int) -> Action:
    values = as_array(indices, TYPES[type])
    return glDrawElements(gl, mode, values.size, type, values)


for _suffix in ("ub", "us", "ui"):
    add_entry(f"glDrawElements{_suffix}", partial(_draw_typed_elements, type=SUFFIXES[_suffix]), UNPACKS)


def _counts(mode: int, counts: Any, drawcount: int) -> list[int]:
    _check(mode, drawcount)
    each: list[int] = first(drawcount, counts, np.int32).tolist()
    _check(mode, 0, *each)
    _check_total(sum(each))
    return each


def _in_turn(actions: list[Action]) -> Action:
    def run() -> None:
        for action in actions:
            action()

    return run


@command(when=UNPACKS)
def glMultiDrawArrays(gl: Context, mode: int, starts: Any, counts: Any, drawcount: int) -> Action:
    pairs = zip(_counts(mode, counts, drawcount), first(drawcount, starts, np.int32).tolist(), strict=True)
    return _in_turn([glDrawArrays(gl, mode, start, count) for count, start in pairs])


@command(when=UNPACKS)
def glMultiDrawElementsBaseVertex(
    gl: Context, mode: int, counts: Any, type: int, indices: Any, drawcount: int, basevertex: Any
) -> Action:
    sizes = _counts(mode, counts, drawcount)
    bases = [0] * drawcount if basevertex is None else first(drawcount, basevertex, np.int32).tolist()
    with blaming("indices"):
        if len(indices) < drawcount:
            raise ValueError(f"expected {drawcount} arrays, and got {len(indices)}")
        draws = list(zip(sizes, indices, bases, strict=False))
    return _in_turn(
        [glDrawElementsInstancedBaseVertex(gl, mode, size, type, each, 1, base) for size, each, base in draws]
    )


for _name, _function, _left_out in [
    ("glDrawElementsInstanced", glDrawElementsInstancedBaseVertex, {"basevertex": 0}),
    ("glDrawElementsBaseVertex", glDrawElementsInstancedBaseVertex, {"instancecount": 1}),
    ("glDrawRangeElements", glDrawRangeElementsBaseVertex, {"basevertex": 0}),
    ("glMultiDrawElements", glMultiDrawElementsBaseVertex, {"basevertex": None}),
]:
    add_short_form(_name, _function, UNPACKS, set(_left_out), partial(lambda values, _: values, _left_out))  # type: ignore


@command(when=UNPACKS, inside=True)
def glArrayElement(gl: Context, i: int) -> Action:
    _check(c.GL_POINTS, i)
    return partial(gl.queue.tokens.extend, stream.encode_vertex(_read(gl, i, i + 1), becomes_current=True))
