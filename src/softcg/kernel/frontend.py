"""Numba as a frontend: it types a kernel and its helpers, and writes their LLVM IR. See `compiler`."""

import copy
import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import typeof, types
from numba.core import (
    codegen,
    compiler,
    compiler_lock,
    compiler_machinery,
    datamodel,
    lowering,
    registry,
    typed_passes,
    untyped_passes,
)
from numba.core.imputils import lower_builtin
from numba.core.typing import signature as signature_of
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import models, register_model, typeof_impl

from softcg.kernel import backend
from softcg.kernel.arithmetic import write_software_fma
from softcg.kernel.backend import ENTRY
from softcg.kernel.entry import write_entry
from softcg.kernel.helpers import ask_linked, call_linked, digest_of, new_formulas, new_inlines
from softcg.kernel.lanes import LANES, Doubles, Floats, Ints, Lanes, Mask, Scalar, Vec3, Writing, i64
from softcg.kernel.signatures import expected_of
from softcg.processes import fork_safe

_OPTIONS = {"nopython": True, "error_model": "numpy", "_nrt": False}
_NO_WRAPPERS = {"no_cfunc_wrapper": True, "no_cpython_wrapper": True}

fork_safe(compiler_lock.global_compiler_lock)

for _kind, _element, _llvm_element in (
    (Mask, types.boolean, ir.IntType(1)),
    (Ints, types.int32, ir.IntType(32)),
    (Floats, types.float32, ir.FloatType()),
    (Doubles, types.float64, ir.DoubleType()),
):
    _kind.element, _kind.vector = _element, ir.VectorType(_llvm_element, LANES)


def translate(function: Callable[..., Any], arguments: tuple[object, ...], name: str) -> tuple[Any, int]:
    """One LLVM module, which shows only the kernel and its entry; and the digest of the kernel's types."""
    with compiler_lock.global_compiler_lock:
        while new_inlines:
            _teach_inline(new_inlines.pop())
        while new_formulas:
            _teach_formula(new_formulas.pop())
        argument_types = tuple(map(typeof, arguments))
        compiled = _compile(function, argument_types, is_inline=False)
        result_type, module = compiled.signature.return_type, compiled.library.joined()
    module.get_function(compiled.fndesc.llvm_func_name).name = name
    if not any(isinstance(each, type) and issubclass(each, Lanes) for each in expected_of(arguments)):
        convention, outer = registry.cpu_target.target_context.call_conv, ir.Module()
        declared = ir.Function(outer, convention.get_function_type(result_type, argument_types), name)
        write_entry(name + ENTRY, declared, arguments, _dtypes(result_type))
        module.link_in(_parsed(outer))
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration and symbol.name not in (name, name + ENTRY):
            symbol.linkage = "internal"
    return module, _digest(result_type, argument_types)


def software_fma() -> Any:
    """A module with that function, for CPUs that lack the instruction."""
    function = ir.Function(ir.Module(), ir.FunctionType(Floats.vector, [Floats.vector] * 3), "software_fma")
    function.attributes.add("noinline")  # a copy at each use would take minutes to compile
    registry.cpu_target.target_context.refresh()  # a shader may be the first thing that a process compiles
    with _writing(registry.cpu_target.target_context, ir.IRBuilder(function.append_basic_block())):
        write_software_fma(*map(Floats, function.args))
    return _parsed(function.module)


def _parsed(module: Any) -> Any:
    module.triple = binding.get_process_triple()
    module.data_layout = str(registry.cpu_target.target_context.target_data)
    return binding.parse_assembly(str(module))


def _dtypes(result_type: Any) -> Any:
    if isinstance(result_type, types.BaseTuple):
        return tuple(map(_dtypes, result_type))
    return None if result_type == types.none else np.dtype(types.unliteral(result_type).name)


class _Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Only holds IR. Numba's own would optimise it and make machine code, anew for each level of nested calls."""

    def add_llvm_module(self, module: Any) -> None:
        backend.simplify(module)
        self._final_module.link_in(module)

    def finalize(self) -> None:
        self._finalized = True

    def joined(self) -> Any:
        """Its module, with those of all that it calls."""
        libraries = [self]
        for library in libraries:
            if isinstance(library, _Library):
                libraries += [each for each in dict.fromkeys(library._linking_libraries) if each not in libraries]
        for library in libraries[1:]:
            called = library._final_module if isinstance(library, _Library) else library._get_module_for_linking()
            self._final_module.link_in(called, preserve=True)
        return self._final_module


@cache
def _calling_helpers() -> Any:
    """Helpers take their arguments whole. To take records apart and join them again would be a third of all the IR."""
    usual = registry.cpu_target.target_context
    whole = SimpleNamespace(lookup=lambda each: models.PrimitiveModel(None, each, usual.get_value_type(each)))
    return usual.subtarget(get_arg_packer=partial(datamodel.ArgPacker, whole))


class _HelperLowering(lowering.Lower):  # type: ignore[misc]
    def setup_function(self, description: Any) -> None:
        usual, self.context = self.context, _calling_helpers()  # type: ignore[has-type]
        super().setup_function(description)
        self.context = usual

    def extract_function_arguments(self) -> Any:
        self.fnargs = self.call_conv.get_arguments(self.function)
        return self.fnargs


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _LowerHelper(typed_passes.NativeLowering):  # type: ignore[misc]
    _name, lowering_class = "softcg_helper_lowering", _HelperLowering


