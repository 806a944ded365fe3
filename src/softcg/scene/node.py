"""One object in a scene: a pose, with a mesh, a light, or only children."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softcg import arguments
from softcg.errors import ArgumentError, ArgumentTypeError
from softcg.geometry.mesh import Mesh
from softcg.geometry.portable import compose
from softcg.scene.lights import Light
from softcg.scene.material import Material

if TYPE_CHECKING:
    from softcg.scene.scene import Scene

Materials = Material | Sequence[Material]

_IDENTITY = arguments.read_only(np.eye(4))


class Node:
    """Made by `Scene.add`. The next render sees every change to it."""

    __slots__ = (
        "_children",
        "_content",
        "_id",
        "_materials",
        "_name",
        "_parent",
        "_scene",
        "_transform",
        "_visible",
        "_world_from_model",
        "pose_version",
    )

    def __init__(
        self,
        content: Mesh | Light | None,
        material: Materials | None,
        transform: ArrayLike | None,
        name: str | None,
    ) -> None:
        self._scene: Scene | None = None
        self._id = 0
        self._parent: Node | None = None
        self._children: list[Node] = []
        self._content = content
        self._materials = _check_materials(material, content)
        self._transform = _IDENTITY if transform is None else _check_transform(transform)
        self._world_from_model: NDArray[np.float64] | None = None
        self._name = _check_name(name)
        self._visible = True
        self.pose_version = 0

    @property
    def id(self) -> int:
        """What the `instance` output shows. Ids count from 1, and are never used again."""
        return self._id

    @property
    def name(self) -> str | None:
        return self._name

    @name.setter
    def name(self, name: str | None) -> None:
        self._name = _check_name(name)
        self._owner().edited()

    @property
    def mesh(self) -> Mesh | None:
        return self._content if isinstance(self._content, Mesh) else None

    @mesh.setter
    def mesh(self, mesh: Mesh | None) -> None:
        if not isinstance(mesh, Mesh | None):
            raise ArgumentTypeError(f"mesh must be a Mesh or None, not {type(mesh).__name__}")
        if self.light is not None:
            raise ArgumentError(f"{self} holds a light; add the mesh as its child")
        self._materials = _check_materials(self._materials or None, mesh) if mesh else self._materials
        self._content = mesh
        self._owner().edited()

    @property
    def light(self) -> Light | None:
        return self._content if isinstance(self._content, Light) else None

    @property
    def materials(self) -> tuple[Material, ...]:
        """One material for the whole mesh, or one for each of its `material_ids`."""
        return self._materials

    @property
    def material(self) -> Material | tuple[Material, ...] | None:
        """The material, or a tuple of them where the mesh has several."""
        return self._materials[0] if len(self._materials) == 1 else self._materials or None

    @material.setter
    def material(self, material: Materials | None) -> None:
        self._materials = _check_materials(material, self._content)
        self._owner().edited()

    @property
    def visible(self) -> bool:
        """False hides the node and all below it."""
        return self._visible

    @visible.setter
    def visible(self, visible: bool) -> None:
        self._visible = arguments.flag("visible", visible)
        self._owner().edited()

    @property
    def transform(self) -> NDArray[np.float64]:
        """The pose, parent_from_model. It is read-only: assign a new matrix."""
        return arguments.read_only(self._transform)

    @transform.setter
    def transform(self, parent_from_model: ArrayLike) -> None:
        self._transform = _check_transform(parent_from_model)
        self._moved()

    def move(self, motion: ArrayLike) -> None:
        """Move in the node's own frame: `move(translation(0, 0, -1))` steps along its own -Z."""
        self.transform = compose(self._transform, _check_transform(motion))

    @property
    def world_from_model(self) -> NDArray[np.float64]:
        stale: list[Node] = []
        above: Node | None = self
        while above is not None and above._world_from_model is None:
            stale.append(above)
            above = above._parent
        pose = None if above is None else above._world_from_model
        for node in reversed(stale):
            pose = node._transform if pose is None else compose(pose, node._transform)
            node._world_from_model = pose
        assert pose is not None
        return arguments.read_only(pose)

    @property
    def children(self) -> tuple["Node", ...]:
        return tuple(self._children)

    @property
    def parent(self) -> "Node | None":
        """A node given a new parent keeps its `transform`, and so moves with that parent."""
        return self._parent

    @parent.setter
    def parent(self, parent: "Node | str | int | None") -> None:
        scene = self._owner()
        new = None if parent is None else scene[parent]
        if new is not None and new in self.subtree():
            raise ArgumentError(f"{new} cannot be the parent of {self}: that would make a cycle")
        self._attach(new)
        self._moved()
        scene.edited()

    def subtree(self) -> Iterator["Node"]:
        """This node and all below it, parents first."""
        waiting = [self]
        while waiting:
            node = waiting.pop()
            yield node
            waiting.extend(reversed(node._children))

    def __repr__(self) -> str:
        return f"<Node {self._id}>" if self._name is None else f"<Node {self._id} {self._name!r}>"

    def _attach(self, parent: "Node | None") -> None:
        if self._parent is not None:
            self._parent._children.remove(self)
        self._parent = parent
        if parent is not None:
            parent._children.append(self)

    def _moved(self) -> None:
        scene = self._owner()
        version = scene.pose_version + 1
        for node in self.subtree():
            node._world_from_model = None
            node.pose_version = version
        scene.pose_version = version

    def _owner(self) -> "Scene":
        if self._scene is None:
            raise ArgumentError(f"{self} was removed from its scene, so no render would see the change")
        return self._scene


def _check_transform(value: object) -> NDArray[np.float64]:
    matrix = arguments.array("transform", value, (4, 4))
    x, y, z, w = last_row = matrix[3].tolist()
    # The slack lets through the rounding that a matrix inverse leaves behind.
    if max(abs(x), abs(y), abs(z), abs(w - 1)) > 1e-6:
        raise ArgumentError(
            f"the last row of a transform must be (0, 0, 0, 1), not {tuple(last_row)}; "
            "transpose a matrix that was made for row vectors"
        )
    if last_row != [0, 0, 0, 1]:
        matrix = arguments.read_only(np.vstack([matrix[:3], _IDENTITY[3]]))
    return matrix


def _check_name(name: object) -> str | None:
    if not isinstance(name, str | None):
        raise ArgumentTypeError(f"name must be text, not {name!r}")
    return name


def _check_materials(given: object, content: Mesh | Light | None) -> tuple[Material, ...]:
    if not isinstance(content, Mesh):
        if given is not None:
            raise ArgumentError("only a node that holds a mesh can have a material")
        return ()
    if given is None:
        return (Material(),)
    materials = tuple(given) if isinstance(given, tuple | list) else (given,)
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
