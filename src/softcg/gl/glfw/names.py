"""What `glfw` and `glfw.GLFW` hold. Each call checks its arguments, and reports errors as pyGLFW does."""

import inspect
import logging
import operator
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from types import SimpleNamespace
from typing import Any, get_args, get_origin

from softcg.gl.errors import ArgumentError, Unsupported
from softcg.gl.glfw import constants as c
from softcg.gl.glfw import inputs, system, windows
from softcg.gl.glfw.state import Callback, Cursor, Failure, Monitor, Window, library
from softcg.gl.toolkit.callbacks import checked_function

PYGLFW_VERSION = "2.11.1"  # whose interface this is

_WINDOW_EVENTS = (
    "window_pos window_size window_close window_refresh window_focus window_iconify window_maximize framebuffer_size "
    "window_content_scale key char char_mods mouse_button cursor_pos cursor_enter scroll drop"
)
_WITHOUT_INIT = (
    "init terminate init_hint get_version get_version_string get_error set_error_callback platform_supported"
)
_UNSUPPORTED = {
    "softcg leaves the monitor's gamma alone": "set_gamma get_gamma_ramp set_gamma_ramp",
    "softcg's OpenGL is in Python, and has no addresses for a C library to call": "get_proc_address",
    "softcg's GLFW is in Python, and has no allocator": "init_allocator",
    "softcg has no Vulkan": "init_vulkan_loader get_required_instance_extensions create_window_surface "
    "get_physical_device_presentation_support get_instance_proc_address",
}
_NATIVE = (  # which `glfw.GLFW` lacks
    "get_x11_display get_x11_adapter get_x11_monitor get_x11_window set_x11_selection_string get_x11_selection_string "
    "get_glx_context get_glx_window get_egl_display get_egl_context get_egl_surface get_os_mesa_color_buffer "
    "get_os_mesa_depth_buffer get_os_mesa_context get_win32_adapter get_win32_monitor get_win32_window get_wgl_context "
    "get_cocoa_monitor get_cocoa_window get_nsgl_context get_wayland_display get_wayland_monitor get_wayland_window"
)


class GLFWError(UserWarning):
    """Warned of, or raised, as `glfw.ERROR_REPORTING` says."""

    def __init__(self, message: str, error_code: int | None = None) -> None:
        super().__init__(message)
        self.error_code = error_code


def python_names() -> dict[str, Any]:
    native = {name: Unsupported(f"glfw.{name}", "softcg's windows have no native handles") for name in _NATIVE.split()}
    settings = {"ERROR_REPORTING": "warn", "NORMALIZE_GAMMA_RAMPS": True, "__version__": PYGLFW_VERSION}
    handles = {"_GLFWwindow": Window, "_GLFWmonitor": Monitor, "_GLFWcursor": Cursor}  # programs annotate with them
    c_library = {"_glfw": SimpleNamespace(_handle=0)}  # `import mujoco.viewer` reads it
    return {**c.VALUES, **_calls(), **native, **settings, **handles, **c_library, "GLFWError": GLFWError}


def c_names() -> dict[str, Any]:
    calls = {"glfw" + name.title().replace("_", "").replace("Guid", "GUID"): call for name, call in _calls().items()}
    constants = {f"GLFW_{name}": value for name, value in c.VALUES.items()}
    return calls | constants | {"GLFW_ERROR_REPORTING": "warn", "GLFW_NORMALIZE_GAMMA_RAMPS": True}


@cache
def _calls() -> dict[str, Any]:
    functions: dict[str, Callable[..., Any]] = {
        **{
            name: function
            for module in (inputs, system, windows)
            for name, function in inspect.getmembers(module, inspect.isfunction)
            if function.__module__ == module.__name__ and name[0] != "_" and function is not windows.as_picture
        },
        **{f"set_{event}_callback": _window_registrar(event) for event in _WINDOW_EVENTS.split()},
        **{f"set_{event}_callback": _registrar(event) for event in ("error", "monitor", "joystick")},
    }
    return {
        **{name: _entry(name, function) for name, function in functions.items()},
        **{name: Unsupported(f"glfw.{name}", why) for why, names in _UNSUPPORTED.items() for name in names.split()},
    }


def _window_registrar(event: str) -> Callback:
    def register(window: Window, cbfun: Callback | None) -> Callback | None:
        return _exchange(window.callbacks, event, cbfun)

    return register


def _registrar(event: str) -> Callback:
    def register(cbfun: Callback | None) -> Callback | None:
        return _exchange(library.callbacks, event, cbfun)

    return register


def _exchange(callbacks: dict[str, Callback], event: str, function: Callback | None) -> Callback | None:
    checked_function(f"glfw.set_{event}_callback", function)
    previous = callbacks.pop(event, None)
    if function is not None:
        callbacks[event] = function
    return previous


def _entry(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    signature, needs_init = inspect.signature(function), name not in _WITHOUT_INIT.split()

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            given = signature.bind(*arguments, **keywords).arguments
        except TypeError as error:
            raise TypeError(f"{name}() {error}") from None
        try:
            if needs_init and library.started is None:
                raise Failure(c.NOT_INITIALIZED, "The GLFW library is not initialized")
            return function(*(_converted(name, signature.parameters[each], value) for each, value in given.items()))
        except Failure as failure:
            code, description = failure.args
        _report(code, description.encode())
        return _zero(signature.return_annotation)

    call.__name__ = call.__qualname__ = name
    return call


def _converted(call: str, parameter: inspect.Parameter, value: Any) -> Any:
    """Where C would crash on a bad handle, this raises."""
    kind, *others = get_args(parameter.annotation) or [parameter.annotation]
    if kind in (int, float):
        with suppress(TypeError, OverflowError):
            number = getattr(value, "value", value)  # of one of ctypes'
            if not isinstance(number, str | bytes):
                return int(operator.index(number)) if kind is int else float(number)
        wanted = "an integer" if kind is int else "a number"
    elif kind is str and not isinstance(value, str | bytes):
        wanted = "a string"
    elif kind not in (Window, Monitor, Cursor) or (others and value is None):
        return value
    else:
        if isinstance(value, kind) and (kind is not Window or value in library.windows):
            return value
        wanted = "a window that is still open" if kind is Window else f"a {kind.__name__.lower()}"
    raise ArgumentError(f"glfw.{call}: {parameter.name} must be {wanted}, not {value!r}")


def _zero(kind: Any) -> Any:
    if get_origin(kind) is tuple:
        return tuple(map(_zero, get_args(kind)))
    return kind() if (get_origin(kind) or kind) in (int, float, bool, list) else None


def _report(code: int, description: bytes) -> None:
    library.errors.last = code, description
    if function := library.callbacks.get("error"):
        function(code, description)
        return
    manner = getattr(sys.modules.get("glfw"), "ERROR_REPORTING", "warn")
    if isinstance(manner, dict):
        manner = manner.get(code, manner.get(None, "raise"))
    error = GLFWError(f"({code}) {description!r}", code)
    if manner in ("raise", "exception", True):
        raise error
    if manner in ("warn", "warning"):
        warnings.warn(error, stacklevel=3)
    elif manner == "log":
        logging.getLogger("glfw").debug(error)
