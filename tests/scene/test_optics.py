"""Lenses that bend lines, against OpenCV and arithmetic."""

import pickle

import cv2
import numpy as np
import pytest
from lenses import DISTORTIONS, FISHEYE, POSE, SIZE, K, opencv_pixels
from numpy.testing import assert_allclose

import softcg as cg
from softcg import Camera


def points_ahead(widest, count=2000):
    """Within `widest` degrees of the axis of POSE, which the first lies on."""
    rng = np.random.default_rng(0)
    off, around = np.radians(rng.uniform(0, widest, count)), rng.uniform(0, 2 * np.pi, count)
    off[0] = 0
    rays = np.column_stack([np.sin(off) * np.cos(around), np.sin(off) * np.sin(around), np.cos(off)])
    return cg.transform_points(cg.rigid_inverse(POSE), rays * rng.uniform(0.5, 9, (count, 1)))


@pytest.mark.parametrize("distortion", DISTORTIONS.values(), ids=DISTORTIONS)
def test_distortion_is_opencvs_and_can_be_undone(distortion):
    camera, points = Camera.from_opencv(K, POSE, SIZE, np.array([distortion])), points_ahead(40)
    uvd = camera.project(points)
    assert_allclose(uvd[:, :2], opencv_pixels(camera, points), atol=1e-9)
    assert_allclose(uvd[:, 2], cg.transform_points(POSE, points)[:, 2])
    assert_allclose(camera.unproject(uvd), points, atol=1e-9)
    assert_allclose(camera.unproject(camera.project(points[5])), points[5], atol=1e-9)
    assert (camera.kind, camera.distortion) == ("distorted", distortion)


def test_a_fisheye_is_opencvs_and_can_be_undone():
    camera, points = Camera.from_opencv(K, POSE, SIZE, FISHEYE, fisheye=True), points_ahead(89.9)
    uvd = camera.project(points)
    assert_allclose(uvd[:, :2], opencv_pixels(camera, points), atol=1e-9)
    assert_allclose(camera.unproject(uvd), points, atol=1e-7)


def test_the_skew_of_a_fisheye_is_opencvs_alpha():
    skewed, points = K + [[0, 3, 0], [0, 0, 0], [0, 0, 0]], points_ahead(70)  # noqa: RUF005
    rvec, tvec = cv2.Rodrigues(POSE[:3, :3])[0], POSE[:3, 3].copy()
    expected = cv2.fisheye.projectPoints(points[None], rvec, tvec, K, np.array(FISHEYE), alpha=3 / K[0, 0])[0][0]
    uvd = Camera.from_opencv(skewed, POSE, SIZE, FISHEYE, fisheye=True).project(points)
    assert_allclose(uvd[:, :2], expected, atol=1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_every_point_that_a_random_lens_sees_comes_back(seed):
    scales = [0.3, 0.1, 0.005, 0.005, 0.03, 0.2, 0.05, 0.01, 0.003, 0.001, 0.003, 0.001]
    camera = Camera.from_opencv(K, POSE, SIZE, np.random.default_rng(seed).normal(size=12) * scales)
    points = points_ahead(60)
    uvd = camera.project(points)
    seen = np.abs(uvd[:, :2]).max(axis=1) < 1000
    assert seen.mean() > 0.4
    assert_allclose(camera.unproject(uvd[seen]), points[seen], atol=1e-6)


def test_the_lens_ends_where_its_polynomial_folds_over():
    camera = Camera.from_opencv(np.eye(3), np.eye(4), 1, (-1 / 3, 0, 0, 0))  # r - r**3 / 3 peaks at r = 1, as 2/3
    assert camera.project((0.99, 0, 1))[0] == pytest.approx(0.99 - 0.99**3 / 3)
    assert np.isnan(camera.project([(1.01, 0, 1), (1.7, 0, 1), (3, 0, 1), (0, 0, -1)])[:, :2]).all()
    assert 0.98 < camera.unproject((0.6666, 0, 1))[0] < 1
    assert np.isnan(camera.unproject([(0.6667, 0, 1), (0, 5, 1), (np.nan, 0, 1), (np.inf, 0, 1)])).all()


def test_a_fisheye_sees_behind_itself_only_when_told_to():
    behind = (np.sin(1.8), 0, np.cos(1.8)) * np.array(2)
    narrow, wide = (Camera.from_opencv(K, np.eye(4), SIZE, fisheye=True, fov=fov) for fov in (None, 220))
    assert np.isnan(narrow.project(behind)[:2]).all()
    assert np.isnan(narrow.unproject((K[0, 2] + 1.8 * K[0, 0], K[1, 2], 2))).all()
    assert_allclose(wide.project(behind), (K[0, 2] + 1.8 * K[0, 0], K[1, 2], 2))
    assert_allclose(wide.unproject(wide.project(behind)), behind, atol=1e-12)
    assert (narrow.depth_is_distance, wide.depth_is_distance) == (False, True)


def test_a_panorama_has_even_steps_of_longitude_and_latitude():
    camera = Camera.panorama((1, 2, 3), (1, 2, 0), size=(360, 180))
    offsets = np.array([(0, 0, -2), (3, 0, 0), (-1, 0, 1), (0, 1, -1)])
    expected = [(179.5, 89.5, 2), (269.5, 89.5, 3), (44.5, 89.5, 2**0.5), (179.5, 44.5, 2**0.5)]
    assert_allclose(camera.project(offsets + camera.position), expected)
    assert_allclose(camera.unproject(expected), offsets + camera.position, atol=1e-12)
    assert Camera.panorama((0, 0, 0), (1, 0, 0)).size == (1024, 512)
    assert Camera.panorama((0, 0, 0), (1, 0, 0), fov_x=180, fov_y=45).size == (1024, 256)


def test_the_lens_survives_moving_scaling_and_pickling():
    camera, points = Camera.from_opencv(K, POSE, SIZE, DISTORTIONS["rational"]), points_ahead(30)
    again = pickle.loads(pickle.dumps(camera.placed(camera.world_from_camera)))
    doubled = again.project(points, (2 * SIZE[0], 2 * SIZE[1]))
    assert_allclose(doubled[:, :2], 2 * camera.project(points)[:, :2] + 0.5, atol=1e-9)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Camera.from_opencv(K, POSE, SIZE, np.ones(5), fisheye=True), "not 5 numbers"),
        (lambda: Camera.from_opencv(K, POSE, SIZE, (np.nan, 0, 0, 0)), "distortion must be finite"),
        (lambda: Camera.from_opencv(K, POSE, SIZE, (0,) * 13 + (5,)), "radians"),
        (lambda: Camera.from_opencv(K, POSE, SIZE, fov=200), "fov needs fisheye=True"),
        (lambda: Camera.from_opencv(K, POSE, SIZE, fisheye=True, fov=400), "fov must be at most 360"),
        (lambda: Camera.panorama((0, 0, 0), (1, 0, 0), fov_y=181), "fov_y must be at most 180"),
        (lambda: Camera.panorama((0, 0, 0), (1, 0, 0)).projection(near=1, far=2), "a panorama camera bends them"),
    ],
)
def test_bad_lenses_are_refused(make, message):
    with pytest.raises(cg.ArgumentError, match=message):
        make()
