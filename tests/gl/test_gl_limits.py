"""Input past the limits in the manual is refused before memory is taken for it."""

import tracemalloc

import numpy as np
import pytest
from public_gl_calls import NET, PIXELS, POINTS, SET_UP, call, nothing, run, window

import softcg as cg
from softcg.gl import GL, GLU, GLUT, Context

HUGE = 2**31 - 1


@pytest.fixture(autouse=True)
def context():
    with Context(16) as context:
        yield context


def peak_megabytes(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("message", "step"),
    [
        ("at most 8192 texels", ("TexImage2D", "TEXTURE_2D", 0, 4, 8193, 8192, 0, "RGB", "FLOAT", None)),
        ("at most 8192 texels", ("CopyTexImage2D", "TEXTURE_2D", 0, "RGB", 0, 0, HUGE, HUGE, 0)),
        ("far more than the framebuffer", ("CopyTexImage2D", "TEXTURE_2D", 0, "RGB", 0, 0, 8192, 8192, 0)),
        ("far more than the framebuffer", ("ReadPixels", 0, 0, 16384, 16384, "RGBA", "FLOAT")),
        ("at most 16384 pixels", ("DrawPixels", HUGE, 1, "RGB", "FLOAT", PIXELS)),
        ("bytes, not 64", ("Bitmap", 16384, 16384, 0, 0, 0, 0, PIXELS)),
        ("bytes, not 64", ("uScaleImage", "RGB", 2, 2, "BYTE", PIXELS, 16384, 16384, "BYTE", bytearray(64))),
        ("beyond an array of 4", ("DrawArrays", "POINTS", 0, HUGE)),
        ("at most 16777216 vertices", ("MultiDrawArrays", "POINTS", [0] * 999, [10**5] * 999, 999)),
        ("at most 1048576 names", ("GenTextures", HUGE)),
        ("at most 1048576 names", ("GenLists", 2**20 + 1)),
        ("at most 2147483648 bytes", ("BufferData", "ARRAY_BUFFER", 2**40, None, "STATIC_DRAW")),
        ("at most 67108864 numbers", ("SelectBuffer", HUGE)),
        ("1 to 65536 entries", ("PixelMapfv", "PIXEL_MAP_R_TO_R", 65537, PIXELS)),
        ("1 to 30 points", ("Map1f", "MAP1_VERTEX_3", 0, 1, np.zeros((31, 3)))),
        ("at most 1048576 points", ("EvalMesh2", "FILL", -HUGE, HUGE, 0, 1)),
        ("facets", ("uSphere", GLU.gluNewQuadric(), 1, 1025, 1024)),
        ("facets", ("utSolidTorus", 1, 2, HUGE, HUGE)),
        ("facets", ("eScrew", np.ones((999, 2)), None, None, 0, 1, 36_000)),
        ("from 0 to 100000", ("eHelicoid", 1, 1, 0, 0, 1, None, None, 0, 1e9)),
        ("from 0 to 9", ("utSolidSierpinskiSponge", 10, (0, 0, 0), 1)),
    ],
    ids=lambda each: each[0] if isinstance(each, tuple) else "",
)
def test_too_much_is_refused_in_little_memory(message, step):
    run(*SET_UP, ("BindBuffer", "ARRAY_BUFFER", 1))

    def refuse():
        with pytest.raises(cg.Error, match=message):
            call(f"gl{step[0]}", *step[1:])

    assert peak_megabytes(refuse) < 2


@pytest.mark.parametrize(
    ("most", "step"),
    [(63, ("PushMatrix",)), (16, ("PushAttrib", 1)), (16, ("PushClientAttrib", 1)), (64, ("PushName", 1))],
)
def test_a_stack_overflows_at_its_depth(most, step):
    run(("SelectBuffer", 9), ("RenderMode", "SELECT"))
    for _ in range(most):
        call(f"gl{step[0]}", *step[1:])
    with pytest.raises(GL.GLError, match="stack overflow"):
        call(f"gl{step[0]}", *step[1:])


