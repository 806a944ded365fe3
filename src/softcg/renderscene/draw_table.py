"""The draws of a scene, in the order that the engines need, changed in place by ranges.

A draw is one part of a mesh, at one node or instance. Draws are sorted by alpha mode and then by id, whatever edits
led there, so an edited scene gives the same bytes as one that was built afresh.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.arguments import read_only
from softcg.errors import ArgumentError
from softcg.geometry.meshlets import MESHLET_SIZE
from softcg.geometry.vectors import FloatArray
from softcg.kernel.compiler import inline, kernel
from softcg.kernel.memory import load, store
from softcg.renderscene.tables import BLENDED, DRAW, GROUND, MASKED, OPAQUE
from softcg.scene.posing import Lineage

MAX_PRIMITIVES = 2**31 - 2 * MESHLET_SIZE  # ids are int32

Indices = NDArray[np.int64]

_MODE_KEYS = np.array([OPAQUE, MASKED, BLENDED, GROUND]) << 32
_NO_PARENT = np.empty((0, 4, 4))


class _Columns(NamedTuple):
    keys: Indices
    draws: NDArray[Any]
    world_from_model: FloatArray
    boxes: FloatArray
    parts: NDArray[Any]


class DrawTable:
    """Every column has room beyond `count`, of which the ground takes the first row."""

    def __init__(self) -> None:
        self.count = 0
        self._keys = np.zeros(2, np.int64)
        self.draws = np.zeros(2, DRAW)
        self.world_from_model = np.zeros((2, 4, 4))
        self._boxes = np.zeros((6, 2))  # in the world: a row for each of low x, y, z and high x, y, z
        self.first_id, self.first_meshlet = np.zeros((2, 2), np.int64)

    def rows_of(self, first_ids: Indices, end_ids: Indices) -> Indices:
        """The rows of some ranges of node ids, in order."""
        keys, modes = self._keys[: self.count], _MODE_KEYS[:GROUND, None]
        starts, stops = keys.searchsorted(modes + first_ids).ravel(), keys.searchsorted(modes + end_ids).ravel()
        rows = np.sort(ragged(starts, stops - starts)[0], kind="stable")
        return _distinct(rows)

    def place_nodes(self, lineage: Lineage, parts: NDArray[Any]) -> None:
        world_poses(lineage.parents, lineage.transforms[None])
        _place(self._columns(parts), np.array([*lineage.rows]), 1, _NO_PARENT, read_only(lineage.transforms))

    def place_instances(self, ids: range, parent: FloatArray, transforms: FloatArray, parts: NDArray[Any]) -> None:
        """One pass over the transforms, with no array in between."""
        above = _NO_PARENT if np.array_equal(parent, np.eye(4)) else parent[None].copy()
        _place(self._columns(parts), np.array([ids.start]), len(ids), above, read_only(transforms))

    def replace(self, doomed: Indices, draws: NDArray[Any], alpha_modes: Indices, parts: NDArray[Any]) -> None:
        """Take some rows out and put others in, yet to be placed. The rest move only if the numbers differ."""
        keys = alpha_modes << 32 | draws["instance"]
        order = np.argsort(keys, kind="stable")
        before = self._keys[: self.count].searchsorted(keys[order])
        rows = np.empty(len(keys), np.int64)
        rows[order] = before - doomed.searchsorted(before) + np.arange(len(keys))
        first = int(min([self.count, *doomed[:1], *before[:1]]))

        self._reserve(self.count + len(keys) - len(doomed) + 2)
        self._shift(doomed, before)
        self.count += len(keys) - len(doomed)
        self._keys[rows] = keys
        as_bytes(self.draws)[rows] = as_bytes(draws)
        self._number_from(first, self.count, parts)

    def put_ground(self, draw: tuple[Any, ...], world_from_model: FloatArray, parts: NDArray[Any]) -> None:
        self.draws[self.count], self.world_from_model[self.count] = draw, world_from_model
        self._number_from(self.count, self.count + 1, parts)

    def first_ids_by_alpha_mode(self) -> list[int]:
        """Where the masked, the blended and the ground begin."""
        return list(self.first_id[self._keys[: self.count].searchsorted(_MODE_KEYS[1:])].tolist())

    def bounds(self) -> list[list[float]]:
        boxes = self._boxes[:, : self.count] if self.count else np.zeros((6, 1))
        return [np.minimum.reduce(boxes[:3], 1).tolist(), np.maximum.reduce(boxes[3:], 1).tolist()]

    def _columns(self, parts: NDArray[Any]) -> _Columns:
        return _Columns(self._keys[: self.count], self.draws, self.world_from_model, self._boxes, parts)

    def _shift(self, doomed: Indices, before: Indices) -> None:
        """Move each run of rows that stay, to close up the `doomed` and to leave a gap `before` some."""
        edges = np.append(_distinct(before), doomed[np.diff(doomed, append=-1) != 1] + 1)
        starts = _distinct(np.sort(edges))
        gone, come = doomed.searchsorted(starts), before.searchsorted(starts, side="right")
        stops = np.minimum(np.append(doomed, self.count)[gone], np.append(before, self.count)[come])
        runs = [run for run in np.column_stack([starts, stops, come - gone]).tolist() if run[0] < run[1] and run[2]]
        # In an order in which none lands on one that has yet to move.
        runs = [run for run in runs if run[2] < 0] + [run for run in runs[::-1] if run[2] > 0]
        for column in (self._keys, as_bytes(self.draws), as_bytes(self.world_from_model), *self._boxes):
            for start, stop, shift in runs:
                column[start + shift : stop + shift] = column[start:stop]

    def _number_from(self, first: int, end: int, parts: NDArray[Any]) -> None:
        counts = parts["count"][self.draws["part"][first:end]]
        for starts, sizes in ((self.first_id, counts), (self.first_meshlet, -(-counts // MESHLET_SIZE))):
            starts[first + 1 : end + 1] = starts[first] + np.cumsum(sizes)
        if self.first_id[self.count] > MAX_PRIMITIVES:
            raise ArgumentError(f"the scene has {self.first_id[end]:,} primitives; the limit is {MAX_PRIMITIVES:,}")

    def _reserve(self, rows: int) -> None:
        """Room that is never touched costs no memory."""
        if rows > len(self._keys):
            for name in ("_keys", "draws", "world_from_model", "first_id", "first_meshlet"):
                old = getattr(self, name)
                setattr(self, name, new := np.zeros((2 * rows, *old.shape[1:]), old.dtype))
                new[: self.count + 1] = old[: self.count + 1]
            self._boxes, old = np.zeros((6, 2 * rows)), self._boxes
            self._boxes[:, : self.count] = old[:, : self.count]


@kernel
def world_poses(parents: Indices, poses: FloatArray) -> None:
    """Turn the transforms of a `Lineage` into world_from_model, in each of some worlds, with the bits of `compose`."""
    for world in range(len(poses)):
        for row in range(len(parents)):
            if parents[row] >= 0:
                _compose_onto(poses[world, parents[row]], poses[world, row])


@inline
def _compose_onto(above: FloatArray, pose: FloatArray) -> None:
    for j in range(4):
        x, y, z, w = pose[0, j], pose[1, j], pose[2, j], pose[3, j]
        for i in range(4):
            pose[i, j] = above[i, 0] * x + above[i, 1] * y + above[i, 2] * z + above[i, 3] * w


@kernel
def _place(table: _Columns, first_ids: Indices, length: int, parent: FloatArray, poses: FloatArray) -> None:
    """Write the poses of runs of ids, each perhaps through a parent's, and the boxes around them (Arvo, 1990)."""
    for run in range(len(first_ids)):
        for mode in range(GROUND):
            first_key = mode << 32 | first_ids[run]
            row, end = 0, len(table.keys)
            while row < end:
                middle = (row + end) >> 1
                row, end = (middle + 1, end) if table.keys[middle] < first_key else (row, middle)
            while row < len(table.keys) and table.keys[row] < first_key + length:
                given, pose = poses[run + table.keys[row] - first_key], table.world_from_model[row]
                box = table.parts[table.draws[row].part].bounds
                store(pose, 0, load(given, 0))
                if len(parent):
                    _compose_onto(parent[0], pose)
                for i in range(3):
                    low = high = pose[i, 3]
                    for j in range(3):
                        one, other = pose[i, j] * box[0, j], pose[i, j] * box[1, j]
                        low, high = low + (one if one < other else other), high + (one if one > other else other)
                    table.boxes[i, row], table.boxes[3 + i, row] = low, high
                row += 1


def ragged(starts: Indices, lengths: Indices) -> tuple[Indices, Indices]:
    """Every index in some ranges, and which range it is in."""
    runs = np.arange(len(starts)).repeat(lengths)
    return np.arange(len(runs)) + (starts + lengths - lengths.cumsum())[runs], runs


def _distinct(ordered: Indices) -> Indices:
    return ordered.compress(np.diff(ordered, prepend=-1) != 0)


def as_bytes(column: NDArray[Any]) -> NDArray[np.void]:
    """One item for each row, which NumPy copies whole and not field by field."""
    return np.ndarray(len(column), f"V{column.itemsize * int(np.prod(column.shape[1:]))}", column)
