"""How much of a lamp a point can see, from the depths that the lamp sees (Williams, 1978).

Shadows blur with the distance from what casts them (Fernando, 2005). There is no bias to tune: a texel
blocks the light only if what it holds stands above the receiving surface's own plane.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.geometry.portable import sin_cos_each
from softcg.kernel.arithmetic import any_lane, clamp, floor, maximum, to_floats, to_ints, where
from softcg.kernel.compiler import inline
from softcg.kernel.formulas import formula
from softcg.kernel.lanes import Floats, Mask, Vec3
from softcg.kernel.memory import gather
from softcg.kernel.spans import SPAN, Record, floats_in
from softcg.kernel.vectors import dot, transform_direction, transform_point

SHADOW_MAP = np.dtype(
    [
        ("depths", SPAN),  # infinite where the lamp sees nothing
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

# The point is lifted off its surface by this many texels. Then the edge filter cannot reach under a wall.
LIFT = 1.5
LEAST_BLUR, SHARP_BLUR = 2.0, 3.5  # texels
MOST_DOUBT = 0.65  # the share of the smallest filter that an edge half a texel astray leaves lit
# What rises from the surface less steeply than this is the surface itself, curving.
GENTLE_SLOPE = 0.25


def spiral(count: int) -> NDArray[np.float32]:
    """Points spread evenly over the unit disc, each a golden angle on from the last (Vogel, 1979)."""
    steps = np.arange(count, dtype=np.float64)
    directions = np.column_stack(sin_cos_each(steps * 180 * (3 - math.sqrt(5))))
    return (directions * np.sqrt((steps + 0.5) / count)[:, None]).astype(np.float32)


# Denser towards the middle, where a thin thing that is missed would lose its whole shadow.
_SEARCH = spiral(24) * (np.arange(24, dtype=np.float32) / 23)[:, None]
_SEARCH_RADII = np.sqrt(_SEARCH[:, 0] * _SEARCH[:, 0] + _SEARCH[:, 1] * _SEARCH[:, 1])
_FILTER = spiral(64)


class Receiver(NamedTuple):
    position: Vec3
    normal: Vec3


class _Seen(NamedTuple):
    """A receiver as one map sees it."""

    x: Floats  # in texels
    y: Floats
    depth: Floats
    texel: Floats  # its size at that depth
    normal: Vec3
    facing: Floats  # the height above the surface that one unit of depth towards the lamp gains


@inline
def lamp_visibility(maps: NDArray[Any], light: Record, receiver: Receiver, wanted: Mask) -> Floats:
    """From 0 to 1. A lamp's maps run from fine to coarse, and a point takes the first that holds it."""
    visibility = to_floats(1.0)
    for index in range(light.first_shadow_map, light.first_shadow_map + light.shadow_maps):
        seen, is_held = _project(maps[index], receiver)
        if any_lane(is_held & wanted):
            visibility = where(is_held & wanted, _filtered(maps[index], seen, is_held & wanted), visibility)
            wanted &= ~is_held
    return visibility


@formula
def _project(shadow: Record, receiver: Receiver) -> tuple[_Seen, Mask]:
    def divisor(point: Vec3) -> Floats:
        return (1.0 - to_floats(shadow.perspective)) - point.z * to_floats(shadow.perspective)

    normal = transform_direction(shadow.lamp_from_camera, receiver.normal)
    point = transform_point(shadow.lamp_from_camera, receiver.position)
    texel = divisor(point) / to_floats(shadow.focal_length)
    point = point + normal * (texel * LIFT)
    w = divisor(point)
    ray_x, ray_y = point.x / w, point.y / w
    x, y = ray_x * shadow.focal_length + shadow.cx, to_floats(shadow.cy) - ray_y * shadow.focal_length
    facing = normal.z - (normal.x * ray_x + normal.y * ray_y) * shadow.perspective
    is_held = w > 0.0
    for place, side in ((x, shadow.width), (y, shadow.height)):
        is_held &= (place + 1.0 >= shadow.margin) & (place <= to_floats(side) - shadow.margin)
    return _Seen(x, y, -point.z, texel, normal, maximum(facing, 0.02)), is_held


@inline
def _filtered(shadow: Record, seen: _Seen, wanted: Mask) -> Floats:
    reach = shadow.margin - 1.0
    blocked = gaps = weights = to_floats(0.0)
    for tap in range(len(_SEARCH)):
        blocks, gap = _tap(shadow, seen, to_floats(_SEARCH[tap, 0] * reach), to_floats(_SEARCH[tap, 1] * reach))
        blocked = where(blocks, blocked + 1.0, blocked)
        weight = where(blocks, _importance(gap / seen.texel, shadow.softness, _SEARCH_RADII[tap] * reach), 0.0)
        weights, gaps = weights + weight, where(blocks, gaps + weight * gap, gaps)
    visibility = where(blocked > 0.0, to_floats(0.0), 1.0)
    at_an_edge = wanted & (blocked > 0.0) & (blocked < len(_SEARCH))
    if any_lane(at_an_edge):
        blur = gaps / (weights * seen.texel) * shadow.softness
        radius = clamp(blur, LEAST_BLUR, reach)
        lit = to_floats(0.0)
        for tap in range(len(_FILTER)):
            blocks, _ = _tap(shadow, seen, radius * _FILTER[tap, 0], radius * _FILTER[tap, 1])
            lit = where(blocks, lit, lit + 1 / len(_FILTER))
        # A sharp edge is only known to a texel. The doubt goes to the shadow, or light would leak under walls.
        doubt = clamp((SHARP_BLUR - blur) / (SHARP_BLUR - LEAST_BLUR), 0.0, 1.0) * MOST_DOUBT
        visibility = where(at_an_edge, maximum(lit - doubt, 0.0) / (1.0 - doubt), visibility)
    return visibility


@formula
def _importance(gap: Floats, softness: float, aside: float) -> Floats:
    """The nearest blocker that stands before the lamp's disc sets the blur. That keeps contacts sharp and dark."""
    nearness = 1.0 / (gap * softness + 1.0)
    is_before_lamp = gap * softness + LEAST_BLUR >= aside
    return where(is_before_lamp, (nearness * nearness) * (nearness * nearness), 1e-12)


@formula
def _tap(shadow: Record, seen: _Seen, across: Floats, down: Floats) -> tuple[Mask, Floats]:
    """Whether the texel at an offset blocks the lamp, and how much nearer to the lamp its surface is."""
    column = clamp(floor(seen.x + across + 0.5), 0.0, to_floats(shadow.width) - 1.0)
    row = clamp(floor(seen.y + down + 0.5), 0.0, to_floats(shadow.height) - 1.0)
    gap = seen.depth - gather(floats_in(shadow.depths), to_ints(row) * shadow.width + to_ints(column))
    aside = Vec3(column - seen.x, seen.y - row, to_floats(0.0)) * seen.texel
    height = dot(seen.normal, aside) + gap * seen.facing
    distance = abs(aside.x) + abs(aside.y)
    return (gap > 0.0) & (height > distance * GENTLE_SLOPE - seen.texel * (LIFT / 2)), gap