def test_a_list_that_calls_itself_twice_is_stopped_and_the_next_one_runs():
    run(("NewList", 1, "COMPILE"), ("CallList", 1), ("CallLists", b"\1\1"), ("EndList",))
    run(("NewList", 2, "COMPILE"), ("Translatef", 1, 0, 0), ("CallList", 2), ("EndList",))
    with pytest.raises(GL.GLError, match="does one call itself"):
        GL.glCallList(1)
    GL.glCallList(2)
    assert GL.glGetFloatv(GL.GL_MODELVIEW_MATRIX)[3, 0] == 64


def test_a_copy_of_any_size_takes_only_what_the_window_has(context):
    run(("Rectf", -1, -1, 0, 0), ("WindowPos2i", 8 - 2 * 10**6, 8), ("PixelZoom", 2, 1), ("Flush",))
    assert peak_megabytes(lambda: GL.glCopyPixels(-(10**6), 0, HUGE, HUGE, GL.GL_COLOR)) < 2
    assert np.array_equal(context.image()[..., 0], np.kron([[0, 255], [255, 0]], np.ones((8, 8))))


def test_a_mesh_of_the_highest_order_is_evaluated_a_part_at_a_time(context):
    run(("Map2f", "MAP2_VERTEX_3", 0, 1, 0, 1, NET.repeat(10, 0).repeat(10, 1)), ("Enable", "MAP2_VERTEX_3"))
    GL.glMapGrid2f(200, 0, 1, 200, 0, 1)
    assert peak_megabytes(lambda: GL.glEvalMesh2(GL.GL_FILL, 0, 200, 0, 200)) < 20
    assert np.array_equal(context.image()[..., 0], np.pad(np.full((8, 8), 255), 4))


def test_the_tessellator_gives_up_on_a_tangle(monkeypatch):
    monkeypatch.setattr("softcg.gl.utility.sweep.MOST_CROSSINGS", 500)
    tess = GLU.gluNewTess()
    GLU.gluTessCallback(tess, GLU.GLU_TESS_COMBINE, nothing)
    GLU.gluBeginPolygon(tess)
    for x, y in np.random.default_rng(0).random((3000, 2)):
        GLU.gluTessVertex(tess, (x, y, 0))
    with pytest.raises(GLU.GLUError, match="cross one another"):
        GLU.gluEndPolygon(tess)


def test_subwindows_nest_only_so_deep():
    with window():
        GLUT.glutSetWindow(1)
        for _ in range(64):
            GLUT.glutCreateSubWindow(GLUT.glutGetWindow(), 0, 0, 1, 1)
        with pytest.raises(GLUT.GLUTError, match="at most 64 deep"):
            GLUT.glutCreateSubWindow(GLUT.glutGetWindow(), 0, 0, 1, 1)


def test_records_do_not_depend_on_what_the_program_does_to_its_buffer():
    buffer = GL.glSelectBuffer(9)
    run(("RenderMode", "SELECT"), ("PushName", 7), ("RasterPos3fv", POINTS[0]), ("PopName",))
    buffer[:] = 1
    assert [hit.names for hit in GL.glRenderMode(GL.GL_RENDER)] == [[7]]


@pytest.mark.parametrize("far", [1e3, 1e12])
def test_corners_far_outside_the_window_still_give_the_right_pixels(context, far):
    run(("Begin", "TRIANGLES"), ("Vertex2f", -far, 0), ("Vertex2f", far, 0), ("Vertex2f", 0, far), ("End",))
    run(("Begin", "LINES"), ("Vertex2f", -far, -0.95), ("Vertex2f", far, -0.95), ("End",))
    assert np.array_equal(context.image()[..., 0], np.outer([255] * 8 + [0] * 7 + [255], np.ones(16)))
