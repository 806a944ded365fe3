"""Looking up a texture: wrapping, the choice of mipmap, and filtering."""

from typing import NamedTuple

import numpy as np

from softcg.kernel.arithmetic import any_lane, clamp, floor, log2, maximum, minimum, mix, to_floats, to_ints, where
from softcg.kernel.compiler import inline
from softcg.kernel.formulas import formula
from softcg.kernel.lanes import Floats, Ints, Mask, Vec3
from softcg.kernel.memory import gather_row_pairs, gather_rows
from softcg.kernel.spans import SPAN, Record, ints_in

REPEAT, CLAMP, MIRROR = range(3)

TEXTURE = np.dtype(
    [
        ("texels", SPAN),  # see Mipmaps; empty where there is no texture
        ("levels", SPAN),
        ("transform", np.float64, (2, 3)),
        ("last_level", np.int32),
        ("width", np.float32),
        ("height", np.float32),
        ("wrap_u", np.int8),
        ("wrap_v", np.int8),
        ("nearest_when_small", np.bool_),
        ("nearest_when_large", np.bool_),
    ],
    align=True,
)


class Footprint(NamedTuple):
    """Texture coordinates, and how they change from one pixel to the next, across and down."""

    u: Floats  # float64, because a floor may repeat its texture a million times
    v: Floats
    du_dx: Floats
    dv_dx: Floats
    du_dy: Floats
    dv_dy: Floats


@inline
def sample(texture: Record, at: Footprint) -> Vec3:
    """The filtered colour, in linear light."""
    at = _transformed(texture.transform, at)
    u, v = _wrap(at.u, texture.wrap_u), _wrap(at.v, texture.wrap_v)
    detail = _level_of_detail(texture, at)
    nearest = _uses_nearest(texture, detail)

    detail = clamp(detail, 0.0, texture.last_level)
    finer = to_ints(detail)
    color = _bilinear(texture, finer, u, v, nearest)
    between = detail - to_floats(finer)
    if any_lane(between > 0.0):
        coarser = minimum(finer + 1, texture.last_level)
        color = mix(color, _bilinear(texture, coarser, u, v, nearest), between)
    return color * (1 / 65535)


@formula
def _transformed(m: Record, at: Footprint) -> Footprint:
    return Footprint(
        at.u * m[0, 0] + at.v * m[0, 1] + m[0, 2],
        at.u * m[1, 0] + at.v * m[1, 1] + m[1, 2],
        at.du_dx * m[0, 0] + at.dv_dx * m[0, 1],
        at.du_dx * m[1, 0] + at.dv_dx * m[1, 1],
        at.du_dy * m[0, 0] + at.dv_dy * m[0, 1],
        at.du_dy * m[1, 0] + at.dv_dy * m[1, 1],
    )


@inline
def _wrap(t: Floats, mode: int) -> Floats:
    """Into 0 to 1, and into float32."""
    if mode == REPEAT:
        t = t - floor(t)
    elif mode == MIRROR:
        t = abs(t - floor(t * 0.5 + 0.5) * 2.0)
    # Just short of 1, which belongs to no texel. This also makes NaN harmless.
    return clamp(to_floats(t), 0.0, 0.9999999)


@formula
def _level_of_detail(texture: Record, at: Footprint) -> Floats:
    """log2 of how many texels one pixel spans, along its longer side (Williams, 1983)."""

    def squared_span(du: Floats, dv: Floats) -> Floats:
        across, down = du * to_floats(texture.width), dv * to_floats(texture.height)
        return across * across + down * down

    return log2(maximum(squared_span(at.du_dx, at.dv_dx), squared_span(at.du_dy, at.dv_dy))) * 0.5


@formula
def _uses_nearest(texture: Record, detail: Floats) -> Mask:
    return where(detail > 0.0, Mask.of(texture.nearest_when_small), Mask.of(texture.nearest_when_large))


@formula
def _bilinear(texture: Record, level: Ints, u: Floats, v: Floats, nearest: Mask) -> Vec3:
    start, width, height, pitch = gather_rows(ints_in(texture.levels), level)
    column, across = _texel_and_fraction(u, width, nearest)
    row, down = _texel_and_fraction(v, height, nearest)

    def blend_row(first: Ints) -> Vec3:
        left_rg, left_ba, right_rg, right_ba = gather_row_pairs(ints_in(texture.texels), first)
        return mix(_unpack(left_rg, left_ba), _unpack(right_rg, right_ba), across)

    upper_left = start + row * pitch + column
    return mix(blend_row(upper_left), blend_row(upper_left + pitch), down)


@formula
def _texel_and_fraction(t: Floats, size: Ints, nearest: Mask) -> tuple[Ints, Floats]:
    # Centres lie half a texel in, and the border adds one.
    position = t * to_floats(size) + 0.5
    texel = to_ints(position)
    fraction = position - to_floats(texel)
    return texel, where(nearest, where(fraction >= 0.5, to_floats(1.0), 0.0), fraction)


@formula
def _unpack(red_green: Ints, blue_alpha: Ints) -> Vec3:
    green = (red_green >> 16) & 0xFFFF
    return Vec3(to_floats(red_green & 0xFFFF), to_floats(green), to_floats(blue_alpha & 0xFFFF))
