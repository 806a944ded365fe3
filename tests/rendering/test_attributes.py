"""Per-vertex arrays of the user's, as outputs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from shapes import corner_camera, cube, front_camera, scene_of, sphere, square

import softcg as cg


@pytest.mark.parametrize("channels", [(), (1,), (3,), (17,)], ids=str)
def test_a_linear_function_of_position_is_interpolated_exactly(channels):
    matrix = np.random.default_rng(0).normal(size=(3, *channels))
    mesh = cube(attributes={"field": cube().vertices @ matrix})
    frame = cg.render(mesh, corner_camera((67, 45)), outputs=("field", "position"))
    assert (frame["field"].shape, frame["field"].dtype) == ((45, 67, *channels), np.float32)
    assert_allclose(frame.field, np.nan_to_num(frame.position) @ matrix, atol=1e-3)
    assert frame.outputs == ("field", "position")


def test_lines_points_and_split_meshes_carry_attributes():
    ball = sphere()
    vertices = np.vstack([ball.vertices, [(-2, 1, 1), (2, 1.2, -1), (1.5, -1, 1)]])
    n = len(vertices)
    mesh = cg.Mesh(
        vertices,
        ball.faces,
        lines=[(n - 3, n - 2)],
        points=[n - 1],
        material_ids=np.arange(len(ball.faces) + 2) % 3,
        attributes={"place": vertices},
    )
    scene = scene_of(mesh, [cg.Material(), cg.Material(), cg.Material()])
    frame = cg.render(scene, corner_camera(), outputs=("place", "position", "triangle", "instance"))
    assert ((frame.triangle < 0) & (frame.instance > 0)).sum() > 30
    assert_allclose(frame.place, np.nan_to_num(frame.position), atol=1e-3)


def test_a_mesh_without_the_attribute_gives_zero():
    scene = scene_of(square(9))
    scene.add(cube(0.5, attributes={"heat": np.full(8, 3)}))
    frame = cg.render(scene, front_camera(), outputs=("heat", "instance"))
    assert_allclose(frame.heat, 3.0 * (frame.instance == 2), rtol=1e-6)


def test_an_unknown_name_lists_the_attributes():
    with pytest.raises(cg.ArgumentError, match="Did you mean 'heat'"):
        cg.render(square(attributes={"heat": range(4)}), front_camera(), outputs="haet")


def test_attributes_of_one_name_must_agree_in_shape():
    scene = scene_of(square(attributes={"heat": np.zeros(4)}))
    scene.add(square(attributes={"heat": np.zeros((4, 2))}))
    with pytest.raises(cg.ArgumentError, match="heat"):
        cg.render(scene, front_camera(), outputs="heat")


def test_an_attribute_is_not_silently_hidden_by_an_output_of_its_name():
    mesh = square(attributes={"depth": range(4)})
    with pytest.warns(cg.SoftcgWarning, match="attribute 'depth'"):
        frame = cg.render(mesh, front_camera(), outputs="depth")
    assert frame.depth[24, 32] == 4


def test_an_attribute_may_share_its_name_with_a_member_of_frame():
    frame = cg.render(square(9, attributes={"size": np.ones(4)}), front_camera(), outputs="size")
    assert frame.size == (64, 48)
    assert_array_equal(frame["size"].round(5), 1)
