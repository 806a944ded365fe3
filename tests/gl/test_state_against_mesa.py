"""Random calls, many of them wrong, give Mesa's error codes and leave Mesa's state."""

import numpy as np
import pytest
from random_gl import COMPARISONS, FACES, FACTORS, SIZE, Program, run

from softcg.gl import GL, Context
from softcg.gl.commands.queries import COMPUTED
from softcg.gl.names import name_of
from softcg.gl.state import textures, variables

mesa = pytest.importorskip("mesa", exc_type=ImportError)
_glgets = pytest.importorskip("OpenGL.raw.GL._glgets")  # the names whose size PyOpenGL knows

LIGHTS, TARGETS, AXES = "LIGHT0 LIGHT3", "TEXTURE_1D TEXTURE_2D", "S T R Q"
CAPABILITIES = "LIGHTING LIGHT7 BLEND CLIP_PLANE2 TEXTURE_2D TEXTURE_GEN_R DITHER MAP1_INDEX LINE_STIPPLE VERTEX_ARRAY"
FORMATS = "RGB RGBA BGRA LUMINANCE ALPHA DEPTH_COMPONENT"
WHOLE, REAL, VECTOR, MATRIX, BYTES = range(5)

# The arguments of each call: one of those kinds, enumerants to choose from, or a tuple of values.
CALLS = {
    "Begin": [(GL.GL_LINES, GL.GL_QUADS)],
    "End": [],
    "Enable Disable IsEnabled": [CAPABILITIES],
    "MatrixMode": ["MODELVIEW PROJECTION TEXTURE"],
    "PushMatrix PopMatrix LoadIdentity PopAttrib PopClientAttrib Flush InitNames PopName": [],
    "LoadMatrixf MultMatrixd MultTransposeMatrixf": [MATRIX],
    "Translatef Normal3f Color3f SecondaryColor3f TexCoord3f WindowPos3f": [REAL] * 3,
    "Rotatef ClearColor BlendColor ClearAccum": [REAL] * 4,
    "Frustum Ortho": [(-1, 1), (1, 2), (-1, 1), (1, 2), (0, 1, 2), (2, 5)],
    "Viewport Scissor": [WHOLE] * 4,
    "ColorMask": [(0, 1)] * 4,
    "DepthMask EdgeFlag": [(0, 1)],
    "Color4ub Color4b": [(0, 1, 127)] * 4,
    "DepthRange PolygonOffset PixelZoom": [REAL] * 2,
    "LineWidth PointSize ClearDepth Indexf PassThrough": [REAL],
    "ClearStencil ClearIndex": [WHOLE],
    "StencilMask ListBase PushName LoadName IsTexture IsBuffer": [(0, 1, 2)],
    "ClipPlane": ["CLIP_PLANE0 CLIP_PLANE5", VECTOR],
    "ShadeModel": ["FLAT SMOOTH"],
    "FrontFace": ["CW CCW"],
    "CullFace": [FACES],
    "PolygonMode": [FACES, "POINT LINE FILL"],
    "LineStipple": [(0, 3, 300), (1, 0xF0F0)],
    "DepthFunc": [COMPARISONS],
    "AlphaFunc": [COMPARISONS, REAL],
    "StencilFunc": [COMPARISONS, WHOLE, (0, 7)],
    "StencilOp": ["KEEP ZERO INCR INVERT"] * 3,
    "BlendFunc": [FACTORS] * 2,
    "BlendEquation": ["FUNC_ADD MIN"],
    "LogicOp": ["XOR NAND"],
    "Hint": ["FOG_HINT LINE_SMOOTH_HINT", "NICEST FASTEST"],
    "Clear": [(0x100, 0x4000, 1)],
    "Lightf": [LIGHTS, "SPOT_EXPONENT SPOT_CUTOFF LINEAR_ATTENUATION", (-1, 0, 45, 100, 180)],
    "Lightfv": [LIGHTS, "AMBIENT POSITION SPOT_DIRECTION SPECULAR", VECTOR],
    "Materialfv": [FACES, "AMBIENT EMISSION SHININESS AMBIENT_AND_DIFFUSE COLOR_INDEXES", VECTOR],
    "ColorMaterial": [FACES, "AMBIENT EMISSION"],
    "LightModelfv": ["LIGHT_MODEL_AMBIENT LIGHT_MODEL_TWO_SIDE LIGHT_MODEL_COLOR_CONTROL", VECTOR],
    "Fogfv": ["FOG_DENSITY FOG_START FOG_COLOR FOG_MODE", VECTOR],
    "PointParameterfv": ["POINT_SIZE_MIN POINT_DISTANCE_ATTENUATION", VECTOR],
    "PixelStorei": ["UNPACK_ALIGNMENT UNPACK_SKIP_ROWS UNPACK_ROW_LENGTH UNPACK_LSB_FIRST", WHOLE],
    "PixelTransferf": ["RED_SCALE MAP_COLOR DEPTH_BIAS", REAL],
    "ActiveTexture ClientActiveTexture": ["TEXTURE0 TEXTURE1"],
    "BindTexture": [TARGETS, (0, 1, 2)],
    "TexParameteri": [
        TARGETS,
        "TEXTURE_WRAP_S TEXTURE_MIN_FILTER TEXTURE_MAG_FILTER",
        "CLAMP LINEAR LINEAR_MIPMAP_LINEAR",
    ],
    "TexParameterfv": [TARGETS, "TEXTURE_PRIORITY TEXTURE_MIN_LOD", VECTOR],
    "TexEnvi": [
        "TEXTURE_ENV",
        "TEXTURE_ENV_MODE COMBINE_ALPHA OPERAND1_ALPHA",
        "ADD DECAL DOT3_RGB SRC_COLOR SRC_ALPHA",
    ],
    "TexEnvfv": ["TEXTURE_ENV", "TEXTURE_ENV_COLOR RGB_SCALE", VECTOR],
    "TexGeni": [AXES, "TEXTURE_GEN_MODE", "OBJECT_LINEAR SPHERE_MAP NORMAL_MAP"],
    "TexGenfv": [AXES, "OBJECT_PLANE EYE_PLANE", VECTOR],
    "TexImage2D": [
        "TEXTURE_2D",
        (0, 1),
        (3, GL.GL_ALPHA8, GL.GL_DEPTH_COMPONENT),
        (1, 4),
        (2,),
        (0,),
        FORMATS,
        (5121,),
        BYTES,
    ],
    "TexSubImage2D": ["TEXTURE_2D", (0,), WHOLE, (0,), (1,), (1, 3), (GL.GL_RGB,), (5121,), BYTES],
    "CopyTexImage2D": ["TEXTURE_2D", (0,), "RGB8 INTENSITY DEPTH_COMPONENT", (0,), (0,), WHOLE, (2,), (0,)],
    "CopyPixels": [WHOLE] * 4 + ["COLOR DEPTH STENCIL"],
    "VertexPointer ColorPointer TexCoordPointer": [(3, 4), (5122, 5126), (0, 16), BYTES],
    "EnableClientState DisableClientState": ["COLOR_ARRAY TEXTURE_COORD_ARRAY EDGE_FLAG_ARRAY"],
    "PushAttrib": [(0xFFFFF, 1, 0x40, 0x2000, 0x40000, 0x4D00, 0x108E)],
    "PushClientAttrib": [(1, 2, 3)],
    "MapGrid1f": [WHOLE, REAL, REAL],
    "EvalMesh1": ["POINT LINE FILL", WHOLE, WHOLE],
    "GenLists": [(-1, 0)],
    "DeleteLists": [(1,), WHOLE],
    "CallList": [(1, 2)],
    "NewList": [(0, 1), "COMPILE COMPILE_AND_EXECUTE"],
    "EndList": [],
}
# These depend on the kind of window, or PyOpenGL changes them, or Mesa reads them from the wrong place.
NOT_COMPARED = ("DRAW_BUFFER", "READ_BUFFER", "_PACK_", "INDEX_WRITEMASK", "RASTER_INDEX", "_SIZE", "TRANSPOSE_TEXTURE")


