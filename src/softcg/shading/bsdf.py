"""The BSDF of glTF's metallic-roughness model, with its sheen, clearcoat, anisotropy, iridescence and transmission.

`bsdf_at` makes it for one point and one eye. `bsdf_eval`, `bsdf_sample` and `bsdf_pdf` then serve the rasteriser,
Whitted's tracer and the path tracer alike. They cover reflection; glass has `sample_refraction`, which needs no pdf
because no shadow ray can find what it finds.
"""

import math
from typing import NamedTuple

from softcg.kernel.arithmetic import clamp, fma, maximum, minimum, mix, sqrt, to_floats, where
from softcg.kernel.compiler import formula, inline
from softcg.kernel.lanes import Floats, Mask, Vec3
from softcg.kernel.spans import Record
from softcg.kernel.vectors import blend, cross, dot, grey, largest, normalize, saturate, spread, vec3
from softcg.renderscene import tables
from softcg.shading.ibl import LAST_LEVEL, dfg_lookup
from softcg.shading.iridescence import iridescent_f0
from softcg.shading.material import (
    ALPHA,
    BLUE,
    GREEN,
    RED,
    Appearance,
    anisotropy_tangent,
    apply_normal_map,
    base_color,
    has_map,
    mapped,
    mapped_color,
    sample_maps,
    slope_variance,
)
from softcg.shading.microfacet import (
    LEAST_COSINE,
    LEAST_SHEEN_ALPHA,
    Pair,
    anisotropic_dfg,
    anisotropic_ggx_lobe,
    anisotropic_vndf_pdf,
    charlie_lobe,
    fresnel_schlick,
    ggx_lobe,
    ggx_vndf_pdf,
    lambert,
    reflect,
    refract,
    sample_cosine,
    sample_ggx_vndf,
    schlick_weight,
)
from softcg.shading.surface import Hit, Normals, face_normal

# A lamp is a point, so in a perfect mirror it would not show at all. Rays that need no pdf can be sharper.
LEAST_ALPHA, MIRROR_ALPHA = 0.002, 1e-6
COAT_F0 = 0.04
# A disc of radius r spreads half vectors by r^2 / 8 in the mean square, which adds to alpha squared.
SPOT_BLUR = 0.125
# An anisotropic lobe is a row of this many lookups in the environment, each blurred enough to meet the next.
STREAK_TAPS = 12


class Lobe(NamedTuple):
    """A glossy reflection, as one eye sees it."""

    normal: Vec3
    cos_eye: Floats
    roughness: Floats
    blur: Floats  # the roughness at which to look up the environment
    dfg: Vec3  # see `dfg_table`
    tangent: Vec3  # zero unless it is anisotropic,
    along: Floats  # and then the roughness that way, which is the greater


class _Base(NamedTuple):
    """The layer under the sheen and the coat. Where it is white, its last four colours add up to 1."""

    f0: Vec3  # the facets' Fresnel reflectance, head on
    f90: Floats  # and at a grazing angle
    glossy: Vec3  # all that one bounce off the facets reflects
    scattered: Vec3  # all that further bounces between them do
    diffuse: Vec3
    transmitted: Vec3


class Bsdf(NamedTuple):
    """From the bottom up. Each layer takes its share of the light, and leaves the rest to those below."""

    to_eye: Vec3
    base: _Base
    lobe: Lobe
    is_anisotropic: bool
    has_sheen: bool
    sheen: Vec3
    sheen_lobe: Lobe
    under_sheen: Floats
    has_clearcoat: bool
    clearcoat: Floats
    coat_lobe: Lobe
    coat_albedo: Floats


class BsdfSample(NamedTuple):
    direction: Vec3
    weight: Vec3  # the BRDF times the cosine, over the pdf
    pdf: Floats


class Refraction(NamedTuple):
    direction: Vec3
    transmitted: Vec3
    reflection: Vec3  # the direction of what stays inside,
    fresnel: Floats  # and its share: 1 in total internal reflection


