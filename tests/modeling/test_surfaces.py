import hashlib

import numpy as np
import pytest
from geomdl import NURBS
from scipy import interpolate as splines

import softcg as cg
from softcg import modeling

T = np.linspace(0, 1, 9)
U, V = np.meshgrid(T, T, indexing="ij")


def random_surface(seed, rational=True):
    rng = np.random.default_rng(seed)
    degrees = 1 + seed % 4, 1 + (seed // 2) % 3
    knots = [np.concatenate([[0] * (p + 1), np.sort(rng.uniform(0.1, 0.9, 3)), [1] * (p + 1)]) for p in degrees]
    shape = degrees[0] + 4, degrees[1] + 4
    weights = rng.uniform(0.3, 3, shape) if rational else None
    return modeling.NurbsSurface(rng.normal(size=(*shape, 3)), degrees, knots, weights)


def agree(ours, theirs, within=1e-10):
    theirs = np.broadcast_to(theirs, np.shape(ours))
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=within * max(1, np.abs(theirs).max()))


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


@pytest.mark.parametrize("seed", range(6))
def test_b_spline_surfaces_and_their_derivatives_agree_with_scipy(seed):
    surface = random_surface(seed, rational=False)
    theirs = splines.NdBSpline(tuple(each.copy() for each in surface.knots), surface.points.copy(), surface.degree)
    for order in np.ndindex(3, 3):
        expected = theirs(np.stack([U, V], axis=-1), nu=order)
        agree(surface.derivative(U, V, order), expected)
        agree(surface.grid(T, T, order), expected)


@pytest.mark.parametrize("seed", range(6))
def test_nurbs_surfaces_their_derivatives_and_normals_agree_with_geomdl(seed):
    surface = random_surface(seed)
    theirs = NURBS.Surface()
    theirs.degree_u, theirs.degree_v = surface.degree
    weights = surface.weights[..., None]
    theirs.ctrlpts2d = np.concatenate([surface.points * weights, weights], axis=2).tolist()
    theirs.knotvector_u, theirs.knotvector_v = (each.tolist() for each in surface.knots)
    expected = np.array([[theirs.derivatives(u, v, 2) for v in T] for u in T])
    for order in [(0, 0), (1, 0), (0, 1), (1, 1), (2, 0), (0, 2)]:
        agree(surface.derivative(U, V, order), expected[:, :, *order])
        agree(surface.grid(T, T, order), expected[:, :, *order])
    agree(surface.normal(U, V), unit(np.cross(expected[:, :, 1, 0], expected[:, :, 0, 1])))


@pytest.mark.parametrize("dimensions", [1, 4])
def test_bezier_surfaces_are_sums_of_bernstein_polynomials_in_any_dimension(dimensions):
    rng = np.random.default_rng(0)
    points, weights = rng.normal(size=(4, 3, dimensions)), rng.uniform(0.5, 2, (4, 3))
    along_u, along_v = (splines.BPoly(np.eye(count)[:, None], [0, 1])(T) for count in (4, 3))
    agree(modeling.BezierSurface(points).grid(T, T), np.einsum("ui,vj,ijd->uvd", along_u, along_v, points))
    shares = np.einsum("ui,vj,ij->uvij", along_u, along_v, weights)
    expected = np.einsum("uvij,ijd->uvd", shares, points) / shares.sum(axis=(2, 3))[..., None]
    agree(modeling.RationalBezierSurface(points, weights)(U, V), expected)


@pytest.mark.parametrize("seed", range(4))
def test_refining_splitting_and_flipping_keep_the_shape(seed):
    surface = random_surface(seed)
    finer = surface.insert_knot("v", 0.33).elevate_degree("u", 2)
    assert (finer.degree[0], finer.points.shape[1]) == (surface.degree[0] + 2, surface.points.shape[1] + 1)
    agree(finer(U, V), surface(U, V), 1e-12)
    agree(surface.split("v", 0.4)[0](U, 0.4 * V), surface(U, 0.4 * V), 1e-12)
    agree(surface.split("u", 0.5)[1](0.5 + U / 2, V), surface(0.5 + U / 2, V), 1e-12)
    agree(surface.flipped().normal(1 - U, V), -surface.normal(U, V))
    agree(surface.isocurve(u=0.3)(T), surface(0.3, T), 1e-12)
    agree(surface.isocurve(v=0.3)(T), surface(T, 0.3), 1e-12)


