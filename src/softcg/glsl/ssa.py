"""The compiler's middle: scalar operations in static single assignment form, inside nested regions.

Operations on constants are worked out at once, so the same formulas serve GLSL's constant expressions. Equal operations
are made only once. A bool is an integer with all bits set or none.
"""

import operator
from collections import ChainMap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from softcg.glsl.source import LinkError
from softcg.glsl.types import BOOL, FLOAT, INT, UINT

MOST_OPERATIONS = 100_000  # in one stage, with every function inlined

# How often a value changes: never, from draw to draw, as a stage runs but alike in all lanes, or from lane to lane.
CONSTANT, PER_DRAW, UNIFORM, VARYING = range(4)

_DTYPES: dict[str, Any] = {FLOAT: np.float32, INT: np.int32, UINT: np.uint32, BOOL: np.int32}


class Value:
    """A Python number beside one takes its kind."""

    __slots__ = ("__weakref__", "detail", "graph", "kind", "op", "operands", "rate", "region", "serial")

    graph: "Graph"  # constants have neither of these
    serial: int

    def __init__(self, op: str, kind: str, operands: tuple["Value", ...], detail: Any, rate: int) -> None:
        self.op, self.kind, self.operands, self.detail, self.rate = op, kind, operands, detail, rate
        self.region: Region | None = None  # None for those that can be had anywhere

    def like(self, other: "Operand") -> "Value":
        return other if isinstance(other, Value) else constant(self.kind, other)

    def _with(self, op: str, other: "Operand", kind: str = "") -> "Value":
        return apply(op, kind or self.kind, self, self.like(other))

    def __add__(self, other: "Operand") -> "Value":
        return self._with("add", other)

    def __sub__(self, other: "Operand") -> "Value":
        return self._with("sub", other)

    def __mul__(self, other: "Operand") -> "Value":
        return self._with("mul", other)

    def __truediv__(self, other: "Operand") -> "Value":
        """Integers round towards zero, and to divide them by zero is to divide by one."""
        return self._with("div", other if self.kind == FLOAT else select(equal(self.like(other), 0), 1, other))

    def __rsub__(self, other: float) -> "Value":
        return self.like(other) - self

    def __rtruediv__(self, other: float) -> "Value":
        return self.like(other) / self

    def __and__(self, other: "Operand") -> "Value":
        return self._with("and", other)

    def __or__(self, other: "Operand") -> "Value":
        return self._with("or", other)

    def __xor__(self, other: "Operand") -> "Value":
        return self._with("xor", other)

    def __lshift__(self, places: "Operand") -> "Value":
        return self._with("shl", reinterpret(self.like(places), self.kind) & 31)

    def __rshift__(self, places: "Operand") -> "Value":
        return self._with("shr", reinterpret(self.like(places), self.kind) & 31)

    def __lt__(self, other: "Operand") -> "Value":
        return self._with("lt", other, BOOL)

    def __le__(self, other: "Operand") -> "Value":
        return self._with("le", other, BOOL)

    def __gt__(self, other: "Operand") -> "Value":
        return self.like(other) < self

    def __ge__(self, other: "Operand") -> "Value":
        return self.like(other) <= self

    def __invert__(self) -> "Value":
        return self ^ -1

    def __neg__(self) -> "Value":
        return apply("neg", FLOAT, self) if self.kind == FLOAT else 0 - self

    def __abs__(self) -> "Value":
        return apply("fabs", FLOAT, self) if self.kind == FLOAT else maximum(self, -self)

    def equals(self, number: float) -> bool:
        """Whether it is that constant."""
        return self.rate == CONSTANT and bool(self.detail == number)


Operand = Value | float
Values = list[Value]

_constants: WeakValueDictionary[tuple[str, bytes], Value] = WeakValueDictionary()


def constant(kind: str, number: Any) -> Value:
    if kind == FLOAT:
        with np.errstate(over="ignore"):
            exact = np.float32(number)
    else:
        exact = np.uint32((-bool(number) if kind == BOOL else int(number)) & 0xFFFFFFFF).view(_DTYPES[kind])
    return _constants.setdefault((kind, exact.tobytes()), Value("constant", kind, (), exact, CONSTANT))


TRUE, FALSE = constant(BOOL, True), constant(BOOL, False)


def equal(a: Value, b: Operand) -> Value:
    return apply("eq", BOOL, a, a.like(b))


def minimum(a: Value, b: Operand) -> Value:
    """NaN gives `b`."""
    return apply("min", a.kind, a, a.like(b))


def maximum(a: Value, b: Operand) -> Value:
    """NaN gives `b`."""
    return apply("max", a.kind, a, a.like(b))


def clamp(x: Value, low: Operand, high: Operand) -> Value:
    return minimum(maximum(x, low), high)


def fma(a: Value, b: Operand, c: Operand) -> Value:
    return apply("fma", FLOAT, a, a.like(b), a.like(c))


def select(condition: Value, if_true: Operand, if_false: Operand) -> Value:
    model = if_true if isinstance(if_true, Value) else if_false if isinstance(if_false, Value) else constant(FLOAT, 0)
    return apply("select", model.kind, condition, model.like(if_true), model.like(if_false))


def reinterpret(x: Value, kind: str) -> Value:
    return x if x.kind == kind else apply("bitcast", kind, x)


def convert(x: Value, kind: str) -> Value:
    """As a constructor does."""
    if x.kind == kind:
        return x
    if kind == BOOL:
        return ~equal(x, 0)
    if x.kind == BOOL:
        return select(x, constant(kind, 1), 0)
    if (x.kind, kind) == (FLOAT, UINT):  # by way of int, since CPUs' own instructions disagree about negative numbers
        return reinterpret(convert(select(x < 2.0**31, x, x - 2.0**32), INT), UINT)
    return apply("convert", kind, x) if FLOAT in (x.kind, kind) else reinterpret(x, kind)


