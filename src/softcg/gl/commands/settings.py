"""Calls that only set state variables. What each variable accepts is in `state.variables`."""

from inspect import Parameter, Signature

from softcg.gl import constants as c
from softcg.gl.commands.arrays import ARRAYS, enable_array
from softcg.gl.context import Context
from softcg.gl.conversions import Given, Unsigned
from softcg.gl.entries import AT_ONCE, LISTED, add_entry, add_short_form, command
from softcg.gl.errors import invalid_enum, invalid_value, look_up
from softcg.gl.names import by_enumerant
from softcg.gl.state.variables import (
    BOOLEAN,
    DRAW_BUFFER_COUNT,
    FACES,
    FIELDS,
    GENERAL,
    INTEGER,
    SIDES,
    SWITCH,
    Variable,
)

# Each call's variables, in the order of its arguments.
SETTERS = {
    "glMatrixMode": "MATRIX_MODE",
    "glDepthRange": "DEPTH_RANGE",
    "glDepthRangef": "DEPTH_RANGE",
    "glShadeModel": "SHADE_MODEL",
    "glFrontFace": "FRONT_FACE",
    "glCullFace": "CULL_FACE_MODE",
    "glPointSize": "POINT_SIZE",
    "glLineWidth": "LINE_WIDTH",
    "glPolygonOffset": "POLYGON_OFFSET_FACTOR POLYGON_OFFSET_UNITS",
    "glActiveTexture": "ACTIVE_TEXTURE",
    "glClientActiveTexture": "CLIENT_ACTIVE_TEXTURE",
    "glSampleCoverage": "SAMPLE_COVERAGE_VALUE SAMPLE_COVERAGE_INVERT",
    "glAlphaFunc": "ALPHA_TEST_FUNC ALPHA_TEST_REF",
    "glProvokingVertex": "PROVOKING_VERTEX",
    "glDepthFunc": "DEPTH_FUNC",
    "glBlendFuncSeparate": "BLEND_SRC_RGB BLEND_DST_RGB BLEND_SRC_ALPHA BLEND_DST_ALPHA",
    "glBlendEquationSeparate": "BLEND_EQUATION BLEND_EQUATION_ALPHA",
    "glBlendColor": "BLEND_COLOR",
    "glLogicOp": "LOGIC_OP_MODE",
    "glIndexMask": "INDEX_WRITEMASK",
    "glDepthMask": "DEPTH_WRITEMASK",
    "glClearIndex": "INDEX_CLEAR_VALUE",
    "glClearDepth": "DEPTH_CLEAR_VALUE",
    "glClearDepthf": "DEPTH_CLEAR_VALUE",
    "glClearStencil": "STENCIL_CLEAR_VALUE",
    "glClearAccum": "ACCUM_CLEAR_VALUE",
    "glPixelZoom": "ZOOM_X ZOOM_Y",
    "glListBase": "LIST_BASE",
}

_PARTS = {2: ("near", "far"), 4: ("red", "green", "blue", "alpha")}  # of the variables above that have several


def _named(names: str) -> dict[int, Variable]:
    return {key: GENERAL[key] for key in by_enumerant("", {names: None})}


def _matching(*parts: str) -> dict[int, Variable]:
    return {key: each for key, each in GENERAL.items() if any(part in each.name for part in parts)}


# Calls that take the name of a variable: their suffixes, and their variables.
FAMILIES = {
    "glFog": ("f i fv iv", _named("FOG_MODE FOG_COLOR FOG_INDEX FOG_DENSITY FOG_START FOG_END FOG_COORD_SRC")),
    "glLightModel": ("f i fv iv", _matching("LIGHT_MODEL_")),
    "glPointParameter": ("f i fv iv", _matching("POINT_SIZE_M", "POINT_FADE", "POINT_DISTANCE", "COORD_ORIGIN")),
    "glPixelTransfer": ("f i", _matching("_SCALE", "_BIAS", "GL_MAP_", "INDEX_SHIFT", "INDEX_OFFSET")),
    "glPixelStore": ("f i", _matching("GL_PACK_", "GL_UNPACK_")),
    "glHint": ("-", _matching("_HINT")),
    "glClampColor": ("-", _matching("GL_CLAMP_")),
}


def _add_setter(name: str, variables: list[Variable]) -> None:
    parameters, spans = [Parameter("gl", Parameter.POSITIONAL_ONLY)], []
    for variable in variables:
        count, annotation = len(variable.kind.initial), {BOOLEAN: bool, INTEGER: int}.get(variable.kind.form, float)
        spans.append((variable, slice(len(parameters) - 1, len(parameters) - 1 + count)))
        for index in range(count):
            label = variable.name[3:].lower() if count == 1 else _PARTS[count][index]
            parameters.append(Parameter(label, Parameter.POSITIONAL_ONLY, annotation=annotation))

    def setter(gl: Context, *values: float) -> None:
        accepted = [(each, each.kind.accept(each.name, values[span])) for each, span in spans]
        for variable, own in accepted:
            gl.state.write(variable, own)

    def set_one(gl: Context, *values: float) -> None:
        gl.state.assign(variables[0], values)

    chosen = setter if len(variables) > 1 else set_one
    chosen.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    add_entry(name, chosen, AT_ONCE if name == "glClientActiveTexture" else LISTED)


def _add_family(name: str, suffixes: str, variables: dict[int, Variable]) -> None:
    def setter(gl: Context, pname: int, param: Given) -> None:
        variable = look_up(variables, pname)
        values = param.fit(variable.name, variable.kind)
        if variable.name.endswith("ALIGNMENT") and values[0] not in (1, 2, 4, 8):
            raise invalid_value("an alignment is 1, 2, 4 or 8")
        gl.state.assign(variable, values)

    setter.__name__ = name
    command(suffixes, AT_ONCE if name == "glPixelStore" else LISTED)(setter)


