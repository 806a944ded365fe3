"""pyrender's shading model: Cook-Torrance with Schlick's Fresnel and masking, under a gamma of 2.2.

Textures are filtered as they are stored and decoded afterwards, and a mesh's colours multiply the finished light.
"""

import math

import numpy as np

from softcg.kernel.arithmetic import any_lane, clamp, fma, maximum, mix, power, to_floats, where
from softcg.kernel.compiler import formula, inline
from softcg.kernel.lanes import Floats, Vec3
from softcg.kernel.vectors import blend, dot, grey, largest, normalize, spread, transform_direction, vec3
from softcg.renderscene.tables import COLOR, EMISSIVE, METALLIC_ROUGHNESS, NORMAL, OCCLUSION
from softcg.shading.film import AS_IS, ShadingSample
from softcg.shading.lights import AMBIENT, Lighting, ShaderKey, unshadowed
from softcg.shading.material import (
    ALPHA,
    GREEN,
    RED,
    Appearance,
    apply_normal_map,
    has_map,
    mapped,
    mapped_color,
    sample_maps,
)
from softcg.shading.microfacet import schlick_weight
from softcg.shading.pcss import Receiver, hard_visibility
from softcg.shading.shaders import register_shader
from softcg.shading.surface import Hit, at_pixel_centre, corner_values, interpolated

F0 = LEAST_ROUGHNESS = 0.04
GAMMA = 2.2


@inline
def shade_pyrender(hit: Hit, look: Appearance, lighting: Lighting, ambient_occlusion: Floats) -> ShadingSample:
    """The uniforms are a `pixel_map`, in float32. A `thin_walled` material has no normals, and faces the eye."""
    material, clear = look.material, vec3(0.0, 0.0, 0.0)
    if material.rows_up_to[OCCLUSION]:
        sample_maps(at_pixel_centre(hit, lighting.uniforms.view(np.float32)), look, OCCLUSION)
    tint, alpha = vec3(1.0, 1.0, 1.0), mapped(look, COLOR, ALPHA) * material.alpha
    if look.surface.colors.rows.length:
        tint, own_alpha = interpolated(look.surface.colors, hit)
        alpha *= own_alpha
    if material.unlit:
        return ShadingSample(spread(material.color) * mapped_color(look, COLOR) * tint, alpha, clear, AS_IS)

    color = spread(material.color) * _decoded(look, COLOR)
    light = _reflected(hit, look, lighting, color) * mapped(look, OCCLUSION, RED)
    light = fma(spread(material.emissive), _decoded(look, EMISSIVE), light) * tint
    return ShadingSample(_displayed(light), alpha, clear, AS_IS)


@inline
def _reflected(hit: Hit, look: Appearance, lighting: Lighting, color: Vec3) -> Vec3:
    roughness = clamp(mapped(look, METALLIC_ROUGHNESS, RED) * look.material.roughness, LEAST_ROUGHNESS, 1.0)
    metallic = mapped(look, METALLIC_ROUGHNESS, GREEN) * look.material.metallic
    diffuse, f0 = color * ((1.0 - metallic) * ((1 - F0) / math.pi)), mix(vec3(F0, F0, F0), color, metallic)
    smooth = to_eye = normalize(-hit.position)
    if not look.material.thin_walled:
        given, _ = corner_values(look.surface.normals, hit.face, hit.vertices, hit.alike)
        smooth = normalize(transform_direction(look.placement.camera_from_normal, blend(given, hit.barycentrics)))
    normal, total = apply_normal_map(hit, look, NORMAL, 1.0, smooth, to_floats(1.0)), vec3(0.0, 0.0, 0.0)
    for index in range(len(lighting.lights)):
        light = lighting.lights[index]
        if light.kind == AMBIENT:
            total = fma(color, spread(light.color), total)
            continue
        radiance, to_light = unshadowed(light, hit.position)
        if any_lane(largest(radiance) > 0.0):
            for each in range(light.first_shadow_map, light.first_shadow_map + light.shadow_maps):
                radiance *= hard_visibility(
                    lighting.shadow_maps[each], Receiver(hit.position, smooth, vec3(0.0, 0.0, 0.0))
                )
            total = fma(radiance, _brdf_times_cosine(normal, to_eye, to_light, diffuse, f0, roughness), total)
    return total


@formula
def _brdf_times_cosine(normal: Vec3, to_eye: Vec3, to_light: Vec3, diffuse: Vec3, f0: Vec3, roughness: Floats) -> Vec3:
    """GGX, with the masking of Karis (2013) for punctual lights."""
    half = normalize(to_light + to_eye)
    cos_light, cos_eye = clamp(dot(normal, to_light), 1e-3, 1.0), clamp(abs(dot(normal, to_eye)), 1e-3, 1.0)
    cos_half, alpha_squared = clamp(dot(normal, half), 0.0, 1.0), roughness * roughness * (roughness * roughness)
    width, k = fma(cos_half * cos_half, alpha_squared - 1.0, 1.0), (roughness + 1.0) * (roughness + 1.0) * 0.125
    masking = mix(cos_light, to_floats(1.0), k) * mix(cos_eye, to_floats(1.0), k)
    both = cos_light * cos_eye
    glossy = alpha_squared * both / (width * width * math.pi * masking * fma(both, 4.0, 1e-3))
    fresnel = mix(f0, vec3(1.0, 1.0, 1.0), schlick_weight(dot(to_eye, half)))
    return fma(grey(glossy) - diffuse, fresnel, diffuse) * cos_light


@inline
def _decoded(look: Appearance, which: int) -> Vec3:
    return _from_srgb(mapped_color(look, which)) if has_map(look, which) else vec3(1.0, 1.0, 1.0)


@formula
def _from_srgb(color: Vec3) -> Vec3:
    return Vec3(
        *(where(each < 0.04045, each * (1 / 12.92), power(fma(each, 1 / 1.055, 0.055 / 1.055), 2.4)) for each in color)
    )


@formula
def _displayed(light: Vec3) -> Vec3:
    return Vec3(*(power(maximum(each, 0.0), 1 / GAMMA) for each in light))


PYRENDER = ShaderKey(register_shader(shade_pyrender))
