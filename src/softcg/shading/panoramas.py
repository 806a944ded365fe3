"""Environment maps in NumPy: their two layouts, the built-in studio, and the bright spots that become lamps.

An equirectangular image is what people have. An octahedral one (Engelhardt and Dachsbacher, 2008) has texels of
nearly equal size, and a direction finds its texel without trigonometry. Y is up in both.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.geometry.portable import sin_cos, tan

Directions = tuple[NDArray[Any], NDArray[Any], NDArray[Any]]
EDGE_BLUR = 0.25  # as a share of the distance from a box's middle to its edge

MOST_SPOTS = 8
# A spot is what exceeds this many times the mean radiance, within this cosine (7 degrees) of its middle.
BRIGHT, WIDEST = 6.0, 0.9925
LEAST_SHARE = 0.015  # of all the light
_CANDIDATES = 64


def octahedral_directions(side: int) -> tuple[Directions, NDArray[Any]]:
    """The unit direction through the middle of each texel, and the texel's share of the sphere."""
    centres = ((np.arange(side) + 0.5) * (2 / side) - 1).astype(np.float32)
    s, t = np.meshgrid(centres, centres)
    y = 1 - abs(s) - abs(t)
    # The lower half is folded out over the corners.
    x, z = np.where(y < 0, np.copysign(1 - abs(t), s), s), np.where(y < 0, np.copysign(1 - abs(s), t), t)
    per_length = 1 / np.sqrt(x * x + y * y + z * z)
    shares = per_length * per_length * per_length / (side * side * math.pi)
    return (x * per_length, y * per_length, z * per_length), shares


def with_octahedral_border(texels: NDArray[Any]) -> NDArray[Any]:
    """Add the texels that lie beyond each edge, which is the same edge reversed."""
    bordered = np.pad(texels, ((1, 1), (1, 1), (0, 0)))
    bordered[[0, -1]] = bordered[[1, -2], ::-1]
    bordered[:, [0, -1]] = bordered[::-1, [1, -2]]
    return bordered


def look_up_equirectangular(image: NDArray[np.float32], directions: Directions) -> NDArray[np.float32]:
    """Bilinear. The middle of the image lies towards -Z, and the directions may have any length."""
    x, y, z = directions
    height, width, _ = image.shape
    across = (_turns(x, -z) + 0.5) * width - 0.5
    down = np.clip(_turns(np.sqrt(x * x + z * z), y) * (2 * height) - 0.5, 0, height - 1)
    left, top = np.floor(across), np.floor(down)
    rightward, downward = (across - left)[..., None], (down - top)[..., None]
    columns = left.astype(np.intp) % width, (left.astype(np.intp) + 1) % width
    rows = top.astype(np.intp), np.minimum(top.astype(np.intp) + 1, height - 1)
    texels = image.reshape(-1, 3)
    upper, lower = (
        texels.take(row * width + columns[0], axis=0) * (1 - rightward)
        + texels.take(row * width + columns[1], axis=0) * rightward
        for row in rows
    )
    return np.asarray(upper * (1 - downward) + lower * downward, np.float32)


def _turns(opposite: NDArray[Any], adjacent: NDArray[Any]) -> NDArray[Any]:
    """atan2 as a share of a full turn, within 2e-6, with the same bits on every CPU."""
    a, b = abs(opposite), abs(adjacent)
    ratio = np.minimum(a, b) / np.maximum(np.maximum(a, b), 1e-30)
    square = ratio * ratio
    # Abramowitz and Stegun, formula 4.4.47.
    angle = ratio * (0.999866 + square * (-0.3302995 + square * (0.180141 + square * (-0.085133 + square * 0.0208351))))
    turns = angle / (2 * math.pi)
    turns = np.where(a > b, 0.25 - turns, turns)
    return np.asarray(np.copysign(np.where(adjacent < 0, 0.5 - turns, turns), opposite))


