"""All the primitives of a glTF mesh as one Mesh, so that one object is one node."""

from typing import NamedTuple, get_args

import numpy as np

from softcg.formats.gltf.accessors import Accessors
from softcg.formats.gltf.entry import Entry
from softcg.formats.gltf.materials import Materials
from softcg.formats.gltf.modes import Kind
from softcg.formats.gltf.primitives import Floats, Part, Primitive, decode, describe
from softcg.geometry.mesh import Mesh
from softcg.scene.material import Material

# Primitives can reuse accessors, so a small file could ask for any amount of memory. Stored data
# takes at least a byte for each corner; this many more are allowed.
MAX_REPEATED_CORNERS = 30_000_000


class Model(NamedTuple):
    """What a node shows. Both are None if there is nothing to draw."""

    mesh: Mesh | None = None
    materials: tuple[Material, ...] | None = None


class Meshes:
    """Reads each mesh once. Those that differ only in their materials share one Mesh."""

    def __init__(self, accessors: Accessors, materials: Materials) -> None:
        self._accessors = accessors
        self._materials = materials
        self._models: dict[Entry, Model] = {}
        self._shapes: dict[tuple[tuple[Primitive, int], ...], Mesh] = {}
        self._corner_count = 0

    def read(self, mesh: Entry) -> Model:
        if mesh not in self._models:
            self._models[mesh] = self._read(mesh)
        return self._models[mesh]

    def _read(self, mesh: Entry) -> Model:
        material_ids: dict[Material, int] = {}
        pieces = []
        for entry in mesh.children("primitives"):
            if "POSITION" not in entry.child("attributes"):
                entry.warn("has no POSITION, and is left out")
                continue
            surface = self._materials.of_primitive(entry)
            material_id = material_ids.setdefault(surface.material, len(material_ids))
            pieces.append((describe(entry, surface), material_id))
        if not pieces:
            return Model()

        shape = tuple(pieces)
        if shape not in self._shapes:
            primitives, ids = zip(*pieces, strict=True)
            self._check_size(mesh, primitives)
            self._shapes[shape] = _merge([decode(each, self._accessors) for each in primitives], ids)
        return Model(self._shapes[shape], tuple(material_ids))

    def _check_size(self, mesh: Entry, primitives: tuple[Primitive, ...]) -> None:
        self._corner_count += sum(self._accessors.count(each.indices or each.positions) for each in primitives)
        if self._corner_count > self._accessors.buffers.bytes_read + MAX_REPEATED_CORNERS:
            raise mesh.error(
                f"repeats the file's data beyond the limit of {MAX_REPEATED_CORNERS:,} corners; "
                "let nodes share a mesh instead"
            )


def _merge(parts: list[Part], material_ids: tuple[int, ...]) -> Mesh:
    sizes = [len(part.positions) for part in parts]
    starts = np.cumsum([0, *sizes])
    elements, ids = {}, []
    for kind in get_args(Kind):  # in the order of Mesh.material_ids
        chosen = [i for i, part in enumerate(parts) if part.kind == kind]
        elements[kind] = np.concatenate([parts[i].elements + starts[i] for i in chosen] or [[]])
        ids += [np.full(len(parts[i].elements), material_ids[i]) for i in chosen]
    return Mesh(
        np.concatenate([part.positions for part in parts]),
        elements["faces"],
        normals=_join([part.normals for part in parts], sizes, filler=(0, 0, 0)),  # zero asks for one
        uvs=_join([part.uvs for part in parts], sizes, filler=(0, 0)),
        colors=_join([part.colors for part in parts], sizes, filler=(1, 1, 1, 1)),
        lines=elements["lines"],
        points=elements["points"],
        material_ids=np.concatenate(ids) if any(material_ids) else None,
    )


def _join(arrays: list[Floats | None], sizes: list[int], filler: tuple[float, ...]) -> Floats | None:
    """One attribute for all the parts, with `filler` for those that lack it; None if all do."""
    if all(values is None for values in arrays):
        return None
    row = np.array(filler, np.float32)
    pairs = zip(arrays, sizes, strict=True)
    return np.concatenate([np.tile(row, (size, 1)) if values is None else values for values, size in pairs])
