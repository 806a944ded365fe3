"""Uniforms and uniform blocks (OpenGL 3.3, section 2.11.4)."""

import itertools
from functools import partial
from inspect import Parameter, Signature
from struct import Struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.gl import constants as c
from softcg.gl.client_memory import SUFFIXES, TYPES, as_array, c_string, deliver, first, is_address, read_ahead
from softcg.gl.commands.buffers import INDEXED
from softcg.gl.commands.programs import Description, deliver_text, describe, full_name, linked, nth, strings, type_code
from softcg.gl.context import ENTRIES, Action, Context
from softcg.gl.conversions import Unsigned, answer, as_count
from softcg.gl.entries import AT_ONCE, UNPACKS, add_bare_entry, add_entry, command
from softcg.gl.errors import ArgumentError, invalid_operation, invalid_value, look_up
from softcg.gl.state.programs import Slot
from softcg.gl.state.variables import IMAGE_UNIT_COUNT
from softcg.glsl.abi import LIMITS
from softcg.glsl.source import STAGES
from softcg.glsl.types import BOOL, FLOAT, INT, SAMPLER, UINT, Type, basic

_KINDS = {"f": FLOAT, "i": INT, "ui": UINT}


def _slot(gl: Context, location: int, given: Type) -> Slot | None:
    if gl.executable is None:
        raise invalid_operation("no program is in use: call glUseProgram first")
    if (slot := gl.executable.slots.get(location)) is None:
        if location != -1:
            raise invalid_operation(f"the program in use has no uniform at location {location}")
    elif slot.type is not given:
        own = slot.type.with_kind(given.kind) if slot.type.kind == BOOL else slot.type
        own = basic(INT) if own.kind == SAMPLER else own
        if own != given:
            raise invalid_operation(f"the uniform '{slot.name}' is {slot.type}, and this call sets {given}")
    return slot


def _room(gl: Context, location: int, given: Type) -> int:
    """The most elements to read from an address. A list may be called with any program in use."""
    if gl.open_list is not None:
        return LIMITS["VertexUniformComponents"]
    slot = _slot(gl, location, given)
    return (slot.remaining or 1) if slot else 0


def _set(gl: Context, location: int, given: Type, count: int, values: NDArray[Any]) -> None:
    if (slot := _slot(gl, location, given)) is None:
        return
    assert gl.executable
    if count > 1 and not slot.remaining:
        raise invalid_operation(f"the uniform '{slot.name}' is not an array, so the count must be 1")
    size = min(count, slot.remaining or 1) * given.size
    if len(values) < size:
        raise ArgumentError(f"the uniform '{slot.name}' takes {size} values, and got {len(values)}")
    words, values = gl.executable.words[slot.start : slot.start + size], values[:size]
    if slot.type.kind != SAMPLER:
        words[:] = values != 0 if slot.type.kind == BOOL else values.view(np.int32)
        return
    for index, unit in zip(words.tolist(), values.tolist(), strict=True):
        if not 0 <= unit < IMAGE_UNIT_COUNT:
            raise invalid_value(
                f"a sampler is set to a texture unit's number, from 0 to {IMAGE_UNIT_COUNT - 1}; not {unit}"
            )
        gl.executable.units[index] = unit


def _add_scalar_form(suffix: str, size: int) -> None:
    given, dtype = basic(_KINDS[suffix], size), TYPES[SUFFIXES[suffix]]
    layout = Struct(f"{size}{dtype.char}")

    def setter(gl: Context, location: int, *values: float) -> None:
        slot = _slot(gl, location, given)
        if slot and slot.type is given:
            layout.pack_into(gl.executable.constants, 4 * slot.start, *values)  # type: ignore[union-attr]
        elif slot:
            _set(gl, location, given, 1, as_array(values, dtype))

    annotations = [Context, int, *[{"f": float, "i": int, "ui": Unsigned}[suffix]] * size]
    names = ["gl", "location", *(f"v{index}" for index in range(size))]
    kind = Parameter.POSITIONAL_OR_KEYWORD
    parameters = [Parameter(name, kind, annotation=each) for name, each in zip(names, annotations, strict=True)]
    setter.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    add_entry(f"glUniform{size}{suffix}", setter)


def _add_array_form(name: str, given: Type, suffix: str) -> None:
    dtype = TYPES[SUFFIXES[suffix]]

    def of_matrices(gl: Context, location: int, count: int, transpose: bool, value: Any) -> Action:
        if count < 0:
            raise invalid_value("a count cannot be negative")
        if is_address(value):
            value = first(min(count, _room(gl, location, given)) * given.size, value, dtype)
        values = as_array(value, dtype).reshape(-1)
        if transpose:
            whole = values[: len(values) - len(values) % given.size]
            values = whole.reshape(-1, given.rows, given.columns).swapaxes(1, 2).ravel()
        return partial(_set, gl, location, given, count, values if gl.open_list is None else values.copy())

    def of_vectors(gl: Context, location: int, count: int, value: Any) -> Action:
        return of_matrices(gl, location, count, False, value)

    add_entry(name, of_matrices if given.is_matrix else of_vectors, UNPACKS)
    entry, size = ENTRIES[name], given.size

    def reading_ahead(*arguments: Any, **keywords: Any) -> Any:
        if len(arguments) > 2 and type(arguments[1]) is int and arguments[1] == 1 and not keywords:
            values = read_ahead(arguments[-1], size)
            return entry(*arguments[:-1], values)
        return entry(*arguments, **keywords)

    add_bare_entry(name, reading_ahead)


