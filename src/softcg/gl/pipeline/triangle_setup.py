"""Stage 4: make triangles of points, lines, polygons and images, and hand them to the rasteriser's bins.

Each convex shape on the screen is one piece, with one set of plane equations, however many triangles it takes.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.gl import constants as c
from softcg.gl.pipeline import layout
from softcg.gl.pipeline.clipping import (
    ACROSS,
    ALONG,
    COLUMNS,
    EDGE,
    MOST_CORNERS,
    WEIGHTS,
    Polygon,
    X,
    Y,
    Z,
    clip_and_cull,
    color_source,
    slopes,
    widest_triangle,
)
from softcg.gl.pipeline.fragment_operations import features_of
from softcg.gl.pipeline.layout import FACE, FLAGS, RECTANGLE, RESTARTS, SHAPE, TRIANGLE, WIDEST, DrawBatch, Geometry
from softcg.gl.pipeline.texels import FARTHEST
from softcg.glsl import abi
from softcg.kernel.arithmetic import lane_bits, lane_index, to_ints, where
from softcg.kernel.compiler import formula, inline, kernel
from softcg.kernel.lanes import LANES, Ints, Vec3
from softcg.kernel.memory import claim, load_vector
from softcg.kernel.spans import Record
from softcg.raster.bin import Bins, ScreenTriangle, allocate, bin_triangles, cull_triangles, start_slice
from softcg.raster.transform import SUBPIXELS, snap
from softcg.renderscene.tables import BACK, FRONT

# The four corners that cover the fragments of a point, a line or an image (sections 3.3, 3.4, 3.6.4 and 3.7).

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
def outline_point(point: Corner, reach: float, is_in_pixels: bool, out: Polygon) -> None:
    for corner in range(4):
        _between(point, point, 0.0, out[corner])
        out[corner, ALONG], out[corner, ACROSS] = RIGHTWARD[corner] * reach, UPWARD[corner] * reach
        out[corner, X] = snapped(point[X]) + out[corner, ALONG]
        out[corner, Y] = snapped(point[Y]) + out[corner, ACROSS]
        if is_in_pixels:  # a centre on a pixel's border belongs to the pixel above and to the right
            out[corner, X], out[corner, Y] = np.floor(out[corner, X] + 0.5), np.floor(out[corner, Y] + 0.5)


@inline
def outline_smooth_line(start: Corner, end: Corner, half: float, margin: float, out: Polygon) -> float:
    """A rectangle, with a margin to fade in. Returns its length, or 0 if it has none."""
    dx, dy = end[X] - start[X], end[Y] - start[Y]
    length = np.sqrt(dx * dx + dy * dy)
    for corner in range(4):
        along, across = length / 2 + RIGHTWARD[corner] * (length / 2 + margin), UPWARD[corner] * (half + margin)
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


PIECES, WAITING = 2, 3  # after the rasteriser's own counters
# Depth keeps its true plane when corners are snapped, unless an edge-on sliver would run wild.
MOST_DEPTH_CORRECTION = 2.0**-14


class Scratch(NamedTuple):
    polygons: NDArray[np.float64]
    waiting: NDArray[np.float64]  # triangles on their way to the bins: x, y and z of each corner, then the piece
    cursors: NDArray[np.int64]


def scratch() -> Scratch:
    return Scratch(np.zeros((2, MOST_CORNERS, COLUMNS)), np.zeros((10, 4 * LANES)), np.zeros(16, np.int64))


@kernel
def bin_primitives(
    batch: DrawBatch,
    geometry: Geometry,
    total: int,
    surface: layout.Surface,
    bins: Bins,
    pieces: NDArray[Any],
    next_slice: NDArray[np.int64],
    own: Scratch,
) -> None:
    slices, primitives, cursors = len(bins.first_entry), geometry.primitives, own.cursors
    polygon, outline = own.polygons[0], own.polygons[1]
    while True:
        slice_index = claim(next_slice, 0, 1)
        if slice_index >= slices:
            return
        start_slice(bins, slice_index, cursors)
        cursors[PIECES] = cursors[WAITING] = 0
        start = _at_a_restart(batch, primitives, total * slice_index // slices, total)
        end = _at_a_restart(batch, primitives, total * (slice_index + 1) // slices, total)
        known, features, stipple = (-1, -1), 0, 0.0
        is_sampled = surface.sample_pattern[0, 0] != 0  # and not at the centres
        for index in range(start, end):
            primitive = primitives[index]
            state = batch.states[primitive[layout.STATE]]
            if (primitive[layout.STATE], primitive[layout.SHADERS]) != known:
                known = int(primitive[layout.STATE]), int(primitive[layout.SHADERS])
                features = features_of(batch, state, known[1], surface)
            if primitive[FLAGS] & RESTARTS:
                stipple = 0.0
            count, mode, is_back = clip_and_cull(geometry, state, primitive, polygon, outline)
            count = 0 if state.rasterizer_discard or state.is_skipped else count

            # Outlines start with the edge that ends at the first corner, so that a stipple runs on around a polygon.
            for part in range(count if primitive[SHAPE] == TRIANGLE and mode != c.GL_FILL else min(count, 1)):
                first, second = (part - 1) % count if primitive[SHAPE] == TRIANGLE else 0, 1
                if primitive[SHAPE] == TRIANGLE and mode != c.GL_FILL:
                    second = part
                    if not polygon[first, EDGE]:
                        continue
                place = allocate(bins.used, cursors, PIECES, len(pieces))
                piece = pieces[place]
                piece.primitive, piece.layer = index, _layer(batch, geometry, primitive, surface)
                _describe(piece, batch, geometry.shaded, state, primitive, is_back, features)
                shape, corners = outline, 4
                if primitive[SHAPE] == RECTANGLE:
                    _image(piece, batch.images[primitive[1]], primitive, geometry, surface, outline)
                elif mode == c.GL_FILL:
                    shape, corners = polygon, count
                    piece.features |= layout.SHAPED if state.polygon_stipple else 0
                elif mode == c.GL_POINT:
                    size = _point_size(batch, geometry, state, primitive, polygon[first])
                    _point(piece, state, size, primitive[SHAPE] == layout.POINT, is_sampled, polygon[first], outline)
                else:
                    piece.stipple = stipple
                    length = _line(piece, state, is_sampled, polygon[first], polygon[second], outline)
                    stipple, corners = (stipple + length) % (16 * state.line_stipple_repeat), 4 if length else 0
                _add_triangles(piece, place, shape, corners, own)

            if cursors[WAITING] >= LANES or index + 1 == end:
                for at in range(0, cursors[WAITING], LANES):
                    triangles, ids = _load_waiting(own.waiting, at)
                    live = lane_index() < cursors[WAITING] - at
                    kept = lane_bits(live & (cull_triangles(bins, triangles, FRONT | BACK) >= 0))
                    if kept:
                        bin_triangles(bins, slice_index, cursors, triangles, where(live, ids, 0), kept)
                cursors[WAITING] = 0


@inline
def _at_a_restart(batch: DrawBatch, primitives: NDArray[np.int32], index: int, total: int) -> int:
    """A slice cannot start where a stipple is under way."""
    while 0 < index < total and not primitives[index, FLAGS] & RESTARTS:
        if not batch.states[primitives[index, layout.STATE]].line_stipple:
            break
        index += 1
    return index


@inline
def _describe(
    piece: Record,
    batch: DrawBatch,
    shaded: NDArray[np.float32],
    state: Record,
    primitive: NDArray[np.int32],
    is_back: bool,
    features: int,
) -> None:
    piece.color_group, sources = color_source(batch, state, primitive, is_back)
    for corner in range(3):
        piece.color_vertices[corner] = sources[corner]
        piece.vertices[corner] = primitive[0 if primitive[SHAPE] == RECTANGLE else corner]
    colors, (first, second, third) = shaded[piece.color_group], sources
    for channel in range(0 if features & layout.PROGRAMMED else 4):
        is_varied = (colors[first, channel] != colors[second, channel]) | (
            colors[first, channel] != colors[third, channel]
        )
        features |= layout.VARIED if is_varied else 0
    piece.state, piece.shaders = primitive[layout.STATE], primitive[layout.SHADERS]
    piece.features, piece.kind, piece.is_back = features, FACE, is_back


@inline
def _layer(batch: DrawBatch, geometry: Geometry, primitive: NDArray[np.int32], surface: layout.Surface) -> int:
    if surface.layers == 1 or primitive[layout.SHADERS] < 0:
        return 0
    if not layout.program_at(batch.shaders[primitive[layout.SHADERS], layout.PROGRAM_ADDRESS]).writes_layer:
        return 0
    layer = np.float32(geometry.shaded[layout.SPECIAL, primitive[layout.PROVOKING], abi.LAYER]).view(np.int32)
    return int(layer) if 0 <= layer < surface.layers else 0


@inline
def _point_size(batch: DrawBatch, geometry: Geometry, state: Record, primitive: Any, point: Corner) -> float:
    if primitive[layout.SHADERS] >= 0:
        program = layout.program_at(batch.shaders[primitive[layout.SHADERS], layout.PROGRAM_ADDRESS])
        if state.program_point_size and program.writes_point_size:
            corner = 0 if point[WEIGHTS] else 1 if point[WEIGHTS + 1] else 2
            return float(geometry.shaded[layout.SPECIAL, primitive[corner], abi.POINT_SIZE])
        if program.vertex[0]:
            return float(state.point_size)
    eye, terms = geometry.shaded[layout.EYE, primitive[0]], state.point_distance_attenuation
    squared = eye[0] * eye[0] + eye[1] * eye[1] + eye[2] * eye[2]
    return float(state.point_size / np.sqrt(terms[0] + terms[1] * np.sqrt(squared) + terms[2] * squared))


@inline
def _point(
    piece: Record, state: Record, size: float, is_own: bool, is_sampled: bool, point: Corner, out: Polygon
) -> None:
    """`is_own` unless it is a polygon's corner."""
    is_smooth = state.point_smooth != 0 and not state.point_sprite
    size = min(max(size, state.point_size_min), state.point_size_max)
    half = half_width(size, is_smooth or is_sampled or state.point_sprite != 0)
    outline_point(point, half + 0.5 * is_smooth, not (is_smooth or is_sampled), out)  # it fades over a pixel
    if is_smooth:
        piece.kind, piece.reach[1] = layout.SMOOTH_POINT, half
        piece.features |= layout.SHAPED
    elif is_own and state.point_sprite:
        piece.kind = layout.SPRITE
    # Its three vertices are one, so their weights are free to be the coordinates of a sprite.
    upward = 0.5 if state.point_sprite_coord_origin == c.GL_LOWER_LEFT else -0.5
    for corner in range(4 if is_own else 0):
        s, t = 0.5 + (out[corner, X] - point[X]) * 0.5 / half, 0.5 + (out[corner, Y] - point[Y]) * upward / half
        for vertex, weight in enumerate((1 - s - t, s, t)):
            out[corner, WEIGHTS + vertex] = weight * point[WEIGHTS]


