"""Stage 5: from the ids in a tile to its colours. Fragments are collected, shaded once each, and averaged."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.kernel.arithmetic import (
    any_lane,
    bits_set,
    count_bits,
    lane_bits,
    lane_index,
    mask_from_bits,
    maximum,
    mix,
    to_floats,
    to_ints,
    where,
)
from softcg.kernel.compiler import inline, kernel
from softcg.kernel.lanes import LANES, Vec3
from softcg.kernel.memory import load, load_expanded, store
from softcg.kernel.vectors import blend, grey, vec3
from softcg.raster.cover import BLOCK, BLOCKS, BLOCKS_ACROSS, block_pixels
from softcg.raster.fragments import (
    ADDED,
    COUNT,
    OPAQUE_COUNT,
    SAMPLES,
    THROUGH,
    FragmentList,
    append,
    load_fragments,
    store_color,
)
from softcg.raster.job import Job
from softcg.raster.locate import locate, next_draw
from softcg.raster.occlusion import openness_at
from softcg.shading.background import Rgba
from softcg.shading.classic import Shaded, shade_classic
from softcg.shading.draws import TRIANGLES, appearance
from softcg.shading.ground import shade_ground
from softcg.shading.pbr import shade_pbr
from softcg.shading.surface import Hit
from softcg.shading.wires import wire_coverage


@inline
def collect(ids: NDArray[np.int32], pattern: NDArray[np.int32], left: int, top: int, listed: FragmentList) -> None:
    """List the opaque fragments of a tile, using up its ids."""
    samples = len(pattern)
    across, down = block_pixels()
    count = layer = 0
    for block in range(BLOCKS):
        x, y = across + (left + block % BLOCKS_ACROSS * BLOCK), down + (top + block // BLOCKS_ACROSS * BLOCK)
        while True:
            chosen = to_ints(-1)
            for sample in range(samples):
                chosen = maximum(chosen, load(ids, (block * samples + sample) * LANES))
            seen = chosen >= 0
            listed.layer_lanes[layer] = lane_bits(seen)
            layer += 1
            if not any_lane(seen):
                break

            held = to_ints(0)
            for sample in range(samples):
                at = (block * samples + sample) * LANES
                same = seen & (load(ids, at) == chosen)
                store(ids, at, where(same, -1, load(ids, at)))
                held = where(same, held | (1 << sample), held)
            append(listed, count, chosen, x, y, held, pattern)
            count += count_bits(lane_bits(seen))
    listed.counts[OPAQUE_COUNT] = listed.counts[COUNT] = count


@kernel
def shade_classically(job: Job, tile: int) -> None:
    shade_fragments(job, shade_classic, 0, False)


@kernel
def shade_physically(job: Job, tile: int) -> None:
    shade_fragments(job, shade_pbr, 0, False)


@kernel
def shade_the_ground(job: Job, tile: int) -> None:
    shade_fragments(job, shade_ground, job.fragments.counts[OPAQUE_COUNT] & -LANES, True)


@inline
def shade_fragments(job: Job, shader: Any, start: int, is_ground: bool) -> None:
    """Run a shader over the ground's fragments, or over all the others."""
    scene, style, listed = job.scene, job.style, job.fragments
    count = listed.counts[COUNT]
    for first in range(start, count, LANES):
        batch = load_fragments(listed, first)
        waiting = (lane_index() < count - first) & (
            (batch.ids >= scene.first_ground_id) ^ mask_from_bits(is_ground - 1)
        )
        while any_lane(waiting):
            index, own, fragments = next_draw(scene, batch, waiting)
            waiting &= ~own
            part = scene.parts[scene.draws[index].part]
            look = appearance(scene, job.placements, index, style.anisotropy, job.map_samples)
            has_wires = style.wire_width > 0 and part.kind == TRIANGLES and not is_ground
            is_stroke = part.kind != TRIANGLES or (has_wires and style.wires_only)
            hit, _ = locate(job.camera, part, look.placement, fragments, scene.first_id[index], is_stroke)

            openness = to_floats(1.0)
            if len(style.openness) and (is_ground or not style.occlude_ground_only):
                openness = openness_at(style.openness, fragments, to_floats(-blend(hit.corners, hit.weights).z))
            shaded = shader(hit, look, job.lighting, openness)
            if has_wires:
                shaded = _with_wires(
                    shaded, hit, style.wire_color, style.wire_width, style.wires_only, job.camera.perspective
                )
            store_color(listed.floats, ADDED, first, own, shaded.added)
            if first + LANES > listed.counts[OPAQUE_COUNT]:
                store_color(listed.floats, THROUGH, first, own, shaded.through)


@inline
def _with_wires(shaded: Shaded, hit: Hit, color: Rgba, width: float, wires_only: bool, perspective: float) -> Shaded:
    share = (to_floats(1.0) if wires_only else wire_coverage(hit, width, perspective)) * color[3]
    return Shaded(mix(shaded.added, vec3(color[0], color[1], color[2]), share), shaded.through * (1.0 - share))


@inline
def average_block(listed: FragmentList, layer: int, first: int, samples: int) -> tuple[Shaded, int, int]:
    """The opaque block that starts at a layer and a fragment, and where the next block starts."""
    added, coverage = vec3(0.0, 0.0, 0.0), to_floats(0.0)
    while listed.layer_lanes[layer]:
        lanes = listed.layer_lanes[layer]
        seen, rows = mask_from_bits(lanes), listed.floats
        share = to_floats(bits_set(load_expanded(listed.ints[SAMPLES], first, seen))) * (1 / samples)
        red, green = load_expanded(rows[ADDED], first, seen), load_expanded(rows[ADDED + 1], first, seen)
        added += Vec3(red, green, load_expanded(rows[ADDED + 2], first, seen)) * share
        coverage += share
        layer, first = layer + 1, first + count_bits(lanes)
    return Shaded(added, grey(1.0 - coverage)), layer + 1, first
