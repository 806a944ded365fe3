"""Vertices, and the triangles, lines and points that join them."""

import copy
from collections.abc import Collection, Mapping
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softcg import arguments
from softcg.errors import ArgumentError, ArgumentTypeError
from softcg.geometry.space import UNKNOWN, Space
from softcg.keywords import suggests_keywords
from softcg.processes import cached_property

# Above the 30 degrees between the sides of a twelve-sided cylinder, below the 45 of a chamfer.
CREASE_ANGLE = 38.0


class Shell:
    """The vertices and faces of meshes that were made to lie together, among which a face may have a twin."""

    def __init__(self, pieces: list[tuple[NDArray[np.float64], NDArray[np.int32]]]) -> None:
        self.pieces = pieces
        self.twinned: list[NDArray[np.bool_]] | None = None  # found when one of them is first drawn


def join_into_shell(meshes: "Collection[Mesh]") -> None:
    """For the new meshes of a file that share a pose: a sheet's two sides may be in two of them."""
    shell = Shell([(mesh.vertices, mesh.faces) for mesh in meshes])
    for index, mesh in enumerate(meshes):
        mesh.topology._set(shell=(shell, index))


class Topology(arguments.Frozen):
    """Which vertices are joined. Meshes that differ only in where their vertices are share one."""

    faces: NDArray[np.int32]
    lines: NDArray[np.int32]
    points: NDArray[np.int32]
    material_ids: NDArray[np.int32] | None
    shell: tuple[Shell, int]  # and which of its pieces this is

    def __init__(
        self,
        vertex_count: int,
        faces: ArrayLike | None,
        lines: ArrayLike | None,
        points: ArrayLike | None,
        material_ids: ArrayLike | None,
    ) -> None:
        if faces is None and lines is None and points is None:
            points = np.arange(vertex_count)
        self._set(
            faces=_indices("faces", faces, (3,), vertex_count),
            lines=_indices("lines", lines, (2,), vertex_count),
            points=_indices("points", points, (), vertex_count),
            material_ids=None,
        )
        if material_ids is not None:
            ids = _indices("material_ids", material_ids, (), 2**31)
            count = len(self.faces) + len(self.lines) + len(self.points)
            if len(ids) != count:
                raise ArgumentError(
                    f"material_ids needs one entry for each face, line and point ({count}), not {len(ids)}"
                )
            self._set(material_ids=ids)

    @cached_property
    def used_vertices(self) -> NDArray[np.intp]:
        """The indices of the vertices that something refers to."""
        indices = (self.faces, self.lines, self.points)
        used = np.zeros(max(int(each.max(initial=-1)) for each in indices) + 1, bool)
        for each in indices:
            used[each] = True
        return arguments.read_only(np.flatnonzero(used))

    @cached_property
    def material_count(self) -> int:
        return 1 if self.material_ids is None else int(self.material_ids.max(initial=0)) + 1


