"""The denoiser's guides: the albedo and normal that a pixel's samples see, in mirrors and through clear glass too.

They are traced like a picture, by the same camera rays, so their edges and their depth of field are the picture's.
Albedo takes the place of light in the sums, and the normal has rows of its own. So has the emission that the camera
sees directly, which has no noise to remove.
"""

from softcg.kernel.arithmetic import any_lane, clamp, to_floats, where
from softcg.kernel.compiler import formula, kernel
from softcg.kernel.lanes import Mask
from softcg.kernel.vectors import dot, grey, largest, saturate
from softcg.raytrace.hits import (
    FAINT_RAY,
    Bounce,
    HitBatch,
    carry_on,
    next_batch,
    show_as_it_is,
    spawn,
    spawn_points,
    transmit,
)
from softcg.raytrace.rays import FROM_CAMERA, MEDIUM, has
from softcg.raytrace.wavefront import EMISSION_GUIDE, NORMAL_GUIDE, Wavefront, look_of
from softcg.renderscene.tables import COLOR, LAST_MAP
from softcg.shading.bsdf import bsdf_at, diffuse_albedo, reaching_base, transmitted_albedo
from softcg.shading.film import LIT, add_color
from softcg.shading.ibl import prefiltered_radiance
from softcg.shading.lights import ambient_light
from softcg.shading.material import base_color, emission, sample_maps
from softcg.shading.microfacet import reflect
from softcg.shading.surface import corner_normals, face_normal

# Between these roughnesses, what a surface mirrors gives way to the surface itself. Only sharp glass is seen through.
SHARP, BLURRED = 0.1, 0.2
MOST_REFLECTIONS = 4


@kernel
def shade_guides(state: Wavefront, start: int, end: int) -> None:
    while start < end:
        batch, start = next_batch(state, start, end)
        ray, hit, look = batch.ray, batch.hit, look_of(state, batch.draw)
        sample_maps(hit, look, COLOR if look.material.unlit else LAST_MAP)
        color, alpha = base_color(hit, look)
        if look.material.unlit:
            show_as_it_is(state, batch, saturate(color) * alpha, grey(1.0 - alpha))
            continue

        normals, environment = corner_normals(hit, look.surface, look.placement, False), state.lighting.environment[0]
        leaving = spawn_points(hit, batch.point, normals, look.placement, state.options.reach)
        bsdf = bsdf_at(hit, look, normals, color, environment, False)
        lobe, glossy = bsdf.lobe, bsdf.base.glossy * reaching_base(bsdf)
        is_clear, black = lobe.along < SHARP, grey(to_floats(0.0))
        throughput = transmit(state, _only(batch, is_clear), look, bsdf, color, alpha, leaving)
        carry_on(state, _only(batch, ~is_clear), grey(1.0 - alpha), 0)

        direction = reflect(bsdf.to_eye, lobe.normal)
        mirrored = glossy * clamp((BLURRED - lobe.along) * (1 / (BLURRED - SHARP)), 0.0, 1.0)
        follows = (largest(mirrored * throughput) >= FAINT_RAY) & (ray.bounces < MOST_REFLECTIONS)
        follows &= dot(direction, face_normal(hit)) > 0.0
        if any_lane(follows):
            sky = ambient_light(state.lighting)
            if environment.texels.length:
                sky += prefiltered_radiance(environment, direction, lobe.blur)
            flags, share = ray.flags & MEDIUM, mirrored * throughput
            onward = Bounce(leaving.above, direction, share, saturate(sky), flags, ray.bounces + 1, to_floats(0.0))
            spawn(state, batch, onward, follows)

        passed_on = where(follows, mirrored, black) + where(is_clear, transmitted_albedo(bsdf), black)
        albedo = diffuse_albedo(bsdf) + glossy + transmitted_albedo(bsdf) - passed_on
        is_direct, emitted = has(ray.flags, FROM_CAMERA), emission(look)
        add_color(state.work.sums, EMISSION_GUIDE, ray.pixel, emitted * throughput, batch.own & is_direct)
        albedo += where(is_direct, black, emitted)
        add_color(state.work.sums, LIT, ray.pixel, saturate(albedo) * throughput, batch.own)
        weight = largest(throughput) * (1.0 - largest(passed_on))
        add_color(state.work.sums, NORMAL_GUIDE, ray.pixel, lobe.normal * weight, batch.own)


@formula
def _only(batch: HitBatch, lanes: Mask) -> HitBatch:
    return batch._replace(own=batch.own & lanes)
