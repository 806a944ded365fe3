"""A scene as flat arrays. They are kept until it changes, and a moved node only replaces its own pose."""

import copy
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from softcg.errors import ArgumentError
from softcg.geometry.mesh import Mesh
from softcg.raster.clusters import CLUSTER_SIZE
from softcg.raster.draws import BACK, DRAW, FRONT, LINES, PART, TRIANGLES, DrawList
from softcg.rendering.packed_material import Usage, material_record
from softcg.rendering.packed_mesh import packed_mesh
from softcg.scene.editable import latest_edit
from softcg.scene.lights import Light
from softcg.scene.material import Material
from softcg.scene.scene import Scene
from softcg.scene.tree import Entry, Tree
from softcg.shading.surface import MATERIAL

MAX_PRIMITIVES = 2**31 - 2 * CLUSTER_SIZE  # ids are int32


class PackedScene:
    """Never changed once it is made, so any number of threads can draw it."""

    def __init__(self, tree: Tree, with_normals: bool) -> None:
        self.version = (tree.version, latest_edit())
        self.with_normals = with_normals
        self.omissions: list[str] = []  # what will be missing from pictures
        self.meshes: list[Mesh] = []  # the mesh of each part
        self._owned: list[object] = []  # whatever the tables point to

        visible = tree.visible()
        self._light_entries = [entry for entry in visible if isinstance(entry.content, Light)]
        self._draw_entries: list[Entry] = []
        self._pose_version = -1
        self._pack_draws([entry for entry in visible if isinstance(entry.content, Mesh)])
        self._update_poses(tree)

    def following_moves(self, tree: Tree) -> "PackedScene":
        if self._pose_version == tree.pose_version:
            return self
        moved = copy.copy(self)
        moved._update_poses(tree)
        return moved

    def _pack_draws(self, entries: list[Entry]) -> None:
        parts: list[tuple[Any, ...]] = []
        first_parts: dict[Mesh, int] = {}
        usages: dict[Usage, int] = {}
        # Nodes that share a mesh and its materials differ only in their ids.
        templates: dict[tuple[object, ...], list[tuple[int, int, int, float]]] = {}
        draws = []
        for entry in entries:
            mesh = entry.content
            assert isinstance(mesh, Mesh)
            if mesh not in first_parts:
                first_parts[mesh] = len(parts)
                parts += self._pack_parts(mesh, entry)
            key = (mesh, *entry.materials)
            if key not in templates:
                templates[key] = self._pack_usages(mesh, entry, first_parts[mesh], usages)
            draws += [(*template, entry.id) for template in templates[key]]
            self._draw_entries += [entry] * len(templates[key])

        draw_table, part_table = np.array(draws, DRAW), np.array(parts, PART)
        counts = part_table["count"][draw_table["part"]]
        if counts.sum() > MAX_PRIMITIVES:
            raise ArgumentError(f"the scene has {counts.sum():,} primitives; the limit is {MAX_PRIMITIVES:,}")
        self.draw_list = DrawList(
            draw_table,
            world_from_model=np.empty((len(draws), 4, 4)),
            first_id=np.concatenate([[0], np.cumsum(counts)]),
            first_cluster=np.concatenate([[0], np.cumsum(-(-counts // CLUSTER_SIZE))]),
            parts=part_table,
            materials=np.array([material_record(usage, self._owned) for usage in usages], MATERIAL),
        )
        self.is_empty = not any(len(mesh.drawn_vertices) for mesh in first_parts)
        self.attribute_names = {name for mesh in first_parts for name in mesh.attributes}
        self._boxes = np.array([_box(mesh) for mesh in self.meshes]).reshape(-1, 2, 3)[draw_table["part"]]

    def _pack_parts(self, mesh: Mesh, entry: Entry) -> list[tuple[Any, ...]]:
        packed = packed_mesh(mesh)
        if self.with_normals:
            packed.prepare_normals(mesh)
        if packed.undrawable:
            kind = "triangle" if len(mesh.faces) else "primitive"
            self.omissions.append(
                f"{_label(entry)}: {packed.undrawable} {kind}(s) with NaN or infinite corners are left out"
            )
        self._owned.append(packed)
        self.meshes += [mesh] * len(packed.parts)
        return [packed.record(index) for index in range(len(packed.parts))]

    def _pack_usages(
        self, mesh: Mesh, entry: Entry, first_part: int, usages: dict[Usage, int]
    ) -> list[tuple[int, int, int, float]]:
        packed = packed_mesh(mesh)
        templates = []
        for index, part in enumerate(packed.parts):
            material = entry.materials[part.material_id if len(entry.materials) > 1 else 0]
            can_be_lit = part.kind == TRIANGLES or packed.normals(part).rows is not None
            usage = Usage(material, mesh.uvs is not None, packed.has_colors(part), can_be_lit)
            if usage not in usages:
                usages[usage] = len(usages)
                self.omissions += [f"{_label(entry)}: {each}" for each in _shortcomings(material, mesh)]
            sides = FRONT | BACK if material.double_sided else FRONT
            width = material.line_width if part.kind == LINES else material.point_size or 0.0
            templates.append((first_part + index, usages[usage], sides, width))
        return templates

    def _update_poses(self, tree: Tree) -> None:
        seen, self._pose_version = self._pose_version, tree.pose_version
        poses = self.draw_list.world_from_model.copy()
        for index, entry in enumerate(self._draw_entries):
            if entry.pose_version > seen:
                poses[index] = tree.world_from_model(entry)
        self.draw_list = self.draw_list._replace(world_from_model=poses)
        self.lights = [
            (entry.content, tree.world_from_model(entry).tolist())
            for entry in self._light_entries
            if isinstance(entry.content, Light)
        ]
        self.bounds: list[list[float]] = _loose_bounds(poses, self._boxes).tolist()


_packed: WeakKeyDictionary[Scene, PackedScene] = WeakKeyDictionary()


def packed_scene(scene: Scene, with_normals: bool) -> PackedScene:
    known = _packed.get(scene)
    if known and known.version == (scene.tree.version, latest_edit()) and known.with_normals >= with_normals:
        packed = known.following_moves(scene.tree)
    else:
        packed = PackedScene(scene.tree, with_normals)
    if packed is not known:
        _packed[scene] = packed
    return packed


def _label(entry: Entry) -> str:
    return f"node {entry.id}" if entry.name is None else f"node {entry.name!r}"


def _shortcomings(material: Material, mesh: Mesh) -> list[str]:
    found = []
    if material.texture is not None and mesh.uvs is None:
        found.append("the texture is left out, because the mesh has no uvs")
    if material.color is not None and material.color[3] < 1:
        found.append("the material's alpha is left out: surfaces are drawn opaque")
    return found


def _box(mesh: Mesh) -> NDArray[np.float64]:
    return mesh.bounds if len(mesh.drawn_vertices) else np.zeros((2, 3))


def _loose_bounds(poses: NDArray[np.float64], boxes: NDArray[np.float64]) -> NDArray[np.float64]:
    """A box in world space around boxes in model space (Arvo, 1990)."""
    if not len(poses):
        return np.zeros((2, 3))
    low = high = poses[:, :3, 3]
    for axis in range(3):
        one, other = (poses[:, :3, axis] * boxes[:, end, axis, None] for end in (0, 1))
        low, high = low + np.minimum(one, other), high + np.maximum(one, other)
    return np.array([low.min(axis=0), high.max(axis=0)])
