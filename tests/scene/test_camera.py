import copy
import math
import pickle

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from softcg.errors import Error, ReadOnlyError
from softcg.geometry.portable import transform_points
from softcg.geometry.projections import perspective, viewport
from softcg.geometry.transforms import rotation, scaling, translation
from softcg.scene.camera import Camera

SIZE = (640, 480)
ORIGIN, EYE = (0, 0, 0), (3, 4, 12)
K = np.array([[520.0, 0, 301.25], [0, 480.0, 255.5], [0, 0, 1]])
SKEWED_K = np.array([[520.0, 7.5, 301.25], [0, 480.0, 255.5], [0, 0, 1]])
POSE = translation(0.3, -0.2, 9) @ rotation(130, (1, 2, 3))
POINTS = np.random.default_rng(1).uniform(-2, 2, (50, 3))

each_kind = pytest.mark.parametrize(
    "camera",
    [
        Camera.look_at(EYE, ORIGIN, size=SIZE, near=1, far=50),
        Camera.look_at(EYE, ORIGIN, ortho_height=5, size=SIZE, near=1, far=50),
        Camera.from_opencv(SKEWED_K, POSE, SIZE, near=1, far=50),
        Camera.fit(POINTS, SIZE, near=1, far=50),
    ],
    ids=["perspective", "orthographic", "opencv", "fitted"],
)


def test_the_target_lands_in_the_middle_at_its_distance():
    assert_allclose(Camera.look_at(EYE, ORIGIN).project(ORIGIN, SIZE), (319.5, 239.5, 13))


def test_fov_y_spans_the_picture_from_edge_to_edge():
    camera = Camera.look_at((0, 0, 2), ORIGIN, fov_y=90)
    assert camera.pixel_map(SIZE) == (240, 240, 0, 319.5, 239.5)
    assert_array_equal(camera.project([(0, 2, 0), (1, -1, 1)], SIZE), [(319.5, -0.5, 2), (559.5, 479.5, 1)])


def test_the_default_lens_is_a_perspective_of_40_degrees():
    camera = Camera.look_at(EYE, ORIGIN)
    assert (camera.orthographic, camera.near, camera.far, camera.size) == (False, None, None, None)
    assert_allclose(camera.projection(SIZE, 0.1, math.inf), perspective(40, 4 / 3, 0.1, math.inf))


def test_ortho_height_spans_the_picture_at_any_depth():
    camera = Camera.look_at((0, 0, 2), ORIGIN, ortho_height=4, near=0)
    assert camera.orthographic
    assert_array_equal(camera.project([(1, 2, 0), (1, 2, -98)], 100), [(74.5, -0.5, 2), (74.5, -0.5, 100)])


def test_projection_agrees_with_opencv():
    random = np.random.default_rng(2)
    for rvec, tvec in zip(random.normal(size=(20, 3)), random.normal((0, 0, 9), 1, (20, 3)), strict=True):
        pose = np.column_stack([cv2.Rodrigues(rvec)[0], tvec])
        expected, _ = cv2.projectPoints(POINTS, rvec, tvec, K, None)
        uvd = Camera.from_opencv(K, pose, SIZE, distortion=np.zeros((1, 5))).project(POINTS)
        assert_allclose(uvd[:, :2], expected[:, 0], rtol=0, atol=1e-9)
        assert_allclose(uvd[:, 2], POINTS @ pose[2, :3] + tvec[2])


def test_skew_follows_k():  # OpenCV's projectPoints ignores it
    homogeneous = (POINTS @ POSE[:3, :3].T + POSE[:3, 3]) @ SKEWED_K.T
    uvd = Camera.from_opencv(SKEWED_K, POSE, SIZE).project(POINTS)
    assert_allclose(uvd[:, :2], homogeneous[:, :2] / homogeneous[:, 2:])


def test_opencv_values_come_back_unchanged():
    camera = Camera.from_opencv(SKEWED_K, POSE, SIZE)
    assert_array_equal(camera.intrinsics(), SKEWED_K)
    assert_array_equal(camera.opencv_from_world, POSE)


def test_any_perspective_camera_can_be_handed_to_opencv():
    camera = Camera.orbit((1, 0, 0), 9, 70, -20, up="z", size=SIZE)
    pose = camera.opencv_from_world
    rvec, _ = cv2.Rodrigues(pose[:3, :3])
    expected, _ = cv2.projectPoints(POINTS, rvec, pose[:3, 3], camera.intrinsics(), None)
    assert_allclose(camera.project(POINTS)[:, :2], expected[:, 0])


