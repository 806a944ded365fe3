"""A damaged part never costs the sound rest of a model.

A reader notes each fault and goes on. The faults become warnings if anything is left to draw, and else the error.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

from softcg.errors import ArgumentError, FormatError, warn
from softcg.scene.scene import Scene

P = ParamSpec("P")
T = TypeVar("T")

MAX_WARNINGS = 20
_FAULTS_IN_AN_ERROR = 3

_faults: ContextVar[dict[str, str]] = ContextVar("faults")  # each message, and what was done about it


class FatalFormatError(FormatError):
    """The file is cut short or past a limit, so none of it is drawn."""


def fatal(error: FormatError) -> FatalFormatError:
    return FatalFormatError(*error.args)


@contextmanager
def noting_faults() -> Iterator[None]:
    """Around a reader that notes faults, which become warnings if it succeeds."""
    faults: dict[str, str] = {}
    token = _faults.set(faults)
    try:
        yield
    finally:
        _faults.reset(token)
    for number, (message, remedy) in enumerate(list(faults.items())[:MAX_WARNINGS], 1):
        more = len(faults) - number if number == MAX_WARNINGS else 0
        warn(f"{message}; {remedy}" + (f" (and there are {more:,} more faults)" if more else ""))


def raise_faults() -> None:
    """For when nothing is left to draw: the faults so far, if any, are the error."""
    if faults := _faults.get():
        raise FormatError("; also ".join(list(faults)[:_FAULTS_IN_AN_ERROR]))


def salvaging(read: Callable[P, Scene]) -> Callable[P, Scene]:
    """Decorates a reader that notes faults."""

    @wraps(read)
    def salvage(*args: P.args, **kwargs: P.kwargs) -> Scene:
        with noting_faults():
            scene = read(*args, **kwargs)
            if not scene.tree.with_splats and all(mesh.is_empty for mesh in scene.tree.meshes()):
                raise_faults()
        return scene

    return salvage


def note_fault(error: FormatError, remedy: str) -> None:
    """remedy: what the reader does instead, such as "the face is left out"."""
    _faults.get().setdefault(str(error), remedy)


def note_rows(is_faulty: NDArray[np.bool_], error: Callable[[int], FormatError], remedy: str) -> None:
    """One fault for all such rows, with the `error` for the first of them, and their count."""
    if is_faulty.any():
        note_fault(error(int(is_faulty.argmax())), f"{remedy} ({np.count_nonzero(is_faulty)} of {len(is_faulty)})")


@contextmanager
def sparing_the_rest(remedy: str) -> Iterator[None]:
    """An error within is noted as a fault, unless it is fatal."""
    try:
        yield
    except FatalFormatError:
        raise
    except FormatError as error:
        note_fault(error, remedy)


def leaving_out(part: str) -> AbstractContextManager[None]:
    """Around the reading of a part, such as "the camera", that the rest can do without."""
    return sparing_the_rest(f"{part} is left out")


@contextmanager
def blaming(error: Callable[[str], FormatError]) -> Iterator[None]:
    """Around a constructor that is given the file's values, so that its complaints name their place."""
    try:
        yield
    except ArgumentError as problem:
        raise error(f"cannot be used: {problem}") from problem


def attempt(part: str, read: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T | None:
    """What `read` gives, or None if the part has to be left out."""
    with leaving_out(part):
        return read(*args, **kwargs)
    return None
