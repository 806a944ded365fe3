"""A scene as one mesh, or its splats, in binary PLY. Materials become the colours of vertices or faces."""

import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.formats import submeshes
from softcg.formats.export import Export
from softcg.formats.ply.reader import KNOWN_GROUPS
from softcg.formats.splats import ply_columns
from softcg.formats.submeshes import Submesh, is_faceted, placed_parts, visible_nodes
from softcg.geometry.mesh import exact_dtype
from softcg.scene.material import Material
from softcg.scene.posing import Pose
from softcg.scene.scene import Scene
from softcg.scene.texture import Texture
from softcg.scene.tree import PlacedSplats

Columns = dict[str, NDArray[Any]]

_TYPE_NAMES = {"u1": "uchar", "i4": "int", "f4": "float", "f8": "double", "i8": "int64", "u8": "uint64"}
_RESERVED = {"x", "y", "z", "nx", "ny", "nz", "red", "green", "blue", "alpha"}


class _Piece(NamedTuple):
    part: Submesh
    material: Material


def write(scene: Scene, export: Export) -> None:
    if placed := Pose(scene.tree).placed_splats():
        _write_splats(scene, placed, export)
        return
    pieces = _pieces(scene, export)
    texture = _only_texture(pieces, export)
    is_colored = texture is None and any(submeshes.has_color(material, part) for part, material in pieces)
    by_face = all(part.face_colors is not None for part, _ in pieces)
    if not by_face:
        pieces = [_Piece(part.with_vertex_colors(), material) for part, material in pieces]
    parts = [part for part, _ in pieces]
    colors = _colors(pieces) if is_colored else {}

    vertices = _geometry(parts, texture) | ({} if by_face else colors)
    vertices |= _attributes(parts, taken=set(vertices))
    elements = {"vertex": vertices}
    if len(faces := _corners(parts, 3)):
        elements["face"] = {"vertex_indices": faces} | (colors if by_face else {})
    if len(lines := _corners(parts, 2)):
        elements["edge"] = _named("vertex1 vertex2", lines)
    comments = [f"comment TextureFile {export.add_image(texture.image)}"] if texture else []
    _write_elements(export, scene, elements, comments)


def _write_splats(scene: Scene, placed: list[PlacedSplats], export: Export) -> None:
    """A file of splats holds nothing else."""
    nodes = visible_nodes(scene)
    export.lose(*["meshes"] * any(node.mesh for node in nodes), *["lights"] * any(node.light for node in nodes))
    if any(each.splats.antialiased for each in placed):
        export.lose("the mark of antialiased splats")
    _write_elements(export, scene, {"vertex": ply_columns(placed, export.file_from_world)}, [])


def _write_elements(export: Export, scene: Scene, elements: dict[str, Columns], comments: list[str]) -> None:
    header = ["ply", "format binary_little_endian 1.0", *comments, *["comment Vertical Axis: z"] * (scene.up == "z")]
    tables = []
    for name, columns in elements.items():
        tables.append(_table(columns))
        header += [f"element {name} {len(tables[-1])}", *(_property(*each) for each in columns.items())]
    export.write("\n".join([*header, "end_header\n"]).encode(), *(table.tobytes() for table in tables))


def _pieces(scene: Scene, export: Export) -> list[_Piece]:
    nodes = visible_nodes(scene)
    if any(node.light for node in nodes):
        export.lose("lights")
    # In one mesh, a reader would smooth across the places where two nodes touch.
    normals = True if sum(node.mesh is not None for node in nodes) > 1 else None
    if not normals and is_faceted(nodes):
        normals = False
        export.lose("flat shading")
    pieces = [_Piece(part, part.material(node)) for node in nodes for part in placed_parts(node, export, normals)]
    joined = [piece for piece in pieces if piece.part.corners.shape[1] > 1]
    if 0 < len(joined) < len(pieces):  # only a file with no faces or edges is read as points
        export.lose("points")
    for _, material in pieces:
        export.lose(*submeshes.settings_beyond(material, held=["color", "texture"]))
    return joined or pieces