@pytest.mark.parametrize("zoom", [0.25, 1.5])
def test_another_size_keeps_the_corners_of_the_picture(zoom):
    camera = Camera.from_opencv(SKEWED_K, POSE, SIZE)
    width, height = int(640 * zoom), int(480 * zoom)
    corners = camera.unproject([(-0.5, -0.5, 3), (639.5, 479.5, 3)])
    assert_allclose(camera.project(corners, (width, height)), [(-0.5, -0.5, 3), (width - 0.5, height - 0.5, 3)])


@pytest.mark.parametrize("rounded", [np.float32, lambda turn: turn.round(4), lambda turn: turn.round(6)])
def test_a_rounded_pose_far_from_the_origin_is_taken_at_its_word(rounded):
    turn, eye = np.float64(rounded(POSE[:3, :3])), np.array([5e6, -4e6, 300])
    camera = Camera.from_opencv(K, np.column_stack([turn, -turn @ eye]), SIZE)
    assert_allclose(camera.position, eye, rtol=0, atol=1e-8)
    assert_allclose(camera.project(camera.unproject((10, 20, 3))), (10, 20, 3), rtol=0, atol=1e-6)


@each_kind
def test_unproject_inverts_project_for_any_shape(camera):
    grid = POINTS.reshape(5, 10, 3)
    assert camera.unproject(camera.project(grid)) == pytest.approx(grid, abs=1e-13)
    assert_allclose(camera.world_from_camera @ camera.camera_from_world, np.eye(4), atol=1e-14)


@each_kind
def test_opengl_draws_each_point_where_project_puts_it(camera):
    window_from_world = viewport(0, 0, *SIZE) @ camera.projection() @ camera.camera_from_world
    x, y, _ = transform_points(window_from_world, POINTS).T
    assert_allclose(camera.project(POINTS)[:, :2], np.column_stack([x - 0.5, 480 - y - 0.5]))
    near_and_far = camera.unproject([(5, 5, 1), (600, 400, 50)])
    assert_allclose(transform_points(window_from_world, near_and_far)[:, 2], (0, 1), atol=1e-13)


@pytest.mark.parametrize("lens", [{"fov_y": 40}, {"ortho_height": 5}])
def test_moving_everything_by_five_million_changes_nothing(lens):
    shift = np.array([5e6, -5e6, 5e6])
    points = (POINTS + shift) - shift  # so that the move itself rounds nothing
    here, there = Camera.look_at(EYE, ORIGIN, **lens), Camera.look_at(EYE + shift, shift, **lens)
    uvd = here.project(points, SIZE)
    assert_array_equal(there.project(points + shift, SIZE), uvd)
    assert_array_equal(there.unproject(uvd, SIZE), points + shift)


def test_points_behind_beside_or_nowhere_raise_no_warning():
    behind, beside, nowhere = Camera.look_at(ORIGIN, (0, 0, -1)).project([(0, 0, 2), (1, 0, 0), (np.nan,) * 3], 9)
    assert behind[2] == -2
    assert not np.isfinite(beside[:2]).any()
    assert np.isnan(nowhere).all()


@pytest.mark.parametrize(
    ("up", "azimuth", "elevation", "eye", "picture_up"),
    [
        ("y", 0, 0, (0, 0, 1), (0, 1, 0)),
        ("y", 90, 0, (1, 0, 0), (0, 1, 0)),
        ("y", 0, 90, (0, 1, 0), (0, 0, -1)),
        ("y", 90, -90, (0, -1, 0), (1, 0, 0)),
        ("z", 0, 0, (0, -1, 0), (0, 0, 1)),
        ("z", 90, 0, (1, 0, 0), (0, 0, 1)),
        ("z", 0, 90, (0, 0, 1), (0, 1, 0)),
        ("x", 0, 0, (0, 0, 1), (1, 0, 0)),
        ((0, -3, 0), 90, 0, (1, 0, 0), (0, -1, 0)),
    ],
)
def test_orbit_directions(up, azimuth, elevation, eye, picture_up):
    camera = Camera.orbit((10, 20, 30), 2, azimuth, elevation, up)
    assert_array_equal(camera.position, np.multiply(eye, 2) + np.array([10, 20, 30]))
    assert_array_equal(camera.world_from_camera[:3, 1], picture_up)


