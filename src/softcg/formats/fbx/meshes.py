"""FBX's polygons, with their layers of normals, colours and texture coordinates, as meshes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.formats.appearance import color_fractions, top_left_uvs
from softcg.formats.fbx.importer import Layer, RawMesh
from softcg.formats.model_file import ModelFile
from softcg.formats.pieces import split_at_seams
from softcg.formats.polygons import check_polygon_sizes
from softcg.formats.ragged import Indices, Ragged, spans
from softcg.formats.rigging import moved
from softcg.formats.salvage import note_fault
from softcg.geometry.mesh import Mesh
from softcg.geometry.triangulate import triangle_counts, triangulate


class MeshUse(NamedTuple):
    """All that decides a node's mesh. Nodes that agree share one."""

    mesh: int
    node_from_mesh: bytes
    uv_sets: tuple[int, ...]  # those that become `uvs` and `uvs2`
    is_textured: tuple[bool, ...]  # for each of the node's materials
    has_maps: bool

    @property
    def matrix(self) -> NDArray[np.float64]:
        return np.frombuffer(self.node_from_mesh).reshape(4, 4)


def read_mesh(file: ModelFile, raw: RawMesh, use: MeshUse) -> tuple[Mesh, Indices] | None:
    """The mesh, and the control point of each of its vertices."""
    is_kept = _sound_polygons(file, raw)
    if not is_kept.any():
        return None
    starts, sizes = raw.polygons[is_kept].T
    check_polygon_sizes(file, sizes)
    places = spans(starts, sizes)
    ids = raw.material_ids[is_kept] if len(raw.material_ids) else np.zeros(len(sizes), np.int64)
    ids = np.where(ids < len(use.is_textured), ids, 0)

    layers = {name: raw.uvs[index][1] for name, index in zip(("uvs", "uvs2"), use.uv_sets, strict=False)}
    by_corner = {name: top_left_uvs(_values(layer, places)) for name, layer in layers.items()}
    # ufbx does not tell a wrong index from the -1 of a face that was never unwrapped, so only maps make it a fault.
    if use.has_maps and any((layer.indices[places] >= len(layer.values)).any() for layer in layers.values()):
        note_fault(file.error(f"the geometry '{raw.name}' has a missing or wrong UV index"), "that index is left out")
    if raw.normals is not None:
        by_corner["normals"] = _values(raw.normals, places)
    # Scans hold the same colours twice, and their product would be too dark.
    is_replaced = np.array(use.is_textured)[ids] & bool(layers)
    if raw.colors is not None and not is_replaced.all():
        by_corner["colors"] = color_fractions(_values(raw.colors, places, filler=1))
        by_corner["colors"][is_replaced.repeat(sizes)] = 1

    corners: Indices = raw.corners[places]
    triangles = triangulate(raw.points, corners, sizes)
    corners, sources, by_vertex = split_at_seams(corners, by_corner, len(raw.points))
    vertices, normals, faces = moved(
        use.matrix, raw.points[sources], by_vertex.pop("normals", None), corners[triangles]
    )
    material_ids = ids.repeat(triangle_counts(sizes)) if len(use.is_textured) > 1 else None
    return Mesh(vertices, faces, normals, material_ids=material_ids, **by_vertex), sources


def _sound_polygons(file: ModelFile, raw: RawMesh) -> NDArray[np.bool_]:
    starts, sizes = raw.polygons.T
    is_placed = np.append(np.isfinite(raw.points).all(axis=1), False)
    corners = raw.corners[spans(starts, sizes)]
    is_lost = Ragged(corners, sizes).rows_with(~is_placed[np.minimum(corners, len(raw.points))])
    is_kept: NDArray[np.bool_] = (sizes >= 3) & ~is_lost
    if len(raw.points) and not is_kept.any():
        problem = "has no whole polygon of 3 corners or more"
        note_fault(file.error(f"the geometry '{raw.name}' {problem}"), "it is left out")
    elif not is_kept.all():
        problem = "has polygons with a missing vertex" if is_lost.any() else "holds lines or points"
        remedy = f"{np.count_nonzero(~is_kept)} of its {len(sizes)} polygons are left out"
        note_fault(file.error(f"the geometry '{raw.name}' {problem}"), remedy)
    return is_kept


def _values(layer: Layer, places: Indices, filler: int = 0) -> NDArray[np.float32]:
    """A row for each corner."""
    table = np.vstack([layer.values, np.full(layer.values.shape[1], filler)]).astype(np.float32)
    return table[np.minimum(layer.indices[places], len(layer.values))]
