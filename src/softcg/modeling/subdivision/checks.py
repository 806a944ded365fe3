"""A caller's polygons and creases, as trusted arrays."""

import math
from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np

from softcg import arguments
from softcg.errors import ArgumentError, ArgumentTypeError
from softcg.geometry.triangulate import Indices
from softcg.geometry.vectors import FloatArray
from softcg.modeling.subdivision.net import Net, edge_keys, next_corners


def polygon_rows(name: str, polygons: Any, limit: int) -> tuple[Indices, Indices]:
    """The indices in all the rows, end to end, and the size of each row."""
    if isinstance(polygons, np.ndarray) and polygons.ndim == 2:
        flat, sizes = polygons.ravel(), np.full(len(polygons), polygons.shape[1])
    else:
        try:
            rows = list(polygons)
            flat, sizes = list(chain.from_iterable(rows)), np.array([len(row) for row in rows])  # type: ignore[assignment]
        except TypeError:
            raise ArgumentTypeError(f"{name} must be rows of indices, such as [(0, 1, 2, 3), (1, 4, 2)]") from None
    if not len(sizes):
        raise ArgumentError(f"{name} must hold at least one polygon")
    if sizes.min() < 3:
        raise ArgumentError(f"{name}[{sizes.argmin()}] has {sizes.min()} corners, and a polygon needs at least 3")
    return indices(name, flat, (None,), limit), sizes


def polygon_net(polygons: object, vertex_count: int) -> Net:
    corners, sizes = polygon_rows("polygons", polygons, vertex_count)
    repeated = np.flatnonzero(corners == corners[next_corners(sizes)])
    if len(repeated):
        row = np.searchsorted(np.cumsum(sizes), repeated[0], side="right")
        raise ArgumentError(f"polygons[{row}] joins vertex {corners[repeated[0]]} to itself; list it once")
    return Net.of(vertex_count, corners, sizes)


def indices(name: str, value: object, shape: arguments.Shape, limit: int) -> Indices:
    given = arguments.numeric(name, value)
    if given.dtype.kind not in "iu":
        raise ArgumentTypeError(f"{name} must hold whole numbers, not {given.dtype}")
    wrong = given[(given < 0) | (given >= limit)]
    if len(wrong):
        raise ArgumentError(f"{name} holds the index {wrong[0]}, but indices run from 0 to {limit - 1}")
    return arguments.array(name, given, shape, dtype=np.intp, finite=False)


def edge_sharpness(net: Net, creases: object, sharpness: FloatArray) -> FloatArray:
    """A copy of the `sharpness` of each edge, with that of the `creases` put in."""
    pairs, amounts = _sharp_things("creases", creases, (2,), net.vertex_count)
    result = sharpness.copy()
    if len(pairs):
        keys, wanted = (edge_keys(each[:, 0], each[:, 1], net.vertex_count) for each in (net.edges, pairs))
        order = np.argsort(keys)
        found = order[np.searchsorted(keys, wanted, sorter=order) % len(keys)]
        if len(strays := pairs[keys[found] != wanted]):
            raise ArgumentError(f"creases names {tuple(strays[0].tolist())}, which is not an edge of any polygon")
        result[found] = amounts
    return result


def vertex_sharpness(sharp_vertices: object, sharpness: FloatArray) -> FloatArray:
    """A copy of the `sharpness` of each vertex, with that of the `sharp_vertices` put in."""
    vertices, amounts = _sharp_things("sharp_vertices", sharp_vertices, (), len(sharpness))
    result = sharpness.copy()
    result[vertices] = amounts
    return result


def _sharp_things(name: str, given: object, row: tuple[int, ...], limit: int) -> tuple[Indices, FloatArray]:
    """From a dict that gives each its sharpness, or from a list of those that are sharp for ever."""
    things = [] if given is None else list(given) if isinstance(given, Mapping | set) else given
    if not arguments.numeric(name, things).size:
        return np.zeros((0, *row), np.intp), np.zeros(0)
    chosen = indices(name, things, (None, *row), limit)
    if not isinstance(given, Mapping):
        return chosen, np.full(len(chosen), math.inf)
    amounts = arguments.array(f"the sharpness in {name}", list(given.values()), (len(chosen),), finite=False)
    if not (amounts >= 0).all():
        raise ArgumentError(f"the sharpness in {name} must be 0 or more, or math.inf, not {amounts.min()}")
    return chosen, amounts
