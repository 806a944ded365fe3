import math

import numpy as np
import pytest
import trimesh

import softcg as cg
from softcg import modeling

SQUARE = modeling.NurbsSurface([[(0, 0), (0, 1)], [(1, 0), (1, 1)]], 1)
SPHERE = modeling.revolve(modeling.arc(1, -90, 90))
TORUS = modeling.revolve(modeling.circle(0.4, (1, 0)))
SHARES = np.array([(i, j, 4 - i - j) for i in range(5) for j in range(5 - i)]) / 4


def hills(seed, degree=3, rational=True):
    """A surface over the unit square of the XY plane."""
    rng = np.random.default_rng(seed)
    x, y = np.meshgrid(*[np.linspace(0, 1, 5)] * 2, indexing="ij")
    weights = rng.uniform(0.5, 2, x.shape) if rational else None
    return modeling.NurbsSurface(np.dstack([x, y, rng.normal(0, 0.2, x.shape)]), degree, weights=weights)


def inside_triangles(mesh, values=None):
    corners = (mesh.vertices if values is None else values)[mesh.faces]
    return np.einsum("sk,fkd->fsd", SHARES, corners).reshape(-1, corners.shape[2])


def parameters_of(mesh):
    return mesh.uvs.astype(float) * (1, -1) + (0, 1)


def distance_to_surface(mesh, surface):
    """An upper bound: each sample's distance to the point of the surface that its texture coordinates name."""
    uv = np.clip(inside_triangles(mesh, parameters_of(mesh)), 0, 1)
    return np.linalg.norm(inside_triangles(mesh) - surface(*uv.T), axis=1).max()


def welded(mesh):
    """Only vertices with the very same bits are joined."""
    _, first, index = np.unique(mesh.vertices.view(np.int64), axis=0, return_index=True, return_inverse=True)
    return trimesh.Trimesh(mesh.vertices[first], index.ravel()[mesh.faces], process=False)


def closed(mesh, euler_number=2):
    whole = welded(mesh)
    assert whole.is_watertight
    assert whole.is_winding_consistent
    assert whole.euler_number == euler_number
    return whole


def open_edges(mesh):
    whole = welded(mesh)
    edges, counts = np.unique(whole.edges_sorted, axis=0, return_counts=True)
    assert counts.max() <= 2
    return whole.vertices[edges[counts == 1]]


def areas_in_parameters(mesh):
    a, b, c = parameters_of(mesh)[mesh.faces.T] @ (1, 1j)
    return ((b - a).conj() * (c - a)).imag / 2


@pytest.mark.parametrize("tolerance", [10, 0.1, 0.01, 0.001])
def test_a_sphere_is_closed_and_keeps_the_tolerance_without_much_waste(tolerance):
    mesh = SPHERE.to_mesh(tolerance)
    assert closed(mesh).volume > 0
    error = np.abs(np.linalg.norm(inside_triangles(mesh), axis=1) - 1).max()
    assert min(tolerance, 1) / 10 < error <= tolerance
    np.testing.assert_allclose(mesh.normals, mesh.vertices, atol=1e-7)


@pytest.mark.parametrize("seed", range(6))
def test_random_surfaces_keep_the_tolerance(seed):
    surface, tolerance = hills(seed, 1 + seed % 3, rational=seed > 1), [0.03, 0.01][seed % 2]
    mesh = surface.to_mesh(tolerance)
    assert tolerance / 10 < distance_to_surface(mesh, surface) <= tolerance
    assert areas_in_parameters(mesh).min() > 0
    assert areas_in_parameters(mesh).sum() == pytest.approx(1)


def test_a_narrow_spike_is_not_missed():
    points = np.dstack([*np.meshgrid(range(5), range(5), indexing="ij"), np.zeros((5, 5))])
    points[2, 2, 2] = 1
    knots = [0, 0, 0, 0.3, 0.3001, 1, 1, 1]
    spike = modeling.BSplineSurface(points, 2, (knots, knots))
    assert spike.to_mesh(0.02).bounds[1, 2] > spike(0.30005, 0.30005)[2] - 0.02 > 0.9


