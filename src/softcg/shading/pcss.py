"""Shadow mapping (Williams, 1978): how much of a lamp a point can see, from the depths that the lamp sees.

A hard lamp gets percentage-closer filtering (PCF; Reeves et al., 1987). A soft one gets percentage-closer soft shadows
(PCSS; Fernando, 2005), which blur with the distance from what casts them. There is no bias to tune: a texel blocks
the light only if what it holds stands above the receiver's own plane.
"""

import math
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.geometry.portable import sin_cos_each
from softcg.kernel.arithmetic import (
    any_lane,
    bits_set,
    clamp,
    floor,
    fma,
    maximum,
    minimum,
    sqrt,
    to_floats,
    to_ints,
    where,
)
from softcg.kernel.compiler import formula, inline
from softcg.kernel.lanes import Floats, Ints, Mask, Vec3
from softcg.kernel.memory import gather, gather_fours, gather_pairs, gather_rows
from softcg.kernel.spans import SPAN, Record, floats_in, ints_in
from softcg.kernel.vectors import dot, transform_direction, transform_point, vec3

SHADOW_MAP = np.dtype(
    [
        ("depths", SPAN),  # infinite where the lamp sees nothing
        # If anything lets light through: the depths of the nearest surface of any kind, and the sRGB bytes of the light
        # that gets from there to the opaque one.
        ("glass_depths", SPAN),
        ("tints", SPAN),
        ("walls", SPAN),  # if there are any; see `raster.shadow_maps`
        ("cells", SPAN),  # of a soft lamp; see `bound_cells`
        ("lamp_from_camera", np.float32, (3, 4)),
        ("focal_length", np.float32),  # texels for each unit, at w = 1
        ("cx", np.float32),
        ("cy", np.float32),
        ("perspective", np.float32),  # 1, or 0 for parallel rays
        ("width", np.int32),
        ("height", np.int32),
        ("margin", np.float32),  # texels along each side that serve only the blur, which reaches this far at most
        ("softness", np.float32),  # the tangent of the lamp's apparent radius
    ]
)

# The point is lifted off its surface, and towards the eye, by this many texels. Nothing is between it and the eye,
# so that takes it away from the foot of a wall on whichever side it is seen, and the filter cannot reach under.
LIFT, TOWARDS_EYE = 1.0, 2.5
LEAST_BLUR = 1.2  # texels
LEAST_MARGIN = 3  # that of a hard lamp's maps
# What rises from the surface less steeply than this is the surface itself, curving.
GENTLE_SLOPE = 0.25
CELL_BITS = 4
CELL = 1 << CELL_BITS  # texels each way; a map holds whole cells


def spiral(count: int, start: float = 0.5) -> NDArray[np.float32]:
    """Points spread evenly over the unit disc, each a golden angle on from the last (Vogel, 1979)."""
    steps = np.arange(count, dtype=np.float64)
    directions = np.column_stack(sin_cos_each(steps * 180 * (3 - math.sqrt(5))))
    return (directions * np.sqrt((steps + start) / count)[:, None]).astype(np.float32)


# Denser towards the middle, where a thin thing that is missed would lose its whole shadow.
_SEARCH = spiral(24) * (np.arange(24, dtype=np.float32) / 23)[:, None]
_SEARCH_RADII = np.sqrt(_SEARCH[:, 0] * _SEARCH[:, 0] + _SEARCH[:, 1] * _SEARCH[:, 1])
# Two spirals, each from the outside in. The first taps make a ring, and one spiral does for a narrow penumbra.
RIM, HALF, NARROW = 8, 32, 10.0
_FILTER = np.concatenate([spiral(HALF, 0.75)[::-1], -spiral(HALF, 0.25)[::-1]])


class Receiver(NamedTuple):
    position: Vec3
    normal: Vec3
    to_eye: Vec3  # of unit length, like the normal


class _Lifted(NamedTuple):
    """Where a receiver's lifted point is in one map; see `_Projected`."""

    x: Floats
    y: Floats
    depth: Floats
    texel: Floats
    ray_x: Floats  # at w = 1
    ray_y: Floats


class _Projected(NamedTuple):
    """A receiver as one map sees it."""

    x: Floats  # in texels
    y: Floats
    depth: Floats
    texel: Floats  # its size at that depth
    # How much deeper the receiver's own plane is one texel across and down; what a gentle curve takes off that for
    # each texel; and how much deeper than the lifted point something may be and still be above the surface.
    slope_x: Floats
    slope_y: Floats
    curving: Floats
    slack: Floats


