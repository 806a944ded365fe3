"""Starting GLUT, choosing what the next window gets, and asking how things stand."""

import re
import time
from collections.abc import Callable

from softcg.errors import ArgumentError, warn
from softcg.gl import GL
from softcg.gl.toolkit import constants as c
from softcg.gl.toolkit.state import IMAGINED_SCREEN, Pair, Window, toolkit
from softcg.gl.utility.reporting import as_text, gluCheckExtension, gluErrorString

MILLIMETRES_A_PIXEL = 25.4 / 96
UNAVAILABLE_MODES = {c.GLUT_INDEX: "GLUT_INDEX", c.GLUT_STEREO: "GLUT_STEREO", c.GLUT_LUMINANCE: "GLUT_LUMINANCE"}

_MODE_WORDS = {
    "index": c.GLUT_INDEX,
    "double": c.GLUT_DOUBLE,
    "acc": c.GLUT_ACCUM,
    "acca": c.GLUT_ACCUM,
    "alpha": c.GLUT_ALPHA,
    "rgba": c.GLUT_ALPHA,
    "depth": c.GLUT_DEPTH,
    "stencil": c.GLUT_STENCIL,
    "stereo": c.GLUT_STEREO,
}
_BITS = {
    getattr(c, f"GLUT_WINDOW_{name}_SIZE"): getattr(GL, f"GL_{name}_BITS")
    for name in ["DEPTH", "STENCIL"] + [kind + n for kind in ("", "ACCUM_") for n in ("RED", "GREEN", "BLUE", "ALPHA")]
}
_OF_WINDOWS: dict[int, Callable[[Window], int]] = {
    c.GLUT_WINDOW_X: lambda window: window.position[0],
    c.GLUT_WINDOW_Y: lambda window: window.position[1],
    c.GLUT_WINDOW_WIDTH: lambda window: window.size[0],
    c.GLUT_WINDOW_HEIGHT: lambda window: window.size[1],
    c.GLUT_WINDOW_PARENT: lambda window: window.parent.number if window.parent else 0,
    c.GLUT_WINDOW_NUM_CHILDREN: lambda window: len(window.children),
    c.GLUT_WINDOW_DOUBLEBUFFER: lambda window: bool(window.mode & c.GLUT_DOUBLE),
    c.GLUT_WINDOW_BUFFER_SIZE: lambda window: 32 if window.mode & c.GLUT_ALPHA else 24,
    c.GLUT_WINDOW_CURSOR: lambda window: window.cursor,
    c.GLUT_WINDOW_RGBA: lambda _: 1,
    c.GLUT_FULL_SCREEN: lambda window: window.is_full_screen,
}
_OF_THE_TOOLKIT: dict[int, Callable[[], float]] = {
    c.GLUT_ELAPSED_TIME: lambda: (now() - _started()) * 1000,
    c.GLUT_INIT_STATE: lambda: toolkit.started is not None,
    c.GLUT_SCREEN_WIDTH: lambda: screen_size()[0],
    c.GLUT_SCREEN_HEIGHT: lambda: screen_size()[1],
    c.GLUT_SCREEN_WIDTH_MM: lambda: screen_size()[0] * MILLIMETRES_A_PIXEL,
    c.GLUT_SCREEN_HEIGHT_MM: lambda: screen_size()[1] * MILLIMETRES_A_PIXEL,
    c.GLUT_MENU_NUM_ITEMS: lambda: len(toolkit.menu.entries) if toolkit.menu else 0,
    c.GLUT_DISPLAY_MODE_POSSIBLE: lambda: not toolkit.options[c.GLUT_INIT_DISPLAY_MODE] & sum(UNAVAILABLE_MODES),
}
_ALWAYS_ZERO = {
    c.GLUT_WINDOW_COLORMAP_SIZE,
    c.GLUT_WINDOW_NUM_SAMPLES,
    c.GLUT_WINDOW_STEREO,
    c.GLUT_WINDOW_FORMAT_ID,
    c.GLUT_WINDOW_BORDER_WIDTH,
    c.GLUT_WINDOW_HEADER_HEIGHT,
}


def now() -> float:
    return toolkit.screen.now() if toolkit.screen else time.monotonic()


def screen_size() -> Pair:
    return toolkit.screen.size() if toolkit.screen else IMAGINED_SCREEN


def _started() -> float:
    if toolkit.started is None:
        toolkit.started = now()
    return toolkit.started


