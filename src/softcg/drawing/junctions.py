"""Points that lie on segments, and the segments split there."""

import numpy as np

from softcg.drawing.rows import Indices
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
    spatial,
    subtract,
)
from softcg.drawing.spans import put
from softcg.geometry.vectors import FloatArray
from softcg.kernel.compiler import kernel


def junctions(
    segments: FloatArray, points: FloatArray, reach: float, threads: int | None
) -> tuple[Indices, Indices, FloatArray]:
    """For each point within `reach` of a segment and between its ends: the segment, the point, and how far along."""
    shapes = spatial(points[:, None])
    rows = collect(_find_junctions, len(segments), 3, threads, box_tree(shapes), shapes, spatial(segments), reach)
    return rows[:, 0].astype(np.intp), rows[:, 1].astype(np.intp), rows[:, 2]


def split_at(count: int, segment: Indices, share: FloatArray) -> tuple[Indices, Indices]:
    """The segment that each part is of, and its two stops.

    Stops are numbered through the starts of all `count` segments, then their ends, then the junctions.
    """
    owner = np.concatenate([np.arange(count), np.arange(count), segment])
    order = np.lexsort([np.concatenate([np.zeros(count), np.ones(count), share]), owner])
    stops = np.column_stack([order[:-1], order[1:]])[owner[order[:-1]] == owner[order[1:]]]
    return owner[stops[:, 0]], stops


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
