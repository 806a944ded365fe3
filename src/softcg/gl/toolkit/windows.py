"""Windows. Each is an offscreen context; the screen, if there is one, shows their pictures."""

import re

from softcg import arguments
from softcg.errors import ArgumentError, warn
from softcg.gl.client_memory import c_string
from softcg.gl.context import Context
from softcg.gl.errors import GLUTError
from softcg.gl.toolkit import constants as c
from softcg.gl.toolkit.initialization import UNAVAILABLE_MODES, screen_size
from softcg.gl.toolkit.state import Pair, Window, toolkit

MOST_NESTING = 64


def glutCreateWindow(title: str | bytes) -> int:
    options = toolkit.options
    size = options[c.GLUT_INIT_WINDOW_WIDTH], options[c.GLUT_INIT_WINDOW_HEIGHT]
    window = _create(
        size if min(size) > 0 else (300, 300), (options[c.GLUT_INIT_WINDOW_X], options[c.GLUT_INIT_WINDOW_Y])
    )
    glutSetWindowTitle(title)
    return window.number


def glutCreateSubWindow(window: int, x: int, y: int, width: int, height: int) -> int:
    parent = _numbered(window)
    if parent.depth == MOST_NESTING:
        raise GLUTError(f"subwindows nest at most {MOST_NESTING} deep")
    child = _create((width, height), (x, y))
    child.parent = parent
    parent.children.append(child)
    return child.number


def glutDestroyWindow(window: int) -> None:
    doomed, current = _numbered(window), toolkit.window
    for child in list(doomed.children):
        glutDestroyWindow(child.number)
    if farewell := doomed.callbacks.pop("close", None):
        toolkit.choose(doomed)
        toolkit.call(farewell)
    toolkit.windows.pop(doomed.number, None)
    if doomed.parent and doomed in doomed.parent.children:
        doomed.parent.children.remove(doomed)
        doomed.top.has_news = True
    if current:  # even if it is the doomed one: a callback that destroys its own window often goes on using it
        toolkit.choose(current)


def glutSetWindow(window: int) -> None:
    toolkit.choose(_numbered(window))


def glutGetWindow() -> int:
    return next((number for number, window in toolkit.windows.items() if window is toolkit.window), 0)


def glutPostRedisplay() -> None:
    toolkit.current("glutPostRedisplay").needs_display = True


def glutPostWindowRedisplay(window: int) -> None:
    _numbered(window).needs_display = True


def glutSwapBuffers() -> None:
    window = toolkit.current("glutSwapBuffers")
    window.context.swap_buffers()
    window.take_picture()
    if not window.top.children:  # otherwise the loop shows them together, once all have been drawn
        show(window)


def note_flush() -> None:
    """With one buffer, glFlush and glFinish are how a program shows its drawing."""
    window = toolkit.window
    if window and not window.mode & c.GLUT_DOUBLE:
        window.is_flushed = True
        if toolkit.screen:
            toolkit.screen.glimpse(window)


def show(top: Window) -> None:
    top.has_news = False
    if toolkit.screen:
        toolkit.screen.show(top)


def glutSetWindowTitle(title: str | bytes) -> None:
    toolkit.current("glutSetWindowTitle").title = c_string(title, "utf-8")


def glutSetIconTitle(title: str | bytes) -> None:
    """Today's desktops label an icon with the window's title, so this is the title of a window that has none."""
    if not toolkit.current("glutSetIconTitle").title:
        glutSetWindowTitle(title)


def glutReshapeWindow(width: int, height: int) -> None:
    window = toolkit.current("glutReshapeWindow")
    window.size, window.is_full_screen = arguments.picture_size((width, height)), False


def glutPositionWindow(x: int, y: int) -> None:
    window = toolkit.current("glutPositionWindow")
    glutLeaveFullScreen()
    window.position, window.top.has_news = (x, y), window.top.has_news or bool(window.parent)


def glutFullScreen() -> None:
    window = toolkit.current("glutFullScreen").top
    if not window.is_full_screen:
        window.framed_size, window.size, window.is_full_screen = window.size, screen_size(), True


def glutLeaveFullScreen() -> None:
    window = toolkit.current("glutLeaveFullScreen")
    if window.is_full_screen:
        window.size, window.is_full_screen = window.framed_size, False


def glutFullScreenToggle() -> None:
    (glutLeaveFullScreen if toolkit.current("glutFullScreenToggle").is_full_screen else glutFullScreen)()


