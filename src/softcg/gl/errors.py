"""What OpenGL calls raise, and stand-ins for the calls that softcg lacks. The names are PyOpenGL's."""

import ctypes
from collections.abc import Mapping
from typing import Any, NoReturn, TypeVar

from softcg import errors
from softcg.gl import constants as c
from softcg.gl.names import name_of

T = TypeVar("T")

DESCRIPTIONS = {
    c.GL_NO_ERROR: b"no error",
    c.GL_INVALID_ENUM: b"invalid enumerant",
    c.GL_INVALID_VALUE: b"invalid value",
    c.GL_INVALID_OPERATION: b"invalid operation",
    c.GL_STACK_OVERFLOW: b"stack overflow",
    c.GL_STACK_UNDERFLOW: b"stack underflow",
    c.GL_OUT_OF_MEMORY: b"out of memory",
    c.GL_INVALID_FRAMEBUFFER_OPERATION: b"invalid framebuffer operation",
}


class Error(errors.Error):
    """The base of every error in `softcg.gl`."""


class GLError(Error):
    """One of the specification's errors. `err` is its code, and `baseOperation` the call."""

    def __init__(self, err: int | None = None, detail: str = "", baseOperation: Any = None) -> None:
        super().__init__(err, detail)
        self.err, self.detail, self.baseOperation = err, detail, baseOperation
        self.description = DESCRIPTIONS.get(err or 0, b"unknown error")

    def __str__(self) -> str:
        call = getattr(self.baseOperation, "__name__", self.baseOperation)
        return ": ".join(part for part in (call, f"{self.description.decode()} ({self.err})", self.detail) if part)


class GLUError(Error):
    """A call to GLU failed."""


class GLUTError(Error):
    """A call to GLUT failed."""


class NoContext(Error):
    """A call needs a context, and none is current in this thread."""

    suspicion = staticmethod(lambda: "")  # the import hook's names any toolkit that softcg cannot draw into

    def __init__(self, call: str = "OpenGL") -> None:
        advice = "open a window first, or use `with softcg.gl.Context(size):`"
        super().__init__(f"{call} needs a current context: {advice}{self.suspicion()}")


class NullFunctionError(Error):
    """A call is outside the supported set."""


class Unsupported:
    """Tests false, which is how PyOpenGL programs ask whether a call exists, and raises if it is called anyway."""

    def __init__(self, name: str, reason: str = "softcg has OpenGL 3.3, and the manual lists what that lacks") -> None:
        self.__name__, self.reason = name, reason

    def __bool__(self) -> bool:
        return False

    def __call__(self, *arguments: object, **keywords: object) -> NoReturn:
        raise NullFunctionError(f"{self.__name__} is not supported: {self.reason}")

    def __repr__(self) -> str:
        return f"<unsupported {self.__name__}>"


class ArgumentError(Error, errors.ArgumentError, errors.ArgumentTypeError, ctypes.ArgumentError):
    """What Python passed cannot be made into the call's arguments. PyOpenGL raises any of these bases for that."""


class Ended(SystemExit):
    """softcg ends the program, where C would call `exit`: its other threads are not to be waited for."""


def invalid_enum(what: str, value: float) -> GLError:
    return GLError(c.GL_INVALID_ENUM, f"{name_of(value)} is not a supported {what}")


def invalid_value(detail: str) -> GLError:
    return GLError(c.GL_INVALID_VALUE, detail)


def invalid_operation(detail: str) -> GLError:
    return GLError(c.GL_INVALID_OPERATION, detail)


def look_up(table: Mapping[int, T], key: int, what: str = "parameter") -> T:
    if key not in table:
        raise invalid_enum(what, key)
    return table[key]


def check_size(width: int, height: int) -> None:
    if width < 0 or height < 0:
        raise invalid_value(f"a size cannot be {width}x{height}")
