"""Lights as the shading kernels read them, and the lamps that a scene without lights gets."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.errors import ArgumentError
from softcg.geometry.portable import sin_cos, tan
from softcg.images.colors import linear_color
from softcg.rendering.packed_environment import environment_from_world, packed_environment
from softcg.scene.camera import Camera
from softcg.scene.environment import Environment
from softcg.scene.lights import AmbientLight, DirectionalLight, Lamp, Light, PointLight, SpotLight, Triple
from softcg.scene.staging import KEY_DIRECTION
from softcg.shading.lighting import AMBIENT, DIRECTIONAL, LIGHT, POSITIONAL, SHADOW_ONLY

Rows = Sequence[Sequence[float]]

STUDIO_KEY_INTENSITY = 0.48
STUDIO_KEY_SOFTNESS, SKY_SOFTNESS = 4.0, 8.0

_ZERO = (0.0, 0.0, 0.0)


def light_table(lights: list[tuple[Light, Rows]], camera: Camera) -> NDArray[Any]:
    """A table of LIGHT, from each light and its node's world_from_model."""
    camera_from_world = camera.camera_from_world.tolist()
    return np.array([_light_record(light, pose, camera_from_world) for light, pose in lights], LIGHT)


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


def environment_lamp(environment: Environment, up: str, camera: Camera) -> NDArray[Any]:
    """The studio has a key lamp, fixed in the world like the studio itself. A panorama only casts a shadow."""
    world_from_environment = environment_from_world(up, environment.rotation).T.tolist()
    if environment.panorama is None:
        intensity = STUDIO_KEY_INTENSITY * environment.intensity
        key = DirectionalLight(KEY_DIRECTION, intensity=intensity, softness=STUDIO_KEY_SOFTNESS)
        return light_table([(key, world_from_environment)], camera)
    x, y, z = packed_environment(environment).mean_light
    strength = math.sqrt(x * x + y * y + z * z)
    travel = (-x, -y, -z) if strength else (0, -1, 0)
    sky = DirectionalLight(travel, intensity=strength * environment.intensity, softness=SKY_SOFTNESS)
    table = light_table([(sky, world_from_environment)], camera)
    table["kind"] = SHADOW_ONLY
    return table


def _light_record(light: Light, world_from_model: Rows, camera_from_world: Rows) -> tuple[Any, ...]:
    def seen(vector: Triple, w: float) -> Triple:
        return _times(camera_from_world, _times(world_from_model, vector, w), w)

    red, green, blue, _ = linear_color(light.color)
    color = (red * light.intensity, green * light.intensity, blue * light.intensity)
    shadows = (tan(light.softness) if isinstance(light, Lamp) and light.casts_shadows else -1.0, 0, 0)
    backward = _ZERO
    if isinstance(light, DirectionalLight | SpotLight):
        x, y, z = seen(light.direction, 0.0)
        length = math.sqrt(x * x + y * y + z * z)
        if length == 0:
            raise ArgumentError(f"the transform of a {type(light).__name__}'s node flattens its direction to zero")
        backward = (-x / length, -y / length, -z / length)
    if isinstance(light, PointLight):
        falloff = (light.attenuation, 1 / (light.range or math.inf), _cone(light))
        return POSITIONAL, color, backward, seen(light.position, 1.0), *falloff, *shadows
    kind = DIRECTIONAL if isinstance(light, DirectionalLight) else AMBIENT
    return kind, color, backward, _ZERO, _ZERO, 0.0, (0.0, 0.0), *shadows


def _times(matrix: Rows, vector: Triple, w: float) -> Triple:
    x, y, z = vector
    a, b, c = (row[0] * x + row[1] * y + row[2] * z + row[3] * w for row in matrix[:3])
    return a, b, c


def _cone(light: PointLight) -> tuple[float, float]:
    if not isinstance(light, SpotLight):
        return 0.0, 1.0
    inner, outer = (sin_cos(angle)[1] for angle in light.cone())
    scale = 1 / max(inner - outer, 1e-6)
    return scale, -outer * scale
