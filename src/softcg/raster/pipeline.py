"""Runs the stages, on all threads, in memory that is kept from frame to frame."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.kernel.lanes import LANES
from softcg.kernel.pool import run_together
from softcg.kernel.spans import aligned
from softcg.raster.bin import PACKET_ROWS, PAGE, TILE, Bins
from softcg.raster.cover import TileBuffers, tile_buffers
from softcg.raster.draws import PLACEMENT, DrawList, View
from softcg.raster.geometry import GeometryScratch, Options, bin_slices, geometry_scratch
from softcg.raster.measure import ROWS_PER_TASK, Measurements, Reading, measure_rows
from softcg.raster.resolve import FragmentList, Style, fragment_list
from softcg.raster.samples import Sampling
from softcg.raster.tiles import Targets, draw_tiles
from softcg.shading.models import Lighting

# Waking a thread takes about as long as this many clusters do.
CLUSTERS_PER_THREAD = 24
# Several slices for each thread even out the load, but every tile has to look at every slice.
SLICES_PER_THREAD = 4
MOST_SLICES = 128


class _ThreadMemory(NamedTuple):
    geometry: GeometryScratch
    tile: TileBuffers
    fragments: FragmentList


class Rasteriser:
    """One frame at a time: `bin`, then `draw`, then perhaps `measure`. Get one from `borrow_rasteriser`."""

    def __init__(self) -> None:
        self._memory: list[_ThreadMemory] = []
        self._packets = aligned((16 * PAGE, PACKET_ROWS, LANES), np.int32)
        self._entries = np.empty((256 * PAGE, 3), np.int32)
        self._lists = np.empty((2, 0, 0), np.int32)
        self._placements = np.empty(0, PLACEMENT)

    def bin(
        self,
        scene: DrawList,
        view: View,
        camera_from_world: NDArray[np.float64],
        options: Options,
        sampling: Sampling,
        threads: int,
    ) -> None:
        self._scene, self._view, self._sampling, self._threads = scene, view, sampling, threads
        across, down = -(-view.width // TILE), -(-view.height // TILE)
        threads = min(threads, 1 + int(scene.first_cluster[-1]) // CLUSTERS_PER_THREAD)
        slices = 1 if threads == 1 else min(threads * SLICES_PER_THREAD, MOST_SLICES)
        if self._lists.shape != (2, slices, across * down):
            self._lists = np.empty((2, slices, across * down), np.int32)
        if len(self._placements) < len(scene.draws):
            self._placements = np.empty(len(scene.draws), PLACEMENT)
        memory = self._memory_for(threads)

        def bin_on(thread: int) -> None:
            frame = (scene, view, camera_from_world, options)
            bin_slices(*frame, self._placements, self._bins, next_slice, memory[thread].geometry)

        while True:
            used, next_slice = np.zeros(2, np.int64), np.zeros(1, np.int64)
            stores = (self._packets, self._entries, used, self._lists[0], self._lists[1])
            self._bins = Bins(*stores, across, view.width, view.height, len(sampling.color) or 1)
            run_together(bin_on, threads)
            if not self._make_room(*used.tolist()):
                return

    def draw(self, lighting: Lighting, style: Style, targets: Targets) -> None:
        threads = min(self._threads, self._lists.shape[2])
        memory = self._memory_for(threads)
        frame = (self._scene, self._placements, self._view, self._bins, self._sampling)
        shared = (*frame, lighting, style, targets, np.zeros(1, np.int64))
        run_together(lambda thread: draw_tiles(*shared, memory[thread].tile, memory[thread].fragments), threads)

    def measure(self, reading: Reading, ids: NDArray[np.int32], out: Measurements) -> None:
        shared = (self._scene, self._placements, self._view, reading, ids, out, np.zeros(1, np.int64))
        run_together(lambda _: measure_rows(*shared), min(self._threads, 1 + self._view.height // ROWS_PER_TASK))

    def _memory_for(self, threads: int) -> list[_ThreadMemory]:
        while len(self._memory) < threads:
            self._memory.append(_ThreadMemory(geometry_scratch(), tile_buffers(), fragment_list()))
        return self._memory

    def _make_room(self, packets: int, entries: int) -> bool:
        """Returns whether there was too little. Room that is never touched costs no memory."""
        was_short = packets > len(self._packets) or entries > len(self._entries)
        if packets > len(self._packets):
            self._packets = aligned((2 * packets, PACKET_ROWS, LANES), np.int32)
        if entries > len(self._entries):
            self._entries = np.empty((2 * entries, 3), np.int32)
        return was_short


_idle: list[Rasteriser] = []


@contextmanager
def borrow_rasteriser() -> Iterator[Rasteriser]:
    try:
        rasteriser = _idle.pop()
    except IndexError:
        rasteriser = Rasteriser()
    yield rasteriser
    # Not after an error or Ctrl-C, when a helper thread might still be writing to it.
    del rasteriser._scene
    _idle.append(rasteriser)
