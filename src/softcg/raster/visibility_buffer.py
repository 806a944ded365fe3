"""The visibility buffer (Burns and Hunt, 2013): the depth test leaves only a triangle's id at each sample.

Shading is deferred until a tile's buffer is complete. Its ids are then listed as fragments: each triangle that shows in
a pixel is one, however many samples it holds, which is what makes MSAA cheaper than supersampling.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.kernel.arithmetic import (
    any_lane,
    count_bits,
    floor,
    highest,
    lane,
    lane_bits,
    lane_index,
    lowest_bit,
    maximum,
    to_floats,
    to_ints,
)
from softcg.kernel.compiler import formula, inline
from softcg.kernel.lanes import ALL_LANES, LANES, Floats, Ints, Mask
from softcg.kernel.memory import load, store, store_compressed
from softcg.kernel.spans import aligned
from softcg.raster.bin import TILE
from softcg.raster.interpolate import FragmentBatch
from softcg.raster.rasterize import BLOCK, BLOCKS, MOST_SAMPLES
from softcg.renderscene.tables import DrawList
from softcg.shading.view import SAMPLE_BITS, draw_holding

# The rows of `ints`. SAMPLES has a bit for each sample held. The last two are for sorting.
ID, SAMPLES, NEXT, ORDER = range(4)
# The rows of `floats`. The two colours are three each; see `Shaded`. Only transparent fragments have the rest.
X, Y, PREMULTIPLIED, TRANSMITTANCE, REVERSED_Z, SLOPE_X, SLOPE_Y, KEY = 0, 1, 2, 5, 8, 9, 10, 11
# The entries of `counts`. Opaque fragments come first. MOST_NEEDED and the last ask for the frame again.
OPAQUE_COUNT, COUNT, LAYERS, MOST_NEEDED, COVERED, NEEDS_GENERAL_SHADER = range(6)

OPAQUE_CAPACITY = TILE * TILE * MOST_SAMPLES
# A triangle with more fragments than this in a tile is worth a pass over the tile's blocks of its own.
LARGE_RUN = 40


class FragmentList(NamedTuple):
    """One thread's own. It is dense, so that shading wastes no lanes along edges."""

    ints: NDArray[np.int32]
    floats: NDArray[np.float32]
    counts: NDArray[np.int64]
    layers: NDArray[np.int32]  # for each run of opaque fragments: its block, and below that a bit for each pixel
    last_ids: NDArray[np.int32]  # of each block, among the fragments that are not yet listed
    is_whole: NDArray[np.bool_]  # whether one triangle has all the samples of each block
    first_in_pixel: NDArray[np.int32]
    pixels: NDArray[np.float32]  # premultiplied and transmittance, in the order of the blocks


