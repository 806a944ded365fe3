import numpy as np
import pytest

from softcg.geometry.triangulate import triangulate


def normals(corners):
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2


def jagged_polygon(rng, size):
    """A simple polygon, mostly concave, in a random plane; and its normal, as long as its area."""
    angles = (np.arange(size) + rng.uniform(0, 0.4, size)) * 2 * np.pi / size
    flat = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(size)]) * rng.uniform(0.05, 1, (size, 1))
    corners = flat @ np.linalg.qr(rng.normal(size=(3, 3)))[0]
    return corners, np.cross(corners, np.roll(corners, -1, axis=0)).sum(axis=0) / 2


@pytest.mark.parametrize("offset", [0, 5e6])
def test_triangles_cover_their_polygon_once_in_order_and_with_its_winding(offset):
    rng = np.random.default_rng(0)
    sizes = rng.integers(3, 14, 300)
    polygons, expected = zip(*(jagged_polygon(rng, size) for size in sizes), strict=True)
    vertices = np.concatenate(polygons)
    triangles = triangulate(vertices + offset, np.arange(len(vertices)), sizes)
    for own, normal in zip(np.split(triangles, np.cumsum(sizes - 2)[:-1]), expected, strict=True):
        own_normals = normals(vertices[own])
        np.testing.assert_allclose(own_normals.sum(axis=0), normal, atol=1e-12)
        assert np.linalg.norm(own_normals, axis=1).sum() == pytest.approx(np.linalg.norm(normal))


def test_concave_polygon_that_is_not_flat():
    u_shape = np.array([[0, 0], [3, 0], [3, 2], [2, 2], [2, 1], [1, 1], [1, 2], [0, 2]], float)
    vertices = np.column_stack([u_shape, np.tile([0.1, -0.1], 4)])
    areas_from_above = normals(vertices[triangulate(vertices, np.arange(8), np.array([8]))])[:, 2]
    assert np.abs(areas_from_above).sum() == areas_from_above.sum() == 5


@pytest.mark.parametrize("odd", [0, np.nan, np.inf, 1e308])
def test_degenerate_polygons_keep_the_numbering(odd):
    vertices = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [odd, odd, 0]], float)
    corners = np.array([0, 1, 0, 3, 1, 3, 2, 2, 0, 1, 2])
    faces = corners[triangulate(vertices, corners, np.array([2, 6, 0, 3]))]
    assert len(faces) == 5
    assert faces[-1].tolist() == [0, 1, 2]
