"""Simple shapes, centred on the origin, with exact normals and texture coordinates. Round ones lie along Z."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softcg import arguments
from softcg.geometry.mesh import Mesh
from softcg.geometry.portable import sin_cos_each
from softcg.geometry.vectors import FloatArray, as_vector

# The outline of a circle with this many sides strays from it by 0.12% of the radius.
SEGMENTS = 64
MAX_SEGMENTS = 4096

# For each side of a box: its normal, and the direction that is up in its image.
_BOX_NORMALS = np.array([(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1)])
_BOX_UPS = np.array([(0, 0, 1)] * 4 + [(0, 1, 0)] * 2)


def box(size: ArrayLike = (1, 1, 1)) -> Mesh:
    """`size` is the length of its edges along X, Y and Z. Each side shows the whole texture."""
    edges = [arguments.number("size", edge, 0) for edge in as_vector("size", size)]
    uvs = np.array([(0, 1), (1, 1), (1, 0), (0, 0)])
    normals, ups = _BOX_NORMALS[:, None], _BOX_UPS[:, None]
    corners = normals / 2 + (uvs[:, :1] - 0.5) * np.cross(ups, normals) + (0.5 - uvs[:, 1:]) * ups
    faces = 4 * np.arange(6)[:, None, None] + np.array([(0, 1, 2), (0, 2, 3)])
    return Mesh(
        corners.reshape(-1, 3) * edges, faces.reshape(-1, 3), np.repeat(_BOX_NORMALS, 4, axis=0), np.tile(uvs, (6, 1))
    )


def cylinder(radius: float = 0.5, length: float = 1.0, segments: int = SEGMENTS) -> Mesh:
    """The texture wraps once around the side, and each cap shows the circle that fits in it."""
    radius, top = arguments.number("radius", radius, 0), arguments.number("length", length, 0) / 2
    profile = [
        *[(0, top, 0, 1, 0), (radius, top, 0, 1, 0)],
        *[(radius, top, 1, 0, 0), (radius, -top, 1, 0, 1)],
        *[(radius, -top, 0, -1, 1), (0, -top, 0, -1, 1)],
    ]
    vertices, faces, normals, uvs = _revolve(np.array(profile, np.float64), np.array([0, 2, 4]), _segments(segments))
    caps = normals[:, 2] != 0
    across = vertices[caps, :2] / (2 * radius or 1)
    uvs[caps] = np.column_stack([0.5 + across[:, 0] * normals[caps, 2], 0.5 - across[:, 1]])
    return Mesh(vertices, faces, normals, uvs)


def sphere(radius: float = 0.5, segments: int = SEGMENTS) -> Mesh:
    """`segments` counts the sides of the equator. The texture is a map of the world, with north at +Z."""
    radius, segments = arguments.number("radius", radius, 0), _segments(segments)
    bands = (segments + 1) // 2
    v = np.arange(bands + 1) / bands
    outward, upward = sin_cos_each(180 * v)
    profile = np.column_stack([radius * outward, radius * upward, outward, upward, v])
    return Mesh(*_revolve(profile, np.arange(bands), segments))


def _segments(count: int) -> int:
    return arguments.integer("segments", count, 3, MAX_SEGMENTS)


def _revolve(
    profile: FloatArray, bands: NDArray[np.intp], segments: int
) -> tuple[FloatArray, NDArray[np.intp], FloatArray, FloatArray]:
    """The vertices, faces, normals and UVs that a profile sweeps out about Z, from a pole on top to one below.

    profile: rows of (radius, z, outward normal, upward normal, v).
    bands: the rows that are joined to the next.
    """
    u = np.arange(segments + 1) / segments  # the seam has two columns, with u of 0 and of 1
    sine, cosine = sin_cos_each(360 * u)
    radius, z, outward, upward, v = profile.T[:, :, None]

    def rows(*columns: FloatArray) -> FloatArray:
        return np.stack(np.broadcast_arrays(*columns), axis=-1).reshape(-1, len(columns))

    upper = bands[:, None, None] * len(u) + np.arange(segments)[:, None]
    below = len(u)
    # Each pole would make one triangle of its quads a line, so those are left out.
    faces = np.concatenate([upper[:-1] + np.array([0, below, below + 1]), upper[1:] + np.array([0, below + 1, 1])])
    return (
        rows(radius * cosine, radius * sine, z),
        faces.reshape(-1, 3),
        rows(outward * cosine, outward * sine, upward),
        rows(u, v),
    )
