"""Everything that GLUT remembers. There is one toolkit in a process, as in C."""

import itertools
import sys
import traceback
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from softcg.gl.context import Context, current_context
from softcg.gl.errors import GLUTError
from softcg.gl.toolkit import constants as c
from softcg.gl.utility.reporting import Callback

Pair = tuple[int, int]
Picture = NDArray[np.uint8]  # RGBA, with row 0 on top. A window is opaque, so alpha means nothing

IMAGINED_SCREEN = (1920, 1080)


@dataclass(eq=False)
class Window:
    number: int
    context: Context
    size: Pair
    position: Pair
    mode: int
    title: str = ""
    parent: "Window | None" = None
    children: list["Window"] = field(default_factory=list)  # from the bottom of the pile
    callbacks: dict[str, Callback] = field(default_factory=dict)
    menus: dict[int, "Menu"] = field(default_factory=dict)  # by mouse button
    data: object = None
    cursor: int = c.GLUT_CURSOR_INHERIT
    ignores_key_repeat: bool = False
    is_hidden: bool = False
    is_iconic: bool = False
    is_full_screen: bool = False
    framed_size: Pair = (0, 0)  # to go back to from the full screen
    needs_display: bool = True
    # What the program was last told.
    known_size: Pair | None = None
    known_visible: bool | None = None
    picture: Picture | None = None
    is_flushed: bool = False  # it has one buffer, and the program has said that there is something in it to see
    has_news: bool = False  # the screen has not been given the picture yet

    @property
    def top(self) -> "Window":
        return self.parent.top if self.parent else self

    @property
    def depth(self) -> int:
        return self.parent.depth + 1 if self.parent else 0

    @property
    def is_visible(self) -> bool:
        return not (self.is_hidden or self.is_iconic) and (self.parent is None or self.parent.is_visible)

    @property
    def origin(self) -> Pair:
        """Of its top left corner, in its top-level window."""
        if self.parent is None:
            return 0, 0
        return self.parent.origin[0] + self.position[0], self.parent.origin[1] + self.position[1]

    def take_picture(self) -> None:
        self.picture, self.is_flushed, self.top.has_news = self.context.image(), False, True

    def composed(self) -> Picture:
        """Its picture, with those of its subwindows on top."""
        result = np.array(self.context.image() if self.picture is None else self.picture)
        for child in self.children:
            if child.is_visible:
                paste(result, child.composed(), child.position)
        return result


class MenuEntry(NamedTuple):
    label: str
    value: "int | Menu"


@dataclass(eq=False)
class Menu:
    number: int
    function: Callback
    entries: list[MenuEntry] = field(default_factory=list)
    on_destroy: Callback | None = None
    data: object = None


class Timer(NamedTuple):
    due: float
    order: int
    function: Callback
    value: object


class WindowSystem(Protocol):
    """Where windows appear, and where input and time come from: the desktop, or a recording."""

    is_watched: bool  # by somebody who can see an error, and carry on

    def size(self) -> Pair: ...

    def now(self) -> float:
        """Seconds since any fixed moment."""

    def poll(self) -> None:
        """Bring the real windows into line with the toolkit's, and pass on any input."""

    def show(self, window: Window) -> None:
        """A top-level window has a new picture."""

    def glimpse(self, window: Window) -> None:
        """A window with one buffer is part of the way through a picture."""

    def rest(self, until: float | None) -> None:
        """The loop has nothing to do before this time, if ever, unless input comes."""

    def warp_pointer(self, window: Window, place: Pair) -> None: ...


@dataclass
class Toolkit:
    screen: WindowSystem | None = None
    started: float | None = None
    # What the next window gets, and other options, by the names that glutGet knows them by.
    options: dict[int, int] = field(
        default_factory=lambda: {
            c.GLUT_INIT_WINDOW_X: -1,
            c.GLUT_INIT_WINDOW_Y: -1,
            c.GLUT_INIT_WINDOW_WIDTH: 300,
            c.GLUT_INIT_WINDOW_HEIGHT: 300,
            c.GLUT_INIT_DISPLAY_MODE: c.GLUT_RGBA | c.GLUT_SINGLE | c.GLUT_DEPTH,
            c.GLUT_INIT_MAJOR_VERSION: 1,
            c.GLUT_INIT_MINOR_VERSION: 0,
            c.GLUT_INIT_FLAGS: 0,
            c.GLUT_INIT_PROFILE: 0,
            c.GLUT_MULTISAMPLE: 4,
            c.GLUT_ACTION_ON_WINDOW_CLOSE: c.GLUT_ACTION_EXIT,
        }
    )
    windows: dict[int, Window] = field(default_factory=dict)
    window: Window | None = None
    menus: dict[int, Menu] = field(default_factory=dict)
    menu: Menu | None = None
    window_numbers: "itertools.count[int]" = field(default_factory=lambda: itertools.count(1))
    menu_numbers: "itertools.count[int]" = field(default_factory=lambda: itertools.count(1))
    callbacks: dict[str, Callback] = field(default_factory=dict)  # those that belong to no window
    timers: list[Timer] = field(default_factory=list)  # a heap
    modifiers: int = 0
    repeats_keys: bool = True
    game_size: Pair | None = None
    game_window: Window | None = None
    is_leaving: bool = False
    reported: set[object] = field(default_factory=set)  # the errors of callbacks, by their types and places

    def reset(self) -> None:
        self.__dict__.update(Toolkit(self.screen).__dict__)

    def current(self, call: str) -> Window:
        if self.window is None:
            raise GLUTError(f"{call} needs a window: call glutCreateWindow first")
        return self.window

    def choose(self, window: Window) -> None:
        self.window = window
        window.context.make_current()

    def tell(self, window: Window, event: str, *values: Any) -> bool:
        """Call one of a window's callbacks, with that window current, and say whether it has one."""
        function = window.callbacks.get(event) if window.number in self.windows else None
        if function:
            self.choose(window)
            self.call(function, *values)
        return function is not None

    def call(self, function: Callback, *values: Any) -> None:
        """As in PyOpenGL, a real window outlives a callback's error. Each is printed once, not at every frame."""
        try:
            function(*values)
        except Exception as error:
            if not (self.screen and self.screen.is_watched):
                raise
            places = [(frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__)]
            if (identity := (type(error), *places)) not in self.reported:
                self.reported.add(identity)
                from_the_callback = error.__traceback__ and error.__traceback__.tb_next
                sys.excepthook(type(error), error.with_traceback(from_the_callback), from_the_callback)
            if (context := current_context()) and context.is_inside:
                context.end()


toolkit = Toolkit()


def paste(picture: Picture, part: Picture, corner: Pair) -> None:
    x, y = corner
    part = part[max(-y, 0) :, max(-x, 0) :]
    target = picture[max(y, 0) :, max(x, 0) :][: part.shape[0], : part.shape[1]]
    target[:] = part[: target.shape[0], : target.shape[1]]
