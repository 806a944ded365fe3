"""Windows and their contexts. Each is offscreen; the screen shows their pictures."""

import re
from typing import Any

import numpy as np

from softcg import arguments
from softcg.gl import GL
from softcg.gl.client_memory import c_string
from softcg.gl.commands.queries import EXTENSIONS
from softcg.gl.context import Context, current_context
from softcg.gl.errors import ArgumentError, Error
from softcg.gl.glfw import constants as c
from softcg.gl.glfw.state import Failure, Monitor, Window, library
from softcg.gl.toolkit.state import Pair, Picture

_HINTS = {
    **{value: 0 for value in c.VALUES.values() if 0x20000 < value < 0x27000},
    **dict.fromkeys([c.FOCUSED, c.RESIZABLE, c.VISIBLE, c.DECORATED, c.AUTO_ICONIFY, c.FOCUS_ON_SHOW], 1),
    **dict.fromkeys([c.DOUBLEBUFFER, c.CONTEXT_VERSION_MAJOR], 1),
    **dict.fromkeys([c.ALPHA_BITS, c.DEPTH_BITS, c.STENCIL_BITS], c.DONT_CARE),
    **dict.fromkeys([c.POSITION_X, c.POSITION_Y], c.ANY_POSITION),
    c.CLIENT_API: c.OPENGL_API,
    c.CONTEXT_CREATION_API: c.NATIVE_CONTEXT_API,
}
_STRING_HINTS = {c.COCOA_FRAME_NAME, c.X11_CLASS_NAME, c.X11_INSTANCE_NAME, c.WAYLAND_APP_ID}
_SETTABLE = {c.RESIZABLE, c.DECORATED, c.AUTO_ICONIFY, c.FLOATING, c.FOCUS_ON_SHOW, c.MOUSE_PASSTHROUGH}
_READABLE = {
    *_SETTABLE,
    *(c.FOCUSED, c.ICONIFIED, c.VISIBLE, c.MAXIMIZED, c.HOVERED, c.TRANSPARENT_FRAMEBUFFER, c.DOUBLEBUFFER),
    *range(c.CLIENT_API, c.CONTEXT_CREATION_API + 1),
}
_LAST_MINOR = {1: 5, 2: 1, 3: 3, 4: 6}


def default_window_hints() -> None:
    library.hints.clear()


def window_hint(hint: int, value: int) -> None:
    if hint not in _HINTS or hint in _STRING_HINTS:
        raise Failure(c.INVALID_ENUM, f"Invalid window hint 0x{hint:08X}")
    library.hints[hint] = value


def window_hint_string(hint: int, value: str) -> None:
    """They name a window to one desktop or another, which pygame cannot pass on."""
    if hint not in _STRING_HINTS:
        raise Failure(c.INVALID_ENUM, f"Invalid window hint string 0x{hint:08X}")


def create_window(width: int, height: int, title: str, monitor: Monitor | None, share: Window | None) -> Window | None:
    hints, size = _HINTS | library.hints, _checked_size(width, height)
    if share is not None:
        raise Error(
            "softcg's contexts share no objects: pass None as create_window's share, and load each window's own"
        )
    _check_context_hints(hints)
    size = library.screen.size() if monitor else size
    context = _new_context(size, hints)
    attributes = hints | {each: int(bool(hints[each])) for each in (*_SETTABLE, c.DOUBLEBUFFER)}
    attributes |= dict.fromkeys([c.FOCUSED, c.VISIBLE, c.MAXIMIZED, c.TRANSPARENT_FRAMEBUFFER], 0)
    attributes[c.CONTEXT_VERSION_MAJOR], attributes[c.CONTEXT_VERSION_MINOR] = max(_version(hints), _offered(context))
    attributes[c.OPENGL_PROFILE] = hints[c.OPENGL_PROFILE] or c.OPENGL_COMPAT_PROFILE * (_version(attributes) >= (3, 2))
    window = Window(context, c_string(title, "utf-8"), size, attributes, monitor=monitor)
    if c.ANY_POSITION not in (position := (hints[c.POSITION_X], hints[c.POSITION_Y])):
        window.position = position
    library.windows.append(window)
    if hints[c.MAXIMIZED]:
        maximize_window(window)
    window.attributes[c.VISIBLE] = int(bool(hints[c.VISIBLE] or monitor))
    library.screen.update()
    if hints[c.FOCUSED]:
        focus_window(window)
    return window


