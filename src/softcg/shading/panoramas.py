"""Two ways to lay all directions out flat. Y is up in both.

An equirectangular image is what people have. An octahedral one (Engelhardt and Dachsbacher, 2008) has texels of
nearly equal size, and a direction finds its texel without trigonometry.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Directions = tuple[NDArray[Any], NDArray[Any], NDArray[Any]]


def octahedral_directions(side: int) -> tuple[Directions, NDArray[Any]]:
    """The unit direction through the middle of each texel, and the texel's share of the sphere."""
    centres = ((np.arange(side) + 0.5) * (2 / side) - 1).astype(np.float32)
    s, t = np.meshgrid(centres, centres)
    y = 1 - abs(s) - abs(t)
    # The lower half is folded out over the corners.
    x, z = np.where(y < 0, np.copysign(1 - abs(t), s), s), np.where(y < 0, np.copysign(1 - abs(s), t), t)
    per_length = 1 / np.sqrt(x * x + y * y + z * z)
    return (x * per_length, y * per_length, z * per_length), per_length * per_length * per_length / (
        side * side * math.pi
    )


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
