"""The expected projections are the formulas in Microsoft's reference pages for the D3DXMatrix functions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from softcg.errors import Error
from softcg.geometry import direct3d
from softcg.geometry.portable import transform_points
from softcg.geometry.poses import look_at
from softcg.geometry.projections import frustum, orthographic, perspective
from softcg.geometry.transforms import rotation, translation

BOX = left, right, bottom, top, near, far = -1, 4, -2, 5, 3, 14
PERSPECTIVE_OFF_CENTER_LH = [
    [2 * near / (right - left), 0, 0, 0],
    [0, 2 * near / (top - bottom), 0, 0],
    [(left + right) / (left - right), (top + bottom) / (bottom - top), far / (far - near), 1],
    [0, 0, near * far / (near - far), 0],
]
ORTHO_OFF_CENTER_LH = [
    [2 / (right - left), 0, 0, 0],
    [0, 2 / (top - bottom), 0, 0],
    [0, 0, 1 / (far - near), 0],
    [(left + right) / (left - right), (top + bottom) / (bottom - top), near / (near - far), 1],
]


@pytest.mark.parametrize(
    ("make", "published"), [(frustum, PERSPECTIVE_OFF_CENTER_LH), (orthographic, ORTHO_OFF_CENTER_LH)]
)
def test_projections_match_the_published_matrices(make, published):
    assert_allclose(direct3d.projection_to_direct3d(make(*BOX)), published)
    assert_allclose(direct3d.projection_from_direct3d(published), make(*BOX))


def test_a_translation_goes_in_the_last_row():
    theirs = [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [1, 2, -3, 1]]
    assert_array_equal(direct3d.transform_to_direct3d(translation(1, 2, 3)), theirs)
    assert_array_equal(direct3d.transform_from_direct3d(theirs), translation(1, 2, 3))


def test_both_pipelines_draw_the_same_picture():
    points = np.random.default_rng(1).normal(size=(20, 3))
    model = translation(1, 0, 2) @ rotation(50, (1, 2, 3))
    view, lens = look_at((4, 5, 9), (0, 1, 0)), perspective(40, 1.5, 1, 30)
    ours = transform_points(lens @ view @ model, points)

    clip = (
        np.column_stack([direct3d.points_to_direct3d(points), np.ones(20)])
        @ direct3d.transform_to_direct3d(model)
        @ direct3d.transform_to_direct3d(view)
        @ direct3d.projection_to_direct3d(lens)
    )
    assert (clip[:, 3] > 0).all()
    assert_allclose(clip[:, :3] / clip[:, 3:], ours * (1, 1, 0.5) + (0, 0, 0.5))


def test_points_are_mirrored_in_a_copy():
    points = np.array([[1.0, 2.0, 3.0]])
    assert_array_equal(direct3d.points_from_direct3d(points), [[1, 2, -3]])
    assert_array_equal(points, [[1, 2, 3]])


def test_faces_change_winding_and_keep_their_type():
    faces, reversed_faces = np.uint16([[0, 1, 2], [5, 3, 4]]), np.uint16([[0, 2, 1], [5, 4, 3]])
    assert_array_equal(direct3d.faces_to_direct3d(faces), reversed_faces, strict=True)
    assert_array_equal(direct3d.faces_from_direct3d(reversed_faces), faces, strict=True)


@pytest.mark.parametrize(
    ("faces", "message"), [([[0.5, 1, 2]], "faces must be whole"), ([[0, 1, 2, 3]], "faces must have shape")]
)
def test_faces_must_be_triangles_of_indices(faces, message):
    with pytest.raises(Error, match=message):
        direct3d.faces_to_direct3d(faces)
