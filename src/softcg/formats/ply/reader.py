"""Finding a mesh, a point cloud or splats in a PLY file's tables, by the names that exporters use."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.formats import splats
from softcg.formats.appearance import TextureFiles, color_fractions, top_left_uvs
from softcg.formats.model_file import ModelFile
from softcg.formats.ply.tables import PlyTable, read_tables
from softcg.formats.polygons import chain_segments, sound_polygons, stand_ins, strip_triangles, vertex_indices
from softcg.formats.ragged import Indices, Ragged
from softcg.formats.salvage import leaving_out, note_rows, raise_faults, salvaging
from softcg.geometry.mesh import Mesh
from softcg.geometry.seams import split_vertices
from softcg.geometry.triangulate import triangle_counts, triangulate
from softcg.scene.material import Material
from softcg.scene.scene import Scene

_NORMALS = ("nx ny nz", "normal_x normal_y normal_z")
_UVS = ("s t", "u v", "texture_u texture_v", "texture_s texture_t")
_COLORS = (
    *("red green blue alpha", "red green blue", "r g b a", "r g b"),
    *("diffuse_red diffuse_green diffuse_blue diffuse_alpha", "diffuse_red diffuse_green diffuse_blue"),
)
KNOWN_GROUPS = (*_NORMALS, *_UVS, *_COLORS)
_STRIP_RESTART = (-1, 0xFFFFFFFF)


@salvaging
def read(file: ModelFile) -> Scene:
    header, tables = read_tables(file)
    if "vertex" not in tables:
        raise file.error("there is nothing to draw: the file has no 'vertex' records")
    if splats.are_splats(tables):
        return splats.read_ply(file, tables, "z" if header.is_z_up else splats.USUAL_UP)
    shape = _Shape(tables["vertex"], is_indexed=bool(tables.keys() & {"face", "tristrips", "edge"}))
    add_polygons = partial(shape.add_polygons, texture_count=len(header.texture_files))
    for name, add in (("face", add_polygons), ("tristrips", shape.add_strips), ("edge", shape.add_edges)):
        if name in tables:
            with leaving_out("the element"):
                add(tables[name])

    for name in header.texture_files:
        file.mention(name)
    images = TextureFiles(file)
    textures = [images.get(name) for name in header.texture_files if "uvs" in shape.by_vertex]
    mesh = shape.mesh(textured=any(textures))
    materials = [Material(texture=each) for each in [*textures, None][: mesh.topology.material_count] if textures]
    scene = Scene.usually("z") if header.is_z_up else Scene()
    scene.add(mesh, materials or None, name=file.path.stem)
    return scene


class _Shape:
    """A mesh's arrays, gathered table by table."""

    def __init__(self, table: PlyTable, is_indexed: bool) -> None:
        self._is_sound = np.ones(table.element.record_count, bool) if table.is_sound is None else table.is_sound
        if not self._is_sound.any():
            raise_faults()
        if is_indexed and not self._is_sound.all():
            rows = stand_ins(self._is_sound)
            table.scalars = {name: values[rows] for name, values in table.scalars.items()}
        positions = _take(table, "x y z")
        if positions is None:
            raise table.file.error("the 'vertex' element needs the properties x, y and z")
        uvs = _take(table, *_UVS)
        found = {
            "vertices": positions.astype(np.float64, copy=False),
            "normals": _take(table, *_NORMALS),
            "uvs": None if uvs is None else top_left_uvs(uvs),
            "colors": _take_colors(table),
        }
        self.by_vertex: dict[str, Any] = {name: each for name, each in found.items() if each is not None}
        self._attributes = table.scalars
        self._faces: Indices | None = None
        self._lines: Indices | None = None
        self._face_colors: NDArray[np.float32] | None = None
        self._texture_numbers: Indices | None = None

    def add_polygons(self, table: PlyTable, texture_count: int) -> None:
        polygons = _index_list(table)
        corners, sizes = sound_polygons(table.file, self._indices(table, polygons), polygons.sizes)
        triangles = triangulate(self.by_vertex["vertices"], corners, sizes)
        if "texcoord" in table.lists and len(table.lists["texcoord"].values) and len(corners):
            corners = self._split("uvs", corners, _corner_uvs(table, polygons)[np.repeat(sizes > 0, polygons.sizes)])
        self._faces = corners[triangles]
        counts = triangle_counts(sizes)
        if (colors := _take_colors(table)) is not None:
            self._face_colors = np.repeat(colors, counts, axis=0)
        if texture_count > 1 and "texnumber" in table.scalars:
            self._texture_numbers = np.repeat(_texture_numbers(table, texture_count), counts)

    def add_strips(self, table: PlyTable) -> None:
        strips = _index_list(table)
        restart = np.isin(strips.values, _STRIP_RESTART)
        # A restart ends its strip, and the rest is another.
        edges = np.unique(np.concatenate([strips.starts, np.flatnonzero(restart), [len(restart)]]))
        before = np.append(0, np.cumsum(~restart))
        corners = self._indices(table, Ragged(strips.values[~restart], np.diff(before[np.append(strips.starts, -1)])))
        faces = _sound_rows(corners[strip_triangles(np.diff(before[edges]))])
        self._faces = faces if self._faces is None else np.concatenate([self._faces, faces])

    def add_edges(self, table: PlyTable) -> None:
        ends = _take(table, "vertex1 vertex2", "v1 v2")
        chains = _index_list(table) if ends is None else Ragged(ends.ravel(), np.full(len(ends), 2))
        segments = self._indices(table, chains)[chain_segments(chains.sizes)]
        self._lines = _sound_rows(segments)
        if self._faces is None and len(self._lines) and (colors := _take_colors(table)) is not None:
            # A mesh has no colours for lines, so they go to the ends.
            colors = np.repeat(colors, np.maximum(chains.sizes - 1, 0), axis=0)[(segments >= 0).all(axis=1)]
            self._lines = self._split("colors", self._lines.ravel(), np.repeat(colors, 2, axis=0)).reshape(-1, 2)

    def mesh(self, textured: bool) -> Mesh:
        arrays = dict(self.by_vertex)
        colors, face_colors = arrays.pop("colors", None), self._face_colors
        face_count = 0 if self._faces is None else len(self._faces)
        if textured:  # scans hold the same colours twice, and their product would be too dark
            colors = face_colors = None
        elif face_colors is not None and (colors is None or (colors == colors[0]).all()):
            colors, face_colors = None, _padded(face_colors, face_count, fill=1)
        else:
            face_colors = None
        material_ids = self._texture_numbers
        if material_ids is not None and "uvs" in arrays:
            line_count = 0 if self._lines is None else len(self._lines)
            arrays["material_ids"] = _padded(material_ids, face_count + line_count, fill=0)
        return Mesh(
            **arrays,
            faces=self._faces,
            lines=self._lines,
            colors=colors,
            face_colors=face_colors,
            attributes=self._attributes,
        )

    def _indices(self, table: PlyTable, rows: Ragged) -> Indices:
        return vertex_indices(rows, self._is_sound, table.error)

    def _split(self, kind: str, corners: Indices, by_corner: NDArray[np.float32]) -> Indices:
        """Moves values from the corners to their vertices, which are copied where they differ."""
        keys = by_corner.view(np.int64)
        keys = keys[:, 0] if keys.shape[1] == 1 else np.unique(keys, axis=0, return_inverse=True)[1].ravel()
        corners, originals = split_vertices(corners, keys, len(self._is_sound))
        self.by_vertex = {name: values[originals] for name, values in self.by_vertex.items()}
        self._attributes = {name: values[originals] for name, values in self._attributes.items()}
        self.by_vertex[kind] = np.zeros((len(originals), by_corner.shape[1]), np.float32)
        self.by_vertex[kind][corners] = by_corner
        return corners