def test_a_coons_surface_has_the_given_data_at_its_corners():
    data = np.random.default_rng(0).normal(size=(4, 2, 2, 3))
    surface = modeling.CoonsSurface(*data)
    for order, expected in zip([(0, 0), (1, 0), (0, 1), (1, 1)], data, strict=True):
        agree(surface.grid([0, 1], [0, 1], order), expected, 1e-13)


def borders():
    """Bottom, right, top and left, all of different kinds, and each running with its parameter."""
    return [
        modeling.arc(1, 180, 0, (1, 0, 0), axis="y"),
        modeling.interpolate([(2, 0, 0), (2.2, 0.5, 0.3), (2, 1, 0), (2.1, 1.6, 0.2), (2, 2, 0)]),
        modeling.RationalBezierCurve([(0, 2, 0), (0.5, 2.5, 1), (1.5, 2, -1), (2, 2, 0)], [1, 3, 0.5, 2]),
        modeling.polyline([(0, 0, 0), (0, 1, 0.4), (0, 2, 0)]),
    ]


@pytest.mark.parametrize("blending", ["cubic", "linear"])
@pytest.mark.parametrize("turned", [(), (0,), (1, 2), (0, 2, 3)])
def test_a_coons_patch_has_exactly_its_borders_whichever_way_they_run(blending, turned):
    given = [curve.reversed() if index in turned else curve for index, curve in enumerate(borders())]
    surface = modeling.coons(*given, blending=blending)
    for found, curve in zip([surface(T, 0), surface(1, T), surface(T, 1), surface(0, T)], borders(), strict=True):
        agree(found, curve(T), 1e-12)


def test_a_linear_coons_patch_is_two_ruled_surfaces_less_a_bilinear_one():
    bottom, right, top, left = borders()
    u, v = U[..., None], V[..., None]
    corners = (1 - v) * ((1 - u) * bottom(0) + u * bottom(1)) + v * ((1 - u) * top(0) + u * top(1))
    expected = (1 - v) * bottom(U) + v * top(U) + (1 - u) * left(V) + u * right(V) - corners
    agree(modeling.coons(bottom, right, top, left, blending="linear")(U, V), expected, 1e-12)


def test_cubic_coons_patches_in_a_smooth_network_join_smoothly():
    net = random_surface(6, rational=False).elevate_degree("v", 2)
    below, above = (
        modeling.coons(half.isocurve(v=low), half.isocurve(u=1), half.isocurve(v=low + 0.5), half.isocurve(u=0))
        for half, low in zip(net.split("v", 0.5), (0, 0.5), strict=True)
    )
    agree(below.normal(T, 1), above.normal(T, 0))


@pytest.mark.parametrize(("radius", "center"), [(1, (0, 0, 0)), (1e-6, (0, 0, 0)), (3, (1000, -50, 7))])
def test_a_revolved_half_circle_is_a_sphere_with_exact_normals_at_its_poles(radius, center):
    sphere = modeling.revolve(modeling.arc(radius, -90, 90, center), center=center)
    spokes = (sphere(U, V) - center) / radius
    agree(np.linalg.norm(spokes, axis=2), 1, 1e-12)
    agree(sphere.normal(U, V), spokes, 1e-11)


def test_the_normal_at_a_cones_tip_is_that_of_the_line_that_reaches_it():
    cone = modeling.revolve(modeling.polyline([(1, 0), (0, 2)]))
    agree(cone.normal(T, 1), cone.normal(T, 0), 1e-14)


