"""Which parts of a line can be seen.

The sight lines to a segment sweep out a flat curtain. Whatever hides the segment cuts the curtain, and each cut,
seen from the eye, covers one stretch of it. Nothing is projected or sampled.
"""

import math

import numpy as np

from softcg.drawing.rows import Indices, dots, parts_of
from softcg.drawing.search import (
    BoxTree,
    add,
    between,
    collect,
    cross,
    dot,
    enclose,
    item_of,
    next_leaf,
    normalized,
    point,
    scale,
    subtract,
)
from softcg.drawing.slicing import CROSSES, TOUCHES_FROM_ABOVE, TOUCHES_FROM_BELOW, slice_of, trimmed
from softcg.drawing.spans import put, take_away
from softcg.drawing.surfaces import Lines, Surfaces
from softcg.drawing.volume import Volume
from softcg.geometry.rows import norms
from softcg.geometry.vectors import FloatArray, Vector
from softcg.kernel.compiler import inline, kernel

LARGEST_TOLERANCE = 0.02  # pixels, for a close look at a small part of a large scene

Faces = tuple[FloatArray, FloatArray]  # corners and normals
Plane = tuple[Vector, Vector]  # a point, and the inward normal


def split_by_sight(
    lines: Lines, surfaces: Surfaces, tree: BoxTree, volume: Volume, threads: int | None
) -> tuple[Lines, Lines]:
    """The visible parts, and the hidden parts, of lines that are inside the volume."""
    camera, backward = volume.camera, volume.camera.world_from_camera[:3, 2]
    depth = dots(camera.position - lines.ends, backward)
    # Each is as long as one unit of depth.
    rays = np.broadcast_to(backward, lines.ends.shape)
    pixel = np.full(len(depth), 1 / camera.pixel_map(volume.size)[1])
    if not camera.orthographic:
        rays, pixel = (camera.position - lines.ends) / depth[..., None], pixel * depth.mean(axis=1)
    curtains = np.concatenate([lines.ends, rays, rays * (depth - volume.near)[..., None]], axis=1)
    tolerances = np.minimum(surfaces.tolerance, LARGEST_TOLERANCE * pixel)
    near_plane = tuple((camera.position - volume.near * backward).tolist()), tuple((-backward).tolist())

    given = (tree, (surfaces.corners, surfaces.normal), np.ascontiguousarray(curtains), tolerances, near_plane)
    rows = collect(_find_visible, len(curtains), 3, threads, *given)
    unseen, gaps = _gaps(rows[:, 0].astype(np.intp), rows[:, 1:], len(curtains))
    # A gap that is no longer than the tolerance is a surface that only brushes the line.
    slack = tolerances / norms(lines.ends[:, 1] - lines.ends[:, 0])
    is_hidden = gaps[:, 1] - gaps[:, 0] >= np.minimum(slack, 1)[unseen]
    unseen, gaps = unseen[is_hidden], gaps[is_hidden]
    seen, spans = _gaps(unseen, gaps, len(curtains))
    visible, hidden = (Lines(parts_of(lines.ends[i], at), lines.node[i]) for i, at in ((seen, spans), (unseen, gaps)))
    return visible, hidden


def _gaps(line: Indices, spans: FloatArray, count: int) -> tuple[Indices, FloatArray]:
    """All that spans leave out of `count` lines: what comes before each, and before an empty one at each line's end."""
    line, spans = np.concatenate([line, np.arange(count)]), np.concatenate([spans, np.ones((count, 2))])
    order = np.lexsort([spans[:, 0], line])
    line, spans = line[order], spans[order]
    # Spans may overlap. With the lines laid end to end, one running maximum serves them all.
    reached = np.maximum.accumulate(line + spans[:, 1])
    is_gap = line + spans[:, 0] > (before := np.concatenate([[0], reached])[:-1])
    return line[is_gap], np.column_stack([before - line, spans[:, 0]])[is_gap]


@kernel
def _find_visible(
    tree: BoxTree,
    faces: Faces,
    curtains: FloatArray,
    tolerances: FloatArray,
    near_plane: Plane,
    start: int,
    stop: int,
    region: FloatArray,
    rows: FloatArray,
) -> int:
    """Rows of (line, from, to). A curtain is two ends, their rays to the eye, and their ways to the near plane.

    A line that is right behind a triangle's side is seen if either of its flanks is open. So an outline is never
    hidden by the facets along it, and nothing shows through the joint between two triangles.
    """
    used = 0
    for line in range(start, stop):
        a, b, tolerance = point(curtains, line, 0), point(curtains, line, 1), tolerances[line]
        across = normalized(cross(subtract(b, a), point(curtains, line, 2)))
        slack = tolerance / math.sqrt(dot(subtract(b, a), subtract(b, a)))
        enclose(region, (a, b, add(b, point(curtains, line, 5)), add(a, point(curtains, line, 4))), across, tolerance)
        is_flanked = False
        for flank in (TOUCHES_FROM_BELOW, TOUCHES_FROM_ABOVE):
            if used == len(rows):
                return -1
            put(rows, used, float(line), 0.0, 1.0)
            first, used = used, used + 1
            leaf = next_leaf(tree, region, 0)
            while leaf:
                face = item_of(tree, leaf)
                kind, p, q = slice_of(faces[0], face, a, across, tolerance)
                if kind in (CROSSES, flank):
                    normal = faces[1][face, 0], faces[1][face, 1], faces[1][face, 2]
                    low, high = _stretch_behind((p, q), normal, curtains, line, across, near_plane, tolerance)
                    if low < high:
                        if used == len(rows):
                            return -1
                        used = take_away(rows, first, used, low, high, slack)
                        is_flanked = is_flanked or kind == flank
                leaf = next_leaf(tree, region, leaf) if used > first else 0
            if not is_flanked:  # then the other flank cannot be more open
                break
    return used


@inline
def _stretch_behind(
    cut: tuple[Vector, Vector],
    normal: Vector,
    curtains: FloatArray,
    line: int,
    across: Vector,
    near_plane: Plane,
    tolerance: float,
) -> tuple[float, float]:
    """The fractions of a line between which one triangle's cut through its curtain hides it."""
    a, b = point(curtains, line, 0), point(curtains, line, 1)
    along = subtract(b, a)
    forward = cross(across, along)
    # These measure from one end's ray, and reach 1 at the other end.
    from_a, from_b = cross(across, point(curtains, line, 2)), cross(across, point(curtains, line, 3))
    from_a, from_b = scale(1 / dot(from_a, along), from_a), scale(-1 / dot(from_b, along), from_b)
    p, q = cut
    for origin, inward in ((a, forward), (a, from_a), (b, from_b), near_plane):
        is_left, p, q = trimmed(p, q, origin, inward)
        if not is_left:
            return 0.0, 0.0
    at_p = _share(dot(from_a, subtract(p, a)), dot(from_b, subtract(p, b)))
    at_q = _share(dot(from_a, subtract(q, a)), dot(from_b, subtract(q, b)))

    # A surface does not hide what lies on it. A sliver has no plane to measure from.
    normal = normal if dot(normal, normal) > 0 else normalized(forward)
    over_p, over_q = subtract(p, between(a, b, at_p)), subtract(q, between(a, b, at_q))
    if max(abs(dot(normal, over_p)), abs(dot(normal, over_q))) <= tolerance:
        return 0.0, 0.0
    return min(at_p, at_q), max(at_p, at_q)


@inline
def _share(from_a: float, from_b: float) -> float:
    """How far along the segment is the point behind a point of the curtain."""
    return min(max(from_a / (from_a + from_b), 0.0), 1.0)