def random_calls(seed):
    program = Program(seed, [], draws=0)
    names = [(name, kinds) for names, kinds in CALLS.items() for name in names.split()]

    def argument(kind):
        if isinstance(kind, str):
            return program.pick(kind) if program.chance(0.93) else 0x7777
        if isinstance(kind, tuple):
            return program.one_of(*kind)
        values = [program.whole(-1, 5), *program.reals(1, -0.5, 1.5), program.reals(4, -0.5, 1.5)]
        return [*values, np.eye(4) + program.reals((4, 4), -0.2, 0.2), bytes(2000)][kind]

    def add(name, kinds):
        if name == "PopAttrib":  # or Mesa applies the latest colours and materials after it
            program.call("GetMaterialfv", GL.GL_FRONT, GL.GL_AMBIENT)
        program.call(name, *map(argument, kinds))

    # Primitives and lists are closed soon, and do not nest: Mesa crashes on some lists with a stray glEnd.
    plain = [(name, kinds) for name, kinds in names if name not in ("Begin", "End", "NewList", "EndList")]
    for _ in range(250):
        name, kinds = program.one_of(*names)
        add(name, kinds)
        if name in ("Begin", "NewList"):
            for _ in range(program.whole(0, 3)):
                add(*program.one_of(*plain))
            program.call("End" if name == "Begin" else "EndList")
    return program.calls


