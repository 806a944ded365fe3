"""What a reader can change. Each control sets the variable `name` of its lesson's listing, and checks its value."""

from typing import NamedTuple

from softcg import arguments

Pair = tuple[float, float]


class Slider(NamedTuple):
    """A whole `step` makes it a slider of whole numbers."""

    name: str
    label: str
    default: float
    low: float
    high: float
    step: float = 1
    unit: str = ""
    is_logarithmic: bool = False  # `step` is then in powers of ten

    def checked(self, value: object) -> float:
        check = arguments.integer if isinstance(self.step, int) else arguments.number
        return check(self.name, value, self.low, self.high)  # type: ignore[arg-type]


class Choice(NamedTuple):
    name: str
    label: str
    default: str | int
    options: tuple[str | int, ...]

    def checked(self, value: object) -> str | int:
        return arguments.choice(self.name, value, self.options)


class Switch(NamedTuple):
    name: str
    label: str
    default: bool = False

    def checked(self, value: object) -> bool:
        return arguments.flag(self.name, value)


class Orbit(NamedTuple):
    """Azimuth and elevation, which a drag on a picture changes."""

    default: Pair
    lowest: float = -85
    name: str = "view"

    def checked(self, value: object) -> Pair:
        azimuth, elevation = arguments.array(self.name, value, (2,)).tolist()
        return arguments.number("azimuth", azimuth, -180, 180), arguments.number(
            "elevation", elevation, self.lowest, 85
        )


class Handles(NamedTuple):
    """Points to drag in the first picture."""

    name: str
    default: tuple[Pair, ...]
    shown: tuple[Pair, Pair]  # the x and the y that the picture spans
    allowed: tuple[Pair, Pair]

    def checked(self, value: object) -> list[Pair]:
        across, up = self.allowed
        points = arguments.array(self.name, value, (len(self.default), 2)).tolist()
        return [(arguments.number("x", x, *across), arguments.number("y", y, *up)) for x, y in points]


Control = Slider | Choice | Switch | Orbit | Handles
