"""A solid as a person counts it: flat faces, the straight edges between them, and the corners where those end."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg import arguments
from softcg.geometry.rows import dots, norms, unit_rows
from softcg.geometry.vectors import FloatArray
from softcg.modeling.solids.body import Body, material_ids
from softcg.modeling.solids.graphs import Indices, components, cycles, grouped, label_count, next_in_run
from softcg.modeling.solids.halfedges import HalfEdges, area_vectors, sums_by
from softcg.processes import cached_property

# In radians. Above what float32 does to the triangles of a flat face, and below any bend that is meant.
FLAT_ANGLE = 1e-4
# A triangle lower than this share of the largest coordinate has a normal that rounding made.
SLIVER_SHARE = 1e-11


@dataclass(frozen=True, eq=False, repr=False)
class Face:
    """A flat, connected part of a solid's surface, in one material."""

    loops: tuple[Indices, ...]  # of vertices: the outline, counter-clockwise from outside, then any holes, clockwise
    edges: Indices  # the edge that leaves each vertex of the loops
    neighbours: Indices  # the face across each of those edges
    triangles: Indices
    normal: FloatArray
    area: float
    material: Any

    def __repr__(self) -> str:
        return f"<Face: {len(self.edges)} edges, {len(self.loops) - 1} holes, area {self.area:g}>"


class Boundary:
    """A side is an edge as one of its two faces has it. Sides are listed loop after loop."""

    def __init__(self, body: Body, halves: HalfEdges) -> None:
        self._body = body
        points, self._areas = body.points, area_vectors(body.corners)
        self.triangle_faces = arguments.read_only(_faces(body, halves, self._areas))
        face_of_half = self.triangle_faces.repeat(3)

        rim, loops = _rims(halves, face_of_half)
        is_corner = _is_corner(points, halves, rim, loops)
        starts_side = is_corner[halves.start[rim]]
        sides, self._side_loops = rim[starts_side], loops[starts_side]
        self._side_faces, self._faces_across = face_of_half[sides], face_of_half[halves.twin[sides]]
        self.vertices = arguments.read_only(points[is_corner])
        self._side_starts = (np.cumsum(is_corner) - 1)[halves.start[sides]]
        self._side_ends = self._side_starts[next_in_run(self._side_loops)]

        # The half-edges of one edge are twins, or follow each other through a point that is no corner.
        following = rim[next_in_run(loops)]
        goes_on = ~is_corner[halves.start[following]]
        runs = components(
            len(halves.start), np.append(rim, rim[goes_on]), np.append(halves.twin[rim], following[goes_on])
        )
        _, first, self._side_edges = np.unique(runs[sides], return_index=True, return_inverse=True)
        self.edges = arguments.read_only(np.column_stack([self._side_starts, self._side_ends])[first])
        self.edge_faces = arguments.read_only(np.column_stack([self._side_faces, self._faces_across])[first])

    @cached_property
    def vertex_edges(self) -> tuple[Indices, ...]:
        return grouped(self._side_edges, self._side_starts, len(self.vertices))

    @cached_property
    def vertex_faces(self) -> tuple[Indices, ...]:
        return grouped(self._side_faces, self._side_starts, len(self.vertices))

    @cached_property
    def faces(self) -> tuple[Face, ...]:
        count, materials = label_count(self.triangle_faces), self._body.materials
        areas = sums_by(self.triangle_faces, self._areas, count)
        normals, sizes = arguments.read_only(unit_rows(areas)), norms(areas).tolist()
        triangles = grouped(np.arange(len(self._areas)), self.triangle_faces, count)
        ids = material_ids(self._body.mesh)

        order = self._outlines_first(normals)
        owners = self._side_faces[order]
        edges, neighbours = (grouped(each[order], owners, count) for each in (self._side_edges, self._faces_across))
        starts_loop = np.diff(self._side_loops[order], prepend=-1) != 0
        loops = grouped(self._side_starts[order], np.cumsum(starts_loop) - 1, int(starts_loop.sum()))
        limits = np.searchsorted(owners[starts_loop], np.arange(count + 1)).tolist()
        return tuple(
            Face(
                loops[limits[face] : limits[face + 1]],
                edges[face],
                neighbours[face],
                triangles[face],
                normals[face],
                sizes[face],
                materials[ids[triangles[face][0]]] if materials else None,
            )
            for face in range(count)
        )

    def _outlines_first(self, normals: FloatArray) -> Indices:
        """The sides by face, and then by the signed area of their loop."""
        loops = self._side_loops
        origins = self.vertices[self._side_starts[np.searchsorted(loops, loops)]]
        fan = np.cross(self.vertices[self._side_starts] - origins, self.vertices[self._side_ends] - origins)
        loop_areas = np.bincount(loops, dots(fan, normals[self._side_faces]))
        return np.lexsort((loops, -loop_areas[loops], self._side_faces))


def _faces(body: Body, halves: HalfEdges, areas: FloatArray) -> Indices:
    corners = body.corners
    lengths = norms(np.roll(corners, -1, axis=1) - corners)
    is_sliver = 2 * norms(areas) <= SLIVER_SHARE * np.abs(corners).max(initial=0) * lengths.max(axis=1)
    a, b = (half // 3 for half in halves.pairs)
    normals, ids = unit_rows(areas), material_ids(body.mesh)
    is_flat = (norms(normals[a] - normals[b]) < FLAT_ANGLE) & (ids[a] == ids[b]) & ~is_sliver[a] & ~is_sliver[b]
    # A sliver lies along its longest edge, so it is part of the face beyond that.
    slivers = np.flatnonzero(is_sliver)
    beyond = halves.twin[3 * slivers + lengths[slivers].argmax(axis=1)] // 3
    return components(len(areas), np.append(a[is_flat], slivers), np.append(b[is_flat], beyond))


def _rims(halves: HalfEdges, face_of_half: Indices) -> tuple[Indices, Indices]:
    """The half-edges that bound faces, loop after loop, and the loop of each."""
    is_rim = face_of_half != face_of_half[halves.twin]
    rim = np.flatnonzero(is_rim)
    # From the end of one, swing about that vertex and through the face until the next is met.
    swing = np.where(is_rim, np.arange(len(is_rim)), halves.next[halves.twin])
    while not is_rim[following := swing[halves.next[rim]]].all():
        swing = swing[swing]
    order, loops = cycles(np.searchsorted(rim, following))
    return rim[order], loops


def _is_corner(points: FloatArray, halves: HalfEdges, rim: Indices, loops: Indices) -> NDArray[np.bool_]:
    """For each point, whether three faces meet there or an outline turns."""
    is_corner = np.bincount(halves.start[rim], minlength=len(points)) > 2
    headings = unit_rows(points[halves.end[rim]] - points[halves.start[rim]])
    is_corner[halves.end[rim[norms(headings[next_in_run(loops)] - headings) >= FLAT_ANGLE]]] = True
    return is_corner
