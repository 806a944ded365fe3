"""Shade: run a shader once over each of a tile's fragments, sixteen of one draw at a time."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.images.colors import Rgba
from softcg.kernel.arithmetic import (
    all_alike,
    any_lane,
    clamp,
    lane,
    lane_bits,
    lane_index,
    lowest_bit,
    minimum,
    mix,
    to_floats,
    to_ints,
    where,
)
from softcg.kernel.compiler import UNLINKED, call_linked, formula, inline, kernel
from softcg.kernel.lanes import LANES, Floats
from softcg.kernel.memory import gather_pairs, load_vector, prefetch, store_vector
from softcg.kernel.spans import Record, floats_in, ints_in
from softcg.kernel.vectors import vec3
from softcg.raster.interpolate import (
    FragmentBatch,
    InterpolatePass,
    TrianglePlanes,
    interpolate,
    interpolate_planes,
    least_precise_depth,
    set_up_planes,
)
from softcg.raster.tiles import COUNTING, RECORDING, TileJob
from softcg.raster.visibility_buffer import (
    COUNT,
    ID,
    NEEDS_GENERAL_SHADER,
    OPAQUE_COUNT,
    PREMULTIPLIED,
    TRANSMITTANCE,
    FragmentList,
    X,
    Y,
    load_fragments,
)
from softcg.renderscene.tables import BLENDED, COLOR, EVERYTHING, NO_MAPS, PER_VERTEX, TRIANGLES
from softcg.shading.film import AS_IS, Shaded, ShadingSample, expose
from softcg.shading.lights import UNLIT, Lighting, ShaderKey
from softcg.shading.material import Appearance, appearance, base_color, sample_maps
from softcg.shading.shaders import SurfaceShader
from softcg.shading.shadow_catcher import shade_ground
from softcg.shading.surface import Hit, wire_coverage
from softcg.shading.view import draw_holding

UNCACHED = 20_000  # triangles


def shader_loop(shader: SurfaceShader, variant: ShaderKey | None = None) -> Callable[[TileJob, int, int, int], None]:
    """See `shader_kernel` and `variant_for`. The kernel shades a range of a tile's fragments."""
    is_ground = shader is shade_ground
    model, features, shadows = variant or ShaderKey(0)

    def shade_generally(job: TileJob, tile: int, start: int, end: int) -> None:
        shade_fragments(
            job,
            start,
            end,
            is_ground,
            _shade_any_batch,
            shader,
            ShaderKey(job.shading.lighting.key.model, EVERYTHING, True),
        )

    def shade_variant(job: TileJob, tile: int, start: int, end: int) -> None:
        shade_fragments(job, start, end, False, _shade_plain_batch, shader, ShaderKey(model, features, shadows))

    return shade_generally if variant is None else shade_variant


class _Run(NamedTuple):
    """What the batches of one draw have in common."""

    draw: InterpolatePass
    look: Appearance
    lighting: Lighting
    is_ground: bool
    end: int


@inline
def shade_fragments(
    job: TileJob, start: int, end: int, is_ground: bool, shade_batch: Any, shader: Any, key: ShaderKey
) -> None:
    """Over the ground's fragments, or over all the others. A batch is up to sixteen fragments of one draw."""
    scene, shading, listed = job.scene, job.shading, job.fragments
    given = shading.lighting
    lighting = Lighting(
        key, given.lights, given.shadow_maps, given.environment, given.orthographic, given.traced[:0], given.uniforms
    )
    first = start
    while first < end:
        index = draw_holding(scene.first_id, listed.ints[ID, first])
        first_id, end_id = scene.first_id[index], scene.first_id[index + 1]
        part = scene.parts[scene.draws[index].part]
        look = appearance(scene, job.placements, index, shading.anisotropy, job.map_samples, key.features)
        is_stroke = part.kind != TRIANGLES or (shading.wire_width > 0 and shading.wires_only and not is_ground)
        least_depth = least_precise_depth(job.camera, look.placement)
        draw = InterpolatePass(job.camera, part, look.placement, first_id, is_stroke, least_depth)
        run = _Run(draw, look, lighting, is_ground, end)
        _fetch_ahead(part, first_id, listed.ints[ID], first, end)
        while first < end and first_id <= listed.ints[ID, first] < end_id:
            batch = load_fragments(listed, first)
            count = min(lowest_bit(~lane_bits((batch.ids >= first_id) & (batch.ids < end_id))), end - first)
            if count < LANES:  # the others become copies, and their results are written over by the next draw
                batch = where(lane_index() < count, batch, _first_lane(batch))
            is_wanted = (first_id >= scene.first_ground_id) == is_ground
            first += shade_batch(job, run, batch, first, count, shader) if is_wanted else count


