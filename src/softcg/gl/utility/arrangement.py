"""Contours cut wherever they meet, so that what is left is a graph whose edges touch only at their ends.

Coordinates are integers, and crossings are fractions, so every test of which side a point is on is exact.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from softcg.geometry.vectors import FloatArray
from softcg.gl.errors import GLUError

MOST_CROSSINGS = 50_000

Exact = int | Fraction
Point = tuple[Exact, Exact]
Edge = tuple[int, int]
Mixture = tuple[tuple[int, float], ...]  # given vertices, and the share of each


class Arrangement(NamedTuple):
    points: list[Point]  # sorted by x, then y
    sources: list[Mixture]  # for each point: one given vertex, or the four ends of two edges that cross
    steps: dict[Edge, int]  # for each edge, earlier point first: the winding number above it less that below it


def turn(a: Point, b: Point, c: Point) -> Exact:
    """Above 0 where c is on the left of the line from a to b."""
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def arrange(vertices: FloatArray, sizes: Sequence[int]) -> Arrangement:
    """vertices: (n, 2), of all contours end to end. sizes: how many each contour has."""
    _, exponent = math.frexp(np.abs(vertices).max(initial=0))
    grid = np.rint(np.ldexp(vertices, 60 - exponent)).astype(np.int64)
    given: list[Point] = [(x, y) for x, y in grid.tolist()]
    sources: dict[Point, Mixture] = {point: ((index, 1.0),) for index, point in reversed(list(enumerate(given)))}
    sides = [(a, b) for a, b in _sides(sizes) if given[a] != given[b]]

    stops = [{given[a], given[b]} for a, b in sides]
    for first, second in _near_pairs(grid[np.array(sides, np.intp).reshape(-1, 2)]):
        for point, mixture in _meetings(given, sides[first], sides[second]):
            sources.setdefault(point, mixture)
            stops[first].add(point)
            stops[second].add(point)
        if len(sources) > len(given) + MOST_CROSSINGS:
            raise GLUError(f"the contours cross one another over {MOST_CROSSINGS} times: are their vertices in order?")

    points = sorted(sources)
    rank = {point: index for index, point in enumerate(points)}
    steps: Counter[Edge] = Counter()
    for (a, b), on_side in zip(sides, stops, strict=True):
        for edge in itertools.pairwise(sorted(rank[point] for point in on_side)):
            steps[edge] += 1 if given[a] < given[b] else -1
    return Arrangement(points, [sources[point] for point in points], {e: step for e, step in steps.items() if step})


def _sides(sizes: Sequence[int]) -> Iterator[Edge]:
    for start, size in zip(itertools.accumulate(sizes, initial=0), sizes, strict=False):
        yield from ((start + index, start + (index + 1) % size) for index in range(size))


def _near_pairs(ends: np.ndarray) -> Iterator[Edge]:
    """Pairs of the (n, 2, 2) sides whose boxes overlap."""
    order = np.argsort(ends[..., 0].min(axis=1), kind="stable")
    low, high = ends.min(axis=1)[order], ends.max(axis=1)[order]
    for index, stop in enumerate(np.searchsorted(low[:, 0], high[:, 0], "right").tolist()):
        later = slice(index + 1, stop)
        overlaps = (low[later, 1] <= high[index, 1]) & (high[later, 1] >= low[index, 1])
        yield from ((int(order[index]), other) for other in order[later][overlaps].tolist())


def _meetings(given: Sequence[Point], first: Edge, second: Edge) -> Iterator[tuple[Point, Mixture]]:
    a, b, c, d = (given[index] for index in (*first, *second))
    at_a, at_b, at_c, at_d = turn(c, d, a), turn(c, d, b), turn(a, b, c), turn(a, b, d)
    if at_a * at_b < 0 and at_c * at_d < 0:
        s, t = Fraction(at_a, at_a - at_b), Fraction(at_c, at_c - at_d)
        shares = (float(share / 2) for share in (1 - s, s, 1 - t, t))
        yield (a[0] + s * (b[0] - a[0]), a[1] + s * (b[1] - a[1])), tuple(zip((*first, *second), shares, strict=True))
        return
    for point, side, ends in ((a, at_a, (c, d)), (b, at_b, (c, d)), (c, at_c, (a, b)), (d, at_d, (a, b))):
        if side == 0 and min(ends) < point < max(ends):
            yield point, ()
