"""glTF's metallic-roughness model, with its sheen, clear coat and transmission layers."""

from typing import NamedTuple

from softcg.kernel.arithmetic import clamp, maximum, minimum, mix, sqrt, to_floats, to_ints, where
from softcg.kernel.compiler import inline
from softcg.kernel.formulas import formula
from softcg.kernel.lanes import Floats, Vec3
from softcg.kernel.spans import Record
from softcg.kernel.vectors import blend, dot, grey, largest, narrow, normalize, saturate, spread, vec3
from softcg.shading import material as maps
from softcg.shading.albedo_table import LEAST_COSINE, LEAST_SHEEN_ALPHA
from softcg.shading.brdf import ggx_lobe, grazing_share, sheen_lobe
from softcg.shading.classic import Shaded, with_alpha
from softcg.shading.encoding import neutral_tone_map
from softcg.shading.environment import glossy_light, lobe_albedos, matte_light
from softcg.shading.lighting import AMBIENT, BRIGHT_SPOT, SHADOW_ONLY, Lighting, arriving, lambert
from softcg.shading.material import ALPHA, BLUE, GREEN, RED, Appearance, mapped, mapped_color
from softcg.shading.prefilter import LAST_LEVEL
from softcg.shading.shadows import Receiver
from softcg.shading.surface import Hit, Normals, corner_normals, shadow_receiver, smooth_normal

# A lamp is a point, so in a perfect mirror it would not show at all.
LEAST_ALPHA = 0.002
COAT_REFLECTANCE = 0.04
# A disc of radius r spreads half vectors by r^2 / 8 in the mean square, which adds to alpha squared.
SPOT_BLUR = 0.125


class _Lobe(NamedTuple):
    """A glossy reflection, as one eye sees it."""

    normal: Vec3
    cos_eye: Floats
    roughness: Floats
    blur: Floats  # the roughness at which to look up the environment
    albedos: Vec3  # see `albedo_table`


class _Base(NamedTuple):
    """The layer under the sheen and the coat. Where it is white, its last four colours add up to 1."""

    head_on: Vec3  # the facets' reflectance
    grazing: Floats
    glossy: Vec3  # all that one bounce off the facets reflects
    scattered: Vec3  # all that further bounces between them do
    diffuse: Vec3
    transmitted: Vec3


