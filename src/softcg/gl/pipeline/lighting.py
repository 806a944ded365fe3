"""The lighting equation (section 2.14.1)."""

from softcg.gl import constants as c
from softcg.gl.pipeline.layout import Vec4
from softcg.kernel.arithmetic import maximum, power, sqrt, to_floats, where
from softcg.kernel.compiler import inline
from softcg.kernel.lanes import Floats, Vec3
from softcg.kernel.spans import Record
from softcg.kernel.vectors import dot, normalize, spread, vec3


@inline
def lit_colors(state: Record, material: Record, side: int, point: Vec3, normal: Vec3, color: Vec4) -> tuple[Vec4, Vec3]:
    """The primary and the secondary colour of the front (0) or the back (1)."""
    to_viewer = normalize(-point) if state.light_model_local_viewer else vec3(0.0, 0.0, 1.0)
    ambient, diffuse, specular = spread(state.light_model_ambient), vec3(0.0, 0.0, 0.0), vec3(0.0, 0.0, 0.0)
    for light in range(len(state.light_enabled)):
        if state.light_enabled[light]:
            to_light, strength = _arriving(state, light, point)
            cosine = dot(normal, to_light)
            highlight = _power(dot(normal, normalize(to_light + to_viewer)), material.material_shininess[side])
            ambient += spread(state.light_ambient[light]) * strength
            diffuse += spread(state.light_diffuse[light]) * (strength * maximum(cosine, 0.0))
            specular += spread(state.light_specular[light]) * where(cosine > 0.0, strength * highlight, 0.0)

    is_tracked = state.color_material and state.color_material_face != (c.GL_FRONT if side else c.GL_BACK)
    tracked = state.color_material_parameter if is_tracked else 0.0
    given, both = Vec3(color[0], color[1], color[2]), tracked == c.GL_AMBIENT_AND_DIFFUSE
    total = given if tracked == c.GL_EMISSION else spread(material.material_emission[side])
    total += ambient * (given if both or tracked == c.GL_AMBIENT else spread(material.material_ambient[side]))
    total += diffuse * (given if both or tracked == c.GL_DIFFUSE else spread(material.material_diffuse[side]))
    alpha = color[3] if both or tracked == c.GL_DIFFUSE else to_floats(material.material_diffuse[side, 3])
    specular *= given if tracked == c.GL_SPECULAR else spread(material.material_specular[side])
    if state.light_model_color_control == c.GL_SINGLE_COLOR:
        total, specular = total + specular, vec3(0.0, 0.0, 0.0)
    return (total.x, total.y, total.z, alpha), specular


@inline
def _arriving(state: Record, light: int, point: Vec3) -> tuple[Vec3, Floats]:
    """The direction to a light, and the share of it that is left after distance and the spot's cone."""
    position = state.light_position[light]
    to_light, strength = spread(position), to_floats(1.0)
    if position[3] != 0:
        to_light = to_light * (1.0 / position[3]) - point
        squared = dot(to_light, to_light)
        falloff = sqrt(squared) * state.light_linear_attenuation[light] + state.light_constant_attenuation[light]
        strength = 1.0 / (falloff + squared * state.light_quadratic_attenuation[light])
    to_light = normalize(to_light)
    if state.light_spot_cutoff[light] != 180:
        cosine = -dot(to_light, normalize(spread(state.light_spot_direction[light])))
        spot = _power(cosine, state.light_spot_exponent[light])
        strength = where(cosine >= state.light_spot_cosine[light], strength * spot, 0.0)
    return to_light, strength


@inline
def _power(cosine: Floats, exponent: float) -> Floats:
    return power(maximum(cosine, 0.0), exponent) if exponent else to_floats(1.0)
