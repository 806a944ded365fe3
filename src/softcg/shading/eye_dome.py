"""Eye-dome lighting (Boucheny, 2009), which shows the shape of a point cloud that has no normals.

A pixel is darkened by as much as its neighbours in the depth picture are nearer. So a surface that faces the camera
keeps its colour, a slope is shaded, and whatever lies behind an edge gets an outline. It follows either engine.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.geometry.portable import sin_cos_each
from softcg.images.outputs import SHADED
from softcg.kernel.arithmetic import (
    any_lane,
    clamp,
    exp2,
    lane_index,
    maximum,
    minimum,
    sqrt,
    to_floats,
    to_ints,
    where,
)
from softcg.kernel.compiler import kernel
from softcg.kernel.lanes import LANES
from softcg.kernel.memory import claim, gather, gather_pairs, gather_rows, store_where
from softcg.kernel.pool import run_together
from softcg.renderscene.tables import DrawList
from softcg.settings import Settings
from softcg.shading.view import Projection, point_extent_of, point_widths, stroke_width

NEEDED = ("depth", "instance", "triangle")

STRENGTH = 2.0  # halvings of the displayed level, if all neighbours stood straight above a pixel
GAMMA = 2.2
# Two rings of eight neighbours, in widths of a point: within one, a point's flat square would show, and no surface.
_ANGLES, _RINGS = np.arange(16, dtype=np.float64) * 22.5, np.array([1.0, 1.7])
_TAPS = (np.column_stack(sin_cos_each(_ANGLES)[::-1]) * np.tile(_RINGS, 8)[:, None]).astype(np.float32)
# The sky is brighter at the upper left, which tells the faces of a box apart.
_WEIGHTS = (1 + 0.8 * sin_cos_each(_ANGLES - 210)[1]).astype(np.float32)


class Surfaces(NamedTuple):
    """Flat pictures."""

    depth: NDArray[np.float32]
    instance: NDArray[np.int32]
    triangle: NDArray[np.int32]
    point_sizes: NDArray[np.float32]  # by instance: the width in pixels, or 0 if it is no cloud; and the extent


def is_needed(draws: DrawList, settings: Settings) -> bool:
    is_lit = settings.shading != "unlit" and not callable(settings.shading)
    return bool(draws.materials["eye_dome"].any()) and is_lit and not SHADED.isdisjoint(settings.outputs)


def light(outputs: dict[str, NDArray[Any]], draws: DrawList, view: Projection, threads: int) -> None:
    """Darken `color` and `radiance` in place. The outputs include those that are NEEDED."""
    rows = np.flatnonzero(draws.materials["eye_dome"][draws.draws["material"]])
    clouds = draws.draws[rows]
    sizes = np.zeros((clouds["instance"].max(initial=0) + 2, 2), np.float32)
    _size_points(draws, rows.astype(np.int64), view, sizes)
    surfaces = Surfaces._make((*(outputs[name].reshape(-1) for name in NEEDED), sizes))
    color = outputs["color"].view(np.int32).reshape(-1) if "color" in outputs else np.empty(0, np.int32)
    radiance, next_row = outputs.get("radiance", np.empty(0, np.float32)).reshape(-1), np.zeros(1, np.int64)
    run_together(lambda _: shade_eye_dome(surfaces, view, color, radiance, next_row), threads)


@kernel
def _size_points(scene: DrawList, rows: NDArray[np.int64], view: Projection, sizes: NDArray[np.float32]) -> None:
    for row in rows:
        draw = scene.draws[row]
        sizes[draw.instance, 0] = stroke_width(view, draw.stroke_width, scene.parts[draw.part].count)
        sizes[draw.instance, 1] = point_extent_of(scene, row) * max(view.fx, view.fy)


@kernel
def shade_eye_dome(
    seen: Surfaces,
    view: Projection,
    color: NDArray[np.int32],
    radiance: NDArray[np.float32],
    next_row: NDArray[np.int64],
) -> None:
    while True:
        y = claim(next_row, 0, 1)
        if y >= view.height:
            return
        for left in range(0, view.width, LANES):
            x = minimum(lane_index() + left, view.width - 1)
            pixels, start = x + y * view.width, y * view.width + left
            width, extent = gather_pairs(
                seen.point_sizes, minimum(gather(seen.instance, pixels), len(seen.point_sizes) - 1)
            )
            is_cloud = (width > 0.0) & (gather(seen.triangle, pixels) < 0) & (lane_index() < view.width - left)
            if not any_lane(is_cloud):
                continue
            depth = gather(seen.depth, pixels)
            w = depth * view.perspective + (1.0 - view.perspective)
            radius = maximum(point_widths(width, extent, w), 1.5)
            per_run, hidden = max(view.fx, view.fy) / (radius * w), to_floats(0.0)
            for tap in range(len(_TAPS)):
                across = to_ints(clamp(to_floats(x) + radius * _TAPS[tap, 0] + 0.5, 0.0, view.width - 1))
                down = to_ints(clamp(radius * _TAPS[tap, 1] + (y + 0.5), 0.0, view.height - 1))
                other = gather(seen.depth, down * view.width + across)
                slope = clamp((depth - other) * per_run * (1.0 / _RINGS[tap & 1]), 0.0, 1e6)
                hidden += where(other > 0.0, slope / sqrt(slope * slope + 1.0) * _WEIGHTS[tap], 0.0)
            halvings = hidden * (-STRENGTH / len(_TAPS))
            if len(color):
                before, level = gather(color, pixels), exp2(halvings)
                after = before & -(1 << 24)
                for shift in (0, 8, 16):
                    after |= to_ints(to_floats(before >> shift & 255) * level + 0.5) << shift
                store_where(color, start, is_cloud, (after,))
            if len(radiance):
                (red, green, blue, alpha), share = gather_rows(radiance, pixels), exp2(halvings * GAMMA)
                store_where(radiance, start, is_cloud, (red * share, green * share, blue * share, alpha))
