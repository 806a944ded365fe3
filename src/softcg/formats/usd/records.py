"""What the child process finds in a stage. Matrices are for column vectors, colours are linear, times are seconds."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.formats.model_file import References
from softcg.formats.ragged import Indices
from softcg.geometry.vectors import FloatArray

Numbers = tuple[float, ...]


class Asset(NamedTuple):
    """An image, which the parent process looks for unless it was in a USDZ."""

    reference: str
    beside: Path
    data: bytes | None


class Map(NamedTuple):
    """One output of a UsdUVTexture."""

    asset: Asset
    output: str  # "rgb", "r", "g", "b" or "a"
    scale: Numbers
    bias: Numbers
    fallback: Numbers | None
    color_space: str
    wrap: tuple[str, str]
    primvar: str
    st_from_primvar: Numbers  # 3x3, by rows


class Surface(NamedTuple):
    """A UsdPreviewSurface. An input is a constant, a map, or the name of a primvar."""

    name: str | None
    inputs: tuple[tuple[str, Numbers | Map | str], ...]


class Primvar(NamedTuple):
    """Rows of values, for each "vertex", each "face" or each "corner"."""

    values: NDArray[Any]
    each: str


class Subdivision(NamedTuple):
    scheme: str
    boundary: str
    face_varying: str
    creases: Indices  # (n, 2)
    crease_sharpness: FloatArray
    corners: Indices
    corner_sharpness: FloatArray


@dataclass(eq=False)
class Gprim:
    """Polygons, or else chains of lines, or with no corners at all a cloud of points."""

    path: str
    points: FloatArray
    corners: Indices | None = None
    sizes: Indices = field(default_factory=lambda: np.zeros(0, np.intp))
    is_curves: bool = False
    point_extent: float | None = None
    is_left_handed: bool = False
    is_flat: bool = True  # where it has no normals
    is_double_sided: bool = True
    holes: Indices = field(default_factory=lambda: np.zeros(0, np.intp))
    subdivision: Subdivision | None = None
    primvars: dict[str, Primvar] = field(default_factory=dict)  # "normals", "color", "opacity", "uvs" and "uvs2"
    uv_names: tuple[str, ...] = ()
    subsets: Indices | None = None  # for each face; 0 for one that is in none
    readers: dict[str, tuple[bool, ...]] = field(default_factory=dict)  # the subsets that show "color", and "opacity"
    offsets: NDArray[np.float32] | None = None  # (morph targets, points, 3)
    normal_offsets: NDArray[np.float32] | None = None
    influences: tuple[Indices, FloatArray] | None = None  # joints and weights, each (points, k)


class Keys(NamedTuple):
    channel: Any
    times: FloatArray
    values: FloatArray


class Lens(NamedTuple):
    """Lengths are metres. An orthographic one has no focal length."""

    focal_length: float | None
    aperture: Numbers
    offset: Numbers
    clipping: Numbers


class Lamp(NamedTuple):
    kind: str  # "distant", "point", "spot" or "dome"
    color: FloatArray  # times softcg's intensity
    softness: float = 0
    cone: tuple[float, float] = (0, 90)
    casts_shadows: bool = True
    image: Asset | None = None
    rotation: float = 0


@dataclass(eq=False)
class Prim:
    """One node. Its parent, and its joints, are in the same list."""

    name: str
    parent: "Prim | None"
    transform: FloatArray
    visible: bool = True
    content: Gprim | Lens | Lamp | None = None
    surfaces: tuple[Surface, ...] = ()  # for each subset
    instances: FloatArray | None = None
    tints: FloatArray | None = None
    weights: FloatArray | None = None
    keys: list[Keys] = field(default_factory=list)
    joints: list["Prim"] = field(default_factory=list)
    joint_from_model: FloatArray | None = None


class Stage(NamedTuple):
    prims: list[Prim]  # parents first
    up: str
    metres: float | None
    faults: list[tuple[str, str]]  # each problem, and what was done about it
    references: References
