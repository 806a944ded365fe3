"""What turns decoded (count, stride) bytes into the numbers that accessors expect."""

from collections.abc import Callable, Container
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Filter(NamedTuple):
    undo: Callable[[NDArray[np.uint8]], NDArray[Any]]
    strides: Container[int]


def _octahedral(elements: NDArray[np.uint8]) -> NDArray[Any]:
    """A unit vector from a point on an octahedron, whose lower half is folded out around the upper."""
    stored = elements.view(f"<i{elements.shape[1] // 4}")
    one = np.maximum(stored[:, 2], 1).astype(np.float32)
    x, y = stored[:, 0] / one, stored[:, 1] / one
    z = 1 - np.abs(x) - np.abs(y)
    fold = np.minimum(z, 0)
    x, y = x - np.copysign(fold, x), y - np.copysign(fold, y)
    scale = np.iinfo(stored.dtype).max / np.sqrt(x * x + y * y + z * z)
    for axis, values in enumerate((x, y, z)):
        stored[:, axis] = np.rint(values * scale)
    return stored


def _quaternion(elements: NDArray[np.uint8]) -> NDArray[Any]:
    """The three smaller components, times the square root of 2. The fourth number says which is left out."""
    stored = elements.view("<i2")
    x, y, z = stored[:, :3].T / ((stored[:, 3] | 3) * np.sqrt(2))
    largest = np.sqrt(np.maximum(1 - x * x - y * y - z * z, 0))
    places = (stored[:, 3:] + np.arange(4)) & 3
    np.put_along_axis(stored, places, np.rint(np.column_stack([largest, x, y, z]).clip(-1, 1) * 32767), axis=1)
    return stored


def _exponential(elements: NDArray[np.uint8]) -> NDArray[Any]:
    """A float from 8 bits of exponent above 24 of mantissa, both signed."""
    stored = elements.view("<i4")
    with np.errstate(over="ignore"):
        return np.asarray(np.ldexp((stored << 8 >> 8).astype(np.float32), stored >> 24), "<f4")


def _color(elements: NDArray[np.uint8]) -> NDArray[Any]:
    """RGBA from YCoCg and alpha. The highest bit that is set in alpha marks how many bits are in use."""
    size = elements.shape[1] // 4
    unsigned, signed = elements.view(f"<u{size}"), elements.view(f"<i{size}")
    luma, marked = unsigned[:, 0].astype(np.int32), unsigned[:, 3].astype(np.int32)
    orange, green = signed[:, 1], signed[:, 2]
    full = (1 << np.frexp(marked | 1)[1]) - 1
    alpha = marked & full >> 1
    rgba = np.column_stack([luma + orange - green, luma + green, luma - orange - green, alpha << 1 | alpha & 1])
    unsigned[:] = np.rint((rgba / full[:, None]).clip(0, 1) * np.iinfo(unsigned.dtype).max)
    return unsigned


_ANY_STRIDE = range(4, 257, 4)

FILTERS = {
    "NONE": Filter(lambda elements: elements, _ANY_STRIDE),
    "OCTAHEDRAL": Filter(_octahedral, (4, 8)),
    "QUATERNION": Filter(_quaternion, (8,)),
    "EXPONENTIAL": Filter(_exponential, _ANY_STRIDE),
    "COLOR": Filter(_color, (4, 8)),
}