@inline
def bsdf_at(hit: Hit, look: Appearance, normals: Normals, color: Vec3, environment: Record, for_paths: bool) -> Bsdf:
    """All the material's maps must have been sampled."""
    material, to_eye = look.material, normalize(hit.to_eye)
    smooth, curvature = normals.smooth, _specular_aa_variance(hit, normals)
    normal = apply_normal_map(hit, look, tables.NORMAL, material.normal_scale, smooth, normals.side)
    if for_paths:
        normal = _turned_to(to_eye, normal)
    roughness = mapped(look, tables.METALLIC_ROUGHNESS, GREEN) * material.roughness
    if has_map(look, tables.NORMAL):
        roughness = widened(roughness, slope_variance(look, tables.NORMAL, material.normal_scale) * 2.0)
    lobe = _lobe(environment, normal, to_eye, roughness, curvature)
    is_anisotropic = look.features == tables.EVERYTHING and material.anisotropy_strength > 0
    if is_anisotropic:
        strength = mapped(look, tables.ANISOTROPY, BLUE) * material.anisotropy_strength
        lobe = _brushed(lobe, anisotropy_tangent(hit, look, smooth, normals.side, normal), strength)
        lobe = _with_dfg(lobe, anisotropic_dfg(eye_in_frame(lobe, to_eye), alphas_of(lobe, LEAST_ALPHA)))
    base = _base_layer(look, color, lobe)

    has_sheen = look.features == tables.EVERYTHING and material.sheen[0] + material.sheen[1] + material.sheen[2] > 0
    has_clearcoat = look.features == tables.EVERYTHING and material.clearcoat > 0
    sheen, sheen_lobe, under_sheen = vec3(0.0, 0.0, 0.0), lobe, to_floats(1.0)
    if has_sheen:
        sheen = spread(material.sheen) * mapped_color(look, tables.SHEEN)
        fuzz = mapped(look, tables.SHEEN_ROUGHNESS, ALPHA) * material.sheen_roughness
        sheen_lobe = _lobe(environment, normal, to_eye, fuzz, curvature)
        under_sheen = 1.0 - largest(sheen) * sheen_lobe.dfg.z
    clearcoat, coat_lobe, coat_albedo = to_floats(0.0), lobe, to_floats(0.0)
    if has_clearcoat:
        clearcoat, scale = mapped(look, tables.CLEARCOAT, RED) * material.clearcoat, material.clearcoat_normal_scale
        facing = apply_normal_map(hit, look, tables.CLEARCOAT_NORMAL, scale, smooth, normals.side)
        if for_paths:
            facing = _turned_to(to_eye, facing)
        polish = mapped(look, tables.CLEARCOAT_ROUGHNESS, GREEN) * material.clearcoat_roughness
        if material.rows[tables.CLEARCOAT_NORMAL]:
            polish = widened(polish, slope_variance(look, tables.CLEARCOAT_NORMAL, scale) * 2.0)
        coat_lobe = _lobe(environment, facing, to_eye, polish, curvature)
        coat_albedo = clearcoat * (coat_lobe.dfg.x * COAT_F0 + coat_lobe.dfg.y)
    return Bsdf(
        to_eye,
        base,
        lobe,
        is_anisotropic,
        has_sheen,
        sheen,
        sheen_lobe,
        under_sheen,
        has_clearcoat,
        clearcoat,
        coat_lobe,
        coat_albedo,
    )


@inline
def bsdf_eval(bsdf: Bsdf, to_light: Vec3, radius: Floats) -> Vec3:
    """Pi times the BRDF times the cosine: what the eye sees of a lamp of intensity 1.

    `radius` is 0 for a single direction. One above 0 is that of a bright spot, and one below 0 blurs the highlights
    of an ordinary lamp as much.
    """
    base, half = bsdf.base, normalize(to_light + bsdf.to_eye)
    cos_light, cos_facet = lambert(bsdf.lobe.normal, to_light), dot(half, bsdf.to_eye)
    if bsdf.is_anisotropic:
        facets = _anisotropic_specular(bsdf.lobe, bsdf.to_eye, to_light, half, radius)
    else:
        facets = _specular(bsdf.lobe, to_light, half, radius)
    specular = fresnel_schlick(base.f0, grey(base.f90), cos_facet) * facets
    value = fma(base.diffuse + base.scattered, cos_light, specular)
    if bsdf.has_sheen:
        lobe = bsdf.sheen_lobe
        alpha = maximum(lobe.roughness * lobe.roughness, LEAST_SHEEN_ALPHA)
        sheen = charlie_lobe(dot(lobe.normal, half), cos_light, lobe.cos_eye, alpha) * cos_light
        value = value * bsdf.under_sheen + bsdf.sheen * sheen
    if bsdf.has_clearcoat:
        fresnel = fresnel_schlick(to_floats(COAT_F0), to_floats(1.0), cos_facet)
        coat = fresnel * _specular(bsdf.coat_lobe, to_light, half, radius) * bsdf.clearcoat
        value = value * (1.0 - bsdf.coat_albedo) + grey(coat)
    return value


