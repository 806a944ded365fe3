"""A valid use of each call of GL, GLU, GLUT and GLE, and a scene in which whatever it sets is drawn."""

import re
from collections.abc import Callable
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from typing import NamedTuple

import numpy as np

import softcg as cg
from softcg.gl import GL, GLE, GLU, GLUT, Context
from softcg.gl.commands.settings import FAMILIES, SETTERS
from softcg.gl.state import textures, variables
from softcg.gl.toolkit.inputs import Inputs
from softcg.gl.toolkit.state import toolkit

NAMES = {name: getattr(module, name) for module in (GL, GLU, GLUT, GLE) for name in module.__all__}
CALLS = {name: call for name, call in sorted(NAMES.items()) if name.startswith("gl") and call}

SIZE = (24, 16)
PIXELS = (np.arange(64, dtype=np.uint8) * 2).reshape(4, 4, 4)
POINTS = np.array([(-0.9, -0.8, 0), (2.5, -0.7, 0.3), (0.1, 0.9, -0.2), (-0.7, 0.4, 1.4)], np.float32)
NET = np.dstack([*np.indices((3, 3)) / 2 - 0.5, np.eye(3) / 3])
SQUARE = np.array([(0.1, 0.1), (0.9, 0.1), (0.9, 0.9), (0.1, 0.9), (0.1, 0.1)])
KNOTS, VIEW, MATRIX = np.array([0.0, 0, 0, 1, 1, 1]), np.array([0, 0, *SIZE]), np.eye(4) + 0.1
SUFFIX = "(?:u?[bsi]|f|d)"


def call(name, *arguments):
    """Text in capitals is an enumerant, with or without GL_."""
    return CALLS[name](*map(enumerant, arguments))


def enumerant(value):
    if isinstance(value, str) and value.isupper():
        return NAMES.get(f"GL_{value}", NAMES.get(value))
    return value


def run(*steps):
    """Each step is a call, without its "gl", and its arguments. An error does not keep the rest from running."""
    for name, *arguments in steps:
        with suppress(cg.Error):
            call(f"gl{name}", *arguments)


SWITCHES = """TEXTURE_2D LIGHTING LIGHT0 COLOR_MATERIAL FOG BLEND DEPTH_TEST STENCIL_TEST ALPHA_TEST SCISSOR_TEST
    CLIP_PLANE0 LINE_STIPPLE POLYGON_OFFSET_FILL TEXTURE_GEN_T MAP1_VERTEX_3 MAP2_VERTEX_3 AUTO_NORMAL VERTEX_ARRAY"""
SET_UP = [
    *[("Enable", name) for name in SWITCHES.split()],
    ("BindTexture", "TEXTURE_2D", 1),
    *[
        ("TexImage2Dub", "TEXTURE_2D", level, 4, 0, "RGBA", PIXELS[:: 2**level, :: 2**level] + 120)
        for level in range(3)
    ],
    ("TexImage1Dub", "TEXTURE_1D", 0, 4, 0, "RGBA", PIXELS[0]),
    ("Map1f", "MAP1_VERTEX_3", 0, 1, NET[0]),
    ("Map2f", "MAP2_VERTEX_3", 0, 1, 0, 1, NET),
    ("VertexPointerf", POINTS),
    ("NewList", 1, "COMPILE"),
    ("Rectf", 0, 0, 0.5, 0.5),
    ("EndList",),
]
DRAWING = [
    ("Clear", "STENCIL_BUFFER_BIT"),
    ("DrawArrays", "QUADS", 0, 4),
    ("DrawArrays", "LINE_LOOP", 0, 4),
    ("Bitmap", 4, 4, 0, 0, 1, 1, PIXELS),
    ("DrawPixels", 4, 4, "RGBA", "UNSIGNED_BYTE", PIXELS),
    ("Enable", "LINE_SMOOTH"),
    ("DrawArrays", "LINES", 0, 4),
    ("DrawArrays", "POINTS", 0, 4),
    ("CallLists", b"\1"),
    ("RasterPos2f", 0.1, 0.2),
    ("CopyPixels", 1, 1, 4, 4, "COLOR"),
    ("ReadPixels", 0, 0, *SIZE, "DEPTH_COMPONENT", "UNSIGNED_INT"),
]