@inline
def shade_pbr(hit: Hit, look: Appearance, lighting: Lighting, openness: Floats) -> Shaded:
    """`openness` is the share of the surroundings' light that gets past nearby surfaces."""
    material, environment = look.material, lighting.environment[0]
    maps.sample_maps(hit, look, maps.COLOR if material.unlit else maps.TRANSMISSION)
    color, alpha = maps.base_color(hit, look)
    if material.unlit:
        return with_alpha(color, alpha, material)

    normals = corner_normals(hit, look.surface, look.placement, False)
    smooth = smooth_normal(hit, normals, narrow(hit.weights))
    position, to_eye = narrow(blend(hit.corners, hit.weights)), normalize(narrow(hit.to_eye))
    receiver = shadow_receiver(hit, normals) if len(lighting.shadow_maps) else Receiver(position, smooth)
    curvature = _normal_variance(hit, normals)
    openness = minimum(
        openness, mix(to_floats(1.0), mapped(look, maps.OCCLUSION, RED), to_floats(material.occlusion_strength))
    )

    normal = maps.bent_normal(hit, look, maps.NORMAL, material.normal_scale, smooth, normals.side)
    roughness = mapped(look, maps.METALLIC_ROUGHNESS, GREEN) * material.roughness
    lobe = _lobe(environment, normal, to_eye, roughness, curvature)
    base = _base_layer(look, color, lobe.albedos)

    # Each layer takes its share of the light, and leaves the rest to those below.
    has_sheen, has_coat = material.sheen[0] + material.sheen[1] + material.sheen[2] > 0, material.clearcoat > 0
    sheen, fibres, under_sheen = vec3(0.0, 0.0, 0.0), lobe, to_floats(1.0)
    if has_sheen:
        sheen = spread(material.sheen) * mapped_color(look, maps.SHEEN)
        fibres = _lobe(
            environment, normal, to_eye, mapped(look, maps.SHEEN_ROUGHNESS, ALPHA) * material.sheen_roughness, curvature
        )
        under_sheen = 1.0 - largest(sheen) * fibres.albedos.z
    coat, varnish, coat_albedo = to_floats(0.0), lobe, to_floats(0.0)
    if has_coat:
        coat = mapped(look, maps.CLEARCOAT, RED) * material.clearcoat
        facing = maps.bent_normal(
            hit, look, maps.CLEARCOAT_NORMAL, material.clearcoat_normal_scale, smooth, normals.side
        )
        polish = mapped(look, maps.CLEARCOAT_ROUGHNESS, GREEN) * material.clearcoat_roughness
        varnish = _lobe(environment, facing, to_eye, polish, curvature)
        coat_albedo = coat * (varnish.albedos.x * COAT_REFLECTANCE + varnish.albedos.y)

    ambient = from_base = from_sheen = from_coat = vec3(0.0, 0.0, 0.0)
    for index in range(len(lighting.lights)):
        light = lighting.lights[index]
        if light.kind == AMBIENT:
            ambient += spread(light.color)
        elif light.kind != SHADOW_ONLY:
            shine, to_light = arriving(light, lighting.shadow_maps, position, receiver)
            if light.kind == BRIGHT_SPOT:
                shine *= openness
            from_base += shine * _reflect_base(base, lobe, light, to_light, to_eye)
            if has_sheen:
                from_sheen += shine * _reflect_sheen(fibres, to_light, to_eye)
            if has_coat:
                from_coat += shine * _reflect_coat(varnish, light, to_light, to_eye)

    matte = ambient + matte_light(environment, normal) if environment.texels.length else ambient
    from_base += matte * (base.diffuse + base.scattered) * openness
    from_base += _mirrored(environment, lobe, to_eye, ambient, openness) * base.glossy
    if has_sheen:
        from_sheen += matte * (fibres.albedos.z * openness)
    radiance = from_base * under_sheen + from_sheen * sheen + maps.emission(look)
    if has_coat:
        from_coat = from_coat * coat + _mirrored(environment, varnish, to_eye, ambient, openness) * coat_albedo
        radiance = radiance * (1.0 - coat_albedo) + from_coat

    radiance *= lighting.exposure
    if material.transmission == 0:
        return with_alpha(neutral_tone_map(radiance) if lighting.tone_mapped else radiance, alpha, material)
    return _see_through(radiance, base.transmitted * (under_sheen * (1.0 - coat_albedo)), alpha, lighting.tone_mapped)


@inline
def _see_through(radiance: Vec3, transmitted: Vec3, alpha: Floats, tone_mapped: bool) -> Shaded:
    """Light passes straight through, neither bent nor blurred."""
    if tone_mapped:  # the curve's toe would swallow the faint reflections that are all there is to see of glass
        radiance = mix(neutral_tone_map(radiance), saturate(radiance), largest(transmitted))
    return Shaded(saturate(radiance) * alpha, grey(1.0 - alpha) + transmitted * alpha)


@formula
def _normal_variance(hit: Hit, normals: Normals) -> Floats:
    """How far the normal turns within a pixel. As extra roughness, it stops highlights sparkling (Tokuyoshi, 2019)."""
    middle = blend(normals.at_corners, narrow(hit.weights))
    across, down = (blend(normals.at_corners, step) for step in (hit.weights_dx, hit.weights_dy))
    return clamp((dot(across, across) + dot(down, down)) / dot(middle, middle) * 0.15, 0.0, 0.1)


@formula
def _lobe(environment: Record, normal: Vec3, to_eye: Vec3, roughness: Floats, curvature: Floats) -> _Lobe:
    cos_eye = clamp(dot(normal, to_eye), LEAST_COSINE, 1.0)
    alpha, albedos = roughness * roughness, lobe_albedos(environment, cos_eye, roughness)
    roughness = sqrt(sqrt(minimum(alpha * alpha + curvature, 1.0)))
    # Seen aslant, a polished lobe is narrower from side to side. A round blur fits it best between the two widths.
    narrowing = maximum(0.5 - alpha * 1.5, 0.0) * (1.0 - cos_eye)
    return _Lobe(normal, cos_eye, roughness, roughness * sqrt(1.0 - narrowing), albedos)


