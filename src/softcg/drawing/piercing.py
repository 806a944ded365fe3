"""The lines along which surfaces pass through each other."""

import math

import numpy as np

from softcg.drawing.search import BoxTree, collect, cross, dot, enclose, item_of, next_leaf, point, subtract
from softcg.drawing.slicing import CROSSES, MISSES, slice_of, trimmed
from softcg.drawing.surfaces import Lines, Surfaces
from softcg.geometry.vectors import FloatArray, Vector
from softcg.kernel.compiler import inline, kernel

FLAT = 2e-3  # radians


def piercing_lines(surfaces: Surfaces, bend: FloatArray, tree: BoxTree, threads: int | None) -> Lines:
    """Each belongs to the earlier of its two nodes."""
    given = (tree, surfaces.corners, surfaces.normal, bend, surfaces.tolerance)
    rows = collect(_pierce, len(surfaces.corners), 7, threads, *given)
    return Lines(rows[:, 1:].reshape(-1, 2, 3), surfaces.node[rows[:, 0].astype(np.intp)])


@kernel
def _pierce(
    tree: BoxTree,
    corners: FloatArray,
    normals: FloatArray,
    bend: FloatArray,
    tolerance: float,
    start: int,
    stop: int,
    region: FloatArray,
    rows: FloatArray,
) -> int:
    """Rows of a face, and the two ends of a line on it."""
    used = 0
    for face in range(start, stop):
        a, b, c = point(corners, face, 0), point(corners, face, 1), point(corners, face, 2)
        normal = normals[face, 0], normals[face, 1], normals[face, 2]
        enclose(region, (a, b, c, c), normal, tolerance)
        leaf = next_leaf(tree, region, 0)
        while leaf:
            other = item_of(tree, leaf)
            leaf = next_leaf(tree, region, leaf)
            other_normal = normals[other, 0], normals[other, 1], normals[other, 2]
            if other <= face or _are_one_surface(normal, other_normal, bend[face], bend[other]):
                continue
            kind, p, q = slice_of(corners, other, a, normal, tolerance)
            own_kind, r, s = slice_of(corners, face, point(corners, other, 0), other_normal, tolerance)
            # Two triangles that only touch side to side are neighbours.
            if kind == MISSES or own_kind == MISSES or (kind != CROSSES and own_kind != CROSSES):
                continue
            after_r, p, q = trimmed(p, q, r, subtract(s, r))
            before_s, p, q = trimmed(p, q, s, subtract(r, s))
            if after_r and before_s and dot(subtract(q, p), subtract(q, p)) > tolerance * tolerance:
                if used == len(rows):
                    return -1
                rows[used, 0] = face
                rows[used, 1], rows[used, 2], rows[used, 3] = p
                rows[used, 4], rows[used, 5], rows[used, 6] = q
                used += 1
    return used


@inline
def _are_one_surface(normal: Vector, other_normal: Vector, bend: float, other_bend: float) -> bool:
    """The facets of a shaft and of its hole cross again and again, but at no more than the mean of their own bends."""
    line = cross(normal, other_normal)
    sine = math.sqrt(dot(line, line))
    return sine < FLAT or (min(bend, other_bend) > FLAT and sine < (bend + other_bend) / 2)
