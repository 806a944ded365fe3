"""Texture lookups of every kind, for shaders and for fixed function (OpenGL 3.3, sections 3.8.10 to 3.8.17).

The steps are those of `shading.texture_filtering`. But an image here may be drawn to, or be read by several samplers,
so it has no rim for one wrap mode, and its levels lie apart. They are filtered in turn, with a weight for each lane.
As on a GPU, a place among texels has eight bits of fraction.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.gl import constants as c
from softcg.gl.pipeline import layout, texels
from softcg.gl.pipeline.fragment_operations import PASSING_DIFFERENCES, depth_passes, fixed_depth
from softcg.gl.pipeline.layout import BYTES, DEPTH, HALVES, SRGB, WORDS, Vec4
from softcg.glsl import abi
from softcg.kernel.arithmetic import (
    any_bits,
    any_lane,
    bits_of,
    clamp,
    floor,
    fma,
    highest,
    lane,
    lane_index,
    lowest_bit,
    maximum,
    mix,
    picked,
    to_floats,
    to_ints,
    where,
)
from softcg.kernel.compiler import formula, inline, kernel
from softcg.kernel.lanes import LANES, Floats, Ints, Mask, Vec3
from softcg.kernel.memory import (
    gather,
    gather_pairs,
    gather_row_pairs,
    gather_rows,
    gather_twos,
    load,
    load_block,
    load_block_fours,
    load_block_pairs,
    load_vector,
    store,
)
from softcg.kernel.spans import Record, ints_at
from softcg.kernel.vectors import dot, vec3
from softcg.raster.rasterize import block_pixels
from softcg.shading import texture_filtering
from softcg.shading.texture_filtering import Footprint, mix_packed

TEXEL = 256  # in a place. The first texel's centre is at one TEXEL, so that no place is negative

Words = tuple[Ints, Ints, Ints, Ints]  # of a texel. Those that its storage lacks are not used
Corners = tuple[Words, Words, Words, Words]


class Level(NamedTuple):
    words: NDArray[np.int32]
    sizes: NDArray[np.int32]
    scales: NDArray[np.float32]


def _kernel_for(storage: int) -> Callable[[Record, Record], None]:
    @kernel
    def look_up(sampler: Record, lookup: Record) -> None:
        _look_up(sampler, lookup, storage)

    return look_up


KERNELS = {storage: _kernel_for(storage) for storage in (BYTES, SRGB, HALVES, WORDS, DEPTH)}


@inline
def _look_up(sampler: Record, lookup: Record, storage: int) -> None:
    mode = lookup.mode[0]
    if mode & abi.FETCH:
        _deliver(lookup, _fetch(sampler, lookup, storage))
    elif sampler.is_plain and not mode & abi.OFFSET:
        level = _level(sampler, 0)
        x = _place(sampler, level, 0, load(lookup.place, 0), sampler.start)
        y = _place(sampler, level, 1, load(lookup.place, LANES), sampler.start)
        _deliver(lookup, _filter(sampler, lookup, storage, level, x, y, to_ints(0), True))
    elif sampler.is_usual and not mode & (abi.OFFSET | abi.GRADIENTS):
        _filter_levels(sampler, lookup, storage, False)  # a copy without the rare things, which would slow it
    else:
        _filter_levels(sampler, lookup, storage, True)
    if sampler.is_swizzled and not mode & abi.UNSWIZZLED:
        choices = (*_delivered(lookup), to_floats(0.0), to_floats(sampler.one))
        for channel in range(4):
            store(lookup.texel, channel * LANES, choices[sampler.swizzle[channel]])


@formula
def _deliver(lookup: Record, texel: Vec4) -> None:
    for channel, values in enumerate(texel):
        store(lookup.texel, channel * LANES, values)


@formula
def _delivered(lookup: Record) -> Vec4:
    red, green, blue, alpha = (load(lookup.texel, channel * LANES) for channel in range(4))
    return red, green, blue, alpha


@inline
def _level(sampler: Record, index: int) -> Level:
    return Level(ints_at(sampler.spans[index, 0], sampler.spans[index, 1]), sampler.sizes[index], sampler.scales[index])


@inline
def _fetch(sampler: Record, lookup: Record, storage: int) -> Vec4:
    """texelFetch. What lies outside is zero."""
    place, lod = load_vector(lookup.place, 0, 0), bits_of(load(lookup.lod, 0))
    x, y, z = bits_of(place.x), bits_of(place.y), bits_of(place.z)
    if lookup.mode[0] & abi.OFFSET:
        x, y, z = x + load(lookup.offset, 0), y + load(lookup.offset, LANES), z + load(lookup.offset, 2 * LANES)
    z = z if sampler.is_layered or sampler.is_volume else to_ints(0)
    if sampler.samples > 1:  # a layer's samples are planes
        z, lod = clamp(z, -1, 1 << 16) * sampler.samples + clamp(lod, 0, sampler.samples - 1), to_ints(0)
    is_wanted = (load(lookup.live, 0) < 0) & (lod >= 0) & (lod <= sampler.last_level)
    texel, waiting = _all(to_floats(0.0)), any_bits(where(is_wanted, to_ints(1) << (lod & 15), 0))
    while waiting:
        index = lowest_bit(waiting)
        waiting &= waiting - 1
        level = _level(sampler, index)
        is_inside = (lod == index) & ~_is_outside(level, x, y, z, 0)
        words = _words_at(level, storage, where(is_inside, _index(level, x, y, z), 0))
        texel = where(is_inside, _decoded(sampler, lookup, storage, words), texel)
    return texel


@inline
def _filter_levels(sampler: Record, lookup: Record, storage: int, is_rare: bool) -> None:
    mode, place, zero = lookup.mode[0], load_vector(lookup.place, 0, 0), to_floats(0.0)
    is_volume, across, along = is_rare and sampler.is_volume, vec3(0.0, 0.0, 0.0), vec3(0.0, 0.0, 0.0)
    if is_rare and sampler.needs_lod:
        across, along = _gradients(lookup, place)
    layer, at = to_ints(0), Footprint(place.x, place.y, across.x, across.y, along.x, along.y)
    if sampler.is_cube:
        layer, at = texture_filtering.on_cube(place, across, along)
    elif sampler.is_layered:
        layer = to_ints(clamp(place.z + 0.5, 0.0, sampler.size[2] - 1))

    # A pass is one level; and one of a volume's two slices, or one of the taps along a thin footprint.
    detail = du = dv = taps = zero
    is_small, waiting, steps = zero > zero, 1, sampler.slices if is_rare else 1
    if sampler.needs_lod:
        live = load(lookup.live, 0) < 0
        if not is_rare:
            squared_length = _squared_length_in_quads(sampler, at.u, at.v)
        elif is_volume:
            size = Vec3(to_floats(sampler.width), to_floats(sampler.height), to_floats(sampler.depth))
            squared_length = maximum(dot(across * size, across * size), dot(along * size, along * size))
        else:
            du, dv, squared_length, squared_area = texture_filtering.long_axis(sampler, at)
            if sampler.anisotropy > 1 and not mode & abi.EXPLICIT_LOD:
                taps = texture_filtering.tap_count(squared_length, squared_area, sampler.anisotropy)
                squared_length, steps = squared_length / (taps * taps), highest(where(live, to_ints(taps), 1))
        detail = load(lookup.lod, 0) if mode & abi.EXPLICIT_LOD else _half_log2(squared_length)
        if mode & abi.BIASED:
            detail += load(lookup.lod, 0)
        detail = clamp(detail + sampler.lod_bias, sampler.min_lod, sampler.max_lod)
        is_small = detail > 0.0
        detail = clamp(detail if sampler.mixes_levels else -floor(0.5 - detail), 0.0, sampler.last_level)
        waiting = any_bits(where(live, (to_ints(1) << to_ints(detail)) | (to_ints(1) << to_ints(detail + 0.998)), 0))

    is_first = True
    while waiting:
        index = lowest_bit(waiting)
        waiting &= waiting - 1
        level, share = _level(sampler, index), maximum(1.0 - abs(detail - index), 0.0)
        for step in range(steps):
            u, v, z, weight = at.u, at.v, layer, share
            if is_volume:
                slices = _any_place(sampler, lookup, level, 2, place.z, is_small)
                z = _wrapped(sampler, level, 2, (slices >> 8) + (step - 1))
                weight = share if steps == 1 else share * (_fraction(slices) if step else 1.0 - _fraction(slices))
            elif steps > 1:
                aside = (step + 0.5) / taps - 0.5
                u, v, weight = fma(du, aside, u), fma(dv, aside, v), where(taps > step, share / taps, 0.0)
            if is_rare:
                x = _any_place(sampler, lookup, level, 0, u, is_small)
                y = _any_place(sampler, lookup, level, 1, v, is_small)
            else:
                x, y = _place(sampler, level, 0, u, sampler.start), _place(sampler, level, 1, v, sampler.start)
            found = _filter(sampler, lookup, storage, level, x, y, z, False)
            if is_first and not waiting and steps == 1:
                _deliver(lookup, found)
                return
            total = _all(zero) if is_first else _delivered(lookup)
            # A whole weight is no arithmetic, which would spoil the bits of an integer.
            _deliver(lookup, _chosen(total, found, weight) if storage == WORDS else _added(total, found, weight))
            is_first = False


@inline
def _gradients(lookup: Record, place: Vec3) -> tuple[Vec3, Vec3]:
    if lookup.mode[0] & abi.GRADIENTS:
        return load_vector(lookup.gradients[0], 0, 0), load_vector(lookup.gradients[1], 0, 0)
    x, y, z = _quad_steps(place.x), _quad_steps(place.y), _quad_steps(place.z)
    return Vec3(x[0], y[0], z[0]), Vec3(x[1], y[1], z[1])


@formula
def _quad_steps(values: Floats) -> tuple[Floats, Floats]:
    """The lanes are a 4x4 block. This is the change across and along, in each quad of 2x2."""
    first, across, along = (picked(values, values, [k & ~0b101 | step for k in range(LANES)]) for step in (0, 1, 4))
    return across - first, along - first


@formula
def _squared_length_in_quads(sampler: Record, u: Floats, v: Floats) -> Floats:
    """Of the longer side of a footprint, in texels. Four lanes take a quad's du/dx, dv/dx, du/dy and dv/dy."""
    starts = [(0, 2, 8, 10)[k >> 2] + LANES * (k & 1) for k in range(LANES)]
    steps = picked(u, v, [start + (4 if k & 2 else 1) for k, start in enumerate(starts)]) - picked(u, v, starts)
    steps *= where(lane_index() & 1 == 0, to_floats(sampler.width), sampler.height)
    squares = steps * steps
    squares += picked(squares, squares, [k ^ 1 for k in range(LANES)])
    longest = maximum(squares, picked(squares, squares, [k ^ 2 for k in range(LANES)]))
    return picked(longest, longest, [k & 8 | (k & 2) << 1 for k in range(LANES)])


