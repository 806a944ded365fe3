"""A ray-traced picture that is drawn in the background, so that a page can show its rows as they come, or drop it."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait

import numpy as np
from numpy.typing import NDArray

from softcg.rendering.frame import Frame
from softcg.settings import Watcher


class _CancelledError(Exception):
    pass


class Refinement:
    """subject: what the picture is of, for its owner to compare."""

    def __init__(self, subject: object, size: tuple[int, int], draw: Callable[[Watcher], Frame]) -> None:
        self.subject = subject
        self._frame: Future[Frame] = Future()
        self._color: NDArray[np.uint8] | None = None
        self._is_traced = np.zeros(size[::-1], bool)
        self._is_cancelled = False
        threading.Thread(target=self._run, args=[draw], name="softcg-refinement", daemon=True).start()

    def frame(self, seconds: float | None = None) -> Frame | None:
        """The whole frame, if it is there within so many seconds."""
        return self._frame.result() if wait([self._frame], seconds).done else None

    def rows_after(self, top: int) -> tuple[int, NDArray[np.uint8] | None]:
        """How far down the picture is whole, and the colours from `top` to there. Tiles are traced in reading order."""
        bottom = max(top, int(np.argmin(np.append(self._is_traced.all(axis=1), False))))
        return bottom, None if self._color is None or bottom == top else self._color[top:bottom]

    def cancel(self) -> None:
        """Returns once the scene is free to be edited."""
        self._is_cancelled = True
        wait([self._frame])

    def _run(self, draw: Callable[[Watcher], Frame]) -> None:
        try:
            self._frame.set_result(draw(self._watch))
        except Exception as error:
            self._frame.set_exception(error)

    def _watch(self, color: NDArray[np.uint8] | None, rows: slice, columns: slice) -> None:
        if self._is_cancelled:
            raise _CancelledError
        self._color = color
        self._is_traced[rows, columns] = True  # no two threads have the same tile
