"""What is left of a primitive inside the clip planes. The rasteriser's `cut` does the cutting.

Clipping makes no vertices. A corner is a set of weights of the primitive's own three, so no attribute is touched.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.gl.pipeline import layout
from softcg.gl.pipeline.layout import TRIANGLE, Geometry
from softcg.gl.pipeline.planes import FIRST_USER, NOT_FINITE, inside_by, to_window
from softcg.kernel.arithmetic import lowest_bit
from softcg.kernel.compiler import inline
from softcg.kernel.spans import Record
from softcg.raster.clip import INSIDE_BY, cut

MOST_CORNERS = 20  # three, and one more for each plane

# The columns of a polygon, which has a row for each corner. In the window, the three weights are over w.
# EDGE says whether polygon modes draw the edge to the next corner. From WEIGHTS on, these are the rows of `cut`.
X, Y, Z, WEIGHTS, ALONG, ACROSS, EDGE, COLUMNS = 0, 1, 2, 3, 6, 7, 8, 9

Polygon = NDArray[np.float64]


@inline
def clip_primitive(
    geometry: Geometry, state: Record, primitive: NDArray[np.int32], out: Polygon, spare: Polygon
) -> int:
    """Returns how many corners it has in the window. A point keeps its one or none, and a line its two or none."""
    a, b, c = geometry.outside[primitive[0]], geometry.outside[primitive[1]], geometry.outside[primitive[2]]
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

    clips, eyes = _positions(geometry, layout.CLIP, primitive), _positions(geometry, layout.EYE, primitive)
    before, after = out.T[WEIGHTS:], spare.T[WEIGHTS:]
    while planes and count:
        plane = lowest_bit(planes)
        planes &= planes - 1
        for corner in range(count):
            clip, eye = _weighted(clips, out[corner]), _weighted(eyes, out[corner])
            before[INSIDE_BY, corner] = inside_by(state, plane, clip, eye)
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
