"""Compiling on a second core. Numba compiles one thing at a time, so another process takes some of the kernels.

The two meet only in the cache. Whatever the other does not finish is compiled here as usual.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from numba import typeof

from softcg.kernel import cache as disk
from softcg.kernel.pool import usable_cpus

_COMMAND = ("-P", "-c", f"from {__name__} import compile_what_is_sent as run; run()")


@contextmanager
def compiling_elsewhere(calls: Sequence[tuple[Any, tuple[object, ...]]]) -> Iterator[None]:
    """While the block runs, have kernels compiled for arguments like these. The block should need them last."""
    wanted = [(kernel.py_func, tuple(map(typeof, given))) for kernel, given in calls if not kernel.overloads]
    missing = [
        (each.__module__, each.__name__, types) for each, types in wanted if not disk.has(disk.entry_name(each, types))
    ]
    with ExitStack() as stack:
        if missing and _can_share():
            with suppress(OSError):
                child = stack.enter_context(_start_child())
                stack.callback(child.kill)  # by then it has nothing left to do, or nobody wants it
                assert child.stdin is not None
                child.stdin.write(pickle.dumps(missing))
        yield


def _start_child() -> subprocess.Popen[bytes]:
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    command, nowhere = [sys.executable, *_COMMAND], subprocess.DEVNULL
    return subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere, env=environment)


def _can_share() -> bool:
    # Where Python is embedded in another program, `sys.executable` is that program.
    is_python = "python" in Path(sys.executable or "").name.lower()
    return is_python and usable_cpus() > 1 and os.access(disk.folder(), os.W_OK)


def compile_what_is_sent() -> None:
    for module, name, argument_types in pickle.load(sys.stdin.buffer):
        getattr(import_module(module), name).compile(argument_types)
