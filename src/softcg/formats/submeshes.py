"""A mesh cut into the submeshes that files hold: each has one kind of primitive, one material and its own vertices."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.errors import ArgumentError
from softcg.formats.export import Export
from softcg.formats.ragged import Indices
from softcg.geometry.mesh import CREASE_ANGLE, Mesh, bounds_of
from softcg.geometry.portable import compose, transform_points
from softcg.geometry.rows import unit_rows
from softcg.geometry.seams import split_vertices
from softcg.geometry.transforms import mirrors
from softcg.geometry.vectors import FloatArray
from softcg.images.channels import has_alpha
from softcg.images.colors import Rgba, linear_from_srgb, srgb_from_linear
from softcg.scene.material import PLAIN_SURFACE, PLAIN_UNLIT_STROKE, AlphaMode, Material
from softcg.scene.node import Node
from softcg.scene.scene import Scene
from softcg.scene.texture import Texture

# Rounding may move a vertex by this fraction of the model's size: a tenth of a pixel in a huge picture.
ROUNDING_TOLERANCE = 1e-5


@dataclass(frozen=True, eq=False)
class Submesh:
    """Normals are of unit length, and every vertex has one or none has."""

    mesh: Mesh
    material_id: int
    rows: Indices  # which of the mesh's faces, lines or points these are
    corners: Indices  # three in a row for faces, two for lines, one for points
    sources: Indices  # for each vertex, its index in `mesh`
    vertices: FloatArray
    normals: NDArray[Any] | None
    colors: NDArray[Any] | None
    face_colors: NDArray[Any] | None

    @property
    def is_surface(self) -> bool:
        return bool(self.corners.shape[1] == 3)

    @property
    def can_be_lit(self) -> bool:
        return self.is_surface or self.normals is not None

    def material(self, node: Node) -> Material:
        return node.materials[self.material_id if len(node.materials) > 1 else 0]

    def uvs(self, uv_set: int = 0) -> NDArray[np.float32] | None:
        uvs = self.mesh.uvs2 if uv_set else self.mesh.uvs
        return None if uvs is None else np.nan_to_num(uvs[self.sources], posinf=0, neginf=0)

    def with_vertex_colors(self) -> "Submesh":
        """Face colours as vertex colours."""
        if self.face_colors is None:
            return self
        part, colors = self.split(np.repeat(self.face_colors, 3, axis=0))
        return replace(part, colors=colors, face_colors=None)

    def split(self, by_corner: NDArray[np.float32]) -> tuple["Submesh", NDArray[np.float32]]:
        """Copy vertices until the corners at each agree on four values. Also gives those values by vertex."""
        corners, kept = self.corners.ravel(), np.arange(len(self.sources))
        for keys in np.ascontiguousarray(by_corner).view(np.int64).T:
            corners, originals = split_vertices(corners, keys, len(kept))
            kept = kept[originals]
        by_vertex = np.empty((len(kept), 4), np.float32)
        by_vertex[corners] = by_corner
        part = replace(
            self,
            corners=corners.reshape(self.corners.shape),
            sources=self.sources[kept],
            vertices=self.vertices[kept],
            normals=_rows(self.normals, kept),
            colors=_rows(self.colors, kept),
        )
        return part, by_vertex

    def placed(self, world_from_model: FloatArray) -> "Submesh":
        x, y, z = world_from_model[:3, :3].T
        cofactors = np.array([np.cross(y, z), np.cross(z, x), np.cross(x, y)])  # which exist even without an inverse
        is_mirror = mirrors(world_from_model)
        normals = None if self.normals is None else self.normals @ (-cofactors if is_mirror else cofactors)
        return replace(
            self,
            corners=self.corners[:, [0, 2, 1]] if is_mirror and self.is_surface else self.corners,
            vertices=transform_points(world_from_model, self.vertices),
            normals=None if normals is None else unit_rows(normals).astype(np.float32),
        )


def parts_of(mesh: Mesh, export: Export, derive_normals: bool) -> list[Submesh]:
    """derive_normals: give faces the normals that they are drawn with, even if the mesh has none."""
    given = None if mesh.normals is None else unit_rows(mesh.normals).astype(np.float32)
    has_normal = np.zeros(len(mesh.vertices), bool) if given is None else np.asarray(given.any(axis=1))
    if len(mesh.points) and mesh.attributes and export.path.suffix.lower() != ".ply":
        export.lose("the points' attributes")
    derived = None
    parts = []
    for material_id, rows, corners in _groups(mesh, export):
        is_used = np.zeros(len(mesh.vertices), bool)
        is_used[corners] = True
        sources = np.flatnonzero(is_used)
        part = Submesh(
            mesh,
            material_id,
            rows,
            corners=(np.cumsum(is_used) - 1)[corners],
            sources=sources,
            vertices=mesh.vertices[sources],
            normals=_rows(given, sources) if has_normal[sources].all() else None,
            colors=_rows(mesh.colors, sources),
            face_colors=_rows(mesh.face_colors, rows) if corners.shape[1] == 3 else None,
        )
        if part.is_surface and part.normals is None and (derive_normals or given is not None):
            derived = _drawn_normals(mesh, given) if derived is None else derived
            part, normals = part.split(derived[rows].reshape(-1, 4))
            part = replace(part, normals=normals[:, :3])
        parts.append(part)
    return parts


def placed_parts(node: Node, export: Export, normals: bool | None = None) -> list[Submesh]:
    """A node's parts in world space. By default, normals are derived wherever a reader would find different ones."""
    if node.mesh is None:
        return []
    pose = node.world_from_model
    squares = pose[:3, :3].T @ pose[:3, :3]
    keeps_angles = np.allclose(squares, squares[0, 0] * np.eye(3), rtol=0, atol=1e-3 * squares[0, 0])
    follows = keeps_angles and node.mesh.crease_angle == CREASE_ANGLE
    return [part.placed(pose) for part in parts_of(node.mesh, export, not follows if normals is None else normals)]


