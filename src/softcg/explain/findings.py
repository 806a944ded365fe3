"""What can be found out about one pixel."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Verdict = Literal["won", "shows through", "refracted", "behind", "tied", "painted over", "cut out", "culled", "clipped"]
SPLAT = -2


class Contender(NamedTuple):
    """A primitive that covers the pixel's centre."""

    instance: int  # its node's id
    name: str | None  # and name
    triangle: int  # in that node's `mesh.faces`; -1 for a line or a point, and SPLAT for a splat
    depth: float
    verdict: Verdict
    reason: str


class Texel(NamedTuple):
    """The lookup in the colour texture."""

    position: NDArray[np.float64]  # (x, y) in the image after its transform and wrap; texel [0, 0] is 0 to 1
    image_size: tuple[int, int]
    footprint: NDArray[np.float64]  # how many texels a step of one pixel crosses, across and down
    color: NDArray[np.float64]  # filtered: linear RGB, and alpha


class LightTerm(NamedTuple):
    source: str  # such as "DirectionalLight 'sun'", and then any ", in shadow" or ", 40% in shadow"
    kind: Literal["ambient", "diffuse", "specular", "reflected", "emitted", "unlit"]
    color: NDArray[np.float64]  # linear, with the exposure and any shadow


class Winner(NamedTuple):
    """The surface that the outputs other than colour describe."""

    instance: int
    name: str | None
    triangle: int
    depth: float
    barycentric: NDArray[np.float32]
    position: NDArray[np.float64]
    normal: NDArray[np.float32]
    uv: NDArray[np.float32]
    albedo: NDArray[np.float32]
    texel: Texel | None = None
    light_terms: tuple[LightTerm, ...] = ()