def _new_context(size: Pair, hints: dict[int, int]) -> Context:
    """DONT_CARE, which is -1, gets the buffer."""
    return Context(
        size,
        double_buffered=bool(hints[c.DOUBLEBUFFER]),
        alpha=bool(hints[c.ALPHA_BITS]),
        depth=bool(hints[c.DEPTH_BITS]),
        stencil=bool(hints[c.STENCIL_BITS]),
        samples=max(hints[c.SAMPLES], 0),
        core=hints[c.OPENGL_PROFILE] == c.OPENGL_CORE_PROFILE,
    )


def _check_context_hints(hints: dict[int, int]) -> None:
    if hints[c.CLIENT_API] != c.OPENGL_API:
        raise Error("softcg has no OpenGL ES or Vulkan: the CLIENT_API hint must be OPENGL_API")
    if hints[c.STEREO]:
        raise Failure(c.FORMAT_UNAVAILABLE, "softcg has no STEREO windows")
    major, minor = version = _version(hints)
    if not 0 <= minor <= _LAST_MINOR.get(major, -1):
        code = c.VERSION_UNAVAILABLE if version > (4, 6) else c.INVALID_VALUE
        raise Failure(code, f"Invalid OpenGL version {major}.{minor}")
    if profile := hints[c.OPENGL_PROFILE]:
        if profile not in (c.OPENGL_CORE_PROFILE, c.OPENGL_COMPAT_PROFILE):
            raise Failure(c.INVALID_ENUM, f"Invalid OpenGL profile 0x{profile:08X}")
        if version < (3, 2):
            raise Failure(c.INVALID_VALUE, "Context profiles are only defined for OpenGL version 3.2 and above")
    if hints[c.OPENGL_FORWARD_COMPAT] and major < 3:
        raise Failure(c.INVALID_VALUE, "Forward-compatibility is only defined for OpenGL version 3.0 and above")


def _version(hints: dict[int, int]) -> Pair:
    return hints[c.CONTEXT_VERSION_MAJOR], hints[c.CONTEXT_VERSION_MINOR]


def _offered(context: Context) -> Pair:
    with context:
        major, minor = re.findall(rb"\d+", GL.glGetString(GL.GL_VERSION))[:2]
    return int(major), int(minor)


def _checked_size(width: int, height: int) -> Pair:
    if width <= 0 or height <= 0:
        raise Failure(c.INVALID_VALUE, f"Invalid window size {width}x{height}")
    return arguments.picture_size((width, height))


def destroy_window(window: Window | None) -> None:
    if window:
        window.context.release()
        library.windows.remove(window)
        library.screen.update()


def window_should_close(window: Window) -> int:
    return window.should_close


def set_window_should_close(window: Window, value: int) -> None:
    window.should_close = value


def get_window_user_pointer(window: Window) -> object:
    return window.user_pointer


def set_window_user_pointer(window: Window, pointer: object) -> None:
    window.user_pointer = pointer


def get_window_attrib(window: Window, attrib: int) -> int:
    return window.attributes[_attribute(attrib, _READABLE)]


def set_window_attrib(window: Window, attrib: int, value: int) -> None:
    window.attributes[_attribute(attrib, _SETTABLE)] = int(bool(value))
    library.screen.update()


def _attribute(attribute: int, allowed: set[int]) -> int:
    if attribute not in allowed:
        raise Failure(c.INVALID_ENUM, f"Invalid window attribute 0x{attribute:08X}")
    return attribute


# How a window looks.


def get_window_title(window: Window) -> str:
    return window.title


def set_window_title(window: Window, title: str) -> None:
    window.title = c_string(title, "utf-8")
    library.screen.update()


def set_window_icon(window: Window, count: int, images: Any) -> None:
    """As in pyGLFW, one image comes alone and several in a list."""
    is_alone = count == 1 and not (isinstance(images, list | tuple) and len(images) == 1)
    if count and not (is_alone or isinstance(images, list | tuple)):
        raise ArgumentError(f"glfw.set_window_icon: for a count of {count}, images must be a list")
    pictures = [as_picture(each) for each in ([images] if is_alone else images[:count] if count else [])]
    window.icon = max(pictures, key=len, default=None)
    library.screen.update()


def as_picture(image: Any) -> Picture:
    """From one of Pillow's images, or from (width, height, rows of RGBA)."""
    try:
        if hasattr(image, "convert"):
            return np.array(image.convert("RGBA"))
        width, height, rows = image
        return np.array(rows, np.uint8).reshape(height, width, 4)
    except (TypeError, ValueError, OverflowError) as error:
        raise ArgumentError("an image must be one of Pillow's, or (width, height, rows of RGBA bytes)") from error


def get_window_opacity(window: Window) -> float:
    return window.opacity


