"""Runs the stages, on all threads, in memory that is kept from frame to frame."""

import operator
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.gl.errors import invalid_operation
from softcg.gl.pipeline import layout
from softcg.gl.pipeline.feedback import capture_primitives
from softcg.gl.pipeline.layout import PIECE, DrawBatch, Geometry, Invocations, Surface
from softcg.gl.pipeline.primitive_assembly import assemble, count_tokens
from softcg.gl.pipeline.rasterize import draw_tiles, draw_tiles_with_programs, resolve_bytes
from softcg.gl.pipeline.triangle_setup import Scratch, bin_primitives, scratch
from softcg.gl.pipeline.vertex_shaders import run_preambles, shade_primitives, shade_vertices
from softcg.gl.state.selection import Captured
from softcg.glsl import abi
from softcg.kernel.lanes import LANES
from softcg.kernel.pool import run_together, usable_cpus
from softcg.kernel.spans import aligned
from softcg.raster.bin import PACKET_ROWS, PAGE, TILE, Bins
from softcg.raster.pipeline import MOST_SLICES, SLICES_PER_THREAD
from softcg.raster.rasterize import TileBuffers, tile_buffers

# Waking a thread takes about as long as this many vertices, primitives or entries in the tiles' lists do.
VERTICES_PER_THREAD, PRIMITIVES_PER_THREAD, ENTRIES_PER_THREAD = 8192, 4096, 96
SHADED_WEIGHT = 24  # how many entries one counts as that may run a fragment shader
EMITTED_VERTICES = 1 << 16  # of a geometry shader, that are drawn together

Watcher = Callable[[Geometry, int], None]  # is shown the primitives before they are clipped


class Needs(NamedTuple):
    """Of the programs in a batch."""

    groups: int = abi.VARYINGS
    slots: int = abi.INPUTS
    has_geometry_shader: bool = False  # then all its primitives go through one


class _Thread(NamedTuple):
    scratch: Scratch
    buffers: TileBuffers
    invocations: Invocations


