"""One object in a scene: a pose, with a mesh, splats, a light, instances, or only children."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softcg import arguments
from softcg.errors import ArgumentError, ArgumentTypeError, NotFoundError, ReadOnlyError
from softcg.geometry.mesh import Mesh, check_colors
from softcg.geometry.portable import compose
from softcg.geometry.shape import Shape
from softcg.geometry.space import Space
from softcg.geometry.splats import Splats
from softcg.scene import from_trimesh
from softcg.scene.clips import NodeKey
from softcg.scene.deformation import MorphTargets, Skin
from softcg.scene.editable import Slotted
from softcg.scene.joints import Joints, JointValues
from softcg.scene.lights import Light
from softcg.scene.material import PLAIN, Material
from softcg.scene.tree import Content, Entry, InstanceArrays, Tree

Materials = Material | Sequence[Material | None]

_IDENTITY = arguments.read_only(np.eye(4))


class Node(Slotted):
    """Made by `Scene.add`. The next render sees every change to it."""

    __slots__ = ("__weakref__", "_last_seen", "_tree")

    def __init__(self, tree: Tree, entry: Entry) -> None:
        self._tree = tree
        self._last_seen = entry

    @property
    def id(self) -> int:
        """What the `instance` output shows. Ids count from 1, and are never used again."""
        return self._last_seen.id

    @property
    def name(self) -> str | None:
        return self._entry.name

    @name.setter
    def name(self, name: str | None) -> None:
        entry, new = self._own(), _check_text("name", name)
        for each in self._detached():
            if each.name == entry.instance(each.id - self.id - 1).name:
                self._tree.rename(each, new and f"{new}[{each.id - self.id - 1}]")
        self._tree.rename(entry, new)

    @property
    def label(self) -> str | None:
        """A class, such as "chair". To `softcg.vision`, a labelled node and the unlabelled below it are one object."""
        return self._entry.label

    @label.setter
    def label(self, label: str | None) -> None:
        self._own().label = _check_text("label", label)
        self._tree.changed(())  # nothing that is drawn has

    @property
    def mesh(self) -> Mesh | None:
        """Set a Mesh, a modelled shape or a trimesh geometry. One with materials of its own replaces the node's."""
        return self._entry.content if isinstance(self._entry.content, Mesh) else None

    @mesh.setter
    def mesh(self, geometry: object) -> None:
        if not is_geometry(geometry):
            raise ArgumentTypeError(f"mesh must be a Mesh or a modelled shape, not {type(geometry).__name__}")
        mesh, own = mesh_and_materials(geometry)
        if self.light is not None or self.splats is not None:
            raise ArgumentError(f"{self} holds {'a light' if self.light else 'splats'}; add the mesh as its child")
        for deformer in (self.skin, self.morph_targets):
            self._check_fit(deformer, mesh)
        with self._editing() as entry:
            if entry.instances:
                raise ReadOnlyError(f"{self} has instances, and no mesh of its own; to change theirs, set prototype")
            entry.materials = _check_materials(own or entry.materials or None, mesh)
            entry.content = mesh

    @property
    def splats(self) -> Splats | None:
        """A node that was made with splats can be given others."""
        return self._entry.content if isinstance(self._entry.content, Splats) else None

    @splats.setter
    def splats(self, splats: Splats) -> None:
        if not isinstance(splats, Splats):
            raise ArgumentTypeError(f"splats must be Splats, not {type(splats).__name__}")
        if self.splats is None:
            raise ArgumentError(f"{self} was not made with splats; add them as its child")
        with self._editing() as entry:
            entry.content = splats

    @property
    def light(self) -> Light | None:
        return self._entry.content if isinstance(self._entry.content, Light) else None

    @property
    def materials(self) -> tuple[Material, ...]:
        """One material for the whole mesh, or one for each of its `material_ids`."""
        return self._entry.materials

    @property
    def material(self) -> Material | tuple[Material, ...] | None:
        """The material, or a tuple of them where the mesh has several."""
        return self.materials[0] if len(self.materials) == 1 else self.materials or None

    @material.setter
    def material(self, material: Materials | None) -> None:
        with self._editing() as entry:
            materials = _check_materials(material, entry.instances.mesh if entry.instances else entry.content)
            for each in self._detached():
                _check_materials(materials, each.content)
            for each in (entry, *self._detached()):
                each.materials = materials

    @property
    def visible(self) -> bool:
        """False hides the node and all below it."""
        return self._entry.visible

    @visible.setter
    def visible(self, visible: bool) -> None:
        self._own().visible = arguments.flag("visible", visible)
        self._tree.changed(self._ids_below())

    @property
    def transform(self) -> NDArray[np.float64]:
        """The pose, parent_from_model. It is read-only: assign a new matrix."""
        return arguments.read_only(self._entry.transform)

    @transform.setter
    def transform(self, parent_from_model: ArrayLike) -> None:
        if self.skin and not any(below.id in self.skin.joints for below in self._tree.subtree(self._live())):
            raise ReadOnlyError(f"{self} has a skin, so only its joints place it: move those, or a node above them")
        transform = _check_transform(parent_from_model)
        self._tree.linkage.remount(self._own().id, transform)
        self._tree.pose({self.id: transform})

    def move(self, motion: ArrayLike) -> None:
        """Move in the node's own frame: `move(translation(0, 0, -1))` steps along its own -Z."""
        self.transform = compose(self.transform, _check_transform(motion))

    @property
    def world_from_model(self) -> NDArray[np.float64]:
        return self._tree.world_from_model(self._live())

    @property
    def space(self) -> Space:
        """That of the world, into which `world_from_model` leads."""
        return self._tree.space

    @property
    def children(self) -> tuple["Node", ...]:
        return tuple(node_for(self._tree, child) for child in self._tree.children(self._live()))

    @property
    def parent(self) -> "Node | None":
        """A node given a new parent keeps its `transform`, and so moves with that parent."""
        parent = self._live().parent
        return None if parent is None else node_for(self._tree, self._tree.entries[parent])

    @parent.setter
    def parent(self, parent: "Node | str | int | None") -> None:
        new = None if parent is None else entry_for(self._tree, parent)
        if any(new is below for below in self._tree.subtree(self._own())):
            raise ArgumentError(f"{parent!r} cannot be the parent of {self}: that would make a cycle")
        self._tree.attach(self._entry, new)

    @property
    def skin(self) -> Skin | None:
        return self._tree.rig.skins.get(self.id)

    @skin.setter
    def skin(self, skin: Skin | None) -> None:
        if not isinstance(skin, Skin | None):
            raise ArgumentTypeError(f"skin must be a Skin or None, not {type(skin).__name__}")
        self._check_fit(skin, self.mesh)
        with self._editing():
            if skin is None:
                self._tree.rig.skins.pop(self.id, None)
            else:
                self._tree.rig.skins[self.id] = skin.on(entry_for(self._tree, joint).id for joint in skin.joints)

    @property
    def morph_targets(self) -> MorphTargets | None:
        """Setting them sets all `weights` to 0. Once there are some, their number is fixed, as clips rely on it."""
        return self._tree.rig.morph_targets.get(self.id)

    @morph_targets.setter
    def morph_targets(self, targets: MorphTargets) -> None:
        if not isinstance(targets, MorphTargets):
            raise ArgumentTypeError(f"morph_targets must be MorphTargets, not {type(targets).__name__}")
        if len(self.weights) not in (0, len(targets)):
            raise ArgumentError(f"{self} has {len(self.weights)} morph targets, and cannot change to {len(targets)}")
        self._check_fit(targets, self.mesh)
        self._tree.rig.morph_targets[self._own().id] = targets
        self.weights = np.zeros(len(targets))

    @property
    def weights(self) -> NDArray[np.float64]:
        """How much of each morph target is mixed in, where no clip says. It is read-only: assign new ones."""
        return arguments.read_only(self._tree.rig.weights.get(self.id, np.zeros(0)))

    @weights.setter
    def weights(self, weights: ArrayLike) -> None:
        if self.morph_targets is None:
            raise ArgumentError(f"{self} has no morph targets, so it has no weights")
        with self._editing():
            self._tree.rig.weights[self.id] = arguments.array("weights", weights, (len(self.morph_targets),))

    def find(self, name: str) -> "Node":
        """The node of that name at or below this one. It tells apart the parts of two copies of one model."""
        return node_for(self._tree, self._tree.find_one(name, self._ids_below()))

    @property
    def joints(self) -> Joints:
        """As `Scene.joints`, for this node and all below it."""
        return self._tree.linkage.listing(self._ids_below())

    def set_joints(self, values: JointValues) -> None:
        """As `Scene.set_joints`, for this node and all below it."""
        self._tree.pose(self._tree.linkage.set(values, self._ids_below()))

    def __repr__(self) -> str:
        return f"<Node {self.id}>" if self.name is None else f"<Node {self.id} {self.name!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self._tree, self._live().id)

    def _check_fit(self, deformer: Skin | MorphTargets | None, mesh: Mesh | None) -> None:
        count = 0 if mesh is None else len(mesh.vertices)
        if deformer is not None and (deformer.vertex_count != count or not count):
            kind = type(deformer).__name__
            raise ArgumentError(f"{self} cannot have {kind} for {deformer.vertex_count} vertices on a mesh of {count}")

    def _ids_below(self) -> set[int]:
        return {entry.id for entry in self._tree.subtree(self._live())}

    @property
    def _entry(self) -> Entry:
        """A node that was removed still tells what it held."""
        return self._tree.get(self.id) or self._last_seen

    def _live(self) -> Entry:
        entry = self._tree.get(self.id)
        if entry is None:
            raise ReadOnlyError(f"{self} was removed from its scene")
        return entry

    def _own(self) -> Entry:
        self._last_seen = self._tree.detach(self._live())
        return self._last_seen

    def _detached(self) -> list[Entry]:
        """Those of its instances that have entries, and are still its children."""
        entry = self._entry
        children = entry.children if entry.instances and self.id in self._tree.entries else ()
        return [self._tree.entries[child] for child in children if child in entry.instance_ids]

    @contextmanager
    def _editing(self) -> Iterator[Entry]:
        yield self._own()
        self._tree.changed([self.id, *(each.id for each in self._detached())])