@inline
def lamp_visibility(maps: NDArray[Any], light: Record, receiver: Receiver, wanted: Mask) -> Vec3:
    """From 0 to 1 in each channel. A lamp's maps run from fine to coarse, and a point takes the first that holds it."""
    visibility = vec3(1.0, 1.0, 1.0)
    for index in range(light.first_shadow_map, light.first_shadow_map + light.shadow_maps):
        if not any_lane(wanted):
            break
        lifted, is_held = _lift(maps[index], receiver)
        if any_lane(is_held & wanted):
            seen, own = _project(maps[index], receiver, lifted, is_held), is_held & wanted
            found = _pcss(maps[index], seen, own) if maps[index].margin > LEAST_MARGIN else _pcf(maps[index], seen)
            tint = _through_glass(maps[index], seen) if maps[index].tints.length else vec3(1.0, 1.0, 1.0)
            visibility = where(own, tint * found, visibility)
            wanted &= ~is_held
    return visibility


@inline
def hard_visibility(shadow: Record, receiver: Receiver) -> Floats:
    """By one map of a lamp that has no softness and no tints. What lies outside the map is lit."""
    lifted, is_held = _lift(shadow, receiver)
    if not any_lane(is_held):
        return to_floats(1.0)
    return where(is_held, _pcf(shadow, _project(shadow, receiver, lifted, is_held)), 1.0)


@formula
def _lift(shadow: Record, receiver: Receiver) -> tuple[_Lifted, Mask]:
    """Also whether the map holds the lifted point."""

    def divisor(point: Vec3) -> Floats:
        return fma(point.z, -to_floats(shadow.perspective), 1.0 - to_floats(shadow.perspective))

    point = transform_point(shadow.lamp_from_camera, receiver.position)
    texel = divisor(point) * (1.0 / to_floats(shadow.focal_length))
    point = fma(transform_direction(shadow.lamp_from_camera, _lift_of(receiver)), texel, point)
    w = divisor(point)
    ray_x, ray_y = point.x / w, point.y / w
    x, y = fma(ray_x, shadow.focal_length, shadow.cx), fma(ray_y, -to_floats(shadow.focal_length), shadow.cy)
    is_held = w > 0.0
    for place, side in ((x, shadow.width), (y, shadow.height)):
        is_held &= (place >= to_floats(shadow.margin) - 1.0) & (place <= to_floats(side) - shadow.margin)
    return _Lifted(x, y, -point.z, texel, ray_x, ray_y), is_held


@formula
def _lift_of(receiver: Receiver) -> Vec3:
    return fma(receiver.to_eye, TOWARDS_EYE, receiver.normal * LIFT)


@formula
def _project(shadow: Record, receiver: Receiver, lifted: _Lifted, is_held: Mask) -> _Projected:
    normal = transform_direction(shadow.lamp_from_camera, receiver.normal)
    facing = normal.z - fma(normal.x, lifted.ray_x, normal.y * lifted.ray_y) * shadow.perspective
    # The lanes that the map does not hold are given a place where they can do no harm.
    x, y = where(is_held, (lifted.x, lifted.y), (to_floats(shadow.margin), to_floats(shadow.margin)))
    per_height = lifted.texel / maximum(facing, 0.02)
    slack = dot(receiver.normal, _lift_of(receiver)) * 0.75 * per_height
    slopes = (normal.x * per_height, -normal.y * per_height)
    return _Projected(x, y, lifted.depth, lifted.texel, *slopes, per_height * GENTLE_SLOPE, slack)


@inline
def _pcf(shadow: Record, seen: _Projected) -> Floats:
    """The lit share of a square of two texels, which overlaps three each way."""
    depths, nearest = _three_by_three(shadow, seen)
    return _lit_share(seen, depths) if any_lane(nearest < seen.depth) else to_floats(1.0)


@formula
def _three_by_three(shadow: Record, seen: _Projected) -> tuple[tuple[Floats, ...], Floats]:
    """The depths of the texels around a point, and the least of them."""
    first = _texel_at(shadow, floor(seen.x + 0.5), floor(seen.y + 0.5)) - 1
    rows = (gather_fours(floats_in(shadow.depths), first + to_ints(shadow.width) * down) for down in (-1, 0, 1))
    depths = tuple(depth for row in rows for depth in row[:3])
    return depths, reduce(minimum, depths)


@formula
def _lit_share(seen: _Projected, depths: tuple[Floats, ...]) -> Floats:
    off_x, off_y = floor(seen.x + 0.5) - seen.x, floor(seen.y + 0.5) - seen.y
    lit = to_floats(0.0)
    for down, row_share in zip((-1, 0, 1), (0.5 + off_y, to_floats(1.0), 0.5 - off_y), strict=True):
        left, middle, right = (
            _blocks(seen, seen.depth - depths[3 * down + across + 4], off_x + across, off_y + down)
            for across in (-1, 0, 1)
        )
        in_row = where(left, 0.0, 0.5 + off_x) + where(middle, 0.0, to_floats(1.0)) + where(right, 0.0, 0.5 - off_x)
        lit = fma(in_row, row_share, lit)
    return where(lit > 3.999, 1.0, lit * 0.25)


