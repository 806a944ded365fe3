"""Real windows, through pygame. They only show pictures, so they need no OpenGL driver either."""

import math
import os
import sys
import time
from contextlib import suppress
from typing import Any

from softcg.extras import import_extra
from softcg.gl.errors import GLUTError
from softcg.gl.toolkit import constants as c
from softcg.gl.toolkit.inputs import WHEEL, Inputs
from softcg.gl.toolkit.state import Pair, Picture, Window, toolkit
from softcg.gl.toolkit.windows import glutDestroyWindow
from softcg.processes import cached_property

REFRESH = 1 / 60  # programs that move a step each frame count on the pace of a monitor
LONGEST_WAIT = 0.1  # Python sees Ctrl-C only between waits

# By pygame's names.
_KEYS: dict[str, int | bytes] = {
    **{name: getattr(c, f"GLUT_KEY_{name}") for name in ["LEFT", "RIGHT", "UP", "DOWN", "HOME", "END", "INSERT"]},
    **{f"F{number}": number for number in range(1, 13)},
    **{side + name: getattr(c, f"GLUT_KEY_{name}_{side}") for name in ("SHIFT", "CTRL", "ALT") for side in "LR"},
    "PAGEUP": c.GLUT_KEY_PAGE_UP,
    "PAGEDOWN": c.GLUT_KEY_PAGE_DOWN,
    "ESCAPE": b"\x1b",
    "RETURN": b"\r",
    "KP_ENTER": b"\r",
    "BACKSPACE": b"\b",
    "TAB": b"\t",
    "DELETE": b"\x7f",
}
_CURSORS = {
    "HAND": [c.GLUT_CURSOR_INFO, c.GLUT_CURSOR_HELP],
    "NO": [c.GLUT_CURSOR_DESTROY],
    "WAIT": [c.GLUT_CURSOR_WAIT],
    "IBEAM": [c.GLUT_CURSOR_TEXT],
    "SIZEALL": [c.GLUT_CURSOR_CYCLE],
    "CROSSHAIR": [c.GLUT_CURSOR_CROSSHAIR, c.GLUT_CURSOR_FULL_CROSSHAIR, c.GLUT_CURSOR_SPRAY],
    "SIZENS": [c.GLUT_CURSOR_UP_DOWN, c.GLUT_CURSOR_TOP_SIDE, c.GLUT_CURSOR_BOTTOM_SIDE],
    "SIZEWE": [c.GLUT_CURSOR_LEFT_RIGHT, c.GLUT_CURSOR_LEFT_SIDE, c.GLUT_CURSOR_RIGHT_SIDE],
    "SIZENWSE": [c.GLUT_CURSOR_TOP_LEFT_CORNER, c.GLUT_CURSOR_BOTTOM_RIGHT_CORNER],
    "SIZENESW": [c.GLUT_CURSOR_TOP_RIGHT_CORNER, c.GLUT_CURSOR_BOTTOM_LEFT_CORNER],
}


class NoDisplay(GLUTError):
    """The fault is not the script's, so its traceback is of no use."""


def open_display() -> Any:
    """pygame, connected to a display that somebody can see."""
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "0")  # or SDL would load a GL driver to copy pixels
    os.environ.setdefault("SDL_MOUSE_FOCUS_CLICKTHROUGH", "1")
    advice = "to save a picture instead, run: softcg gl SCRIPT -o out.png"
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"))):
        raise NoDisplay(f"there is no display for a window; {advice}")
    pygame = import_extra("pygame", "window", "a window")
    with suppress(pygame.error):
        pygame.display.init()
        # SDL falls back on drivers that show nothing.
        if pygame.display.get_driver() not in ("offscreen", "dummy") or "SDL_VIDEODRIVER" in os.environ:
            return pygame
    raise NoDisplay(f"the display cannot be opened; {advice}")


def open_windowing(whose: str) -> Any:
    """pygame, ready for any number of windows."""
    pygame = open_display()
    if not hasattr(pygame, "Window"):
        raise NoDisplay(f"a {whose} window needs pygame-ce; run: pip uninstall pygame; pip install pygame-ce")
    pygame.key.set_repeat(400, 35)
    return pygame


def blit(pygame: Any, picture: Picture, surface: Any) -> None:
    surface.blit(pygame.image.frombuffer(picture, picture.shape[1::-1], "RGBX"), (0, 0))


class Pace:
    """Stands in for waiting on the monitor's refresh."""

    _due = 0.0

    def wait(self) -> None:
        time.sleep(max(self._due - time.monotonic(), 0))
        self._due = max(self._due + REFRESH, time.monotonic())


class _Pane:
    """The real window of a top-level one."""

    def __init__(self, pygame: Any, window: Window) -> None:
        position = window.position if min(window.position) >= 0 else pygame.WINDOWPOS_UNDEFINED
        self.real = pygame.Window(window.title, window.size, position, resizable=True, hidden=window.is_hidden)
        self.window, self.inputs, self.pace = window, Inputs(window), Pace()
        self.settings = {**self._wanted(), "is_full_screen": False, "is_iconic": False}

    def _wanted(self) -> dict[str, Any]:
        names = ("is_full_screen", "title", "size", "position", "is_hidden", "is_iconic")
        return {name: getattr(self.window, name) for name in names}

    def obey_program(self) -> None:
        for name, value in self._wanted().items():
            if value == self.settings[name]:
                continue
            if name == "is_full_screen":
                self.real.set_fullscreen(desktop=True) if value else self.real.set_windowed()
            elif name == "is_hidden":
                self.real.hide() if value else self.real.show()
            elif name == "is_iconic":
                self.real.minimize() if value else self.real.restore()
            elif name == "title" or not self.window.is_full_screen:
                setattr(self.real, name, value)
            self.settings[name] = value

    def obey_user(self, name: str, value: object) -> None:
        self.settings[name] = value
        setattr(self.window, name, value)


