"""The four corners that cover the fragments of a point, a line or an image (sections 3.3, 3.4, 3.6.4 and 3.7)."""

import numpy as np
from numpy.typing import NDArray

from softcg.gl.pipeline.clipping import ACROSS, ALONG, WEIGHTS, Polygon, X, Y, Z
from softcg.gl.pipeline.layout import WIDEST
from softcg.kernel.compiler import inline
from softcg.kernel.spans import Record
from softcg.raster.transform import SUBPIXELS

Corner = NDArray[np.float64]

# Counter-clockwise from the lower left.
RIGHTWARD, UPWARD = (-1.0, 1.0, 1.0, -1.0), (-1.0, -1.0, 1.0, 1.0)


@inline
def snapped(place: float) -> float:
    return float(np.floor(place * SUBPIXELS + 0.5) / SUBPIXELS)


@inline
def half_width(width: float, is_smooth: bool) -> float:
    """Without smoothing, widths are whole pixels."""
    width = min(width, WIDEST) if width > 1 else 1.0
    return float(width if is_smooth else np.floor(width + 0.5)) / 2


@inline
def outline_point(point: Corner, half: float, is_smooth: bool, out: Polygon) -> None:
    """A smooth point fades over a pixel, half of it beyond its radius."""
    reach = half + 0.5 if is_smooth else half
    for corner in range(4):
        _between(point, point, 0.0, out[corner])
        out[corner, ALONG], out[corner, ACROSS] = RIGHTWARD[corner] * reach, UPWARD[corner] * reach
        out[corner, X] = snapped(point[X]) + out[corner, ALONG]
        out[corner, Y] = snapped(point[Y]) + out[corner, ACROSS]
        if not is_smooth:  # a centre on a pixel's border belongs to the pixel above and to the right
            out[corner, X], out[corner, Y] = np.floor(out[corner, X] + 0.5), np.floor(out[corner, Y] + 0.5)


@inline
def outline_smooth_line(start: Corner, end: Corner, half: float, out: Polygon) -> float:
    """Returns its length, or 0 if it has none."""
    dx, dy = end[X] - start[X], end[Y] - start[Y]
    length = np.sqrt(dx * dx + dy * dy)
    for corner in range(4):
        along, across = length / 2 + RIGHTWARD[corner] * (length + 1) / 2, UPWARD[corner] * (half + 0.5)
        _between(start, end, along / length, out[corner])
        out[corner, X] -= dy / length * across
        out[corner, Y] += dx / length * across
        out[corner, ALONG], out[corner, ACROSS] = along, across
    return float(length) if length > 0 else 0.0


@inline
def outline_line(start: Corner, end: Corner, half: float, out: Polygon) -> float:
    """A parallelogram with one fragment in each column, or row, that the diamond-exit rule gives. Returns how many."""
    major = X if abs(snapped(end[X]) - snapped(start[X])) >= abs(snapped(end[Y]) - snapped(start[Y])) else Y
    minor = X + Y - major
    u, v = snapped(start[major]), snapped(start[minor])
    du, dv = snapped(end[major]) - u, snapped(end[minor]) - v
    first, last = _border(u, v, du > 0), _border(u + du, v + dv, du > 0)
    count = (last - first) * np.sign(du)
    for corner in range(4):
        border = last if RIGHTWARD[corner] > 0 else first
        _between(start, end, (border - u) / du, out[corner])
        out[corner, major], out[corner, minor] = border, v + dv * (border - u) / du + UPWARD[corner] * half
        out[corner, ALONG], out[corner, ACROSS] = abs(border - first), 0.0
    return float(count) if count > 0 else 0.0


@inline
def _border(u: float, v: float, is_forward: bool) -> float:
    """The border before the first pixel whose diamond a line from (u, v) on leaves."""
    pixel = np.floor(u)
    past_centre = (u - pixel - 0.5) * (1 if is_forward else -1)
    is_yet_to_leave = past_centre <= 0 or past_centre + abs(v - np.floor(v) - 0.5) < 0.5
    return float(pixel if is_yet_to_leave == is_forward else pixel + 1)


@inline
def outline_image(image: Record, width: int, height: int, out: Polygon) -> None:
    """Cut to the window."""
    for corner in range(4):
        for axis in range(2):
            is_far = (UPWARD[corner] if axis else RIGHTWARD[corner]) > 0
            origin, zoom = image.corner[axis], image.zoom[axis]
            place = origin + zoom * (image.height if axis else image.width) * is_far
            place = min(place, float(height if axis else width)) if place > 0 else 0.0
            out[corner, X + axis], out[corner, ALONG + axis] = place, (place - origin) / zoom
        out[corner, Z] = image.corner[2]
        out[corner, WEIGHTS], out[corner, WEIGHTS + 1], out[corner, WEIGHTS + 2] = 1.0, 0.0, 0.0


@inline
def _between(start: Corner, end: Corner, fraction: float, out: Corner) -> None:
    for column in range(ALONG):
        out[column] = start[column] + (end[column] - start[column]) * fraction if fraction else start[column]
