"""GLFW's windows, when their frames go into a file."""

import math

from softcg.gl.glfw import constants as c
from softcg.gl.glfw.state import Screen, Window, library
from softcg.gl.running.recording import Recording
from softcg.gl.toolkit.state import Pair, Picture


class RecordedScreen(Screen):
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._recorded: Window | None = None  # it outlives `terminate`, for the sake of its picture
        self._framed_sizes: dict[Window, Pair] = {}  # of those that are maximized

    def picture(self) -> Picture | None:
        return self._recorded.context.image("back") if self._recorded else None

    def now(self) -> float:
        return self._recording.clock.read()

    def update(self) -> None:
        """The first window that is not hidden is recorded, or else the first."""
        self._recorded = min(library.windows, key=lambda each: not each.attributes[c.VISIBLE], default=self._recorded)
        for window in library.windows:
            if window.attributes[c.MAXIMIZED] and window not in self._framed_sizes:
                self._framed_sizes[window] = window.size
                window.resize(window.limited(self.size()))
            elif not window.attributes[c.MAXIMIZED] and window in self._framed_sizes:
                window.resize(self._framed_sizes.pop(window))

    def show(self, window: Window) -> None:
        if window is not self._recorded or window.picture is None:
            return
        if window.attributes[c.VISIBLE]:
            self._recording.add(window.picture)
        else:  # its program has yet to read the picture, and do whatever it is for
            self._recording.add_and_go_on(window.picture)
            window.should_close |= self._recording.is_done

    def gather(self, patience: float) -> None:
        recording = self._recording
        if not library.events:
            if patience == math.inf:
                recording.come_to_rest()
            recording.clock.sleep(patience)
        if recording.is_spinning:  # the loop may be waiting for the time of its next frame
            recording.clock.tick()
        recording.pass_idly()
