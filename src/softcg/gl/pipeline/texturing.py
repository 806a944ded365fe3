"""Looking up a texture, and the texture environments (sections 3.8.8 to 3.8.14)."""

from softcg.gl import constants as c
from softcg.gl.pipeline.operations import Color, compare, constant_color
from softcg.kernel.arithmetic import (
    any_lane,
    clamp,
    floats_from_bits,
    floor,
    log2,
    mask_from_bits,
    maximum,
    minimum,
    mix,
    to_floats,
    to_ints,
    where,
)
from softcg.kernel.compiler import inline
from softcg.kernel.lanes import Floats, Ints, Mask, Vec3
from softcg.kernel.memory import gather_row_pairs, gather_rows
from softcg.kernel.spans import Record, ints_in
from softcg.kernel.vectors import dot, grey, saturate, vec3
from softcg.shading import sampling
from softcg.shading.sampling import Footprint, bilinear, mix_texels, texel_and_fraction


@inline
def look_up(sampler: Record, at: Footprint, reference: Floats, bias: float) -> Color:
    """`reference` is what a depth texture is compared with."""
    across_u, across_v = at.du_dx * sampler.width, at.dv_dx * sampler.height
    up_u, up_v = at.du_dy * sampler.width, at.dv_dy * sampler.height
    squared = maximum(across_u * across_u + across_v * across_v, up_u * up_u + up_v * up_v)
    detail = clamp(log2(squared) * 0.5 + (sampler.lod_bias + bias), sampler.min_lod, sampler.max_lod)
    # The enumerants of the filters that take the nearest texel are even.
    when_small, when_large = mask_from_bits((sampler.min_filter & 1) - 1), mask_from_bits((sampler.mag_filter & 1) - 1)
    nearest = where(detail > 0.0, when_small, when_large)
    if sampler.min_filter < c.GL_NEAREST_MIPMAP_LINEAR:
        detail = -floor(0.5 - detail)
    detail = clamp(detail, 0.0, sampler.last_level)
    finer = to_ints(detail)
    between = detail - to_floats(finer)

    texel = vec3(0.0, 0.0, 0.0), to_floats(0.0)
    for step in range(2 if any_lane(between > 0.0) else 1):
        found = _filter(sampler, minimum(finer + step, sampler.last_level), at, reference, nearest)
        texel = mix_texels(texel, found, between) if step else found
    return texel


@inline
def _filter(sampler: Record, level: Ints, at: Footprint, reference: Floats, nearest: Mask) -> Color:
    start, width, height, pitch = gather_rows(ints_in(sampler.levels), level)
    u, v = _wrap(at.u, sampler.wrap_s, width), _wrap(at.v, sampler.wrap_t, height)
    if not sampler.is_depth:
        color, alpha = bilinear(sampler, level, u, v, nearest)
        return Vec3(color.x / 65535.0, color.y / 65535.0, color.z / 65535.0), alpha / 65535.0

    (column, across), (row, up) = texel_and_fraction(u, width, nearest), texel_and_fraction(v, height, nearest)
    value = to_floats(0.0)
    for step in range(2):
        left_bits, _, right_bits, _ = gather_row_pairs(ints_in(sampler.texels), start + (row + step) * pitch + column)
        left, right = floats_from_bits(left_bits), floats_from_bits(right_bits)
        if sampler.comparison:  # each texel is compared, and the results are filtered
            left = to_floats(to_ints(compare(sampler.comparison, clamp(reference, 0.0, 1.0), left)))
            right = to_floats(to_ints(compare(sampler.comparison, clamp(reference, 0.0, 1.0), right)))
        value = mix(value, mix(left, right, across), up) if step else mix(left, right, across)
    color = vec3(0.0, 0.0, 0.0) if sampler.base_format == c.GL_ALPHA else grey(value)
    return color, to_floats(1.0) if sampler.base_format == c.GL_LUMINANCE else value


