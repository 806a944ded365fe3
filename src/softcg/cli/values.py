"""Typed text as the values that the library takes. The library's own checks judge them."""

import math
import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import click
import numpy as np

from softcg import arguments
from softcg.errors import ArgumentError, ArgumentTypeError
from softcg.images.colors import Rgba, parse_color
from softcg.settings import check_background

Command = TypeVar("Command", bound=Callable[..., Any])
Check = Callable[[str, Any], object]
Parse = Callable[[str], object]


class Checked(click.ParamType):  # type: ignore[type-arg]  # generic only in later releases
    """An option's type. `check(flag, value)` returns the value to use, or raises an error that names the flag."""

    def __init__(self, metavar: str, check: Check, parse: Parse | None = None) -> None:
        self.name = metavar
        self._check = check
        self._parse = parse or literal

    def get_metavar(self, param: click.Parameter, ctx: click.Context | None = None) -> str:
        return self.name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> object:
        flag = param.opts[-1] if param else self.name
        with as_misuse():
            return self._check(flag, self._parse(value) if isinstance(value, str) else value)


def flag_for(name: str) -> str:
    return "--" + name.replace("_", "-")


@contextmanager
def as_misuse(names: Collection[str] = ()) -> Iterator[None]:
    """The library's refusal of an argument becomes a mistake in the command line, with `names` spelt as flags."""

    def spelt(found: re.Match[str]) -> str:
        name = found["alone"] or found["set"]
        return f"{flag_for(name)} {found['value'] or ''}".strip() if name in names else found[0]

    try:
        yield
    except (ArgumentError, ArgumentTypeError) as error:
        pattern = r'(?:^|(?<=\bset )|(?<=\bof ))(?P<alone>\w+)(?= |$)|\b(?P<set>\w+)="(?P<value>\w+)"'
        raise click.UsageError(re.sub(pattern, spelt, str(error))) from error


def with_options(command: Command, options: Sequence[Callable[[Any], Any]]) -> Command:
    for option in reversed(options):
        command = option(command)
    return command


def one_of(options: Collection[object]) -> Checked:
    return Checked("|".join(map(str, options)), lambda flag, value: arguments.choice(flag, value, options))


def literal(text: str) -> object:
    """A number, a tuple from numbers between commas, or else the text itself."""
    try:
        numbers = tuple(_number(word) for word in text.split(","))
    except ValueError:
        return text
    return numbers if len(numbers) > 1 else numbers[0]


def color_literal(text: str) -> object:
    """The # may be left out, because it starts a comment in the shell."""
    return f"#{text}" if re.fullmatch(r"(?i)[0-9a-f]{6}|[0-9a-f]{8}", text) else literal(text)


def color(flag: str, value: Any) -> Rgba:
    """The library's advice for levels up to 255 is about arrays, which a shell does not have."""
    levels = value if isinstance(value, tuple) else (value,) * 3
    if len(levels) in (3, 4) and all(isinstance(each, int | float) for each in levels):
        if max(levels) > 1 and all(isinstance(each, int) and 0 <= each <= 255 for each in levels):
            fractions = ",".join(f"{each / 255:.3g}" for each in levels)
            raise ArgumentError(f"{flag} must lie from 0 to 1: write {bytes(levels).hex()} or {fractions}")
        for each in levels:
            arguments.number(f"each channel of {flag}", each, 0, 1)
    return parse_color(flag, value)


def background(flag: str, value: Any) -> object:
    """A colour, the path of a photo that can be read, or "environment"."""
    if not isinstance(value, str):
        return color(flag, value)
    checked = check_background(flag, value)
    return Path(value) if isinstance(checked, np.ndarray) else checked


def environment(flag: str, text: str) -> Path | str | None:
    if text in ("studio", "none"):
        return None if text == "none" else text
    if not os.path.isfile(text):  # noqa: PTH113 (Path.is_file can raise)
        hint = arguments.suggestion(text, ("studio", "none"))
        raise ArgumentError(f"{flag} must be studio, none or an image file, and there is no file {text!r}{hint}")
    return Path(text)


def joint_setting(flag: str, text: str) -> tuple[str, float]:
    name, _, amount = text.rpartition("=")
    value = literal(amount.removesuffix("deg"))
    if not name or not isinstance(value, int | float):
        raise ArgumentError(f"{flag} must be like elbow=0.5 or elbow=30deg, not {text!r}")
    checked = arguments.number(f"{flag} {name}", value)
    return name, math.radians(checked) if amount.endswith("deg") else checked


def picture_size(flag: str, text: str) -> tuple[int, int]:
    sides = text.lower().replace(",", "x").split("x")
    if len(sides) > 2 or not all(side.strip().isdecimal() for side in sides):
        raise ArgumentError(f"{flag} must be like 800x600, or one number for a square, not {text!r}")
    width, height = (arguments.integer(flag, _number(sides[end]), 1, arguments.MAX_PICTURE_SIDE) for end in (0, -1))
    return width, height


def _number(word: str) -> float:
    value = float(word)
    return int(value) if value.is_integer() else value


NAME_OR_INDEX = Checked("NAME|INDEX", lambda _, text: int(text) if text.isdecimal() else text, parse=str)
