import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from softcg.errors import Error
from softcg.geometry.transforms import rotation, rotation_x, rotation_y, rotation_z, scaling, translation

POINT = np.array([1, 2, 3, 1])


def test_translation_takes_three_numbers_or_a_vector():
    assert_array_equal(translation(10, 20, 30) @ POINT, (11, 22, 33, 1))
    assert_array_equal(translation(np.float32([10, 20, 30])), translation(10, 20, 30))


def test_scaling_takes_one_factor_three_or_a_vector():
    assert_array_equal(scaling(2) @ POINT, (2, 4, 6, 1))
    assert_array_equal(scaling(2, -1, 0) @ POINT, (2, -2, 0, 1))
    assert_array_equal(scaling([2, -1, 0]), scaling(2, -1, 0))


def test_quarter_turns_are_exact_and_right_handed():
    assert_array_equal(rotation_x(90) @ POINT, (1, -3, 2, 1))
    assert_array_equal(rotation_y(90) @ POINT, (3, 2, -1, 1))
    assert_array_equal(rotation_z(90) @ POINT, (-2, 1, 3, 1))
    assert_array_equal(rotation(90), rotation_y(90))


def test_a_turn_about_a_coordinate_axis_leaves_that_coordinate_exact():
    assert all((rotation(degrees, "z") @ POINT)[2] == 3 for degrees in range(360))


def test_any_axis_agrees_with_opencv():
    random = np.random.default_rng(1)
    for axis, degrees in zip(random.normal(size=(100, 3)), random.uniform(-720, 720, 100), strict=True):
        expected, _ = cv2.Rodrigues(np.radians(degrees) * axis / np.linalg.norm(axis))
        assert_allclose(rotation(degrees, axis)[:3, :3], expected, atol=1e-14)


@pytest.mark.parametrize("length", [1e-200, 1, 1e200])
def test_the_length_of_the_axis_does_not_matter(length):
    assert_allclose(rotation(120, (length, length, length)) @ POINT, (3, 1, 2, 1))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: translation(1), r"translation must have shape \(3,\)"),
        (lambda: translation(1, 2), "translation needs x, y and z, but z is missing"),
        (lambda: translation(1, np.nan, 3), "y must be finite"),
        (lambda: translation((1, 2, np.inf)), "translation must be finite"),
        (lambda: scaling("big"), "scaling must be an array of numbers"),
        (lambda: scaling(np.nan), "scaling must be finite"),
        (lambda: rotation(30, (0, 0, 0)), "axis must have a direction"),
        (lambda: rotation(30, "X"), "axis must be one of .* Did you mean 'x'"),
        (lambda: rotation((0, 1, 0), 30), "degrees must be a number"),
    ],
)
def test_errors_name_the_argument(call, message):
    with pytest.raises(Error, match=message):
        call()
