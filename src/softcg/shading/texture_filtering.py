"""Texture filtering: wrapping, the mipmap's level of detail, and trilinear and anisotropic lookups. OpenGL's too."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.kernel.arithmetic import (
    all_alike,
    any_lane,
    clamp,
    first_of,
    floor,
    fma,
    log2,
    maximum,
    minimum,
    mix_halves,
    sqrt,
    to_floats,
    to_ints,
    where,
)
from softcg.kernel.compiler import formula, inline
from softcg.kernel.lanes import LANES, Floats, Ints, Mask, Vec3
from softcg.kernel.memory import (
    fetch_rows,
    gather_row_pairs,
    load,
    load_vector,
    pinned,
    prefetch_lanes,
    store,
    store_vector,
)
from softcg.kernel.spans import Record, ints_in
from softcg.renderscene.tables import CLAMP, MIRROR, REPEAT

ROWS_AHEAD = 6.0  # pixels
WHOLE = 65536.0  # the weight that stands for 1


class Footprint(NamedTuple):
    """Texture coordinates, and how they change from one pixel to the next, across and down."""

    u: Floats  # these two may be float64, because a floor may repeat its texture a million times
    v: Floats
    du_dx: Floats
    dv_dx: Floats
    du_dy: Floats
    dv_dy: Floats


class _Place(NamedTuple):
    """Between four texels: the first of each row, and the weights of the second column and row."""

    upper: Ints
    lower: Ints
    across: Ints
    down: Ints


Texel = tuple[Vec3, Floats]  # colour and alpha
Packed = tuple[Ints, Ints]  # as in Mipmaps
Level = tuple[Ints, Ints, Ints, Ints]  # likewise


@inline
def sample(textures: NDArray[Any], count: int, at: Footprint, anisotropy: int, out: NDArray[np.float32]) -> None:
    """Filter some textures that share their lookups: see TEXTURE. Each one's row of `out` starts with linear RGBA.

    Up to `anisotropy` taps share a long, thin footprint.
    """
    texture = textures[0]
    du, dv, squared_length, squared_area = long_axis(texture, at)
    taps = per_taps = to_floats(1.0)
    if anisotropy > 1 and texture.last_level > 0:
        taps = tap_count(squared_length, squared_area, anisotropy)
        per_taps = 1.0 / taps
    # The level at which one tap spans one texel (Williams, 1983).
    finer, toward_coarser = levels_around(texture, log2(squared_length * (per_taps * per_taps)) * 0.5)
    between, nearest = _weight(toward_coarser), uses_nearest(texture, squared_length > 1.0)
    level = _levels(texture, finer)
    u, v = to_floats(at.u), to_floats(at.v)
    # The next row of blocks will want other rows of texels, which the CPU cannot foresee.
    ahead = _texel_near(level, fma(at.du_dy, ROWS_AHEAD, u), fma(at.dv_dy, ROWS_AHEAD, v))
    for each in range(count):
        prefetch_lanes(ints_in(textures[each].texels), ahead * 2)

    tap, is_last, is_anisotropic = 0, False, anisotropy > 1 and any_lane(taps > 1.0)
    while not is_last:
        s, t, is_last = u, v, True
        if is_anisotropic:
            along, is_last = per_taps * (tap + 0.5) - 0.5, not any_lane(taps > tap + 1)
            s, t = fma(du, along, u), fma(dv, along, v)
        s, t = wrap(s, texture.wrap_u), wrap(t, texture.wrap_v)
        fine = coarse = _place_in(level, s, t, nearest)
        is_trilinear = any_lane(between > 0)
        if is_trilinear:
            coarse = _place_in(where(between > 0, _next_level(level), level), s, t, nearest)
        for each in range(count):
            packed = _bilinear_at(textures[each], fine)
            if is_trilinear:
                packed = mix_packed(packed, _bilinear_at(textures[each], coarse), between)
            color, alpha = unpack(packed)
            if tap:
                so_far = load_vector(out[each], 0, 0), load(out[each], 3 * LANES)
                color, alpha = where(taps > tap, (so_far[0] + color, so_far[1] + alpha), so_far)
            if is_last:
                full = taps * 65535.0
                color *= 1.0 / (maximum(alpha, 1e-3) if textures[each].weighted_by_alpha else full)
                alpha /= full
            store_vector(out[each], 0, 0, color)
            store(out[each], 3 * LANES, alpha)
        tap += 1


@inline
def sample_cube(faces: NDArray[Any], along: Vec3, along_dx: Vec3, along_dy: Vec3, out: NDArray[np.float32]) -> Texel:
    """Look up a direction in six textures: +X, -X, +Y, -Y, +Z and -Z, as OpenGL lays them. `out` is scratch."""
    face, at = on_cube(along, along_dx, along_dy)
    texel, waiting = (along, along.x), face >= 0
    while any_lane(waiting):
        index = first_of(face, waiting)
        sample(faces[index:], 1, at, 1, out)
        texel = where(face == index, (load_vector(out[0], 0, 0), load(out[0], 3 * LANES)), texel)
        waiting &= face != index
    return texel


@formula
def on_cube(along: Vec3, along_dx: Vec3, along_dy: Vec3) -> tuple[Ints, Footprint]:
    x, y, z = map(abs, along)
    is_x, is_y = (x >= y) & (x >= z), y >= z
    major = where(is_x, along.x, where(is_y, along.y, along.z))
    sign = where(major < 0.0, to_floats(-1.0), 1.0)

    def in_face(v: Vec3) -> Vec3:
        return where(
            is_x,
            Vec3(-v.z * sign, -v.y, v.x * sign),
            where(is_y, Vec3(v.x, v.z * sign, v.y * sign), Vec3(v.x * sign, -v.y, v.z * sign)),
        )

    seen = in_face(along)
    scale = 0.5 / seen.z
    u, v = seen.x * scale, seen.y * scale
    steps = [
        (own - 2.0 * at * step.z) * scale
        for step in map(in_face, (along_dx, along_dy))
        for own, at in zip(step, (u, v), strict=False)
    ]
    return where(is_x, 0, where(is_y, to_ints(2), 4)) + to_ints(major < 0.0), Footprint(u + 0.5, v + 0.5, *steps)


@formula
def _levels(texture: Record, indices: Ints) -> Any:
    return fetch_rows(ints_in(texture.levels), indices, 4, all_alike(indices))


@formula
def _texel_near(level: Level, u: Floats, v: Floats) -> Ints:
    start, width, height, pitch = level
    column, row = (to_ints((t - floor(t)) * to_floats(size)) for t, size in ((u, width), (v, height)))
    return start + row * pitch + column


@inline
def narrowed(texture: Record, at: Footprint) -> Footprint:
    """Every wrap mode but clamping repeats after 2, and from there on float32 is enough."""
    u = to_floats(at.u if texture.wrap_u == CLAMP else at.u - floor(at.u * 0.5) * 2.0)
    v = to_floats(at.v if texture.wrap_v == CLAMP else at.v - floor(at.v * 0.5) * 2.0)
    return Footprint(u, v, at.du_dx, at.dv_dx, at.du_dy, at.dv_dy)


@formula
def transformed(m: Record, at: Footprint) -> Footprint:
    return Footprint(
        at.u * m[0, 0] + at.v * m[0, 1] + m[0, 2],
        at.u * m[1, 0] + at.v * m[1, 1] + m[1, 2],
        at.du_dx * m[0, 0] + at.dv_dx * m[0, 1],
        at.du_dx * m[1, 0] + at.dv_dx * m[1, 1],
        at.du_dy * m[0, 0] + at.dv_dy * m[0, 1],
        at.du_dy * m[1, 0] + at.dv_dy * m[1, 1],
    )


@inline
def wrap(t: Floats, mode: int) -> Floats:
    if mode == REPEAT:
        t = t - floor(t)
    elif mode == MIRROR:
        t = abs(t - floor(t * 0.5 + 0.5) * 2.0)
    # So far short of 1 that no rounding carries it into the border. This also makes NaN harmless.
    return clamp(t, 0.0, 0.9999999)


@formula
def long_axis(texture: Record, at: Footprint) -> tuple[Floats, Floats, Floats, Floats]:
    """The longer side of a pixel's footprint in u and v; then its length and the area, squared, in texels."""
    width, height = to_floats(texture.width), to_floats(texture.height)
    across_u, across_v, down_u, down_v = at.du_dx * width, at.dv_dx * height, at.du_dy * width, at.dv_dy * height
    across, down = fma(across_u, across_u, across_v * across_v), fma(down_u, down_u, down_v * down_v)
    du, dv, longest = where(across > down, (at.du_dx, at.dv_dx, across), (at.du_dy, at.dv_dy, down))
    area = across_u * down_v - across_v * down_u
    # Lines and points have no derivatives, and take the sharpest level.
    nothing = to_floats(0.0)
    return where(longest < 1e30, (du, dv, longest, area * area), (nothing, nothing, nothing, nothing))


