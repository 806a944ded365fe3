"""Random state changes and draws give Mesa's colours, depths and stencil values."""

import numpy as np
import pytest
from random_gl import SIZE, STROKES, SURFACES, Program, read_buffers, run

from softcg.gl import GL, Context

mesa = pytest.importorskip("mesa", exc_type=ImportError)

EVERYTHING = "transforms clipping faces depth stencil blending masks lighting fog combiners generation images"
CASES = [
    ("transforms clipping faces depth", SURFACES),
    ("stencil depth masks blending", SURFACES),
    ("lighting transforms faces later_fog", SURFACES),
    ("textures combiners generation blending", SURFACES),
    ("images depth stencil blending", SURFACES),
    ("evaluators lighting", SURFACES),
    ("attributes", SURFACES),
    ("outlines widths transforms clipping", SURFACES),
    ("widths transforms clipping depth lighting textures", STROKES),
    (EVERYTHING, f"{SURFACES} {STROKES}"),
]


def disagreement(calls, levels=4):
    """How many pixels differ in colour, depth or stencil value, and how many either side drew."""
    with mesa.mesa_context(SIZE), Context(SIZE):
        errors = [[each for each in run(gl, calls) if isinstance(each, str)] for gl in (mesa.GL, GL)]
        theirs, ours = read_buffers(mesa.GL), read_buffers(GL)
    assert errors == [[], []]
    differs = np.abs(theirs[0].astype(int) - ours[0]).max(axis=2) > levels
    differs |= (np.abs(theirs[1] - ours[1]) > 2e-4) | (theirs[2] != ours[2])
    drawn = differs | (theirs[0] != theirs[0][0, 0]).any(axis=2) | (theirs[1] != theirs[1][0, 0])
    return differs.sum(), drawn.sum()


@pytest.mark.parametrize(("themes", "primitives"), CASES)
def test_random_programs_agree_with_mesa(themes, primitives):
    counts = [disagreement(Program(seed, themes.split(), primitives).calls) for seed in range(4)]
    differing, drawn = np.array(counts).T
    assert drawn.sum() > 2000
    assert differing.sum() <= 0.02 * drawn.sum()
    assert differing.max() <= 0.02 * np.prod(SIZE)


def in_pixels(*calls):
    return [("glClear", 0x4500), ("glOrtho", 0, SIZE[0], 0, SIZE[1], -1, 1), *calls]


def primitive(mode, points):
    return [("glBegin", mode), *[("glVertex2f", *point) for point in points], ("glEnd",)]


@pytest.mark.parametrize("offset", [0, 0.375, 0.5])
def test_lines_points_and_rectangles_on_the_pixel_grid_hit_the_same_pixels(offset):
    ends = [(20, 0), (0, 20), (20, 20), (20, 10), (10, 20), (-20, 20)]
    lines = [(48 + x * share, 40 + y * share) for x, y in ends for share in (0.2, 1, -0.2, -1)]
    calls = [*primitive(GL.GL_LINES, lines), *primitive(GL.GL_POINTS, [(3, 3)]), ("glRectf", 5, 5, 12, 9)]
    # Two lines run left to a pixel's very centre. Mesa draws that pixel, which the diamond-exit rule leaves out.
    assert disagreement(in_pixels(("glTranslatef", offset, offset, 0), *calls))[0] <= (2 if offset == 0.5 else 0)


@pytest.mark.parametrize(("shading", "mode"), [("FLAT", "FILL"), ("SMOOTH", "FILL"), ("FLAT", "POINT")])
def test_quadrilaterals_agree(shading, mode):
    calls = [("glShadeModel", getattr(GL, f"GL_{shading}")), ("glPolygonMode", GL.GL_FRONT, getattr(GL, f"GL_{mode}"))]
    calls.append(("glBegin", GL.GL_QUADS))
    for index, (x, y) in enumerate([(5, 5), (40, 8), (44, 70), (9, 60), (50, 5), (90, 9), (80, 60), (55, 70), (1, 1)]):
        calls += [("glColor3f", index % 2, index / 8, 1), ("glVertex2f", x + 0.3, y + 0.4)]
    differing, drawn = disagreement(in_pixels(*calls, ("glEnd",)))
    assert differing == 0
    assert drawn >= 8


