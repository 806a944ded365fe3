"""How the lines of a drawing look."""

import os
from typing import Literal, NamedTuple, get_args

from softcg import arguments
from softcg.errors import ArgumentError, ArgumentTypeError
from softcg.images.colors import Rgba, parse_color
from softcg.scene.material import check_width

Hidden = Literal["dropped", "dashed"]
HIDDEN: tuple[Hidden, ...] = get_args(Hidden)
LINE_WIDTH = 1.5


class Style(NamedTuple):
    line_color: Rgba
    line_width: float
    background: Rgba
    title: str | None


def check_style(line_color: object, line_width: object, background: object, title: object) -> Style:
    if not isinstance(title, str | None):
        raise ArgumentTypeError(f"title must be text, not {type(title).__name__}")
    if isinstance(background, os.PathLike) or (isinstance(background, str) and background == "environment"):
        raise ArgumentError(f"background must be a colour for a drawing, not {background!r}")
    return Style(
        parse_color("line_color", line_color),
        check_width("line_width", line_width),
        parse_color("background", "transparent" if background is None else background),
        title,
    )


def check_crease_angle(name: str, value: object) -> float | None:
    return None if value is None else arguments.number(name, value, 0, 180)
