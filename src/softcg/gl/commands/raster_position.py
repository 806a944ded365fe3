"""The raster position, where images are drawn (section 2.13)."""

import math
from collections.abc import Callable, Sequence
from inspect import Parameter, Signature

from softcg.gl import constants as c
from softcg.gl import stream
from softcg.gl.context import Context
from softcg.gl.entries import ENTRIES, add_bare_entry, add_entry
from softcg.gl.forms import add_sizeless_form, vector_form
from softcg.gl.pipeline import layout
from softcg.gl.state.variables import FIELDS, GENERAL, UNIT_COUNT


def _raster_position(gl: Context, x: float, y: float, z: float = 0.0, w: float = 1.0) -> None:
    groups = gl.queue.shade_point(x, y, z, w)
    gl.state.set(c.GL_CURRENT_RASTER_POSITION_VALID, groups is not None)
    if groups is None:
        return
    *secondary, fog = groups[layout.SECONDARY]
    if gl.state[c.GL_FOG_COORD_SRC] == c.GL_FRAGMENT_DEPTH:
        fog = math.hypot(*groups[layout.EYE][:3])
    position = (*groups[layout.WINDOW][:3], groups[layout.CLIP][3])
    _set(gl, position, groups[layout.COLOR], secondary, fog, groups[layout.TEXTURE : layout.GIVEN_GROUPS])


def _window_position(gl: Context, x: float, y: float, z: float = 0.0) -> None:
    current, (near, far) = gl.queue.current(), gl.state.values(c.GL_DEPTH_RANGE)
    color, secondary = current[stream.COLOR : stream.SECONDARY_COLOR + 1].clip(0, 1).tolist()
    fog = current[stream.FOG_COORD, 0] if gl.state[c.GL_FOG_COORD_SRC] == c.GL_FOG_COORD else 0.0
    position = (x, y, near + (far - near) * (min(z, 1) if z > 0 else 0), 1)
    gl.state.set(c.GL_CURRENT_RASTER_POSITION_VALID, True)
    _set(gl, position, color, secondary[:3], fog, current[stream.TEXCOORD :].tolist())


def _set(
    gl: Context,
    position: Sequence[float],
    color: Sequence[float],
    secondary: Sequence[float],
    distance: float,
    coordinates: Sequence[Sequence[float]],
) -> None:
    state = gl.state
    state.set(c.GL_CURRENT_RASTER_POSITION, *position)
    state.set(c.GL_CURRENT_RASTER_COLOR, *color)
    state.set(c.GL_CURRENT_RASTER_DISTANCE, distance)
    state.write(FIELDS["raster_secondary_color"], secondary)
    for unit in range(UNIT_COUNT):
        state.write(GENERAL[c.GL_CURRENT_RASTER_TEXTURE_COORDS], coordinates[unit], unit)
    if state[c.GL_RENDER_MODE] == c.GL_SELECT:
        gl.selection.hit([position[2]])


def _add_forms(stem: str, function: Callable[..., None], size: int) -> None:
    def sized(gl: Context, *values: float) -> None:
        function(gl, *values)

    parameters = [Parameter(name, Parameter.POSITIONAL_ONLY, annotation=float) for name in ["gl", *"xyzw"[:size]]]
    sized.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    for suffix in "sifd":
        name = f"{stem}{size}{suffix}"
        add_entry(name, sized)
        add_bare_entry(f"{name}v", vector_form(f"{name}v", ENTRIES[name], size, suffix))


for _size in (2, 3, 4):
    _add_forms("glRasterPos", _raster_position, _size)
for _size in (2, 3):
    _add_forms("glWindowPos", _window_position, _size)
add_sizeless_form("glRasterPos", (2, 3, 4))
