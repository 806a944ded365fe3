"""Arithmetic on arrays that hold one point, or one segment, in each row."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.geometry.rows import norms
from softcg.geometry.vectors import FloatArray

Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]

# A point is compared with this many others in its cell, so that a crowd in one place costs no more than a spread.
MOST_NEIGHBOURS = 8
_HASH_FACTORS = np.array([0x1E3779B97F4A7C15, 0x42B2AE3D27D4EB4F, 0x165667B19E3779F9])


def dots(a: FloatArray, b: FloatArray) -> FloatArray:
    return np.asarray(sum(a[..., axis] * b[..., axis] for axis in range(a.shape[-1])))


def parts_of(segments: FloatArray, spans: FloatArray) -> FloatArray:
    """Each segment (2, dimensions) between the two fractions of its span. 0 and 1 give its ends to the last bit."""
    share = spans[:, :, None]
    return (1 - share) * segments[:, :1] + share * segments[:, 1:]


def run_starts(keys: NDArray[Any]) -> Flags:
    """Where a row differs from the one before it."""
    starts = np.ones(len(keys), bool)
    differs = keys[1:] != keys[:-1]
    starts[1:] = differs if keys.ndim == 1 else differs.any(axis=1)
    return starts


def close_pairs(points: FloatArray, groups: Indices, reach: float) -> Indices:
    """(n, 2): points of one group that are within `reach` of each other.

    In d dimensions there are d + 1 grids, shifted along the diagonal. Each axis can part a close pair in only one.
    """
    grids = points.shape[1] + 1
    found = [np.zeros(0, np.intp)]
    for shift in range(grids):
        cells = np.floor(((points - points[:1]) / reach + shift) / grids).astype(np.int64)
        keys = (cells * _HASH_FACTORS[: grids - 1]).sum(axis=1) + groups
        order = np.argsort(keys, kind="stable")
        for step in range(1, MOST_NEIGHBOURS + 1):
            is_shared = keys[order[step:]] == keys[order[:-step]]
            if not is_shared.any():
                break
            found.append(order[:-step][is_shared] * len(points) + order[step:][is_shared])
    codes = np.sort(np.concatenate(found))
    one, other = np.divmod(codes[run_starts(codes)], max(len(points), 1))
    is_close = (norms(points[one] - points[other]) <= reach) & (groups[one] == groups[other])
    return np.column_stack([one[is_close], other[is_close]])
