"""A Scene as flat arrays, which are all that the engines see of it. An edit rewrites only the rows that it touches.

The tree marks the nodes that are edited, and materials and lights mark themselves. `borrow` takes those marks before
each frame. A pose of a clip marks the nodes that it moves, and those that the last one moved. It marks the
materials and lights that it sets in the same way, and copies stand in for them.
"""

import copy
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.geometry.mesh import Mesh
from softcg.renderscene import ground
from softcg.renderscene.draw_table import DrawTable, as_bytes, ragged
from softcg.renderscene.materials import MaterialTable, Usage
from softcg.renderscene.meshes import PackedMesh, linear_rows, packed_mesh
from softcg.renderscene.tables import (
    BACK,
    DRAW,
    FRONT,
    GROUND,
    LINES,
    NO_DRAWS,
    NO_MAP_READ,
    PART,
    POINTS,
    TRIANGLES,
    DrawList,
    RowPool,
)
from softcg.scene.editable import Dirty, watch
from softcg.scene.environment import Environment
from softcg.scene.lights import Light
from softcg.scene.material import PLAIN, Material
from softcg.scene.posing import Pose, swept_points
from softcg.scene.scene import Scene
from softcg.scene.tree import Entry, Tree

# A second set of arrays that has waited for this many frames is dropped, with whatever old meshes it holds.
MOST_IDLE_FRAMES = 200

# What only some frames need of a mesh, and is worked out for the first that does.
NORMALS, PLANES = 1, 2


class Needs(NamedTuple):
    of_meshes: int = 0
    last_map: int = NO_MAP_READ
    threads: int = 1  # to prepare those with


_NOTHING = Needs()

UNTINTED, TINTED, TRANSLUCENT = range(3)

PosedLights = list[tuple[Light, Sequence[Sequence[float]]]]  # each with its world_from_model


@dataclass(slots=True)
class _Watched:
    """A material or a light that nodes hold."""

    stand_in: Any  # PLAIN for a material that equals it, so that all share their rows; a copy if animated, or a light
    in_draws: object  # those of a material's fields that bear on DRAW or PART, and not only on MATERIAL
    nodes: set[int] = field(default_factory=set)


class _Holding(NamedTuple):
    """What one entry keeps in the tables."""

    watched: tuple[Material | Light, ...]
    mesh: Mesh | None
    usages: list[Usage]
    end_id: int  # beyond those of its instances


class _Copies(NamedTuple):
    """Nodes or instances, each of which draws a run of templates. A row for each."""

    ids: Any
    tints: Any
    first_template: Any
    templates: Any


