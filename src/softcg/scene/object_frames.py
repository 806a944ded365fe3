"""The output `object_coordinates`: where each pixel's point is in the frame of its own object."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.geometry.poses import invert_affine
from softcg.scene.posing import Pose
from softcg.scene.tree import Entry, Tree


def object_coordinates(pose: Pose, instance: NDArray[np.int32], position: NDArray[np.float64]) -> NDArray[Any]:
    is_seen = np.bincount(instance.ravel()) > 0
    matrices = np.full((np.count_nonzero(is_seen), 4, 4), np.nan)
    for row, node in enumerate(np.flatnonzero(is_seen).tolist()):
        if entry := pose.tree.get(node):
            with suppress(ZeroDivisionError):  # a flattened node has no inverse
                matrices[row] = invert_affine(pose.place(_owner(pose.tree, entry))[0])
    rows, (x, y, z) = (np.cumsum(is_seen) - 1)[instance], np.moveaxis(position, 2, 0)
    axes = (a[rows] * x + b[rows] * y + c[rows] * z + d[rows] for a, b, c, d in matrices[:, :3].transpose(1, 2, 0))
    return np.stack(list(axes), axis=2, dtype=np.float32)


def _owner(tree: Tree, entry: Entry) -> Entry:
    """The nearest node at or above it that has a label; with none, the node itself."""
    above = entry
    while tree.label_of(above) is None:
        if above.parent is None:
            return entry
        above = tree.entries[above.parent]
    return above
