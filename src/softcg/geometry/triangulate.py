"""Polygons to triangles: a fan wherever one fits, and ear clipping for the rest."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.integer[Any]]
Floats = NDArray[np.float64]


def triangle_counts(sizes: Indices) -> Indices:
    """How many triangles each polygon becomes."""
    return np.maximum(sizes - 2, 0)


def triangulate(vertices: Floats, corners: Indices, sizes: Indices) -> Indices:
    """(n, 3) places in `corners`, so `corners[result]` are the faces.

    corners: the vertex indices of all polygons, end to end.
    sizes: how many corners each polygon has.

    Triangles come in the order of their polygons, and keep their winding. A polygon of k corners
    always gives k - 2, some without area if need be. It may be concave, and need not be flat.
    """
    if (sizes == 3).all():
        return np.arange(len(corners)).reshape(-1, 3)
    counts = triangle_counts(sizes)
    first_corners, first_triangles = np.cumsum(sizes) - sizes, np.cumsum(counts) - counts
    triangles = np.empty((counts.sum(), 3), np.intp)
    for size in np.unique(sizes[sizes >= 3]).tolist():
        chosen = sizes == size
        first = first_corners[chosen, None]
        with np.errstate(all="ignore"):  # corners that are NaN or infinite get a fan
            pattern = _split(vertices.T[:, corners[first + np.arange(size)]]) if size > 3 else _fan(3)
        triangles[first_triangles[chosen, None] + np.arange(size - 2)] = first[..., None] + pattern
    return triangles


def _split(polygons: Floats) -> Indices:
    """(m, k - 2, 3) corner numbers, for the (3, m, k) coordinates of m polygons with k corners each."""
    _, count, size = polygons.shape
    patterns = np.tile(_fan(size), (count, 1, 1))
    left = np.flatnonzero(_fan_folds(polygons))
    # The fan around the next corner settles every concave quadrilateral.
    patterns[left] = (_fan(size) + 1) % size
    left = left[_fan_folds(np.roll(polygons[:, left], -1, axis=2))]
    if len(left):
        patterns[left] = _clip_ears(_flattened(polygons[:, left]))
    return patterns


def _fan(size: int) -> Indices:
    second = np.arange(1, size - 1)
    return np.column_stack([np.zeros_like(second), second, second + 1])


def _fan_normals(polygons: Floats) -> Floats:
    """The normal of each triangle in a fan, as long as twice its area. Their sum is the polygon's."""
    spokes = polygons[..., 1:] - polygons[..., :1]
    (ax, ay, az), (bx, by, bz) = spokes[..., :-1], spokes[..., 1:]
    return np.stack([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx])


def _fan_folds(polygons: Floats) -> NDArray[np.bool_]:
    """Whether some triangle around the first corner faces against its polygon."""
    normals = _fan_normals(polygons)
    agreement = (normals * normals.sum(axis=2, keepdims=True)).sum(axis=0).min(axis=1)
    folds: NDArray[np.bool_] = (agreement < 0) & np.isfinite(agreement)
    return folds


def _flattened(polygons: Floats) -> Floats:
    """(m, k, 2): each polygon seen along the axis nearest its normal, so that it runs counter-clockwise."""
    normals = _fan_normals(polygons).sum(axis=2)
    axis, each = np.abs(normals).argmax(axis=0), np.arange(polygons.shape[1])
    local = polygons - polygons[..., :1]
    across, up = local[(axis + 1) % 3, each], local[(axis + 2) % 3, each]
    return np.stack([across * np.sign(normals[axis, each])[:, None], up], axis=2)


def _clip_ears(outlines: Floats) -> Indices:
    from mapbox_earcut import triangulate_float64

    count, size, _ = outlines.shape
    patterns = np.zeros((count, (size - 2) * 3), np.intp)
    ring_ends = np.array([size], np.uint32)
    for pattern, outline in zip(patterns, np.ascontiguousarray(outlines), strict=True):
        ears = triangulate_float64(outline, ring_ends)  # always counter-clockwise
        pattern[: len(ears)] = ears
        if not len(ears):
            pattern[:] = _fan(size).ravel()
        elif len(ears) < len(pattern):  # corners that were skipped get the triangles without area
            skipped = np.resize(np.setdiff1d(np.arange(size), ears), size - 2 - len(ears) // 3)
            pattern[len(ears) :] = skipped.repeat(3)
    return patterns.reshape(count, -1, 3)
