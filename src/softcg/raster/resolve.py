"""Stage 5: from the ids in a tile to its colours.

Each triangle that shows in a pixel is one fragment, however many samples it holds, and is shaded once.
Fragments are first collected into a dense list, so that shading wastes no lanes along edges.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.kernel.arithmetic import (
    any_lane,
    clamp,
    count_bits,
    lane_bits,
    lane_index,
    mask_from_bits,
    maximum,
    minimum,
    mix,
    sqrt,
    to_floats,
    to_ints,
    where,
)
from softcg.kernel.compiler import inline
from softcg.kernel.formulas import formula
from softcg.kernel.lanes import LANES, Floats, Ints, Mask, Vec3
from softcg.kernel.memory import compress, load, load_expanded, store
from softcg.kernel.spans import aligned
from softcg.kernel.vectors import narrow, vec3
from softcg.raster.bin import TILE
from softcg.raster.cover import BLOCK, BLOCKS_ACROSS, MOST_SAMPLES, block_pixels
from softcg.raster.draws import TRIANGLES, DrawList, View
from softcg.raster.locate import Fragments, locate, next_draw
from softcg.raster.samples import SAMPLE_BITS
from softcg.shading.encoding import rgba_bytes
from softcg.shading.models import Lighting, shade
from softcg.shading.surface import Hit

BLOCKS = BLOCKS_ACROSS * BLOCKS_ACROSS


class Style(NamedTuple):
    """Colours are linear, with alpha."""

    background: tuple[float, float, float, float]
    wire_color: tuple[float, float, float, float]  # with an alpha of 0, wires have their surface's colour
    wire_width: float  # 0 for no wires
    wires_only: bool


class FragmentList(NamedTuple):
    """One thread's fragments. A layer of a block holds at most one for each of its pixels."""

    ids: NDArray[np.int32]
    x: NDArray[np.float32]
    y: NDArray[np.float32]
    coverage: NDArray[np.float32]
    red: NDArray[np.float32]
    green: NDArray[np.float32]
    blue: NDArray[np.float32]
    layer_lanes: NDArray[np.int32]  # block by block, each ending in an empty layer


def fragment_list() -> FragmentList:
    most = TILE * TILE * MOST_SAMPLES + LANES
    floats = [aligned(most, np.float32) for _ in range(6)]
    return FragmentList(aligned(most, np.int32), *floats, aligned(BLOCKS * (MOST_SAMPLES + 1), np.int32))  # type: ignore[call-arg]


