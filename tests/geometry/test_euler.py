import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from trimesh.transformations import euler_matrix

from softcg.errors import Error
from softcg.geometry.euler import ORDERS, from_euler, to_euler

CONVENTIONS = [(order, intrinsic) for order in ORDERS for intrinsic in (False, True)]


def middle_range(order):
    return (0, 180) if order[0] == order[2] else (-90, 90)


def trimesh_matrix(degrees, order, intrinsic):
    return euler_matrix(*np.radians(degrees), ("r" if intrinsic else "s") + order)


@pytest.mark.parametrize(("order", "intrinsic"), CONVENTIONS)
def test_both_ways_agree_with_trimesh(order, intrinsic):
    low, high = middle_range(order)
    for degrees in np.random.default_rng(1).uniform((-180, low, -180), (180, high, 180), (10, 3)):
        matrix = trimesh_matrix(degrees, order, intrinsic)
        assert_allclose(from_euler(degrees, order, intrinsic=intrinsic), matrix, atol=1e-14)
        assert_allclose(to_euler(matrix, order, intrinsic=intrinsic), degrees, atol=1e-11)


@pytest.mark.parametrize(("order", "intrinsic"), CONVENTIONS)
def test_the_rotation_survives_at_and_near_gimbal_lock(order, intrinsic):
    noise = np.random.default_rng(2).normal(size=(3, 3)) * 1e-16
    for lock in middle_range(order):
        for miss in (0, 1e-12, 1e-9, 1e-6):
            matrix = trimesh_matrix((25, lock + miss, -70), order, intrinsic)[:3, :3] + noise
            degrees = to_euler(matrix, order, intrinsic=intrinsic)
            assert_allclose(trimesh_matrix(degrees, order, intrinsic)[:3, :3], matrix, rtol=0, atol=1e-13)
            assert miss or degrees[2 if intrinsic else 0] == 0


def test_the_default_is_extrinsic():
    assert_array_equal(from_euler((90, 90, 0), "xyz") @ (0, 1, 0, 1), (1, 0, 0, 1))  # +Y to +Z to +X
    assert_array_equal(to_euler(from_euler((90, 0, 90), "xyz"), "xyz"), (90, 0, 90))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: from_euler((1, 2, 3), "xxy"), "order must be one of"),
        (lambda: from_euler((1, 2), "xyz"), "degrees must have shape"),
        (lambda: to_euler(np.eye(4), "xyz", intrinsic="yes"), "intrinsic must be True or False"),
        (lambda: to_euler(2 * np.eye(3), "xyz"), "matrix must be rigid"),
    ],
)
def test_errors_name_the_argument(call, message):
    with pytest.raises(Error, match=message):
        call()