def draw_after(use, *attempts):
    """Make a call with each set of arguments, and draw with the state they leave. Returns the picture and refusals."""
    with use.context() as context:
        run(*SET_UP)
        refusals = refusals_of(use, attempts)
        run(("End",), *DRAWING, ("End",))
        return context.image(), refusals


def refusals_of(use, attempts):
    with use.within() as thing:
        return [refusal_of(use.name, [thing if each is ... else each for each in given]) for given in attempts]


def refusal_of(name, arguments):
    try:
        CALLS[name](*arguments)
    except cg.Error as error:
        return str(error)
    except Exception as error:
        error.add_note(f"{name}{arguments!r:.300}")
        raise
    return None


@contextmanager
def between(before=(), after=()):
    run(*before)
    yield
    run(*after)


def steps(before=(), after=()):
    return partial(between, before, after)


primitive = steps(
    [("Begin", "TRIANGLES")],
    [("Vertex3fv", POINTS[0]), ("TexCoord2f", 1, 1), *[("Vertex3fv", each) for each in POINTS[1:3]], ("End",)],
)
buffers = steps(
    [
        *[("BindBuffer", "ARRAY_BUFFER", 1), ("BufferData", "ARRAY_BUFFER", POINTS, "STATIC_DRAW")],
        *[("VertexPointer", 3, "FLOAT", 0, None), ("BindBuffer", "ELEMENT_ARRAY_BUFFER", 2)],
        ("BufferData", "ELEMENT_ARRAY_BUFFER", bytes(range(4)), "STATIC_DRAW"),
    ]
)
selecting = steps(
    [("SelectBuffer", 99), ("RenderMode", "SELECT"), ("PushName", 1)], [*DRAWING, ("RenderMode", "RENDER")]
)
feeding = steps([("FeedbackBuffer", 999, "3D_COLOR"), ("RenderMode", "FEEDBACK")], [("RenderMode", "RENDER")])
selecting_later = steps(after=[("RenderMode", "SELECT"), *DRAWING, ("RenderMode", "RENDER")])
listing = steps([("NewList", 2, "COMPILE")], [("EndList",), ("CallList", 2)])
evaluating = steps(after=[("EvalMesh1", "LINE", 0, 2), ("EvalMesh2", "FILL", 0, 2, 0, 2)])
mapping = steps([("PixelTransferi", "MAP_COLOR", 1), ("PixelTransferi", "MAP_STENCIL", 1)])
images = steps(
    after=[
        *[
            ("DrawPixels", 4, 4, format, "UNSIGNED_BYTE", PIXELS)
            for format in ("COLOR_INDEX", "STENCIL_INDEX", "DEPTH_COMPONENT")
        ],
        ("TexSubImage2D", "TEXTURE_2D", 0, 0, 0, 2, 2, "RGB", "UNSIGNED_SHORT_5_6_5", PIXELS.tobytes()),
        ("ReadPixels", 0, 0, 3, 3, "STENCIL_INDEX", "BITMAP", bytearray(64)),
        ("ReadPixels", 0, 0, 3, 3, "LUMINANCE", "SHORT", bytearray(64)),
    ]
)


@contextmanager
def made(maker, before=lambda _: (), after=lambda _: ()):
    """One of GLU's objects, which takes the place of `...` in the arguments."""
    thing = CALLS[maker]()
    with between(before(thing), after(thing)):
        yield thing


def polygon(tess):
    listening = [("uTessCallback", tess, f"GLU_TESS_{name}", CALLS[f"gl{to}"]) for name, to in TESS_CALLS.items()]
    corners = [("uTessVertex", tess, each, each) for each in POINTS[[0, 2, 1, 3]]]
    combining = ("uTessCallback", tess, "GLU_TESS_COMBINE", lambda place, *_: place)
    return [*listening, combining, ("uTessBeginPolygon", tess, None), ("uTessBeginContour", tess), *corners]


