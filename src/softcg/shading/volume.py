"""The inside of solid glass: absorption and dispersion, as in KHR_materials_volume and KHR_materials_dispersion."""

import math

from softcg.kernel.arithmetic import maximum, power, sqrt, to_floats
from softcg.kernel.compiler import formula, inline
from softcg.kernel.lanes import Floats, Vec3
from softcg.kernel.spans import Record
from softcg.kernel.vectors import dot, spread, vec3
from softcg.renderscene.tables import THICKNESS
from softcg.shading.material import GREEN, Appearance, mapped
from softcg.shading.surface import Hit, face_normal
from softcg.shading.view import squared_scale


@formula
def attenuation(material: Record, distance: Floats) -> Vec3:
    """The Beer-Lambert law: the share of the light that gets some way through."""
    lengths = distance * material.per_attenuation_distance
    return Vec3(*(power(channel, lengths) for channel in spread(material.attenuation_color)))


@inline
def stated_thickness(hit: Hit, look: Appearance) -> Floats:
    """In the scene's units, as the node stretches it square to the surface; 0 if the material states none."""
    stretch = _through_transpose(look.placement.camera_from_model, face_normal(hit))
    return sqrt(dot(stretch, stretch)) * mapped(look, THICKNESS, GREEN) * to_floats(look.material.thickness)


@inline
def attenuation_at_face(hit: Hit, look: Appearance) -> Vec3:
    """For light that is not followed through a solid: each of the two faces that it crosses takes half the way."""
    if look.material.per_attenuation_distance == 0:
        return vec3(1.0, 1.0, 1.0)
    thickness = stated_thickness(hit, look) if look.material.thickness else to_floats(nominal_thickness(look))
    return attenuation(look.material, thickness * 0.5)


@inline
def nominal_thickness(look: Appearance) -> float:
    """One for the whole draw, in the scene's units: the material's, or else the least side of the mesh's box."""
    least = math.inf
    for axis in range(3):
        least = min(least, (look.material.thickness or box_side(look, axis)) * axis_scale(look, axis))
    return least


@inline
def box_side(look: Appearance, axis: int) -> float:
    return float(look.bounds[1, axis] - look.bounds[0, axis])


@inline
def axis_scale(look: Appearance, axis: int) -> float:
    return math.sqrt(squared_scale(look.placement.camera_from_model, axis))


@inline
def ior_of_channel(material: Record, channel: int) -> Floats:
    """Green has the material's own. From red to blue it grows by (ior - 1) over the Abbe number."""
    step = (material.ior - 1) * material.dispersion * (1 / 40) * (channel - 1)
    return maximum(to_floats(material.ior + step), min(material.ior, 1.0))


@inline
def only_channel(material: Record, channel: int) -> Vec3:
    """What one of the three rays of dispersion carries. Without that there is one ray, which carries all."""
    if material.dispersion == 0:
        return vec3(1.0, 1.0, 1.0)
    return vec3(1.0 if channel == 0 else 0.0, 1.0 if channel == 1 else 0.0, 1.0 if channel == 2 else 0.0)


@formula
def _through_transpose(matrix: Record, v: Vec3) -> Vec3:
    return Vec3(*(v.x * matrix[0, axis] + v.y * matrix[1, axis] + v.z * matrix[2, axis] for axis in range(3)))