def _sound_rows(primitives: Indices) -> Indices:
    return primitives[(primitives >= 0).all(axis=1)]


def _take(table: PlyTable, *spellings: str) -> NDArray[Any] | None:
    """Remove the first group of properties that is all there, and return it as columns."""
    written = {name.lower(): name for name in table.scalars}
    for names in map(str.split, spellings):
        if all(name in written for name in names):
            return np.column_stack([table.scalars.pop(written[name]) for name in names])
    return None


def _take_colors(table: PlyTable) -> NDArray[np.float32] | None:
    reds = ("red", "r", "diffuse_red")
    dtype = next((each.dtype for each in table.element.properties if each.name.lower() in reds), None)
    channels = _take(table, *_COLORS)
    if channels is None or dtype is None:
        return None
    if dtype.kind == "f":
        return color_fractions(channels)
    # Wide types often hold 8-bit values.
    return color_fractions(channels, full=65535 if dtype.itemsize > 1 and channels.max(initial=0) > 255 else 255)


def _index_list(table: PlyTable) -> Ragged:
    for name, rows in table.lists.items():
        if name.lower() in ("vertex_indices", "vertex_index") or len(table.lists) == 1:
            return rows
    raise table.file.error(f"the '{table.element.name}' element needs the list property vertex_indices")


def _corner_uvs(table: PlyTable, polygons: Ragged) -> NDArray[np.float32]:
    written = table.lists["texcoord"]
    textured = written.sizes == 2 * polygons.sizes
    note_rows(
        ~textured & (written.sizes > 0),
        lambda row: table.error(row, "texcoord needs two numbers for each corner"),
        "such faces have no texture coordinates",
    )
    uvs = np.zeros((len(polygons.values), 2), np.float32)
    uvs[np.repeat(textured, polygons.sizes)] = top_left_uvs(written.only(textured).values.reshape(-1, 2))
    return uvs


def _texture_numbers(table: PlyTable, texture_count: int) -> Indices:
    """`texture_count` for a face with no texture, which the file marks with -1."""
    numbers = table.scalars["texnumber"]
    note_rows(
        ~(numbers < texture_count),
        lambda row: table.error(row, f"texnumber is {numbers[row]:g}, but there are {texture_count} texture files"),
        "such faces have no texture",
    )
    return np.where((numbers >= 0) & (numbers < texture_count), numbers, texture_count).astype(np.intp)


def _padded(values: NDArray[Any], count: int, fill: int) -> NDArray[Any]:
    """The polygons' values, extended over the strips and edges that follow them."""
    return np.concatenate([values, np.full((count - len(values), *values.shape[1:]), fill, values.dtype)])
