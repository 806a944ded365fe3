"""What a ray hit, as the same `Hit` that the rasteriser hands to shading, and the rays that carry on from there."""

from typing import NamedTuple

from softcg.kernel.arithmetic import (
    any_lane,
    count_bits,
    first_of,
    lane,
    lane_bits,
    lane_index,
    maximum,
    minimum,
    sqrt,
    to_doubles,
    to_floats,
    to_ints,
    where,
)
from softcg.kernel.compiler import formula, inline
from softcg.kernel.lanes import Floats, Ints, Mask, Vec3
from softcg.kernel.memory import gather, gather_points, gather_rows, load
from softcg.kernel.spans import Record, doubles_in, ints_in
from softcg.kernel.vectors import (
    Triangle,
    blend,
    cross,
    dot,
    grey,
    largest,
    narrow,
    normalize,
    saturate,
    smallest,
    transform_point,
    vec3,
    widen,
)
from softcg.raytrace.rays import (
    DRAW,
    FROM_CAMERA,
    ID,
    IN_GLASS,
    LEAST_RANK,
    LIMIT,
    MEDIUM,
    MEDIUM_SHIFT,
    MOST_TURNS,
    PAST_GLASS,
    TO_BACKGROUND,
    Ray,
    append,
    fetch,
    has,
)
from softcg.raytrace.strokes import closest_approach
from softcg.raytrace.wavefront import FOR_GLASS, FOR_SURVIVAL, PENDING, Wavefront, random_for
from softcg.renderscene.tables import FROSTED, SOLID, TRIANGLES
from softcg.shading.bsdf import Bsdf, sample_frosting, sample_refraction, transmitted_albedo
from softcg.shading.film import LIT, add_color, add_plain
from softcg.shading.ibl import prefiltered_radiance
from softcg.shading.lights import ambient_light
from softcg.shading.material import Appearance
from softcg.shading.microfacet import around
from softcg.shading.surface import Hit, Normals, exact_hit, face_normal, terminator_offset, wire_coverage
from softcg.shading.volume import attenuation, ior_of_channel, only_channel

# A ray leaves from this far off its surface, as a share of the distance from the camera, or of the scene's reach if
# that is less. That clears faces which were meant to coincide but were rounded to float32 in their file.
CLEARANCE = 2e-6
ROUNDING = 1e-13  # of float64, over a few operations
# Rays of less throughput play Russian roulette: few survive, with more, so the mean stays right.
FAINT_RAY, FAINT_PATH = 0.01, 0.2


class SpawnPoints(NamedTuple):
    """Where rays leave a hit, in float64."""

    above: Vec3
    below: Vec3


@inline
def surface_hit(state: Wavefront, draw: int, ids: Ints, ray: Ray, footprint: float) -> tuple[Hit, Vec3]:
    """Also returns the point in float64. `footprint` scales the ray's cone."""
    scene = state.tracer.scene
    part = scene.parts[scene.draws[draw].part]
    face, vertices, corners = _corners(part, state.placements[draw].camera_from_model, ids - scene.first_id[draw])
    if part.kind == TRIANGLES:
        barycentrics, across, down = _on_triangle(corners, ray, footprint)
    else:
        along, _, _ = closest_approach(ray.origin, ray.direction, corners[0], corners[1])
        barycentrics, across, down = Vec3(1.0 - along, along, to_doubles(0.0)), vec3(0.0, 0.0, 0.0), vec3(0.0, 0.0, 0.0)
    return exact_hit(face, vertices, corners, barycentrics, (across, down), -ray.direction), blend(
        corners, barycentrics
    )


@formula
def _corners(
    part: Record, camera_from_model: Record, primitives: Ints
) -> tuple[Ints, tuple[Ints, Ints, Ints], Triangle]:
    first, second, third, face = gather_rows(ints_in(part.primitives), primitives)
    points = (gather_points(doubles_in(part.surface.vertices), each) for each in (first, second, third))
    a, b, c = (transform_point(camera_from_model, point) for point in points)
    return face, (first, second, third), (a, b, c)


@formula
def _on_triangle(corners: Triangle, ray: Ray, footprint: float) -> tuple[Vec3, Vec3, Vec3]:
    """The barycentrics, and their change along the axes of the ellipse that the ray cone cuts from the plane."""
    a, b, c = corners
    normal = cross(b - a, c - a)
    per_volume = 1.0 / dot(ray.direction, normal)
    to_second, to_third = cross(ray.direction, c - a) * -per_volume, cross(ray.direction, b - a) * per_volume

    def change(step: Vec3) -> Vec3:
        second, third = -dot(step, to_second), -dot(step, to_third)
        return Vec3(-second - third, second, third)

    zero = to_doubles(0.0)
    barycentrics = change(a - ray.origin) + Vec3(zero + 1.0, zero, zero)
    # The hit was found in float32, and where the triangle is edge-on the true one can be far outside it.
    inside = saturate(barycentrics) + Vec3(zero + 1e-9, zero, zero)
    barycentrics = where(
        smallest(barycentrics) > -1e-3, barycentrics, inside * (1.0 / (inside.x + inside.y + inside.z))
    )

    width = (ray.width + ray.spread * to_floats(dot(a - ray.origin, normal) * per_volume)) * footprint
    heading = narrow(normalize(ray.direction))
    level = cross(heading, narrow(normalize(normal)))
    level = where(
        dot(level, level) > 1e-8, normalize(level), around(heading, to_floats(1.0), to_floats(0.0), to_floats(0.0))
    )
    across, down = (narrow(change(widen(axis * width))) for axis in (level, cross(heading, level)))
    return barycentrics, across, down


