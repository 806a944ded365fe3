import math
from collections import defaultdict

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree

import softcg as cg
from softcg import modeling
from softcg.modeling import PolygonMesh, smooth, split, subdivide

SCHEMES = ["catmull-clark", "loop"]


def textbook_level(points, polygons, pin_boundary=False, in_place_order=None):
    """Catmull and Clark's rules, one point at a time. Points are a dict, and new ones are named for their parents."""
    at_edge, at_vertex = defaultdict(list), defaultdict(list)
    quads = []
    for polygon in map(tuple, polygons):
        for k, vertex in enumerate(polygon):
            after, before = (frozenset({vertex, polygon[(k + step) % len(polygon)]}) for step in (1, -1))
            at_edge[after].append(polygon)
            at_vertex[vertex].append(polygon)
            quads.append((vertex, after, polygon, before))
    edges_at = defaultdict(list)
    old = dict(points)

    def mean(names):
        return sum(old[name] for name in names) / len(names)

    new = {tuple(polygon): mean(polygon) for polygon in polygons}
    for edge, sides in at_edge.items():
        new[edge] = mean(edge) if len(sides) == 1 else (mean(edge) + (new[sides[0]] + new[sides[1]]) / 2) / 2
        for vertex in edge:
            edges_at[vertex].append(edge)
    for vertex in in_place_order or points:
        edges, n = edges_at[vertex], len(edges_at[vertex])
        if rim := [mean(edge) for edge in edges if len(at_edge[edge]) == 1]:
            new[vertex] = old[vertex] if pin_boundary else old[vertex] / 2 + sum(rim) / 4
        else:
            q, r = sum(map(mean, at_vertex[vertex])) / n, sum(map(mean, edges)) / n
            new[vertex] = (q + 2 * r + (n - 3) * old[vertex]) / n
        if in_place_order:
            old[vertex] = new[vertex]
    return new, quads


def textbook(values, polygons, levels, **options):
    """The value at each corner of each quadrilateral."""
    polygons = [polygon.tolist() for polygon in polygons]
    points = {vertex: values[vertex] for polygon in polygons for vertex in polygon}
    for _ in range(levels):
        points, polygons = textbook_level(points, polygons, **options)
    return np.array([[points[name] for name in quad] for quad in polygons])


def house(seed, is_closed=True):
    """Pentagons, quadrilaterals and triangles."""
    polygons = [(0, 1, 2, 3, 4), (9, 8, 7, 6, 5), (0, 5, 6, 1), (1, 6, 7, 2), (2, 7, 8), (2, 8, 3), (3, 8, 9, 4)]
    gables = [(x, y, z) for z in (1, 0) for x, y in [(0, 0), (2, 0), (2, 1), (1, 2), (0, 1)]]
    return PolygonMesh(np.random.default_rng(seed).normal(gables, 0.1), polygons + [(4, 9, 5, 0)] * is_closed)


def cage(scheme):
    return PolygonMesh.box(2) if scheme == "catmull-clark" else PolygonMesh.from_mesh(modeling.box(2))


def distance(points, others):
    return max(KDTree(others).query(points)[0].max(), KDTree(points).query(others)[0].max())


def test_a_cube_gives_the_known_points():
    rounded = subdivide(PolygonMesh.box(2))
    assert rounded.polygons.shape == (24, 4)
    expected = [(5 / 9, 5 / 9, 5 / 9)] * 8 + [(0, 3 / 4, 3 / 4)] * 12 + [(0, 0, 1)] * 6
    assert_allclose(np.sort(np.abs(rounded.vertices)), expected, atol=1e-15)


@pytest.mark.parametrize("is_closed", [True, False])
def test_any_polygons_follow_the_textbook(is_closed):
    mesh = house(1, is_closed)
    result = subdivide(mesh, "catmull-clark", levels=3)
    assert_allclose(result.vertices[result.polygons], textbook(mesh.vertices, mesh.polygons, 3), atol=1e-14)


