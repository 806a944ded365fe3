"""Makes OpenGL's entry points out of plain functions whose first argument is the context.

An entry point finds the thread's context, converts its arguments as their annotations say, records itself if a
display list is open, and reports errors as PyOpenGL does.
"""

import inspect
import operator
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, NewType, TypeVar

import numpy as np

from softcg.gl import client_memory
from softcg.gl.errors import ArgumentError, GLError, NoContext, invalid_enum, invalid_operation
from softcg.gl.state.kinds import INTEGER, LEVEL, Kind, Values

if TYPE_CHECKING:
    from softcg.gl.context import Context

Function = TypeVar("Function", bound=Callable[..., Any])
Action = Callable[[], None]

Unsigned = NewType("Unsigned", int)
Numbers = NewType("Numbers", tuple[float, ...])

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


class Given(NamedTuple):
    """The last argument of glLight and its like, in any of their forms."""

    values: Values
    suffix: str

    def fit(self, name: str, kind: Kind) -> Sequence[float]:
        values, count = self.values, len(kind.initial)
        if count > 1 and self.suffix in ("f", "i", "d"):
            raise invalid_enum(f"single value: {name} takes {count}", values[0])
        if kind.form == LEVEL and self.suffix == "iv":
            values = tuple((2 * value + 1) / (2**32 - 1) for value in values)
        if len(values) == 3 and count == 4:  # common in programs, where PyOpenGL reads whatever comes next
            values = (*values, float(kind.form == LEVEL))
        if len(values) < count:
            raise ArgumentError(f"{name} takes {count} values, not {len(values)}")
        if kind.form == INTEGER:
            return [round(value) if abs(value) < 2**32 else -1 for value in values[:count]]
        return values[:count]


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
    parameters = [each for each in inspect.signature(function).parameters.values() if each.kind != each.KEYWORD_ONLY]
    signature = inspect.Signature(parameters[1:])
    converters = [_converter(each.annotation, suffix) for each in parameters[1:]]
    count = len(converters)

    def entry(*arguments: Any, **keywords: Any) -> Any:
        gl = thread.context
        if gl is None:
            raise NoContext(name)
        try:
            if keywords or len(arguments) != count:
                bound = signature.bind(*arguments, **keywords)
                bound.apply_defaults()
                arguments = bound.args
            arguments = tuple(map(operator.call, converters, arguments))
        except (TypeError, ValueError, OverflowError) as error:
            raise ArgumentError(f"{name}({', '.join(signature.parameters)}): {error}") from None
        try:
            if when == UNPACKS:
                return gl.perform(entry, _unpacked(function, gl, arguments), inside)
            if gl.recording is not None:
                if when == LISTED:
                    return gl.perform(entry, partial(function, gl, *arguments), inside)
                gl.recording.cut()
            if gl.is_inside and not inside:
                raise invalid_operation("not allowed between glBegin and glEnd")
            gl.has_changed = True
            return function(gl, *arguments)
        except GLError as error:
            gl.report(error, entry)
            return 0 if when == AT_ONCE else None
        except ArgumentError as error:
            raise ArgumentError(f"{name}: {error}") from None

    add_bare_entry(name, entry)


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


def _converter(annotation: Any, suffix: str) -> Callable[[Any], Any]:
    if annotation is Given:
        return lambda value: Given(numbers(value), suffix)
    converters: dict[Any, Callable[[Any], Any]] = {int: _signed, Unsigned: _unsigned, float: real, bool: truth}
    return numbers if annotation is Numbers else converters.get(annotation, lambda value: value)


def numbers(value: Any) -> Values:
    if type(value) is tuple or type(value) is list:
        try:
            return tuple(map(float, value))
        except TypeError:
            pass  # nested
    elif isinstance(value, (int, float)):
        return (float(value),)
    is_bytes = isinstance(value, bytes)
    return tuple(client_memory.as_array(value, np.float32 if is_bytes else np.float64).reshape(-1).tolist())


def truth(value: Any) -> bool:
    return bool(_signed(value))


def real(value: Any) -> float:
    return value if type(value) is float else float(value if type(value) is int else _scalar(value))


def _signed(value: Any) -> int:
    """Wraps around, as C does."""
    return ((int(value if isinstance(value, int) else _scalar(value)) + 2**31) & 0xFFFFFFFF) - 2**31


def _unsigned(value: Any) -> int:
    return int(value if isinstance(value, int) else _scalar(value)) & 0xFFFFFFFF


def _scalar(value: Any) -> Any:
    if isinstance(value, (str, bytes)):
        raise TypeError(f"expected a number, not {value!r:.40}")
    return value.item() if isinstance(value, np.ndarray) else getattr(value, "value", value)
