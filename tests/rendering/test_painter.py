"""The painter's algorithm, against really painting one triangle after another."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from shapes import assert_same_frames, corner_camera, cube, front_camera, scene_of, soup, square

import softcg as cg

KEYS = {"center": np.mean, "nearest": np.min, "farthest": np.max}


@pytest.mark.filterwarnings("ignore:the picture is empty")
@pytest.mark.parametrize("sort_by", KEYS)
@pytest.mark.parametrize(
    "camera", [corner_camera(), corner_camera(ortho_height=3, near=5.7, far=6.6)], ids=["whole", "cut"]
)
def test_later_triangles_cover_earlier_ones(camera, sort_by):
    mesh = soup(2, 40)
    painted, depths = np.full((72, 96), -1), np.zeros((72, 96), np.float32)
    for face in np.argsort(-KEYS[sort_by](camera.project(mesh.vertices[mesh.faces])[..., 2], axis=1)):
        alone = cg.render(cg.Mesh(mesh.vertices, mesh.faces[[face]]), camera, outputs="depth").depth
        painted[alone > 0], depths[alone > 0] = face, alone[alone > 0]
    frame = cg.render(mesh, camera, method="painter", sort_by=sort_by, outputs=("triangle", "depth"))
    assert_array_equal(frame.triangle, painted)
    assert_array_equal(frame.depth, depths)
    assert (painted != cg.render(mesh, camera, outputs="triangle").triangle).any()


def test_a_convex_thing_with_its_back_culled_comes_out_as_in_the_z_buffer():
    options = {"size": 80, "cull": "back", "ground": True, "outputs": ("color", "normal")}
    assert_same_frames(cg.render(cube(), method="painter", **options), cg.render(cube(), **options))


def test_clear_surfaces_blend_in_the_order_of_painting():
    scene = scene_of(square(), cg.Material((1, 0, 0, 0.5)), cg.translation(0, 0, 0.5))
    scene.add(
        square(), cg.Material((0, 0, 1, 0.5)), cg.rotation_y(60)
    )  # it pierces the first, but its middle is behind
    options = {"shading": "unlit", "background": "black", "sort_by": "farthest"}
    row = cg.render(scene, front_camera(ortho_height=1), method="painter", **options).color[24, 10:54]
    assert (row[:, 0] > row[:, 2]).all()
