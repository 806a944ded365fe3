"""Contexts, and behaviour that arithmetic can check."""

import contextlib
import ctypes
import re
import runpy
import threading
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from random_gl import SIZE, STROKES, SURFACES, Program, run

import softcg as cg
from softcg.gl import GL, Context, GLError, current_context

ROOT = Path(__file__).parents[2]


@pytest.fixture
def context():
    with Context((16, 12)) as context:
        yield context


def fill(*color):
    GL.glColor(*color)
    GL.glRectf(-1, -1, 1, 1)


@pytest.mark.parametrize(
    ("calls", "origin"),
    [
        ([("glRotatef", 45, 0, 0, 1), ("glTranslatef", 1, 0, 0)], (0.707107, 0.707107, 0)),
        ([("glTranslatef", 1, 0, 0), ("glRotatef", 45, 0, 0, 1)], (1, 0, 0)),
        ([("glScalef", 0.5, 0.5, 0.5), ("glTranslatef", 1, 0, 0)], (0.5, 0, 0)),
    ],
)
def test_matrices_multiply_on_the_right(context, calls, origin):
    run(GL, calls)
    assert_allclose(GL.glGetFloatv(GL.GL_MODELVIEW_MATRIX)[3], (*origin, 1), atol=1e-6)


def test_the_image_has_row_0_on_top(context):
    GL.glRectf(-1, 0, 0, 1)
    expected = np.zeros((12, 16, 4))
    expected[:6, :8] = 255
    assert_array_equal(context.image(), expected)


def test_the_back_buffer_shows_after_a_swap():
    with Context(4, double_buffered=True) as context:
        fill(1, 0, 0)
        assert not context.image().any()
        assert context.image("back")[0, 0].tolist() == [255, 0, 0, 255]
        context.swap_buffers()
        assert context.image()[0, 0].tolist() == [255, 0, 0, 255]
        GL.glDrawBuffer(GL.GL_FRONT_AND_BACK)
        fill(0, 1, 0)
        assert context.image()[0, 0].tolist() == context.image("back")[0, 0].tolist() == [0, 255, 0, 255]


def test_a_test_without_its_buffer_passes_and_missing_alpha_is_one():
    with Context(4, alpha=False, depth=False, stencil=False) as context:
        run(GL, [("glEnable", GL.GL_DEPTH_TEST), ("glDepthFunc", GL.GL_NEVER), ("glEnable", GL.GL_STENCIL_TEST)])
        GL.glStencilFunc(GL.GL_NEVER, 0, 0)
        fill(0, 0, 1, 0)
        assert context.image()[0, 0].tolist() == [0, 0, 255, 255]


def test_resizing_keeps_the_state(context):
    GL.glColor3f(0, 1, 0)
    context.resize((70, 65))
    GL.glRectf(-1, -1, 1, 1)
    assert context.image().shape == (65, 70, 4)
    assert np.count_nonzero(context.image()[..., 1]) == 16 * 12


def test_contexts_nest_and_share_nothing(context):
    with Context(2) as inner:
        assert current_context() is inner
        fill(1, 0, 0)
    assert current_context() is context
    assert not context.image().any()
    assert GL.glGetFloatv(GL.GL_CURRENT_COLOR).tolist() == [1, 1, 1, 1]


def test_each_thread_has_its_own_context(context):
    seen = []

    def work():
        for attempt in (lambda: GL.glVertex2f(0, 0), GL.glFlush, context.make_current):
            with pytest.raises(cg.Error, match=r"current") as caught:
                attempt()
            seen.append(caught.type.__name__)
        with Context(2) as own:
            fill(0, 0, 1)
            seen.append(own.image()[0, 0].tolist())

    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    assert seen == ["NoContext", "NoContext", "Error", [0, 0, 255, 255]]


def test_a_later_call_tests_false_and_says_its_name():
    assert not GL.glDispatchCompute
    assert GL.glBegin
    with pytest.raises(cg.Error, match="glDispatchCompute is not supported"):
        GL.glDispatchCompute(1, 1, 1)


def test_an_error_names_the_call_and_the_cause(context):
    with pytest.raises(GLError, match=r"glEnable: invalid enumerant.*GL_TEXTURE_2D_ARRAY"):
        GL.glEnable(GL.GL_TEXTURE_2D_ARRAY)
    context.error_checking = False
    GL.glPopMatrix()
    GL.glLineWidth(-1)
    assert (GL.glGetError(), GL.glGetError()) == (GL.GL_STACK_UNDERFLOW, GL.GL_NO_ERROR)


def test_a_list_keeps_what_its_arrays_held_and_takes_the_colour_of_its_caller(context):
    corners = np.array([(-1, -1), (3, -1), (-1, 3)], np.float32)
    GL.glEnableClientState(GL.GL_VERTEX_ARRAY)
    GL.glVertexPointerf(corners)
    run(GL, [("glNewList", 1, GL.GL_COMPILE), ("glDrawArrays", GL.GL_TRIANGLES, 0, 3), ("glEndList",)])
    corners[:] = 0
    assert not context.image().any()
    GL.glColor3ub(9, 8, 7)
    GL.glCallList(1)
    assert (context.image() == (9, 8, 7, 255)).all()


