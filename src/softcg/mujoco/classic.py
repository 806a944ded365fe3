"""The shading model of MuJoCo's classic renderer: OpenGL 1's lighting at the vertices, times a texture, in fog.

Colours are display levels throughout. MuJoCo draws each lamp that casts shadows in a pass of its own and adds the
passes up, so the light of each is cut off at 1 by itself, and its ambient part lies in its shadow too.
"""

import numpy as np

from softcg.kernel.arithmetic import any_lane, clamp, fma, maximum, mix, power, sqrt, to_floats, to_ints, where
from softcg.kernel.compiler import formula, inline
from softcg.kernel.lanes import Floats, Vec3
from softcg.kernel.memory import gather
from softcg.kernel.spans import SPAN, Record, ints_in
from softcg.kernel.vectors import Triangle, blend, dot, grey, normalize, saturate, spread, transform_direction, vec3
from softcg.mujoco.snapshots import MOST_LIGHTS
from softcg.renderscene.tables import COLOR, CUBE_MAP
from softcg.shading.film import AS_IS, ShadingSample
from softcg.shading.lights import Lighting, ShaderKey
from softcg.shading.material import ALPHA, Appearance, mapped, mapped_color, sample_maps
from softcg.shading.pcss import Receiver, hard_visibility
from softcg.shading.shaders import register_shader
from softcg.shading.surface import Hit, at_pixel_centre, corner_values, interpolated, model_corners, pixel_at
from softcg.shading.texture_filtering import Texel, sample_cube

# In camera space. Of MATERIAL, the model reads the first channel of `emissive`, `specular` and `reflectance`; and
# `transmission`, which is 1 for a surface that adds its light and hides nothing.
UNIFORMS = np.dtype(
    [
        ("reflection", SPAN),  # the picture that the mirror adds; empty while that picture is drawn
        ("mirror", np.float32, (4,)),  # its plane; zero if there is none
        ("pixel_map", np.float32, (5,)),  # fx, fy, cx, cy and perspective, as in `Projection`
        ("size", np.int32, (2,)),
        ("fog", np.float32, (2,)),  # the scale and offset that take a depth to the share of fog
        ("fog_color", np.float32, (3,)),
        ("unlit_ambient", np.float32),
        ("lights", np.int32),
        ("first_casting", np.int32),  # the lights from this one on each have a shadow map
        *[(name, np.float32, (MOST_LIGHTS, 3)) for name in ("position", "backward", "attenuation")],
        *[(name, np.float32, (MOST_LIGHTS, 3)) for name in ("ambient", "diffuse", "specular")],
        *[(name, np.float32, (MOST_LIGHTS,)) for name in ("is_spot", "cosine", "exponent")],
    ],
    align=True,
)

LEAST_OPAQUE = 0.995


@inline
def shade_classic(hit: Hit, look: Appearance, lighting: Lighting, ambient_occlusion: Floats) -> ShadingSample:
    frame, material = lighting.uniforms.view(UNIFORMS)[0], look.material
    color, alpha = spread(look.draw.tint), to_floats(look.draw.tint[3])
    if look.surface.colors.rows.length:
        alpha *= interpolated(look.surface.colors, hit)[1]
    shadowed = vec3(0.0, 0.0, 0.0)
    if not material.unlit:
        color, shadowed = _lit(hit, look, lighting, frame, color)
    if material.rows[COLOR]:
        texel, texel_alpha = _texel(at_pixel_centre(hit, frame.pixel_map), look)
        color, shadowed, alpha = color * texel, shadowed * texel, alpha * texel_alpha
    if frame.fog[0] > 0:
        fog = clamp(hit.position.z * -frame.fog[0] + frame.fog[1], 0.0, 1.0)
        color, shadowed = mix(color, spread(frame.fog_color), fog), shadowed * (1.0 - fog)
    color += shadowed

    towards_mirror = spread(frame.mirror)
    if not frame.reflection.length:  # what pierces the mirror has no image on this side of it
        color = where(dot(towards_mirror, hit.position) + frame.mirror[3] > 0.0, vec3(0.0, 0.0, 0.0), color)
    elif material.reflectance[0] > 0:  # a box mirrors on its top alone
        color += _reflection(frame, hit.position) * to_floats(
            to_ints(dot(normalize(hit.outward), towards_mirror) > 0.99)
        )
    return ShadingSample(color, alpha, grey(to_floats(material.transmission)), AS_IS)


