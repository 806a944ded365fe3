"""Choosing the encoder for a file, and what each can hold."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.images.movies import gif, mp4, webp
from softcg.images.writing import MAX_WEBP_SIDE
from softcg.saving import replacing

Pictures = Iterable[NDArray[np.uint8]]


class Format(NamedTuple):
    write: Callable[[BinaryIO, Pictures, tuple[int, int], float], None]
    max_fps: float
    max_side: int


# Browsers show a frame of 10 ms or less for 100 ms, and GIF counts in tens.
FORMATS = {
    ".gif": Format(gif.write, max_fps=50, max_side=arguments.MAX_PICTURE_SIDE),
    ".webp": Format(webp.write, max_fps=90, max_side=MAX_WEBP_SIDE),
    ".mp4": Format(mp4.write, max_fps=240, max_side=8192),
}
LEAST_FPS = 0.01


def check_movie(path: Path, size: tuple[int, int], fps: object) -> Format:
    suffix = arguments.choice(f"the suffix of {path}", path.suffix.lower(), FORMATS)
    chosen = FORMATS[suffix]
    arguments.number(f"fps for {suffix}", fps, LEAST_FPS, chosen.max_fps)
    if max(size) > chosen.max_side:
        raise ArgumentError(f"size can be {chosen.max_side} pixels a side at most for {suffix}, not {max(size)}")
    if suffix == ".mp4":
        mp4.import_av()
    return chosen


def write_movie(path: Path, pictures: Pictures, size: tuple[int, int], fps: float) -> None:
    """pictures: RGBA, all of one `size`."""
    chosen = check_movie(path, size, fps)
    with replacing(path) as file:
        chosen.write(file, pictures, size, fps)
