"""Starting and stopping, errors, the clock, the one monitor, and the joysticks that are never there."""

import sys
from typing import NamedTuple

from softcg.gl.glfw import constants as c
from softcg.gl.glfw.state import Failure, Monitor, library
from softcg.gl.glfw.windows import destroy_window
from softcg.gl.toolkit.state import Pair

TIMER_FREQUENCY = 10**9
MILLIMETRES_PER_PIXEL = 25.4 / 96


class Size(NamedTuple):
    width: int
    height: int


class Bits(NamedTuple):
    red: int
    green: int
    blue: int


class GLFWvidmode(NamedTuple):
    size: Size
    bits: Bits
    refresh_rate: int


def init() -> int:
    if library.started is None:
        library.started = library.screen.now()
    return c.TRUE


def terminate() -> None:
    for window in list(library.windows):
        destroy_window(window)
    library.started = None
    library.hints.clear()
    library.events.clear()


def init_hint(hint: int, value: int) -> None:
    """They choose among ways to reach the desktop, which is pygame's business here."""
    if not (0x50000 < hint < 0x54000 and hint in c.VALUES.values()):
        raise Failure(c.INVALID_ENUM, f"Invalid init hint 0x{hint:08X}")


def get_version() -> tuple[int, int, int]:
    return c.VERSION_MAJOR, c.VERSION_MINOR, c.VERSION_REVISION


def get_version_string() -> bytes:
    return b"%d.%d.%d softcg" % get_version()


def get_platform() -> int:
    return {"win32": c.PLATFORM_WIN32, "darwin": c.PLATFORM_COCOA}.get(sys.platform, c.PLATFORM_X11)


def platform_supported(platform: int) -> int:
    return int(platform in (get_platform(), c.PLATFORM_NULL))


def vulkan_supported() -> bool:
    return False


def get_error() -> tuple[int, bytes | None]:
    last: tuple[int, bytes | None] = vars(library.errors).pop("last", (c.NO_ERROR, None))
    return last


def get_time() -> float:
    return library.screen.now() - (library.started or 0.0)


def set_time(time: float) -> None:
    if not 0 <= time <= 2**64 // TIMER_FREQUENCY:
        raise Failure(c.INVALID_VALUE, f"Invalid time {time:f}")
    library.started = library.screen.now() - time


def get_timer_value() -> int:
    return round(library.screen.now() * TIMER_FREQUENCY)


def get_timer_frequency() -> int:
    return TIMER_FREQUENCY


def get_monitors() -> list[Monitor]:
    return [library.monitor]


def get_primary_monitor() -> Monitor:
    return library.monitor


def get_monitor_name(monitor: Monitor) -> bytes:
    return b"softcg"


def get_monitor_pos(monitor: Monitor) -> Pair:
    return 0, 0


def get_monitor_workarea(monitor: Monitor) -> tuple[int, int, int, int]:
    return 0, 0, *library.screen.size()


def get_monitor_physical_size(monitor: Monitor) -> Pair:
    width, height = library.screen.size()
    return int(width * MILLIMETRES_PER_PIXEL), int(height * MILLIMETRES_PER_PIXEL)


def get_monitor_content_scale(monitor: Monitor) -> tuple[float, float]:
    return 1.0, 1.0


def get_monitor_user_pointer(monitor: Monitor) -> object:
    return monitor.user_pointer


def set_monitor_user_pointer(monitor: Monitor, pointer: object) -> None:
    monitor.user_pointer = pointer


def get_video_mode(monitor: Monitor) -> GLFWvidmode:
    return GLFWvidmode(Size(*library.screen.size()), Bits(8, 8, 8), 60)


def get_video_modes(monitor: Monitor) -> list[GLFWvidmode]:
    return [get_video_mode(monitor)]


def joystick_present(joy: int) -> int:
    return c.FALSE


def joystick_is_gamepad(joystick_id: int) -> bool:
    return False


def get_joystick_axes(joy: int) -> tuple[None, int]:
    return None, 0


def get_joystick_hats(joystick_id: int) -> tuple[None, int]:
    return None, 0


def get_joystick_name(joy: int) -> None: ...


def get_gamepad_name(joystick_id: int) -> None: ...


def set_joystick_user_pointer(joystick_id: int, pointer: object) -> None: ...


def update_gamepad_mappings(string: str) -> int:
    return c.TRUE


get_joystick_buttons = get_joystick_axes
get_gamepad_state = get_joystick_guid = get_joystick_user_pointer = get_gamepad_name
