"""Running a kernel on PyTorch's own threads.

After each of its operations, PyTorch's OpenMP threads spin for some milliseconds. Other threads would have to take the
cores from them, which made two threads slower than one. So the work goes to the ones that are spinning.
"""

import ctypes
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from softcg.kernel.pool import run_together
from softcg.torch.pixels import Images

MOST_OWNERS = 8  # of one table's rows; each of them reads every pixel

_Body = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
# What GCC makes of `#pragma omp parallel`. LLVM's and Intel's runtimes have it too, except on Windows.
_omp_parallel = getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None)
_PROCESS = os.getpid()  # a forked child has lost OpenMP's threads, and would wait for them for ever


def launch(kernel: Callable[..., None], tasks: int, *args: Any, scratch: Callable[[], Any] | None = None) -> None:
    """Call `kernel(*args, next_task)` on each thread, with a scratch of its own if there is any."""
    next_task, threads = np.zeros(1, np.int64), torch.get_num_threads()

    def work(_: object) -> None:
        kernel(*args, next_task, *([scratch()] if scratch else []))

    if min(threads, tasks) > 1 and _omp_parallel and os.getpid() == _PROCESS:
        _on_openmp(work, threads, tasks)
    else:
        run_together(work, min(threads, tasks))


def _on_openmp(work: Callable[[object], None], threads: int, wanted: int) -> None:
    """The team is always whole: GCC's runtime ends the threads that a smaller one leaves out."""
    errors: list[BaseException] = []
    places = iter(range(wanted))

    def body(_: object) -> None:
        try:
            if next(places, None) is not None:
                work(None)
        except BaseException as error:  # ctypes would only print it
            errors.append(error)

    _omp_parallel(_Body(body), None, threads, 0)  # type: ignore[misc]
    if errors:
        raise errors[0]


def owners_for(images: Images, tables: int) -> int:
    """A power of two: among how many threads the rows of each table are shared out."""
    wanted = min(torch.get_num_threads() // max(tables, 1), images.tasks, MOST_OWNERS)
    return 1 << max(wanted.bit_length() - 1, 0)
