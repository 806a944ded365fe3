"""Frame capture: a rasterizer that remembers what a render asked of it, and can replay passes with changes.

Nothing here knows a formula. A question such as "what would be here without culling?" is put to the real passes.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.kernel.lanes import LANES
from softcg.keywords import check_keywords
from softcg.raster.aovs import AovPass
from softcg.raster.bin import TILE
from softcg.raster.pipeline import Rasterizer
from softcg.raster.tiles import Exchange, GlassPass, RenderTargets, ShadePass
from softcg.raster.transform import GeometryPass
from softcg.raster.visibility_buffer import COUNT, ID, PREMULTIPLIED, TRANSMITTANCE, X, Y
from softcg.rendering import engines
from softcg.rendering.frame import Frame
from softcg.rendering.framing import Shot, shot_for
from softcg.rendering.render import OPTIONS
from softcg.renderscene.render_scene import RenderScene
from softcg.renderscene.tables import DrawList
from softcg.scene.posing import Pose
from softcg.scene.scene import Scene
from softcg.shading.aovs import AovOptions, Aovs, blank_aovs
from softcg.shading.film import linear_film
from softcg.shading.lights import NO_LIGHTING, Lighting
from softcg.shading.view import SamplePatterns, sample_patterns

CENTRES = sample_patterns(1, wants_color=True, wants_ids=False)


class Listed(NamedTuple):
    """Fragments as they leave the shader, in linear light. A row for each."""

    ids: NDArray[np.int32]
    pixels: NDArray[np.int32]
    premultiplied: NDArray[np.float32]  # see `Shaded`
    transmittance: NDArray[np.float32]


@contextmanager
def capturing(scene: Scene, camera: object, size: object, options: dict[str, Any]) -> Iterator["Capture"]:
    """Does what `render` does, and keeps the scene's arrays as they are until the block ends."""
    check_keywords("render", options, [*OPTIONS, "camera", "size"])
    pose = Pose.at(scene.tree, options.get("time"), options.get("clip"))
    with engines.staged(scene, pose, [_shot(pose, camera, size, options)]) as arrays:
        capture = Capture(arrays, scene, pose)
        capture.render(camera, size, options)
        yield capture


def _shot(pose: Pose, camera: object, size: object, options: dict[str, Any]) -> Shot:
    given = {name: options.get(name, default) for name, default in OPTIONS.items() if name not in ("time", "clip")}
    return shot_for(pose, camera, {"size": size} | given)


class Capture(Rasterizer):
    frame: Frame
    # The records of the last passes of a render, which drew the picture. A traced frame has none.
    picture: GeometryPass
    picture_patterns: SamplePatterns
    shading: ShadePass
    targets: RenderTargets

    def __init__(self, arrays: RenderScene, scene: Scene, pose: Pose) -> None:
        super().__init__()
        self.arrays, self._scene, self._pose = arrays, scene, pose
        self.was_used = False
        self.seconds_before = self._started = 0.0  # spent on shadow maps, occlusion or sorting before those passes

    def render(self, camera: object, size: object, options: dict[str, Any]) -> None:
        shot, self.held, self._started = _shot(self._pose, camera, size, options), [], perf_counter()
        self.frame = engines.draw_frame(self.arrays, self._scene, self._pose, shot, self)

    def bin(self, geometry: GeometryPass, patterns: SamplePatterns) -> None:
        self.was_used, self.seconds_before = True, perf_counter() - self._started
        self.picture, self.picture_patterns = geometry, patterns
        super().bin(geometry, patterns)

    def draw(self, shading: ShadePass, targets: RenderTargets) -> None:
        self.shading, self.targets = shading._replace(exchange=Exchange()), targets
        super().draw(shading, targets)

    def bin_again(self, geometry: GeometryPass, patterns: SamplePatterns = CENTRES) -> None:
        super().bin(geometry, patterns)

    def rasterize_again(self) -> None:
        """The depth test alone, at the samples of the colour."""
        patterns = self.patterns
        self.patterns = SamplePatterns(color=patterns.color[:0], centre=patterns.color)
        super().draw(self.shading, RenderTargets())
        self.patterns = patterns

    def draw_again(self) -> None:
        super().draw(self.shading, self.targets)

    def fragments_in(self, tiles: Iterable[int], shading: ShadePass) -> Iterator[Listed]:
        """Draw the tiles one at a time on one thread, whose list of fragments is then that of the tile."""
        lists, threads = self.bins.first_entry, self.threads
        binned = lists.copy()
        # A backdrop would have the empty tiles drawn too, and refraction would add what is behind to a fragment.
        shading = shading._replace(film=linear_film(shading.film), glass=GlassPass())
        self.threads, lists[:] = 1, -1
        try:
            for tile in tiles:
                if (binned[:, tile] < 0).all():
                    continue
                lists[:, tile] = binned[:, tile]
                super().draw(shading, RenderTargets())
                lists[:, tile] = -1
                listed = self._memory[0].fragments
                ids, floats = listed.ints[ID, : listed.counts[COUNT]], listed.floats[:, : listed.counts[COUNT]]
                pixels = np.floor(floats[[X, Y]].T + 0.5).astype(np.int32)
                found = Listed(ids, pixels, *(floats[row : row + 3].T for row in (PREMULTIPLIED, TRANSMITTANCE)))
                yield _rows_of(found, ids < self.picture.scene.first_ground_id)
        finally:
            self.threads, lists[:] = threads, binned

    def fragments_at(self, pixel: tuple[int, int], lighting: Lighting = NO_LIGHTING) -> Listed:
        """Those of the primitives that are binned, without any wires that are drawn over them."""
        tile = pixel[1] // TILE * self.bins.tiles_across + pixel[0] // TILE
        shading = self.shading._replace(lighting=lighting, wire_color=ShadePass().wire_color)
        found = list(self.fragments_in([tile], shading))
        if not found:
            return Listed(np.empty(0, np.int32), np.empty((0, 2), np.int32), *np.empty((2, 0, 3), np.float32))
        return _rows_of(found[0], (found[0].pixels == pixel).all(axis=1))

    def aovs_at(self, pixel: tuple[int, int], ids: NDArray[np.int32], options: AovOptions) -> Aovs:
        """The depth, instance and triangle of each of some primitives, at one pixel's centre."""
        padded = np.append(ids, np.zeros(LANES, np.int32))
        xy = np.repeat(np.array(pixel, np.float32)[:, None], len(padded), axis=1)
        aovs = blank_aovs(("depth", "instance", "triangle"), len(ids))
        self.write_aovs(AovPass(options, padded, len(ids), LANES, xy), aovs)
        return aovs


def without_depth_test(draws: DrawList) -> DrawList:
    """Blended surfaces hide nothing, so if all count as blended, every fragment is listed and shaded."""
    return draws._replace(first_masked_id=0, first_blended_id=0)


def least_seconds(work: Callable[[], object]) -> float:
    """The best of up to three runs, or of as many as start within half a second."""
    seconds: list[float] = []
    while len(seconds) < 3 and sum(seconds) < 0.5:
        start = perf_counter()
        work()
        seconds.append(perf_counter() - start)
    return min(seconds)


def _rows_of(listed: Listed, chosen: Any) -> Listed:
    return Listed(*(column[chosen] for column in listed))
