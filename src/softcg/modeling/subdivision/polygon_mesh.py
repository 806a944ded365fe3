"""A mesh of polygons of any size, which share their vertices across the seams of a texture."""

import copy
import math
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softcg import arguments
from softcg.errors import ArgumentError, ArgumentTypeError
from softcg.geometry import primitives
from softcg.geometry.mesh import CREASE_ANGLE, Mesh
from softcg.geometry.polygonal import PolygonalMesh, Polygons
from softcg.geometry.portable import sin_cos, transform_points
from softcg.geometry.rows import compacted, unit_rows
from softcg.geometry.seams import split_vertices
from softcg.geometry.shape import Shape, as_mesh
from softcg.geometry.space import UNKNOWN, Space
from softcg.geometry.transforms import mirrors
from softcg.geometry.triangulate import Indices, triangle_counts, triangulate
from softcg.geometry.vectors import FloatArray
from softcg.keywords import suggests_keywords
from softcg.modeling.moving import Movable, as_affine
from softcg.modeling.solids.checks import welded
from softcg.modeling.solids.sources import as_materials
from softcg.modeling.subdivision.topology import PolygonTopology, edge_keys, next_corners, sums

Rows = ArrayLike | Iterable[Iterable[int]]
Creases = Mapping[tuple[int, int], float] | ArrayLike
SharpVertices = Mapping[int, float] | ArrayLike


class _Creases(arguments.FrozenDict[tuple[int, int], float]):
    _instead = "call with_creases({edge: sharpness}), which gives a new mesh"


