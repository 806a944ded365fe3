"""Solids: their boundary, their measures and their sections."""

import math
import pickle
import subprocess
import sys

import numpy as np
import pytest
import trimesh

import softcg as cg
from softcg.modeling import Solid


def counts(solid):
    return len(solid.vertices), len(solid.edges), len(solid.faces)


def frame():
    return Solid.box((4, 1, 4)) - Solid.box(2)


def lopsided():
    part = Solid.box((3, 1, 2)) | Solid.cone(0.7, 2, 12).translated(1, 0.8, 0.2)
    return (part - Solid.cylinder(0.3, 5, 16, axis=(1, 2, 0.3)) - Solid.sphere(0.2, 8).translated(-1, 0, 0.5)).rotated(
        25, (1, 2, 3)
    )


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (Solid.box, (8, 12, 6)),
        (lambda: Solid.box((1e-6, 2e-6, 3e-6)).rotated(33, (1, 2, 3)), (8, 12, 6)),
        (lambda: Solid.box().rotated(33, (1, 2, 3)).translated(1e5, 0, 0), (8, 12, 6)),
        (lambda: Solid.cylinder(segments=10), (20, 30, 12)),
        (lambda: Solid.cone(segments=10), (11, 20, 11)),
        (lambda: Solid.sphere(segments=128), (128 * 63 + 2, 128 * 127, 128 * 64)),
        (frame, (16, 24, 10)),
        (lambda: Solid.box() | Solid.box().translated(0.5, 0, 0), (8, 12, 6)),
        (lambda: Solid.box() | Solid.box().translated(1, 0, 0), (8, 12, 6)),
        (lambda: Solid.box() - Solid.box().translated(0.5, 0.5, 0.5), (14, 21, 9)),
        (lambda: Solid.box() - Solid.box(2), (0, 0, 0)),
    ],
)
def test_vertices_edges_and_faces_are_counted_as_a_person_would(make, expected):
    assert counts(make()) == expected


def test_a_face_with_a_hole_lists_its_outline_first():
    solid = frame()
    top = next(face for face in solid.faces if face.normal[1] > 0.5)
    assert top.area == pytest.approx(12)
    assert [np.abs(solid.vertices[loop]).max() for loop in top.loops] == [2, 1]
    assert len(set(top.neighbours)) == 8


@pytest.mark.parametrize("make", [Solid.box, frame, lopsided, lambda: Solid.torus(segments=8)])
def test_the_adjacencies_agree_with_each_other_and_with_euler_and_poincare(make):
    solid = make()
    v, e, f = counts(solid)
    rings = sum(len(face.loops) - 1 for face in solid.faces)
    assert v - e + f - rings == solid.euler_characteristic == 2 * (solid.shell_count - solid.genus)
    for number, face in enumerate(solid.faces):
        sides = [side for loop in face.loops for side in zip(loop, np.roll(loop, -1), strict=True)]
        for (a, b), edge, neighbour in zip(sides, face.edges, face.neighbours, strict=True):
            row = [*solid.edges[edge], *solid.edge_faces[edge]]
            assert row in ([a, b, number, neighbour], [b, a, neighbour, number])
            assert edge in solid.vertex_edges[a]
            assert number in solid.vertex_faces[a]
        enclosed = sum(np.cross(solid.vertices[a], solid.vertices[b]) for a, b in sides) / 2
        np.testing.assert_allclose(enclosed, face.area * face.normal, atol=1e-9)
        assert (solid.triangle_faces[face.triangles] == number).all()
    assert sum(map(len, solid.vertex_edges)) == 2 * e


def test_genus_counts_holes_and_shells_count_pieces_and_cavities():
    drills = [Solid.cylinder(0.2, 2, 8).translated(x, 0, 0) for x in (-1, 0, 1)]
    assert Solid.box((3, 1, 1)).difference(*drills).genus == 3
    assert (Solid.torus().genus, Solid.torus().euler_characteristic) == (1, 0)
    hollow = Solid.box(2) - Solid.box(1)
    assert (hollow.shell_count, hollow.genus, hollow.euler_characteristic, hollow.volume) == (2, 0, 4, pytest.approx(7))