@inline
def _line(piece: Record, state: Record, is_sampled: bool, start: Corner, end: Corner, out: Polygon) -> float:
    is_smooth = state.line_smooth != 0 and not is_sampled
    half = half_width(state.line_width, is_smooth or is_sampled)
    piece.kind = layout.SMOOTH_LINE if is_smooth else layout.STROKE
    piece.features |= layout.SHAPED if is_smooth or state.line_stipple else 0
    if not (is_smooth or is_sampled):
        return outline_line(start, end, half, out)
    length = outline_smooth_line(start, end, half, 0.5 * is_smooth, out)
    piece.reach[0], piece.reach[1] = length / 2, half
    return length


@inline
def _image(
    piece: Record, image: Record, primitive: NDArray[np.int32], geometry: Geometry, surface: Any, out: Polygon
) -> None:
    for group in range(len(image.vertex)):
        for column in range(4):
            geometry.shaded[layout.COLOR + group, primitive[0], column] = image.vertex[group, column]
    geometry.shaded[layout.SPECIAL, primitive[0], abi.FOG] = image.vertex[layout.SECONDARY - layout.COLOR, 3]
    piece.kind = image.kind
    piece.features |= layout.SHAPED | (layout.GIVES_DEPTH if image.kind == layout.DEPTHS else 0)
    outline_image(image, surface.width, surface.height, out)


