"""python questions.py OUT: a PyOpenGL program that puts questions to GLU and GLUT, and pickles the answers."""

import contextlib
import ctypes
import itertools
import pickle
import sys
from pathlib import Path

import numpy as np
from OpenGL import GL, GLE, GLU, GLUT

SIDE = 128
QUESTIONS = []
question = QUESTIONS.append


def picture(draw, *arguments, lit=True, textured=False, flat=False, hide=True):
    """Front faces are warm and back faces cold, so winding shows as well as normals."""
    GL.glPushAttrib(GL.GL_ALL_ATTRIB_BITS)
    GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
    GL.glMatrixMode(GL.GL_PROJECTION)
    GL.glLoadIdentity()
    GLU.gluPerspective(35, 1, 1, 20)
    GL.glMatrixMode(GL.GL_MODELVIEW)
    GL.glLoadIdentity()
    GL.glLightfv(GL.GL_LIGHT0, GL.GL_POSITION, (0.3, 0.5, 1, 0))
    GL.glLightfv(GL.GL_LIGHT1, GL.GL_POSITION, (-0.5, 0.3, -1, 0))
    GL.glLightfv(GL.GL_LIGHT1, GL.GL_DIFFUSE, (0, 1, 0, 1))
    GLU.gluLookAt(2, 2.5, 4.5, 0, 0.1, 0, 0.1, 1, 0)
    GL.glLightModeli(GL.GL_LIGHT_MODEL_TWO_SIDE, 1)
    GL.glMaterialfv(GL.GL_FRONT, GL.GL_AMBIENT_AND_DIFFUSE, (1, 0.7, 0.2, 1))
    GL.glMaterialfv(GL.GL_BACK, GL.GL_AMBIENT_AND_DIFFUSE, (0.2, 0.7, 1, 1))
    for name, on in {"LIGHT0": 1, "LIGHT1": 1, "LIGHTING": lit, "TEXTURE_2D": textured, "DEPTH_TEST": hide}.items():
        (GL.glEnable if on else GL.glDisable)(getattr(GL, f"GL_{name}"))
    GL.glEnable(GL.GL_NORMALIZE)  # freeglut's rhombic dodecahedron has short normals
    GL.glColor3f(1, 1, 1)
    GL.glShadeModel(GL.GL_FLAT if flat else GL.GL_SMOOTH)
    draw(*arguments)
    GL.glPopAttrib()
    return pixels()


def pixels():
    return np.frombuffer(GL.glReadPixels(0, 0, SIDE, SIDE, GL.GL_RGB, GL.GL_UNSIGNED_BYTE), "u1").reshape(SIDE, SIDE, 3)


def load_ramp():
    s, t = np.meshgrid(np.linspace(0, 255, 16), np.linspace(0, 255, 16))
    ramp = np.stack([s, t, 255 - s], axis=-1).astype("u1")
    GL.glTexImage2D(GL.GL_TEXTURE_2D, 0, GL.GL_RGB, 16, 16, 0, GL.GL_RGB, GL.GL_UNSIGNED_BYTE, ramp)
    GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR)
    for wrap in (GL.GL_TEXTURE_WRAP_S, GL.GL_TEXTURE_WRAP_T):
        GL.glTexParameteri(GL.GL_TEXTURE_2D, wrap, GL.GL_CLAMP_TO_EDGE)


SHAPES = {
    "Sphere": (1.3, 7, 5),
    "Cone": (1, 1.5, 7, 3),
    "Cylinder": (0.8, 1.2, 7, 2),
    "Torus": (0.4, 1, 5, 9),
    "Cube": (1.7,),
    "Teapot": (1,),
    "SierpinskiSponge": (2, np.array([0.1, 0, 0]), 1.5),
    **dict.fromkeys(["Tetrahedron", "Octahedron", "Dodecahedron", "Icosahedron", "RhombicDodecahedron"], ()),
}
QUADRICS = [
    (GLU.gluSphere, 1.3, 7, 5),
    (GLU.gluCylinder, 1.2, 0.5, 1.3, 7, 3),
    (GLU.gluDisk, 0, 1.5, 7, 2),
    (GLU.gluDisk, 0.5, 1.5, 7, 3),
    (GLU.gluPartialDisk, 0.5, 1.5, 5, 2, 30, -200),
]


