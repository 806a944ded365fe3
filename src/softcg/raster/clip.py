"""Clip: cut triangles and lines to the near and far planes and the guard band, before the division by w.

Triangles go by Sutherland and Hodgman (1974), and lines by Liang and Barsky (1984). What is left of a line is then
widened into a rectangle on the screen. A point is a line of no length. Both are called strokes.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.kernel.arithmetic import lane, maximum, minimum, mix, sqrt, to_doubles, where
from softcg.kernel.compiler import formula, inline
from softcg.kernel.lanes import LANES, Floats, Mask, Vec3
from softcg.kernel.memory import load
from softcg.raster.transform import GUARD_HIGH, GUARD_LOW, ClipPoint, ClipTriangle, Screen, snap, to_pixels
from softcg.shading.view import MOST_LIFT, WIDEST_STROKE, Projection, point_widths

PLANES = 6

# The rows of a polygon, which has a column for each corner. `cut` interpolates the first four, whatever they hold.
# OUTLINED belongs to the edge from a corner to the next, for those who draw edges.
X, Y, W, DEPTH, INSIDE_BY, OUTLINED, ROWS = range(7)
POLYGONS_SHAPE = (2, ROWS, LANES)  # before and after a cut


@inline
def distance_inside(plane: int, x: Any, y: Any, w: Any, depth: Any, view: Projection, inset: float) -> Any:
    """Positive on the side of a plane that is kept. It serves both numbers and lanes."""
    # The near plane comes last, so that no rounding in a later cut can leave a corner behind the eye.
    if plane == PLANES - 1:
        return depth - view.near
    if plane == PLANES - 2:
        return view.far - depth
    across = x if plane < 2 else y
    return across - w * (GUARD_LOW + inset) if plane & 1 else w * (GUARD_HIGH - inset) - across


@inline
def clip_triangle(
    view: Projection, corners: ClipTriangle, which: int, polygons: NDArray[np.float64]
) -> tuple[ClipPoint, int]:
    """What is left of the triangle in lane `which`: a convex polygon with a corner in each lane, and their count."""
    for corner in range(3):
        for field in range(4):
            polygons[0, field, corner] = lane(corners[corner][field], which)
    polygon, spare, count = polygons[0], polygons[1], 3
    for plane in range(PLANES):
        is_inside = True
        for corner in range(count):
            x, y, w, depth = polygon[X, corner], polygon[Y, corner], polygon[W, corner], polygon[DEPTH, corner]
            polygon[INSIDE_BY, corner] = distance_inside(plane, x, y, w, depth, view, 0.0)
            is_inside &= polygon[INSIDE_BY, corner] >= 0
        if not is_inside:
            polygon, spare, count = spare, polygon, cut(polygon, count, True, False, spare)
    return ClipPoint(load(polygon[X], 0), load(polygon[Y], 0), load(polygon[W], 0), load(polygon[DEPTH], 0)), count


@inline
def cut(polygon: NDArray[np.float64], count: int, is_closed: bool, outlines_cut: bool, out: NDArray[np.float64]) -> int:
    """Keep what lies inside one plane, and return its count of corners. OpenGL's primitives are cut here too."""
    # A convex polygon gains one corner a cut at most. The limit is for one that rounding has bent.
    kept, room = 0, out.shape[1]
    for here in range(count):
        there = here + 1 if here + 1 < count else 0
        here_by, there_by = polygon[INSIDE_BY, here], polygon[INSIDE_BY, there]
        if here_by >= 0 and kept < room:
            for row in range(ROWS):
                out[row, kept] = polygon[row, here]
            kept += 1
        if (here_by >= 0) != (there_by >= 0) and (is_closed or there > 0) and kept < room:
            # Always from the inside out, so that the triangle across this edge gets the very same point.
            inner, outer = (here, there) if here_by >= 0 else (there, here)
            fraction = (here_by if here_by >= 0 else -there_by) / (here_by - there_by)
            for row in range(INSIDE_BY):
                start = polygon[row, inner]
                out[row, kept] = start + (polygon[row, outer] - start) * fraction
            out[OUTLINED, kept] = outlines_cut if here_by >= 0 else polygon[OUTLINED, here]
            kept += 1
    return kept


Rectangle = tuple[Screen, Screen, Screen, Screen]


@inline
def widen_line(
    view: Projection, start: ClipPoint, end: ClipPoint, width: float, extent: float
) -> tuple[Rectangle, Mask]:
    """The corners of the rectangle in order, and whether any of the line is left after clipping.

    A point may have an `extent`: see `point_widths`.
    """
    inset = WIDEST_STROKE if extent else width
    # Each plane shortens the range of the line's parameter.
    first, last = to_doubles(0.0), to_doubles(1.0)
    for plane in range(PLANES):
        start_by = distance_inside(plane, start.x, start.y, start.w, start.depth, view, inset)
        end_by = distance_inside(plane, end.x, end.y, end.w, end.depth, view, inset)
        first, last = _shortened(first, last, start_by, end_by)
    a, b = to_pixels(view, _along(start, end, first)), to_pixels(view, _along(start, end, last))

    scale, offset = stroke_lift(view, width)
    return _rectangle(a, b, point_widths(width, extent, start.w) * 0.5, scale, offset), first <= last


@inline
def stroke_lift(view: Projection, width: float) -> tuple[float, float]:
    """The factor and the term by which a stroke's reversed Z is brought forward."""
    lift = min(width, MOST_LIFT) / min(view.fx, view.fy)
    return 1.0 + lift * view.perspective, -lift * view.reversed_z_slope


@formula
def _shortened(first: Floats, last: Floats, start_by: Floats, end_by: Floats) -> tuple[Floats, Floats]:
    crossing = start_by / (start_by - end_by)
    first = where(start_by < 0.0, maximum(crossing, first), first)
    last = where(end_by < 0.0, minimum(crossing, last), last)
    return first, where((start_by < 0.0) & (end_by < 0.0), -1.0, last)


@formula
def _along(start: ClipPoint, end: ClipPoint, fraction: Floats) -> ClipPoint:
    return ClipPoint(*(mix(a, b, fraction) for a, b in zip(start, end, strict=True)))


@formula
def _rectangle(a: Vec3, b: Vec3, half_width: Floats, scale: float, offset: float) -> Rectangle:
    """The ends are square and reach half the width further, which closes the joints of a polyline."""
    dx, dy = b.x - a.x, b.y - a.y
    length = sqrt(dx * dx + dy * dy)
    dx = where(length > 1e-6, dx / length, 1.0) * half_width
    dy = where(length > 1e-6, dy / length, 0.0) * half_width

    def corner(end: Vec3, ahead: int, aside: int) -> Screen:
        return snap(Vec3(end.x + dx * ahead - dy * aside, end.y + dy * ahead + dx * aside, end.z * scale + offset))

    return corner(a, -1, -1), corner(b, 1, -1), corner(b, 1, 1), corner(a, -1, 1)
