"""The `instance` and `triangle` outputs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from shapes import at_pixels, front_camera, grid_faces, pixel_camera, rectangle, scene_of, square

import softcg as cg

COLUMNS, ROWS = 30, 20
SIZE = (4 * COLUMNS, 4 * ROWS)
VERTICES = at_pixels([(4 * x - 0.5, 4 * y - 0.5) for y in range(ROWS + 1) for x in range(COLUMNS + 1)])
FACES = grid_faces(COLUMNS, ROWS)
PALETTE = np.array([(255, 0, 0), (0, 128, 0), (10, 20, 250)], np.uint8)


def per_face(picture):
    """The value at one pixel inside each of FACES."""
    return np.stack([picture[0::4, 3::4], picture[3::4, 0::4]], axis=2).reshape(len(FACES), *picture.shape[2:])


def test_a_mesh_with_several_materials_is_one_node_and_keeps_its_face_numbers():
    ids = np.random.default_rng(0).integers(0, 3, len(FACES))
    scene = scene_of(cg.Mesh(VERTICES, FACES, material_ids=ids), [cg.Material(color) for color in PALETTE])
    frame = cg.render(scene, pixel_camera(SIZE), outputs=("color", "instance", "triangle"), shading="unlit")
    assert_array_equal(frame.instance, 1)
    assert_array_equal(per_face(frame.triangle), np.arange(len(FACES)))
    assert_array_equal(per_face(frame.color)[:, :3], PALETTE[ids])


def test_face_colours_follow_their_faces_through_several_materials():
    random = np.random.default_rng(1)
    colors = random.integers(0, 256, (len(FACES), 3), np.uint8)
    mesh = cg.Mesh(VERTICES, FACES, face_colors=colors, material_ids=random.integers(0, 2, len(FACES)))
    frame = cg.render(scene_of(mesh, [cg.Material(), cg.Material()]), pixel_camera(SIZE), shading="unlit")
    assert_array_equal(per_face(frame.color)[:, :3], colors)


def test_one_material_serves_all_material_ids():
    mesh = square(9, material_ids=[5, 2])
    assert (cg.render(scene_of(mesh, cg.Material("red")), front_camera(), shading="unlit").color[..., 0] == 255).all()


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_bad_triangles_are_dropped_with_a_warning_and_renumber_nothing(bad):
    vertices = VERTICES.copy()
    vertices[[40, 333], [0, 2]] = bad
    is_bad = np.isin(FACES, [40, 333]).any(axis=1)
    scene = cg.Scene()
    scene.add(cg.Mesh(vertices, FACES), name="wall")
    with pytest.warns(cg.SoftcgWarning, match=r"'wall'.* 12 triangle") as caught:
        frame = cg.render(scene, pixel_camera(SIZE), outputs=("color", "triangle", "normal"))
    assert caught[0].filename == __file__
    assert_array_equal(per_face(frame.triangle), np.where(is_bad, -1, np.arange(len(FACES))))
    assert_allclose(per_face(frame.normal), np.outer(~is_bad, (0, 0, 1)), atol=1e-6)


def test_triangles_without_area_draw_nothing_and_renumber_nothing():
    faces = np.vstack([[(0, 0, 0), (0, 5, 5), (0, 1, 2)], FACES])
    frame = cg.render(cg.Mesh(VERTICES, faces), pixel_camera(SIZE), outputs="triangle")
    assert_array_equal(per_face(frame.triangle), np.arange(len(FACES)) + 3)
    assert frame.triangle.min() == 3


def test_nodes_that_share_a_mesh_have_their_own_ids_and_the_same_face_numbers():
    scene, tile = cg.Scene(), rectangle(-0.5, -0.5, 3.5, 3.5)
    scene.add(cg.AmbientLight())
    group = scene.add()
    poses = [cg.translation(4 * x, -4 * y, 0) for y in range(ROWS) for x in range(COLUMNS)]
    ids = np.reshape([scene.add(tile, transform=pose, parent=group).id for pose in poses], (ROWS, COLUMNS))
    frame = cg.render(scene, pixel_camera(SIZE), outputs=("instance", "triangle"))
    assert_array_equal(frame.instance, ids.repeat(4, axis=0).repeat(4, axis=1))
    assert_array_equal(frame.triangle[3::4, 3::4], 0)
    assert_array_equal(frame.triangle[::4, ::4], 1)


def test_empty_meshes_between_others_shift_no_id():
    scene, nothing = cg.Scene(), cg.Mesh(np.zeros((0, 3)), np.zeros((0, 3), int))
    for mesh in (nothing, rectangle(-1, -1, 0.5, 1), nothing, nothing, rectangle(0.5, -1, 2, 1), nothing):
        scene.add(mesh)
    assert cg.render(scene, pixel_camera((2, 1)), outputs="instance").instance.tolist() == [[2, 5]]


def test_of_equal_surfaces_the_first_is_seen():
    scene = cg.Scene()
    for _ in range(3):
        scene.add(square(9), transform=cg.rotation_x(30))
    assert_array_equal(cg.render(scene, front_camera(), outputs="instance").instance, 1)