@inline
def bsdf_sample(bsdf: Bsdf, choice: Floats, random: Pair) -> BsdfSample:
    """`choice` picks a lobe, and `random` a direction in it. The pdf is that of all lobes (Veach, 1997)."""
    chances = _lobe_chances(bsdf)
    lobe = where(choice < chances.x + chances.y, bsdf.lobe, bsdf.coat_lobe)
    glossy = reflect(bsdf.to_eye, sample_facet(lobe, bsdf.to_eye, LEAST_ALPHA, random))
    direction = where(choice < chances.x, sample_cosine(bsdf.lobe.normal, random), glossy)
    pdf = bsdf_pdf(bsdf, direction)
    return BsdfSample(
        direction, bsdf_eval(bsdf, direction, to_floats(0.0)) * (1.0 / maximum(pdf * math.pi, 1e-20)), pdf
    )


@inline
def bsdf_pdf(bsdf: Bsdf, direction: Vec3) -> Floats:
    """Of `bsdf_sample`, for each unit of solid angle."""
    half, lobe, coat = normalize(direction + bsdf.to_eye), bsdf.lobe, bsdf.coat_lobe
    if bsdf.is_anisotropic:
        glossy = anisotropic_vndf_pdf(
            in_frame(lobe, half), eye_in_frame(lobe, bsdf.to_eye), alphas_of(lobe, LEAST_ALPHA)
        )
    else:
        glossy = ggx_vndf_pdf(lobe.normal, half, lobe.cos_eye, _alpha(lobe, LEAST_ALPHA))
    coated = ggx_vndf_pdf(coat.normal, half, coat.cos_eye, _alpha(coat, LEAST_ALPHA))
    pdf = dot(_lobe_chances(bsdf), Vec3(lambert(lobe.normal, direction) * (1 / math.pi), glossy, coated))
    return where(maximum(dot(lobe.normal, half), dot(coat.normal, half)) > 0.0, pdf, 0.0)  # no facet faces down


@formula
def sample_facet(lobe: Lobe, to_eye: Vec3, least_alpha: float, random: Pair) -> Vec3:
    return sample_ggx_vndf(lobe.normal, lobe.tangent, to_eye, alphas_of(lobe, least_alpha), random)


@inline
def sample_refraction(bsdf: Bsdf, material: Record, ior: Floats, color: Vec3, inside: Mask, random: Pair) -> Refraction:
    """Through one facet of rough glass (Walter et al., 2007). From outside, `bsdf_eval` has the reflection."""
    facet = sample_facet(bsdf.lobe, bsdf.to_eye, MIRROR_ALPHA, random)
    onward, cos_beyond = refract(bsdf.to_eye, facet, where(inside, ior, 1.0 / ior))
    fresnel = where(inside, fresnel_schlick(largest(spread(material.reflectance)), to_floats(1.0), cos_beyond), 0.0)
    transmitted = where(inside, color * ((1.0 - fresnel) * material.transmission), transmitted_albedo(bsdf))
    return Refraction(onward, transmitted, reflect(bsdf.to_eye, facet), fresnel)


@formula
def sample_frosting(bsdf: Bsdf, material: Record, random: Pair) -> Vec3:
    """The way on through a rough sheet, whose facets are thin prisms."""
    normal = bsdf.lobe.normal
    slope = sample_facet(bsdf.lobe, normal, MIRROR_ALPHA, random) - normal
    onward = normalize(slope * -deflection(material) - bsdf.to_eye)
    return onward - normal * (maximum(dot(onward, normal), 0.0) * 2.0)


@formula
def deflection(material: Record) -> Floats:
    """How far two rough faces turn a ray, for each radian that a facet leans. Each turns it by ior - 1."""
    return minimum(abs(to_floats(material.ior) - 1.0), 1.0) * math.sqrt(2)


@inline
def shadow_transmittance(hit: Hit, look: Appearance, through_glass: bool) -> Vec3:
    """The share of a shadow ray that a surface lets by, before any absorption. This samples the material's maps."""
    material = look.material
    is_glass = material.transmission > 0 and through_glass
    sample_maps(hit, look, tables.THICKNESS if is_glass else tables.COLOR)
    color, alpha = base_color(hit, look)
    clear = grey(1.0 - alpha)
    if is_glass:
        f0 = largest(spread(material.reflectance))
        entering = (1.0 - f0) * (1.0 - schlick_weight(dot(face_normal(hit), normalize(hit.to_eye))))
        dielectric = 1.0 - mapped(look, tables.METALLIC_ROUGHNESS, BLUE) * material.metallic
        transmission = mapped(look, tables.TRANSMISSION, RED) * material.transmission
        clear += color * (transmission * entering * dielectric * alpha)
    return clear