def test_orbit_is_a_look_at_from_the_given_height():
    for target, up in np.random.default_rng(3).normal(size=(20, 2, 3)):
        camera = Camera.orbit(target, 4, azimuth=200, elevation=30, up=up)
        assert_allclose(camera.world_from_camera, Camera.look_at(camera.position, target, up).world_from_camera)
        assert (camera.position - target) @ up / np.linalg.norm(up) == pytest.approx(2)


def test_from_pose_looks_down_minus_z_and_copies_its_matrix():
    pose = translation(5, 0, 0) @ rotation(90, "y")
    camera = Camera.from_pose(pose, fov_y=90, size=100)
    pose[:3, 3] = 0
    assert_array_equal(camera.project((0, 1, -2)), (69.5, 39.5, 5))


@each_kind
@pytest.mark.parametrize("duplicate", [lambda c: c, copy.deepcopy, lambda c: pickle.loads(pickle.dumps(c))])
def test_cameras_and_their_copies_agree_and_cannot_change(camera, duplicate):
    twin = duplicate(camera)
    assert_array_equal(twin.project(POINTS), camera.project(POINTS))
    with pytest.raises(ReadOnlyError, match=r"Camera\.near cannot be changed"):
        twin.near = 2
    for array in (twin.position, twin.world_from_camera, twin.camera_from_world, twin.opencv_from_world):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


def test_repr():
    assert repr(Camera.look_at((0, 0, 2), ORIGIN, size=8)) == (
        "<Camera: perspective, at (0, 0, 2), facing (0, 0, -1), size (8, 8)>"
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Camera(EYE, ORIGIN), "make a camera with Camera.look_at"),
        (lambda: Camera.look_at((0, 5, 0), ORIGIN), "up is parallel to the view"),
        (lambda: Camera.look_at(EYE, EYE), "eye and target are both"),
        (lambda: Camera.look_at(EYE, ORIGIN, fov_y=0), "fov_y must be above 0"),
        (lambda: Camera.look_at(EYE, ORIGIN, fov_y=40, ortho_height=2), "not both"),
        (lambda: Camera.look_at(EYE, ORIGIN, ortho_height=0), "ortho_height must be above 0"),
        (lambda: Camera.look_at(EYE, ORIGIN, near=0), "near must be above 0"),
        (lambda: Camera.look_at(EYE, ORIGIN, near=-1, ortho_height=2), "near must be at least 0"),
        (lambda: Camera.look_at(EYE, ORIGIN, near=2, far=1), "far must be beyond near"),
        (lambda: Camera.look_at(EYE, ORIGIN, far=0), "far must be above 0"),
        (lambda: Camera.look_at(EYE, ORIGIN, size=(0, 4)), "the width in size"),
        (lambda: Camera.look_at(EYE, ORIGIN).project(ORIGIN), "size is needed"),
        (lambda: Camera.look_at(EYE, ORIGIN).unproject((1, 2), SIZE), "uvd must have shape"),
        (lambda: Camera.look_at(EYE, ORIGIN, near=1).projection(SIZE), "projection needs near and far"),
        (lambda: Camera.orbit(ORIGIN, 0), "distance must be above 0"),
        (lambda: Camera.orbit(ORIGIN, 1, up="w"), "up must be one of"),
        (lambda: Camera.from_pose(scaling(2)), "world_from_camera must be rigid.* scales"),
        (lambda: Camera.from_opencv(K, POSE @ scaling(1.01), SIZE), "opencv_from_world must be rigid.* scales"),
        (lambda: Camera.from_opencv(K, POSE @ scaling(1, -1, 1), SIZE), "opencv_from_world .* mirrors"),
        (lambda: Camera.from_opencv(K.T, POSE, SIZE), "K must have the form .* transposed"),
        (lambda: Camera.from_opencv(K * (1, -1, 1), POSE, SIZE), "fy in K must be above 0"),
        (lambda: Camera.from_opencv(K, POSE, SIZE, [0.1, 0, 0]), "4, 5, 8, 12 or 14 numbers, not 3"),
        (lambda: Camera.from_opencv(K, POSE, SIZE).pixel_map(512), "512x512 differs in aspect from the 640x480"),
    ],
)
def test_errors_say_what_is_wrong(call, message):
    with pytest.raises(Error, match=message):
        call()
