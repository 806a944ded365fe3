"""Fixed-function texturing: the lookup, and how its texel meets the fragment's colour (section 3.8.13)."""

from softcg.gl import constants as c
from softcg.gl.pipeline.layout import Invocations, Vec4, lookup_at
from softcg.glsl import abi
from softcg.kernel.arithmetic import clamp, minimum, mix, to_floats, to_ints, where
from softcg.kernel.compiler import call_linked, inline
from softcg.kernel.lanes import LANES, Floats, Ints, Vec3
from softcg.kernel.memory import load, load_vector, store, store_vector
from softcg.kernel.spans import Record
from softcg.kernel.vectors import dot, grey, saturate, spread, vec3

Color = tuple[Vec3, Floats]  # and alpha


@inline
def sample(sampler: Record, coordinates: Vec4, bias: float, covered: Ints, memory: Invocations) -> Color:
    (s, t, r, q), lookup = coordinates, lookup_at(memory.address)
    place = Vec3(s, t, r) if sampler.is_cube else Vec3(s / q, t / q, r / q)
    lookup.mode[0] = abi.BIASED | abi.COMPARED
    store(lookup.live, 0, where(covered != 0, to_ints(-1), 0))
    store_vector(lookup.place, 0, 0, place)
    store(lookup.reference, 0, place.z)
    store(lookup.lod, 0, bias)
    call_linked((sampler.kernel, sampler.digest), sampler, lookup)
    return load_vector(lookup.texel, 0, 0), load(lookup.texel, 3 * LANES)


@inline
def apply_environment(
    state: Record, unit: int, base_format: int, texel: Color, previous: Color, primary: Color
) -> Color:
    """Tables 3.22 and 3.23. A texel that has no alpha comes with 1, and one that has no colour with 0."""
    mode, given = state.texture_env_mode[unit], state.texture_env_color[unit]
    constant = spread(given), to_floats(given[3])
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
