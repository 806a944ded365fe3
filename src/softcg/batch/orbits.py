"""Cameras all around a model: on a ring, evenly over a sphere, or at random."""

import math
import random
from collections.abc import Callable
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.geometry.mesh import bounds_of
from softcg.geometry.portable import atan2, sin_cos
from softcg.geometry.projections import view_slope
from softcg.geometry.vectors import FloatArray
from softcg.scene.camera import Camera

Layout = Literal["ring", "sphere", "random"]
LAYOUTS = get_args(Layout)
MAX_VIEWS = 100_000
RING_ELEVATION = 25.0

_GOLDEN_ANGLE = 180 * (3 - math.sqrt(5))


class OrbitLayout(NamedTuple):
    """Every camera faces the middle of the model from the same distance."""

    views: int
    layout: Layout
    azimuth: float
    elevation: tuple[float, float]  # the lowest and the highest
    distance: float | None
    fov_y: float
    orthographic: bool
    margin: float

    def directions(self, seed: int, name: str) -> list[tuple[float, float]]:
        """(azimuth, elevation) of each view. Random ones depend on the seed and the model's name, and on no more."""
        steps = range(self.views)
        if self.layout == "ring":
            return [(self.azimuth + 360 * step / self.views, self.elevation[0]) for step in steps]
        if self.layout == "sphere":  # Fibonacci's spiral, from the top down
            spots = [(_GOLDEN_ANGLE * step, 1 - (step + 0.5) / self.views) for step in steps]
        else:
            chance = random.Random(f"{seed}/{name}".encode(errors="surrogateescape"))
            spots = [(360 * chance.random(), chance.random()) for _ in steps]
        # Slices of a sphere that are equally high have equal areas.
        low, high = (sin_cos(angle)[0] for angle in self.elevation)
        return [((self.azimuth + turn) % 360, _arcsine(low + share * (high - low))) for turn, share in spots]

    def cameras(
        self,
        points: FloatArray,
        up: ArrayLike | str,
        size: tuple[int, int],
        seed: int,
        name: str,
        farther: Callable[[int], float] = lambda view: 1.0,
    ) -> list[Camera]:
        """The sphere around `points` just fits each picture, so the model has one scale in all of them."""
        middle = bounds_of(points).mean(axis=0)
        x, y, z = (points - middle).T
        radius = float(np.sqrt((x * x + y * y + z * z).max())) or 1.0
        filled = (1 - 2 * self.margin) * min(1, size[0] / size[1])  # of the picture's height
        slope = filled * view_slope(self.fov_y)
        distance = self.distance or radius * math.sqrt(1 + slope * slope) / slope
        fov_y, height = (None, 2 * radius / filled) if self.orthographic else (self.fov_y, None)
        return [
            Camera.orbit(
                middle,
                distance * farther(view),
                *angles,
                up,
                fov_y=fov_y,
                ortho_height=height and height * farther(view),
                size=size,
            )
            for view, angles in enumerate(self.directions(seed, name))
        ]


def check_orbit(
    views: object,
    layout: object = "ring",
    azimuth: object = 0.0,
    elevation: object = None,
    distance: object = None,
    fov_y: object = 30.0,
    orthographic: object = False,
    margin: object = 0.06,
) -> OrbitLayout:
    chosen: Layout = arguments.choice("layout", layout, LAYOUTS)
    view_slope(arguments.number("fov_y", fov_y))
    return OrbitLayout(
        arguments.integer("views", views, 1, MAX_VIEWS),
        chosen,
        arguments.number("azimuth", azimuth),
        _elevations(elevation, chosen),
        None if distance is None else arguments.positive("distance", distance),
        arguments.number("fov_y", fov_y),
        arguments.flag("orthographic", orthographic),
        arguments.number("margin", margin, 0, 0.49),
    )


def _elevations(given: object, layout: Layout) -> tuple[float, float]:
    if layout == "ring":
        if isinstance(given, tuple | list):
            raise ArgumentError('elevation must be one angle for a ring; a range needs layout="sphere" or "random"')
        angle = RING_ELEVATION if given is None else arguments.number("elevation", given, -90, 90)
        return angle, angle
    if given is None:
        return -90.0, 90.0
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise ArgumentError(f'elevation must be the lowest and the highest angle for layout="{layout}", not {given!r}')
    low, high = sorted(arguments.number("elevation", angle, -90, 90) for angle in given)
    return low, high


def _arcsine(sine: float) -> float:
    return atan2(sine, math.sqrt(max(0.0, 1 - sine * sine)))
