"""Path tracing (Kajiya, 1986): light is followed from surface to surface, by one sample of the BSDF at each.

The sky and emissive surfaces can be found both by that sample and by next-event estimation. Multiple importance
sampling (MIS) weighs the two, so that neither small lights nor sharp reflections are noisy. A pdf is for each unit of
solid angle.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.arguments import derived
from softcg.kernel.arithmetic import any_lane, first_of, minimum, sqrt, to_doubles, to_floats, to_ints, where
from softcg.kernel.compiler import formula, inline, kernel
from softcg.kernel.lanes import Floats, Ints, Mask, Vec3
from softcg.kernel.memory import gather, gather_points
from softcg.kernel.spans import Record, ints_in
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
    spread,
    transform_direction,
    vec3,
    widen,
)
from softcg.raytrace.hits import Bounce, HitBatch, next_batch, show_as_it_is, spawn, spawn_points, surface_hit, transmit
from softcg.raytrace.rays import MEDIUM, Ray, new_shadow_ray
from softcg.raytrace.shadow_rays import TO_AREA, shadow_ray, trace_lamps
from softcg.raytrace.wavefront import (
    FOR_CHOICES,
    FOR_EMITTER,
    FOR_LOBE,
    FOR_SKY,
    AreaLights,
    Wavefront,
    look_of,
    random_for,
)
from softcg.renderscene.tables import BACK, COLOR, EMISSIVE, LAST_MAP, OPAQUE, TRIANGLES, DrawList
from softcg.scene.environment import STUDIO, Environment
from softcg.shading.bsdf import Bsdf, bsdf_at, bsdf_eval, bsdf_pdf, bsdf_sample
from softcg.shading.film import LIT, add_color
from softcg.shading.ibl import PrefilteredEnvironment, octahedral, packed_environment, prefiltered_radiance
from softcg.shading.lights import DIRECTIONAL, POSITIONAL, ambient_light, arriving
from softcg.shading.material import Appearance, base_color, emission, sample_maps
from softcg.shading.microfacet import Pair
from softcg.shading.panoramas import octahedral_directions
from softcg.shading.pcss import Receiver
from softcg.shading.surface import corner_normals
from softcg.shading.view import corners_of, sides_drawn

WIDELY_SCATTERED = 4.0  # a pdf
GLINT_BLUR = 0.7  # radians


class LightSample(NamedTuple):
    direction: Vec3
    length: Floats
    radiance: Vec3
    pdf: Floats


def area_lights_of(scene: DrawList, placements: NDArray[Any], environment: Environment | None) -> AreaLights:
    """Each texel of the sky, and each triangle, is chosen as often as it is bright."""
    area_lights = AreaLights()
    if environment is not None:
        sky = packed_environment(environment).prefiltered
        area_lights = AreaLights(derived(environment.panorama or STUDIO, _sky_cdf, lambda: _sky_cdf(sky)))
    strengths = np.where(scene.materials["unlit"], 0, scene.materials["emissive"].max(axis=1))[scene.draws["material"]]
    draws = np.flatnonzero((strengths > 0) & (scene.parts["kind"][scene.draws["part"]] == TRIANGLES))
    ids, corners = corners_of(scene, placements, draws)
    owners = np.repeat(draws, np.diff(scene.first_id)[draws]).astype(np.int32)
    with np.errstate(invalid="ignore", over="ignore"):
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        powers = np.nan_to_num(np.linalg.norm(normals, axis=1) / 2 * strengths[owners], posinf=0)
    if not powers.any():
        return area_lights
    return AreaLights(area_lights.sky_cdf, _cdf(powers), ids, owners, corners, 1 / float(powers.sum()))


def _sky_cdf(sky: PrefilteredEnvironment) -> NDArray[np.float64]:
    """For each texel of the sharpest level, in which bilinear filtering mixes an eighth of each neighbour."""
    side = int(sky.levels[0, 1])
    light = sky.texels[: (side + 2) ** 2].max(axis=1).reshape(side + 2, side + 2).astype(np.float64)
    for _ in range(2):
        light = (0.75 * light[1:-1] + 0.125 * (light[:-2] + light[2:])).T
    return _cdf(np.ravel((light + 1e-20) * octahedral_directions(side)[1]))


def _cdf(weights: NDArray[np.float64]) -> NDArray[np.float64]:
    running = np.concatenate([[0], np.cumsum(weights)])
    return np.asarray(running / running[-1])


@inline
def _invert_cdf(cdf: NDArray[np.float64], first: Ints, count: int, stride: int, number: Floats) -> tuple[Ints, Floats]:
    """Of `count` steps from `first`: the one that a random number falls in, and how far in, which is random again."""
    start, step = gather(cdf, first), to_ints(0)
    wanted = start + (gather(cdf, first + count * stride) - start) * to_doubles(number)
    while count > 1:
        middle = step + (count >> 1)
        step = where(gather(cdf, first + middle * stride) <= wanted, middle, step)
        count -= count >> 1
    below, above = gather(cdf, first + step * stride), gather(cdf, first + (step + 1) * stride)
    return step, minimum(to_floats((wanted - below) / (above - below)), 0.9999999)


@inline
def sample_sky(state: Wavefront, random: Pair) -> LightSample:
    """One number chooses the row and the other the column, so that evenly spread pairs spread evenly over the sky."""
    environment, cdf = state.lighting.environment[0], state.area_lights.sky_cdf
    side = int(ints_in(environment.levels)[1])
    row, down = _invert_cdf(cdf, to_ints(0), side, side, random[0])
    column, across = _invert_cdf(cdf, row * side, side, 1, random[1])
    direction = _sky_direction(environment, to_floats(column) + across, to_floats(row) + down)
    radiance = prefiltered_radiance(environment, direction, to_floats(0.0))
    return LightSample(direction, to_floats(np.inf), radiance, sky_pdf(environment, cdf, direction))


@formula
def _sky_direction(environment: Record, column: Floats, row: Floats) -> Vec3:
    """See `octahedral_directions`."""
    s, t = (each * 2.0 / to_floats(_side(environment)) - 1.0 for each in (column, row))
    y = 1.0 - abs(s) - abs(t)
    x, z = (
        where(y < 0.0, where(own < 0.0, abs(other) - 1.0, 1.0 - abs(other)), own) for own, other in ((s, t), (t, s))
    )
    turn = environment.environment_from_camera
    return normalize(Vec3(*(x * turn[0, axis] + y * turn[1, axis] + z * turn[2, axis] for axis in range(3))))


@formula
def sky_pdf(environment: Record, cdf: NDArray[np.float64], direction: Vec3) -> Floats:
    s, t = octahedral(environment, direction)
    side = _side(environment)
    column, row = (minimum(to_ints(each * to_floats(side)), side - 1) for each in (s, t))
    texel = row * side + column
    # A texel spans a solid angle that falls with the cube of its distance, on the octahedron, from the middle.
    x, y, z = transform_direction(environment.environment_from_camera, direction)
    radius = 1.0 / (abs(x) + abs(y) + abs(z))
    share = to_floats(gather(cdf, texel + 1) - gather(cdf, texel))
    return share * to_floats(side * side) * 0.25 * (radius * radius * radius)


@formula
def _side(environment: Record) -> Ints:
    return to_ints(ints_in(environment.levels)[1])


@inline
def sample_emitter(state: Wavefront, origin: Vec3, random: Pair, wanted: Mask) -> LightSample:
    """This overwrites the samples of the material's maps."""
    area_lights = state.area_lights
    item, rest = _invert_cdf(area_lights.emitter_cdf, to_ints(0), len(area_lights.emitter_ids), 1, random[0])
    table, rows = area_lights.emitter_corners, item * 3
    corners = (gather_points(table, rows), gather_points(table, rows + 1), gather_points(table, rows + 2))
    root = sqrt(rest)
    offset = blend(corners, widen(Vec3(1.0 - root, root - root * random[1], root * random[1]))) - origin
    ids, draws = gather(area_lights.emitter_ids, item), gather(area_lights.emitter_draws, item)

    radiance, pdf = vec3(0.0, 0.0, 0.0), to_floats(0.0)
    while any_lane(wanted):
        draw = first_of(draws, wanted)
        own = wanted & (draws == draw)
        wanted &= ~own
        look = look_of(state, draw)
        emitted = spread(look.material.emissive)
        if look.material.rows[EMISSIVE] or look.material.alpha_mode != OPAQUE:
            ray = new_shadow_ray(origin, offset, to_floats(1.0), own)
            hit, _ = surface_hit(state, draw, where(own, ids, first_of(ids, own)), ray, 0.0)
            sample_maps(hit, look, EMISSIVE)
            emitted = emission(look) * base_color(hit, look)[1]
        own_pdf = emitter_pdf(state, draw, corners, offset)
        radiance, pdf = where(own, (emitted, own_pdf), (radiance, pdf))
    return LightSample(narrow(normalize(offset)), to_floats(sqrt(dot(offset, offset))) * 0.9999, radiance, pdf)