def test_flat_directions_are_not_divided():
    assert len(SQUARE.to_mesh(1e-6).faces) == 2
    tube = modeling.extrude(modeling.circle(), 5).to_mesh(1e-4)
    assert set(tube.vertices[:, 2].round(12)) == {0, 5}


def test_a_texture_is_upright_on_the_front():
    mesh = SQUARE.to_mesh()
    assert mesh.uvs[(mesh.vertices == (0, 1, 0)).all(axis=1)].tolist() == [[0, 0]]
    assert welded(mesh).face_normals.tolist() == [[0, 0, 1]] * 2


def test_a_crease_has_a_normal_for_each_side():
    mesh = modeling.extrude(modeling.polyline([(0, 0), (1, 0), (1, 1), (0, 1)], closed=True), 1).to_mesh()
    np.testing.assert_allclose(mesh.normals[mesh.faces], welded(mesh).face_normals[:, None].repeat(3, 1), atol=1e-7)


@pytest.mark.parametrize("seed", range(8))
def test_patches_close_though_they_differ_in_direction_degree_speed_and_extent(seed):
    rng = np.random.default_rng(seed)
    whole = [SPHERE, TORUS][seed % 2].transformed(cg.rotation(40, rng.normal(size=3)) @ cg.scaling(1, 2, 0.7))
    lower, upper = whole.split("v", rng.uniform(0.2, 0.8))
    left, right = upper.split("u", rng.uniform(0.1, 0.9))
    backwards = modeling.NurbsSurface(
        left.points[::-1, ::-1], 2, [each[0] + each[-1] - each[::-1] for each in left.knots], left.weights[::-1, ::-1]
    )
    parts = [*lower.elevate_degree("u").split("u", rng.uniform(0.1, 0.9)), backwards, right.insert_knot("v", 0.9)]
    closed(modeling.Patches(parts).to_mesh([0.2, 0.01][seed // 4]), euler_number=2 - 2 * (seed % 2))


def test_borders_meet_by_shape_even_with_other_control_points():
    lid = modeling.fill(modeling.arc(1, 17, -343))
    dome = modeling.revolve(modeling.arc(1, 0, 90)).transformed(cg.rotation(90, "x"))
    assert closed(modeling.Patches([dome, lid]).to_mesh(1e-3)).volume == pytest.approx(2 * math.pi / 3, rel=3e-3)


def test_two_patches_with_all_their_borders_in_common_make_a_closed_pillow():
    points = np.dstack([*np.meshgrid(range(4), range(4), indexing="ij"), np.pad(np.ones((2, 2)), 1)])
    top = modeling.BezierSurface(points)
    for tolerance in (5, 0.1):
        closed(modeling.Patches([top, top.transformed(cg.scaling(1, 1, -3))]).to_mesh(tolerance))


def test_a_gap_joins_borders_that_were_rounded():
    south, north = SPHERE.split("v", 0.4)
    parts = [south, north.transformed(cg.translation(1e-6, 1e-6, 0) @ cg.rotation(10))]
    assert len(open_edges(modeling.Patches(parts).to_mesh(0.01)))
    closed(modeling.Patches(parts, gap=1e-5).to_mesh(0.01))


def test_the_teapot_is_open_only_at_its_six_rims_and_faces_outwards():
    mesh = modeling.teapot().to_mesh(0.02)
    ends = open_edges(mesh)
    _, indices = np.unique(ends.reshape(-1, 3), axis=0, return_inverse=True)
    assert len(trimesh.graph.connected_components(indices.reshape(-1, 2))) == 6
    assert welded(mesh).is_winding_consistent
    assert welded(mesh).volume > 20
    np.testing.assert_allclose(np.linalg.norm(mesh.normals, axis=1), 1, atol=1e-6)


@pytest.mark.parametrize("tolerance", [0.05, 1e-3])
def test_a_trimmed_border_keeps_the_tolerance(tolerance):
    plate = SQUARE.transformed(cg.scaling(10)).trimmed(
        modeling.circle(0.5, (0.5, 0.5)), holes=[modeling.circle(0.2, (0.5, 0.5))]
    )
    mesh = plate.to_mesh(tolerance)
    radii = np.linalg.norm(open_edges(mesh).mean(axis=1) - (5, 5, 0), axis=1)
    assert np.minimum(np.abs(radii - 5), np.abs(radii - 2)).max() <= tolerance
    assert welded(mesh).area == pytest.approx(21 * math.pi, abs=14 * math.pi * tolerance)


def box(left, bottom, right, top):
    return [(left, bottom), (right, bottom), (right, top), (left, top)]


DIAMOND = [(0.5, 0), (1, 0.5), (0.5, 1), (0, 0.5)]


@pytest.mark.parametrize("surface", [SQUARE, hills(0, 1), hills(1, 2)], ids=["flat", "creased", "smooth"])
@pytest.mark.parametrize(
    ("outlines", "holes", "area"),
    [
        ([], [box(0.25, 0.25, 0.5, 0.75)], 0.875),  # along grid lines
        ([DIAMOND[::-1]], [], 0.5),  # through grid corners, and clockwise
        ([], [DIAMOND], 0.5),  # touching the border
        ([], [box(0.3, 0, 0.6, 0.4)], 0.88),  # a notch
        ([], [box(0.1, 0.1, 0.4, 0.4), box(0.4, 0.4, 0.7, 0.7)], 0.82),  # touching each other
        ([], [box(0.301, 0.301, 0.302, 0.302)], 1 - 1e-6),  # inside one cell
        ([box(0, 0, 1, 1), box(0.4, 0.4, 0.6, 0.6)], [box(0.2, 0.2, 0.8, 0.8)], 0.68),  # an island
    ],
)
def test_trimming_keeps_exactly_the_area_inside_polygons(surface, outlines, holes, area):
    trimmed = surface.trimmed(*outlines, holes=holes)
    for each in (trimmed, trimmed.flipped()):
        areas = areas_in_parameters(each.to_mesh(0.02))
        assert areas.min() > 0
        assert areas.sum() == pytest.approx(area, abs=2e-7)


@pytest.mark.parametrize("seed", range(8))
def test_a_surface_with_a_random_hole_and_the_piece_from_it_fit_without_a_crack(seed):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(0.1, 0.45, 9) * np.exp(2j * np.pi * np.arange(9) / 9)
    loop = modeling.BSplineCurve(0.5 + np.column_stack([corners.real, corners.imag])[np.arange(12) % 9], 3, range(16))
    surface = hills(seed, 1 + seed % 3)
    holed, piece = surface.trimmed(holes=[loop]), surface.elevate_degree("u").insert_knot("v", 0.41).trimmed(loop)
    assert distance_to_surface(piece.to_mesh(0.03), surface) <= 0.03
    mesh = modeling.Patches([holed, piece]).to_mesh(0.03)
    assert areas_in_parameters(mesh).sum() == pytest.approx(1, abs=1e-6)
    assert welded(mesh).euler_number == 1
    assert (np.abs(open_edges(mesh)[..., :2] - 0.5).max(axis=2) > 0.5 - 1e-12).all()


def test_a_ring_thinner_than_the_tolerance_stays_a_ring():
    ring = modeling.fill(modeling.circle(1), [modeling.arc(0.999, 10, 370)]).to_mesh(0.1)
    assert welded(ring).euler_number == 0
    assert areas_in_parameters(ring).min() > 0


def test_a_wireframe_follows_lines_of_constant_u_and_v_and_stops_at_holes():
    def length(mesh):
        return np.linalg.norm(np.diff(mesh.vertices[mesh.lines], axis=1), axis=2).sum()

    assert length(SPHERE.wireframe((4, 2), 1e-3)) == pytest.approx(6 * math.pi, rel=1e-3)
    assert length(SQUARE.trimmed(holes=[box(0.4, 0.4, 0.6, 0.6)]).wireframe(2)) == pytest.approx(4 + 0.8 + 1.6)
    net = modeling.teapot().control_net()
    assert (len(net.points), len(net.lines)) == (32 * 16, 32 * 24)


FRAME = modeling.polyline(box(-2, -2, 2, 2), closed=True)
BAR = modeling.polyline(box(-0.25, -0.25, 0.25, 0.25), closed=True)
BENT = modeling.polyline([(0, 0, 0), (2, 0, 0), (2, 3, 0), (2, 3, 4)])
ELL = modeling.polyline([(0, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2)], closed=True)


@pytest.mark.parametrize(
    ("shape", "volume"),
    [
        (modeling.Patches([TORUS]), 2 * math.pi**2 * 0.16),
        (modeling.cap(modeling.extrude(modeling.circle(), (1, 1, 2))), 2 * math.pi),
        (modeling.cap(modeling.extrude(ELL, 2)), 6),
        (modeling.cap(modeling.revolve(modeling.polyline([(1, 0), (0, 1)]))), math.pi / 3),
        (modeling.cap(modeling.revolve(modeling.circle(0.5, (1, 0)), 90)), math.pi**2 / 8),
        (modeling.cap(modeling.sweep(BAR, BENT)), 9 / 4),
        (modeling.Patches([modeling.sweep(BAR, FRAME)]), 4),
    ],
    ids=["torus", "leaning cylinder", "prism", "cone", "elbow", "mitred bar", "frame"],
)
def test_closed_patches_become_solids_of_the_right_volume(shape, volume):
    solid = modeling.Solid(shape, tolerance=0.002)
    assert solid.volume == pytest.approx(volume, abs=0.002 * solid.area)
    assert welded(shape.to_mesh()).volume == pytest.approx(volume, rel=0.01)


def test_a_sweep_round_a_knot_meets_itself():
    a = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    points = np.column_stack([np.sin(a) + 2 * np.sin(2 * a), np.cos(a) - 2 * np.cos(2 * a), -np.sin(3 * a)])
    closed(modeling.sweep(BAR, modeling.interpolate(points, closed=True), twist=90).to_mesh(0.05), euler_number=0)


def test_a_surface_is_saved_as_it_stands(tmp_path):
    cg.save(SPHERE, tmp_path / "ball.obj")
    assert len(cg.load(tmp_path / "ball.obj").triangles()) == len(SPHERE.to_mesh().faces)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: SPHERE.to_mesh(-1), "tolerance must be above 0"),
        (lambda: SPHERE.to_mesh(1e-7), "over 4,000,000 triangles"),
        (lambda: modeling.Patches([SPHERE], gap=0.1).to_mesh(0.1), "at least 0.4"),
        (lambda: SQUARE.trimmed(modeling.arc(0.5, 0, 90, (0, 0))), r"outlines\[0\] must be closed"),
        (lambda: SQUARE.trimmed(holes=[modeling.circle(0.5, (0.9, 0.5))]), r"holes\[0\] must stay in .*\(1.4, 0.5\)"),
        (lambda: SQUARE.trimmed([(0, 0), (1, 1), (0.5, 0.5)]), "must enclose an area"),
        (lambda: SQUARE.trimmed(holes=modeling.circle(0.1, (0.5, 0.5))), "holes must be a list"),
        (lambda: SQUARE.trimmed(DIAMOND).trimmed(DIAMOND), "trimmed already"),
        (lambda: SQUARE.trimmed(DIAMOND).split("u", 0.5), "split it first"),
        (lambda: SQUARE.trimmed(DIAMOND, holes=[box(0.1, 0.2, 0.5, 0.5)]).to_mesh(), "must not cross"),
        (lambda: SQUARE.trimmed(DIAMOND, holes=[box(0, 0, 0.1, 0.1)]).to_mesh(), "each hole must lie in an outline"),
    ],
)
def test_an_error_says_what_is_wrong(make, message):
    with pytest.raises(cg.Error, match=message):
        make()