class RenderScene:
    """Get one from `borrow`. Any number of threads may read it until it is given back."""

    environment: Environment | None
    up: str

    def __init__(self, tree: Tree) -> None:
        self.draw_list = NO_DRAWS
        self.bounds = [[0.0] * 3] * 2  # the low and the high corner of a box around all draws
        self.lights: PosedLights = []
        self.meshes: list[Mesh] = []  # that of each row of `draw_list.parts`
        self.last_used = 0
        self.features = 0  # that a variant of a shader should have
        self.attribute_names: Counter[str] = Counter()
        # What an engine works out from the draws and their poses, such as a BVH. It is emptied when they change.
        self.derived: dict[object, Any] = {}

        self._draws, self._materials, self._parts = DrawTable(), MaterialTable(), RowPool(PART)
        self._holdings: dict[int, _Holding] = {}
        self._lights: dict[int, tuple[Light, list[list[float]]]] = {}
        self._watched: dict[Material | Light, _Watched] = {}
        self._mesh_rows: dict[Mesh, range] = {}
        self._mesh_users: Counter[Mesh] = Counter()
        self._damaged: set[Mesh] = set()
        self._needs = 0
        self._moment: tuple[object, ...] = ()  # what the last pose was
        self._posed: tuple[set[int], dict[int, bool], dict[int, Mesh]] = set(), {}, {}  # and what it overrode
        self._properties: dict[Any, Any] = {}

        self._moved, self._changed, self._edited = Dirty[int](), Dirty[int](), Dirty[Material | Light]()
        tree.moves.add(self._moved)
        tree.changes.add(self._changed)
        self._changed.marks.update(list(tree.entries))

        # The ground has the first part and the first material.
        self._hold_mesh(ground.SQUARE)
        material = self._materials.materials.rows[self._materials.materials.take(1).start]
        material["alpha_mode"], material["alpha"] = GROUND, ground.DARKEST

    @property
    def is_empty(self) -> bool:
        meshes = (mesh for mesh in self._mesh_rows if mesh is not ground.SQUARE)
        return not self._draws.count or not any(len(mesh.drawn_vertices) for mesh in meshes)

    @property
    def light_nodes(self) -> list[int]:
        """The id of each of `lights`."""
        return sorted(self._lights)

    @property
    def packed_meshes(self) -> list[tuple[PackedMesh, range]]:
        """Each with its rows of `draw_list.parts`."""
        return [(packed_mesh(mesh), rows) for mesh, rows in self._mesh_rows.items()]

    def with_ground(self, pose: Pose) -> DrawList:
        """The draws, and a ground that lies under all of a clip's motion. Splats cast no shadow, and do not count."""
        key = (self.up, pose.clips, pose.version if pose.clips else 0)  # a node that is hidden now may show later
        if self.derived.get(GROUND, (None,))[0] != key:
            points = (
                swept_points(pose.tree, pose.clips, with_splats=False) if pose.clips else pose.bounds(with_splats=False)
            )
            world_from_model = ground.world_from_ground(np.array([points.min(axis=0), points.max(axis=0)]), self.up)
            self._draws.put_ground((0, 0, FRONT, 0.0, 0.0, 0, 1.0), world_from_model, self._parts.rows)
            self.derived = {GROUND: (key, self._list(self._draws.count + 1))}
        draws: DrawList = self.derived[GROUND][1]
        return draws

    def omissions(self, tree: Tree, *, of_textures: bool = True) -> list[str]:
        """What is left out of pictures, each under the first node that it concerns."""
        if not (self._materials.with_omissions or self._damaged):
            return []
        found = [
            ("material", [row.index], row.omissions) for row in self._materials.with_omissions.values() if of_textures
        ]
        for mesh in self._damaged:
            count = f"{packed_mesh(mesh).undrawable} {'triangle' if len(mesh.faces) else 'primitive'}(s)"
            found.append(("part", list(self._mesh_rows[mesh]), [f"{count} with NaN or infinite corners are left out"]))
        draws, named = self.draw_list.draws, []
        for column, rows, messages in found:
            for node in np.sort(draws["instance"][np.isin(draws[column], rows)])[:1].tolist():
                entry = tree.get(node)
                named += [(node, f"node {(entry and entry.name) or node!r}: {each}") for each in messages]
        return [message for _, message in sorted(named, key=lambda pair: pair[0])]

    def update(self, pose: Pose, needs: Needs) -> None:
        moved, changed = self._moved.take(), self._changed.take()
        if pose.version != pose.tree.version:  # an edit has raced it
            pose.forget_places()
        tables = self._materials.materials.used, self._materials.textures.used
        self._follow(pose, moved, changed)
        self._materials.threads = needs.threads
        unread = self._materials.read_up_to(needs.last_map)
        were_edited = self._edited.take().union(unread, self._follow_properties(pose, everything=bool(unread)))
        for edited in were_edited:
            changed |= self._reread(pose, edited)
        if needs.of_meshes & ~self._needs:
            self._needs |= needs.of_meshes
            for mesh in self._mesh_rows:
                self._write_parts(mesh)

        if not (moved or changed or were_edited):
            return

        moved = pose.tree.ids_below(moved)
        changed |= moved & self._lights.keys()
        with np.errstate(over="ignore", invalid="ignore"):  # a render refuses bounds that overflow
            have_changed = bool(changed) and self._rewrite(pose, changed)
            have_moved = self._place(pose, moved | changed)
        if have_changed or tables != (self._materials.materials.used, self._materials.textures.used):
            self.draw_list, self.derived = self._list(self._draws.count), {}
        if have_changed or were_edited:
            self.features = self._materials.features
        if have_changed or have_moved:
            self.bounds, self.derived = self._draws.bounds(), {}

    def _place(self, pose: Pose, nodes: set[int]) -> bool:
        """Write the poses of some nodes, and of their instances. Returns whether any has a draw."""
        singles, has_instances = [], False
        for node in (waiting := list(nodes)):
            holding, entry = self._holdings.get(node), pose.tree.entries.get(node)
            if holding and holding.mesh and entry and entry.instances:
                transforms, has_instances = entry.instances.transforms, True
                self._draws.place_instances(entry.instance_ids, pose.place(entry)[0], transforms, self._parts.rows)
                waiting += [node + 1 + row for row in entry.instances.detached]  # whose rows lie among those
            elif holding and holding.mesh and entry:
                singles.append(entry)
        if singles:
            self._draws.place_nodes(pose.lineage(singles), self._parts.rows)
        return has_instances or bool(singles)

    def _follow(self, pose: Pose, moved: set[int], changed: set[int]) -> None:
        """Mark what differs between the last pose and this one."""
        tree, (were_moved, were_visible, earlier_meshes) = pose.tree, self._posed
        if not (pose.clips or pose.meshes or were_moved or were_visible or earlier_meshes):
            return

        if (moment := (pose.clips, pose.time, pose.version)) != self._moment:
            moved |= were_moved | pose.transforms.keys()
        changed |= tree.ids_below(node for node, _ in were_visible.items() ^ pose.visible.items())
        changed |= {node for node, _ in earlier_meshes.items() ^ pose.meshes.items()}
        self._moment, self._posed = moment, (set(pose.transforms), pose.visible, pose.meshes)

    def _follow_properties(self, pose: Pose, everything: bool) -> list[Any]:
        """The materials and lights in which this pose sets other values than the last."""
        earlier, self._properties = self._properties, pose.properties
        subjects = earlier | pose.properties
        return [each for each in subjects if everything or earlier.get(each) != pose.properties.get(each)]

    def _reread(self, pose: Pose, edited: Material | Light) -> set[int]:
        """Returns the nodes whose draws or lights must be written again."""
        if (known := self._watched.get(edited)) is None:
            return set()
        if isinstance(edited, Light):
            known.stand_in = copy.copy(pose.animated(edited))
            return known.nodes
        before, shown = (known.stand_in, known.in_draws), pose.animated(edited)
        if shown is not edited and known.stand_in not in (edited, PLAIN):  # the last copy keeps its rows and draws
            vars(known.stand_in).update(vars(shown))
            shown = known.stand_in
        known.stand_in, known.in_draws = shown, _in_draws(shown)
        is_resorted = self._materials.rewrite(shown)
        return known.nodes if is_resorted or before != (shown, known.in_draws) else set()

    def _rewrite(self, pose: Pose, nodes: set[int]) -> bool:
        """Replace all that some nodes have in the tables, but their poses. Returns whether any mesh is concerned."""
        tree = pose.tree
        for node in list(nodes):  # the rows of detached instances lie among those of their former parent
            entry, holding = tree.entries.get(node), self._holdings.get(node)
            if entry and entry.instances:
                nodes.update(node + 1 + row for row in entry.instances.detached)
            elif holding and holding.end_id > node + 1:
                nodes.update(each for each in self._holdings if node < each < holding.end_id)
        old = {node: self._holdings.pop(node, None) for node in nodes}
        ends = [holding.end_id if holding else node + 1 for node, holding in old.items()]
        doomed = self._draws.rows_of(np.array(list(old)), np.array(ends))
        for node, holding in old.items():
            for each in holding.watched if holding else ():
                self._watched[each].nodes.discard(node)

        had_lights = [self._lights.pop(node) for node in nodes & self._lights.keys()]
        entries = [tree.entries[node] for node in sorted(nodes) if node in tree.entries]
        draws, alpha_modes = self._hold(pose, [entry for entry in entries if pose.place(entry)[1]])
        if had_lights or len(self._lights) != len(self.lights):
            self.lights = [self._lights[node] for node in self.light_nodes]
        # Only now, so that whatever is held again keeps its rows.
        for holding in filter(None, old.values()):
            self._release(holding)
        if len(doomed) or len(draws):
            self._draws.replace(doomed, draws, alpha_modes, self._parts.rows)
        return any(holding and holding.mesh for holding in (*old.values(), *map(self._holdings.get, nodes))) or bool(
            len(doomed)
        )

    def _hold(self, pose: Pose, entries: list[Entry]) -> tuple[NDArray[Any], NDArray[np.int64]]:
        """The draws of some entries, and their alpha modes.

        Those that share a mesh and materials share a run of templates, one for each part of the mesh.
        """
        templates: list[tuple[Any, ...]] = []
        alpha_modes: list[int] = []
        runs: dict[tuple[object, ...], tuple[int, list[Usage]]] = {}

        def run_for(mesh: Mesh, materials: list[Material], tint: int, held: list[Usage]) -> tuple[int, int]:
            if is_new := (key := (mesh, tint, *materials)) not in runs:
                runs[key] = len(templates), _usages(mesh, materials, tint)
            first, usages = runs[key]
            rows = [self._materials.hold(usage) for usage in usages]
            if is_new:
                if any(usage.material.anisotropy_strength for usage in usages):
                    packed_mesh(mesh).prepare_tangents(mesh)
                    self._write_parts(mesh)
                alpha_modes.extend(row.alpha_mode for row in rows)
                for index, part, usage, row in zip(
                    self._mesh_rows[mesh], packed_mesh(mesh).parts, usages, rows, strict=True
                ):
                    sides, line_width, point_size, extent, _ = _in_draws(usage.material)
                    extent = extent or (0.0 if point_size else packed_mesh(mesh).point_extent(part))
                    width = line_width if part.kind == LINES else point_size
                    templates.append((index, row.index, sides, width, extent if part.kind == POINTS else 0.0, 0, 1.0))
            held += usages
            return first, len(usages)

        singles, groups = [], []
        for entry in entries:
            content = pose.content(entry)
            mesh = entry.instances.mesh if entry.instances else content if isinstance(content, Mesh) else None
            light = (content,) if isinstance(content, Light) else ()
            if mesh is None and not light:
                continue
            holding = self._holdings[entry.id] = _Holding((*entry.materials, *light), mesh, [], entry.instance_ids.stop)
            stand_ins = [self._watch(pose, each, entry.id) for each in holding.watched]
            if light:
                self._lights[entry.id] = stand_ins.pop(), pose.place(entry)[0].tolist()
            if mesh is None:
                continue
            self._hold_mesh(mesh)
            if entry.instances:
                for kind, *rows in _instances_by_tint(entry):
                    run = run_for(mesh, stand_ins, kind, holding.usages)
                    groups.append(_Copies(*rows, *(np.broadcast_to(each, len(rows[0])) for each in run)))
            else:
                kind = UNTINTED if entry.tint is None else TRANSLUCENT if entry.tint[3] < 1 else TINTED
                tint = _WHITE if entry.tint is None else linear_rows(entry.tint[None])[0]
                singles.append((entry.id, tint, *run_for(mesh, stand_ins, kind, holding.usages)))
        if singles:
            groups.append(_Copies(*map(np.array, zip(*singles, strict=True))))
        draws, chosen = _expand(groups, np.array(templates, DRAW))
        return draws, np.array(alpha_modes, np.int64)[chosen]

    def _watch(self, pose: Pose, held: Material | Light, node: int) -> Any:
        if held not in self._watched:
            watch(held, self._edited)  # before it is read
            if isinstance(shown := pose.animated(held), Light):
                self._watched[held] = _Watched(copy.copy(shown), None)
            else:
                self._watched[held] = _Watched(PLAIN if vars(shown) == vars(PLAIN) else shown, _in_draws(shown))
        self._watched[held].nodes.add(node)
        return self._watched[held].stand_in

    def _hold_mesh(self, mesh: Mesh) -> None:
        self._mesh_users[mesh] += 1
        if mesh not in self._mesh_rows:
            rows = self._mesh_rows[mesh] = self._parts.take(len(packed_mesh(mesh).parts))
            self.meshes[rows.start : rows.stop] = [mesh] * len(rows)
            self._write_parts(mesh)
            self.attribute_names.update(mesh.attributes.keys())
            if packed_mesh(mesh).undrawable:
                self._damaged.add(mesh)

    def _write_parts(self, mesh: Mesh) -> None:
        packed = packed_mesh(mesh)
        if self._needs & NORMALS and mesh is not ground.SQUARE:
            packed.prepare_normals(mesh)
        if self._needs & PLANES:
            packed.prepare_planes()
        for index, row in enumerate(self._mesh_rows[mesh]):
            self._parts.rows[row] = packed.record(index)

    def _release(self, holding: _Holding) -> None:
        for each in holding.watched:
            if each in self._watched and not self._watched[each].nodes:
                del self._watched[each]
        for usage in holding.usages:
            self._materials.release(usage)
        if mesh := holding.mesh:
            self._mesh_users[mesh] -= 1
            if not self._mesh_users[mesh]:
                del self._mesh_users[mesh]
                self._parts.give_back(rows := self._mesh_rows.pop(mesh))
                self.meshes[rows.start : rows.stop] = [ground.SQUARE] * len(rows)
                self.attribute_names -= Counter(mesh.attributes.keys())
                self._damaged.discard(mesh)

    def _list(self, count: int) -> DrawList:
        table, pools = self._draws, (self._parts, self._materials.materials, self._materials.textures)
        numbering = table.first_id[: count + 1], table.first_meshlet[: count + 1]
        rows = (pool.rows[: pool.used] for pool in pools)
        columns: Any = (table.draws[:count], table.world_from_model[:count], *numbering, *rows)
        return DrawList._make((*columns, *table.first_ids_by_alpha_mode()))


