"""A screen that nobody watches: it counts frames on a fixed clock, and keeps them for a file."""

import math
import os
import pickle
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from softcg import arguments
from softcg.errors import Error, warn
from softcg.gl.errors import Ended
from softcg.gl.toolkit.state import IMAGINED_SCREEN, Pair, Picture, Window, paste, toolkit
from softcg.images import writing
from softcg.images.movies import writing as movies
from softcg.saving import check_spared, is_same_file, replacing

# A clock that moves only when the program sleeps, reads it, or finishes a frame, so that every run is the same.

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


PATIENCE = 1000  # passes of an event loop that show nothing, before the program counts as still


class Finished(Ended):
    """Unwinds the script once its last frame is drawn, as `sys.exit()` would."""


class Recording:
    is_watched = False

    def __init__(self, path: Path, frames: int, fps: float) -> None:
        suffix = path.suffix.lower()
        self._is_movie = suffix not in writing.FORMATS or (suffix in movies.FORMATS and frames > 1)
        if self._is_movie:
            movies.check_movie(path, (1, 1), fps)
        self.clock = FixedClock(fps)
        self._path, self._wanted, self._fps = path.absolute(), frames, fps  # the script may change folder
        self._count = self._empty_passes = 0
        self._latest: Picture | None = None
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115 (a long movie would not fit in memory)
        self._is_still = False
        self.has_stopped = False  # the script, by raising Finished
        self._inputs: set[Path] = set()
        self._version = _version_of(self._path)

    @property
    def is_done(self) -> bool:
        return self._is_still or self._count == self._wanted

    @property
    def is_empty(self) -> bool:
        return self._latest is None

    @property
    def is_spinning(self) -> bool:
        """Whether the program's loop goes round with no frame, as if it waited for a timer."""
        return self._empty_passes > PATIENCE // 10

    def note_input(self, file: object) -> None:
        """The script reads this file. One that it has just written itself is no loss."""
        if self._version and isinstance(file, str | bytes | os.PathLike):
            path = Path(os.fsdecode(file))
            if is_same_file(path, self._path) and _version_of(path) == self._version:
                self._inputs.add(self._path)

    def add(self, picture: Picture) -> None:
        if not self.is_done:
            self._keep(picture)
        if self.is_done:
            self._stop()
        self.clock.tick()

    def add_and_go_on(self, picture: Picture) -> None:
        """The program outlives the last frame, until its loop has gone round for too long."""
        self.pass_idly() if self.is_done else self._keep(picture)
        self.clock.tick()

    def pass_idly(self) -> None:
        self._empty_passes += 1
        if self._empty_passes > PATIENCE or self.has_stopped:
            self.come_to_rest()

    def come_to_rest(self) -> None:
        """Only input could change the picture now, so it stands for all the frames that are left."""
        self._is_still = True
        self._stop()

    def _stop(self) -> None:
        self.has_stopped = True
        raise Finished

    def save(self, unshown: Picture | None) -> None:
        """unshown: what the program has drawn without showing it, which will do if there is nothing else."""
        with closing(self):
            check_spared([self._path], self._inputs, "the script reads that file; give -o another name")
            if self._latest is None and unshown is not None:
                self._keep(unshown)
            if self._latest is None:
                raise Error("the script opened no window, so there is no picture to save")
            while self._is_still and self._is_movie and self._count < self._wanted:
                self._keep(self._latest)
            if not self.is_done:
                warn(f"the script ended after frame {self._count} of {self._wanted}")
            size = self._latest.shape[1], self._latest.shape[0]
            if self._is_movie:
                movies.write_movie(self._path, self._spooled(size), size, self._fps)
            else:
                with replacing(self._path) as file:
                    file.write(writing.encode_image(_opaque(self._latest, size), self._path.suffix.lower()))

    def close(self) -> None:
        self._spool.close()

    def _keep(self, picture: Picture) -> None:
        self._latest, self._count, self._empty_passes = picture, self._count + 1, 0
        if self._is_movie:
            pickle.dump(picture, self._spool)

    def _spooled(self, size: Pair) -> Iterator[Picture]:
        self._spool.seek(0)
        return (_opaque(pickle.load(self._spool), size) for _ in range(self._count))

    # What GLUT asks of a screen.

    def size(self) -> Pair:
        return IMAGINED_SCREEN

    def now(self) -> float:
        return self.clock.read()

    def poll(self) -> None:
        self.pass_idly()

    def show(self, window: Window) -> None:
        if window is recorded_window():
            self.add(window.composed())

    def glimpse(self, window: Window) -> None:
        """Only whole pictures are frames."""

    def rest(self, until: float | None) -> None:
        if until is None:
            self.come_to_rest()
        elif self._empty_passes and until <= self.clock.seconds:  # an idle callback that waits for its moment
            self.clock.tick()
        else:
            self.clock.seconds = max(self.clock.seconds, until)

    def warp_pointer(self, window: Window, place: Pair) -> None:
        """There is no pointer."""


def recorded_window() -> Window | None:
    """The first top-level window that is not hidden, or else the first."""
    tops = [window for window in toolkit.windows.values() if window.parent is None]
    return min(tops, key=lambda window: not window.is_visible, default=None)


def _version_of(path: Path) -> tuple[int, int] | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_mtime_ns, found.st_size


def _opaque(picture: Picture, size: Pair) -> Picture:
    """Of this size. A window that changed its size is cropped, or padded with black."""
    result = np.zeros((size[1], size[0], 4), np.uint8)
    paste(result, picture, (0, 0))
    result[..., 3] = 255
    return result
