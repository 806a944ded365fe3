"""Typed text as the values that the library takes. The library's own checks judge them."""

import re
from collections.abc import Callable, Collection
from typing import Any

import click

from softcg import arguments
from softcg.errors import ArgumentError, ArgumentTypeError

Check = Callable[[str, Any], object]
Parse = Callable[[str], object]


class Checked(click.ParamType[object]):
    """An option's type. `check(flag, value)` returns the value to use, or raises an error that names the flag."""

    def __init__(self, metavar: str, check: Check, parse: Parse | None = None) -> None:
        self.name = metavar
        self._check = check
        self._parse = parse or literal

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> object:
        flag = param.opts[-1] if param else self.name
        try:
            return self._check(flag, self._parse(value) if isinstance(value, str) else value)
        except (ArgumentError, ArgumentTypeError) as error:
            raise click.UsageError(str(error), ctx) from error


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


def direction_literal(text: str) -> object:
    return {"-x": (-1, 0, 0), "-y": (0, -1, 0), "-z": (0, 0, -1)}.get(text) or literal(text)


def picture_size(flag: str, text: str) -> tuple[int, int]:
    sides = text.lower().replace(",", "x").split("x")
    if len(sides) > 2 or not all(side.strip().isdecimal() for side in sides):
        raise ArgumentError(f"{flag} must be like 800x600, or one number for a square, not {text!r}")
    width, height = (arguments.integer(flag, _number(sides[end]), 1, arguments.MAX_PICTURE_SIDE) for end in (0, -1))
    return width, height


def _number(word: str) -> float:
    value = float(word)
    return int(value) if value.is_integer() else value