def test_a_line_stipple_runs_on_along_a_strip_and_starts_anew_with_each_separate_line():
    points = [(x + 0.5, y + 0.5) for x, y in [(3, 3), (80, 3), (80, 30), (10, 30)]]
    calls = [("glEnable", GL.GL_LINE_STIPPLE), ("glLineStipple", 2, 0x1C47), *primitive(GL.GL_LINE_STRIP, points)]
    calls += [("glTranslatef", 0, 40, 0), *primitive(GL.GL_LINES, points)]
    differing, drawn = disagreement(in_pixels(*calls))
    assert differing <= 0.02 * drawn


def test_smooth_lines_are_close():
    calls = [("glEnable", GL.GL_LINE_SMOOTH), ("glEnable", GL.GL_BLEND), ("glLineWidth", 2.5)]
    calls += [
        ("glBlendFunc", GL.GL_SRC_ALPHA, GL.GL_ONE),
        *primitive(GL.GL_LINES, [(5, 5), (90, 30), (9, 20), (40, 75)]),
    ]
    differing, drawn = disagreement(in_pixels(*calls), levels=24)
    assert differing <= 0.05 * drawn


def test_materials_may_change_at_each_vertex():
    calls = [("glEnable", GL.GL_LIGHTING), ("glBegin", GL.GL_TRIANGLE_STRIP)]
    for index in range(6):
        calls += [("glMaterialfv", GL.GL_FRONT, GL.GL_EMISSION, (index % 2, index / 5, 0, 1))]
        calls += [("glVertex2f", 15 * index, 70 - 60 * (index % 2))]
    calls.append(("glEnd",))
    listed = [("glNewList", 1, GL.GL_COMPILE), *calls, ("glEndList",), ("glCallList", 1)]
    assert disagreement(in_pixels(*calls))[0] == disagreement(in_pixels(*listed))[0] == 0


@pytest.mark.parametrize("filter", ["NEAREST", "LINEAR"])
@pytest.mark.parametrize("comparison", ["NONE", "COMPARE_R_TO_TEXTURE"])
def test_depth_textures_agree(filter, comparison):
    depths, target = np.random.default_rng(1).random((4, 4), np.float32), GL.GL_TEXTURE_2D
    calls = [("glTexImage2D", target, 0, GL.GL_DEPTH_COMPONENT24, 4, 4, 0, GL.GL_DEPTH_COMPONENT, GL.GL_FLOAT, depths)]
    for name, value in {"MIN_FILTER": filter, "MAG_FILTER": filter, "COMPARE_MODE": comparison}.items():
        calls.append(("glTexParameteri", target, getattr(GL, f"GL_TEXTURE_{name}"), getattr(GL, f"GL_{value}")))
    calls += [("glEnable", target), ("glBegin", GL.GL_TRIANGLES)]
    for x, y, *coordinates in [(0, 0, 0, 0, 0.1, 1), (96, 3, 2.2, 0, 1, 2), (9, 80, 0.1, 1.1, 0.9, 1)]:
        calls += [("glTexCoord4f", *coordinates), ("glVertex2f", x, y)]
    differing, drawn = disagreement(in_pixels(*calls, ("glEnd",)))
    assert differing <= 0.002 * drawn


def test_depths_and_stencil_values_are_drawn_and_copied():
    values = np.random.default_rng(2).integers(0, 256, (8, 12), np.uint8)
    calls = [("glEnable", GL.GL_DEPTH_TEST), ("glWindowPos2i", -3, 5), ("glPixelZoom", 2, 3)]
    for format, kind in ((GL.GL_DEPTH_COMPONENT, GL.GL_DEPTH), (GL.GL_STENCIL_INDEX, GL.GL_STENCIL)):
        calls += [("glDrawPixels", 12, 8, format, GL.GL_UNSIGNED_BYTE, values), ("glPixelZoom", 1, 1)]
        calls += [("glWindowPos2i", 50, 40), ("glCopyPixels", 0, 0, 20, 30, kind), ("glWindowPos2i", 25, 2)]
    differing, drawn = disagreement(in_pixels(*calls))
    assert differing == 0
    assert drawn > 800


