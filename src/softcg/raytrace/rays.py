"""Rays: their lists, and those that leave a pinhole, a thin lens or a table of directions.

In a list each field is a row, so that a ray is read alone while it is traced, and in lanes to be shaded.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.kernel.arithmetic import count_bits, lane_bits, minimum, sqrt, to_doubles, to_floats, to_ints, where
from softcg.kernel.compiler import formula, inline
from softcg.kernel.lanes import LANES, Floats, Ints, Mask, Vec3
from softcg.kernel.memory import gather, gather_points, store_compressed
from softcg.kernel.spans import aligned
from softcg.kernel.vectors import cross, dot, grey, normalize
from softcg.shading.microfacet import Pair
from softcg.shading.view import Projection, unproject

# The rows of `doubles`, `ints` and `floats`. A vector takes three. `Ray` says what most of them mean.
ORIGIN, DIRECTION, AFTER, END, LIMIT = 0, 3, 6, 7, 8
AFTER_RANK, FLAGS, PIXEL, SAMPLE, BOUNCES, STEPS, TURNS, ID, DRAW = range(9)
THROUGHPUT, ON_MISS, WIDTH, SPREAD, PDF = 0, 3, 6, 7, 8

# Flags.
ANY = 1  # any opaque hit will do
FROM_CAMERA = 2  # it has not been turned: it obeys culling, and sees lines, points and the ground
TO_BACKGROUND = 4  # it has only been refracted, and shows the background if it meets nothing
IN_GLASS = 8
PAST_GLASS = 16
MEDIUM_SHIFT = 5  # the bits from here up hold the draw by which a ray came into glass
MEDIUM = IN_GLASS | -(1 << MEDIUM_SHIFT)

LEAST_RANK = -(2**31)
# After this many turns a ray only goes straight on, through glass too. That bounds the stack of pending rays.
MOST_TURNS = 256
MOST_CHILDREN = 6  # of one ray: straight on, refracted in up to three colours, and two reflected


class Rays(NamedTuple):
    doubles: NDArray[np.float64]
    ints: NDArray[np.int32]
    floats: NDArray[np.float32]


class Ray(NamedTuple):
    """Sixteen rays in camera space. Those from the camera have t = depth; all others have unit directions."""

    origin: Vec3  # float64, as are the next three
    direction: Vec3
    after: Floats  # hits count from this t, and there from the next rank,
    end: Floats  # up to this one
    after_rank: Ints
    flags: Ints
    pixel: Ints  # in its tile
    sample: Ints
    bounces: Ints
    steps: Ints  # surfaces met so far, of any kind
    turns: Ints  # those of them that changed its direction
    throughput: Vec3  # the share of its light that reaches the pixel
    on_miss: Vec3  # the light that it finds if it meets nothing
    width: Floats  # of the ray cone at t = 0,
    spread: Floats  # and its growth with t (Amanatides, 1984)
    pdf: Floats  # with which the path tracer chose the direction; 0 if no shadow ray could have found it too


def new_rays(capacity: int) -> Rays:
    # An odd number of cache lines in a row keeps the rows from competing for the same places in the cache.
    row = ((capacity // LANES + 1) | 1) * LANES
    doubles, ints = aligned((LIMIT + 1, row), np.float64), aligned((DRAW + 1, row), np.int32)
    rays = Rays(doubles, ints, aligned((PDF + 1, row), np.float32))
    for table in rays:
        table.fill(0)
    return rays


@inline
def append(rays: Rays, count: int, ray: Ray, wanted: Mask) -> int:
    """Returns the new count."""
    doubles, ints, floats = _columns(ray)
    for row in range(len(doubles)):
        store_compressed(rays.doubles[row], count, doubles[row], wanted)
    for row in range(len(ints)):
        store_compressed(rays.ints[row], count, ints[row], wanted)
    for row in range(len(floats)):
        store_compressed(rays.floats[row], count, floats[row], wanted)
    return count + count_bits(lane_bits(wanted))


@formula
def _columns(ray: Ray) -> tuple[tuple[Floats, ...], tuple[Ints, ...], tuple[Floats, ...]]:
    return (
        (*ray.origin, *ray.direction, ray.after, ray.end, ray.end),
        (ray.after_rank, ray.flags, ray.pixel, ray.sample, ray.bounces, ray.steps, ray.turns),
        (*ray.throughput, *ray.on_miss, ray.width, ray.spread, ray.pdf),
    )


@formula
def fetch(rays: Rays, slots: Ints, pitch: int) -> Ray:
    """`pitch` is the length of a row."""
    step = to_ints(pitch)
    d, i, f = (
        [gather(table, slots + step * row) for row in range(n)] for table, n in zip(rays, (8, 7, 9), strict=True)
    )
    return Ray(Vec3(*d[:3]), Vec3(*d[3:6]), d[6], d[7], *i, Vec3(*f[:3]), Vec3(*f[3:6]), *f[6:])  # type: ignore[call-arg]


@formula
def new_shadow_ray(origin: Vec3, direction: Vec3, length: Floats, wanted: Mask) -> Ray:
    zero, one = to_floats(0.0), to_floats(1.0)
    limits = to_doubles(0.0), where(wanted, to_doubles(length), -1.0), to_ints(LEAST_RANK)
    counts = (to_ints(0),) * 5
    return Ray(origin, direction, *limits, to_ints(ANY), *counts, grey(one), grey(zero), zero, zero, zero)


@formula
def has(flags: Ints, flag: int) -> Mask:
    return (flags & flag) != 0


class Lens(NamedTuple):
    pinhole: Projection  # with a table of directions, only its size, clip range and perspective count
    # (height + 2, width + 2, 3): the ray of each pixel's centre and of a border, scaled to depth 1; NaN for none.
    # Without perspective, each is the point at depth 1 on a parallel ray.
    directions: NDArray[np.float64]
    depth_is_distance: bool = False
    aperture_radius: float = 0.0
    focus_depth: float = 1.0
    pattern: NDArray[np.float32] = np.empty((0, 2), np.float32)  # offsets of the samples; empty for random ones
    footprint: float = 1.0  # the share of a pixel's width that one sample stands for


@inline
def camera_rays(lens: Lens, column: Ints, row: Ints, offset: Pair, on_lens: Pair, pixel: Ints, sample: int) -> Ray:
    """`offset` is in pixels from the centre, and `on_lens` is in the unit disc."""
    view, zero = lens.pinhole, to_doubles(0.0)
    exists = (column < view.width) & (row < view.height)
    if len(lens.directions):
        at = (minimum(row, view.height - 1) + 1) * (view.width + 2) + minimum(column, view.width - 1) + 1
        direction, across, down = _from_table(lens.directions, at, view.width + 2)
        direction += across * to_doubles(offset[0]) + down * to_doubles(offset[1])
        origin = Vec3(direction.x, direction.y, zero) * (1.0 - view.perspective)
        direction -= origin
        exists &= dot(direction, direction) > 0.0
    else:
        x, y = to_doubles(column) + to_doubles(offset[0]), to_doubles(row) + to_doubles(offset[1])
        origin, direction, across, down = _from_pinhole(view, x, y)
    size = to_floats(sqrt(abs(dot(cross(across, down), normalize(direction)))))
    if lens.aperture_radius > 0:  # the thin lens (Cook et al., 1984)
        aside = Vec3(to_doubles(on_lens[0]), to_doubles(on_lens[1]), zero) * lens.aperture_radius
        origin, direction = origin + aside, direction - aside * (1 / lens.focus_depth)
    return _camera_ray(view, new_shadow_ray(origin, direction, to_doubles(view.far), exists), size, pixel, sample)


@formula
def _camera_ray(view: Projection, blank: Ray, size: Floats, pixel: Ints, sample: int) -> Ray:
    flags, spread = to_ints(FROM_CAMERA | TO_BACKGROUND), size * view.perspective
    ray = blank._replace(after=to_doubles(view.near), flags=flags, pixel=pixel, sample=to_ints(sample))
    return ray._replace(width=size - spread, spread=spread)


@formula
def _from_pinhole(view: Projection, x: Floats, y: Floats) -> tuple[Vec3, Vec3, Vec3, Vec3]:
    """Origin, direction, and the steps at w = 1 to the next pixels across and down."""
    zero, one = to_doubles(0.0), to_doubles(1.0)
    right, up = unproject(view, x, y)
    on_plane = Vec3(right, up, zero)
    leaning = on_plane * view.perspective
    across, down = Vec3(one / view.fx, zero, zero), Vec3(zero, one / view.fy, zero)
    return on_plane - leaning, leaning - Vec3(zero, zero, one), across, down


@formula
def _from_table(directions: NDArray[np.float64], at: Ints, pitch: int) -> tuple[Vec3, Vec3, Vec3]:
    def unit(place: Ints) -> Vec3:  # at depth 1, a fisheye's rays grow without bound towards its rim
        ray = gather_points(directions, place)
        return ray * (1.0 / sqrt(dot(ray, ray)))

    def step(apart: int) -> Vec3:
        change = (unit(at + apart) - unit(at - apart)) * (sqrt(dot(direction, direction)) * 0.5)
        return where(dot(change, change) >= 0.0, change, Vec3(*[to_doubles(0.0)] * 3))

    direction = gather_points(directions, at)
    return direction, step(1), step(pitch)