def surface(nurb):
    return [("uBeginSurface", nurb), ("uNurbsSurface", nurb, KNOTS, KNOTS, NET, "MAP2_VERTEX_3"), ("uBeginTrim", nurb)]


TESS_CALLS = {"BEGIN": "Begin", "VERTEX": "Vertex", "END": "End"}
quadric = partial(
    made, "gluNewQuadric", lambda each: [("uQuadricTexture", each, 1)], lambda each: [("uSphere", each, 1, 4, 3)]
)
tessellator = partial(made, "gluNewTess", polygon, lambda tess: [("uEndPolygon", tess)])
nurbs = partial(made, "gluNewNurbsRenderer", after=lambda nurb: [("uNurbsCurve", nurb, KNOTS, NET[0], "MAP1_VERTEX_3")])
trimming = partial(made, "gluNewNurbsRenderer", surface, lambda nurb: [("uEndTrim", nurb), ("uEndSurface", nurb)])


@contextmanager
def window():
    """The first of two, with menus. Afterwards the main loop goes round, and somebody clicks."""
    with Context(SIZE):  # which leaves no context current at the end
        try:
            run(("utInitWindowSize", *SIZE), ("utCreateWindow", b"test"), ("utCreateSubWindow", 1, 2, 2, 4, 4))
            run(("utSetWindow", 1), *[("utCreateMenu", nothing), ("utAddMenuEntry", b"a", 1)] * 2, ("utAttachMenu", 0))
            yield toolkit.window.context
            run(("utCreateWindow", b"next"), ("utMainLoopEvent",), ("utMainLoopEvent",))
            for each in [each for each in toolkit.windows.values() if each.parent is None]:
                inputs = Inputs(each)
                inputs.button(0, True, (12, 1))
                inputs.move((14, 5))
                inputs.picture()
        finally:
            toolkit.reset()


def offscreen():
    return Context(SIZE, threads=1)


def nothing(*_):
    pass


class Use(NamedTuple):
    name: str
    arguments: tuple
    within: Callable
    context: Callable


USES = []  # lists of uses that differ only in a suffix


def use(pattern, *arguments, within=nullcontext, context=offscreen):
    """For each call whose name, without its "gl", matches."""
    names = [name for name in CALLS if re.fullmatch(pattern, name[2:])]
    assert names, pattern
    USES.append([Use(name, tuple(map(enumerant, arguments)), within, context) for name in names])


def use_with_each(stem, leading, kinds, within=nullcontext):
    """Calls that take the name of a variable."""
    for name, kind in kinds.items():
        initial = getattr(kind, "kind", kind).initial
        if len(initial) == 1:
            use(f"{stem}[fid]?v?", *leading, name, initial[0], within=within)
        else:
            use(f"{stem}(?:[fid]v)?", *leading, name, np.add(initial, 0.5), within=within)


def attributes():
    for size in (1, 2, 3, 4):
        values = np.ones(size) * 0.5
        stems = (
            "(?:Index|FogCoord|EdgeFlag|TexCoord1)"
            if size == 1
            else f"(?:Vertex|TexCoord|Normal|(?:Secondary)?Color){size}"
        )
        for ending, given in (("", values.tolist()), ("v", [values])):
            use(f"{stems}{SUFFIX}?{ending}", *given, within=primitive)
            use(f"MultiTexCoord{size}.{ending}", "TEXTURE0", *given, within=primitive)
            if size > 1:
                use(f"(?:Raster|Window)Pos{size}.{ending}", *given)
            if size < 3:
                use(f"EvalCoord{size}.{ending}", *given, within=primitive)
    use("Vertex|TexCoord|Normal|Color", POINTS[3], within=primitive)
    use("Vertex|TexCoord|Normal|Color|RasterPos", 0.1, 0.2, 0.3)
    use("Begin", "POINTS", within=steps(after=[("Vertex2f", 0, 0)]))
    use("Begin", "POINTS", within=steps([("NewList", 1, "COMPILE")], [("Vertex2f", 0, 0), ("End",), ("EndList",)]))
    use("End", within=steps([("Begin", "POINTS")]))
    use("Rect.", -0.5, -0.5, 0.5, 0.5)
    use("Rect.v", np.zeros(2), np.ones(2))


