"""The colours of a block of fragments: interpolation, stipples, smoothing, textures and fog (sections 3.5 to 3.10)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.gl import constants as c
from softcg.gl.pipeline import layout, texels
from softcg.gl.pipeline.layout import Invocations, TileArgs, Vec4
from softcg.gl.pipeline.texturing import apply_environment, sample
from softcg.glsl import abi
from softcg.kernel.arithmetic import clamp, exp2, fma, lane, minimum, mix, sqrt, to_floats, to_ints, where
from softcg.kernel.compiler import formula, inline
from softcg.kernel.lanes import Floats, Ints, Vec3
from softcg.kernel.memory import gather
from softcg.kernel.spans import Record, ints_in
from softcg.kernel.vectors import saturate, spread
from softcg.raster.rasterize import BLOCK

LOG2_E = 1.4426950408889634


class Barycentrics(NamedTuple):
    """The weights of a primitive's second and third vertex at each fragment, corrected for perspective."""

    second: Floats
    third: Floats
    w: Floats


@inline
def shade(
    args: TileArgs,
    state: Record,
    piece: Record,
    features: int,
    colors: Any,
    x: Ints,
    y: Ints,
    covered: Ints,
    memory: Invocations,
) -> Vec4:
    weights = barycentrics_at(piece, to_floats(x), to_floats(y))
    red, green, blue, alpha = _interpolate(colors, weights) if features & layout.VARIED else colors[0]
    if features & layout.SHAPED and piece.kind == layout.COLORS:
        red, green, blue, alpha = texels.from_bytes(image_pixels(args, piece, x, y))
    color = Vec3(red, green, blue)

    if features & layout.TEXTURED:
        primary = saturate(color), clamp(alpha, 0.0, 1.0)
        color, alpha = primary
        for unit in range(len(state.sampler)):
            if state.sampler[unit]:
                sampler = layout.sampler_at(int(state.sampler[unit]))
                coordinates = _interpolate(corner_values(args.shaded[layout.TEXTURE + unit], piece.vertices), weights)
                if piece.kind == layout.SPRITE and state.coord_replace[unit]:
                    coordinates = weights.second, weights.third, to_floats(0.0), to_floats(1.0)
                texel = sample(sampler, coordinates, state.texture_lod_bias[unit], covered, memory)
                color, alpha = apply_environment(state, unit, sampler.base_format, texel, (color, alpha), primary)
    if features & layout.SUMMED:
        corners = corner_values(args.shaded[piece.color_group + 1], piece.color_vertices)
        red, green, blue, _ = _interpolate(corners, weights)
        color += Vec3(red, green, blue)  # as in Mesa, fog meets the sum unclamped
    if features & layout.FOGGED:
        distance = _interpolate(corner_values(args.shaded[layout.SPECIAL], piece.vertices), weights)[abi.FOG]
        color = mix(spread(state.fog_color), color, _fog_factor(state, abs(distance)))
    return color.x, color.y, color.z, alpha


@inline
def _fog_factor(state: Record, distance: Floats) -> Floats:
    if state.fog_mode == c.GL_LINEAR:
        span = state.fog_end - state.fog_start
        return clamp((state.fog_end - distance) * (1 / span if span else 1.0), 0.0, 1.0)  # type: ignore[no-any-return]
    thickness = distance * state.fog_density
    return exp2((thickness * thickness if state.fog_mode == c.GL_EXP2 else thickness) * -LOG2_E)


@inline
def coverage(args: TileArgs, state: Record, piece: Record, x: Ints, y: Ints) -> Floats:
    """By bitmaps, by stipples, and by smoothing."""
    if piece.kind <= layout.BITMAP:
        return (
            to_floats(to_ints(image_pixels(args, piece, x, y) != 0)) if piece.kind == layout.BITMAP else to_floats(1.0)
        )
    along, across = _guides_at(piece, x, y)
    share = to_floats(1.0)
    if piece.kind == layout.SMOOTH_POINT:
        return clamp(piece.reach[1] + 0.5 - sqrt(along * along + across * across), 0.0, 1.0)  # type: ignore[no-any-return]
    if piece.kind == layout.FACE:
        rows = to_ints(0)
        for row in range(BLOCK):
            bits = int(state.stipple_rows[(lane(y, 0) + row) & 31])
            rows = where((y & (BLOCK - 1)) == row, bits, rows)
        return to_floats((rows >> (x & 31)) & 1)
    if piece.kind == layout.SMOOTH_LINE:
        share = clamp(piece.reach[0] + 0.5 - abs(along - piece.reach[0]), 0.0, minimum(share, 2 * piece.reach[0]))
        share *= clamp(piece.reach[1] + 0.5 - abs(across), 0.0, 1.0)
    if state.line_stipple:
        bit = to_ints(clamp((along + piece.stipple) / state.line_stipple_repeat, 0.0, 2.0**30)) & 15
        share *= to_floats((to_ints(int(state.line_stipple_pattern)) >> bit) & 1)
    return share


def _planes_at(planes: Record, count: int, piece: Record, x: Floats, y: Floats) -> list[Floats]:
    dx, dy = x - piece.origin[0], y - piece.origin[1]
    return [fma(dx, planes[row, 1], fma(dy, planes[row, 2], planes[row, 0])) for row in range(count)]


@formula
def barycentrics_at(piece: Record, x: Floats, y: Floats) -> Barycentrics:
    first, second, third = _planes_at(piece.weights, 3, piece, x, y)
    w = 1.0 / (first + second + third)
    return Barycentrics(second * w, third * w, w)


@formula
def _guides_at(piece: Record, x: Ints, y: Ints) -> tuple[Floats, Floats]:
    along, across = _planes_at(piece.guides, 2, piece, to_floats(x), to_floats(y))
    return along, across


@inline
def image_pixels(args: TileArgs, piece: Record, x: Ints, y: Ints) -> Ints:
    image, (column, row) = args.batch.images[args.primitives[piece.primitive, 1]], _guides_at(piece, x, y)
    index = to_ints(clamp(row, 0.0, image.height - 1)) * image.width + to_ints(clamp(column, 0.0, image.width - 1))
    return gather(ints_in(image.pixels), index)  # type: ignore[no-any-return]


@formula
def corner_values(rows: NDArray[np.float32], vertices: Record) -> tuple[Vec4, Vec4, Vec4]:
    """Those of the first vertex, and the steps to the other two, so that a constant stays exact."""
    first, second, third = ([to_floats(rows[vertices[corner], column]) for column in range(4)] for corner in range(3))
    steps = (tuple(value - start for value, start in zip(other, first, strict=True)) for other in (second, third))
    return tuple(first), *steps  # type: ignore[return-value]


@formula
def _interpolate(corners: tuple[Vec4, Vec4, Vec4], weights: Barycentrics) -> Vec4:
    x, y, z, w = (start + a * weights.second + b * weights.third for start, a, b in zip(*corners, strict=True))
    return x, y, z, w
