import itertools
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from softcg.errors import Error
from softcg.scene.camera import Camera

CLOUD = np.random.default_rng(1).exponential(size=(200, 3)) * (3, 1, 2)  # lopsided, so centring shows
CUBE = [(-1, -1, -1), (1, 1, 1)]
CUBE_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))

both_lenses = pytest.mark.parametrize("orthographic", [False, True])


@dataclass
class Model:
    vertices: np.ndarray
    up: str = "y"

    def points(self):
        return self.vertices


def assert_framed(camera, points, size=None, margin=0.06, tolerance=1e-9):
    """The gaps on opposite sides are equal, and the smaller pair is the margin."""
    uvd = camera.project(points, size)
    fractions = (uvd[:, :2] + 0.5) / (size or camera.size)
    before, after = fractions.min(axis=0), 1 - fractions.max(axis=0)
    assert (uvd[:, 2] > 0).all()
    assert_allclose(before, after, rtol=0, atol=tolerance)
    assert before.min() == pytest.approx(margin, abs=tolerance)


def test_a_cube_seen_head_on():
    camera = Camera.fit(CUBE, azimuth=0, elevation=0, fov_y=90, margin=0.25)
    assert_allclose(camera.position, (0, 0, 3))


@both_lenses
def test_any_subject_from_any_side_is_centred_and_touches_the_margin(orthographic):
    random = np.random.default_rng(2)
    for _ in range(200):
        centres = random.exponential(size=(random.integers(1, 20), 1, 3)) * random.uniform(0.2, 5, 3)
        points = (centres + 0.2 * CUBE_CORNERS).reshape(-1, 3)  # small cubes, as a spike cannot touch
        size, margin = random.integers(50, 900, 2), random.uniform(0, 0.4)
        azimuth, elevation, fov_y = random.uniform((-180, -90, 1), (180, 90, 70))
        camera = Camera.fit(points, size, azimuth, elevation, "z", fov_y, orthographic, margin)
        assert camera.orthographic == orthographic
        assert_framed(camera, points, margin=margin)


@both_lenses
@pytest.mark.parametrize(("scale", "offset"), list(itertools.product([1e-4, 1, 1e6], [0, 5e6])))
def test_any_scale_at_any_offset(scale, offset, orthographic):
    points = CLOUD * scale + offset
    rounding = np.spacing(offset) / scale  # of the eye's own coordinates
    assert_framed(Camera.fit(points, (640, 480), orthographic=orthographic), points, tolerance=1e-12 + rounding)


@both_lenses
@pytest.mark.parametrize("squash", [(1, 1, 0), (1, 0, 1), (1, 0, 0), (0, 1, 0)])
@pytest.mark.parametrize("view", [(35, 25), (0, 0)])
def test_flat_and_collinear_subjects(squash, view, orthographic):
    points = CLOUD * squash
    assert_framed(Camera.fit(points, (300, 200), *view, orthographic=orthographic), points)


@both_lenses
@pytest.mark.parametrize("offset", [0, 5e6])
@pytest.mark.parametrize("length", [0, 1], ids=["point", "line seen end on"])
def test_a_subject_that_looks_like_a_point_is_in_front_and_in_the_middle(length, offset, orthographic):
    towards_eye = Camera.orbit((0, 0, 0), 1).position
    points = np.outer([0, 0.5, 1], length * towards_eye) + offset
    uvd = Camera.fit(points, 101, orthographic=orthographic).project(points)
    assert_allclose(uvd[:, :2], 50, rtol=0, atol=1e-3)
    assert (uvd[:, 2] > 1e-4).all()


def test_the_eye_stays_off_the_tip_of_a_spike():
    spike = [(0, 0, 10), (-1, -1, 0), (1, 1, 0)]
    assert_allclose(Camera.fit(spike, azimuth=0, elevation=0).position, (0, 0, 10.01), atol=1e-12)


def test_bounds_stand_for_their_eight_corners():
    assert_framed(Camera.fit([(0, 1, 2), (4, 2, 5)], 200), list(itertools.product((0, 4), (1, 2), (2, 5))))


def test_two_points_of_a_model_are_not_bounds():
    assert_framed(Camera.fit(Model(np.array(CUBE)), 200, azimuth=-45), CUBE)


def test_the_view_is_that_of_orbit_with_the_models_up():
    def turn(camera):
        return camera.world_from_camera[:3, :3]

    assert_array_equal(turn(Camera.fit(Model(CLOUD, "z"))), turn(Camera.orbit((0, 0, 0), 1, 35, 25, "z")))
    assert_array_equal(turn(Camera.fit(Model(CLOUD, "z"), up="y")), turn(Camera.fit(CLOUD)))
    assert_array_equal(turn(Camera.fit(CLOUD)), turn(Camera.orbit((0, 0, 0), 1, 35, 25, "y")))


@both_lenses
def test_without_a_size_the_fit_is_square(orthographic):
    camera = Camera.fit(CLOUD, orthographic=orthographic)
    assert camera.size is None
    assert_framed(camera, CLOUD, (77, 77))


@both_lenses
@pytest.mark.parametrize("size", [(600, 200), (200, 600)])
def test_a_picture_of_another_shape_only_adds_space(size, orthographic):
    camera = Camera.fit(CLOUD, 200, orthographic=orthographic)
    added = (np.array(size) - 200) / 2
    assert_allclose(camera.project(CLOUD, size)[:, :2], camera.project(CLOUD)[:, :2] + added)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Camera.fit(Model(np.empty((0, 3)))), "subject is empty"),
        (lambda: Camera.fit([(0, 0, 0), (1, 1, np.inf)]), "subject must be finite"),
        (lambda: Camera.fit(np.ones((5, 2))), r"subject must have shape \(n, 3\)"),
        (lambda: Camera.fit("chair.glb"), "subject must be a scene, .* not str"),
        (lambda: Camera.fit(CUBE, margin=0.5), "margin must be from 0 to 0.49"),
        (lambda: Camera.fit(CUBE, fov_y=180), "fov_y must be above 0 and below 180"),
        (lambda: Camera.fit(CUBE, size=0), "size must be"),
        (lambda: Camera.fit(CUBE, elevation=np.nan), "elevation must be finite"),
    ],
)
def test_errors_name_the_argument(call, message):
    with pytest.raises(Error, match=message):
        call()
