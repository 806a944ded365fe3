"""Which triangles are neighbours, judged by position alone: files repeat vertices, round them, and have T-junctions."""

from typing import NamedTuple

import numpy as np

from softcg.drawing.junctions import junctions, split_at
from softcg.drawing.rows import Flags, Indices, close_pairs, run_starts
from softcg.drawing.surfaces import Surfaces
from softcg.geometry.vectors import FloatArray

# In tolerances. Slivers count as cracks, and several may lie side by side.
WIDEST_CRACK = 3.0


class Sides(NamedTuple):
    """The triangles' sides, sorted so that those which make up one edge are together."""

    corner: Indices  # side 3 f + k runs from corner k of face f to the next. A side that was split has several rows.
    tail: Indices
    head: Indices
    is_first: Flags  # of its edge

    def unmatched(self) -> Flags:
        return self.is_first & np.roll(self.is_first, -1)


def stitch(surfaces: Surfaces, threads: int | None) -> tuple[FloatArray, Sides]:
    """The welded vertices, and the sides between them. Nodes are never stitched to each other."""
    keys = np.column_stack([surfaces.corners.reshape(-1, 3), np.repeat(surfaces.node, 3)])
    order = np.lexsort(keys.T)
    is_new = run_starts(keys[order])
    vertices, node = surfaces.corners.reshape(-1, 3)[order[is_new]], surfaces.node[order[is_new] // 3]
    vertex = np.empty(len(keys), np.intp)
    vertex[order] = np.cumsum(is_new) - 1

    sides = _sides_of(surfaces, vertex)
    if sides.unmatched().any():
        reach = WIDEST_CRACK * surfaces.tolerance
        sides = _sides_of(surfaces, _weld_loose_ends(vertices, node, sides, reach)[vertex])
        sides = _split_at_junctions(vertices, node, sides, reach, threads)
    return vertices, sides


def next_corner(corner: Indices) -> Indices:
    return corner - corner % 3 + (corner + 1) % 3


def _sides_of(surfaces: Surfaces, vertex: Indices) -> Sides:
    """Given the vertex of each corner. Slivers are left out, and so is a face that repeats another."""
    faces = np.flatnonzero(surfaces.normal.any(axis=1))
    triples = np.sort(vertex.reshape(-1, 3)[faces], axis=1)
    order = np.lexsort(triples.T)
    is_kept = run_starts(triples[order]) & (np.diff(triples[order], axis=1) > 0).all(axis=1)
    corner = (3 * faces[order[is_kept], None] + np.arange(3)).ravel()
    return _sorted(corner, vertex[corner], vertex[next_corner(corner)])


def _sorted(corner: Indices, tail: Indices, head: Indices) -> Sides:
    keys = np.minimum(tail, head) << 32 | np.maximum(tail, head)
    order = np.argsort(keys, kind="stable")
    return Sides(corner[order], tail[order], head[order], run_starts(keys[order]))


def _loose_ends(sides: Sides) -> Indices:
    return np.unique(np.stack([sides.tail, sides.head])[:, sides.unmatched()])


def _weld_loose_ends(vertices: FloatArray, node: Indices, sides: Sides, reach: float) -> Indices:
    """The vertex that stands for each."""
    loose = _loose_ends(sides)
    lower, higher = loose[close_pairs(vertices[loose], node[loose], reach)].T
    welded = np.arange(len(vertices))
    np.minimum.at(welded, higher, lower)
    while (welded[welded] != welded).any():
        welded = welded[welded]
    return welded


def _split_at_junctions(vertices: FloatArray, node: Indices, sides: Sides, reach: float, threads: int | None) -> Sides:
    """An unmatched side is split at the loose ends that lie on it, so that its parts match the sides across."""
    unmatched, loose = np.flatnonzero(sides.unmatched()), _loose_ends(sides)
    segments = vertices[np.column_stack([sides.tail[unmatched], sides.head[unmatched]])]
    segment, found, share = junctions(segments, vertices[loose], reach, threads)
    side, junction = unmatched[segment], loose[found]
    is_own = node[junction] == node[sides.tail[side]]

    side, stops = split_at(len(sides.tail), side[is_own], share[is_own])
    tail, head = np.concatenate([sides.tail, sides.head, junction[is_own]])[stops].T
    return _sorted(sides.corner[side], tail, head)
