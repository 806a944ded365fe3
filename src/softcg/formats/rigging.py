"""Skins, morph targets and clips out of the sparse tables in which DAE and FBX hold them.

Those tables count control points. A mesh has a vertex for each side of a seam, and `sources` gives each one's point.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.formats.allowance import DEFORMATIONS, DEFORMED_VERTICES, KEYS, TRACKS, Allowance
from softcg.formats.model_file import ModelFile
from softcg.formats.pieces import distinct_corners
from softcg.formats.ragged import Indices
from softcg.formats.salvage import raise_faults
from softcg.geometry.mesh import Mesh
from softcg.geometry.quaternions import quaternions_of
from softcg.geometry.rows import dots, norms, unit_rows
from softcg.geometry.vectors import FloatArray
from softcg.scene.clips import Track
from softcg.scene.deformation import MorphTargets, Skin
from softcg.scene.node import Node


class Pulls(NamedTuple):
    """A row for each time that a joint pulls a control point."""

    points: Indices
    joints: Indices
    weights: FloatArray


class Shape(NamedTuple):
    """A morph target: the control points that it moves, and how far."""

    points: Indices
    offsets: FloatArray


class Rigging:
    """For one file, whose sparse or shared tables must not grow without limit."""

    def __init__(self, file: ModelFile) -> None:
        self._file = file
        size = file.path.stat().st_size
        self.spend = Allowance(lambda: size, lambda problem: file.error(f"it {problem}")).spend

    def skin(
        self, node: Node, sources: Indices, joints: list[Node], joint_from_model: FloatArray, pulls: Pulls
    ) -> Skin:
        """What no joint pulls stays with the node, which becomes one more joint. So does the joint -1."""
        count = int(sources.max()) + 1
        kept = np.flatnonzero((pulls.weights > 0) & (pulls.points < count))
        kept = kept[np.argsort(pulls.points[kept], kind="stable")]
        points, pullers, weights = pulls.points[kept], pulls.joints[kept], pulls.weights[kept]
        sizes = np.bincount(points, minlength=count)
        width = max(int(sizes.max()), 1)
        self.spend(DEFORMED_VERTICES, len(sources))
        self.spend(DEFORMATIONS, max(count, len(sources)) * width + len(pulls.points))
        indices, shares = np.zeros((count, width), np.int32), np.zeros((count, width))
        columns = np.arange(len(points)) - (np.cumsum(sizes) - sizes)[points]
        indices[points, columns], shares[points, columns] = pullers, weights
        indices[sizes == 0, 0], shares[sizes == 0, 0] = -1, 1
        indices, shares = indices[sources], shares[sources]
        if (indices < 0).any():
            indices[indices < 0] = len(joints)
            joints, joint_from_model = [*joints, node], np.concatenate([joint_from_model, [np.eye(4)]])
        return Skin(joints, joint_from_model, indices, shares)

    def morph_targets(self, mesh: Mesh, sources: Indices, shapes: Sequence[Shape]) -> MorphTargets:
        count = int(sources.max()) + 1
        self.spend(DEFORMATIONS, len(shapes) * max(count, len(sources), len(mesh.faces)))
        offsets = np.zeros((len(shapes), count, 3), np.float32)
        for target, (points, moves) in zip(offsets, shapes, strict=True):
            target[points[points < count]] = moves[points < count]
        offsets = np.nan_to_num(offsets[:, sources], posinf=0, neginf=0)
        return MorphTargets(offsets, None if mesh.normals is None else _turns(mesh, mesh.normals, sources, offsets))

    def morph(self, node: Node, targets: MorphTargets, weights: FloatArray) -> None:
        self.spend(DEFORMED_VERTICES, targets.vertex_count + len(targets))
        node.morph_targets, node.weights = targets, weights

    def clipped(self, track: Track, start: float, end: float) -> Track:
        """The part of a linear or stepped track between two times, of which the first becomes 0."""
        inside = slice(np.searchsorted(track.times, start, side="right"), np.searchsorted(track.times, end))
        ends = [end] if end > start else []
        times = np.concatenate([[start], track.times[inside], ends]) - start
        values = np.vstack([track(start), track.values[inside], *map(track, ends)])
        self.spend(TRACKS, 1)
        self.spend(KEYS, values.size)
        if len(times) > 2 and (values == values[0]).all():  # exporters key every bone on every frame
            times, values = times[[0, -1]], values[[0, -1]]
        return Track(track.node, track.channel, times, values, track.interpolation)

    def refuse_bare_animation(self) -> None:
        """For a file that has animation and nothing to draw. A mesh that was damaged is the better explanation."""
        raise_faults()
        raise self._file.error(
            "the file holds an animation but no mesh; export it with its model, which Mixamo calls 'With Skin'"
        )


def moved(
    matrix: FloatArray, vertices: NDArray[Any], normals: NDArray[Any] | None, faces: Indices
) -> tuple[NDArray[Any], NDArray[Any] | None, Indices]:
    """A mesh in its node's space, where its file has another. A mirror's faces are turned back outside out."""
    if np.array_equal(matrix, np.eye(4)):
        return vertices, normals, faces
    # The cofactors turn normals as the inverse transpose does, and exist for every matrix.
    cofactors = np.cross(matrix[[1, 2, 0], :3], matrix[[2, 0, 1], :3])
    sign = -1 if dots(cofactors[0], matrix[0, :3]) < 0 else 1
    return (
        turned(matrix, vertices) + matrix[:3, 3],
        None if normals is None else unit_rows(turned(sign * cofactors, normals)),
        faces[:, [0, 2, 1]] if sign < 0 else faces,
    )


def factored(poses: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray, bool]:
    """Translations, quaternions and scales, and whether they lose a shear. A mirror goes into the scale's x."""
    linear = poses[:, :3, :3]
    scales = np.sqrt((linear * linear).sum(axis=1))
    x, y, z = np.moveaxis(linear, 2, 0)
    scales[:, 0] *= np.where((x * np.cross(y, z)).sum(axis=1) < 0, -1, 1)
    turns = np.divide(linear, scales[:, None], out=np.zeros_like(linear), where=scales[:, None] != 0)
    for axis in range(3):  # of a flattened pose, which its other two axes give
        across = np.cross(turns[..., axis - 2], turns[..., axis - 1])
        turns[..., axis] = np.where(scales[:, axis, None] == 0, across, turns[..., axis])
    # One that is scaled to nothing is turned as its neighbour is.
    sound = np.flatnonzero(turns.any(axis=1).all(axis=1))
    nearest = np.searchsorted(sound, np.arange(len(turns))).clip(max=len(sound) - 1)
    turns = turns[sound[nearest]] if len(sound) else np.broadcast_to(np.eye(3), turns.shape)
    is_sheared = np.abs((turns * np.roll(turns, 1, axis=2)).sum(axis=1)).max() > 0.01
    return poses[:, :3, 3], quaternions_of(turns), scales, bool(is_sheared)


