"""The state tables of the specification (section 6.2), laid out as one record of float64.

glEnable, glGet, glPushAttrib and most setters work from these tables, and kernels read copies of the record.
A variable's field has the name of its enumerant in lower case, after its table's prefix.
"""

import math
from collections.abc import Collection, Sequence
from functools import cache
from struct import Struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.gl import constants as c
from softcg.gl.errors import invalid_enum, invalid_operation, invalid_value
from softcg.gl.names import all_constants
from softcg.glsl.abi import LIMITS

# The kinds of state variable: what each starts as, which values it takes, and how it is read back.

# A level is a colour, a normal or a depth: as an integer, its range from -1 to 1 is spread over all of int32.
BOOLEAN, SWITCH, INTEGER, REAL, LEVEL = range(5)

Values = tuple[float, ...]


class Kind(NamedTuple):
    form: int
    initial: Values
    choices: Collection[int] = ()
    low: float = -math.inf
    high: float = math.inf
    clamps: bool = False  # otherwise a value beyond the limits is an error

    def accept(self, name: str, values: Sequence[float]) -> Sequence[float]:
        """The values as they are stored."""
        if self.choices:
            for value in values:
                if value not in self.choices:
                    raise invalid_enum(f"value of {name}", value)
        elif self.clamps:
            return [min(value, self.high) if value > self.low else self.low for value in values]
        elif self.form <= SWITCH:
            return [bool(value) for value in values]
        elif self.low > -math.inf:
            for value in values:
                if value < self.low or value > self.high:
                    raise invalid_value(f"{name} cannot be {value:g}")
        return values


def flag(*initial: bool) -> Kind:
    return Kind(BOOLEAN, initial or (False,))


def switch(initial: bool = False) -> Kind:
    """Set by glEnable and glDisable."""
    return Kind(SWITCH, (initial,))


def choice(*options: int, count: int = 1) -> Kind:
    """The first option is the initial one."""
    return Kind(INTEGER, options[:1] * count, frozenset(options))


def integer(*initial: int, low: float = -math.inf) -> Kind:
    return Kind(INTEGER, initial or (0,), low=low)


def real(*initial: float, low: float = -math.inf, high: float = math.inf) -> Kind:
    return Kind(REAL, initial or (0,), low=low, high=high)


def level(*initial: float) -> Kind:
    return Kind(LEVEL, initial)


def clamped(*initial: float, low: float = 0.0) -> Kind:
    return Kind(LEVEL, initial, low=low, high=1.0, clamps=True)


LIGHT_COUNT, CLIP_PLANE_COUNT, UNIT_COUNT = LIMITS["Lights"], LIMITS["ClipPlanes"], LIMITS["TextureUnits"]
DRAW_BUFFER_COUNT, IMAGE_UNIT_COUNT = LIMITS["DrawBuffers"], LIMITS["CombinedTextureImageUnits"]
IDENTITY = (1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0)
BLACK, CLEAR = (0, 0, 0, 1), (0, 0, 0, 0)
COMPARISONS = range(c.GL_NEVER, c.GL_ALWAYS + 1)
FACES = (c.GL_FRONT, c.GL_BACK, c.GL_FRONT_AND_BACK)
CLIENT = 32  # the bits of glPushClientAttrib are moved up by this


class Variable(NamedTuple):
    name: str
    kind: Kind
    offset: int  # in bytes
    stride: int  # to the next light's, face's or texture unit's copy; 0 if there is one
    layout: Struct


Table = dict[int, Variable]

GENERAL: Table = {}  # what glGet reads; those with copies belong to the active texture unit
LIGHT: Table = {}
MATERIAL: Table = {}  # front, then back
ENVIRONMENT: Table = {}
GENERATION: Table = {}  # s, t, r and q of each unit
FIELDS: dict[str, Variable] = {}

INITIAL: list[float] = []
GROUPS: list[int] = []  # for each number in the record, the attribute bits that save it
_dtype: list[tuple[str, Any, tuple[int, ...]]] = []


