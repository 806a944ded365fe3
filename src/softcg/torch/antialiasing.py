"""Antialias: blend the two pixels on either side of a silhouette edge, by where it passes between their centres.

That makes coverage a continuous function of the vertices, and is the only source of gradients for visibility. An edge
is a silhouette if it has one triangle, or if its two triangles lie on the same side of it on the screen.

The paper looks only at the edges of the nearer pixel's own triangle, and so misses a silhouette whose triangle is too
thin to cover a pixel, as most are on a fine mesh. Here the search walks on, from triangle to triangle, until it meets
a silhouette or the other pixel. It crosses seams too, so that one close to the outline does not stand in for it.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.autograd.function import once_differentiable

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.kernel.arithmetic import (
    any_lane,
    clamp,
    count_bits,
    lane,
    lane_bits,
    lane_index,
    lowest_bit,
    minimum,
    to_floats,
    to_ints,
    where,
)
from softcg.kernel.compiler import formula, inline, kernel
from softcg.kernel.lanes import LANES, Ints, Mask, Vec3
from softcg.kernel.memory import claim, gather, gather_rows, load, store_compressed
from softcg.kernel.spans import row_of
from softcg.kernel.vectors import cross, cross3, dot
from softcg.torch.pixels import TASK, Array, Images, Run, Vertices, corners_of, load_channel, triangles_at
from softcg.torch.tensors import check_ids, checked, checked_table, checked_triangles, flat, images_of, run, vertices_of
from softcg.torch.topology import Topology, across_seams, topology_of

MOST_STEPS = 1024  # triangles between two pixel centres
SNAPPED = 1 / 128  # pixels: coverage comes from snapped vertices, so an edge may lie this far beyond a centre

# The rows of a table of crossings. A pair of pixels is its first one's row, column and axis; see `_pair`.
IMAGE, PAIR, START, END = FIELDS = range(4)
IS_VERTICAL, IS_FROM_SECOND, COLUMN_SHIFT, ROW_SHIFT = 1, 2, 2, 16


def antialias(
    color: Tensor,
    rast: Tensor,
    pos: Tensor,
    tri: Tensor,
    topology_hash: Topology | None = None,
    pos_gradient_boost: float = 1.0,
) -> Tensor:
    """`color`, of any number of channels, with its silhouettes smoothed. `pos` and `tri` are those that made `rast`."""
    pixels = checked("rast", rast, ("batch", "height", "width", 4))
    if max(pixels.shape[1:3]) > arguments.MAX_PICTURE_SIDE:
        raise ArgumentError(f"rast is more than {arguments.MAX_PICTURE_SIDE} pixels a side")
    image = checked("color", color, (*pixels.shape[:3], "channels"))
    positions = checked_table("pos", pos, len(pixels), "vertices", 4, may_be_bare=True)
    triangles = checked_triangles(tri, positions.shape[1], "pos")
    topology = topology_of(triangles) if topology_hash is None else topology_hash
    if not isinstance(topology, Topology) or not np.array_equal(topology.triangles, flat(triangles)):
        raise ArgumentError("topology_hash must be what antialias_construct_topology_hash made of this tri")
    boost = arguments.number("pos_gradient_boost", pos_gradient_boost)
    out: Tensor = Antialias.apply(image, positions, pixels, triangles, topology, boost)  # type: ignore[no-untyped-call]
    return out.to(color.device)


class _Search(NamedTuple):
    images: Images
    vertices: Vertices
    facing: NDArray[np.int32]
    seams: NDArray[np.int32]
    rast: Array
    rows: int  # of pixels in a band
    found: NDArray[np.int32]  # [field, band, place]
    counts: NDArray[np.int64]
    strays: NDArray[np.int64]


class Antialias(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, color: Tensor, pos: Tensor, rast: Tensor, tri: Tensor, topology: Topology, boost: float
    ) -> Tensor:
        images, vertices, out = images_of(rast), vertices_of(pos, tri), color.clone()
        ctx.crossings, ctx.boost = _crossings(rast, pos, tri, topology), boost
        blend_pairs(images, vertices, ctx.crossings, color.shape[3], flat(color), flat(out))
        ctx.save_for_backward(color, pos, tri)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        color, pos, tri = ctx.saved_tensors
        d_color, d_pos = d_out.clone(memory_format=torch.contiguous_format), np.zeros(pos.numel())
        arrays = flat(color), flat(d_out), flat(d_color), d_pos
        pair_gradients(images_of(color), vertices_of(pos, tri), ctx.crossings, color.shape[3], *arrays)
        return d_color, torch.from_numpy(d_pos * ctx.boost).float().reshape(pos.shape), None, None, None, None


def _crossings(rast: Tensor, pos: Tensor, tri: Tensor, topology: Topology) -> NDArray[np.int32]:
    """Each band of rows has a list of its own, so their order does not depend on the threads."""
    images, neighbours = images_of(rast), (topology.facing, across_seams(topology, pos))
    rows = max(min(TASK // max(images.width, 1), images.height), 1)
    bands = images.batch * -(-images.height // rows)
    found = np.empty((bands, 2 * rows * images.width, len(FIELDS)), np.int32)  # only what is touched takes memory
    search = _Search(
        images,
        vertices_of(pos, tri),
        *neighbours,
        flat(rast),
        rows,
        found,
        np.zeros(bands, np.int64),
        np.zeros(1, np.int64),
    )
    run(find_crossings, images.tasks, search, scratch=lambda: np.empty(found.shape[1] + 2 * LANES, np.int32))
    check_ids(search.strays, tri)
    return np.concatenate(
        [
            found[:0, :0].reshape(0, len(FIELDS)),
            *(band[:n] for band, n in zip(found, search.counts.tolist(), strict=True)),
        ]
    )


@kernel
def find_crossings(search: _Search, next_task: NDArray[np.int64], pairs: NDArray[np.int32]) -> None:
    while True:
        band = claim(next_task, 0, 1)
        if band >= len(search.counts):
            return
        bands = len(search.counts) // search.images.batch
        image, top = band // bands, band % bands * search.rows
        count = _list_pairs(search, image, top, pairs)
        for first in range(0, count, LANES):
            is_listed = lane_index() < count - first
            own, start, end, is_found = _walk(search, image, where(is_listed, load(pairs, first), pairs[first]))
            _keep(search, band, image, (own, start, end), lane_bits(is_listed & is_found))


@inline
def _list_pairs(search: _Search, image: int, top: int, pairs: NDArray[np.int32]) -> int:
    """Those of a band whose two pixels have different triangles."""
    (_, height, width), count = search.images, 0
    for row in range(top, min(top + search.rows, height)):
        for column in range(0, width, LANES):
            first, columns = (image * height + row) * width + column, lane_index() + column
            ids = load_channel(search.rast, Run(image, first, min(width - column, LANES)), 4, 3)
            if any_lane((triangles_at(search.vertices, ids) < 0) & (ids != 0.0)):
                search.strays[0] = 1
            for axis in range(2):
                last = width - 1 + axis if row + axis < height else 0
                if column < last:
                    run = Run(image, first + (width if axis else 1), min(last - column, LANES))
                    differs = (columns < last) & (load_channel(search.rast, run, 4, 3) != ids)
                    store_compressed(pairs, count, (columns << COLUMN_SHIFT) | (row << ROW_SHIFT | axis), differs)
                    count += count_bits(lane_bits(differs))
    return count


@inline
def _pair(pair: Any) -> tuple[Any, Any, Any, Any]:
    """The column and row of the pixel that the search starts from, and the step to the other. It serves lanes too."""
    down, is_from_second = pair & IS_VERTICAL, (pair >> 1) & 1
    column, row, sign = (
        (pair >> COLUMN_SHIFT) & ((1 << ROW_SHIFT - COLUMN_SHIFT) - 1),
        pair >> ROW_SHIFT,
        1 - 2 * is_from_second,
    )
    return column + is_from_second * (1 - down), row + is_from_second * down, sign * (1 - down), sign * down


@inline
def _walk(search: _Search, image: int, pairs: Ints) -> tuple[Ints, Ints, Ints, Mask]:
    """The pairs, each turned to start on its silhouette's side; the ends of that edge; and whether there is one."""
    images, vertices = search.images, search.vertices
    rast, positions = (
        search.rast[image * images.height * images.width * 4 :],
        vertices.values[image * vertices.stride :],
    )
    column, row, right, down = _pair(pairs)
    _, _, depth, ids = gather_rows(rast, row * images.width + column)
    _, _, other_depth, other_ids = gather_rows(rast, (row + down) * images.width + column + right)
    first, second = triangles_at(vertices, ids), triangles_at(vertices, other_ids)
    turns = (second >= 0) & ((first < 0) | (other_depth < depth))
    pairs, (nearer, goal) = where(turns, pairs | IS_FROM_SECOND, pairs), where(turns, (second, first), (first, second))
    triangles, is_walking, may_turn = nearer, nearer >= 0, goal >= 0
    found_start, found_end = to_ints(-1), to_ints(-1)
    for _ in range(MOST_STEPS):
        if not any_lane(is_walking):
            break
        view, corners = _pair(pairs), corners_of(vertices, triangles)
        corner, start, end, line, is_between = _exit(positions, corners, view, images.width, images.height)
        facing = gather(search.facing, where(is_walking, triangles * 3 + corner, 0))
        is_open = facing < 0
        if any_lane(is_open):
            facing = where(is_open, gather(row_of(search.seams, image), where(is_open, ~facing, 0)), facing)
        beyond = clamp(gather(vertices.triangles, where(facing < 0, 0, facing - (facing >> 2))), 0, vertices.rows - 1)
        is_silhouette = (facing < 0) | (dot(line, _seen(positions, beyond, view, images.width, images.height)) >= 0.0)
        ends = is_walking & is_between & (is_silhouette | is_open)
        found_start, found_end = where(ends, start, found_start), where(ends, end, found_end)
        goes_on = is_walking & is_between & ~is_silhouette & ((facing >> 2) != goal)
        # The nearer surface runs on under the other pixel, as a floor does under a foot. So the edge is the other's.
        turns = is_walking & ~is_between & may_turn & (found_start < 0)
        pairs, triangles = where(turns, pairs ^ IS_FROM_SECOND, pairs), where(turns, goal, facing >> 2)
        goal, may_turn, is_walking = where(turns, nearer, goal), may_turn & ~turns, goes_on | turns
    return pairs, found_start, found_end, found_start >= 0