@formula
def reaching_base(bsdf: Bsdf) -> Floats:
    return bsdf.under_sheen * (1.0 - bsdf.coat_albedo)


@formula
def diffuse_albedo(bsdf: Bsdf) -> Vec3:
    """The share of even light that is scattered widely, by the base and by the sheen."""
    sheen = bsdf.sheen * (bsdf.sheen_lobe.dfg.z * (1.0 - bsdf.coat_albedo))
    return (bsdf.base.diffuse + bsdf.base.scattered) * reaching_base(bsdf) + sheen


@formula
def transmitted_albedo(bsdf: Bsdf) -> Vec3:
    return bsdf.base.transmitted * reaching_base(bsdf)


@formula
def _lobe_chances(bsdf: Bsdf) -> Vec3:
    """Of the diffuse lobe, the base's GGX and the clearcoat's: as much as each reflects."""
    diffuse, glossy = largest(diffuse_albedo(bsdf)) + 1e-6, largest(bsdf.base.glossy) * reaching_base(bsdf)
    return Vec3(diffuse, glossy, bsdf.coat_albedo) * (1.0 / (diffuse + glossy + bsdf.coat_albedo))


@formula
def _alpha(lobe: Lobe, least: float) -> Floats:
    return maximum(lobe.roughness * lobe.roughness, least)


@formula
def alphas_of(lobe: Lobe, least: float) -> Pair:
    """Along the tangent, and across it."""
    return maximum(lobe.along * lobe.along, least), _alpha(lobe, least)


@formula
def in_frame(lobe: Lobe, direction: Vec3) -> Vec3:
    """Of an anisotropic lobe: X is its tangent, and Z its normal."""
    return Vec3(*(dot(axis, direction) for axis in (lobe.tangent, cross(lobe.normal, lobe.tangent), lobe.normal)))


@formula
def eye_in_frame(lobe: Lobe, to_eye: Vec3) -> Vec3:
    x, y, _ = in_frame(lobe, to_eye)
    return Vec3(x, y, lobe.cos_eye)


@formula
def _specular(lobe: Lobe, to_light: Vec3, half: Vec3, radius: Floats) -> Floats:
    """GGX times the cosine. A bright spot widens it, and fades out as the environment's sharp levels take over."""
    cos_light, alpha = lambert(lobe.normal, to_light), _for_spot(_alpha(lobe, LEAST_ALPHA), radius)
    return ggx_lobe(lobe.normal, half, cos_light, lobe.cos_eye, alpha) * cos_light * _spot_share(lobe, radius)


@formula
def _anisotropic_specular(lobe: Lobe, to_eye: Vec3, to_light: Vec3, half: Vec3, radius: Floats) -> Floats:
    along, across = (_for_spot(alpha, radius) for alpha in alphas_of(lobe, LEAST_ALPHA))
    light = in_frame(lobe, to_light)
    value = anisotropic_ggx_lobe(in_frame(lobe, half), light, eye_in_frame(lobe, to_eye), (along, across))
    return where(light.z > 0.0, value * light.z * _spot_share(lobe, radius), 0.0)


@formula
def _for_spot(alpha: Floats, radius: Floats) -> Floats:
    return sqrt(alpha * alpha + radius * radius * SPOT_BLUR)


@formula
def _spot_share(lobe: Lobe, radius: Floats) -> Floats:
    return where(radius > 0.0, clamp(lobe.blur * LAST_LEVEL - 1.0, 0.0, 1.0), 1.0)


@formula
def _turned_to(to_eye: Vec3, normal: Vec3) -> Vec3:
    """A map can turn a normal's back to the eye. Rays that were chosen around it would gain or lose light."""
    behind = maximum(-dot(normal, to_eye), 0.0)
    return normalize(normal + to_eye * (behind + minimum(behind, 0.2)))


@formula
def _specular_aa_variance(hit: Hit, normals: Normals) -> Floats:
    """Specular antialiasing: how far the normal turns within a pixel, as extra roughness (Tokuyoshi, 2019)."""
    middle = blend(normals.at_corners, hit.barycentrics)
    a, b, c = normals.at_corners
    across, down = (fma(c - a, step.z, (b - a) * step.y) for step in (hit.barycentrics_dx, hit.barycentrics_dy))
    return clamp((dot(across, across) + dot(down, down)) / dot(middle, middle) * 0.15, 0.0, 0.1)