class Mesh(arguments.Frozen):
    """A shape that cannot change. The arrays are copied, and come back read-only.

    vertices: (n, 3) positions.
    faces: (m, 3) vertex indices, counter-clockwise from the front.
    normals: (n, 3). Where they are absent or zero, the surface is smooth, except across edges
        sharper than `crease_angle` degrees.
    uvs: (n, 2) texture coordinates; (0, 0) is the top left of the image.
    colors, face_colors: sRGB or sRGB and alpha for each vertex, or each face; floats from 0 to 1, or uint8.
    uvs2: a second set of texture coordinates, for textures whose `uv_set` is 1.
    tangents: (n, 4), for normal maps: the direction in which u grows, and the sign that takes
        cross(normal, tangent) to the image's up. Where they are absent or zero, they are derived.
    lines: (k, 2) vertex indices.
    points: (k,) vertex indices. A mesh with no faces, lines or points given is a cloud of all its vertices.
    material_ids: for each face, then each line, then each point, an index into the node's materials.
    attributes: named (n,) or (n, channels) arrays, which `render` can interpolate as outputs. They are float32
        where that loses nothing, or else float64, or 64-bit integers.
    """

    _instead = "make a new Mesh, or call with_vertices(), and assign it to node.mesh"

    vertices: NDArray[np.float64]
    topology: Topology
    normals: NDArray[np.float32] | None
    uvs: NDArray[np.float32] | None
    uvs2: NDArray[np.float32] | None
    tangents: NDArray[np.float32] | None
    colors: NDArray[np.float32] | None
    face_colors: NDArray[np.float32] | None
    crease_angle: float
    space: Space = UNKNOWN
    _attributes: dict[str, NDArray[Any]]

    @suggests_keywords
    def __init__(
        self,
        vertices: ArrayLike,
        faces: ArrayLike | None = None,
        normals: ArrayLike | None = None,
        uvs: ArrayLike | None = None,
        colors: ArrayLike | None = None,
        *,
        face_colors: ArrayLike | None = None,
        uvs2: ArrayLike | None = None,
        tangents: ArrayLike | None = None,
        lines: ArrayLike | None = None,
        points: ArrayLike | None = None,
        material_ids: ArrayLike | None = None,
        attributes: Mapping[str, ArrayLike] | None = None,
        crease_angle: float = CREASE_ANGLE,
    ) -> None:
        positions = arguments.array("vertices", vertices, (None, 3), finite=False)
        count = len(positions)
        topology = Topology(count, faces, lines, points, material_ids)
        topology._set(shell=(Shell([(positions, topology.faces)]), 0))
        if colors is not None and face_colors is not None:
            raise ArgumentError("give colors or face_colors, not both")
        self._set(
            vertices=positions,
            topology=topology,
            normals=_per_vertex("normals", normals, count, 3),
            uvs=_per_vertex("uvs", uvs, count, 2),
            uvs2=_per_vertex("uvs2", uvs2, count, 2),
            tangents=_per_vertex("tangents", tangents, count, 4),
            colors=check_colors("colors", colors, count),
            face_colors=check_colors("face_colors", face_colors, len(topology.faces)),
            crease_angle=arguments.number("crease_angle", crease_angle, 0, 180),
            _attributes=_attributes(attributes, count),
        )

    @property
    def faces(self) -> NDArray[np.int32]:
        return self.topology.faces

    @property
    def lines(self) -> NDArray[np.int32]:
        return self.topology.lines

    @property
    def points(self) -> NDArray[np.int32]:
        return self.topology.points

    @property
    def material_ids(self) -> NDArray[np.int32] | None:
        return self.topology.material_ids

    @property
    def attributes(self) -> Mapping[str, NDArray[Any]]:
        return MappingProxyType({name: arguments.read_only(a) for name, a in self._attributes.items()})

    def float32_attribute(self, name: str) -> NDArray[np.float32] | None:
        """An attribute as kernels read it. The array lives as long as the mesh does."""
        if name not in self._attributes:
            return None
        narrowed: dict[str, NDArray[np.float32]] = self.__dict__.setdefault("_narrowed", {})
        if name not in narrowed:
            with np.errstate(over="ignore"):
                narrowed.setdefault(name, arguments.read_only(self._attributes[name].astype(np.float32, copy=False)))
        return narrowed[name]

    @cached_property
    def drawn_vertices(self) -> NDArray[np.float64]:
        """The corners of every face, line and point that can be drawn, which needs finite positions."""
        used = self.topology.used_vertices
        drawn = self.vertices if len(used) == len(self.vertices) else self.vertices[used]
        if not np.isfinite(drawn).all():
            finite = np.asarray(np.isfinite(self.vertices).all(axis=1))
            primitives = (self.faces, self.lines, self.points[:, None])
            whole = [each[finite[each].all(axis=1)].ravel() for each in primitives]
            drawn = self.vertices[np.unique(np.concatenate(whole))]
        return arguments.read_only(drawn)

    @property
    def is_empty(self) -> bool:
        """True if nothing can be drawn. One good face settles it, without a pass over the rest."""
        if len(self.faces) and np.isfinite(self.vertices[self.faces[0]]).all():
            return False
        return not len(self.drawn_vertices)

    @cached_property
    def bounds(self) -> NDArray[np.float64]:
        """(2, 3): the lowest and the highest corner of what is drawn."""
        if not len(self.drawn_vertices):
            raise ArgumentError("the mesh is empty, so it has no bounds")
        return bounds_of(self.drawn_vertices)

    def with_vertices(
        self, vertices: ArrayLike, normals: ArrayLike | None = None, tangents: ArrayLike | None = None
    ) -> "Mesh":
        """The same mesh with its vertices moved, as for a deforming body. Far cheaper than a new Mesh."""
        moved = object.__new__(Mesh)
        kept = ("topology", "uvs", "uvs2", "colors", "face_colors", "crease_angle", "_attributes")
        moved._set(
            **{name: self.__dict__[name] for name in kept},
            vertices=arguments.array("vertices", vertices, self.vertices.shape, finite=False),
            normals=_per_vertex("normals", normals, len(self.vertices), 3),
            tangents=_per_vertex("tangents", tangents, len(self.vertices), 4),
        )
        return moved

    def in_space(self, space: Space) -> Self:
        """The same arrays, known to have this up and unit."""
        if space == self.space:
            return self
        known = copy.copy(self)
        known._set(space=space)
        return known

    def __repr__(self) -> str:
        counts = {"faces": len(self.faces), "lines": len(self.lines), "points": len(self.points)}
        drawn = "".join(f", {count} {kind}" for kind, count in counts.items() if count)
        return f"<Mesh: {len(self.vertices)} vertices{drawn}>"