@formula
def spawn_points(hit: Hit, point: Vec3, normals: Normals, placement: Record, reach: float) -> SpawnPoints:
    distance = sqrt(dot(point, point))
    off = widen(face_normal(hit)) * maximum(minimum(distance, reach) * CLEARANCE, distance * ROUNDING)
    return SpawnPoints(point + off + widen(terminator_offset(hit, normals, placement)), point - off)


class HitBatch(NamedTuple):
    """Rays that hit one draw. The lanes outside `own` are copies."""

    ray: Ray
    own: Mask
    draw: int
    ids: Ints
    t: Floats
    hit: Hit
    point: Vec3  # float64


class Bounce(NamedTuple):
    """How a new ray differs from its parent."""

    origin: Vec3
    direction: Vec3
    throughput: Vec3
    on_miss: Vec3
    flags: Ints
    bounces: Ints
    pdf: Floats


@inline
def next_batch(state: Wavefront, start: int, end: int) -> tuple[HitBatch, int]:
    """From a place in the sorted wave. Also returns the place after it."""
    wave, order, options = state.work.wave, state.work.order[0], state.options
    slots = where(lane_index() < end - start, load(order, start), order[start])
    draws = gather(wave.ints[DRAW], slots)
    draw = int(lane(draws, 0))
    own = (lane_index() < end - start) & (draws == draw)
    slots = where(own, slots, order[start])
    ray, ids = fetch(wave, slots, wave.ints.shape[1]), gather(wave.ints[ID], slots)
    hit, point = surface_hit(state, draw, ids, ray, state.lens.footprint)

    scene = state.tracer.scene
    is_ground = scene.first_id[draw] >= scene.first_ground_id
    if options.wire_width > 0 and scene.parts[scene.draws[draw].part].kind == TRIANGLES and not is_ground:
        color, seen = options.wire_color, own & has(ray.flags, FROM_CAMERA)
        share = where(seen, wire_coverage(hit, options.wire_width / state.lens.footprint, 0.0) * color[3], 0.0)
        inked = ray.throughput * share
        add_plain(state.work.sums, ray.pixel, inked * vec3(color[0], color[1], color[2]), largest(inked), seen)
        ray = _weighted(ray, ray.throughput - inked)
    t = gather(wave.doubles[LIMIT], slots)
    waiting, media = has(ray.flags, IN_GLASS), ray.flags >> MEDIUM_SHIFT
    while any_lane(waiting):
        medium = first_of(media, waiting)
        passed = attenuation(scene.materials[scene.draws[medium].material], to_floats(t - ray.after))
        ray = _weighted(ray, where(waiting & (media == medium), ray.throughput * passed, ray.throughput))
        waiting &= media != medium
    return HitBatch(ray, own, draw, ids, t, hit, point), start + count_bits(lane_bits(own))


@inline
def show_as_it_is(state: Wavefront, batch: HitBatch, color: Vec3, transmittance: Vec3) -> None:
    """`color` is premultiplied. In a mirror it is light like any other."""
    ray, is_direct, alpha = batch.ray, has(batch.ray.flags, FROM_CAMERA), 1.0 - largest(transmittance)
    add_plain(
        state.work.sums, ray.pixel, ray.throughput * color, largest(ray.throughput) * alpha, batch.own & is_direct
    )
    add_color(state.work.sums, LIT, ray.pixel, ray.throughput * color, batch.own & ~is_direct)
    carry_on(state, batch, transmittance, 0)


@inline
def carry_on(state: Wavefront, batch: HitBatch, transmittance: Vec3, flags: int) -> None:
    """Let a share of each ray pass straight through its surface."""
    throughput = transmittance * batch.ray.throughput
    wanted = batch.own & (largest(throughput) > 1e-4)
    if any_lane(wanted):
        # What the camera sees through layers should have no noise.
        gain = where(has(batch.ray.flags, FROM_CAMERA), 1.0, _russian_roulette(state, batch.ray, throughput))
        counts, ray = state.work.counts, _continued(batch, transmittance * gain, flags)
        counts[PENDING] = append(state.work.pending, counts[PENDING], ray, wanted & (gain > 0.0))


