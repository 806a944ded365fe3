"""Everything that GLFW remembers. There is one library in a process, as in C."""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from softcg.gl.context import Context, current_context
from softcg.gl.glfw import constants as c
from softcg.gl.toolkit.state import IMAGINED_SCREEN, Pair, Picture

Callback = Callable[..., object]

# The callback that hears of a change in each attribute.
_WATCHED = {c.FOCUSED: "window_focus", c.ICONIFIED: "window_iconify", c.MAXIMIZED: "window_maximize"}
_WATCHED[c.HOVERED] = "cursor_enter"


class Failure(Exception):
    """One of GLFW's own errors, as (code, description). The call reports it, and returns zero or None."""


@dataclass(eq=False)
class Monitor:
    user_pointer: object = None


@dataclass(eq=False)
class Cursor:
    shape: int = c.ARROW_CURSOR
    picture: Picture | None = None
    hot_spot: Pair = (0, 0)


@dataclass
class Switches:
    """Keys, or mouse buttons."""

    held: dict[int, int] = field(default_factory=dict)  # with their scancodes
    stuck: set[int] = field(default_factory=set)  # released, but still to be reported as pressed

    def read(self, code: int) -> int:
        is_down = code in self.held or code in self.stuck
        self.stuck.discard(code)
        return c.PRESS if is_down else c.RELEASE

    def turn(self, code: int, is_down: bool, is_sticky: int, scancode: int = 0) -> int | None:
        """The action to report, if any."""
        was_down = code in self.held
        if is_down:
            self.held[code] = scancode
            self.stuck.discard(code)
            return c.REPEAT if was_down else c.PRESS
        if not was_down:
            return None
        del self.held[code]
        if is_sticky:
            self.stuck.add(code)
        return c.RELEASE


