"""Events, the keyboard, the mouse and the clipboard."""

import math
from typing import Any

from softcg.gl.client_memory import c_string
from softcg.gl.context import current_context
from softcg.gl.glfw import constants as c
from softcg.gl.glfw.state import Cursor, Failure, Window, library
from softcg.gl.glfw.windows import as_picture

# GLFW's keys are places on a US keyboard. So are SDL's scancodes, which are USB's; each run counts up from its first.
_SCANCODE_RUNS = {
    4: " ".join("ABCDEFGHIJKLMNOPQRSTUVWXYZ1234567890") + " ENTER ESCAPE BACKSPACE TAB SPACE MINUS EQUAL",
    47: "LEFT_BRACKET RIGHT_BRACKET BACKSLASH WORLD_2 SEMICOLON APOSTROPHE GRAVE_ACCENT COMMA PERIOD SLASH CAPS_LOCK",
    58: " ".join(f"F{number}" for number in range(1, 13)) + " PRINT_SCREEN SCROLL_LOCK PAUSE INSERT HOME PAGE_UP",
    76: "DELETE END PAGE_DOWN RIGHT LEFT DOWN UP NUM_LOCK KP_DIVIDE KP_MULTIPLY KP_SUBTRACT KP_ADD KP_ENTER",
    89: " ".join(f"KP_{digit}" for digit in "1234567890") + " KP_DECIMAL WORLD_1 MENU",
    103: "KP_EQUAL " + " ".join(f"F{number}" for number in range(13, 25)),
    224: "LEFT_CONTROL LEFT_SHIFT LEFT_ALT LEFT_SUPER RIGHT_CONTROL RIGHT_SHIFT RIGHT_ALT RIGHT_SUPER",
}
KEYS = {
    scancode: c.VALUES[f"KEY_{name}"]
    for first, run in _SCANCODE_RUNS.items()
    for scancode, name in enumerate(run.split(), first)
}
_KEY_NAMES = {
    **{key: chr(key).lower() for key in KEYS.values() if c.KEY_SPACE < key <= c.KEY_GRAVE_ACCENT},
    **dict(enumerate("0123456789./*-+", c.KEY_KP_0)),
    c.KEY_KP_EQUAL: "=",
}


def poll_events() -> None:
    wait_events_timeout(0.0)


def wait_events() -> None:
    wait_events_timeout(math.inf)


def wait_events_timeout(timeout: float) -> None:
    if not timeout >= 0:
        raise Failure(c.INVALID_VALUE, f"Invalid time {timeout:f}")
    _show_single_buffer()
    library.screen.gather(timeout)
    for _ in range(len(library.events)):  # what a callback causes waits for the next call
        if library.events:
            library.events.popleft()()


def _show_single_buffer() -> None:
    """A program with one buffer need not swap it."""
    for window in library.windows:
        if window.context is current_context() and not window.attributes[c.DOUBLEBUFFER]:
            picture, last = window.context.image(), window.picture
            if picture[..., :3].any() if last is None else picture.tobytes() != last.tobytes():
                window.picture = picture
                library.screen.show(window)


def post_empty_event() -> None:
    library.events.append(lambda: None)


def get_input_mode(window: Window, mode: int) -> int:
    if mode not in window.modes:
        raise Failure(c.INVALID_ENUM, f"Invalid input mode 0x{mode:08X}")
    return window.modes[mode]


def set_input_mode(window: Window, mode: int, value: int) -> None:
    get_input_mode(window, mode)
    if mode == c.CURSOR and not c.CURSOR_NORMAL <= value <= c.CURSOR_CAPTURED:
        raise Failure(c.INVALID_ENUM, f"Invalid cursor mode 0x{value:08X}")
    window.modes[mode] = value if mode == c.CURSOR else int(bool(value))
    if not value and mode in (c.STICKY_KEYS, c.STICKY_MOUSE_BUTTONS):
        (window.keys if mode == c.STICKY_KEYS else window.buttons).stuck.clear()
    library.screen.update()


def raw_mouse_motion_supported() -> bool:
    return False


def get_key(window: Window, key: int) -> int:
    return window.keys.read(_checked_key(key))


def get_key_scancode(key: int) -> int:
    _checked_key(key)
    return next((scancode for scancode, each in KEYS.items() if each == key), -1)


def get_key_name(key: int, scancode: int) -> str | None:
    return _KEY_NAMES.get(KEYS.get(scancode, key) if key == c.KEY_UNKNOWN else _checked_key(key))


def _checked_key(key: int) -> int:
    if not c.KEY_SPACE <= key <= c.KEY_LAST:
        raise Failure(c.INVALID_ENUM, f"Invalid key {key}")
    return key


def get_mouse_button(window: Window, button: int) -> int:
    if not 0 <= button <= c.MOUSE_BUTTON_LAST:
        raise Failure(c.INVALID_ENUM, f"Invalid mouse button {button}")
    return window.buttons.read(button)


def get_cursor_pos(window: Window) -> tuple[float, float]:
    return window.pointer


def set_cursor_pos(window: Window, xpos: float, ypos: float) -> None:
    if not (math.isfinite(xpos) and math.isfinite(ypos)):
        raise Failure(c.INVALID_VALUE, f"Invalid cursor position {xpos:f} {ypos:f}")
    window.pointer = xpos, ypos
    if window.modes[c.CURSOR] != c.CURSOR_DISABLED:
        library.screen.warp_pointer(window, (int(xpos), int(ypos)))


def create_standard_cursor(shape: int) -> Cursor | None:
    if not c.ARROW_CURSOR <= shape <= c.NOT_ALLOWED_CURSOR:
        raise Failure(c.INVALID_ENUM, f"Invalid standard cursor 0x{shape:08X}")
    return Cursor(shape)


def create_cursor(image: Any, xhot: int, yhot: int) -> Cursor | None:
    picture = as_picture(image)
    height, width = picture.shape[:2]
    return Cursor(picture=picture, hot_spot=(min(max(xhot, 0), width - 1), min(max(yhot, 0), height - 1)))


def destroy_cursor(cursor: Cursor | None) -> None:
    for window in library.windows:
        if window.cursor is cursor:
            set_cursor(window, None)


def set_cursor(window: Window, cursor: Cursor | None) -> None:
    window.cursor = cursor
    library.screen.update()


def get_clipboard_string(window: Window | None) -> bytes:
    return library.screen.paste().encode()


def set_clipboard_string(window: Window | None, string: str) -> None:
    library.screen.copy(c_string(string, "utf-8"))
