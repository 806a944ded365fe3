"""A mesh as the engines read it. It is packed once, and kept for as long as the mesh lives."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.arguments import derived
from softcg.geometry.mesh import Mesh
from softcg.geometry.meshlets import Meshlets, build_meshlets, meshlet_bounds, triangle_planes
from softcg.geometry.normals import corner_normals
from softcg.geometry.tangents import corner_tangents
from softcg.geometry.twins import twinned_faces
from softcg.images.colors import linear_levels
from softcg.kernel.lanes import LANES
from softcg.kernel.spans import span_of
from softcg.processes import cached_property
from softcg.renderscene.tables import LINES, PER_CORNER, PER_FACE, PER_VERTEX, POINTS, TRIANGLES

FAR_UV = 64
FEWEST_IN_A_CLOUD = 1000


class MeshPart(NamedTuple):
    """The primitives of a mesh that have one kind and one material."""

    kind: int
    material_id: int
    is_twinned: bool
    meshlets: Meshlets

    @property
    def is_cloud(self) -> bool:
        """Fewer points are markers, and sample no surface."""
        return self.kind == POINTS and len(self.meshlets.primitives) >= FEWEST_IN_A_CLOUD


class Attribute(NamedTuple):
    rows: NDArray[np.float32] | None = None
    rate: int = PER_VERTEX

    def record(self) -> tuple[Any, ...]:
        return span_of(self.rows), self.rate


class PackedMesh:
    """Owns the arrays that its records point to. It must not refer to its mesh, or that would never be freed."""

    def __init__(self, mesh: Mesh) -> None:
        self.parts = _parts(mesh)
        self.derived: dict[object, Any] = {}  # what an engine works out from it, such as BVHs
        self.vertices = mesh.vertices
        self.bounds = mesh.bounds if len(mesh.drawn_vertices) else np.zeros((2, 3))
        low, high = self.bounds / 2
        self._centre, self._reach = low + high, float((high - low).max()) or 1.0
        self._offsets = np.zeros((len(mesh.vertices), 4), np.float32)
        with np.errstate(all="ignore"):  # a vertex that nothing uses may be anywhere
            np.divide(mesh.vertices - self._centre, self._reach, out=self._offsets[:, :3], casting="same_kind")
        self._uvs = mesh.uvs, mesh.uvs2
        self._has_far_uvs = any((np.abs(each) > FAR_UV).any() for each in self._uvs if each is not None)
        self._tangents = Attribute(mesh.tangents)
        self._meshlet_bounds = [
            meshlet_bounds(part.meshlets, mesh.vertices, self._centre, self._reach, part.kind == TRIANGLES)
            for part in self.parts
        ]
        self._vertex_colors = Attribute(None if mesh.colors is None else linear_rows(mesh.colors))
        self._face_colors = Attribute(None if mesh.face_colors is None else linear_rows(mesh.face_colors), PER_FACE)
        self._given_normals = None if mesh.normals is None else _unit_rows(mesh.normals)
        self._face_normals: list[Attribute] = []
        self._smooth_tangents: list[Attribute] = []
        self._planes: dict[int, NDArray[np.float64]] = {}
        self._stroke_normals = {
            (part.kind, part.material_id): _stroke_normals(part, self._given_normals)
            for part in self.parts
            if part.kind != TRIANGLES
        }

    def prepare_normals(self, mesh: Mesh) -> None:
        """Work out the normals that the mesh lacks. Depth, ids and unlit colour can do without."""
        if not self._face_normals and len(mesh.faces):
            # Appended, not assigned: if two threads race here, neither frees an array that a record points to.
            self._face_normals.append(_complete_normals(mesh, self._given_normals))

    def prepare_tangents(self, mesh: Mesh) -> None:
        """For anisotropy, where the mesh has none. They are apart from its own, so no other material sees them."""
        if not self._smooth_tangents and len(mesh.faces) and mesh.tangents is None and mesh.uvs is not None:
            self.prepare_normals(mesh)
            normals, rate = self._face_normals[0]
            assert normals is not None
            at_corners = normals if rate == PER_CORNER else normals[mesh.faces.ravel()]
            self._smooth_tangents.append(Attribute(corner_tangents(mesh, at_corners), PER_CORNER))

    def prepare_planes(self) -> None:
        """For the rasteriser's AOVs."""
        for index, part in enumerate(self.parts):
            if part.kind == TRIANGLES and index not in self._planes:
                self._planes.setdefault(index, triangle_planes(part.meshlets.primitives, self.vertices))

    def point_extent(self, part: MeshPart) -> float:
        """For points of no given size: that at which a cloud has hardly any holes."""
        if not part.is_cloud:
            return 0.0
        if (key := (solid_extent, part.material_id)) not in self.derived:
            self.derived[key] = solid_extent(self.vertices, part.meshlets.primitives[:, 0])
        return float(self.derived[key])

    def has_colors(self, part: MeshPart) -> bool:
        return self._colors(part).rows is not None

    def has_alpha(self, part: MeshPart) -> bool:
        rows, rate = self._colors(part)
        if rows is None or rows[:, 3].min() == 1:
            return False
        return bool(
            rows[part.meshlets.primitives[:, 3] if rate == PER_FACE else part.meshlets.vertices[:-LANES], 3].min() < 1
        )

    def normals(self, part: MeshPart) -> Attribute:
        if part.kind == TRIANGLES:
            return self._face_normals[0] if self._face_normals else Attribute()
        return self._stroke_normals[part.kind, part.material_id]

    def record(self, index: int) -> tuple[Any, ...]:
        """A row for a table of PART."""
        part = self.parts[index]
        smooth = self._smooth_tangents[0] if self._smooth_tangents and part.kind == TRIANGLES else Attribute()
        attributes = (self.normals(part), self._tangents, smooth, self._colors(part))
        points = (span_of(self.vertices), span_of(self._offsets), self._centre, self._reach)
        surface = (*points, *map(span_of, self._uvs), self._has_far_uvs, *(each.record() for each in attributes))
        arrays: list[Any] = [*part.meshlets, *self._meshlet_bounds[index], self._planes.get(index)]
        count = len(part.meshlets.primitives)
        return (surface, *map(span_of, arrays), self.bounds, count, part.kind, not self.undrawable, part.is_twinned)

    @cached_property
    def undrawable(self) -> int:
        """How many primitives have a corner that is NaN or infinite."""
        if np.isfinite(self.vertices).all():
            return 0
        bad = ~np.asarray(np.isfinite(self.vertices).all(axis=1))
        corners = np.concatenate([part.meshlets.primitives[:, :3] for part in self.parts] or [np.zeros((0, 3), int)])
        return int(np.count_nonzero(bad[corners].any(axis=1)))

    def _colors(self, part: MeshPart) -> Attribute:
        has_face_colors = part.kind == TRIANGLES and self._face_colors.rows is not None
        return self._face_colors if has_face_colors else self._vertex_colors


