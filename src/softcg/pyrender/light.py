"""Lights. Each lies at its node's origin, and shines down its -Z. Colours are linear."""

import math
from typing import Any

from softcg.errors import ArgumentError
from softcg.pyrender.utils import Checked, color, default, number


class Light(Checked, color=default(1.0, color(3)), intensity=default(1.0, number())):
    color: Any
    intensity: Any

    def __init__(self, color: Any = None, intensity: float | None = None, name: str | None = None) -> None:
        self.name, self.color, self.intensity = name, color, intensity


class DirectionalLight(Light):
    """Its intensity is in lux."""


class PointLight(Light, range=default(None, number(0))):
    """Its intensity is in candela. As in pyrender, `range` has no effect on the picture."""

    def __init__(
        self, color: Any = None, intensity: float | None = None, range: float | None = None, name: str | None = None
    ) -> None:
        super().__init__(color, intensity, name)
        self.range = range


class SpotLight(
    Light, range=default(None, number(0)), innerConeAngle=number(0), outerConeAngle=number(0, math.pi / 2 + 1e-9)
):
    """A point light that fades between two angles from its axis, in radians."""

    def __init__(
        self,
        color: Any = None,
        intensity: float | None = None,
        range: float | None = None,
        innerConeAngle: float = 0.0,
        outerConeAngle: float = math.pi / 4,
        name: str | None = None,
    ) -> None:
        super().__init__(color, intensity, name)
        self.range, self.innerConeAngle, self.outerConeAngle = range, innerConeAngle, outerConeAngle
        if self.innerConeAngle > self.outerConeAngle:
            raise ArgumentError(
                f"innerConeAngle must be at most outerConeAngle, {outerConeAngle}, not {innerConeAngle}"
            )
