"""Operators, conversions and constructors: which types they take, and their formulas (sections 4.1.10 and 5.4 to 5.11).

Each returns an expression of the typed tree, which is a constant if its operands are.
"""

import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import NamedTuple

from softcg.glsl import tree
from softcg.glsl.source import SINCE_120, SINCE_130, CompileError, Dialect, Location, Since
from softcg.glsl.ssa import CONSTANT, TRUE, Value, Values, constant, convert, equal, fma
from softcg.glsl.tree import Expression, Formula
from softcg.glsl.types import ARRAY, BOOL, FLOAT, INT, SAMPLER, STRUCT, UINT, VOID, Type, basic

NUMERIC, INTEGERS = (FLOAT, INT, UINT), (INT, UINT)

_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_BITWISE = {"&": operator.and_, "|": operator.or_, "^": operator.xor, "%": lambda a, b: a - a / b * b}
_SHIFTS = {"<<": operator.lshift, ">>": operator.rshift}
_ORDERINGS = {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge}


def operation(type: Type, formula: Formula, *operands: Expression) -> Expression:
    known = [each.values for each in operands if isinstance(each, tree.Constant)]
    if len(known) == len(operands) and all(value.rate == CONSTANT for values in known for value in values):
        return tree.Constant(type, formula(*known))
    return tree.Operation(type, formula, list(operands))


def each(function: Callable[..., Value]) -> Formula:
    """Component by component. A scalar meets every component of the others."""

    def formula(*operands: Values) -> Values:
        size = max(map(len, operands))
        return list(map(function, *(values * size if len(values) == 1 else values for values in operands)))

    return formula


def dot(a: Sequence[Value], b: Sequence[Value]) -> Value:
    total = a[0] * b[0]
    for x, y in zip(a[1:], b[1:], strict=True):
        total = fma(x, y, total)
    return total


def can_convert(dialect: Dialect, given: Type, wanted: Type) -> bool:
    """Implicitly."""
    if given == wanted or not (given.kind in INTEGERS and wanted.is_basic and given.with_kind(wanted.kind) == wanted):
        return given == wanted
    if wanted.kind == FLOAT:
        return dialect.has(Since(120)) or dialect.is_guessed
    return wanted.kind == UINT and dialect.has(Since(400))


def converted(expression: Expression, type: Type) -> Expression:
    if expression.type == type:
        return expression
    return operation(type, each(lambda value: convert(value, type.kind)), expression)


def unary(dialect: Dialect, at: Location, symbol: str, operand: Expression) -> Expression:
    type = operand.type
    if symbol == "~":
        dialect.require(SINCE_130, at, "the operator ~")
    if not (type == basic(BOOL) if symbol == "!" else type.kind in (INTEGERS if symbol == "~" else NUMERIC)):
        raise CompileError(at, f"{symbol} cannot take {type}")
    return operation(type, list if symbol == "+" else each(operator.neg if symbol == "-" else operator.invert), operand)


class Rule(NamedTuple):
    """What a binary operator converts its operands to, and what it gives."""

    left: Type
    right: Type
    result: Type
    formula: Formula


def binary_rule(dialect: Dialect, at: Location, symbol: str, left: Type, right: Type) -> Rule:
    if symbol in _BITWISE or symbol in _SHIFTS:
        dialect.require(SINCE_130, at, f"the operator {symbol}")
    a, b = left, right
    if symbol not in _SHIFTS and a.is_basic and b.is_basic and a.kind != b.kind:
        if not a.is_matrix and can_convert(dialect, a, a.with_kind(b.kind)):
            a = a.with_kind(b.kind)
        elif not b.is_matrix and can_convert(dialect, b, b.with_kind(a.kind)):
            b = b.with_kind(a.kind)
    if symbol in ("==", "!=") and a.holds(ARRAY):
        dialect.require(SINCE_120, at, "comparisons of arrays")
    if found := _rule_for(symbol, a, b):
        return Rule(a, b, *found)
    raise CompileError(at, f"{symbol} cannot take {left} and {right}{_advice(dialect, symbol, a, b)}")


def _advice(dialect: Dialect, symbol: str, a: Type, b: Type) -> str:
    if symbol == "%" and FLOAT in (a.kind, b.kind):
        return "; for floats there is mod(x, y)"
    if symbol in _ORDERINGS and max(a.rows, b.rows) > 1:
        return "; for vectors there is lessThan(x, y), and so on"
    return conversion_advice(dialect, a, b) or conversion_advice(dialect, b, a)


