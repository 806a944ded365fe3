import numpy as np
import pytest

from softcg.errors import SoftcgWarning
from softcg.gl import GL, GLU

LINEAR = [0, 0, 1, 1]
FLAT = [[(0, 0, 0), (0, 1, 0)], [(1, 0, 0), (1, 1, 0)]]
EDGE = [(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]
CIRCLE_KNOTS = [0, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 4]


def circle(centre, radius):
    """Clockwise, as rows of (x w, y w, w)."""
    angles, weights = -np.arange(9) * np.pi / 4, np.resize([1, 0.5**0.5], 9)
    weighted = np.column_stack([np.cos(angles), np.sin(angles)]) * radius + np.outer(weights, centre)
    return np.column_stack([weighted, weights])


class Collector:
    """A renderer that hands its vertices back, and needs no context."""

    def __init__(self, **properties):
        self.nurb, self.vertices, self.normals = GLU.gluNewNurbsRenderer(), [], []
        usual = {"SAMPLING_METHOD": GLU.GLU_DOMAIN_DISTANCE, "U_STEP": 20, "V_STEP": 20, "AUTO_LOAD_MATRIX": 0}
        for name, value in {"NURBS_MODE": GLU.GLU_NURBS_TESSELLATOR, **usual, **properties}.items():
            GLU.gluNurbsProperty(self.nurb, getattr(GLU, f"GLU_{name}"), value)
        GLU.gluNurbsCallback(self.nurb, GLU.GLU_NURBS_VERTEX, self.vertices.append)
        GLU.gluNurbsCallback(self.nurb, GLU.GLU_NURBS_NORMAL_DATA, lambda normal, into: into.append(normal))
        GLU.gluNurbsCallbackData(self.nurb, self.normals)

    def square(self, *loops):
        GLU.gluBeginSurface(self.nurb)
        GLU.gluNurbsSurface(self.nurb, LINEAR, LINEAR, FLAT, GL.GL_MAP2_VERTEX_3)
        for loop in loops:
            GLU.gluBeginTrim(self.nurb)
            if len(loop[0]) == 3:
                GLU.gluNurbsCurve(self.nurb, CIRCLE_KNOTS, loop, GLU.GLU_MAP1_TRIM_3)
            else:
                GLU.gluPwlCurve(self.nurb, loop, GLU.GLU_MAP1_TRIM_2)
            GLU.gluEndTrim(self.nurb)
        GLU.gluEndSurface(self.nurb)
        return self

    def unit_circle(self):
        GLU.gluNurbsCurve(self.nurb, CIRCLE_KNOTS, np.insert(circle((0, 0), 1), 2, 0, axis=1), GL.GL_MAP1_VERTEX_4)
        return np.reshape(self.vertices, (-1, 2, 3))

    @property
    def area(self):
        a, b, c = np.reshape(self.vertices, (-1, 3, 3)).swapaxes(0, 1)
        return np.cross(b - a, c - a)[:, 2].sum() / 2

    @property
    def lengths(self):
        return np.linalg.norm(np.diff(np.reshape(self.vertices, (-1, 2, 3)), axis=1), axis=-1)


def test_a_rational_hole_takes_its_area_out_of_the_surface():
    found = Collector().square(EDGE, circle((0.5, 0.5), 0.3))
    assert found.area == pytest.approx(1 - np.pi * 0.3**2, abs=1e-3)
    assert np.unique(found.normals, axis=0).tolist() == [[0, 0, 1]]


def test_loops_may_reach_outside_the_domain():
    assert Collector().square(np.multiply(EDGE, 3) - 1, circle((1, 0.5), 0.3)).area == pytest.approx(0.8586, abs=1e-3)


def test_random_loops_that_cross_keep_what_shapely_keeps():
    shapely = pytest.importorskip("shapely")
    for corners in np.random.default_rng(4).uniform(-0.3, 1.3, (15, 3, 2)):
        hole = shapely.geometry.polygon.orient(shapely.Polygon(corners), -1)
        expected = shapely.box(0, 0, 1, 1).difference(hole).area
        assert Collector().square(EDGE, list(hole.exterior.coords)).area == pytest.approx(expected, abs=1e-5)


def test_a_patch_outline_is_its_trimming_loops_and_a_polygon_outline_has_every_edge():
    hole = np.multiply(EDGE[::-1], 0.5) + 0.22
    assert Collector(DISPLAY_MODE=GLU.GLU_OUTLINE_PATCH).square(EDGE, hole).lengths.sum() == pytest.approx(6)
    assert len(Collector(DISPLAY_MODE=GLU.GLU_OUTLINE_POLYGON, U_STEP=2, V_STEP=2).square().lengths) == 16


@pytest.mark.parametrize("tolerance", [0.5, 0.05])
def test_no_step_is_longer_than_the_tolerance_nor_needlessly_short(tolerance):
    found = Collector(SAMPLING_METHOD=GLU.GLU_OBJECT_PATH_LENGTH, SAMPLING_TOLERANCE=tolerance)
    assert np.linalg.norm(found.unit_circle(), axis=-1) == pytest.approx(1, abs=1e-6)
    assert tolerance / 2 < found.lengths.max() <= tolerance


@pytest.mark.parametrize("radius", [50, 2000])
def test_parametric_error_is_in_pixels(radius):
    found = Collector(SAMPLING_METHOD=GLU.GLU_PARAMETRIC_ERROR, PARAMETRIC_TOLERANCE=0.2)
    GLU.gluLoadSamplingMatrices(found.nurb, np.eye(4), np.eye(4), (0, 0, 2 * radius, 2 * radius))
    sag = radius * (1 - np.linalg.norm(found.unit_circle().mean(axis=1), axis=-1))
    assert 0.02 < sag.max() <= 0.2


def test_a_tolerance_far_too_fine_is_held_to_a_limit():
    assert len(Collector(SAMPLING_METHOD=GLU.GLU_OBJECT_PATH_LENGTH, SAMPLING_TOLERANCE=1e-30).unit_circle()) < 600


@pytest.mark.parametrize(("loop", "message"), [(EDGE[::-1], "counter-clockwise"), (EDGE[:-1], "do not join")])
def test_a_bad_loop_warns_and_gives_nothing(loop, message):
    with pytest.warns(SoftcgWarning, match=message):
        assert Collector().square(loop).vertices == []


@pytest.mark.parametrize(("knots", "message"), [([0, 1], "order of 0"), ([0, 1, 0, 1], "must not decrease")])
def test_bad_knots_raise_as_in_pyopengl(knots, message):
    with pytest.raises(GLU.GLUError, match=message):
        GLU.gluNurbsCurve(GLU.gluNewNurbsRenderer(), knots, FLAT[0], GL.GL_MAP1_VERTEX_3)