@inline
def _wrap(t: Floats, mode: int, size: Ints) -> Floats:
    """The modes that clamp differ in the rim that the texture was packed with."""
    if mode == c.GL_CLAMP_TO_BORDER:
        half_texel = 0.5 / to_floats(size)
        return clamp(t, -half_texel, half_texel + 1.0)
    is_mirrored = mode == c.GL_MIRRORED_REPEAT
    return sampling.wrap(
        t, sampling.REPEAT if mode == c.GL_REPEAT else sampling.MIRROR if is_mirrored else sampling.CLAMP
    )


@inline
def apply_environment(
    state: Record, unit: int, base_format: int, texel: Color, previous: Color, primary: Color
) -> Color:
    """Tables 3.22 and 3.23. A texel that has no alpha comes with 1, and one that has no colour with 0."""
    mode, constant = state.texture_env_mode[unit], constant_color(state.texture_env_color[unit])
    (color, alpha), is_rgb = previous, base_format == c.GL_RGB or base_format == c.GL_RGBA
    if mode == c.GL_MODULATE:
        return color if base_format == c.GL_ALPHA else color * texel[0], alpha * texel[1]
    if mode == c.GL_REPLACE:
        lacks_alpha = base_format == c.GL_RGB or base_format == c.GL_LUMINANCE
        return color if base_format == c.GL_ALPHA else texel[0], alpha if lacks_alpha else texel[1]
    if mode == c.GL_DECAL:
        return mix(color, texel[0], texel[1]) if is_rgb else color, alpha
    if mode == c.GL_BLEND:
        alpha = mix(alpha, constant[1], texel[1]) if base_format == c.GL_INTENSITY else alpha * texel[1]
        return color + (constant[0] - color) * texel[0], alpha
    if mode == c.GL_ADD:
        alpha = minimum(alpha + texel[1], 1.0) if base_format == c.GL_INTENSITY else alpha * texel[1]
        return saturate(color + texel[0]), alpha

    sources = (texel, constant, primary, previous)
    color = _combine(
        state.combine_rgb[unit],
        _operand(sources, state.src0_rgb[unit], state.operand0_rgb[unit]),
        _operand(sources, state.src1_rgb[unit], state.operand1_rgb[unit]),
        _operand(sources, state.src2_rgb[unit], state.operand2_rgb[unit]),
    )
    alpha = _combine(
        state.combine_alpha[unit],
        _operand(sources, state.src0_alpha[unit], state.operand0_alpha[unit]),
        _operand(sources, state.src1_alpha[unit], state.operand1_alpha[unit]),
        _operand(sources, state.src2_alpha[unit], state.operand2_alpha[unit]),
    ).x
    alpha = color.x if state.combine_rgb[unit] == c.GL_DOT3_RGBA else alpha
    return saturate(color * state.rgb_scale[unit]), clamp(alpha * state.alpha_scale[unit], 0.0, 1.0)


@inline
def _operand(sources: tuple[Color, Color, Color, Color], source: float, operand: float) -> Vec3:
    color, alpha = sources[0 if source == c.GL_TEXTURE else 1 + int(source) - c.GL_CONSTANT]
    value = grey(alpha) if operand >= c.GL_SRC_ALPHA else color
    return vec3(1.0, 1.0, 1.0) - value if int(operand) & 1 else value


@inline
def _combine(function: float, first: Vec3, second: Vec3, third: Vec3) -> Vec3:
    half = vec3(0.5, 0.5, 0.5)
    if function == c.GL_REPLACE:
        return first
    if function == c.GL_MODULATE:
        return first * second
    if function == c.GL_ADD:
        return first + second
    if function == c.GL_ADD_SIGNED:
        return first + second - half
    if function == c.GL_SUBTRACT:
        return first - second
    if function == c.GL_INTERPOLATE:
        return second + (first - second) * third
    return grey(dot(first - half, second - half) * 4.0)
