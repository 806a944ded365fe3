r"""Finds the pairs of neighbouring pixels that a silhouette edge passes between.

An edge is a silhouette if it has one triangle, or if its two triangles lie on the same side of it on the screen. The
paper looks only at the edges of the nearer pixel's own triangle. So it misses a silhouette whose triangle is too thin
to cover a pixel, as most are on a fine mesh. Here the search walks along the line between the two centres:

     \      \   | ||         From the start's triangle it crosses edge after edge, until it meets a silhouette (||),
      \  o---\--|-||---o     the other pixel's triangle, or that pixel's centre. It crosses seams too. One counts as
       \      \ | ||         a silhouette only if no true one follows.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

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
from softcg.kernel.vectors import cross, dot
from softcg.torch.pixels import TASK, Array, Images, Run, Vertices, corners_of, load_channel, triangles_at
from softcg.torch.tensors import check_ids, flat, images_of, vertices_of
from softcg.torch.threads import launch
from softcg.torch.topology import Topology, across_seams, index_of, triangle_of

MOST_STEPS = 1024  # triangles between two pixel centres
SNAPPED = 1 / 128  # pixels: coverage comes from snapped vertices, so an edge may lie this far beyond a centre

# The columns of a table of crossings. The last two are vertices.
IMAGE, PAIR, EDGE_START, EDGE_END, COLUMNS = range(5)
# A pair is one number. From the top bit down: its first pixel's row and column, whether the walk starts at the second
# pixel, and whether that one is in the next row.
ROW_SHIFT, COLUMN_SHIFT, COLUMN_MASK, FROM_SECOND, VERTICAL = 16, 2, 0x3FFF, 2, 1


class _Search(NamedTuple):
    images: Images
    vertices: Vertices
    facing: NDArray[np.int32]
    seams: NDArray[np.int32]
    rast: Array
    band_rows: int


class _Found(NamedTuple):
    """Threads add whole bands of rows, in any order."""

    crossings: NDArray[np.int32]
    used: NDArray[np.int64]  # past the capacity, the search is run again with more room
    bands: NDArray[np.int64]  # the first crossing and the count of each
    strays: NDArray[np.int64]


class _Edge(NamedTuple):
    corner: Ints  # opposite, from 0 to 2
    start: Ints
    end: Ints
    line: Vec3  # homogeneous, with its triangle on the positive side
    is_between: Mask  # the two centres


def find_crossings(rast: Tensor, pos: Tensor, tri: Tensor, topology: Topology) -> NDArray[np.int32]:
    """In the order of their pixels, whatever the threads."""
    images = images_of(rast)
    rows = max(TASK // max(images.width, 1), 1)
    search = _Search(images, vertices_of(pos, tri), topology.facing, across_seams(topology, pos), flat(rast), rows)
    bands, room = np.empty((images.batch * -(-images.height // rows), 2), np.int64), rast.numel() // 32 + TASK
    most_pairs = 2 * rows * images.width + 2 * LANES

    def scratch() -> tuple[NDArray[np.int32], ...]:
        return np.empty(most_pairs, np.int32), np.empty((most_pairs, COLUMNS), np.int32)

    while True:
        found = _Found(np.empty((room, COLUMNS), np.int32), np.zeros(1, np.int64), bands, np.zeros(1, np.int64))
        launch(search_bands, images.tasks, search, found, scratch=scratch)
        check_ids(found.strays, tri)
        if found.used[0] <= room:
            firsts, counts = bands.T
            shifts = np.repeat(firsts - (counts.cumsum() - counts), counts)
            order: NDArray[np.int64] = np.arange(len(shifts)) + shifts
            return found.crossings[order]
        room = int(found.used[0])


@kernel
def search_bands(search: _Search, found: _Found, next_task: NDArray[np.int64], scratch: Any) -> None:
    pairs, own = scratch
    while True:
        band = claim(next_task, 0, 1)
        if band >= len(found.bands):
            return
        per_image, count = len(found.bands) // search.images.batch, 0
        image, top = band // per_image, band % per_image * search.band_rows
        listed = _list_pairs(search, image, top, pairs, found.strays)
        for first in range(0, listed, LANES):
            is_listed = lane_index() < listed - first
            turned, start, end = _walk(search, image, where(is_listed, load(pairs, first), pairs[first]))
            lanes = lane_bits(is_listed & (start >= 0))
            while lanes:
                which, crossing = lowest_bit(lanes), own[count]
                crossing[IMAGE], crossing[PAIR] = image, lane(turned, which)
                crossing[EDGE_START], crossing[EDGE_END] = lane(start, which), lane(end, which)
                lanes, count = lanes & (lanes - 1), count + 1
        first = claim(found.used, 0, count)
        found.bands[band, 0], found.bands[band, 1] = first, count
        for index in range(min(count, len(found.crossings) - first)):
            for column in range(COLUMNS):
                found.crossings[first + index, column] = own[index, column]


@inline
def _list_pairs(search: _Search, image: int, top: int, pairs: NDArray[np.int32], strays: NDArray[np.int64]) -> int:
    """Those of a band whose two pixels have different triangles."""
    (_, height, width), count = search.images, 0
    for row in range(top, min(top + search.band_rows, height)):
        for column in range(0, width, LANES):
            first, columns = (image * height + row) * width + column, lane_index() + column
            ids = load_channel(search.rast, Run(image, first, min(width - column, LANES)), 4, 3)
            if any_lane((triangles_at(search.vertices, ids) < 0) & (ids != 0.0)):
                strays[0] = 1
            for down in range(2 if row + 1 < height else 1):
                end = width if down else width - 1  # of the columns that have such a neighbour
                if column < end:
                    run = Run(image, first + (width if down else 1), min(end - column, LANES))
                    differs = (columns < end) & (load_channel(search.rast, run, 4, 3) != ids)
                    store_compressed(pairs, count, (columns << COLUMN_SHIFT) | (row << ROW_SHIFT) | down, differs)
                    count += count_bits(lane_bits(differs))
    return count


@inline
def unpack_pair(pair: Any) -> tuple[Any, Any, Any, Any]:
    """The column and row that the walk starts from, and the step to the other pixel. It serves numbers and lanes."""
    column, row, down = (pair >> COLUMN_SHIFT) & COLUMN_MASK, pair >> ROW_SHIFT, pair & VERTICAL
    right, from_second = 1 - down, (pair & FROM_SECOND) >> 1
    sign = 1 - 2 * from_second
    return column + from_second * right, row + from_second * down, sign * right, sign * down


@inline
def _walk(search: _Search, image: int, pairs: Ints) -> tuple[Ints, Ints, Ints]:
    """The pairs, each turned to start on its silhouette's side, and the ends of that edge: -1 where there is none."""
    (_, height, width), vertices = search.images, search.vertices
    positions = vertices.values[image * vertices.stride :]
    pairs, nearer, goal = _from_the_nearer(search, image, pairs)
    triangles, is_walking, may_turn = nearer, nearer >= 0, goal >= 0
    start = end = to_ints(-1)
    for _ in range(MOST_STEPS):
        if not any_lane(is_walking):
            break
        frame = unpack_pair(pairs)
        edge = _exit_edge(positions, corners_of(vertices, triangles), frame, width, height)
        facing, is_open = _across(search, image, where(is_walking, triangles * 3 + edge.corner, 0))
        beyond = clamp(gather(vertices.triangles, where(facing < 0, 0, index_of(facing))), 0, vertices.rows - 1)
        is_silhouette = (facing < 0) | (dot(edge.line, _seen(positions, beyond, frame, width, height)) >= 0.0)
        crosses = is_walking & edge.is_between
        start, end = where(crosses & (is_silhouette | is_open), (edge.start, edge.end), (start, end))
        goes_on = crosses & ~is_silhouette & (triangle_of(facing) != goal)

        # The nearer surface may run on under the other pixel, as a floor does under a foot. Then start from that one.
        turns = is_walking & ~crosses & may_turn & (start < 0)
        pairs, triangles, goal = where(turns, (pairs ^ FROM_SECOND, goal, nearer), (pairs, triangle_of(facing), goal))
        may_turn, is_walking = may_turn & ~turns, goes_on | turns
    return pairs, start, end


