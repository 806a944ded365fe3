"""Pictures in 256 colours, without bands and without flicker.

A colour that the palette lacks becomes a pattern of the two entries that lie on either side of it. The pattern
is fixed to the screen (ordered dithering), because error diffusion would crawl from frame to frame.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

PALETTE_SIZE = 256

_MOST_SAMPLES = 20_000
_BATCH_SIZE = 256  # small enough to stay in the cache, and for BLAS to start no threads
# A colour that has this share of the picture, such as the background, is kept exactly.
_LARGE_AREA = 0.02


def _bayer_thresholds(doublings: int) -> NDArray[Any]:
    order = np.zeros((1, 1))
    for _ in range(doublings):
        order = np.block([[4 * order, 4 * order + 2], [4 * order + 3, 4 * order + 1]])
    return np.asarray((order + 0.5) / order.size, np.float32)


_THRESHOLDS = _bayer_thresholds(3)


class Quantizer:
    """Keeps a palette for as long as it suits the pictures, so that what stands still does not change."""

    def __init__(self) -> None:
        self._palette = np.zeros((1, 3), np.float32)
        self._tolerance = -1.0

    def quantize(self, rgb: NDArray[np.uint8]) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
        """(height, width) indices, and the (n, 3) palette."""
        red, green, blue = np.moveaxis(rgb.astype(np.int32), 2, 0)
        keys, color_of_pixel, counts = np.unique(red << 16 | green << 8 | blue, return_inverse=True, return_counts=True)
        color_of_pixel = color_of_pixel.reshape(red.shape)  # NumPy 1 flattens it
        colors = (keys[:, None] >> np.array([16, 8, 0]) & 255).astype(np.float32)

        near = self._nearest_after_update(colors, counts)
        miss = colors - self._palette[near]
        far = _nearest(colors + 2 * miss, self._palette, other_than=near)
        step = self._palette[far] - self._palette[near]
        share_of_far = (miss * step).sum(axis=1) / np.maximum((step * step).sum(axis=1), 1)

        rows, columns = (np.arange(side) % len(_THRESHOLDS) for side in rgb.shape[:2])
        is_far = share_of_far[color_of_pixel] > _THRESHOLDS[rows][:, columns]
        return np.where(is_far, far[color_of_pixel], near[color_of_pixel]), self._palette.astype(np.uint8)

    def _nearest_after_update(self, colors: NDArray[Any], counts: NDArray[Any]) -> NDArray[np.uint8]:
        def error(near: NDArray[np.uint8]) -> float:
            squares = np.square(colors - self._palette[near]).sum(axis=1)
            return float(np.average(squares, weights=np.sqrt(counts)))

        near = _nearest(colors, self._palette)
        if error(near) > self._tolerance:
            self._palette = _palette_for(colors, counts)
            near = _nearest(colors, self._palette)
            self._tolerance = 2 * error(near)
        return near


def _palette_for(colors: NDArray[Any], counts: NDArray[Any]) -> NDArray[Any]:
    from PIL import Image

    if len(colors) <= PALETTE_SIZE:
        return colors
    exact = colors[counts >= _LARGE_AREA * counts.sum()]
    # By the square root of their areas, so that a small highlight still gets colours of its own.
    weights = np.cumsum(np.sqrt(counts))
    samples = colors[np.searchsorted(weights, np.linspace(0, weights[-1], _MOST_SAMPLES))]
    cut = Image.fromarray(samples[None].astype(np.uint8)).quantize(
        PALETTE_SIZE - len(exact), Image.Quantize.MAXCOVERAGE
    )
    palette = np.array(cut.getpalette(), np.float32).reshape(-1, 3)[: PALETTE_SIZE - len(exact)]
    for _ in range(3):  # Lloyd's algorithm: each entry moves to the middle of the colours that it serves
        near = _nearest(samples, palette)
        served = np.bincount(near, minlength=len(palette))[:, None]
        sums = np.column_stack([np.bincount(near, channel, len(palette)) for channel in samples.T])
        np.divide(sums, served, out=palette, where=served > 0, casting="same_kind")
    return np.concatenate([exact, np.rint(palette)])


def _nearest(colors: NDArray[Any], palette: NDArray[Any], other_than: NDArray[Any] | None = None) -> NDArray[np.uint8]:
    found = np.empty(len(colors), np.uint8)
    half_squares = np.square(palette).sum(axis=1) / 2
    for first in range(0, len(colors), _BATCH_SIZE):
        batch = slice(first, first + _BATCH_SIZE)
        closeness = colors[batch] @ palette.T - half_squares  # -|c - p|^2 / 2, but for a term that all p share
        if other_than is not None:
            closeness[np.arange(len(closeness)), other_than[batch]] = -np.inf
        found[batch] = closeness.argmax(axis=1)
    return found
