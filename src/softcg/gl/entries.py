"""Makes OpenGL's entry points out of plain functions whose first argument is the context.

An entry point finds the thread's context, converts its arguments as their annotations say, records itself if a
display list is open, and reports errors as PyOpenGL does.
"""

import inspect
import threading
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from softcg.gl.conversions import converter
from softcg.gl.errors import ArgumentError, GLError, NoContext, invalid_operation

if TYPE_CHECKING:
    from softcg.gl.context import Context

Function = TypeVar("Function", bound=Callable[..., Any])
Action = Callable[[], None]


# What a call does while a display list is open. One that UNPACKS reads the program's memory at once, and returns
# the action that is run or recorded.
LISTED, AT_ONCE, UNPACKS = range(3)

ENTRIES: dict[str, Callable[..., Any]] = {}


class _Thread(threading.local):
    context: "Context | None" = None

    def write(self, token: bytes) -> None:
        """Replaced by the `extend` of the stream that vertices go to."""
        raise NoContext("a vertex or its attribute")


thread = _Thread()


def command(suffixes: str = "-", when: int = LISTED, inside: bool = False) -> Callable[[Function], Function]:
    """Publish a function under its name plus each suffix, where "-" is none.

    `inside` allows it between glBegin and glEnd. A keyword-only `suffix` tells it which form was called.
    """

    def publish(function: Function) -> Function:
        for suffix in (each.strip("-") for each in suffixes.split()):
            has_suffix = "suffix" in inspect.signature(function).parameters
            form = partial(function, suffix=suffix) if has_suffix else function
            add_entry(function.__name__ + suffix, form, when, inside, suffix)
        return function

    return publish


def add_entry(
    name: str, function: Callable[..., Any], when: int = LISTED, inside: bool = False, suffix: str = ""
) -> None:
    ENTRIES[name] = make_entry(name, function, when, inside, suffix)


def make_entry(
    name: str, function: Callable[..., Any], when: int = LISTED, inside: bool = False, suffix: str = ""
) -> Callable[..., Any]:
    parameters = [each for each in inspect.signature(function).parameters.values() if each.kind != each.KEYWORD_ONLY]
    convert = converter(name, parameters[1:], suffix)

    def entry(*arguments: Any, **keywords: Any) -> Any:
        gl = thread.context
        if gl is None:
            raise NoContext(name)
        arguments = convert(arguments, keywords)
        try:
            if when == UNPACKS:
                return gl.perform(entry, _unpacked(function, gl, arguments), inside)
            if gl.open_list is not None:
                if when == LISTED:
                    return gl.perform(entry, partial(function, gl, *arguments), inside)
                gl.open_list.cut()
            if gl.is_inside and not inside:
                raise invalid_operation("not allowed between glBegin and glEnd")
            gl.has_changed = True
            return function(gl, *arguments)
        except GLError as error:
            gl.report(error, entry)
            return 0 if when == AT_ONCE else None
        except ArgumentError as error:
            raise ArgumentError(f"{name}: {error}") from None

    entry.__name__ = entry.__qualname__ = name
    return entry


def _unpacked(function: Callable[..., Action], gl: "Context", arguments: tuple[Any, ...]) -> Action:
    """A mistake in a call that is recorded is an error when the list is called."""
    try:
        return function(gl, *arguments)
    except GLError as error:
        return partial(_fail, error.err, error.detail)


def _fail(code: int | None, detail: str) -> None:
    raise GLError(code, detail)


def add_bare_entry(name: str, entry: Callable[..., Any]) -> None:
    """Publish a function that finds its own context."""
    entry.__name__ = entry.__qualname__ = name
    ENTRIES[name] = entry
