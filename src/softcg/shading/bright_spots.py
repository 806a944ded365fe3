"""The small, bright parts of an environment, such as a sun or a studio's lamps.

One blurred lookup gets the shape of their highlights wrong, and cannot cast their shadows. So they are taken
out of the image and shaded as lamps. Only the sharpest reflections still look at the whole image.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.shading.panoramas import octahedral_directions

MOST_SPOTS = 8
# A spot is what exceeds this many times the mean radiance, within this cosine (7 degrees) of its middle.
BRIGHT, WIDEST = 6.0, 0.9925
LEAST_SHARE = 0.015  # of all the light
_CANDIDATES = 64


class Spot(NamedTuple):
    direction: tuple[float, float, float]  # towards it
    color: tuple[float, float, float]  # as a lamp's: what a white matte surface that faces it shows
    radius: float  # in radians, of an even disc that is as spread out
    share: float


def ordered_sum(values: NDArray[Any]) -> float:
    """NumPy's own sum adds in an order that depends on the CPU."""
    return float(np.cumsum(values, dtype=np.float64)[-1])


def split_off_spots(image: NDArray[np.float32]) -> tuple[list[Spot], NDArray[np.float32]]:
    """The spots of an octahedral image, strongest first, and the image without them."""
    (x, y, z), shares = octahedral_directions(len(image))
    level = (image[..., 0] + image[..., 1] + image[..., 2]) / 3
    whole = ordered_sum(level * shares)
    rows, columns = np.nonzero(level > BRIGHT * whole)
    x, y, z, shares, level = (each[rows, columns] for each in (x, y, z, shares, level))
    excess = 1 - np.float32(BRIGHT * whole) / level
    power = level * excess * shares

    def around(a: float, b: float, c: float) -> NDArray[Any]:
        return np.asarray(x * a + y * b + z * c > WIDEST)

    spots: list[Spot] = []
    rest = image.copy()
    while len(spots) < MOST_SPOTS and power.any():
        # Try middles that are spread over the remaining power, and keep the one that gathers most.
        running = np.cumsum(power, dtype=np.float64)
        middles = np.searchsorted(running, (np.arange(_CANDIDATES) + 0.5) / _CANDIDATES * running[-1])
        held = max((around(x[i], y[i], z[i]) for i in middles), key=lambda each: ordered_sum(power * each))
        held &= power > 0
        gathered = ordered_sum(power[held])
        if gathered < LEAST_SHARE * whole:
            break
        a, b, c = (ordered_sum((each * power)[held]) / gathered for each in (x, y, z))
        length = math.sqrt(a * a + b * b + c * c)
        taken = image[rows[held], columns[held]] * excess[held, None]
        red, green, blue = (4 * ordered_sum(channel * shares[held]) for channel in taken.T)
        radius = 2 * math.sqrt(max(1 - length, 1e-9))
        spots.append(Spot((a / length, b / length, c / length), (red, green, blue), radius, gathered / whole))
        rest[rows[held], columns[held]] -= taken
        power[held] = 0
    return spots, rest