def fragment_list(capacity: int = OPAQUE_CAPACITY) -> FragmentList:
    # An odd number of cache lines in a row keeps the rows from competing for the same places in the cache.
    row = ((capacity // LANES + 2) | 1) * LANES
    return FragmentList(
        ints=aligned((ORDER + 1, row), np.int32),
        floats=aligned((KEY + 1, row), np.float32),
        counts=np.zeros(16, np.int64),
        layers=aligned(OPAQUE_CAPACITY, np.int32),
        last_ids=aligned(BLOCKS, np.int32),
        is_whole=aligned(BLOCKS, np.bool_),
        first_in_pixel=aligned(TILE * TILE, np.int32),
        pixels=aligned((6, TILE * TILE + LANES), np.float32),
    )


@inline
def append(listed: FragmentList, at: int, ids: Ints, x: Ints, y: Ints, held: Ints, pattern: NDArray[np.int32]) -> None:
    """List the lanes that hold a sample."""
    seen, (across, down) = held != 0, _centroid(held, pattern)
    store_compressed(listed.ints[ID], at, ids, seen)
    store_compressed(listed.ints[SAMPLES], at, held, seen)
    store_compressed(listed.floats[X], at, to_floats(x) + across, seen)
    store_compressed(listed.floats[Y], at, to_floats(y) + down, seen)


@inline
def _centroid(held: Ints, pattern: NDArray[np.int32]) -> tuple[Floats, Floats]:
    """Of the samples held, from the pixel's centre. A fragment is shaded there, since the centre may be outside."""
    if len(pattern) == 1 or not any_lane((held != 0) & (held != (1 << len(pattern)) - 1)):  # each pattern is centred
        return to_floats(0.0), to_floats(0.0)
    # One sum holds all three: the count in its lowest byte, and above that the offsets, made positive.
    sums = to_ints(0)
    for sample in range(len(pattern)):
        sums += -((held >> sample) & 1) & (1 | (pattern[sample, 0] + 16) << 8 | (pattern[sample, 1] + 16) << 20)
    count = sums & 255
    scale = (1 / (1 << SAMPLE_BITS)) / to_floats(count)
    return to_floats(((sums >> 8) & 4095) - (count << 4)) * scale, to_floats((sums >> 20) - (count << 4)) * scale


@formula
def has_sample(held: Ints, sample: int) -> Mask:
    return ((held >> sample) & 1) != 0


@inline
def load_fragments(listed: FragmentList, first: int) -> FragmentBatch:
    return FragmentBatch(load(listed.ints[ID], first), load(listed.floats[X], first), load(listed.floats[Y], first))


@formula
def pixel_of(place: Floats) -> Ints:
    return to_ints(floor(place + 0.5))


@inline
def collect_fragments(
    scene: DrawList, ids: NDArray[np.int32], pattern: NDArray[np.int32], left: int, top: int, listed: FragmentList
) -> None:
    """List the opaque fragments of a tile, using up its ids.

    They go draw by draw, from the last, so that shading fills its lanes. Large triangles go one by one, so that a batch
    of fragments fetches one set of corners. Their size is not known ahead. So a draw starts with a credit, each run
    adds its fragments and pays LARGE_RUN, and when the credit is spent the rest of the draw is listed in one run.
    """
    last_ids, samples = listed.last_ids, len(pattern)
    for block in range(BLOCKS):
        last, is_whole = _survey(ids, block, samples)
        last_ids[block], listed.is_whole[block] = lane(last, 0) if is_whole else highest(last), is_whole
    count = layer = credit = 0
    draw_start = scene.first_id[len(scene.draws)]
    while True:
        last = to_ints(-1)
        for group in range(0, BLOCKS, LANES):
            last = maximum(last, load(last_ids, group))
        if highest(last) < 0:
            break
        if highest(last) < draw_start:
            draw_start, credit = scene.first_id[draw_holding(scene.first_id, highest(last))], 2 * LARGE_RUN
        first_id, before = highest(last) if credit > 0 else draw_start, count
        for group in range(0, BLOCKS, LANES):
            waiting = lane_bits(load(last_ids, group) >= first_id)
            while waiting:
                block = group + lowest_bit(waiting)
                waiting &= waiting - 1
                if listed.is_whole[block]:
                    _list_layer(listed, count, layer, block, to_ints(last_ids[block]), to_ints((1 << samples) - 1))
                    last_ids[block], count, layer = -1, count + LANES, layer + 1
                elif samples == 1:
                    count, layer = _collect_pixels(ids, listed, block, first_id, count, layer), layer + 1
                else:
                    count, layer = _collect_samples(ids, samples, listed, block, first_id, count, layer)
        credit = min(credit + (count - before) - LARGE_RUN, 4 * LARGE_RUN)  # one huge triangle pays for few
    listed.counts[OPAQUE_COUNT] = listed.counts[COUNT] = count
    listed.counts[LAYERS] = layer
    _locate(listed, pattern, left, top)


@inline
def _survey(ids: NDArray[np.int32], block: int, samples: int) -> tuple[Ints, bool]:
    """The last id at each pixel of a block, and whether all its samples have one id."""
    last: Ints = load(ids, block * samples * LANES)
    first = ids[block * samples * LANES]
    differences = last ^ first
    for sample in range(1, samples):
        own = load(ids, (block * samples + sample) * LANES)
        last, differences = maximum(last, own), differences | (own ^ first)
    return last, not any_lane(differences != 0)


@inline
def _collect_pixels(
    ids: NDArray[np.int32], listed: FragmentList, block: int, first_id: int, count: int, layer: int
) -> int:
    """With one sample, the ids from `first_id` up are a single layer."""
    own = load(ids, block * LANES)
    held = to_ints(own >= first_id)
    store(ids, block * LANES, own | -held)
    listed.last_ids[block] = highest(own | -held)
    return _list_layer(listed, count, layer, block, own, held)


@inline
def _collect_samples(
    ids: NDArray[np.int32], samples: int, listed: FragmentList, block: int, first_id: int, count: int, layer: int
) -> tuple[int, int]:
    """Peel off layers, each with one fragment of a pixel at most, until no id from `first_id` up is left."""
    chosen = _survey(ids, block, samples)[0]
    while any_lane(chosen >= first_id):
        wanted, held, remaining = maximum(chosen, first_id), to_ints(0), to_ints(-1)
        for sample in range(samples):
            at = (block * samples + sample) * LANES
            own = load(ids, at)
            same = -to_ints(own == wanted)
            store(ids, at, own | same)
            held, remaining = held | (same & (1 << sample)), maximum(remaining, own | same)
        count, layer, chosen = _list_layer(listed, count, layer, block, chosen, held), layer + 1, remaining
    listed.last_ids[block] = highest(chosen)
    return count, layer


@inline
def _list_layer(listed: FragmentList, at: int, layer: int, block: int, ids: Ints, held: Ints) -> int:
    """Returns the new count. Until `_locate`, each fragment's place in the tile is kept above its samples."""
    lanes, placed = lane_bits(held != 0), held | ((lane_index() + block * LANES) << MOST_SAMPLES)
    listed.layers[layer] = (block << LANES) | lanes
    if lanes == ALL_LANES:
        store(listed.ints[ID], at, ids)
        store(listed.ints[SAMPLES], at, placed)
    else:
        store_compressed(listed.ints[ID], at, ids, held != 0)
        store_compressed(listed.ints[SAMPLES], at, placed, held != 0)
    return at + count_bits(lanes)


@inline
def _locate(listed: FragmentList, pattern: NDArray[np.int32], left: int, top: int) -> None:
    """Where each fragment is shaded. This waits until the list is dense, when no lane is wasted."""
    for first in range(0, listed.counts[COUNT], LANES):
        placed = load(listed.ints[SAMPLES], first)
        held, slot = placed & ((1 << MOST_SAMPLES) - 1), placed >> MOST_SAMPLES
        across, down = _centroid(held, pattern)
        store(listed.ints[SAMPLES], first, held)
        store(listed.floats[X], first, to_floats((((slot >> 2) & (TILE - BLOCK)) | (slot & 3)) + left) + across)
        store(listed.floats[Y], first, to_floats((((slot >> 6) & (TILE - BLOCK)) | ((slot >> 2) & 3)) + top) + down)
