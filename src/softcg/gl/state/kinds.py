"""The kinds of state variable: what each starts as, which values it takes, and how it is read back."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

from softcg.gl.errors import invalid_enum, invalid_value

# A level is a colour, a normal or a depth: as an integer, its range from -1 to 1 is spread over all of int32.
BOOLEAN, SWITCH, INTEGER, REAL, LEVEL = range(5)

Values = tuple[float, ...]


class Kind(NamedTuple):
    form: int
    initial: Values
    choices: Collection[int] = ()
    low: float = -math.inf
    high: float = math.inf
    clamps: bool = False  # otherwise a value beyond the limits is an error

    def accept(self, name: str, values: Sequence[float]) -> Sequence[float]:
        """The values as they are stored."""
        if self.choices:
            for value in values:
                if value not in self.choices:
                    raise invalid_enum(f"value of {name}", value)
        elif self.clamps:
            return [min(value, self.high) if value > self.low else self.low for value in values]
        elif self.form <= SWITCH:
            return [bool(value) for value in values]
        elif self.low > -math.inf:
            for value in values:
                if value < self.low or value > self.high:
                    raise invalid_value(f"{name} cannot be {value:g}")
        return values


def flag(*initial: bool) -> Kind:
    return Kind(BOOLEAN, initial or (False,))


def switch(initial: bool = False) -> Kind:
    """Set by glEnable and glDisable."""
    return Kind(SWITCH, (initial,))


def choice(*options: int, count: int = 1) -> Kind:
    """The first option is the initial one."""
    return Kind(INTEGER, options[:1] * count, frozenset(options))


def integer(*initial: int, low: float = -math.inf) -> Kind:
    return Kind(INTEGER, initial or (0,), low=low)


def real(*initial: float, low: float = -math.inf, high: float = math.inf) -> Kind:
    return Kind(REAL, initial or (0,), low=low, high=high)


def level(*initial: float) -> Kind:
    return Kind(LEVEL, initial)


def clamped(*initial: float, low: float = 0.0) -> Kind:
    return Kind(LEVEL, initial, low=low, high=1.0, clamps=True)
