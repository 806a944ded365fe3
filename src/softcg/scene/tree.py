"""The scene graph: what each node holds, and how the nodes hang together.

Entries name their parents and children by id. With no cycle of references, a scene's meshes and
textures are freed the moment it is dropped, and not whenever the garbage collector next runs.

Instances are children that have no entry: they are rows in the arrays of their parent, and have the ids that follow
its own. Whoever asks for one gets a passing entry. An edit to one alone detaches it, as an entry that stays.
"""

import bisect
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from softcg import arguments
from softcg.errors import ArgumentError, ArgumentTypeError, NotFoundError
from softcg.geometry.mesh import Mesh
from softcg.geometry.portable import compose
from softcg.geometry.space import UNKNOWN
from softcg.geometry.splats import Splats
from softcg.geometry.vectors import FloatArray
from softcg.scene.editable import Watchers
from softcg.scene.joints import Linkage, Poses
from softcg.scene.lights import Light
from softcg.scene.material import Material
from softcg.scene.rig import Rig

_INSTANCE_NAME = re.compile(r"(?s)(.+)\[(0|[1-9][0-9]{0,9})\]")

Content = Mesh | Splats | Light | None


class PlacedSplats(NamedTuple):
    node: int
    splats: Splats
    world_from_model: FloatArray


@dataclass(slots=True, eq=False)
class InstanceArrays:
    mesh: Mesh
    transforms: FloatArray  # (n, 4, 4), parent_from_model
    tints: NDArray[np.float32] | None  # (n, 4), sRGB
    detached: set[int] = field(default_factory=set)  # the rows that are now entries, or were removed

    def attached(self) -> NDArray[np.intp]:
        return np.delete(np.arange(len(self.transforms)), list(self.detached))


@dataclass(slots=True, eq=False)
class Entry:
    content: Content
    materials: tuple[Material, ...]  # of its mesh, or of its instances
    transform: FloatArray
    name: str | None
    visible: bool = True
    label: str | None = None
    instances: InstanceArrays | None = None
    tint: NDArray[np.float32] | None = None  # of an instance
    id: int = 0
    parent: int | None = None
    children: list[int] = field(default_factory=list)
    world_from_model: FloatArray | None = None  # None until it is asked for

    @property
    def instance_ids(self) -> range:
        return range(self.id + 1, self.id + 1 + (len(self.instances.transforms) if self.instances else 0))

    def copy(self) -> "Entry":
        instances = self.instances and replace(self.instances, detached=set(self.instances.detached))
        return replace(self, instances=instances, children=list(self.children), world_from_model=None)

    def instance(self, row: int) -> "Entry":
        assert self.instances
        mesh, transforms, tints = self.instances.mesh, self.instances.transforms, self.instances.tints
        name, tint = self.name and f"{self.name}[{row}]", None if tints is None else tints[row].copy()
        return Entry(
            mesh, self.materials, transforms[row].copy(), name, tint=tint, id=self.id + 1 + row, parent=self.id
        )

    def attached_instances(self) -> Iterator["Entry"]:
        return map(self.instance, self.instances.attached().tolist() if self.instances else ())


