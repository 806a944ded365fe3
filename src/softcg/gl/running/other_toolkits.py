"""Toolkits that get their contexts from a driver. Importing one is fine; asking it for a context is refused by name."""

import sys
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any, NoReturn

from softcg.gl.errors import Error

SUPPORTED = "softcg draws into the windows of GLUT, GLFW and pygame.display.set_mode"

_QT = {
    "QtWidgets": "QOpenGLWidget",
    "QtOpenGLWidgets": "QOpenGLWidget",
    "QtOpenGL": "QGLWidget QOpenGLWindow",
    "QtGui": "QOpenGLWindow QOpenGLContext",
}
# By module: the classes and functions that make a context, in one version or another.
_MAKERS = {
    **{f"{qt}.{part}": names for qt in ("PyQt5", "PyQt6", "PySide2", "PySide6") for part, names in _QT.items()},
    "wx.glcanvas": "GLCanvas GLContext",
    "pyglet.window": "Window",
    "pyopengltk": "OpenGLFrame Opengl",
    "sdl2.video": "SDL_GL_CreateContext",
    "moderngl": "create_context create_standalone_context init_context get_context",
}


class UnsupportedToolkit(Error):
    """The script is sound, so its traceback is of no use."""


class UnsupportedImport(UnsupportedToolkit, ImportError):
    """A script that can do without the toolkit catches this."""


def check_importer(module: str) -> None:
    """pyopengltk is for nothing but OpenGL, and wants the driver's window interface as soon as it is imported."""
    if module in ("OpenGL.GLX", "OpenGL.WGL") and "pyopengltk" in sys.modules:
        raise UnsupportedImport(_refusal("pyopengltk"))


def _refusal(name: str) -> str:
    return f"{name} is not supported, since it needs an OpenGL driver; {SUPPORTED}"


def refusals() -> dict[str, Callable[[Any], None]]:
    """What to do to each module once it is imported."""
    # Or pyglet would open a hidden window as pyglet.window is imported, and fail first where there is no display.
    unshadow = {"pyglet": lambda pyglet: pyglet.options.__setitem__("shadow_window", False)}
    return {**{module: partial(_refuse_all, names) for module, names in _MAKERS.items()}, **unshadow}


def mujoco_changes() -> dict[str, Callable[[Any], None]]:
    """Its viewer hands `glfw`'s library to C as it is imported, which aborts the process if that is not GLFW's."""
    return {
        "mujoco._simulate": lambda module: setattr(module, "set_glfw_dlhandle", lambda _: None),
        "mujoco.viewer": partial(_refuse_all, "launch launch_from_path launch_passive"),
    }


def suspicion() -> str:
    """To add to NoContext's message."""
    loaded = dict.fromkeys(module.partition(".")[0] for module in _MAKERS if module in sys.modules)
    return f". A context from {' or '.join(loaded)} does not count: {SUPPORTED}" if loaded else ""


def _refuse_all(names: str, module: ModuleType) -> None:
    for name in names.split():
        if maker := getattr(module, name, None):
            setattr(module, name, _refusing(f"{module.__name__}.{name}", maker))


def _refusing(name: str, maker: Any) -> Any:
    def refuse(*arguments: object, **keywords: object) -> NoReturn:
        raise UnsupportedToolkit(_refusal(name))

    if isinstance(maker, type):  # libraries derive from it as they are imported
        metaclass: Any = type(maker)
        return metaclass(maker.__name__, (maker,), {"__init__": refuse, "__module__": maker.__module__})
    return refuse