@pytest.mark.parametrize("left_out", [0, 1])
def test_loop_agrees_with_trimesh(left_out):
    ball = trimesh.creation.uv_sphere(count=(4, 4))
    vertices, faces = ball.vertices + np.random.default_rng(2).normal(0, 0.1, ball.vertices.shape), ball.faces
    theirs, _ = trimesh.remesh.subdivide_loop(vertices, faces[left_out:], iterations=2)
    assert distance(subdivide(PolygonMesh(vertices, faces[left_out:]), "loop", 2).vertices, theirs) < 1e-12


@pytest.fixture(scope="module")
def spot(corpus):
    """The control mesh, ours after two levels, and the author's positions and uvs at each of our corners."""
    control, theirs = (cg.load_polygons(corpus / f"mesh/spot/spot_{n}.obj") for n in ("control_mesh", "quadrangulated"))
    ours = subdivide(control, levels=2)
    their_vertices = KDTree(theirs.vertices).query(ours.vertices)[1][ours.polygons]
    their_quads = {frozenset(quad): row for row, quad in enumerate(theirs.polygons.tolist())}
    rows = np.array([their_quads[frozenset(quad)] for quad in their_vertices.tolist()])
    columns = (their_vertices[:, :, None] == theirs.polygons[rows, None]).argmax(axis=2)
    assert len(set(rows)) == len(theirs.polygons) == 2928
    assert (np.diff(columns) % 4 == 1).all()  # the same winding
    their_uvs = theirs.uvs[theirs.uv_polygons[rows[:, None], columns]]
    return control, ours, their_vertices, theirs.vertices[their_vertices], their_uvs


def test_spot_has_its_authors_positions(spot):
    _, ours, _, positions, _ = spot
    assert np.abs(ours.vertices[ours.polygons] - positions).max() < 2e-5


def test_spot_has_its_authors_seams_and_the_textbooks_uvs_between_them(spot):
    control, ours, _, _, their_uvs = spot
    uvs = ours.uvs[ours.uv_polygons]
    on_seam = np.isin(ours.uv_polygons, ours.uv_net.edges[ours.uv_net.polygons_at_edges == 1])
    assert np.abs(uvs - their_uvs)[on_seam].max() < 2e-5
    assert_allclose(uvs, textbook(control.uvs, control.uv_polygons, 2, pin_boundary=True), atol=1e-14)
    assert np.abs(uvs - their_uvs).max() < 2e-3  # the next test shows where the difference comes from