class Instances(Node):
    """Made by `Scene.add_instances`: a node whose children are copies of one mesh, held in arrays.

    Its `material` is that of each instance, and with a `label` each is an object of that class.
    `scene[id]` gives one instance as an ordinary node.
    """

    __slots__ = ()

    @property
    def ids(self) -> NDArray[np.int32]:
        """(n,): what the `instance` output shows for each."""
        ids = self._entry.instance_ids
        return arguments.read_only(np.arange(ids.start, ids.stop, dtype=np.int32))

    @property
    def prototype(self) -> Mesh:
        """The mesh that they share."""
        return self._arrays.mesh

    @prototype.setter
    def prototype(self, geometry: object) -> None:
        mesh, own = _check_prototype(geometry)
        with self._editing() as entry:
            entry.materials = _check_materials(own or entry.materials, mesh)
            for each in self._detached():
                if each.content is self._arrays.mesh:
                    node = node_for(self._tree, each)
                    node.material, node.mesh = None, mesh
                    node.material = entry.materials
            self._arrays.mesh = mesh

    @property
    def transforms(self) -> NDArray[np.float64]:
        """(n, 4, 4): their poses in this node. It is read-only: assign a new array of the same shape."""
        transforms, detached = self._arrays.transforms, self._detached()
        if detached:
            transforms = transforms.copy()
            transforms[[each.id - self.id - 1 for each in detached]] = [each.transform for each in detached]
        return arguments.read_only(transforms)

    @transforms.setter
    def transforms(self, transforms: ArrayLike) -> None:
        entry = self._live()
        self._arrays.transforms = _check_transforms(transforms, len(self._arrays.transforms))
        for each in self._detached():
            node_for(self._tree, each).transform = self._arrays.transforms[each.id - self.id - 1].copy()
        self._tree.pose({self.id: entry.transform})

    @property
    def colors(self) -> NDArray[np.float32] | None:
        """(n, 4): sRGB and alpha, which multiply the material's colour. Read-only: assign (n, 3 or 4), or None."""
        return None if self._arrays.tints is None else arguments.read_only(self._arrays.tints)

    @colors.setter
    def colors(self, colors: ArrayLike | None) -> None:
        with self._editing():
            tints = self._arrays.tints = check_colors("colors", colors, len(self._arrays.transforms))
            for each in self._detached():
                each.tint = None if tints is None else tints[each.id - self.id - 1].copy()

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]} with {len(self._arrays.transforms):,} instances>"

    @property
    def _arrays(self) -> InstanceArrays:
        assert self._entry.instances
        return self._entry.instances