@pytest.mark.parametrize("seed", range(6))
def test_selection_finds_the_same_hits(seed):
    program = Program(seed, [], f"{SURFACES} {STROKES}", draws=0)
    program.call("SelectBuffer", 200)
    program.call("RenderMode", GL.GL_SELECT)
    program.call("PushName", 99)
    for name in range(8):
        program.call(program.one_of("PushName", "LoadName"), name)
        program.transforms()
        program.call("Translatef", *program.reals(3, -2, 2))
        program.draw()
    program.call("RenderMode", GL.GL_RENDER)
    with mesa.mesa_context(SIZE), Context(SIZE):
        theirs, ours = (run(gl, program.calls)[-1] for gl in (mesa.GL, GL))
    assert [hit.names for hit in ours] == [hit.names for hit in theirs] != []
    assert np.allclose([(near, far) for near, far, _ in ours], [(hit.near, hit.far) for hit in theirs], atol=1e-4)


@pytest.mark.parametrize("kind", ["2D", "3D_COLOR", "3D_COLOR_TEXTURE"])
def test_feedback_has_the_same_records(kind):
    calls = [("glFeedbackBuffer", 500, getattr(GL, f"GL_{kind}")), ("glRenderMode", GL.GL_FEEDBACK)]
    calls += [("glColor3f", 1, 0.5, 0), ("glTexCoord2f", 0.25, 2), *primitive(GL.GL_POINTS, [(1, 2), (-9, 0)])]
    calls += [("glPassThrough", 7), *primitive(GL.GL_LINE_STRIP, [(5, 5), (20, 9), (200, 9)])]
    calls += [*primitive(GL.GL_TRIANGLES, [(5, 5), (20, 9), (9, 30)]), ("glRenderMode", GL.GL_RENDER)]

    def flat(record):
        parts = [(each,) if np.isscalar(each) else (each.vertex, each.color, each.texture) for each in record]
        return np.hstack([part for group in parts for part in group if part is not None])

    with mesa.mesa_context(SIZE), Context(SIZE):
        theirs, ours = (run(gl, in_pixels(*calls))[-1] for gl in (mesa.GL, GL))
    assert len(ours) == len(theirs) == 5
    assert [record[0] for record in ours[2:4]] == [GL.GL_LINE_RESET_TOKEN, GL.GL_LINE_TOKEN]  # Mesa has no reset here
    for our_record, their_record in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(flat(our_record[1:]), flat(their_record[1:]), atol=1e-3)


@pytest.mark.parametrize("odd", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("mode", [GL.GL_POINTS, GL.GL_LINES, GL.GL_TRIANGLES])
def test_a_vertex_that_is_not_finite_takes_away_only_its_own_primitive(mode, odd):
    corners = [(5.5, 5.5), (40.5, 9.5), (9.5, 30.5), (60.5, 5.5), (odd, 9.5), (70.5, 30.5)]
    corners += [(50.5, 50.5), (80.5, 55.5), (60.5, 70.5)]
    differing, drawn = disagreement(in_pixels(*primitive(mode, corners)))
    assert differing == 0
    assert drawn > 0


@pytest.mark.parametrize("corner", [(-9, -7), (80, 70)])
def test_a_copy_leaves_out_what_lies_outside_the_window(corner):
    calls = [("glRectf", 30, 20, 80, 70), ("glColor3f", 1, 0, 0), ("glRectf", 0, 0, 5, 5), ("glRectf", 85, 75, 99, 99)]
    calls += [("glWindowPos2i", 33, 22), ("glCopyPixels", *corner, 22, 14, GL.GL_COLOR)]
    assert disagreement(in_pixels(*calls))[0] == 0
