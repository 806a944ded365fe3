"""sRGB, which people type and screens show, and linear light, in which lighting and filtering add up.

The formulas are those of IEC 61966-2-1. Their powers are taken by Newton's method, because `pow`
gives different bits on different CPUs.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softcg import arguments
from softcg.errors import ArgumentError

Color = str | float | Sequence[float] | NDArray[Any]
Rgba = tuple[float, float, float, float]


def parse_color(name: str, value: object) -> Rgba:
    """sRGB and alpha from 0 to 1, out of "#rrggbb[aa]", a CSS name, a grey level, or three or four floats."""
    if isinstance(value, str):
        return _named_color(name, value)
    channels = arguments.fractions(name, value)
    if channels.shape not in ((), (3,), (4,)):
        raise ArgumentError(f'{name} must be like "#ff8800", "red", (r, g, b) or (r, g, b, a), not {value!r}')
    red, green, blue, *alpha = (np.repeat(channels, 3) if channels.ndim == 0 else channels).tolist()
    return red, green, blue, alpha[0] if alpha else 1.0


@lru_cache(maxsize=256)
def _named_color(name: str, text: str) -> Rgba:
    from PIL import ImageColor

    if text.strip().lower() == "transparent":
        return 0.0, 0.0, 0.0, 0.0
    try:
        red, green, blue, *alpha = ImageColor.getrgb(text.strip())
    except ValueError as error:
        hint = arguments.suggestion(text, ImageColor.colormap)
        raise ArgumentError(f'{name} must be like "#ff8800" or "red", not {text!r}{hint}') from error
    return parse_color(name, np.array([red, green, blue, *alpha]) / 255)


def linear_from_srgb(srgb: ArrayLike) -> NDArray[np.float64]:
    values = np.asarray(srgb, np.float64)
    base = (np.maximum(values, 0.04) + 0.055) / 1.055
    square = base * base
    return np.where(values <= 0.04045, values / 12.92, square * _root(square, 5))  # 2.4 = 2 + 2/5


def srgb_from_linear(linear: ArrayLike) -> NDArray[np.float64]:
    values = np.asarray(linear, np.float64)
    third = _root(np.maximum(values, 0.003), 3)
    power = third * np.sqrt(np.sqrt(third))  # 1/2.4 = 1/3 + 1/12
    return np.where(values <= 0.0031308, values * 12.92, 1.055 * (power - 1) + 1)


@cache
def linear_levels(top: int) -> NDArray[np.float64]:
    """The linear value of each sRGB level from 0 to `top`. Looking up is far quicker than the formula."""
    return arguments.read_only(linear_from_srgb(np.arange(top + 1) / top))


@lru_cache(maxsize=4096)
def linear_color(color: Rgba) -> Rgba:
    """One colour in linear light. Alpha is linear already."""
    red, green, blue = linear_from_srgb(color[:3]).tolist()
    return red, green, blue, color[3]


def _root(values: NDArray[np.float64], degree: int) -> NDArray[np.float64]:
    """The third or the fifth root, for values from about 0.003 to 1."""
    root = np.sqrt(np.sqrt(values))
    for _ in range(7):
        square = root * root
        root = root + (values / (square if degree == 3 else square * square) - root) / degree
    return root
