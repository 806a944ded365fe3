"""Texture lookups of every kind, for shaders and for fixed function (OpenGL 3.3, sections 3.8.10 to 3.8.17).

The steps are those of `shading.texture_filtering`. But an image here may be drawn to, or be read by several samplers,
so it has no rim for one wrap mode, and its levels lie apart. They are filtered in turn, each with a weight for every lane.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.gl import constants as c
from softcg.gl.pipeline import layout, texels
from softcg.gl.pipeline.fragment_operations import compare
from softcg.gl.pipeline.layout import HEIGHT, LAYERS, ORIGIN, PITCH, PLANE, WIDTH, Vec4
from softcg.glsl import abi
from softcg.kernel.arithmetic import (
    any_lane,
    bits_of,
    clamp,
    floor,
    fma,
    highest,
    log2,
    lowest,
    maximum,
    minimum,
    mix,
    quad_steps,
    to_floats,
    to_ints,
    where,
)
from softcg.kernel.compiler import formula, inline, kernel
from softcg.kernel.lanes import LANES, Floats, Ints, Mask, Vec3
from softcg.kernel.memory import gather, gather_pairs, gather_rows, gather_twos, load, load_vector, store
from softcg.kernel.spans import Record, ints_at
from softcg.kernel.vectors import dot, vec3
from softcg.renderscene import tables
from softcg.shading import texture_filtering
from softcg.shading.texture_filtering import WHOLE, Footprint, mix_packed

Level = NDArray[np.int64]  # a row of a sampler's


class Axis(NamedTuple):
    """The texels on either side of a place, and the weight of the second."""

    first: Ints
    second: Ints
    share: Floats


@kernel
def look_up(sampler: Record, lookup: Record) -> None:
    mode, place = lookup.mode[0], load_vector(lookup.place, 0, 0)
    if mode & abi.FETCH:
        texel = _fetch(sampler, lookup, place)
    elif sampler.needs_lod or sampler.is_cube or sampler.is_volume:
        texel = _filter_levels(sampler, lookup, place)
    else:
        nearest = texture_filtering.uses_nearest(sampler, place.x > 0.0)
        layer = _layer(sampler, place.z)
        texel = _filter(
            sampler, lookup, sampler.levels[0], place.x, place.y, layer, nearest, sampler.nearest_when_large
        )
    for channel in range(4):
        store(lookup.texel, channel * LANES, texel[channel])
    if sampler.is_swizzled and not mode & abi.UNSWIZZLED:
        choices = (*texel, to_floats(0.0), to_floats(sampler.one))
        for channel in range(4):
            store(lookup.texel, channel * LANES, choices[sampler.swizzle[channel]])


@inline
def _layer(sampler: Record, z: Floats) -> Ints:
    return to_ints(clamp(z + 0.5, 0.0, sampler.levels[0, LAYERS] - 1)) if sampler.is_layered else to_ints(0)


@inline
def _fetch(sampler: Record, lookup: Record, place: Vec3) -> Vec4:
    """texelFetch. What lies outside is zero."""
    x, y, z, lod = bits_of(place.x), bits_of(place.y), bits_of(place.z), bits_of(load(lookup.lod, 0))
    if lookup.mode[0] & abi.OFFSET:
        x, y, z = x + load(lookup.offset, 0), y + load(lookup.offset, LANES), z + load(lookup.offset, 2 * LANES)
    z = z if sampler.is_layered or sampler.is_volume else to_ints(0)
    if sampler.samples > 1:  # a layer's samples are planes
        z, lod = (
            where((z >= 0) & (z < 1 << 16), z * sampler.samples + clamp(lod, 0, sampler.samples - 1), -1),
            to_ints(0),
        )
    texel, wanted = _nothing(), where(load(lookup.live, 0) < 0, clamp(lod, -1, layout.MOST_LEVELS), -1)
    for index in range(
        max(lowest(where(wanted >= 0, wanted, layout.MOST_LEVELS)), 0), min(highest(wanted), sampler.last_level) + 1
    ):
        level = sampler.levels[index]
        is_inside = (lod == index) & ((x | y | z) >= 0) & (x < level[WIDTH]) & (y < level[HEIGHT]) & (z < level[LAYERS])
        found = _texel(sampler, level, where(is_inside, z * level[PLANE] + y * level[PITCH] + x + level[ORIGIN], 0))
        texel = where(is_inside, found, texel)
    return texel


@inline
def _filter_levels(sampler: Record, lookup: Record, place: Vec3) -> Vec4:
    mode, live = lookup.mode[0], load(lookup.live, 0) < 0
    across, along = _gradients(lookup, place) if sampler.needs_lod else (vec3(0.0, 0.0, 0.0), vec3(0.0, 0.0, 0.0))
    if sampler.is_cube:
        layer, at = texture_filtering.on_cube(place, across, along)
    else:
        layer, at = _layer(sampler, place.z), Footprint(place.x, place.y, across.x, across.y, along.x, along.y)

    du, dv, squared_length, squared_area = texture_filtering.long_axis(sampler, at)
    taps, tap_count = to_floats(1.0), 1
    if sampler.is_volume:
        size = Vec3(to_floats(sampler.width), to_floats(sampler.height), to_floats(sampler.depth))
        squared_length = maximum(dot(across * size, across * size), dot(along * size, along * size))
    elif sampler.anisotropy > 1 and not mode & abi.EXPLICIT_LOD:
        taps = texture_filtering.tap_count(squared_length, squared_area, sampler.anisotropy)
        squared_length, tap_count = squared_length / (taps * taps), highest(where(live, to_ints(taps), 1))
    detail = load(lookup.lod, 0) if mode & abi.EXPLICIT_LOD else log2(squared_length) * 0.5
    if mode & abi.BIASED:
        detail += load(lookup.lod, 0)
    detail = clamp(detail + sampler.lod_bias, sampler.min_lod, sampler.max_lod)
    nearest = texture_filtering.uses_nearest(sampler, detail > 0.0)
    is_nearest = sampler.nearest_when_small and sampler.nearest_when_large
    detail = clamp(detail if sampler.mixes_levels else -floor(0.5 - detail), 0.0, sampler.last_level)
    first, last = (
        lowest(where(live, to_ints(detail), layout.MOST_LEVELS)),
        highest(where(live, to_ints(-floor(-detail)), 0)),
    )

    texel = _nothing()
    for index in range(first, last + 1):
        level, share = sampler.levels[index], maximum(1.0 - abs(detail - index), 0.0)
        slices = Axis(layer, layer, to_floats(0.0))
        if sampler.is_volume:
            slices = _axis(sampler, lookup, 2, place.z, level[LAYERS], nearest)
        for step in range(2 if sampler.is_volume and not is_nearest else tap_count):
            u, v, z, weight = at.u, at.v, slices.first, share
            if sampler.is_volume:
                z, weight = (slices.second, share * slices.share) if step else (z, share - share * slices.share)
            elif tap_count > 1:
                aside = (step + 0.5) / taps - 0.5
                u, v, weight = fma(du, aside, u), fma(dv, aside, v), where(taps > step, share / taps, 0.0)
            if any_lane((weight > 0.0) & live):
                texel = _added(texel, _filter(sampler, lookup, level, u, v, z, nearest, is_nearest), weight)
    return texel


@inline
def _gradients(lookup: Record, place: Vec3) -> tuple[Vec3, Vec3]:
    if lookup.mode[0] & abi.GRADIENTS:
        return load_vector(lookup.gradients[0], 0, 0), load_vector(lookup.gradients[1], 0, 0)
    x, y, z = quad_steps(place.x), quad_steps(place.y), quad_steps(place.z)
    return Vec3(x[0], y[0], z[0]), Vec3(x[1], y[1], z[1])


@formula
def _added(total: Vec4, found: Vec4, weight: Floats) -> Vec4:
    """A whole weight is no arithmetic, which would spoil the bits of an integer."""
    red, green, blue, alpha = (
        where(weight >= 1.0, new, where(weight > 0.0, fma(new, weight, old), old))
        for old, new in zip(total, found, strict=True)
    )
    return red, green, blue, alpha


@formula
def _nothing() -> Vec4:
    return to_floats(0.0), to_floats(0.0), to_floats(0.0), to_floats(0.0)


@inline
def _axis(sampler: Record, lookup: Record, axis: int, t: Floats, size: int, nearest: Mask) -> Axis:
    """Where the border is wanted, or the next face of a cube, the texels are -1 and `size`."""
    mode = sampler.wrap[axis]
    if sampler.is_rectangle:
        t = t / size
    if lookup.mode[0] & abi.OFFSET:
        t += to_floats(load(lookup.offset, axis * LANES)) * (1.0 / size)
    if mode == c.GL_CLAMP_TO_BORDER:
        position = clamp(t * size, -0.5, size + 0.499)
    else:
        wrap = tables.REPEAT if mode == c.GL_REPEAT else tables.MIRROR if mode == c.GL_MIRRORED_REPEAT else tables.CLAMP
        position = texture_filtering.wrap(t, wrap) * size
    position = where(nearest, floor(position), position - 0.5)
    if mode == c.GL_CLAMP_TO_EDGE or mode == c.GL_MIRRORED_REPEAT:
        position = clamp(position, 0.0, size - 1)
    whole = floor(position)
    first, second = to_ints(whole), to_ints(whole) + 1
    if mode == c.GL_REPEAT:
        first, second = where(first < 0, size - 1, first), where(second >= size, 0, second)
    elif mode == c.GL_CLAMP_TO_EDGE or mode == c.GL_MIRRORED_REPEAT:
        second = minimum(second, size - 1)
    return Axis(first, minimum(second, size), position - whole)


@inline
def _filter(
    sampler: Record, lookup: Record, level: Level, u: Floats, v: Floats, z: Ints, nearest: Mask, is_nearest: bool
) -> Vec4:
    """Bilinear, in one plane."""
    x, y = _axis(sampler, lookup, 0, u, level[WIDTH], nearest), _axis(sampler, lookup, 1, v, level[HEIGHT], nearest)
    if sampler.meets_border and any_lane(
        _is_outside(level, x.first, y.first, z) | _is_outside(level, x.second, y.second, z)
    ):
        return _filter_at_border(sampler, lookup, level, x, y, z, is_nearest)
    start = z * level[PLANE] + level[ORIGIN]
    below, above = start + y.first * level[PITCH], start + y.second * level[PITCH]
    words = ints_at(level[layout.ADDRESS], level[layout.LENGTH])
    if sampler.storage == layout.DEPTH:
        if is_nearest:
            value = _depth(sampler, lookup, gather(words, below + x.first))
        else:
            (a, b), (d, e) = _neighbours(words, below, x), _neighbours(words, above, x)
            lower = mix(_depth(sampler, lookup, a), _depth(sampler, lookup, b), x.share)
            value = mix(lower, mix(_depth(sampler, lookup, d), _depth(sampler, lookup, e), x.share), y.share)
        return value, value, value, to_floats(1.0)
    if is_nearest:
        return _texel(sampler, level, below + x.first)
    if sampler.is_packed:
        return _mix_bytes(_neighbours(words, below, x), _neighbours(words, above, x), x.share, y.share)
    texel = _nothing()
    for row in range(2):
        first = above if row else below
        found = _mix(_texel(sampler, level, first + x.first), _texel(sampler, level, first + x.second), x.share)
        texel = _mix(texel, found, y.share) if row else found
    return texel


@inline
def _neighbours(words: NDArray[np.int32], row: Ints, x: Axis) -> tuple[Ints, Ints]:
    """In one load, but at the edges."""
    first, second = gather_twos(words, row + x.first)
    return first, gather(words, row + x.second) if any_lane(x.second != x.first + 1) else second


@formula
def _mix_bytes(below: tuple[Ints, Ints], above: tuple[Ints, Ints], across: Floats, up: Floats) -> Vec4:
    """Two channels at a time, in sixteen bits each."""

    def widened(column: int) -> tuple[Ints, ...]:
        return tuple((row[column] << shift) & -0xFF0100 for row in (below, above) for shift in (8, 0))

    both = mix_packed(widened(0), widened(1), to_ints(minimum(across * WHOLE, WHOLE - 1)))
    color, alpha = texture_filtering.unpack(mix_packed(both[:2], both[2:], to_ints(minimum(up * WHOLE, WHOLE - 1))))
    red, blue, green, alpha = (each * (1 / 0xFF00) for each in (*color, alpha))
    return red, green, blue, alpha


@formula
def _mix(start: Vec4, end: Vec4, share: Floats) -> Vec4:
    red, green, blue, alpha = (mix(a, b, share) for a, b in zip(start, end, strict=True))
    return red, green, blue, alpha


@inline
def _texel(sampler: Record, level: Level, index: Ints) -> Vec4:
    words = ints_at(level[layout.ADDRESS], level[layout.LENGTH])
    if sampler.storage == layout.HALVES:
        first, second = gather_pairs(words, index)
        return texels.from_halves(first, second)
    if sampler.storage == layout.WORDS:
        return texels.from_words(gather_rows(words, index))
    found = gather(words, index)
    if sampler.storage == layout.DEPTH:
        return texels.from_depth(found), texels.from_depth(found), texels.from_depth(found), to_floats(1.0)
    return texels.decoded(texels.from_bytes(found)) if sampler.is_srgb else texels.from_bytes(found)


@inline
def _depth(sampler: Record, lookup: Record, words: Ints) -> Floats:
    return _compared(sampler, lookup, texels.from_depth(words))


@inline
def _compared(sampler: Record, lookup: Record, depth: Floats) -> Floats:
    """Each texel is compared, and the results are filtered."""
    if not (sampler.comparison and lookup.mode[0] & abi.COMPARED):
        return depth
    return where(compare(sampler.comparison, clamp(load(lookup.reference, 0), 0.0, 1.0), depth), to_floats(1.0), 0.0)


@formula
def _is_outside(level: Level, x: Ints, y: Ints, z: Ints) -> Mask:
    return ((x | y | z) < 0) | (x >= level[WIDTH]) | (y >= level[HEIGHT]) | (z >= level[LAYERS])  # type: ignore[no-any-return]


@inline
def _filter_at_border(
    sampler: Record, lookup: Record, level: Level, x: Axis, y: Axis, z: Ints, is_nearest: bool
) -> Vec4:
    """Beyond the image lie the next face of a seamless cube, or the image's own border, or the border colour."""
    texel, color = _nothing(), sampler.border_color
    for corner in range(1 if is_nearest else 4):
        column, row, plane = x.second if corner & 1 else x.first, y.second if corner & 2 else y.first, z
        weight = (x.share if corner & 1 else 1.0 - x.share) * (y.share if corner & 2 else 1.0 - y.share)
        if sampler.is_seamless:
            column, row, plane = _across_seam(column, row, plane, level[WIDTH])
        is_colored = _is_outside(level, column, row, plane) & (to_ints(sampler.border) == 0)
        index = where(is_colored, 0, plane * level[PLANE] + row * level[PITCH] + column + level[ORIGIN])
        border = to_floats(color[0]), to_floats(color[1]), to_floats(color[2]), to_floats(color[3])
        found = where(is_colored, border, _texel(sampler, level, index))
        if sampler.storage == layout.DEPTH:
            value = _compared(sampler, lookup, found[0])
            found = value, value, value, to_floats(1.0)
        texel = _added(texel, found, weight)
    return texel


@formula
def _across_seam(column: Ints, row: Ints, face: Ints, size: int) -> tuple[Ints, Ints, Ints]:
    """The texel that lies in the direction of one which may be just off its face (table 3.19, in reverse)."""
    s, t = ((to_floats(each) + 0.5) * 2.0 / to_floats(size) - 1.0 for each in (column, row))
    sign = where((face & 1) == 0, to_floats(1.0), -1.0)
    direction = where(
        face < 2, Vec3(sign, -t, -s * sign), where(face < 4, Vec3(s, sign, t * sign), Vec3(s * sign, -t, sign))
    )
    face, at = texture_filtering.on_cube(direction, direction, direction)
    column, row = (to_ints(clamp(each, 0.0, 0.9999999) * size) for each in at[:2])
    return column, row, face
