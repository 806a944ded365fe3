"""Lines and points. Their widths are in pixels, so only the camera sees them, and their BVH serves one view."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.geometry.rows import norms
from softcg.kernel.arithmetic import clamp, lane, lane_bits, lowest_bit, maximum, minimum, sqrt, to_doubles
from softcg.kernel.compiler import formula, inline, kernel
from softcg.kernel.lanes import LANES, Floats, Vec3
from softcg.kernel.memory import gather, gather_points, load
from softcg.kernel.spans import ints_in, span_of
from softcg.kernel.vectors import Triple, dot
from softcg.raytrace.bvh import build_bvh
from softcg.raytrace.rays import FLAGS, FROM_CAMERA, LIMIT, SPREAD, WIDTH, Rays
from softcg.raytrace.top_level import SHAPE, Tracer, line_of, offer
from softcg.raytrace.traversal import STREAM, aim, next_leaves, set_out, shorten
from softcg.renderscene.tables import TRIANGLES, DrawList
from softcg.shading.view import MOST_LIFT, Projection, corners_of, point_widths, stroke_width


class Strokes(NamedTuple):
    shape: NDArray[Any] = np.empty(0, SHAPE)  # one, if there are any
    corners: NDArray[np.float64] = np.empty((0, 3, 3))  # in camera space
    widths: NDArray[np.float64] = np.empty(0)  # in pixels
    extents: NDArray[np.float64] = np.empty(0)  # of points, in the world
    ids: NDArray[np.int32] = np.empty(0, np.int32)
    draws: NDArray[np.int32] = np.empty(0, np.int32)


def build_strokes(
    scene: DrawList, placements: NDArray[Any], view: Projection, widest_pixel: float, threads: int
) -> tuple[Strokes, object]:
    """`widest_pixel` is its size at w = 1. Also returns what owns the BVH."""
    draws = np.flatnonzero(scene.parts["kind"][scene.draws["part"]] != TRIANGLES)
    if not len(draws):
        return Strokes(), None
    ids, corners = corners_of(scene, placements, draws)
    counts = np.diff(scene.first_id)[draws]
    given, (sizes, size_of) = scene.draws["stroke_width"][draws], np.unique(counts, return_inverse=True)
    fitted = np.array([stroke_width(view, 0.0, size) for size in sizes])[size_of]
    widths = np.repeat(np.where(given > 0, given, fitted), counts)
    with np.errstate(invalid="ignore", over="ignore"):
        scales = np.sort(norms(scene.world_from_model[draws, :3, :3].swapaxes(1, 2)))[:, 1]  # as `point_extent_of`
        extents = np.repeat(scene.draws["point_extent"][draws] * scales, counts)
        w = np.abs(corners).sum(axis=2).max(axis=1) if view.perspective else 1.0
        margin = ((widths / 2 + np.minimum(widths, MOST_LIFT)) * widest_pixel * w + extents / 2)[:, None]
        bvh = build_bvh(corners.min(axis=1) - margin, corners.max(axis=1) + margin, LANES, threads)
    shape = np.array([(bvh.record(), span_of(bvh.leaves), (0, 0))], SHAPE)
    return Strokes(shape, corners, widths, extents, ids, np.repeat(draws, counts).astype(np.int32)), bvh


@kernel
def trace_strokes(tracer: Tracer, strokes: Strokes, rays: Rays, count: int) -> None:
    """Let strokes replace the triangles that `trace` found behind them."""
    stream = tracer.lower
    for first in range(0, count, STREAM):
        aimed = 0
        for slot in range(min(STREAM, count - first)):
            ray = first + slot
            if rays.ints[FLAGS, ray] & FROM_CAMERA and rays.doubles[LIMIT, ray] >= 0:
                aim(stream, slot, strokes.shape[0].bvh, line_of(rays, ray))
                aimed |= 1 << slot
        alone, arrived = set_out(stream, aimed, rays.doubles[LIMIT, first:]), 1
        while arrived:
            arrived, alone = next_leaves(stream, alone)
            for slot in stream.at_leaf[:arrived]:
                _visit_leaf(tracer.scene, strokes, ~stream.walks[slot].node, rays, first + slot)
                shorten(stream, slot, rays.doubles[LIMIT, first + slot])


@inline
def _visit_leaf(scene: DrawList, strokes: Strokes, leaf: int, rays: Rays, ray: int) -> None:
    line, slots = line_of(rays, ray), load(ints_in(strokes.shape[0].leaves), leaf * LANES)
    origin, direction, items = _in_all_lanes(line.origin), _in_all_lanes(line.direction), maximum(slots, 0)
    start, end = gather_points(strokes.corners, items * 3), gather_points(strokes.corners, items * 3 + 1)
    _, t, apart = closest_approach(origin, direction, start, end)
    pixel, widths = t * rays.floats[SPREAD, ray] + rays.floats[WIDTH, ray], gather(strokes.widths, items)
    lifted = t - minimum(widths, MOST_LIFT) * pixel / sqrt(dot(direction, direction))
    widths = point_widths(widths, gather(strokes.extents, items), pixel)
    met = lane_bits((slots >= 0) & (sqrt(dot(apart, apart)) <= widths * pixel * 0.5))
    while met:
        which = lowest_bit(met)
        met &= met - 1
        item = lane(items, which)
        offer(scene, rays, ray, lane(lifted, which), strokes.ids[item], strokes.draws[item])


@inline
def _in_all_lanes(vector: Triple) -> Vec3:
    return Vec3(to_doubles(vector[0]), to_doubles(vector[1]), to_doubles(vector[2]))


@formula
def closest_approach(origin: Vec3, direction: Vec3, start: Vec3, end: Vec3) -> tuple[Floats, Floats, Vec3]:
    """How far along a segment, and at what t, a ray passes closest to it; and the gap there."""
    per_length = 1.0 / dot(direction, direction)

    def sideways(vector: Vec3) -> Vec3:
        return vector - direction * (dot(vector, direction) * per_length)

    run = sideways(end - start)
    fraction = clamp(dot(origin - start, run) / dot(run, run), 0.0, 1.0)
    nearest = start + (end - start) * fraction - origin
    return fraction, dot(nearest, direction) * per_length, sideways(nearest)
