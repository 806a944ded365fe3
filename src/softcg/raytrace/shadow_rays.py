"""Shadow rays and ambient occlusion: sixteen rays are followed at once, through whatever lets them pass."""

import numpy as np

from softcg.kernel.arithmetic import any_lane, first_of, lane_index, sqrt, to_floats, to_ints, where
from softcg.kernel.compiler import call_linked, inline, kernel
from softcg.kernel.lanes import LANES, Floats, Ints, Mask, Vec3
from softcg.kernel.memory import load, load_vector, store, store_vector
from softcg.kernel.vectors import dot, grey, largest, narrow, spread, vec3, widen
from softcg.raytrace.hits import surface_hit
from softcg.raytrace.rays import AFTER, AFTER_RANK, DRAW, ID, LIMIT, THROUGHPUT, Ray, append, fetch, new_shadow_ray
from softcg.raytrace.wavefront import FOR_LAMPS, FOR_OCCLUSION, Wavefront, look_of, random_for
from softcg.renderscene.tables import COLOR
from softcg.shading.aovs import LEAST_VISIBLE
from softcg.shading.bsdf import shadow_transmittance
from softcg.shading.lights import AMBIENT, BRIGHT_SPOT, POSITIONAL, unshadowed
from softcg.shading.material import Appearance, base_color, sample_maps
from softcg.shading.microfacet import sample_cone, sample_cosine
from softcg.shading.surface import Hit
from softcg.shading.volume import attenuation

# What a ray is after. A lamp is a point, which no refracted ray can find, so its light must pass straight
# through glass. What has an area is found that way, and must not be counted twice.
TO_LAMP, TO_AREA, TO_FIRST_VISIBLE = range(3)


@kernel
def trace_shadow_rays(state: Wavefront, aim: int) -> None:
    """Leave the share of light that gets through in each ray's THROUGHPUT, and what stopped it in ID and DRAW."""
    rays, scene = state.work.shadow_rays, state.tracer.scene
    throughput, stopped_by, stopped_in = vec3(1.0, 1.0, 1.0), to_ints(-1), to_ints(-1)
    entered, entered_at = to_ints(-1), to_floats(0.0)  # the node of absorbing glass that each ray is in
    while True:
        call_linked(state.kernels.trace, state.tracer, rays, LANES)
        if aim == TO_FIRST_VISIBLE and len(state.strokes.shape):
            call_linked(state.kernels.trace_strokes, state.tracer, state.strokes, rays, LANES)
        ids, draws = load(rays.ints[ID], 0), load(rays.ints[DRAW], 0)
        waiting = ids >= scene.first_masked_id
        throughput = where((ids >= 0) & ~waiting, vec3(0.0, 0.0, 0.0), throughput)
        stopped_by, stopped_in = where(ids >= 0, (ids, draws), (stopped_by, stopped_in))
        if not any_lane(waiting):
            break
        ray = fetch(rays, lane_index(), rays.ints.shape[1])
        while any_lane(waiting):
            draw = first_of(draws, waiting)
            own = waiting & (draws == draw)
            waiting &= ~own
            hit, _ = surface_hit(state, draw, where(own, ids, first_of(ids, own)), ray, state.lens.footprint)
            look = look_of(state, draw)
            passed = _transmittance(hit, look, aim)
            if aim == TO_LAMP and look.material.per_attenuation_distance > 0:
                t, leaves = to_floats(load(rays.doubles[LIMIT], 0)), entered == look.draw.instance
                passed *= attenuation(look.material, where(leaves, t - entered_at, 0.0))
                entered = where(own, where(leaves, to_ints(-1), look.draw.instance), entered)
                entered_at = where(own, t, entered_at)
            throughput = where(own, throughput * passed, throughput)
        goes_on = (ids >= 0) & (largest(throughput) > 0.0)
        stopped_by, stopped_in = where(goes_on, (to_ints(-1), to_ints(-1)), (stopped_by, stopped_in))
        store(rays.doubles[AFTER], 0, load(rays.doubles[LIMIT], 0))
        store(rays.ints[AFTER_RANK], 0, ~ids)
        store(rays.doubles[LIMIT], 0, where(goes_on, ray.end, -1.0))
    store_vector(rays.floats, THROUGHPUT, 0, throughput)
    store(rays.ints[ID], 0, stopped_by)
    store(rays.ints[DRAW], 0, stopped_in)


@inline
def _transmittance(hit: Hit, look: Appearance, aim: int) -> Vec3:
    if aim == TO_FIRST_VISIBLE:
        sample_maps(hit, look, COLOR)
        return grey(where(base_color(hit, look)[1] < LEAST_VISIBLE, to_floats(1.0), 0.0))
    return shadow_transmittance(hit, look, aim == TO_LAMP or look.material.thin_walled)


@inline
def shadow_ray(state: Wavefront, origin: Vec3, direction: Vec3, length: Floats, wanted: Mask, aim: int) -> Vec3:
    """The transmittance; 0 in lanes that are not wanted. This overwrites the samples of the material's maps."""
    if not any_lane(wanted):
        return vec3(0.0, 0.0, 0.0)
    append(state.work.shadow_rays, 0, new_shadow_ray(origin, widen(direction), length, wanted), wanted | ~wanted)
    call_linked(state.kernels.trace_shadow_rays, state, aim)
    return where(wanted, load_vector(state.work.shadow_rays.floats, THROUGHPUT, 0), vec3(0.0, 0.0, 0.0))


@inline
def trace_lamps(state: Wavefront, ray: Ray, origin: Vec3, normal: Vec3, own: Mask, with_spots: bool) -> None:
    """Fill in `Lighting.traced`."""
    lighting, position = state.lighting, narrow(origin)
    for index in range(len(lighting.traced)):
        light, seen = lighting.lights[index], vec3(1.0, 1.0, 1.0)
        if light.kind != AMBIENT and light.softness >= 0 and (with_spots or light.kind < BRIGHT_SPOT):
            color, to_light = unshadowed(light, position)
            apart = spread(light.position) - position
            length = sqrt(dot(apart, apart)) if light.kind == POSITIONAL else to_floats(np.inf)
            wanted = own & (largest(color) > 0.0) & (dot(normal, to_light) > 0.0)
            count, seen = state.options.shadow_rays if light.softness > 0 else 1, vec3(0.0, 0.0, 0.0)
            for each in range(count):
                random = random_for(state, ray, FOR_LAMPS + index, _nth(ray, count, each))
                direction = sample_cone(to_light, light.softness, random)
                seen += shadow_ray(state, origin, direction, length, wanted, TO_LAMP)
            seen *= 1 / count
        store_vector(lighting.traced[index], 0, 0, seen)


@inline
def trace_ambient_occlusion(state: Wavefront, ray: Ray, origin: Vec3, normal: Vec3, own: Mask) -> Floats:
    """The share of the sky, by the cosine law, that nothing within the occlusion radius hides."""
    count, radius, seen = 2 * state.options.shadow_rays, to_floats(state.options.occlusion_radius), to_floats(0.0)
    for each in range(count):
        direction = sample_cosine(normal, random_for(state, ray, FOR_OCCLUSION, _nth(ray, count, each)))
        seen += largest(shadow_ray(state, origin, direction, radius, own, TO_LAMP))
    return seen / count


@inline
def _nth(ray: Ray, count: int, each: int) -> Ints:
    return ray.sample * count + each