@contextmanager
def borrow(scene: Scene, pose: Pose, needs: Needs = _NOTHING) -> Iterator[RenderScene]:
    """A scene's arrays, up to date. Calls that overlap each get their own, so none is changed under a kernel."""
    idle: list[RenderScene] = scene.tree.derived.setdefault("render scenes", [])
    try:
        arrays = idle.pop()
    except IndexError:
        arrays = RenderScene(scene.tree)
    arrays.update(pose, needs)
    arrays.environment, arrays.up = scene.environment, scene.up
    yield arrays
    arrays.last_used = 1 + max([each.last_used for each in (*idle[-1:], arrays)])
    if idle and arrays.last_used - idle[0].last_used > MOST_IDLE_FRAMES:
        idle[:1] = []
    idle.append(arrays)  # not after an error or Ctrl-C, when a helper thread might still be reading it


_WHITE = np.ones(4, np.float32)


def _in_draws(material: Material) -> tuple[int, float, float, float, bool]:
    sides, extent = FRONT | BACK if material.double_sided else FRONT, material.point_extent or 0.0
    point_size, needs_tangents = material.point_size or (1.0 if extent else 0.0), material.anisotropy_strength > 0
    return sides, material.line_width, point_size, extent, needs_tangents


def _usages(mesh: Mesh, materials: list[Material], tint: int) -> list[Usage]:
    packed, uv_sets = packed_mesh(mesh), (mesh.uvs is not None, mesh.uvs2 is not None)
    return [
        Usage(
            materials[part.material_id if len(materials) > 1 else 0],
            uv_sets,
            has_colors=tint != UNTINTED or packed.has_colors(part),
            has_alpha=tint == TRANSLUCENT or packed.has_alpha(part),
            is_stroke=part.kind != TRIANGLES,
            is_cloud=part.is_cloud,
            can_be_lit=part.kind == TRIANGLES or packed.normals(part).rows is not None,
        )
        for part in packed.parts
    ]


def _instances_by_tint(entry: Entry) -> Iterator[tuple[int, NDArray[Any], NDArray[Any]]]:
    """Translucent instances are blended, and the others stay opaque. Gives ids and linear tints."""
    assert entry.instances
    rows = entry.instances.attached()
    if entry.instances.tints is None:
        yield UNTINTED, entry.id + 1 + rows, np.broadcast_to(_WHITE, (len(rows), 4))
        return
    is_opaque = entry.instances.tints[rows, 3] == 1
    for kind, own in ((TINTED, rows[is_opaque]), (TRANSLUCENT, rows[~is_opaque])):
        if len(own):
            yield kind, entry.id + 1 + own, linear_rows(entry.instances.tints.take(own, axis=0))


def _expand(groups: list[_Copies], templates: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """The draws, and the template of each."""
    if not groups:
        return templates, np.zeros(0, np.int64)
    copies = groups[0] if len(groups) == 1 else _Copies(*map(np.concatenate, zip(*groups, strict=True)))
    chosen, owners = ragged(copies.first_template, copies.templates)
    draws = as_bytes(templates).take(chosen).view(DRAW)
    draws["instance"], draws["tint"] = copies.ids[owners], copies.tints.take(owners, axis=0)
    return draws, chosen
