"""Animations as clips, and skins: which nodes are a mesh's joints, and how it was bound to them."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.formats.allowance import DEFORMATIONS, KEYS, TRACKS
from softcg.formats.gltf.accessors import Accessors
from softcg.formats.gltf.extensions import VISIBILITY
from softcg.formats.gltf.json_object import JsonObject
from softcg.formats.gltf.meshes import NO_JOINT, GltfMesh
from softcg.formats.gltf.nodes import factors_of_node
from softcg.formats.gltf.pointers import PropertyPointers, pointed_entry
from softcg.formats.gltf.primitives import Floats
from softcg.formats.salvage import leaving_out, note_fault
from softcg.geometry.vectors import FloatArray
from softcg.scene.clips import AnyTrack, Channel, Interpolation, PropertyTrack, Setter, Subject, Track
from softcg.scene.deformation import Skin
from softcg.scene.node import Node
from softcg.scene.scene import Scene

_INTERPOLATIONS: dict[str, Interpolation] = {"STEP": "step", "LINEAR": "linear", "CUBICSPLINE": "cubic"}
_TYPES: dict[Channel, str] = {
    "translation": "VEC3",
    "rotation": "VEC4",
    "scale": "VEC3",
    "weights": "SCALAR",
    "visible": "SCALAR",
}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}
_ONE_WEIGHT = re.compile(r"weights/([0-9]{1,9})")
_LISTED_POINTERS = 5

_Pending = Callable[[JsonObject], list[AnyTrack]]  # makes a channel's tracks from its sampler


class Animations:
    """nodes: the node for each entry. shown: those that draw an entry's mesh, which may be its instances."""

    def __init__(
        self,
        accessors: Accessors,
        nodes: Mapping[JsonObject, Node],
        shown: Mapping[JsonObject, list[Node]],
        properties: PropertyPointers,
        scene: Scene,
    ) -> None:
        self._accessors = accessors
        self._nodes = nodes
        self._shown = shown
        self._properties = properties
        self._scene = scene
        self._unknown: dict[str, None] = {}  # the pointers that lead to nothing that softcg has
        self._mesh_weighted: dict[JsonObject, list[Node]] = {}  # the nodes that have their mesh's weights
        for entry, own in shown.items():
            if "weights" not in entry and own and len(own[0].weights):
                self._mesh_weighted.setdefault(entry.follow("mesh", "meshes"), []).extend(own)

    def add_clips(self, root: JsonObject) -> None:
        """An animation that changes nothing in this scene gives no clip."""
        for animation in root.sound_children("animations"):
            with leaving_out("the animation"):
                if tracks := list(self._read(animation, root)):
                    self._scene.add_clip(tracks, animation.name)
        if pointers := list(self._unknown):
            more = f" and {len(pointers) - _LISTED_POINTERS:,} more" if len(pointers) > _LISTED_POINTERS else ""
            listed = ", ".join(pointer[:200] for pointer in pointers[:_LISTED_POINTERS]) + more
            fault = root.file.error(f"KHR_animation_pointer animates {listed}, which softcg has no use for")
            note_fault(fault, "that is left out")

    def _read(self, animation: JsonObject, root: JsonObject) -> Iterator[AnyTrack]:
        samplers = animation.children("samplers")
        wanted: list[tuple[JsonObject, _Pending]] = []
        defaults: list[tuple[JsonObject, _Pending]] = []  # a mesh's weights, over which a node's own win
        for channel in animation.sound_children("channels"):
            with leaving_out("the channel"):
                target = channel.child("target")
                if extension := target.extension("KHR_animation_pointer"):
                    entry, path = pointed_entry(extension, root)
                else:
                    entry, path = target.follow_optional("node", "nodes"), target.text("path")
                    if entry is None or path not in _TYPES:  # another extension's
                        continue
                sampler = channel.pick("sampler", samplers)
                count, pending = (entry and self._plan(entry, path, sampler)) or (0, None)
                self._accessors.allowance.spend(TRACKS, count, channel.error)
                if entry and pending and count:  # or else it is another scene's
                    (defaults if entry in self._mesh_weighted else wanted).append((sampler, pending))
                elif extension and not pending:
                    self._unknown[extension.text("pointer")] = None
        for sampler, pending in defaults + wanted:  # none is made until all have been counted
            with leaving_out("the channel"):
                yield from pending(sampler)

    def _plan(self, entry: JsonObject, path: str, sampler: JsonObject) -> tuple[int, _Pending] | None:
        """How many tracks a channel needs, and what makes them. None if softcg does not have the property."""
        if not entry.place.startswith(("nodes", "meshes")):
            kind = sampler.follow("output", "accessors").choice("type", {name: name for name in _WIDTHS})
            found = self._properties.find(entry, path, _WIDTHS[kind])
            return found and (len(found[0]), partial(self._property_tracks, *found, path, kind))
        one = _ONE_WEIGHT.fullmatch(path)
        if one or path == "weights":
            moved = self._shown.get(entry) or self._mesh_weighted.get(entry, [])
            moved = moved if moved and len(moved[0].weights) else []
            return len(moved), partial(self._node_tracks, moved, "weights", int(one[1]) if one else None)
        channel = next((each for each in _TYPES if each == path.removeprefix(f"extensions/{VISIBILITY}/")), None)
        if channel is None or entry.place.startswith("meshes"):
            return None
        moved = [self._nodes[entry]] if entry in self._nodes else []
        if moved and channel != "visible":
            self._scene.tree.rig.factors[moved[0].id] = factors_of_node(entry)
        return len(moved), partial(self._node_tracks, moved, channel, None)

    def _node_tracks(
        self, nodes: list[Node], channel: Channel, morph_target: int | None, sampler: JsonObject
    ) -> list[AnyTrack]:
        width = len(nodes[0].weights) if channel == "weights" and morph_target is None else _WIDTHS[_TYPES[channel]]
        with sampler.blamed():
            keys = self._keyframes(sampler, _TYPES[channel], width)
            track = Track(nodes[0].id, channel, *keys, morph_target=morph_target)
            self._scene.tree.rig.check_track(track)
        return [track.on(each) for each in nodes]

    def _property_tracks(
        self, subjects: list[Subject], setter: Setter, path: str, kind: str, sampler: JsonObject
    ) -> list[AnyTrack]:
        with sampler.blamed():
            track = PropertyTrack(subjects[0], setter, f"/{path}", *self._keyframes(sampler, kind, _WIDTHS[kind]))
        return [track.on(each) for each in subjects]

    def _keyframes(self, sampler: JsonObject, kind: str, width: int) -> tuple[Floats, Floats, Interpolation]:
        interpolation = sampler.choice("interpolation", _INTERPOLATIONS, "LINEAR")
        times = self._accessors.finite(sampler.follow("input", "accessors"), "SCALAR")[:, 0]
        values = self._accessors.finite(sampler.follow("output", "accessors"), kind)
        self._accessors.allowance.spend(KEYS, times.size + values.size, sampler.error)
        slopes = 3 if interpolation == "cubic" else 1
        if values.size != len(times) * slopes * width:
            raise sampler.error(f"has {len(times)} times and {values.size} numbers, not {slopes * width} for each")
        keys = values.reshape(len(times), slopes, width)
        return times, keys if slopes == 3 else keys[:, 0], interpolation


