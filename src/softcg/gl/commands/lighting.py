"""Lights and materials (section 2.14)."""

from typing import Any

from softcg.geometry.portable import sin_cos
from softcg.gl import constants as c
from softcg.gl.commands.transformations import apply
from softcg.gl.context import Context
from softcg.gl.conversions import Given, answer
from softcg.gl.entries import AT_ONCE, command
from softcg.gl.errors import invalid_enum, invalid_value, look_up
from softcg.gl.state.variables import FIELDS, GENERAL, LIGHT, LIGHT_COUNT, MATERIAL, PROPERTIES, SIDES

_LIGHTS = {c.GL_LIGHT0 + index: index for index in range(LIGHT_COUNT)}


@command("f i fv iv -")
def glLight(gl: Context, light: int, pname: int, params: Given) -> None:
    index, variable = look_up(_LIGHTS, light, "light"), look_up(LIGHT, pname)
    values = params.fit(variable.name, variable.kind)
    if pname == c.GL_POSITION:
        values = apply(gl.state.values(c.GL_MODELVIEW_MATRIX), *values)
    elif pname == c.GL_SPOT_DIRECTION:
        values = apply(gl.state.values(c.GL_MODELVIEW_MATRIX), values[0], values[1], values[2], 0.0)[:3]
    elif pname == c.GL_SPOT_CUTOFF:
        if not (0 <= values[0] <= 90 or values[0] == 180):
            raise invalid_value(f"GL_SPOT_CUTOFF is 180, or from 0 to 90; not {values[0]:g}")
        gl.state.write(FIELDS["light_spot_cosine"], [sin_cos(values[0])[1]], index)
    gl.state.assign(variable, values, index)


@command("f i fv iv -", inside=True)
def glMaterial(gl: Context, face: int, pname: int, params: Given) -> None:
    sides, variables = look_up(SIDES, face, "face"), look_up(PROPERTIES, pname)
    name, kind = variables[0][:2]
    values = kind.accept(name, params.fit(name, kind))
    for side in sides:
        for variable in variables:
            gl.state.write(variable, values, side)
    if gl.is_inside:
        gl.queue.copy_material()


@command()
def glColorMaterial(gl: Context, face: int, mode: int) -> None:
    for name, value in ((c.GL_COLOR_MATERIAL_FACE, face), (c.GL_COLOR_MATERIAL_PARAMETER, mode)):
        GENERAL[name].kind.accept(GENERAL[name].name, [value])
    gl.track_color()
    gl.state.set(c.GL_COLOR_MATERIAL_FACE, face)
    gl.state.set(c.GL_COLOR_MATERIAL_PARAMETER, mode)


@command("fv iv", AT_ONCE)
def glGetLight(gl: Context, light: int, pname: int, params: Any = None, *, suffix: str) -> Any:
    index, variable = look_up(_LIGHTS, light, "light"), look_up(LIGHT, pname)
    return answer(gl.state.read(variable, index), suffix, params, variable.kind.form)


@command("fv iv", AT_ONCE)
def glGetMaterial(gl: Context, face: int, pname: int, params: Any = None, *, suffix: str) -> Any:
    if face not in (c.GL_FRONT, c.GL_BACK):
        raise invalid_enum("face", face)
    variable = look_up(MATERIAL, pname)
    gl.track_color()
    return answer(gl.state.read(variable, face == c.GL_BACK), suffix, params, variable.kind.form)
