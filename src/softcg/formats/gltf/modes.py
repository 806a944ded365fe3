"""The seven ways in which a primitive joins a sequence of vertices."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.integer[Any]]
Kind = Literal["faces", "lines", "points"]


class Mode(NamedTuple):
    kind: Kind
    assemble: Callable[[Indices], Indices]
    fewest: int  # vertices that make one element
    step: int  # vertices that each further element takes


def _line_strip(order: Indices) -> Indices:
    return np.column_stack([order[:-1], order[1:]])


def _line_loop(order: Indices) -> Indices:
    return np.column_stack([order, np.roll(order, -1)])


def _triangle_strip(order: Indices) -> Indices:
    faces = np.column_stack([order[:-2], order[1:-1], order[2:]])
    faces[1::2] = faces[1::2, (0, 2, 1)]  # or every other triangle would face backwards
    return faces


def _triangle_fan(order: Indices) -> Indices:
    return np.column_stack([order[1:-1], order[2:], np.repeat(order[:1], len(order[2:]))])


TRIANGLES = 4

MODES = {
    0: Mode("points", lambda order: order, fewest=1, step=1),
    1: Mode("lines", lambda order: order.reshape(-1, 2), fewest=2, step=2),
    2: Mode("lines", _line_loop, fewest=2, step=1),
    3: Mode("lines", _line_strip, fewest=2, step=1),
    TRIANGLES: Mode("faces", lambda order: order.reshape(-1, 3), fewest=3, step=3),
    5: Mode("faces", _triangle_strip, fewest=3, step=1),
    6: Mode("faces", _triangle_fan, fewest=3, step=1),
}
