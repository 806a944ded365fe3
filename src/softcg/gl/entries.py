"""Makes OpenGL's entry points out of plain functions whose first argument is the context.

An entry point finds the thread's context, converts its arguments as their annotations say, records itself if a
display list is open, and reports errors as PyOpenGL does.
"""

from collections.abc import Callable
from functools import partial
from inspect import Parameter, signature
from typing import Any, TypeVar

from softcg.gl import constants as c
from softcg.gl.client_memory import SUFFIXES, TYPES, as_array, first, is_address, read_ahead
from softcg.gl.context import ENTRIES, Action, Context, thread
from softcg.gl.conversions import blaming, converter, numbers
from softcg.gl.errors import ArgumentError, GLError, NoContext, invalid_operation

Function = TypeVar("Function", bound=Callable[..., Any])


# What a call does while a display list is open. One that UNPACKS reads the program's memory at once, and returns
# the action that is run or recorded.
LISTED, AT_ONCE, UNPACKS = range(3)


def command(suffixes: str = "-", when: int = LISTED, inside: bool = False) -> Callable[[Function], Function]:
    """Publish a function under its name plus each suffix, where "-" is none.

    `inside` allows it between glBegin and glEnd. A keyword-only `suffix` tells it which form was called.
    """

    def publish(function: Function) -> Function:
        for suffix in (each.strip("-") for each in suffixes.split()):
            has_suffix = "suffix" in signature(function).parameters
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
    parameters = [each for each in signature(function).parameters.values() if each.kind != each.KEYWORD_ONLY]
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


def _unpacked(function: Callable[..., Action], gl: Context, arguments: tuple[Any, ...]) -> Action:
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


# The other spellings of a call: with a vector, with no size in the name, or with fewer arguments.

Entry = Callable[..., None]


def vector_form(name: str, scalar: Entry, size: int, suffix: str = "f") -> Entry:
    dtype = TYPES[SUFFIXES.get(suffix, c.GL_UNSIGNED_BYTE)]

    def entry(v: Any) -> None:
        if (type(v) is not tuple and type(v) is not list) or len(v) != size:
            v = read_ahead(v, size)
            with blaming(name):
                v = (first(size, v, dtype) if is_address(v) else as_array(v, dtype)).ravel().tolist()
                if len(v) != size:
                    raise ValueError(f"takes {size} numbers, not {len(v)}")
        scalar(*v)

    return entry


def add_sizeless_form(name: str, sizes: tuple[int, ...]) -> None:
    """PyOpenGL's glVertex and its like take any count of numbers, apart or in a sequence."""
    forms = {size: ENTRIES[f"{name}{size}d"] for size in sizes}

    def entry(*values: Any) -> None:
        if len(values) == 1:
            with blaming(name):
                values = numbers(values[0])
        if len(values) not in forms:
            raise ArgumentError(f"{name} takes {' or '.join(map(str, sizes))} numbers, not {len(values)}")
        forms[len(values)](*values)

    add_bare_entry(name, entry)


def add_short_form(
    name: str, function: Callable[..., Any], when: int, dropped: set[str], fill: Callable[..., Any]
) -> None:
    """A call that lacks some of another's arguments. `fill` is given the rest, and returns those."""
    whole = signature(function)
    kept = [
        each for each in whole.parameters.values() if each.name not in dropped and each.kind != Parameter.KEYWORD_ONLY
    ]

    def form(*values: Any) -> Any:
        given = {each.name: value for each, value in zip(kept, values, strict=True)}
        return function(**given | {key: value for key, value in fill(given).items() if key in whole.parameters})

    form.__signature__ = whole.replace(parameters=kept)  # type: ignore[attr-defined]
    add_entry(name, form, when)
