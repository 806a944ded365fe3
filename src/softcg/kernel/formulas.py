"""Teaches Numba about lanes, and about formulas: functions of lanes that have no branches.

A formula is not compiled from its bytecode. It is simply run, on the objects in `lanes`, which write
its instructions straight into the kernel. That compiles far quicker than `inline` does.
"""

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import registry
from numba.core.imputils import lower_builtin
from numba.core.typing import signature as signature_of
from numba.extending import models, register_model

from softcg.kernel.compiler import Function, teach_typing
from softcg.kernel.lanes import Lanes, Scalar, Vec3, Writing


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, kind: type[Lanes]) -> None:
        super().__init__(kind.__name__)
        self.kind = kind


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        super().__init__(manager, lanes, lanes.kind.vector)


def formula(function: Function) -> Function:
    """A helper that computes with lanes, and may call other formulas but nothing that is `inline`."""
    teach_typing(function, lambda argument_types: _signature(function, argument_types))
    lower_builtin(function, types.VarArg(types.Any))(_lowering(function))
    return function


@cache
def _signature(function: Callable[..., Any], argument_types: tuple[Any, ...]) -> Any:
    """Learn the type of the result by writing the formula into a function that is thrown away."""
    context = registry.cpu_target.target_context
    draft = ir.Function(ir.Module(), context.call_conv.get_function_type(types.none, ()), "draft")
    with _writing(context, ir.IRBuilder(draft.append_basic_block())):
        blanks = [_wrap(context.get_constant_undef(each), each) for each in argument_types]
        return signature_of(_unwrap(function(*blanks)).type, *argument_types)


def _lowering(function: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
        with _writing(context, builder):
            return _unwrap(function(*map(_wrap, values, signature.args))).value

    return lower


@contextmanager
def _writing(context: Any, builder: Any) -> Iterator[None]:
    Writing.context, Writing.builder = context, builder
    yield
    del Writing.context, Writing.builder


def _wrap(value: Any, numba_type: Any) -> Any:
    if isinstance(numba_type, _LanesType):
        return numba_type.kind(value)
    if isinstance(numba_type, types.BaseTuple):
        items = [_wrap(Writing.builder.extract_value(value, i), each) for i, each in enumerate(numba_type)]
        return numba_type.instance_class(*items) if isinstance(numba_type, types.BaseNamedTuple) else tuple(items)
    return Scalar(value, numba_type)


def _unwrap(result: Any) -> Scalar:
    if isinstance(result, Lanes):
        return Scalar(result.value, _LanesType(type(result)))
    if isinstance(result, tuple):
        items = [_unwrap(item) for item in result]
        whole = types.BaseTuple.from_types([item.type for item in items], type(result))
        return Scalar(Writing.context.make_tuple(Writing.builder, whole, [item.value for item in items]), whole)
    if isinstance(result, bool):
        return Scalar(Writing.context.get_constant(types.boolean, result), types.boolean)
    if result is None:
        return Scalar(Writing.context.get_dummy_value(), types.none)
    assert isinstance(result, Scalar), f"a formula cannot return {result!r}"
    return result


def _teach_operator(spelling: Callable[..., Any], meaning: Callable[..., Any], operands: int) -> None:
    def is_ours(numba_type: Any) -> bool:
        return isinstance(numba_type, _LanesType) or getattr(numba_type, "instance_class", None) is Vec3

    teach_typing(spelling, lambda given: _signature(meaning, given) if any(map(is_ours, given)) else None)
    ours = (_LanesType, types.BaseNamedTuple)
    pairs = [(a, b) for a in ours for b in (_LanesType, types.Number)] + [(types.Number, _LanesType)]
    if meaning in (operator.add, operator.sub, operator.mul):
        pairs.append((types.BaseNamedTuple, types.BaseNamedTuple))
    for pattern in pairs if operands == 2 else [(each,) for each in ours]:
        lower_builtin(spelling, *pattern)(_lowering(meaning))


for _name in ("add", "sub", "mul", "truediv", "and_", "or_", "xor", "lshift", "rshift"):
    _teach_operator(getattr(operator, _name), getattr(operator, _name), 2)
    _teach_operator(getattr(operator, "i" + _name.rstrip("_")), getattr(operator, _name), 2)
for _comparison in (operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne):
    _teach_operator(_comparison, _comparison, 2)
for _unary in (operator.neg, operator.invert, abs):
    _teach_operator(_unary, _unary, 1)