def arrays():
    for stem, array, leading in [
        *[
            (stem, array, (3, "FLOAT"))
            for stem, array in (
                ("Vertex", "VERTEX"),
                ("TexCoord", "TEXTURE_COORD"),
                ("Color", "COLOR"),
                ("SecondaryColor", "SECONDARY_COLOR"),
            )
        ],
        *[
            (stem, array, ("FLOAT",))
            for stem, array in (("Normal", "NORMAL"), ("FogCoord", "FOG_COORD"), ("Index", "INDEX"))
        ],
        ("EdgeFlag", "EDGE_FLAG", ()),
    ]:
        enabled = steps([("EnableClientState", f"{array}_ARRAY")])
        use(f"{stem}Pointer", *leading, 0, POINTS, within=enabled)
        use(f"{stem}Pointer{SUFFIX}", abs(POINTS), within=enabled)
    use("VertexPointer", 2, "FLOAT", 12, 4, within=buffers)
    use("InterleavedArrays", "T2F_V3F", 0, np.hstack([POINTS[:, :2], POINTS]))
    use("InterleavedArrays", "V2F", 12, 4, within=buffers)
    use("(?:En|Dis)ableClientState", "VERTEX_ARRAY")
    indices = np.array([0, 2, 1], np.uint32)
    use("ArrayElement", 3, within=primitive)
    use("DrawArrays", "TRIANGLES", 1, 3)
    use("DrawElements", "TRIANGLES", 3, "UNSIGNED_INT", indices)
    use("DrawElements", "TRIANGLES", 3, "UNSIGNED_BYTE", 1, within=buffers)
    use(f"DrawElements{SUFFIX}", "TRIANGLES", np.tile(indices, 2))
    use("DrawRangeElements", "TRIANGLES", 0, 3, 3, "UNSIGNED_INT", indices)
    use("MultiDrawArrays", "LINES", indices, indices, 3)
    use("MultiDrawElements", "LINES", indices, "UNSIGNED_INT", np.tile(indices, (3, 1)), 3)

    use("BindBuffer", "ARRAY_BUFFER", 2, within=buffers)
    use("BufferData", "ARRAY_BUFFER", 48, POINTS.tobytes(), "STATIC_DRAW", within=buffers)
    use("BufferData", "ARRAY_BUFFER", 48, None, "STATIC_DRAW", within=buffers)
    use("BufferData", "ARRAY_BUFFER", POINTS, "STATIC_DRAW", within=buffers)
    use("(?:Get)?BufferSubData", "ARRAY_BUFFER", 4, 8, np.zeros(2, np.float32), within=buffers)
    use("MapBuffer", "ARRAY_BUFFER", "READ_ONLY", within=buffers)
    use(
        "UnmapBuffer",
        "ARRAY_BUFFER",
        within=steps([("BindBuffer", "ARRAY_BUFFER", 1), ("MapBuffer", "ARRAY_BUFFER", "READ_ONLY")]),
    )
    use("GetBufferParameteriv", "ARRAY_BUFFER", "BUFFER_SIZE", None, within=buffers)
    use("GetBufferPointerv", "ARRAY_BUFFER", "BUFFER_MAP_POINTER", within=buffers)
    use("Gen(?:Buffers|Textures)", 2, np.zeros(2, np.uint32))
    use("Gen(?:Buffers|Textures|Lists)|Is(?:Buffer|Texture|List)|CallList", 1)
    use("Delete(?:Buffers|Textures)|AreTexturesResident", 1, np.ones(1, int), within=buffers)
    use("Delete(?:Buffers|Textures)|AreTexturesResident|CallLists", np.ones(1, int), within=buffers)