@formula
def tap_count(squared_length: Floats, squared_area: Floats, most: int) -> Floats:
    """The footprint's length over its width; but there is nothing to gain from taps closer than a texel."""
    ratio = minimum(squared_length / sqrt(squared_area), sqrt(squared_length) + 0.5)
    return clamp(floor(ratio + 0.25), 1.0, most)


@formula
def uses_nearest(texture: Record, is_small: Mask) -> Mask:
    return where(is_small, Mask.of(texture.nearest_when_small), Mask.of(texture.nearest_when_large))


@formula
def levels_around(texture: Record, detail: Floats) -> tuple[Ints, Floats]:
    """The finer of the two mipmaps that a level of detail lies between, and the share of the coarser."""
    detail = clamp(detail, 0.0, texture.last_level)
    finer = to_ints(detail)
    return finer, detail - to_floats(finer)


@formula
def _bilinear_at(texture: Record, place: _Place) -> Packed:
    upper, lower = (gather_row_pairs(ints_in(texture.texels), each) for each in place[:2])
    both = mix_packed(upper[:2] + lower[:2], upper[2:] + lower[2:], place.across)
    packed: Packed = mix_packed(both[:2], both[2:], place.down)
    return packed


@formula
def _place_in(level: Level, u: Floats, v: Floats, nearest: Mask) -> _Place:
    start, width, height, pitch = level

    def place(t: Floats, size: Ints) -> tuple[Ints, Ints]:
        # Centres lie half a texel in, and the border adds one.
        position = fma(t, to_floats(size), where(nearest, to_floats(1.0), 0.5))
        texel = to_ints(position)
        return texel, where(nearest, 0, _weight(position - to_floats(texel)))

    (column, across), (row, down) = place(u, width), place(v, height)
    first = start + row * pitch + column
    return _Place(first, first + pitch, across, down)


@formula
def _next_level(level: Level) -> Level:
    start, width, height, pitch = level
    return start + pitch * (height + 2), maximum(width >> 1, 1), maximum(height >> 1, 1), maximum(width >> 1, 1) + 2


@formula
def _weight(fraction: Floats) -> Ints:
    return to_ints(fraction * WHOLE)


@formula
def mix_packed(start: tuple[Ints, ...], end: tuple[Ints, ...], weight: Ints) -> Any:
    doubled = pinned(weight | (weight << 16))  # or LLVM widens it before a loop, and then finds no 16-bit multiply
    return tuple(mix_halves(a, b, doubled) for a, b in zip(start, end, strict=True))


@formula
def unpack(packed: Packed) -> Texel:
    red, green, blue, alpha = (to_floats((pair >> shift) & 0xFFFF) for pair in packed for shift in (0, 16))
    return Vec3(red, green, blue), alpha
