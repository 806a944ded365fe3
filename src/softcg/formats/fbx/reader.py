"""An FBX file as a scene."""

import math
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import cache
from typing import cast

import numpy as np

from softcg.formats import isolation
from softcg.formats.allowance import CORNERS, DEFORMATIONS, KEYS
from softcg.formats.decoding import decode
from softcg.formats.fbx.importer import Keys, RawChannel, RawClip, RawNode, RawScene, import_scene, import_ufbx
from softcg.formats.fbx.materials import FbxMaterials
from softcg.formats.fbx.mending import BINARY_MAGIC
from softcg.formats.fbx.meshes import MeshUse, read_mesh
from softcg.formats.model_file import ModelFile
from softcg.formats.ragged import Indices
from softcg.formats.rigging import Pulls, Rigging, Shape, turned
from softcg.formats.salvage import blaming, leaving_out, note_fault, salvaging
from softcg.geometry.factors import Factors
from softcg.geometry.mesh import Mesh
from softcg.geometry.quaternions import from_quaternion
from softcg.geometry.space import Space, Up, unit_of
from softcg.geometry.vectors import FloatArray
from softcg.scene.clips import Track
from softcg.scene.deformation import MorphTargets
from softcg.scene.material import Material
from softcg.scene.node import Node
from softcg.scene.scene import Scene

_AXES: tuple[Up, ...] = ("x", "-x", "y", "-y", "z", "-z", "y")


@salvaging
def read(file: ModelFile) -> Scene:
    import_ufbx()  # so that a missing extra is reported as such
    data = file.read_bytes()
    if not data.startswith(BINARY_MAGIC):
        data = re.sub(rb"\r\n?", b"\n", decode(data))
        if b"FBXHeaderExtension" not in data[:4096]:
            raise file.error("this is not an FBX file: it has neither the binary nor the text header")
    raw, _ = isolation.convert(file, "ufbx", import_scene, data)
    for problem, remedy in raw.faults:
        note_fault(file.error(problem), remedy)
    return _Builder(file, raw).build()


