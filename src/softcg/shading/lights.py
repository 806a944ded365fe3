"""Punctual lights: their records, the lamps that a scene without any gets, and the light that arrives at a point."""

import math
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.errors import ArgumentError
from softcg.geometry.portable import sin_cos, tan
from softcg.images.colors import linear_color
from softcg.kernel.arithmetic import clamp, maximum, sqrt
from softcg.kernel.compiler import formula, inline
from softcg.kernel.lanes import LANES, Mask, Vec3
from softcg.kernel.memory import load_vector
from softcg.kernel.spans import Record
from softcg.kernel.vectors import dot, largest, spread, vec3
from softcg.renderscene.tables import EVERYTHING
from softcg.scene.camera import Camera
from softcg.scene.environment import KEY_DIRECTION, Environment
from softcg.scene.lights import AmbientLight, DirectionalLight, Lamp, Light, PointLight, SpotLight, Triple
from softcg.shading.ibl import ENVIRONMENT, environment_from_world, packed_environment
from softcg.shading.pcss import SHADOW_MAP, Receiver, lamp_visibility

# The last two come from a panorama. One is a lamp that was taken out of it. The other stands for the bright side
# of a panorama that has no such lamps: it lights nothing, but its shadow falls on the ground.
AMBIENT, DIRECTIONAL, POSITIONAL, BRIGHT_SPOT, SHADOW_ONLY = range(5)

# In camera space.
LIGHT = np.dtype(
    [
        ("kind", np.int32),
        ("color", np.float32, (3,)),  # linear, times the intensity
        ("backward", np.float32, (3,)),  # the unit vector against the light's travel
        ("position", np.float32, (3,)),
        ("attenuation", np.float32, (3,)),
        ("per_range", np.float32),  # 1 / range, or 0
        ("cone", np.float32, (2,)),  # scale and offset that take the cosine off the axis to 0 to 1
        ("softness", np.float32),  # the tangent of the apparent radius; negative if it casts no shadow
        ("first_shadow_map", np.int32),
        ("shadow_maps", np.int32),
        ("radius", np.float32),  # of a bright spot, in radians; 0 for other lamps
    ]
)

# The built-in models. The first four light a triangle not at all, at its centre, at its corners and at each pixel.
# The last is how a lamp sees the scene, for the tints of its shadows.
UNLIT, FLAT, GOURAUD, PHONG, PBR, TINT = range(6)

Rows = Sequence[Sequence[float]]

STUDIO_KEY_INTENSITY = 0.48
STUDIO_KEY_SOFTNESS, SKY_SOFTNESS = 4.0, 8.0
# A bright spot with less of a panorama's light than this is not worth shadow maps.
CASTING_SHARE = 0.08

_ZERO = (0.0, 0.0, 0.0)
_OFF = AmbientLight(intensity=0)


class ShaderKey(NamedTuple):
    """The features that a frame's shader must have; see `shaders`."""

    model: int
    features: int = EVERYTHING  # see NO_MAPS
    shadows: bool = True


class Lighting(NamedTuple):
    key: ShaderKey
    lights: NDArray[Any]
    shadow_maps: NDArray[Any]
    environment: NDArray[Any]  # one ENVIRONMENT
    orthographic: bool
    # (lights, 3, LANES), for the ray tracer: the share of each lamp that reaches the points now being shaded.
    traced: NDArray[np.float32] = np.empty((0, 3, LANES), np.float32)
    uniforms: NDArray[np.uint8] = np.empty(0, np.uint8)  # the bytes of a record that only one shading model knows


NO_LIGHTING = Lighting(ShaderKey(UNLIT), np.empty(0, LIGHT), np.empty(0, SHADOW_MAP), np.zeros(1, ENVIRONMENT), False)


@inline
def arriving(lighting: Lighting, index: int, position: Vec3, receiver: Receiver) -> tuple[Vec3, Vec3]:
    """The colour that gets from a lamp to a point past all shadows, and the unit vector towards the lamp."""
    color, to_light = unshadowed(lighting.lights[index], position)
    if lighting.key.shadows and (lighting.lights[index].shadow_maps or len(lighting.traced)):
        color *= visibility(lighting, index, receiver, largest(color) > 0.0)
    return color, to_light


@inline
def has_shadow_maps(lighting: Lighting) -> bool:
    return lighting.key.shadows and len(lighting.shadow_maps) > 0


@inline
def visibility(lighting: Lighting, index: int, receiver: Receiver, wanted: Mask) -> Vec3:
    """The share of a lamp's light that shadows leave."""
    if len(lighting.traced):
        return load_vector(lighting.traced[index], 0, 0)
    return lamp_visibility(lighting.shadow_maps, lighting.lights[index], receiver, wanted)


@inline
def ambient_light(lighting: Lighting) -> Vec3:
    ambient = vec3(0.0, 0.0, 0.0)
    for index in range(len(lighting.lights)):
        if lighting.lights[index].kind == AMBIENT:
            ambient += spread(lighting.lights[index].color)
    return ambient


@inline
def unshadowed(light: Record, position: Vec3) -> tuple[Vec3, Vec3]:
    if light.kind == POSITIONAL:
        return _from_a_point(light, position)
    return spread(light.color), spread(light.backward)


@formula
def _from_a_point(light: Record, position: Vec3) -> tuple[Vec3, Vec3]:
    """The soft edge of the cone and the fading at the range are those of glTF's KHR_lights_punctual."""
    offset = spread(light.position) - position
    squared_distance = maximum(dot(offset, offset), 1e-30)
    distance = sqrt(squared_distance)
    to_light = offset * (1.0 / distance)
    divisor = squared_distance * light.attenuation[2] + distance * light.attenuation[1] + light.attenuation[0]
    within_cone = clamp(dot(to_light, spread(light.backward)) * light.cone[0] + light.cone[1], 0.0, 1.0)
    reach = squared_distance * light.per_range * light.per_range
    within_range = maximum(1.0 - reach * reach, 0.0)
    return spread(light.color) * (within_cone * within_cone * within_range / divisor), to_light


