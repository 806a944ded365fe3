"""Several surfaces as one shape."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from softcg import arguments
from softcg.errors import ArgumentError, ArgumentTypeError
from softcg.geometry.merging import Piece, merge
from softcg.geometry.mesh import Mesh
from softcg.modeling.moving import Movable
from softcg.modeling.surfaces.nurbs import NurbsSurface, cell_counts, checked_surface
from softcg.modeling.tessellation import meshing


class Patches(Movable["Patches"]):
    """Surfaces that are meshed together, so that where their borders meet, the vertices are the same to the bit.

    gap: how far apart borders may be and still meet. By default it is a billionth of the size, which covers rounding.
    """

    surfaces: tuple[NurbsSurface, ...]
    gap: float | None

    def __init__(self, surfaces: Iterable["NurbsSurface | Patches"], *, gap: float | None = None) -> None:
        if not isinstance(surfaces, Iterable):
            raise ArgumentTypeError(f"surfaces must be a list of surfaces, not {type(surfaces).__name__}")
        checked: list[NurbsSurface] = []
        for index, each in enumerate(surfaces):
            checked += each if isinstance(each, Patches) else [checked_surface(f"surfaces[{index}]", each)]
        if not checked:
            raise ArgumentError("surfaces must hold at least one surface")
        self._set(surfaces=tuple(checked), gap=None if gap is None else arguments.positive("gap", gap))

    def __len__(self) -> int:
        return len(self.surfaces)

    def __iter__(self) -> Iterator[NurbsSurface]:
        return iter(self.surfaces)

    def __getitem__(self, index: int) -> NurbsSurface:
        return self.surfaces[index]

    def flipped(self) -> "Patches":
        return Patches([surface.flipped() for surface in self], gap=self.gap)

    def transformed(self, matrix: ArrayLike) -> "Patches":
        """Every surface moved by an affine 4x4 matrix. The gap grows with the largest stretch."""
        moved = [surface.transformed(matrix) for surface in self]
        stretch = float(np.linalg.norm(np.asarray(matrix, np.float64)[:3, :3], 2))
        return Patches(moved, gap=(self.gap or 0) * stretch or None)

    def to_mesh(self, tolerance: float | None = None) -> Mesh:
        """Triangles within `tolerance` of the surfaces; by default, 1/2000 of the whole size."""
        return meshing.triangles([(surface.net, surface.loops) for surface in self], tolerance, self.gap)

    def wireframe(self, cells: int | tuple[int, int] = 4, tolerance: float | None = None) -> Mesh:
        """The borders, and the lines of constant u and v that divide each surface into `cells` each way."""
        surfaces = [(surface.net, surface.loops) for surface in self]
        return meshing.wireframe(surfaces, cell_counts(cells), tolerance, self.gap)

    def control_net(self) -> Mesh:
        """The control points, as orange dots joined by lines."""
        return merge([Piece(surface.control_net(), np.eye(4), [0]) for surface in self])

    def __repr__(self) -> str:
        return f"<Patches: {len(self)} surfaces>"