class PolygonMesh(Movable["PolygonMesh"]):
    """It cannot change. The arrays are copied, and come back read-only.

    vertices: (n, 3) positions.
    polygons: rows of three or more vertex indices, counter-clockwise from the front.
    uvs, uv_polygons: texture coordinates, and rows like `polygons` that index them. Without `uv_polygons` there is
        one for each vertex. They come back renumbered, with one for each side of a seam at each vertex.
    colors: sRGB, or sRGB and alpha, for each vertex.
    creases: a dict from edges, as pairs of vertices, to their sharpness: for how many levels of subdivision they
        stay sharp. Fractions blend. The edges in a plain list stay sharp for ever, as with `math.inf`.
    sharp_vertices: the same, for vertices that stay in place.
    materials, material_ids: the materials that a scene gives it, and an index into them for each polygon.
    crease_angle: as in a Mesh; it changes only the shading.
    """

    _instead = "make a new PolygonMesh, or call with_vertices() or with_creases()"

    vertices: FloatArray
    uvs: FloatArray | None
    colors: FloatArray | None
    materials: tuple[Any, ...]
    material_ids: Indices | None
    edge_sharpness: FloatArray  # for each of `edges`
    vertex_sharpness: FloatArray
    crease_angle: float
    net: PolygonTopology
    uv_net: PolygonTopology  # the same polygons over `uvs`, in which a seam is a boundary
    space: Space = UNKNOWN

    @suggests_keywords
    def __init__(
        self,
        vertices: ArrayLike,
        polygons: Rows,
        uvs: ArrayLike | None = None,
        uv_polygons: Rows | None = None,
        *,
        colors: ArrayLike | None = None,
        creases: Creases | None = None,
        sharp_vertices: SharpVertices | None = None,
        materials: Iterable[object] = (),
        material_ids: ArrayLike | None = None,
        crease_angle: float = CREASE_ANGLE,
    ) -> None:
        positions = arguments.array("vertices", vertices, (None, 3))
        count = len(positions)
        net = polygon_net(polygons, count)
        uv_net, uvs = _texture_layout(net, uvs, uv_polygons)
        if colors is not None:
            colors = arguments.array("colors", arguments.fractions("colors", colors), (count, 3), (count, 4))
        materials = as_materials("materials", materials)
        if material_ids is not None:
            material_ids = indices("material_ids", material_ids, net.sizes.shape, len(materials) or 2**31)
        self._set(
            vertices=positions,
            uvs=uvs,
            colors=colors,
            materials=materials,
            material_ids=material_ids,
            edge_sharpness=check_edge_sharpness(net, creases, np.zeros(len(net.edges))),
            vertex_sharpness=check_vertex_sharpness(sharp_vertices, np.zeros(count)),
            crease_angle=arguments.number("crease_angle", crease_angle, 0, 180),
            net=net,
            uv_net=uv_net,
        )

    @classmethod
    def from_mesh(cls, mesh: Mesh | Shape, weld: float | None = None) -> Self:
        """The triangles of a Mesh or a shape, with vertices at one place joined. Faces that this closes up go.

        weld: the widest crack to close, as for a Solid.
        """
        source = as_mesh("mesh", mesh)
        if not len(source.faces):
            raise ArgumentError(f"polygons need faces, and {source!r} has none")
        points, triangles, whole, _ = welded(source, weld)
        faces, ids = source.faces[whole], source.material_ids
        first = np.full(len(points), len(source.vertices))
        np.minimum.at(first, triangles, faces)
        # In their old order, so that a mesh with nothing to weld keeps its numbers.
        kept, polygons = compacted(first[triangles])
        return cls(
            source.vertices[kept],
            polygons.reshape(-1, 3),
            source.uvs,
            None if source.uvs is None else faces,
            colors=None if source.colors is None else source.colors[kept],
            materials=getattr(mesh, "materials", None) or (),
            material_ids=None if ids is None else ids[whole],
            crease_angle=source.crease_angle,
        ).in_space(source.space)

    @classmethod
    def box(cls, size: ArrayLike = 1.0) -> Self:
        """Six quadrilaterals, centred on the origin. Each shows the whole texture."""
        sides = primitives.box()
        vertices, corners = np.unique(sides.vertices, axis=0, return_inverse=True)
        _, lengths = primitives.box(size).bounds * 2
        return cls(vertices * lengths, corners.reshape(6, 4), sides.uvs, np.arange(24).reshape(6, 4))

    @property
    def polygons(self) -> Indices | tuple[Indices, ...]:
        """One (m, k) array if all have k corners, or else a tuple of arrays."""
        return self.net.rows()

    @property
    def uv_polygons(self) -> Indices | tuple[Indices, ...] | None:
        return None if self.uvs is None else self.uv_net.rows()

    @property
    def edges(self) -> Indices:
        """(n, 2): the ends of each edge."""
        return arguments.read_only(self.net.edges.view())

    @property
    def creases(self) -> dict[tuple[int, int], float]:
        sharp = np.flatnonzero(self.edge_sharpness)
        pairs = map(tuple, np.sort(self.edges[sharp]).tolist())
        return _Creases(zip(pairs, self.edge_sharpness[sharp].tolist(), strict=True))

    def edges_sharper_than(self, angle: float) -> Indices:
        """(n, 2): the edges at which the surface turns by more than `angle` degrees, ready for `with_creases`."""
        _, cosine = sin_cos(arguments.number("angle", angle, 0, 180))
        net, triangles = self.net, self._triangles()
        a, b, c = self.vertices[net.corners[triangles.T]]
        owners = net.corner_polygons[triangles[:, 0]]
        normals = unit_rows(sums(owners, np.cross(b - a, c - a), np.arange(len(owners)), len(net.sizes)))

        by_edge = net.corner_polygons[np.argsort(net.corner_edges)]
        inner = np.flatnonzero(net.polygons_at_edges == 2)
        ends = np.cumsum(net.polygons_at_edges)[inner]
        left, right = by_edge[ends - 1], by_edge[ends - 2]
        turns = (normals[left] * normals[right]).sum(axis=1) < cosine - 1e-12
        sharp: Indices = self.edges[inner[turns & normals[left].any(axis=1) & normals[right].any(axis=1)]]
        return sharp

    def with_creases(self, creases: Creases | None = None, sharp_vertices: SharpVertices | None = None) -> Self:
        """The same mesh, with these added to its own. A sharpness of 0 takes one away."""
        return self._with(
            edge_sharpness=check_edge_sharpness(self.net, creases, self.edge_sharpness),
            vertex_sharpness=check_vertex_sharpness(sharp_vertices, self.vertex_sharpness),
        )

    def with_vertices(self, vertices: ArrayLike) -> Self:
        """The same mesh with its vertices moved."""
        return self._with(vertices=arguments.array("vertices", vertices, self.vertices.shape))

    def in_space(self, space: Space) -> Self:
        """The same arrays, known to have this up and unit."""
        return self._with(space=space)

    def transformed(self, matrix: ArrayLike) -> Self:
        """The mesh moved by an affine 4x4 matrix. After a mirror its polygons run the other way, to face as before."""
        rows = as_affine("matrix", matrix)
        moved = self.with_vertices(transform_points(rows, self.vertices)).in_space(self.space.through(rows))
        if not mirrors(rows):
            return moved
        net = self.net.reversed()
        return moved._with(net=net, uv_net=net if self.uv_net is self.net else self.uv_net.reversed())

    def to_mesh(self) -> Mesh:
        """Triangles, in the order of their polygons. Vertices keep their numbers, and copies for seams follow them."""
        originals: Indices = np.arange(len(self.vertices))
        corners, uvs = self.net.corners, self.uvs
        if uvs is not None and self.uv_net is not self.net:
            corners, originals = split_vertices(corners, self.uv_net.corners.astype(np.int64), len(self.vertices))
            chosen = np.zeros(len(originals), np.intp)
            chosen[corners] = self.uv_net.corners
            uvs = uvs[chosen]
        ids, triangles = self.material_ids, self._triangles()
        mesh = PolygonalMesh(
            self.vertices[originals],
            corners[triangles],
            uvs=uvs,
            colors=None if self.colors is None else self.colors[originals],
            material_ids=None if ids is None else ids.repeat(triangle_counts(self.net.sizes)),
            crease_angle=self.crease_angle,
        )
        return mesh.cut_from(Polygons(self.net.sizes, triangles, originals)).in_space(self.space)

    def wireframe(self) -> Mesh:
        """The edges of the polygons as lines, without the diagonals of their triangles."""
        return Mesh(self.vertices, lines=self.edges)

    def __repr__(self) -> str:
        return f"<PolygonMesh: {len(self.vertices)} vertices, {len(self.net.sizes)} polygons>"

    def _triangles(self) -> Indices:
        return triangulate(self.vertices, self.net.corners, self.net.sizes)

    def _with(self, **trusted: object) -> Self:
        changed = copy.copy(self)
        changed._set(**trusted)
        return changed