@formula
def widened(roughness: Floats, variance: Floats) -> Floats:
    """GGX's alpha squared is about twice the variance of the facets' slopes, and variances add."""
    alpha = roughness * roughness
    return sqrt(sqrt(minimum(alpha * alpha + variance, 1.0)))


@inline
def _lobe(environment: Record, normal: Vec3, to_eye: Vec3, roughness: Floats, curvature: Floats) -> Lobe:
    cos_eye = clamp(dot(normal, to_eye), LEAST_COSINE, 1.0)
    alpha, dfg = roughness * roughness, dfg_lookup(environment, cos_eye, roughness)
    roughness = widened(roughness, curvature)
    # Seen aslant, a polished lobe is narrower from side to side. A round blur fits it best between the two widths.
    narrowing = maximum(0.5 - alpha * 1.5, 0.0) * (1.0 - cos_eye)
    return Lobe(normal, cos_eye, roughness, roughness * sqrt(1.0 - narrowing), dfg, vec3(0.0, 0.0, 0.0), roughness)


@formula
def _brushed(lobe: Lobe, tangent: Vec3, strength: Floats) -> Lobe:
    """As KHR_materials_anisotropy has it, only the alpha along the tangent grows."""
    alpha = lobe.roughness * lobe.roughness
    along = mix(alpha, to_floats(1.0), strength * strength)
    return lobe._replace(tangent=tangent, along=sqrt(along), blur=widened(lobe.blur, streak_variance(along, alpha)))


@formula
def streak_variance(along: Floats, across: Floats) -> Floats:
    """The square of the gap in slope between the middle taps."""
    return maximum(along * along - across * across, 0.0) * (4 / (STREAK_TAPS * STREAK_TAPS))


@formula
def _with_dfg(lobe: Lobe, dfg: Vec3) -> Lobe:
    return lobe._replace(dfg=dfg)


@inline
def _base_layer(look: Appearance, color: Vec3, lobe: Lobe) -> _Base:
    material, dfg, metal = look.material, lobe.dfg, color
    metallic = mapped(look, tables.METALLIC_ROUGHNESS, BLUE) * material.metallic
    strength = mapped(look, tables.SPECULAR_STRENGTH, ALPHA) * material.specular_strength
    dielectric = saturate(spread(material.reflectance) * mapped_color(look, tables.SPECULAR_TINT)) * strength
    transmission = to_floats(0.0)
    if look.features == tables.EVERYTHING:
        transmission = mapped(look, tables.TRANSMISSION, RED) * material.transmission
        if material.iridescence > 0:
            film = mapped(look, tables.IRIDESCENCE, RED) * material.iridescence
            thinnest, thickest = (
                to_floats(material.iridescence_thickness_minimum),
                to_floats(material.iridescence_thickness_maximum),
            )
            thickness = mix(thinnest, thickest, mapped(look, tables.IRIDESCENCE_THICKNESS, GREEN))
            film, ior = where(thickness > 0.0, film, 0.0), to_floats(material.iridescence_ior)
            dielectric = mix(dielectric, iridescent_f0(dielectric, ior, thickness, lobe.cos_eye), film)
            metal = mix(metal, iridescent_f0(metal, ior, thickness, lobe.cos_eye), film)
            strength = mix(strength, to_floats(1.0), film)

    f0, f90, (once, again) = dielectric, strength, _multiple_scattering(dielectric, strength, dfg)
    entering = 1.0 - largest(once + again)
    if material.metallic > 0:
        metal_once, metal_again = _multiple_scattering(metal, to_floats(1.0), dfg)
        f0, f90 = mix(f0, metal, metallic), mix(f90, to_floats(1.0), metallic)
        once, again = mix(once, metal_once, metallic), mix(again, metal_again, metallic)
        entering *= 1.0 - metallic
    return _Base(f0, f90, once, again, color * (entering * (1.0 - transmission)), color * (entering * transmission))


@formula
def _multiple_scattering(f0: Vec3, f90: Floats, dfg: Vec3) -> tuple[Vec3, Vec3]:
    """What leaves the facets after one bounce, and after more (Fdez-Aguera, 2019). Without those, rough is dark."""
    once = fma(f0, dfg.x, grey(f90 * dfg.y))
    trapped = maximum(1.0 - dfg.x - dfg.y, 0.0)
    mean = mix(f0, grey(f90), to_floats(1 / 21))  # over all angles
    return once, once * Vec3(*(each * trapped / (1.0 - each * trapped) for each in mean))