def light_table(lights: list[tuple[Light, Rows]], camera: Camera) -> NDArray[Any]:
    """A table of LIGHT, from each light and its node's world_from_model."""
    camera_from_world = camera.camera_from_world.tolist()
    try:
        with np.errstate(over="raise"):
            return np.array([_light_record(light, pose, camera_from_world) for light, pose in lights], LIGHT)
    except FloatingPointError:
        raise ArgumentError("a lamp's brightness, or its distance from the camera, is beyond 3.4e38") from None


@cache
def camera_lamps() -> NDArray[Any]:
    """A photographer's key, fill and rim. They move with the camera, so no view of a model is dark."""
    lamps = [
        AmbientLight(intensity=0.15),
        DirectionalLight((0.52, -0.6, -0.66), color="#fffaf2", intensity=0.82, softness=STUDIO_KEY_SOFTNESS),
        DirectionalLight((-0.75, 0.1, -0.65), color="#eef4ff", intensity=0.26, casts_shadows=False),
        DirectionalLight((-0.45, -0.65, 0.6), intensity=0.2, casts_shadows=False),
    ]
    identity = np.eye(4).tolist()
    return np.array([_light_record(lamp, identity, identity) for lamp in lamps], LIGHT)


def lamps_for(
    lights: list[tuple[Light, Rows]], environment: Environment | None, up: str, camera: Camera
) -> NDArray[Any]:
    """A scene's own lights, or else the default ones; and the bright spots of its panorama."""
    if environment is None:
        return light_table(lights, camera) if lights else camera_lamps()
    world_from_environment = environment_from_world(up, environment.rotation).T.tolist()
    if environment.panorama is None:
        # The studio's key lamp is fixed in the world, like the studio itself.
        return light_table(lights or [(_studio_key(environment.intensity), world_from_environment)], camera)

    packed = packed_environment(environment)
    tables = [light_table(lights, camera)]
    for spot in packed.spots:
        travel = (-spot.direction[0], -spot.direction[1], -spot.direction[2])
        lamp = DirectionalLight(travel, softness=math.degrees(spot.radius), casts_shadows=spot.share > CASTING_SHARE)
        table = light_table([(lamp, world_from_environment)], camera)
        table["kind"], table["radius"] = BRIGHT_SPOT, spot.radius
        table["color"] = [channel * environment.intensity for channel in spot.color]
        tables.append(table)
    if not lights and not any(spot.share > CASTING_SHARE for spot in packed.spots):
        x, y, z = packed.mean_light
        strength = math.sqrt(x * x + y * y + z * z)
        travel = (-x, -y, -z) if strength else (0, -1, 0)
        sky = DirectionalLight(travel, intensity=strength * environment.intensity, softness=SKY_SOFTNESS)
        tables.append(light_table([(sky, world_from_environment)], camera))
        tables[-1]["kind"] = SHADOW_ONLY
    return np.concatenate(tables)


@lru_cache(maxsize=8)
def _studio_key(intensity: float) -> DirectionalLight:
    return DirectionalLight(KEY_DIRECTION, intensity=STUDIO_KEY_INTENSITY * intensity, softness=STUDIO_KEY_SOFTNESS)


def _light_record(light: Light, world_from_model: Rows, camera_from_world: Rows) -> tuple[Any, ...]:
    kind, color, backward, position, *rest = _in_own_frame(light)
    if backward != _ZERO:
        x, y, z = _times(camera_from_world, _times(world_from_model, backward, 0.0), 0.0)
        length = math.sqrt(x * x + y * y + z * z)
        if length == 0:  # a scale of zero is how animations hide things
            return _in_own_frame(_OFF)
        backward = (x / length, y / length, z / length)
    if kind == POSITIONAL:
        position = _times(camera_from_world, _times(world_from_model, position, 1.0), 1.0)
    return kind, color, backward, position, *rest


@lru_cache(maxsize=64)
def _in_own_frame(light: Light) -> tuple[Any, ...]:
    """A RenderScene holds copies of lights, which never change."""
    red, green, blue, _ = linear_color(light.color)
    color = (red * light.intensity, green * light.intensity, blue * light.intensity)
    shadows = (tan(light.softness) if isinstance(light, Lamp) and light.casts_shadows else -1.0, 0, 0, 0.0)
    backward = tuple(-each for each in light.direction) if isinstance(light, DirectionalLight | SpotLight) else _ZERO
    if isinstance(light, PointLight):
        falloff = (light.attenuation, 1 / (light.range or math.inf), _cone(light))
        return POSITIONAL, color, backward, light.position, *falloff, *shadows
    kind = DIRECTIONAL if isinstance(light, DirectionalLight) else AMBIENT
    return kind, color, backward, _ZERO, _ZERO, 0.0, (0.0, 0.0), *shadows


def _times(matrix: Rows, vector: Triple, w: float) -> Triple:
    x, y, z = vector
    a, b, c = matrix[:3]
    return (
        a[0] * x + a[1] * y + a[2] * z + a[3] * w,
        b[0] * x + b[1] * y + b[2] * z + b[3] * w,
        c[0] * x + c[1] * y + c[2] * z + c[3] * w,
    )


def _cone(light: PointLight) -> tuple[float, float]:
    if not isinstance(light, SpotLight):
        return 0.0, 1.0
    inner, outer = (sin_cos(angle)[1] for angle in light.cone())
    scale = 1 / max(inner - outer, 1e-6)
    return scale, -outer * scale