@inline
def _pcss(shadow: Record, seen: _Projected, wanted: Mask) -> Floats:
    wanted &= ~_is_in_the_open(shadow, seen)
    if not any_lane(wanted):
        return to_floats(1.0)
    depths = floats_in(shadow.depths)
    blocked, radius = _search_blockers(shadow, depths, seen)
    is_under = (blocked & 1) != 0  # the first tap is at the point itself
    visibility = where(wanted & is_under, to_floats(0.0), 1.0)
    at_an_edge = wanted & (blocked != 0) & (blocked != (1 << len(_SEARCH)) - 1)
    if not any_lane(at_an_edge):
        return visibility

    # The edge may lie beyond the penumbra. Then the search agrees with its first tap that far, and so does the rim.
    differing = blocked ^ -to_ints(is_under)
    first_differing = minimum(bits_set((differing - 1) & ~differing), len(_SEARCH) - 1)
    in_penumbra = gather(_SEARCH_RADII, first_differing) * (shadow.margin - 2.0) <= radius
    lit = towards_x = towards_y = taps = to_floats(0.0)
    waiting = at_an_edge
    for start, end in ((0, RIM), (RIM, HALF), (HALF, 2 * HALF)):
        share = where(waiting, to_floats(1.0), 0.0)
        for tap in range(start, end):
            across, down = _FILTER[tap, 0], _FILTER[tap, 1]
            passes = where(_tap(shadow, depths, seen, radius * across, radius * down)[0], 0.0, share)
            lit, towards_x, towards_y = lit + passes, fma(passes, across, towards_x), fma(passes, down, towards_y)
        taps = fma(share, end - start, taps)
        is_mixed = in_penumbra | (lit != where(is_under, 0.0, taps))
        waiting &= (is_mixed | (radius > NARROW)) if end == RIM else (is_mixed & (radius > NARROW))
        if not any_lane(waiting):
            break
    lit /= taps
    under_an_edge = at_an_edge & (lit > 0.0) & is_under
    if shadow.walls.length and any_lane(under_an_edge):
        radius = where(under_an_edge, radius, 0.0)
        lit = where(under_an_edge, lit * _past_walls(shadow, seen, radius, lit, towards_x, towards_y), lit)
    return where(at_an_edge, lit, visibility)


@formula
def _is_in_the_open(shadow: Record, seen: _Projected) -> Mask:
    """Whether the plane of the point's cell, which no blocker stands above, is below the point's own."""
    column, row = to_ints(seen.x + 0.5) >> CELL_BITS, to_ints(seen.y + 0.5) >> CELL_BITS
    depth, slope_x, slope_y, _ = gather_rows(
        floats_in(shadow.cells), row * (to_ints(shadow.width) >> CELL_BITS) + column
    )
    for place, cell, slope, own in ((seen.x, column, slope_x, seen.slope_x), (seen.y, row, slope_y, seen.slope_y)):
        tilt = maximum(abs(slope - own) - seen.curving, 0.0)
        depth += slope * (place - to_floats(cell * CELL) - (CELL - 1) / 2) - tilt * shadow.margin
    return depth >= seen.depth + seen.slack  # type: ignore[no-any-return]


@inline
def _search_blockers(shadow: Record, depths: NDArray[np.float32], seen: _Projected) -> tuple[Ints, Floats]:
    """A bit for each tap that is blocked, and the radius of the penumbra in texels."""
    reach = shadow.margin - 2.0
    column, row = floor(seen.x + 0.5), floor(seen.y + 0.5)
    middle, spread = _texel_at(shadow, column, row), to_floats(shadow.softness) / seen.texel
    blocked, radii, weights = to_ints(0), to_floats(0.0), to_floats(0.0)
    for tap in range(len(_SEARCH)):
        across, down = round(_SEARCH[tap, 0] * reach), round(_SEARCH[tap, 1] * reach)
        gap = seen.depth - gather(depths, middle + (down * shadow.width + across))
        if any_lane(gap > 0.0):
            blocks = _blocks(seen, gap, column - seen.x + across, row - seen.y + down)
            radius = where(blocks, gap * spread, 0.0)
            weight = where(blocks, _importance(radius, _SEARCH_RADII[tap] * reach), 0.0)
            blocked, weights, radii = blocked | (to_ints(blocks) << tap), weights + weight, fma(weight, radius, radii)
    return blocked, clamp(radii / weights, LEAST_BLUR, reach)