def settings():
    for name, names in SETTERS.items():
        kinds = [variables.GENERAL[enumerant(each)].kind for each in names.split()]
        clearing = steps(after=[("Clear", 0x4700), ("Accum", "RETURN", 1)]) if "Clear" in name else images
        use(
            name[2:],
            *(value for kind in kinds for value in kind.initial),
            within=clearing if re.search("Clear|Zoom|Mask", name) else nullcontext,
        )
    for name, (_, family) in FAMILIES.items():
        use_with_each(name[2:], (), family, images if "Pixel" in name else nullcontext)
    use_with_each("Light", ["LIGHT0"], variables.LIGHT)
    use_with_each("Material", ["FRONT"], variables.MATERIAL)
    use_with_each("TexParameter", ["TEXTURE_2D"], textures.PARAMETERS)
    use_with_each("TexGen", ["T"], variables.GENERATION)
    for name in ("TEXTURE_ENV_MODE", "TEXTURE_ENV_COLOR", "RGB_SCALE", "OPERAND0_RGB", "TEXTURE_LOD_BIAS"):
        target = "TEXTURE_FILTER_CONTROL" if "LOD" in name else "TEXTURE_ENV"
        use_with_each("TexEnv", [target], {enumerant(name): variables.ENVIRONMENT[enumerant(name)]})
    use("Enable|Disable|IsEnabled", "FOG")
    use("BlendFunc", "SRC_ALPHA", "ONE")
    use("LineStipple", 2, 0xF0F0)
    use("PolygonMode", "FRONT", "LINE")
    use("ColorMaterial", "FRONT", "EMISSION")
    use("Push(?:Client)?Attrib", 0xFFFFF, within=steps(after=[("PopAttrib",), ("PopClientAttrib",)]))
    use("Pop(?:Matrix|(?:Client)?Attrib)", within=steps([("PushMatrix",), ("PushAttrib", 1), ("PushClientAttrib", 1)]))
    use("PushMatrix|LoadIdentity|Flush|Finish|GetError")

    for mode in ("MODELVIEW", "PROJECTION", "TEXTURE"):
        matrix = steps([("MatrixMode", mode)], [("ClipPlane", "CLIP_PLANE0", (1, 1, 1, 1))])
        use("(?:Load|Mult)(?:Transpose)?Matrix.", MATRIX, within=matrix)
        use("(?:Translate|Scale).?", 0.5, 0.5, 0.5, within=matrix)
    use("Rotate.?", 30, 1, 2, 3)
    use("Frustum|Ortho", -1, 1, -1, 1, 0.1, 2)
    use("Viewport", 1, 1, 20, 10)
    use("Scissor", 1, 1, 20, 10, within=images)
    use("ClipPlane", "CLIP_PLANE0", np.ones(4))

    use("Get(?:Boolean|Integer|Float|Double)v?", "VIEWPORT", None)
    use("GetFloatv", "VIEWPORT", np.zeros(4, np.float32))
    for stem, *leading in [
        ("Light", "LIGHT0", "POSITION"),
        ("Material", "FRONT", "AMBIENT"),
        ("TexParameter", "TEXTURE_2D", "TEXTURE_MIN_LOD"),
        ("TexLevelParameter", "TEXTURE_2D", 0, "TEXTURE_WIDTH"),
        ("TexEnv", "TEXTURE_ENV", "RGB_SCALE"),
        ("TexGen", "S", "EYE_PLANE"),
        ("Map", "MAP2_VERTEX_3", "COEFF"),
        ("PixelMap", "PIXEL_MAP_R_TO_R"),
        ("ClipPlane", "CLIP_PLANE0"),
        ("PolygonStipple",),
    ]:
        use(f"Get{stem}{SUFFIX}?v?", *leading, None)
    use("GetString", "VERSION")
    use("GetPointerv", "VERTEX_ARRAY_POINTER")