@formula
def _half_log2(x: Floats) -> Floats:
    """Within 0.004, and exact for powers of two. A float's bits are nearly its logarithm, and a parabola mends that."""
    fraction = to_floats(bits_of(x) & 0x7FFFFF) * 2.0**-23
    return fma(fraction * 0.173, 1.0 - fraction, to_floats(bits_of(x) - 0x3F800000) * 2.0**-24)


@formula
def _all(value: Floats) -> Vec4:
    return value, value, value, value


@formula
def _added(total: Vec4, found: Vec4, weight: Floats) -> Vec4:
    red, green, blue, alpha = (fma(new, weight, old) for old, new in zip(total, found, strict=True))
    return red, green, blue, alpha


@formula
def _chosen(total: Vec4, found: Vec4, weight: Floats) -> Vec4:
    return where(weight >= 1.0, found, where(weight > 0.0, _added(total, found, weight), total))


# Places


@inline
def _place(sampler: Record, level: Level, axis: int, t: Floats, start: Floats | float) -> Ints:
    """The modes that clamp differ only in their limits. `start` is the place of coordinate 0."""
    if sampler.wrap[axis] == c.GL_REPEAT:
        t -= floor(t)
    elif sampler.wrap[axis] == c.GL_MIRRORED_REPEAT:
        t = abs(t - floor(t * 0.5 + 0.5) * 2.0)
    scale, low, high = level.scales[axis, 0], level.scales[axis, 1], level.scales[axis, 2]
    return to_ints(clamp(fma(t, scale, start), low, high))


