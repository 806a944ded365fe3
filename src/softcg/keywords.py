"""A misspelt keyword gets a suggestion, which Python itself gives only from 3.13."""

import functools
import inspect
from collections.abc import Callable, Collection, Iterable
from typing import ParamSpec, TypeVar

from softcg import arguments
from softcg.errors import ArgumentTypeError

P = ParamSpec("P")
R = TypeVar("R")

# The command line's `render` has these.
_ELSEWHERE = {
    ("render", name): f"; give it camera=Camera.fit(scene, {name}=...)"
    for name in ("azimuth", "elevation", "fov_y", "orthographic", "margin")
} | {("render", name): f"; set scene.{name}" for name in ("up", "environment")}


def check_keywords(caller: str, given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            hint = _ELSEWHERE.get((caller, name)) or arguments.suggestion(name, known)
            raise ArgumentTypeError(f"{caller} has no option {name!r}{hint}")


def suggests_keywords(function: Callable[P, R]) -> Callable[P, R]:
    """For a function with many options. One that takes `**options` calls `check_keywords` instead."""
    caller = function.__qualname__.removesuffix(".__init__")
    known = frozenset(inspect.signature(function).parameters) - {"self", "cls"}

    @functools.wraps(function)
    def checked(*values: P.args, **options: P.kwargs) -> R:
        check_keywords(caller, options, known)
        return function(*values, **options)

    return checked
