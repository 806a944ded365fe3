"""The run-length coding of Radiance images."""

import numpy as np
from numpy.typing import NDArray

from softcg.kernel.compiler import inline, kernel


@kernel
def decode_scanlines(data: NDArray[np.uint8], out: NDArray[np.uint8]) -> int:
    """Fill (height, width, 4), and return how many rows were whole."""
    height, width, _ = out.shape
    at = 0
    for row in range(height):
        if at + 4 > len(data):
            return row
        if data[at] == 2 and data[at + 1] == 2 and data[at + 2] * 256 + data[at + 3] == width:
            at += 4
            for channel in range(4):
                at = _decode_channel(data, at, out[row], channel)
                if at < 0:
                    return row
        elif at + 4 * width <= len(data):  # stored as it is
            for index in range(4 * width):
                out[row, index >> 2, index & 3] = data[at + index]
            at += 4 * width
        else:
            return row
    return int(height)


@inline
def _decode_channel(data: NDArray[np.uint8], at: int, row: NDArray[np.uint8], channel: int) -> int:
    """Returns where the next one starts, or -1."""
    column = 0
    while column < len(row):
        if at >= len(data):
            return -1
        is_run = data[at] > 128
        count = np.int64(data[at]) - (128 if is_run else 0)
        stored = 1 if is_run else int(count)
        if count == 0 or column + count > len(row) or at + 1 + stored > len(data):
            return -1
        for index in range(count):
            row[column + index, channel] = data[at + 1 + (0 if is_run else index)]
        column += int(count)
        at += 1 + stored
    return at