@formula
def _first_lane(batch: FragmentBatch) -> FragmentBatch:
    return FragmentBatch(to_ints(lane(batch.ids, 0)), to_floats(lane(batch.x, 0)), to_floats(lane(batch.y, 0)))


@inline
def _shade_any_batch(job: TileJob, run: _Run, batch: FragmentBatch, first: int, count: int, shader: Any) -> int:
    """Returns how many fragments it has shaded."""
    shading, hit = job.shading, interpolate(run.draw, batch, job.exactly)
    shaded = _shade(job, run, batch, hit, shader)
    if shading.wire_width > 0 and run.draw.part.kind == TRIANGLES and not run.is_ground:
        shaded = _with_wires(
            shaded, hit, shading.wire_color, shading.wire_width, shading.wires_only, job.camera.perspective
        )
    _keep(job.fragments, first, shaded)
    return count


@inline
def _shade_plain_batch(job: TileJob, run: _Run, batch: FragmentBatch, first: int, count: int, shader: Any) -> int:
    """There are two copies of the shader. The second goes on for as long as one triangle fills its batches."""
    look = run.look
    if look.material.features > look.features or (look.features > NO_MAPS and look.surface.has_far_uvs):
        _hand_to_general_shader(job, first, count)
        return count
    if not all_alike(batch.ids):
        _shade_planes(job, run, set_up_planes(run.draw, batch, False), batch, first, count, shader, False)
        return count
    planes, start, own_id = set_up_planes(run.draw, batch, True), first, lane(batch.ids, 0)
    while True:
        _shade_planes(job, run, planes, batch, first, count, shader, True)
        first += count
        batch = load_fragments(job.fragments, first)
        if count < LANES or first + LANES > run.end or any_lane(batch.ids != own_id):
            return first - start


@inline
def _shade_planes(
    job: TileJob,
    run: _Run,
    planes: TrianglePlanes,
    batch: FragmentBatch,
    first: int,
    count: int,
    shader: Any,
    alike: bool,
) -> None:
    hit, is_precise = interpolate_planes(run.draw, planes, batch, alike)
    if is_precise:
        _keep(job.fragments, first, _shade(job, run, batch, hit, shader))
    else:
        _hand_to_general_shader(job, first, count)


@inline
def _hand_to_general_shader(job: TileJob, first: int, count: int) -> None:
    if job.general_shader != UNLINKED:
        call_linked(job.general_shader, job, 0, first, first + count)
    else:
        job.fragments.counts[NEEDS_GENERAL_SHADER] = 1


@inline
def _shade(job: TileJob, run: _Run, batch: FragmentBatch, hit: Hit, shader: Any) -> Shaded:
    shading, ambient_occlusion = job.shading, to_floats(1.0)
    if len(shading.ambient_occlusion) and (run.is_ground or not shading.occlude_ground_only):
        ambient_occlusion = _ambient_occlusion_at(shading.ambient_occlusion, batch, -hit.position.z)
    sample = shader(hit, run.look, run.lighting, ambient_occlusion)
    return expose(shading.film, sample, run.look.material.alpha_mode == BLENDED)


@inline
def _keep(listed: FragmentList, first: int, shaded: Shaded) -> None:
    store_vector(listed.floats, PREMULTIPLIED, first, shaded.premultiplied)
    if first >= listed.counts[OPAQUE_COUNT]:
        store_vector(listed.floats, TRANSMITTANCE, first, shaded.transmittance)


