"""One mesh out of the pieces, one for each material, in which many formats store an object."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.formats.ragged import Indices
from softcg.geometry.mesh import Mesh
from softcg.geometry.seams import split_vertices
from softcg.scene.material import Material


@dataclass(frozen=True)
class MaterialPiece:
    """The arguments of a Mesh that has one material. Colours have four channels."""

    material: Material
    vertices: NDArray[Any]
    faces: Indices = field(default_factory=lambda: np.zeros((0, 3), np.intp))
    lines: Indices = field(default_factory=lambda: np.zeros((0, 2), np.intp))
    normals: NDArray[Any] | None = None
    uvs: NDArray[Any] | None = None
    colors: NDArray[Any] | None = None
    uvs2: NDArray[Any] | None = None


class LoadedMesh(NamedTuple):
    """What a node draws, if anything."""

    mesh: Mesh | None = None
    materials: list[Material] | None = None


def join(pieces: Sequence[MaterialPiece]) -> LoadedMesh:
    """The pieces end to end, with their faces in order."""
    pieces = [piece for piece in pieces if len(piece.faces) or len(piece.lines)]
    if not pieces:
        return LoadedMesh()
    sizes = [len(piece.vertices) for piece in pieces]
    starts = np.cumsum(sizes) - sizes
    faces = [piece.faces + start for piece, start in zip(pieces, starts, strict=True)]
    lines = [piece.lines + start for piece, start in zip(pieces, starts, strict=True)]
    numbers = {material: number for number, material in enumerate(dict.fromkeys(p.material for p in pieces))}
    material_ids = np.repeat([numbers[piece.material] for piece in pieces] * 2, [len(each) for each in faces + lines])
    mesh = Mesh(
        np.concatenate([piece.vertices for piece in pieces]),
        np.concatenate(faces),
        filled([piece.normals for piece in pieces], sizes, filler=0),
        filled([piece.uvs for piece in pieces], sizes, filler=0),
        filled([piece.colors for piece in pieces], sizes, filler=1),
        uvs2=filled([piece.uvs2 for piece in pieces], sizes, filler=0),
        lines=np.concatenate(lines),
        material_ids=material_ids if len(numbers) > 1 else None,
    )
    return LoadedMesh(mesh, list(numbers))


def distinct_corners(columns: Sequence[Indices]) -> tuple[Indices, Indices]:
    """Make one vertex of the corners that agree in every column of indices.

    Returns one corner of each vertex, and the vertex of each corner.
    """
    vertex_of: Indices = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        # Numbering them densely after each column keeps the key within an int64.
        key = vertex_of * (int(column.max(initial=0)) + 1) + column
        _, corner_of, vertex_of = np.unique(key, return_index=True, return_inverse=True)
    return corner_of, vertex_of


def split_at_seams(
    corners: Indices, by_corner: Mapping[str, NDArray[Any]], count: int
) -> tuple[Indices, Indices, dict[str, Any]]:
    """Copy some of `count` vertices, until the corners at each agree in all their values.

    Returns each corner's vertex, each vertex's original, and the values by vertex.
    """
    # A hash will do for a label, as only the few at one vertex must differ, and sorting takes seconds.
    labels = np.zeros(len(corners), np.uint64)
    for values in by_corner.values():
        for column in (values.astype(np.float32) + np.float32(0)).view(np.uint32).T:  # the sum makes -0.0 plain
            labels = (labels ^ labels >> np.uint64(29) ^ column) * np.uint64(0x2545F4914F6CDD1D)
    corners, originals = split_vertices(corners, (labels >> np.uint64(1)).astype(np.int64), count)
    by_vertex = {name: np.ones((len(originals), values.shape[1]), values.dtype) for name, values in by_corner.items()}
    for name, values in by_corner.items():
        by_vertex[name][corners] = values
    return corners, originals, by_vertex


def filled(arrays: Sequence[NDArray[Any] | None], sizes: list[int], filler: int) -> NDArray[Any] | None:
    """One attribute for all the pieces, with `filler` for the rows and columns that they lack; None if all do."""
    given = [values for values in arrays if values is not None]
    if len(arrays) == 1 or not given:
        return arrays[0]
    width, dtype = max(values.shape[1] for values in given), np.result_type(*{values.dtype for values in given})
    whole = np.full((sum(sizes), width), filler, dtype)
    for values, end in zip(arrays, np.cumsum(sizes), strict=True):
        if values is not None:
            whole[end - len(values) : end, : values.shape[1]] = values
    return whole
