"""Compiling on a second core. Numba compiles one thing at a time, so another process takes some of the kernels.

The two meet only in the cache. Whatever the other has not begun is compiled here as usual.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from softcg.kernel import cache as disk
from softcg.kernel.pool import usable_cpus
from softcg.processes import child_environment


@contextmanager
def compiling_elsewhere(rehearse: Callable[[], None]) -> Iterator[None]:
    """While the block runs, another process calls `rehearse`. The block should need its kernels last."""
    with ExitStack() as stack:
        with suppress(OSError):
            if _can_share():
                child = stack.enter_context(_start(f"from {rehearse.__module__} import {rehearse.__name__} as f; f()"))
                stack.callback(child.kill)  # by then it has nothing left to do, or nobody wants it
        yield


def _can_share() -> bool:
    # Where Python is embedded in another program, `sys.executable` is that program.
    is_python = "python" in Path(sys.executable or "").name.lower()
    return is_python and usable_cpus() > 1 and os.access(disk.made_folder(), os.W_OK)


def _start(code: str) -> subprocess.Popen[bytes]:
    command, nowhere = [sys.executable, "-P", "-c", code], subprocess.DEVNULL
    return subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere, env=child_environment())
