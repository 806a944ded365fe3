"""Where a texture lookup reads: its place, its level of detail and its taps; and the derivatives of the first two."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.kernel.arithmetic import any_lane, clamp, floor, log2, sqrt, to_floats, to_ints, where
from softcg.kernel.compiler import formula, inline
from softcg.kernel.lanes import Floats, Ints, Mask, Vec3
from softcg.kernel.spans import SPAN
from softcg.kernel.vectors import dot, largest
from softcg.shading.texture_filtering import Footprint, on_cube
from softcg.torch.pixels import Array, Fours, Run, in_run, load_channel, load_channels, load_fours

FILTERS = ("nearest", "linear", "linear-mipmap-nearest", "linear-mipmap-linear")
NEAREST, BILINEAR, NEAREST_LEVEL, TRILINEAR = range(4)
BOUNDARIES = ("wrap", "clamp", "zero", "cube")
WRAP, CLAMP, ZERO, CUBE = range(4)

# `texels` are those of the whole batch, and `stride` is 0 if all its images share one texture.
# `start` is the level's place among the gradients of all levels.
LEVEL = np.dtype([("texels", SPAN), *((name, np.int64) for name in ("width", "height", "stride", "start"))])


class Sampler(NamedTuple):
    levels: NDArray[np.void]
    channels: int
    filter: int
    boundary: int
    uv: Array
    uv_da: Array  # this and the next may be empty
    bias: Array


class Lookup(NamedTuple):
    is_valid: Mask
    face: Ints
    at: Footprint
    level: Ints
    fraction: Floats  # of the way to the next level
    is_sliding: Mask  # whether a change of the level of detail changes the result


class Taps(NamedTuple):
    rows: tuple[Ints, Ints, Ints, Ints]  # -1 where there is no texel: outside the border, or at a cube's corner
    across: Floats
    down: Floats


@inline
def look_up(sampler: Sampler, run: Run) -> Lookup:
    zero = to_floats(0.0)
    if sampler.boundary == CUBE:
        direction, by_x, by_y = directions(sampler, run)
        face, at = on_cube(direction, by_x, by_y)
        is_valid = abs(direction.x) + abs(direction.y) + abs(direction.z) < np.inf
    else:
        ux, uy, vx, vy = load_fours(sampler.uv_da, run) if len(sampler.uv_da) else (zero, zero, zero, zero)
        u, v, _, _ = load_channels(sampler.uv, run, 2, 0)
        at = Footprint(u, v, ux, vx, uy, vy)
        face, is_valid = to_ints(0), in_run(run)
    is_valid &= in_run(run) & (abs(at.u) < np.inf) & (abs(at.v) < np.inf)

    lod, top = zero, len(sampler.levels) - 1
    if len(sampler.uv_da):
        lod = 0.5 * log2(_major_axis(at, sampler.levels[0].width, sampler.levels[0].height)[0])
    if len(sampler.bias):
        lod += load_channel(sampler.bias, run, 1, 0)
    is_sliding = is_valid & (lod >= 0.0) & (lod < (top if sampler.filter == TRILINEAR else 0))
    lod = clamp(lod, 0.0, top)
    level = floor(lod if sampler.filter == TRILINEAR else lod + 0.5)
    return Lookup(is_valid, face, at, to_ints(level), where(is_sliding, lod - level, 0.0), is_sliding)


@inline
def directions(sampler: Sampler, run: Run) -> tuple[Vec3, Vec3, Vec3]:
    """Into a cube map, and their derivatives by X and by Y."""
    x, y, z, zero = load_channels(sampler.uv, run, 3, 0)
    xx = xy = yx = yy = zx = zy = zero
    if len(sampler.uv_da):
        xx, xy, yx, yy = load_channels(sampler.uv_da, run, 6, 0)
        zx, zy, _, _ = load_channels(sampler.uv_da, run, 6, 4)
    return Vec3(x, y, z), Vec3(xx, yx, zx), Vec3(xy, yy, zy)


@formula
def _major_axis(at: Footprint, width: int, height: int) -> tuple[Floats, Floats, Floats]:
    """Of the footprint's ellipse: its squared length in texels, which is the greater eigenvalue of J^T J; and the
    cosine and sine of twice its angle on the screen."""
    sx, tx, sy, ty = at.du_dx * width, at.dv_dx * height, at.du_dy * width, at.dv_dy * height
    along_x, along_y, mixed = sx * sx + tx * tx, sy * sy + ty * ty, sx * sy + tx * ty
    half_difference = (along_x - along_y) * 0.5
    root = sqrt(half_difference * half_difference + mixed * mixed)
    cosine, sine = (where(root > 0.0, each / root, 0.0) for each in (half_difference, mixed))
    return (along_x + along_y) * 0.5 + root, cosine, sine


@formula
def footprint_gradient(lookup: Lookup, d_u: Floats, d_v: Floats, d_lod: Floats, width: int, height: int) -> Footprint:
    """The level is log2(L) / 2, where L is the squared major axis. With S for a row (s_x, s_y) of the footprint, in
    texels, dL/dS = S (I + R), and R = [[cos, sin], [sin, -cos]] is the reflection in that axis."""
    at = lookup.at
    squared, cosine, sine = _major_axis(at, width, height)
    scale, matters = d_lod * (0.5 / math.log(2)) / squared, lookup.is_sliding & (squared > 0.0)
    (ux, uy), (vx, vy) = (
        [
            where(matters, each * scale * side * side, 0.0)
            for each in (x + x * cosine + y * sine, y - y * cosine + x * sine)
        ]
        for x, y, side in ((at.du_dx, at.du_dy, width), (at.dv_dx, at.dv_dy, height))
    )
    return Footprint(d_u, d_v, ux, vx, uy, vy)


@formula
def direction_gradients(lookup: Lookup, d: Footprint, given: tuple[Vec3, Vec3, Vec3]) -> tuple[Vec3, Vec3, Vec3]:
    """The transpose of `on_cube`. In a face's own axes (a, b, m), u is a / 2m + 1/2, and du is (da - dm a / m) / 2m."""
    (direction, *steps), at, zero = given, lookup.at, to_floats(0.0)
    per_m, a, b = 1.0 / largest(Vec3(*map(abs, direction))), at.u * 2.0 - 1.0, at.v * 2.0 - 1.0
    m_by_x, m_by_y = (dot(_from_face(lookup.face, Vec3(zero, zero, zero + 1.0)), step) for step in steps)

    def along_face(d_a: Floats, d_b: Floats, d_m: Floats) -> Vec3:
        own = Vec3(d_a * 0.5, d_b * 0.5, d_m - (d_a * a + d_b * b) * 0.5) * per_m
        return where(lookup.is_valid, _from_face(lookup.face, own), Vec3(zero, zero, zero))

    d_a = d.u - where(lookup.is_sliding, (d.du_dx * m_by_x + d.du_dy * m_by_y) * per_m, 0.0)
    d_b = d.v - where(lookup.is_sliding, (d.dv_dx * m_by_x + d.dv_dy * m_by_y) * per_m, 0.0)
    d_m = where(
        lookup.is_sliding, -(d.du_dx * at.du_dx + d.dv_dx * at.dv_dx + d.du_dy * at.du_dy + d.dv_dy * at.dv_dy), 0.0
    )
    return along_face(d_a, d_b, d_m), along_face(d.du_dx, d.dv_dx, zero), along_face(d.du_dy, d.dv_dy, zero)