@inline
def spawn(state: Wavefront, batch: HitBatch, new: Bounce, wanted: Mask) -> None:
    counts, gain = state.work.counts, _russian_roulette(state, batch.ray, new.throughput)
    wanted &= batch.own & (gain > 0.0) & (batch.ray.turns < MOST_TURNS) & (dot(new.direction, new.direction) > 0.5)
    if any_lane(wanted):
        counts[PENDING] = append(state.work.pending, counts[PENDING], _turned(batch, new, gain), wanted)


@inline
def _russian_roulette(state: Wavefront, parent: Ray, throughput: Vec3) -> Floats:
    """What a new ray's throughput is multiplied by: 0 if it ends here (Arvo and Kirk, 1990)."""
    faint = FAINT_PATH if state.options.bounces >= 0 else FAINT_RAY
    chance = minimum(maximum(largest(throughput), 0.0) * (1 / faint), 1.0)
    return where(random_for(state, parent, FOR_SURVIVAL, parent.sample)[0] < chance, 1.0 / chance, 0.0)


@inline
def transmit(
    state: Wavefront, batch: HitBatch, look: Appearance, bsdf: Bsdf, color: Vec3, alpha: Floats, start: SpawnPoints
) -> Vec3:
    """Send on what a surface lets through. Returns the throughput with which the surface itself is then shaded."""
    ray, material, throughput = batch.ray, look.material, batch.ray.throughput * alpha
    if material.transmission == 0:
        carry_on(state, batch, grey(1.0 - alpha), 0)
        return throughput
    passing = transmitted_albedo(bsdf) * alpha
    black, flags = vec3(0.0, 0.0, 0.0), (ray.flags & ~FROM_CAMERA) | PAST_GLASS
    random = random_for(state, ray, FOR_GLASS, ray.sample)
    if material.refraction != SOLID:
        # Shadow rays go straight through a sheet, so the rays that they are weighed against must too.
        scattered = black
        if material.refraction == FROSTED:
            scattered = where((ray.pdf == 0.0) & (ray.turns < MOST_TURNS), passing, black)
            _send(state, batch, start.below, sample_frosting(bsdf, material, random), ray.throughput * scattered, flags)
        carry_on(state, batch, grey(1.0 - alpha) + (passing - scattered), PAST_GLASS)
        return throughput

    carry_on(state, batch, grey(1.0 - alpha) + where(ray.turns < MOST_TURNS, black, passing), 0)
    # Rays count their way in and out of glass, because real meshes cannot be trusted to say which side is which.
    inside = has(ray.flags, IN_GLASS)
    beyond = where(inside, flags & ~MEDIUM, flags | (IN_GLASS | batch.draw << MEDIUM_SHIFT))
    for channel in range(3 if material.dispersion > 0 else 1):
        # Dispersion splits a ray into its channels. One that was split before has nothing in the other two.
        own = only_channel(material, channel) * throughput
        glass = sample_refraction(bsdf, material, ior_of_channel(material, channel), color, inside, random)
        _send(state, batch, start.below, glass.direction, own * glass.transmitted, beyond)
        _send(state, batch, start.above, glass.reflection, own * glass.fresnel, flags & ~TO_BACKGROUND)
    return where(inside, black, throughput)


@inline
def _send(state: Wavefront, batch: HitBatch, origin: Vec3, direction: Vec3, throughput: Vec3, flags: Ints) -> None:
    """A ray from glass. No shadow ray can find what it does."""
    environment, sky = state.lighting.environment[0], ambient_light(state.lighting)
    if environment.texels.length:
        sky += prefiltered_radiance(environment, direction, to_floats(0.0))
    spawn(state, batch, Bounce(origin, direction, throughput, sky, flags, batch.ray.bounces, to_floats(0.0)), batch.own)


@formula
def _weighted(ray: Ray, throughput: Vec3) -> Ray:
    return ray._replace(throughput=throughput)


@formula
def _continued(batch: HitBatch, transmittance: Vec3, flags: int) -> Ray:
    ray = batch.ray
    return ray._replace(
        after=batch.t,
        after_rank=~batch.ids,
        flags=ray.flags | flags,
        steps=ray.steps + 1,
        throughput=ray.throughput * transmittance,
    )


@formula
def _turned(batch: HitBatch, new: Bounce, gain: Floats) -> Ray:
    ray = batch.ray
    return ray._replace(
        origin=new.origin,
        direction=widen(new.direction),
        after=to_doubles(0.0),
        end=to_doubles(float("inf")),
        after_rank=to_ints(LEAST_RANK),
        flags=new.flags,
        bounces=new.bounces,
        steps=ray.steps + 1,
        turns=ray.turns + 1,
        throughput=new.throughput * gain,
        on_miss=new.on_miss,
        width=ray.width + ray.spread * to_floats(batch.t),
        spread=ray.spread / to_floats(sqrt(dot(ray.direction, ray.direction))),
        pdf=new.pdf,
    )
