import math
import pickle

import numpy as np
import pytest
from geomdl import NURBS
from scipy import integrate, special
from scipy import interpolate as splines

import softcg as cg
from softcg import modeling

SEEDS = range(12)


def random_curve(seed, rational=True):
    """Of any degree and dimension, with repeated knots, and unclamped one time in three."""
    rng = np.random.default_rng(seed)
    degree = 1 + seed % 5
    inner = np.repeat(np.sort(rng.uniform(0.05, 0.95, 4)), rng.integers(1, degree + 1, 4))
    ends = np.arange(degree + 1) * 0.3 * (seed % 3 == 2)
    knots = 3 * np.concatenate([-ends[::-1], inner, 1 + ends]) - 1
    count = len(knots) - degree - 1
    weights = rng.uniform(0.3, 3, count) if rational else None
    return modeling.NurbsCurve(rng.normal(size=(count, 2 + seed % 2)), degree, knots, weights)


def across(curve, count=41):
    return np.linspace(*curve.domain, count)


def agree(ours, theirs, within=1e-10):
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=within * max(1, np.abs(theirs).max()))


@pytest.mark.parametrize("seed", SEEDS)
def test_b_splines_and_all_their_derivatives_agree_with_scipy(seed):
    curve = random_curve(seed, rational=False)
    theirs, t = splines.BSpline(curve.knots, curve.points, curve.degree), np.append(across(curve), curve.basis.breaks)
    for order in range(curve.degree + 2):
        agree(curve.derivative(t, order), theirs(t, order))


@pytest.mark.parametrize("seed", SEEDS)
def test_nurbs_and_their_derivatives_agree_with_geomdl(seed):
    curve = random_curve(seed)
    theirs = NURBS.Curve(normalize_kv=False)
    theirs.degree = curve.degree
    theirs.ctrlptsw = np.column_stack([curve.points * curve.weights[:, None], curve.weights]).tolist()
    theirs.knotvector = curve.knots.tolist()
    expected = np.array([theirs.derivatives(t, 3) for t in across(curve)])
    for order in range(4):
        agree(curve.derivative(across(curve), order), expected[:, order])


@pytest.mark.parametrize("count", [2, 4, 9, 33])
def test_bezier_curves_are_sums_of_bernstein_polynomials(count):
    rng, t = np.random.default_rng(count), np.linspace(0, 1, 21)
    points, weights = rng.normal(size=(count, 5)), rng.uniform(0.5, 2, (count, 1))
    agree(modeling.BezierCurve(points)(t), splines.BPoly(points[:, None], [0, 1])(t))
    above, below = (splines.BPoly(each[:, None], [0, 1])(t) for each in (points * weights, weights))
    agree(modeling.RationalBezierCurve(points, weights[:, 0])(t), above / below)


@pytest.mark.parametrize("parameters", [None, [-1, 0.5, 0.7, 4]])
def test_a_ferguson_curve_agrees_with_scipys_hermite_spline(parameters):
    points, tangents = np.random.default_rng(0).normal(size=(2, 4, 3))
    curve = modeling.FergusonCurve(points, tangents, parameters)
    theirs = splines.CubicHermiteSpline(parameters or range(4), points, tangents)
    agree(curve(across(curve)), theirs(across(curve)))


def test_the_shape_of_the_result_follows_that_of_the_parameters():
    curve = modeling.NurbsCurve([(0, 0), (1, 2), (2, 0)])
    assert curve(0.5).tolist() == [1, 1]
    assert [curve(t).shape for t in ([0, 1, 0], np.zeros((4, 5)), [])] == [(3, 2), (4, 5, 2), (0, 2)]


@pytest.mark.parametrize("axis", ["x", "y", "z", (1, -2, 3)])
def test_a_circle_has_radius_one_to_rounding(axis):
    circle = modeling.circle(axis=axis)
    t = np.linspace(0, 1, 10001)
    normal = np.eye(3)["xyz".index(axis)] if isinstance(axis, str) else np.divide(axis, np.linalg.norm(axis))
    assert np.abs(np.linalg.norm(circle(t), axis=1) - 1).max() < 1e-14
    turning = np.cross(circle(t), circle.derivative(t))
    agree(turning / np.linalg.norm(turning, axis=1, keepdims=True), np.tile(normal, (len(t), 1)), 1e-14)
    assert circle.is_closed


@pytest.mark.parametrize(("start", "end"), [(0, 90), (30, 31), (-45, 200), (300, -10), (17, 377)])
def test_an_arc_runs_between_its_angles(start, end):
    arc = modeling.arc(2, start, end, (5, 1))
    places = (arc(across(arc)) - (5, 1)) @ (1, 1j)
    agree(np.abs(places), np.full(41, 2), 1e-14)
    agree(places[[0, -1]], 2 * np.exp(1j * np.radians([start, end])), 1e-14)
    assert arc.length() == pytest.approx(2 * math.radians(abs(end - start)), rel=1e-12)