def extreme_calls():
    """Each whole or real argument in turn is as odd as its type allows."""
    extremes = {WHOLE: (2**31 - 1, -(2**31)), REAL: (np.nan, np.inf, -np.inf, 3e38)}
    program = Program(0, [], draws=0)
    for names, kinds in CALLS.items():
        for name in names.split():
            if {*kinds} & {VECTOR, MATRIX, BYTES} or name.startswith(("Copy", "Delete")):  # Mesa loops or overflows
                continue
            usual = [program.pick(k) if isinstance(k, str) else k[-1] if isinstance(k, tuple) else 1 for k in kinds]
            for place, kind in enumerate(kinds):
                for value in extremes.get(kind, ()) if name != "EvalMesh1" else ():
                    program.call(name, *usual[:place], value, *usual[place + 1 :])
    return program.calls


def queries():
    names = [
        name for name in {*variables.GENERAL, *COMPUTED} if not any(part in name_of(name) for part in NOT_COMPARED)
    ]
    calls = [("glGetDoublev", name) for name in sorted(names) if name in _glgets._glget_size_mapping]
    calls += [("glGetIntegerv", name) for name in (GL.GL_FOG_COLOR, GL.GL_DEPTH_RANGE, GL.GL_LINE_WIDTH)]
    calls += [("glGetBooleanv", name) for name in (GL.GL_COLOR_WRITEMASK, GL.GL_LINE_WIDTH, GL.GL_VIEWPORT)]
    calls += [("glGetLightfv", light, name) for light in (GL.GL_LIGHT0, GL.GL_LIGHT3) for name in variables.LIGHT]
    calls += [("glGetMaterialfv", face, name) for face in (GL.GL_FRONT, GL.GL_BACK) for name in variables.MATERIAL]
    calls += [("glGetTexEnvfv", GL.GL_TEXTURE_ENV, name) for name in variables.ENVIRONMENT]
    calls += [("glGetTexGendv", axis, name) for axis in (GL.GL_S, GL.GL_Q) for name in variables.GENERATION]
    calls += [("glGetTexParameterfv", GL.GL_TEXTURE_2D, name) for name in textures.PARAMETERS]
    calls += [("glGetTexLevelParameteriv", GL.GL_TEXTURE_2D, 0, GL.GL_TEXTURE_WIDTH)]
    return [*calls, ("glGetClipPlane", GL.GL_CLIP_PLANE0), ("glGetClipPlane", GL.GL_CLIP_PLANE5)]


def describe(call):
    return call[0], *(
        name_of(each) if isinstance(each, int) else each for each in call[1:] if not isinstance(each, bytes)
    )


def are_close(ours, theirs):
    return np.shape(ours) == np.shape(theirs) and np.allclose(ours, theirs, rtol=2e-3, atol=2e-4)


def differences(calls):
    with mesa.mesa_context(SIZE), Context(SIZE):
        results = zip(calls, run(mesa.GL, calls), run(GL, calls), strict=True)
    for call, theirs, ours in results:
        if isinstance(theirs, str) or isinstance(ours, str):
            if str(theirs) != str(ours):
                yield describe(call), theirs, ours
        elif call[0].startswith(("glGet", "glIs")) and not are_close(ours, theirs):
            yield describe(call), theirs, ours


@pytest.mark.parametrize("seed", range(25))
def test_errors_and_queries_agree_with_mesa(seed):
    assert list(differences(random_calls(seed) + queries())) == []


def test_extreme_numbers_give_mesa_s_errors():
    calls = extreme_calls()
    assert len(calls) > 150
    assert list(differences(calls)) == []
