"""What a solid is made of."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.geometry.mesh import Mesh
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
