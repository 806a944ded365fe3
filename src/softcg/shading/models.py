"""The shading models. They share one lighting formula, and differ in where on a triangle they apply it."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from softcg.kernel.arithmetic import to_floats
from softcg.kernel.compiler import inline
from softcg.kernel.lanes import Vec3
from softcg.kernel.spans import Record
from softcg.kernel.vectors import blend, dot, narrow, normalize, spread, vec3, widen
from softcg.shading.lighting import reflect_lights
from softcg.shading.surface import Hit, albedo, face_normal, smooth_normal, vertex_normals

# Not at all; at the centre of the face; at its three corners, then blended; at each pixel.
UNLIT, FLAT, GOURAUD, PHONG = range(4)


class Lighting(NamedTuple):
    model: int
    lights: NDArray[Any]
    orthographic: bool


@inline
def shade(hit: Hit, surface: Record, material: Record, camera_from_normal: Record, lighting: Lighting) -> Vec3:
    """The linear colour that reaches the eye."""
    color = albedo(hit, surface, material)
    model = lighting.model
    if model == UNLIT or material.unlit:
        return color

    if model == FLAT or surface.normals.rows.length == 0:
        normal = face_normal(hit)
        normals = (normal, normal, normal)
    else:
        normals = vertex_normals(hit, surface, camera_from_normal)

    diffuse = specular = vec3(0.0, 0.0, 0.0)
    for corner in range(3 if model == GOURAUD else 1):
        at, share = hit.weights, to_floats(1.0)
        if model == FLAT:
            at = widen(vec3(1 / 3, 1 / 3, 1 / 3))
        elif model == GOURAUD:
            at = widen(vec3(corner == 0, corner == 1, corner == 2))
            share = to_floats(dot(at, hit.weights))
        position = narrow(blend(hit.corners, at))
        to_eye = vec3(0.0, 0.0, 1.0) if lighting.orthographic else normalize(-position)
        normal = smooth_normal(hit, normals, narrow(at))
        light = reflect_lights(lighting.lights, position, normal, to_eye, material)
        diffuse += light.diffuse * share
        specular += light.specular * share
    return color * diffuse + spread(material.specular) * specular + spread(material.emissive)