@formula
def _seen(positions: Array, rows: Ints, view: Any, width: int, height: int) -> Vec3:
    """Vertices as homogeneous points, in pixels from a pair's start: along the pair, across it, and w."""
    (x, y, _, w), (column, row, right, down) = gather_rows(positions, rows), map(to_floats, view)
    half_width, half_height = to_floats(to_ints(width)) * 0.5, to_floats(to_ints(height)) * 0.5
    x, y = x * half_width - (column + 0.5 - half_width) * w, y * half_height - (row + 0.5 - half_height) * w
    return Vec3(x * right + y * down, x * down + y * right, w)


@formula
def _exit(positions: Array, corners: Any, view: Any, width: int, height: int) -> tuple[Ints, Ints, Ints, Vec3, Mask]:
    """The edge by which the line between a pair leaves a triangle: the corner opposite, its ends, its homogeneous
    line with the triangle on the positive side, and whether it comes before the other pixel."""
    points = [_seen(positions, rows, view, width, height) for rows in corners]
    lines = [cross(points[(k + 1) % 3], points[(k + 2) % 3]) for k in range(3)]
    sign = where(dot(lines[0], points[0]) < 0.0, to_floats(-1.0), 1.0)
    edges = [(to_ints(k), corners[(k + 1) % 3], corners[(k + 2) % 3], *(lines[k] * sign)) for k in range(3)]
    a, b, c = (where(slope < 0.0, -offset / slope, np.inf) for *_, slope, _, offset in edges)
    first = minimum(minimum(a, b), c)
    corner, start, end, *line = (
        where(a == first, of_a, where(b == first, of_b, of_c)) for of_a, of_b, of_c in zip(*edges, strict=True)
    )
    return corner, start, end, Vec3(*line), first <= 1 + SNAPPED