@inline
def _base_layer(look: Appearance, color: Vec3, albedos: Vec3) -> _Base:
    material = look.material
    metallic = mapped(look, maps.METALLIC_ROUGHNESS, BLUE) * material.metallic
    strength = mapped(look, maps.SPECULAR_STRENGTH, ALPHA) * material.specular_strength
    dielectric = saturate(spread(material.reflectance) * mapped_color(look, maps.SPECULAR_TINT)) * strength
    transmission = mapped(look, maps.TRANSMISSION, RED) * material.transmission

    dielectric_once, dielectric_again = _bounces(dielectric, strength, albedos)
    metal_once, metal_again = _bounces(color, to_floats(1.0), albedos)
    entering = color * ((1.0 - largest(dielectric_once + dielectric_again)) * (1.0 - metallic))
    return _Base(
        mix(dielectric, color, metallic),
        mix(strength, to_floats(1.0), metallic),
        mix(dielectric_once, metal_once, metallic),
        mix(dielectric_again, metal_again, metallic),
        entering * (1.0 - transmission),
        entering * transmission,
    )


@formula
def _bounces(head_on: Vec3, grazing: Floats, albedos: Vec3) -> tuple[Vec3, Vec3]:
    """What leaves the facets after one bounce, and after more (Fdez-Aguera, 2019). Without those, rough is dark."""
    once = head_on * albedos.x + grey(grazing * albedos.y)
    trapped = maximum(1.0 - albedos.x - albedos.y, 0.0)
    mean = mix(head_on, grey(grazing), to_floats(1 / 21))  # over all angles
    return once, once * Vec3(*(each * trapped / (1.0 - each * trapped) for each in mean))


@formula
def _facets(lobe: _Lobe, light: Record, to_light: Vec3, to_eye: Vec3) -> tuple[Floats, Floats]:
    """The lobe times the cosine law, and how far its reflectance has gone towards the grazing one."""
    half, cos_light = normalize(to_light + to_eye), lambert(lobe.normal, to_light)
    alpha = maximum(lobe.roughness * lobe.roughness, LEAST_ALPHA)
    # A bright spot widens the lobe, and fades from it as the sharp levels of the environment take over.
    radius = to_floats(light.radius)
    alpha = sqrt(alpha * alpha + radius * radius * SPOT_BLUR)
    share = where(to_ints(light.kind) == BRIGHT_SPOT, clamp(lobe.blur * LAST_LEVEL - 1.0, 0.0, 1.0), 1.0)
    strength = ggx_lobe(lobe.normal, half, cos_light, lobe.cos_eye, alpha) * cos_light * share
    return strength, grazing_share(dot(half, to_eye))


@formula
def _reflect_base(base: _Base, lobe: _Lobe, light: Record, to_light: Vec3, to_eye: Vec3) -> Vec3:
    strength, grazing = _facets(lobe, light, to_light, to_eye)
    matte = (base.diffuse + base.scattered) * lambert(lobe.normal, to_light)
    return matte + mix(base.head_on, grey(base.grazing), grazing) * strength


@formula
def _reflect_coat(lobe: _Lobe, light: Record, to_light: Vec3, to_eye: Vec3) -> Floats:
    strength, grazing = _facets(lobe, light, to_light, to_eye)
    return (grazing * (1 - COAT_REFLECTANCE) + COAT_REFLECTANCE) * strength


@formula
def _reflect_sheen(lobe: _Lobe, to_light: Vec3, to_eye: Vec3) -> Floats:
    cos_half, cos_light = dot(lobe.normal, normalize(to_light + to_eye)), lambert(lobe.normal, to_light)
    alpha = maximum(lobe.roughness * lobe.roughness, LEAST_SHEEN_ALPHA)
    return sheen_lobe(cos_half, cos_light, lobe.cos_eye, alpha) * cos_light


@inline
def _mirrored(environment: Record, lobe: _Lobe, to_eye: Vec3, ambient: Vec3, openness: Floats) -> Vec3:
    """The light of the surroundings within a lobe."""
    light = ambient
    if environment.texels.length:
        light += glossy_light(environment, _lobe_axis(lobe, to_eye), lobe.blur)
    # Seen straight on, a narrow lobe escapes from a hollow more easily than diffuse light does.
    escape = lobe.cos_eye * (1.0 - lobe.roughness)
    return light * (openness * ((1.0 - openness) * escape + 1.0))


@formula
def _lobe_axis(lobe: _Lobe, to_eye: Vec3) -> Vec3:
    """A rough lobe leans from the mirror direction towards the normal (Lagarde and de Rousiers, 2014)."""
    alpha = lobe.roughness * lobe.roughness
    mirrored = lobe.normal * (lobe.cos_eye * 2.0) - to_eye
    return mix(lobe.normal, mirrored, (1.0 - alpha) * (sqrt(1.0 - alpha) + alpha))
