"""The planes that clip (section 2.12). Each has a bit in a vertex's `outside`."""

from typing import Any

from softcg.gl.pipeline.layout import WIDEST
from softcg.kernel.compiler import inline
from softcg.kernel.spans import Record
from softcg.raster.transform import GUARD_HIGH, GUARD_LOW

# First the view volume's six. Then the rasteriser's guard band, which a viewport far off the window can leave.
FIRST_GUARD, FIRST_USER, PLANES = 6, 10, 16
GUARD_PLANES = (1 << FIRST_USER) - (1 << FIRST_GUARD)
NOT_FINITE = 1 << PLANES


@inline
def inside_by(state: Record, plane: int, clip: Any, eye: Any) -> Any:
    """Positive on the side that is kept. It serves both numbers and lanes."""
    if plane >= FIRST_USER:
        p = state.clip_plane[plane - FIRST_USER]
        return eye[0] * p[0] + eye[1] * p[1] + eye[2] * p[2] + eye[3] * p[3]
    if plane < FIRST_GUARD:
        return clip[3] - clip[plane >> 1] if plane & 1 else clip[3] + clip[plane >> 1]
    axis = (plane - FIRST_GUARD) >> 1
    window = (clip[axis] + clip[3]) * (state.viewport[2 + axis] / 2) + clip[3] * state.viewport[axis]
    return clip[3] * (GUARD_HIGH - WIDEST) - window if plane & 1 else window - clip[3] * (GUARD_LOW + WIDEST)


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
