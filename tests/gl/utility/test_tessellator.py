import numpy as np
import pytest

import softcg as cg
from softcg.errors import SoftcgWarning
from softcg.gl import GL, GLU

RULES = {
    GLU.GLU_TESS_WINDING_ODD: lambda winding: winding % 2 == 1,
    GLU.GLU_TESS_WINDING_NONZERO: lambda winding: winding != 0,
    GLU.GLU_TESS_WINDING_POSITIVE: lambda winding: winding > 0,
    GLU.GLU_TESS_WINDING_NEGATIVE: lambda winding: winding < 0,
    GLU.GLU_TESS_WINDING_ABS_GEQ_TWO: lambda winding: abs(winding) >= 2,
}
SQUARE = np.array([(0, 0), (4, 0), (4, 4), (0, 4)])
BOW = [(0, 0), (4, 4), (4, 0), (0, 4)]


def tessellate(contours, rule=GLU.GLU_TESS_WINDING_ODD, outline=False, normal=(0, 0, 1), **callbacks):
    """The vertices of each primitive."""
    tess, primitives = GLU.gluNewTess(), []
    usual = {
        "BEGIN": lambda mode: primitives.append([]),
        "VERTEX": lambda point: primitives[-1].append(point),
        "COMBINE": lambda point, data, weights: point,
    }
    for name, function in (usual | callbacks).items():
        GLU.gluTessCallback(tess, getattr(GLU, f"GLU_TESS_{name}"), function)
    GLU.gluTessProperty(tess, GLU.GLU_TESS_WINDING_RULE, rule)
    GLU.gluTessProperty(tess, GLU.GLU_TESS_BOUNDARY_ONLY, outline)
    GLU.gluTessNormal(tess, *normal)
    GLU.gluTessBeginPolygon(tess, "polygon")
    for contour in contours:
        GLU.gluTessBeginContour(tess)
        for point in contour:
            GLU.gluTessVertex(tess, (*point, 0)[:3], (*point, 0)[:3])
        GLU.gluTessEndContour(tess)
    GLU.gluTessEndPolygon(tess)
    return [np.array(primitive, float) for primitive in primitives]


def winding_numbers(rings, points):
    """By summing angles, which has nothing in common with a sweep."""
    total = np.zeros(len(points))
    for ring in rings:
        spokes = (ring[:, 0] + 1j * ring[:, 1])[:, None] - (points[:, 0] + 1j * points[:, 1])
        total += np.angle(np.roll(spokes, -1, axis=0) / spokes).sum(axis=0)
    return np.rint(total / (2 * np.pi)).astype(int)


def normals_of(primitives):
    a, b, c = np.concatenate(primitives).reshape(-1, 3, 3).swapaxes(0, 1)
    return np.cross(b - a, c - a)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("on_a_grid", [False, True])
def test_triangles_and_outlines_cover_what_the_rule_keeps_exactly_once(rule, on_a_grid):
    generator = np.random.default_rng(rule)
    for _ in range(10):
        # On a small grid, points coincide, and edges overlap and pass through points.
        contours = generator.integers(0, 5, (3, 6, 2)) if on_a_grid else generator.random((3, 6, 2)) * 4
        probes = generator.random((400, 2)) * 4
        expected = RULES[rule](winding_numbers(contours, probes))
        triangles = [each for primitive in tessellate(contours, rule) for each in primitive.reshape(-1, 3, 3)]
        assert winding_numbers(triangles, probes).tolist() == expected.tolist()
        assert not triangles or (normals_of(triangles)[:, 2] > 0).all()
        assert winding_numbers(tessellate(contours, rule, outline=True), probes).tolist() == expected.tolist()


def test_a_simple_polygon_uses_all_its_own_vertices_and_no_others():
    with_points_on_its_sides = [(0, 0), (1, 0), (2, 0), (2, 1), (2, 2), (1, 1), (0, 2), (0, 1)]
    (corners,) = tessellate([with_points_on_its_sides], COMBINE=None)
    assert len(corners) == 3 * 6
    assert {(x, y) for x, y, _ in corners} == set(with_points_on_its_sides)


def test_a_crossing_is_mixed_from_the_ends_of_its_edges():
    calls = []
    tessellate([[(0, 0), (4, 4), (3, 0), (-1, 2)]], COMBINE=lambda *given: calls.append(given) or given[0])
    ((point, data, weights),) = calls
    assert point == pytest.approx([1, 1, 0])
    assert weights @ np.array(data) == pytest.approx(point)
    assert weights.sum() == pytest.approx(1)


def test_crossings_with_no_combine_callback_warn_and_give_nothing():
    with pytest.warns(SoftcgWarning, match="GLU_TESS_COMBINE"):
        assert tessellate([BOW], COMBINE=None) == []


def test_edge_flags_mark_the_outline_and_the_hole():
    flags, corners = [], []
    tessellate([SQUARE, SQUARE / 2 + 1], EDGE_FLAG=flags.append, VERTEX=lambda at: corners.append((*at, flags[-1])))
    triangles = np.array(corners).reshape(-1, 3, 4)
    lengths = np.linalg.norm((np.roll(triangles, -1, axis=1) - triangles)[..., :3], axis=-1)
    assert (lengths * triangles[..., 3]).sum() == 16 + 8


def test_parts_that_touch_at_a_point_have_outlines_of_their_own():
    assert [len(loop) for loop in tessellate([SQUARE, SQUARE + 4], outline=True)] == [4, 4]


@pytest.mark.parametrize("direction", [1, -1])
def test_without_a_normal_triangles_in_any_plane_turn_as_the_contour_does(direction):
    axes = np.linalg.qr(np.random.default_rng(3).normal(size=(3, 3)))[0][:2]
    primitives = tessellate([SQUARE[::direction] @ axes + 100], GLU.GLU_TESS_WINDING_POSITIVE, normal=(0, 0, 0))
    assert normals_of(primitives).sum(axis=0) / 2 == pytest.approx(16 * direction * np.cross(*axes))


def test_data_callbacks_take_the_place_of_plain_ones_and_get_the_polygons_data():
    calls = []
    log = dict.fromkeys(["BEGIN_DATA", "VERTEX_DATA", "END_DATA"], lambda *given: calls.append(given))
    assert tessellate([SQUARE[:3]], **log) == []
    assert (calls[0], calls[1][1], calls[-1]) == ((GL.GL_TRIANGLES, "polygon"), "polygon", ("polygon",))


@pytest.mark.parametrize("contours", [[], [[]], [[(1, 1)]], [[(1, 1)] * 3], [[(0, 0), (1, 1), (2, 2)]]])
def test_contours_with_no_area_give_nothing(contours):
    assert tessellate(contours, normal=(0, 0, 0)) == []


def test_bad_arguments_are_named():
    with pytest.raises(cg.Error, match="location must be finite"):
        tessellate([[(0, np.nan)]])
    with pytest.raises(cg.Error, match="gluNewTess"):
        GLU.gluTessBeginContour(GLU.gluNewQuadric())
