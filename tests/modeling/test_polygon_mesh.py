import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import softcg as cg
from softcg import modeling
from softcg.modeling import PolygonMesh

POINTS = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (2, 0, 0)]
POLYGONS = [(0, 1, 2, 3), (1, 4, 2)]


def test_it_keeps_polygons_of_any_size_and_cannot_change():
    points = np.array(POINTS, float)
    mesh = pickle.loads(pickle.dumps(PolygonMesh(points, POLYGONS, creases={(2, 1): 1.5})))
    points += 1
    assert_array_equal(mesh.vertices, POINTS)
    assert [tuple(row) for row in mesh.polygons] == POLYGONS
    assert mesh.with_creases([(0, 1)]).creases == {(0, 1): math.inf, (1, 2): 1.5}
    assert mesh.with_creases({(1, 2): 0}).creases == {}
    assert mesh.creases == {(1, 2): 1.5}
    assert not any(each.flags.writeable for each in (mesh.vertices, mesh.polygons[0], mesh.edges, mesh.edge_sharpness))
    with pytest.raises(cg.ReadOnlyError, match="with_vertices"):
        mesh.vertices = points


def test_a_concave_polygon_is_filled_exactly():
    outline = [(2, 0, 0), (2, 1, 0), (1, 1, 0), (1, 2, 0), (0, 2, 0), (0, 0, 0)]
    mesh = PolygonMesh(outline, [range(6)]).to_mesh()
    a, b, c = mesh.vertices[mesh.faces.T]
    assert np.abs(np.cross(b - a, c - a)).sum() / 2 == 3


def test_the_wireframe_has_no_diagonals():
    wires = PolygonMesh.box((1, 2, 3)).wireframe()
    lengths = np.linalg.norm(np.subtract(*wires.vertices[wires.lines.T]), axis=1)
    assert sorted(lengths) == [1] * 4 + [2] * 4 + [3] * 4
    assert not len(wires.faces)


def test_a_mesh_is_welded_and_comes_back_with_its_seams():
    ball = modeling.sphere(segments=8)
    welded = PolygonMesh.from_mesh(ball)
    assert len(welded.vertices) == 2 + 8 * 3
    again = welded.to_mesh()
    assert_array_equal(again.vertices[again.faces], ball.vertices[ball.faces])
    assert_array_equal(again.uvs[again.faces], ball.uvs[ball.faces])


def test_a_crack_of_rounding_error_is_closed():
    mesh = cg.Mesh([*POINTS[:4], (1, 1, 1e-15), (0, 0, 1e-15)], [(0, 1, 2), (5, 4, 3)])
    assert PolygonMesh.from_mesh(mesh).polygons.tolist() == [[0, 1, 2], [0, 2, 3]]
    assert len(PolygonMesh.from_mesh(mesh, weld=0).vertices) == 6


def test_a_face_that_welding_closes_up_is_left_out():
    mesh = cg.Mesh([*POINTS, POINTS[1]], [(0, 1, 5), (0, 5, 2)], material_ids=[0, 1])
    welded = PolygonMesh.from_mesh(mesh)
    assert_array_equal(welded.vertices[welded.polygons], [POINTS[:3]])
    assert welded.material_ids.tolist() == [1]


def test_equal_uvs_under_different_indices_are_no_seam():
    uvs = np.array(POINTS)[[0, 1, 2, 3, 1, 4, 2], :2]
    assert len(PolygonMesh(POINTS, POLYGONS, uvs, [(0, 1, 2, 3), (4, 5, 6)]).uvs) == 5


def test_it_is_rendered_and_saved_with_its_materials(tmp_path):
    paints = [cg.Material(color=color, unlit=True) for color in ("#ff0000", "#0000ff")]
    mesh = PolygonMesh(POINTS, POLYGONS, materials=paints, material_ids=[0, 1])
    frame = cg.render(mesh, cg.Camera.look_at((1, 1, 5), (1, 1, 0), ortho_height=2), size=8)
    assert frame.color[7, [1, 5]].tolist() == [[255, 0, 0, 255], [0, 0, 255, 255]]
    cg.save(mesh, tmp_path / "shape.glb")
    assert_allclose(cg.load(tmp_path / "shape.glb").bounds, [(0, 0, 0), (2, 1, 0)])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"vertices": [(0, 0)] * 5}, r"vertices must have shape \(n, 3\)"),
        ({"vertices": [(0, 0, math.nan)] * 5}, "vertices must be finite"),
        ({"polygons": [0, 1, 2]}, "polygons must be rows of indices"),
        ({"polygons": []}, "at least one polygon"),
        ({"polygons": [(0, 1, 2), (0, 1)]}, r"polygons\[1\] has 2 corners"),
        ({"polygons": [(0, 1, 5)]}, "index 5, but indices run from 0 to 4"),
        ({"polygons": [(0, 1, -1)]}, "index -1"),
        ({"polygons": [(0, 1, 2.5)]}, "whole numbers"),
        ({"polygons": [(0, 1, 2), (3, 1, 2, 3)]}, r"polygons\[1\] joins vertex 3 to itself"),
        ({"uvs": [(0, 0)]}, r"uvs must have shape \(5, 2\)"),
        ({"uv_polygons": POLYGONS}, "needs the uvs"),
        ({"uvs": [(0, 0)], "uv_polygons": [(0, 0, 0)] * 2}, "as many corners as the polygon"),
        ({"creases": [(0, 2)]}, r"\(0, 2\), which is not an edge"),
        ({"creases": [(4, 4)]}, "not an edge"),
        ({"creases": [(0, 1, 2)]}, r"creases must have shape \(n, 2\)"),
        ({"creases": {(0, 1): -1}}, "must be 0 or more"),
        ({"sharp_vertices": {0: math.nan}}, "must be 0 or more"),
        ({"sharp_vertices": [7]}, "sharp_vertices holds the index 7"),
        ({"material_ids": [0]}, r"material_ids must have shape \(2,\)"),
    ],
)
def test_bad_arguments_are_named(changes, message):
    with pytest.raises(cg.Error, match=message):
        PolygonMesh(**{"vertices": POINTS, "polygons": POLYGONS} | changes)
