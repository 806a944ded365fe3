"""How kernels go over a batch of images, in runs of sixteen pixels, and how they sum gradients into a table.

Many pixels add to one vertex or texel, and a sum of floats depends on its order. So for such sums, threads share out
the table's rows instead of the pixels. Each goes over all the pixels in order, and adds only to the rows that it owns.
That needs no atomics, and gives the same bytes for any number of threads.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.kernel.arithmetic import (
    any_lane,
    clamp,
    fma,
    lane,
    lane_bits,
    lane_index,
    lowest_bit,
    minimum,
    to_floats,
    to_ints,
    where,
)
from softcg.kernel.compiler import formula, inline
from softcg.kernel.lanes import LANES, Floats, Ints, Mask
from softcg.kernel.memory import claim, gather, gather_fours, gather_points, gather_rows, store_where

TASK = 4096  # pixels
OWNED_BITS = 6  # rows change owner in groups of 64, so that owners seldom share a cache line

Array = NDArray[np.float32]  # flat
Fours = tuple[Floats, Floats, Floats, Floats]


class Images(NamedTuple):
    batch: int
    height: int
    width: int

    @property
    def tasks(self) -> int:
        """That are worth waking a thread for."""
        return self.batch * self.height * self.width // (2 * TASK)


class Run(NamedTuple):
    image: int
    first: int  # pixel, counted through the whole batch
    length: int  # sixteen, but for the last of an image


class Owner(NamedTuple):
    number: int
    owners: int


class Vertices(NamedTuple):
    """Positions or attributes, and the triangles between them."""

    values: Array
    triangles: NDArray[np.int32]
    rows: int
    channels: int
    stride: int  # from one image's values to the next one's; 0 if all share them


@inline
def each_run(images: Images, next_task: NDArray[np.int64], visit: Any, args: Any) -> None:
    """Call visit(args, run) for this thread's share of the pixels."""
    pixels = images.height * images.width
    per_image = (pixels + TASK - 1) // TASK
    while True:
        task = claim(next_task, 0, 1)
        if task >= images.batch * per_image:
            return
        image, start = task // per_image, task % per_image * TASK
        for first in range(start, min(start + TASK, pixels), LANES):
            visit(args, Run(image, image * pixels + first, min(pixels - first, LANES)))


@inline
def each_run_by_owner(
    images: Images, tables: int, owners: int, next_task: NDArray[np.int64], visit: Any, args: Any
) -> None:
    """Call visit(args, run, owner) for all the pixels that add to a table. There is one, or one for each image."""
    pixels = images.height * images.width
    while True:
        task = claim(next_task, 0, 1)
        if task >= tables * owners:
            return
        for image in range(task // owners, images.batch, tables):
            for first in range(0, pixels, LANES):
                run = Run(image, image * pixels + first, min(pixels - first, LANES))
                visit(args, run, Owner(task % owners, owners))


@inline
def owned(owner: Owner, rows: Ints, wanted: Mask) -> int:
    return lane_bits(wanted & (((rows >> OWNED_BITS) & (owner.owners - 1)) == owner.number))


@inline
def add_rows(
    sums: NDArray[Any], rows: Ints, weights: Floats, lanes: int, image: Array, run: Run, channels: int
) -> None:
    """sums[row] += weight * pixel, for the `lanes` whose bits are set."""
    width = np.uint64(channels)  # Numba tests signed indices for being negative
    while lanes:
        which = lowest_bit(lanes)
        lanes &= lanes - 1
        to, start, weight = (
            np.uint64(lane(rows, which)) * width,
            np.uint64(run.first + which) * width,
            lane(weights, which),
        )
        for channel in range(width):
            sums[to + channel] += weight * image[start + channel]


@inline
def in_run(run: Run) -> Mask:
    return lane_index() < run.length


@inline
def load_channel(image: Array, run: Run, channels: int, channel: int) -> Floats:
    """Lanes beyond the run repeat its last pixel."""
    values: Floats = gather(image[run.first * channels + channel :], minimum(lane_index(), run.length - 1) * channels)
    return values


@inline
def gather_channels(values: Array, indices: Ints, count: int) -> Fours:
    """The first four of `count` numbers from each index on, and zeros for any that are lacking."""
    if any_lane(indices > len(values) - 4):  # one wide load would pass the end
        last = len(values) - 1
        a, b = gather(values, indices), gather(values, minimum(indices + 1, last))
        c, d = gather(values, minimum(indices + 2, last)), gather(values, minimum(indices + 3, last))
    else:
        a, b, c, d = gather_fours(values, indices)
    zero = to_floats(0.0)
    return a, b if count > 1 else zero, c if count > 2 else zero, d if count > 3 else zero


@inline
def load_channels(image: Array, run: Run, channels: int, first: int) -> Fours:
    pixels = minimum(lane_index(), run.length - 1)
    return gather_channels(image[run.first * channels + first :], pixels * channels, channels - first)


@inline
def store_channels(image: Array, run: Run, channels: int, first: int, values: Fours) -> None:
    """As many of the four as the image has."""
    a, b, c, _ = values
    if channels == 1:
        store_where(image, run.first, in_run(run), (a,))
    elif channels == 2:
        store_where(image, run.first, in_run(run), (a, b))
    elif channels == 3:
        store_where(image, run.first, in_run(run), (a, b, c))
    elif channels == 4:
        store_fours(image, run, values)
    else:
        for index in range(min(channels - first, 4)):
            own, start = values[index], run.first * channels + first + index
            for which in range(run.length):
                image[np.uint64(start + which * channels)] = lane(own, which)


@formula
def dot_fours(a: Fours, b: Fours, plus: Floats) -> Floats:
    return fma(a[0], b[0], fma(a[1], b[1], fma(a[2], b[2], fma(a[3], b[3], plus))))


@inline
def clear_run(image: Array, run: Run, channels: int) -> None:
    for at in range(run.first * channels, (run.first + run.length) * channels):
        image[np.uint64(at)] = 0


@inline
def load_fours(image: Array, run: Run) -> Fours:
    return gather_rows(image[run.first * 4 :], minimum(lane_index(), run.length - 1))


@inline
def store_fours(image: Array, run: Run, channels: Fours) -> None:
    store_where(image, run.first, in_run(run), channels)


@inline
def triangles_at(vertices: Vertices, ids: Floats) -> Ints:
    """From the last channel of `rast`. It is -1 where there is none."""
    return to_ints(where((ids >= 1.0) & (ids <= len(vertices.triangles) // 3), ids, 0.0)) - 1


@inline
def corners_of(vertices: Vertices, triangles: Ints) -> tuple[Ints, Ints, Ints]:
    """Their rows. The clamps keep reads in bounds even if the indices are changed after they were checked."""
    rows: Any = gather_points(vertices.triangles, where(triangles < 0, 0, triangles))
    a, b, c = rows
    return clamp(a, 0, vertices.rows - 1), clamp(b, 0, vertices.rows - 1), clamp(c, 0, vertices.rows - 1)
