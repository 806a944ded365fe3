"""The z-buffer's shading, with rays for shadows, occlusion, mirrors and glass (Whitted, 1980)."""

from collections.abc import Callable

from softcg.kernel.arithmetic import any_lane, clamp, to_floats, where
from softcg.kernel.compiler import inline, kernel
from softcg.kernel.lanes import Floats, Vec3
from softcg.kernel.vectors import dot, grey, largest, saturate, vec3
from softcg.raytrace.hits import (
    FAINT_RAY,
    Bounce,
    HitBatch,
    SpawnPoints,
    next_batch,
    show_as_it_is,
    spawn,
    spawn_points,
    transmit,
)
from softcg.raytrace.rays import MEDIUM
from softcg.raytrace.shadow_rays import trace_ambient_occlusion, trace_lamps
from softcg.raytrace.wavefront import FOR_LOBE, Wavefront, look_of, random_for
from softcg.renderscene.tables import COLOR, LAST_MAP
from softcg.shading.bsdf import MIRROR_ALPHA, Lobe, bsdf_at, reaching_base, sample_facet
from softcg.shading.film import LIT, add_color, expose
from softcg.shading.lights import FLAT, UNLIT, ambient_light
from softcg.shading.material import base_color, sample_maps
from softcg.shading.microfacet import reflect
from softcg.shading.pbr import outgoing_radiance, specular_ibl, with_occlusion_map
from softcg.shading.shaders import SurfaceShader
from softcg.shading.shadow_catcher import shade_ground
from softcg.shading.surface import Normals, corner_normals, face_normal

# Between these roughnesses, traced reflections give way to the prefiltered environment, which has no noise.
POLISHED, ROUGH = 0.3, 0.45
MOST_REFLECTIONS = 12


@kernel
def shade_whitted(state: Wavefront, start: int, end: int) -> None:
    while start < end:
        batch, start = next_batch(state, start, end)
        hit, look = batch.hit, look_of(state, batch.draw)
        normals = corner_normals(hit, look.surface, look.placement, False)
        leaving = spawn_points(hit, batch.point, normals, look.placement, state.options.reach)
        ao = to_floats(1.0) if look.material.unlit else _trace_visibility(state, batch, normals, leaving, False)
        sample_maps(hit, look, COLOR if look.material.unlit else LAST_MAP)
        color, alpha = base_color(hit, look)
        if look.material.unlit:
            show_as_it_is(state, batch, saturate(color) * alpha, grey(1.0 - alpha))
            continue

        bsdf = bsdf_at(hit, look, normals, color, state.lighting.environment[0], False)
        ao = with_occlusion_map(look, ao)
        throughput = transmit(state, batch, look, bsdf, color, alpha, leaving)
        light = outgoing_radiance(hit, look, normals, bsdf, state.lighting, ao) * throughput
        for layer in range(state.options.has_mirrors * (1 + bsdf.has_clearcoat)):
            lobe = bsdf.coat_lobe if layer else bsdf.lobe
            albedo = grey(bsdf.coat_albedo) if layer else bsdf.base.glossy * reaching_base(bsdf)
            light -= _mirror(
                state,
                batch,
                bsdf.to_eye,
                lobe,
                bsdf.is_anisotropic and not layer,
                throughput * albedo,
                ao,
                leaving.above,
            )
        add_color(state.work.sums, LIT, batch.ray.pixel, light, batch.own)


@inline
def _mirror(
    state: Wavefront,
    batch: HitBatch,
    to_eye: Vec3,
    lobe: Lobe,
    is_anisotropic: bool,
    share: Vec3,
    ao: Floats,
    origin: Vec3,
) -> Vec3:
    """Hand the environment's part of a reflection to a ray, which gives it back unless it meets something."""
    ray = batch.ray
    share *= clamp((ROUGH - lobe.along) * (1 / (ROUGH - POLISHED)), 0.0, 1.0)
    wanted = batch.own & (largest(share) >= FAINT_RAY) & (ray.bounces < MOST_REFLECTIONS)
    if not any_lane(wanted):
        return vec3(0.0, 0.0, 0.0)
    direction = reflect(to_eye, sample_facet(lobe, to_eye, MIRROR_ALPHA, random_for(state, ray, FOR_LOBE, ray.sample)))
    wanted &= dot(direction, face_normal(batch.hit)) > 0.0
    sky = specular_ibl(state.lighting.environment[0], lobe, is_anisotropic, to_eye, ambient_light(state.lighting), ao)
    bounce = Bounce(origin, direction, share, sky, ray.flags & MEDIUM, ray.bounces + 1, to_floats(0.0))
    spawn(state, batch, bounce, wanted)
    return where(wanted, share * sky, vec3(0.0, 0.0, 0.0))


def shader_loop(shader: SurfaceShader) -> Callable[[Wavefront, int, int], None]:
    """For shaders without a BSDF, which say nothing of where light goes next. See `shader_kernel`."""
    is_ground = shader is shade_ground

    def shade_hits(state: Wavefront, start: int, end: int) -> None:
        while start < end:
            batch, start = next_batch(state, start, end)
            look, model, ao = look_of(state, batch.draw), state.lighting.key.model, to_floats(1.0)
            if is_ground or (model != UNLIT and not look.material.unlit):
                normals = corner_normals(batch.hit, look.surface, look.placement, is_ground or model == FLAT)
                leaving = spawn_points(batch.hit, batch.point, normals, look.placement, state.options.reach)
                ao = _trace_visibility(state, batch, normals, leaving, is_ground)
            # Rays have had no alpha test, so a mask's alpha of 0 or 1 is blended like any other.
            shaded = expose(state.film, shader(batch.hit, look, state.lighting, ao), True)
            show_as_it_is(state, batch, shaded.premultiplied, shaded.transmittance)

    return shade_hits


@inline
def _trace_visibility(
    state: Wavefront, batch: HitBatch, normals: Normals, start: SpawnPoints, is_ground: bool
) -> Floats:
    """Trace the shadow rays. Returns the ambient occlusion, which is 1 in the open."""
    trace_lamps(state, batch.ray, start.above, normals.smooth, batch.own, True)
    if state.options.occlusion_radius > 0 and (is_ground or not state.options.occlude_ground_only):
        return trace_ambient_occlusion(state, batch.ray, start.above, normals.smooth, batch.own)
    return to_floats(1.0)