def test_a_primitive_may_span_lists_and_a_list_may_call_itself(context):
    bodies = [[("glBegin", GL.GL_TRIANGLES), ("glVertex2f", -1, -1)], [("glVertex2f", -1, 3), ("glEnd",)]]
    bodies.append([("glTranslatef", 1, 0, 0), ("glCallList", 3)])
    for name, body in enumerate(bodies, 1):
        run(GL, [("glNewList", name, GL.GL_COMPILE), *body, ("glEndList",)])
    run(GL, [("glCallList", 1), ("glVertex2f", 3, -1), ("glCallList", 2), ("glCallList", 3)])
    assert context.image().all()
    assert GL.glGetFloatv(GL.GL_MODELVIEW_MATRIX)[3, 0] == GL.glGetIntegerv(GL.GL_MAX_LIST_NESTING)


def test_what_is_queued_keeps_the_texture_that_it_was_given(context):
    GL.glEnable(GL.GL_TEXTURE_2D)
    GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MIN_FILTER, GL.GL_NEAREST)
    GL.glTexImage2Dub(GL.GL_TEXTURE_2D, 0, GL.GL_RGB, 0, GL.GL_RGB, [[(1, 2, 3)]])
    GL.glRectf(-1, -1, 0, 1)
    GL.glTexSubImage2Dub(GL.GL_TEXTURE_2D, 0, 0, 0, GL.GL_RGB, [[(4, 5, 6)]])
    GL.glRectf(0, -1, 1, 1)
    assert context.image()[0, [0, -1], :3].tolist() == [[1, 2, 3], [4, 5, 6]]


def test_a_texture_s_own_border_is_filtered_in_at_its_edge(context):
    texels = np.full((4, 4, 4), 200, np.uint8)
    texels[1:3, 1:3] = 40
    GL.glTexImage2D(GL.GL_TEXTURE_2D, 0, GL.GL_RGB, 4, 4, 1, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, texels)
    for name, value in {GL.GL_TEXTURE_MIN_FILTER: GL.GL_LINEAR, GL.GL_TEXTURE_WRAP_S: GL.GL_CLAMP}.items():
        GL.glTexParameteri(GL.GL_TEXTURE_2D, name, value)
    run(GL, [("glEnable", GL.GL_TEXTURE_2D), ("glTexCoord2f", -3, 0.5), ("glRectf", -1, -1, 1, 1)])
    assert context.image()[0, 0, 0] == 120


def test_accumulation_averages_frames(context):
    for index, color in enumerate([(1, 0, 0), (0, 1, 0), (0, 1, 0), (0, 1, 0.8)]):
        fill(*color)
        GL.glAccum(GL.GL_ACCUM if index else GL.GL_LOAD, 0.25)
    run(GL, [("glAccum", GL.GL_MULT, 0.5), ("glAccum", GL.GL_ADD, 0.1), ("glAccum", GL.GL_RETURN, 2)])
    assert context.image()[0, 0].tolist() == [115, 242, 102, 255]


def test_every_logic_operation_follows_its_name(context):
    s, d = 0b11001010, 0b10100110
    expected = {"AND": s & d, "AND_REVERSE": s & ~d, "AND_INVERTED": ~s & d, "XOR": s ^ d, "OR": s | d, "NOR": ~(s | d)}
    expected |= {"EQUIV": ~(s ^ d), "OR_REVERSE": s | ~d, "OR_INVERTED": ~s | d, "NAND": ~(s & d)}
    GL.glEnable(GL.GL_COLOR_LOGIC_OP)
    for name, value in expected.items():
        for operation, level in ((GL.GL_COPY, d), (getattr(GL, f"GL_{name}"), s)):
            GL.glLogicOp(operation)
            fill(level / 255, 0, 0)
        assert context.image()[0, 0, 0] == value & 0xFF


def test_a_smooth_point_covers_the_area_of_its_disc(context):
    run(
        GL,
        [("glEnable", GL.GL_POINT_SMOOTH), ("glPointSize", 8.5), ("glBegin", 0), ("glVertex2f", 0.03, 0), ("glEnd",)],
    )
    assert context.image()[..., 3].sum() / 255 == pytest.approx(np.pi * 4.25**2, rel=0.02)


def test_a_clipped_mesh_draws_each_pixel_once():
    points = (
        np.stack(np.meshgrid(*[np.linspace(-3, 3, 23)] * 2), axis=2) + np.random.default_rng(0).random((23, 23, 2)) / 9
    )
    with Context(150) as context:
        run(GL, [("glEnable", GL.GL_BLEND), ("glBlendFunc", GL.GL_ONE, GL.GL_ONE), ("glColor3ub", 1, 1, 1)])
        GL.glEnableClientState(GL.GL_VERTEX_ARRAY)
        for row in range(22):
            GL.glVertexPointerd(points[row : row + 2].swapaxes(0, 1).reshape(-1, 2))
            GL.glDrawArrays(GL.GL_TRIANGLE_STRIP, 0, 46)
        assert (context.image()[..., 0] == 1).all()


