"""What was last worked out about a scene's animation, kept until the scene changes."""

import itertools
from collections.abc import Iterator

import numpy as np

from softcg import arguments
from softcg.geometry.mesh import Mesh
from softcg.geometry.vectors import FloatArray
from softcg.scene.clips import Clip
from softcg.scene.posing import Recipe, posed_tree
from softcg.scene.tree import Tree

# A sweep looks at this many evenly spaced times, and at no more than as many keys.
SWEEP_TIMES = 25
# Of each pose it keeps about this many points, and the outermost along the 13 axes of a cube's symmetry.
SWEEP_POINTS = 2000
_AXES = [axis for axis in itertools.product((-1, 0, 1), repeat=3) if axis > (0, 0, 0)]


class Moments:
    """Never refers to the tree that it serves. Each memo is replaced whole, so threads may share it."""

    def __init__(self) -> None:
        self._meshes: dict[Recipe, Mesh] = {}
        self._pose: tuple[object, object, Tree] | None = None
        self._sweep: tuple[object, FloatArray] | None = None

    def pose(self, tree: Tree, clips: tuple[Clip, ...], time: float) -> Tree:
        key = (_state(tree), clips, time)
        # The caller may have edited the last answer, which is then theirs.
        if (known := self._pose) and known[:2] == (key, _state(known[2])):
            return known[2]
        posed, self._meshes = posed_tree(tree, clips, time, self._meshes)
        self._pose = key, _state(posed), posed
        return posed

    def sweep(self, tree: Tree, clips: tuple[Clip, ...]) -> FloatArray:
        key = (_state(tree), clips)
        if (known := self._sweep) and known[0] == key:
            return known[1]
        points = arguments.read_only(np.concatenate(list(_outlines(tree, clips))))
        self._sweep = key, points
        return points


def _state(tree: Tree) -> tuple[int, int]:
    return tree.version, tree.pose_version


def _outlines(tree: Tree, clips: tuple[Clip, ...]) -> Iterator[FloatArray]:
    keys = np.unique(np.concatenate([track.times for clip in clips for track in clip.tracks]))
    even = keys[0] + (keys[-1] - keys[0]) * np.arange(SWEEP_TIMES) / (SWEEP_TIMES - 1)
    meshes: dict[Recipe, Mesh] = {}
    for time in np.union1d(even, keys[:: 1 + len(keys) // SWEEP_TIMES]).tolist():
        posed, meshes = posed_tree(tree, clips, time, meshes)
        points = posed.points()
        yield points[:: 1 + len(points) // SWEEP_POINTS].copy()
        if len(points) >= SWEEP_POINTS:
            x, y, z = np.ascontiguousarray(points.T)
            reaches = (a * x + b * y + c * z for a, b, c in _AXES)
            yield points[[end for reach in reaches for end in (reach.argmin(), reach.argmax())]]