def node_for(tree: Tree, entry: Entry) -> Node:
    node: Node = tree.handles.setdefault(entry.id, (Instances if entry.instances else Node)(tree, entry))
    return node


def _unpickled(tree: Tree, node: int) -> Node:
    return node_for(tree, tree.find_one(node))


def find_entry(tree: Tree, key: NodeKey) -> Entry:
    if not isinstance(key, Node):
        return tree.find_one(key)
    entry = tree.get(key.id) if key._tree is tree else None
    if entry is None:
        raise NotFoundError(f"{key} is not in this scene")
    return entry


def entry_for(tree: Tree, key: NodeKey) -> Entry:
    """One that may be edited, or referred to by a child, a joint, a skin or a track."""
    return tree.detach(find_entry(tree, key))


def is_geometry(value: object) -> bool:
    return isinstance(value, Mesh | Shape) or from_trimesh.is_geometry(value)


def mesh_and_materials(geometry: object) -> tuple[Mesh, Materials | None]:
    """The materials are those that it carries itself."""
    if isinstance(geometry, Mesh):
        return geometry, None
    if isinstance(geometry, Shape):
        return geometry.to_mesh(), getattr(geometry, "materials", None) or None
    return from_trimesh.convert_geometry(geometry)


def new_entry(
    content: Content,
    material: Materials | None,
    transform: ArrayLike | None,
    name: str | None,
    label: str | None,
) -> Entry:
    pose = _IDENTITY if transform is None else _check_transform(transform)
    materials = _check_materials(material, content)
    return Entry(content, materials, pose, _check_text("name", name), label=_check_text("label", label))


