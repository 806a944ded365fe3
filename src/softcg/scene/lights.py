"""Lights. Positions and directions are in the frame of the node that holds the light."""

from numpy.typing import ArrayLike

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.images.colors import Color, parse_color
from softcg.keywords import suggests_keywords
from softcg.scene.editable import Editable, Field, between, optional

Triple = tuple[float, float, float]

SOFTNESS = 1.0


def _triple(name: str, value: object) -> Triple:
    x, y, z = arguments.array(name, value, (3,)).tolist()
    return x, y, z


def _direction(name: str, value: object) -> Triple:
    direction = _triple(name, value)
    if not any(direction):
        raise ArgumentError(f"{name} must not be zero")
    return direction


def _attenuation(name: str, value: object) -> Triple:
    terms = _triple(name, value)
    if min(terms) < 0 or max(terms) == 0:
        raise ArgumentError(f"{name} needs one term above 0 and none below, not {terms}")
    return terms


class Light(Editable):
    """Under an intensity of 1, a matte surface that faces the light shows its own colour."""

    color = Field(parse_color)
    intensity = Field(between(0))

    def __init__(self, color: Color, intensity: float) -> None:
        self.color = color
        self.intensity = intensity


class AmbientLight(Light):
    """Light that reaches every surface alike."""

    @suggests_keywords
    def __init__(self, color: Color = 1.0, intensity: float = 0.2) -> None:
        super().__init__(color, intensity)


class Lamp(Light):
    """Light from one direction, which casts shadows if the render has them and `casts_shadows` is left on.

    `softness` is the lamp's apparent radius in degrees: the larger, the more a shadow blurs with distance.
    """

    softness = Field(between(0, 20))
    casts_shadows = Field(arguments.flag)

    def __init__(self, color: Color, intensity: float, softness: float, casts_shadows: bool) -> None:
        super().__init__(color, intensity)
        self.softness = softness
        self.casts_shadows = casts_shadows


class DirectionalLight(Lamp):
    """Parallel rays, as from the sun. `direction` is where they travel."""

    direction = Field(_direction)

    @suggests_keywords
    def __init__(
        self,
        direction: ArrayLike = (0, 0, -1),
        color: Color = 1.0,
        intensity: float = 1.0,
        *,
        softness: float = SOFTNESS,
        casts_shadows: bool = True,
    ) -> None:
        super().__init__(color, intensity, softness, casts_shadows)
        self.direction = direction


class PointLight(Lamp):
    """A bulb. At distance d its light is divided by a + b d + c d^2, where (a, b, c) is `attenuation`.

    The default is the inverse square law, under which `intensity` is the brightness one unit away.
    With a `range`, the light also fades to nothing at that distance.
    """

    position = Field(_triple)
    attenuation = Field(_attenuation)
    range = Field(optional(arguments.positive))

    @suggests_keywords
    def __init__(
        self,
        position: ArrayLike = (0, 0, 0),
        color: Color = 1.0,
        intensity: float = 1.0,
        *,
        attenuation: ArrayLike = (0, 0, 1),
        range: float | None = None,
        softness: float = SOFTNESS,
        casts_shadows: bool = True,
    ) -> None:
        super().__init__(color, intensity, softness, casts_shadows)
        self.position = position
        self.attenuation = attenuation
        self.range = range


class SpotLight(PointLight):
    """A bulb in a cone: full within `inner_angle` of the axis, and none beyond `outer_angle`.

    The angles are in degrees. Without an inner angle, the outer fifth of the cone is its soft edge.
    """

    direction = Field(_direction)
    outer_angle = Field(lambda name, value: arguments.positive(name, value, 180))
    inner_angle = Field(optional(between(0, 180)))

    @suggests_keywords
    def __init__(
        self,
        position: ArrayLike = (0, 0, 0),
        direction: ArrayLike = (0, 0, -1),
        color: Color = 1.0,
        intensity: float = 1.0,
        *,
        outer_angle: float = 30.0,
        inner_angle: float | None = None,
        attenuation: ArrayLike = (0, 0, 1),
        range: float | None = None,
        softness: float = SOFTNESS,
        casts_shadows: bool = True,
    ) -> None:
        super().__init__(
            position,
            color,
            intensity,
            attenuation=attenuation,
            range=range,
            softness=softness,
            casts_shadows=casts_shadows,
        )
        self.direction = direction
        self.outer_angle = outer_angle
        self.inner_angle = inner_angle
        self.cone()

    def cone(self) -> tuple[float, float]:
        """The inner and the outer angle."""
        inner = 0.8 * self.outer_angle if self.inner_angle is None else self.inner_angle
        if inner > self.outer_angle:
            raise ArgumentError(f"inner_angle ({inner:g}) must not exceed outer_angle ({self.outer_angle:g})")
        return inner, self.outer_angle
