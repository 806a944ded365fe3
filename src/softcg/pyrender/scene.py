"""The scene graph."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg import arguments
from softcg.errors import ArgumentError, ArgumentTypeError
from softcg.geometry.boxes import box_corners
from softcg.geometry.portable import compose, transform_points
from softcg.geometry.quaternions import from_quaternion, to_quaternion
from softcg.pyrender.camera import Camera, Matrix
from softcg.pyrender.light import DirectionalLight, Light, PointLight, SpotLight
from softcg.pyrender.mesh import Mesh
from softcg.pyrender.utils import Bounded, Checked, color, default, instance_of, list_of


class Node(
    Checked,
    mesh=default(None, instance_of(Mesh)),
    camera=default(None, instance_of(Camera)),
    light=default(None, instance_of(Light)),
    children=lambda name, value: [] if value is None else list_of(name, value, Node),
):
    """Its pose is a `matrix`; or a `translation`, a `rotation` as (x, y, z, w), and a `scale`."""

    children: Any

    def __init__(
        self,
        name: str | None = None,
        camera: Any = None,
        children: "list[Node] | None" = None,
        skin: Any = None,
        matrix: Any = None,
        mesh: Any = None,
        rotation: Any = None,
        scale: Any = None,
        translation: Any = None,
        weights: Any = None,
        light: Any = None,
    ) -> None:
        self.name, self.camera, self.mesh, self.light = name, camera, mesh, light
        self.children, self.skin, self.weights = children, skin, weights
        self.matrix = np.eye(4) if matrix is None else matrix
        for factor, value in {"translation": translation, "rotation": rotation, "scale": scale}.items():
            if matrix is None and value is not None:
                setattr(self, factor, value)

    @property
    def matrix(self) -> Matrix:
        if self._factors is None:
            return self._matrix.copy()
        translation, rotation, scale = self._factors
        matrix = from_quaternion(rotation) * (*scale, 1)
        matrix[:3, 3] = translation
        return matrix

    @matrix.setter
    def matrix(self, value: Any) -> None:
        matrix = arguments.array("matrix", value, (4, 4))
        if np.abs(matrix[3] - (0, 0, 0, 1)).max() > 1e-5:
            raise ArgumentError(f"the bottom row of a pose must be (0, 0, 0, 1), not {matrix[3].tolist()}")
        self._matrix: Matrix = matrix
        self._factors: list[NDArray[np.float64]] | None = None  # worked out if they are asked for, and then they rule

    def _factored(self) -> list[NDArray[np.float64]]:
        if self._factors is None:
            linear = self._matrix[:3, :3]
            scale = np.sqrt((linear * linear).sum(axis=0)) * (np.sign(np.linalg.det(linear)) or 1, 1, 1)
            left, _, right = np.linalg.svd(linear / np.where(scale == 0, 1, scale))
            turn = np.eye(4)
            turn[:3, :3] = left * (1, 1, np.linalg.det(left @ right)) @ right
            self._factors = [self._matrix[:3, 3].copy(), np.array(to_quaternion(turn)), scale]
        return self._factors

    @staticmethod
    def _factor(index: int, name: str, length: int) -> Any:
        def assign(self: "Node", value: Any) -> None:
            given = np.array(arguments.array(name, value, (length,)))
            if length == 4 and abs(np.linalg.norm(given) - 1) > 1e-3:
                raise ArgumentError(f"rotation must be a unit quaternion, not {given.tolist()}")
            self._factored()[index] = given

        return property(lambda self: self._factored()[index], assign)

    translation, rotation, scale = _factor(0, "translation", 3), _factor(1, "rotation", 4), _factor(2, "scale", 3)


class _Nodes(set[Node]):
    """Programs clear such a set to take its nodes out of the scene."""

    scene: "Scene"

    def clear(self) -> None:
        for node in filter(self.scene.has_node, self):
            self.scene.remove_node(node)
        super().clear()


def _nodes_with(field: str, kind: type) -> Any:
    def find(scene: "Scene") -> _Nodes:
        nodes = _Nodes(node for node in scene._parents if isinstance(getattr(node, field), kind))
        nodes.scene = scene
        return nodes

    return property(find)


def _contents(field: str, kind: type) -> Any:
    return property(lambda scene: {each for node in scene._parents if isinstance(each := getattr(node, field), kind)})


class Scene(Checked, Bounded, bg_color=default(1.0, color(4)), ambient_light=default(0.0, color(3))):
    """`bg_color` is shown as it is. `ambient_light` is linear."""

    meshes, mesh_nodes = _contents("mesh", Mesh), _nodes_with("mesh", Mesh)
    cameras, camera_nodes = _contents("camera", Camera), _nodes_with("camera", Camera)
    lights, light_nodes = _contents("light", Light), _nodes_with("light", Light)
    point_lights, point_light_nodes = _contents("light", PointLight), _nodes_with("light", PointLight)
    spot_lights, spot_light_nodes = _contents("light", SpotLight), _nodes_with("light", SpotLight)
    directional_lights = _contents("light", DirectionalLight)
    directional_light_nodes = _nodes_with("light", DirectionalLight)

    def __init__(
        self,
        nodes: Iterable[Node] | None = None,
        bg_color: Any = None,
        ambient_light: Any = None,
        name: str | None = None,
    ) -> None:
        self.name, self.bg_color, self.ambient_light = name, bg_color, ambient_light
        self.clear()
        given = [] if nodes is None else list_of("nodes", nodes, Node)
        children = {child for node in given for child in node.children}
        for node in given:
            if node not in children:
                self.add_node(node)

    @property
    def nodes(self) -> set[Node]:
        return set(self._parents)

    @property
    def main_camera_node(self) -> Node | None:
        """The one that was chosen, or else the first with a camera."""
        return (
            self._main if self._main in self._parents else next((each for each in self._parents if each.camera), None)
        )

    @main_camera_node.setter
    def main_camera_node(self, node: Node) -> None:
        self._main: Node | None = self._own(node)

    @property
    def bounds(self) -> NDArray[np.float64]:
        boxes = [
            transform_points(pose, box_corners(node.mesh.bounds)) for node, pose in self.poses().items() if node.mesh
        ]
        corners = np.concatenate(boxes or [np.zeros((1, 3))])
        return np.array([corners.min(axis=0), corners.max(axis=0)])

    def add(
        self,
        obj: Any,
        name: str | None = None,
        pose: Any = None,
        parent_node: Node | None = None,
        parent_name: str | None = None,
    ) -> Node:
        """A new node for a mesh, a light or a camera."""
        field = next(
            (each for each, kind in {"mesh": Mesh, "light": Light, "camera": Camera}.items() if isinstance(obj, kind)),
            None,
        )
        if field is None:
            raise ArgumentTypeError(f"a scene takes a pyrender Mesh, Light or Camera, not {type(obj).__name__}")
        if parent_node is None and parent_name is not None:
            if len(named := self.get_nodes(name=str(parent_name))) != 1:
                raise ArgumentError(f"parent_name must name one node, and {len(named)} are named {parent_name!r}")
            (parent_node,) = named
        self.add_node(node := Node(name, matrix=pose, **{field: obj}), parent_node)
        return node

    def add_node(self, node: Node, parent_node: Node | None = None) -> None:
        """With all that is below it."""
        added = {instance_of(Node)("node", node): None if parent_node is None else self._own(parent_node)}
        for each in (waiting := [node]):
            if each in self._parents or any(child in added for child in each.children):
                raise ArgumentError("a node can be in a scene only once, and have only one parent")
            added |= dict.fromkeys(each.children, each)
            waiting += each.children
        self._parents |= added
        if parent_node and node not in parent_node.children:
            parent_node.children.append(node)

    def get_nodes(
        self, node: Node | None = None, name: str | None = None, obj: Any = None, obj_name: str | None = None
    ) -> set[Node]:
        """Those that match all that is given."""
        if node is not None:
            return {node} if self.has_node(node) else set()
        name, obj_name = (None if each is None else str(each) for each in (name, obj_name))

        def matches(each: Node) -> bool:
            held = [one for one in (each.mesh, each.camera, each.light) if one]
            holds_it = any(obj is one for one in (None, *held))
            return holds_it and name in (None, each.name) and obj_name in (None, *(one.name for one in held))

        return set(filter(matches, self._parents))

    def has_node(self, node: Node) -> bool:
        return isinstance(node, Node) and node in self._parents

    def remove_node(self, node: Node) -> None:
        """With all that is below it."""
        if parent := self._parents[self._own(node)]:
            parent.children.remove(node)
        for each in (waiting := [node]):
            self._parents.pop(each, None)
            waiting += each.children

    def get_pose(self, node: Node) -> Matrix:
        """In the world."""
        pose, above = self._own(node).matrix, self._parents[node]
        while above:
            pose, above = compose(above.matrix, pose), self._parents[above]
        return pose

    def set_pose(self, node: Node, pose: Any) -> None:
        """In its parent's frame."""
        self._own(node).matrix = pose

    def poses(self) -> dict[Node, Matrix]:
        """Every node in the order of adding, and its pose in the world."""
        poses: dict[Node, Matrix] = {}
        for node, parent in self._parents.items():
            poses[node] = compose(poses[parent], node.matrix) if parent else node.matrix
        return poses

    def clear(self) -> None:
        self._parents: dict[Node, Node | None] = {}
        self._main = None

    @staticmethod
    def from_trimesh_scene(trimesh_scene: Any, bg_color: Any = None, ambient_light: Any = None) -> "Scene":
        if not hasattr(trimesh_scene, "graph"):
            raise ArgumentTypeError(f"from_trimesh_scene needs a trimesh Scene, not {type(trimesh_scene).__name__}")
        scene, graph = Scene(bg_color=bg_color, ambient_light=ambient_light), trimesh_scene.graph
        meshes = {name: Mesh.from_trimesh(each) for name, each in trimesh_scene.geometry.items()}
        for pose, name in map(graph.__getitem__, graph.nodes_geometry):
            scene.add(meshes[name], pose=pose)
        return scene

    def _own(self, node: Node) -> Node:
        if instance_of(Node)("node", node) not in self._parents:
            raise ArgumentError("that node is not in the scene")
        return node