def conversion_advice(dialect: Dialect, given: Type, wanted: Type) -> str:
    is_refused = (given.kind, wanted.kind) == (INT, FLOAT) and not can_convert(dialect, basic(INT), basic(FLOAT))
    return f"; {dialect} makes no float of an int, so write 1.0 for 1" * is_refused


def _rule_for(symbol: str, a: Type, b: Type) -> tuple[Type, Formula] | None:
    if symbol in ("==", "!="):
        is_allowed = a == b and a.size > 0 and not a.holds(SAMPLER)
        return (basic(BOOL), _are_equal if symbol == "==" else _differ) if is_allowed else None
    if symbol == "^^":
        return (a, each(operator.xor)) if a == b == basic(BOOL) else None
    if symbol in _ORDERINGS:
        return (basic(BOOL), each(_ORDERINGS[symbol])) if a == b and a.is_scalar and a.kind in NUMERIC else None
    if symbol in _SHIFTS:
        is_allowed = a.kind in INTEGERS and b.kind in INTEGERS and b.size in (1, a.size)
        return (a, each(_SHIFTS[symbol])) if is_allowed else None
    if a.kind != b.kind or a.kind not in (INTEGERS if symbol in _BITWISE else NUMERIC):
        return None
    if symbol == "*" and (a.is_matrix or b.is_matrix) and not (a.is_scalar or b.is_scalar):
        return _product(a, b)
    is_allowed = a == b or a.is_scalar or b.is_scalar
    return (b if a.is_scalar else a, each((_ARITHMETIC | _BITWISE)[symbol])) if is_allowed else None


def _are_equal(a: Values, b: Values) -> Values:
    return [reduce(operator.and_, map(equal, a, b), TRUE)]


def _differ(a: Values, b: Values) -> Values:
    return [~_are_equal(a, b)[0]]


def _product(a: Type, b: Type) -> tuple[Type, Formula] | None:
    """A vector on the left is a row."""
    rows, inner = (a.rows, a.columns) if a.is_matrix else (1, a.rows)

    def formula(x: Values, y: Values) -> Values:
        return [dot(x[row::rows], y[start : start + inner]) for start in range(0, len(y), inner) for row in range(rows)]

    result = basic(FLOAT, rows, b.columns) if a.is_matrix else basic(FLOAT, b.columns)
    return (result, formula) if inner == b.rows else None


def construct(dialect: Dialect, at: Location, type: Type, arguments: list[Expression]) -> Expression:
    given = [argument.type for argument in arguments]
    if type.holds(SAMPLER, VOID) or not arguments:
        raise CompileError(at, f"{type} has no constructor{'' if arguments else ' without arguments'}")
    if type.kind in (ARRAY, STRUCT):
        wanted = [member.type for member in type.members] * (type.length or 1)
        if len(wanted) != len(given) or not all(map(partial(can_convert, dialect), given, wanted)):
            expected = f"{type.length} of {type.element}" if type.kind == ARRAY else ", ".join(map(str, wanted))
            raise CompileError(at, f"{type} is made of {expected}, not of {', '.join(map(str, given))}")
        return operation(type, _joined, *map(converted, arguments, wanted))
    if not all(each.is_basic for each in given):
        raise CompileError(at, f"{type} cannot be made of {', '.join(map(str, given))}")
    if type.is_matrix and any(each.is_matrix for each in given):
        dialect.require(Since(120, 100), at, "a matrix made of a matrix")
        if len(given) > 1:
            raise CompileError(at, "a matrix that is made of a matrix takes no other argument")
        return operation(type, lambda values: _resized(values, given[0], type), *arguments)
    count = sum(each.size for each in given)
    if 1 < count < type.size or count - given[-1].size >= type.size:
        raise CompileError(at, f"{type} has {type.size} components, and is given {count}")

    def formula(*parts: Values) -> Values:
        values = [convert(value, type.kind) for value in _joined(*parts)[: type.size]]
        if count == 1 and type.is_matrix:
            return [values[0] if row == column else constant(FLOAT, 0) for row, column in _cells(type)]
        return values * type.size if count == 1 else values

    return operation(type, formula, *arguments)


def _joined(*parts: Values) -> Values:
    return [value for part in parts for value in part]


def _cells(matrix: Type) -> list[tuple[int, int]]:
    return [(row, column) for column in range(matrix.columns) for row in range(matrix.rows)]


def _resized(values: Values, old: Type, new: Type) -> Values:
    """What the old matrix lacks comes from the identity."""
    known = dict(zip(_cells(old), values, strict=True))
    return [known.get((row, column), constant(FLOAT, row == column)) for row, column in _cells(new)]
