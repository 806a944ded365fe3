import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from trimesh import transformations as oracle

from softcg.errors import Error
from softcg.geometry.quaternions import from_quaternion, quaternion_product, slerp, to_quaternion
from softcg.geometry.transforms import rotation, scaling, translation

QUATERNIONS = np.random.default_rng(1).normal(size=(100, 4))
QUATERNIONS /= np.linalg.norm(QUATERNIONS, axis=1, keepdims=True)
PAIRS = QUATERNIONS.reshape(-1, 2, 4)
IDENTITY = (0, 0, 0, 1)


def w_first(quaternion):
    return np.roll(quaternion, 1)


def test_matrices_agree_with_trimesh():
    for q in QUATERNIONS:
        assert_allclose(from_quaternion(q), oracle.quaternion_matrix(w_first(q)), atol=1e-14)


@pytest.mark.parametrize("part", [0.7071068, 1e-200, -1e200])
def test_a_rounded_or_scaled_quarter_turn_is_exact(part):
    assert_array_equal(from_quaternion((0, part, 0, part)), rotation(90, "y"))


def test_to_quaternion_inverts_with_w_positive():
    for q in QUATERNIONS:
        matrix = oracle.quaternion_matrix(w_first(q))
        assert_allclose(to_quaternion(matrix[:3, :3]), q * np.sign(q[3]), atol=1e-14)
        assert_allclose(to_quaternion(translation(1, 2, 3) @ matrix), q * np.sign(q[3]), atol=1e-14)


@pytest.mark.parametrize("axis", [(1, 0, 0), (0, 1, 0), (0, 0, 1), (0.6, 0, 0.8)])
def test_half_turns(axis):
    assert_allclose(to_quaternion(rotation(180, axis)), (*axis, 0), atol=1e-15)


def test_the_product_follows_hamilton_and_the_order_of_matrices():
    assert_array_equal(quaternion_product((1, 0, 0, 0), (0, 1, 0, 0)), (0, 0, 1, 0))  # ij = k
    for a, b in PAIRS:
        expected = from_quaternion(a) @ from_quaternion(b)
        assert_allclose(from_quaternion(quaternion_product(a, b)), expected, atol=1e-14)


def test_slerp_agrees_with_trimesh():
    for (a, b), t in zip(PAIRS, np.linspace(0, 0.99, len(PAIRS)), strict=True):
        assert_allclose(slerp(a, b, t), oracle.quaternion_slerp(a, b, t), atol=1e-14)


def test_slerp_goes_the_short_way():
    end = -to_quaternion(rotation(100, "x"))
    assert_allclose(from_quaternion(slerp(IDENTITY, end, 0.25)), rotation(25, "x"), atol=1e-15)


def test_slerp_between_equal_or_very_close_rotations():
    assert_array_equal(slerp(IDENTITY, (0, 0, 0, -2), 0.3), IDENTITY)
    assert_allclose(slerp(IDENTITY, (1e-10, 0, 0, 1), 0.3), (3e-11, 0, 0, 1), rtol=1e-14)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: from_quaternion((0, 0, 0, 0)), r"quaternion is \(0, 0, 0, 0\)"),
        (lambda: from_quaternion((0, 0, 1)), r"quaternion must have shape \(4,\)"),
        (lambda: to_quaternion(scaling(2)), "matrix must be rigid.* scales"),
        (lambda: to_quaternion(-np.eye(3)), "matrix must be rigid.* mirrors"),
        (lambda: slerp(IDENTITY, (0, 0, 0, np.nan), 0.5), "end must be finite"),
        (lambda: slerp(IDENTITY, IDENTITY, 2), "t must be from 0 to 1"),
    ],
)
def test_errors_name_the_argument(call, message):
    with pytest.raises(Error, match=message):
        call()