def test_threads_change_no_pixel():
    program = Program(3, ["blending", "lighting", "textures"], f"{SURFACES} {STROKES}")
    walk = np.sin(np.random.default_rng(0).normal(0, 0.05, (30_000, 3)).cumsum(axis=0))
    program.call("EnableClientState", GL.GL_VERTEX_ARRAY)
    program.call("VertexPointerd", walk)
    program.call("LineStipple", 1, 0x3535)
    program.switch("LINE_STIPPLE", 1)
    for mode in (GL.GL_TRIANGLE_STRIP, GL.GL_LINE_STRIP):
        program.call("Color4fv", program.color())
        program.call("DrawArrays", mode, 0, len(walk))
    images = []
    for threads in (1, 3):
        with Context((2 * SIZE[0], 2 * SIZE[1]), threads=threads) as context:
            run(GL, program.calls)
            images.append(context.image())
    assert len(np.unique(images[0])) > 100
    assert_array_equal(*images)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (("glVertex3fv", (1, 2)), "glVertex3fv: takes 3 numbers"),
        (("glColor3f", "red", 0, 0), "glColor3f"),
        (("glTranslatef", 1, 2), r"glTranslatef\(x, y, z\)"),
        (("glLoadMatrixf", [1, 2, 3]), "16 numbers"),
        (("glDrawPixels", 3, 2, GL.GL_RGB, GL.GL_UNSIGNED_BYTE, bytes(18)), "21 bytes, not 18; rows start every 4"),
        (("glReadPixels", 0, 0, 4, 4, GL.GL_RGBA, GL.GL_FLOAT, np.zeros(3, "f")), "256 bytes"),
        (("glGetFloatv", GL.GL_VIEWPORT, [0, 0, 0, 0]), "writable"),
        (("glVertexPointer", 3, GL.GL_FLOAT, 0, ctypes.c_void_p(64)), "bind a buffer"),
        (("glDrawArrays", GL.GL_POINTS, 1, 2), "element 2 is beyond an array of 2"),
        (("glDrawElementsui", GL.GL_POINTS, [0, 2**32 - 1]), "beyond an array of 2"),
        (("glTexImage2D", GL.GL_TEXTURE_2D, 0, 4, 2**30, 2**20, 0, GL.GL_RGB, GL.GL_FLOAT, None), "at most 8192"),
    ],
)
def test_a_bad_argument_is_explained(context, call, message):
    GL.glEnableClientState(GL.GL_VERTEX_ARRAY)
    GL.glVertexPointerf([(0, 0), (1, 1)])
    with pytest.raises(cg.Error, match=message):
        getattr(GL, call[0])(*call[1:])


@pytest.mark.parametrize("seed", range(30))
def test_wild_numbers_give_errors_or_pictures_and_nothing_worse(seed):
    themes = (
        "transforms clipping faces outlines widths depth stencil blending masks lighting later_fog generation images"
    )
    program = Program(seed, [*themes.split(), "evaluators"], f"{SURFACES} {STROKES} QUADS", draws=12)
    program.calls[6:6] = [("glEnable", name) for name in (GL.GL_LINE_SMOOTH, GL.GL_LINE_STIPPLE) if program.chance()]

    def spoil(value):
        if isinstance(value, list):
            return [spoil(each) for each in value]
        if type(value) not in (int, float) or program.chance(0.93):
            return value
        return program.one_of(
            0, -1, 2**31 - 1, -(2**31), *[np.nan, np.inf, 1e300, -1e30, 1e-40] * (type(value) is float)
        )

    with Context(SIZE) as context:
        for name, *arguments in program.calls:
            with contextlib.suppress(cg.Error):
                getattr(GL, name)(*map(spoil, arguments))
        assert context.image().shape == (SIZE[1], SIZE[0], 4)


def test_the_shadow_map_example_casts_a_shadow(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples/shadow_map.py"))
    picture = np.asarray(Image.open(tmp_path / "shadow_map.png").convert("RGB")).astype(int)
    is_floor = (np.ptp(picture, axis=2) < 20) & (picture.max(axis=2) > 50)
    floor = picture[..., 1][is_floor]
    assert 0.04 < np.mean(floor < 100) < 0.3
    assert np.mean((floor > 100) & (floor < 140)) < 0.02  # the edges are sharp, and there is no acne


def test_the_manual_s_samples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    samples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/opengl.md").read_text(), re.DOTALL)
    exec("\n".join(samples), names := {})
    assert 0.05 < names["pixels"][..., 0].astype(bool).mean() < 0.5  # the teapot
    assert np.asarray(Image.open("rings.png"))[..., :3].std() > 20
