"""Light on a surface: Lambert's diffuse term and Phong's highlight (Phong, 1975)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.kernel.arithmetic import any_lane, clamp, maximum, power, sqrt, where
from softcg.kernel.compiler import inline
from softcg.kernel.formulas import formula
from softcg.kernel.lanes import Floats, Vec3
from softcg.kernel.spans import Record
from softcg.kernel.vectors import dot, spread, vec3

AMBIENT, DIRECTIONAL, POSITIONAL = range(3)

# In camera space.
LIGHT = np.dtype(
    [
        ("kind", np.int32),
        ("color", np.float32, (3,)),  # linear, times the intensity
        ("backward", np.float32, (3,)),  # the unit vector against the light's travel
        ("position", np.float32, (3,)),
        ("attenuation", np.float32, (3,)),
        ("cone", np.float32, (2,)),  # scale and offset that take the cosine off the axis to 0 to 1
    ]
)


class Reflected(NamedTuple):
    """The light that the material's two colours multiply."""

    diffuse: Vec3
    specular: Vec3


@inline
def reflect_lights(lights: NDArray[Any], position: Vec3, normal: Vec3, to_eye: Vec3, material: Record) -> Reflected:
    diffuse = specular = vec3(0.0, 0.0, 0.0)
    is_glossy = material.specular[0] + material.specular[1] + material.specular[2] > 0
    for index in range(len(lights)):
        light = lights[index]
        color, to_light = spread(light.color), spread(light.backward)
        if light.kind == AMBIENT:
            diffuse += color
            continue
        if light.kind == POSITIONAL:
            color, to_light = _arriving_from_a_point(light, position)
        cosine = lambert(normal, to_light)
        diffuse += color * cosine
        if is_glossy and any_lane(cosine > 0.0):
            specular += color * highlight(normal, to_light, to_eye, material.shininess)
    return Reflected(diffuse, specular)


@formula
def lambert(normal: Vec3, to_light: Vec3) -> Floats:
    """Cosine law: light spreads over more area as the surface turns away."""
    return maximum(dot(normal, to_light), 0.0)


@formula
def highlight(normal: Vec3, to_light: Vec3, to_eye: Vec3, shininess: float) -> Floats:
    """Brightest where the eye lies along the mirror direction."""
    cosine = dot(normal, to_light)
    mirrored = normal * (cosine * 2.0) - to_light
    alignment = dot(mirrored, to_eye)
    return where((cosine > 0.0) & (alignment > 0.0), power(alignment, shininess), 0.0)


@formula
def _arriving_from_a_point(light: Record, position: Vec3) -> tuple[Vec3, Vec3]:
    """The colour that arrives, and the unit vector towards the light."""
    offset = spread(light.position) - position
    squared_distance = maximum(dot(offset, offset), 1e-30)
    distance = sqrt(squared_distance)
    to_light = offset * (1.0 / distance)
    divisor = squared_distance * light.attenuation[2] + distance * light.attenuation[1] + light.attenuation[0]
    # The soft edge of glTF's KHR_lights_punctual.
    within_cone = clamp(dot(to_light, spread(light.backward)) * light.cone[0] + light.cone[1], 0.0, 1.0)
    return spread(light.color) * (within_cone * within_cone / divisor), to_light
