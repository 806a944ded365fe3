"""A Mesh has one texture coordinate and one normal for each vertex, so a seam needs copies of its vertices."""

import numpy as np
from numpy.typing import NDArray

from softcg.geometry.rows import compacted
from softcg.geometry.triangulate import Indices


def split_vertices(corners: Indices, labels: NDArray[np.int64], count: int) -> tuple[Indices, Indices]:
    """Give a vertex one copy for each different label among its corners, as at a seam in a texture.

    Returns each corner's new vertex, and each new vertex's original. The `count` originals keep
    their places, and the copies follow them.
    """
    kept_labels = np.zeros(count, np.int64)
    kept_labels[corners] = labels
    differing = np.flatnonzero(kept_labels[corners] != labels)
    # Labels are numbered densely first, so that one int64 can hold both a label and a vertex.
    _, dense_labels = compacted(labels[differing])
    copies, copy_of_corner = compacted(dense_labels * count + corners[differing])
    new_corners = corners.copy()
    new_corners[differing] = count + copy_of_corner
    return new_corners, np.concatenate([np.arange(count), copies % count])
