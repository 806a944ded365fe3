"""Where a plane cuts a solid."""

import numpy as np

from softcg import arguments
from softcg.geometry.mesh import Mesh
from softcg.geometry.rows import norms, unit_rows
from softcg.geometry.shape import Shape
from softcg.geometry.upright import model_from_upright
from softcg.geometry.vectors import FloatArray, Vector
from softcg.modeling.solids.graphs import Indices, cycles, grouped, label_count, next_in_run
from softcg.modeling.solids.halfedges import HalfEdges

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
    turns = (norms(np.cross(unit_rows(before + after), after)) > rounding) | (np.vecdot(before, after) < 0)
    points, loops = points[turns], loops[turns]
    encloses = np.bincount(loops)[loops] > 2
    return points[encloses], np.unique(loops[encloses], return_inverse=True)[1]
