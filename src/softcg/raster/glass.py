"""Glass in a tile: the kernel between the list of fragments and the shader, in the passes of `refraction.py`.

At each sample, only the nearest glass refracts. It takes what is behind it from a picture, so the fragments behind it
give up that sample. For that picture it is the other way round: the nearest glass gives it up, with all that is in
front, and so does its own far face. What is left is composited as in any frame.
"""

import numpy as np
from numpy.typing import NDArray

from softcg.kernel.arithmetic import (
    any_lane,
    floats_from_bits,
    floor,
    fma,
    lane,
    lane_bits,
    lane_index,
    lowest_bit,
    maximum,
    to_floats,
    to_ints,
    where,
)
from softcg.kernel.compiler import Link, call_linked, inline, kernel
from softcg.kernel.lanes import LANES, Floats, Mask
from softcg.kernel.memory import gather, load, load_vector, store, store_vector, store_where
from softcg.kernel.vectors import dot, grey, saturate, vec3
from softcg.raster.bin import TILE, tile_corner
from softcg.raster.glass_rays import trace_refraction
from softcg.raster.interpolate import FragmentBatch, InterpolatePass, interpolate, least_precise_depth, next_draw
from softcg.raster.rasterize import slot_of
from softcg.raster.screen_rays import (
    ADDED,
    COVERAGE,
    DEPTH,
    ENTRY,
    EXIT,
    FACTS,
    OWNER,
    THROUGH,
    Behind,
    Place,
    look_up,
)
from softcg.raster.tiles import BEHIND_GLASS, FINDING_FACES, THROUGH_GLASS, TileJob, depth_of
from softcg.raster.visibility_buffer import (
    COUNT,
    ID,
    KEY,
    NEXT,
    OPAQUE_COUNT,
    ORDER,
    PREMULTIPLIED,
    REVERSED_Z,
    SAMPLES,
    SLOPE_X,
    SLOPE_Y,
    TRANSMITTANCE,
    FragmentList,
    X,
    Y,
    load_fragments,
    pixel_of,
)
from softcg.renderscene import tables
from softcg.shading.film import Shaded
from softcg.shading.material import appearance, base_color, sample_maps
from softcg.shading.surface import Hit, Normals, corner_normals
from softcg.shading.view import SAMPLE_BITS, draw_holding
from softcg.shading.volume import (
    attenuation_at_face,
)

# Until `composite` wants them, two rows of the list hold each fragment's slot in the tile's buffers, and its glass:
# the instance of a solid, -1 for a frosted sheet, or 0. A third says what the fragment is to that glass.
SLOT, GLASS, ROLE = NEXT, ORDER, KEY
NO_ROLE, NEAR_FACE, FAR_FACE = range(3)


@kernel
def refract_tile(job: TileJob, tile: int, pattern: NDArray[np.int32], shade: Link) -> None:
    """Does in each step what the shader alone does in other frames."""
    listed, step = job.fragments, job.shading.glass.step
    left, top = tile_corner(job.bins.tiles_across, tile)
    if step == BEHIND_GLASS:
        _write_depths(job, len(pattern), left, top)
    if listed.counts[COUNT] == listed.counts[OPAQUE_COUNT]:
        if step != FINDING_FACES:
            call_linked(shade, job, tile, 0, listed.counts[COUNT])
        return

    _label(job, len(pattern), left, top)
    _peel(job, pattern, NEAR_FACE)
    if step != THROUGH_GLASS:
        _peel(job, pattern, FAR_FACE)
    if step == BEHIND_GLASS:
        _write_blended_depths(job)
    if step != FINDING_FACES:
        call_linked(shade, job, tile, 0, listed.counts[COUNT])

    for first in range(listed.counts[OPAQUE_COUNT], listed.counts[COUNT], LANES):
        waiting = (lane_index() < listed.counts[COUNT] - first) & (load(listed.ints[GLASS], first) != 0)
        has_role, is_kept = load(listed.floats[ROLE], first) > 0.0, load(listed.ints[SAMPLES], first) != 0
        waiting &= has_role if step == FINDING_FACES else is_kept
        while any_lane(waiting):
            index, own, fragments = next_draw(job.scene, load_fragments(listed, first), waiting)
            waiting &= ~own
            _visit(job, index, fragments, first, own)
    if step == FINDING_FACES:
        listed.counts[COUNT] = 0  # nothing is left to composite


