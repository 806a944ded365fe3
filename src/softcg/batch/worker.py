"""Worker processes, from both ends of their pipes, and a pool of them on this machine.

A worker answers each job on its standard input with a result on its standard output.
"""

import faulthandler
import gc
import itertools
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import uuid
import warnings
from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from queue import LifoQueue

from softcg.batch.jobs import JobResult, ModelJob, WorkerConfig
from softcg.batch.plan import Plan
from softcg.batch.records import RECORD, as_json, record_inputs
from softcg.batch.scenes import make_scene, write_scene
from softcg.batch.views import DraftFiles, precompile, without_place, write_views
from softcg.errors import Error, SaveError, SoftcgWarning
from softcg.formats.loading import load
from softcg.formats.model_file import noting_references
from softcg.processes import child_environment

_WATCH_SECONDS = 0.2
_GRACE_SECONDS = 30


def serve() -> None:
    answers = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # what a library prints must not be taken for an answer
    parent, config = pickle.load(sys.stdin.buffer)
    try:
        plan = config.read_plan()
        if plan.scenes:
            _ = plan.scenes.recipe.function  # which fails now, if it would for every scene
    except Error as error:
        sys.exit(str(error))
    threading.Thread(target=_end_with_the_run, args=(parent, config.file), daemon=True).start()
    precompile(plan)
    _limit_memory(config.memory_limit)
    gc.freeze()  # the imports' many objects would slow every collection
    answers.write(pickle.dumps(JobResult(None)))
    with suppress(EOFError):
        while True:
            job, draft = pickle.load(sys.stdin.buffer)
            if config.timeout is not None:  # should the parent die while a hung library holds the interpreter
                faulthandler.dump_traceback_later(config.timeout + _GRACE_SECONDS, exit=True)
            result = do_job(job, draft, plan, config)
            faulthandler.cancel_dump_traceback_later()
            answers.write(pickle.dumps(result))
            gc.collect()  # so that this model's memory does not count against the next


def do_job(job: ModelJob, draft: Path, plan: Plan, config: WorkerConfig) -> JobResult:
    try:
        return JobResult(None, draft.name if _fill(draft, job, plan, config.threads) else None)
    except SaveError as error:
        return JobResult(None, error=str(error), is_fatal=True)
    except MemoryError:
        limit = f": the limit is {config.memory_limit / 2**20:,.0f} MiB" if config.memory_limit else ""
        return JobResult(None, error=f"out of memory{limit}")
    except Error as error:
        return JobResult(None, error=str(error) if plan.scenes else without_place(str(error), job.model))
    except Exception as error:
        return JobResult(None, error=f"{type(error).__name__}: {error} (this is a bug in softcg)")


def _fill(draft: Path, job: ModelJob, plan: Plan, threads: int) -> bool:
    """Unless the model or the scene turns out to be made of the files that the job knows. Says whether it did."""
    model, files = job.model, DraftFiles(draft, job.model.name, bool(plan.shards))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", SoftcgWarning)
        start = time.time_ns()
        with noting_references() as references:
            scene, views = make_scene(model.name, plan) if plan.scenes else (load(model.path, plan.asset_root), ())
        loaded = record_inputs(model.path, not plan.scenes, references, plan.asset_root, start)
        loaded = loaded._replace(incomplete=bool(caught))
        if job.known is not None and job.known.has_inputs_of(loaded):
            return False
        if plan.scenes:
            write_scene(scene, views, plan, threads, files)
        else:
            write_views(scene, model.name, plan, threads, files)

    place = model._replace(name="") if plan.scenes else model
    messages = list(dict.fromkeys(without_place(str(each.message), place) for each in caught))
    instances = {str(node.id): node.name for node in scene if node.mesh or node.splats}
    sizes, digests = (dict(sorted(each.items())) for each in (files.sizes, files.digests))
    found = {"files": sizes, "warnings": messages, "instances": instances, "digests": digests}
    files.write(RECORD, as_json(loaded._asdict() | found))
    return True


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


# A worker process as its parent sees it. Whatever a model does to the process, the parent gets a result.

_LAST_WORDS_BYTES = 2000
_SIGKILL = 9  # which Windows does not name


