"""Splats are sorted by depth, and blended front to back in tiles until no light gets through.

Kerbl et al. (2023) list each splat under every tile that it touches, which can take any amount of memory. Here there is
one sorted list. A thread picks the splats of a row of tiles out of it, and then each tile's out of those.
Colours stay in sRGB, because training blends them so.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.kernel.arithmetic import (
    any_lane,
    clamp,
    count_bits,
    fma,
    lane_bits,
    lane_index,
    lowest_bit,
    maximum,
    minimum,
    sqrt,
    to_floats,
    to_ints,
    where,
)
from softcg.kernel.compiler import formula, inline, kernel
from softcg.kernel.lanes import LANES, Floats, Ints, Vec3
from softcg.kernel.memory import (
    claim,
    gather_rows,
    load,
    load_block,
    load_vector,
    prefetch,
    store,
    store_block,
    store_compressed,
    store_vector,
    update,
)
from softcg.kernel.pool import run_together
from softcg.kernel.spans import aligned
from softcg.kernel.vectors import spread, vec3
from softcg.raster.rasterize import BLOCK, block_pixels
from softcg.raster.splatting.project import (
    ACROSS,
    CULLED,
    DEPTH,
    DOWN,
    LOG2_LEAST_ALPHA,
    LOG_OPACITY,
    SHEAR,
    Projected,
    X,
    Y,
    alpha_at,
)

OPAQUE = 1 / 1024  # a transmittance below a quarter of a level ends a block
MEDIAN = 0.5  # the splat that takes a pixel's transmittance below this is its surface

SIDE = 8  # blocks across a tile, so that one integer has a bit for each
TILE = SIDE * BLOCK
SPLATS_PER_CALL = 1 << 22  # Python sees Ctrl-C only between calls

_BLOCK_Y, _BLOCK_X = (BLOCK * each.ravel() for each in np.indices((SIDE, SIDE), np.float32))

# A layer has four rows: premultiplied sRGB, and transmittance. The second layer is the part in front of the meshes.
COLOR, TRANSMITTANCE, FRONT_COLOR, SUMS = 0, 3, 4, 8


class Sorted(NamedTuple):
    """Splats from front to back, with LANES to spare."""

    rows: NDArray[np.int32]  # in `Projected`
    across: NDArray[np.int32]
    down: NDArray[np.int32]


class Layers(NamedTuple):
    """Pictures that are padded to whole tiles. One that is not wanted is empty."""

    planes: NDArray[np.float32]  # (4, height, width); or 8 of them: what is behind the meshes, and then in front
    medians: NDArray[np.int32]  # the row of the splat that is each pixel's surface; -1 for none
    mesh_depths: NDArray[np.float32]  # (samples, height, width), infinite where there is no mesh


class Scratch(NamedTuple):
    """A thread's own. Pixels are in the order of blocks."""

    in_row: Sorted
    in_tile: Sorted
    touched: NDArray[np.int32]  # from `_touched_blocks`
    sums: NDArray[np.float32]  # (blocks, SUMS, LANES)
    medians: NDArray[np.int32]
    mesh_depths: NDArray[np.float32]


def sort_by_depth(projected: Projected) -> Sorted:
    """Those that are in view. Of equals, the earlier is in front."""
    keys = projected.keys.view(np.int64)[:, 0]
    keys.sort()
    count = int(np.searchsorted(keys, CULLED << 32))
    ordered = _blank_list(count)
    _list_in_order(projected, ordered)
    return ordered


def _blank_list(count: int) -> Sorted:
    return Sorted(*(np.empty(count + LANES, np.int32) for _ in Sorted._fields))


@kernel
def _list_in_order(projected: Projected, out: Sorted) -> None:
    for place in range(len(out.rows) - LANES):
        row = projected.keys[place, 0]
        out.rows[place], out.across[place], out.down[place] = row, projected.extents[row, 0], projected.extents[row, 1]


