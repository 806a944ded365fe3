"""What can be read off a solid: its sections by planes, its vertices, edges and faces, and its measures."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.geometry.mesh import Mesh
from softcg.geometry.primitives import Axis
from softcg.geometry.rows import dots, norms, unit_rows
from softcg.geometry.shape import Shape
from softcg.geometry.upright import model_from_upright
from softcg.geometry.vectors import FloatArray, Vector, as_direction, as_triples, as_vector
from softcg.modeling.solids.body import Body, Mass, mass_of
from softcg.modeling.solids.booleans import enclosure
from softcg.modeling.solids.boundary import Boundary, Face
from softcg.modeling.solids.graphs import Indices, cycles, grouped, label_count, next_in_run
from softcg.modeling.solids.halfedges import HalfEdges, area_vectors
from softcg.processes import cached_property

# As a share of the largest coordinate: what rounding may do to a point that is meant to be on a plane or a line.
ROUNDING = 1e-13


class Section(arguments.Frozen, Shape):
    """Closed loops in a plane, which draw as lines. Made by `Solid.section`.

    loops: (n, 3) points each. Seen from where `normal` points, outlines run counter-clockwise and holes clockwise.
    """

    loops: tuple[FloatArray, ...]
    normal: FloatArray
    area: float
    perimeter: float
    _points: FloatArray
    _following: Indices

    def __init__(self, points: FloatArray, loops: Indices, normal: Vector) -> None:
        following = next_in_run(loops)
        spokes = points - points[np.searchsorted(loops, loops)]
        self._set(
            loops=grouped(points, loops, label_count(loops)),
            normal=np.array(normal),
            area=float(np.cross(spokes, spokes[following]).sum(axis=0) @ normal) / 2,
            perimeter=float(norms(points[following] - points).sum()),
            _points=points,
            _following=following,
        )

    def to_mesh(self) -> Mesh:
        return Mesh(self._points, lines=np.column_stack([np.arange(len(self._points)), self._following]))

    def filled(self) -> Mesh:
        """The cut itself as triangles, which face along `normal`."""
        from manifold3d import triangulate

        if not self.loops:
            return self.to_mesh()
        plane_axes = model_from_upright(self.normal)[:3, [2, 0]]
        faces = triangulate([(loop - self._points[0]) @ plane_axes for loop in self.loops])
        return Mesh(self._points, faces, np.tile(self.normal, (len(self._points), 1)))

    def __repr__(self) -> str:
        return f"<Section: {len(self.loops)} loops, area {self.area:g}>"


def section_of(points: FloatArray, halves: HalfEdges, origin: Vector, normal: Vector) -> Section:
    """A point on the plane counts as below it, so each triangle that is cut has one edge going down and one up."""
    rounding = ROUNDING * float(np.abs(points).max(initial=0))
    heights = (points - origin) @ normal
    heights[np.abs(heights) <= rounding] = 0
    is_above = heights > 0
    down = np.flatnonzero(is_above[halves.start] & ~is_above[halves.end])
    up = np.flatnonzero(~is_above[halves.start] & is_above[halves.end])
    # A loop enters a triangle by its falling edge, and leaves by the rising one, which falls in the next triangle.
    order, loops = cycles(np.searchsorted(down, halves.twin[up]))
    low, high = halves.end[down[order]], halves.start[down[order]]
    share = heights[low] / (heights[low] - heights[high])
    crossings = points[low] + share[:, None] * (points[high] - points[low])
    return Section(*_corners_only(crossings, loops, rounding), normal)


def _corners_only(points: FloatArray, loops: Indices, rounding: float) -> tuple[FloatArray, Indices]:
    """The loops without repeated points, points along a straight line, and loops that enclose nothing."""
    is_distinct = norms(points[next_in_run(loops)] - points) > rounding
    points, loops = points[is_distinct], loops[is_distinct]
    following = next_in_run(loops)
    steps = points[following] - points
    before, after = steps[np.argsort(following)], steps
    turns = (norms(np.cross(unit_rows(before + after), after)) > rounding) | (dots(before, after) < 0)
    points, loops = points[turns], loops[turns]
    encloses = np.bincount(loops)[loops] > 2
    return points[encloses], np.unique(loops[encloses], return_inverse=True)[1]


class Measured(arguments.Frozen):
    """The half of a Solid that answers questions. Each answer is worked out when it is first asked for."""

    _body: Body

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
        return arguments.read_only(self._body.corners)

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
