"""Smooth tangents for a mesh that has texture coordinates and no tangents.

A face has one direction in which u grows, and a stretched highlight would show the step from one face to the next.
So a corner's tangent is the mean of the faces around its vertex, each by its angle there, as in MikkTSpace
(Mikkelsen, 2008). Faces beyond a crease or a cut in the texture are left out, but not those where it only wraps round.
"""

import math

import numpy as np
from numpy.typing import NDArray

from softcg.geometry.mesh import Mesh
from softcg.geometry.normals import MOST_FACES_COMPARED, fans_of
from softcg.geometry.rows import unit_rows
from softcg.kernel.compiler import inline, kernel

# The least cosines between two corners on one smooth patch.
SAME_NORMAL, SAME_TANGENT = 0.9, 0.5
SAME_UV = 1e-5


def corner_tangents(mesh: Mesh, normals: NDArray[np.float32]) -> NDArray[np.float32]:
    """(3 * faces, 4), as `Mesh.tangents` but for each corner, as `normals` are. It is zero where u has no direction."""
    assert mesh.uvs is not None
    first_corner, corners = fans_of(mesh)
    uvs, weights = mesh.uvs[mesh.faces], corners.weight[: len(mesh.faces), :3]
    with np.errstate(all="ignore"):  # in faces that are not drawn
        own = _face_tangents(mesh.vertices[mesh.faces], uvs.astype(np.float64), normals.reshape(-1, 3, 4)[..., :3])
        angles = np.nan_to_num(weights / (weights[:, 0] + weights[:, 1] + weights[:, 2])[:, None])
    tangents = own.repeat(3, axis=0)
    _average(
        first_corner,
        corners.next_at_vertex,
        angles.astype(np.float32).ravel(),
        normals,
        uvs.reshape(-1, 2),
        own,
        tangents,
    )
    return tangents


def _face_tangents(
    points: NDArray[np.float64], uvs: NDArray[np.float64], normals: NDArray[np.float32]
) -> NDArray[np.float32]:
    to_b, to_c = points[:, 1] - points[:, 0], points[:, 2] - points[:, 0]
    (du_b, dv_b), (du_c, dv_c) = (uvs[:, 1] - uvs[:, 0]).T, (uvs[:, 2] - uvs[:, 0]).T
    winding = np.sign(du_b * dv_c - du_c * dv_b)
    rightward = unit_rows((to_b * dv_c[:, None] - to_c * dv_b[:, None]) * winding[:, None])
    x, y, z = (np.cross(to_b, to_c) * (normals[:, 0] + normals[:, 1] + normals[:, 2])).T
    handedness = np.nan_to_num(winding * np.where(x + y + z < 0, 1, -1))  # v runs down the image
    return np.column_stack([rightward, handedness]).astype(np.float32)


@kernel
def _average(
    first_corner: NDArray[np.int32],
    next_at_vertex: NDArray[np.int32],
    angles: NDArray[np.float32],
    normals: NDArray[np.float32],
    uvs: NDArray[np.float32],
    of_faces: NDArray[np.float32],
    tangents: NDArray[np.float32],
) -> None:
    for vertex in range(len(first_corner)):
        corner = first_corner[vertex]
        while corner >= 0:
            x = y = z = 0.0
            other, compared = first_corner[vertex], 0
            while other >= 0 and compared < MOST_FACES_COMPARED:
                own, theirs = corner // 3, other // 3
                if (
                    _cosine(normals, corner, other) > SAME_NORMAL
                    and _cosine(of_faces, own, theirs) > SAME_TANGENT
                    and of_faces[own, 3] == of_faces[theirs, 3]
                    and _is_whole(uvs[corner, 0] - uvs[other, 0])
                    and _is_whole(uvs[corner, 1] - uvs[other, 1])
                ):
                    x += of_faces[theirs, 0] * angles[other]
                    y += of_faces[theirs, 1] * angles[other]
                    z += of_faces[theirs, 2] * angles[other]
                other, compared = next_at_vertex[other], compared + 1
            length = math.sqrt(x * x + y * y + z * z)
            if length > 0 and other < 0:  # at a pole of more faces, each keeps its own
                tangents[corner, 0], tangents[corner, 1], tangents[corner, 2] = x / length, y / length, z / length
            corner = next_at_vertex[corner]


@inline
def _cosine(rows: NDArray[np.float32], a: int, b: int) -> float:
    return rows[a, 0] * rows[b, 0] + rows[a, 1] * rows[b, 1] + rows[a, 2] * rows[b, 2]  # type: ignore[no-any-return]


@inline
def _is_whole(step: float) -> bool:
    return bool(abs(step - np.rint(step)) < SAME_UV)