@inline
def _from_the_nearer(search: _Search, image: int, pairs: Ints) -> tuple[Ints, Ints, Ints]:
    """The pairs, turned to start at their nearer pixel; that one's triangles; and the other's."""
    (_, height, width), (column, row, right, down) = search.images, unpack_pair(pairs)
    rast = search.rast[image * height * width * 4 :]
    _, _, first_depth, first_ids = gather_rows(rast, row * width + column)
    _, _, second_depth, second_ids = gather_rows(rast, (row + down) * width + column + right)
    first, second = triangles_at(search.vertices, first_ids), triangles_at(search.vertices, second_ids)
    second_is_nearer = (second >= 0) & ((first < 0) | (second_depth < first_depth))
    return where(second_is_nearer, (pairs | FROM_SECOND, second, first), (pairs, first, second))


@inline
def _across(search: _Search, image: int, indices: Ints) -> tuple[Ints, Mask]:
    """The corners across some edges, or -1; and whether each edge is open, as one on a seam is."""
    facing = gather(search.facing, indices)
    is_open = facing < 0
    if any_lane(is_open):
        facing = where(is_open, gather(row_of(search.seams, image), where(is_open, ~facing, 0)), facing)
    return facing, is_open


@formula
def _seen(positions: Array, rows: Ints, frame: Any, width: int, height: int) -> Vec3:
    """Vertices as homogeneous points, in pixels from a pair's start: along the pair, across it, and w."""
    (x, y, _, w), (column, row, right, down) = gather_rows(positions, rows), map(to_floats, frame)
    half_width, half_height = to_floats(to_ints(width)) * 0.5, to_floats(to_ints(height)) * 0.5
    x, y = x * half_width - (column + 0.5 - half_width) * w, y * half_height - (row + 0.5 - half_height) * w
    return Vec3(x * right + y * down, x * down + y * right, w)


@formula
def _exit_edge(positions: Array, corners: Any, frame: Any, width: int, height: int) -> _Edge:
    """By which the line between a pair leaves a triangle."""
    points = [_seen(positions, rows, frame, width, height) for rows in corners]
    lines = [cross(points[(k + 1) % 3], points[(k + 2) % 3]) for k in range(3)]
    sign = where(dot(lines[0], points[0]) < 0.0, to_floats(-1.0), 1.0)
    edges = [(to_ints(k), corners[(k + 1) % 3], corners[(k + 2) % 3], *(lines[k] * sign)) for k in range(3)]
    a, b, c = (where(slope < 0.0, -offset / slope, np.inf) for *_, slope, _, offset in edges)
    first = minimum(minimum(a, b), c)
    corner, start, end, *line = where(a == first, edges[0], where(b == first, edges[1], edges[2]))
    return _Edge(corner, start, end, Vec3(*line), first <= 1 + SNAPPED)
