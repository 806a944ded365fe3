"""Shader and program objects (OpenGL 3.3, sections 2.11.1 to 2.11.3, 3.9.2 and 6.1.10)."""

import ctypes
import re
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from softcg.gl import constants as c
from softcg.gl.client_memory import LOWEST_ADDRESS, c_string, deliver, first, offset_in_buffer, writable
from softcg.gl.context import Context
from softcg.gl.conversions import Unsigned, answer, as_count, blaming
from softcg.gl.entries import AT_ONCE, add_short_form, command
from softcg.gl.errors import invalid_enum, invalid_operation, invalid_value, look_up
from softcg.gl.names import all_constants
from softcg.gl.state.programs import PRIMITIVES, STAGES, Executable, ProgramObject, ShaderObject
from softcg.gl.state.variables import DRAW_BUFFER_COUNT
from softcg.glsl.abi import LIMITS
from softcg.glsl.source import GEOMETRY, LinkError
from softcg.glsl.types import BOOL, FLOAT, INT, SAMPLERS, UINT, Type

T = TypeVar("T")
Object = TypeVar("Object", ShaderObject, ProgramObject)
Description = tuple[bytes, np.int32, np.uint32]  # a name, a size and a type

MOST_CAPTURED = 4  # buffers, and numbers in each, when transform feedback keeps outputs apart
_KIND_NAMES = {FLOAT: "FLOAT", INT: "INT", UINT: "UNSIGNED_INT", BOOL: "BOOL"}
_TEXT_POINTERS = (ctypes.c_char_p, ctypes.POINTER(ctypes.c_char))


def _named(gl: Context, name: int, kind: type[Object]) -> Object:
    found, word = gl.programs.get(name), "shader" if kind is ShaderObject else "program"
    if not isinstance(found, kind):
        raise (invalid_value if found is None else invalid_operation)(f"{name} is no {word}")
    return found


def linked(gl: Context, name: int) -> Executable:
    program = _named(gl, name, ProgramObject)
    if program.linked is None:
        raise invalid_operation(f"program {name} is not linked{': ' * bool(program.log)}{program.log.strip()}")
    return program.linked


def strings(given: Any, count: int | None = None) -> list[str]:
    """Text, a sequence of texts, or C's `char **`."""
    given = getattr(given, "_obj", given)
    if isinstance(given, ctypes._Pointer) and given._type_ in _TEXT_POINTERS and count is not None:
        given = given[: count if (offset_in_buffer(given) or 0) >= LOWEST_ADDRESS else 0]
    is_many = isinstance(given, list | tuple) or (isinstance(given, ctypes.Array) and given._type_ is not ctypes.c_char)
    found = [c_string(each, "utf-8") for each in (given if is_many else [given])]
    if count is not None and len(found) < count:
        raise invalid_value(f"expected {count} strings, and got {len(found)}")
    return found[:count]


def deliver_text(text: str, size: Any, length: Any, out: Any) -> bytes:
    """PyOpenGL returns it, and C's form fills a buffer of `size` too."""
    data = text.encode(errors="replace")
    if out is not None:
        size = min(as_count("bufSize", size), len(data) + 1)
        room = writable(out, np.uint8, size)[:size]
        data = data[: max(len(room) - 1, 0)]
        room[:] = np.frombuffer(data + b"\0", np.uint8)[: len(room)]
        deliver(np.array([len(data)], np.int32), length)
    return data


def type_code(type: Type) -> int:
    type = type.innermost
    if sampler := SAMPLERS.get(type.name):
        shape = re.sub("(?=ARRAY|RECT)", "_", sampler.shape.upper()).replace("MS", "_MULTISAMPLE")
        kind = "" if sampler.kind == FLOAT else f"{_KIND_NAMES[sampler.kind]}_"
        return all_constants()[f"GL_{kind}SAMPLER_{shape}{'_SHADOW' * sampler.is_shadow}"]
    shape = "" if type.is_scalar else f"_{type.name.lstrip('iub')}".upper().replace("X", "x")
    return all_constants()[f"GL_{_KIND_NAMES[type.kind]}{shape}"]


def full_name(name: str, type: Type) -> str:
    return name + "[0]" * bool(type.length)


