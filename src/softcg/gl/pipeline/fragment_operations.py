"""Stage 6: the tests, blending and masks, for a block of 4x4 fragments (section 4.1)."""

from typing import NamedTuple, TypeVar

import numpy as np

from softcg.gl import constants as c
from softcg.gl.pipeline import layout, texels
from softcg.gl.pipeline.layout import DrawBatch, Invocations, Surface, Vec4
from softcg.gl.pipeline.texels import DEPTH_BITS, FARTHEST
from softcg.gl.pipeline.transform_and_lighting import saturated
from softcg.gl.pipeline.vertex_shaders import slots_from
from softcg.glsl import abi
from softcg.kernel.arithmetic import (
    any_lane,
    bits_of,
    clamp,
    floats_from_bits,
    fma,
    mask_from_bits,
    maximum,
    minimum,
    to_floats,
    to_ints,
    where,
)
from softcg.kernel.compiler import formula, inline
from softcg.kernel.lanes import Floats, Ints, Mask, Numbers
from softcg.kernel.memory import load_block, load_block_fours, load_block_pairs, store_block, store_block_of
from softcg.kernel.spans import Record, ints_in

N = TypeVar("N", bound=Numbers)


class Spot(NamedTuple):
    """Where a block lies in every target."""

    x: int
    y: int
    plane: int  # of its first sample
    samples: int


# For GL_NEVER to GL_ALWAYS: the least difference of depths that passes, and how many do. They count round modulo
# 2**25, which gives GL_NOTEQUAL its one gap.
_HALF = 1 << DEPTH_BITS
PASSING_DIFFERENCES = tuple(
    zip(
        (0, -_HALF, 0, -_HALF, 1, 1, 0, 0),
        (0, _HALF, 1, _HALF + 1, _HALF - 1, 2 * _HALF - 1, _HALF, 2 * _HALF),
        strict=True,
    )
)


@inline
def features_of(batch: DrawBatch, state: Record, shaders: int, surface: Surface) -> int:
    features, colors = 0, -1
    if shaders >= 0:
        program = layout.program_at(batch.shaders[shaders, layout.PROGRAM_ADDRESS])
        features, colors = program.features, program.colors
    if not features & layout.PROGRAMMED:
        for sampler in state.sampler:
            features |= layout.TEXTURED if sampler else 0
        is_lit = state.lighting != 0 and shaders < 0
        if state.light_model_color_control == c.GL_SEPARATE_SPECULAR_COLOR if is_lit else state.color_sum != 0:
            features |= layout.SUMMED
        features |= layout.FOGGED if state.fog else 0
    if state.depth_test and surface.has_depth:
        features |= layout.DEPTH_TESTED | (layout.DEPTH_WRITTEN if state.depth_writemask else 0)
        features |= layout.DEPTH_CLAMPED if state.depth_clamp else 0
    features |= layout.SCISSORED if state.scissor_test else 0
    features |= layout.ALPHA_TESTED if state.alpha_test else 0
    features |= layout.STENCILLED if state.stencil_test and surface.has_stencil else 0
    features |= layout.COUNTED if surface.is_counted else 0
    is_masked = state.sample_alpha_to_coverage + state.sample_alpha_to_one + state.sample_coverage + state.sample_mask
    features |= layout.SAMPLES_MASKED if is_masked and state.multisample and surface.samples > 1 else 0
    return features | _features_of_targets(state, colors, surface)


@inline
def _features_of_targets(state: Record, colors: int, surface: Surface) -> int:
    drawn, is_drawn = int(state.drawn_targets), False
    for index in range(layout.DEPTH_TARGET):
        target, buffer = surface.targets[index], int(state.buffer_of_target[index])
        if drawn >> index & 1 and colors >> buffer & 1 and target.channels & written_channels(state, buffer):
            if drawn == 1 << index and buffer == 0 and target.storage == layout.BYTES:
                return features_of_buffer(state, target, 0)
            is_drawn = True
    return layout.ANY_TARGETS if is_drawn else layout.COLORLESS