@inline
def collect(ids: NDArray[np.int32], pattern: NDArray[np.int32], left: int, top: int, out: FragmentList) -> int:
    """List the fragments of a tile, using up its ids. Returns their count."""
    samples = len(pattern)
    across, down = block_pixels()
    count = layer = 0
    for block in range(BLOCKS):
        x = to_floats(across + (left + block % BLOCKS_ACROSS * BLOCK))
        y = to_floats(down + (top + block // BLOCKS_ACROSS * BLOCK))
        while True:
            chosen = to_ints(-1)
            for sample in range(samples):
                chosen = maximum(chosen, load(ids, (block * samples + sample) * LANES))
            seen = chosen >= 0
            out.layer_lanes[layer] = lane_bits(seen)
            layer += 1
            if not any_lane(seen):
                break

            held = sum_x = sum_y = to_floats(0.0)
            for sample in range(samples):
                at = (block * samples + sample) * LANES
                same = load(ids, at) == chosen
                store(ids, at, where(same, -1, load(ids, at)))
                held = where(same, held + 1.0, held)
                sum_x = where(same, sum_x + pattern[sample, 0], sum_x)
                sum_y = where(same, sum_y + pattern[sample, 1], sum_y)
            # Shade amid the samples held. The pixel's centre may lie outside the triangle.
            scale = (1 / (1 << SAMPLE_BITS)) / held
            fragments = Fragments(chosen, x + sum_x * scale, y + sum_y * scale)
            _append(out, count, seen, fragments, held * (1 / samples))
            count += count_bits(lane_bits(seen))
    return count


@formula
def _append(out: FragmentList, count: int, seen: Mask, fragments: Fragments, coverage: Floats) -> None:
    for array, values in zip(out, (*fragments, coverage), strict=False):
        store(array, count, compress(values, seen))


@inline
def shade_fragments(
    scene: DrawList,
    placements: NDArray[Any],
    view: View,
    lighting: Lighting,
    style: Style,
    listed: FragmentList,
    count: int,
) -> None:
    for first in range(0, count, LANES):
        batch = Fragments(load(listed.ids, first), load(listed.x, first), load(listed.y, first))
        waiting = lane_index() < count - first
        colors = vec3(0.0, 0.0, 0.0)
        while any_lane(waiting):
            index, own, fragments = next_draw(scene, batch, waiting)
            draw, placement = scene.draws[index], placements[index]
            part, material = scene.parts[draw.part], scene.materials[draw.material]
            primitives = fragments.ids - scene.first_id[index]
            is_stroke = part.kind != TRIANGLES or style.wires_only
            hit, _ = locate(view, part, placement.camera_from_model, primitives, fragments.x, fragments.y, is_stroke)
            color = _saturate(shade(hit, part.surface, material, placement.camera_from_normal, lighting))
            if style.wire_width > 0 and part.kind == TRIANGLES:
                on_wire = to_floats(1.0) if style.wires_only else _wire_coverage(hit, style.wire_width)
                red, green, blue, alpha = style.wire_color
                color = mix(color, vec3(red, green, blue), on_wire * alpha)
            colors = where(own, color, colors)
            waiting &= ~own
        colors *= load(listed.coverage, first)
        store(listed.red, first, colors.x)
        store(listed.green, first, colors.y)
        store(listed.blue, first, colors.z)


@formula
def _saturate(color: Vec3) -> Vec3:
    """Before samples are averaged, or an overbright surface would have jagged edges."""
    return Vec3(*(clamp(channel, 0.0, 1.0) for channel in color))


@formula
def _wire_coverage(hit: Hit, width: float) -> Floats:
    """A weight over its gradient is the distance to the opposite edge, in pixels (Baerentzen et al., 2006)."""
    a, b, c = (
        weight / sqrt(dx * dx + dy * dy)
        for weight, dx, dy in zip(narrow(hit.weights), hit.weights_dx, hit.weights_dy, strict=True)
    )
    return clamp((to_floats(width) + 1.0) * 0.5 - minimum(minimum(a, b), c), 0.0, minimum(to_floats(width), 1.0))


@inline
def blend_block(listed: FragmentList, layer: int, first: int, style: Style) -> tuple[Ints, int, int]:
    """The pixels of the block that starts at a layer and a fragment, and where the next block starts."""
    color, coverage = vec3(0.0, 0.0, 0.0), to_floats(0.0)
    while listed.layer_lanes[layer]:
        lanes = listed.layer_lanes[layer]
        seen = mask_from_bits(lanes)
        coverage += load_expanded(listed.coverage, first, seen)
        color += _expanded_color(listed, first, seen)
        layer, first = layer + 1, first + count_bits(lanes)
    return over_background(color, coverage, style), layer + 1, first


@formula
def _expanded_color(listed: FragmentList, first: int, seen: Mask) -> Vec3:
    return Vec3(*(load_expanded(channel, first, seen) for channel in (listed.red, listed.green, listed.blue)))


@formula
def over_background(premultiplied: Vec3, coverage: Floats, style: Style) -> Ints:
    """Dividing by alpha gives an edge pixel its surface's full colour, and so no dark fringe."""
    red, green, blue, background_alpha = style.background
    behind = (1.0 - coverage) * background_alpha
    alpha = coverage + behind
    color = (premultiplied + vec3(red, green, blue) * behind) * (1.0 / alpha)
    return rgba_bytes(where(alpha > 0.0, color, vec3(red, green, blue)), alpha)
