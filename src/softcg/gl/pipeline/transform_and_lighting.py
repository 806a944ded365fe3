"""Stage 2: transform, light and give texture coordinates to sixteen vertices at once (sections 2.11 to 2.14)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.gl import constants as c
from softcg.gl.pipeline import layout
from softcg.gl.pipeline.clipping import FIRST_USER, outcode, to_window
from softcg.gl.pipeline.layout import TEXTURE, Geometry, Vec4
from softcg.glsl import abi
from softcg.kernel.arithmetic import (
    clamp,
    lane_index,
    maximum,
    minimum,
    power,
    sqrt,
    to_doubles,
    to_floats,
    to_ints,
    where,
)
from softcg.kernel.compiler import formula, inline
from softcg.kernel.lanes import LANES, Floats, Ints, Vec3
from softcg.kernel.memory import gather_rows, store_rows, store_where
from softcg.kernel.spans import Record
from softcg.kernel.vectors import cross, dot, narrow, normalize, saturate, spread, vec3


@inline
def transform_and_light(geometry: Geometry, state: Record, material: Record, start: int, end: int, wanted: int) -> None:
    """`wanted` has a bit for each group that a fragment shader or feedback reads."""
    normal_matrix = _normal_matrix(state.modelview_matrix, state.rescale_normal)
    for first in range(start, end, LANES):
        _shade(geometry, state, material, normal_matrix, first, end, wanted)


@inline
def _shade(
    geometry: Geometry, state: Record, material: Record, normal_matrix: Any, first: int, end: int, wanted: int
) -> None:
    given, shaded = geometry.given, geometry.shaded
    rows = minimum(lane_index() + first, end - 1) * (given.shape[1] >> 2)

    position = gather_rows(given, rows + layout.OBJECT)
    wide_eye = _transform(state.modelview_matrix, _widen(position))
    wide_clip = _transform(state.projection_matrix, wide_eye)
    eye, clip = _narrow(wide_eye), _narrow(wide_clip)
    store_group(shaded[layout.EYE], first, end, eye)
    store_group(shaded[layout.CLIP], first, end, clip)
    store_group(shaded[layout.WINDOW], first, end, _narrow(to_window(state, wide_clip)))
    bits = outcode(state, clip) | user_outcode(geometry, state, eye, 0, first, end)
    store_where(geometry.outcodes, first, lane_index() + first < end, (bits,))

    x, y, z, _ = gather_rows(given, rows + layout.NORMAL)
    normal = normal_matrix[0] * x + normal_matrix[1] * y + normal_matrix[2] * z
    if state.normalize:
        normal = normalize(normal)
    point = Vec3(eye[0], eye[1], eye[2]) * where(eye[3] != 0.0, 1.0 / eye[3], 1.0)

    color = gather_rows(given, rows + layout.COLOR)
    red, green, blue, fog = gather_rows(given, rows + layout.SECONDARY)
    if state.fog or wanted >> layout.SPECIAL & 1:
        fog, zero = eye[2] if state.fog_coord_src == c.GL_FRAGMENT_DEPTH else fog, to_floats(0.0)
        store_group(shaded[layout.SPECIAL], first, end, (zero, zero, zero, fog))
    for side in range(2 if state.lighting and state.light_model_two_side else 1):
        primary, secondary = color, Vec3(red, green, blue)
        if state.lighting:
            primary, secondary = lit_colors(state, material, side, point, -normal if side else normal, color)
        group = layout.BACK_COLOR if side else layout.COLOR
        if state.clamp_vertex_color:
            primary, secondary = saturated(primary), saturate(secondary)
        store_group(shaded[group], first, end, primary)
        store_group(shaded[group + 1], first, end, (secondary.x, secondary.y, secondary.z, to_floats(1.0)))

    for unit in range(len(state.sampler)):
        if state.sampler[unit] or wanted >> (TEXTURE + unit) & 1:
            s, t, r, q = gather_rows(given, rows + (TEXTURE + unit))
            for axis in range(4):
                if state.generation_enabled[unit, axis]:
                    made = _generate(state, 4 * unit + axis, position, eye, point, normal)
                    s, t, r, q = _replace((s, t, r, q), axis, made)
            store_group(shaded[TEXTURE + unit], first, end, _transform(state.texture_matrix[unit], (s, t, r, q)))


@inline
def store_group(rows: NDArray[np.float32], first: int, end: int, columns: Vec4) -> None:
    if first + LANES <= end:  # masked stores are slow on some CPUs
        store_rows(rows, first, columns)
    else:
        store_where(rows, first, lane_index() + first < end, columns)


@inline
def user_outcode(geometry: Geometry, state: Record, eye: Vec4, written: int, first: int, end: int) -> Ints:
    """By the `written` clip distances of a shader; or with none, by the clip planes, whose distances it stores."""
    bits, zero = to_ints(0), to_floats(0.0)
    for half in range(2):
        is_enabled, rows = state.clip_plane_enabled[4 * half :], geometry.shaded[abi.CLIP_DISTANCES + half]
        if is_enabled[0] or is_enabled[1] or is_enabled[2] or is_enabled[3]:
            distances = (
                gather_rows(rows, minimum(lane_index() + first, end - 1)) if written else (zero, zero, zero, zero)
            )
            for axis in range(4):
                if not written:
                    distances = _replace(distances, axis, _along(state.clip_plane[4 * half + axis], eye))
                if is_enabled[axis] and (not written or 4 * half + axis < written):
                    bits = where(distances[axis] < 0.0, bits | (1 << (FIRST_USER + 4 * half + axis)), bits)
            store_group(rows, first, end, distances)
    return bits


@inline
def _generate(state: Record, index: int, position: Vec4, eye: Vec4, point: Vec3, normal: Vec3) -> Floats:
    mode, axis = state.texture_gen_mode[index], min(index & 3, 2)
    if mode == c.GL_OBJECT_LINEAR:
        return _along(state.object_plane[index], position)
    if mode == c.GL_EYE_LINEAR:
        return _along(state.eye_plane[index], eye)
    if mode == c.GL_NORMAL_MAP:
        return normal[axis]
    ray = normalize(point)
    mirrored = ray - normal * (dot(normal, ray) * 2.0)
    if mode == c.GL_REFLECTION_MAP:
        return mirrored[axis]
    return normalize(mirrored + vec3(0.0, 0.0, 1.0))[axis] * 0.5 + 0.5


@formula
def saturated(color: Vec4) -> Vec4:
    red, green, blue, alpha = (clamp(channel, 0.0, 1.0) for channel in color)
    return red, green, blue, alpha


@formula
def _normal_matrix(m: Record, rescales: float) -> tuple[Vec3, Vec3, Vec3]:
    """The columns of the inverse transpose. As in Mesa, a singular matrix leaves normals as they are."""
    x, y, z = (Vec3(*(to_doubles(m[4 * column + row]) for row in range(3))) for column in range(3))
    columns, volume = (cross(y, z), cross(z, x), cross(x, y)), dot(x, cross(y, z))
    length = sqrt(dot(columns[2], columns[2]))
    scale = 1.0 / where(to_doubles(rescales) > 0.0, where(volume < 0.0, -length, length), volume)
    identity = (vec3(1.0, 0.0, 0.0), vec3(0.0, 1.0, 0.0), vec3(0.0, 0.0, 1.0))
    return where(volume != 0.0, tuple(narrow(column * scale) for column in columns), identity)  # type: ignore


@formula
def _transform(m: Record, v: Vec4) -> Vec4:
    x, y, z, w = (v[0] * m[row] + v[1] * m[4 + row] + v[2] * m[8 + row] + v[3] * m[12 + row] for row in range(4))
    return x, y, z, w


@formula
def _along(plane: Record, v: Vec4) -> Floats:
    return v[0] * plane[0] + v[1] * plane[1] + v[2] * plane[2] + v[3] * plane[3]  # type: ignore[no-any-return]


@formula
def _replace(v: Vec4, axis: int, value: Floats) -> Vec4:
    s, t, r, q = (where(to_ints(axis) == index, value, old) for index, old in enumerate(v))
    return s, t, r, q


@formula
def _widen(v: Vec4) -> Vec4:
    return to_doubles(v[0]), to_doubles(v[1]), to_doubles(v[2]), to_doubles(v[3])


@formula
def _narrow(v: Vec4) -> Vec4:
    return to_floats(v[0]), to_floats(v[1]), to_floats(v[2]), to_floats(v[3])


# The lighting equation (section 2.14.1).


@inline
def lit_colors(state: Record, material: Record, side: int, point: Vec3, normal: Vec3, color: Vec4) -> tuple[Vec4, Vec3]:
    """The primary and the secondary colour of the front (0) or the back (1)."""
    to_viewer = normalize(-point) if state.light_model_local_viewer else vec3(0.0, 0.0, 1.0)
    ambient, diffuse, specular = spread(state.light_model_ambient), vec3(0.0, 0.0, 0.0), vec3(0.0, 0.0, 0.0)
    for light in range(len(state.light_enabled)):
        if state.light_enabled[light]:
            to_light, strength = _incident_light(state, light, point)
            cosine = dot(normal, to_light)
            highlight = _power(dot(normal, normalize(to_light + to_viewer)), material.material_shininess[side])
            ambient += spread(state.light_ambient[light]) * strength
            diffuse += spread(state.light_diffuse[light]) * (strength * maximum(cosine, 0.0))
            specular += spread(state.light_specular[light]) * where(cosine > 0.0, strength * highlight, 0.0)

    is_tracked = state.color_material and state.color_material_face != (c.GL_FRONT if side else c.GL_BACK)
    tracked = state.color_material_parameter if is_tracked else 0.0
    given, both = Vec3(color[0], color[1], color[2]), tracked == c.GL_AMBIENT_AND_DIFFUSE
    total = given if tracked == c.GL_EMISSION else spread(material.material_emission[side])
    total += ambient * (given if both or tracked == c.GL_AMBIENT else spread(material.material_ambient[side]))
    total += diffuse * (given if both or tracked == c.GL_DIFFUSE else spread(material.material_diffuse[side]))
    alpha = color[3] if both or tracked == c.GL_DIFFUSE else to_floats(material.material_diffuse[side, 3])
    specular *= given if tracked == c.GL_SPECULAR else spread(material.material_specular[side])
    if state.light_model_color_control == c.GL_SINGLE_COLOR:
        total, specular = total + specular, vec3(0.0, 0.0, 0.0)
    return (total.x, total.y, total.z, alpha), specular


@inline
def _incident_light(state: Record, light: int, point: Vec3) -> tuple[Vec3, Floats]:
    """The direction to a light, and the share of it that is left after distance and the spot's cone."""
    position = state.light_position[light]
    to_light, strength = spread(position), to_floats(1.0)
    if position[3] != 0:
        to_light = to_light * (1.0 / position[3]) - point
        squared = dot(to_light, to_light)
        falloff = sqrt(squared) * state.light_linear_attenuation[light] + state.light_constant_attenuation[light]
        strength = 1.0 / (falloff + squared * state.light_quadratic_attenuation[light])
    to_light = normalize(to_light)
    if state.light_spot_cutoff[light] != 180:
        cosine = -dot(to_light, normalize(spread(state.light_spot_direction[light])))
        spot = _power(cosine, state.light_spot_exponent[light])
        strength = where(cosine >= state.light_spot_cosine[light], strength * spot, 0.0)
    return to_light, strength


@inline
def _power(cosine: Floats, exponent: float) -> Floats:
    return power(maximum(cosine, 0.0), exponent) if exponent else to_floats(1.0)
