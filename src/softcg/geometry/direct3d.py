"""To and from the habits of Direct3D: left-handed space, row vectors, clockwise fronts, depth from 0 to 1.

Z changes sign in every space; X stays to the right and Y stays up. Convert the points, the faces and every
matrix, and both sides draw the same picture.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softcg import arguments
from softcg.errors import ArgumentTypeError
from softcg.geometry.portable import compose
from softcg.geometry.vectors import FloatArray, as_triples

_MIRROR_Z = np.diag([1.0, 1.0, -1.0, 1.0])
# In clip space, where depth is z / w: from the range -1 to 1 into the range 0 to 1, and back.
_HALVE_DEPTH = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0.5, 0.5], [0, 0, 0, 1]])
_DOUBLE_DEPTH = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 2.0, -1.0], [0, 0, 0, 1]])


def points_to_direct3d(points: ArrayLike) -> FloatArray:
    """Points, directions or normals (..., 3) in left-handed space."""
    mirrored = as_triples("points", points).copy()
    mirrored[..., 2] = 0.0 - mirrored[..., 2]
    return mirrored


def points_from_direct3d(points: ArrayLike) -> FloatArray:
    """Left-handed points, directions or normals (..., 3) in right-handed space."""
    return points_to_direct3d(points)  # a mirror is its own inverse


def transform_to_direct3d(matrix: ArrayLike) -> FloatArray:
    """A model or view matrix as the one that does the same to left-handed row vectors."""
    return compose(_MIRROR_Z, compose(_matrix(matrix).T, _MIRROR_Z))


def transform_from_direct3d(matrix: ArrayLike) -> FloatArray:
    """A Direct3D world or view matrix as the one that does the same to right-handed column vectors."""
    return transform_to_direct3d(matrix)


def projection_to_direct3d(matrix: ArrayLike) -> FloatArray:
    """An OpenGL projection as one for row vectors, a camera that looks down +Z, and depth from 0 to 1."""
    return compose(_HALVE_DEPTH, compose(_matrix(matrix), _MIRROR_Z)).T.copy()


def projection_from_direct3d(matrix: ArrayLike) -> FloatArray:
    """A left-handed Direct3D projection as an OpenGL one."""
    return compose(_DOUBLE_DEPTH, compose(_matrix(matrix).T, _MIRROR_Z))


def faces_to_direct3d(faces: ArrayLike) -> NDArray[np.integer]:
    """Triangles (n, 3) wound the other way, each still starting at the same vertex."""
    given = arguments.numeric("faces", faces)
    if given.dtype.kind not in "iu":
        raise ArgumentTypeError(f"faces must be whole numbers that index the vertices, not {given.dtype}")
    return arguments.array("faces", given, (None, 3), dtype=given.dtype).take([0, 2, 1], axis=1)


def faces_from_direct3d(faces: ArrayLike) -> NDArray[np.integer]:
    """Clockwise triangles (n, 3) as counter-clockwise ones."""
    return faces_to_direct3d(faces)


def _matrix(value: ArrayLike) -> FloatArray:
    return arguments.array("matrix", value, (4, 4))