def describe(items: Sequence[Any], index: int, outs: tuple[Any, ...], is_full: bool = True) -> Description:
    """For glGetActiveUniform and its kin. `outs` are C's five more arguments."""
    name, type = nth(items, index)[:2]
    with blaming("bufSize, length, size, type and name"):
        size, length, count_out, type_out, name_out = (*outs, *[None] * 5)[: max(len(outs), 5)]
    count, code = np.int32(type.length or 1), np.uint32(type_code(type))
    deliver(np.array([count]), count_out)
    deliver(np.array([code]), type_out)
    return deliver_text(full_name(name, type) if is_full else name, size, length, name_out), count, code


def nth(items: Sequence[T], index: int) -> T:
    if not 0 <= index < len(items):
        raise invalid_value(f"there are {len(items)}, so there is no number {index}")
    return items[index]


def _sweep(gl: Context) -> None:
    """What is deleted lasts while it is in use."""
    objects = gl.programs
    for name, each in list(objects.items()):
        if isinstance(each, ProgramObject) and each.is_deleted and name != gl.program_name:
            del objects[name]
    attached = {name for each in objects.values() if isinstance(each, ProgramObject) for name in each.shaders}
    for name, each in list(objects.items()):
        if isinstance(each, ShaderObject) and each.is_deleted and name not in attached:
            del objects[name]


# Shaders


@command(when=AT_ONCE)
def glCreateShader(gl: Context, type: int) -> int:
    look_up(STAGES, type, "kind of shader")
    (name,) = gl.programs.reserve(1)
    gl.programs[name] = ShaderObject(type)
    return name


@command(when=AT_ONCE)
def glShaderSource(gl: Context, shader: Unsigned, count: Any, string: Any = None, length: Any = None) -> None:
    """PyOpenGL takes the text alone."""
    texts = strings(count) if string is None else strings(string, as_count("count", count))
    if length is not None:
        sizes = first(len(texts), length, np.int32).tolist()
        texts = [
            text if size < 0 else text.encode()[:size].decode(errors="replace")
            for text, size in zip(texts, sizes, strict=True)
        ]
    _named(gl, shader, ShaderObject).source = "".join(texts)


@command(when=AT_ONCE)
def glCompileShader(gl: Context, shader: Unsigned) -> None:
    from softcg.glsl.check import compile_shader

    found = _named(gl, shader, ShaderObject)
    found.compiled, found.log = compile_shader(found.source, STAGES[found.type], gl.is_core)


@command(when=AT_ONCE)
def glDeleteShader(gl: Context, shader: Unsigned) -> None:
    if shader:
        _named(gl, shader, ShaderObject).is_deleted = True
        _sweep(gl)


@command(when=AT_ONCE)
def glIsShader(gl: Context, shader: Unsigned) -> int:
    return int(isinstance(gl.programs.get(shader), ShaderObject))


def _length(*texts: str) -> int:
    return max((len(text.encode(errors="replace")) + 1 for text in texts if text), default=0)


@command("iv", AT_ONCE)
def glGetShader(gl: Context, shader: Unsigned, pname: int, params: Any = None) -> Any:
    found = _named(gl, shader, ShaderObject)
    values = {
        c.GL_SHADER_TYPE: found.type,
        c.GL_DELETE_STATUS: found.is_deleted,
        c.GL_COMPILE_STATUS: found.compiled is not None,
        c.GL_INFO_LOG_LENGTH: _length(found.log),
        c.GL_SHADER_SOURCE_LENGTH: _length(found.source),
    }
    return answer([look_up(values, pname)], "iv", params)


@command(when=AT_ONCE)
def glGetShaderInfoLog(
    gl: Context, shader: Unsigned, bufSize: Any = None, length: Any = None, infoLog: Any = None
) -> bytes | str:
    """As in PyOpenGL, an empty log is a `str`."""
    return deliver_text(_named(gl, shader, ShaderObject).log, bufSize, length, infoLog) or ""


@command(when=AT_ONCE)
def glGetShaderSource(
    gl: Context, shader: Unsigned, bufSize: Any = None, length: Any = None, source: Any = None
) -> bytes:
    return deliver_text(_named(gl, shader, ShaderObject).source, bufSize, length, source)


# Programs


@command(when=AT_ONCE)
def glCreateProgram(gl: Context) -> int:
    (name,) = gl.programs.reserve(1)
    gl.programs[name] = ProgramObject()
    return name


@command(when=AT_ONCE)
def glAttachShader(gl: Context, program: Unsigned, shader: Unsigned) -> None:
    shaders, _ = _named(gl, program, ProgramObject).shaders, _named(gl, shader, ShaderObject)
    if shader in shaders:
        raise invalid_operation(f"shader {shader} is attached already")
    shaders.append(shader)


