"""Walks over graphs, a whole array at a time: each round doubles the distance that a pointer reaches."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg import arguments

Indices = NDArray[np.intp]


def lowest_joined(count: int, a: Indices, b: Indices) -> Indices:
    """For each of `count` nodes, the lowest node that the links from `a` to `b` join it to."""
    roots = np.arange(count)
    while (apart := roots[a] != roots[b]).any():
        a, b = roots[a[apart]], roots[b[apart]]
        np.minimum.at(roots, np.maximum(a, b), np.minimum(a, b))
        while (roots[roots] != roots).any():
            roots = roots[roots]
    return roots


def components(count: int, a: Indices, b: Indices) -> Indices:
    """For each node, the number of its connected part, from 0."""
    roots = lowest_joined(count, a, b)
    numbers: Indices = np.cumsum(roots == np.arange(count)) - 1
    return numbers[roots]


def cycles(successor: Indices) -> tuple[Indices, Indices]:
    """The nodes of a permutation, cycle after cycle and each in its order, and the cycle of each of those."""
    nodes = np.arange(len(successor))
    first = lowest_joined(len(nodes), nodes, successor)
    is_last = successor == first
    ahead, steps_left = np.where(is_last, nodes, successor), (~is_last).astype(np.intp)
    while not is_last[ahead].all():
        ahead, steps_left = ahead[ahead], steps_left + steps_left[ahead]
    order = np.lexsort((-steps_left, first))
    return order, np.cumsum(order == first[order]) - 1


def next_in_run(labels: Indices) -> Indices:
    """The place after each one, where a run of equal labels goes round and round."""
    starts = np.flatnonzero(np.diff(labels, prepend=-1))
    following = np.arange(len(labels)) + 1
    following[np.flatnonzero(np.diff(labels, append=-1))] = starts
    return following


def grouped(values: NDArray[Any], labels: Indices, count: int) -> tuple[NDArray[Any], ...]:
    """For each label below `count`, the values that have it, in their order and read-only."""
    ordered = arguments.read_only(values[np.argsort(labels, kind="stable")])
    ends = np.cumsum(np.bincount(labels, minlength=count)).tolist()
    return tuple(ordered[start:end] for start, end in pairwise([0, *ends]))


def label_count(labels: Indices) -> int:
    return int(labels.max(initial=-1)) + 1


def row_labels(rows: NDArray[Any]) -> Indices:
    """Numbers from 0, which are equal for equal rows."""
    order = np.lexsort(rows.T)
    ordered = rows[order]
    labels = np.zeros(len(rows), np.intp)
    labels[order[1:]] = np.cumsum((ordered[1:] != ordered[:-1]).any(axis=1))
    return labels
