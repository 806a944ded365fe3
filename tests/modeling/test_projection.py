import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal

import softcg as cg
from softcg import modeling
from softcg.modeling import project_uvs

PRIMITIVES = {"planar": modeling.plane, "cylindrical": modeling.cylinder, "spherical": modeling.sphere}


def corner_uvs(mesh):
    return mesh.uvs[mesh.faces]


def area(mesh):
    return trimesh.Trimesh(mesh.vertices, mesh.faces, process=False).area


def turned_ball(seed, subdivisions=2):
    """No vertex is on the seam or at a pole."""
    ball = trimesh.creation.icosphere(subdivisions)
    turn = cg.rotation(50, axis=np.random.default_rng(seed).normal(size=3))
    return cg.Mesh(cg.transform_points(turn, ball.vertices), ball.faces)


@pytest.mark.parametrize("projection", PRIMITIVES)
@pytest.mark.parametrize("axis", ["x", "y", "z", (1, -2, 3)])
def test_a_primitive_gets_back_its_own_coordinates_wherever_it_is(projection, axis):
    shape = PRIMITIVES[projection](axis=axis)
    moved = cg.Mesh(3 * shape.vertices + (100, -20, 7), shape.faces)
    result = project_uvs(moved, projection, axis=axis, caps=projection == "cylindrical")
    assert_allclose(corner_uvs(result), corner_uvs(shape), atol=1e-6)


@pytest.mark.parametrize("projection", PRIMITIVES)
def test_a_matrix_places_the_projector(projection):
    shape = PRIMITIVES[projection]()
    matrix = cg.translation(1, 2, 3) @ cg.rotation(70, axis=(1, 2, -1)) @ cg.scaling(2, 3, 0.5)
    moved = cg.Mesh(cg.transform_points(matrix, shape.vertices), shape.faces)
    result = project_uvs(moved, projection, model_from_projector=matrix, caps=projection == "cylindrical")
    assert_allclose(corner_uvs(result), corner_uvs(shape), atol=1e-6)


def test_a_plane_shows_the_picture_upright_from_the_front_and_about_its_center():
    corners = cg.Mesh([(0, 0, 0), (4, 0, 1), (0, 2, 5)], [(0, 1, 2)])
    assert project_uvs(corners, "planar").uvs.tolist() == [[0, 1], [1, 1], [0, 0]]
    assert project_uvs(corners, "planar", center=(0, 0, 0)).uvs.tolist() == [[0.5, 0.5], [1, 0.5], [0.5, 0]]


@pytest.mark.parametrize("projection", ["cylindrical", "spherical"])
@pytest.mark.parametrize("seed", range(5))
def test_faces_tile_the_texture_once_with_no_smear(projection, seed):
    ball = turned_ball(seed)
    result = project_uvs(ball, projection)
    assert len(result.faces) == len(ball.faces) + 4
    assert area(result) == pytest.approx(area(ball))
    assert trimesh.Trimesh(result.vertices, result.faces).is_watertight
    uvs = corner_uvs(result)
    assert np.ptp(uvs[..., 0], axis=1).max() < 0.5
    assert uvs.min() >= 0
    x, _, z = result.vertices[result.faces].transpose(2, 0, 1)
    longitude = np.exp(2j * np.pi * (uvs[..., 0] - 0.5))
    assert_allclose(longitude * np.hypot(x, z), z + 1j * x, atol=1e-5)
    assert 0.85 < np.abs(np.linalg.det(uvs[:, 1:] - uvs[:, :1])).sum() / 2 < 1.01


def test_the_picture_shows_no_smear_at_the_seam():
    camera = cg.Camera.look_at((0, 0, -4), (0, 0, 0), fov_y=20)
    frame = cg.render(project_uvs(turned_ball(0, 3), "spherical"), camera, size=64, outputs=("uv", "position"))
    x, _, z = frame.position.transpose(2, 0, 1)
    assert np.abs((frame.uv[..., 0] - np.arctan2(x, z) / (2 * np.pi)) % 1 - 0.5).max() < 0.002


def test_a_pole_on_an_edge_cuts_both_its_faces_and_keeps_all_their_data():
    box = modeling.box()
    mesh = cg.Mesh(
        box.vertices,
        box.faces,
        box.normals,
        face_colors=np.abs(box.normals[box.faces[:, 0]]),
        uvs2=box.uvs,
        lines=[(0, 1)],
        material_ids=[*np.arange(12) // 2, 6],
        attributes={"place": box.vertices},
    )
    result = project_uvs(mesh, "spherical")
    assert len(result.faces) == 16
    assert area(result) == 6
    assert np.ptp(corner_uvs(result)[..., 0], axis=1).max() == 0.25
    assert_array_equal(result.vertices[:24], box.vertices)
    assert_array_equal(result.vertices[result.faces[:8]], box.vertices[box.faces[:8]])
    assert_array_equal(result.attributes["place"], result.vertices)
    assert_array_equal(result.face_colors[:, :3], np.abs(result.normals[result.faces[:, 0]]))
    assert result.material_ids[12:].tolist() == [4, 4, 5, 5, 6]
    assert_array_equal(result.vertices[result.lines], box.vertices[mesh.lines])
    assert result.uvs2[result.vertices[:, 0] == 0].tolist() == [[0.5, 0.5]] * 8


def test_points_lines_and_a_vertex_that_is_not_finite_are_no_trouble():
    vertices = [(0.1, 0, -1), (-0.1, 0, -1), (0, 0, 1), (np.nan, 0, 0), (np.inf, 0, 0)]
    result = project_uvs(cg.Mesh(vertices, lines=[(0, 1), (3, 4)], points=[2]), "cylindrical")
    assert_allclose(result.uvs[result.lines[0], 0], [0.984, 1.016], atol=1e-3)
    assert result.uvs[2].tolist() == [0.5, 0.5]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"projection": "sphere"}, "Did you mean 'spherical'"),
        ({"mesh": "cow.obj"}, "mesh must be a Mesh or a modelled shape"),
        ({"mesh": cg.Mesh(np.zeros((0, 3)))}, "mesh is empty"),
        ({"axis": (0, 0, 0)}, "axis must have a direction"),
        ({"center": (0, 0)}, "center must have shape"),
        ({"caps": True}, "caps is only for"),
        ({"model_from_projector": np.zeros((4, 4))}, "must have an inverse"),
        ({"model_from_projector": np.eye(4), "axis": "x"}, "not both"),
    ],
)
def test_bad_arguments_are_named(changes, message):
    with pytest.raises(cg.Error, match=message):
        project_uvs(**{"mesh": modeling.box(), "projection": "spherical"} | changes)