def apply(op: str, kind: str, *operands: Value, detail: Any = None) -> Value:
    if (simpler := _simplified(op, kind, *operands)) is not None:
        return simpler
    for operand in operands:
        if operand.rate != CONSTANT:
            return operand.graph.add(op, kind, *operands, detail=detail)
    numbers = [operand.detail for operand in operands]
    with np.errstate(all="ignore"):
        if op == "bitcast":
            return constant(kind, numbers[0].view(_DTYPES[kind]))
        if op == "convert":  # what no int can hold gives the least one, as on x86
            return constant(kind, numbers[0] if kind == FLOAT or abs(numbers[0]) < 2.0**31 else 1 << 31)
        return constant(kind, _FOLDS[op](*numbers))


_FOLDS: dict[str, Callable[..., Any]] = {
    **{op: getattr(operator, op) for op in ("add", "sub", "mul", "neg", "xor", "lt", "le", "eq")},
    **{op: getattr(np, op) for op in ("fabs", "sqrt", "floor", "ceil", "trunc", "rint")},
    "and": operator.and_,
    "or": operator.or_,
    "shl": operator.lshift,
    "shr": operator.rshift,
    "div": operator.truediv,  # of integers, in float64, which is exact enough
    "min": lambda a, b: a if a < b else b,
    "max": lambda a, b: a if a > b else b,
    "fma": lambda a, b, c: np.float64(a) * np.float64(b) + np.float64(c),
}


def _simplified(op: str, kind: str, *operands: Value) -> Value | None:
    """The identities that masks, and matrices with ones in them, call for."""
    a, b, c = (*operands, FALSE, FALSE)[:3]
    if op == "select":
        return _simplified_choice(kind, a, b, c)
    if op in ("and", "or") and kind == BOOL and (a is b or CONSTANT in (a.rate, b.rate)):
        neutral = TRUE if op == "and" else FALSE
        return b if a is neutral or (b.rate == CONSTANT and b is not neutral) else a
    if op == "xor" and a.op == "xor" and a.operands[1] is b:
        return a.operands[0]
    if op in ("add", "mul") and (a.equals(op == "mul") or b.equals(op == "mul")):
        return b if a.equals(op == "mul") else a
    if op == "fma" and (a.equals(1) or b.equals(1) or c.equals(0)):
        return a * b + c
    return a if op in ("neighbour", "first_lane") and a.rate <= PER_DRAW else None


def _simplified_choice(kind: str, condition: Value, a: Value, b: Value) -> Value | None:
    if condition.rate == CONSTANT or a is b:
        return b if condition is FALSE else a
    if kind == BOOL and b.rate == CONSTANT:
        return condition & a if b is FALSE else ~condition | a
    if kind == BOOL and a.rate == CONSTANT:
        return condition | b if a is TRUE else ~condition & b
    return None


@dataclass(eq=False)
class Region:
    """Operations in their order. A guard may be skipped if no lane needs it, and then its values are anything."""

    parent: "Region | None"
    items: "list[Value | Region]" = field(default_factory=list)
    condition: Value = TRUE  # of a guard; or for a loop, the lanes that go round again
    mask: Value = TRUE  # of a guard: the condition, in the lanes that reach it
    line: int | None = None  # where a loop is written


_ANYWHERE = ("input", "interpolate")  # these read memory that does not change, and are put where they are needed
_IN_ORDER = ("load", "store", "clear", "phi", "latch")


class Graph:
    """One stage."""

    def __init__(self) -> None:
        self.root = self.region = Region(None)
        self.mask = TRUE  # the lanes that have reached the present place
        self.values: Values = []
        self.tables: Values = []  # constant arrays that are indexed
        self.loops: list[Region] = []
        self._spent = 0
        self._shared: dict[object, Value] = {}
        self._known: ChainMap[object, Value] = ChainMap()

    def add(self, op: str, kind: str, *operands: Value, detail: Any = None, rate: int = PER_DRAW) -> Value:
        """`rate` is the least that it has."""
        rate = max([rate, *(operand.rate for operand in operands)])
        is_anywhere = rate == PER_DRAW or op in _ANYWHERE
        # A lookup's first operand is its mask. One that is known was made for all the lanes that are here, and more.
        key, known = (op, kind, operands[op == "lookup" :], detail), self._shared if is_anywhere else self._known
        if op not in _IN_ORDER and key in known:
            return known[key]
        self.spend()
        value = known[key] = Value(op, kind, operands, detail, min(rate, UNIFORM) if op == "first_lane" else rate)
        value.graph, value.serial = self, len(self.values)
        self.values.append(value)
        if not is_anywhere:
            value.region = self.region
            self.region.items.append(value)
        return value

    def spend(self, count: int = 1) -> None:
        self._spent += count
        if self._spent > MOST_OPERATIONS:
            raise LinkError(f"a shader has over {MOST_OPERATIONS} operations, with its calls inlined")

    @contextmanager
    def inside(self, condition: Value = TRUE, line: int | None = None) -> Iterator[Region]:
        """A guard, or with a line, a loop."""
        outer = self.region, self.mask, self._known
        self.mask &= condition
        self.region, self._known = Region(self.region, [], condition, self.mask, line), self._known.new_child()
        outer[0].items.append(self.region)
        self.loops += [self.region] * (line is not None)
        yield self.region
        self.region, self.mask, self._known = outer
