"""Stage 3: clipping, culling, polygon modes and polygon offset (sections 2.12 and 3.5).

Clipping makes no vertices. A corner is a set of barycentric weights of the primitive's own three, so no attribute is
touched. Each plane has a bit in a vertex's outcode.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.gl import constants as c
from softcg.gl.pipeline import layout
from softcg.gl.pipeline.layout import POINT, RECTANGLE, SHAPE, TRIANGLE, WIDEST, Geometry, Vec4
from softcg.gl.pipeline.texels import FARTHEST
from softcg.glsl import abi
from softcg.kernel.arithmetic import lowest_bit, to_ints, where
from softcg.kernel.compiler import inline
from softcg.kernel.lanes import Ints
from softcg.kernel.spans import Record
from softcg.raster.clip import INSIDE_BY, cut
from softcg.raster.transform import GUARD_HIGH, GUARD_LOW

# First the view volume's six. Then the rasteriser's guard band, which a viewport far off the window can leave.
NEAR, FIRST_GUARD, FIRST_USER, PLANES = 4, 6, 10, 18
GUARD_PLANES = (1 << FIRST_USER) - (1 << FIRST_GUARD)
NOT_FINITE = 1 << PLANES


@inline
def inside_by(state: Record, plane: int, clip: Any) -> Any:
    """Positive on the side that is kept. It serves both numbers and lanes. The user's planes are clip distances."""
    if plane < FIRST_GUARD:
        return clip[3] - clip[plane >> 1] if plane & 1 else clip[3] + clip[plane >> 1]
    axis = (plane - FIRST_GUARD) >> 1
    window = (clip[axis] + clip[3]) * (state.viewport[2 + axis] / 2) + clip[3] * state.viewport[axis]
    return clip[3] * (GUARD_HIGH - WIDEST) - window if plane & 1 else window - clip[3] * (GUARD_LOW + WIDEST)


@inline
def outcode(state: Record, clip: Vec4) -> Ints:
    """But for the user's planes."""
    bits = where(abs(clip[0]) + abs(clip[1]) + abs(clip[2]) + abs(clip[3]) < np.inf, to_ints(0), NOT_FINITE)
    for plane in range(FIRST_USER):
        bits = where(inside_by(state, plane, clip) < 0.0, bits | (1 << plane), bits)
    return bits & ~(0b11 << NEAR) if state.depth_clamp else bits


@inline
def to_window(state: Record, clip: Any) -> tuple[Any, Any, Any, Any]:
    """The division by w and the viewport (section 2.11.1), for numbers or lanes. The fourth is 1 / w."""
    x, y, width, height = state.viewport[0], state.viewport[1], state.viewport[2], state.viewport[3]
    near, far = state.depth_range[0], state.depth_range[1]
    scale = 1.0 / clip[3]
    return (
        (clip[0] * scale + 1.0) * (width / 2) + x,
        (clip[1] * scale + 1.0) * (height / 2) + y,
        (clip[2] * scale + 1.0) * ((far - near) / 2) + near,
        scale,
    )


MOST_CORNERS = 3 + PLANES  # three, and one more for each plane

# The columns of a polygon, which has a row for each corner. In the window, the three weights are over w.
# EDGE says whether polygon modes draw the edge to the next corner. From WEIGHTS on, these are the rows of `cut`.
X, Y, Z, WEIGHTS, ALONG, ACROSS, EDGE, COLUMNS = 0, 1, 2, 3, 6, 7, 8, 9

Polygon = NDArray[np.float64]


