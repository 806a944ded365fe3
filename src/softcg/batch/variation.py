"""Domain randomisation for `batch`: each view gets its own light, turn of the environment, and distance."""

import random
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, get_args

from softcg import arguments
from softcg.geometry.vectors import Vector
from softcg.scene.camera import Camera
from softcg.scene.environment import Environment
from softcg.scene.lights import DirectionalLight
from softcg.scene.scene import Scene

Varied = Literal["light", "environment", "distance"]

DISTANCES, ELEVATIONS, INTENSITIES, SKY_SHARES = (1.0, 2.0), (15.0, 80.0), (0.3, 1.5), (0.4, 1.0)
SOFTNESS = 3.0
WARM, COOL = (1.0, 0.87, 0.72), (0.84, 0.91, 1.0)  # sRGB


def check_varied(given: object) -> tuple[Varied, ...]:
    names = [given] if isinstance(given, str) or not isinstance(given, Iterable) else given
    chosen = {arguments.choice("each of vary", name, get_args(Varied)) for name in names}
    return tuple(each for each in get_args(Varied) if each in chosen)


class Variation(NamedTuple):
    """It depends on the seed, the model's name and the view's number, and on no more."""

    varied: tuple[Varied, ...]
    seed: int
    name: str

    def distance_factor(self, view: int) -> float:
        return self._chance("distance", view).uniform(*DISTANCES) if "distance" in self.varied else 1.0

    def lighting(self, view: int, up: Vector, environment: Environment | None) -> dict[str, Any]:
        """As a frame of transforms.json records it."""
        found: dict[str, Any] = {}
        if "environment" in self.varied:
            found["environment_rotation"] = self._chance("environment", view).uniform(0, 360)
        if "light" in self.varied:
            chance = self._chance("light", view)
            lamp = Camera.orbit((0, 0, 0), 1, chance.uniform(0, 360), chance.uniform(*ELEVATIONS), up)
            coolness = chance.random()
            color = [warm + (cool - warm) * coolness for warm, cool in zip(WARM, COOL, strict=True)]
            found["light"] = {
                "direction": (-lamp.position).tolist(),
                "color": color,
                "intensity": chance.uniform(*INTENSITIES),
                "softness": SOFTNESS,
            }
            if environment is not None:
                found["environment_intensity"] = environment.intensity * chance.uniform(*SKY_SHARES)
        return found

    def _chance(self, what: Varied, view: int) -> random.Random:
        return random.Random(f"{self.seed}/{self.name}/{what}/{view}".encode(errors="surrogateescape"))


class Relighter:
    def __init__(self, scene: Scene) -> None:
        self._scene, self._environment, self._lamp = scene, scene.environment, 0

    def apply(self, lighting: dict[str, Any]) -> None:
        scene, given = self._scene, self._environment
        if given is not None:
            intensity = lighting.get("environment_intensity", given.intensity)
            scene.environment = Environment(given, intensity, lighting.get("environment_rotation", given.rotation))
        if "light" in lighting:
            if self._lamp:
                scene.remove(self._lamp)
            self._lamp = scene.add(DirectionalLight(**lighting["light"])).id
