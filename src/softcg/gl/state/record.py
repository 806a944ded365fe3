"""The values of a context's state variables."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from softcg.gl import constants as c
from softcg.gl.state import variables
from softcg.gl.state.kinds import Values
from softcg.gl.state.variables import GENERAL, GENERATION, LIGHT, UNIT_COUNT, Variable

_ACTIVE_TEXTURE = GENERAL[c.GL_ACTIVE_TEXTURE].offset // 8


class State:
    """`state[GL_LINE_WIDTH]` is one number, and `state.values(GL_VIEWPORT)` several."""

    def __init__(self) -> None:
        self.memory = bytearray(np.array(variables.INITIAL, np.float64).tobytes())
        self.numbers = memoryview(self.memory).cast("d")
        for name in (c.GL_DIFFUSE, c.GL_SPECULAR):
            self.write(LIGHT[name], (1, 1, 1, 1))
        for unit in range(UNIT_COUNT):
            for name in (c.GL_OBJECT_PLANE, c.GL_EYE_PLANE):
                self.write(GENERATION[name], (1, 0, 0, 0), 4 * unit)
                self.write(GENERATION[name], (0, 1, 0, 0), 4 * unit + 1)

    @property
    def unit(self) -> int:
        return int(self.numbers[_ACTIVE_TEXTURE]) - c.GL_TEXTURE0

    def read(self, variable: Variable, copy: int = 0) -> Values:
        return variable.layout.unpack_from(self.memory, variable.offset + copy * variable.stride)

    def write(self, variable: Variable, values: Sequence[float], copy: int = 0) -> None:
        variable.layout.pack_into(self.memory, variable.offset + copy * variable.stride, *values)

    def assign(self, variable: Variable, values: Sequence[float], copy: int = 0) -> None:
        """Write what a program gave, or raise the error that the variable's kind calls for."""
        self.write(variable, variable.kind.accept(variable.name, values), copy)

    def values(self, name: int) -> Values:
        variable = GENERAL[name]
        return variable.layout.unpack_from(
            self.memory, variable.offset + (variable.stride and variable.stride * self.unit)
        )

    def set(self, name: int, *values: float) -> None:
        variable = GENERAL[name]
        self.assign(variable, values, self.unit if variable.stride else 0)

    def __getitem__(self, name: int) -> float:
        variable = GENERAL[name]
        return self.numbers[(variable.offset + (variable.stride and variable.stride * self.unit)) >> 3]

    def integer(self, name: int) -> int:
        return int(self[name])

    def restore(self, saved: bytes, groups: int) -> None:
        np.copyto(np.frombuffer(self.memory), np.frombuffer(saved), where=_in_groups(groups))


@cache
def _in_groups(groups: int) -> NDArray[np.bool_]:
    return np.array([bool(each & groups) for each in variables.GROUPS])