def test_normals_are_exact_where_several_rows_collapse_or_the_tangents_are_parallel():
    blunt = modeling.revolve(modeling.BezierCurve([(1, 0), (1, 1), (0, 1), (0, 1), (0, 1)]))
    agree(blunt.normal(T, 1), (0, 1, 0), 1e-14)
    disc = modeling.coons(*(modeling.arc(1, start, start + 90) for start in (0, 90, 180, 270)), blending="linear")
    agree(disc.normal(U, V), (0, 0, 1), 1e-14)


def test_revolving_part_of_the_way_turns_counter_clockwise():
    profile = modeling.BezierCurve([(1, 0, 0), (2, 1, 1), (0, 2, 1)])
    surface = modeling.revolve(profile, 130, axis=(1, 2, 3))
    agree(surface(1, T), cg.transform_points(cg.rotation(130, (1, 2, 3)), profile(T)), 1e-14)


def test_an_extruded_circle_is_a_cylinder_that_faces_outwards():
    cylinder = modeling.extrude(modeling.circle(1, (0, 0)), 3)
    agree(cylinder(U, V), cylinder.normal(U, V) + V[..., None] * (0, 0, 3), 1e-14)


def test_a_mirrored_surface_still_faces_outwards():
    sphere = modeling.revolve(modeling.arc(1, -90, 90)).transformed(cg.scaling(1, 1, -1))
    agree(sphere.normal(U, V), sphere(U, V), 1e-14)


@pytest.mark.parametrize("closed", [False, True])
def test_a_loft_passes_through_curves_of_different_kinds(closed):
    curves = borders()
    curves[2] = modeling.RationalBezierCurve(curves[2].points, [1, 1.5, 0.8, 1.2])
    surface = modeling.loft(curves, closed=closed, parameters=range(4 + closed))
    for v, curve in enumerate(curves + curves[:closed]):
        agree(surface(T, v), curve(T), 1e-12)


@pytest.mark.parametrize("tolerance", [1e-3, 1e-8])
def test_a_circle_swept_round_a_circle_is_a_torus_that_faces_outwards(tolerance):
    torus = modeling.sweep(modeling.circle(0.3), modeling.circle(2), tolerance=tolerance)
    u, v = np.random.default_rng(0).random((2, 2000))
    spokes = torus(u, v) - 2 * unit(torus(u, v) * (1, 1, 0))
    agree(np.linalg.norm(spokes, axis=1), 0.3, tolerance)
    agree(torus.normal(u, v), spokes / 0.3, 100 * tolerance)


def test_a_sweep_along_a_helix_turns_against_its_torsion():
    angles = np.linspace(0, 6, 61)
    helix = modeling.interpolate(np.column_stack([np.cos(angles), np.sin(angles), angles]), 5, parameters=angles)
    ribbon = modeling.sweep(modeling.polyline([(0, 0), (0.1, 0)]), helix)
    spokes, inward = ribbon(1, angles) - helix(angles), -helix(angles) * (1, 1, 0)
    binormals = np.cross(unit(helix.derivative(angles)), inward)
    turned = np.unwrap(np.arctan2((spokes * binormals).sum(axis=1), (spokes * inward).sum(axis=1)))
    agree(turned - turned[0], -angles / np.sqrt(2), 1e-5)


def test_a_sweep_twists_and_scales_evenly():
    line = modeling.polyline([(0, 0, 0), (0, 0, 4)])
    ribbon = modeling.sweep(modeling.polyline([(0, 0), (1, 0)]), line, twist=720, scale=3, tolerance=1e-7)
    v = np.linspace(0, 1, 101)
    tips = (1 + 2 * v) * np.exp(4j * np.pi * v)
    assert np.abs(ribbon(1, v) - np.column_stack([tips.real, tips.imag, 4 * v])).max() < 1e-7


