"""The solid that users hold."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softcg import arguments
from softcg.errors import ArgumentError, ArgumentTypeError
from softcg.geometry import primitives, transforms
from softcg.geometry.mesh import Mesh
from softcg.geometry.primitives import SEGMENTS, Axis
from softcg.geometry.rows import norms
from softcg.geometry.shape import Shape
from softcg.geometry.vectors import FloatArray, as_direction, as_triples, as_vector
from softcg.modeling.solids.body import Body
from softcg.modeling.solids.booleans import Operation, combined, enclosure
from softcg.modeling.solids.boundary import Boundary, Face
from softcg.modeling.solids.closing import body_of
from softcg.modeling.solids.graphs import Indices, label_count
from softcg.modeling.solids.halfedges import HalfEdges, area_vectors
from softcg.modeling.solids.mass import Mass, mass_of
from softcg.modeling.solids.sections import Section, section_of
from softcg.modeling.solids.sources import painted, parts_of, placed


class Solid(arguments.Frozen, Shape):
    """A volume, bounded by a closed, oriented manifold. It cannot change: every operation gives a new solid.

    source: a Mesh, a shape, a Scene or a Node. Its triangles are welded, and wound to face outward.
    material: one for all faces, or a list for the mesh's `material_ids`. By default, those of the source.
    tolerance: how far the triangles may stray from a source that is curved.
    weld: the widest crack to close. By default, a millionth of the size.
    """

    _body: Body
    __array_ufunc__ = None  # so that NumPy leaves `matrix @ solid` to this class

    def __init__(
        self, source: object, material: object = None, *, tolerance: float | None = None, weld: float | None = None
    ) -> None:
        if isinstance(source, Solid) and tolerance is None:
            body = source._body
        else:
            body = body_of(parts_of(source, tolerance), weld)
        if material is not None:
            mesh, materials = painted(body.mesh, material)
            body = Body(mesh, body.triangles, materials)
        self._set(_body=body)

    @staticmethod
    def box(size: ArrayLike = 1.0, *, axis: str = "y", material: object = None) -> "Solid":
        for edge in primitives.lengths("size", size, 3):
            arguments.positive("size", edge)
        return Solid(primitives.box(size, axis=axis), material)

    @staticmethod
    def sphere(radius: float = 0.5, segments: int = SEGMENTS, *, axis: Axis = "y", material: object = None) -> "Solid":
        return Solid(primitives.sphere(arguments.positive("radius", radius), segments, axis=axis), material)

    @staticmethod
    def cylinder(
        radius: float = 0.5, height: float = 1.0, segments: int = SEGMENTS, *, axis: Axis = "y", material: object = None
    ) -> "Solid":
        radius, height = arguments.positive("radius", radius), arguments.positive("height", height)
        return Solid(primitives.cylinder(radius, height, segments, axis=axis), material)

    @staticmethod
    def cone(
        radius: float = 0.5,
        height: float = 1.0,
        segments: int = SEGMENTS,
        *,
        top_radius: float = 0.0,
        axis: Axis = "y",
        material: object = None,
    ) -> "Solid":
        return Solid(primitives.cone(radius, height, segments, top_radius=top_radius, axis=axis), material)

    @staticmethod
    def torus(
        radius: float = 0.375,
        tube_radius: float = 0.125,
        segments: int = SEGMENTS,
        *,
        axis: Axis = "y",
        material: object = None,
    ) -> "Solid":
        return Solid(primitives.torus(radius, tube_radius, segments, axis=axis), material)

    @staticmethod
    def capsule(
        radius: float = 0.25,
        height: float = 0.5,
        segments: int = SEGMENTS,
        *,
        axis: Axis = "y",
        material: object = None,
    ) -> "Solid":
        return Solid(primitives.capsule(radius, height, segments, axis=axis), material)

    def to_mesh(self) -> Mesh:
        return self._body.mesh

    @property
    def materials(self) -> tuple[Any, ...]:
        """One for each of the mesh's material ids, or none."""
        return self._body.materials

    def with_material(self, material: object) -> "Solid":
        """The same solid in one material, in a list of them, or with None in none."""
        return Solid(self, () if material is None else material)

    @property
    def vertices(self) -> FloatArray:
        """(n, 3): the corners where edges end."""
        return self._boundary.vertices

    @property
    def edges(self) -> Indices:
        """(n, 2): the vertices at the ends of each straight edge."""
        return self._boundary.edges

    @property
    def faces(self) -> tuple[Face, ...]:
        return self._boundary.faces

    @property
    def edge_faces(self) -> Indices:
        """(n, 2): the faces to the left and to the right of each edge, seen from outside."""
        return self._boundary.edge_faces

    @property
    def vertex_edges(self) -> tuple[Indices, ...]:
        return self._boundary.vertex_edges

    @property
    def vertex_faces(self) -> tuple[Indices, ...]:
        return self._boundary.vertex_faces

    @property
    def triangles(self) -> FloatArray:
        """(n, 3, 3): the corners of the triangles of `to_mesh()`."""
        return self._body.corners

    @property
    def triangle_faces(self) -> Indices:
        """The face that each triangle is part of."""
        return self._boundary.triangle_faces

    @property
    def is_empty(self) -> bool:
        return not len(self._body.triangles)

    @property
    def shell_count(self) -> int:
        """How many separate surfaces there are: one for each piece, and one for each cavity."""
        return label_count(self._halves.shells)

    @property
    def euler_characteristic(self) -> int:
        """Vertices - edges + triangles. Each triangle has three half-edges, so there are 1.5 times as many edges."""
        return label_count(self._body.triangles) - len(self._body.triangles) // 2

    @property
    def genus(self) -> int:
        """The number of handles, or holes right through, summed over the shells."""
        return self.shell_count - self.euler_characteristic // 2

    @property
    def bounds(self) -> FloatArray:
        self._require_volume("bounds")
        return self._body.mesh.bounds

    @property
    def volume(self) -> float:
        return 0.0 if self.is_empty else self._mass.volume

    @cached_property
    def area(self) -> float:
        return float(norms(area_vectors(self.triangles)).sum())

    @property
    def centroid(self) -> FloatArray:
        self._require_volume("centroid")
        return self._mass.centroid

    @property
    def inertia(self) -> FloatArray:
        """(3, 3): the inertia tensor about the centroid, at a density of 1."""
        return np.zeros((3, 3)) if self.is_empty else self._mass.inertia

    def contains(self, points: ArrayLike) -> NDArray[np.bool_]:
        """Whether each of the points (..., 3) is inside. One that is on the surface may go either way."""
        queries = as_triples("points", points)
        inside = np.zeros(queries.shape[:-1], bool)
        if not self.is_empty:
            low, high = self.bounds
            is_near = ((queries >= low) & (queries <= high)).all(axis=-1)
            inside[is_near] = self._encloses(queries[is_near])
        return inside[()]

    def section(self, normal: Axis = "y", origin: ArrayLike = (0, 0, 0)) -> Section:
        """The cut by the plane through `origin`. Of faces in the plane, it has those with solid towards `normal`."""
        return section_of(self._body.points, self._halves, as_vector("origin", origin), as_direction("normal", normal))

    def union(self, *others: "Solid") -> "Solid":
        return self._combine("union", others)

    def intersection(self, *others: "Solid") -> "Solid":
        return self._combine("intersection", others)

    def difference(self, *others: "Solid") -> "Solid":
        return self._combine("difference", others)

    def __or__(self, other: "Solid") -> "Solid":
        return self.union(other)

    def __and__(self, other: "Solid") -> "Solid":
        return self.intersection(other)

    def __sub__(self, other: "Solid") -> "Solid":
        return self.difference(other)

    def transformed(self, matrix: ArrayLike) -> "Solid":
        """The solid through a 4x4 matrix, which may scale, shear and mirror. `matrix @ solid` is the same."""
        rows = arguments.array("matrix", matrix, (4, 4))
        if rows[3].tolist() != [0, 0, 0, 1]:
            raise ArgumentError(f"matrix must have (0, 0, 0, 1) as its last row, not {tuple(rows[3].tolist())}")
        if np.linalg.matrix_rank(rows[:3, :3]) < 3:
            raise ArgumentError("matrix would flatten the solid: it must not scale any direction to 0")
        mesh, triangles, materials = self._body
        is_mirror = np.linalg.det(rows[:3, :3]) < 0
        return _holding(Body(placed(mesh, rows), triangles[:, [0, 2, 1]] if is_mirror else triangles, materials))

    def __rmatmul__(self, matrix: ArrayLike) -> "Solid":
        return self.transformed(matrix)

    def translated(self, x: ArrayLike, y: float | None = None, z: float | None = None) -> "Solid":
        return self.transformed(transforms.translation(x, y, z))

    def rotated(self, degrees: float, axis: Axis = "y") -> "Solid":
        return self.transformed(transforms.rotation(degrees, axis))

    def scaled(self, x: ArrayLike, y: float | None = None, z: float | None = None) -> "Solid":
        return self.transformed(transforms.scaling(x, y, z))

    def __repr__(self) -> str:
        return f"<Solid: {len(self._body.triangles)} triangles, volume {self.volume:g}>"

    def __getstate__(self) -> dict[str, object]:
        return {"_body": self._body}

    @cached_property
    def _halves(self) -> HalfEdges:
        return HalfEdges(self._body.triangles)

    @cached_property
    def _boundary(self) -> Boundary:
        return Boundary(self._body, self._halves)

    @cached_property
    def _mass(self) -> Mass:
        return mass_of(self.triangles)

    @cached_property
    def _encloses(self) -> Callable[[FloatArray], NDArray[np.bool_]]:
        return enclosure(self._body.points, self._body.triangles)

    def _require_volume(self, what: str) -> None:
        if self.is_empty:
            raise ArgumentError(f"the solid is empty, so it has no {what}")

    def _combine(self, operation: Operation, others: tuple["Solid", ...]) -> "Solid":
        for other in others:
            if not isinstance(other, Solid):
                raise ArgumentTypeError(
                    f"{operation} needs solids, not {type(other).__name__}; make one with Solid(...), "
                    "and pass several as separate arguments"
                )
        return _holding(combined(operation, [solid._body for solid in (self, *others)]))


def _holding(body: Body) -> Solid:
    solid = object.__new__(Solid)
    solid._set(_body=body)
    return solid
