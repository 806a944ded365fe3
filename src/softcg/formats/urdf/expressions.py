"""The part of Python that a xacro template may use.

xacro hands its expressions to `eval`, behind a filter that is easy to pass. Here an expression is safe because of what
it can get hold of: plain data, the functions that are listed, and the listed methods of strings, lists and dicts.
Every attribute goes through `_attribute`, so no path leads from those to a class, a frame or a module.
"""

import ast
import builtins
import math
import operator
import string
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from types import CodeType
from typing import Any

MAX_LENGTH = 1_000_000  # of a text, a list or a range; and the bits of a number

_SYNTAX = (
    *(ast.Expression, ast.Constant, ast.Name, ast.Attribute, ast.Subscript, ast.Slice, ast.expr_context),
    *(ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.operator, ast.unaryop, ast.boolop, ast.cmpop),
    *(ast.Call, ast.keyword, ast.Starred, ast.Lambda, ast.arguments, ast.arg),
    *(ast.Tuple, ast.List, ast.Dict, ast.Set, ast.ListComp, ast.GeneratorExp, ast.comprehension),
)
_DATA = (bool, int, float, str, list, tuple, dict, set, type(None))
_METHODS = {
    str: "capitalize count endswith find index isalnum isalpha isdecimal isdigit islower isnumeric isspace isupper "
    "join lower lstrip partition removeprefix removesuffix replace rfind rindex rpartition rsplit rstrip split "
    "splitlines startswith strip title upper zfill",
    list: "append copy count extend index insert pop remove reverse sort",
    tuple: "count index",
    dict: "copy get items keys pop setdefault update values",
    set: "difference intersection issubset issuperset union",
    float: "is_integer",
}
_BUILTINS = (
    "abs all any bool dict divmod enumerate filter float frozenset int isinstance len list map max min ord repr "
    "reversed round set slice sorted str sum tuple zip"
)
_UNBOUNDED = ("comb", "factorial", "lcm", "perm", "prod")  # in one call, which nothing can interrupt


class TemplateError(Exception):
    """What a template does wrong, or may not do."""


def functions() -> tuple[dict[str, Any], dict[str, Any]]:
    """What xacro calls `python` and `math`."""
    python = {name: getattr(builtins, name) for name in _BUILTINS.split()} | {"range": _range, "type": _type}
    return python, {name: each for name, each in vars(math).items() if name[0] != "_" and name not in _UNBOUNDED}


def evaluate(expression: str, symbols: Mapping[str, Any], namespace: type) -> Any:
    """namespace: the kind of mapping whose every attribute is an item."""
    guards = {"__attribute": partial(_attribute, namespace), **{f"__{op.__name__}": f for op, f in _GROWING.items()}}
    return eval(_compiled(expression.strip()), _Scope(symbols, guards))


def check_length(length: float) -> None:
    if length > MAX_LENGTH:
        raise TemplateError(f"a value is longer than the limit of {MAX_LENGTH:,}")


class _Scope(dict[str, Any]):
    """Properties are worked out when they are first used, so they cannot be copied in."""

    def __init__(self, symbols: Mapping[str, Any], guards: dict[str, Any]) -> None:
        super().__init__(guards, __builtins__={})
        self._symbols = symbols

    def __missing__(self, name: str) -> Any:
        return self._symbols[name]


@cache
def _compiled(expression: str) -> CodeType:
    tree = ast.parse(expression, "expression", "eval")
    for node in ast.walk(tree):
        name = node.id if isinstance(node, ast.Name) else node.arg if isinstance(node, ast.arg) else ""
        if name.startswith("__"):
            raise TemplateError(f"the name '{name}' is refused")
        is_assigned = isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load)
        if is_assigned or not isinstance(node, _SYNTAX):
            raise TemplateError(f"this kind of Python is refused ({type(node).__name__})")
    return compile(ast.fix_missing_locations(_Guarding().visit(tree)), "expression", "eval")


class _Guarding(ast.NodeTransformer):
    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        return _call("__attribute", self.visit(node.value), ast.Constant(node.attr))

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        return _call(f"__{type(node.op).__name__}", node.left, node.right) if type(node.op) in _GROWING else node


def _call(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load()), list(arguments), [])


def _attribute(namespace: type, owner: Any, name: str) -> Any:
    if not isinstance(owner, namespace):
        if isinstance(owner, str) and name == "format":
            return partial(_Formatter().format, owner)
        if any((isinstance(owner, kind) or owner is kind) and name in each.split() for kind, each in _METHODS.items()):
            return getattr(owner, name)
        if not isinstance(owner, dict):
            raise TemplateError(f"the attribute '{name}' is refused")
    if name not in owner:
        raise TemplateError(f"'{name}' is unknown, or refused")
    return owner[name]


class _Formatter(string.Formatter):
    """`str.format` has a way of its own to attributes: "{0.name}"."""

    def get_field(self, field_name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        if "." in field_name:
            raise TemplateError(f"the attribute in the format '{field_name}' is refused")
        return super().get_field(field_name, args, kwargs)


def _type(value: object) -> type:
    for kind in _DATA:
        if isinstance(value, kind):
            return kind
    raise TemplateError("type() is refused for anything but plain data")


def _range(*bounds: int) -> range:
    check_length(len(numbers := range(*bounds)))
    return numbers


# The operators with which a few characters can ask for gigabytes.


def _multiply(a: Any, b: Any) -> Any:
    for items, times in ((a, b), (b, a)):
        if isinstance(times, int) and isinstance(items, Sequence | int):
            check_length(items.bit_length() + times.bit_length() if isinstance(items, int) else len(items) * times)
    return a * b


def _raising(function: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    if isinstance(a, int) and isinstance(b, int):
        check_length(a.bit_length() * b)
    return function(a, b)


_GROWING: dict[type, Callable[[Any, Any], Any]] = {
    ast.Mult: _multiply,
    ast.Pow: partial(_raising, operator.pow),
    ast.LShift: partial(_raising, operator.lshift),
}
