"""How many triangles each stage of a frame leaves, and how long it takes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from softcg.errors import ArgumentError
from softcg.explain.report import Explanation, Report, Table
from softcg.scene.camera import Camera
from softcg.scene.posing import Pose
from softcg.scene.scene import as_scene

if TYPE_CHECKING:
    from softcg.explain.capture import Capture


class Stage(NamedTuple):
    name: str
    left: int | None  # primitives; None where the stage drops none
    seconds: float | None  # None where its time cannot be told from that of another stage
    does: str


@dataclass(frozen=True, eq=False)
class FrameExplanation(Explanation):
    size: tuple[int, int]
    method: str
    stages: tuple[Stage, ...]
    seconds: float  # of a whole render, of a scene that is packed already

    @property
    def left(self) -> dict[str, int]:
        """The primitives that remain after each stage, by its name."""
        return {stage.name: stage.left for stage in self.stages if stage.left is not None}

    def report(self) -> Report:
        rows = [
            (name, "" if left is None else f"{left:,}", "" if seconds is None else f"{seconds * 1000:.2f}", does)
            for name, left, seconds, does in self.stages
        ]
        given, *_, seen = self.left.values()
        note = "The stages are fused, so each time is a difference between runs that stop early."
        table = Table("Stages", ("stage", "left", "ms", "what it does"), rows, note if len(rows) > 2 else "")
        summary = f"{seen:,} of {given:,} triangles are seen, in {self.seconds * 1000:.1f} ms by {self.method}"
        return Report(f"Frame {self.size[0]}x{self.size[1]}", summary, [table])


def explain_frame(
    scene: object,
    camera: Camera | str | int | None = None,
    size: int | tuple[int, int] | None = None,
    **options: Any,
) -> FrameExplanation:
    """The triangles that are left after each stage of `render(scene, camera, size, **options)`, and each one's time.

    Lines and points count as triangles. The frame is drawn several times.
    """
    # The engines are imported only when there is something to draw.
    from softcg.explain.capture import capturing, least_seconds

    if "outputs" in options:
        raise ArgumentError("outputs cannot be given here: the stages are those of the colour picture, so leave it out")
    source = as_scene("scene", scene)
    Pose.at(source.tree, options.get("time"), options.get("clip")).refuse_splats("explain_frame")
    with capturing(source, camera, size, options) as capture:  # this packs the scene, and may compile
        frame = capture.frame
        seconds = least_seconds(lambda: capture.render(frame.camera, frame.size, options))
        if capture.was_used:
            stages = _raster_stages(capture, has_own_shader=callable(options.get("shading")))
        else:
            capture.render(frame.camera, frame.size, options | {"outputs": ("instance", "triangle")})
            ids = capture.frame
            seen = np.unique((ids.instance.astype(np.int64) << 32 | ids.triangle + 1)[ids.instance > 0])
            stages = [
                Stage("scene", int(capture.arrays.draw_list.first_id[-1]), None, "is what there is to draw"),
                Stage("trace", len(seen), seconds, "finds and shades what rays meet; counted at pixel centres"),
            ]
    return FrameExplanation(frame.size, options.get("method", "zbuffer"), tuple(stages), seconds)


def _raster_stages(capture: "Capture", has_own_shader: bool) -> list[Stage]:
    from softcg.explain.capture import least_seconds, without_depth_test
    from softcg.raster.cull_diagnostics import CULLED, KEPT, diagnose_culling
    from softcg.shading.lights import NO_LIGHTING

    geometry, patterns = capture.picture, capture.picture_patterns

    def fragments_of_each(draws: Any) -> Any:
        capture.bin_again(geometry._replace(scene=draws), patterns)
        tiles = capture.fragments_in(range(capture.tiles), capture.shading._replace(lighting=NO_LIGHTING))
        counts = np.zeros(geometry.scene.first_ground_id, np.int64)
        for listed in tiles:
            np.add.at(counts, listed.ids, 1)
        return counts

    covering, shaded = fragments_of_each(without_depth_test(geometry.scene)), fragments_of_each(geometry.scene)
    # Snapping can turn a sliver round, and a wire is wider than its triangle. What covers a sample was kept.
    verdicts = np.where(covering, KEPT, diagnose_culling(geometry))

    # With neither side drawn, triangles are transformed and clipped, and then dropped.
    sideless = geometry.scene.draws.copy()
    sideless["sides"] = 0
    unbinned = geometry._replace(scene=geometry.scene._replace(draws=sideless), sides=0)
    to_clip = least_seconds(lambda: capture.bin_again(unbinned, patterns))
    to_bin = least_seconds(lambda: capture.bin_again(geometry, patterns))
    to_cover, to_shade = least_seconds(capture.rasterize_again), least_seconds(capture.draw_again)

    def count(chosen: Any) -> int:
        return int(np.count_nonzero(chosen))

    stages = [Stage("scene", len(verdicts), None, "is what there is to draw")]
    earlier = {
        "shadow maps": len(capture.shading.lighting.shadow_maps),
        "ambient occlusion": len(capture.shading.ambient_occlusion),
        "the order of painting": len(geometry.paint_order),
    }
    if any(earlier.values()):
        made = " and ".join(name for name, is_made in earlier.items() if is_made)
        stages.append(Stage("prepare", None, capture.seconds_before, f"works out {made}"))
    return [
        *stages,
        Stage("clip", count(verdicts >= CULLED), to_clip, "transforms, and keeps what is in the view volume"),
        Stage("cull", count(verdicts > CULLED), max(to_bin - to_clip, 0), "keeps the sides drawn, and bins them"),
        Stage("cover", count(covering), to_cover, f"keeps what covers a sample: {covering.sum():,} fragments"),
        Stage("depth test", count(shaded), None, f"keeps {shaded.sum():,} of them; timed with cover"),
        Stage("shade", None, None if has_own_shader else max(to_shade - to_cover, 0), "lights, blends and encodes"),
    ]