def test_a_box_far_from_the_origin_has_the_measures_of_the_formulas():
    box = Solid.box((1, 2, 3)).translated(1e6, -2e6, 3e6)
    assert (box.volume, box.area) == pytest.approx((6, 22), rel=1e-14)
    np.testing.assert_allclose(box.centroid, (1e6, -2e6, 3e6), rtol=1e-15)
    np.testing.assert_allclose(box.inertia, np.diag([13, 10, 5]) / 2, atol=1e-13)


@pytest.mark.parametrize(
    ("make", "volume", "area", "height", "axial"),
    [
        (lambda: Solid.sphere(2, 256), 32 / 3, 16, 0, 2 / 5 * 4),
        (lambda: Solid.cylinder(2, 3, 256), 12, 20, 0, 4 / 2),
        (lambda: Solid.cone(3, 4, 256), 12, 24, -1, 3 / 10 * 9),
        (lambda: Solid.torus(3, 1, 256), 6 * math.pi, 12 * math.pi, 0, 9 + 3 / 4),
        (lambda: Solid.capsule(1, 2, 256), 10 / 3, 8, 0, (2 / 2 + 4 / 3 * 2 / 5) / (10 / 3)),
    ],
)
def test_round_solids_approach_the_formulas(make, volume, area, height, axial):
    solid = make()
    measured = solid.volume / math.pi, solid.area / math.pi, solid.inertia[1, 1] / solid.volume
    assert measured == pytest.approx((volume, area, axial), rel=6e-4)
    np.testing.assert_allclose(solid.centroid, (0, height, 0), atol=1e-12)


def test_measures_and_points_inside_agree_with_trimesh():
    solid = lopsided()
    other = trimesh.Trimesh(solid.to_mesh().vertices, solid.to_mesh().faces)
    assert (solid.volume, solid.area) == pytest.approx((other.volume, other.area), rel=1e-12)
    np.testing.assert_allclose(solid.centroid, other.center_mass, atol=1e-12)
    np.testing.assert_allclose(solid.inertia, other.moment_inertia, atol=1e-11)
    assert solid.euler_characteristic == other.euler_number
    points = np.random.default_rng(0).uniform(*solid.bounds, (500, 3))
    np.testing.assert_array_equal(solid.contains(points), other.contains(points))


def test_points_in_line_with_edges_and_corners_are_judged_rightly_in_any_shape_of_array():
    hollow = Solid.box(6) - Solid.box(2)
    lattice = np.stack(np.meshgrid(*[np.arange(-4.0, 5)] * 3), axis=-1)
    reach = np.abs(lattice).max(axis=-1)
    is_off_surface = reach % 2 == 0
    np.testing.assert_array_equal(hollow.contains(lattice)[is_off_surface], (reach == 2)[is_off_surface])
    assert hollow.contains((2, 0, 0))
    assert not hollow.contains((np.nan, 0, 0))
    assert not hollow.contains((9, 0, 0))


def test_a_section_has_outlines_and_holes_that_run_opposite_ways():
    cut = frame().section("y")
    assert (cut.area, cut.perimeter) == pytest.approx((12, 24))
    assert [len(loop) for loop in cut.loops] == [4, 4]
    turning = [np.cross(loop, np.roll(loop, -1, axis=0)).sum(axis=0)[1] / 2 for loop in cut.loops]
    assert sorted(turning) == pytest.approx([-4, 16])
    assert len(cut.to_mesh().lines) == 8
    a, b, c = cut.filled().vertices[cut.filled().faces].transpose(1, 0, 2)
    assert (np.cross(b - a, c - a)[:, 1] > 0).all()
    assert np.cross(b - a, c - a)[:, 1].sum() / 2 == pytest.approx(12)


