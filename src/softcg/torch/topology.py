"""Which triangles share an edge: by their indices, and across seams, where only the positions of its ends are shared.

A corner of a triangle stands for the edge opposite, and is numbered 4 * triangle + corner.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from softcg.kernel.compiler import kernel
from softcg.torch.tensors import checked_triangles, flat

_MIXERS = 0x1E3779B97F4A7C15, 0x42B2AE3D27D4EB4F  # odd numbers with no pattern


class Topology(NamedTuple):
    triangles: NDArray[np.int32]
    facing: NDArray[np.int32]  # for each corner, the one across its edge; or ~n for the nth of the open edges
    open_corners: NDArray[np.int32]
    open_ends: NDArray[np.int64]  # [2, open edges]


def antialias_construct_topology_hash(tri: Tensor) -> Topology:
    """For the `topology_hash` argument of `antialias`, which then need not find the neighbours at each call."""
    return topology_of(checked_triangles(tri).clone())


def topology_of(tri: Tensor) -> Topology:
    triangles = flat(tri)
    ends = np.empty((2, len(triangles)), np.int64)
    list_edges(triangles, ends)
    partners = _partners(ends)
    (unpaired,) = np.nonzero(partners < 0)
    facing = partners + partners // 3
    facing[unpaired] = ~np.arange(len(unpaired))
    return Topology(triangles, facing, (unpaired + unpaired // 3).astype(np.int32), ends[:, unpaired])


def across_seams(topology: Topology, pos: Tensor) -> NDArray[np.int32]:
    """For each table of `pos` and each open edge: the corner of another open edge in the very same place, or -1."""
    count = len(topology.open_corners)
    words = flat(pos).view(np.int64).reshape(*pos.shape[:2], 2).take(topology.open_ends, axis=1)
    digests = (words[..., 0] ^ words[..., 0] >> 32) * _MIXERS[0] + (words[..., 1] ^ words[..., 1] >> 32) * _MIXERS[1]
    seams = np.full((len(pos), count + 1), -1, np.int32)  # never empty, for lanes that read what they do not need
    for own, ends in zip(seams, digests, strict=True) if count else ():
        partners = _partners(np.ascontiguousarray(ends))
        own[:count] = np.where(partners < 0, -1, topology.open_corners[partners])
    return seams


def _partners(ends: NDArray[np.int64]) -> NDArray[np.int32]:
    partners = np.full(ends.shape[1], -1, np.int32)
    pair_edges(ends, np.full(2 << len(partners).bit_length(), -1, np.int32), partners)
    return partners


@kernel
def list_edges(triangles: NDArray[np.int32], ends: NDArray[np.int64]) -> None:
    """A triangle that repeats a vertex gets edges of no length, so that it cannot come between two real ones."""
    for first in range(0, len(triangles), 3):
        a, b, c = triangles[first], triangles[first + 1], triangles[first + 2]
        if (a == b) | (b == c) | (c == a):
            b = c = a
        ends[0, first], ends[0, first + 1], ends[0, first + 2] = b, c, a
        ends[1, first], ends[1, first + 1], ends[1, first + 2] = c, a, b


@kernel
def pair_edges(ends: NDArray[np.int64], table: NDArray[np.int32], partners: NDArray[np.int32]) -> None:
    """By a hash table with open addressing. Of the edges between two ends, the first two are partners."""
    for edge in range(len(partners)):
        low, high = min(ends[0, edge], ends[1, edge]), max(ends[0, edge], ends[1, edge])
        slot = ((low * _MIXERS[0] ^ high) * _MIXERS[1] >> 32) & (len(table) - 1)
        while low != high:
            other = table[slot]
            if other < 0:
                table[slot] = edge
                break
            if (min(ends[0, other], ends[1, other]), max(ends[0, other], ends[1, other])) == (low, high):
                if partners[other] < 0:
                    partners[edge], partners[other] = other, edge
                break
            slot = (slot + 1) & (len(table) - 1)