@inline
def _any_place(sampler: Record, lookup: Record, level: Level, axis: int, t: Floats, is_small: Mask) -> Ints:
    """With an offset; and where only one of the two filters is the nearest texel, at that texel's centre."""
    if lookup.mode[0] & abi.OFFSET:
        t += to_floats(load(lookup.offset, axis * LANES)) * (TEXEL / level.scales[axis, 0])
    if sampler.nearest_when_small == sampler.nearest_when_large:
        return _place(sampler, level, axis, t, sampler.start)
    is_nearest = texture_filtering.uses_nearest(sampler, is_small)
    place = _place(sampler, level, axis, t, where(is_nearest, to_floats(TEXEL), sampler.start))
    beyond = sampler.wrap[axis] == c.GL_CLAMP_TO_BORDER
    centre = clamp(place & -TEXEL, (1 - beyond) * TEXEL, (level.sizes[axis] + beyond) * TEXEL)
    return where(is_nearest, centre, place)


@formula
def _fraction(place: Ints) -> Floats:
    return to_floats(place & (TEXEL - 1)) * (1 / TEXEL)


@inline
def _wrapped(sampler: Record, level: Level, axis: int, texel: Ints) -> Ints:
    """Where the border is wanted, or the next face of a cube, that is -1 or the size."""
    size, mode = level.sizes[axis], sampler.wrap[axis]
    if mode == c.GL_REPEAT:
        return where(texel < 0, size - 1, where(texel >= size, 0, texel))
    return clamp(texel, -1, size) if mode == c.GL_CLAMP or mode == c.GL_CLAMP_TO_BORDER else clamp(texel, 0, size - 1)