@command(when=AT_ONCE)
def glDetachShader(gl: Context, program: Unsigned, shader: Unsigned) -> None:
    shaders, _ = _named(gl, program, ProgramObject).shaders, _named(gl, shader, ShaderObject)
    if shader not in shaders:
        raise invalid_operation(f"shader {shader} is not attached")
    shaders.remove(shader)
    _sweep(gl)


@command(when=AT_ONCE)
def glGetAttachedShaders(
    gl: Context, program: Unsigned, maxCount: int = 2**31 - 1, count: Any = None, shaders: Any = None
) -> Any:
    names = np.array(_named(gl, program, ProgramObject).shaders[: as_count("maxCount", maxCount)], np.uint32)
    deliver(np.array([len(names)], np.int32), count)
    return names if shaders is None else deliver(names, shaders)


def _own_name(name: Any) -> str:
    if (text := c_string(name)).startswith("gl_"):
        raise invalid_operation("the names that start with gl_ have their own places")
    return text


@command(when=AT_ONCE)
def glBindAttribLocation(gl: Context, program: Unsigned, index: Unsigned, name: Any) -> None:
    location = nth(range(LIMITS["VertexAttribs"]), index)
    _named(gl, program, ProgramObject).attribute_locations[_own_name(name)] = location


@command(when=AT_ONCE)
def glBindFragDataLocationIndexed(gl: Context, program: Unsigned, color: Unsigned, index: Unsigned, name: Any) -> None:
    location = nth(range(nth((DRAW_BUFFER_COUNT, 1), index)), color)
    _named(gl, program, ProgramObject).color_locations[_own_name(name).removesuffix("[0]")] = location, index


add_short_form("glBindFragDataLocation", glBindFragDataLocationIndexed, AT_ONCE, {"index"}, lambda _: {"index": 0})


@command(when=AT_ONCE)
def glTransformFeedbackVaryings(gl: Context, program: Unsigned, count: int, varyings: Any, bufferMode: int) -> None:
    if bufferMode not in (c.GL_INTERLEAVED_ATTRIBS, c.GL_SEPARATE_ATTRIBS):
        raise invalid_enum("mode", bufferMode)
    if not 0 <= count <= (MOST_CAPTURED if bufferMode == c.GL_SEPARATE_ATTRIBS else LIMITS["VaryingFloats"]):
        raise invalid_value(f"transform feedback cannot capture {count} outputs in this mode")
    found = _named(gl, program, ProgramObject)
    found.captured, found.buffer_mode = strings(varyings, count), bufferMode


@command(when=AT_ONCE)
def glLinkProgram(gl: Context, program: Unsigned) -> None:
    from softcg.glsl.link import Bindings, link_program

    found = _named(gl, program, ProgramObject)
    if gl.counters.recordings and program == gl.program_name:
        raise invalid_operation("transform feedback is active")
    shaders = {name: _named(gl, name, ShaderObject) for name in found.shaders}
    found.linked, found.log, found.is_valid = None, "", False
    try:
        for name, shader in shaders.items():
            if shader.compiled is None:  # programs that look only at the link's log learn why, too
                raise LinkError(f"{STAGES[shader.type]} shader {name} is not compiled\n{shader.log}".strip())
        bindings = Bindings(found.attribute_locations, found.color_locations, found.captured)
        found.linked = Executable(
            link_program([each.compiled for each in shaders.values() if each.compiled], bindings), found.buffer_mode
        )
    except LinkError as error:
        found.log = f"error: {error}\n"
    if program == gl.program_name:
        gl.executable = found.linked or gl.executable


@command()
def glUseProgram(gl: Context, program: Unsigned) -> None:
    if gl.counters.recordings:
        raise invalid_operation("transform feedback is active")
    gl.executable, left, gl.program_name = linked(gl, program) if program else None, gl.program_name, program
    if (old := gl.programs.get(left)) and old.is_deleted:
        _sweep(gl)


@command(when=AT_ONCE)
def glValidateProgram(gl: Context, program: Unsigned) -> None:
    """Samplers of two kinds may share a unit here, since each finds the texture of its own kind."""
    found = _named(gl, program, ProgramObject)
    found.is_valid = found.linked is not None


