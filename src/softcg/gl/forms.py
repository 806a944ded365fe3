"""The other spellings of a call: with a vector, with no size in the name, or with fewer arguments."""

from collections.abc import Callable
from inspect import Parameter, signature
from typing import Any

from softcg.gl import constants as c
from softcg.gl.client_memory import SUFFIXES, TYPES, as_array
from softcg.gl.conversions import blaming, numbers
from softcg.gl.entries import ENTRIES, add_bare_entry, add_entry
from softcg.gl.errors import ArgumentError

Entry = Callable[..., None]


def vector_form(name: str, scalar: Entry, size: int, suffix: str = "f") -> Entry:
    dtype = TYPES[SUFFIXES.get(suffix, c.GL_UNSIGNED_BYTE)]

    def entry(v: Any) -> None:
        if (type(v) is not tuple and type(v) is not list) or len(v) != size:
            with blaming(name):
                v = as_array(v, dtype).ravel().tolist()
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
