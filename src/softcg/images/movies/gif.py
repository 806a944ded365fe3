"""GIF89a. Pillow compresses the frames; its own animation writer would keep them all in memory."""

import struct
from collections.abc import Iterable
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from softcg.images.movies.palettes import Quantizer
from softcg.images.movies.timing import ticks_of_frame
from softcg.images.writing import on_white

_LOOP_FOREVER = b"!\xff\x0bNETSCAPE2.0\x03\x01\x00\x00\x00"
_EIGHT_BITS_A_CHANNEL = 0x70
_LEAVE_IN_PLACE = 1


def write(file: BinaryIO, pictures: Iterable[NDArray[np.uint8]], size: tuple[int, int], fps: float) -> None:
    """A GIF's pixel is clear or opaque, which would make every outline ragged. So pictures are laid on white."""
    from PIL import GifImagePlugin, Image

    file.write(b"GIF89a" + struct.pack("<HHBBB", *size, _EIGHT_BITS_A_CHANNEL, 0, 0) + _LOOP_FOREVER)
    quantizer = Quantizer()
    previous = None
    for index, picture in enumerate(pictures):
        rgb = on_white(picture)
        indices, palette = quantizer.quantize(rgb)
        shown = palette.take(indices, axis=0)
        rows, columns = _changed_box(shown, previous)
        patch = Image.fromarray(indices[rows, columns])
        patch.putpalette(palette.tobytes())
        options = {"duration": 10 * ticks_of_frame(index, fps, 100), "disposal": _LEAVE_IN_PLACE}
        file.writelines(GifImagePlugin.getdata(patch, (columns.start, rows.start), include_color_table=True, **options))
        previous = shown
    file.write(b";")


def _changed_box(picture: NDArray[np.uint8], previous: NDArray[np.uint8] | None) -> tuple[slice, slice]:
    """The rows and columns to draw again: at least one pixel, because a frame cannot be empty."""
    if previous is None:
        return slice(0, None), slice(0, None)
    changed = picture != previous
    rows, columns = np.flatnonzero(changed.any(axis=(1, 2))), np.flatnonzero(changed.any(axis=0).any(axis=1))
    if not len(rows):
        return slice(0, 1), slice(0, 1)
    return slice(int(rows[0]), rows[-1] + 1), slice(int(columns[0]), columns[-1] + 1)
