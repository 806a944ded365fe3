"""Taking the channels of RGBA pixels apart, and making new images from them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.images.reading import Pixels

# A height map does not say how high its white is. Two texels show grain without making a photo's noise glitter.
HEIGHT_IN_TEXELS = 2.0


def has_alpha(pixels: Pixels) -> bool:
    return bool(pixels[..., 3].min() < np.iinfo(pixels.dtype).max)


def channel(pixels: Pixels, index: int | None) -> NDArray[Any]:
    """One channel, or for None the mean of red, green and blue."""
    if index is not None:
        return pixels[..., index]
    total = pixels[..., 0].astype(np.uint32) + pixels[..., 1] + pixels[..., 2]
    return np.asarray((total + 1) // 3, pixels.dtype)


def pack(planes: Sequence[NDArray[Any] | None]) -> Pixels:
    """Four channels as one image of the size of the largest. None is a full channel."""
    given = [plane for plane in planes if plane is not None]
    height, width = max(given, key=np.size).shape
    dtype = np.result_type(*given)
    full = np.iinfo(dtype).max
    pixels = np.full((height, width, 4), full, dtype)
    for index, plane in enumerate(planes):
        if plane is not None:
            rows, columns = _nearest(plane.shape[0], height), _nearest(plane.shape[1], width)
            pixels[..., index] = plane[rows][:, columns]
            pixels[..., index] *= full // np.iinfo(plane.dtype).max
    return pixels


def looks_like_normals(pixels: Pixels) -> bool:
    """Normals in tangent space mostly point along +Z, which is the colour (0.5, 0.5, 1)."""
    sample = pixels[:: 1 + len(pixels) // 256, :: 1 + pixels.shape[1] // 256, :3].reshape(-1, 3)
    sample = sample[sample.any(axis=1)]  # bakers leave the unused parts of an atlas black
    if not len(sample):
        return False
    red, green, blue = np.median(sample, axis=0) / np.iinfo(pixels.dtype).max
    return bool(abs(red - 0.5) < 0.2 and abs(green - 0.5) < 0.2 and blue > max(red, green) + 0.15)


def normal_map(heights: NDArray[Any], repeats: bool) -> Pixels:
    """The normals of a height map, with green up, by central differences."""
    padded = np.pad(heights, 1, "wrap" if repeats else "edge").astype(np.float32)
    padded *= HEIGHT_IN_TEXELS / (2 * np.iinfo(heights.dtype).max)
    x = padded[1:-1, :-2] - padded[1:-1, 2:]
    y = padded[2:, 1:-1] - padded[:-2, 1:-1]  # rows run down
    length = np.sqrt(x * x + y * y + 1)
    red, green, blue = (np.rint(127.5 + 127.5 * each / length).astype(np.uint8) for each in (x, y, 1))
    return pack([red, green, blue, None])


def _nearest(old: int, new: int) -> NDArray[np.intp]:
    """For each of `new` texels, the one of `old` that holds its centre."""
    return (2 * np.arange(new) + 1) * old // (2 * new)