@inline
def _fetch_ahead(part: Record, first_id: int, ids: NDArray[np.int32], start: int, end: int) -> None:
    """A large mesh is not in the cache. In this tight loop its misses overlap, where in a shader they would queue."""
    if part.count < UNCACHED or ids[start] == ids[min(start + LANES - 1, end - 1)]:
        return
    primitives, normals = ints_in(part.primitives), floats_in(part.surface.normals.rows)
    for fragment in range(start, end, 2):
        if not 0 <= ids[fragment] - first_id < part.count:
            break
        prefetch(primitives, 4 * (ids[fragment] - first_id))
    for fragment in range(start, end, 2):
        row = ids[fragment] - first_id
        if not 0 <= row < part.count:
            break
        for corner in range(3):
            vertex = primitives[4 * row + corner]
            prefetch(floats_in(part.surface.offsets), 4 * vertex)
            prefetch(normals, 4 * (vertex if part.surface.normals.rate == PER_VERTEX else 3 * primitives[4 * row + 3]))


@inline
def _with_wires(shaded: Shaded, hit: Hit, color: Rgba, width: float, wires_only: bool, perspective: float) -> Shaded:
    share = (to_floats(1.0) if wires_only else wire_coverage(hit, width, perspective)) * color[3]
    return Shaded(
        mix(shaded.premultiplied, vec3(color[0], color[1], color[2]), share), shaded.transmittance * (1.0 - share)
    )


@inline
def _ambient_occlusion_at(picture: NDArray[np.float32], fragments: FragmentBatch, depth: Floats) -> Floats:
    """At an edge the pixel's centre may show another surface, so take the neighbour that is nearest in depth."""
    height, width, _ = picture.shape
    x, y = to_ints(fragments.x + 0.5), to_ints(fragments.y + 0.5)
    best, least_gap = to_floats(1.0), abs(depth) * 0.05
    for across, down in ((0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)):
        pixel = clamp(y + down, 0, height - 1) * width + clamp(x + across, 0, width - 1)
        ambient_occlusion, its_depth = gather_pairs(picture, pixel)
        best = where(abs(its_depth - depth) < least_gap, ambient_occlusion, best)
        least_gap = minimum(abs(its_depth - depth), least_gap)
        least_gap = where(least_gap > abs(depth) * 1e-5, least_gap, 0.0)  # the same point, but for rounding
        if not any_lane(least_gap > 0.0):
            break
    return best


@kernel
def exchange_fragments(job: TileJob, tile: int, _start: int, _end: int) -> None:
    """Stands in for a Python shader. A tile lists the same fragments in each step, so their order matches them up."""
    exchange, listed = job.shading.exchange, job.fragments
    count, start = listed.counts[COUNT], exchange.starts[tile]
    if exchange.step == COUNTING:
        exchange.starts[tile] = count
    elif exchange.step == RECORDING:
        for index in range(count):
            exchange.ids[start + index] = listed.ints[ID, index]
            exchange.places[0, start + index] = listed.floats[X, index]
            exchange.places[1, start + index] = listed.floats[Y, index]
    else:
        shade_fragments(job, 0, count, False, _shade_any_batch, _white, ShaderKey(UNLIT, EVERYTHING, False))
        for first in range(0, count, LANES):
            color = load_vector(listed.floats, PREMULTIPLIED, first) * load_vector(exchange.colors, 0, start + first)
            store_vector(listed.floats, PREMULTIPLIED, first, color)


@inline
def _white(hit: Hit, look: Appearance, lighting: Lighting, ambient_occlusion: Floats) -> ShadingSample:
    """The material still says how much of a blended surface there is."""
    alpha = to_floats(1.0)
    if look.material.alpha_mode == BLENDED:
        sample_maps(hit, look, COLOR)
        alpha = base_color(hit, look)[1]
    return ShadingSample(vec3(1.0, 1.0, 1.0), alpha, vec3(0.0, 0.0, 0.0), AS_IS)
