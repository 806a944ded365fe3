"""Modes TRIANGLES and INDICES."""

import numpy as np
from numpy.typing import NDArray

from softcg.formats.gltf.meshopt.stream import (
    Bytes,
    DamageError,
    byte_at,
    check_end,
    check_header,
    check_room,
    varint_at,
)
from softcg.kernel.compiler import inline, kernel

Indices = NDArray[np.uint32]
Ring = NDArray[np.int64]

_TABLE_SIZE = 16
_PADDING = 4
_UNWRITTEN = -1
_SPELLED_OUT = 15  # in half a code: the index follows in the data


def decode_triangles(data: Bytes, count: int) -> Indices:
    check_header(data, 0xE1)
    check_room(data, 1 + count // 3 + _TABLE_SIZE)
    triangles = np.empty((count // 3, 3), np.uint32)
    rings = np.full((16, 2), _UNWRITTEN, np.int64), np.full(16, _UNWRITTEN, np.int64)
    reached = _read_triangles(data, *rings, triangles)
    if reached < 0:
        raise DamageError("refers to an edge or a vertex before it has any")
    check_end(reached, len(data) - _TABLE_SIZE)
    return triangles.ravel()


def decode_sequence(data: Bytes, count: int) -> Indices:
    check_header(data, 0xD1)
    check_room(data, 1 + count + _PADDING)
    indices = np.empty(count, np.uint32)
    check_end(_read_sequence(data, np.zeros(2, np.int64), indices), len(data) - _PADDING)
    return indices


@kernel
def _read_sequence(data: Bytes, baselines: Ring, indices: Indices) -> int:
    """Each index is a step from one of two earlier ones, which its lowest bit chooses."""
    at = 1
    for place in range(len(indices)):
        value, at = varint_at(data, at)
        baselines[value & 1] = indices[place] = _stepped(baselines[value & 1], value >> 1)
    return at


@kernel
def _read_triangles(data: Bytes, edges: Ring, vertices: Ring, triangles: Indices) -> int:
    """A byte for each triangle, which mostly names a recent edge, and a recent or a fresh third corner.

    `edges` and `vertices` are rings of the latest 16. Returns the place after the data, or -1.
    """
    at = 1 + len(triangles)
    edge_count = vertex_count = 0
    fresh = last = 0  # the lowest index that is yet to be used, and the last that was spelled out
    for triangle in range(len(triangles)):
        code = byte_at(data, 1 + triangle)
        high, low = code >> 4, code & 15
        if high < 15:
            edge = (edge_count - 1 - high) & 15
            a, b = edges[edge, 0], edges[edge, 1]
            if low in (13, 14):
                c = last = (last + (1 if low == 14 else -1)) & 0xFFFFFFFF
            else:
                c, fresh, last, at = _corner(data, low, vertices[(vertex_count - 1 - low) & 15], fresh, last, at)
            vertex_count = _push_vertex(vertices, vertex_count, c, low == 0 or low >= 13)
        else:
            if low < 14:
                pair = byte_at(data, len(data) - _TABLE_SIZE + low)
            else:
                pair = byte_at(data, at)
                at += 1
                if pair == 0:
                    fresh = 0
            second, third = pair >> 4, pair & 15
            a, fresh, last, at = _corner(data, _SPELLED_OUT if low == 15 else 0, _UNWRITTEN, fresh, last, at)
            b, fresh, last, at = _corner(data, second, vertices[(vertex_count - second) & 15], fresh, last, at)
            c, fresh, last, at = _corner(data, third, vertices[(vertex_count - third) & 15], fresh, last, at)
            vertex_count = _push_vertex(vertices, vertex_count, a, True)
            vertex_count = _push_vertex(vertices, vertex_count, b, second in (0, _SPELLED_OUT))
            vertex_count = _push_vertex(vertices, vertex_count, c, third in (0, _SPELLED_OUT))
            edge_count = _push_edge(edges, edge_count, b, a)
        if min(a, b, c) == _UNWRITTEN:
            return -1
        edge_count = _push_edge(edges, edge_count, c, b)
        edge_count = _push_edge(edges, edge_count, a, c)
        triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2] = a, b, c
    return at


@inline
def _corner(data: Bytes, half_code: int, recent: int, fresh: int, last: int, at: int) -> tuple[int, int, int, int]:
    """The index that half a code means, and the new values of the last three arguments."""
    if half_code == 0:
        return fresh, fresh + 1, last, at
    if half_code != _SPELLED_OUT:
        return recent, fresh, last, at
    value, at = varint_at(data, at)
    index = _stepped(last, value)
    return index, fresh, index, at


@inline
def _stepped(index: int, zigzag: int) -> int:
    return (index + ((zigzag >> 1) ^ -(zigzag & 1))) & 0xFFFFFFFF


@inline
def _push_edge(edges: Ring, count: int, start: int, end: int) -> int:
    edges[count & 15, 0], edges[count & 15, 1] = start, end
    return count + 1


@inline
def _push_vertex(vertices: Ring, count: int, index: int, is_new: bool) -> int:
    if not is_new:
        return count
    vertices[count & 15] = index
    return count + 1