@formula
def _from_face(face: Ints, own: Vec3) -> Vec3:
    """From a face's own axes, in which it lies ahead, to the cube's. They are OpenGL's."""
    (a, b, m), sign = own, 1.0 - to_floats((face & 1) * 2)
    on_y_or_z = where(face < 4, Vec3(a, m * sign, b * sign), Vec3(a * sign, -b, m * sign))
    return where(face < 2, Vec3(m * sign, -b, -a * sign), on_y_or_z)


@inline
def taps_at(sampler: Sampler, lookup: Lookup, level: int) -> Taps:
    width, height = sampler.levels[level].width, sampler.levels[level].height
    left, right, across = _along(sampler, lookup.at.u, width)
    top, bottom, down = _along(sampler, lookup.at.v, height)
    rows = (
        _texel(sampler, lookup.face, left, top, width, height),
        _texel(sampler, lookup.face, right, top, width, height),
        _texel(sampler, lookup.face, left, bottom, width, height),
        _texel(sampler, lookup.face, right, bottom, width, height),
    )
    return Taps(rows, across, down)


@inline
def _along(sampler: Sampler, place: Floats, size: int) -> tuple[Ints, Ints, Floats]:
    """The texels on either side, and the weight of the second."""
    place = (place - floor(place) if sampler.boundary == WRAP else place) * size
    if sampler.filter == NEAREST:
        place = floor(clamp(place, 0.0, size - 1) if sampler.boundary != ZERO else place)
    else:
        place -= 0.5
    place = clamp(place, -2.0, size)
    first = to_ints(floor(place))
    second, fraction = first + 1, place - floor(place)
    if sampler.boundary == WRAP:
        return where(first < 0, size - 1, first), where(second >= size, 0, second), fraction
    if sampler.boundary == CLAMP:
        return clamp(first, 0, size - 1), clamp(second, 0, size - 1), fraction
    return first, second, fraction


@inline
def _texel(sampler: Sampler, face: Ints, column: Ints, row: Ints, width: int, height: int) -> Ints:
    is_beside, is_above = (column < 0) | (column >= width), (row < 0) | (row >= height)
    texel = where(is_beside | is_above, -1, (face * height + row) * width + column)
    if sampler.boundary == CUBE and any_lane(is_beside ^ is_above):
        texel = where(is_beside ^ is_above, _over_the_edge(face, column, row, width), texel)
    return texel


@formula
def _over_the_edge(face: Ints, column: Ints, row: Ints, size: int) -> Ints:
    """The texel that lies there when the next face is folded flat. In half texels, its centre is whole numbers."""
    side, zero = to_floats(to_ints(size)), to_floats(0.0)
    a, b = (clamp(to_floats(each * 2 + 1) - side, -side, side) for each in (column, row))
    face, at = on_cube(_from_face(face, Vec3(a, b, side - 1.0)), Vec3(zero, zero, zero), Vec3(zero, zero, zero))
    column, row = (to_ints(clamp(each * side, 0.0, side - 1.0)) for each in (at.u, at.v))
    return (face * size + row) * size + column


@inline
def weights_of(sampler: Sampler, taps: Taps, share: Floats) -> Fours:
    upper, lower = share * (1.0 - taps.down), share * taps.down
    weights = upper * (1.0 - taps.across), upper * taps.across, lower * (1.0 - taps.across), lower * taps.across
    return _shared_out(taps, weights, 1 / 3 if sampler.boundary == CUBE else 0.0)


@formula
def _shared_out(taps: Taps, weights: Fours, part: float) -> Fours:
    """Only three texels meet at a cube's corner. Their mean stands for the fourth."""
    a, b, c, d = (where(row < 0, weight, 0.0) for row, weight in zip(taps.rows, weights, strict=True))
    extra = (a + b + c + d) * part
    a, b, c, d = (where(row < 0, 0.0, weight + extra) for row, weight in zip(taps.rows, weights, strict=True))
    return a, b, c, d
