"""The look-up tables of pixel transfer (section 3.6.3)."""

from functools import partial
from typing import Any

import numpy as np

from softcg.gl import constants as c
from softcg.gl.answers import answer
from softcg.gl.client_memory import SUFFIXES, TYPES, as_fractions, first
from softcg.gl.context import Context
from softcg.gl.entries import AT_ONCE, UNPACKS, Action, command
from softcg.gl.errors import invalid_value, look_up
from softcg.gl.state.kinds import LEVEL, REAL

LONGEST = 65536


@command("fv uiv usv", UNPACKS)
def glPixelMap(gl: Context, map: int, mapsize: int, values: Any, *, suffix: str) -> Action:
    if not 1 <= mapsize <= LONGEST:
        raise invalid_value(f"a map has from 1 to {LONGEST} entries")
    look_up(gl.pixel_maps, map, "map")
    if map <= c.GL_PIXEL_MAP_I_TO_A and mapsize.bit_count() != 1:
        raise invalid_value("the size of a map of indices is a power of two")
    table = np.nan_to_num(first(mapsize, values, TYPES[SUFFIXES[suffix[:-1]]]))
    if map > c.GL_PIXEL_MAP_S_TO_S:
        table = np.clip(as_fractions(table), 0, 1)
    return partial(gl.pixel_maps.__setitem__, map, table.astype(np.float64))


@command("fv uiv usv", AT_ONCE)
def glGetPixelMap(gl: Context, map: int, values: Any = None, *, suffix: str) -> Any:
    return answer(look_up(gl.pixel_maps, map, "map"), suffix, values, LEVEL if map > c.GL_PIXEL_MAP_S_TO_S else REAL)