def test_spots_own_uvs_are_those_rules_applied_in_place_in_the_order_of_its_vertices(spot):
    """The program that made the file let each vertex see those that it had moved already, which we do not copy."""
    control, ours, their_vertices, _, their_uvs = spot
    polygons = [polygon.tolist() for polygon in control.uv_polygons]
    points = dict(enumerate(control.uvs))
    # A corner is the first corner of one quadrilateral in the next level.
    for numbers in (their_vertices[::4, 0], their_vertices[:, 0]):
        number_of = dict(zip((name for polygon in polygons for name in polygon), numbers, strict=True))
        points, polygons = textbook_level(points, polygons, True, in_place_order=sorted(number_of, key=number_of.get))
    assert len(polygons) == len(ours.polygons)
    assert np.abs([[points[name] for name in quad] for quad in polygons] - their_uvs).max() < 2e-5


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_level_is_a_split_that_moves_nothing_and_then_a_smoothing(scheme):
    mesh = cage(scheme)
    mesh = mesh.with_creases({tuple(mesh.edges[0]): 0.5, tuple(mesh.edges[1]): 3})
    finer = split(mesh, scheme)
    assert_array_equal(finer.vertices[:8], mesh.vertices)
    assert_array_equal(finer.vertices[8:][: len(mesh.edges)], mesh.vertices[mesh.edges].mean(axis=1))
    assert (np.abs(split(mesh, scheme, levels=3).vertices).max(axis=1) == 1).all()
    # A copy, to show that nothing hidden passes from one step to the next.
    copy = PolygonMesh(finer.vertices, finer.polygons, finer.uvs, finer.uv_polygons, creases=finer.creases)
    apart, together = smooth(copy), subdivide(mesh, scheme)
    assert_allclose(apart.vertices, together.vertices, atol=1e-15)
    assert_allclose(apart.uvs[apart.uv_polygons], together.uvs[together.uv_polygons], atol=1e-15)
    assert apart.creases == together.creases


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("seed", range(3))
def test_it_commutes_with_an_affine_map_and_keeps_a_surface_closed(scheme, seed):
    mesh = house(seed) if scheme == "catmull-clark" else PolygonMesh.from_mesh(house(seed))
    random = np.random.default_rng(seed)
    mesh = mesh.with_creases({tuple(edge): random.uniform(0, 3) for edge in mesh.edges[::2]})
    matrix, shift = random.normal(size=(3, 3)), random.normal(size=3)
    result = subdivide(mesh, scheme, 3)
    moved = subdivide(mesh.with_vertices(mesh.vertices @ matrix + shift), scheme, 3)
    assert_allclose(moved.vertices, result.vertices @ matrix + shift, atol=1e-12)
    assert len(result.vertices) - len(result.edges) + len(result.polygons) == 2
    assert sorted(np.sort(result.edges).tolist()) == PolygonMesh(result.vertices, result.polygons).edges.tolist()
    triangles = trimesh.Trimesh(result.vertices, result.to_mesh().faces, process=False)
    assert triangles.is_watertight
    assert triangles.is_winding_consistent


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_cube_with_every_edge_creased_stays_a_cube(scheme):
    mesh = cage(scheme)
    edges = mesh.edges_sharper_than(30)
    assert len(edges) == 12
    assert len(mesh.edges_sharper_than(90)) == 0
    result = subdivide(mesh.with_creases(edges), scheme, 3)
    assert_allclose(np.abs(result.vertices).max(axis=1), 1)
    assert_array_equal(result.vertices[:8], mesh.vertices)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_loop_of_creases_is_a_b_spline_of_its_own_vertices(scheme):
    mesh = cage(scheme)
    top = mesh.vertices[:, 1] > 0
    rim = [edge for edge in mesh.edges_sharper_than(30) if top[edge].all()]
    result = subdivide(mesh.with_creases(rim), scheme, 6)
    assert_allclose(np.abs(result.vertices[:8][top]), [(2 / 3, 1, 2 / 3)] * 4, atol=1e-3)  # (a + 4 b + c) / 6
    assert len(result.creases) == 4 * 2**6


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("whole", [0, 2])
def test_a_semi_sharp_crease_is_sharp_for_its_levels_and_a_fraction_blends(scheme, whole):
    mesh = cage(scheme)

    def refined(sharpness, levels):
        return subdivide(mesh.with_creases(dict.fromkeys(map(tuple, mesh.edges[:9]), sharpness)), scheme, levels)

    assert_array_equal(refined(whole, whole).vertices, refined(math.inf, whole).vertices)
    assert not refined(whole, whole).creases
    softer, between, sharper = (refined(whole + part, 4).vertices for part in (0, 0.25, 1))
    assert np.abs(sharper - softer).max() > 0.01
    assert_allclose(between, 0.75 * softer + 0.25 * sharper, atol=1e-14)


def test_a_sharp_vertex_stays():
    box = PolygonMesh.box(2)
    result = subdivide(box.with_creases(sharp_vertices={0: math.inf, 1: 0.5}))
    assert_allclose(result.vertices[:3] / box.vertices[:3], np.outer([1, 7 / 9, 5 / 9], [1, 1, 1]))


