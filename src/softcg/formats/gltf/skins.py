"""Skins: which nodes are a mesh's joints, and how it was bound to them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.formats.gltf.accessors import Accessors
from softcg.formats.gltf.allowance import Allowance
from softcg.formats.gltf.entry import Entry
from softcg.formats.gltf.meshes import MAX_REPEATED_DEFORMATIONS, NO_JOINT, Model
from softcg.geometry.vectors import FloatArray
from softcg.scene.deformation import Skin
from softcg.scene.node import Node


class Skins:
    def __init__(self, accessors: Accessors, nodes: Mapping[Entry, Node]) -> None:
        self._accessors = accessors
        self._nodes = nodes
        self._skins: dict[object, Skin] = {}
        self._weights = Allowance(accessors.buffers, MAX_REPEATED_DEFORMATIONS, "joint weights")

    def read(self, node: Entry, model: Model) -> Skin | None:
        """None after a warning."""
        skin = node.follow("skin", "skins")
        joints = skin.follow_each("joints", "nodes")
        self._weights.spend(node, len(joints))
        if model.influences is None:
            node.warn("has a skin, which is left out because its mesh has no JOINTS_0")
            return None
        if absent := [joint for joint in joints if joint not in self._nodes]:
            node.warn(f"has a skin, which is left out because the joint {absent[0].place} is not in the scene")
            return None
        if (skin, model.mesh) in self._skins:
            return self._skins[skin, model.mesh]
        indices, weights = model.influences
        self._weights.spend(node, weights.size)
        ids, matrices = [self._nodes[joint].id for joint in joints], self._joint_from_model(skin, len(joints))
        with node.blamed():
            if (indices[:, 0] == NO_JOINT).any():
                return _with_rigid_parts(self._nodes[node], ids, matrices, indices, weights)
            self._skins[skin, model.mesh] = Skin(ids, matrices, indices, weights)
        return self._skins[skin, model.mesh]

    def _joint_from_model(self, skin: Entry, count: int) -> FloatArray:
        accessor = skin.follow_optional("inverseBindMatrices", "accessors")
        if accessor is None:
            return np.broadcast_to(np.eye(4), (count, 4, 4))
        columns = self._accessors.finite(accessor, "MAT4")
        if len(columns) < count:
            raise skin.error(f"has {count} joints, but {accessor.place} has {len(columns)} matrices")
        matrices = columns[:count].reshape(-1, 4, 4).swapaxes(1, 2).astype(np.float64)
        matrices[:, 3] = (0, 0, 0, 1)  # but for the exporter's rounding, it is already
        return matrices


def _with_rigid_parts(
    node: Node, joints: list[int], joint_from_model: FloatArray, indices: NDArray[Any], weights: NDArray[Any]
) -> Skin:
    """Primitives without joints stay with their node, so that becomes one more joint."""
    rigid = (indices == NO_JOINT) & (np.arange(indices.shape[1]) == 0)
    matrices = np.concatenate([joint_from_model, [np.eye(4)]])
    return Skin([*joints, node.id], matrices, np.where(rigid, len(joints), indices), weights + rigid)
