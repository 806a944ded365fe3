"""Several placed meshes as one."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.geometry.mesh import Mesh
from softcg.geometry.portable import transform_directions, transform_points
from softcg.geometry.rows import unit_rows
from softcg.geometry.transforms import mirrors
from softcg.geometry.vectors import FloatArray, cross


class Piece(NamedTuple):
    mesh: Mesh
    whole_from_piece: FloatArray
    materials: Sequence[int]  # the new id for each of the mesh's material ids, or one for them all
    keeps_colors: bool = True


def merge(pieces: Sequence[Piece]) -> Mesh:
    """One mesh with the faces of all the pieces, in order. Named attributes are not carried over."""
    has_vertex_colors = any(piece.keeps_colors and piece.mesh.colors is not None for piece in pieces)
    arrays = [_placed(piece) for piece in pieces]
    if has_vertex_colors:  # a mesh cannot have both kinds of colour
        arrays = [_colored_by_vertex(each) if "face_colors" in each else each for each in arrays]
    starts = np.cumsum([0] + [len(each["vertices"]) for each in arrays])

    def indices(name: str) -> NDArray[Any]:
        return np.concatenate([each[name] + start for each, start in zip(arrays, starts, strict=False)])

    def values(name: str, absent: float, rows: str = "vertices") -> NDArray[Any] | None:
        width = next((each[name].shape[1] for each in arrays if name in each), None)
        if width is None:
            return None
        return np.concatenate(
            [each[name] if name in each else np.full((len(each[rows]), width), absent) for each in arrays]
        )

    # Ids go by kind first: all the faces, then the lines, then the points.
    material_ids = np.concatenate([ids for kind in zip(*map(_material_ids, pieces), strict=True) for ids in kind])
    return Mesh(
        np.concatenate([each["vertices"] for each in arrays]),
        indices("faces"),
        values("normals", 0),
        values("uvs", 0),
        values("colors", 1),
        face_colors=values("face_colors", 1, rows="faces"),
        uvs2=values("uvs2", 0),
        tangents=values("tangents", 0),
        lines=indices("lines"),
        points=indices("points"),
        material_ids=material_ids if material_ids.any() else None,
        crease_angle=max(piece.mesh.crease_angle for piece in pieces),
    )


def _placed(piece: Piece) -> dict[str, NDArray[Any]]:
    """The arrays that the mesh has, by name, in the space of the whole."""
    mesh, matrix = piece.mesh, piece.whole_from_piece
    names = ("faces", "lines", "points", "uvs", "uvs2", *(("colors", "face_colors") if piece.keeps_colors else ()))
    arrays = {name: array for name in names if (array := getattr(mesh, name)) is not None}
    arrays["vertices"] = transform_points(matrix, mesh.vertices)

    x, y, z = matrix[:3, :3].T.tolist()
    handedness = -1.0 if mirrors(matrix) else 1.0
    if handedness < 0:  # a mirror reverses the winding
        arrays["faces"] = mesh.faces[:, [0, 2, 1]]
    if mesh.normals is not None:
        # The cofactors are the inverse transpose times the determinant, and exist even where a scale is 0.
        for_normals = np.eye(4)
        for_normals[:3, :3] = handedness * np.transpose([cross(y, z), cross(z, x), cross(x, y)])
        arrays["normals"] = unit_rows(transform_directions(for_normals, mesh.normals))
    if mesh.tangents is not None:
        directions = unit_rows(transform_directions(matrix, mesh.tangents[:, :3]))
        arrays["tangents"] = np.column_stack([directions, handedness * mesh.tangents[:, 3]])
    return arrays


def _colored_by_vertex(arrays: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """Each face gets three vertices of its own. They follow the old ones, which lines and points still use."""
    count, corners = len(arrays["vertices"]), arrays["faces"].ravel()
    result = {name: arrays[name] for name in ("lines", "points")}
    for name in arrays.keys() & {"vertices", "normals", "tangents", "uvs", "uvs2"}:
        result[name] = np.concatenate([arrays[name], arrays[name][corners]])
    result["faces"] = count + np.arange(len(corners)).reshape(-1, 3)
    result["colors"] = np.concatenate([np.ones((count, 4)), np.repeat(arrays["face_colors"], 3, axis=0)])
    return result


def _material_ids(piece: Piece) -> list[NDArray[Any]]:
    """The new ids of the faces, of the lines and of the points."""
    mesh = piece.mesh
    ends = np.cumsum([len(mesh.faces), len(mesh.lines), len(mesh.points)])
    if mesh.material_ids is None or len(piece.materials) == 1:
        return np.split(np.full(ends[-1], piece.materials[0]), ends[:2])
    return np.split(np.array(piece.materials)[mesh.material_ids], ends[:2])