def test_lengths_match_arithmetic_even_through_a_cusp():
    ellipse = modeling.circle().transformed(cg.scaling(5, 1, 1))
    assert ellipse.length() == pytest.approx(20 * special.ellipe(1 - 1 / 25), rel=1e-12)
    assert modeling.polyline([(0, 0), (3, 4), (3, 0)]).length(0.25) == pytest.approx(6.5, rel=1e-14)
    there_and_back = modeling.BezierCurve([[0], [2], [1]])  # turns at x = 4/3
    assert there_and_back.length() == pytest.approx(5 / 3, rel=1e-10)
    assert ellipse.length(0.3, 0.3) == 0


@pytest.mark.parametrize("seed", range(4))
def test_lengths_agree_with_scipys_quadrature(seed):
    curve = random_curve(seed)
    speed = lambda t: np.linalg.norm(curve.derivative(t))  # noqa: E731
    expected, _ = integrate.quad(speed, *curve.domain, points=curve.basis.breaks, epsrel=1e-12, epsabs=0, limit=200)
    assert curve.length() == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("seed", SEEDS)
def test_refining_splitting_and_reversing_keep_the_shape(seed):
    curve = random_curve(seed)
    t = across(curve)
    finer, higher = curve.insert_knot(0.123, curve.degree), curve.elevate_degree(3)
    assert (len(finer.points), higher.degree) == (len(curve.points) + curve.degree, curve.degree + 3)
    agree(finer(t), curve(t), 1e-12)
    agree(higher(t), curve(t), 1e-12)
    agree(curve.reversed()(t[::-1]), curve(t), 1e-12)
    for cut in (0.123, curve.basis.breaks[2]):
        before, after = curve.split(cut)
        assert (before.domain, after.domain) == ((-1, cut), (cut, 2))
        for part in (before, after):
            agree(part(across(part)), curve(across(part)), 1e-12)


def test_knot_insertion_gives_scipys_control_points():
    curve = random_curve(3, rational=False)
    agree(curve.insert_knot(0.4, 2).points, splines.BSpline(curve.knots, curve.points, 4).insert_knot(0.4, 2).c)


