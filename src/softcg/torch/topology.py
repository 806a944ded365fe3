"""Which triangles share an edge: by their indices, and across seams, where only the positions of its ends are shared.

A corner of a triangle stands for the edge opposite, and is numbered 4 * triangle + corner.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from softcg.kernel.compiler import formula, kernel
from softcg.kernel.lanes import Ints
from softcg.torch.tensors import checked_triangles, eager, flat

COPY = -2  # this and below: an edge that is a copy of edge (COPY - n), whose partner is not known yet
_MIXERS = 0x1E3779B97F4A7C15, 0x42B2AE3D27D4EB4F  # odd numbers with no pattern


class Topology(NamedTuple):
    triangles: NDArray[np.int32]
    facing: NDArray[np.int32]  # for each corner, the one across its edge; or ~n for the nth of the open edges
    open_corners: NDArray[np.int32]
    open_vertices: NDArray[np.int64]  # [3, open edges]; see `list_edges`


@formula
def triangle_of(corners: Ints) -> Ints:
    return corners >> 2


@formula
def index_of(corners: Ints) -> Ints:
    """Their places in `triangles` and in `facing`."""
    return corners - triangle_of(corners)


@eager
def antialias_construct_topology_hash(tri: Tensor) -> Topology:
    """For the `topology_hash` argument of `antialias`, which then need not find the neighbours at each call."""
    return topology_of(checked_triangles(tri).clone())


def topology_of(tri: Tensor) -> Topology:
    triangles = flat(tri)
    edges = np.empty((3, len(triangles)), np.int64)
    list_edges(triangles, edges)
    partners = _partners(edges)
    (unpaired,) = np.nonzero(partners < 0)
    facing = partners + partners // 3
    facing[unpaired] = ~np.arange(len(unpaired))
    return Topology(triangles, facing, (unpaired + unpaired // 3).astype(np.int32), edges[:, unpaired])


def across_seams(topology: Topology, pos: Tensor) -> NDArray[np.int32]:
    """For each table of `pos` and each open edge: the corner of another open edge in the very same place, or -1."""
    count = len(topology.open_corners)
    words = flat(pos).view(np.int64).reshape(*pos.shape[:2], 2).take(topology.open_vertices, axis=1)
    digests = (words[..., 0] ^ words[..., 0] >> 32) * _MIXERS[0] + (words[..., 1] ^ words[..., 1] >> 32) * _MIXERS[1]
    seams = np.full((len(pos), count + 1), -1, np.int32)  # never empty, for lanes that read what they do not need
    for own, edges in zip(seams, digests, strict=True) if count else ():
        partners = _partners(np.ascontiguousarray(edges))
        own[:count] = np.where(partners < 0, -1, topology.open_corners[partners])
    return seams


def _partners(edges: NDArray[np.int64]) -> NDArray[np.int32]:
    partners = np.full(edges.shape[1], -1, np.int32)
    pair_edges(edges, np.full(2 << len(partners).bit_length(), -1, np.int32), partners)
    return partners


@kernel
def list_edges(triangles: NDArray[np.int32], edges: NDArray[np.int64]) -> None:
    """The two ends of each edge, and the vertex opposite. A triangle that repeats a vertex gets edges of no length."""
    for first in range(0, len(triangles), 3):
        a, b, c = triangles[first], triangles[first + 1], triangles[first + 2]
        if (a == b) | (b == c) | (c == a):
            b = c = a
        edges[0, first], edges[0, first + 1], edges[0, first + 2] = b, c, a
        edges[1, first], edges[1, first + 1], edges[1, first + 2] = c, a, b
        edges[2, first], edges[2, first + 1], edges[2, first + 2] = a, b, c


@kernel
def pair_edges(edges: NDArray[np.int64], table: NDArray[np.int32], partners: NDArray[np.int32]) -> None:
    """By a hash table with open addressing. An edge's partner is the first between the same ends that belongs to
    another triangle. A copy of its own, as a two-sided mesh has, is not another."""
    for edge in range(len(partners)):
        low, high = min(edges[0, edge], edges[1, edge]), max(edges[0, edge], edges[1, edge])
        slot = ((low * _MIXERS[0] ^ high) * _MIXERS[1] >> 32) & (len(table) - 1)
        while low != high:
            first = table[slot]
            if first < 0:
                table[slot] = edge
                break
            if (min(edges[0, first], edges[1, first]), max(edges[0, first], edges[1, first])) == (low, high):
                if edges[2, first] == edges[2, edge]:
                    partners[edge] = COPY - first
                else:
                    partners[edge], partners[first] = first, edge if partners[first] < 0 else partners[first]
                break
            slot = (slot + 1) & (len(table) - 1)
    for edge in range(len(partners)):
        if partners[edge] <= COPY:
            partners[edge] = partners[COPY - partners[edge]]
