"""The first half of a frame: each meshlet is culled, transformed, clipped and binned in one visit.

Threads share the meshlets by slices. The painter's algorithm is here too, since all it changes is each corner's depth.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.geometry.meshlets import CORNER_BITS, MESHLET_SIZE
from softcg.kernel.arithmetic import (
    count_bits,
    floats_from_bits,
    lane,
    lane_bits,
    lane_index,
    lowest_bit,
    minimum,
    to_ints,
)
from softcg.kernel.compiler import formula, inline, kernel
from softcg.kernel.lanes import LANES, Ints, Mask
from softcg.kernel.memory import claim, gather, load, store, store_compressed
from softcg.kernel.spans import Record, aligned, doubles_in, ints_in
from softcg.raster.bin import (
    PACKET_ROWS,
    Bins,
    ScreenTriangle,
    bin_triangles,
    cull_triangles,
    load_packet,
    packet_rows,
    start_slice,
)
from softcg.raster.clip import POLYGONS_SHAPE, clip_triangle, widen_line
from softcg.raster.cull import (
    OUTSIDE,
    SAFE,
    classify_box,
    extent_in_pixels,
    eye_among_offsets,
    frustum_margin,
    is_finite,
    shared_outcodes,
    shows_a_side,
    sides_and_width,
    turned_away,
)
from softcg.raster.transform import (
    GeometryPass,
    Screen,
    corners_in_clip_space,
    fetch_screen,
    local_corners,
    meshlet_primitives,
    store_screen,
    transform_meshlet,
)
from softcg.renderscene.tables import BACK, FRONT, LINES, TRIANGLES, DrawList
from softcg.settings import SortBy
from softcg.shading.view import PLACEMENT, Projection, corners_of, draw_holding, place, place_matrix, placements_of

POLYGON_ROW = 3 * MESHLET_SIZE  # a clipped polygon's corners go after the meshlet's own vertices
# Triangles that are kept wait in a queue, so that packets are full. It holds all that clipping can make of a meshlet.
QUEUE_LENGTH = (MESHLET_SIZE + 3) * LANES
QUEUED = 2  # the cursor that counts them


class GeometryScratch(NamedTuple):
    """One thread's own memory."""

    screen: NDArray[np.int32]
    polygons: NDArray[np.float64]
    queue: NDArray[np.int32]  # the rows of a packet
    cursors: NDArray[np.int64]
    placement: NDArray[Any]


class _SliceOfDraw(NamedTuple):
    """What the meshlets of one draw in one slice have in common."""

    part: Record
    camera_from_model: Record
    first_id: int
    sides: int
    paint_order: NDArray[np.int32]
    id_filter: NDArray[np.int32]


def geometry_scratch() -> GeometryScratch:
    screen = aligned((POLYGON_ROW + LANES) * 4, np.int32)
    queue = aligned(PACKET_ROWS * QUEUE_LENGTH, np.int32)
    return GeometryScratch(screen, np.ones(POLYGONS_SHAPE), queue, aligned(8, np.int64), aligned(1, PLACEMENT))


@kernel
def bin_slices(
    geometry: GeometryPass,
    skipped: NDArray[np.bool_],
    placements: NDArray[Any],
    bins: Bins,
    next_slice: NDArray[np.int64],
    scratch: GeometryScratch,
) -> None:
    """Fill in `bins`, and the placement of each draw that may show. `skipped` has a flag for each meshlet, or none."""
    scene = geometry.scene
    slices, meshlets = len(bins.first_entry), scene.first_meshlet[len(scene.draws)]
    while True:
        slice_index = claim(next_slice, 0, 1)
        if slice_index >= slices:
            return
        start_slice(bins, slice_index, scratch.cursors)
        scratch.cursors[QUEUED] = 0
        start, end = meshlets * slice_index // slices, meshlets * (slice_index + 1) // slices
        index = draw_holding(scene.first_meshlet, start)
        while start < end:
            first, stop = scene.first_meshlet[index], min(scene.first_meshlet[index + 1], end)
            if _may_show(geometry, index, skipped, scratch.placement[0]):
                # Only the slice in which a draw begins writes its placement. The others work out a copy.
                placement = placements[index] if start == first and len(placements) else scratch.placement[0]
                _bin_draw(geometry, index, (start, stop), skipped, placement, bins, slice_index, scratch)
            start, index = stop, index + 1
            next_id = scene.first_id[index]
            if start == end or next_id in (scene.first_masked_id, scene.first_blended_id, scene.first_ground_id):
                _bin_queue(bins, slice_index, scratch, 1)  # no packet mixes alpha modes


