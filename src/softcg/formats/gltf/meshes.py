"""All the primitives of a glTF mesh as one Mesh, so that one object is one node."""

from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from softcg.formats.allowance import CORNERS, DEFORMATIONS
from softcg.formats.gltf.accessors import Accessors
from softcg.formats.gltf.json_object import JsonObject
from softcg.formats.gltf.materials import GltfMaterials
from softcg.formats.gltf.primitives import MORPHED, Floats, Kind, Primitive, PrimitiveData, Source
from softcg.formats.pieces import filled
from softcg.formats.salvage import attempt, leaving_out
from softcg.geometry.mesh import CREASE_ANGLE, Mesh
from softcg.scene.deformation import MorphTargets
from softcg.scene.material import Material

NO_JOINT = -1  # in the first column, this marks the vertices of a primitive that is not skinned


class GltfMesh(NamedTuple):
    """What a node shows. All are None if there is nothing to draw."""

    mesh: Mesh | None = None
    materials: tuple[Material, ...] | None = None
    morph_targets: MorphTargets | None = None
    influences: tuple[NDArray[Any], Floats] | None = None  # the joints of each vertex, and their weights


class GltfMeshes:
    """Reads each mesh once. Those that differ only in their materials share one Mesh."""

    def __init__(self, accessors: Accessors, materials: GltfMaterials) -> None:
        self._accessors = accessors
        self._materials = materials
        self._models: dict[JsonObject, GltfMesh] = {}
        self._shapes: dict[tuple[tuple[Primitive, int], ...], GltfMesh] = {}

    def read(self, mesh: JsonObject) -> GltfMesh:
        if mesh not in self._models:
            self._models[mesh] = self._read(mesh)
        return self._models[mesh]

    def _read(self, mesh: JsonObject) -> GltfMesh:
        material_ids: dict[Material, int] = {}
        pieces = []
        for entry in mesh.sound_children("primitives"):
            with leaving_out("the primitive"):
                if "POSITION" not in entry.child("attributes"):
                    entry.warn("has no POSITION, and is left out")
                    continue
                material, uv_sets = self._materials.of_primitive(entry)
                pieces.append((Primitive.of(entry, uv_sets), material_ids.setdefault(material, len(material_ids))))
        if not pieces:
            return GltfMesh()

        shape = tuple(pieces)
        if shape not in self._shapes:
            self._shapes[shape] = self._decode(mesh, shape)
        model = self._shapes[shape]
        if model.mesh is None:
            return model
        return model._replace(materials=tuple(material_ids)[: model.mesh.topology.material_count])

    def _decode(self, mesh: JsonObject, shape: tuple[tuple[Primitive, int], ...]) -> GltfMesh:
        sources, primitives = {}, [primitive for primitive, _ in shape]
        for primitive, material_id in shape:
            if source := attempt("the primitive", Source, primitive, self._accessors):
                self._accessors.allowance.spend(CORNERS, source.corner_count, mesh.error)
                sources[source] = material_id
        if not sources:
            return GltfMesh()
        per_vertex = max(len(each.targets) for each in primitives) + 4 * max(len(each.joint_sets) for each in sources)
        vertices = sum(source.vertex_count for source in sources)
        self._accessors.allowance.spend(DEFORMATIONS, per_vertex * vertices, mesh.error)
        if rigid := {name for each in primitives for target in each.targets for name, _ in target} - set(MORPHED):
            mesh.warn(f"has morph targets for {', '.join(sorted(rigid))}, which are left out")
        parts = [source.decode() for source in sources]
        with mesh.blamed():
            return GltfMesh(_merge(parts, tuple(sources.values())), None, _morph_targets(parts), _influences(parts))


def _merge(parts: list[PrimitiveData], material_ids: tuple[int, ...]) -> Mesh:
    sizes = [len(part.positions) for part in parts]
    starts = np.cumsum([0, *sizes])
    elements, order = {}, []
    for kind in get_args(Kind):  # in the order of Mesh.material_ids
        chosen = [i for i, part in enumerate(parts) if part.kind == kind]
        elements[kind] = _joined([parts[i].elements + starts[i] if i else parts[i].elements for i in chosen])
        order += chosen
    counts = [len(parts[i].elements) for i in order]
    is_faceted = any(part.kind == "faces" and part.normals is None for part in parts)  # as the specification says
    return Mesh(
        _joined([part.positions for part in parts]),
        elements["faces"],
        normals=filled([part.normals for part in parts], sizes, filler=0),  # zero asks for one
        tangents=filled([part.tangents for part in parts], sizes, filler=0),
        uvs=filled([part.uvs for part in parts], sizes, filler=0),
        uvs2=filled([part.uvs2 for part in parts], sizes, filler=0),
        colors=filled([part.colors for part in parts], sizes, filler=1),
        lines=elements["lines"],
        points=elements["points"],
        material_ids=np.repeat([material_ids[i] for i in order], counts) if any(material_ids) else None,
        crease_angle=0 if is_faceted else CREASE_ANGLE,
    )


def _morph_targets(parts: list[PrimitiveData]) -> MorphTargets | None:
    count = max(len(part.targets) for part in parts)
    if not count:
        return None
    starts = np.cumsum([0, *(len(part.positions) for part in parts)])
    names = {"POSITION"}.union(*(target for part in parts for target in part.targets))
    offsets = {name: np.zeros((count, starts[-1], 3), np.float32) for name in names}
    for part, start in zip(parts, starts[:-1], strict=True):
        for index, target in enumerate(part.targets):
            for name, values in target.items():
                offsets[name][index, start : start + len(values)] = values
    return MorphTargets(offsets["POSITION"], offsets.get("NORMAL"), offsets.get("TANGENT"))


def _influences(parts: list[PrimitiveData]) -> tuple[NDArray[Any], Floats] | None:
    sizes = [len(part.positions) for part in parts]
    joints = filled([None if p.joints is None else p.joints.astype(np.int64) for p in parts], sizes, filler=NO_JOINT)
    weights = filled([part.weights for part in parts], sizes, filler=0)
    return None if joints is None or weights is None else (joints, weights)


def _joined(arrays: list[NDArray[Any]]) -> NDArray[Any]:
    """Most large meshes have one primitive, which Mesh is about to copy anyway."""
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays or [np.zeros(0)])