@inline
def features_of_buffer(state: Record, target: Record, buffer: int) -> int:
    features = layout.ENCODED if target.is_srgb and state.framebuffer_srgb else 0
    if state.color_logic_op:
        features |= layout.LOGICAL
    elif state.blend[buffer] and not target.is_integer:
        features |= layout.BLENDED
    # Bytes that lack only alpha are common, and are simply made opaque.
    is_whole = written_channels(state, buffer) & target.channels | 0b1000 * (target.channels == 0b111) == 0b1111
    return features if is_whole else features | layout.MASKED


@inline
def written_channels(state: Record, buffer: int) -> int:
    channels = 0
    for channel in range(4):
        channels |= 1 << channel if state.color_writemask[buffer, channel] else 0
    return channels


@inline
def compare(function: int, a: N, b: N) -> Mask:
    """The low three bits of GL_NEVER to GL_ALWAYS stand for less, equal and greater."""
    less, equal, greater = function & 1, (function >> 1) & 1, (function >> 2) & 1
    return (
        ((a < b) & mask_from_bits(-less)) | ((a == b) & mask_from_bits(-equal)) | ((a > b) & mask_from_bits(-greater))
    )


@formula
def depth_passes(differences: tuple[int, int], depth: Ints, words: Ints) -> Mask:
    return ((depth - (words & FARTHEST) - differences[0]) & (2 * _HALF - 1)) < differences[1]


@formula
def fixed_depth(scaled: Floats) -> Ints:
    """Rounded apart from its whole part, since float32 has no room for a half near the top."""
    within = clamp(scaled, 0.0, FARTHEST)
    whole = to_ints(within)
    return whole + to_ints(within - to_floats(whole) >= 0.5)


@inline
def stencil_test(state: Record, side: int, words: Ints, live: Mask, is_in_front: Mask) -> tuple[Ints, Mask]:
    """The words of the depth buffer with their new stencil values, and the fragments that pass."""
    old = (words >> DEPTH_BITS) & 0xFF
    reference, bits = int(state.stencil_ref[side]), int(state.stencil_value_mask[side]) & 0xFF
    passes = compare(int(state.stencil_func[side]), to_ints(reference & bits), old & bits)
    new = where(
        is_in_front,
        _stencil_operation(int(state.stencil_pass_depth_pass[side]), old, reference),
        _stencil_operation(int(state.stencil_pass_depth_fail[side]), old, reference),
    )
    new = where(passes, new, _stencil_operation(int(state.stencil_fail[side]), old, reference))
    changed = (new ^ old) & (int(state.stencil_writemask[side]) & 0xFF)
    return where(live, words ^ (changed << DEPTH_BITS), words), live & passes


@inline
def _stencil_operation(operation: int, old: Ints, reference: int) -> Ints:
    if operation == c.GL_KEEP:
        return old
    if operation == c.GL_REPLACE or operation == c.GL_ZERO:
        return to_ints(reference if operation else 0)
    if operation == c.GL_INVERT:
        return ~old
    stepped = old + (1 if operation == c.GL_INCR or operation == c.GL_INCR_WRAP else -1)
    return clamp(stepped, 0, 0xFF) if operation == c.GL_INCR or operation == c.GL_DECR else stepped


@inline
def index_of(target: Record, spot: Spot, sample: int) -> int:
    return int((spot.plane + sample) * target.plane + spot.y * target.pitch + spot.x)