def _add(table: Table, group: int, prefix: str = "", copies: int = 1, /, **kinds: Kind) -> None:
    """Names in capitals are enumerants. The others are known to kernels and commands only."""
    for name, kind in kinds.items():
        count, field = len(kind.initial), prefix + name.lower()
        variable = Variable(f"GL_{name}", kind, 8 * len(INITIAL), 8 * count * (copies > 1), Struct(f"{count}d"))
        FIELDS[field] = variable
        if name.isupper():
            table[all_constants()[f"GL_{name}"]] = variable
        _dtype.append((field, np.float64, tuple(size for size in (copies, count) if size > 1)))
        INITIAL.extend(kind.initial * copies)
        GROUPS.extend([group | (c.GL_ENABLE_BIT if kind.form == SWITCH else 0)] * count * copies)


def _add_switches(first: int, count: int, group: int, field: str, copies: int = 1) -> None:
    """Consecutive enumerants, such as GL_LIGHT0 and on, as one array."""
    _add({}, group, "", copies, **{field: Kind(SWITCH, (False,) * count)})
    row = FIELDS[field]
    for index in range(count):
        GENERAL[first + index] = Variable(field, switch(), row.offset + 8 * index, row.stride, Struct("d"))


def _add_for_each_buffer(first: int, field: str, kind: Kind) -> None:
    """A row with a copy for each draw buffer. The enumerant reads the first."""
    _add({}, c.GL_COLOR_BUFFER_BIT, "", DRAW_BUFFER_COUNT, **{field: kind})
    GENERAL[first] = FIELDS[field]._replace(stride=0)


def _each(names: str, kind: Kind) -> dict[str, Kind]:
    return dict.fromkeys(names.split(), kind)


def _numbered(pattern: str, options: tuple[int, ...], *initial: int) -> dict[str, Kind]:
    return {pattern.format(index): choice(first, *options) for index, first in enumerate(initial)}


_FACTORS = (
    *(c.GL_ZERO, c.GL_ONE, *range(c.GL_SRC_COLOR, c.GL_SRC_ALPHA_SATURATE + 1)),
    *range(c.GL_CONSTANT_COLOR, c.GL_ONE_MINUS_CONSTANT_ALPHA + 1),
    *(c.GL_SRC1_COLOR, c.GL_ONE_MINUS_SRC1_COLOR, c.GL_SRC1_ALPHA, c.GL_ONE_MINUS_SRC1_ALPHA),
)
_STENCIL_OPERATIONS = c.GL_KEEP, c.GL_ZERO, c.GL_REPLACE, c.GL_INCR, c.GL_DECR, c.GL_INVERT
_COMBINERS = c.GL_MODULATE, c.GL_REPLACE, c.GL_ADD, c.GL_ADD_SIGNED, c.GL_INTERPOLATE, c.GL_SUBTRACT
_SOURCES = c.GL_TEXTURE, c.GL_PREVIOUS, c.GL_CONSTANT, c.GL_PRIMARY_COLOR
_OPERANDS = c.GL_SRC_COLOR, c.GL_ONE_MINUS_SRC_COLOR, c.GL_SRC_ALPHA, c.GL_ONE_MINUS_SRC_ALPHA
_TRACKED = c.GL_AMBIENT_AND_DIFFUSE, c.GL_AMBIENT, c.GL_DIFFUSE, c.GL_SPECULAR, c.GL_EMISSION
_UNITS = range(c.GL_TEXTURE0, c.GL_TEXTURE0 + IMAGE_UNIT_COUNT)
_EQUATION = choice(c.GL_FUNC_ADD, c.GL_FUNC_SUBTRACT, c.GL_FUNC_REVERSE_SUBTRACT, c.GL_MIN, c.GL_MAX)
_CLAMPING = choice(c.GL_FIXED_ONLY, c.GL_TRUE, c.GL_FALSE)
_WIDTH = real(1, low=math.ulp(0.0))
MAP_TARGETS = "COLOR_4 INDEX NORMAL TEXTURE_COORD_1 TEXTURE_COORD_2 TEXTURE_COORD_3 TEXTURE_COORD_4 VERTEX_3 VERTEX_4"

