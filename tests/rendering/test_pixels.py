"""Where things land in the picture."""

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from shapes import ALL_OUTPUTS, SAMPLE_COUNTS, front_camera, noise, pixel_camera, rectangle, scene_of, square

import softcg as cg


def opencv_camera(cx, cy, size=(640, 480), fx=500.0, fy=500.0, skew=0.0):
    return cg.Camera.from_opencv([[fx, skew, cx], [0, fy, cy], [0, 0, 1]], np.eye(4), size)


@pytest.mark.parametrize(("cx", "cy"), [(320, 240), (0, 0), (639, 479), (101, 333)])
@pytest.mark.parametrize("speck", [square(1e-4), cg.Mesh([(0, 0, 0)])], ids=["triangles", "point"])
def test_the_optical_axis_lands_on_the_principal_point(cx, cy, speck):
    scene = scene_of(speck, cg.Material(point_size=1), cg.translation(0, 0, 2))
    frame = cg.render(scene, opencv_camera(cx, cy, skew=30), outputs="depth")
    assert np.argwhere(frame.depth).tolist() == [[cy, cx]]
    assert frame.depth[cy, cx] == 2


@pytest.mark.parametrize("samples", SAMPLE_COUNTS)
def test_a_centred_square_is_symmetric(samples):
    scene = scene_of(square(0.4012), transform=cg.translation(0, 0, 2))  # 100.3 pixels to each side
    frame = cg.render(scene, opencv_camera(319.5, 239.5), outputs=("color", "instance"), samples=samples)
    expected = np.zeros((480, 640), int)
    expected[140:340, 220:420] = 1
    assert_array_equal(frame.instance, expected)
    for line in (frame.color[240, :, 3], frame.color[:, 320, 3]):
        assert_array_equal(line, line[::-1])


@pytest.mark.parametrize("skew", [0.0, 17.0, -40.0])
def test_each_position_projects_back_to_its_own_pixel(skew):
    intrinsics = np.array([[90, skew, 31.25], [0, 140, 44.75], [0, 0, 1]])
    turn, shift = cv2.Rodrigues(np.array([0.3, -0.4, 0.2]))[0], np.array([0.2, -0.1, 3])
    camera = cg.Camera.from_opencv(intrinsics, np.column_stack([turn, shift]), (80, 60))
    frame = cg.render(square(50), camera, outputs=("position", "depth"))
    projected = (frame.position @ turn.T + shift) @ intrinsics.T
    assert_allclose(projected[..., :2] / projected[..., 2:], np.dstack(np.meshgrid(range(80), range(60))), atol=1e-6)
    assert_allclose(frame.depth, projected[..., 2], rtol=1e-6)
    assert_allclose(frame.position[..., 2], 0, atol=1e-9)


def test_points_land_where_opencv_projects_them():
    intrinsics = np.array([[300, 0, 150.2], [0, 260, 130.9], [0, 0, 1]])
    axis_angle, shift = np.array([0.5, 0.2, -0.7]), np.array([0.1, 0.2, 5])
    points = np.random.default_rng(0).uniform(-1, 1, (40, 3))
    camera = cg.Camera.from_opencv(intrinsics, np.column_stack([cv2.Rodrigues(axis_angle)[0], shift]), (320, 240))
    frame = cg.render(scene_of(cg.Mesh(points), cg.Material(point_size=1)), camera, outputs="instance")
    pixels = np.rint(cv2.projectPoints(points, axis_angle, shift, intrinsics, None)[0][:, 0])
    assert {(u, v) for v, u in np.argwhere(frame.instance)} == {(u, v) for u, v in pixels}


def test_up_is_row_zero_and_right_is_the_last_column():
    scene = scene_of(square(5), transform=cg.translation(5, 5, 0))
    expected = np.zeros((48, 64))
    expected[:24, 32:] = 1
    assert_array_equal(cg.render(scene, front_camera(), outputs="instance").instance, expected)


def test_a_centre_on_an_edge_belongs_to_the_top_and_the_left():
    expected = np.zeros((12, 12))
    expected[3:9, 2:7] = 1
    assert_array_equal(cg.render(rectangle(2, 3, 7, 9), pixel_camera((12, 12)), outputs="instance").instance, expected)


@pytest.mark.parametrize("samples", [1, 4])
@pytest.mark.parametrize("size", [(1, 1), (1, 70), (70, 1), (3, 5), (17, 15), (63, 65), (64, 64), (130, 67)], ids=str)
def test_every_pixel_of_any_size_is_right(size, samples):
    width, height = size
    image = noise(width, height)
    material = cg.Material(texture=cg.Texture(image, filter="nearest"), unlit=True)
    scene = scene_of(rectangle(-0.5, -0.5, width - 0.5, height - 0.5), material)
    frame = cg.render(scene, pixel_camera(size), outputs=ALL_OUTPUTS, samples=samples)
    assert frame.size == size
    assert_array_equal(frame.color, np.dstack([image, np.full((height, width), 255)]))
    assert_allclose(frame.albedo * 255, image, atol=0.1)
    assert_array_equal(frame.depth, 5)
    assert_allclose(frame.position[..., :2] * (1, -1), np.dstack(np.meshgrid(range(width), range(height))), atol=1e-9)


@pytest.mark.parametrize("size", [(16384, 3), (3, 16384)], ids=str)
def test_the_longest_picture_is_right_to_its_end(size):
    frame = cg.render(rectangle(0.5, 0.5, 1e6, 1e6), pixel_camera(size), outputs=("color", "instance"))
    expected = np.ones(size[::-1])
    expected[0] = expected[:, 0] = 0
    assert_array_equal(frame.instance, expected)
    assert_array_equal(frame.color[..., 3], 255 * expected)


def test_size_comes_from_the_call_then_from_the_camera_then_from_the_default():
    assert cg.render(square(), front_camera((30, 20)), 7).color.shape == (7, 7, 4)
    assert cg.render(square(), front_camera((30, 20))).color.shape == (20, 30, 4)
    assert cg.render(square(), front_camera(None)).color.shape == (600, 800, 4)


def test_calibrated_intrinsics_scale_with_the_picture():
    scene = scene_of(square(0.5), transform=cg.translation(0, 0, 2))
    camera = opencv_camera(12.5, 9.5, size=(40, 30), fx=20, fy=16)
    small, large = (cg.render(scene, camera, size, outputs="instance").instance for size in (None, (120, 90)))
    assert small.sum() == 10 * 8
    assert_array_equal(large, small.repeat(3, axis=0).repeat(3, axis=1))