class Supervisor:
    """It starts a process when it needs one, and another after any that is lost. One thread gives it jobs."""

    def __init__(self, config: WorkerConfig) -> None:
        self.config = config
        self._child: _Child | None = None
        self._is_stopped = False

    def run(self, job: ModelJob) -> JobResult:
        child = self._ready_child()
        draft = self.config.file.with_name(uuid.uuid4().hex)  # a cluster may run one job twice
        start = time.monotonic()
        result = child.ask((job, draft), self.config.timeout) or JobResult(None, error=child.cause_of_death())
        if result.error is not None:
            shutil.rmtree(draft, ignore_errors=True)
        return result._replace(seconds=round(time.monotonic() - start, 3))

    def stop(self) -> None:
        """From any thread. A job that is running ends at once."""
        self._is_stopped = True
        if self._child is not None:
            self._child.kill()

    def close(self) -> None:
        if self._child is not None:
            self._child.close()
            self._child = None

    def _ready_child(self) -> "_Child":
        if self._child is not None and self._child.is_alive():
            return self._child
        self.close()
        self._child = child = _Child()
        if self._is_stopped:
            child.kill()
        if child.ask((os.getpid(), self.config), None) is None:
            raise Error(f"a worker could not start: {child.last_words() or child.cause_of_death()}")
        return child


class _Child:
    def __init__(self) -> None:
        self._printed = tempfile.TemporaryFile()  # noqa: SIM115 (`close` closes it)
        self._overdue: float | None = None
        self._process = subprocess.Popen(
            # Not multiprocessing, which would import the caller's main script again.
            [sys.executable, "-P", "-c", "from softcg.batch.worker import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._printed,
            env=child_environment(),
            start_new_session=True,  # Ctrl-C is for the driver alone, and one signal reaches this process's children
        )

    def ask(self, question: object, timeout: float | None) -> JobResult | None:
        """None if the process died, or was killed for taking too long."""
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        alarm = threading.Timer(timeout or 0, self._give_up, [timeout])
        if timeout is not None:
            alarm.start()
        try:
            self._process.stdin.write(pickle.dumps(question))
            self._process.stdin.flush()
            answer: JobResult = pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            return None
        finally:
            alarm.cancel()
            if timeout is not None:
                alarm.join()
        return answer

    def is_alive(self) -> bool:
        return self._overdue is None and self._process.poll() is None

    def cause_of_death(self) -> str:
        status = self._process.wait()
        if self._overdue is not None:
            return f"timed out after {self._overdue:g} seconds"
        if status >= 0:
            return f"the worker died with exit status {status}: {self.last_words()}".removesuffix(": ")
        hint = ", which may mean that the machine ran out of memory" if -status == _SIGKILL else ""
        return f"the worker died of signal {-status} ({signal.strsignal(-status)}){hint}"

    def last_words(self) -> str:
        self._process.wait()
        self._printed.seek(max(0, self._printed.seek(0, os.SEEK_END) - _LAST_WORDS_BYTES))
        return self._printed.read().decode(errors="replace").strip().rpartition("\n")[2]

    def kill(self) -> None:
        if sys.platform != "win32" and self._process.returncode is None:
            with suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()

    def close(self) -> None:
        self.kill()
        with suppress(OSError), self._printed, self._process:  # leaving it closes its pipes and waits
            pass

    def _give_up(self, timeout: float) -> None:
        self._overdue = timeout
        self.kill()


def run_here(
    jobs: Iterator[ModelJob], config: WorkerConfig, workers: int
) -> Generator[tuple[ModelJob, JobResult], None, None]:
    """Results as they come. Only a few jobs are taken ahead, so that memory does not grow with their number."""
    supervisors = [Supervisor(config) for _ in range(workers)]
    idle: LifoQueue[Supervisor] = LifoQueue()
    for supervisor in supervisors:
        idle.put(supervisor)

    def run(job: ModelJob) -> tuple[ModelJob, JobResult]:
        supervisor = idle.get()
        try:
            return job, supervisor.run(job)
        finally:
            idle.put(supervisor)

    threads = ThreadPoolExecutor(workers, "softcg-batch")
    running: set[Future[tuple[ModelJob, JobResult]]] = set()
    try:
        while True:
            running.update(threads.submit(run, job) for job in itertools.islice(jobs, 2 * workers - len(running)))
            if not running:
                return
            done, running = wait(running, return_when=FIRST_COMPLETED)
            yield from (future.result() for future in done)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for supervisor in supervisors:
            supervisor.stop()
        threads.shutdown()
        for supervisor in supervisors:
            supervisor.close()