@inline
def _lit(hit: Hit, look: Appearance, lighting: Lighting, frame: Record, color: Vec3) -> tuple[Vec3, Vec3]:
    """The light of the first pass, and that of the others."""
    given, _ = corner_values(look.surface.normals, hit.face, hit.vertices, hit.alike)
    normals, to_eyes = _unit_normals(look.placement, given), _to_eyes(hit.corners)
    first_casting = frame.first_casting if look.draw.tint[3] >= LEAST_OPAQUE else frame.lights
    glow, shadowed = color * (look.material.emissive[0] + frame.unlit_ambient), vec3(0.0, 0.0, 0.0)
    a = b = c = glow
    for light in range(frame.lights):
        seen = to_floats(1.0)
        if light >= first_casting:
            receiver = Receiver(hit.position, normalize(blend(normals, hit.barycentrics)), vec3(0.0, 0.0, 0.0))
            seen = hard_visibility(lighting.shadow_maps[light - first_casting], receiver)
            if not any_lane(seen > 0.0):
                continue
        at_a = _reflected(frame, light, look.material, color, hit.corners[0], normals[0], to_eyes[0])
        at_b = _reflected(frame, light, look.material, color, hit.corners[1], normals[1], to_eyes[1])
        at_c = _reflected(frame, light, look.material, color, hit.corners[2], normals[2], to_eyes[2])
        if light >= first_casting:
            shadowed = fma(_gouraud((at_a, at_b, at_c), hit.barycentrics), seen, shadowed)
        else:
            a, b, c = a + at_a, b + at_b, c + at_c
    return _gouraud((a, b, c), hit.barycentrics), shadowed


@inline
def _reflected(
    frame: Record, light: int, material: Record, color: Vec3, position: Vec3, normal: Vec3, to_eye: Vec3
) -> Vec3:
    """OpenGL's lighting equation for one lamp, with a local viewer."""
    to_light, strength = spread(frame.backward[light]), to_floats(1.0)
    if frame.is_spot[light]:
        to_light, strength = _from_a_spot(frame.position[light], frame.attenuation[light], position)
        along = dot(to_light, spread(frame.backward[light]))
        strength = where(
            along >= frame.cosine[light], strength * power(maximum(along, 0.0), frame.exponent[light]), 0.0
        )
    cosine = dot(normal, to_light)
    reflected = color * fma(spread(frame.diffuse[light]), maximum(cosine, 0.0), spread(frame.ambient[light]))
    if material.specular[0] > 0:
        highlight = power(maximum(dot(normal, normalize(to_light + to_eye)), 0.0), material.shininess)
        reflected = fma(
            spread(frame.specular[light]), where(cosine > 0.0, highlight * material.specular[0], 0.0), reflected
        )
    return reflected * strength


@formula
def _from_a_spot(place: Record, attenuation: Record, position: Vec3) -> tuple[Vec3, Floats]:
    offset = spread(place) - position
    distance = sqrt(maximum(dot(offset, offset), 1e-30))
    return offset * (1.0 / distance), 1.0 / fma(fma(distance, attenuation[2], attenuation[1]), distance, attenuation[0])


@formula
def _unit_normals(placement: Record, given: Triangle) -> Triangle:
    a, b, c = (normalize(transform_direction(placement.camera_from_normal, each)) for each in given)
    return a, b, c


@formula
def _to_eyes(corners: Triangle) -> Triangle:
    a, b, c = (normalize(-each) for each in corners)
    return a, b, c


@formula
def _gouraud(colors: Triangle, barycentrics: Vec3) -> Vec3:
    a, b, c = map(saturate, colors)
    return blend((a, b, c), barycentrics)


@inline
def _texel(hit: Hit, look: Appearance) -> Texel:
    faces = look.textures[look.material.first_texture :]
    if faces[0].uv_set != CUBE_MAP:
        sample_maps(hit, look, COLOR)
        return mapped_color(look, COLOR), mapped(look, COLOR, ALPHA)
    along, along_dx, along_dy = _cube_directions(hit, look.surface, faces[0].transform)
    return sample_cube(faces, along, along_dx, along_dy, look.samples[1:])


@formula
def _cube_directions(hit: Hit, surface: Record, transform: Record) -> Triangle:
    """A cube is looked up by the point in the mesh's own space, times the first row of its transform."""
    a, b, c = (each * vec3(*(transform[0, axis] for axis in range(3))) for each in model_corners(hit, surface))
    along, dx, dy = (blend((a, b, c), each) for each in (hit.barycentrics, hit.barycentrics_dx, hit.barycentrics_dy))
    return along, dx, dy


@inline
def _reflection(frame: Record, position: Vec3) -> Vec3:
    column, row = pixel_at(frame.pixel_map, position)
    x, y = to_ints(clamp(column + 0.5, 0.0, frame.size[0] - 1)), to_ints(clamp(row + 0.5, 0.0, frame.size[1] - 1))
    pixels = gather(ints_in(frame.reflection), y * frame.size[0] + x)
    return Vec3(to_floats(pixels & 255), to_floats((pixels >> 8) & 255), to_floats((pixels >> 16) & 255)) * (1 / 255)


CLASSIC = ShaderKey(register_shader(shade_classic))