@inline
def _may_show(geometry: GeometryPass, index: int, skipped: NDArray[np.bool_], spare: Record) -> bool:
    """Culling of a whole draw. Every slice that has some of it must come to the same answer."""
    scene = geometry.scene
    part, meshlet, end = (
        scene.parts[scene.draws[index].part],
        scene.first_meshlet[index],
        scene.first_meshlet[index + 1],
    )
    if not scene.draws[index].sides:
        return False
    if len(skipped):
        while meshlet < end and skipped[meshlet]:
            meshlet += 1
        return bool(meshlet < end)
    place_matrix(geometry.camera_from_world, scene.world_from_model[index], spare)
    margin = frustum_margin(geometry, index, sides_and_width(geometry, index, False)[1])
    return classify_box(geometry.camera, spare.camera_from_model, part.bounds.flat, 0, margin) != OUTSIDE


@inline
def _bin_draw(
    geometry: GeometryPass,
    index: int,
    meshlets: tuple[int, int],
    skipped: NDArray[np.bool_],
    placement: Record,
    bins: Bins,
    slice_index: int,
    scratch: GeometryScratch,
) -> None:
    scene, view, matrix = geometry.scene, geometry.camera, placement.camera_from_model
    part, first = scene.parts[scene.draws[index].part], scene.first_meshlet[index]
    place(geometry.camera_from_world, scene.world_from_model[index], part.surface, placement)
    sides, width = sides_and_width(geometry, index, placement.mirrored)
    id_filter = geometry.id_filter[: len(geometry.id_filter) * (scene.first_id[index] < scene.first_masked_id)]
    draw = _SliceOfDraw(part, matrix, scene.first_id[index], sides, geometry.paint_order, id_filter)
    eye, margin = eye_among_offsets(view, matrix, part.surface, sides), frustum_margin(geometry, index, width)
    for meshlet in range(meshlets[0] - first, 0 if geometry.faces_only and width > 0 else meshlets[1] - first):
        if len(skipped) and skipped[first + meshlet]:
            continue
        runs = _first_bits((part.count - meshlet * MESHLET_SIZE + LANES - 1) // LANES)
        if width == 0 and sides != FRONT | BACK:
            runs &= ~turned_away(part, meshlet, eye)
        lies = classify_box(view, matrix, doubles_in(part.meshlet_boxes), meshlet, margin) if runs else OUTSIDE
        if lies == OUTSIDE:
            continue
        if width > 0:
            _queue_strokes(draw, meshlet, view, (width, extent_in_pixels(geometry, index)), bins, scratch)
        else:
            transform_meshlet(view, matrix, part, meshlet, runs, lies == SAFE and part.is_finite, scratch.screen)
            _queue_faces(draw, meshlet, runs, view, bins, scratch)
        _bin_queue(bins, slice_index, scratch, LANES)


@inline
def _queue_faces(
    draw: _SliceOfDraw, meshlet: int, runs: int, view: Projection, bins: Bins, scratch: GeometryScratch
) -> None:
    """`runs` has a bit for each sixteen triangles that are wanted."""
    part = draw.part
    while runs:
        first = meshlet * MESHLET_SIZE + lowest_bit(runs) * LANES
        runs &= runs - 1
        faces, past_end = meshlet_primitives(part, first), (part.count - 1 - first) - lane_index()
        triangles, unsafe = _assemble(scratch.screen, load(ints_in(part.local_corners), first))
        _queue(draw, bins, scratch, triangles, faces + draw.first_id, past_end | unsafe, draw.sides)

        to_clip = lane_bits((unsafe & ~past_end) < 0)
        if to_clip:
            corners = corners_in_clip_space(view, draw.camera_from_model, part, faces)
            to_clip &= lane_bits((shared_outcodes(view, corners, 1.0) == 0) & is_finite(corners))
            while to_clip:
                which = lowest_bit(to_clip)
                to_clip &= to_clip - 1
                polygon, count = clip_triangle(view, corners, which, scratch.polygons)
                store_screen(view, polygon, scratch.screen, POLYGON_ROW)
                fan, _ = _assemble(scratch.screen, _fan_corners())
                ids = to_ints(draw.first_id + lane(faces, which))
                _queue(draw, bins, scratch, fan, ids, (count - 3) - lane_index(), draw.sides)


@inline
def _queue_strokes(
    draw: _SliceOfDraw, meshlet: int, view: Projection, size: tuple[float, float], bins: Bins, scratch: GeometryScratch
) -> None:
    """Lines, points, or the three edges of each triangle. `size` is their width and their extent."""
    part = draw.part
    for first in range(meshlet * MESHLET_SIZE, min((meshlet + 1) * MESHLET_SIZE, part.count), LANES):
        primitives = meshlet_primitives(part, first)
        corners = corners_in_clip_space(view, draw.camera_from_model, part, primitives)
        live = (lane_index() < part.count - first) & is_finite(corners)
        if part.kind == TRIANGLES and draw.sides != FRONT | BACK:
            live &= shows_a_side(corners, draw.sides)
        for edge in range(3 if part.kind == TRIANGLES else 1):
            rectangle, is_left = widen_line(view, corners[edge], corners[(edge + 1) % 3], size[0], size[1])
            for half in range(2):
                triangle = (rectangle[0], rectangle[half + 1], rectangle[half + 2])
                _queue(
                    draw, bins, scratch, triangle, primitives + draw.first_id, to_ints(live & is_left) - 1, FRONT | BACK
                )


@inline
def _queue(
    draw: _SliceOfDraw, bins: Bins, scratch: GeometryScratch, corners: ScreenTriangle, ids: Ints, dead: Ints, sides: int
) -> None:
    """Those that pass culling, but for the lanes in which `dead` is negative."""
    dead |= cull_triangles(bins, corners, sides)
    if len(draw.id_filter):
        dead |= ~(gather(draw.id_filter, (ids >> 5) & (len(draw.id_filter) - 1)) << (~ids & 31))
    kept, at = dead >= 0, scratch.cursors[QUEUED]
    if lane_bits(kept):
        if len(draw.paint_order):
            corners = _in_paint_order(corners, gather(draw.paint_order, ids))
        _append(scratch.queue[np.uint16(at) :], corners, ids, kept)
        scratch.cursors[QUEUED] = at + count_bits(lane_bits(kept))


@formula
def _append(queue: NDArray[np.int32], triangles: ScreenTriangle, ids: Ints, kept: Mask) -> None:
    for index, row in enumerate(packet_rows(triangles, ids)):
        store_compressed(queue, index * QUEUE_LENGTH, row, kept)


@inline
def _bin_queue(bins: Bins, slice_index: int, scratch: GeometryScratch, fewest: int) -> None:
    """Make packets for as long as the `fewest` triangles are waiting."""
    first, end = 0, scratch.cursors[QUEUED]
    while end - first >= fewest:
        triangles, ids = _load_queued(scratch.queue[first:])
        bin_triangles(bins, slice_index, scratch.cursors, triangles, ids, _first_bits(end - first))
        first += LANES
    for row in range(PACKET_ROWS if 0 < first < end else 0):
        store(scratch.queue, row * QUEUE_LENGTH, load(scratch.queue, row * QUEUE_LENGTH + first))
    scratch.cursors[QUEUED] = max(end - first, 0)


@formula
def _load_queued(queue: NDArray[np.int32]) -> tuple[ScreenTriangle, Ints]:
    return load_packet(queue, QUEUE_LENGTH)


@inline
def _first_bits(count: int) -> int:
    return (1 << min(count, LANES)) - 1


@formula
def _assemble(screen: NDArray[np.int32], corners: Ints) -> tuple[ScreenTriangle, Ints]:
    """Triangles, and -1 for each that needs clipping."""
    (a, a_safe), (b, b_safe), (c, c_safe) = (fetch_screen(screen, row) for row in local_corners(corners))
    return (a, b, c), (a_safe & b_safe & c_safe) - 1


@formula
def _fan_corners() -> Ints:
    """The triangles (0, 1, 2), (0, 2, 3) ... of a clipped polygon."""
    second = minimum(lane_index() + 1, LANES - 2) + POLYGON_ROW
    return (second << CORNER_BITS) | ((second + 1) << (2 * CORNER_BITS)) | POLYGON_ROW


@formula
def _in_paint_order(triangles: ScreenTriangle, paint_order: Ints) -> ScreenTriangle:
    """Whatever is painted later counts as nearer, all over. Positive floats have the order of their bits."""
    a, b, c = (Screen(corner.x, corner.y, floats_from_bits(paint_order + (1 << 23))) for corner in triangles)
    return a, b, c


def painters_order(scene: DrawList, camera_from_world: NDArray[np.float64], sort_by: SortBy) -> NDArray[np.int32]:
    """When each primitive is painted, from back to front (Newell, Newell and Sancha, 1972).

    Each has one depth, so it is wholly before or behind each other one. Where three overlap in a cycle, or two
    pierce, no order is right. Those failures are what the z-buffer cures, and they are kept here.
    """
    depths = -corners_of(scene, placements_of(scene, camera_from_world), np.arange(len(scene.draws)))[1][..., 2]
    a, b, c = depths.T
    is_line = np.repeat(scene.parts["kind"][scene.draws["part"]] == LINES, np.diff(scene.first_id))
    with np.errstate(invalid="ignore", over="ignore"):
        if sort_by == "center":
            keys = np.where(is_line, (a + b) / 2, (a + b + c) / 3)
        else:
            keys = depths.min(axis=1) if sort_by == "nearest" else depths.max(axis=1)
    keys[scene.first_ground_id :] = np.inf
    paint_order = np.empty(len(keys), np.int32)
    paint_order[np.argsort(-keys, kind="stable")] = np.arange(len(keys))
    return paint_order