@inline
def _label(job: TileJob, samples: int, left: int, top: int) -> None:
    scene, listed, first_id, end_id, glass = job.scene, job.fragments, 0, 0, 0
    for first in range(0, listed.counts[COUNT], LANES):
        x, y = pixel_of(load(listed.floats[X], first)), pixel_of(load(listed.floats[Y], first))
        store(listed.ints[SLOT], first, slot_of(x - left, y - top, samples, 0))
        store(listed.floats[ROLE], first, 0.0)
    for fragment in range(listed.counts[OPAQUE_COUNT], listed.counts[COUNT]):
        if not first_id <= listed.ints[ID, fragment] < end_id:
            index = draw_holding(scene.first_id, listed.ints[ID, fragment])
            first_id, end_id = scene.first_id[index], scene.first_id[index + 1]
            kind = scene.materials[scene.draws[index].material].refraction
            glass = scene.draws[index].instance if kind == tables.SOLID else -1 if kind == tables.FROSTED else 0
        listed.ints[GLASS, fragment] = glass


@inline
def _peel(job: TileJob, pattern: NDArray[np.int32], role: int) -> None:
    """Find each sample's nearest glass, or after that the next face of the same solid; and take samples away.

    The tile's depth buffer is done with, and serves for the search. Its ids become those of GLASS.
    """
    listed, nearest, owners = job.fragments, job.buffers.reversed_z, job.buffers.ids
    is_last_step, start = job.shading.glass.step == THROUGH_GLASS, listed.counts[OPAQUE_COUNT]
    for at in range(0, TILE * TILE * len(pattern), LANES):
        store(nearest, at, -np.inf)
    for sample in range(len(pattern)):
        dx, dy, bit = pattern[sample, 0] / (1 << SAMPLE_BITS), pattern[sample, 1] / (1 << SAMPLE_BITS), 1 << sample
        for fragment in range(start, listed.counts[COUNT]):
            glass, slot = listed.ints[GLASS, fragment], listed.ints[SLOT, fragment] + sample * LANES
            counts = glass != 0 if role == NEAR_FACE else glass > 0 and glass == owners[slot]
            if (
                counts
                and listed.ints[SAMPLES, fragment] & bit
                and _reversed_z(listed, fragment, dx, dy) > nearest[slot]
            ):
                nearest[slot], owners[slot] = _reversed_z(listed, fragment, dx, dy), glass
        for fragment in range(0 if is_last_step else start, listed.counts[COUNT]):
            front = nearest[listed.ints[SLOT, fragment] + sample * LANES]
            if front == -np.inf or not listed.ints[SAMPLES, fragment] & bit:
                continue
            own = _reversed_z(listed, fragment, dx, dy) if fragment >= start else np.float32(-np.inf)
            is_face = own == front and listed.ints[GLASS, fragment] != 0
            if is_face:
                listed.floats[ROLE, fragment] = role
            if own < front if is_last_step else own >= front if role == NEAR_FACE else is_face:
                listed.ints[SAMPLES, fragment] &= ~bit


@inline
def _reversed_z(listed: FragmentList, fragment: int, dx: float, dy: float) -> np.float32:
    floats = listed.floats
    return np.float32(floats[REVERSED_Z, fragment] + (floats[SLOPE_X, fragment] * dx + floats[SLOPE_Y, fragment] * dy))


@inline
def _write_depths(job: TileJob, samples: int, left: int, top: int) -> None:
    """Of each pixel's nearest opaque sample."""
    view, texels = job.camera, job.shading.glass.texels[0]
    for row in range(top, min(top + TILE, view.height)):
        for column in range(left, min(left + TILE, view.width), LANES):
            nearest = to_floats(-np.inf)
            for sample in range(samples):
                slots = slot_of(lane_index() + (column - left), to_ints(row - top), samples, sample)
                nearest = maximum(gather(job.buffers.reversed_z, slots), nearest)
            at, seen = row * view.width + column, (nearest > -np.inf) & (lane_index() < view.width - column)
            store_where(texels, COVERAGE * view.width * view.height + at, seen, (to_floats(1.0),))
            store_where(texels, DEPTH * view.width * view.height + at, seen, (depth_of(view, nearest),))