@formula
def _is_outside(level: Level, x: Ints, y: Ints, z: Ints, reach: int) -> Mask:
    """Or within `reach` of the far edges."""
    width, height, layers = (Ints.of(level.sizes[axis]) - 1 for axis in range(3))
    return (x | y | z | (width - reach - x) | (height - reach - y) | (layers - z)) < 0


@formula
def _index(level: Level, x: Ints, y: Ints, z: Ints) -> Ints:
    return z * level.sizes[layout.PLANE] + y * level.sizes[layout.PITCH] + x + level.sizes[layout.ORIGIN]  # type: ignore[no-any-return]


# One plane of one level


@inline
def _filter(
    sampler: Record, lookup: Record, storage: int, level: Level, x: Ints, y: Ints, z: Ints, may_be_block: bool
) -> Vec4:
    """Passes over a whole picture ask for a texel for each pixel, and then the lanes are a block of the image too."""
    column, row, pitch = (x >> 8) - 1, (y >> 8) - 1, level.sizes[layout.PITCH]
    index, is_nearest = _index(level, column, row, z), sampler.is_nearest
    if may_be_block and not is_nearest:
        is_nearest = not any_lane((x | y) & (TEXEL - 1) != 0)
    if any_lane(_is_outside(level, column, row, z, 1 - is_nearest)):
        corners = _corners_at_edge(sampler, lookup, storage, level, column, row, z, 1 if is_nearest else 4)
        if is_nearest:
            return _decoded(sampler, lookup, storage, corners[0])
    elif may_be_block and not any_lane(index != block_pixels()[1] * pitch + block_pixels()[0] + lane(index, 0)):
        first = lane(index, 0)
        if is_nearest:
            return _decoded(sampler, lookup, storage, _words_in_block(level, storage, first))
        below = _words_in_block(level, storage, first), _words_in_block(level, storage, first + 1)
        above = _words_in_block(level, storage, first + pitch), _words_in_block(level, storage, first + pitch + 1)
        corners = below + above
    elif is_nearest:
        return _decoded(sampler, lookup, storage, _words_at(level, storage, index))
    else:
        corners = _neighbours_at(level, storage, index) + _neighbours_at(level, storage, index + pitch)

    if storage == BYTES:
        return _mix_bytes(corners, x, y)
    if storage == DEPTH and _compares(sampler, lookup):  # each texel is compared, and the results are filtered
        reference, across = _reference(lookup), _fraction(x)
        lower = mix(_compared(sampler, reference, corners[0][0]), _compared(sampler, reference, corners[1][0]), across)
        upper = mix(_compared(sampler, reference, corners[2][0]), _compared(sampler, reference, corners[3][0]), across)
        return _gray(mix(lower, upper, _fraction(y)))
    a, b = _decoded(sampler, lookup, storage, corners[0]), _decoded(sampler, lookup, storage, corners[1])
    d, e = _decoded(sampler, lookup, storage, corners[2]), _decoded(sampler, lookup, storage, corners[3])
    return _mix(_mix(a, b, _fraction(x)), _mix(d, e, _fraction(x)), _fraction(y))


@inline
def _corners_at_edge(
    sampler: Record, lookup: Record, storage: int, level: Level, left: Ints, bottom: Ints, layer: Ints, count: int
) -> Corners:
    """Beyond the image lie its other side, the next face of a cube, the image's own border, or the border colour."""
    for corner in range(count):
        x = _wrapped(sampler, level, 0, left + (corner & 1))
        y, z = _wrapped(sampler, level, 1, bottom + (corner >> 1)), layer
        if sampler.is_seamless:
            x, y, z = _across_seam(x, y, z, level.sizes[0])
        is_colored = _is_outside(level, x, y, z, 0) & (to_ints(sampler.border) == 0)
        words = _words_at(level, storage, where(is_colored, 0, _index(level, x, y, z)))
        for word in range(_word_count(storage)):
            store(lookup.room[corner], word * LANES, where(is_colored, sampler.border_words[word], words[word]))
    room = lookup.room
    return _words_in(room[0]), _words_in(room[1]), _words_in(room[2]), _words_in(room[3])