@inline
def _keep(search: _Search, band: int, image: int, fields: tuple[Ints, Ints, Ints], lanes: int) -> None:
    while lanes:
        which, crossing = lowest_bit(lanes), search.found[band, search.counts[band]]
        lanes &= lanes - 1
        crossing[IMAGE], crossing[PAIR] = image, lane(fields[0], which)
        crossing[START], crossing[END] = lane(fields[1], which), lane(fields[2], which)
        search.counts[band] += 1


class _Crossing(NamedTuple):
    counts: bool  # an edge is left to the pairs of one axis: the one that is nearer to square with it
    changed: int  # the pixel whose square it cuts
    other: int
    share: float  # that the changed pixel takes of the other's colour
    weight: float  # of the edge's start, at the crossing
    by_x: float  # how the share changes with the clip-space position of that point
    by_y: float
    by_w: float


@inline
def _crossing(images: Images, vertices: Vertices, fields: NDArray[np.int32]) -> _Crossing:
    column, row, right, down = _pair(fields[PAIR])
    half_width, half_height = images.width / 2, images.height / 2
    x0, y0, w0 = _scaled(vertices, fields[IMAGE], fields[START], half_width, half_height)
    x1, y1, w1 = _scaled(vertices, fields[IMAGE], fields[END], half_width, half_height)
    a, b, c = cross3((x0, y0, w0), (x1, y1, w1))  # the edge is where a x + b y + c = 0
    x, y, slope = column + 0.5 - half_width, row + 0.5 - half_height, a * right + b * down
    aside0, aside1 = (x0 - x * w0, x1 - x * w1) if down else (y0 - y * w0, y1 - y * w1)
    start = (fields[IMAGE] * images.height + row) * images.width + column
    if (abs(b) > abs(a)) != (down != 0) or not (abs(slope) > 0 and abs(aside1 - aside0) > 0):
        return _Crossing(False, start, start, 0.0, 0.0, 0.0, 0.0, 0.0)
    distance, weight = -(a * x + b * y + c) / slope, min(max(aside1 / (aside1 - aside0), 0.0), 1.0)
    w, end = weight * w0 + (1 - weight) * w1, start + down * images.width + right
    changed, other, sign = (end, start, 1.0) if distance > 0.5 else (start, end, -1.0)
    scale = sign / (slope * w) if w > 0 else 0.0
    by_w = -(a * (x + distance * right) + b * (y + distance * down)) * scale
    share = min(abs(distance - 0.5), 0.5)
    return _Crossing(
        abs(distance - 0.5) < 1, changed, other, share, weight, a * scale * half_width, b * scale * half_height, by_w
    )


