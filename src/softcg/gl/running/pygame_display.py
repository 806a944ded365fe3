"""pygame's OPENGL flag: the window is an ordinary one, and each flip copies a context's picture into it."""

import math
import os
from typing import Any

import numpy as np

from softcg.gl import GL
from softcg.gl.context import Context
from softcg.gl.running.recording import Recording
from softcg.gl.toolkit.desktop import Pace, blit, open_display
from softcg.gl.toolkit.state import Picture


class PygameDisplay:
    def __init__(self, recording: Recording | None) -> None:
        self._recording = recording
        self._context: Context | None = None
        self._attributes: dict[int, int] = {}
        self._is_double = False
        self._pace = Pace()
        if recording:
            os.environ.update(SDL_VIDEODRIVER="dummy", SDL_AUDIODRIVER="dummy")

    def install(self, pygame: Any) -> None:
        self._pygame, display = pygame, pygame.display
        self._real_set_mode, self._real_flip, self._real_get = display.set_mode, display.flip, pygame.event.get
        display.set_mode, display.flip, display.update = self._set_mode, self._flip, self._flip
        display.gl_set_attribute, display.gl_get_attribute = self._attributes.__setitem__, self._attribute
        pygame.event.get = self._get_events
        if self._recording:
            _fix_time(pygame, self._recording)

    def picture(self) -> Picture | None:
        return self._context.image("back") if self._context else None

    def _set_mode(self, size: Any = (0, 0), flags: int = 0, depth: int = 0, display: int = 0, vsync: int = 0) -> Any:
        pygame = self._pygame
        if not self._recording:
            open_display()
        if not flags & pygame.OPENGL:
            self._context = None
            return self._real_set_mode(size, flags, depth, display)
        surface = self._real_set_mode(size, flags & ~(pygame.OPENGL | pygame.DOUBLEBUF), 0, display)
        if self._context is None:  # a second call, as after a resize, keeps lists and textures
            self._is_double = bool(flags & pygame.DOUBLEBUF)
            self._context = Context(
                surface.get_size(),
                double_buffered=self._is_double,
                alpha=self._attribute(pygame.GL_ALPHA_SIZE) > 0,
                stencil=self._attribute(pygame.GL_STENCIL_SIZE) > 0,
                samples=max(self._attribute(pygame.GL_MULTISAMPLESAMPLES), 0),
                core=self._attribute(pygame.GL_CONTEXT_PROFILE_MASK) == pygame.GL_CONTEXT_PROFILE_CORE,
            )
        self._context.make_current()
        if self._context.size != surface.get_size():
            self._context.resize(surface.get_size())
            GL.glViewport(0, 0, *surface.get_size())
        return surface

    def _attribute(self, flag: int) -> int:
        pygame = self._pygame
        fixed = {
            **dict.fromkeys([pygame.GL_RED_SIZE, pygame.GL_GREEN_SIZE, pygame.GL_BLUE_SIZE], 8),
            pygame.GL_STEREO: 0,
            pygame.GL_DEPTH_SIZE: 24,
            pygame.GL_DOUBLEBUFFER: int(self._is_double),
        }
        if self._context:
            samples = self._context.window.samples
            fixed |= {pygame.GL_MULTISAMPLESAMPLES: samples, pygame.GL_MULTISAMPLEBUFFERS: int(samples > 0)}
        return fixed.get(flag, self._attributes.get(flag, 0))

    def _get_events(self, *kinds: Any, **options: Any) -> Any:
        events = self._real_get(*kinds, **options)
        self._follow_size()
        return events

    def _follow_size(self) -> None:
        surface = self._pygame.display.get_surface()
        if self._context and surface and self._context.size != surface.get_size():
            self._context.resize(surface.get_size())

    def _flip(self, *_: object) -> None:
        surface, picture = self._pygame.display.get_surface(), self.picture()
        if surface and picture is not None and self._context:
            blit(self._pygame, picture, surface)
            if self._is_double:
                self._context.swap_buffers()
        self._real_flip()
        self._follow_size()
        if self._recording:
            shown = self._pygame.image.tobytes(surface, "RGBA")
            self._recording.add(np.frombuffer(shown, np.uint8).reshape(surface.get_height(), -1, 4))
        elif picture is not None:
            self._pace.wait()


def _fix_time(pygame: Any, recording: Recording) -> None:
    clock, real_get, real_poll = recording.clock, pygame.event.get, pygame.event.poll
    timers: dict[int, tuple[float, float, int, Any]] = {}  # by event type: when due, period, loops left, and event

    def milliseconds() -> int:
        return int(clock.read() * 1000)

    def wait(duration: int) -> int:
        clock.sleep(max(duration, 0) / 1000)
        recording.pass_idly()
        return duration

    def set_timer(event: Any, millis: int, loops: int = 0) -> None:
        event = pygame.event.Event(event) if isinstance(event, int) else event
        timers.pop(event.type, None)
        if millis > 0:
            timers[event.type] = clock.seconds + millis / 1000, millis / 1000, loops, event

    def run_timers(patience: float) -> None:
        """Post the events that are due, after waiting at most this long for the first."""
        if timers:
            clock.sleep(min(patience, max(min(each[0] for each in timers.values()) - clock.seconds, 0)))
        while due := [(each[0], kind) for kind, each in timers.items() if each[0] <= clock.seconds + 1e-9]:
            when, period, loops, event = timers.pop(min(due)[1])
            pygame.event.post(event)
            if loops != 1:
                timers[event.type] = when + period, period, loops - 1, event

    def get(*kinds: Any, **options: Any) -> Any:
        run_timers(math.inf if recording.is_spinning else 0)
        events = real_get(*kinds, **options)
        recording.pass_idly()
        return events

    def poll() -> Any:
        if event := real_poll():
            return event
        run_timers(math.inf if recording.is_spinning else 0)
        recording.pass_idly()
        return real_poll()

    def wait_for_event(timeout: int = 0) -> Any:
        if event := real_poll():
            return event
        if timers:
            run_timers(timeout / 1000 or math.inf)
            recording.pass_idly()
        else:
            wait(timeout) if timeout else recording.come_to_rest()
        return real_poll()

    class Clock:
        def __init__(self) -> None:
            self._last, self._step = milliseconds(), 0

        def tick(self, framerate: float = 0) -> int:
            if framerate > 0:
                wait(self._last + int(1000 / framerate) - milliseconds())
            now = milliseconds()
            self._last, self._step = now, now - self._last
            return self._step

        def get_time(self) -> int:
            return self._step

        def get_fps(self) -> float:
            return 1000 / self._step if self._step else 0.0

        tick_busy_loop, get_rawtime = tick, get_time

    pygame.time.get_ticks, pygame.time.wait, pygame.time.delay = milliseconds, wait, wait
    pygame.time.Clock = pygame.Clock = Clock
    pygame.time.set_timer = set_timer
    pygame.event.get, pygame.event.poll, pygame.event.wait = get, poll, wait_for_event
