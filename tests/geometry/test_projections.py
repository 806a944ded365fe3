import math

import pytest
from numpy.testing import assert_allclose, assert_array_equal

from softcg.errors import Error
from softcg.geometry.portable import transform_points
from softcg.geometry.projections import frustum, orthographic, perspective, viewport

BOX = left, right, bottom, top, near, far = -1, 4, -2, 5, 3, 14
CUBE_CORNERS = [(-1, -1, -1), (1, 1, -1), (-1, 1, 1), (1, -1, 1)]


def test_frustum_takes_its_corners_to_the_cube():
    grow = far / near
    corners = [
        (left, bottom, -near),
        (right, top, -near),
        (grow * left, grow * top, -far),
        (grow * right, grow * bottom, -far),
    ]
    assert_allclose(transform_points(frustum(*BOX), corners), CUBE_CORNERS)
    assert_array_equal(frustum(*BOX)[3], (0, 0, -1, 0))


def test_orthographic_is_the_matrix_on_the_reference_page_of_glortho():
    expected = [
        [2 / (right - left), 0, 0, -(right + left) / (right - left)],
        [0, 2 / (top - bottom), 0, -(top + bottom) / (top - bottom)],
        [0, 0, -2 / (far - near), -(far + near) / (far - near)],
        [0, 0, 0, 1],
    ]
    assert_allclose(orthographic(*BOX), expected)


def test_orthographic_may_flip_y_and_reach_behind_the_camera():
    assert_allclose(transform_points(orthographic(0, 640, 480, 0, -1, 1), (0, 0, 1)), (-1, 1, -1))


def test_perspective():
    assert_array_equal(perspective(90, 2, 1, 3), [[0.5, 0, 0, 0], [0, 1, 0, 0], [0, 0, -2, -3], [0, 0, -1, 0]])
    assert perspective(60, 1, 0.1, 10)[1, 1] == pytest.approx(math.sqrt(3), rel=1e-15)


def test_an_infinite_far_plane_is_the_limit_of_finite_ones():
    assert_allclose(perspective(50, 1.5, 0.1, math.inf), perspective(50, 1.5, 0.1, 1e12), rtol=1e-12)


def test_viewport_takes_the_cube_to_the_window():
    window = transform_points(viewport(10, 20, 640, 480), CUBE_CORNERS)
    assert_array_equal(window, [(10, 20, 0), (650, 500, 0), (10, 500, 1), (650, 20, 1)])
    assert_array_equal(transform_points(viewport(0, 0, 2, 2, near=1, far=0.5), (0, 0, -1)), (1, 1, 1))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: frustum(1, 1, -1, 1, 1, 2), "left and right must differ"),
        (lambda: frustum(-1, 1, -1, 1, 0, 2), "near must be above 0"),
        (lambda: perspective(40, 1, 2, 2), r"far must be beyond near \(2\)"),
        (lambda: perspective(180, 1, 1, 2), "fov_y must be above 0 and below 180 degrees"),
        (lambda: perspective(40, 0, 1, 2), "aspect must be above 0"),
        (lambda: orthographic(-1, 1, -1, 1, 0, math.inf), "far must be finite"),
        (lambda: orthographic(-1, 1, -1, 1, 2, 2), "near and far must differ"),
        (lambda: viewport(0, 0, 640, 0), "height must be above 0"),
    ],
)
def test_errors_name_the_argument(call, message):
    with pytest.raises(Error, match=message):
        call()
