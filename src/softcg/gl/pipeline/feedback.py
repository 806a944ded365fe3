"""In place of stage 4, for selection and feedback: the corners of what would be drawn."""

import numpy as np
from numpy.typing import NDArray

from softcg.gl import constants as c
from softcg.gl.pipeline import layout
from softcg.gl.pipeline.clipping import EDGE, WEIGHTS, clip_and_cull, color_source
from softcg.gl.pipeline.layout import FLAGS, RESTARTS, SHAPE, TRIANGLE, DrawBatch, Geometry
from softcg.gl.pipeline.triangle_setup import Scratch
from softcg.gl.state.selection import Captured
from softcg.kernel.compiler import inline, kernel


@kernel
def capture_primitives(batch: DrawBatch, geometry: Geometry, total: int, out: Captured, own: Scratch) -> int:
    """Returns how many there are, which may be more than fit."""
    polygon, made, restarts = own.polygons[0], 0, False
    for index in range(total):
        primitive = geometry.primitives[index]
        state, is_polygon = batch.states[primitive[layout.STATE]], primitive[SHAPE] == TRIANGLE
        restarts |= primitive[FLAGS] & RESTARTS != 0
        count, mode, is_back = clip_and_cull(geometry, state, primitive, polygon, own.polygons[1])
        for part in range(min(count, 1) if not is_polygon else count - 2 if mode == c.GL_FILL else count):
            first, second = ((part - 1) % count, part) if is_polygon else (0, 1)
            if mode == c.GL_FILL:
                token, corners = c.GL_POLYGON_TOKEN, (part + 1, part + 2, 0) if count > 3 else (0, 1, 2)
            elif is_polygon and not polygon[first, EDGE]:
                continue
            elif mode == c.GL_LINE:
                token, corners = c.GL_LINE_RESET_TOKEN if restarts else c.GL_LINE_TOKEN, (first, second, second)
                restarts = False
            else:
                token, corners = c.GL_POINT_TOKEN, (first, first, first)
            if made < len(out.tokens):
                out.tokens[made] = token
                group, sources = color_source(batch, state, primitive, is_back)
                for place, corner in enumerate(corners):
                    _write(polygon[corner], geometry.shaded, group, sources, primitive, out.corners[made, place])
            made += 1
    return made


@inline
def _write(
    corner: NDArray[np.float64],
    shaded: NDArray[np.float32],
    group: int,
    sources: tuple[int, int, int],
    primitive: NDArray[np.int32],
    out: NDArray[np.float32],
) -> None:
    w = 1 / (corner[WEIGHTS] + corner[WEIGHTS + 1] + corner[WEIGHTS + 2])
    for column in range(4):
        color = texture = 0.0
        for vertex in range(3):
            color += shaded[group, sources[vertex], column] * corner[WEIGHTS + vertex] * w
            texture += shaded[layout.TEXTURE, primitive[vertex], column] * corner[WEIGHTS + vertex] * w
        out[column], out[4 + column], out[8 + column] = corner[column] if column < 3 else w, color, texture