@dataclass(eq=False, repr=False)
class Window:
    context: Context
    title: str
    size: Pair
    attributes: dict[int, int]  # at first, the hints that it was made with
    position: Pair | None = None  # None leaves it to the desktop
    monitor: Monitor | None = None  # which it fills
    limits: tuple[int, int, int, int] = (c.DONT_CARE,) * 4
    aspect: Pair | None = None
    opacity: float = 1.0
    icon: Picture | None = None
    cursor: Cursor | None = None
    should_close: int = 0
    swap_interval: int = 1
    user_pointer: object = None
    callbacks: dict[str, Callback] = field(default_factory=dict)
    modes: dict[int, int] = field(
        default_factory=lambda: {
            c.CURSOR: c.CURSOR_NORMAL,
            **dict.fromkeys([c.STICKY_KEYS, c.STICKY_MOUSE_BUTTONS, c.LOCK_KEY_MODS, c.RAW_MOUSE_MOTION], 0),
        }
    )
    keys: Switches = field(default_factory=Switches)
    buttons: Switches = field(default_factory=Switches)
    pointer: tuple[float, float] = (0.0, 0.0)
    picture: Picture | None = None  # the last that it showed
    has_been_current: bool = False

    def __repr__(self) -> str:
        return f"<GLFW window {self.title!r}>"

    def tell(self, event: str, *values: Any) -> None:
        if self in library.windows and (function := self.callbacks.get(event)):
            function(self, *values)

    def post(self, event: str, *values: Any) -> None:
        """Tell the program when it next asks for events."""
        library.events.append(partial(self.tell, event, *values))

    def change(self, attribute: int, value: int) -> None:
        if self.attributes[attribute] != value:
            self.attributes[attribute] = int(value)
            self.post(_WATCHED[attribute], int(value))

    def move(self, position: Pair) -> None:
        if position != self.position:
            self.position = position
            self.post("window_pos", *position)

    def resize(self, size: Pair) -> None:
        if size != self.size:
            self.size = size
            self.fit_context()
            self.post("framebuffer_size", *size)
            self.post("window_size", *size)
            self.post("window_refresh")

    def fit_context(self) -> None:
        """Another thread may be drawing, so a context that is not current here waits for its turn or its swap."""
        if current_context() is self.context:
            self.context.resize(self.size)

    def limited(self, size: Pair) -> Pair:
        width, height = size
        if self.aspect:
            height = max(round(width * self.aspect[1] / self.aspect[0]), 1)
        least_width, least_height, most_width, most_height = self.limits
        if c.DONT_CARE not in (most_width, most_height):
            width, height = min(width, most_width), min(height, most_height)
        return max(width, least_width, 1), max(height, least_height, 1)

    # Input changes what `get_key` and its like say only as its callback is called.

    def key(self, key: int, scancode: int, is_down: bool, locks: int = 0) -> None:
        mods = self.modifiers(locks)
        if (action := self.keys.turn(key, is_down, self.modes[c.STICKY_KEYS], scancode)) is not None:
            self.tell("key", key, scancode, action, mods)

    def text(self, letter: str, locks: int) -> None:
        mods = self.modifiers(locks)
        self.tell("char_mods", ord(letter), mods)
        self.tell("char", ord(letter))

    def button(self, button: int, is_down: bool, locks: int = 0) -> None:
        if self.buttons.turn(button, is_down, self.modes[c.STICKY_MOUSE_BUTTONS]) is not None:
            self.tell("mouse_button", button, int(is_down), self.modifiers(locks))

    def point(self, x: float, y: float, is_relative: bool) -> None:
        place = (self.pointer[0] + x, self.pointer[1] + y) if is_relative else (float(x), float(y))
        if place != self.pointer:
            self.pointer = place
            self.tell("cursor_pos", *place)

    def release_all(self) -> None:
        for key, scancode in list(self.keys.held.items()):
            self.key(key, scancode, False)
        for button in list(self.buttons.held):
            self.button(button, False)

    def ask_to_close(self) -> None:
        self.should_close = 1
        self.tell("window_close")

    def modifiers(self, locks: int) -> int:
        """The keys are Shift, Control, Alt and Super on the left and then on the right, in the order of their bits."""
        bits = {1 << (key - c.KEY_LEFT_SHIFT) % 4 for key in self.keys.held if c.KEY_LEFT_SHIFT <= key < c.KEY_MENU}
        return sum(bits) | locks * self.modes[c.LOCK_KEY_MODS]


class Screen:
    """Where windows appear, and where input and time come from. This one shows nothing."""

    clipboard = ""

    def size(self) -> Pair:
        return IMAGINED_SCREEN

    def now(self) -> float:
        return time.monotonic()

    def update(self) -> None:
        """The program has opened, changed or destroyed a window."""

    def show(self, window: Window) -> None:
        """The window has a new picture."""

    def gather(self, patience: float) -> None:
        """Queue the input that has come. If there is none, wait for at most this many seconds."""

    def focus(self, window: Window) -> None:
        window.post("window_refresh")
        for other in library.windows:
            other.change(c.FOCUSED, other is window)

    def flash(self, window: Window) -> None: ...

    def warp_pointer(self, window: Window, place: Pair) -> None: ...

    def copy(self, text: str) -> None:
        self.clipboard = text

    def paste(self) -> str:
        return self.clipboard


@dataclass
class Library:
    screen: Screen = field(default_factory=Screen)
    started: float | None = None  # when `get_time` was 0, by the screen's clock; None outside `init` and `terminate`
    hints: dict[int, int] = field(default_factory=dict)  # those that the program has given
    windows: list[Window] = field(default_factory=list)
    monitor: Monitor = field(default_factory=Monitor)
    callbacks: dict[str, Callback] = field(default_factory=dict)  # those that belong to no window
    events: deque[Callable[[], None]] = field(default_factory=deque)
    errors: threading.local = field(default_factory=threading.local)  # `last`, for each thread


library = Library()
