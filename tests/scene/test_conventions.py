"""Each test projects points by the other system's own definition."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import softcg as cg
from softcg import Camera

POINTS = np.random.default_rng(1).uniform(-1, 1, (50, 3))
VIEW = cg.look_at((2, 3, 6), (0.2, 0, 0))


def through_opengl(projection, size):
    ndc = cg.transform_points(projection @ VIEW, POINTS)
    return np.column_stack([1 + ndc[:, 0], 1 - ndc[:, 1]]) * size / 2 - 0.5


@pytest.mark.parametrize(
    ("projection", "near", "far"),
    [
        (cg.perspective(50, 1.7, 0.1, 30), 0.1, 30),
        (cg.frustum(-0.1, 0.3, -0.2, 0.1, 0.5, np.inf), 0.5, np.inf),
        (cg.orthographic(-1, 3, -2, 1.5, 1, 12), 1, 12),
        (cg.orthographic(-1, 3, -2, 1.5, -4, 12), 0, 16),
        (Camera.from_opencv([[90, 9, 40], [0, 70, 41], [0, 0, 1]], np.eye(4), 80).projection(near=1, far=9), 1, 9),
    ],
)
def test_opengl(projection, near, far):
    camera = Camera.from_opengl(projection, VIEW, (200, 120))
    assert_allclose(camera.project(POINTS)[:, :2], through_opengl(projection, (200, 120)), atol=1e-9)
    assert (camera.near, camera.far) == pytest.approx((near, far))
    assert_allclose(camera.projection() @ camera.camera_from_world, projection @ VIEW, atol=1e-9)


@pytest.mark.parametrize(
    ("size", "options", "window"),
    [  # the window is (left, right, bottom, top) on the sensor, in millimetres
        ((300, 200), {}, (-18, 18, -12, 12)),
        ((200, 300), {}, (-12, 12, -18, 18)),
        ((200, 300), {"sensor_fit": "HORIZONTAL"}, (-18, 18, -27, 27)),
        ((400, 200), {"sensor_fit": "VERTICAL"}, (-24, 24, -12, 12)),
        ((300, 200), {"shift_x": 0.25, "shift_y": -0.5}, (-9, 27, -30, -6)),
        ((400, 200), {"sensor_fit": "VERTICAL", "shift_x": 0.5, "shift_y": 0.25}, (-12, 36, -6, 18)),
        ((300, 200), {"pixel_aspect": (1, 2), "shift_y": 0.25}, (-13.5, 13.5, -9, 27)),
        ((200, 300), {"ortho_scale": 6, "shift_x": 0.5}, (1, 5, -3, 3)),
    ],
)
def test_blender(size, options, window):
    camera = Camera.from_blender(cg.rigid_inverse(VIEW) @ cg.scaling(2, 3, 4), size, lens=35, **options)
    projection = (cg.orthographic if "ortho_scale" in options else cg.frustum)(*window, 35, 100)
    assert_allclose(camera.project(POINTS)[:, :2], through_opengl(projection, size), atol=1e-9)


@pytest.mark.parametrize("size", [(300, 200), (200, 300)])
@pytest.mark.parametrize("orthographic", [False, True])
def test_pytorch3d(size, orthographic):
    R, T = cg.rotation(40, (1, 2, 3))[:3, :3], np.array([0.2, -0.1, 5])
    focal, centre = np.array([2.0, 2.2]), np.array([0.1, -0.3])
    local = POINTS @ R + T
    ndc = focal * local[:, :2] / (1 if orthographic else local[:, 2:]) + centre
    expected = np.column_stack([np.array(size) / 2 - ndc * 100 - 0.5, local[:, 2]])  # +X is left, and +Y is up
    batched = Camera.from_pytorch3d(R[None], T[None], size, focal[None], centre[None], orthographic=orthographic)
    on_screen = np.array(size) / 2 - centre * 100
    in_pixels = Camera.from_pytorch3d(R, T, size, focal * 100, on_screen, in_ndc=False, orthographic=orthographic)
    assert_allclose(batched.project(POINTS), expected, atol=1e-9)
    assert_allclose(in_pixels.project(POINTS), expected, atol=1e-9)


def test_pytorch3ds_fov_spans_the_shorter_side():
    camera = Camera.from_pytorch3d(np.eye(3), (0, 0, 0), (100, 300), fov=90)
    assert_allclose(camera.project((1, 1, 1)), (-0.5, 99.5, 1))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Camera.from_opengl(cg.perspective(50, 1, 1, 9).T, VIEW, 9), "transpose it"),
        (lambda: Camera.from_opengl(cg.perspective(50, 1, 1, 9) @ VIEW, VIEW, 9), "no view"),
        (lambda: Camera.from_blender(np.eye(4), 9, sensor_fit="auto"), "sensor_fit must be one of"),
        (lambda: Camera.from_blender(np.diag([0, 1, 1, 1]), 9), "matrix_world must be rigid"),
        (lambda: Camera.from_pytorch3d(np.eye(3), (0, 0, 0), 9), "either focal_length"),
        (lambda: Camera.from_pytorch3d(np.eye(3), (0, 0, 0), 9, fov=60, in_ndc=False), "fov is for"),
        (lambda: Camera.from_pytorch3d(np.eye(3), (0, 0, 0), 9, -1), "focal_length must be above 0"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(cg.ArgumentError, match=message):
        make()
