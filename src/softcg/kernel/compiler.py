"""The two decorators that hand Python to Numba: `kernel` for entry points, `inline` for their helpers.

Kernels release the GIL, allocate nothing and use no fast maths, so they run on any thread and give
the same bits on any CPU. They check no bounds unless NUMBA_BOUNDSCHECK=1 is set.
"""

import gc
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar, cast

from numba import types
from numba.core import codegen, compiler, compiler_lock, registry, sigutils
from numba.core.imputils import lower_builtin
from numba.core.typing.templates import AbstractTemplate, infer_global

from softcg.kernel import cache as disk

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nopython": True, "nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

# A child that is forked while another thread compiles would inherit a lock that nobody will release.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=compiler_lock.global_compiler_lock.acquire,
        after_in_parent=compiler_lock.global_compiler_lock.release,
        after_in_child=compiler_lock.global_compiler_lock.release,
    )


def kernel(function: Function) -> Function:
    """An entry point, called from Python. It is compiled when first used, and kept on disk."""
    return cast(Function, _Kernel(function, targetoptions=dict(_OPTIONS)))


def inline(function: Function) -> Function:
    """A helper with branches or loops, which becomes part of each kernel that calls it."""

    @cache
    def compiled(argument_types: tuple[Any, ...]) -> Any:
        return _compile_helper(function, argument_types)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        helper = compiled(signature.args)
        context.add_linking_libs([helper.library])
        return context.call_internal(builder, helper.fndesc, signature, values)

    teach_typing(function, lambda argument_types: compiled(argument_types).signature)
    lower_builtin(function, types.VarArg(types.Any))(lower)
    return function


def teach_typing(function: Callable[..., Any], signature_for: Callable[[tuple[Any, ...]], Any]) -> None:
    """Tell Numba the signature of a call. Constants count as plain numbers, or each would compile anew."""

    def generic(self: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        return None if keywords else signature_for(tuple(types.unliteral(each) for each in args))

    template = type(function.__name__, (AbstractTemplate,), {"key": function, "generic": generic})
    infer_global(function, types.Function(template))


class _Kernel(registry.CPUDispatcher):  # type: ignore[misc]
    def compile(self, signature: Any) -> Any:
        argument_types = tuple(sigutils.normalize_signature(signature)[0])
        with compiler_lock.global_compiler_lock:
            if argument_types not in self.overloads:
                name = disk.entry_name(self.py_func, argument_types)
                self.add_overload(disk.load(name) or self._compile_and_save(name, argument_types))
            return self.overloads[argument_types].entry_point

    def _compile_and_save(self, name: str, argument_types: tuple[Any, ...]) -> Any:
        _explain_the_wait()
        with disk.lock(name), _collector_paused():
            compiled = disk.load(name)  # another process may have held the lock
            if compiled is None:
                compiled = self._compiler.compile(argument_types, None)
                disk.save(name, compiled)
        return compiled


@contextmanager
def _collector_paused() -> Iterator[None]:
    """The compiler makes millions of objects that live until it ends. Looking them over again and again is slow."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@cache
def _explain_the_wait() -> None:
    logging.getLogger("softcg").warning(
        "softcg is compiling its kernels for this CPU. This takes some seconds, once: they are kept on disk."
    )


class _HelperLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Leaves optimisation and machine code to the kernel, instead of repeating both for each nested call."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def _compile_helper(function: Callable[..., Any], argument_types: tuple[Any, ...]) -> Any:
    target = registry.cpu_target
    flags = compiler.Flags()
    target.options.parse_as_flags(flags, {**_OPTIONS, "no_cpython_wrapper": True, "forceinline": True})
    flags.no_compile = True
    library = _HelperLibrary(target.target_context.codegen(), function.__qualname__)
    return compiler.compile_extra(
        target.typing_context, target.target_context, function, argument_types, None, flags, {}, library
    )