class Desktop:
    is_watched = True

    def __init__(self) -> None:
        self._panes: dict[Window, _Pane] = {}
        self._held_keys: dict[int, int | bytes] = {}
        self._waiting: list[Any] = []
        self._cursor = c.GLUT_CURSOR_INHERIT
        self._glimpsed = 0.0

    @cached_property
    def _pygame(self) -> Any:
        """Opened when it is first needed: a program may use GLUT only for its teapot, or its clock."""
        return open_windowing("GLUT")

    @cached_property
    def _keys(self) -> dict[int, int | bytes]:
        return {getattr(self._pygame, f"K_{name}"): key for name, key in _KEYS.items()}

    def size(self) -> Pair:
        width, height = self._pygame.display.get_desktop_sizes()[0]
        return width, height

    def now(self) -> float:
        return time.monotonic()

    def poll(self) -> None:
        self._match_windows()
        events, self._waiting = self._waiting + self._pygame.event.get(), []
        for event in events:
            if event.type == self._pygame.QUIT:  # the application's own menu, or a signal
                toolkit.is_leaving = True
            for pane in list(self._panes.values()):
                if getattr(event, "window", None) is pane.real and pane.window.number in toolkit.windows:
                    self._handle(pane, event)
                    self._set_cursor(pane.inputs.cursor)

    def show(self, window: Window) -> None:
        self._match_windows()
        if pane := self._panes.get(window):
            blit(self._pygame, pane.inputs.picture(), pane.real.get_surface())
            pane.real.flip()
            if window.mode & c.GLUT_DOUBLE:
                pane.pace.wait()

    def glimpse(self, window: Window) -> None:
        if self.now() > self._glimpsed + REFRESH:  # some programs flush after every point
            window.take_picture()
            self.show(window.top)
            self._glimpsed = self.now()

    def rest(self, until: float | None) -> None:
        seconds = LONGEST_WAIT if until is None else min(until - self.now(), LONGEST_WAIT)
        if seconds > 0:
            self._waiting.append(self._pygame.event.wait(math.ceil(seconds * 1000)))

    def warp_pointer(self, window: Window, place: Pair) -> None:
        self._pygame.mouse.set_pos(place)

    def _match_windows(self) -> None:
        tops = [window for window in toolkit.windows.values() if window.parent is None]
        for window in self._panes.keys() - tops:
            self._panes.pop(window).real.destroy()
        for window in tops:
            if window not in self._panes:
                self._panes[window] = _Pane(self._pygame, window)
            self._panes[window].obey_program()

    def _handle(self, pane: _Pane, event: Any) -> None:
        pygame = self._pygame
        held = getattr(event, "mod", pygame.key.get_mods())
        masks = (pygame.KMOD_SHIFT, pygame.KMOD_CTRL, pygame.KMOD_ALT)
        toolkit.modifiers = sum(1 << bit for bit, mask in enumerate(masks) if held & mask)
        match event.type:
            case pygame.KEYDOWN:
                is_repeat = event.key in self._held_keys
                if (key := self._keys.get(event.key) or event.unicode[:1].encode("latin-1", "ignore")) != b"":
                    self._held_keys[event.key] = key
                    pane.inputs.key(key, True, is_repeat)
            case pygame.KEYUP if event.key in self._held_keys:
                pane.inputs.key(self._held_keys.pop(event.key), False)
            case pygame.MOUSEMOTION:
                pane.inputs.move(event.pos)
            case pygame.MOUSEWHEEL if event.y:
                pane.inputs.roll(event.y)
            case pygame.MOUSEBUTTONDOWN | pygame.MOUSEBUTTONUP if event.button - 1 not in WHEEL:
                pane.inputs.button(event.button - 1, event.type == pygame.MOUSEBUTTONDOWN, event.pos)
            case pygame.WINDOWLEAVE:
                pane.inputs.leave()
            case pygame.WINDOWSIZECHANGED if pane.settings["size"] == pane.window.size:
                pane.obey_user("size", pane.real.size)
            case pygame.WINDOWMOVED if not pane.window.is_full_screen:
                pane.obey_user("position", (event.x, event.y))
            case pygame.WINDOWMINIMIZED | pygame.WINDOWRESTORED:
                pane.obey_user("is_iconic", event.type == pygame.WINDOWMINIMIZED)
            case pygame.WINDOWEXPOSED:
                pane.window.has_news = pane.window.picture is not None
            case pygame.WINDOWCLOSE:
                glutDestroyWindow(pane.window.number)
                if toolkit.options[c.GLUT_ACTION_ON_WINDOW_CLOSE] != c.GLUT_ACTION_CONTINUE_EXECUTION:
                    toolkit.is_leaving = True

    def _set_cursor(self, cursor: int) -> None:
        if cursor != self._cursor:
            self._cursor = cursor
            name = next((name for name, cursors in _CURSORS.items() if cursor in cursors), "ARROW")
            self._pygame.mouse.set_visible(cursor != c.GLUT_CURSOR_NONE)
            self._pygame.mouse.set_cursor(getattr(self._pygame, f"SYSTEM_CURSOR_{name}"))