def painted(mesh: Mesh, uvs: ArrayLike | None, colors: ArrayLike | None) -> Mesh:
    """The same shape with other texture coordinates and vertex colours. It shares the topology."""
    other, count = mesh.with_vertices(mesh.vertices, mesh.normals, mesh.tangents), len(mesh.vertices)
    other._set(uvs=_per_vertex("uvs", uvs, count, 2), colors=check_colors("colors", colors, count), face_colors=None)
    return other


def bounds_of(points: NDArray[np.float64]) -> NDArray[np.float64]:
    # Column by column, because NumPy is many times slower at reducing across short rows.
    return arguments.read_only(np.array([[c.min() for c in points.T], [c.max() for c in points.T]]))


def _indices(name: str, value: ArrayLike | None, row: tuple[int, ...], limit: int) -> NDArray[np.int32]:
    given = arguments.numeric(name, [] if value is None else value)
    if given.size == 0:
        return np.zeros((0, *row), np.int32)
    if given.dtype.kind not in "iu":
        raise ArgumentTypeError(f"{name} must hold whole numbers, not {given.dtype}")
    indices = arguments.array(name, given, (None, *row), dtype=np.int32, finite=False)
    if (given.dtype.kind == "i" and given.min() < 0) or given.max() >= limit:
        place = tuple(np.argwhere((given < 0) | (given >= limit))[0])
        raise ArgumentError(
            f"{name}[{place[0]}] holds the index {given[place]}, which is out of range: "
            f"indices run from 0 to {limit - 1}"
        )
    return indices


def _per_vertex(name: str, value: ArrayLike | None, count: int, width: int) -> NDArray[np.float32] | None:
    if value is None:
        return None
    return arguments.array(name, value, (count, width), dtype=np.float32, finite=False)


def check_colors(name: str, value: ArrayLike | None, count: int) -> NDArray[np.float32] | None:
    if value is None:
        return None
    colors = arguments.fractions(name, value, np.float32)
    if colors.shape not in ((count, 3), (count, 4)):
        raise ArgumentError(f"{name} must have shape ({count}, 3) or ({count}, 4), not {colors.shape}")
    if colors.shape[1] == 3:
        colors = np.column_stack([colors, np.ones(count, np.float32)])
    return np.ascontiguousarray(colors)


def _attributes(given: Mapping[str, ArrayLike] | None, count: int) -> dict[str, NDArray[Any]]:
    if given is None:
        return {}
    if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
        raise ArgumentTypeError("attributes must be a dict from names to arrays")
    shapes = (count,), (count, None)
    attributes = {}
    for name, value in given.items():
        values = arguments.numeric(label := f"attributes[{name!r}]", value)
        if values.shape[1:] == (0,):
            raise ArgumentError(f"{label} must have at least one channel")
        attributes[name] = arguments.array(label, values, *shapes, dtype=exact_dtype(values), finite=False)
    return attributes


def exact_dtype(values: NDArray[Any]) -> np.dtype[Any]:
    """float32 if it holds every value, or else float64, or else their own type. Ids and GPS times need the digits."""
    with np.errstate(over="ignore", invalid="ignore"):
        for dtype in map(np.dtype, (np.float32, np.float64)):
            if values.dtype == dtype or np.array_equal(values.astype(dtype).astype(values.dtype), values, True):
                return dtype
    return values.dtype.newbyteorder("=") if values.dtype.kind in "iu" else np.dtype(np.float64)
