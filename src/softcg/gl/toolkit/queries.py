"""glutGet and its kin."""

from collections.abc import Callable

from softcg.errors import ArgumentError, warn
from softcg.gl import GL
from softcg.gl.client_memory import c_string
from softcg.gl.toolkit import constants as c
from softcg.gl.toolkit.initialization import UNAVAILABLE_MODES, now, screen_size, started
from softcg.gl.toolkit.state import Window, toolkit
from softcg.gl.utility.reporting import gluCheckExtension, gluErrorString

MILLIMETRES_A_PIXEL = 25.4 / 96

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
    c.GLUT_WINDOW_NUM_SAMPLES: lambda window: window.context.window.samples,
    c.GLUT_WINDOW_CURSOR: lambda window: window.cursor,
    c.GLUT_WINDOW_RGBA: lambda _: 1,
    c.GLUT_FULL_SCREEN: lambda window: window.is_full_screen,
}
_OF_THE_TOOLKIT: dict[int, Callable[[], float]] = {
    c.GLUT_ELAPSED_TIME: lambda: (now() - started()) * 1000,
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
    c.GLUT_WINDOW_STEREO,
    c.GLUT_WINDOW_FORMAT_ID,
    c.GLUT_WINDOW_BORDER_WIDTH,
    c.GLUT_WINDOW_HEADER_HEIGHT,
}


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
        warn(f"GL error: {c_string(gluErrorString(error) or str(error))}")