@inline
def clip_primitive(
    geometry: Geometry, state: Record, primitive: NDArray[np.int32], out: Polygon, spare: Polygon
) -> int:
    """Returns how many corners it has in the window. A point keeps its one or none, and a line its two or none."""
    a, b, c = geometry.outcodes[primitive[0]], geometry.outcodes[primitive[1]], geometry.outcodes[primitive[2]]
    planes, count = int(a | b | c), primitive[layout.SHAPE] + 1
    if a & b & c or planes & NOT_FINITE:
        return 0
    for corner in range(3):
        window = geometry.shaded[layout.WINDOW, primitive[corner]]
        out[corner, X], out[corner, Y], out[corner, Z] = window[0], window[1], window[2]
        for other in range(3):
            out[corner, WEIGHTS + other] = 0.0
        out[corner, WEIGHTS + corner] = 1.0 if planes else window[3]
        out[corner, EDGE] = (primitive[layout.FLAGS] >> corner) & 1
    if not planes:
        return int(count)

    clips = _positions(geometry, layout.CLIP, primitive)
    before, after = out.T[WEIGHTS:], spare.T[WEIGHTS:]
    while planes and count:
        plane = lowest_bit(planes)
        planes &= planes - 1
        for corner in range(count):
            if plane < FIRST_USER:
                before[INSIDE_BY, corner] = inside_by(state, plane, _weighted(clips, out[corner]))
            else:
                distances = _positions(geometry, abi.CLIP_DISTANCES + (plane - FIRST_USER) // 4, primitive)
                before[INSIDE_BY, corner] = _weighted(distances, out[corner])[(plane - FIRST_USER) & 3]
        # As in Mesa, the view volume's own cuts are not outlined.
        count = cut(before, count, primitive[layout.SHAPE] == TRIANGLE, plane >= FIRST_USER, after)
        for corner in range(count):
            for column in range(WEIGHTS, COLUMNS):
                out[corner, column] = spare[corner, column]
    for corner in range(count):
        out[corner, X], out[corner, Y], out[corner, Z], scale = to_window(state, _weighted(clips, out[corner]))
        for other in range(3):
            out[corner, WEIGHTS + other] *= scale
    return int(count) if count > primitive[layout.SHAPE] else 0


@inline
def _positions(geometry: Geometry, group: int, primitive: NDArray[np.int32]) -> Any:
    rows = geometry.shaded[group]
    return rows[primitive[0]], rows[primitive[1]], rows[primitive[2]]


@inline
def _weighted(vertices: Any, corner: NDArray[np.float64]) -> tuple[float, float, float, float]:
    (a, b, c), u, v, w = vertices, corner[WEIGHTS], corner[WEIGHTS + 1], corner[WEIGHTS + 2]
    return (
        a[0] * u + b[0] * v + c[0] * w,
        a[1] * u + b[1] * v + c[1] * w,
        a[2] * u + b[2] * v + c[2] * w,
        a[3] * u + b[3] * v + c[3] * w,
    )


OFFSET_UNIT = 2 / FARTHEST  # float32 may be one step off


@inline
def clip_and_cull(
    geometry: Geometry, state: Record, primitive: NDArray[np.int32], polygon: Polygon, spare: Polygon
) -> tuple[int, int, bool]:
    """Returns the count of corners, how they are drawn, and whether they show the back. Their depths are offset."""
    shape = primitive[SHAPE]
    if shape >= RECTANGLE:
        return int(shape == RECTANGLE), c.GL_FILL, False
    count = clip_primitive(geometry, state, primitive, polygon, spare)
    if shape != TRIANGLE or not count:
        return count, c.GL_POINT if shape == POINT else c.GL_LINE, False

    widest, area = widest_triangle(polygon, count)
    is_back = not (area > 0 if state.front_face == c.GL_CCW else area < 0)
    if state.cull_face and state.cull_face_mode != (c.GL_FRONT if is_back else c.GL_BACK):
        return 0, c.GL_FILL, False
    mode = int(state.polygon_mode[int(is_back)])
    switches = (state.polygon_offset_point, state.polygon_offset_line, state.polygon_offset_fill)
    if switches[mode - c.GL_POINT]:
        across, up = slopes(polygon, widest, area, Z) if area else (0.0, 0.0)
        offset = max(abs(across), abs(up)) * state.polygon_offset_factor + state.polygon_offset_units * OFFSET_UNIT
        for corner in range(count):
            polygon[corner, Z] += offset
    return count, mode, is_back


@inline
def color_source(
    batch: layout.DrawBatch, state: Record, primitive: NDArray[np.int32], is_back: bool
) -> tuple[int, tuple[int, int, int]]:
    """The group that has a primitive's colours, and the vertices that give them."""
    has_two_sides = bool(state.lighting and state.light_model_two_side)
    if is_back and primitive[layout.SHADERS] >= 0:
        program = layout.program_at(batch.shaders[primitive[layout.SHADERS], layout.PROGRAM_ADDRESS])
        if program.vertex[0]:
            has_two_sides = bool(state.vertex_program_two_side and program.writes_back_colors)
    group = layout.BACK_COLOR if is_back and has_two_sides else layout.COLOR
    flat = primitive[layout.PROVOKING]
    if state.shade_model == c.GL_FLAT or primitive[SHAPE] == RECTANGLE:
        return group, (flat, flat, flat)
    return group, (primitive[0], primitive[1], primitive[2])


@inline
def widest_triangle(polygon: Polygon, count: int) -> tuple[int, float]:
    """Of the fan from the first corner: its second corner, and twice its signed area."""
    widest, most = 1, 0.0
    for corner in range(1, count - 1):
        a, b, d = polygon[0], polygon[corner], polygon[corner + 1]
        area = (b[X] - a[X]) * (d[Y] - a[Y]) - (d[X] - a[X]) * (b[Y] - a[Y])
        if abs(area) > abs(most):
            widest, most = corner, area
    return widest, most


@inline
def slopes(polygon: Polygon, second: int, area: float, column: int) -> tuple[float, float]:
    a, b, d, scale = polygon[0], polygon[second], polygon[second + 1], 1 / area
    to_b, to_d = b[column] - a[column], d[column] - a[column]
    across, up = to_b * (d[Y] - a[Y]) - to_d * (b[Y] - a[Y]), to_d * (b[X] - a[X]) - to_b * (d[X] - a[X])
    return across * scale, up * scale
