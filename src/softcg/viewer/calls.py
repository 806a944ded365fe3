"""What a page asks of Python, and what it gets back, whether over HTTP or through a notebook."""

import io
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from softcg import arguments
from softcg.errors import ArgumentError, Error, SoftcgWarning

MAX_FRAME_SIDE = 4096
MAX_FRAME_PIXELS = 3840 * 2160

Json = dict[str, Any]


class Reply(NamedTuple):
    data: Json
    picture: bytes = b""  # from `lossless` or `quick`


Call = Callable[[Json], Reply]


def answer(work: Callable[[], Reply]) -> Reply:
    """The reply with its warnings, or else the reason why there is none, as the page's `call` expects them."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", SoftcgWarning)
        try:
            data, picture = work()
        except Error as error:
            return Reply({"error": str(error)})
        except MemoryError:
            return Reply({"error": "out of memory: try a smaller window or a smaller model"})
    return Reply({"data": data, "warnings": list(dict.fromkeys(str(each.message) for each in caught))}, picture)


def frame_size(value: object) -> tuple[int, int]:
    """(width, height) as a page asked for it, if that is not too much."""
    width, height = arguments.picture_size(value)
    if max(width, height) > MAX_FRAME_SIDE or width * height > MAX_FRAME_PIXELS:
        raise ArgumentError(
            f"size is {width}x{height}, and a page may ask for at most {MAX_FRAME_SIDE} pixels a side "
            f"and {MAX_FRAME_PIXELS:,} in all"
        )
    return width, height


def lossless(rgba: NDArray[np.uint8]) -> bytes:
    """A PNG, packed for speed."""
    file = io.BytesIO()
    Image.fromarray(rgba).save(file, "PNG", compress_level=1)
    return file.getvalue()


def quick(rgba: NDArray[np.uint8]) -> bytes:
    """A JPEG, for pictures in motion. Alpha is ignored, so render over a background."""
    height, width = rgba.shape[:2]
    file = io.BytesIO()
    # As RGBX, the encoder reads the array where it lies.
    Image.frombuffer("RGBX", (width, height), np.ascontiguousarray(rgba), "raw", "RGBX", 0, 1).save(
        file, "JPEG", quality=88
    )
    return file.getvalue()