# fmt: off
# Materials may change at each vertex, so they are copied apart from the rest.
_add(MATERIAL, c.GL_LIGHTING_BIT, "material_", 2,
     AMBIENT=level(0.2, 0.2, 0.2, 1), DIFFUSE=level(0.8, 0.8, 0.8, 1), SPECULAR=level(*BLACK), EMISSION=level(*BLACK),
     SHININESS=real(0, low=0, high=128), COLOR_INDEXES=real(0, 1, 1))
MATERIALS = np.dtype(_dtype)

_add(GENERAL, 0, MODELVIEW_MATRIX=real(*IDENTITY), PROJECTION_MATRIX=real(*IDENTITY))
_add(GENERAL, 0, "", UNIT_COUNT, TEXTURE_MATRIX=real(*IDENTITY))
_add(GENERAL, c.GL_VIEWPORT_BIT, VIEWPORT=integer(0, 0, 0, 0), DEPTH_RANGE=clamped(0, 1))
_add(GENERAL, c.GL_TRANSFORM_BIT, NORMALIZE=switch(), RESCALE_NORMAL=switch(), DEPTH_CLAMP=switch())
_add(GENERAL, 0, **_each("PROGRAM_POINT_SIZE VERTEX_PROGRAM_TWO_SIDE RASTERIZER_DISCARD", switch()))
_add(GENERAL, 0, is_skipped=flag())  # by conditional rendering
_add(GENERAL, c.GL_TRANSFORM_BIT, "", CLIP_PLANE_COUNT, clip_plane=real(*CLEAR))
_add_switches(c.GL_CLIP_PLANE0, CLIP_PLANE_COUNT, c.GL_TRANSFORM_BIT, "clip_plane_enabled")
_add(GENERAL, c.GL_FOG_BIT,
     FOG=switch(), FOG_MODE=choice(c.GL_EXP, c.GL_EXP2, c.GL_LINEAR), FOG_COLOR=clamped(*CLEAR), FOG_INDEX=real(),
     FOG_DENSITY=real(1, low=0), FOG_START=real(), FOG_END=real(1), COLOR_SUM=switch(),
     FOG_COORD_SRC=choice(c.GL_FRAGMENT_DEPTH, c.GL_FOG_COORD))
_add(GENERAL, c.GL_LIGHTING_BIT,
     LIGHTING=switch(), SHADE_MODEL=choice(c.GL_SMOOTH, c.GL_FLAT), COLOR_MATERIAL=switch(),
     COLOR_MATERIAL_FACE=choice(c.GL_FRONT_AND_BACK, *FACES), COLOR_MATERIAL_PARAMETER=choice(*_TRACKED),
     LIGHT_MODEL_AMBIENT=level(0.2, 0.2, 0.2, 1), LIGHT_MODEL_LOCAL_VIEWER=flag(), LIGHT_MODEL_TWO_SIDE=flag(),
     LIGHT_MODEL_COLOR_CONTROL=choice(c.GL_SINGLE_COLOR, c.GL_SEPARATE_SPECULAR_COLOR),
     PROVOKING_VERTEX=choice(c.GL_LAST_VERTEX_CONVENTION, c.GL_FIRST_VERTEX_CONVENTION),
     CLAMP_VERTEX_COLOR=_CLAMPING._replace(initial=(c.GL_TRUE,)))
_add_switches(c.GL_LIGHT0, LIGHT_COUNT, c.GL_LIGHTING_BIT, "light_enabled")
_add(LIGHT, c.GL_LIGHTING_BIT, "light_", LIGHT_COUNT,
     **_each("AMBIENT DIFFUSE SPECULAR", level(*BLACK)), POSITION=real(0, 0, 1, 0), SPOT_DIRECTION=real(0, 0, -1),
     SPOT_EXPONENT=real(0, low=0, high=128), SPOT_CUTOFF=real(180, low=0), spot_cosine=real(-1),
     CONSTANT_ATTENUATION=real(1, low=0), LINEAR_ATTENUATION=real(0, low=0), QUADRATIC_ATTENUATION=real(0, low=0))