for _name, _names in SETTERS.items():
    _add_setter(_name, list(_named(_names).values()))
for _name, _family in FAMILIES.items():
    _add_family(_name, *_family)


@command()
def glEnable(gl: Context, cap: int) -> None:
    _switch(gl, cap, True)


@command()
def glDisable(gl: Context, cap: int) -> None:
    _switch(gl, cap, False)


def _switch(gl: Context, cap: int, on: bool) -> None:
    if cap in ARRAYS:  # not in the specification, but drivers allow it and programs count on it
        enable_array(gl, cap, on)
    elif not is_switch(cap):
        raise invalid_enum("capability", cap)
    else:
        if cap == c.GL_COLOR_MATERIAL:
            gl.track_color()
        gl.state.set(cap, on)
        for buffer in range(1, DRAW_BUFFER_COUNT if cap == c.GL_BLEND else 0):
            gl.state.write(FIELDS["blend"], [on], buffer)


def draw_buffer_index(index: int) -> int:
    if not 0 <= index < DRAW_BUFFER_COUNT:
        raise invalid_value(f"there is no draw buffer {index}")
    return index


@command()
def glEnablei(gl: Context, target: int, index: int) -> None:
    gl.state.write(look_up({c.GL_BLEND: FIELDS["blend"]}, target, "capability"), [True], draw_buffer_index(index))


@command()
def glDisablei(gl: Context, target: int, index: int) -> None:
    gl.state.write(look_up({c.GL_BLEND: FIELDS["blend"]}, target, "capability"), [False], draw_buffer_index(index))


@command()
def glColorMaski(gl: Context, index: int, r: bool, g: bool, b: bool, a: bool) -> None:
    gl.state.write(FIELDS["color_writemask"], (r, g, b, a), draw_buffer_index(index))


@command()
def glColorMask(gl: Context, red: bool, green: bool, blue: bool, alpha: bool) -> None:
    for index in range(DRAW_BUFFER_COUNT):
        glColorMaski(gl, index, red, green, blue, alpha)


@command()
def glClearColor(gl: Context, red: float, green: float, blue: float, alpha: float) -> None:
    gl.state.set(c.GL_COLOR_CLEAR_VALUE, red, green, blue, alpha)
    gl.state.write(FIELDS["unclamped_clear_value"], (red, green, blue, alpha))


def _set_stencil(gl: Context, face: int, **values: int) -> None:
    fields = {FIELDS[f"stencil_{name}"]: value for name, value in values.items()}
    accepted = [(each, each.kind.accept(each.name.upper(), [value])) for each, value in fields.items()]
    for side in look_up(SIDES, face, "face"):
        for variable, own in accepted:
            gl.state.write(variable, own, side)


@command()
def glStencilFuncSeparate(gl: Context, face: int, func: int, ref: int, mask: int) -> None:
    _set_stencil(gl, face, func=func, ref=ref, value_mask=mask)


@command()
def glStencilOpSeparate(gl: Context, face: int, fail: int, zfail: int, zpass: int) -> None:
    _set_stencil(gl, face, fail=fail, pass_depth_fail=zfail, pass_depth_pass=zpass)


@command()
def glStencilMaskSeparate(gl: Context, face: int, mask: int) -> None:
    _set_stencil(gl, face, writemask=mask)


for _function in (glStencilFuncSeparate, glStencilOpSeparate, glStencilMaskSeparate):
    add_short_form(
        _function.__name__.removesuffix("Separate"),
        _function,
        LISTED,
        {"face"},
        lambda _: {"face": c.GL_FRONT_AND_BACK},
    )


@command()
def glBlendEquation(gl: Context, mode: int) -> None:
    for name in (c.GL_BLEND_EQUATION, c.GL_BLEND_EQUATION_ALPHA):
        gl.state.set(name, mode)


@command(when=AT_ONCE)
def glPrimitiveRestartIndex(gl: Context, index: Unsigned) -> None:
    gl.state.set(c.GL_PRIMITIVE_RESTART_INDEX, index)


@command()
def glSampleMaski(gl: Context, maskNumber: int, mask: int) -> None:
    if maskNumber:
        raise invalid_value("there is one word of sample mask")
    gl.state.write(FIELDS["sample_mask_value"], [mask])


def is_switch(cap: int) -> bool:
    return cap in GENERAL and GENERAL[cap].kind.form == SWITCH


@command()
def glBlendFunc(gl: Context, sfactor: int, dfactor: int) -> None:
    GENERAL[c.GL_BLEND_DST].kind.accept("GL_BLEND_DST", [dfactor])
    for name in (c.GL_BLEND_SRC_RGB, c.GL_BLEND_SRC_ALPHA):
        gl.state.set(name, sfactor)
    for name in (c.GL_BLEND_DST_RGB, c.GL_BLEND_DST_ALPHA):
        gl.state.set(name, dfactor)


@command()
def glLineStipple(gl: Context, factor: int, pattern: int) -> None:
    gl.state.set(c.GL_LINE_STIPPLE_REPEAT, factor)
    gl.state.set(c.GL_LINE_STIPPLE_PATTERN, pattern & 0xFFFF)


@command()
def glPolygonMode(gl: Context, face: int, mode: int) -> None:
    if face not in FACES:
        raise invalid_enum("face", face)
    front, back = gl.state.values(c.GL_POLYGON_MODE)
    gl.state.set(c.GL_POLYGON_MODE, front if face == c.GL_BACK else mode, back if face == c.GL_FRONT else mode)
