"""What Assimp makes of a file, as plain data that can leave the child process in which it runs."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.extras import import_extra


class RawMesh(NamedTuple):
    name: str
    material: int
    vertices: NDArray[np.float32]
    faces: NDArray[np.uint32]
    normals: NDArray[np.float32] | None
    uvs: list[NDArray[np.float32]]
    colors: NDArray[np.float32] | None


class RawNode(NamedTuple):
    name: str
    parent: int  # an earlier node; -1 for the root, which comes first
    parent_from_node: NDArray[np.float64]
    meshes: tuple[int, ...]


class RawScene(NamedTuple):
    nodes: list[RawNode]
    meshes: list[RawMesh]
    materials: list[dict[str, Any]]


def import_assimp() -> Any:
    return import_extra("assimp_py", "assimp", "Reading 3DS files")


def import_scene(path: Path) -> RawScene:
    assimp = import_assimp()
    try:
        scene = assimp.import_file(str(path), assimp.Process_Triangulate | assimp.Process_JoinIdenticalVertices)
    except RuntimeError as error:
        raise RuntimeError(str(error).removeprefix(f"Assimp error loading '{path}': ")) from error
    return RawScene(_nodes(scene), [_mesh(mesh) for mesh in scene.meshes], list(scene.materials))


def _nodes(scene: Any) -> list[RawNode]:
    nodes: list[RawNode] = []
    waiting = [(scene.root_node, -1)]
    while waiting:
        node, parent = waiting.pop()
        waiting.extend((child, len(nodes)) for child in reversed(node.children))
        nodes.append(RawNode(node.name, parent, np.array(node.transformation), tuple(node.mesh_indices)))
    return nodes


def _mesh(mesh: Any) -> RawMesh:
    def per_vertex(values: memoryview) -> NDArray[np.float32]:
        return np.array(values).reshape(mesh.num_vertices, -1)

    return RawMesh(
        mesh.name,
        mesh.material_index,
        per_vertex(mesh.vertices),
        np.array(mesh.indices).reshape(-1, 3),
        per_vertex(mesh.normals) if mesh.normals else None,
        [per_vertex(uvs) for uvs in mesh.texcoords or ()],
        per_vertex(mesh.colors[0]) if mesh.colors else None,
    )