class Skins:
    def __init__(self, accessors: Accessors, nodes: Mapping[JsonObject, Node]) -> None:
        self._accessors = accessors
        self._nodes = nodes
        self._skins: dict[object, Skin] = {}

    def read(self, node: JsonObject, model: GltfMesh) -> Skin | None:
        """None after a warning."""
        skin = node.follow("skin", "skins")
        joints = skin.follow_each("joints", "nodes")
        self._accessors.allowance.spend(DEFORMATIONS, len(joints), node.error)
        if model.influences is None:
            node.warn("has a skin, which is left out because its mesh has no JOINTS_0")
            return None
        if absent := [joint for joint in joints if joint not in self._nodes]:
            node.warn(f"has a skin, which is left out because the joint {absent[0].place} is not in the scene")
            return None
        if (skin, model.mesh) in self._skins:
            return self._skins[skin, model.mesh]
        indices, weights = model.influences
        self._accessors.allowance.spend(DEFORMATIONS, weights.size, node.error)
        ids, matrices = [self._nodes[joint].id for joint in joints], self._joint_from_model(skin, len(joints))
        with node.blamed():
            if (indices[:, 0] == NO_JOINT).any():
                return _with_rigid_parts(self._nodes[node], ids, matrices, indices, weights)
            self._skins[skin, model.mesh] = Skin(ids, matrices, indices, weights)
        return self._skins[skin, model.mesh]

    def _joint_from_model(self, skin: JsonObject, count: int) -> FloatArray:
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
