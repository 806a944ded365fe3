import hashlib
import math
from decimal import Decimal, localcontext

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from softcg.errors import Error
from softcg.geometry.euler import from_euler
from softcg.geometry.portable import atan2, compose, sin_cos, sin_cos_each, tan, transform_directions, transform_points
from softcg.geometry.poses import look_at, rigid_inverse
from softcg.geometry.projections import perspective
from softcg.geometry.quaternions import from_quaternion, slerp

PI = Decimal("3.14159265358979323846264338327950288419716939937510")


def fifty_digit_sin_cos(degrees):
    with localcontext(prec=50):
        x = Decimal(degrees) * PI / 180
        terms = [(-1) ** (n // 2) * x**n / math.factorial(n) for n in range(70)]
        return sum(terms[1::2]), sum(terms[::2])


def test_sine_and_cosine_are_within_one_unit_in_the_last_place():
    for degrees in [*np.random.default_rng(1).uniform(-360, 360, 400).tolist(), 1e-9, 89.999999, 180.000001]:
        for ours, exact in zip(sin_cos(degrees), fifty_digit_sin_cos(degrees), strict=True):
            assert abs(Decimal(ours) - exact) <= math.ulp(ours), degrees


def test_right_angles_are_exact_and_have_no_negative_zero():
    cycle = [(0.0, 1.0), (1.0, 0.0), (0.0, -1.0), (-1.0, 0.0)]
    for quarter_turns in [*range(-9, 10), 10**12 + 1]:
        assert repr(sin_cos(90.0 * quarter_turns)) == repr(cycle[quarter_turns % 4])


def test_schoolbook_values_are_exact():
    assert sin_cos(30)[0] == sin_cos(60)[1] == sin_cos(36_000_150)[0] == 0.5
    assert (tan(45), tan(-45), tan(180), tan(90)) == (1, -1, 0, math.inf)


def test_arrays_get_the_same_bits_as_single_angles():
    degrees = np.concatenate([np.random.default_rng(2).uniform(-1000, 1000, 300), np.arange(-720.0, 720, 45)])
    assert np.transpose(sin_cos_each(degrees)).tobytes() == np.array([sin_cos(d) for d in degrees]).tobytes()


def test_atan2_agrees_with_the_c_library():
    for y, x in [*np.random.default_rng(3).normal(size=(1000, 2)).tolist(), (1e-200, 1), (1, -1e-200)]:
        assert atan2(y, x) == pytest.approx(math.degrees(math.atan2(y, x)), rel=1e-15, abs=0)
    compass = [(0, 0), (0, 2), (2, 2), (2, 0), (0, -2), (-2, -2), (-2, 0)]
    assert [atan2(y, x) for y, x in compass] == [0, 0, 45, 90, 180, -135, -90]


def test_compose_is_the_matrix_product_and_broadcasts():
    random = np.random.default_rng(4)
    a, b = random.normal(size=(5, 1, 4, 4)), random.normal(size=(3, 4, 4))
    assert_allclose(compose(a, b), a @ b, atol=1e-14)


def test_compose_adds_rounded_products_from_left_to_right():
    a, b = np.random.default_rng(5).normal(size=(2, 4, 4)).tolist()
    expected = [[r[0] * b[0][j] + r[1] * b[1][j] + r[2] * b[2][j] + r[3] * b[3][j] for j in range(4)] for r in a]
    assert compose(np.array(a), np.array(b)).tolist() == expected


def test_every_machine_computes_the_same_bits():
    turn = from_quaternion(slerp((1, 2, 3, 4), (-3, 1, 2, 5), 0.3))
    model = compose(turn, rigid_inverse(from_euler((12.3, -45.6, 178.9), "zxz")))
    clip = compose(perspective(37, 1.5, 0.1, 100), compose(look_at((3, 4, 5), (0.1, 0.2, 0.3)), model))
    points = transform_points(clip, np.arange(300).reshape(-1, 3) / 301)
    assert hashlib.sha256(points.astype("<f8").tobytes()).hexdigest()[:16] == "e14997bfadc0e9ea"


def test_points_move_and_directions_do_not():
    matrix = [[0, -2, 0, 10], [2, 0, 0, 20], [0, 0, 2, 30], [0, 0, 0, 1]]
    assert_array_equal(transform_points(matrix, (1, 2, 3)), (6, 22, 36))
    assert_array_equal(transform_directions(matrix, [[[1, 2, 3]]] * 2), [[[-4, 2, 6]]] * 2)
    assert transform_points(matrix, np.empty((0, 3))).shape == (0, 3)


def test_points_are_divided_by_w():
    matrix = [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1], [0, 0, 1, 0]]
    assert_array_equal(transform_points(matrix, [(2, 6, 4)]), [(0.5, 1.5, 0.25)])


def test_a_point_that_is_not_finite_spoils_only_itself():
    moved = transform_points(np.eye(4), [(np.inf, 0, 0), (1, 2, 3)])
    assert not np.isfinite(moved[0]).any()
    assert_array_equal(moved[1], (1, 2, 3))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: transform_points(np.eye(3), (1, 2, 3)), r"matrix must have shape \(4, 4\)"),
        (lambda: transform_points(np.eye(4), [(1, 2)]), r"points must have shape \(..., 3\), not \(1, 2\)"),
        (lambda: transform_directions(np.eye(4), 1), "directions must have shape"),
    ],
)
def test_errors_name_the_argument(call, message):
    with pytest.raises(Error, match=message):
        call()