def set_window_opacity(window: Window, opacity: float) -> None:
    if not 0 <= opacity <= 1:
        raise Failure(c.INVALID_VALUE, f"Invalid window opacity {opacity:f}")
    window.opacity = opacity
    library.screen.update()


def get_window_pos(window: Window) -> Pair:
    return window.position or (0, 0)


def set_window_pos(window: Window, xpos: int, ypos: int) -> None:
    if not window.monitor:
        window.move((xpos, ypos))
        library.screen.update()


def get_window_size(window: Window) -> Pair:
    return window.size


get_framebuffer_size = get_window_size


def set_window_size(window: Window, width: int, height: int) -> None:
    if not window.monitor:
        window.resize(window.limited(_checked_size(width, height)))
        library.screen.update()


def set_window_size_limits(window: Window, minwidth: int, minheight: int, maxwidth: int, maxheight: int) -> None:
    if c.DONT_CARE not in (maxwidth, maxheight) and (maxwidth < max(minwidth, 0) or maxheight < max(minheight, 0)):
        raise Failure(c.INVALID_VALUE, f"Invalid window maximum size {maxwidth}x{maxheight}")
    window.limits = minwidth, minheight, maxwidth, maxheight
    set_window_size(window, *window.size)


def set_window_aspect_ratio(window: Window, numer: int, denom: int) -> None:
    is_free = c.DONT_CARE in (numer, denom)
    if not is_free and min(numer, denom) <= 0:
        raise Failure(c.INVALID_VALUE, f"Invalid window aspect ratio {numer}:{denom}")
    window.aspect = None if is_free else (numer, denom)
    set_window_size(window, *window.size)


def get_window_frame_size(window: Window) -> tuple[int, int, int, int]:
    return 0, 0, 0, 0


def get_window_content_scale(window: Window) -> tuple[float, float]:
    return 1.0, 1.0


def get_window_monitor(window: Window) -> Monitor | None:
    return window.monitor


def set_window_monitor(
    window: Window, monitor: Monitor | None, xpos: int, ypos: int, width: int, height: int, refresh_rate: int
) -> None:
    """The monitor has one video mode, which is therefore the closest to any size."""
    size = _checked_size(width, height)
    window.monitor = monitor
    window.move((0, 0) if monitor else (xpos, ypos))
    window.resize(library.screen.size() if monitor else size)
    library.screen.update()


def show_window(window: Window) -> None:
    window.attributes[c.VISIBLE] = 1
    library.screen.update()
    if window.attributes[c.FOCUS_ON_SHOW]:
        focus_window(window)


def hide_window(window: Window) -> None:
    if not window.monitor:
        window.attributes[c.VISIBLE] = 0
        window.change(c.FOCUSED, False)
        library.screen.update()


def focus_window(window: Window) -> None:
    if window.attributes[c.VISIBLE]:
        library.screen.focus(window)


def request_window_attention(window: Window) -> None:
    library.screen.flash(window)


def iconify_window(window: Window) -> None:
    window.change(c.ICONIFIED, True)
    library.screen.update()


def maximize_window(window: Window) -> None:
    if not (window.monitor or window.attributes[c.MAXIMIZED]):
        window.change(c.MAXIMIZED, True)
        library.screen.update()


def restore_window(window: Window) -> None:
    window.change(c.ICONIFIED if window.attributes[c.ICONIFIED] else c.MAXIMIZED, False)
    library.screen.update()


# Contexts.


def make_context_current(window: Window | None) -> None:
    if window:
        window.context.make_current()
        window.fit_context()
        if not window.has_been_current:
            window.has_been_current = True
            GL.glViewport(0, 0, *window.size)
            GL.glScissor(0, 0, *window.size)
    elif current := get_current_context():
        current.context.release()


def get_current_context() -> Window | None:
    return next((window for window in library.windows if window.context is current_context()), None)


def swap_buffers(window: Window) -> None:
    window.context.swap_buffers()
    window.picture = window.context.image()
    window.context.resize(window.size)
    library.screen.show(window)


def swap_interval(interval: int) -> None:
    _current("set swap interval").swap_interval = abs(interval)  # a negative one may tear, but waits the same


def extension_supported(extension: str) -> int:
    _current("query extension")
    _, maker, name = [*c_string(extension).split("_", 2), "", ""][:3]
    return int(name in EXTENSIONS.get(maker, "").split())


def _current(purpose: str) -> Window:
    if window := get_current_context():
        return window
    raise Failure(c.NO_CURRENT_CONTEXT, f"Cannot {purpose} without a current OpenGL or OpenGL ES context")