@inline
def _scaled(vertices: Vertices, image: int, row: int, half_width: float, half_height: float) -> tuple[float, ...]:
    x, y, _, w = vertices.values[image * vertices.stride + 4 * row :][:4]
    return x * half_width, y * half_height, np.float64(w)


@kernel
def blend_pairs(
    images: Images, vertices: Vertices, crossings: NDArray[np.int32], channels: int, color: Array, out: Array
) -> None:
    for index in range(len(crossings)):
        at = _crossing(images, vertices, crossings[index])
        for channel in range(channels if at.counts else 0):
            changed, other = at.changed * channels + channel, at.other * channels + channel
            out[changed] += at.share * (color[other] - color[changed])


@kernel
def pair_gradients(
    images: Images,
    vertices: Vertices,
    crossings: NDArray[np.int32],
    channels: int,
    color: Array,
    d_out: Array,
    d_color: Array,
    d_pos: NDArray[np.float64],
) -> None:
    for index in range(len(crossings)):
        fields = crossings[index]
        at, d_share = _crossing(images, vertices, fields), 0.0
        if not at.counts:
            continue
        for channel in range(channels):
            changed, other = at.changed * channels + channel, at.other * channels + channel
            d_color[changed] -= at.share * d_out[changed]
            d_color[other] += at.share * d_out[changed]
            d_share += d_out[changed] * (color[other] - color[changed])
        for row, weight in ((fields[START], at.weight), (fields[END], 1 - at.weight)):
            to = fields[IMAGE] * vertices.stride + 4 * row
            d_pos[to] += d_share * weight * at.by_x
            d_pos[to + 1] += d_share * weight * at.by_y
            d_pos[to + 3] += d_share * weight * at.by_w
