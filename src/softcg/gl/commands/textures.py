"""Texture and sampler objects, their parameters, environments and coordinate generation (sections 2.11.4 and 3.8)."""

from typing import Any

import numpy as np

from softcg.gl import constants as c
from softcg.gl.client_memory import deliver, first
from softcg.gl.commands.framebuffer_objects import detach
from softcg.gl.commands.transformations import plane_to_eye
from softcg.gl.context import Action, Context
from softcg.gl.conversions import Given, Unsigned, answer
from softcg.gl.entries import AT_ONCE, UNPACKS, command
from softcg.gl.errors import invalid_enum, invalid_operation, invalid_value, look_up
from softcg.gl.names import name_of
from softcg.gl.state.objects import generate, listed_names
from softcg.gl.state.textures import PARAMETERS, SWIZZLES, SamplerObject, TextureObject
from softcg.gl.state.variables import ENVIRONMENT, GENERATION, REAL, Variable, integer

_AXES = {c.GL_S: 0, c.GL_T: 1, c.GL_R: 2, c.GL_Q: 3}
_AXES_GENERATED = {c.GL_SPHERE_MAP: 2, c.GL_NORMAL_MAP: 3, c.GL_REFLECTION_MAP: 3}
_PARAMETER_NAMES = {name: name_of(name) for name in PARAMETERS}


def bound_texture(gl: Context, target: int) -> TextureObject:
    return look_up(gl.textures.bound, target, "target")[gl.state.image_unit]


@command(when=AT_ONCE)
def glGenTextures(gl: Context, n: int, textures: Any = None) -> Any:
    return generate(gl.textures.named, n, textures)


@command()
def glBindTexture(gl: Context, target: int, texture: Unsigned) -> None:
    chosen, named = look_up(gl.textures.defaults, target, "target"), gl.textures.named
    if texture:
        named[texture] = chosen = named.get(texture) or TextureObject(texture, target, gl.is_core)
        if chosen.target != target:
            raise invalid_operation(f"texture {texture} is a {name_of(chosen.target)}")
    gl.textures.bound[target][gl.state.image_unit] = chosen


@command(when=AT_ONCE)
def glDeleteTextures(gl: Context, n: Any, textures: Any = None) -> None:
    for deleted in filter(None, [gl.textures.named.pop(name, None) for name in listed_names(n, textures)]):
        units, default = gl.textures.bound[deleted.target], gl.textures.defaults[deleted.target]
        units[:] = [default if each is deleted else each for each in units]
        detach(gl, deleted)


@command(when=AT_ONCE)
def glIsTexture(gl: Context, texture: Unsigned) -> int:
    return int(gl.textures.named.get(texture) is not None)


@command(when=AT_ONCE)
def glAreTexturesResident(gl: Context, n: Any, textures: Any = None, residences: Any = None) -> Any:
    """All are. As in PyOpenGL, this returns a flag for each."""
    names = listed_names(n, textures)
    if not all(gl.textures.named.get(name) for name in names):
        raise invalid_value("a name is no texture's")
    flags = np.ones(len(names), np.uint8)
    return flags if residences is None else deliver(flags, residences)


@command(when=UNPACKS)
def glPrioritizeTextures(gl: Context, n: int, textures: Any, priorities: Any) -> Action:
    pairs = list(zip(listed_names(n, textures), first(n, priorities, np.float32).tolist(), strict=True))

    def prioritize() -> None:
        for name, priority in pairs:
            if texture := gl.textures.named.get(name):
                _set_parameter(texture, c.GL_TEXTURE_PRIORITY, Given((priority,), "f"))

    return prioritize


@command("f i fv iv Iiv Iuiv -")
def glTexParameter(gl: Context, target: int, pname: int, params: Given) -> None:
    texture = bound_texture(gl, target)
    if pname != c.GL_TEXTURE_SWIZZLE_RGBA:
        _set_parameter(texture, pname, params)
        return
    for name, value in zip(SWIZZLES, params.fit("GL_TEXTURE_SWIZZLE_RGBA", integer(0, 0, 0, 0)), strict=True):
        _set_parameter(texture, name, Given((value,), "i"))


def _set_parameter(owner: TextureObject | SamplerObject, pname: int, params: Given) -> None:
    look_up(owner.parameters, pname)
    kind, name = PARAMETERS[pname], _PARAMETER_NAMES[pname]
    owner.parameters[pname] = tuple(kind.accept(name, params.fit(name, kind)))


def _get_parameter(owner: TextureObject | SamplerObject, pname: int, out: Any, suffix: str) -> Any:
    values = look_up(owner.parameters, pname)
    return answer(values, suffix.lstrip("I"), out, REAL if suffix.startswith("I") else PARAMETERS[pname].form)