for _suffix, _size in itertools.product(_KINDS, (1, 2, 3, 4)):
    _add_scalar_form(_suffix, _size)
    _add_array_form(f"glUniform{_size}{_suffix}v", basic(_KINDS[_suffix], _size), _suffix)
for _type in (basic(FLOAT, rows, columns) for rows in (2, 3, 4) for columns in (2, 3, 4)):
    _add_array_form(f"glUniformMatrix{_type.name[3:]}fv", _type, "f")


@command(when=AT_ONCE)
def glGetUniformLocation(gl: Context, program: Unsigned, name: Any) -> int:
    return linked(gl, program).locations.get(name if type(name) is str else c_string(name), -1)


@command("fv iv uiv", AT_ONCE)
def glGetUniform(gl: Context, program: Unsigned, location: int, params: Any = None, *, suffix: str) -> Any:
    executable = linked(gl, program)
    if (slot := executable.slots.get(location)) is None:
        raise invalid_operation(f"the program has no uniform at location {location}")
    words = executable.words[slot.start : slot.start + slot.type.size]
    if slot.type.kind == SAMPLER:
        return answer([executable.units[words[0]]], suffix, params)
    return answer(words.view({FLOAT: np.float32, UINT: np.uint32}.get(slot.type.kind, np.int32)), suffix, params)


@command(when=AT_ONCE)
def glGetActiveUniform(gl: Context, program: Unsigned, index: int, *outs: Any) -> Description:
    return describe(linked(gl, program).program.uniforms.active, index, outs)


@command(when=AT_ONCE)
def glGetActiveUniformName(
    gl: Context, program: Unsigned, uniformIndex: int, bufSize: Any = None, length: Any = None, uniformName: Any = None
) -> bytes:
    uniform = nth(linked(gl, program).program.uniforms.active, uniformIndex)
    return deliver_text(full_name(uniform.name, uniform.type), bufSize, length, uniformName)


@command(when=AT_ONCE)
def glGetUniformIndices(
    gl: Context, program: Unsigned, uniformCount: Any, uniformNames: Any, uniformIndices: Any = None
) -> Any:
    active = enumerate(linked(gl, program).program.uniforms.active)
    indices = {name: index for index, each in active for name in (each.name, full_name(each.name, each.type))}
    names = strings(uniformNames, min(as_count("uniformCount", uniformCount), 1 << 16))
    found = np.array([indices.get(name, c.GL_INVALID_INDEX) for name in names], np.uint32)
    return found if uniformIndices is None else deliver(found, uniformIndices)


@command(when=AT_ONCE)
def glGetActiveUniformsiv(
    gl: Context, program: Unsigned, uniformCount: Any, uniformIndices: Any, pname: int, params: Any = None
) -> Any:
    active, values = linked(gl, program).program.uniforms.active, []
    for index in first(as_count("uniformCount", uniformCount), uniformIndices, np.uint32).tolist():
        each = nth(active, index)
        placed = (each.start, each.array_stride, each.matrix_stride)
        own = [type_code(each.type), each.type.length or 1, len(full_name(each.name, each.type)) + 1, each.block]
        own += [4 * words if each.block >= 0 else -1 for words in placed] + [each.is_row_major]
        values.append(look_up(dict(enumerate(own, c.GL_UNIFORM_TYPE)), pname))
    return answer(values, "iv", params)


@command(when=AT_ONCE)
def glGetUniformBlockIndex(gl: Context, program: Unsigned, uniformBlockName: Any) -> int:
    name, blocks = c_string(uniformBlockName), linked(gl, program).program.uniforms.blocks
    return next((index for index, each in enumerate(blocks) if each.name in (name, f"{name}[0]")), c.GL_INVALID_INDEX)


@command()
def glUniformBlockBinding(
    gl: Context, program: Unsigned, uniformBlockIndex: Unsigned, uniformBlockBinding: Unsigned
) -> None:
    block = nth(linked(gl, program).program.uniforms.blocks, uniformBlockIndex)
    block.binding = nth(range(INDEXED[c.GL_UNIFORM_BUFFER]), uniformBlockBinding)


@command("iv", AT_ONCE)
def glGetActiveUniformBlock(
    gl: Context, program: Unsigned, uniformBlockIndex: int, pname: int, params: Any = None
) -> Any:
    block = nth(linked(gl, program).program.uniforms.blocks, uniformBlockIndex)
    own = [[block.binding], [4 * block.size], [len(block.name) + 1], [len(block.members)], block.members]
    own += [[stage in block.stages] for stage in STAGES]
    return answer(look_up(dict(enumerate(own, c.GL_UNIFORM_BLOCK_BINDING)), pname), "iv", params)


@command(when=AT_ONCE)
def glGetActiveUniformBlockName(
    gl: Context,
    program: Unsigned,
    uniformBlockIndex: int,
    bufSize: Any = None,
    length: Any = None,
    uniformBlockName: Any = None,
) -> bytes:
    block = nth(linked(gl, program).program.uniforms.blocks, uniformBlockIndex)
    return deliver_text(block.name, bufSize, length, uniformBlockName)