def _texture_layout(
    net: PolygonTopology, uvs: ArrayLike | None, uv_polygons: Rows | None
) -> tuple[PolygonTopology, NDArray[Any] | None]:
    """Seams are found from the values, because some files repeat equal coordinates and others share them widely."""
    if uv_polygons is None:
        return net, None if uvs is None else arguments.array("uvs", uvs, (net.vertex_count, 2))
    if uvs is None:
        raise ArgumentTypeError("uv_polygons needs the uvs that it indexes")
    given = arguments.array("uvs", uvs, (None, 2))
    uv_corners, sizes = polygon_rows("uv_polygons", uv_polygons, len(given))
    if not np.array_equal(sizes, net.sizes):
        raise ArgumentError("uv_polygons must have a row for each polygon, with as many corners as the polygon")
    _, labels = np.unique(given.view(np.complex128).ravel(), return_inverse=True)
    corners, originals = split_vertices(net.corners, labels[uv_corners], net.vertex_count)
    values = np.zeros((len(originals), 2))
    values[corners] = given[uv_corners]
    return net if len(originals) == net.vertex_count else PolygonTopology.of(len(originals), corners, sizes), values


# A caller's polygons and creases, as trusted arrays.


def polygon_rows(name: str, polygons: Any, limit: int) -> tuple[Indices, Indices]:
    """The indices in all the rows, end to end, and the size of each row."""
    if isinstance(polygons, np.ndarray) and polygons.ndim == 2:
        flat, sizes = polygons.ravel(), np.full(len(polygons), polygons.shape[1])
    else:
        try:
            rows = list(polygons)
            flat, sizes = list(chain.from_iterable(rows)), np.array([len(row) for row in rows])  # type: ignore[assignment]
        except TypeError:
            raise ArgumentTypeError(f"{name} must be rows of indices, such as [(0, 1, 2, 3), (1, 4, 2)]") from None
    if not len(sizes):
        raise ArgumentError(f"{name} must hold at least one polygon")
    if sizes.min() < 3:
        raise ArgumentError(f"{name}[{sizes.argmin()}] has {sizes.min()} corners, and a polygon needs at least 3")
    return indices(name, flat, (None,), limit), sizes