@formula
def _across_seam(column: Ints, row: Ints, face: Ints, size: int) -> tuple[Ints, Ints, Ints]:
    """The texel that lies in the direction of one which may be just off its face (table 3.19, in reverse)."""
    s, t = ((to_floats(each) + 0.5) * 2.0 / to_floats(size) - 1.0 for each in (column, row))
    sign = where((face & 1) == 0, to_floats(1.0), -1.0)
    others = where(face < 4, Vec3(s, sign, t * sign), Vec3(s * sign, -t, sign))
    direction = where(face < 2, Vec3(sign, -t, -s * sign), others)
    face, at = texture_filtering.on_cube(direction, direction, direction)
    column, row = (to_ints(clamp(each, 0.0, 0.9999999) * size) for each in at[:2])
    return column, row, face


@formula
def _mix_bytes(corners: Corners, x: Ints, y: Ints) -> Vec4:
    """Two channels at a time, in sixteen bits each."""
    left, right = (
        tuple((corner[0] << shift) & -0xFF0100 for corner in corners[side::2] for shift in (8, 0)) for side in (0, 1)
    )
    both = mix_packed(left, right, (x & (TEXEL - 1)) << 8)
    color, alpha = texture_filtering.unpack(mix_packed(both[:2], both[2:], (y & (TEXEL - 1)) << 8))
    red, blue, green, alpha = (each * (1 / 0xFF00) for each in (*color, alpha))
    return red, green, blue, alpha


@formula
def _mix(start: Vec4, end: Vec4, share: Floats) -> Vec4:
    red, green, blue, alpha = (mix(a, b, share) for a, b in zip(start, end, strict=True))
    return red, green, blue, alpha


# Texels. Each kernel has one storage, so these choices cost nothing.


@inline
def _word_count(storage: int) -> int:
    return storage if HALVES <= storage <= WORDS else 1


@formula
def _words_in(slots: NDArray[np.int32]) -> Words:
    return _padded(tuple(load(slots, word * LANES) for word in range(4)))


@formula
def _padded(words: tuple[Ints, ...]) -> Words:
    a, b, d, e = (words * 4)[:4]
    return a, b, d, e


@inline
def _words_at(level: Level, storage: int, index: Ints) -> Words:
    if storage == WORDS:
        return gather_rows(level.words, index)
    return _padded(gather_pairs(level.words, index)) if storage == HALVES else _padded((gather(level.words, index),))


@inline
def _neighbours_at(level: Level, storage: int, index: Ints) -> tuple[Words, Words]:
    """A texel and the one to its right, in one load where they fit."""
    if storage == WORDS:
        return gather_rows(level.words, index), gather_rows(level.words, index + 1)
    if storage == HALVES:
        a, b, d, e = gather_row_pairs(level.words, index)
        return _padded((a, b)), _padded((d, e))
    a, b = gather_twos(level.words, index)
    return _padded((a,)), _padded((b,))


@inline
def _words_in_block(level: Level, storage: int, first: int) -> Words:
    words, pitch = level.words, level.sizes[layout.PITCH]
    if storage == WORDS:
        return _padded(load_block_fours(words, first, pitch))
    if storage == HALVES:
        return _padded(load_block_pairs(words, first, pitch))
    return _padded((load_block(words, first, pitch),))


@inline
def _decoded(sampler: Record, lookup: Record, storage: int, words: Words) -> Vec4:
    if storage == HALVES:
        return texels.from_halves(words[0], words[1])
    if storage == WORDS:
        return texels.from_words(words)
    if storage != DEPTH:
        return texels.decoded(texels.from_bytes(words[0])) if storage == SRGB else texels.from_bytes(words[0])
    if _compares(sampler, lookup):
        return _gray(_compared(sampler, _reference(lookup), words[0]))
    return _gray(texels.from_depth(words[0]))


@formula
def _gray(depth: Floats) -> Vec4:
    return depth, depth, depth, to_floats(1.0)


@inline
def _compares(sampler: Record, lookup: Record) -> bool:
    return bool(sampler.comparison and lookup.mode[0] & abi.COMPARED)


@formula
def _reference(lookup: Record) -> Ints:
    return fixed_depth(load(lookup.reference, 0) * texels.FARTHEST)


@inline
def _compared(sampler: Record, reference: Ints, words: Ints) -> Floats:
    return where(depth_passes(PASSING_DIFFERENCES[sampler.comparison & 7], reference, words), to_floats(1.0), 0.0)