class _Builder:
    def __init__(self, file: ModelFile, raw: RawScene) -> None:
        self._file = file
        self._raw = raw
        self._materials = FbxMaterials(file, raw)
        self._rigging = Rigging(file)
        self._plain = Material()
        self._mesh, self._targets = cache(self._read_mesh), cache(self._read_targets)
        self._nodes: dict[int, Node] = {}
        self._by_element = {node.id: index for index, node in enumerate(raw.nodes)}
        self._uses: dict[int, MeshUse] = {}
        self._seen: set[int] = set()
        self._morphing: list[tuple[Node, list[RawChannel]]] = []
        millimetres, self._unit_scale = 10 * raw.centimetres, 1.0
        if 0 < millimetres < math.inf and not unit_of(millimetres):  # such as feet, which become metres
            millimetres, self._unit_scale = 1000, millimetres / 1000
        self._scene = Scene()
        self._scene.space = Space(_AXES[raw.up], unit_of(millimetres), is_nominal=True)

    def build(self) -> Scene:
        waiting: list[tuple[int, Node | None]] = [(top, None) for top in self._raw.nodes[0].children[::-1]]
        while waiting:
            index, parent = waiting.pop()
            with leaving_out("the node, with all below it,"), self._blaming("node", self._raw.nodes[index].name):
                node = self._nodes[index] = self._add(index, parent)
                waiting += [(child, node) for child in self._raw.nodes[index].children[::-1]]
        if not self._uses and any(clip.poses or clip.properties for clip in self._raw.clips):
            self._rigging.refuse_bare_animation()
        for index, use in self._uses.items():
            with leaving_out("its skin or blend shapes"), self._blaming("node", self._raw.nodes[index].name):
                self._deform(self._nodes[index], use)
        if not any(entry.content for entry in self._scene.tree.visible()):
            for node in self._nodes.values():  # nobody exports an invisible model
                node.visible = True
        for clip in self._raw.clips:
            with leaving_out("the clip"), self._blaming("clip", clip.name):
                tracks = [self._rigging.clipped(track, clip.start, clip.end) for track in self._tracks(clip)]
                if not all(map(self._is_idle, tracks)):  # exporters add a take to models that stand still
                    self._scene.add_clip(tracks, clip.name or None)
        return self._scene

    def _blaming(self, kind: str, name: str) -> AbstractContextManager[None]:
        return blaming(lambda problem: self._file.error(f"the {kind} '{name}' {problem}"))

    def _add(self, index: int, parent: Node | None) -> Node:
        raw, mesh, materials, use = self._raw.nodes[index], None, None, None
        if raw.mesh is not None:
            names = [name for name, _ in self._raw.meshes[raw.mesh].uvs]
            uv_sets = self._materials.uv_sets(raw.materials, names)
            kept = [names[each] for each in uv_sets]
            materials = [self._materials.get(each, kept) for each in raw.materials] or [self._plain]
            has_colors = self._raw.meshes[raw.mesh].colors is not None
            is_textured = tuple(has_colors and each.texture is not None for each in materials)
            has_maps = any(self._raw.materials[each].maps for each in raw.materials)
            use = MeshUse(raw.mesh, raw.node_from_mesh.tobytes(), uv_sets, is_textured, has_maps)
            mesh = (self._mesh(use) or (None,))[0]
        scale = self._unit_scale if parent is None else 1
        factors = Factors(scale * raw.translation, from_quaternion(raw.rotation)[:3, :3], scale * raw.scale)
        node = self._scene.add(mesh, materials if mesh else None, factors.matrix(), raw.name or None, parent)
        self._scene.tree.rig.factors[node.id] = factors
        node.visible = raw.visible or not self._can_hide(raw)
        if mesh and use:
            self._uses[index] = use
        return node

    def _can_hide(self, raw: RawNode) -> bool:
        """In Blender a hidden parent, such as an armature, leaves its children in view."""
        return not (self._materials.is_blenders and raw.children)

    def _read_mesh(self, use: MeshUse) -> tuple[Mesh, Indices] | None:
        raw = self._raw.meshes[use.mesh]
        if use.mesh in self._seen:
            self._rigging.spend(CORNERS, len(raw.corners) + len(raw.points))
        self._seen.add(use.mesh)
        return read_mesh(self._file, raw, use)

    def _read_targets(self, use: MeshUse) -> MorphTargets:
        model = self._mesh(use)
        assert model is not None
        used = [self._raw.shapes[each] for channel in self._raw.meshes[use.mesh].channels for each in channel.shapes]
        self._rigging.spend(DEFORMATIONS, sum(len(points) for points, _ in used))
        return self._rigging.morph_targets(*model, [Shape(points, turned(use.matrix, moves)) for points, moves in used])

    def _deform(self, node: Node, use: MeshUse) -> None:
        raw, model = self._raw.meshes[use.mesh], self._mesh(use)
        assert model is not None
        if raw.channels:
            weights = [_shape_weights(channel, np.array([channel.weight]))[0] for channel in raw.channels]
            self._rigging.morph(node, self._targets(use), np.concatenate(weights))
            self._morphing.append((node, raw.channels))
        if clusters := [each for each in raw.clusters if each.joint in self._nodes]:
            pulls = Pulls(
                np.concatenate([each.points for each in clusters]),
                np.arange(len(clusters)).repeat([len(each.points) for each in clusters]),
                np.concatenate([each.weights for each in clusters]),
            )
            joints, binds = [self._nodes[each.joint] for each in clusters], [each.joint_from_model for each in clusters]
            node.skin = self._rigging.skin(node, model[1], joints, np.array(binds), pulls)

    def _tracks(self, clip: RawClip) -> Iterator[Track]:
        for index, (translation, rotation, scale) in clip.poses.items():
            if node := self._nodes.get(index):
                factor = self._unit_scale if node.parent is None else 1
                yield Track(node, "translation", translation.times, factor * translation.values)
                yield Track(node, "rotation", *rotation)
                yield Track(node, "scale", scale.times, factor * scale.values)
        others: set[str] = set()
        for (element, name), keys in clip.properties.items():
            index = self._by_element.get(element, -1)
            if name == "Visibility" and index in self._nodes and self._can_hide(self._raw.nodes[index]):
                yield Track(self._nodes[index], "visible", keys.times, keys.values[:, :1] != 0, "step")
            elif index < 0 and name != "DeformPercent" and (keys.values != keys.values[:1]).any():
                others.add(name)
        if others:
            note_fault(self._file.error(f"the file animates {', '.join(sorted(others))}"), "that is left out")
        for node, channels in self._morphing:
            self._rigging.spend(KEYS, len(channels))
            sliders = [clip.properties.get((channel.id, "DeformPercent")) for channel in channels]
            if any(sliders):
                yield self._weights_track(node, channels, sliders)

    def _is_idle(self, track: Track) -> bool:
        node = cast(Node, track.node)
        rest = self._scene.tree.rig.factors[node.id] if track.channel in Factors._fields else node
        first = from_quaternion(track.values[0])[:3, :3] if track.channel == "rotation" else track.values[0]
        is_still = np.allclose(track.values, track.values[0], rtol=0, atol=1e-6)
        return is_still and np.allclose(first, getattr(rest, track.channel), atol=1e-6)

    def _weights_track(self, node: Node, channels: list[RawChannel], sliders: list[Keys | None]) -> Track:
        """One track holds all of a node's weights, so it has the keys of every channel."""
        curves = [
            Keys(np.zeros(1), np.array([channel.weight])) if keys is None else Keys(keys.times, keys.values[:, 0] / 100)
            for channel, keys in zip(channels, sliders, strict=True)
        ]
        pairs = list(zip(channels, curves, strict=True))
        times = np.unique(np.concatenate([_bends(*pair) for pair in pairs]))
        self._rigging.spend(KEYS, len(times) * len(node.weights))
        return Track(node, "weights", times, np.hstack([_shape_weights(c, np.interp(times, *k)) for c, k in pairs]))


def _shape_weights(channel: RawChannel, sliders: FloatArray) -> FloatArray:
    """(n, shapes). Between two shapes, or one and the rest shape at 0, they are mixed. Beyond the ends that goes on."""
    stops = np.array([0, *channel.full_weights])
    order = np.argsort(stops, kind="stable")
    after = np.searchsorted(stops[order], sliders).clip(1, len(stops) - 1)
    low, high, rows = order[after - 1], order[after], np.arange(len(sliders))
    weights = np.zeros((len(sliders), len(stops)))
    weights[rows, high] = np.nan_to_num((sliders - stops[low]) / (stops[high] - stops[low]), posinf=0, neginf=0)
    weights[rows, low] = 1 - weights[rows, high]
    return weights[:, 1:]


def _bends(channel: RawChannel, curve: Keys) -> FloatArray:
    """The times of a slider's keys, and those at which it passes an in-between shape."""
    found = [curve.times]
    for stop in sorted([0, *channel.full_weights])[1:-1]:
        shares = (stop - curve.values[:-1]) / np.diff(curve.values)
        found.append((curve.times[:-1] + shares * np.diff(curve.times))[(shares > 0) & (shares < 1)])
    return np.concatenate(found)
