import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from softcg.errors import Error
from softcg.geometry.poses import look_at, rigid_inverse
from softcg.geometry.transforms import rotation, scaling, translation


def random_poses(count):
    random = np.random.default_rng(1)
    for _ in range(count):
        yield translation(random.normal(size=3) * 10) @ rotation(random.uniform(0, 360), random.normal(size=3))


@pytest.mark.parametrize("rounded", [np.float64, np.float32, lambda pose: pose.round(4)])
def test_rigid_inverse_is_the_true_inverse_of_a_rounded_pose_too(rounded):
    for pose in map(rounded, random_poses(200)):
        assert_allclose(rigid_inverse(pose), np.linalg.inv(np.float64(pose)), rtol=0, atol=1e-13)


def test_rigid_inverse_takes_three_rows():
    assert_array_equal(rigid_inverse(translation(1, 2, 3)[:3]), translation(-1, -2, -3))


def test_look_at_from_the_side():
    assert_array_equal(look_at((5, 1, 2), (0, 1, 2)), [[0, 0, -1, 2], [0, 1, 0, -1], [1, 0, 0, -5], [0, 0, 0, 1]])


def test_look_at_puts_the_target_ahead_and_up_upright():
    for eye, target, up in np.random.default_rng(2).normal(size=(100, 3, 3)):
        view = look_at(eye, target, up)
        assert_allclose(view @ [*eye, 1], (0, 0, 0, 1), atol=1e-14)
        assert_allclose(view @ [*target, 1], (0, 0, -np.linalg.norm(target - eye), 1), atol=1e-14)
        x, y, _ = view[:3, :3] @ up
        assert abs(x) < 1e-14 < y
        assert np.linalg.det(view) == pytest.approx(1)


def test_look_at_stays_rigid_when_up_is_almost_along_the_view():
    turn = look_at((1, 2, 3), (0, 0, 0), up=(1 + 1e-7, 2, 3))[:3, :3]
    assert_allclose(turn @ turn.T, np.eye(3), rtol=0, atol=1e-15)


SHEAR = [[1, 0.6, 0, 0], [0, 0.8, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rigid_inverse(scaling(1, 1.001, 1)), "matrix must be rigid.* scales the axes by 1, 1.001 and 1"),
        (lambda: rigid_inverse(scaling(0)), "scales"),
        (lambda: rigid_inverse(scaling(1, 1, -1)), "mirrors"),
        (lambda: rigid_inverse(SHEAR), "shears"),
        (lambda: rigid_inverse(translation(1, 2, 3).T), "last row.* transpose it"),
        (lambda: rigid_inverse(np.eye(3)), "matrix must have shape"),
        (lambda: look_at((1, 2, 3), (1, 2, 3)), "eye and target are both"),
        (lambda: look_at((0, 5, 0), (0, 0, 0)), r"up is parallel to the view.* up=\(0, 0, -1\)"),
        (lambda: look_at((0, 0, -5), (0, 0, 0), "z"), r"up is parallel to the view.* up=\(0, 1, 0\)"),
        (lambda: look_at((0.1, 0.2, 0.3), (0, 0, 0), (1, 2, 3)), "up is parallel"),
        (lambda: look_at((0, 0, 5), (0, 0, 0), (0, 0, 0)), "up must have a direction"),
        (lambda: look_at((0, 0, np.nan), (0, 0, 0)), "eye must be finite"),
    ],
)
def test_errors_say_what_is_wrong(call, message):
    with pytest.raises(Error, match=message):
        call()
