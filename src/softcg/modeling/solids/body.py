"""What a solid is made of, and its mass properties."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg import arguments
from softcg.geometry.mesh import Mesh
from softcg.geometry.rows import dots
from softcg.geometry.vectors import FloatArray
from softcg.modeling.solids.graphs import Indices, label_count

# The values that a mesh may have at each vertex, and how many numbers each is.
CHANNELS = {"normals": 3, "uvs": 2, "uvs2": 2, "tangents": 4, "colors": 4}


class Body(NamedTuple):
    """A closed, oriented manifold. Its mesh has several copies of a vertex where normals or textures have a seam."""

    mesh: Mesh
    triangles: Indices  # the mesh's faces, with one number for all the copies of a vertex
    materials: tuple[Any, ...]  # among painted faces, unpainted ones have None

    @property
    def corners(self) -> FloatArray:
        return self.mesh.vertices[self.mesh.faces]

    @property
    def points(self) -> FloatArray:
        """The positions that `triangles` refers to."""
        points = np.empty((label_count(self.triangles), 3))
        points[self.triangles] = self.corners
        return points


def material_ids(mesh: Mesh) -> Indices:
    count = len(mesh.faces)
    return np.zeros(count, np.intp) if mesh.material_ids is None else mesh.material_ids[:count].astype(np.intp)


def channels_of(mesh: Mesh) -> dict[str, Any]:
    """Copies of the channels that the mesh has."""
    return {name: values.astype(np.float64) for name in CHANNELS if (values := getattr(mesh, name)) is not None}


def turn_over(channels: dict[str, NDArray[Any]], rows: NDArray[Any] | slice) -> None:
    """Make some vertices face the other way, with their normal maps still upright."""
    if "normals" in channels:
        channels["normals"][rows] *= -1
    if "tangents" in channels:
        channels["tangents"][rows, 3] *= -1


# Integrals over a solid, as sums over the signed tetrahedra that join its triangles to one point.


class Mass(NamedTuple):
    volume: float
    centroid: FloatArray
    inertia: FloatArray  # about the centroid, at a density of 1


def mass_of(corners: FloatArray) -> Mass:
    """corners: (n, 3, 3) triangles that face outward, and are not none."""
    # An apex within the model keeps the terms small, however far it is from the origin.
    apex = corners[:, 0].mean(axis=0)
    legs = corners - apex
    volumes = dots(legs[:, 0], np.cross(legs[:, 1], legs[:, 2])) / 6
    volume, sums = float(volumes.sum()), legs.sum(axis=1)
    offset = volumes @ sums / (4 * volume) if volume else np.zeros(3)
    # Over a tetrahedron with legs a, b and c, the mean of x x^T is (a a^T + b b^T + c c^T + s s^T) / 20, s = a + b + c.
    terms = np.concatenate([legs, sums[:, None]], axis=1).reshape(-1, 3)
    spread = (terms.T * volumes.repeat(4)) @ terms / 20 - volume * np.outer(offset, offset)
    inertia = np.trace(spread) * np.eye(3) - (spread + spread.T) / 2
    return Mass(volume, arguments.read_only(apex + offset), arguments.read_only(inertia))