def copied(entry: Entry, material: Materials | None) -> Entry:
    """For another place in a tree, perhaps in another material."""
    new = entry.copy()
    new.id, new.children = 0, []
    if material and entry.materials:
        new.materials = _check_materials(material, entry.instances.mesh if entry.instances else entry.content)
    return new


def new_instances(
    geometry: object, transforms: ArrayLike, material: Materials | None, colors: ArrayLike | None, entry: Entry
) -> Entry:
    """Gives instances to a new entry."""
    (mesh, own), poses = _check_prototype(geometry), _check_transforms(transforms, None)
    entry.materials = _check_materials(own if material is None else material, mesh)
    entry.instances = InstanceArrays(mesh, poses, check_colors("colors", colors, len(poses)))
    return entry


def _check_prototype(geometry: object) -> tuple[Mesh, Materials | None]:
    if not is_geometry(geometry):
        is_model = isinstance(getattr(geometry, "tree", None), Tree)
        advice = "; give one of its nodes' `mesh` and `materials`, or copy it whole with scene.add" * is_model
        raise ArgumentTypeError(f"instances need a Mesh or a modelled shape, not {type(geometry).__name__}{advice}")
    return mesh_and_materials(geometry)


def _check_transforms(value: object, count: int | None) -> NDArray[np.float64]:
    matrices = arguments.array("transforms", value, (count, 4, 4))
    if (matrices[:, 3] != _IDENTITY[3]).any():
        worst = np.abs(matrices[:, 3] - _IDENTITY[3]).max(axis=1).argmax()
        _check_transform(matrices[worst], f"transforms[{worst}]")
        matrices = matrices.copy()
        matrices[:, 3] = _IDENTITY[3]
    return matrices


def _check_transform(value: object, name: str = "a transform") -> NDArray[np.float64]:
    matrix = arguments.array("transform", value, (4, 4))
    x, y, z, w = last_row = matrix[3].tolist()
    # The slack lets through the rounding that a matrix inverse leaves behind.
    if max(abs(x), abs(y), abs(z), abs(w - 1)) > 1e-6:
        raise ArgumentError(
            f"the last row of {name} must be (0, 0, 0, 1), not {tuple(last_row)}; "
            "transpose a matrix that was made for row vectors"
        )
    if last_row != [0, 0, 0, 1]:
        matrix = arguments.read_only(np.vstack([matrix[:3], _IDENTITY[3]]))
    return matrix


def _check_text(name: str, value: object) -> str | None:
    if not isinstance(value, str | None):
        raise ArgumentTypeError(f"{name} must be text, not {value!r}")
    return value


def _check_materials(given: object, content: Content) -> tuple[Material, ...]:
    if not isinstance(content, Mesh):
        if given is not None:
            raise ArgumentError("only a node that holds a mesh can have a material")
        return ()
    listed = given if isinstance(given, tuple | list) else (given,)
    materials = tuple(copy.copy(PLAIN) if each is None else each for each in listed)
    if not materials or not all(isinstance(each, Material) for each in materials):
        raise ArgumentTypeError(f"material must be a Material or a list of them, not {given!r}")
    if len(materials) > 1 and content.material_ids is None:
        raise ArgumentError("a mesh needs material_ids to have several materials")
    if 1 < len(materials) < content.topology.material_count:
        raise ArgumentError(
            f"the mesh's material_ids call for {content.topology.material_count} materials, "
            f"but there are {len(materials)}"
        )
    return materials
