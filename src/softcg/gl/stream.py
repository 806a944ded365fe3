"""Vertices as a stream of tokens: a tag and four numbers, all float32.

glVertex and its kin only append a token. Display lists keep theirs, arrays are turned into them unless a
vertex shader is to read them in place, and one kernel reads them all when the picture is needed.
"""

from collections.abc import Mapping
from struct import Struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.glsl.abi import LIMITS

TOKEN = Struct("5f")
token = TOKEN.pack

# Attributes. A position makes a vertex; the others become current. There is a texture coordinate for each unit.
# Generic attribute 0 is the position, and those that are integers keep their bits.
POSITION, NORMAL, EDGE_FLAG, COLOR, SECONDARY_COLOR, FOG_COORD, INDEX, TEXCOORD = range(8)
GENERIC = 16
# Added to an attribute that holds only until RESTORE, and to a position that ELEMENTS will refer to.
PASSING = GENERIC + LIMITS["VertexAttribs"]
# BEGIN has a mode. STATE has places in the queue's states, materials and shaders; IMAGE and DRAW each have one too.
# ELEMENTS has up to four indices, which count from the last BEGIN.
BEGIN, END, STATE, ELEMENTS, RESTORE, IMAGE, DRAW = range(2 * PASSING, 2 * PASSING + 7)
TAGS = DRAW + 1

MODES = range(14)  # GL_POINTS to GL_TRIANGLE_STRIP_ADJACENCY
MOST_VERTICES = 1 << 24  # in one draw: float32 counts no further

END_TOKEN, RESTORE_TOKEN = token(END, 0, 0, 0, 0), token(RESTORE, 0, 0, 0, 0)

Attributes = Mapping[int, NDArray[Any]]  # by tag, each (..., vertices, up to 4)


def initial_values() -> NDArray[np.float32]:
    values = np.tile(np.array((0, 0, 0, 1), np.float32), (TAGS, 1))
    values[NORMAL, 2] = values[EDGE_FLAG, 0] = values[COLOR] = values[INDEX, 0] = 1
    return values


def encode(mode: int, attributes: Attributes, indices: NDArray[np.integer] | None = None) -> bytes:
    """Whole primitives that leave the current values alone. Leading axes give one glBegin and glEnd each."""
    *strips, count, _ = attributes[POSITION].shape
    rows = count * len(attributes)
    element_rows = 0 if indices is None else -(-len(indices) // 4)
    tokens = np.empty((*strips, rows + element_rows + 3, 5), np.float32)
    tokens[..., 0, :] = BEGIN, mode, 0, 0, 0
    _fill(tokens[..., 1 : 1 + rows, :], attributes, POSITION if indices is None else POSITION + PASSING, PASSING)
    if indices is not None:
        padded = np.full(4 * element_rows, -1, np.float32)
        padded[: len(indices)] = indices
        tokens[1 + rows : -2, 0], tokens[1 + rows : -2, 1:] = ELEMENTS, padded.reshape(-1, 4)
    tokens[..., -2:, :] = (END, 0, 0, 0, 0), (RESTORE, 0, 0, 0, 0)
    return tokens.tobytes()


def encode_vertex(attributes: Attributes, becomes_current: bool) -> bytes:
    """One vertex, or only some attributes, for use between glBegin and glEnd."""
    tokens = np.empty((len(attributes), 5), np.float32)
    _fill(tokens, attributes, POSITION, 0 if becomes_current else PASSING)
    return tokens.tobytes() + RESTORE_TOKEN


def _fill(tokens: NDArray[np.float32], attributes: Attributes, position_tag: int, added: int) -> None:
    with np.errstate(over="ignore", invalid="ignore"):
        for place, tag in enumerate(sorted(attributes, reverse=True)):
            values, own = attributes[tag], tokens[..., place :: len(attributes), :]
            own[..., 0] = position_tag if tag == POSITION else tag + added
            for column in range(4):
                own[..., 1 + column] = values[..., column] if column < values.shape[-1] else column == 3