@inline
def emitter_pdf(state: Wavefront, draw: int, corners: Triangle, offset: Vec3) -> Floats:
    """Of a point that lies at an offset from where it is seen; 0 on a side that does not glow."""
    scene = state.tracer.scene
    facing = -dot(normalize(cross(corners[1] - corners[0], corners[2] - corners[0])), normalize(offset))
    if state.placements[draw].mirrored:
        facing = -facing
    if sides_drawn(scene.parts[scene.draws[draw].part], scene.draws[draw].sides) & BACK:
        facing = abs(facing)
    strength = largest(spread(scene.materials[scene.draws[draw].material].emissive))
    return where(facing > 0.0, strength * to_floats(dot(offset, offset) * state.area_lights.per_power / facing), 0.0)


@kernel
def shade_paths(state: Wavefront, start: int, end: int) -> None:
    while start < end:
        batch, start = next_batch(state, start, end)
        ray, hit, look = batch.ray, batch.hit, look_of(state, batch.draw)
        # A path's last ray only looks for light.
        scatters = batch.own & (ray.bounces <= state.options.bounces)
        normals = corner_normals(hit, look.surface, look.placement, False)
        leaving, smooth = spawn_points(hit, batch.point, normals, look.placement, state.options.reach), normals.smooth
        if not look.material.unlit:
            trace_lamps(state, ray, leaving.above, smooth, scatters, False)
        sample_maps(hit, look, COLOR if look.material.unlit else LAST_MAP)
        color, alpha = base_color(hit, look)
        if look.material.unlit:
            show_as_it_is(state, batch, saturate(color) * alpha, grey(1.0 - alpha))
            continue

        bsdf = bsdf_at(hit, look, normals, color, state.lighting.environment[0], True)
        throughput = transmit(state, batch, look, bsdf, color, alpha, leaving)
        light = _emitted(state, batch, look)
        if any_lane(scatters):
            light += where(scatters, _next_event(state, ray, bsdf, leaving.above, scatters), vec3(0.0, 0.0, 0.0))
            spawn(state, batch, _scatter(state, ray, bsdf, leaving.above, smooth, throughput), scatters)
        add_color(state.work.sums, LIT, ray.pixel, light * throughput, batch.own)