@pytest.mark.parametrize("degree", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("closed", [False, True])
@pytest.mark.parametrize("count", [3, 4, 10])
def test_an_interpolating_curve_passes_through_its_points(degree, closed, count):
    points = np.random.default_rng(degree).normal(size=(count, 3))
    visited = np.concatenate([points, points[:1]]) if closed else points
    t = np.append(0, np.cumsum(np.linalg.norm(np.diff(visited, axis=0), axis=1)))
    curve = modeling.interpolate(points, degree, closed=closed)
    agree(curve(t / t[-1]), visited)
    for order in range(degree * closed):
        agree(curve.derivative(0, order), curve.derivative(1, order), 1e-9)


def test_interpolation_agrees_with_scipy():
    points, t = np.random.default_rng(1).normal(size=(8, 2)), np.array([0, 1, 1.5, 3, 4, 4.2, 6, 7, 9])
    curve = modeling.interpolate(points, parameters=t[:-1])
    agree(curve.points, splines.make_interp_spline(t[:-1], points, t=curve.knots).c)
    loop = modeling.interpolate(points, closed=True, parameters=t)
    agree(loop(across(loop)), splines.CubicSpline(t, [*points, points[0]], bc_type="periodic")(across(loop)))


def test_joined_curves_keep_their_shapes_whatever_their_degrees_and_weights():
    first = modeling.RationalBezierCurve([(0, 0), (1, 1), (2, 0)], [1, 2, 5])
    parts = [first, modeling.polyline([(2, 0), (3, 0)]), modeling.arc(1, 180, 0, (4, 0)).elevate_degree()]
    whole, t = modeling.join(parts), np.linspace(0, 1, 9)
    for index, part in enumerate(parts):
        agree(whole((index + t) / 3), part(t), 1e-13)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("tolerance", [0.3, 0.003])
def test_the_lines_stay_within_the_tolerance(seed, tolerance):
    curve = random_curve(seed).transformed(np.eye(4))
    mesh = curve.to_mesh(tolerance)
    starts, ends = mesh.vertices[mesh.lines.T]
    offsets, along = curve(across(curve, 1001))[:, None] - starts, ends - starts
    shares = np.clip((offsets * along).sum(axis=2) / (along * along).sum(axis=1), 0, 1)
    assert np.linalg.norm(offsets - shares[..., None] * along, axis=2).min(axis=1).max() <= tolerance


def test_a_circle_takes_few_more_lines_than_the_fewest_possible():
    fewest = math.pi / math.acos(1 - 1e-5)
    assert fewest <= len(modeling.circle().to_mesh(1e-5).lines) < 1.25 * fewest


def test_a_curve_goes_into_a_scene_as_lines_and_gives_its_control_polygon():
    curve = modeling.BezierCurve([(0, 0), (1, 2), (2, 0)])
    assert len(cg.Scene().add(curve).mesh.lines) > 8
    polygon = curve.control_polygon()
    assert polygon.vertices[polygon.lines].tolist() == [[[0, 0, 0], [1, 2, 0]], [[1, 2, 0], [2, 0, 0]]]
    assert len(polygon.points) == 3


def test_a_curve_copies_its_arrays_and_cannot_change():
    points = np.eye(3)
    curve = modeling.NurbsCurve(points)
    points[0] = 9
    for each in (curve, pickle.loads(pickle.dumps(curve))):
        assert each(0).tolist() == [1, 0, 0]
        assert not any(array.flags.writeable for array in (each.points, each.knots, each.weights))
    with pytest.raises(cg.Error, match="cannot be changed"):
        curve.points = points


FIVE = np.arange(10.0).reshape(5, 2) ** 2
LINE = modeling.polyline([(0, 0), (1, 0)])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: modeling.NurbsCurve(FIVE, 0), "degree must be from 1 to 32"),
        (lambda: modeling.NurbsCurve(FIVE, 2.5), "degree must be a whole number"),
        (lambda: modeling.NurbsCurve(FIVE, 5), r"degree must be less than the number of control points \(5\)"),
        (lambda: modeling.NurbsCurve(FIVE, 2, range(7)), r"knots must number .* 5 \+ 2 \+ 1 = 8, not 7"),
        (lambda: modeling.NurbsCurve(FIVE, 2, [0, 0, 0, 2, 1, 3, 3, 3]), "never decrease, but knot 4 is 1.0 after 2.0"),
        (lambda: modeling.NurbsCurve(FIVE, 1, [0, 0, 1, 1, 2, 3, 3]), "inside the domain at most degree = 1 times"),
        (lambda: modeling.NurbsCurve(FIVE, 2, [0, 0, 0, 0, 1, 2, 2, 2]), "at an end at most degree . 1 = 3 times"),
        (lambda: modeling.NurbsCurve(FIVE, 2, [1] * 8), "knots must leave a domain"),
        (lambda: modeling.NurbsCurve(FIVE, 2, [0, 0, 0, np.nan, 1, 2, 2, 2]), "knots must be finite"),
        (lambda: modeling.NurbsCurve(FIVE, weights=[1, 1, 0, 1, 1]), r"above 0, but weights\[2\] is 0"),
        (lambda: modeling.NurbsCurve(FIVE, weights=[1, 1]), "one number for each control point"),
        (lambda: modeling.BezierCurve([(0, 0)]), "at least 2 control points"),
        (lambda: modeling.FergusonCurve(FIVE, FIVE[:2]), r"tangents must have shape \(5, 2\)"),
        (lambda: modeling.FergusonCurve(FIVE, FIVE, [0, 1, 1, 2, 3]), "parameters must increase"),
        (lambda: LINE([0.5, 1.01]), "t must lie in the domain, from 0 to 1, not at 1.01"),
        (lambda: modeling.BezierCurve(np.eye(40)), "for 40 points, use a B-spline"),
        (lambda: modeling.BezierCurve(FIVE * 1e200), "scale the shape down"),
        (lambda: LINE.split(1), "strictly inside the domain"),
        (lambda: LINE.insert_knot(0.5, 2), "at most degree = 1 times"),
        (lambda: LINE.elevate_degree(32), "degree must be at most 32"),
        (lambda: LINE.to_mesh(0), "tolerance must be above 0"),
        (lambda: LINE.transformed(np.ones((4, 4))), "must be affine"),
        (lambda: modeling.circle().to_mesh(1e-30), "give a larger tolerance"),
        (lambda: modeling.BezierCurve(np.eye(4)).to_mesh(), "2 or 3 dimensions"),
        (lambda: modeling.arc(1, 0, 400), "at most 360 degrees"),
        (lambda: modeling.circle(1, (0, 0), axis="x"), "give three numbers"),
        (lambda: modeling.join([LINE, LINE]), "curve 1 begins 1 away"),
        (lambda: modeling.join([LINE, FIVE]), r"curves\[1\] must be a curve"),
        (lambda: modeling.interpolate(FIVE[[0, 1, 1, 2]]), r"points\[1\] and the next are in the same place"),
        (lambda: modeling.interpolate(FIVE, parameters="cord"), "Did you mean 'chord'"),
        (lambda: modeling.interpolate(np.zeros((5000, 2))), "at most 4096"),
    ],
)
def test_an_error_says_which_rule_is_broken(make, message):
    with pytest.raises(cg.Error, match=message):
        make()