class _Tables:
    """A Geometry that grows. Room that is never touched costs no memory."""

    def __init__(self) -> None:
        self._room: tuple[int, ...] = (0,) * 6

    def with_room(self, *needed: int) -> tuple[NDArray[Any], ...]:
        """For so many given groups, shaded groups, given vertices, vertices, elements and runs."""
        if any(map(operator.gt, needed, self._room)):
            wanted = (*needed[:2], *(count * 5 // 4 + 64 for count in needed[2:]))
            self._room = given_groups, groups, given, vertices, elements, runs = tuple(map(max, wanted, self._room))
            self._arrays = (
                aligned((given, 4 * given_groups), np.float32),
                aligned((groups, vertices // 8 * 8 + 12, 4), np.float32),  # an odd number of cache lines apart
                np.empty(vertices, np.int32),
                np.empty(elements, np.int32),
                np.empty((len(layout.RUN_ROWS), runs), np.int32),
                np.empty((elements, layout.SHADERS + 1), np.int32),
            )
        return self._arrays


class Engine:
    def __init__(self, threads: int | None) -> None:
        self.samples_passed = 0  # on surfaces that are counted
        self._threads, self._slots = threads, 0
        self._memory: list[_Thread] = []
        self._attributes = np.zeros((2, 4 * abi.GIVEN_GROUPS), np.float32)
        self._tables, self._emitted = _Tables(), _Tables()
        self._make_stores(4 * PAGE, 64 * PAGE, 64 * PAGE)

    def draw(
        self, batch: DrawBatch, needs: Needs, clears: NDArray[Any], surface: Surface, watch: Watcher | None
    ) -> None:
        for geometry, count in self._primitives(batch, needs, is_captured=False):
            if watch:
                watch(geometry, count)
            if count or len(clears):
                self._draw_tiles(batch, geometry, count, clears, surface)
            clears = clears[:0]

    def capture(self, batch: DrawBatch, needs: Needs) -> Iterator[Captured]:
        for geometry, count in self._primitives(batch, needs, is_captured=True):
            made, room = 2 * count, -1
            while made > room:
                out, room = Captured(np.empty(made, np.int32), np.empty((made, 3, 12), np.float32)), made
                made = capture_primitives(batch, geometry, count, out, self._memory[0].scratch)
            yield Captured(out.tokens[:made], out.corners[:made])

    def shade(self, batch: DrawBatch, needs: Needs, is_captured: bool) -> tuple[Geometry, int]:
        """The shaded vertices, which last until the next call, and the count of primitives."""
        if needs.slots > self._slots:
            self._slots, self._memory = needs.slots, []
        given_groups = abi.GIVEN_GROUPS if len(batch.shaders) else layout.FIXED_GROUPS
        geometry = Geometry(*self._tables.with_room(given_groups, needs.groups, *count_tokens(batch)), is_captured)  # type: ignore
        vertices, runs, primitives = assemble(batch, geometry, self._attributes)
        next_vertex, threads = np.zeros(1, np.int64), self._share(vertices // VERTICES_PER_THREAD)
        if len(batch.shaders):
            run_preambles(batch, self._memory[0].invocations)
        self._run(lambda own: shade_vertices(batch, geometry, runs, next_vertex, own.invocations), threads)
        return geometry, primitives

    def resolve(self, samples: NDArray[np.int32], out: NDArray[np.int32]) -> None:
        next_word = np.zeros(1, np.int64)
        run_together(lambda _: resolve_bytes(samples, out, next_word), self._share(len(out) >> 17))

    def _primitives(self, batch: DrawBatch, needs: Needs, is_captured: bool) -> Iterator[tuple[Geometry, int]]:
        geometry, count = self.shade(batch, needs, is_captured)
        if not (needs.has_geometry_shader and count):
            yield geometry, count
            return
        out = Geometry(*self._emitted.with_room(1, needs.groups, 1, EMITTED_VERTICES, EMITTED_VERTICES, 1), is_captured)  # type: ignore
        start = 0
        while start < count:
            start, made = shade_primitives(batch, geometry, start, count, out, self._memory[0].invocations)
            self._take_tallies(1)
            yield out, made

    def _draw_tiles(
        self, batch: DrawBatch, geometry: Geometry, count: int, clears: NDArray[Any], surface: Surface
    ) -> None:
        bins = self._bin(batch, geometry, count, surface)
        args = layout.TileArgs(batch, geometry.shaded, geometry.primitives, self._pieces, surface, bins, clears)
        next_tile, tiles = np.zeros(1, np.int64), bins.first_entry.shape[1]
        work = int(bins.used[1]) * (SHADED_WEIGHT if len(batch.shaders) else 1) + tiles * len(clears)
        busy = tiles if len(clears) else int(np.count_nonzero(bins.first_entry >= 0))
        threads = self._share(min(work // ENTRIES_PER_THREAD, busy - 1))
        draw = draw_tiles_with_programs if len(batch.shaders) else draw_tiles
        self._run(lambda own: draw(args, next_tile, own.buffers, own.invocations), threads)

    def _bin(self, batch: DrawBatch, geometry: Geometry, count: int, surface: Surface) -> Bins:
        threads = self._share(count // PRIMITIVES_PER_THREAD)
        slices = 1 if threads == 1 else min(threads * SLICES_PER_THREAD, MOST_SLICES)
        across, down = -(-surface.width // TILE), -(-surface.height // TILE)
        first, last = np.empty((2, slices, across * down), np.int32)

        def bin_on(thread: int) -> None:
            own = self._memory[thread].scratch
            bin_primitives(batch, geometry, count, surface, bins, self._pieces, next_slice, own)

        while True:
            used, next_slice = np.zeros(3, np.int64), np.zeros(1, np.int64)
            size = surface.width, surface.height
            bins = Bins(self._packets, self._entries, used, first, last, across, *size, surface.samples)
            run_together(bin_on, threads)
            pairs = list(zip(used.tolist(), map(len, (self._packets, self._entries, self._pieces)), strict=True))
            if all(needed <= room for needed, room in pairs):
                return bins
            self._make_stores(*(max(2 * needed, room) for needed, room in pairs))

    def _run(self, work: Callable[[_Thread], None], threads: int) -> None:
        run_together(lambda thread: work(self._memory[thread]), threads)
        self._take_tallies(threads)

    def _take_tallies(self, threads: int) -> None:
        tallies = [own.invocations.tallies.tolist() for own in self._memory[:threads]]
        if not any(map(any, tallies)):
            return
        for own in self._memory:
            own.invocations.tallies.fill(0)
        self.samples_passed += sum(each[layout.PASSED] for each in tallies)
        for _, line, stage in tallies:
            if line:
                raise invalid_operation(
                    f"the loop at line {line} of the {('vertex', 'geometry', 'fragment')[stage]} shader did not end: "
                    f"a shader's loops go round at most {abi.MOST_ITERATIONS} times in all"
                )

    def _share(self, helpers: int) -> int:
        """How many threads take part, if there is work for this many besides the caller."""
        threads = min(self._threads or usable_cpus(), 1 + max(helpers, 0))
        while len(self._memory) < threads:
            floats = aligned(max(self._slots, abi.INPUTS) * LANES, np.float32)
            floats.fill(0)
            invocations = Invocations(floats, floats.view(np.int32), floats.ctypes.data, aligned(3, np.int64))
            invocations.tallies.fill(0)
            self._memory.append(_Thread(scratch(), tile_buffers(), invocations))
        return threads

    def _make_stores(self, packets: int, entries: int, piece_count: int) -> None:
        self._packets = aligned((packets, PACKET_ROWS, LANES), np.int32)
        self._entries = np.empty((entries, 3), np.int32)
        self._pieces = aligned(piece_count, PIECE)
