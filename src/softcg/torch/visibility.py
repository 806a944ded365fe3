"""The nearest triangle at each pixel of a batch: softcg's own clipper, bins and z-buffer, given clip-space vertices."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.kernel.arithmetic import (
    any_lane,
    bits_of,
    lane,
    lane_bits,
    lane_index,
    lowest_bit,
    minimum,
    to_doubles,
    to_ints,
    where,
)
from softcg.kernel.compiler import formula, inline, kernel
from softcg.kernel.lanes import LANES, Mask, Vec3
from softcg.kernel.memory import claim, gather_rows, load, store_rows, update
from softcg.kernel.spans import aligned
from softcg.raster.bin import PACKET_ROWS, PAGE, TILE, Bins, ScreenTriangle, bin_triangles, cull_triangles, start_slice
from softcg.raster.clip import PLANES, POLYGONS_SHAPE, clip_triangle, distance_inside
from softcg.raster.depth_test import rasterize_opaque
from softcg.raster.rasterize import (
    BLOCKS_ACROSS,
    BOTTOM,
    ID,
    REVERSED_Z,
    TOP,
    TileBuffers,
    clear_tile,
    evaluate_block,
    is_inside,
    rasterize_range,
    touched_blocks,
)
from softcg.raster.transform import ClipPoint, ClipTriangle, Screen, fetch_screen, snap
from softcg.renderscene.tables import BACK, FRONT
from softcg.shading.view import Projection
from softcg.torch.pixels import Array, Images, Vertices, corners_of
from softcg.torch.tensors import MOST_TRIANGLES
from softcg.torch.threads import launch

TRIANGLES_PER_SLICE, MOST_SLICES = 4096, 32

# A ClipPoint's depth is z + w, which is 0 on the near plane. The far plane is tested at each pixel instead.
_FRUSTUM = Projection(near=0.0, far=np.inf)


class _Scratch(NamedTuple):
    cursors: NDArray[np.int64]
    polygons: NDArray[np.float64]
    screen: NDArray[np.int32]


def bin_batch(images: Images, vertices: Vertices, ranges: NDArray[np.int32]) -> Bins:
    """The slices of the first image, then those of the second, and so on."""
    across, down, total = -(-images.width // TILE), -(-images.height // TILE), int(ranges[:, 1].sum())
    slices = images.batch * min(total // max(images.batch, 1) // TRIANGLES_PER_SLICE + 1, MOST_SLICES)
    first, last = np.empty((2, slices, across * down), np.int32)
    packets = total // LANES + 2 * PAGE * slices
    entries = 4 * (packets + images.batch * across * down)

    def scratch() -> _Scratch:
        return _Scratch(np.zeros(2, np.int64), np.zeros(POLYGONS_SHAPE), np.empty(4 * LANES, np.int32))

    while True:
        stores = aligned((packets, PACKET_ROWS, LANES), np.int32), np.empty((entries, 3), np.int32)
        bins = Bins(*stores, np.zeros(2, np.int64), first, last, across, images.width, images.height, 1)
        launch(
            bin_slices,
            min(slices, total // (2 * TRIANGLES_PER_SLICE)),
            _FRUSTUM,
            vertices,
            ranges,
            bins,
            scratch=scratch,
        )
        if bins.used[0] <= packets and bins.used[1] <= entries:
            return bins
        packets, entries = max(packets, int(bins.used[0])), max(entries, int(bins.used[1]))


@kernel
def bin_slices(
    frustum: Projection,
    vertices: Vertices,
    ranges: NDArray[np.int32],
    bins: Bins,
    next_task: NDArray[np.int64],
    scratch: _Scratch,
) -> None:
    while True:
        task = claim(next_task, 0, 1)
        if task >= len(bins.first_entry):
            return
        slices = len(bins.first_entry) // len(ranges)
        image, part = task // slices, task % slices
        start, count = ranges[image, 0], ranges[image, 1]
        positions, end = vertices.values[image * vertices.stride :], start + count * (part + 1) // slices
        start_slice(bins, task, scratch.cursors)
        for first in range(start + count * part // slices, end, LANES):
            ids = minimum(lane_index() + first, end - 1)
            corners = _in_pixels(positions, corners_of(vertices, ids), bins.width, bins.height)
            wanted = (lane_index() + first < end) & _is_finite(corners)
            is_whole, may_show = _classified(corners, frustum)
            whole = _projected(corners[0]), _projected(corners[1]), _projected(corners[2])
            _bin(bins, task, scratch, whole, ids, wanted & is_whole)
            to_clip = lane_bits(wanted & may_show & ~is_whole)
            while to_clip:
                which = lowest_bit(to_clip)
                to_clip &= to_clip - 1
                polygon, sides = clip_triangle(frustum, corners, which, scratch.polygons)
                fan = _fan(_projected(polygon), scratch.screen)
                _bin(bins, task, scratch, fan, to_ints(lane(ids, which)), lane_index() < sides - 2)


@formula
def _in_pixels(positions: Array, corners: Any, width: int, height: int) -> ClipTriangle:
    """Row 0 is at y = -1, and whole pixel coordinates are pixel centres."""

    def point(rows: Any) -> ClipPoint:
        x, y, z, w = map(to_doubles, gather_rows(positions, rows))
        return ClipPoint(((x + w) * width - w) * 0.5, ((y + w) * height - w) * 0.5, w, z + w)

    a, b, c = map(point, corners)
    return a, b, c


@formula
def _is_finite(corners: ClipTriangle) -> Mask:
    a, b, c = (abs(x) + abs(y) + abs(depth) for x, y, _, depth in corners)
    return a + b + c < np.inf


@inline
def _classified(corners: ClipTriangle, frustum: Projection) -> tuple[Mask, Mask]:
    """Whether all corners are inside every plane, and whether some corner is inside each."""
    a, b, c = corners
    is_whole, may_show = (a.w > 0.0) & (b.w > 0.0) & (c.w > 0.0), (a.w > 0.0) | (b.w > 0.0) | (c.w > 0.0)
    for plane in range(PLANES):
        has_a = distance_inside(plane, a.x, a.y, a.w, a.depth, frustum, 0.0) >= 0.0
        has_b = distance_inside(plane, b.x, b.y, b.w, b.depth, frustum, 0.0) >= 0.0
        has_c = distance_inside(plane, c.x, c.y, c.w, c.depth, frustum, 0.0) >= 0.0
        is_whole, may_show = is_whole & has_a & has_b & has_c, may_show & (has_a | has_b | has_c)
    return is_whole, may_show


@formula
def _projected(point: ClipPoint) -> Screen:
    """Reversed Z is -z / w: 1 on the near plane, and -1 on the far one."""
    return snap(Vec3(point.x, point.y, point.w - point.depth) * (1.0 / point.w))


@formula
def _fan(polygon: Screen, screen: NDArray[np.int32]) -> ScreenTriangle:
    store_rows(screen, 0, (polygon.x, polygon.y, bits_of(polygon.reversed_z), polygon.x))
    a, b, c = (fetch_screen(screen, rows & (LANES - 1))[0] for rows in (to_ints(0), lane_index() + 1, lane_index() + 2))
    return a, b, c


@inline
def _bin(bins: Bins, slice_index: int, scratch: _Scratch, triangles: ScreenTriangle, ids: Any, wanted: Mask) -> None:
    kept = lane_bits(wanted & (cull_triangles(bins, triangles, FRONT | BACK) >= 0))
    if kept:
        bin_triangles(bins, slice_index, scratch.cursors, triangles, ids, kept)


@inline
def draw_tile(
    bins: Bins, images: Images, image: int, tile: int, centre: Any, peeled: Array, buffers: TileBuffers
) -> None:
    """If `peeled` is not empty, it has the tile's reversed Z from the layer before, and only what is behind counts."""
    slices = len(bins.first_entry) // images.batch
    first, last = bins.first_entry[image * slices : (image + 1) * slices], bins.last_entry[image * slices :]
    own = Bins(bins.packets, bins.entries, bins.used, first, last, bins.tiles_across, bins.width, bins.height, 1)
    clear_tile(buffers, 1)
    if len(peeled):
        rasterize_range(own, tile, centre, 0, MOST_TRIANGLES, buffers, _draw_behind, peeled)
    else:
        rasterize_opaque(own, tile, centre, MOST_TRIANGLES, buffers)


@inline
def _draw_behind(buffers: TileBuffers, which: int, samples: int, peeled: Array) -> None:
    own_id = buffers.extent[ID, which]
    for row in range(buffers.extent[TOP, which], buffers.extent[BOTTOM, which] + 1):
        columns = touched_blocks(buffers, which, row)
        while columns:
            column = lowest_bit(columns)
            columns &= columns - 1
            block, at = evaluate_block(buffers, which, column, row), (row * BLOCKS_ACROSS + column) * LANES
            reversed_z, before = block.rise + buffers.plane[REVERSED_Z, which], load(buffers.reversed_z, at)
            wins = where(reversed_z == before, load(buffers.ids, at) > own_id, reversed_z > before)
            wins &= is_inside(buffers, which, block, 0) & (reversed_z < load(peeled, at))
            if any_lane(wins):
                update(buffers.reversed_z, at, wins, reversed_z)
                update(buffers.ids, at, wins, own_id)
