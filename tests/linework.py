"""Measures of the polylines in a drawing."""

import numpy as np


def segments(polylines):
    return np.concatenate([np.zeros((0, 2, 2)), *(np.stack([each[:-1], each[1:]], axis=1) for each in polylines)])


def length(polylines):
    return float(np.linalg.norm(np.diff(segments(polylines), axis=1), axis=2).sum())


def is_loop(polyline):
    return np.array_equal(polyline[0], polyline[-1])


def points_along(polylines, step=0.5):
    points = [np.linspace(a, b, int(np.linalg.norm(b - a) / step) + 2) for a, b in segments(polylines)]
    return np.concatenate([np.zeros((0, 2)), *points])


def distances(points, polylines):
    """From each point to the nearest line."""
    nearest = np.full(len(points), np.inf)
    for a, b in segments(polylines):
        share = np.clip((points - a) @ (b - a) / ((b - a) @ (b - a)), 0, 1)
        nearest = np.minimum(nearest, np.linalg.norm(points - a - share[:, None] * (b - a), axis=1))
    return nearest


def assert_segments(polylines, expected, tolerance=1e-6):
    """The same segments, in any order and either way round."""
    found, expected = segments(polylines), np.asarray(expected, float)[..., :2]
    assert len(found) == len(expected)
    for each in expected:
        assert min(np.abs(found - ends).max(axis=(1, 2)).min() for ends in (each, each[::-1])) < tolerance


def assert_same_lines(one, other, tolerance=0.05):
    for kind in ("visible", "hidden"):
        ours, theirs = getattr(one, kind), getattr(other, kind)
        assert distances(points_along(ours, 3), theirs).max(initial=0) < tolerance
        assert distances(points_along(theirs, 3), ours).max(initial=0) < tolerance
        assert abs(length(ours) - length(theirs)) < 20 * tolerance