def test_the_teapot_has_the_published_control_points():
    teapot = modeling.teapot(axis="z")
    assert (len(teapot), len(modeling.teapot(bottom=False))) == (32, 28)
    points = np.array([patch.points for patch in teapot])
    assert points[0, ::-1, -2].tolist() == [
        [1.3375, 0, 2.53125],
        [1.3375, -0.749, 2.53125],
        [0.749, -1.3375, 2.53125],
        [0, -1.3375, 2.53125],
    ]
    # The published list has 306 points: 4 that no patch uses, and 12 that the bottom repeats from the body.
    assert len(np.unique(points.reshape(-1, 3) + 0.0, axis=0)) == 290
    # The digest is of the published table's 32 x 16 points in its own order, in which the bottom runs the other way.
    table = np.concatenate([points[:28, ::-1, ::-1], points[:27:-1]]).swapaxes(1, 2)
    text = " ".join(f"{value + 0.0:g}" for value in table.ravel())
    assert hashlib.sha256(text.encode()).hexdigest().startswith("9a1535208e10b1f7")
    agree(modeling.teapot(1).to_mesh().bounds[:, 1], [0, 1], 1e-15)
    agree(teapot[20].normal(T, 1), (0, 0, 1), 1e-15)
    agree(teapot[31].normal(T, 0), (0, 0, -1), 1e-15)


NET = np.random.default_rng(0).normal(size=(4, 3, 3))
SHEET = modeling.BezierSurface(NET)
RING = modeling.circle()
SPIKY = modeling.RationalBezierCurve(NET[0], [1, 1, 500])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: modeling.BSplineSurface(NET), r"degree along v must be less than the number of control points \(3\)"),
        (lambda: modeling.NurbsSurface(NET, (1, 1, 1)), "degree must be a pair"),
        (lambda: modeling.NurbsSurface(NET, 2, range(7)), "knots must be a pair"),
        (lambda: modeling.NurbsSurface(NET, 2, (range(6), None)), "knots along u must number"),
        (lambda: modeling.NurbsSurface(NET, 2, (None, [0, 0, 0, 1, 1, 0])), "knots along v must never decrease"),
        (lambda: modeling.RationalBezierSurface(NET, 1 - 2 * np.eye(4, 3, 1)), r"weights\[0, 1\] is -1"),
        (lambda: modeling.NurbsSurface(NET[0]), "points must have shape"),
        (lambda: SHEET(0, 2), "v must lie in the domain"),
        (lambda: SHEET(T, T[:3]), r"call grid\(\)"),
        (lambda: SHEET.isocurve(), "either u or v"),
        (lambda: SHEET.split("w", 0.5), "direction must be one of"),
        (lambda: modeling.coons(*borders()[:3], RING), "must meet at their ends, but left is 1 from the start of"),
        (lambda: modeling.revolve(NET[0]), "profile must be a curve"),
        (lambda: modeling.revolve(RING, 400), "degrees must be at most 360"),
        (lambda: modeling.extrude(RING, 0), "offset must not be zero"),
        (lambda: modeling.loft([RING, SPIKY, RING, RING], parameters="uniform"), "weights differ too sharply"),
        (lambda: modeling.loft([RING]), "at least 2"),
        (lambda: modeling.loft([RING, RING]), r"curves\[0\] and the next are in the same place"),
        (lambda: modeling.sweep(RING, modeling.polyline([(0, 0), (1, 0), (0, 0)])), "straight back"),
        (lambda: modeling.sweep(RING, modeling.polyline([(0, 0), (0, 0), (1, 0)])), "no direction at t = 0"),
        (lambda: modeling.fill(modeling.arc()), "outline must be closed"),
        (lambda: modeling.fill([(0, 0, 0), (1, 0, 0), (1, 1, 1), (0, 1, 0)]), "one plane"),
        (lambda: modeling.cap(SHEET), "first v cannot be capped"),
        (lambda: modeling.Patches([SHEET, RING]), r"surfaces\[1\] must be a surface"),
        (lambda: modeling.Patches([]), "at least one"),
    ],
)
def test_an_error_says_which_rule_is_broken(make, message):
    with pytest.raises(cg.Error, match=message):
        make()
