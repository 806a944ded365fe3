"""The outputs of a render: their types, their backgrounds, and how each is made fit to look at."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from softcg.images import previews


class Output(NamedTuple):
    dtype: DTypeLike
    channels: tuple[int, ...]
    background: float
    preview: Callable[[NDArray[Any], NDArray[np.bool_]], NDArray[Any]]  # to RGB from 0 to 1


OUTPUTS = {
    "color": Output(np.uint8, (4,), 0, previews.as_they_are),
    "radiance": Output(np.float32, (4,), 0, previews.as_they_are),
    "depth": Output(np.float32, (), 0, previews.near_as_light),
    "normal": Output(np.float32, (3,), 0, previews.directions),
    "position": Output(np.float64, (3,), np.nan, previews.stretched),
    "instance": Output(np.int32, (), 0, previews.labels),
    "triangle": Output(np.int32, (), -1, previews.labels),
    "barycentric": Output(np.float32, (3,), 0, previews.as_they_are),
    "uv": Output(np.float32, (2,), 0, previews.wrapped),
    "albedo": Output(np.float32, (3,), 0, previews.as_they_are),
    "object_coordinates": Output(np.float32, (3,), np.nan, previews.stretched),
}
# These are shaded and antialiased. The rest are AOVs, from one point at the pixel's centre.
SHADED = frozenset(("color", "radiance"))

ATTRIBUTE = Output(np.float32, (), 0, previews.stretched)
