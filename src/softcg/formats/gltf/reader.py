"""A glTF or GLB file as a scene."""

from softcg.formats.allowance import DEFORMED_VERTICES, Limit
from softcg.formats.assemblies import MAX_NODE_MATERIALS
from softcg.formats.gltf.accessors import Accessors
from softcg.formats.gltf.animations import Animations, Skins
from softcg.formats.gltf.buffers import Buffers, open_document
from softcg.formats.gltf.extensions import VISIBILITY, check_extensions
from softcg.formats.gltf.json_object import JsonObject
from softcg.formats.gltf.materials import GltfMaterials, variant_names
from softcg.formats.gltf.meshes import GltfMesh, GltfMeshes
from softcg.formats.gltf.nodes import (
    LIGHT_TABLE,
    LIGHTS,
    GpuInstances,
    light_of,
    mounts_of,
    parent_from_node,
    shown_nodes,
)
from softcg.formats.gltf.own_extras import up_axis
from softcg.formats.gltf.pointers import PropertyPointers
from softcg.formats.gltf.textures import GltfTextures, Images, note_image_files
from softcg.formats.model_file import ModelFile
from softcg.formats.salvage import attempt, leaving_out, salvaging
from softcg.scene.node import Node
from softcg.scene.rig import index_of
from softcg.scene.scene import Scene

_LISTED = Limit("materials and morph weights in its nodes", MAX_NODE_MATERIALS)


@salvaging
def read(file: ModelFile, scene: str | int | None = None, variant: str | int | None = None) -> Scene:
    root, binary_chunk = open_document(file)
    check_extensions(root)
    note_image_files(root)
    accessors = Accessors(root, Buffers(binary_chunk))
    variants = attempt("the list of variants", variant_names, root) or []
    chosen = None if variant is None else index_of("variant", variant, variants)
    images = Images(accessors.buffers, root)
    if not variants and len(root.sound_children("scenes")) <= 1:  # or else many are not drawn
        images.decode_ahead()
    materials = GltfMaterials(GltfTextures(images), chosen)

    builder = _Builder(Scene(up_axis(root), variants=variants), accessors, GltfMeshes(accessors, materials), root)
    for entry, parent in shown_nodes(root, scene):
        with leaving_out("the node, with all below it,"), entry.blamed():
            builder.add_node(entry, parent)
    if not root.sound_children("nodes"):  # a library of meshes, which nothing places
        for mesh in root.sound_children("meshes"):
            with leaving_out("the mesh"):
                builder.add_mesh(mesh)
    return builder.finish(materials)


class _Builder:
    def __init__(self, scene: Scene, accessors: Accessors, meshes: GltfMeshes, root: JsonObject) -> None:
        self._scene = scene
        self._accessors = accessors
        self._meshes = meshes
        self._instances = GpuInstances(accessors)
        self._nodes: dict[JsonObject, Node] = {}
        self._shown: dict[JsonObject, list[Node]] = {}  # the nodes that draw each entry's mesh
        self._root = root
        self._properties = PropertyPointers(root)
        self._skinned: list[tuple[JsonObject, GltfMesh]] = []

    def add_node(self, entry: JsonObject, parent: JsonObject | None) -> None:
        if parent and parent not in self._nodes:
            return
        mesh = attempt("it", entry.follow_optional, "mesh", "meshes")
        light = attempt("the light", light_of, entry, self._root)
        model = (attempt("the mesh", self._meshes.read, mesh) or GltfMesh()) if mesh else GltfMesh()
        instances = attempt("instancing", self._instances.read, entry) if model.mesh else None
        self._count_copies(entry, model, len(instances[0]) if instances and model.morph_targets else 1)
        own = GltfMesh() if instances else model  # instances are drawn instead of the node itself
        above, pose = self._nodes[parent] if parent else None, parent_from_node(entry)
        if instances:
            poses, colors = instances
            node: Node = self._scene.add_instances(
                model.mesh, poses, model.materials, colors, name=entry.name, parent=above
            )
            node.transform = pose
        else:
            node = self._scene.add(own.mesh or light, own.materials, pose, entry.name, above)
        self._nodes[entry], self._shown[entry] = (
            node,
            list(node.children) if instances and model.morph_targets else [node],
        )
        if not entry.lenient().child("extensions").child(VISIBILITY).flag("visible", True):
            node.visible = False
        if light:
            self._properties.add(entry.child("extensions").child(LIGHTS).follow("light", LIGHT_TABLE), light)
        if light and model.mesh:  # a node holds one or the other
            self._scene.add(light, parent=node)
        if mesh:
            _set_morph_targets(self._shown[entry], model, entry if "weights" in entry else mesh)
        if "skin" in entry and own.mesh:
            self._skinned.append((entry, model))
        elif "skin" in entry and instances:
            entry.warn("has a skin, which is left out because it also has instances")

    def add_mesh(self, mesh: JsonObject) -> None:
        model = self._meshes.read(mesh)
        _set_morph_targets([self._scene.add(model.mesh, model.materials, name=mesh.name)], model, mesh)

    def finish(self, materials: GltfMaterials) -> Scene:
        """Add what refers to nodes, now that they are all there."""
        skins = Skins(self._accessors, self._nodes)
        for entry, model in self._skinned:
            self._nodes[entry].skin = attempt("the skin", skins.read, entry, model)
        for camera, mount in mounts_of(self._nodes):
            self._scene.tree.rig.mounts.append(mount)
            self._properties.add(camera, mount.camera)
        for (entry, _), material in materials.built.items():
            self._properties.add(entry, material)
        Animations(self._accessors, self._nodes, self._shown, self._properties, self._scene).add_clips(self._root)
        return self._scene

    def _count_copies(self, entry: JsonObject, model: GltfMesh, copies: int) -> None:
        """Nodes share a mesh, but each has its own lists, and its own vertices once it is deformed."""
        listed = len(model.materials or ()) + len(model.morph_targets or ())
        self._accessors.allowance.spend(_LISTED, copies * listed, entry.error)
        if model.mesh and (model.morph_targets is not None or "skin" in entry):
            self._accessors.allowance.spend(DEFORMED_VERTICES, copies * len(model.mesh.vertices), entry.error)


def _set_morph_targets(nodes: list[Node], model: GltfMesh, has_weights: JsonObject) -> None:
    if model.morph_targets is not None:
        weights = has_weights.lenient().numbers("weights", (0.0,) * len(model.morph_targets))
        for node in nodes:
            node.morph_targets, node.weights = model.morph_targets, weights
