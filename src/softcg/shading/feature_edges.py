"""Feature edges, found in a supersampled G-buffer (Saito and Takahashi, 1990) and drawn over either engine's picture.

An edge lies between two neighbouring samples that show different nodes, or where the depth or the normal jumps.
A jump is judged against the differences on both sides of it, so that neither a slope nor a curve counts as one.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.arguments import MAX_PICTURE_SIDE
from softcg.images.colors import Rgba
from softcg.images.outputs import SHADED
from softcg.kernel.arithmetic import any_lane, clamp, lane_index, maximum, minimum, mix, sqrt, to_ints, where
from softcg.kernel.compiler import formula, inline, kernel
from softcg.kernel.lanes import LANES, Floats, Ints, Mask, Vec3
from softcg.kernel.memory import claim, gather, gather_points, gather_rows, load, store_where
from softcg.kernel.pool import run_together, usable_cpus
from softcg.kernel.vectors import dot, grey, vec3
from softcg.renderscene.tables import DrawList
from softcg.settings import Settings
from softcg.shading.film import Film, Shaded, develop
from softcg.shading.shaders import wire_color_for
from softcg.shading.view import WIDEST_STROKE, Projection

NEEDED = ("depth", "normal", "instance", "triangle")

CREASE = 0.17  # between unit normals: 10 degrees, as in drawings
STEP = 0.5  # in widths of a sample
MOST_SAMPLES = 1 << 23  # of a supersampled G-buffer, at 28 bytes each
TO_THE_RIGHT, BELOW = 1, 2


class GBuffer(NamedTuple):
    """Flat pictures."""

    depth: NDArray[np.float32]
    normal: NDArray[np.float32]
    instance: NDArray[np.int32]
    triangle: NDArray[np.int32]


def is_needed(settings: Settings) -> bool:
    return settings.edges and not SHADED.isdisjoint(settings.outputs)


def g_buffer_pass(draws: DrawList, settings: Settings) -> tuple[DrawList, Settings]:
    """Up to 3x3 samples in each pixel. Gouraud's normals are smooth, and have none of a normal map's bumps."""
    (width, height), rows = settings.size, draws.draws.copy()
    scale = min(
        3,
        settings.samples,
        max(1, math.isqrt(MOST_SAMPLES // (width * height))),
        MAX_PICTURE_SIDE // max(width, height),
        int(WIDEST_STROKE / rows["stroke_width"].max(initial=1.0)),
    )
    rows["stroke_width"] *= scale  # or edges would show through wide lines and points
    finer = settings.changed(
        size=(scale * width, scale * height),
        outputs=NEEDED,
        method="painter" if settings.method == "painter" else "zbuffer",  # which sees what rays do, and sooner
        samples=1,
        shading="gouraud",
        wireframe=None,
    )
    return draws._replace(draws=rows), finer


def draw(outputs: dict[str, NDArray[Any]], seen: dict[str, NDArray[Any]], view: Projection, settings: Settings) -> None:
    """Over `color` and `radiance`, in place. `seen` and `view` are those of the G-buffer."""
    width, height = settings.size
    g_buffer = GBuffer._make(seen[name].reshape(-1) for name in NEEDED)
    sides, next_row = np.zeros(view.width * view.height, np.int32), np.zeros(1, np.int64)
    run_together(lambda _: find_edges(g_buffer, view, sides, next_row), settings.threads or usable_cpus())

    coverage = np.zeros(width * height + LANES, np.float32)
    _stroke(sides, np.flatnonzero(sides), view, view.width // width, settings.wire_width, coverage)
    color = outputs["color"].view(np.int32).reshape(-1) if "color" in outputs else np.empty(0, np.int32)
    radiance = outputs.get("radiance", np.empty(0, np.float32)).reshape(-1)
    ink = wire_color_for(settings.changed(wireframe="over"))
    _lay_over(coverage, ink, Film(backdrop=color.reshape(-1, width)), color, radiance)


@kernel
def find_edges(seen: GBuffer, view: Projection, sides: NDArray[np.int32], next_row: NDArray[np.int64]) -> None:
    """Marks each sample with the sides on which it has an edge."""
    last_x, last_y = view.width - 1, view.height - 1
    while True:
        y = claim(next_row, 0, 1)
        if y > last_y:
            return
        row = y * view.width
        above, below, further = max(y - 1, 0), min(y + 1, last_y), min(y + 2, last_y)
        for left in range(0, view.width, LANES):
            x = minimum(lane_index() + left, last_x)
            across = _has_edge(
                seen, view, maximum(x - 1, 0) + row, x + row, minimum(x + 1, last_x) + row, minimum(x + 2, last_x) + row
            )
            down = _has_edge(
                seen, view, x + above * view.width, x + row, x + below * view.width, x + further * view.width
            )
            marks = where(across, to_ints(TO_THE_RIGHT), 0) | where(down, to_ints(BELOW), 0)
            store_where(sides, row + left, (marks != 0) & (lane_index() < view.width - left), (marks,))


@inline
def _has_edge(seen: GBuffer, view: Projection, a: Ints, b: Ints, c: Ints, d: Ints) -> Mask:
    """Between the middle two of four samples in a line."""
    on_b, on_c = _is_surface(seen, b), _is_surface(seen, c)
    if not any_lane(on_b | on_c):
        return on_b
    at_b, at_c = gather(seen.depth, b), gather(seen.depth, c)
    is_outline: Mask = where(on_b, at_b < at_c, at_c < at_b) | (minimum(at_b, at_c) == 0.0)

    sample_width = (at_b * view.perspective + (1.0 - view.perspective)) / max(view.fx, view.fy)
    jump = _depth_jump(at_b - gather(seen.depth, a), at_c - at_b, gather(seen.depth, d) - at_c)
    is_step = jump > sample_width * STEP + at_b * 1e-6  # the second term is float32's rounding
    is_border = gather(seen.instance, b) != gather(seen.instance, c)
    is_edge: Mask = is_step | is_border | _is_crease(seen.normal, a, b, c, d)
    return (on_b & on_c & is_edge) | ((on_b ^ on_c) & is_outline)


@formula
def _is_surface(seen: GBuffer, samples: Ints) -> Mask:
    """Lines, points and splats have no edges of their own."""
    triangles: Ints = gather(seen.triangle, samples)
    return triangles >= 0


@formula
def _depth_jump(before: Floats, between: Floats, after: Floats) -> Floats:
    """On a whole surface, a slope lies between those beside it. This is how far it lies outside them."""
    excess = maximum(between - maximum(before, after), minimum(before, after) - between)
    return excess - minimum(abs(before), abs(after))  # facets that are seen aslant are uneven


@inline
def _is_crease(normals: NDArray[np.float32], a: Ints, b: Ints, c: Ints, d: Ints) -> Mask:
    at_b, at_c = gather_points(normals, b), gather_points(normals, c)
    turn = _distance(at_b, at_c)
    if not any_lane(turn > CREASE):
        return turn > CREASE
    curving = minimum(_distance(gather_points(normals, a), at_b), _distance(at_c, gather_points(normals, d)))
    return turn > curving * 2.0 + CREASE


@formula
def _distance(one: Vec3, other: Vec3) -> Floats:
    return sqrt(dot(one - other, one - other))


@kernel
def _stroke(
    sides: NDArray[np.int32],
    marked: NDArray[np.int64],
    view: Projection,
    scale: int,
    line_width: float,
    coverage: NDArray[np.float32],
) -> None:
    """A pixel's coverage follows from its distance to the nearest point of an edge (Gupta and Sproull, 1981)."""
    width, height, reach = view.width // scale, view.height // scale, line_width / 2 + 0.5
    for sample in marked:
        for side in (TO_THE_RIGHT, BELOW):
            if not sides[sample] & side:
                continue
            x = (sample % view.width + (1.0 if side == TO_THE_RIGHT else 0.5)) / scale - 0.5
            y = (sample // view.width + (1.0 if side == BELOW else 0.5)) / scale - 0.5
            for row in range(max(int(y - reach), 0), min(int(y + reach) + 1, height)):
                for column in range(max(int(x - reach), 0), min(int(x + reach) + 1, width)):
                    share = reach - np.sqrt((column - x) * (column - x) + (row - y) * (row - y))
                    coverage[row * width + column] = max(coverage[row * width + column], min(share, line_width, 1.0))


@kernel
def _lay_over(
    coverage: NDArray[np.float32], ink: Rgba, film: Film, color: NDArray[np.int32], radiance: NDArray[np.float32]
) -> None:
    count = len(coverage) - LANES
    for first in range(0, count, LANES):
        share = load(coverage, first) * ink[3]
        if not any_lane(share > 0.0):
            continue
        pixels = clamp(lane_index() + first, 0, count - 1)
        if len(color):
            line = Shaded(vec3(ink[0], ink[1], ink[2]) * share, grey(1.0 - share))
            store_where(color, first, share > 0.0, (develop(film, line, gather(color, pixels)),))
        if len(radiance):
            red, green, blue, alpha = gather_rows(radiance, pixels)
            light = mix(Vec3(red, green, blue), vec3(ink[0], ink[1], ink[2]), share)
            store_where(radiance, first, share > 0.0, (light.x, light.y, light.z, alpha + share * (1.0 - alpha)))