@inline
def _add_triangles(piece: Record, place: int, polygon: Polygon, count: int, own: Scratch) -> None:
    widest, area = widest_triangle(polygon, count)
    if not area:
        return
    # The rasteriser's pixel centres are at whole numbers.
    piece.origin[0], piece.origin[1] = polygon[0, X] - 0.5, polygon[0, Y] - 0.5
    for row in range(5 if piece.features & layout.SHAPED else 3):
        plane = piece.weights[row] if row < 3 else piece.guides[row - 3]
        plane[0] = polygon[0, WEIGHTS + row]
        plane[1], plane[2] = slopes(polygon, widest, area, WEIGHTS + row)

    across, up = slopes(polygon, widest, area, Z)
    least = 1.0
    for corner in range(count):
        x, y = polygon[corner, X], polygon[corner, Y]
        correction = across * (snapped(x) - x) + up * (snapped(y) - y)
        polygon[corner, Z] += min(max(correction, -MOST_DEPTH_CORRECTION), MOST_DEPTH_CORRECTION)
        least = polygon[corner, Z] if polygon[corner, Z] < least else least
    # Above 2**23, float32 holds no fraction of a step. Each tile would round its start, and so shift all its depths.
    piece.least_depth = int(max(least, 0.0) * FARTHEST)
    for second in range(1, count - 1):
        at = own.cursors[WAITING]
        own.cursors[WAITING] += 1
        for index, corner in enumerate((0, second, second + 1)):
            own.waiting[3 * index + X, at], own.waiting[3 * index + Y, at] = polygon[corner, X], polygon[corner, Y]
            own.waiting[3 * index + Z, at] = polygon[corner, Z] * FARTHEST - piece.least_depth
        own.waiting[9, at] = place


@formula
def _load_waiting(waiting: NDArray[np.float64], at: int) -> tuple[ScreenTriangle, Ints]:
    a, b, d = (load_vector(waiting, row, at) for row in (0, 3, 6))
    a, b, d = (snap(Vec3(x - 0.5, y - 0.5, z)) for x, y, z in (a, b, d))  # type: ignore[assignment]
    return (a, b, d), to_ints(load_vector(waiting, 7, at).z)  # type: ignore[return-value]