def is_faceted(nodes: list[Node]) -> bool:
    """Whether all is flat shaded and shares vertices. Normals would then part every face from its neighbours."""
    meshes = [node.mesh for node in nodes if node.mesh is not None]
    return all(m.crease_angle == 0 and m.normals is None and len(m.vertices) < m.faces.size for m in meshes)


def visible_nodes(scene: Scene) -> list[Node]:
    return [scene[entry.id] for entry in scene.tree.visible()]


def fits_float32(points: FloatArray, tolerance: float = ROUNDING_TOLERANCE) -> bool:
    """False for a model that is too far from the origin for its size."""
    with np.errstate(over="ignore"):
        error = np.abs(points.astype(np.float32) - points).max()
    return bool(error <= tolerance * np.ptp(bounds_of(points), axis=0).max())


def _groups(mesh: Mesh, export: Export) -> Iterator[tuple[int, Indices, Indices]]:
    """For each kind of primitive and each material: the material's id, the primitives' rows, and their corners."""
    is_finite = np.asarray(np.isfinite(mesh.vertices).all(axis=1))
    first = 0
    for corners in (mesh.faces, mesh.lines, mesh.points[:, None]):
        rows = np.flatnonzero(is_finite[corners].all(axis=1))
        if len(rows) < len(corners):
            export.lose("primitives that have a NaN or infinite corner")
        ids = np.zeros(len(rows), int) if mesh.material_ids is None else mesh.material_ids[first + rows]
        first += len(corners)
        for material_id in np.flatnonzero(np.bincount(ids)):
            own = rows[ids == material_id]
            yield int(material_id), own, corners[own]


def _drawn_normals(mesh: Mesh, given: NDArray[Any] | None) -> NDArray[np.float32]:
    """(faces, 3, 4): a unit normal at each corner, and padding."""
    from softcg.geometry.normals import corner_normals

    normals = corner_normals(mesh).reshape(-1, 3, 4)
    if given is not None:
        is_given = np.asarray(given.any(axis=1))[mesh.faces].all(axis=1)
        normals[is_given, :, :3] = given[mesh.faces[is_given]]
    normals[~normals.any(axis=2), 2] = 1  # a face without area is never seen, but files need some normal
    return normals


def _rows(values: NDArray[Any] | None, chosen: Indices) -> NDArray[Any] | None:
    return None if values is None else values[chosen]


# What a material means on one part of a mesh, spelt out for files, whose defaults are not softcg's.

BLACK, WHITE = (0.0, 0.0, 0.0, 1.0), (1.0, 1.0, 1.0, 1.0)

_DEFAULTS = vars(Material())


def usable(texture: Texture | None, part: Submesh) -> Texture | None:
    """A texture is not drawn on a mesh that lacks its coordinates."""
    return texture if texture and (part.mesh.uvs2 if texture.uv_set else part.mesh.uvs) is not None else None


