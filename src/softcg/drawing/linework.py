"""From a scene to the polylines of a view."""

from softcg.drawing.edges import find_edges, silhouettes
from softcg.drawing.occlusion import split_by_sight
from softcg.drawing.overdraw import uncovered
from softcg.drawing.piercing import piercing_lines
from softcg.drawing.polylines import Polylines, has_length, joined, simplified
from softcg.drawing.search import box_tree
from softcg.drawing.surfaces import Lines, gather, together
from softcg.drawing.volume import Volume
from softcg.scene.camera import Camera
from softcg.scene.scene import Scene

# How near, in line widths, a line may run to another before it gives way. A silhouette zigzags over its facets and
# folds back on itself within a fraction of a pixel. Dashes need more room, or they fill each other's gaps.
VISIBLE_REACH = 0.2
HIDDEN_REACH = 0.7
STRAIGHT = 0.01  # pixels


class Linework:
    """All that does not depend on the camera, so that several views share it."""

    def __init__(self, world: Scene, crease_angle: float | None, threads: int | None) -> None:
        self._surfaces, own_lines = gather(world)
        self._threads = threads
        self._edges = find_edges(world, self._surfaces, crease_angle, threads)
        self._tree = box_tree(self._surfaces.corners)
        self._others = together(own_lines, piercing_lines(self._surfaces, self._edges.bend, self._tree, threads))

    def view(
        self, camera: Camera, size: tuple[int, int], line_width: float, with_hidden: bool
    ) -> tuple[Polylines, Polylines]:
        """The visible lines, and the hidden lines."""
        surfaces, edges = self._surfaces, self._edges
        lines = together(edges.lines.where(edges.is_sharp | silhouettes(surfaces, edges, camera)), self._others)
        volume = Volume.of(camera, size, lines)
        lines = volume.clip(together(lines, *volume.sections(surfaces)))
        lines = lines.where(has_length(volume.project(lines)))
        seen, unseen = split_by_sight(lines, surfaces, self._tree, volume, self._threads)

        nothing = volume.project(lines.where(lines.node < 0))
        visible = _tidied(volume.project(seen), nothing, VISIBLE_REACH * line_width)
        if not with_hidden:
            return visible, Polylines.of(nothing)
        return visible, _tidied(volume.project(unseen), visible.segments(), HIDDEN_REACH * line_width)


def _tidied(lines: Lines, drawn: Lines, reach: float) -> Polylines:
    """Long curves are drawn first, so that it is the stray pieces beside them that give way."""
    curves = joined(Polylines.of(lines.where(has_length(lines))))
    kept = uncovered(curves.segments(), drawn, reach)
    whole = joined(joined(Polylines.of(kept.where(has_length(kept)))), 1.5 * reach)
    return simplified(whole.where(whole.total_lengths() > 2 * reach), STRAIGHT)