@inline
def _emitted(state: Wavefront, batch: HitBatch, look: Appearance) -> Vec3:
    emitted, hit, ray = emission(look), batch.hit, batch.ray
    if not any_lane(largest(emitted) > 0.0):
        return emitted
    corners = (widen(hit.corners[0]), widen(hit.corners[1]), widen(hit.corners[2]))
    pdf = emitter_pdf(state, batch.draw, corners, batch.point - ray.origin)
    return emitted * where(pdf > 0.0, where(ray.pdf > 0.0, power_heuristic(ray.pdf, pdf), 1.0), 0.0)


@inline
def _next_event(state: Wavefront, ray: Ray, bsdf: Bsdf, origin: Vec3, wanted: Mask) -> Vec3:
    """Next-event estimation: every lamp, one direction to the sky and one to an emitter."""
    lighting, position, light = state.lighting, narrow(origin), vec3(0.0, 0.0, 0.0)
    # Path regularisation: the few scattered rays that find a lamp's small, bright glint would leave fireflies.
    radius = GLINT_BLUR if state.options.regularize else 0.0
    blur = where((ray.pdf > 0.0) & (ray.pdf < WIDELY_SCATTERED), to_floats(-radius), 0.0)
    for index in range(len(lighting.lights)):
        if lighting.lights[index].kind == DIRECTIONAL or lighting.lights[index].kind == POSITIONAL:
            shine, to_light = arriving(lighting, index, position, Receiver(position, position, position))
            light += shine * bsdf_eval(bsdf, to_light, blur)

    for is_sky in (True, False):
        if not len(state.area_lights.sky_cdf if is_sky else state.area_lights.emitter_cdf):
            continue
        random = random_for(state, ray, FOR_SKY if is_sky else FOR_EMITTER, ray.sample)
        sample = sample_sky(state, random) if is_sky else sample_emitter(state, origin, random, wanted)
        mis_weight = power_heuristic(sample.pdf, bsdf_pdf(bsdf, sample.direction))
        found = (
            sample.radiance * bsdf_eval(bsdf, sample.direction, to_floats(0.0)) * (mis_weight / (sample.pdf * math.pi))
        )
        counts = wanted & (sample.pdf > 0.0) & (largest(found) > 0.0)
        clear = shadow_ray(state, origin, sample.direction, sample.length, counts, TO_AREA)
        light += where(counts, found * clear, vec3(0.0, 0.0, 0.0))
    return light


@inline
def _scatter(state: Wavefront, ray: Ray, bsdf: Bsdf, origin: Vec3, smooth: Vec3, throughput: Vec3) -> Bounce:
    """`smooth` is the normal before any normal map."""
    choice = random_for(state, ray, FOR_CHOICES, ray.sample)[0]
    direction, weight, pdf = bsdf_sample(bsdf, choice, random_for(state, ray, FOR_LOBE, ray.sample))
    # A normal map's steep bumps send rays into the surface, which would leave them black. Those glance off it.
    direction -= smooth * (minimum(dot(direction, smooth), 0.0) * 2.0)

    environment, sky = state.lighting.environment[0], ambient_light(state.lighting)
    if len(state.area_lights.sky_cdf):
        mis_weight = power_heuristic(pdf, sky_pdf(environment, state.area_lights.sky_cdf, direction))
        sky += prefiltered_radiance(environment, direction, to_floats(0.0)) * mis_weight
    return Bounce(origin, direction, throughput * weight, sky, ray.flags & MEDIUM, ray.bounces + 1, pdf)


@formula
def power_heuristic(own: Floats, other: Floats) -> Floats:
    """The MIS weight of the strategy whose pdf is `own`, with an exponent of 2 (Veach and Guibas, 1995)."""
    ratio = other / own
    return 1.0 / (ratio * ratio + 1.0)