_add(GENERAL, c.GL_POINT_BIT,
     POINT_SIZE=_WIDTH, POINT_SMOOTH=switch(), POINT_SIZE_MIN=real(0, low=0), POINT_SIZE_MAX=real(255, low=0),
     POINT_FADE_THRESHOLD_SIZE=real(1, low=0), POINT_DISTANCE_ATTENUATION=real(1, 0, 0),
     POINT_SPRITE=switch(), POINT_SPRITE_COORD_ORIGIN=choice(c.GL_UPPER_LEFT, c.GL_LOWER_LEFT))
_add(ENVIRONMENT, c.GL_POINT_BIT, "", UNIT_COUNT, COORD_REPLACE=flag())
_add(GENERAL, c.GL_LINE_BIT,
     LINE_WIDTH=_WIDTH, LINE_SMOOTH=switch(), LINE_STIPPLE=switch(), LINE_STIPPLE_PATTERN=integer(0xFFFF),
     LINE_STIPPLE_REPEAT=integer(1)._replace(low=1, high=256, clamps=True))
_add(GENERAL, c.GL_POLYGON_BIT,
     CULL_FACE=switch(), CULL_FACE_MODE=choice(c.GL_BACK, *FACES), FRONT_FACE=choice(c.GL_CCW, c.GL_CW),
     POLYGON_MODE=choice(c.GL_FILL, c.GL_LINE, c.GL_POINT, count=2), POLYGON_SMOOTH=switch(),
     POLYGON_OFFSET_FACTOR=real(), POLYGON_OFFSET_UNITS=real(), POLYGON_STIPPLE=switch(),
     **_each("POLYGON_OFFSET_POINT POLYGON_OFFSET_LINE POLYGON_OFFSET_FILL", switch()))
_add(GENERAL, c.GL_POLYGON_STIPPLE_BIT, stipple_rows=integer(*[2**32 - 1] * 32))  # bit 0 is on the left
_add_switches(c.GL_TEXTURE_GEN_S, 4, c.GL_TEXTURE_BIT, "generation_enabled", UNIT_COUNT)
_add(GENERATION, c.GL_TEXTURE_BIT, "", 4 * UNIT_COUNT,
     TEXTURE_GEN_MODE=choice(c.GL_EYE_LINEAR, c.GL_OBJECT_LINEAR, c.GL_SPHERE_MAP, c.GL_NORMAL_MAP,
                             c.GL_REFLECTION_MAP),
     OBJECT_PLANE=real(*CLEAR), EYE_PLANE=real(*CLEAR))
_add(ENVIRONMENT, c.GL_TEXTURE_BIT, "", UNIT_COUNT,
     TEXTURE_ENV_MODE=choice(c.GL_MODULATE, c.GL_REPLACE, c.GL_DECAL, c.GL_BLEND, c.GL_ADD, c.GL_COMBINE),
     TEXTURE_ENV_COLOR=clamped(*CLEAR), TEXTURE_LOD_BIAS=real(), RGB_SCALE=real(1), ALPHA_SCALE=real(1),
     COMBINE_RGB=choice(*_COMBINERS, c.GL_DOT3_RGB, c.GL_DOT3_RGBA), COMBINE_ALPHA=choice(*_COMBINERS),
     **_numbered("SRC{}_RGB", _SOURCES, *_SOURCES[:3]), **_numbered("SRC{}_ALPHA", _SOURCES, *_SOURCES[:3]),
     **_numbered("OPERAND{}_RGB", _OPERANDS, c.GL_SRC_COLOR, c.GL_SRC_COLOR, c.GL_SRC_ALPHA),
     **_numbered("OPERAND{}_ALPHA", _OPERANDS[2:], *[c.GL_SRC_ALPHA] * 3))
_add(GENERAL, c.GL_SCISSOR_BIT, SCISSOR_TEST=switch(), SCISSOR_BOX=integer(0, 0, 0, 0))
_add(GENERAL, c.GL_STENCIL_BUFFER_BIT, STENCIL_TEST=switch())
_add({}, c.GL_STENCIL_BUFFER_BIT, "", 2,  # front, then back
     stencil_func=choice(c.GL_ALWAYS, *COMPARISONS), stencil_ref=integer()._replace(low=0, high=255, clamps=True),
     **_each("stencil_value_mask stencil_writemask", integer(0xFF)),
     **_each("stencil_fail stencil_pass_depth_fail stencil_pass_depth_pass",
             choice(*_STENCIL_OPERATIONS, c.GL_INCR_WRAP, c.GL_DECR_WRAP)))