def turned(matrix: FloatArray, vectors: NDArray[Any]) -> FloatArray:
    return np.asarray(dots(matrix[:3, :3], vectors[:, None]))


def _turns(mesh: Mesh, normals: NDArray[Any], sources: Indices, offsets: NDArray[np.float32]) -> NDArray[np.float32]:
    """Offsets that turn the normals as the faces around them turn. Files seldom have their own."""
    _, groups = distinct_corners([sources, *np.ascontiguousarray(normals, np.float32).view(np.uint32).T])

    def summed(faces: Indices, corners: FloatArray) -> FloatArray:
        areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        sums = [np.bincount(groups[faces].ravel(), each.repeat(3), len(groups)) for each in areas.T]
        return np.array(sums, np.float64).T[groups]

    at_rest = summed(mesh.faces, mesh.vertices[mesh.faces])
    before = unit_rows(at_rest)
    lengths = np.copysign(norms(normals), dots(before, normals))[:, None]
    turns = np.zeros_like(offsets)
    for turn, moves in zip(turns, offsets, strict=True):
        faces = mesh.faces[np.asarray(moves.any(axis=1))[mesh.faces].any(axis=1)]
        corners = mesh.vertices[faces]
        change = summed(faces, corners + moves[faces]) - summed(faces, corners)
        turn[:] = lengths * (unit_rows(at_rest + change) - before)
    return np.nan_to_num(turns, posinf=0, neginf=0)