def pixels():
    use("Clear", "COLOR_BUFFER_BIT")
    use("(?:Draw|Read)Buffer", "FRONT")
    for operation in ("ACCUM", "MULT", "RETURN"):
        use("Accum", operation, 0.5, within=steps([("Accum", "ADD", 0.5)], [("Accum", "RETURN", 1)]))
    for format in ("RGBA", "DEPTH_COMPONENT", "STENCIL_INDEX"):
        use(f"ReadPixels{SUFFIX}?", 1, 1, 4, 4, format, "FLOAT", np.zeros(64, np.float32), bytes)
        use("DrawPixels", 4, 4, format, "FLOAT", PIXELS / 128)
        use(f"DrawPixels{SUFFIX}", format, PIXELS)
    use("ReadPixels", 1, 1, 4, 4, "LUMINANCE", "UNSIGNED_BYTE")
    for kind in ("COLOR", "DEPTH", "STENCIL"):
        use("CopyPixels", 1, 1, 4, 4, kind)
    use("Bitmap", 4, 4, 1, 1, 2, 2, PIXELS)
    use("PolygonStipple", np.arange(128), within=steps([("Enable", "POLYGON_STIPPLE")]))
    for table in ("R_TO_R", "S_TO_S"):
        use("PixelMap.+", f"PIXEL_MAP_{table}", 2, np.array([1.0, 0]), within=mapping)

    use("BindTexture", "TEXTURE_2D", 2)
    use("PrioritizeTextures", 1, np.ones(1, int), np.ones(1))
    generating = steps([("TexParameteri", "TEXTURE_2D", "GENERATE_MIPMAP", 1)])
    for rank in (1, 2):
        target, size, corner = f"TEXTURE_{rank}D", [4] * rank, [0] * rank
        use(f"TexImage{rank}D", target, 0, "RGB", *size, 0, "RGBA", "FLOAT", PIXELS / 128, within=generating)
        use(f"TexImage{rank}D{SUFFIX}", target, 0, "RGB", 0, "RGBA", PIXELS)
        use(f"TexSubImage{rank}D", target, 0, *corner, *size, "RGBA", "UNSIGNED_BYTE", PIXELS)
        use(f"TexSubImage{rank}D{SUFFIX}", target, 0, *corner, "RGBA", PIXELS)
        use(f"CopyTexImage{rank}D", target, 0, "RGB", 1, 1, *size, 1, within=generating)
        use(f"CopyTexSubImage{rank}D", target, 0, *corner, 1, 1, *size)
        use(f"uBuild{rank}DMipmaps", target, "RGB", *size, "RGBA", "FLOAT", PIXELS / 128)
        use(f"uBuild{rank}DMipmapLevels", target, "RGB", *size, "RGBA", "UNSIGNED_BYTE", 0, 0, 2, PIXELS)
    use("TexImage2D", "TEXTURE_2D", 0, "DEPTH_COMPONENT", 4, 4, 0, "DEPTH_COMPONENT", "FLOAT", None, within=generating)
    use("TexImage2D", "PROXY_TEXTURE_2D", 0, "RGB", 4, 4, 0, "RGB", "FLOAT", None)
    use("GetTexImage", "TEXTURE_2D", 0, "RGBA", "FLOAT", np.zeros(64, np.float32), bytes)
    use(f"GetTexImage{SUFFIX}", "TEXTURE_2D", 0, "RGB")
    use("uScaleImage", "RGBA", 4, 4, "FLOAT", PIXELS / 128, 3, 5, "UNSIGNED_BYTE", np.zeros(64, np.uint8))


def special_functions():
    use("Map1.", "MAP1_VERTEX_3", 0, 1, NET[1], within=evaluating)
    use("Map2.", "MAP2_VERTEX_3", 0, 1, 0, 1, NET, within=evaluating)
    use("MapGrid1.", 2, 0, 1, within=evaluating)
    use("MapGrid2.", 2, 0, 1, 2, 0, 1, within=evaluating)
    use("EvalMesh1", "LINE", 0, 2)
    for mode in ("FILL", "LINE"):
        use("EvalMesh2", mode, 0, 2, 0, 2)
    use("EvalPoint1", 1, within=primitive)
    use("EvalPoint2", 1, 1, within=primitive)
    use("SelectBuffer", 99, np.zeros(99, np.uint32), within=selecting_later)
    use("SelectBuffer", 99, within=selecting_later)
    use(
        "FeedbackBuffer",
        999,
        "4D_COLOR_TEXTURE",
        None,
        within=steps(after=[("RenderMode", "FEEDBACK"), *DRAWING, ("RenderMode", "RENDER")]),
    )
    use("RenderMode", "RENDER", within=selecting)
    use("InitNames|PopName", within=selecting)
    use("PushName|LoadName", 2, within=selecting)
    use("PassThrough", 0.5, within=feeding)
    use("NewList", 1, "COMPILE_AND_EXECUTE", within=steps(after=[*DRAWING, ("EndList",)]))
    use("EndList", within=steps([("NewList", 2, "COMPILE")]))
    use("DeleteLists", 1, 2)
    for type in ("FLOAT", "2_BYTES"):
        use("CallLists", 1, type, np.ones(2))