@command(when=AT_ONCE)
def glDeleteProgram(gl: Context, program: Unsigned) -> None:
    if program:
        _named(gl, program, ProgramObject).is_deleted = True
        _sweep(gl)


@command(when=AT_ONCE)
def glIsProgram(gl: Context, program: Unsigned) -> int:
    return int(isinstance(gl.programs.get(program), ProgramObject))


# What a program lists: the queries for how many there are, and for the longest name.
_LISTS = [
    (c.GL_ACTIVE_ATTRIBUTES, c.GL_ACTIVE_ATTRIBUTE_MAX_LENGTH),
    (c.GL_ACTIVE_UNIFORMS, c.GL_ACTIVE_UNIFORM_MAX_LENGTH),
    (c.GL_ACTIVE_UNIFORM_BLOCKS, c.GL_ACTIVE_UNIFORM_BLOCK_MAX_NAME_LENGTH),
    (c.GL_TRANSFORM_FEEDBACK_VARYINGS, c.GL_TRANSFORM_FEEDBACK_VARYING_MAX_LENGTH),
]


@command("iv", AT_ONCE)
def glGetProgram(gl: Context, program: Unsigned, pname: int, params: Any = None) -> Any:
    found = _named(gl, program, ProgramObject)
    values = {
        c.GL_DELETE_STATUS: found.is_deleted,
        c.GL_LINK_STATUS: found.linked is not None,
        c.GL_VALIDATE_STATUS: found.is_valid,
        c.GL_INFO_LOG_LENGTH: _length(found.log),
        c.GL_ATTACHED_SHADERS: len(found.shaders),
        c.GL_TRANSFORM_FEEDBACK_BUFFER_MODE: found.buffer_mode,
    }
    own = found.linked and found.linked.program
    names: list[list[str]] = [[]] * len(_LISTS)
    if own:
        names = [[full_name(*each[:2]) for each in items] for items in (own.attributes, own.uniforms.active)]
        names += [[each.name for each in own.uniforms.blocks], [each.name for each in own.captured]]
    for (count, longest), listed in zip(_LISTS, names, strict=True):
        values |= {count: len(listed), longest: _length(*listed)}
    if c.GL_GEOMETRY_VERTICES_OUT <= pname <= c.GL_GEOMETRY_OUTPUT_TYPE:
        if not own or GEOMETRY not in own.stages:
            raise invalid_operation("the program has no geometry shader that is linked")
        layout = own.stages[GEOMETRY].layout
        kinds = [PRIMITIVES[str(layout[way])][0] for way in ("in", "out")]
        values |= dict(enumerate([int(layout["max_vertices"]), *kinds], c.GL_GEOMETRY_VERTICES_OUT))
    return answer([look_up(values, pname)], "iv", params)


@command(when=AT_ONCE)
def glGetProgramInfoLog(
    gl: Context, program: Unsigned, bufSize: Any = None, length: Any = None, infoLog: Any = None
) -> bytes | str:
    return deliver_text(_named(gl, program, ProgramObject).log, bufSize, length, infoLog) or ""


def _location(items: Sequence[Any], name: Any) -> tuple[int, int]:
    """With its index for blending. An element of an array has its own."""
    from softcg.glsl.varyings import split_index

    stem, element = split_index(c_string(name))
    for each in items:
        if each.name == stem and each.location >= 0 and element < (each.type.length or 1):
            return each.location + element * each.type.innermost.columns, each.blend_index
    return -1, -1


@command(when=AT_ONCE)
def glGetAttribLocation(gl: Context, program: Unsigned, name: Any) -> int:
    return _location(linked(gl, program).program.attributes, name)[0]


@command(when=AT_ONCE)
def glGetFragDataLocation(gl: Context, program: Unsigned, name: Any) -> int:
    return _location(linked(gl, program).program.colors, name)[0]


@command(when=AT_ONCE)
def glGetFragDataIndex(gl: Context, program: Unsigned, name: Any) -> int:
    return _location(linked(gl, program).program.colors, name)[1]


@command(when=AT_ONCE)
def glGetActiveAttrib(gl: Context, program: Unsigned, index: int, *outs: Any) -> Description:
    return describe(linked(gl, program).program.attributes, index, outs)


@command(when=AT_ONCE)
def glGetTransformFeedbackVarying(gl: Context, program: Unsigned, index: int, *outs: Any) -> Description:
    return describe(linked(gl, program).program.captured, index, outs, is_full=False)