for _row in [each for name, each in FIELDS.items() if name.startswith("stencil_") and each.stride]:
    for _side, _name in enumerate((_row.name.upper(), _row.name.upper().replace("STENCIL", "STENCIL_BACK"))):
        GENERAL[all_constants()[_name]] = _row._replace(name=_name, offset=_row.offset + 8 * _side, stride=0)
_add(GENERAL, c.GL_DEPTH_BUFFER_BIT,
     DEPTH_TEST=switch(), DEPTH_FUNC=choice(c.GL_LESS, *COMPARISONS), DEPTH_WRITEMASK=flag(True))
_add(GENERAL, c.GL_COLOR_BUFFER_BIT,
     ALPHA_TEST=switch(), ALPHA_TEST_FUNC=choice(c.GL_ALWAYS, *COMPARISONS), ALPHA_TEST_REF=clamped(0),
     BLEND_COLOR=clamped(*CLEAR), FRAMEBUFFER_SRGB=switch(), CLAMP_FRAGMENT_COLOR=_CLAMPING,
     **_each("BLEND_SRC_RGB BLEND_SRC_ALPHA", choice(c.GL_ONE, *_FACTORS)),
     **_each("BLEND_DST_RGB BLEND_DST_ALPHA", choice(*_FACTORS)),
     BLEND_EQUATION=_EQUATION, BLEND_EQUATION_ALPHA=_EQUATION,
     COLOR_LOGIC_OP=switch(), LOGIC_OP_MODE=choice(c.GL_COPY, *range(c.GL_CLEAR, c.GL_SET + 1)))
_add_for_each_buffer(c.GL_BLEND, "blend", switch())
_add_for_each_buffer(c.GL_COLOR_WRITEMASK, "color_writemask", flag(True, True, True, True))
_add_for_each_buffer(c.GL_DRAW_BUFFER, "draw_buffer", integer())
# A bit for each colour attachment that is drawn to, and for each attachment, the draw buffer that it is.
_add(GENERAL, c.GL_COLOR_BUFFER_BIT, drawn_targets=integer(), buffer_of_target=integer(*[0] * DRAW_BUFFER_COUNT))
_add(GENERAL, c.GL_MULTISAMPLE_BIT,
     MULTISAMPLE=switch(True), SAMPLE_COVERAGE_VALUE=clamped(1), SAMPLE_COVERAGE_INVERT=flag(),
     **_each("SAMPLE_ALPHA_TO_COVERAGE SAMPLE_ALPHA_TO_ONE SAMPLE_COVERAGE SAMPLE_MASK", switch()),
     sample_mask_value=integer(-1))
_add(GENERAL, 0, "", UNIT_COUNT, sampler=integer())  # the address of its record, or 0 if the unit is off
DRAWING = np.dtype(_dtype)  # kernels need nothing that follows

_add(GENERAL, c.GL_TRANSFORM_BIT, MATRIX_MODE=choice(c.GL_MODELVIEW, c.GL_PROJECTION, c.GL_TEXTURE))
_add(GENERAL, c.GL_TEXTURE_BIT, ACTIVE_TEXTURE=choice(*_UNITS))
_add(GENERAL, c.GL_TEXTURE_BIT, "", UNIT_COUNT,
     **_each("TEXTURE_1D TEXTURE_2D TEXTURE_RECTANGLE TEXTURE_3D TEXTURE_CUBE_MAP", switch()))
_add(GENERAL, c.GL_CURRENT_BIT,
     CURRENT_RASTER_POSITION=real(*BLACK), CURRENT_RASTER_POSITION_VALID=flag(True), CURRENT_RASTER_INDEX=real(1),
     # From here on they lie as the groups of a shaded vertex do.
     CURRENT_RASTER_COLOR=level(1, 1, 1, 1), raster_secondary_color=level(0, 0, 0), CURRENT_RASTER_DISTANCE=real())