def utility_library():
    use("uOrtho2D", -1, 1, -1, 1)
    use("uPerspective", 40, 1, 0.1, 9)
    use("uLookAt", 0.1, 0.2, 0.3, 0, 0, 0, 0, 1, 0)
    use("uPickMatrix", 9, 9, 4, 4, VIEW)
    use("u(?:Un)?Project", 1, 2, 0.5, MATRIX, MATRIX, VIEW)
    use("uUnProject4", 1, 2, 0.5, 1, MATRIX, MATRIX, VIEW, 0, 1)
    use("uErrorString", "INVALID_ENUM")
    use("uGetString", "GLU_VERSION")
    use("uCheckExtension", b"a", b"a b")
    use("uNew.+")

    for pattern, *arguments in [
        ("DeleteQuadric",),
        ("QuadricCallback", "GLU_ERROR", nothing),
        ("QuadricDrawStyle", "GLU_LINE"),
        ("QuadricNormals", "GLU_FLAT"),
        ("QuadricOrientation", "GLU_INSIDE"),
        ("QuadricTexture", True),
        ("Sphere", 0.5, 4, 3),
        ("Cylinder", 0.5, 0.2, 1, 4, 3),
        ("Disk", 0.2, 0.5, 4, 3),
        ("PartialDisk", 0.2, 0.5, 4, 3, 10, 90),
    ]:
        use(f"u{pattern}", ..., *arguments, within=quadric)
    for pattern, *arguments in [
        ("DeleteTess|Tess(?:Begin|End)Contour|TessEndPolygon|(?:Begin|End)Polygon",),
        ("TessBeginPolygon|NextContour", 0),
        ("TessCallback", "GLU_TESS_ERROR", nothing),
        ("TessProperty", "GLU_TESS_WINDING_RULE", "GLU_TESS_WINDING_NONZERO"),
        ("TessProperty", "GLU_TESS_BOUNDARY_ONLY", 1),
        ("TessProperty", "GLU_TESS_TOLERANCE", 0.5),
        ("GetTessProperty", "GLU_TESS_TOLERANCE"),
        ("TessNormal", 0, 0, 1),
        ("TessVertex", np.ones(3), (1, 1, 1)),
    ]:
        use(f"u(?:{pattern})", ..., *arguments, within=tessellator)
    for pattern, *arguments in [
        ("DeleteNurbsRenderer|(?:Begin|End)(?:Curve|Surface|Trim)",),
        ("NurbsCallback", "GLU_ERROR", nothing),
        ("NurbsCallbackData(?:EXT)?", None),
        ("NurbsProperty", "GLU_SAMPLING_TOLERANCE", 2),
        ("NurbsProperty", "GLU_SAMPLING_METHOD", "GLU_DOMAIN_DISTANCE"),
        ("GetNurbsProperty", "GLU_U_STEP"),
        ("LoadSamplingMatrices", MATRIX, MATRIX, VIEW),
        ("NurbsCurve", KNOTS, np.hstack([NET[1], np.ones((3, 1))]), "MAP1_VERTEX_4"),
        ("NurbsSurface", KNOTS, KNOTS, NET, "MAP2_VERTEX_3"),
    ]:
        use(f"u(?:{pattern})", ..., *arguments, within=nurbs)
    weighted = np.hstack([SQUARE, np.ones((5, 1))])
    use("uPwlCurve", ..., weighted, "GLU_MAP1_TRIM_3", within=trimming)
    use("uNurbsCurve", ..., np.array([0.0, 0, 1, 2, 3, 4, 4]), weighted, "GLU_MAP1_TRIM_3", within=trimming)