def base_color(material: Material, part: Submesh) -> Rgba:
    if material.color is not None:
        return material.color
    if usable(material.texture, part) or _own_colors(part) is not None:
        return WHITE
    return PLAIN_SURFACE if part.can_be_lit else PLAIN_UNLIT_STROKE


def glow(material: Material, has_its_map: bool) -> Rgba:
    """Without the map that masks it, a glow meant for a few small lamps would cover the whole surface."""
    if material.emissive_texture is None:
        return material.emissive or BLACK
    return (material.emissive or WHITE) if has_its_map else BLACK


def alpha_mode(material: Material, part: Submesh) -> AlphaMode:
    if material.alpha_mode is not None:
        return material.alpha_mode
    texture, colors = usable(material.texture, part), _own_colors(part)
    is_clear = (
        base_color(material, part)[3] < 1
        or (colors is not None and colors[:, 3].min() < 1)
        or (texture is not None and has_alpha(texture.image))
    )
    return "blend" if is_clear else "opaque"


def has_color(material: Material, part: Submesh) -> bool:
    return material.color is not None or _own_colors(part) is not None


def tinted_colors(material: Material, part: Submesh) -> NDArray[Any]:
    """The material's colour times the part's own: a row for each face if it has face colours, else for each vertex."""
    tint, own = np.array(base_color(material, part)), _own_colors(part)
    if own is None:
        colors = np.tile(tint, (len(part.vertices), 1))
    else:
        colors = own * tint
        if tint[:3].min() < 1:
            colors[:, :3] = srgb_from_linear(linear_from_srgb(own[:, :3]) * linear_from_srgb(tint[:3]))
    if material.alpha_mode == "opaque":
        colors[:, 3] = 1
    return colors


def bottom_left_uvs(texture: Texture | None, part: Submesh) -> NDArray[np.float32] | None:
    """Coordinates for the formats that predate glTF, with the texture's transform applied."""
    uvs = part.uvs(texture.uv_set if texture else 0)
    if uvs is None:
        return None
    u, v = (uvs if texture is None else uvs @ texture.transform[:, :2].T + texture.transform[:, 2]).T
    return np.column_stack([u, 1 - v]).astype(np.float32)


def settings_beyond(material: Material, held: Collection[str]) -> list[str]:
    """The names of the fields that have been set, other than those `held` by a format."""
    changed = [name for name, value in vars(material).items() if value != _DEFAULTS[name]]
    idle = {"name", "alpha_cutoff"}
    if material.alpha_mode != "mask":
        idle.add("alpha_mode")
    if not material.emissive_texture and not any((material.emissive or WHITE)[:3]):
        idle.add("emissive")
    worded = {"double_sided": "single-sidedness", "alpha_mode": "alpha masks"}
    return [worded.get(name, name) for name in changed if name not in idle and name not in held]


def sampling_beyond(texture: Texture, wraps: Collection[str]) -> list[str]:
    """What is lost of a texture in a format that always filters, and has one of `wraps` for both directions."""
    is_held = {
        "texture wrap modes": texture.wrap[0] == texture.wrap[1] and texture.wrap[0] in wraps,
        "texture filters": (texture.filter, texture.magnify) == ("trilinear", "bilinear"),
    }
    return [name for name, held in is_held.items() if not held]


def _own_colors(part: Submesh) -> NDArray[Any] | None:
    return part.colors if part.face_colors is None else part.face_colors


# A scene as slicers take it: bare triangles, +Z up and in millimetres.


def surfaces(scene: Scene, export: Export) -> Iterator[tuple[Node, Submesh]]:
    """The parts that have triangles, in world space. All that is neither shape nor colour is reported as lost."""
    has_any = False
    for node in visible_nodes(scene):
        if node.light:
            export.lose("lights")
        for part in parts_of(node.mesh, export, derive_normals=False) if node.mesh else []:
            if not part.is_surface:
                export.lose("lines" if part.corners.shape[1] == 2 else "points")
                continue
            has_any = True
            yield node, part.placed(compose(export.file_from_world, node.world_from_model))
            export.lose(*settings_beyond(part.material(node), held=["color"]))
    if not has_any:
        raise ArgumentError(f"the scene has no triangles, and {export.path} can hold nothing else; use PLY or GLB")


def has_three_corners(triangles: NDArray[Any]) -> NDArray[np.bool_]:
    """Of (n, 3, 3). Readers join equal corners, and a triangle that then has only two makes a closed surface leak."""
    return np.asarray((triangles != np.roll(triangles, 1, axis=1)).any(axis=2).all(axis=1))