@command("fv iv Iiv Iuiv", AT_ONCE)
def glGetTexParameter(gl: Context, target: int, pname: int, params: Any = None, *, suffix: str) -> Any:
    texture = bound_texture(gl, target)
    others = {c.GL_TEXTURE_RESIDENT: [1], c.GL_TEXTURE_SWIZZLE_RGBA: [texture[name] for name in SWIZZLES]}
    others[c.GL_TEXTURE_IMMUTABLE_FORMAT] = [texture.is_immutable]
    if pname in others:
        return answer(others[pname], suffix.lstrip("I"), params)
    return _get_parameter(texture, pname, params, suffix)


def _sampler(gl: Context, name: int) -> SamplerObject:
    if name not in gl.textures.sampler_objects:
        raise invalid_operation(f"{name} is not a name from glGenSamplers")
    gl.textures.sampler_objects[name] = found = gl.textures.sampler_objects[name] or SamplerObject()
    return found


@command(when=AT_ONCE)
def glGenSamplers(gl: Context, count: int, samplers: Any = None) -> Any:
    return generate(gl.textures.sampler_objects, count, samplers)


@command()
def glBindSampler(gl: Context, unit: Unsigned, sampler: Unsigned) -> None:
    if unit >= len(gl.textures.bound_samplers):
        raise invalid_value(f"there is no texture unit {unit}; this call takes its number, not GL_TEXTURE0 and on")
    if sampler:
        _sampler(gl, sampler)
    gl.textures.bound_samplers[unit] = sampler


@command(when=AT_ONCE)
def glDeleteSamplers(gl: Context, count: Any, samplers: Any = None) -> None:
    for name in listed_names(count, samplers):
        gl.textures.sampler_objects.pop(name, None)
    gl.textures.bound_samplers = [name * (name in gl.textures.sampler_objects) for name in gl.textures.bound_samplers]


@command(when=AT_ONCE)
def glIsSampler(gl: Context, sampler: Unsigned) -> int:
    return int(sampler in gl.textures.sampler_objects)


@command("f i fv iv Iiv Iuiv")
def glSamplerParameter(gl: Context, sampler: Unsigned, pname: int, param: Given) -> None:
    _set_parameter(_sampler(gl, sampler), pname, param)


@command("fv iv Iiv Iuiv", AT_ONCE)
def glGetSamplerParameter(gl: Context, sampler: Unsigned, pname: int, params: Any = None, *, suffix: str) -> Any:
    return _get_parameter(_sampler(gl, sampler), pname, params, suffix)


def _environment(target: int, pname: int) -> Variable:
    own = {c.GL_TEXTURE_LOD_BIAS: c.GL_TEXTURE_FILTER_CONTROL, c.GL_COORD_REPLACE: c.GL_POINT_SPRITE}
    if target != own.get(pname, c.GL_TEXTURE_ENV):
        raise invalid_enum(f"parameter of {name_of(target)}", pname)
    return look_up(ENVIRONMENT, pname)


@command("f i fv iv")
def glTexEnv(gl: Context, target: int, pname: int, params: Given) -> None:
    variable = _environment(target, pname)
    values = params.fit(variable.name, variable.kind)
    if pname in (c.GL_RGB_SCALE, c.GL_ALPHA_SCALE) and values[0] not in (1, 2, 4):
        raise invalid_value("a scale is 1, 2 or 4")
    gl.state.assign(variable, values, gl.state.unit)


@command("fv iv", AT_ONCE)
def glGetTexEnv(gl: Context, target: int, pname: int, params: Any = None, *, suffix: str) -> Any:
    variable = _environment(target, pname)
    return answer(gl.state.read(variable, gl.state.unit), suffix, params, variable.kind.form)


@command("f i d fv iv dv")
def glTexGen(gl: Context, coord: int, pname: int, params: Given) -> None:
    axis, variable = look_up(_AXES, coord, "coordinate"), look_up(GENERATION, pname)
    values = params.fit(variable.name, variable.kind)
    if pname == c.GL_TEXTURE_GEN_MODE and axis >= _AXES_GENERATED.get(int(values[0]), 4):
        raise invalid_enum(f"mode of {name_of(coord)}", values[0])
    gl.state.assign(variable, plane_to_eye(gl, values) if pname == c.GL_EYE_PLANE else values, 4 * gl.state.unit + axis)


@command("fv iv dv", AT_ONCE)
def glGetTexGen(gl: Context, coord: int, pname: int, params: Any = None, *, suffix: str) -> Any:
    axis, variable = look_up(_AXES, coord, "coordinate"), look_up(GENERATION, pname)
    return answer(gl.state.read(variable, 4 * gl.state.unit + axis), suffix, params)
