"""Meshes as glTF's primitives. The arrays of each are stored once, whatever materials its nodes have."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.errors import ArgumentError
from softcg.formats.gltf.writing.document import INDEX_DATA, VERTEX_DATA, GlbBuilder, Json
from softcg.formats.gltf.writing.materials import MaterialWriter
from softcg.formats.instancing import factored
from softcg.formats.submeshes import Submesh, fits_float32, parts_of
from softcg.geometry.mesh import Mesh, bounds_of
from softcg.geometry.rows import unit_rows
from softcg.geometry.transforms import translation
from softcg.geometry.vectors import FloatArray
from softcg.images.colors import linear_levels
from softcg.scene.node import Node
from softcg.scene.scene import Scene
from softcg.scene.tree import Entry

INSTANCING = "EXT_mesh_gpu_instancing"
_MODES = {1: 0, 2: 1, 3: 4}  # by the number of corners: POINTS, LINES, TRIANGLES

_IN_PLACE = 1e-6  # of a mesh's size: the most rounding for which it is not moved. A survey keeps its millimetres.


class _Shape(NamedTuple):
    primitives: dict[Submesh, Json]
    origin: FloatArray


class MeshWriter:
    def __init__(self, document: GlbBuilder) -> None:
        self._document = document
        self._materials = MaterialWriter(document)
        self._shapes: dict[Mesh, _Shape] = {}

    def content(self, node: Node) -> tuple[Json, FloatArray]:
        """What a glTF node needs to hold the mesh, and node_from_mesh."""
        if node.mesh is not None and node.mesh not in self._shapes:
            self._shapes[node.mesh] = self._shape(node.mesh)
        if node.mesh is None or not self._shapes[node.mesh].primitives:
            return {}, np.eye(4)
        shape = self._shapes[node.mesh]
        primitives = [
            primitive | {"material": self._materials.index(part.material(node), part)}
            for part, primitive in shape.primitives.items()
        ]
        return {"mesh": self._document.share("meshes", {"primitives": primitives})}, translation(shape.origin)

    def instances(self, scene: Scene, entry: Entry) -> tuple[Json, FloatArray]:
        """As `content`, with EXT_mesh_gpu_instancing."""
        if entry.instances is None or not len(rows := entry.instances.attached()):
            return {}, np.eye(4)
        content, instance_from_mesh = self.content(scene[entry.id + 1 + int(rows[0])])
        factors = factored(entry.instances.transforms[rows] @ instance_from_mesh)
        assert factors
        origin = np.zeros(3) if fits_float32(factors[0], _IN_PLACE) else factors[0].mean(axis=0)
        columns = {"TRANSLATION": factors[0] - origin, "ROTATION": factors[1], "SCALE": factors[2]}
        if entry.instances.tints is not None:
            tints = entry.instances.tints[rows]
            columns["_COLOR_0"] = _linear(tints)[:, : 4 if tints[:, 3].min() < 1 else 3]
        if content:
            added = {name: self._document.add_accessor(each.astype(np.float32), None) for name, each in columns.items()}
            self._document.extend(content, INSTANCING, {"attributes": added})
            self._document.root["extensionsRequired"] = [INSTANCING]  # without it, a reader would show one copy
        return content, translation(origin)

    def _shape(self, mesh: Mesh) -> _Shape:
        # glTF shades faces flat where there are no normals, so ours are written out.
        parts = [part.with_vertex_colors() for part in parts_of(mesh, self._document.export, derive_normals=True)]
        # Positions are float32, but poses are text: a far mesh is stored around its middle, and moved back.
        origin = np.zeros(3) if not parts or fits_float32(mesh.drawn_vertices, _IN_PLACE) else mesh.bounds.mean(axis=0)
        if parts and not fits_float32(mesh.drawn_vertices - origin):
            raise ArgumentError(f"the scene has {mesh}, whose size is beyond the float32 of GLB; save it as PLY")
        return _Shape({part: self._primitive(part, origin) for part in parts}, origin)

    def _primitive(self, part: Submesh, origin: FloatArray) -> Json:
        add = self._document.add_accessor
        positions = (part.vertices - origin).astype(np.float32)
        low, high = bounds_of(positions.astype(np.float64)).tolist()
        attributes = {"POSITION": add(positions, VERTEX_DATA, min=low, max=high)}
        for name, values in self._other_attributes(part).items():
            if values is not None:
                attributes[name] = add(values.astype(np.float32), VERTEX_DATA)
        index_type = np.uint16 if len(positions) <= 0xFFFF else np.uint32  # the highest value is forbidden
        indices = add(part.corners.ravel().astype(index_type), INDEX_DATA)
        return {"attributes": attributes, "indices": indices, "mode": _MODES[part.corners.shape[1]]}

    def _other_attributes(self, part: Submesh) -> dict[str, NDArray[Any] | None]:
        uvs, uvs2 = part.uvs(0), part.uvs(1)
        return {
            "NORMAL": part.normals,
            "TANGENT": self._tangents(part),
            "TEXCOORD_0": np.zeros_like(uvs2) if uvs is None and uvs2 is not None else uvs,  # sets count from 0
            "TEXCOORD_1": uvs2,
            "COLOR_0": None if part.colors is None else _linear(part.colors),
        }

    def _tangents(self, part: Submesh) -> NDArray[Any] | None:
        if part.mesh.tangents is None or part.normals is None:
            return None
        given = part.mesh.tangents[part.sources]
        directions = unit_rows(given[:, :3])
        is_set = directions.any(axis=1)
        if is_set.all():
            return np.column_stack([directions, np.where(given[:, 3] < 0, -1, 1)])
        if is_set.any():
            self._document.export.lose("tangents where only some vertices have one")
        return None


def _linear(colors: NDArray[Any]) -> NDArray[Any]:
    return np.column_stack([linear_levels(65535)[np.rint(colors[:, :3] * 65535).astype(np.uint16)], colors[:, 3]])