@inline
def write_bytes(
    target: Record,
    state: Record,
    features: int,
    buffer: int,
    spot: Spot,
    color: Vec4,
    covered: Ints,
    memory: Invocations,
) -> None:
    words, opaque = ints_in(target.words), 0 if target.channels & 0b1000 else -1 << 24
    new = to_ints(0)
    for sample in range(spot.samples):
        at = index_of(target, spot, sample)
        old = load_block(words, at, target.pitch)
        if not sample or features & (layout.BLENDED | layout.LOGICAL | layout.MASKED):
            mixed = color
            if features & layout.BLENDED:
                behind = texels.decoded(texels.from_bytes(old)) if features & layout.ENCODED else texels.from_bytes(old)
                mixed = blend(state, target, _clamped(color, target), behind, memory)
            new = texels.to_bytes(texels.encoded(mixed) if features & layout.ENCODED else mixed) | opaque
            if features & layout.LOGICAL:
                new = logical(int(state.logic_op_mode), new, old) | opaque
            if features & layout.MASKED:
                new = old ^ ((old ^ new) & texels.channel_bytes(written_channels(state, buffer) & target.channels))
        store_block(words, at, target.pitch, where(covered & (1 << sample) != 0, new, old))


@inline
def write_wide(
    target: Record,
    state: Record,
    features: int,
    buffer: int,
    spot: Spot,
    color: Vec4,
    covered: Ints,
    memory: Invocations,
) -> None:
    """To halves, floats or integers. A block that is wholly replaced is not read."""
    words, channels = ints_in(target.words), written_channels(state, buffer) & target.channels
    if target.high == 1:
        color = _clamped(color, target)
    elif state.clamp_fragment_color == c.GL_TRUE and not target.is_integer:
        color = saturated(color)
    for sample in range(spot.samples):
        at, live, new = index_of(target, spot, sample), covered & (1 << sample) != 0, color
        if features & (layout.BLENDED | layout.LOGICAL | layout.MASKED) or any_lane(~live):
            if target.storage == layout.HALVES:
                first, second = load_block_pairs(words, at, target.pitch)
                old = texels.from_halves(first, second)
            else:
                old = texels.from_words(load_block_fours(words, at, target.pitch))
            if features & layout.BLENDED:
                new = blend(state, target, color, old, memory)
            elif features & layout.LOGICAL and target.is_integer:
                operation = int(state.logic_op_mode)
                for channel in range(4):
                    bits = logical(operation, bits_of(new[channel]), bits_of(old[channel]))
                    new = _replaced(new, _all(floats_from_bits(bits)), 1 << channel, live)
            new = _replaced(old, new, channels, live)
        elif not channels & 0b1000:
            new = new[0], new[1], new[2], floats_from_bits(to_ints(1)) if target.is_integer else to_floats(1.0)
        if target.high < np.inf:
            new = _clamped(new, target)
        if target.storage == layout.HALVES:
            store_block_of(words, at, target.pitch, texels.to_halves(new))
        else:
            store_block_of(words, at, target.pitch, texels.to_words(new))


@formula
def _replaced(old: Vec4, new: Vec4, channels: int, live: Mask) -> Vec4:
    red, green, blue, alpha = (where(live & (Ints.of(channels) & (1 << k) != 0), new[k], old[k]) for k in range(4))
    return red, green, blue, alpha


@formula
def _all(value: Floats) -> Vec4:
    return value, value, value, value


@formula
def _clamped(color: Vec4, target: Record) -> Vec4:
    red, green, blue, alpha = (clamp(channel, target.low, target.high) for channel in color)
    return red, green, blue, alpha


@inline
def blend(state: Record, target: Record, source: Vec4, behind: Vec4, memory: Invocations) -> Vec4:
    if _is_over_or_added(state):
        our_weight = source[3] if state.blend_src_rgb == c.GL_SRC_ALPHA else to_floats(1.0)
        their_weight = to_floats(1.0) if state.blend_dst_rgb == c.GL_ONE else 1.0 - source[3]
        return _weighted_sum(source, our_weight, behind, their_weight)
    ours = _factor(int(state.blend_src_rgb), state, target, source, behind, memory)
    theirs = _factor(int(state.blend_dst_rgb), state, target, source, behind, memory)
    our_alpha, their_alpha = ours[3], theirs[3]
    if state.blend_src_alpha != state.blend_src_rgb or state.blend_dst_alpha != state.blend_dst_rgb:
        our_alpha = _factor(int(state.blend_src_alpha), state, target, source, behind, memory)[3]
        their_alpha = _factor(int(state.blend_dst_alpha), state, target, source, behind, memory)[3]
    equation = int(state.blend_equation)
    return (
        _combine(equation, source[0], ours[0], behind[0], theirs[0]),
        _combine(equation, source[1], ours[1], behind[1], theirs[1]),
        _combine(equation, source[2], ours[2], behind[2], theirs[2]),
        _combine(int(state.blend_equation_alpha), source[3], our_alpha, behind[3], their_alpha),
    )