@formula
def _texel_at(shadow: Record, column: Floats, row: Floats) -> Ints:
    """A map has fewer texels than float32 can count."""
    return to_ints(fma(row, to_floats(shadow.width), column))


@formula
def _tap(
    shadow: Record, depths: NDArray[np.float32], seen: _Projected, across: Floats, down: Floats
) -> tuple[Mask, Ints]:
    """Whether the texel at an offset blocks the light, and that texel's index."""
    column, row = floor(seen.x + 0.5 + across), floor(seen.y + 0.5 + down)
    texel = _texel_at(shadow, column, row)
    return _blocks(seen, seen.depth - gather(depths, texel), column - seen.x, row - seen.y), texel


@inline
def _past_walls(
    shadow: Record, seen: _Projected, radius: Floats, lit: Floats, along_x: Floats, along_y: Floats
) -> Floats:
    """The share of the light from beyond a blocker's edge that no wall under the blocker stops.

    Sixteen rays, one to a bit, fan out to the part of the lamp that seems to show. A ray's slope is its texels aside
    for each unit towards the lamp. All step through the texels together, and each wall clears the bits that meet it.
    """
    per_length = 1.0 / sqrt(maximum(along_x * along_x + along_y * along_y, 1e-12))
    steepest = to_floats(shadow.softness) / seen.texel
    # The rays start clear of the blocker's own edge, which is known to a texel or so.
    least = steepest * (1.15 - lit * 2.0 + 1.0 / radius)
    per_ray = 16.0 / maximum(steepest - least, steepest * 0.1)
    clear, aside = to_ints(0xFFFF), 0.0
    while any_lane((radius > aside) & (clear != 0)):
        offset = where(radius > aside, per_length * aside, 0.0)
        _, texel = _tap(shadow, floats_in(shadow.depths), seen, along_x * offset, along_y * offset)
        top, height = gather_pairs(floats_in(shadow.walls), texel)
        is_wall = (radius > aside) & (height > 0.0) & (top < seen.depth)
        if any_lane(is_wall):
            over, under = (aside - 0.7) / (seen.depth - top), (aside + 0.7) / maximum(seen.depth - top - height, 1e-30)
            first, end = (
                clamp((over - least) * per_ray + 0.5, 0.0, 16.0),
                clamp((under - least) * per_ray + 0.5, 0.0, 16.0),
            )
            clear = where(is_wall, clear & ~((to_ints(1) << to_ints(end)) - (to_ints(1) << to_ints(first))), clear)
        aside += 0.7
    return to_floats(bits_set(clear)) * (1 / 16)


@inline
def _through_glass(shadow: Record, seen: _Projected) -> Vec3:
    """The same filter again, where a blocked tap gives the tint of its texel."""
    depths, lost = floats_in(shadow.glass_depths), vec3(0.0, 0.0, 0.0)
    blocked, radius = _search_blockers(shadow, depths, seen)
    for tap in range(len(_FILTER) if any_lane(blocked != 0) else 0):
        blocks, texel = _tap(shadow, depths, seen, radius * _FILTER[tap, 0], radius * _FILTER[tap, 1])
        lost = where(blocks & (blocked != 0), lost + _absorbed(gather(ints_in(shadow.tints), texel)), lost)
    return vec3(1.0, 1.0, 1.0) - lost * (1 / len(_FILTER))


@formula
def _absorbed(tint: Ints) -> Vec3:
    """A cubic undoes sRGB to within 0.002."""
    red, green, blue = (to_floats((tint >> shift) & 255) / 255.0 for shift in (0, 8, 16))
    return Vec3(*(1.0 - each * (each * (each * 0.3125 + 0.671875) + 0.015625) for each in (red, green, blue)))


@formula
def _importance(radius: Floats, aside: float) -> Floats:
    """The nearest blocker that stands before the lamp's disc sets the blur. That keeps contacts sharp and dark."""
    closeness = 1.0 / (radius + 1.0)
    is_before_lamp = radius + LEAST_BLUR >= aside
    return where(is_before_lamp, (closeness * closeness) * (closeness * closeness), 1e-12)


@formula
def _blocks(seen: _Projected, gap: Floats, across: Floats, down: Floats) -> Mask:
    """Whether a texel at an offset, whose surface is `gap` nearer to the lamp, stands above the receiver."""
    sideways = fma(abs(across), seen.curving, -fma(across, seen.slope_x, seen.slack))
    return gap > maximum(sideways + fma(abs(down), seen.curving, -down * seen.slope_y), 0.0)