def extrusions():
    contour, path, colors, spiral = SQUARE[:4], POINTS, abs(POINTS), (0.5, 0.1, 0, 0.1, None, None, 0, 40)
    section = contour, contour - 0.5, np.array([0.0, 1, 0])

    @contextmanager
    def styled():
        style, sides = GLE.gleGetJoinStyle(), GLE.gleGetNumSides()
        yield
        run(("ePolyCylinder", path, None, 0.1), ("eSetJoinStyle", style), ("eSetNumSides", sides))

    use("eGet.+")
    use("eSetJoinStyle", "TUBE_JN_RAW", within=styled)
    use("eSetNumSides", 5, within=styled)
    use("ePolyCylinder", path, colors, 0.2)
    use("ePolyCone", path, colors, np.ones(4))
    use("eHelicoid", 0.1, *spiral)
    use("eSpiral", *section, *spiral)
    use("eScrew", *section, 0, 1, 40)
    use("eExtrusion", *section, path, colors)
    use("eTwistExtrusion", *section, path, colors, np.arange(4.0))
    use("eSuperExtrusion", *section, path, colors, np.tile(np.eye(2, 3), (4, 1, 1)))


def toolkit_calls():
    use("ut(?:Solid|Wire)(?:.+hedron)")
    use("ut(?:Solid|Wire)(?:Cube|Teapot)", 0.5)
    use("ut(?:Solid|Wire)Sphere", 0.5, 4, 3)
    use("ut(?:Solid|Wire)(?:Cone|Cylinder|Torus)", 0.2, 0.5, 4, 3)
    use("ut(?:Solid|Wire)SierpinskiSponge", 1, np.zeros(3), 1)
    for kind, font in (("Bitmap", "GLUT_BITMAP_8_BY_13"), ("Stroke", "GLUT_STROKE_ROMAN")):
        use(f"ut{kind}(?:Character|Width)", font, 65)
        use(f"ut{kind}(?:String|Length)", font, b"a\nb")
        use(f"ut{kind}Height", font)
    for pattern, *arguments in [
        ("(?!Timer).+Func|CreateMenu", nothing),
        ("TimerFunc", 0, nothing, 0),
        ("Init", [b"name", b"-geometry", b"9x9+1+1"]),
        ("InitWindow(?:Size|Position)|InitContextVersion|(?:Reshape|Position)Window|WarpPointer", 9, 9),
        ("InitDisplayMode", "GLUT_DOUBLE"),
        (
            "InitContext(?:Profile|Flags)|Set(?:Cursor|KeyRepeat|(?:Window|Menu)Data)|IgnoreKeyRepeat|(?:At|De)tachMenu",
            0,
        ),
        ("InitDisplayString|CreateWindow|Set(?:Window|Icon)Title|ExtensionSupported|GameModeString", b"9x9 double"),
        ("SetOption", "GLUT_INIT_WINDOW_X", 1),
        ("Get", "GLUT_WINDOW_WIDTH"),
        ("DeviceGet|LayerGet", "GLUT_HAS_MOUSE"),
        ("GameModeGet", "GLUT_GAME_MODE_WIDTH"),
        ("CreateSubWindow", 2, 1, 1, 2, 2),
        ("DestroyWindow|PostWindowRedisplay|(?:Set|Destroy)Menu", 2),
        ("SetWindow|RemoveMenuItem", 1),
        ("Add(?:MenuEntry|SubMenu)", b"b", 1),
        ("ChangeTo(?:MenuEntry|SubMenu)", 1, b"b", 1),
        (
            "Get(?:Window|Menu)(?:Data)?|GetModifiers|ReportErrors|PostRedisplay|SwapBuffers|(?:Leave)?FullScreen(?:Toggle)?",
        ),
        ("(?:Show|Hide|Iconify|Pop|Push)Window|(?:Enter|Leave)GameMode|MainLoopEvent|LeaveMainLoop",),
    ]:
        use(f"ut(?:{pattern})", *arguments, context=window)


for chapter in (attributes, arrays, settings, pixels, special_functions, utility_library, extrusions, toolkit_calls):
    chapter()