def glutInit(*arguments: object) -> list[bytes]:
    """Takes nothing, a list such as sys.argv, or its items. It obeys -geometry, and returns the rest."""
    _started()
    if arguments and isinstance(arguments[0], int):
        arguments = arguments[1:]
    given = arguments[0] if arguments and isinstance(arguments[0], list | tuple) else arguments
    words = [word if isinstance(word, bytes) else str(word).encode(errors="surrogateescape") for word in given]
    if b"-geometry" in words[:-1]:
        at = words.index(b"-geometry")
        if size := re.match(rb"=?(\d+)x(\d+)", words[at + 1]):
            glutInitWindowSize(int(size[1]), int(size[2]))
        if place := re.search(rb"\+(\d+)\+(\d+)", words[at + 1]):
            glutInitWindowPosition(int(place[1]), int(place[2]))
        del words[at : at + 2]
    return words


def glutInitWindowSize(width: int, height: int) -> None:
    toolkit.options |= {c.GLUT_INIT_WINDOW_WIDTH: int(width), c.GLUT_INIT_WINDOW_HEIGHT: int(height)}


def glutInitWindowPosition(x: int, y: int) -> None:
    toolkit.options |= {c.GLUT_INIT_WINDOW_X: int(x), c.GLUT_INIT_WINDOW_Y: int(y)}


def glutInitDisplayMode(displayMode: int) -> None:
    toolkit.options[c.GLUT_INIT_DISPLAY_MODE] = int(displayMode)


def glutInitDisplayString(displayMode: str | bytes) -> None:
    words = re.findall(r"([a-z]+)(?!=0)\b", as_text(displayMode))
    glutInitDisplayMode(sum({_MODE_WORDS.get(word, 0) for word in words}))


def glutInitContextVersion(majorVersion: int, minorVersion: int) -> None:
    toolkit.options |= {c.GLUT_INIT_MAJOR_VERSION: majorVersion, c.GLUT_INIT_MINOR_VERSION: minorVersion}


def glutInitContextProfile(profile: int) -> None:
    toolkit.options[c.GLUT_INIT_PROFILE] = profile


def glutInitContextFlags(flags: int) -> None:
    toolkit.options[c.GLUT_INIT_FLAGS] = flags


def glutSetOption(option_flag: int, value: int) -> None:
    if option_flag in toolkit.options:
        toolkit.options[option_flag] = int(value)
    elif option_flag == c.GLUT_WINDOW_CURSOR:
        toolkit.current("glutSetOption").cursor = value
    else:
        warn(f"glutSetOption did nothing: softcg has no option {option_flag}")


def glutGet(query: int) -> int:
    if query in toolkit.options:
        return toolkit.options[query]
    if query in _OF_THE_TOOLKIT:
        return int(_OF_THE_TOOLKIT[query]())
    if query in _OF_WINDOWS:
        return int(_OF_WINDOWS[query](toolkit.window)) if toolkit.window else 0
    if query in _BITS:
        return int(GL.glGetIntegerv(_BITS[query])) if toolkit.window else 0
    if query in _ALWAYS_ZERO:
        return 0
    raise ArgumentError(f"glutGet does not know the query {query!r}")


def glutDeviceGet(query: int) -> int:
    """There is a keyboard and a mouse, and nothing else."""
    answers = {
        c.GLUT_HAS_KEYBOARD: 1,
        c.GLUT_HAS_MOUSE: 1,
        c.GLUT_NUM_MOUSE_BUTTONS: 3,
        c.GLUT_DEVICE_KEY_REPEAT: toolkit.repeats_keys,
        c.GLUT_DEVICE_IGNORE_KEY_REPEAT: bool(toolkit.window and toolkit.window.ignores_key_repeat),
    }
    return int(answers.get(query, 0))


def glutLayerGet(query: int) -> int:
    """There is no overlay."""
    return -1 if query in (c.GLUT_TRANSPARENT_INDEX, c.GLUT_OVERLAY_DAMAGED) else 0


def glutGetModifiers() -> int:
    return toolkit.modifiers


def glutExtensionSupported(extension: str | bytes) -> int:
    return int(gluCheckExtension(extension, GL.glGetString(GL.GL_EXTENSIONS)))


def glutReportErrors() -> None:
    while error := GL.glGetError():
        warn(f"GL error: {as_text(gluErrorString(error) or str(error))}")
