"""Real windows, through pygame. A hidden window has none, and so needs no display."""

import time
from contextlib import suppress
from functools import partial
from typing import Any

from softcg.arguments import MAX_PICTURE_SIDE
from softcg.errors import MissingExtraError
from softcg.gl.glfw import constants as c
from softcg.gl.glfw.inputs import KEYS
from softcg.gl.glfw.state import Cursor, Screen, Window, library
from softcg.gl.toolkit.desktop import NoDisplay, Pace, blit, open_windowing
from softcg.gl.toolkit.state import Pair, Picture

GLANCE = 0.005  # seconds between looks, while waiting for input or for another thread's empty event

_BUTTONS = {1: c.MOUSE_BUTTON_LEFT, 2: c.MOUSE_BUTTON_MIDDLE, 3: c.MOUSE_BUTTON_RIGHT, 6: 3, 7: 4}  # 4 and 5: the wheel
_SHAPES = ["ARROW", "IBEAM", "CROSSHAIR", "HAND", "SIZEWE", "SIZENS", "SIZENWSE", "SIZENESW", "SIZEALL", "NO"]


class _Pane:
    """The real window of one of GLFW's."""

    def __init__(self, pygame: Any, window: Window) -> None:
        self.pygame, self.window, self.pace = pygame, window, Pace()
        position = window.position or pygame.WINDOWPOS_UNDEFINED
        self.real = pygame.Window(window.title, window.size, position, hidden=True)
        window.position = self.real.position
        self.pointer: Pair | None = None  # where the real one was last known to be
        self.settings = self._wanted() | {"resizable": False, "borderless": False, "always_on_top": False}
        self.settings |= {"is_full_screen": False, "is_visible": False, "state": "restore", "grab_mouse": False}
        self.settings |= {"limits": (c.DONT_CARE,) * 4, "opacity": 1.0}
        self._icon: Picture | None = None

    def _wanted(self) -> dict[str, Any]:
        """In the order in which to set them. Most have the names of pygame's properties."""
        window, has = self.window, self.window.attributes
        return {
            "resizable": bool(has[c.RESIZABLE]),
            "borderless": not has[c.DECORATED],
            "always_on_top": bool(has[c.FLOATING]),
            "is_full_screen": bool(window.monitor),
            **{name: getattr(window, name) for name in ("title", "limits", "size", "position", "opacity")},
            "is_visible": bool(has[c.VISIBLE]),
            "state": "minimize" if has[c.ICONIFIED] else "maximize" if has[c.MAXIMIZED] else "restore",
            "grab_mouse": window.modes[c.CURSOR] in (c.CURSOR_DISABLED, c.CURSOR_CAPTURED),
        }

    def obey_program(self) -> None:
        for name, value in self._wanted().items():
            if value != self.settings[name]:
                self.settings[name] = value
                with suppress(self.pygame.error):  # as in GLFW, a desktop may turn a wish down
                    self._set(name, value)
        if self.window.icon is not None and self.window.icon is not self._icon:
            self._icon = self.window.icon
            self.real.set_icon(_surface(self.pygame, self._icon))

    def _set(self, name: str, value: Any) -> None:
        real = self.real
        if name == "is_full_screen":
            real.set_fullscreen(desktop=True) if value else real.set_windowed()
        elif name == "is_visible":
            real.show() if value else real.hide()
        elif name == "state":
            getattr(real, value)()
        elif name == "limits":
            real.minimum_size = 1, 1
            real.maximum_size = (MAX_PICTURE_SIDE,) * 2 if c.DONT_CARE in value[2:] else value[2:]
            real.minimum_size = max(value[0], 1), max(value[1], 1)
        elif not (self.window.monitor and name in ("size", "position")):
            setattr(real, name, value)

    def note_user(self, name: str) -> None:
        """The real window is like this already."""
        self.settings[name] = self._wanted()[name]

    def draw(self) -> None:
        if self.window.picture is not None:
            blit(self.pygame, self.window.picture, self.real.get_surface())
            self.real.flip()

    def follow_pointer(self, place: Pair) -> None:
        last, self.pointer = self.pointer, place
        if self.window.modes[c.CURSOR] != c.CURSOR_DISABLED:
            if place != last:
                library.events.append(partial(self.window.point, *place, is_relative=False))
        elif last and self.window.attributes[c.FOCUSED]:
            library.events.append(partial(self.window.point, place[0] - last[0], place[1] - last[1], is_relative=True))


