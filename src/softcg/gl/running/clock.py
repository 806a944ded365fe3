"""A clock that moves only when the program sleeps, reads it, or finishes a frame, so that every run is the same."""

import math
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from softcg import arguments

EPOCH = 1_000_000_000  # what time.time() is at the start
# No two readings are equal, so a frame rate never divides by zero, and a busy wait ends.
READING = 1e-6
# Their waits are for other threads and processes, and how often they look differs from run to run.
ON_REAL_TIME = frozenset({*sys.stdlib_module_names, "filelock", "llvmlite", "numba", "softcg"})


class FixedClock:
    def __init__(self, fps: float) -> None:
        self.seconds = 0.0
        self._fps = fps
        self._ticks = 0
        self._thread = threading.current_thread()

    def read(self) -> float:
        if threading.current_thread() is self._thread:
            self.seconds += READING
        return self.seconds

    def sleep(self, seconds: float) -> None:
        self.seconds += arguments.number("the time to sleep", float(seconds), 0)

    def tick(self) -> None:
        """Go on to the next frame's time, unless the program has slept past it."""
        self._ticks = max(self._ticks + 1, math.floor(self.seconds * self._fps))
        self.seconds = max(self.seconds, self._ticks / self._fps)

    def install(self) -> None:
        """Take the place of the `time` module's clocks, and of its `sleep` on this thread."""
        for name, start in {"time": EPOCH, "monotonic": 0, "perf_counter": 0, "process_time": 0}.items():
            _replace(name, lambda start=start: start + self.read())
            _replace(f"{name}_ns", lambda start=start: start * 10**9 + round(self.read() * 1e9))
        real_sleep = time.sleep
        _replace("sleep", lambda s: (self.sleep if threading.current_thread() is self._thread else real_sleep)(s))


def _replace(name: str, fixed: Callable[..., Any]) -> None:
    real = getattr(time, name)

    def choose(*values: float) -> Any:
        package = sys._getframe(1).f_globals.get("__name__", "").partition(".")[0]
        return (real if package in ON_REAL_TIME else fixed)(*values)

    setattr(time, name, staticmethod(choose))  # like the real one, it does not become a method in a class
