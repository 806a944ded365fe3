"""A glTF or GLB file as a scene."""

from softcg.formats.gltf.accessors import Accessors
from softcg.formats.gltf.buffers import Buffers
from softcg.formats.gltf.container import open_document
from softcg.formats.gltf.entry import Entry
from softcg.formats.gltf.extensions import check_extensions
from softcg.formats.gltf.hierarchy import shown_nodes
from softcg.formats.gltf.images import Images
from softcg.formats.gltf.materials import Materials
from softcg.formats.gltf.meshes import Meshes, Model
from softcg.formats.gltf.poses import Instances, parent_from_node
from softcg.formats.gltf.textures import Textures
from softcg.formats.model_file import ModelFile
from softcg.scene.node import Node
from softcg.scene.scene import Scene


def read(file: ModelFile) -> Scene:
    root, binary_chunk = open_document(file)
    check_extensions(root)
    buffers = Buffers(binary_chunk)
    accessors = Accessors(buffers)
    meshes = Meshes(accessors, Materials(Textures(Images(buffers))))
    instances = Instances(accessors)

    scene = Scene(up="y")
    added: dict[Entry | None, Node] = {}
    for entry, parent in shown_nodes(root):
        added[entry] = _add_node(scene, entry, added.get(parent), meshes, instances)
    if not root.children("nodes"):  # a library of meshes, which nothing places
        for mesh in root.children("meshes"):
            scene.add(*meshes.read(mesh), name=mesh.name)
    return scene


def _add_node(scene: Scene, entry: Entry, parent: Node | None, meshes: Meshes, instances: Instances) -> Node:
    model = meshes.read(entry.follow("mesh", "meshes")) if "mesh" in entry else Model()
    poses = instances.poses(entry) if model.mesh else []
    own = Model() if poses else model  # instances are drawn instead of the node itself
    node = scene.add(own.mesh, own.materials, parent_from_node(entry), entry.name, parent)
    for index, pose in enumerate(poses):
        scene.add(model.mesh, model.materials, pose, node.name and f"{node.name}[{index}]", node)
    return node
