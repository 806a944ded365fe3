"""A worker process as its parent sees it. Whatever a model does to the process, the parent gets an outcome."""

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
from contextlib import suppress

from softcg.batch.jobs import Job, Orders, Outcome
from softcg.errors import Error
from softcg.processes import child_environment

_LAST_WORDS_BYTES = 2000
_SIGKILL = 9  # which Windows does not name


class Supervisor:
    """It starts a process when it needs one, and another after any that is lost. One thread gives it jobs."""

    def __init__(self, orders: Orders) -> None:
        self.orders = orders
        self._child: _Child | None = None
        self._is_stopped = False

    def run(self, job: Job) -> Outcome:
        child = self._ready_child()
        draft = self.orders.file.with_name(uuid.uuid4().hex)  # a cluster may run one job twice
        start = time.monotonic()
        outcome = child.ask((job, draft), self.orders.timeout) or Outcome(None, error=child.cause_of_death())
        if outcome.error is not None:
            shutil.rmtree(draft, ignore_errors=True)
        return outcome._replace(seconds=round(time.monotonic() - start, 3))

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
        if child.ask((os.getpid(), self.orders), None) is None:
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

    def ask(self, question: object, timeout: float | None) -> Outcome | None:
        """None if the process died, or was killed for taking too long."""
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        alarm = threading.Timer(timeout or 0, self._give_up, [timeout])
        if timeout is not None:
            alarm.start()
        try:
            self._process.stdin.write(pickle.dumps(question))
            self._process.stdin.flush()
            answer: Outcome = pickle.load(self._process.stdout)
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
