"""The edges that are drawn: boundaries and creases from anywhere, and silhouettes from one eye.

Winding plays no part. Each face's normal is taken as if its side ran from the edge's lower vertex to the higher,
so that the two faces of a flat surface always have opposite normals.
"""

from typing import NamedTuple

import numpy as np

from softcg.drawing.rows import Flags, Indices, dots, lengths, units
from softcg.drawing.seams import Sides, next_corner, stitch
from softcg.drawing.surfaces import Lines, Surfaces
from softcg.geometry.portable import sin_cos
from softcg.geometry.vectors import FloatArray
from softcg.scene.camera import Camera
from softcg.scene.scene import Scene

FLAT_ANGLE = 0.1  # degrees; less is rounding
HARD_ANGLE = 10.0  # where a mesh's own normals part by this much, its author meant an edge
EDGE_ON = 1e-5  # the sine of the angle at which a face is seen


class Edges(NamedTuple):
    lines: Lines
    is_sharp: Flags  # a boundary, a crease, or the meeting of more than two faces
    first_side: Indices
    face: Indices  # of each side
    turn: Indices  # 1 for each side that runs from the lower vertex, or else -1
    bend: FloatArray  # of each face: the most that the smooth surface turns at its sides, in about radians


def find_edges(world: Scene, surfaces: Surfaces, crease_angle: float | None, threads: int | None) -> Edges:
    vertices, sides = stitch(surfaces, threads)
    face, turn = sides.corner // 3, np.where(sides.tail < sides.head, 1, -1)
    first_side, edge = np.flatnonzero(sides.is_first), np.cumsum(sides.is_first) - 1
    normal = surfaces.normal[face] * turn[:, None]
    flatness = -dots(normal, normal[first_side[edge]])  # the cosine of the bend from the edge's first face

    least = _crease_cosines(world, crease_angle)[surfaces.node[face]]
    carries_on = ~sides.is_first & (flatness >= least)
    stands_off = np.abs(flatness) < least  # a face that only repeats the first does neither
    if crease_angle is None:
        stands_off |= _normals_part(surfaces, sides, first_side[edge], flatness)
    is_sharp = np.logical_or.reduceat(stands_off, first_side) | ~np.logical_or.reduceat(carries_on, first_side)

    edge_bend = np.maximum.reduceat(carries_on * lengths(normal + normal[first_side[edge]]), first_side)
    bend = np.zeros(len(surfaces.node))
    np.maximum.at(bend, face, np.where(is_sharp, 0, edge_bend)[edge])
    ends = vertices[np.column_stack([sides.tail[first_side], sides.head[first_side]])]
    return Edges(Lines(ends, surfaces.node[face[first_side]]), is_sharp, first_side, face, turn, bend)


def silhouettes(surfaces: Surfaces, edges: Edges, camera: Camera) -> Flags:
    """The edges whose faces do not lie on both sides of them in the picture. A face seen edge-on is on neither."""
    to_eye = camera.world_from_camera[:3, 2] if camera.orthographic else units(camera.position - surfaces.corners[:, 0])
    side = dots(surfaces.normal, to_eye)[edges.face] * edges.turn
    has_left, has_right = (np.logical_or.reduceat(each > EDGE_ON, edges.first_side) for each in (side, -side))
    return np.asarray(has_left != has_right)


def _crease_cosines(world: Scene, crease_angle: float | None) -> FloatArray:
    """By the id of the node."""
    cosines = np.zeros(world.tree.last_id + 1)
    for entry in world.tree.entries.values():
        angle = getattr(entry.content, "crease_angle", 0) if crease_angle is None else crease_angle
        cosines[entry.id] = sin_cos(max(angle, FLAT_ANGLE))[1]
    return cosines


def _normals_part(surfaces: Surfaces, sides: Sides, first: Indices, flatness: FloatArray) -> Flags:
    """Where the faces bend, and the mesh's own normals differ from the first face's at both ends of the edge."""
    limit = sin_cos(HARD_ANGLE)[1]
    parts = np.abs(flatness) < limit
    bent = np.flatnonzero(parts)
    normals = surfaces.given_normals.reshape(-1, 3)
    for end in (np.less, np.greater):
        corner = np.where(end(sides.tail, sides.head), sides.corner, next_corner(sides.corner))
        own, other = normals[corner[bent]], normals[corner[first[bent]]]
        parts[bent] &= (np.abs(dots(own, other)) < limit) & own.any(axis=1) & other.any(axis=1)
    return np.asarray(parts)
