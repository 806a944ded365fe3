import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from softcg.errors import Error
from softcg.geometry.coordinates import from_cylindrical, from_spherical, to_cylindrical, to_spherical


@pytest.mark.parametrize(
    ("point", "spherical", "cylindrical"),
    [
        ((2, 0, 0), (2, 90, 0), (2, 0, 0)),
        ((0, 2, 0), (2, 90, 90), (2, 90, 0)),
        ((-2, 0, 0), (2, 90, 180), (2, 180, 0)),
        ((0, 0, -2), (2, 180, 0), (0, 0, -2)),
        ((1, -1, math.sqrt(6)), (math.sqrt(8), 30, -45), (math.sqrt(2), -45, math.sqrt(6))),
    ],
)
def test_known_points(point, spherical, cylindrical):
    assert_allclose(to_spherical(point), spherical)
    assert_allclose(from_spherical(spherical), point)
    assert_allclose(to_cylindrical(point), cylindrical)
    assert_allclose(from_cylindrical(cylindrical), point)


def test_round_trips_keep_the_shape():
    points = np.random.default_rng(1).normal(size=(4, 50, 3))
    assert from_spherical(to_spherical(points)) == pytest.approx(points, rel=1e-7, abs=1e-14)
    assert from_cylindrical(to_cylindrical(points)) == pytest.approx(points, rel=1e-7, abs=1e-14)


def test_arbitrary_angles_are_zero():
    assert_array_equal(to_spherical((-0.0, -0.0, -0.0)), (0, 0, 0))


def test_angles_near_the_pole_keep_their_digits():
    assert_allclose(to_spherical((1e-12, 0, 1))[1], math.degrees(1e-12))


def test_nan_passes_through_quietly():
    assert np.isnan(from_spherical(to_spherical((np.nan, 0, 0)))).all()


def test_the_last_axis_must_have_three_numbers():
    with pytest.raises(Error, match=r"coordinates must have shape \(..., 3\), not \(3, 2\)"):
        from_spherical(np.zeros((3, 2)))