def packed_mesh(mesh: Mesh) -> PackedMesh:
    return derived(mesh, PackedMesh, lambda: PackedMesh(mesh))


def _parts(mesh: Mesh) -> list[MeshPart]:
    """A deformed mesh shares those of the mesh at rest."""
    twinned = twinned_faces(mesh)
    return derived(mesh.topology, (MeshPart, twinned.any() and twinned.tobytes()), lambda: _cut(mesh, twinned))


def _cut(mesh: Mesh, twinned: NDArray[np.bool_]) -> list[MeshPart]:
    parts, first, (shell, piece) = [], 0, mesh.topology.shell
    at_rest = shell.pieces[piece][0]
    for kind, corners in {TRIANGLES: mesh.faces, LINES: mesh.lines, POINTS: mesh.points[:, None]}.items():
        ids = None if mesh.material_ids is None else mesh.material_ids[first : first + len(corners)]
        first += len(corners)
        for material_id, indices in _by_material(ids, len(corners)):
            groups = [indices]
            if kind == TRIANGLES and twinned.any():
                groups = [indices[~twinned[indices]], indices[twinned[indices]]]
            for is_twinned, chosen in enumerate(groups):
                if len(chosen):
                    own = corners if len(chosen) == len(corners) else corners[chosen]
                    parts.append(MeshPart(kind, material_id, bool(is_twinned), build_meshlets(own, chosen, at_rest)))
    return parts