def _only_texture(pieces: list[_Piece], export: Export) -> Texture | None:
    """PLY has one texture for everything, which readers do not tint."""
    textures = [submeshes.usable(material.texture, part) for part, material in pieces]
    first = textures[0]
    if first is None or any(each != first for each in textures):
        if any(textures):
            export.lose("textures")
        return None
    if any(submeshes.tinted_colors(material, part).min() < 1 for part, material in pieces):
        export.lose("the colours that tint the texture")
    export.lose(*submeshes.sampling_beyond(first, wraps=["repeat"]))
    return first


def _geometry(parts: list[Submesh], texture: Texture | None) -> Columns:
    positions = np.concatenate([part.vertices for part in parts])
    with np.errstate(over="ignore"):
        narrow = positions.astype(np.float32)
    columns = _named("x y z", narrow if (narrow == positions).all() else positions)
    columns |= _named("nx ny nz", _joined([part.normals for part in parts], parts))
    return columns | _named("s t", _joined([submeshes.bottom_left_uvs(texture, part) for part in parts], parts))


def _colors(pieces: list[_Piece]) -> Columns:
    colors = np.concatenate([submeshes.tinted_colors(material, part) for part, material in pieces])
    levels = np.rint(colors * 255).astype(np.uint8)
    return _named("red green blue alpha" if levels[:, 3].min() < 255 else "red green blue", levels)


def _attributes(parts: list[Submesh], taken: set[str]) -> Columns:
    """The meshes' own arrays, with a property for each channel."""
    by_part = [dict(_channels(part)) for part in parts]
    names = {key: re.sub(r"[^\w.-]", "_", key, flags=re.ASCII) or "_" for channels in by_part for key in channels}
    # Together, such names as u and v would be read back as something else.
    present = taken | {name.lower() for name in names.values()}
    reserved = _RESERVED.union(*(group for group in map(str.split, KNOWN_GROUPS) if present.issuperset(group)))
    columns: Columns = {}
    for key in names:
        name = names[key]
        while name.lower() in reserved or name in columns:
            name += "_"
        columns |= _named(name, _joined([channels.get(key) for channels in by_part], parts, exact=True))
    return columns


def _channels(part: Submesh) -> list[tuple[str, NDArray[Any]]]:
    return [
        (name if values.ndim == 1 else f"{name}_{index}", channel[part.sources, None])
        for name, values in part.mesh.attributes.items()
        for index, channel in enumerate(np.atleast_2d(values.T))
    ]


def _corners(parts: list[Submesh], size: int) -> NDArray[np.int32]:
    starts = np.cumsum([0, *(len(part.vertices) for part in parts)])
    chosen = [part.corners + start for part, start in zip(parts, starts, strict=False) if part.corners.shape[1] == size]
    return np.concatenate([np.zeros((0, size), int), *chosen]).astype(np.int32)


def _joined(arrays: list[NDArray[Any] | None], parts: list[Submesh], exact: bool = False) -> NDArray[Any] | None:
    """With zeros for the parts that have no array; None if none has."""
    width = next((each.shape[1] for each in arrays if each is not None), None)
    if width is None:
        return None
    pairs = zip(arrays, parts, strict=True)
    filled = [np.zeros((len(part.vertices), width), bool) if each is None else each for each, part in pairs]
    wide = next((each.dtype for each in filled if each.dtype.kind in "iu"), None)
    with np.errstate(invalid="ignore"):
        if wide and all((each.astype(wide) == each).all() for each in filled):  # float64 would round 64-bit ids
            filled = [each.astype(wide) for each in filled]
    values = np.concatenate(filled)
    return values.astype(exact_dtype(values) if exact else np.float32, copy=False)


def _named(names: str, rows: NDArray[Any] | None) -> Columns:
    return {} if rows is None else dict(zip(names.split(), rows.T, strict=False))


def _property(name: str, values: NDArray[Any]) -> str:
    return f"property {'list uchar ' * (values.ndim == 2)}{_TYPE_NAMES[values.dtype.str[1:]]} {name}"


def _table(columns: Columns) -> NDArray[Any]:
    """The records as they lie in the file. Each row of a list follows its length."""
    fields: list[NDArray[Any]] = []
    for values in columns.values():
        fields += [np.full(len(values), values.shape[1], np.uint8), values] if values.ndim == 2 else [values]
    layout = np.dtype([("", each.dtype.newbyteorder("<"), each.shape[1:]) for each in fields])
    return np.asarray(np.rec.fromarrays(fields, dtype=layout))
