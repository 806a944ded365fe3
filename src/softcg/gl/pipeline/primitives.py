"""Stage 3: what is left of a primitive after `clipping` and culling, and how it is to be drawn (section 3.5)."""

import numpy as np
from numpy.typing import NDArray

from softcg.gl import constants as c
from softcg.gl.pipeline import layout
from softcg.gl.pipeline.clipping import Polygon, X, Y, Z, clip_primitive
from softcg.gl.pipeline.layout import POINT, RECTANGLE, SHAPE, TRIANGLE, Geometry
from softcg.gl.state.framebuffer import FARTHEST
from softcg.kernel.compiler import inline
from softcg.kernel.spans import Record

OFFSET_UNIT = 2 / FARTHEST  # float32 may be one step off


@inline
def clip_and_cull(
    geometry: Geometry, state: Record, primitive: NDArray[np.int32], polygon: Polygon, spare: Polygon
) -> tuple[int, int, bool]:
    """Returns the count of corners, how they are drawn, and whether they show the back. Their depths are offset."""
    shape = primitive[SHAPE]
    if shape == RECTANGLE:
        return 1, c.GL_FILL, False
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
def color_source(state: Record, primitive: NDArray[np.int32], is_back: bool) -> tuple[int, tuple[int, int, int]]:
    """The group that has a primitive's colours, and the vertices that give them."""
    group = layout.BACK_COLOR if is_back and state.lighting and state.light_model_two_side else layout.COLOR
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
