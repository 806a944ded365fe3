"""One sweep from left to right over an arrangement finds its winding numbers, and fills the inside with triangles.

Each gap between two edges on the sweep line has a front: the chain of points, from the lower edge to the upper, that
the triangles have reached. A new point joins an end of the front, and cuts off every corner that it can see.
"""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from collections.abc import Callable
from functools import cmp_to_key
from itertools import islice
from typing import NamedTuple

from softcg.gl.utility.arrangement import Arrangement, Edge, Point, turn

Front = deque[int]


class Filling(NamedTuple):
    triangles: list[tuple[int, int, int]]  # counter-clockwise
    boundary: list[Edge]  # with the inside on the left


class _Gap(NamedTuple):
    winding: int
    front: Front | None  # None outside


def fill(arrangement: Arrangement, is_inside: Callable[[int], bool]) -> Filling:
    points, result = arrangement.points, Filling([], [])
    leaving = defaultdict(list)
    for start, end in arrangement.steps:
        leaving[start].append(end)

    edges: list[Edge] = []  # on the sweep line, from the bottom
    gaps = [_Gap(0, None)]  # gaps[i] is under edges[i]
    for index in sorted({end for edge in arrangement.steps for end in edge}):
        low, high = _ending_at(points, edges, index)
        under, over = gaps[low].front, gaps[high].front
        if low == high and under is not None:
            under, over = _split(under)
        for front in (over, *(gap.front for gap in gaps[low + 1 : high])):
            _join(points, front, index, result, at_top=False)
        _join(points, under, index, result, at_top=True)

        rising = _upwards(points, index, leaving[index])
        new_gaps = [_Gap(gaps[low].winding, under)]
        for edge in rising:
            below = new_gaps[-1].winding
            above = below + arrangement.steps[edge]
            new_gaps.append(_Gap(above, deque([index]) if is_inside(above) else None))
            if is_inside(above) != is_inside(below):
                result.boundary.append(edge if is_inside(above) else (edge[1], edge[0]))
        if rising:
            new_gaps[-1] = _Gap(new_gaps[-1].winding, over)
        elif under is not None and over is not None:
            under.extend(islice(over, 1, None))
        edges[low:high], gaps[low : high + 1] = rising, new_gaps
    return result


def loops(points: list[Point], boundary: list[Edge]) -> list[list[int]]:
    """The boundary as closed chains. Where parts touch at a point, each keeps its own."""
    leaving = defaultdict(list)
    for start, end in boundary:
        leaving[start].append(end)

    def following(before: int, at: int) -> Edge:
        def direction(to: int) -> float:
            return math.atan2(points[to][1] - points[at][1], points[to][0] - points[at][0])

        return at, min(leaving[at], key=lambda end: (direction(before) - direction(end)) % math.tau)

    result, left = [], set(boundary)
    for edge in boundary:
        loop = []
        while edge in left:
            left.remove(edge)
            loop.append(edge[0])
            edge = following(*edge)
        if loop:
            result.append(loop)
    return result


def _ending_at(points: list[Point], edges: list[Edge], index: int) -> tuple[int, int]:
    """The run of edges that end at a point. If there is none, both numbers are the gap that holds it."""

    def height(edge: Edge) -> int:
        side = turn(points[edge[0]], points[edge[1]], points[index])
        return (side < 0) - (side > 0)

    return bisect_left(edges, 0, key=height), bisect_right(edges, 0, key=height)


def _upwards(points: list[Point], start: int, ends: list[int]) -> list[Edge]:
    def compare(first: int, second: int) -> int:
        return -1 if turn(points[start], points[first], points[second]) > 0 else 1

    return [(start, end) for end in sorted(ends, key=cmp_to_key(compare))]


def _split(front: Front) -> tuple[Front, Front]:
    """A point inside a gap always sees the latest point of the front."""
    tip = front.index(max(front))
    return deque(islice(front, tip + 1)), deque(islice(front, tip, None))


def _join(points: list[Point], front: Front | None, index: int, result: Filling, at_top: bool) -> None:
    if front is None:
        return
    while len(front) > 1:
        lower, upper = (front[-2], front[-1]) if at_top else (front[0], front[1])
        if turn(points[lower], points[index], points[upper]) <= 0:
            break
        result.triangles.append((lower, index, upper))
        (front.pop if at_top else front.popleft)()
    (front.append if at_top else front.appendleft)(index)