@inline
def _is_over_or_added(state: Record) -> bool:
    """Nearly all blending is, and that is quicker."""
    ours, theirs = state.blend_src_rgb, state.blend_dst_rgb
    is_known = ((ours == c.GL_SRC_ALPHA) | (ours == c.GL_ONE)) & (
        (theirs == c.GL_ONE_MINUS_SRC_ALPHA) | (theirs == c.GL_ONE)
    )
    is_alike = (state.blend_src_alpha == ours) & (state.blend_dst_alpha == theirs)
    return bool(is_known & is_alike & (state.blend_equation + state.blend_equation_alpha == 2 * c.GL_FUNC_ADD))


@formula
def _weighted_sum(source: Vec4, our_weight: Floats, target: Vec4, their_weight: Floats) -> Vec4:
    red, green, blue, alpha = (fma(a, our_weight, b * their_weight) for a, b in zip(source, target, strict=True))
    return red, green, blue, alpha


@inline
def _combine(equation: int, source: Floats, our_factor: Floats, target: Floats, their_factor: Floats) -> Floats:
    ours, theirs = source * our_factor, target * their_factor
    if equation == c.GL_FUNC_ADD:
        return ours + theirs
    if equation == c.GL_MIN or equation == c.GL_MAX:
        return minimum(source, target) if equation == c.GL_MIN else maximum(source, target)
    return ours - theirs if equation == c.GL_FUNC_SUBTRACT else theirs - ours


@inline
def _factor(name: int, state: Record, target: Record, source: Vec4, behind: Vec4, memory: Invocations) -> Vec4:
    """Most enumerants come in pairs: a factor, and then one minus it."""
    one = to_floats(1.0)
    if name == c.GL_SRC_ALPHA_SATURATE:
        least = minimum(source[3], 1.0 - behind[3])
        return least, least, least, one
    is_inverse = (name & 1) != (name >= c.GL_CONSTANT_COLOR)
    if name >= c.GL_SRC1_ALPHA:
        is_inverse = name >= c.GL_ONE_MINUS_SRC1_COLOR
        name = c.GL_SRC_ALPHA if name == c.GL_SRC1_ALPHA or name == c.GL_ONE_MINUS_SRC1_ALPHA else c.GL_SRC_COLOR
        source = _clamped(slots_from(memory.floats, abi.OUTPUTS + 4 * layout.DEPTH_TARGET), target)
    else:
        name -= is_inverse
    if name == c.GL_ZERO:
        red = green = blue = alpha = to_floats(0.0)
    elif name >= c.GL_CONSTANT_COLOR:
        red, green, blue, alpha = constant_color(state.blend_color)
    else:
        red, green, blue, alpha = source if name <= c.GL_SRC_ALPHA else behind
    if name == c.GL_SRC_ALPHA or name == c.GL_DST_ALPHA or name == c.GL_CONSTANT_ALPHA:
        red = green = blue = alpha
    return (one - red, one - green, one - blue, one - alpha) if is_inverse else (red, green, blue, alpha)


@formula
def constant_color(numbers: Record) -> Vec4:
    red, green, blue, alpha = (to_floats(numbers[channel]) for channel in range(4))
    return red, green, blue, alpha


@inline
def logical(operation: int, source: Ints, target: Ints) -> Ints:
    """The low four bits of GL_CLEAR to GL_SET are the operation's truth table."""
    result = (source & target) & -(operation & 1)
    result |= (source & ~target) & -((operation >> 1) & 1)
    result |= (~source & target) & -((operation >> 2) & 1)
    return result | ((~source & ~target) & -((operation >> 3) & 1))
