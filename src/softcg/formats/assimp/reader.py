"""A 3DS file as a scene."""

from functools import cache
from typing import Any

import numpy as np

from softcg.formats import isolation
from softcg.formats.appearance import color_fractions, top_left_uvs
from softcg.formats.assimp.importer import RawMesh, RawNode, RawScene, import_assimp, import_scene
from softcg.formats.assimp.materials import AssimpMaterials
from softcg.formats.assimp.mending_3ds import mended
from softcg.formats.model_file import ModelFile
from softcg.formats.pieces import LoadedMesh, MaterialPiece, join
from softcg.formats.salvage import blaming, leaving_out, note_fault, salvaging
from softcg.geometry.space import Up
from softcg.scene.material import Material
from softcg.scene.node import Node
from softcg.scene.scene import Scene

_AXES: tuple[Up, ...] = ("x", "y", "z", "-x", "-y", "-z")


@salvaging
def read(file: ModelFile) -> Scene:
    import_assimp()  # so that a missing extra is reported as such
    data = file.read_bytes()
    if not data.startswith(b"MM"):
        raise file.error("this is not a 3DS file: it does not begin with the main chunk")
    if (length := int.from_bytes(data[2:6], "little")) > len(data):
        raise file.error(f"the file is cut short: its header says {length} bytes, and it has {len(data)}")
    data, names = mended(file, data)
    raw, _ = isolation.convert(file, "Assimp", import_scene, data)
    raw = raw._replace(meshes=[_without_dots(mesh) for mesh in raw.meshes])
    if raw.nodes[0].name == "<3DSDummyRoot>":
        raw = _with_whole_objects(raw, names)
    return _scene(file, raw, AssimpMaterials(file))


def _without_dots(mesh: RawMesh) -> RawMesh:
    """The faces that `mended` has shrunk to a point."""
    corners = mesh.vertices[mesh.faces]
    return mesh._replace(faces=mesh.faces[(corners != corners[:, :1]).any(axis=(1, 2))])


def _with_whole_objects(raw: RawScene, names: list[str]) -> RawScene:
    """Where a 3DS file has no hierarchy, Assimp makes a nameless node for each material of each object."""
    name_of = {str(number): name for number, name in enumerate(names)}
    objects: dict[str, list[int]] = {}
    for index, mesh in enumerate(raw.meshes):
        objects.setdefault(mesh.name, []).append(index)  # which is the number of its object
    nodes = [RawNode(name_of.get(number, ""), 0, np.eye(4), tuple(meshes)) for number, meshes in objects.items()]
    return raw._replace(nodes=[raw.nodes[0], *nodes])


def _scene(file: ModelFile, raw: RawScene, materials: AssimpMaterials) -> Scene:
    materials.mention_maps(raw.materials)

    @cache
    def material(index: int) -> Material:
        with leaving_out("the material"), blaming(lambda problem: file.error(f"material {index} {problem}")):
            return materials.read(raw.materials[index])
        return Material()

    @cache
    def model(indices: tuple[int, ...]) -> LoadedMesh:
        meshes = [raw.meshes[index] for index in indices]
        return join([_piece(file, mesh, material(mesh.material), raw.materials[mesh.material]) for mesh in meshes])

    root, *nodes = raw.nodes
    scene = Scene(up=_up_axis(root))
    if root.meshes:
        scene.add(*model(root.meshes))
    added: dict[int, Node | None] = {0: None}
    for index, node in enumerate(nodes, 1):
        if not np.isfinite(node.parent_from_node).all():
            fault = file.error(f"the node '{node.name}' has a pose that is not finite")
            note_fault(fault, "it is left out, with all below it")
        elif node.parent in added:
            added[index] = scene.add(*model(node.meshes), node.parent_from_node, node.name or None, added[node.parent])
    return scene


def _up_axis(root: RawNode) -> Up:
    """Assimp's root turns the file's up axis to +Y. That turn is read, and not applied."""
    row = root.parent_from_node[1, :3]
    return _AXES[int(np.append(row, -row).argmax())]


def _piece(file: ModelFile, mesh: RawMesh, material: Material, properties: dict[str, Any]) -> MaterialPiece:
    is_placed = np.asarray(np.isfinite(mesh.vertices).all(axis=1))
    if not is_placed.all():
        note_fault(file.error(f"the mesh '{mesh.name}' has positions that are not finite"), "what has one is left out")
    is_kept = is_placed[mesh.faces].all(axis=1)
    uv_set = properties.get("UVWSRC_BASE", 0)
    return MaterialPiece(
        material,
        mesh.vertices,
        mesh.faces[is_kept].astype(np.intp),
        normals=mesh.normals,
        uvs=top_left_uvs(mesh.uvs[uv_set if 0 <= uv_set < len(mesh.uvs) else 0]) if mesh.uvs else None,
        # Scans hold the same colours twice, and their product would be too dark.
        colors=None if mesh.colors is None or (material.texture and mesh.uvs) else color_fractions(mesh.colors),
    )
