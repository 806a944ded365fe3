"""Normals for a mesh that has none: smooth over curved surfaces, and crisp at creases.

A corner's normal is the mean of the faces around its vertex that lean less than the crease angle from
its own face. Faces count by area, so that a large flat face stays flat beside a fillet, and by their
angle at the vertex, so that it does not matter how polygons were cut into triangles.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.errors import ArgumentError
from softcg.geometry.mesh import Mesh
from softcg.geometry.portable import sin_cos
from softcg.kernel.arithmetic import clamp, lane_index, minimum, polynomial, sqrt, to_floats, where
from softcg.kernel.compiler import formula, inline, kernel
from softcg.kernel.lanes import LANES, Floats, Vec3
from softcg.kernel.memory import gather, gather_points, store_rows
from softcg.kernel.vectors import cross, dot, narrow, normalize

# Vertices in one cell of a grid this fine are one vertex. Three coordinates fit in an int64.
WELD_BITS = 21
# The tip of a cone may join any number of faces; beyond this many, an even selection stands for all.
MOST_FACES_COMPARED = 256


class Corners(NamedTuple):
    """The corners of the faces. Corner k of face f is number 3 f + k."""

    vertex: NDArray[np.int32]
    face_normal: NDArray[np.float32]  # a row for each face
    weight: NDArray[np.float32]  # a row for each face, and a column for each corner
    next_at_vertex: NDArray[np.int32]  # a linked list, which ends in -1
    normal: NDArray[np.float32]


def corner_normals(mesh: Mesh) -> NDArray[np.float32]:
    """(3 * faces, 4): a unit normal for each corner of each face. The fourth column is padding."""
    return fans_of(mesh)[1].normal


def fans_of(mesh: Mesh) -> tuple[NDArray[np.int32], Corners]:
    """The first corner at each welded vertex, or -1; and all corners, with their normals."""
    count = len(mesh.faces)
    corners = Corners(
        vertex=mesh.faces.reshape(-1),
        face_normal=np.empty((count + LANES, 4), np.float32),
        weight=np.empty((count + LANES, 4), np.float32),
        next_at_vertex=np.empty(3 * count, np.int32),
        normal=np.zeros((3 * count, 4), np.float32),
    )
    welded, first_corner = np.full((2, len(mesh.vertices)), -1, np.int32)
    if len(mesh.drawn_vertices):
        low, high = mesh.bounds
        extent = float((high - low).max()) or 1.0
        cells, hash_table = weld_grid(mesh.vertices, low, extent)
        fan = np.empty(3 * count, np.int32)
        cos_crease = sin_cos(mesh.crease_angle)[1]
        _smooth(mesh.vertices, cells, hash_table, welded, first_corner, fan, corners, extent, cos_crease)
    return first_corner, corners


def vertex_normals(vertices: NDArray[Any], faces: NDArray[Any]) -> NDArray[np.float32]:
    """(vertices, 3): the mean of the faces around each, by their angles alone. Nothing is welded or creased."""
    vertices, vertex = np.ascontiguousarray(vertices, np.float64), np.array(faces, np.int32).reshape(-1)
    if len(vertex) and not 0 <= vertex.min() <= vertex.max() < len(vertices):
        raise ArgumentError(f"the faces' indices must be from 0 to {len(vertices) - 1}")
    face_normal, weight = np.empty((2, len(faces) + LANES, 4), np.float32)
    sums = np.zeros((len(vertices), 4), np.float32)
    _sum_by_angle(vertices, Corners(vertex, face_normal, weight, vertex, sums))
    return np.asarray(sums[:, :3] / np.maximum(sums[:, 3:], 1e-30), np.float32)


@kernel
def _sum_by_angle(vertices: NDArray[np.float64], corners: Corners) -> None:
    """Into a row of `corners.normal` for each vertex, which ends in the sum's length."""
    _weigh_faces(vertices, 1.0, corners)
    sums, weight = corners.normal, corners.weight
    for face in range(len(corners.vertex) // 3):
        area = (weight[face, 0] + weight[face, 1] + weight[face, 2]) / math.pi
        for corner in range(3 * (area > 0)):
            for axis in range(3):
                share = weight[face, corner] / area
                sums[corners.vertex[3 * face + corner], axis] += corners.face_normal[face, axis] * share
    for row in range(len(sums)):
        sums[row, 3] = math.sqrt(
            sums[row, 0] * sums[row, 0] + sums[row, 1] * sums[row, 1] + sums[row, 2] * sums[row, 2]
        )


def weld_grid(
    vertices: NDArray[np.float64], low: NDArray[np.float64], extent: float
) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """Each vertex's cell, and an empty hash table for `first_in_cell`."""
    cells = np.zeros(len(vertices), np.int64)
    with np.errstate(invalid="ignore", over="ignore"):  # vertices that are not drawn may be anything
        for column, start in zip(vertices.T, low, strict=True):
            # The odd shift keeps round numbers, such as the plane of a seam, away from the walls of cells.
            cell = (column - start) * (((1 << WELD_BITS) - 2) / extent) + 0.382
            cells = (cells << WELD_BITS) | cell.astype(np.int64)
    return cells, np.full(1 << (2 * len(vertices)).bit_length(), -1, np.int32)


@kernel
def _smooth(
    vertices: NDArray[np.float64],
    cells: NDArray[np.int64],
    hash_table: NDArray[np.int32],
    welded: NDArray[np.int32],
    first_corner: NDArray[np.int32],
    fan: NDArray[np.int32],
    corners: Corners,
    extent: float,
    cos_crease: float,
) -> None:
    _weigh_faces(vertices, 1.0 / extent, corners)
    for vertex in range(len(cells)):
        welded[vertex] = first_in_cell(vertex, cells, hash_table)
    for corner in range(len(corners.vertex)):
        vertex = welded[corners.vertex[corner]]
        corners.next_at_vertex[corner] = first_corner[vertex]
        first_corner[vertex] = corner
    for vertex in range(len(cells)):
        _smooth_fan(first_corner[vertex], welded, fan, corners, cos_crease)


@inline
def _weigh_faces(vertices: NDArray[np.float64], scale: float, corners: Corners) -> None:
    count = len(corners.vertex) // 3
    for first in range(0, count, LANES):
        corner = minimum(lane_index() + first, count - 1) * 3
        a = gather_points(vertices, gather(corners.vertex, corner))
        b = gather_points(vertices, gather(corners.vertex, corner + 1))
        c = gather_points(vertices, gather(corners.vertex, corner + 2))
        normal, weights = _normal_and_weights((b - a) * scale, (c - b) * scale, (a - c) * scale)
        store_rows(corners.face_normal, first, (normal.x, normal.y, normal.z, normal.z))
        store_rows(corners.weight, first, (weights.x, weights.y, weights.z, weights.z))


@formula
def _normal_and_weights(ab: Vec3, bc: Vec3, ca: Vec3) -> tuple[Vec3, Vec3]:
    perpendicular = cross(ab, bc)
    area = to_floats(sqrt(dot(perpendicular, perpendicular)))
    u, v, w = narrow(normalize(ab)), narrow(normalize(bc)), narrow(normalize(ca))
    angles = Vec3(_arccos(-dot(w, u)), _arccos(-dot(u, v)), _arccos(-dot(v, w)))
    return narrow(normalize(perpendicular)), angles * area


@formula
def _arccos(cosine: Floats) -> Floats:
    """Within 4e-4, and never quite zero, so that the needle end of a sliver still has a weight."""
    size = clamp(abs(cosine), 0.0, 0.9999999)
    angle = sqrt(1.0 - size) * polynomial(size, 1.5704687, -0.20548829, 0.0513799)
    return where(cosine < 0.0, math.pi - angle, angle)


@inline
def _hash(key: int) -> int:
    """31 bits that have no simple relation to the key."""
    for _ in range(2):
        key = (key ^ (key >> 29)) * 0x2545F4914F6CDD1D
    return (key >> 32) & 0x7FFFFFFF


@inline
def first_in_cell(vertex: int, cells: NDArray[np.int64], hash_table: NDArray[np.int32]) -> Any:
    slot = _hash(cells[vertex]) & (len(hash_table) - 1)
    while hash_table[slot] >= 0 and cells[hash_table[slot]] != cells[vertex]:
        slot = (slot + 1) & (len(hash_table) - 1)
    if hash_table[slot] < 0:
        hash_table[slot] = vertex
    return hash_table[slot]


@inline
def _smooth_fan(
    first: int, welded: NDArray[np.int32], fan: NDArray[np.int32], corners: Corners, cos_crease: float
) -> None:
    """Set the normals of all the corners at one vertex."""
    size = 0
    # In a closed fan that winds one way, each neighbour ends one edge and starts another.
    # Neighbours are hashed, because on a regular grid their plain numbers can cancel out by chance.
    imbalance = 0
    corner = first
    while corner >= 0:
        fan[size] = corner
        size += 1
        start = corner - corner % 3
        imbalance += _hash(welded[corners.vertex[start + (corner + 1) % 3]])
        imbalance -= _hash(welded[corners.vertex[start + (corner + 2) % 3]])
        corner = corners.next_at_vertex[corner]

    normals = corners.face_normal
    for i in range(size):
        own = fan[i] // 3
        x = y = z = 0.0
        for j in range(0, size, 1 + size // MOST_FACES_COMPARED):
            other = fan[j] // 3
            weight = corners.weight[other, fan[j] % 3] * 1.0
            cosine = (
                normals[own, 0] * normals[other, 0]
                + normals[own, 1] * normals[other, 1]
                + normals[own, 2] * normals[other, 2]
            )
            if cosine < 0 and imbalance != 0:  # the neighbour is wound the other way
                cosine, weight = -cosine, -weight
            if cosine >= cos_crease:
                x += normals[other, 0] * weight
                y += normals[other, 1] * weight
                z += normals[other, 2] * weight
        length = math.sqrt(x * x + y * y + z * z)
        if length > 0:  # otherwise it stays zero, and shading takes the face's own normal
            corners.normal[fan[i], 0] = x / length
            corners.normal[fan[i], 1] = y / length
            corners.normal[fan[i], 2] = z / length