def polygon_net(polygons: object, vertex_count: int) -> PolygonTopology:
    corners, sizes = polygon_rows("polygons", polygons, vertex_count)
    repeated = np.flatnonzero(corners == corners[next_corners(sizes)])
    if len(repeated):
        row = np.searchsorted(np.cumsum(sizes), repeated[0], side="right")
        raise ArgumentError(f"polygons[{row}] joins vertex {corners[repeated[0]]} to itself; list it once")
    return PolygonTopology.of(vertex_count, corners, sizes)


def indices(name: str, value: object, shape: arguments.Shape, limit: int) -> Indices:
    given = arguments.numeric(name, value)
    if given.dtype.kind not in "iu":
        raise ArgumentTypeError(f"{name} must hold whole numbers, not {given.dtype}")
    wrong = given[(given < 0) | (given >= limit)]
    if len(wrong):
        raise ArgumentError(f"{name} holds the index {wrong[0]}, but indices run from 0 to {limit - 1}")
    return arguments.array(name, given, shape, dtype=np.intp, finite=False)


def check_edge_sharpness(net: PolygonTopology, creases: object, sharpness: FloatArray) -> FloatArray:
    """A copy of the `sharpness` of each edge, with that of the `creases` put in."""
    pairs, amounts = _sharp_things("creases", creases, (2,), net.vertex_count)
    result = sharpness.copy()
    if len(pairs):
        keys, wanted = (edge_keys(each[:, 0], each[:, 1], net.vertex_count) for each in (net.edges, pairs))
        order = np.argsort(keys)
        found = order[np.searchsorted(keys, wanted, sorter=order) % len(keys)]
        if len(strays := pairs[keys[found] != wanted]):
            raise ArgumentError(f"creases names {tuple(strays[0].tolist())}, which is not an edge of any polygon")
        result[found] = amounts
    return result


def check_vertex_sharpness(sharp_vertices: object, sharpness: FloatArray) -> FloatArray:
    """A copy of the `sharpness` of each vertex, with that of the `sharp_vertices` put in."""
    vertices, amounts = _sharp_things("sharp_vertices", sharp_vertices, (), len(sharpness))
    result = sharpness.copy()
    result[vertices] = amounts
    return result


def _sharp_things(name: str, given: object, row: tuple[int, ...], limit: int) -> tuple[Indices, FloatArray]:
    """From a dict that gives each its sharpness, or from a list of those that are sharp for ever."""
    things = [] if given is None else list(given) if isinstance(given, Mapping | set) else given
    if not arguments.numeric(name, things).size:
        return np.zeros((0, *row), np.intp), np.zeros(0)
    chosen = indices(name, things, (None, *row), limit)
    if not isinstance(given, Mapping):
        return chosen, np.full(len(chosen), math.inf)
    amounts = arguments.array(f"the sharpness in {name}", list(given.values()), (len(chosen),), finite=False)
    if not (amounts >= 0).all():
        raise ArgumentError(f"the sharpness in {name} must be 0 or more, or math.inf, not {amounts.min()}")
    return chosen, amounts