class _Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    """Only the passes that kernels need. They have no closures or array expressions, and no references to count."""

    def define_pipelines(self) -> list[Any]:
        manager = compiler_machinery.PassManager("softcg")
        for each in (
            untyped_passes.TranslateByteCode,
            untyped_passes.FixupArgs,
            untyped_passes.IRProcessing,
            untyped_passes.RewriteSemanticConstants,
            untyped_passes.DeadBranchPrune,
            untyped_passes.GenericRewrites,
            untyped_passes.ReconstructSSA,
            typed_passes.NopythonTypeInference,
            typed_passes.PreLowerStripPhis,
            _LowerHelper if self.state.flags.forceinline else typed_passes.NativeLowering,
            typed_passes.NoPythonBackend,
        ):
            manager.add_pass(each)
        manager.finalize()
        return [manager]


@cache
def _typing() -> Any:
    """Numba's typing context, with a memory. It would try every overload of `+` anew for each sum."""
    context, known = copy.copy(registry.cpu_target.typing_context), {}

    def resolve(function: Any, arguments: Any, keywords: Any) -> Any:
        # Constant slices come as they are, and have no hash before Python 3.12.
        key = function, tuple(map(_hashable, arguments)), tuple(dict(keywords).items())
        if key not in known:
            known[key] = registry.cpu_target.typing_context.resolve_function_type(function, arguments, keywords)
        return known[key]

    context.resolve_function_type = resolve
    return context


def _hashable(argument: Any) -> Any:
    return argument if isinstance(argument, types.Type) else repr(argument)


def _compile(function: Callable[..., Any], argument_types: tuple[Any, ...], *, is_inline: bool) -> Any:
    target, flags = registry.cpu_target, compiler.Flags()
    target.options.parse_as_flags(flags, {**_OPTIONS, **_NO_WRAPPERS, "forceinline": is_inline})
    flags.no_compile = True
    library = _Library(target.target_context.codegen(), function.__qualname__)
    return compiler.compile_extra(
        _typing(), target.target_context, function, argument_types, None, flags, {}, library, _Pipeline
    )


def _teach_inline(function: Callable[..., Any]) -> None:
    @cache
    def compiled(argument_types: tuple[Any, ...]) -> Any:
        return _compile(function, argument_types, is_inline=True)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        helper = compiled(signature.args)
        context.add_linking_libs([helper.library])
        return _calling_helpers().call_internal(builder, helper.fndesc, signature, values)

    _teach_typing(function, lambda argument_types: compiled(argument_types).signature)
    lower_builtin(function, types.VarArg(types.Any))(lower)


def _teach_formula(function: Callable[..., Any]) -> None:
    _teach_typing(function, lambda argument_types: _signature(function, argument_types))
    lower_builtin(function, types.VarArg(types.Any))(_lowering(function))


def _teach_typing(function: Callable[..., Any], signature_for: Callable[[tuple[Any, ...]], Any]) -> None:
    """Tell Numba the signature of a call. Constants count as plain numbers, or each would compile anew."""

    def generic(self: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        return None if keywords else signature_for(tuple(types.unliteral(each) for each in args))

    template = type(function.__name__, (AbstractTemplate,), {"key": function, "generic": generic})
    infer_global(function, types.Function(template))


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, kind: type[Lanes]) -> None:
        super().__init__(kind.__name__)
        self.kind = kind


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        super().__init__(manager, lanes, lanes.kind.vector)


@typeof_impl.register(Lanes)  # type: ignore[untyped-decorator]
def _type_of_lanes(lanes: Lanes, context: Any) -> Any:
    """So that `link` can be shown lanes, as `Floats(None)`."""
    return _LanesType(type(lanes))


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
    if isinstance(result, int):
        return Scalar(Writing.context.get_constant(types.int64, result), types.int64)
    if result is None:
        return Scalar(Writing.context.get_dummy_value(), types.none)
    assert isinstance(result, Scalar), f"a formula cannot return {result!r}"
    return result


def _teach_operator(spelling: Callable[..., Any], meaning: Callable[..., Any], operands: int) -> None:
    def is_ours(numba_type: Any) -> bool:
        return isinstance(numba_type, _LanesType) or getattr(numba_type, "instance_class", None) is Vec3

    _teach_typing(spelling, lambda given: _signature(meaning, given) if any(map(is_ours, given)) else None)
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


def _digest(result_type: Any, argument_types: tuple[Any, ...]) -> int:
    return digest_of(*map(str, (result_type, *argument_types)))


def _lower_linked_call(first_argument: int, context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
    both, convention = (signature.return_type, signature.args[first_argument:]), context.call_conv
    address, digest = (builder.extract_value(values[0], index) for index in (0, 1))
    with builder.if_then(builder.icmp_signed("!=", digest, i64(_digest(*both))), likely=False):
        convention.return_user_exc(builder, TypeError, ("the kernel is not linked for these arguments",))
    function = builder.inttoptr(address, convention.get_function_type(*both).as_pointer())
    status, result = convention.call_function(builder, function, *both, values[first_argument:])
    with builder.if_then(status.is_error, likely=False):
        convention.return_status_propagate(builder, status)
    return result


_teach_typing(call_linked, lambda given: signature_of(types.none, *given))
_teach_typing(ask_linked, lambda given: signature_of(given[1], *given))
lower_builtin(call_linked, types.VarArg(types.Any))(lambda *given: _lower_linked_call(1, *given))
lower_builtin(ask_linked, types.VarArg(types.Any))(lambda *given: _lower_linked_call(2, *given))