class Desktop(Screen):
    def __init__(self) -> None:
        self._pygame: Any = None  # until a window is shown
        self._panes: dict[Window, _Pane] = {}
        self._cursor: tuple[bool, Cursor | None] = True, None

    def size(self) -> Pair:
        with suppress(NoDisplay, MissingExtraError):
            width, height = open_windowing("GLFW").display.get_desktop_sizes()[0]
            return width, height
        return super().size()

    def update(self) -> None:
        for window in self._panes.keys() - library.windows:
            self._panes.pop(window).real.destroy()
        for window in library.windows:
            if window not in self._panes and window.attributes[c.VISIBLE]:
                self._pygame = open_windowing("GLFW")
                self._panes[window] = _Pane(self._pygame, window)
            if window in self._panes:
                self._panes[window].obey_program()
        self._match_cursor()

    def show(self, window: Window) -> None:
        if (pane := self._panes.get(window)) and window.attributes[c.VISIBLE]:
            pane.draw()
            for _ in range(window.swap_interval):
                pane.pace.wait()

    def gather(self, patience: float) -> None:
        deadline = self.now() + patience
        while not (self._take_events() or library.events) and (left := deadline - self.now()) > 0:
            time.sleep(min(left, GLANCE))

    def focus(self, window: Window) -> None:
        self._panes[window].real.focus()

    def flash(self, window: Window) -> None:
        if pane := self._panes.get(window):
            with suppress(self._pygame.error):
                pane.real.flash(self._pygame.FLASH_UNTIL_FOCUSED)

    def warp_pointer(self, window: Window, place: Pair) -> None:
        """pygame moves it within whichever window it is over."""
        if (pane := self._panes.get(window)) and window.attributes[c.FOCUSED] and window.attributes[c.HOVERED]:
            pane.pointer = place  # so the move is not reported
            self._pygame.mouse.set_pos(place)

    def copy(self, text: str) -> None:
        self._pygame.scrap.put_text(text) if self._pygame else super().copy(text)

    def paste(self) -> str:
        return str(self._pygame.scrap.get_text()) if self._pygame else super().paste()

    def _take_events(self) -> bool:
        if not self._panes:
            return False
        events = self._pygame.event.get()
        kinds = {event.type for event in events}
        if self._pygame.QUIT in kinds and self._pygame.WINDOWCLOSE not in kinds:  # the application's menu, or a signal
            library.events.extend(window.ask_to_close for window in self._panes)
        for event in events:
            for pane in self._panes.values():
                if getattr(event, "window", None) is pane.real:
                    self._handle(pane, event)
        for window, pane in self._panes.items():
            centre = window.size[0] // 2, window.size[1] // 2
            if window.modes[c.CURSOR] == c.CURSOR_DISABLED and pane.pointer != centre:
                self.warp_pointer(window, centre)  # so it never meets an edge
        self._match_cursor()
        return bool(events)

    def _handle(self, pane: _Pane, event: Any) -> None:
        pygame, window, later = self._pygame, pane.window, library.events.append
        held = getattr(event, "mod", pygame.key.get_mods())
        locks = c.MOD_CAPS_LOCK * bool(held & pygame.KMOD_CAPS) | c.MOD_NUM_LOCK * bool(held & pygame.KMOD_NUM)
        match event.type:
            case pygame.KEYDOWN | pygame.KEYUP:
                key = KEYS.get(event.scancode, c.KEY_UNKNOWN)
                later(partial(window.key, key, event.scancode, event.type == pygame.KEYDOWN, locks))
            case pygame.TEXTINPUT:
                library.events.extend(partial(window.text, letter, locks) for letter in event.text)
            case pygame.MOUSEBUTTONDOWN | pygame.MOUSEBUTTONUP if event.button in _BUTTONS:
                later(partial(window.button, _BUTTONS[event.button], event.type == pygame.MOUSEBUTTONDOWN, locks))
            case pygame.MOUSEMOTION:
                pane.follow_pointer(event.pos)
            case pygame.MOUSEWHEEL:
                window.post("scroll", 0.0 - event.precise_x, event.precise_y)
            case pygame.DROPFILE:
                window.post("drop", [event.file])
            case pygame.WINDOWENTER | pygame.WINDOWLEAVE:
                window.change(c.HOVERED, event.type == pygame.WINDOWENTER)
                pane.pointer = None
            case pygame.WINDOWFOCUSGAINED:
                window.change(c.FOCUSED, True)
            case pygame.WINDOWFOCUSLOST:
                window.change(c.FOCUSED, False)
                later(window.release_all)
            case pygame.WINDOWSIZECHANGED:
                pane.settings["size"] = size = pane.real.size
                window.resize(size if window.monitor or window.attributes[c.MAXIMIZED] else window.limited(size))
                pane.obey_program()
            case pygame.WINDOWMOVED:
                window.move(pane.real.position)
                pane.note_user("position")
            case pygame.WINDOWMINIMIZED | pygame.WINDOWMAXIMIZED | pygame.WINDOWRESTORED:
                window.change(c.ICONIFIED, event.type == pygame.WINDOWMINIMIZED)
                if event.type != pygame.WINDOWMINIMIZED:
                    window.change(c.MAXIMIZED, event.type == pygame.WINDOWMAXIMIZED)
                pane.note_user("state")
            case pygame.WINDOWEXPOSED:
                pane.draw()
                window.post("window_refresh")
            case pygame.WINDOWCLOSE:
                later(window.ask_to_close)

    def _match_cursor(self) -> None:
        """pygame has one cursor for all windows."""
        window = max(self._panes, key=lambda each: each.attributes[c.HOVERED], default=None)
        if window is None:
            return
        wanted = window.modes[c.CURSOR] in (c.CURSOR_NORMAL, c.CURSOR_CAPTURED), window.cursor
        if wanted != self._cursor:
            pygame, cursor, self._cursor = self._pygame, window.cursor or Cursor(), wanted
            pygame.mouse.set_visible(wanted[0])
            with suppress(pygame.error):
                if cursor.picture is None:
                    pygame.mouse.set_cursor(getattr(pygame, f"SYSTEM_CURSOR_{_SHAPES[cursor.shape - c.ARROW_CURSOR]}"))
                else:
                    pygame.mouse.set_cursor(cursor.hot_spot, _surface(pygame, cursor.picture))


def _surface(pygame: Any, picture: Picture) -> Any:
    return pygame.image.frombytes(picture.tobytes(), picture.shape[1::-1], "RGBA")