class Tree:
    def __init__(self) -> None:
        self.entries: dict[int, Entry] = {}
        self.rig = Rig()
        self.linkage = Linkage()
        self.space = UNKNOWN  # the scene's, kept here too for its nodes
        self.last_id = 0
        self.version = 0  # counts edits
        # The ids of the nodes that have moved, and taken all below along; and of those that draw something else.
        self.moves, self.changes = Watchers[int](), Watchers[int]()
        self.with_splats: set[int] = set()  # the ids of such entries, so that a frame need not look at all
        self._instanced: list[int] = []  # the ids of the entries that have instances, in order
        self._by_name: dict[str, set[int]] = {}
        self.__setstate__({})

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name not in ("derived", "handles")}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self.derived: dict[str, Any] = {}  # what was worked out from the tree, none of which may refer back to it
        self.handles: WeakValueDictionary[int, Any] = WeakValueDictionary()  # one Node for each id, while it is held

    def __len__(self) -> int:
        arrays = (self.entries[each].instances for each in self._instanced)
        return len(self.entries) + sum(len(each.transforms) - len(each.detached) for each in arrays if each)

    def insert(self, entry: Entry, parent: Entry | None) -> Entry:
        """It gets the next id, unless it has one."""
        entry.id = entry.id or self.last_id + 1
        self.last_id = max(self.last_id, entry.instance_ids.stop - 1)
        entry.parent = None if parent is None else parent.id
        self.entries[entry.id] = entry
        if parent is not None:
            parent.children.append(entry.id)
        if entry.instances:
            bisect.insort(self._instanced, entry.id)
        if isinstance(entry.content, Splats):
            self.with_splats.add(entry.id)
        self.rename(entry, entry.name)
        self.changed([entry.id])
        return entry

    def detach(self, entry: Entry) -> Entry:
        """The entry, fit to be edited: an instance leaves its parent's arrays."""
        if entry.id not in self.entries and (parent := self.owner_of(entry.id)) and parent.instances:
            parent.instances.detached.add(entry.id - parent.id - 1)
            self.insert(entry, parent)
        return entry

    def remove(self, top: Entry) -> None:
        doomed = {entry.id for entry in self.subtree(top)}
        self.rig.forget(doomed)
        self.attach(top, None)
        for node in doomed:
            self._forget_name(entry := self.entries.pop(node))
            self.linkage.remove(node)
            if entry.instances:
                self._instanced.remove(node)
        self.with_splats -= doomed
        self.changed(doomed)
        for memo in ("still", "deformed", "worlds"):  # which would keep their meshes alive
            self.derived.pop(memo, None)

    def attach(self, entry: Entry, parent: Entry | None) -> None:
        if entry.parent is not None:
            self.entries[entry.parent].children.remove(entry.id)
        entry.parent = None if parent is None else parent.id
        if parent is not None:
            parent.children.append(entry.id)
        self._forget_poses(entry)
        self.changed(self.ids_below([entry.id]))  # the new parent may be hidden

    def rename(self, entry: Entry, name: str | None) -> None:
        self._forget_name(entry)
        entry.name = name
        if name is not None:
            self._by_name.setdefault(name, set()).add(entry.id)
        self.version += 1

    def changed(self, nodes: Collection[int]) -> None:
        """Call this after the edit; see `Dirty`."""
        self.version += 1
        self.changes.mark(nodes)

    def pose(self, transforms: Poses) -> None:
        """Give some entries new transforms."""
        for node, transform in transforms.items():
            self.entries[node].transform = transform
            self._forget_poses(self.entries[node])
        self.version += 1
        self.moves.mark(transforms)

    def subtree(self, top: Entry) -> Iterator[Entry]:
        """An entry and all entries below it, parents first."""
        waiting = [top]
        while waiting:
            entry = waiting.pop()
            yield entry
            waiting.extend(self.entries[child] for child in reversed(entry.children))

    def ids_below(self, tops: Iterable[int]) -> set[int]:
        """Those of some ids that have entries, and of all entries below them."""
        found, waiting = set(), list(tops)
        while waiting:
            if (node := waiting.pop()) not in found and (entry := self.entries.get(node)):
                found.add(node)
                waiting += entry.children
        return found

    def children(self, entry: Entry) -> list[Entry]:
        """With instances, which come first."""
        children = [*entry.attached_instances(), *map(self.entries.__getitem__, entry.children)]
        return sorted(children, key=lambda child: child.id if child.id in entry.instance_ids else self.last_id + 1)

    def with_instances(self, entries: Collection[Entry]) -> list[Entry]:
        """In order of id."""
        instances = [each for entry in entries if entry.instances for each in entry.attached_instances()]
        return sorted([*entries, *instances], key=lambda entry: entry.id)

    def meshes(self) -> set[Mesh]:
        """Of hidden nodes too."""
        held = (entry.instances.mesh if entry.instances else entry.content for entry in self.entries.values())
        return {each for each in held if isinstance(each, Mesh)}

    def visible(self) -> list[Entry]:
        """The entries and instances that are drawn, in order of id."""
        hidden = self.ids_below(entry.id for entry in self.entries.values() if not entry.visible)
        return self.with_instances([entry for entry in self.entries.values() if entry.id not in hidden])

    def world_from_model(self, entry: Entry) -> FloatArray:
        chain = [entry]
        while chain[-1].world_from_model is None and (parent := chain[-1].parent) is not None:
            chain.append(self.entries[parent])
        top = chain.pop()
        pose = top.world_from_model = top.transform if top.world_from_model is None else top.world_from_model
        for below in reversed(chain):
            pose = below.world_from_model = compose(pose, below.transform)
        return arguments.read_only(pose)

    def owner_of(self, node: int) -> Entry | None:
        """The entry among whose instances an id is, or was before it was detached."""
        before = bisect.bisect_left(self._instanced, node)
        owner = self.entries[self._instanced[before - 1]] if before else None
        return owner if owner and node in owner.instance_ids else None

    def label_of(self, entry: Entry) -> str | None:
        """That of a field of instances belongs to each of them."""
        group = self.owner_of(entry.id)
        return group.label if entry.label is None and group and group.id == entry.parent else entry.label

    def get(self, node: int) -> Entry | None:
        if node in self.entries:
            return self.entries[node]
        owner = self.owner_of(node)
        is_attached = owner and owner.instances and node - owner.id - 1 not in owner.instances.detached
        return owner.instance(node - owner.id - 1) if owner and is_attached else None

    def find(self, key: object) -> list[Entry]:
        """The entry with an id, or all those with a name. The instances of "tree" are "tree[0]", "tree[1]", ..."""
        if isinstance(key, int | np.integer):
            return [entry] if (entry := self.get(int(key))) else []
        if not isinstance(key, str):
            raise ArgumentTypeError(f"a node is found by its name or id, not by {key!r}")
        ids = set(self._by_name.get(key, ()))
        if numbered := _INSTANCE_NAME.fullmatch(key):
            ids |= {owner + 1 + int(numbered[2]) for owner in self._by_name.get(numbered[1], ())}
        return [entry for entry in map(self.get, sorted(ids)) if entry and entry.name == key]

    def find_one(self, key: object, among: Collection[int] | None = None) -> Entry:
        found = [entry for entry in self.find(key) if among is None or entry.id in among or entry.parent in among]
        if len(found) > 1:
            ids = ", ".join(str(entry.id) for entry in found[:10])
            raise ArgumentError(f"{len(found)} nodes are named {key!r}; choose one by its id: {ids}")
        if not found:
            names = [entry.name for entry in self.entries.values() if among is None or entry.id in among]
            hint = arguments.suggestion(key, names) if isinstance(key, str) else ""
            raise NotFoundError(f"{'the' if among is None else 'this part of the'} scene has no node {key!r}{hint}")
        return found[0]

    def bare_copy(self) -> "Tree":
        """The same nodes and cameras, with no clips, skins, morph targets or joints."""
        copy = Tree()
        copy.entries = {node: entry.copy() for node, entry in self.entries.items()}
        copy.last_id, copy.space, copy.rig.mounts = self.last_id, self.space, list(self.rig.mounts)
        copy._instanced, copy.with_splats = list(self._instanced), set(self.with_splats)
        copy._by_name = {name: set(ids) for name, ids in self._by_name.items()}
        return copy

    def _forget_name(self, entry: Entry) -> None:
        if entry.name in self._by_name:
            self._by_name[entry.name].discard(entry.id)
            if not self._by_name[entry.name]:
                del self._by_name[entry.name]

    def _forget_poses(self, top: Entry) -> None:
        """Below an entry whose pose is not known, none is."""
        waiting = [top]
        while waiting:
            if (entry := waiting.pop()).world_from_model is not None:
                entry.world_from_model = None
                waiting += map(self.entries.__getitem__, entry.children)
