"""A tree of nodes."""

from collections.abc import Iterator
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softcg import arguments
from softcg.errors import ArgumentError, ArgumentTypeError, NotFoundError
from softcg.geometry.mesh import Mesh, bounds_of
from softcg.geometry.portable import transform_points
from softcg.scene.lights import Light
from softcg.scene.node import Materials, Node

Up = Literal["x", "y", "z"]


class Scene:
    """Everything that is drawn. Nodes are found by name or id: `scene["wheel"]`, `scene[3]`.

    `up` only guides the automatic camera; it turns nothing.
    """

    __slots__ = ("__weakref__", "_by_name", "_last_id", "_nodes", "_up", "pose_version", "version")

    def __init__(self, up: Up = "y") -> None:
        self.up = up
        self._nodes: dict[int, Node] = {}
        self._last_id = 0
        self._by_name: dict[str, list[Node]] | None = None
        # What the renderer watches: one counts moves, which are cheap to follow, and one all other edits.
        self.pose_version = 0
        self.version = 0

    @property
    def up(self) -> Up:
        return self._up

    @up.setter
    def up(self, axis: Up) -> None:
        self._up: Up = arguments.choice("up", axis, get_args(Up))

    def add(
        self,
        content: object = None,
        material: Materials | None = None,
        transform: ArrayLike | None = None,
        name: str | None = None,
        parent: Node | str | int | None = None,
    ) -> Node:
        """Add a Mesh, a Light, another Scene, a trimesh object, or nothing but a pose for children.

        Nodes may share meshes and materials. A scene's nodes are copied under one new node;
        a `material` then replaces all of theirs.
        """
        above = None if parent is None else self[parent]
        if isinstance(content, Mesh | Light | None):
            return self._insert(Node(content, material, transform, name), above)
        if isinstance(content, Scene):
            return self._add_scene(content, material, Node(None, None, transform, name), above)
        from softcg.scene import from_trimesh

        if from_trimesh.is_geometry(content):
            mesh, own_material = from_trimesh.convert_geometry(content)
            return self.add(mesh, own_material if material is None else material, transform, name, above)
        return self.add(as_scene("what is added to a scene", content), material, transform, name, above)

    def remove(self, node: Node | str | int) -> None:
        """Remove a node and all below it."""
        top = self[node]
        top._attach(None)
        for each in top.subtree():
            del self._nodes[each.id]
            each._scene = None
        self.edited()

    def edited(self) -> None:
        self.version += 1
        self._by_name = None

    def __getitem__(self, key: Node | str | int) -> Node:
        found = self._find(key)
        if len(found) > 1:
            ids = ", ".join(str(node.id) for node in found[:10])
            raise ArgumentError(f"{len(found)} nodes are named {key!r}; choose one by its id: {ids}")
        if not found:
            hint = arguments.suggestion(key, self._by_name or ()) if isinstance(key, str) else ""
            raise NotFoundError(f"the scene has no node {key!r}{hint}")
        return found[0]

    def __contains__(self, key: Node | str | int) -> bool:
        return bool(self._find(key))

    def __iter__(self) -> Iterator[Node]:
        return iter(self.nodes)

    def __len__(self) -> int:
        return len(self._nodes)

    @property
    def nodes(self) -> tuple[Node, ...]:
        """Every node, in order of id."""
        return tuple(self._nodes.values())

    def visible_nodes(self) -> list[Node]:
        """The nodes that are drawn, in order of id."""
        hidden = {below for node in self._nodes.values() if not node.visible for below in node.subtree()}
        return [node for node in self._nodes.values() if node not in hidden]

    def points(self) -> NDArray[np.float64]:
        """(n, 3): every vertex that is drawn, in world space."""
        placed = (transform_points(pose, mesh.drawn_vertices) for mesh, pose in self._placed_meshes())
        return np.concatenate([np.zeros((0, 3)), *placed])

    @property
    def bounds(self) -> NDArray[np.float64]:
        """(2, 3): the lowest and the highest corner of what is drawn, in world space."""
        corners = [
            bounds_of(transform_points(pose, mesh.drawn_vertices))
            for mesh, pose in self._placed_meshes()
            if len(mesh.drawn_vertices)
        ]
        if not corners:
            raise ArgumentError("the scene is empty, so it has no bounds")
        return bounds_of(np.concatenate(corners))

    def triangles(self, time: float | None = None) -> NDArray[np.float64]:
        """(n, 3, 3): the corners of every face, in world space."""
        if time is not None:
            arguments.number("time", time)
        with np.errstate(invalid="ignore"):
            placed = [
                transform_points(pose, mesh.vertices)[mesh.faces] for mesh, pose in self._placed_meshes()
            ]
        return np.concatenate([np.zeros((0, 3, 3)), *placed])

    def __repr__(self) -> str:
        faces = sum(len(mesh.faces) for mesh, _ in self._placed_meshes())
        return f"<Scene: {len(self)} nodes, {faces} triangles, {self.up} up>"

    def _placed_meshes(self) -> list[tuple[Mesh, NDArray[np.float64]]]:
        return [(node.mesh, node.world_from_model) for node in self.visible_nodes() if node.mesh]

    def _find(self, key: object) -> list[Node]:
        if isinstance(key, Node):
            return [key] if key._scene is self else []
        if isinstance(key, int | np.integer):
            return [self._nodes[int(key)]] if key in self._nodes else []
        if not isinstance(key, str):
            raise ArgumentTypeError(f"a node is found by its name or id, not by {key!r}")
        if self._by_name is None:
            by_name: dict[str, list[Node]] = {}
            for node in self._nodes.values():
                if node.name is not None:
                    by_name.setdefault(node.name, []).append(node)
            self._by_name = by_name
        return self._by_name.get(key, [])

    def _insert(self, node: Node, parent: Node | None) -> Node:
        self._last_id += 1
        node._id, node._scene = self._last_id, self
        node._attach(parent)
        self._nodes[node.id] = node
        self.edited()
        return node

    def _add_scene(self, other: "Scene", material: Materials | None, top: Node, parent: Node | None) -> Node:
        # Every copy is made before any is inserted, so that a bad material leaves the scene as it was.
        copies = {
            node: Node(node._content, node.mesh and (material or node.materials), node.transform, node.name)
            for root in other.nodes
            if root.parent is None
            for node in root.subtree()
        }
        self._insert(top, parent)
        for node, copy in copies.items():
            self._insert(copy, top if node.parent is None else copies[node.parent]).visible = node.visible
        return top


def as_scene(name: str, value: object) -> Scene:
    """A Scene as it is; a Mesh or a trimesh object in a scene of its own."""
    if isinstance(value, Scene):
        return value
    from softcg.scene import from_trimesh

    scene = Scene()
    if isinstance(value, Mesh) or from_trimesh.is_geometry(value):
        scene.add(value)
    elif from_trimesh.is_scene(value):
        from_trimesh.add_nodes(value, scene)
    else:
        hint = (
            "; open files with softcg.load" if isinstance(value, str) or hasattr(value, "__fspath__") else ""
        )
        raise ArgumentTypeError(
            f"{name} must be a Scene, a Mesh or a trimesh object, not {type(value).__name__}{hint}"
        )
    return scene