def half_outlined_quadrilateral():
    GL.glPolygonMode(GL.GL_BACK, GL.GL_LINE)
    GL.glBegin(GL.GL_QUADS)
    for x, y in [(-1, -1), (1, -1), (1, 1), (-1, 1)]:
        GL.glColor3f(x == y, 1, 0)
        GL.glVertex2f(x, y)
    GL.glEnd()


@question
def solids():
    load_ramp()
    found = {name: picture(getattr(GLUT, f"glutSolid{name}"), *given) for name, given in SHAPES.items()}
    found["textured teapot"] = picture(GLUT.glutSolidTeapot, 1, lit=False, textured=True)
    for name in ("Sphere", "Torus", "Cone"):
        found["flat", name] = picture(getattr(GLUT, f"glutSolid{name}"), *SHAPES[name], flat=True, hide=False)
    quadric = GLU.gluNewQuadric()
    found["quadrilateral with an outlined back"] = picture(half_outlined_quadrilateral, lit=False)
    found["sphere in order"] = picture(GLU.gluSphere, quadric, 1.3, 7, 5, hide=False)
    for (draw, *given), side, textured in itertools.product(QUADRICS, (GLU.GLU_OUTSIDE, GLU.GLU_INSIDE), (0, 1)):
        GLU.gluQuadricOrientation(quadric, side)
        GLU.gluQuadricTexture(quadric, textured)
        found[*given, int(side), textured] = picture(draw, quadric, *given, lit=not textured, textured=textured)
    return found


@question
def wires():
    found = {name: picture(getattr(GLUT, f"glutWire{name}"), *given, lit=False) for name, given in SHAPES.items()}
    quadric = GLU.gluNewQuadric()
    for (draw, *given), style in itertools.product(QUADRICS, (GLU.GLU_LINE, GLU.GLU_SILHOUETTE, GLU.GLU_POINT)):
        GLU.gluQuadricDrawStyle(quadric, style)
        found[*given, int(style)] = picture(draw, quadric, *given, lit=False)
    return found


def hill(loops=(), weighted=False, maps=(), **properties):
    nurb = GLU.gluNewNurbsRenderer()
    for name, value in {"SAMPLING_TOLERANCE": 2, **properties}.items():
        GLU.gluNurbsProperty(nurb, getattr(GLU, f"GLU_{name}"), value)
    x, y = np.meshgrid(np.linspace(-1.3, 1.3, 5), np.linspace(-1.3, 1.3, 4), indexing="ij")
    points, weights = np.stack([x, y, np.cos(2 * x) * np.cos(y)], axis=-1), 1 + (x * x)[..., None]
    control = np.concatenate([points * weights, weights], axis=-1) if weighted else points
    GL.glEnable(GL.GL_AUTO_NORMAL)
    GLU.gluBeginSurface(nurb)
    for values, kind in maps:
        GLU.gluNurbsSurface(nurb, [0, 0, 1, 1], [0, 0, 1, 1], values, kind)
    kind = GL.GL_MAP2_VERTEX_4 if weighted else GL.GL_MAP2_VERTEX_3
    GLU.gluNurbsSurface(nurb, [0, 0, 0, 0, 0.4, 1, 1, 1, 1], [0, 0, 0, 0.5, 1, 1, 1], control, kind)
    for loop in loops:
        GLU.gluBeginTrim(nurb)
        for part in loop:
            if len(part) == 4:
                GLU.gluNurbsCurve(nurb, [0, 0, 0, 0, 1, 1, 1, 1], part, GLU.GLU_MAP1_TRIM_2)
            else:
                GLU.gluPwlCurve(nurb, part, GLU.GLU_MAP1_TRIM_2)
        GLU.gluEndTrim(nurb)
    GLU.gluEndSurface(nurb)


