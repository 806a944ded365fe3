"""Animated WebP: a RIFF file with a still picture's chunks in each frame. Colour is lossy, and alpha exact."""

import io
import struct
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from softcg.images.movies.timing import ticks_of_frame

QUALITY = 92

_IS_ANIMATED, _HAS_ALPHA = 0x02, 0x10
_DO_NOT_BLEND = b"\x02"  # or each frame would show through the clear parts of the next
_CLEAR_AND_LOOPING_FOREVER = bytes(6)


def write(file: BinaryIO, pictures: Iterable[NDArray[np.uint8]], size: tuple[int, int], fps: float) -> None:
    extent = _three_bytes(size[0] - 1, size[1] - 1)
    file.write(b"RIFF....WEBP")
    file.write(_chunk(b"VP8X", struct.pack("<I", _IS_ANIMATED | _HAS_ALPHA) + extent))
    file.write(_chunk(b"ANIM", _CLEAR_AND_LOOPING_FOREVER))
    for index, picture in enumerate(pictures):
        header = _three_bytes(0, 0) + extent + _three_bytes(ticks_of_frame(index, fps, 1000)) + _DO_NOT_BLEND
        file.write(_chunk(b"ANMF", header + b"".join(_picture_chunks(picture))))
    length = file.tell() - 8
    file.seek(4)
    file.write(struct.pack("<I", length))


def _picture_chunks(picture: NDArray[np.uint8]) -> Iterator[bytes]:
    from PIL import Image

    still = io.BytesIO()
    Image.fromarray(picture).save(still, "WEBP", quality=QUALITY, method=3)
    still.seek(len(b"RIFF....WEBP"))
    while header := still.read(8):
        kind, length = struct.unpack("<4sI", header)
        data = still.read(length + length % 2)
        if kind in (b"ALPH", b"VP8 "):
            yield header + data


def _chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack("<4sI", kind, len(data)) + data + bytes(len(data) % 2)


def _three_bytes(*numbers: int) -> bytes:
    return b"".join(number.to_bytes(3, "little") for number in numbers)