def _by_material(ids: NDArray[np.int32] | None, count: int) -> list[tuple[int, NDArray[np.intp]]]:
    if count == 0:
        return []
    if ids is None:
        return [(0, np.arange(count))]
    order = np.argsort(ids, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(ids[order])) + 1)
    return [(int(ids[group[0]]), group) for group in groups]


def solid_extent(vertices: NDArray[np.float64], points: NDArray[np.int32]) -> float:
    """2.4 times the points' spacing on their surfaces, by box counting; but at most a fiftieth of their size.

    Squares of that size, strewn at random, leave 0.3% of a surface open.
    """
    picks = np.arange(min(len(points), 1 << 13), dtype=np.int64) * 2_147_483_647 % len(points)  # a prime: no repeats
    sample = vertices[points[picks]]
    sample = sample[np.isfinite(sample).all(axis=1)]
    if len(sample) < FEWEST_IN_A_CLOUD:
        return 0.0
    low, middle, high = np.sort(sample, axis=0)[[len(sample) // 100, len(sample) // 2, -len(sample) // 100]]
    size = float((high / 2 - low / 2).max()) * 2
    for across in (4 << halvings for halvings in range(12 if 1e-300 < size < 1e300 else 0)):
        with np.errstate(over="ignore"):
            cells = np.floor(((sample - middle) / (size / across)).clip(-1e5, 1e5) + 0.37).astype(np.int64)
        counts = np.unique(cells @ (1, 1 << 20, 1 << 40), return_counts=True)[1]
        others = np.median(np.repeat(counts, counts)) - 1  # in the cell of a typical point
        if others < 24:
            return min(2.4 * size / across / math.sqrt(max(others, 1) * len(points) / len(picks)), size / 50)
    return 0.0


def linear_rows(colors: NDArray[np.float32]) -> NDArray[np.float32]:
    rows: NDArray[np.float32] = linear_levels(65535).astype(np.float32)[np.rint(colors * 65535).astype(np.uint16)]
    rows[:, 3] = colors[:, 3]
    return rows


def _unit_rows(normals: NDArray[np.float32]) -> NDArray[np.float32]:
    """Unit normals. The fourth column is 1, or 0 like the rest of a row that has no direction."""
    x, y, z = normals.T.astype(np.float64)
    length = np.sqrt(x * x + y * y + z * z)
    usable = (length > 0) & (length < np.inf)
    rows = np.zeros((len(normals), 4), np.float32)
    np.divide(normals, length[:, None], out=rows[:, :3], where=usable[:, None], casting="same_kind")
    rows[:, 3] = usable
    return rows


def _stroke_normals(part: MeshPart, given: NDArray[np.float32] | None) -> Attribute:
    is_complete = given is not None and given[part.meshlets.primitives[:, :3], 3].all()
    return Attribute(given if is_complete else None)


def _complete_normals(mesh: Mesh, given: NDArray[np.float32] | None) -> Attribute:
    if given is not None and (given[:, 3].all() or given[mesh.faces, 3].all()):
        return Attribute(given, PER_VERTEX)
    normals = corner_normals(mesh)
    if given is not None:
        is_given = np.repeat(given[mesh.faces, 3].all(axis=1), 3)
        normals[is_given] = given[mesh.faces.ravel()[is_given]]
    return Attribute(normals, PER_CORNER)