_add(GENERAL, c.GL_CURRENT_BIT, "", UNIT_COUNT, CURRENT_RASTER_TEXTURE_COORDS=real(*BLACK))
_add(GENERAL, c.GL_COLOR_BUFFER_BIT,
     COLOR_CLEAR_VALUE=clamped(*CLEAR), DITHER=switch(True), INDEX_LOGIC_OP=switch(), INDEX_CLEAR_VALUE=real(),
     INDEX_WRITEMASK=integer(-1), unclamped_clear_value=real(*CLEAR), CLAMP_READ_COLOR=_CLAMPING)
_add(GENERAL, c.GL_DEPTH_BUFFER_BIT, DEPTH_CLEAR_VALUE=clamped(1))
_add(GENERAL, c.GL_STENCIL_BUFFER_BIT, STENCIL_CLEAR_VALUE=integer())
_add(GENERAL, c.GL_ACCUM_BUFFER_BIT, ACCUM_CLEAR_VALUE=clamped(*CLEAR, low=-1))
_add(GENERAL, 0, PRIMITIVE_RESTART=switch(), PRIMITIVE_RESTART_INDEX=integer(), TEXTURE_CUBE_MAP_SEAMLESS=switch())
_add(GENERAL, c.GL_PIXEL_MODE_BIT,
     READ_BUFFER=integer(), MAP_COLOR=flag(), MAP_STENCIL=flag(), INDEX_SHIFT=integer(), INDEX_OFFSET=integer(),
     **_each("RED_SCALE GREEN_SCALE BLUE_SCALE ALPHA_SCALE DEPTH_SCALE ZOOM_X ZOOM_Y", real(1)),
     **_each("RED_BIAS GREEN_BIAS BLUE_BIAS ALPHA_BIAS DEPTH_BIAS", real()))
_add(GENERAL, c.GL_EVAL_BIT,
     **{f"MAP{rank}_{target}": switch() for rank in (1, 2) for target in MAP_TARGETS.split()}, AUTO_NORMAL=switch(),
     MAP1_GRID_DOMAIN=real(0, 1), MAP2_GRID_DOMAIN=real(0, 1, 0, 1),
     MAP1_GRID_SEGMENTS=integer(1, low=1), MAP2_GRID_SEGMENTS=integer(1, 1, low=1))
_add(GENERAL, c.GL_HINT_BIT,
     **_each("PERSPECTIVE_CORRECTION_HINT POINT_SMOOTH_HINT LINE_SMOOTH_HINT POLYGON_SMOOTH_HINT FOG_HINT "
             "GENERATE_MIPMAP_HINT TEXTURE_COMPRESSION_HINT FRAGMENT_SHADER_DERIVATIVE_HINT",
             choice(c.GL_DONT_CARE, c.GL_FASTEST, c.GL_NICEST)))
_add(GENERAL, c.GL_LIST_BIT, LIST_BASE=integer())
_add(GENERAL, 0, RENDER_MODE=choice(c.GL_RENDER, c.GL_SELECT, c.GL_FEEDBACK))
for _way in ("PACK", "UNPACK"):
    _add(GENERAL, c.GL_CLIENT_PIXEL_STORE_BIT << CLIENT,
         **_each(f"{_way}_SWAP_BYTES {_way}_LSB_FIRST", flag()), **{f"{_way}_ALIGNMENT": integer(4)},
         **_each(f"{_way}_ROW_LENGTH {_way}_SKIP_ROWS {_way}_SKIP_PIXELS {_way}_SKIP_IMAGES {_way}_IMAGE_HEIGHT",
                 integer(low=0)),
         **{f"PIXEL_{_way}_BUFFER_BINDING": integer()})
_add(GENERAL, c.GL_CLIENT_VERTEX_ARRAY_BIT << CLIENT,
     CLIENT_ACTIVE_TEXTURE=choice(*_UNITS[:UNIT_COUNT]), ARRAY_BUFFER_BINDING=integer())