@inline
def _write_blended_depths(job: TileJob) -> None:
    """Where nothing is opaque, a blended surface gives the pixel a depth."""
    listed, view, texels = job.fragments, job.camera, job.shading.glass.texels[0]
    for fragment in range(listed.counts[OPAQUE_COUNT], listed.counts[COUNT]):
        x, y = int(listed.floats[X, fragment] + 0.5), int(listed.floats[Y, fragment] + 0.5)
        if listed.ints[SAMPLES, fragment] and x < view.width and y < view.height:
            at, pixels = y * view.width + x, view.width * view.height
            if not texels[COVERAGE * pixels + at]:
                texels[COVERAGE * pixels + at] = 1
                texels[DEPTH * pixels + at] = lane(depth_of(view, to_floats(listed.floats[REVERSED_Z, fragment])), 0)


@inline
def _visit(job: TileJob, index: int, fragments: FragmentBatch, first: int, own: Mask) -> None:
    """Up to sixteen fragments of one draw of glass."""
    scene, listed, step = job.scene, job.fragments, job.shading.glass.step
    look = appearance(scene, job.placements, index, job.shading.anisotropy, job.map_samples)
    if step == BEHIND_GLASS and look.material.per_attenuation_distance == 0:
        return
    part, least_depth = scene.parts[scene.draws[index].part], least_precise_depth(job.camera, look.placement)
    draw = InterpolatePass(job.camera, part, look.placement, scene.first_id[index], False, least_depth)
    hit = interpolate(draw, fragments, job.exactly)
    normals, roles = corner_normals(hit, look.surface, look.placement, False), load(listed.floats[ROLE], first)
    if step == FINDING_FACES:
        _write_faces(job, look.draw.instance, fragments, hit, normals, roles, own)
        return

    sample_maps(hit, look, tables.THICKNESS)
    color, alpha = base_color(hit, look)
    before = Shaded(load_vector(listed.floats, PREMULTIPLIED, first), load_vector(listed.floats, TRANSMITTANCE, first))
    # The shader has let both straight through: what the glass transmits, and what passes where there is none.
    entering = saturate(before.transmittance - grey(1.0 - alpha))
    passing = before.transmittance - entering
    after = Shaded(before.premultiplied, fma(entering, attenuation_at_face(hit, look), passing))
    is_nearest = own & (roles > 0.0)
    if step == THROUGH_GLASS and any_lane(is_nearest):
        glass = job.shading.glass
        texels = glass.texels[len(glass.texels) - 1 if len(job.targets.radiance) else 0]
        behind = Behind(job.camera, texels, glass.levels, glass.nearest, glass.farthest)
        seen = trace_refraction(
            job, behind, hit, look, normals, color, where(is_nearest, entering, vec3(0.0, 0.0, 0.0))
        )
        here = Place(floor(fragments.x + 0.5), floor(fragments.y + 0.5), to_floats(0.0))
        added = fma(look_up(behind, here, ADDED, 3), passing, seen.premultiplied) + before.premultiplied
        through = fma(look_up(behind, here, THROUGH, 3), passing, seen.transmittance)
        after = where(is_nearest, Shaded(added, through), after)
    after = where(own, after, before)
    store_vector(listed.floats, PREMULTIPLIED, first, after.premultiplied)
    store_vector(listed.floats, TRANSMITTANCE, first, after.transmittance)


@inline
def _write_faces(
    job: TileJob, owner: int, fragments: FragmentBatch, hit: Hit, normals: Normals, roles: Floats, own: Mask
) -> None:
    view, faces = job.camera, job.shading.glass.faces
    x, y = pixel_of(fragments.x), pixel_of(fragments.y)
    outward = where(roles > float(NEAR_FACE), -normals.smooth, normals.smooth)
    plane = outward.x, outward.y, outward.z, dot(outward, hit.position)
    a, b, c = normals.at_corners
    is_curved = to_floats(to_ints(dot(b - a, b - a) + dot(c - a, c - a) > 1e-8))
    waiting = lane_bits(own & (x < view.width) & (y < view.height))
    while waiting:
        which = lowest_bit(waiting)
        waiting &= waiting - 1
        pixel, face = lane(y, which) * view.width + lane(x, which), ENTRY if lane(roles, which) == NEAR_FACE else EXIT
        for column in range(4):
            faces[pixel, face, column] = lane(plane[column], which)
        faces[pixel, FACTS, face] = lane(is_curved, which)
        faces[pixel, FACTS, OWNER] = lane(floats_from_bits(to_ints(owner)), 0)