def blend(projected: Projected, ordered: Sorted, layers: Layers, shape: tuple[int, int], threads: int) -> None:
    """`shape` is that of the padded pictures."""
    next_tile, (rows, columns) = np.zeros(1, np.int64), (side // TILE for side in shape)

    def blend_on(_: int) -> None:
        count, samples = len(ordered.rows) - LANES, len(layers.mesh_depths)
        pixels = (
            aligned(2 * LANES, np.int32),
            aligned((SIDE * SIDE, SUMS, LANES), np.float32),
            aligned(TILE * TILE, np.int32),
        )
        scratch = Scratch(_blank_list(count), _blank_list(count), *pixels, aligned((samples, TILE * TILE), np.float32))
        try:
            while not blend_tiles(projected, ordered, layers, columns, rows, scratch, next_tile):
                pass
        except BaseException:
            next_tile[0] = rows * columns  # so the other threads stop too
            raise

    run_together(blend_on, min(threads, rows * columns))


@kernel
def blend_tiles(
    projected: Projected,
    ordered: Sorted,
    layers: Layers,
    columns: int,
    rows: int,
    own: Scratch,
    next_tile: NDArray[np.int64],
) -> bool:
    """Returns True when no tile is left, or False after about SPLATS_PER_CALL."""
    listed_row, in_row, done = -1, 0, 0
    while done < SPLATS_PER_CALL:
        tile = claim(next_tile, 0, 1)
        if tile >= columns * rows:
            return True
        row, column = tile // columns, tile % columns
        if row != listed_row:
            listed_row, in_row = row, _select(ordered, len(ordered.rows) - LANES, ordered.down, row, own.in_row)
        count = _select(own.in_row, in_row, own.in_row.across, column, own.in_tile)
        with_meshes = _start_tile(layers, column * TILE, row * TILE, own)
        done += _blend_tile(projected, count, column * TILE, row * TILE, with_meshes, len(layers.medians) > 0, own)
        _write_tile(own, column * TILE, row * TILE, layers)
    return False


@inline
def _select(listed: Sorted, count: int, extents: NDArray[np.int32], tile: int, out: Sorted) -> int:
    """Copy those whose extents reach a row or a column of tiles. Returns how many do."""
    end = 0
    for at in range(0, count, LANES):
        extent = load(extents, at)
        reaches = ((extent & 0xFFFF) < (tile + 1) * SIDE) & ((extent >> 16) >= tile * SIDE)
        reaches &= lane_index() < count - at
        store_compressed(out.rows, end, load(listed.rows, at), reaches)
        store_compressed(out.across, end, load(listed.across, at), reaches)
        store_compressed(out.down, end, load(listed.down, at), reaches)
        end += count_bits(lane_bits(reaches))
    return end


@inline
def _start_tile(layers: Layers, left: int, top: int, own: Scratch) -> int:
    """Returns a bit for each block that has a mesh in it."""
    with_meshes, depths = 0, layers.mesh_depths
    for block in range(SIDE * SIDE):
        at = block * LANES
        store(own.medians, at, -1)
        for layer in (COLOR, FRONT_COLOR):
            store_vector(own.sums[block], layer, 0, vec3(0.0, 0.0, 0.0))
            store(own.sums[block, layer + TRANSMITTANCE], 0, 1.0)
        for sample in range(len(depths)):
            depth = load_block(depths[sample], _corner(left, top, block, depths.shape[2]), depths.shape[2])
            store(own.mesh_depths[sample], at, depth)
            with_meshes |= int(any_lane(depth < np.inf)) << block
    return with_meshes


@inline
def _corner(left: int, top: int, block: int, pitch: int) -> int:
    return (top + block // SIDE * BLOCK) * pitch + left + block % SIDE * BLOCK


@inline
def _blend_tile(
    projected: Projected, count: int, left: int, top: int, with_meshes: int, finds_medians: bool, own: Scratch
) -> int:
    """Until no light gets through any block. Returns how many splats that took."""
    listed, is_colored = own.in_tile.rows, len(projected.colors) > 0
    end, unfinished = OPAQUE if is_colored else MEDIAN, -1
    in_block_x, in_block_y = block_pixels()
    for first in range(0, count, LANES):
        for row in listed[first + LANES : min(first + 2 * LANES, count)]:
            prefetch(projected.ellipses, 8 * int(row))
            prefetch(projected.colors, 4 * int(row))
        rows = where(lane_index() < count - first, load(listed, first), listed[first])
        upper, lower = _touched_blocks(projected.ellipses, rows, left, top)
        waiting = lane_bits(((upper & unfinished | lower & unfinished >> 32) != 0) & (lane_index() < count - first))
        store(own.touched, 0, upper)
        store(own.touched, LANES, lower)
        while waiting:
            which = lowest_bit(waiting)
            waiting &= waiting - 1
            blocks = unfinished & (int(own.touched[LANES + which]) << 32 | own.touched[which] & 0xFFFFFFFF)
            row = listed[first + which]
            ellipse, color = projected.ellipses[row], vec3(0.0, 0.0, 0.0)
            if is_colored:
                color = spread(projected.colors[row])
            dx, dy = to_floats(in_block_x + left) - ellipse[X], to_floats(in_block_y + top) - ellipse[Y]
            shape = ellipse[SHEAR], ellipse[ACROSS], ellipse[DOWN], ellipse[LOG_OPACITY]
            while blocks:
                block = lowest_bit(blocks)
                blocks ^= 1 << block
                at = block * SUMS * LANES
                before = load(own.sums, at + TRANSMITTANCE * LANES)
                weight = before * alpha_at(shape, dx + _BLOCK_X[block], dy + _BLOCK_Y[block])
                after = _add(own.sums, at, color, weight)
                if finds_medians:
                    update(own.medians, block * LANES, (before >= MEDIAN) & (after < MEDIAN), to_ints(row))
                if with_meshes >> block & 1:
                    weight *= _share_in_front(own.mesh_depths, block * LANES, ellipse[DEPTH])
                    _add(own.sums, at + FRONT_COLOR * LANES, color, weight)
                unfinished ^= int(not any_lane(after >= end)) << block
        if not unfinished:
            return first + LANES
    return count


@formula
def _touched_blocks(ellipses: NDArray[np.float32], rows: Ints, left: int, top: int) -> tuple[Ints, Ints]:
    """For each splat, a bit for each block that it may reach: in the upper half of a tile, and in the lower."""
    (x, y, shear, across), (down, log_opacity, *_) = (gather_rows(ellipses, rows * 2 + half) for half in (0, 1))
    x, y, halves = x - left, y - top, [to_ints(0)] * 2
    reach, over_across, lean = log_opacity - LOG2_LEAST_ALPHA, 1.0 / across, abs(shear) * 1.5 + 0.01
    for row in range(SIDE):
        # The row's widest chord, wherever in the row the ellipse's shear may put it.
        nearest = (clamp(y, row * BLOCK, row * BLOCK + 3) - y) * down
        chord = reach - nearest * nearest
        middle, half = fma(row * BLOCK + 1.5 - y, shear, x), fma(sqrt(chord), over_across, lean)
        start = to_ints(clamp((middle - half + 1.0) * (1 / BLOCK), 0.0, SIDE))
        end = to_ints(clamp((middle + half) * (1 / BLOCK) + 1.0, 0.0, SIDE))  # NaN, where there is no chord, gives 0
        one = to_ints(1)
        halves[row // 4] |= maximum((one << end) - (one << start), 0) << row % 4 * SIDE
    return halves[0], halves[1]


@inline
def _add(sums: NDArray[np.float32], at: int, color: Vec3, weight: Floats) -> Floats:
    """A splat's light goes into a layer of one block. Returns the transmittance that is left."""
    store(sums, at, fma(color.x, weight, load(sums, at)))
    store(sums, at + LANES, fma(color.y, weight, load(sums, at + LANES)))
    store(sums, at + 2 * LANES, fma(color.z, weight, load(sums, at + 2 * LANES)))
    transmittance: Floats = load(sums, at + TRANSMITTANCE * LANES) - weight
    store(sums, at + TRANSMITTANCE * LANES, transmittance)
    return transmittance


@inline
def _share_in_front(mesh_depths: NDArray[np.float32], at: int, depth: float) -> Floats:
    """The depth test: of each pixel's samples that show a mesh, the share that a splat is nearer than."""
    passed = covered = to_ints(0)
    for sample in range(len(mesh_depths)):
        mesh = load(mesh_depths[sample], at)
        covered += to_ints(mesh < np.inf)
        passed += to_ints((mesh < np.inf) & (mesh > depth))
    return to_floats(passed) / to_floats(maximum(covered, 1))


@inline
def _write_tile(own: Scratch, left: int, top: int, layers: Layers) -> None:
    planes, pitch = layers.planes, layers.planes.shape[2]
    for block in range(SIDE * SIDE):
        sums, corner = own.sums[block], _corner(left, top, block, pitch)
        if len(layers.medians):
            store_block(layers.medians, corner, pitch, load(own.medians, block * LANES))
        if len(planes) > FRONT_COLOR:  # take the front layer off the whole, to leave the one behind
            scale = 1.0 / maximum(load(sums[FRONT_COLOR + TRANSMITTANCE], 0), OPAQUE * OPAQUE)
            store_vector(sums, COLOR, 0, (load_vector(sums, COLOR, 0) - load_vector(sums, FRONT_COLOR, 0)) * scale)
            store(sums[TRANSMITTANCE], 0, minimum(load(sums[TRANSMITTANCE], 0) * scale, 1.0))
        for plane in range(len(planes)):
            store_block(planes[plane], corner, pitch, load(sums[plane], 0))