class SoftBox(NamedTuple):
    azimuth: float  # as for Camera.orbit, whose default view is from 35
    elevation: float
    width: float  # in degrees
    height: float
    radiance: float


SOFT_BOXES = (
    SoftBox(-14, 44, 36, 28, 3.2),  # key
    SoftBox(104, 14, 11, 50, 2.2),  # fill
    SoftBox(205, 32, 44, 24, 2.6),  # rim
    SoftBox(-84, 8, 12, 56, 2.8),
    SoftBox(152, 10, 9, 50, 1.6),
    SoftBox(60, 84, 36, 36, 1.6),  # ceiling
)


def studio_radiance(directions: Directions) -> NDArray[np.float32]:
    """A grey room with soft boxes, as for photographing products, for unit directions.

    Metal gets bright panels and dark gaps to mirror, without which it would look like grey paint.
    """
    x, y, z = directions
    # The floor is brightest under the model and on the key's side, and darkens towards the walls.
    floor = (0.12 + 0.26 * _smooth_step(-y / 0.5)) * (1 + 0.35 * (z - 0.7 * x))
    walls = 0.26 - 0.14 * _smooth_step(y / 0.7)
    level = floor + (walls - floor) * _smooth_step(y / 0.08 + 0.5)
    for box in SOFT_BOXES:
        level = level + box.radiance * _coverage(box, directions)
    return np.repeat(level[..., None], 3, axis=-1).astype(np.float32)


def _coverage(box: SoftBox, directions: Directions) -> NDArray[Any]:
    x, y, z = directions
    (sin_azimuth, cos_azimuth), (sin_elevation, cos_elevation) = sin_cos(box.azimuth), sin_cos(box.elevation)
    right, level = x * cos_azimuth - z * sin_azimuth, x * sin_azimuth + z * cos_azimuth
    ahead = np.maximum(level * cos_elevation + y * sin_elevation, 1e-6)
    up = y * cos_elevation - level * sin_elevation
    within_width, within_height = (
        _smooth_step((1 - abs(offset) / (ahead * tan(angle / 2))) / EDGE_BLUR + 0.5)
        for offset, angle in ((right, box.width), (up, box.height))
    )
    return np.asarray(within_width * within_height)


def _smooth_step(t: NDArray[Any]) -> NDArray[Any]:
    t = np.clip(t, 0, 1)
    return np.asarray(t * t * (3 - 2 * t))


class Spot(NamedTuple):
    direction: tuple[float, float, float]  # towards it
    color: tuple[float, float, float]  # as a lamp's: what a white matte surface that faces it shows
    radius: float  # in radians, of an even disc that is as spread out
    share: float


def ordered_sum(values: NDArray[Any]) -> float:
    """NumPy's own sum adds in an order that depends on the CPU."""
    return float(np.cumsum(values, dtype=np.float64)[-1])


def split_off_spots(image: NDArray[np.float32]) -> tuple[list[Spot], NDArray[np.float32]]:
    """The spots of an octahedral image, strongest first, and the image without them.

    One prefiltered lookup gets the shape of a sun's highlight wrong, and cannot cast its shadow. A lamp can.
    """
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


def halved(image: NDArray[Any]) -> NDArray[Any]:
    return _halve_rows(_halve_rows(image).swapaxes(0, 1)).swapaxes(0, 1)


def _halve_rows(rows: NDArray[Any]) -> NDArray[Any]:
    """Half as many rows, each the mean of the area that it covers."""
    count = len(rows)
    if count == 1:
        return rows
    if count % 2 == 0:
        mean: NDArray[np.float32] = np.add(rows[0::2], rows[1::2], dtype=np.float32)
        mean *= np.float32(0.5)
        return mean
    # An odd count puts parts of three rows into each new one.
    half = count // 2
    index = np.arange(half, dtype=np.float32)[:, None, None]
    return (rows[0:-1:2] * (half - index) + rows[1::2] * np.float32(half) + rows[2::2] * (index + 1)) / count  # type: ignore[no-any-return]
