"""Which triangles are neighbours, judged by position alone: files repeat vertices, round them, and have T-junctions."""

from typing import NamedTuple

import numpy as np

from softcg.drawing.rows import Flags, Indices, close_pairs, run_starts
from softcg.drawing.search import (
    BoxTree,
    between,
    box_tree,
    collect,
    dot,
    enclose,
    item_of,
    next_leaf,
    point,
    subtract,
)
from softcg.drawing.spans import put
from softcg.drawing.surfaces import Surfaces
from softcg.geometry.vectors import FloatArray
from softcg.kernel.compiler import kernel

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
    vertices, node = keys[order[is_new], :3], surfaces.node[order[is_new] // 3]
    vertex = np.empty(len(keys), np.intp)
    vertex[order] = np.cumsum(is_new) - 1

    corner = np.flatnonzero(np.repeat(surfaces.normal.any(axis=1), 3))
    sides = _sorted(corner, vertex[corner], vertex[next_corner(corner)])
    if sides.unmatched().any():
        reach = WIDEST_CRACK * surfaces.tolerance
        sides = _split_at_junctions(vertices, node, _weld_loose_ends(vertices, node, sides, reach), reach, threads)
    return vertices, sides


def next_corner(corner: Indices) -> Indices:
    return corner - corner % 3 + (corner + 1) % 3


def _sorted(corner: Indices, tail: Indices, head: Indices) -> Sides:
    keys = np.minimum(tail, head) << 32 | np.maximum(tail, head)
    order = np.argsort(keys, kind="stable")
    order = order[tail[order] != head[order]]
    return Sides(corner[order], tail[order], head[order], run_starts(keys[order]))


def _loose_ends(sides: Sides) -> Indices:
    return np.unique(np.stack([sides.tail, sides.head])[:, sides.unmatched()])


def _weld_loose_ends(vertices: FloatArray, node: Indices, sides: Sides, reach: float) -> Sides:
    loose = _loose_ends(sides)
    lower, higher = loose[close_pairs(vertices[loose], node[loose], reach)].T
    welded = np.arange(len(vertices))
    np.minimum.at(welded, higher, lower)
    while (welded[welded] != welded).any():
        welded = welded[welded]
    return _sorted(sides.corner, welded[sides.tail], welded[sides.head])


def _split_at_junctions(vertices: FloatArray, node: Indices, sides: Sides, reach: float, threads: int | None) -> Sides:
    """An unmatched side is split at the loose ends that lie on it, so that its parts match the sides across."""
    unmatched, loose = np.flatnonzero(sides.unmatched()), _loose_ends(sides)
    segments = vertices[np.column_stack([sides.tail[unmatched], sides.head[unmatched]])]
    points = vertices[loose][:, None].copy()
    found = collect(_find_junctions, len(segments), 3, threads, box_tree(points), points, segments, reach)
    side, junction, share = unmatched[found[:, 0].astype(np.intp)], loose[found[:, 1].astype(np.intp)], found[:, 2]
    is_own = node[junction] == node[sides.tail[side]]

    # Each part starts at a tail or a junction, and ends where the next starts, or else at the head.
    side = np.concatenate([np.arange(len(sides.tail)), side[is_own]])
    order = np.lexsort([np.concatenate([np.zeros(len(sides.tail)), share[is_own]]), side])
    side, tail = side[order], np.concatenate([sides.tail, junction[is_own]])[order]
    head = np.where(np.roll(run_starts(side), -1), sides.head[side], np.roll(tail, -1))
    return _sorted(sides.corner[side], tail, head)


@kernel
def _find_junctions(
    tree: BoxTree,
    points: FloatArray,
    segments: FloatArray,
    reach: float,
    start: int,
    stop: int,
    region: FloatArray,
    rows: FloatArray,
) -> int:
    """Rows of (segment, point, how far along)."""
    used = 0
    for segment in range(start, stop):
        a, b = point(segments, segment, 0), point(segments, segment, 1)
        along = subtract(b, a)
        across = (-along[1], along[0], 0.0) if abs(along[0]) > abs(along[2]) else (0.0, -along[2], along[1])
        enclose(region, (a, b, b, a), across, reach)
        leaf = next_leaf(tree, region, 0)
        while leaf:
            candidate = point(points, item_of(tree, leaf), 0)
            share = dot(subtract(candidate, a), along) / dot(along, along)
            offset = subtract(candidate, between(a, b, share))
            if 0 < share < 1 and dot(offset, offset) <= reach * reach:
                if used == len(rows):
                    return -1
                put(rows, used, float(segment), float(item_of(tree, leaf)), share)
                used += 1
            leaf = next_leaf(tree, region, leaf)
    return used