def glutShowWindow() -> None:
    window = toolkit.current("glutShowWindow")
    window.is_hidden, window.is_iconic, window.needs_display = False, False, True


def glutHideWindow() -> None:
    window = toolkit.current("glutHideWindow")
    window.is_hidden, window.top.has_news = True, bool(window.parent)


def glutIconifyWindow() -> None:
    toolkit.current("glutIconifyWindow").top.is_iconic = True


def glutPopWindow() -> None:
    _restack(toolkit.current("glutPopWindow"), on_top=True)


def glutPushWindow() -> None:
    _restack(toolkit.current("glutPushWindow"), on_top=False)


def glutSetCursor(cursor: int) -> None:
    toolkit.current("glutSetCursor").cursor = cursor


def glutWarpPointer(x: int, y: int) -> None:
    window = toolkit.current("glutWarpPointer")
    if toolkit.screen:
        toolkit.screen.warp_pointer(window.top, (window.origin[0] + x, window.origin[1] + y))


def glutIgnoreKeyRepeat(ignore: int) -> None:
    toolkit.current("glutIgnoreKeyRepeat").ignores_key_repeat = bool(ignore)


def glutSetKeyRepeat(repeatMode: int) -> None:
    toolkit.repeats_keys = repeatMode != c.GLUT_KEY_REPEAT_OFF


def glutSetWindowData(data: object) -> None:
    toolkit.current("glutSetWindowData").data = data


def glutGetWindowData() -> object:
    return toolkit.current("glutGetWindowData").data


def glutGameModeString(string: str | bytes) -> None:
    """The display's own mode never changes, so game mode is a window that fills the screen."""
    size = re.match(r"(\d{1,9})x(\d{1,9})", c_string(string))
    toolkit.game_size = (int(size[1]), int(size[2])) if size else None


def glutEnterGameMode() -> int:
    glutLeaveGameMode()
    toolkit.game_window = _create(toolkit.game_size or screen_size(), (-1, -1))
    glutFullScreen()
    return toolkit.game_window.number


def glutLeaveGameMode() -> None:
    if toolkit.game_window and toolkit.game_window.number in toolkit.windows:
        glutDestroyWindow(toolkit.game_window.number)
    toolkit.game_window = None


def glutGameModeGet(query: int) -> int:
    answers = {
        c.GLUT_GAME_MODE_ACTIVE: int(toolkit.game_window is not None),
        c.GLUT_GAME_MODE_POSSIBLE: 1,
        c.GLUT_GAME_MODE_WIDTH: screen_size()[0],
        c.GLUT_GAME_MODE_HEIGHT: screen_size()[1],
        c.GLUT_GAME_MODE_PIXEL_DEPTH: 32,
        c.GLUT_GAME_MODE_REFRESH_RATE: 60,
        c.GLUT_GAME_MODE_DISPLAY_CHANGED: 0,
    }
    return answers[arguments.choice("query", query, answers)]


def _create(size: Pair, position: Pair) -> Window:
    mode, size = toolkit.options[c.GLUT_INIT_DISPLAY_MODE], arguments.picture_size(size)
    for bit, name in UNAVAILABLE_MODES.items():
        if mode & bit:
            raise GLUTError(f"softcg has no {name} windows: leave it out of glutInitDisplayMode")
    context = Context(
        size,
        double_buffered=bool(mode & c.GLUT_DOUBLE),
        alpha=bool(mode & c.GLUT_ALPHA),
        depth=bool(mode & (c.GLUT_DEPTH | c.GLUT_STENCIL)),
        stencil=bool(mode & c.GLUT_STENCIL),
        samples=bool(mode & c.GLUT_MULTISAMPLE) * max(toolkit.options[c.GLUT_MULTISAMPLE], 0),
        core=bool(toolkit.options[c.GLUT_INIT_PROFILE] & c.GLUT_CORE_PROFILE),
    )
    window = Window(next(toolkit.window_numbers), context, size, position, mode)
    toolkit.windows[window.number] = window
    toolkit.choose(window)
    return window


def _numbered(number: int) -> Window:
    if number not in toolkit.windows:
        raise ArgumentError(f"window must be a number from glutCreateWindow that is still open, not {number!r}")
    return toolkit.windows[number]


def _restack(window: Window, on_top: bool) -> None:
    if window.parent is None:
        warn("the desktop decides which top-level window is in front: only subwindows are popped and pushed")
        return
    pile = window.parent.children
    pile.remove(window)
    pile.insert(len(pile) if on_top else 0, window)
    window.top.has_news = True
