"""LLVM: from IR to object code for an instruction-set level, and from object code to addresses in this process."""

import ctypes
import os
import threading
from collections.abc import Callable
from functools import cache
from typing import Any

from softcg.errors import ArgumentError
from softcg.kernel.lanes import LANES
from softcg.processes import fork_safe

ENTRY = "_entry"  # a kernel has two symbols: its name, for other kernels, and its name and this, for Python

# The levels of the x86-64 psABI, each with the features that it adds. LLVM knows them as CPUs.
_X86_LEVELS = {
    "x86-64": "",
    "x86-64-v2": "cx16 popcnt sahf sse3 sse4.1 sse4.2 ssse3",
    "x86-64-v3": "avx avx2 bmi bmi2 f16c fma lzcnt movbe xsave",
    "x86-64-v4": "avx512bw avx512cd avx512dq avx512f avx512vl",
}
_WITHOUT_FMA = ("x86-64", "x86-64-v2")

lock = fork_safe(threading.RLock())  # around all use of LLVM


@cache
def _llvm() -> Any:
    from llvmlite import binding

    with lock:
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
    return binding


@cache
def architecture() -> str:
    """The processor and the system's ABI, as in x86_64-linux."""
    llvm = _llvm()
    with lock:
        processor, _, system = llvm.get_process_triple().split("-")[:3]
    return f"{processor}-{system.rstrip('0123456789.')}"


def all_levels() -> list[str]:
    """Elsewhere there is one: every 64-bit ARM has NEON and fused multiply-adds."""
    return list(_X86_LEVELS) if architecture().startswith("x86_64") else ["generic"]


@cache
def host_level() -> str:
    """The highest that this CPU runs, or a lower one from SOFTCG_CPU_LEVEL."""
    usable = all_levels()[:1]
    for level in all_levels()[1:]:
        with lock:
            features = _llvm().get_host_cpu_features()
        if not all(map(features.get, _X86_LEVELS[level].split())):
            break
        usable.append(level)
    chosen = os.environ.get("SOFTCG_CPU_LEVEL") or usable[-1]
    if chosen not in usable:
        raise ArgumentError(f"SOFTCG_CPU_LEVEL must be one that this CPU runs ({', '.join(usable)}), not {chosen!r}")
    return chosen


@cache
def _machine(level: str) -> Any:
    return _new_machine(level)


def _new_machine(level: str) -> Any:
    target = _llvm().Target.from_triple(_llvm().get_process_triple())
    relocation = "static" if level in _X86_LEVELS else "default"  # what LLVM's loader can resolve
    return target.create_target_machine(level, opt=3, reloc=relocation, codemodel="jitdefault", jit=True)


def simplify(module: Any) -> None:
    """Tidy a helper once, and not in each place where it is inlined."""
    options = _llvm().create_pipeline_tuning_options(speed_level=3)
    for function in module.functions:
        if not function.is_declaration:
            passes = _llvm().create_pass_builder(_machine(all_levels()[0]), options)
            passes.getFunctionPassManager().run(function, passes)


def emit(module: Any, level: str, software_fma: Callable[[], Any]) -> bytes:
    """Optimise a copy of the module, and return its object code."""
    llvm, module = _llvm(), _for_level(module.clone(), level, software_fma)
    options = llvm.create_pipeline_tuning_options(speed_level=3)
    options.loop_vectorization, options.slp_vectorization = True, False
    passes = llvm.create_pass_builder(_machine(level), options)
    passes.getModulePassManager().run(module, passes)
    return bytes(_machine(level).emit_object(module))


def emit_as_written(text: str, level: str, software_fma: Callable[[], Any]) -> bytes:
    """The object code of IR that needs no optimising."""
    module = _llvm().parse_assembly(text)
    module.triple, module.data_layout = _llvm().get_process_triple(), str(_machine(level).target_data)
    module.verify()
    return bytes(_machine(level).emit_object(_for_level(module, level, software_fma)))


def _for_level(module: Any, level: str, software_fma: Callable[[], Any]) -> Any:
    fma = f"llvm.fma.v{LANES}f32"
    if level in _WITHOUT_FMA and any(function.name == fma for function in module.functions):
        module.get_function(fma).name = "software_fma"
        module.link_in(software_fma())
        module.get_function("software_fma").linkage = "internal"
    return module


@cache
def _loader() -> Any:
    return _llvm().create_mcjit_compiler(_llvm().parse_assembly(""), _new_machine(host_level()))


def addresses(symbols: list[str], object_code: bytes) -> list[int]:
    with lock:
        if not _loader().get_function_address(symbols[0]):  # or another thread has loaded it
            _loader().add_object_file(_llvm().ObjectFileRef.from_data(object_code))
        return list(map(_loader().get_function_address, symbols))


def load(name: str, object_code: bytes) -> tuple[int, Callable[..., Any]]:
    """A kernel's address, and its entry."""
    kernel, entry = addresses([name, name + ENTRY], object_code)
    return kernel, ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object, ctypes.py_object)(entry)