@question
def nurbs():
    load_ramp()
    edge = [[(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]]
    hole = [[(0.2, 0.5), (0.2, 0.9), (0.8, 0.9), (0.8, 0.5)], [(0.8, 0.5), (0.5, 0.15), (0.2, 0.5)]]
    island = [[(0.4, 0.4), (0.6, 0.4), (0.6, 0.6), (0.4, 0.6), (0.4, 0.4)]]
    corners = np.array([[(0, 0), (0, 1)], [(1, 0), (1, 1)]], "f")
    colors = np.concatenate([corners, 1 - corners], axis=-1)
    return {
        "plain": picture(hill),
        "rational": picture(lambda: hill(weighted=True)),
        "trimmed": picture(hill, [edge, hole, island]),
        "textured": picture(lambda: hill(maps=[(corners, GL.GL_MAP2_TEXTURE_COORD_2)]), lit=False, textured=True),
        "coloured": picture(lambda: hill(maps=[(colors, GL.GL_MAP2_COLOR_4)]), lit=False),
        "by steps": picture(lambda: hill(SAMPLING_METHOD=GLU.GLU_DOMAIN_DISTANCE, U_STEP=20, V_STEP=20)),
    }


@question
def extrusions():
    path = np.array([(-2, -1, 0), (-1, -0.8, 0), (0, 0.5, 0.3), (1, 0.2, -0.5), (1, -0.9, 0), (1, -2, 0)])
    wedge = np.array([(0.3, 0), (0, 0.4), (-0.3, 0), (0, 0.1)]), np.array([(0.8, 0.6), (-0.8, 0.6), (0, -1), (0, -1)])
    calls = [
        (GLE.glePolyCylinder, path, None, 0.3),
        (GLE.glePolyCone, path, None, np.linspace(0.1, 0.5, 6)),
        (GLE.gleHelicoid, 0.2, 0.5, 0.3, -0.5, 0.5, None, None, 30, 600),
        (GLE.gleExtrusion, *wedge, (0, 0, 1), path, None),
        (GLE.gleTwistExtrusion, *wedge, (0, 0, 1), path, None, np.arange(6) * 15.0),
        (GLE.gleSpiral, *wedge, (0, 0, 1), 0.8, 0.3, -0.5, 0.6, None, None, 0, 500),
        (GLE.gleScrew, *wedge, (0, 1, 0), -1.5, 1.5, 200),
    ]
    found = {}
    for style in (
        GLE.TUBE_JN_ANGLE | GLE.TUBE_NORM_EDGE,
        GLE.TUBE_JN_ANGLE | GLE.TUBE_NORM_FACET,
        GLE.TUBE_JN_RAW | GLE.TUBE_NORM_EDGE,
    ):
        GLE.gleSetJoinStyle(style | GLE.TUBE_JN_CAP | GLE.TUBE_CONTOUR_CLOSED)
        found |= {(index, style): picture(*call) for index, call in enumerate(calls)}
    return found


def as_c_string(text):
    return (ctypes.c_ubyte * (len(text) + 1))(*text)


FONTS = [name for name in dir(GLUT) if name.startswith("GLUT_BITMAP_")]


def write(font, text):
    GL.glClear(GL.GL_COLOR_BUFFER_BIT)
    for mode in (GL.GL_PROJECTION, GL.GL_MODELVIEW):
        GL.glMatrixMode(mode)
        GL.glLoadIdentity()
    GL.glColor3f(1, 1, 1)
    GL.glRasterPos2f(-0.95, 0.6)
    GLUT.glutBitmapString(font, text)
    return pixels()


@question
def lettering():
    lines = [bytes(range(start, min(start + 6, 127))) for start in range(32, 127, 6)] + [b"d\xe9j\xe0 vu"]
    pages = [b"\n".join(lines[start : start + 4]) for start in range(0, len(lines), 4)]
    return {name: np.hstack([write(getattr(GLUT, name), page) for page in pages]) for name in FONTS}


@question
def strokes():
    def draw(font):
        GL.glTranslatef(-1.4, 0.7, 0)
        GL.glScalef(0.005, 0.005, 0.005)
        GLUT.glutStrokeString(font, b"Wave\nquiz1\nHOLT")

    return {name: picture(draw, getattr(GLUT, name), lit=False) for name in dir(GLUT) if "GLUT_STROKE_" in name}


@question
def numbers():
    found = {}
    for name in FONTS:
        font = getattr(GLUT, name)
        widths = [GLUT.glutBitmapWidth(font, code) for code in range(32, 127)]
        found[name] = [GLUT.glutBitmapHeight(font), GLUT.glutBitmapLength(font, as_c_string(b"ab\ncde")), *widths]
    for name in ("GLUT_STROKE_ROMAN", "GLUT_STROKE_MONO_ROMAN"):
        font = getattr(GLUT, name)
        widths = [GLUT.glutStrokeWidth(font, code) for code in range(32, 127)]
        found[name] = [GLUT.glutStrokeHeight(font), GLUT.glutStrokeLength(font, as_c_string(b"ab\ncde")), *widths]

    def matrix(call, *given):
        GL.glLoadIdentity()
        call(*given)
        return GL.glGetDoublev(GL.GL_MODELVIEW_MATRIX)

    found["perspective"] = projection = matrix(GLU.gluPerspective, 50, 1.5, 0.5, 30)
    found["near plane at 0"] = matrix(GLU.gluPerspective, 50, 1.5, 0, 30)
    found["ortho"] = matrix(GLU.gluOrtho2D, -1, 3, 2, 7)
    found["pick"] = matrix(GLU.gluPickMatrix, 30, 40, 5, 3, np.array([2, 4, 100, 80], "i"))
    found["look at"] = model = matrix(GLU.gluLookAt, 1, 2, 3, 0.5, 0, -1, 0.2, 1, 0)
    given = model, projection, np.array([2, 4, 100, 80], "i")
    for call in (GLU.gluProject, GLU.gluUnProject):
        found[call.__name__] = [call(0.3, 0.2, 0.6), call(0.3, 0.2, 0.6, *given)]
    found["gluUnProject4"] = GLU.gluUnProject4(30, 20, 0.6, 2, *given, 0.1, 0.9)
    queries = ["WINDOW_WIDTH", "WINDOW_DOUBLEBUFFER", "WINDOW_RGBA", "WINDOW_PARENT", "WINDOW_CURSOR", "INIT_WINDOW_X"]
    found["glutGet"] = [GLUT.glutGet(getattr(GLUT, f"GLUT_{query}")) for query in queries]
    nurb = GLU.gluNewNurbsRenderer()
    found["NURBS defaults"] = [GLU.gluGetNurbsProperty(nurb, name) for name in [100160, *range(100200, 100208)]]
    return found


@question
def names():
    return {
        module.__name__[-4:].strip("."): {
            name: int(value) if isinstance(value := getattr(module, name), int) else None
            for name in dir(module)
            if name.startswith(("glu", "GLU_", "GLUT_"))
        }
        for module in (GLU, GLUT)
    }


@question
def mipmaps():
    found, generator = {}, np.random.default_rng(1)
    GL.glPixelStorei(GL.GL_PACK_ALIGNMENT, 1)
    for width, height, dtype in [(16, 4, "u1"), (20, 11, "u1"), (12, 7, "u1"), (8, 8, "f")]:
        x, y = np.meshgrid(np.arange(width), np.arange(height))
        image = 0.5 + 0.4 * np.sin(np.stack([x, y, x + y, x - y], axis=-1) / 3 + generator.random(4))
        kind, image = (GL.GL_FLOAT, image) if dtype == "f" else (GL.GL_UNSIGNED_BYTE, image * 255)
        GL.glBindTexture(GL.GL_TEXTURE_2D, GL.glGenTextures(1))
        GLU.gluBuild2DMipmaps(GL.GL_TEXTURE_2D, GL.GL_RGBA, width, height, GL.GL_RGBA, kind, image.astype(dtype))
        for level in range(6):
            size = [GL.glGetTexLevelParameteriv(GL.GL_TEXTURE_2D, level, n) for n in (0x1001, 0x1000)]
            texels = GL.glGetTexImage(GL.GL_TEXTURE_2D, level, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE) if all(size) else b""
            found[width, height, level] = np.frombuffer(texels, "u1").reshape(*size, 4)
    GL.glBindTexture(GL.GL_TEXTURE_2D, 0)
    return found


@question
def areas():
    """Of the triangles, and inside the outlines, for random contours under each rule."""
    found, generator = {}, np.random.default_rng(2)
    for case, rule, outline in itertools.product(range(6), range(100130, 100135), (0, 1)):
        tess, primitives = GLU.gluNewTess(), []
        GLU.gluTessCallback(tess, GLU.GLU_TESS_BEGIN, lambda _, into=primitives: into.append([]))
        GLU.gluTessCallback(tess, GLU.GLU_TESS_VERTEX, lambda point, into=primitives: into[-1].append(point))
        GLU.gluTessCallback(tess, GLU.GLU_TESS_COMBINE, lambda point, data, weights: tuple(point))
        GLU.gluTessCallback(tess, GLU.GLU_TESS_EDGE_FLAG, lambda _: None)  # which rules out fans and strips
        GLU.gluTessProperty(tess, GLU.GLU_TESS_WINDING_RULE, rule)
        GLU.gluTessProperty(tess, GLU.GLU_TESS_BOUNDARY_ONLY, outline)
        GLU.gluTessNormal(tess, 0, 0, case % 3 - 1)
        GLU.gluTessBeginPolygon(tess, None)
        for contour in generator.random((3, 6, 3)) * (1, 1, 0):
            GLU.gluTessBeginContour(tess)
            for point in contour:
                GLU.gluTessVertex(tess, point, tuple(point))
            GLU.gluTessEndContour(tess)
        GLU.gluTessEndPolygon(tess)
        rings = [ring for each in primitives for ring in np.reshape(each, (-1, len(each) if outline else 3, 3))]
        found[case, rule, outline] = sum(np.cross(ring, np.roll(ring, -1, 0))[:, 2].sum() / 2 for ring in rings)
    return found


@question
def errors():
    """The first code that each mistake sends to an error callback."""
    knots, flat = [0, 0, 1, 1], np.array([[(0, 0, 0), (0, 1, 0)], [(1, 0, 0), (1, 1, 0)]], "f")
    bow = [(0, 0, 0), (1, 1, 0), (1, 0, 0), (0, 1, 0)]
    makers = {
        "quadric": (GLU.gluNewQuadric, GLU.gluQuadricCallback),
        "tess": (GLU.gluNewTess, GLU.gluTessCallback),
        "nurbs": (GLU.gluNewNurbsRenderer, GLU.gluNurbsCallback),
    }
    surface = [("BeginSurface",), ("NurbsSurface", knots, knots, flat, GL.GL_MAP2_VERTEX_3)]
    open_trim = [("BeginTrim",), ("PwlCurve", [(0, 0), (1, 0), (1, 1)], GLU.GLU_MAP1_TRIM_2)]
    mistakes = [
        ("quadric", ("Sphere", -1, 8, 8)),
        ("quadric", ("Disk", 2, 1, 8, 8)),
        ("quadric", ("QuadricNormals", 5)),
        ("tess", ("TessBeginContour",)),
        ("tess", ("TessBeginPolygon", None), ("TessVertex", bow[0], 1)),
        ("tess", ("TessBeginPolygon", None), ("TessBeginPolygon", None)),
        ("tess", ("BeginPolygon",), ("TessBeginContour",)),
        ("tess", ("BeginPolygon",), *[("TessVertex", point, point) for point in bow], ("EndPolygon",)),
        ("tess", ("TessProperty", GLU.GLU_TESS_TOLERANCE, 2)),
        ("nurbs", ("EndCurve",)),
        ("nurbs", ("EndSurface",)),
        ("nurbs", ("BeginSurface",), ("BeginSurface",)),
        ("nurbs", ("BeginTrim",)),
        ("nurbs", *surface, ("EndTrim",)),
        ("nurbs", *surface, *open_trim, ("EndSurface",)),
        ("nurbs", ("NurbsProperty", 7, 1)),
    ]
    found = {}
    for index, (kind, *calls) in enumerate(mistakes):
        (make, listen), codes = makers[kind], []
        listen(made := make(), GLU.GLU_ERROR, codes.append)
        for name, *given in calls:
            with contextlib.suppress(GL.GLError):
                getattr(GLU, f"glu{name}")(made, *given)
        found[index, calls[-1][0]] = [int(code) for code in codes[:1]]
    return found


if __name__ == "__main__":
    GLUT.glutInit(sys.argv)
    GLUT.glutInitDisplayMode(GLUT.GLUT_DOUBLE | GLUT.GLUT_DEPTH)
    GLUT.glutInitWindowSize(SIDE, SIDE)
    GLUT.glutCreateWindow(b"questions")
    Path(sys.argv[1]).write_bytes(pickle.dumps({ask.__name__: ask() for ask in QUESTIONS}))