def test_a_boundary_is_rounded_unless_its_corners_are_kept():
    square = PolygonMesh([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)], [(0, 1, 2, 3)])
    assert_allclose(subdivide(square).vertices[:4], 0.75 * square.vertices)
    assert_allclose(subdivide(square, levels=3, keep_corners=True).vertices, split(square, levels=3).vertices)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_spine_of_three_pages_is_a_crease_and_a_lone_vertex_stays(scheme):
    vertices = [(0, 0, 0), (0, 0, 1), (1, 0, 0), (0, 1, 0), (3, 3, 0), (9, 9, 9)]
    result = subdivide(PolygonMesh(vertices, [(0, 1, 2), (0, 1, 3), (0, 1, 4)]), scheme)
    assert result.vertices[[0, 1, 5, 6]].tolist() == [[0, 0, 0], [0, 0, 1], [9, 9, 9], [0, 0, 0.5]]


def test_mixed_winding_changes_nothing():
    mesh = house(4)
    flipped = PolygonMesh(mesh.vertices, [row[:: (-1) ** k] for k, row in enumerate(mesh.polygons)])
    assert distance(subdivide(flipped, levels=2).vertices, subdivide(mesh, levels=2).vertices) < 1e-14


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_seam_opens_the_texture_but_not_the_surface(scheme):
    ball = PolygonMesh.from_mesh(modeling.sphere(segments=8))
    result = subdivide(ball, scheme, 2)
    assert_array_equal(result.vertices, subdivide(PolygonMesh(ball.vertices, ball.polygons), scheme, 2).vertices)
    assert np.ptp(result.uvs[result.uv_polygons], axis=1).max() < np.ptp(ball.uvs[ball.uv_polygons], axis=1).max() / 2
    assert (result.uvs.min(), result.uvs.max()) == (0, 1)


def test_uvs_inside_an_island_move_like_vertices_unless_that_is_turned_off():
    flat = split(PolygonMesh([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)], [(0, 1, 2, 3)]), levels=2)
    vertices = flat.vertices.copy()
    vertices[8] += (0.1, 0.05, 0)  # the centre
    creases = [edge for edge in flat.edges if 8 in edge][:2]
    mesh = PolygonMesh(vertices, flat.polygons, vertices[:, :2], colors=vertices, creases=creases)
    result = subdivide(mesh, levels=2, keep_corners=True)
    assert_allclose(result.uvs, result.vertices[:, :2], atol=1e-15)
    assert_allclose(result.colors, result.vertices, atol=1e-15)
    assert_array_equal(subdivide(mesh, levels=2, smooth_uvs=False).uvs, split(mesh, levels=2).uvs)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_new_polygons_keep_their_parents_material(scheme):
    box = cage(scheme)
    is_top = (box.vertices[box.polygons, 1] > 0).all(axis=1)
    finer = split(PolygonMesh(box.vertices, box.polygons, material_ids=is_top.astype(int)), scheme, 2).to_mesh()
    assert_array_equal(finer.material_ids, (finer.vertices[finer.faces, 1] == 1).all(axis=1))


def test_a_smoothed_surface_is_shaded_smoothly_unless_it_has_creases():
    box = PolygonMesh.box()
    assert subdivide(box).to_mesh().crease_angle == 180
    assert subdivide(box.with_creases(box.edges)).to_mesh().crease_angle == modeling.box().crease_angle


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda box: subdivide(box, levels=10**18), "levels must be at most 10 for this mesh"),
        (lambda box: split(box, levels=11), "level 11 would have 25,165,824 polygons"),
        (lambda box: subdivide(box, levels=-1), "levels must be at least 0"),
        (lambda box: subdivide(box, levels=1.5), "levels must be a whole number"),
        (lambda box: subdivide(box, "catmull_clark"), "Did you mean 'catmull-clark'"),
        (lambda box: subdivide(box, "loop"), "needs triangles, but polygon 0 has 4 corners"),
        (lambda box: subdivide(box, keep_corners="no"), "keep_corners must be True or False"),
        (lambda box: subdivide(cg.Scene()), "mesh must be a Mesh or a modelled shape, not Scene"),
        (lambda box: subdivide(box.wireframe()), "polygons need faces"),
        (smooth, r"call split\(\) first"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(cg.Error, match=message):
        call(PolygonMesh.box())