@pytest.mark.parametrize(
    ("normal", "origin", "sides", "area"),
    [
        ((1, 1, 1), (0, 0, 0), [6], 3 * math.sqrt(3) / 4),
        ((1, 1, 1), (0.5, 0.5, -0.5), [3], math.sqrt(3) / 2),
        ((1, 1, 0), (0, 0, 0), [4], math.sqrt(2)),
        ("z", (0, 0, -0.5), [4], 1),
        ("z", (0, 0, 0.5), [], 0),
        ((1, 1, 1), (-0.5, -0.5, -0.5), [], 0),
        ((1, 1, 0), (-0.5, -0.5, 0), [], 0),
        ("x", (3, 0, 0), [], 0),
    ],
)
def test_sections_of_a_cube_through_its_corners_edges_and_faces(normal, origin, sides, area):
    cut = Solid.box().section(normal, origin)
    assert [len(loop) for loop in cut.loops] == sides
    assert cut.area == pytest.approx(area)
    assert len(cut.filled().faces) == sum(count - 2 for count in sides)


@pytest.mark.parametrize("seed", range(5))
def test_a_section_is_as_large_as_a_thin_slice_is_for_its_thickness(seed):
    random = np.random.default_rng(seed)
    normal, origin, solid = random.normal(size=3), random.uniform(-0.3, 0.3, 3), lopsided()
    thin = solid & Solid.cylinder(9, 1e-6, 4, axis=normal).translated(origin)
    assert solid.section(normal, origin).area == pytest.approx(thin.volume / 1e-6, rel=1e-7)


def test_a_mirror_and_a_shear_keep_the_solid_facing_outward():
    matrix = cg.scaling(-2, 1, 3)
    matrix[0, 1] = 0.5
    moved = matrix @ Solid.sphere(1, 16)
    assert moved.volume == pytest.approx(6 * Solid.sphere(1, 16).volume)
    assert moved.contains((0, 0, 2.5))
    assert ((moved.to_mesh().normals * moved.to_mesh().vertices).sum(axis=1) > 0).all()
    assert (moved - Solid.box()).volume == pytest.approx(moved.volume - 1)


def test_an_empty_solid_can_still_be_used():
    empty = Solid.box() & Solid.box().translated(3, 0, 0)
    assert empty.is_empty
    assert (empty.volume, empty.area, empty.genus, empty.section().area) == (0, 0, 0, 0)
    assert not empty.scaled(2).contains((0, 0, 0))
    assert (empty | Solid.box()).volume == pytest.approx(1)
    with pytest.raises(cg.Error, match="empty, so it has no centroid"):
        _ = empty.centroid


def test_a_solid_cannot_change_and_survives_a_pickle():
    solid = frame()
    assert solid.contains((1.5, 0, 0))
    with pytest.raises(cg.Error, match="cannot be changed"):
        solid.volume = 3
    with pytest.raises(ValueError, match="read-only"):
        solid.vertices[0] = 0
    assert counts(pickle.loads(pickle.dumps(solid))) == (16, 24, 10)


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: Solid.box((1, 0, 1)), "size must be above 0"),
        (lambda: Solid.sphere(0), "radius must be above 0"),
        (lambda: Solid.cylinder(1, 0), "height must be above 0"),
        (lambda: Solid.box().scaled(1, 0, 1), "would flatten"),
        (lambda: Solid.box().transformed(np.ones((4, 4))), "last row"),
        (lambda: Solid.box() - Solid.box().to_mesh(), r"needs solids, not Mesh; make one with Solid\("),
        (lambda: Solid.box().section((0, 0, 0)), "normal must have a direction"),
        (lambda: Solid.box().contains([1, 2]), "points must have shape"),
        (lambda: Solid("part.stl"), "open files with softcg.load"),
        (lambda: Solid(Solid.box().to_mesh(), tolerance=0.1), "tolerance is for curved surfaces"),
        (lambda: Solid(Solid.box().to_mesh(), weld=-1), "weld must be at least 0"),
    ],
)
def test_bad_arguments_are_named(act, message):
    with pytest.raises(cg.Error, match=message):
        act()


def test_manifold3d_is_imported_late_and_numba_never():
    script = (
        "import sys; from softcg.modeling import Solid; Solid.box().faces; assert 'manifold3d' not in sys.modules;"
        "(Solid.box() - Solid.sphere(0.6)).volume; assert 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