_add(GENERAL, 0, **_each("COPY_READ_BUFFER COPY_WRITE_BUFFER TEXTURE_BUFFER UNIFORM_BUFFER_BINDING "
                         "TRANSFORM_FEEDBACK_BUFFER_BINDING", integer()))
# fmt: on

GENERAL[c.GL_BLEND_SRC], GENERAL[c.GL_BLEND_DST] = GENERAL[c.GL_BLEND_SRC_RGB], GENERAL[c.GL_BLEND_DST_RGB]

SIDES = {c.GL_FRONT: (0,), c.GL_BACK: (1,), c.GL_FRONT_AND_BACK: (0, 1)}
PROPERTIES: dict[int, tuple[Variable, ...]] = {name: (each,) for name, each in MATERIAL.items()}
PROPERTIES |= {c.GL_AMBIENT_AND_DIFFUSE: (MATERIAL[c.GL_AMBIENT], MATERIAL[c.GL_DIFFUSE])}

_ACTIVE_TEXTURE = GENERAL[c.GL_ACTIVE_TEXTURE].offset // 8


class State:
    """`state[GL_LINE_WIDTH]` is one number, and `state.values(GL_VIEWPORT)` several."""

    def __init__(self) -> None:
        self.memory = bytearray(np.array(INITIAL, np.float64).tobytes())
        self.numbers = memoryview(self.memory).cast("d")
        for name in (c.GL_DIFFUSE, c.GL_SPECULAR):
            self.write(LIGHT[name], (1, 1, 1, 1))
        for unit in range(UNIT_COUNT):
            for name in (c.GL_OBJECT_PLANE, c.GL_EYE_PLANE):
                self.write(GENERATION[name], (1, 0, 0, 0), 4 * unit)
                self.write(GENERATION[name], (0, 1, 0, 0), 4 * unit + 1)

    @property
    def image_unit(self) -> int:
        return int(self.numbers[_ACTIVE_TEXTURE]) - c.GL_TEXTURE0

    @property
    def unit(self) -> int:
        """The active one, for what only fixed function has."""
        if (unit := self.image_unit) >= UNIT_COUNT:
            raise invalid_operation(f"only the first {UNIT_COUNT} texture units have fixed-function state")
        return unit

    def read(self, variable: Variable, copy: int = 0) -> Values:
        return variable.layout.unpack_from(self.memory, variable.offset + copy * variable.stride)

    def write(self, variable: Variable, values: Sequence[float], copy: int = 0) -> None:
        variable.layout.pack_into(self.memory, variable.offset + copy * variable.stride, *values)

    def assign(self, variable: Variable, values: Sequence[float], copy: int = 0) -> None:
        """Write what a program gave, or raise the error that the variable's kind calls for."""
        self.write(variable, variable.kind.accept(variable.name, values), copy)

    def values(self, name: int) -> Values:
        variable = GENERAL[name]
        return variable.layout.unpack_from(
            self.memory, variable.offset + (variable.stride and variable.stride * self.unit)
        )

    def set(self, name: int, *values: float) -> None:
        variable = GENERAL[name]
        self.assign(variable, values, self.unit if variable.stride else 0)

    def __getitem__(self, name: int) -> float:
        variable = GENERAL[name]
        return self.numbers[(variable.offset + (variable.stride and variable.stride * self.unit)) >> 3]

    def integer(self, name: int) -> int:
        return int(self[name])

    def track(self, color: Sequence[float]) -> None:
        """Give a colour to the properties that glColorMaterial has chosen."""
        for side in SIDES[self.integer(c.GL_COLOR_MATERIAL_FACE)]:
            for variable in PROPERTIES[self.integer(c.GL_COLOR_MATERIAL_PARAMETER)]:
                self.write(variable, color, side)

    def restore(self, saved: bytes, groups: int) -> None:
        np.copyto(np.frombuffer(self.memory), np.frombuffer(saved), where=_in_groups(groups))


@cache
def _in_groups(groups: int) -> NDArray[np.bool_]:
    return np.array([bool(each & groups) for each in GROUPS])
