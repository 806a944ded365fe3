"""Keypoints and point clouds."""

import numpy as np
import pytest
from lenses import DISTORTIONS, FISHEYE, POSE, SIZE, K
from numpy.testing import assert_allclose
from shapes import corner_camera, cube, front_camera, scene_of, square, still_life

import softcg as cg
from softcg.vision import point_cloud, project_keypoints

CAMERAS = [
    corner_camera(),
    corner_camera(ortho_height=4),
    cg.Camera.from_opencv(K, POSE, SIZE, DISTORTIONS["barrel"]),
    cg.Camera.from_opencv(K, POSE, SIZE, FISHEYE, fisheye=True),
    cg.Camera.panorama((3, 3, 3), (9, 3, 9), size=SIZE),
]


@pytest.mark.parametrize("camera", CAMERAS, ids=lambda camera: camera.kind)
def test_a_cube_hides_its_far_corner_and_no_other(camera):
    corners = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)]) * 0.8
    found = project_keypoints(cube(0.8), camera, corners.reshape(2, 4, 3))
    assert found.in_view.all()
    assert found.visible.ravel().tolist() == [False] + [True] * 7
    assert_allclose(found.pixels.reshape(8, 2), camera.project(corners)[:, :2])


def test_points_outside_the_view_are_not_visible():
    points = [(0, 0, 1), (9, 0, 0), (0, 0, 5), (0, 0, 3.5), (1.2, 0, -9), (np.nan, 0, 0)]
    found = project_keypoints(square(0.1), front_camera(near=1, far=6), points)
    assert found.in_view.tolist() == found.visible.tolist() == [True] + [False] * 5
    assert np.isnan(found.pixels[:, 0]).tolist() == [False, False, True, False, False, True]
    assert project_keypoints(square(), front_camera(), (0, 0, 1)).visible
    assert project_keypoints(cg.Scene(), front_camera(), (0, 0, 1)).visible


@pytest.mark.parametrize("lens", [{}, {"ortho_height": 3}])
def test_what_a_render_leaves_out_hides_nothing(lens):
    def visible(scene, **options):
        points = [(-0.5, 0, -1), (0.5, 0, -1)]
        return project_keypoints(scene, front_camera(**lens, **options), points).visible.tolist()

    half_cut = np.full((8, 8, 4), 255, np.uint8)
    half_cut[:, :4, 3] = 0
    assert visible(square()) == [False, False]
    assert visible(square(), near=4.5) == [True, True]
    assert visible(scene_of(square(), cg.Material(double_sided=False), cg.rotation_y(180))) == [True, True]
    assert visible(scene_of(square(), cg.Material(texture=half_cut, alpha_mode="mask"))) == [True, False]


def test_more_points_than_one_task_takes():
    points = np.random.default_rng(0).uniform(-1, 1, (70_000, 3))
    found = project_keypoints(square(5), front_camera(fov_y=90), points, tolerance=0.5)
    sure = np.abs(points[:, 2] + 0.5) > 1e-3
    assert np.array_equal(found.visible[sure], points[sure, 2] > -0.5)


@pytest.mark.parametrize("camera", CAMERAS, ids=lambda camera: camera.kind)
def test_a_cloud_lies_on_the_surfaces(camera):
    scene = still_life()
    scene.remove("marks")
    frame = cg.render(scene, camera, outputs=("color", "depth", "normal", "position"))
    cloud, seen = point_cloud(frame), frame.depth > 0
    assert_allclose(cloud.vertices, frame.position[seen], atol=2e-3)
    assert np.array_equal(cloud.normals, frame.normal[seen])
    assert_allclose(cloud.colors[:, :3] * 255, frame.color[seen][:, :3], atol=1e-3)


def test_a_cloud_from_an_array_skips_holes_and_can_be_saved(tmp_path):
    camera = cg.Camera.from_opencv(np.diag([2, 2, 1]), np.eye(4), (3, 2))
    cloud = point_cloud([[0, np.nan, 4], [np.inf, 2, 7]], camera, mask=[[1, 1, 1], [1, 1, 0]])
    cg.save(cloud, tmp_path / "cloud.ply")
    assert_allclose(cg.load(tmp_path / "cloud.ply").points(), [(4, 0, 4), (1, 1, 2)])
    assert not len(point_cloud(np.zeros((2, 3)), camera).vertices)
    with pytest.raises(cg.ArgumentTypeError, match="camera must be"):
        point_cloud(np.ones((2, 3)))
    with pytest.raises(cg.ArgumentError, match="mask must have the shape"):
        point_cloud(np.ones((2, 3)), camera, mask=[1])
