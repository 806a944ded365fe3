"""Physically based shading: the BSDF under lamps and IBL. The rasteriser and Whitted's tracer share it."""

from softcg.kernel.arithmetic import fma, maximum, minimum, mix, sqrt, to_floats
from softcg.kernel.compiler import formula, inline
from softcg.kernel.lanes import Floats, Vec3
from softcg.kernel.spans import Record
from softcg.kernel.vectors import dot, normalize, vec3
from softcg.renderscene import tables
from softcg.shading.bsdf import (
    LEAST_ALPHA,
    STREAK_TAPS,
    Bsdf,
    Lobe,
    alphas_of,
    bsdf_at,
    bsdf_eval,
    diffuse_albedo,
    eye_in_frame,
    in_frame,
    reaching_base,
    streak_variance,
    transmitted_albedo,
    widened,
)
from softcg.shading.film import AS_IS, TONE_MAPPED, TONE_MAPPED_GLASS, ShadingSample
from softcg.shading.ibl import irradiance, prefiltered_radiance
from softcg.shading.lights import AMBIENT, BRIGHT_SPOT, SHADOW_ONLY, Lighting, ambient_light, arriving, has_shadow_maps
from softcg.shading.material import RED, Appearance, base_color, emission, mapped, sample_maps
from softcg.shading.microfacet import reflect, unshadowed_share
from softcg.shading.surface import Hit, Normals, corner_normals, shadow_receiver


@inline
def shade_pbr(hit: Hit, look: Appearance, lighting: Lighting, ambient_occlusion: Floats) -> ShadingSample:
    """Glass lets light straight through. What bends, blurs and absorbs it is in `raster/glass.py`."""
    material, black = look.material, vec3(0.0, 0.0, 0.0)
    sample_maps(hit, look, tables.COLOR if material.unlit else tables.LAST_MAP)
    color, alpha = base_color(hit, look)
    if material.unlit:
        return ShadingSample(color, alpha, black, AS_IS)

    normals = corner_normals(hit, look.surface, look.placement, False)
    bsdf = bsdf_at(hit, look, normals, color, lighting.environment[0], False)
    radiance = outgoing_radiance(hit, look, normals, bsdf, lighting, with_occlusion_map(look, ambient_occlusion))
    if look.features < tables.EVERYTHING or material.transmission == 0:
        return ShadingSample(radiance, alpha, black, TONE_MAPPED)
    return ShadingSample(radiance, alpha, transmitted_albedo(bsdf), TONE_MAPPED_GLASS)


@inline
def with_occlusion_map(look: Appearance, ambient_occlusion: Floats) -> Floats:
    baked = mix(to_floats(1.0), mapped(look, tables.OCCLUSION, RED), to_floats(look.material.occlusion_strength))
    return minimum(ambient_occlusion, baked)


@inline
def outgoing_radiance(hit: Hit, look: Appearance, normals: Normals, bsdf: Bsdf, lighting: Lighting, ao: Floats) -> Vec3:
    """What a point emits and reflects towards the eye. `ao` is the share of its surroundings that it can see."""
    receiver = shadow_receiver(hit, normals, look.placement, has_shadow_maps(lighting))
    radiance = emission(look) * (1.0 - bsdf.coat_albedo)
    for index in range(len(lighting.lights)):
        light = lighting.lights[index]
        if light.kind != AMBIENT and light.kind != SHADOW_ONLY:
            shine, to_light = arriving(lighting, index, hit.position, receiver)
            if light.kind == BRIGHT_SPOT:
                shine *= ao
            radiance = fma(shine, bsdf_eval(bsdf, to_light, to_floats(light.radius)), radiance)

    environment, ambient = lighting.environment[0], ambient_light(lighting)
    diffuse = ambient + irradiance(environment, bsdf.lobe.normal) if environment.texels.length else ambient
    radiance = fma(diffuse * diffuse_albedo(bsdf), ao, radiance)
    glossy = bsdf.base.glossy * reaching_base(bsdf)
    radiance = fma(
        specular_ibl(environment, bsdf.lobe, bsdf.is_anisotropic, bsdf.to_eye, ambient, ao), glossy, radiance
    )
    if bsdf.has_clearcoat:
        radiance += specular_ibl(environment, bsdf.coat_lobe, False, bsdf.to_eye, ambient, ao) * bsdf.coat_albedo
    return radiance


@inline
def specular_ibl(
    environment: Record, lobe: Lobe, is_anisotropic: bool, to_eye: Vec3, ambient: Vec3, ambient_occlusion: Floats
) -> Vec3:
    """The light of the surroundings within a lobe."""
    light = ambient
    if environment.texels.length and is_anisotropic:
        streak, weights = vec3(0.0, 0.0, 0.0), to_floats(0.0)
        for tap in range(STREAK_TAPS):
            direction, blur, weight = _streak_tap(lobe, to_eye, to_floats((2 * tap + 1) / STREAK_TAPS - 1))
            streak, weights = (
                fma(prefiltered_radiance(environment, direction, blur), weight, streak),
                weights + weight,
            )
        light += streak * (1.0 / weights)
    elif environment.texels.length:
        light += prefiltered_radiance(environment, _dominant_direction(lobe, to_eye), lobe.blur)
    # Specular occlusion: seen straight on, a narrow lobe escapes from a hollow more easily than diffuse light does.
    escape = lobe.cos_eye * (1.0 - lobe.roughness)
    return light * (ambient_occlusion * ((1.0 - ambient_occlusion) * escape + 1.0))


@formula
def _streak_tap(lobe: Lobe, to_eye: Vec3, quantile: Floats) -> tuple[Vec3, Floats, Floats]:
    """An anisotropic lobe is a round one, swept along the tangent by GGX's slopes. `quantile` is from -1 to 1."""
    along, across = alphas = alphas_of(lobe, LEAST_ALPHA)
    apart = 1.0 / (1.0 - quantile * quantile)
    slope = quantile * sqrt(maximum(along * along - across * across, 0.0) * apart)
    leaning = lobe.normal + lobe.tangent * slope
    facet = normalize(leaning)
    direction = _dominant_direction(lobe._replace(normal=facet, cos_eye=dot(facet, to_eye)), to_eye)
    lit = unshadowed_share(in_frame(lobe, reflect(to_eye, facet)), eye_in_frame(lobe, to_eye), alphas)
    # The outer taps lie farther apart.
    blur = widened(lobe.blur, streak_variance(along, across) * (apart * apart - 1.0))
    return direction, blur, maximum(dot(leaning, to_eye), 0.0) * lit + 1e-6


@formula
def _dominant_direction(lobe: Lobe, to_eye: Vec3) -> Vec3:
    """A rough lobe leans from the mirror direction towards the normal (Lagarde and de Rousiers, 2014)."""
    alpha = lobe.roughness * lobe.roughness
    reflected = lobe.normal * (lobe.cos_eye * 2.0) - to_eye
    return mix(lobe.normal, reflected, (1.0 - alpha) * (sqrt(1.0 - alpha) + alpha))
