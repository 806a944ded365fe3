"""The process that renders. It answers each job on its standard input with an outcome on its standard output."""

import faulthandler
import gc
import os
import pickle
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from softcg.batch.capture import capture, rehearse, without_place
from softcg.batch.jobs import Job, Orders, Outcome
from softcg.batch.plan import Plan
from softcg.errors import Error, SaveError

_WATCH_SECONDS = 0.2
_GRACE_SECONDS = 30


def serve() -> None:
    answers = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # what a library prints must not be taken for an answer
    parent, orders = pickle.load(sys.stdin.buffer)
    try:
        plan = orders.read_plan()
    except Error as error:
        sys.exit(str(error))
    threading.Thread(target=_end_with_the_run, args=(parent, orders.file), daemon=True).start()
    rehearse(plan)
    _limit_memory(orders.memory_limit)
    gc.freeze()  # Numba's many objects would slow every collection
    answers.write(pickle.dumps(Outcome(None)))
    with suppress(EOFError):
        while True:
            job, draft = pickle.load(sys.stdin.buffer)
            if orders.timeout is not None:  # should the parent die while a hung library holds the interpreter
                faulthandler.dump_traceback_later(orders.timeout + _GRACE_SECONDS, exit=True)
            outcome = do_job(job, draft, plan, orders)
            faulthandler.cancel_dump_traceback_later()
            answers.write(pickle.dumps(outcome))
            gc.collect()  # so that this model's memory does not count against the next


def do_job(job: Job, draft: Path, plan: Plan, orders: Orders) -> Outcome:
    try:
        return Outcome(None, draft.name if capture(job.model, plan, draft, orders.threads, job.known) else None)
    except SaveError as error:
        return Outcome(None, error=str(error), is_fatal=True)
    except MemoryError:
        limit = f": the limit is {orders.memory_limit / 2**20:,.0f} MiB" if orders.memory_limit else ""
        return Outcome(None, error=f"out of memory{limit}")
    except Error as error:
        return Outcome(None, error=without_place(str(error), job.model))
    except Exception as error:
        return Outcome(None, error=f"{type(error).__name__}: {error} (this is a bug in softcg)")


def _limit_memory(size: int | None) -> None:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(OSError):  # when the machine runs out, the kernel takes a worker and spares the driver
            Path("/proc/self/oom_score_adj").write_text("1000")
        _, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if size is not None and (hard == resource.RLIM_INFINITY or size < hard):
            resource.setrlimit(resource.RLIMIT_DATA, (size, hard))


def _end_with_the_run(parent: int, plan: Path) -> None:
    """A parent that is killed cannot stop its workers, and a driver has no hold on those of a cluster."""
    while os.getppid() == parent and plan.exists():
        time.sleep(_WATCH_SECONDS)
    if sys.platform != "win32":
        os.killpg(0, signal.SIGKILL)  # with any converter that it started
    os._exit(1)
