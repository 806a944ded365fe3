"""The marks on hot code: `kernel` for entry points, `inline` and `formula` for their helpers, `link` for calls between.

Kernels release the GIL, allocate nothing and use no fast maths, so they run on any thread and give the same bits on
any CPU. They check no bounds unless NUMBA_BOUNDSCHECK=1 is set.

    Python --frontend (Numba)--> LLVM IR --backend--> object code --cache--> backend.load --> an address

Numba is imported only when the cache lacks a kernel.
"""

import gc
import itertools
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple, cast

from softcg.kernel import backend, signatures
from softcg.kernel import cache as disk
from softcg.kernel.helpers import UNLINKED, Function, Link, ask_linked, call_linked, formula, inline

__all__ = [
    "UNLINKED",
    "Kernel",
    "Link",
    "ask_linked",
    "call_linked",
    "compile_ir",
    "formula",
    "inline",
    "is_linked",
    "kernel",
    "link",
]

_serial_numbers = itertools.count()


def kernel(function: Function) -> Function:
    """An entry point, called from Python. It is compiled when first used, and kept on disk."""
    return cast(Function, Kernel(function))


def link(kernel: Any, *arguments: object) -> Link:
    """Compile a kernel for arguments like these. Only its first call looks at them."""
    if kernel.link == UNLINKED:
        kernel.link = kernel.loaded_for(arguments).link
    return cast(Link, kernel.link)


def is_linked(kernel: Any) -> bool:
    return bool(kernel.link != UNLINKED)


def compile_ir(name: str, text: str, symbols: list[str]) -> list[int]:
    """The addresses of functions written at run time, without Numba. `name` must have a digest of the text."""
    if (machine_code := disk.load_generated(name)) is None:
        with backend.lock:
            machine_code = backend.emit_as_written(text, backend.host_level(), _software_fma)
        disk.save_generated(name, machine_code)
    return backend.addresses(symbols, machine_code)


def _software_fma() -> Any:
    from softcg.kernel import frontend

    return frontend.software_fma()


class _Loaded(NamedTuple):
    link: Link
    entry: Callable[..., Any]


class Kernel:
    """A function, and its machine code for each signature that it has met. softcg's own meet only one."""

    def __init__(self, function: Callable[..., Any], *, is_kept: bool = True) -> None:
        self.function, self.is_kept, self.__name__, self.__doc__ = (
            function,
            is_kept,
            function.__name__,
            function.__doc__,
        )
        self.link = UNLINKED
        self.loaded: dict[str, _Loaded] = {}
        self._entries: list[tuple[Callable[..., Any], tuple[object, ...]]] = []

    def __call__(self, *arguments: object) -> Any:
        for entry, expected in self._entries:
            result = entry(arguments, expected)
            if type(result) is not bytes:
                return result
            if result:  # see `entry`
                error, details, _ = pickle.loads(result)
                raise error(*details)
        self._entries = [(self.loaded_for(arguments).entry, signatures.expected_of(arguments)), *self._entries]
        return self(*arguments)

    def loaded_for(self, arguments: tuple[object, ...]) -> _Loaded:
        signature = signatures.signature_of(arguments)
        if signature not in self.loaded:
            if self.is_kept and disk.has_source(self.function):
                name = disk.entry_name(self.function, signature)
                code = self._kept_code(name, arguments)
            else:
                name = f"{self.__name__}-{next(_serial_numbers)}"
                (code,) = self._compile(name, arguments, [backend.host_level()]).values()
            address, entry = backend.load(name, code.machine_code)
            self.loaded[signature] = _Loaded((address, code.digest), entry)
        return self.loaded[signature]

    def _kept_code(self, name: str, arguments: tuple[object, ...]) -> disk.Code:
        codes = {level: disk.load(level, name) for level in disk.levels()}
        if None in codes.values():
            _explain_the_wait()
            # The file's lock is the outer one: a fork that waits for the compiler lets no thread release it.
            with disk.lock(name):
                codes = {level: disk.load(level, name) for level in codes}  # another process may have held it
                for level, code in self._compile(name, arguments, [k for k in codes if not codes[k]]).items():
                    disk.save(level, name, code)
                    codes[level] = code
        return cast(disk.Code, codes[backend.host_level()])

    def _compile(self, name: str, arguments: tuple[object, ...], levels: list[str]) -> dict[str, disk.Code]:
        if not levels:
            return {}
        with _collector_paused():
            from softcg.kernel import frontend

            with backend.lock:
                module, digest = frontend.translate(self.function, arguments, name)
                return {
                    level: disk.Code(backend.emit(module, level, frontend.software_fma), digest) for level in levels
                }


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
    import logging

    logging.getLogger("softcg").warning(
        "softcg is compiling its kernels for this CPU. This takes some seconds, once: they are kept on disk."
    )
