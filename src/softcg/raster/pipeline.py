"""Runs the passes, on all threads, in memory that is kept from frame to frame."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.arguments import read_only
from softcg.kernel import cache as disk
from softcg.kernel.compiler import UNLINKED, Link, is_linked, link
from softcg.kernel.lanes import LANES
from softcg.kernel.pool import run_together
from softcg.kernel.spans import aligned
from softcg.raster import cull, glass, transparency
from softcg.raster.aovs import ROWS_PER_TASK, AovPass, write_aovs
from softcg.raster.bin import PACKET_ROWS, PAGE, TILE, Bins
from softcg.raster.geometry import GeometryScratch, bin_slices, geometry_scratch
from softcg.raster.interpolate import link_exact_interpolation
from softcg.raster.rasterize import TileBuffers, tile_buffers
from softcg.raster.shade import exchange_fragments, shader_loop
from softcg.raster.tiles import NO_GLASS, RenderTargets, ShadePass, TileJob, TileKernels, draw_tiles, write_radiance
from softcg.raster.transform import GeometryPass
from softcg.raster.visibility_buffer import COVERED, MOST_NEEDED, NEEDS_GENERAL_SHADER, FragmentList, fragment_list
from softcg.renderscene.tables import NO_DRAWS
from softcg.shading.aovs import Aovs
from softcg.shading.lights import ShaderKey
from softcg.shading.material import map_samples
from softcg.shading.shaders import shader_for, shader_kernel, variant_for
from softcg.shading.shadow_catcher import shade_ground
from softcg.shading.view import PLACEMENT, Projection, SamplePatterns, sample_patterns

CENTRES_ONLY = sample_patterns(1, wants_color=False, wants_ids=True)

# Waking a thread takes about as long as this many meshlets do.
MESHLETS_PER_THREAD = 24
# Several slices for each thread even out the load, but every tile has to look at every slice.
SLICES_PER_THREAD = 4
LONGEST_SLICE = 256  # meshlets
MOST_SLICES = 128
MOST_FRAGMENTS_KEPT = 1 << 21  # in a thread's list

_NOTHING = GeometryPass(NO_DRAWS, Projection(), read_only(np.eye(4)))
_NONE_SKIPPED = np.empty(0, bool)


class _ThreadMemory(NamedTuple):
    geometry: GeometryScratch
    tile: TileBuffers
    fragments: FragmentList
    map_samples: NDArray[np.float32]


class Rasterizer:
    """One view at a time: `bin`, then `draw`, then perhaps `write_aovs`. Get one from `borrow_rasterizer`."""

    def __init__(self) -> None:
        self.threads, self.tiles = 1, 0
        self.geometry, self.patterns = _NOTHING, sample_patterns(1, False, False)  # of the last `bin`
        self.covered_anything = False  # in the last `draw`
        self._linked = (UNLINKED, UNLINKED), TileKernels()  # likewise
        self.held: list[object] = []  # arrays that this frame's tables point to, such as shadow maps
        self._memory: list[_ThreadMemory] = []
        self._packets = aligned((16 * PAGE, PACKET_ROWS, LANES), np.int32)
        self._entries = np.empty((256 * PAGE, 3), np.int32)
        self._lists = np.empty(0, np.int32)
        self._placements = np.empty(0, PLACEMENT)
        no_tiles = np.empty((0, 0), np.int32)
        self.bins = Bins(self._packets, self._entries, np.zeros(2, np.int64), no_tiles, no_tiles, 1, 0, 0, 1)

    @property
    def is_swollen(self) -> bool:
        """After a scene that needed a prepass, or very deep transparency: too much memory to keep."""
        is_deep = any(each.fragments.ints.shape[1] > MOST_FRAGMENTS_KEPT for each in self._memory)
        return is_deep or len(self.geometry.id_filter) > 0

    def bin(self, geometry: GeometryPass, patterns: SamplePatterns) -> None:
        """Cull, transform, clip and bin."""
        self.geometry, self.patterns, scene = geometry, patterns, geometry.scene
        if len(self._placements) < len(scene.draws):
            self._placements = np.empty(len(scene.draws), PLACEMENT)
        has_depth = not geometry.wire_width and not len(geometry.paint_order)
        is_crowded = scene.first_meshlet[-1] >= cull.FEWEST_MESHLETS
        self._bin(self._find_occluded() if has_depth and is_crowded else _NONE_SKIPPED, self._placements)

    def draw(self, shading: ShadePass, targets: RenderTargets) -> None:
        """Rasterize, interpolate, shade and resolve."""
        threads = min(self.threads, self.tiles) or 1
        memory, like = self._memory_for(threads), self._job(shading, targets)
        kernels = self._kernels(like)
        # A variant hands what it cannot draw to the general shader, which needs the exact interpolation in turn.
        general = _shader(shading, general=True)
        is_general = (kernels.shade != UNLINKED and general is _shader(shading)) or is_linked(general)
        is_exact = (
            is_general
            or kernels.alpha_test != UNLINKED
            or kernels.shade_ground != UNLINKED
            or kernels.refract != UNLINKED
        )

        def draw_on(thread: int) -> None:
            try:
                while not draw_tiles(self._job(shading, targets, links, thread), self.patterns, kernels, next_tile):
                    pass
            except BaseException:
                next_tile[0] = self.tiles  # so the other threads stop too
                raise

        while True:
            links = (
                link_exact_interpolation() if is_exact else UNLINKED,
                link(general, like, 0, 0, 0) if is_general else UNLINKED,
            )
            for each in memory:
                each.fragments.counts[COVERED:] = 0
            next_tile = np.zeros(1, np.int64)
            run_together(draw_on, threads)
            counts = [each.fragments.counts.tolist() for each in memory]
            if needed := max(each[MOST_NEEDED] for each in counts):
                memory[:] = [each._replace(fragments=fragment_list(2 * needed)) for each in memory]
            elif any(each[NEEDS_GENERAL_SHADER] for each in counts):  # few scenes do, so it was not compiled ahead
                is_general = is_exact = True
            else:
                self.covered_anything, self._linked = any(each[COVERED] for each in counts), (links, kernels)
                return

    def records(self, shading: ShadePass, targets: RenderTargets) -> tuple[TileJob, TileKernels, GeometryScratch]:
        """After `draw` on one thread: what a kernel needs to draw more such pictures in the same memory."""
        links, kernels = self._linked
        return self._job(shading, targets, links), kernels, self._memory[0].geometry

    def write_aovs(self, pixels: AovPass, out: Aovs) -> None:
        threads = min(self.threads, 1 + pixels.length // (pixels.row_length * ROWS_PER_TASK))
        memory, next_row = self._memory_for(threads), np.zeros(1, np.int64)
        shared = (self.geometry, self._placements, pixels, out, next_row)
        run_together(lambda thread: write_aovs(*shared, memory[thread].map_samples), threads)

    def compile_shader(self, shading: ShadePass) -> None:
        """Ahead of its use; see `precompiling`."""
        if not is_linked(_shader(shading)):
            self._memory_for(1)
            link(_shader(shading), self._job(shading, RenderTargets()), 0, 0, 0)

    def _find_occluded(self) -> NDArray[np.bool_]:
        """Occlusion culling: for each meshlet, whether it is hidden."""
        geometry, view = self.geometry, self.geometry.camera
        bounds, next_meshlet = np.empty(geometry.scene.first_meshlet[-1], cull.SCREEN_BOUNDS), np.zeros(1, np.int64)
        threads = min(self.threads, len(bounds) // cull.FEWEST_MESHLETS)
        own = [each.geometry.placement for each in self._memory_for(threads)]
        run_together(lambda thread: cull.project_bounds(geometry, bounds, next_meshlet, own[thread]), threads)
        patterns = list({len(each): each for each in self.patterns if len(each)}.values())
        if batches := cull.prepass_batches(bounds, view.width * view.height * sum(map(len, patterns))):
            hiz = self._prepass(bounds, batches, patterns)
        elif len(occluders := cull.choose_occluders(bounds)):
            self._bin_only(occluders)
            hiz = self._build_hiz(patterns, [_depth_buffer(0, each) for each in patterns])
        else:
            return _NONE_SKIPPED
        skipped = np.empty(len(bounds), bool)
        cull.mark_occluded(bounds, hiz, skipped)
        return skipped

    def _prepass(self, bounds: NDArray[Any], batches: list[Any], patterns: list[Any]) -> NDArray[np.float32]:
        """Leave a filter of the ids that show in `geometry`, and return the Hi-Z."""
        self._bin_only(batches[0])
        kept = [_depth_buffer(self.tiles, each) for each in patterns]
        hiz = self._build_hiz(patterns, kept)
        for batch in batches[1:]:
            cull.mark_occluded(bounds.take(batch), hiz, hidden := np.empty(len(batch), bool))
            if not hidden.all():
                self._bin_only(batch[~hidden])
                hiz = self._build_hiz(patterns, kept)
        self.geometry = self.geometry._replace(id_filter=cull.id_filter_of([ids for _, ids in kept]))
        self._packets = aligned(self._packets.shape, np.int32)  # give the pages back: far fewer are needed now
        return hiz

    def _build_hiz(self, patterns: list[Any], kept: list[Any]) -> NDArray[np.float32]:
        view, threads = self.geometry.camera, min(self.threads, self.tiles)
        hiz = np.full((view.height // cull.CELL + 1, view.width // cull.CELL + LANES), np.inf, np.float32)
        memory = self._memory_for(threads)

        def build(pattern: NDArray[np.int32], depths: Any, next_tile: NDArray[np.int64], thread: int) -> None:
            cull.build_hiz(self.bins, pattern, memory[thread].tile, depths, hiz, next_tile)

        for pattern, depths in zip(patterns, kept, strict=True):
            run_together(partial(build, pattern, depths, np.zeros(1, np.int64)), threads)
        return hiz

    def _bin_only(self, meshlets: NDArray[np.intp]) -> None:
        """For their depth, which needs no placements."""
        skipped = np.ones(self.geometry.scene.first_meshlet[-1], bool)
        skipped[meshlets] = False
        self._bin(skipped, self._placements[:0])

    def _bin(self, skipped: NDArray[np.bool_], placements: NDArray[Any]) -> None:
        view, meshlets = self.geometry.camera, int(self.geometry.scene.first_meshlet[-1])
        across = -(-view.width // TILE)
        self.tiles = across * -(-view.height // TILE)
        threads = min(self.threads, 1 + meshlets // MESHLETS_PER_THREAD)
        slices = 1 if threads == 1 else min(max(threads * SLICES_PER_THREAD, meshlets // LONGEST_SLICE), MOST_SLICES)
        if len(self._lists) < 2 * slices * self.tiles:
            self._lists = np.empty(2 * slices * self.tiles, np.int32)
        lists = self._lists[: 2 * slices * self.tiles].reshape(2, slices, self.tiles)
        memory = self._memory_for(threads)

        def bin_on(thread: int) -> None:
            bin_slices(self.geometry, skipped, placements, self.bins, next_slice, memory[thread].geometry)

        while True:
            used, next_slice = np.zeros(2, np.int64), np.zeros(1, np.int64)
            stores = (self._packets, self._entries, used, lists[0], lists[1])
            self.bins = Bins(*stores, across, view.width, view.height, len(self.patterns.color) or 1)
            run_together(bin_on, threads)
            if not self._make_room(*used.tolist()):
                return

    def _job(
        self,
        shading: ShadePass,
        targets: RenderTargets,
        links: tuple[Link, Link] = (UNLINKED, UNLINKED),
        thread: int = 0,
    ) -> TileJob:
        scene, view, own = self.geometry.scene, self.geometry.camera, self._memory[thread]
        return TileJob(scene, self._placements, view, self.bins, shading, targets, links[0], links[1], *own[1:])

    def _kernels(self, job: TileJob) -> TileKernels:
        """Link only what the frame needs, so that no other feature is compiled."""
        scene, pattern = job.scene, self.patterns.color
        end_id = int(scene.first_id[-1])
        has_color, has_centre = len(pattern) > 0, len(self.patterns.centre) > 0
        is_tested = (end_id if has_centre else scene.first_blended_id) > scene.first_masked_id
        is_blended = has_color and scene.first_blended_id < end_id
        has_ground = has_color and scene.first_ground_id < end_id
        return TileKernels(
            link(_shader(job.shading), job, 0, 0, 0) if has_color else UNLINKED,
            link(shader_kernel(shader_loop, shade_ground), job, 0, 0, 0) if has_ground else UNLINKED,
            link(transparency.list_fragments, job, 0, pattern, 0, 0) if scene.first_masked_id < end_id else UNLINKED,
            link(transparency.alpha_test, job, 0, pattern) if is_tested else UNLINKED,
            link(transparency.composite, job, 0, pattern) if is_blended else UNLINKED,
            link(write_radiance, job, 0, 0) if len(job.targets.radiance) else UNLINKED,
            link(glass.refract_tile, job, 0, pattern, UNLINKED)
            if has_color and job.shading.glass.step != NO_GLASS
            else UNLINKED,
        )

    def _memory_for(self, threads: int) -> list[_ThreadMemory]:
        while len(self._memory) < threads:
            self._memory.append(_ThreadMemory(geometry_scratch(), tile_buffers(), fragment_list(), map_samples()))
        return self._memory

    def _make_room(self, packets: int, entries: int) -> bool:
        """Returns whether there was too little. Room that is never touched costs no memory."""
        was_short = packets > len(self._packets) or entries > len(self._entries)
        if packets > len(self._packets):
            self._packets = aligned((2 * packets, PACKET_ROWS, LANES), np.int32)
        if entries > len(self._entries):
            self._entries = np.empty((2 * entries, 3), np.int32)
        return was_short


def _depth_buffer(tiles: int, pattern: NDArray[np.int32]) -> tuple[NDArray[np.float32], NDArray[np.int32]]:
    shape = tiles, TILE * TILE * len(pattern)
    return np.full(shape, -np.inf, np.float32), np.full(shape, -1, np.int32)


def _shader(shading: ShadePass, general: bool = False) -> Any:
    return exchange_fragments if len(shading.exchange.starts) else _shader_of(shading.lighting.key, general)


@cache
def _shader_of(key: ShaderKey, general: bool) -> Any:
    shader, variant = shader_for(key), variant_for(key)
    return (
        shader_kernel(shader_loop, shader)
        if general or variant is None
        else shader_kernel(shader_loop, shader, variant)
    )


_idle: list[Rasterizer] = []


@contextmanager
def borrow_rasterizer() -> Iterator[Rasterizer]:
    try:
        rasterizer = _idle.pop()
    except IndexError:
        rasterizer = Rasterizer()
    yield rasterizer
    # Not after an error or Ctrl-C, when a helper thread might still be writing to it.
    if not rasterizer.is_swollen:
        rasterizer.geometry, rasterizer.held = _NOTHING, []
        _idle.append(rasterizer)


def precompiling() -> AbstractContextManager[None]:
    """For the first frame ever: another process compiles what all frames need, while this one does the shader."""
    is_compiled = draw_tiles.loaded or disk.has(draw_tiles.function)  # type: ignore[attr-defined]
    return nullcontext() if is_compiled else disk.compiling_elsewhere(draw_nothing)


def draw_nothing() -> None:
    """In reverse order, so that a frame with no shader to compile finds binning still to do."""
    rasterizer = Rasterizer()
    rasterizer.draw(ShadePass(), RenderTargets())
    rasterizer.bin(_NOTHING, rasterizer.patterns)
