"""An OBJ file's statements, sorted into the objects of a scene, or kept as the faces of one PolygonMesh."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.formats.model_file import ModelFile
from softcg.formats.obj.meshes import (
    ABSENT,
    FLAT,
    Elements,
    ObjCorners,
    VertexData,
    build_mesh,
    point_cloud,
    read_corners,
    under_textures,
)
from softcg.formats.obj.mtl import MaterialLibraries
from softcg.formats.obj.statements import TINT_MARK, name_in, read_statements
from softcg.formats.polygons import check_polygon_sizes
from softcg.formats.ragged import Indices, Ragged, spans
from softcg.formats.salvage import noting_faults, raise_faults
from softcg.formats.text import Lines, quoted
from softcg.modeling.subdivision.polygon_mesh import PolygonMesh
from softcg.modeling.subdivision.topology import next_corners
from softcg.scene.material import Material
from softcg.scene.scene import Scene

# Hints for other programs; leaving them out removes nothing from the picture.
_IGNORED = ("mg", "vp", "lod", "bevel", "c_interp", "d_interp", "maplib", "usemap")
_USED = ("f", "v", "vt", "vn", "l", "p", "o", "g", "s", "usemtl", "mtllib")
# A last line that has no line end, and too few words or half a number.
_CUT_LINE = re.compile(rb"(?i)(?:f|v|vn)(?:\s+\S+){0,2}|vt|(?:f|l|v|vt|vn)\s.*[\s/](?:[-+]|[-+]?[\d.]+e[-+]?)")
_DECLARED_FACES = re.compile(rb"(?m)^# Faces: (\d{1,15})$")  # in MeshLab's header


class Parsed(NamedTuple):
    lines: Lines
    data: VertexData
    statements: list[Lines]  # the faces, the lines and the points
    corners: list[ObjCorners]  # of each of those


@noting_faults()
def parse(file: ModelFile) -> Parsed:
    lines = read_statements(file)
    data = VertexData(lines)
    if not len(data.positions):
        raise file.error("there is nothing to draw: the file has no vertices ('v' statements)")
    written = [lines.after(keyword) for keyword in "flp"]
    _check_the_end(lines, len(written[0]))
    read = [read_corners(each, data.defined) for each in written]
    statements, corners = [each[0] for each in read], [each[1] for each in read]
    is_any_left = any(map(len, statements)) if any(map(len, written)) else data.is_sound.any()
    if not is_any_left:
        raise_faults()
    check_polygon_sizes(file, corners[0].sizes)
    _warn_of_unknown_statements(lines)
    return Parsed(lines, data, statements, corners)


def read(file: ModelFile) -> Scene:
    parsed = parse(file)
    lines, data, statements, corners = parsed
    scene = Scene()
    if not any(map(len, statements)):
        scene.add(point_cloud(data), name=file.path.stem)
        return scene

    libraries, material_names, material_ids = materials_of(parsed)
    objects = lines.after("o")
    names, object_ids = sections(objects or lines.after("g"), statements, merge=not objects)
    whole = map(Elements, corners, material_ids, _smoothing_groups(lines, statements))
    by_kind = [_by_object(each, ids, len(names)) for each, ids in zip(whole, object_ids, strict=True)]
    drawn = [
        (name, kinds)
        for name, *kinds in zip(names, *by_kind, strict=True)
        if any(len(each.corners.positions) for each in kinds)
    ]
    for name, kinds in drawn:
        used = np.flatnonzero(np.bincount(np.concatenate([each.material_ids for each in kinds])))
        elements = [each._replace(material_ids=np.searchsorted(used, each.material_ids)) for each in kinds]
        materials = libraries.materials([material_names[index] for index in used])
        mesh = build_mesh(data, elements, replace_colors(lines, materials), alone=len(drawn) == 1)
        scene.add(mesh, materials if mesh.material_ids is not None else materials[0], name=name or file.path.stem)
    libraries.warn_of_unused_maps()
    return scene


def materials_of(parsed: Parsed) -> tuple[MaterialLibraries, list[str | None], list[Indices]]:
    """The libraries, the names of the materials, and which of those each face, line and point has."""
    lines, data, statements, corners = parsed
    libraries = MaterialLibraries(lines.file, [name_in(text) for text in lines.after("mtllib")])
    names, ids = sections(lines.after("usemtl"), statements, merge=True)
    if names == [None]:
        names = [libraries.implied(has_uvs=corners[0].uvs.max(initial=ABSENT) != ABSENT, has_colors=data.has_colors)]
    return libraries, names, ids


def _smoothing_groups(lines: Lines, statements: list[Lines]) -> list[Indices]:
    names, ids = sections(lines.after("s"), statements, merge=True)
    groups = np.arange(len(names))
    groups[[str(name).lower() in ("off", "0") for name in names]] = FLAT
    groups[0] = ABSENT
    return [groups[each] for each in ids]


def replace_colors(lines: Lines, materials: list[Material]) -> NDArray[np.bool_]:
    """Which materials have a texture that stands in for vertex colours."""
    return np.array([each.texture is not None and TINT_MARK not in lines.text[:1024] for each in materials])


def _check_the_end(lines: Lines, face_count: int) -> None:
    """OBJ declares no counts, so there are only signs that a file is cut short."""
    last = lines.text[lines.starts[-1] : lines.ends[-1]]
    if lines.is_unended and b"#" not in last and _CUT_LINE.fullmatch(last.rstrip(b"\0\x1a \t")):
        raise lines.error(-1, f"the file is cut short, within the statement {quoted(lines.string(-1))}")
    declared = _DECLARED_FACES.search(lines.text, 0, lines.starts[0])
    if declared and face_count < int(declared[1]):
        lines.file.warn(f"the file may be cut short: its header says {int(declared[1])} faces, and it has {face_count}")
    elif not face_count and lines[-1:].begin_with("vt")[0]:
        lines.file.warn("the file may be cut short: it ends with texture coordinates, and has no faces")


def _warn_of_unknown_statements(lines: Lines) -> None:
    unknown = lines
    for keyword in _USED + _IGNORED:
        unknown = unknown[~unknown.begin_with(keyword)]
    if len(unknown):
        lines.file.warn(
            f"free-form geometry and unknown statements are left out ({len(unknown)} in all), "
            f"first on line {unknown.line_number(0)}: {quoted(unknown.string(0))}"
        )


def sections(headings: Lines, statements: list[Lines], merge: bool) -> tuple[list[str | None], list[Indices]]:
    """The names that `headings` give, and which one each statement falls under. None comes before all.

    merge: whether a name that comes again continues its earlier section.
    """
    names = [None, *map(name_in, headings)]
    ids = np.arange(len(names))
    if merge:
        id_of = {name: index for index, name in enumerate(dict.fromkeys(names))}
        names, ids = list(id_of), np.array([id_of[name] for name in names])
    return names, [ids[np.searchsorted(headings.starts, each.starts)] for each in statements]


def _by_object(elements: Elements, object_ids: Indices, object_count: int) -> Iterator[Elements]:
    """Each object's share of the elements, in the file's order."""
    (*indices, sizes), *labels = elements
    if (object_ids[1:] < object_ids[:-1]).any():
        order = np.argsort(object_ids, kind="stable")
        places = spans(Ragged(indices[0], sizes).starts[order], sizes[order])
        indices, sizes, labels = [each[places] for each in indices], sizes[order], [each[order] for each in labels]
    positions, uvs, normals = indices
    row_edges = np.append(0, np.cumsum(np.bincount(object_ids, minlength=object_count)))
    corner_edges = np.append(0, np.cumsum(sizes))[row_edges]
    for index in range(object_count):
        rows, own = slice(*row_edges[index : index + 2]), slice(*corner_edges[index : index + 2])
        yield Elements(
            ObjCorners(positions[own], uvs[own], normals[own], sizes[rows]), *(each[rows] for each in labels)
        )


def read_polygons(file: ModelFile) -> PolygonMesh:
    parsed = parse(file)
    lines, data, (_, *strokes), (corners, *_) = parsed
    for keyword, values in (("v", data.positions), ("vt", data.uvs)):
        lines.after(keyword).require(np.asarray(np.isfinite(values).all(axis=1)), "the numbers must be finite")
    if not (corners.sizes >= 3).any():
        raise file.error("there are no polygons: the file has no faces ('f' statements) of 3 corners or more")
    if count := sum(map(len, strokes)):
        file.warn(f"lines and points are left out ({count} statements); softcg.load keeps them")
    kept_faces, kept_corners, sizes = _without_repeats(file, corners)

    libraries, names, (ids, *_) = materials_of(parsed)
    used, material_ids = np.unique(ids[kept_faces], return_inverse=True)
    materials = libraries.materials([names[index] for index in used])
    libraries.warn_of_unused_maps()

    has_uvs = corners.uvs.max() != ABSENT
    uvs = np.append(data.uvs, [[0, 0]], axis=0)  # the last is for corners that have none
    colors = data.colors_of(np.arange(len(data.positions)))
    if colors is not None:
        is_textured = replace_colors(lines, materials)[material_ids].repeat(sizes)
        is_textured &= corners.uvs[kept_corners] != ABSENT
        colors = under_textures(colors, corners.positions[kept_corners], is_textured)
    return PolygonMesh(
        data.positions,
        _rows(corners.positions[kept_corners], sizes),
        uvs if has_uvs else None,
        _rows(corners.uvs[kept_corners] % len(uvs), sizes) if has_uvs else None,
        colors=colors,
        materials=materials,
        material_ids=material_ids if len(used) > 1 else None,
    )


def _without_repeats(file: ModelFile, corners: ObjCorners) -> tuple[Indices, Indices, Indices]:
    """The faces and the corners to keep, and the faces' new sizes. Some programs write a triangle as `1 2 3 3`."""
    owners = np.repeat(np.arange(len(corners.sizes)), corners.sizes)
    is_new = corners.positions != corners.positions[next_corners(corners.sizes[corners.sizes > 0])]
    sizes = np.bincount(owners[is_new], minlength=len(corners.sizes))
    is_whole = sizes >= 3
    if not is_whole.any():
        raise file.error("there are no polygons: no face has 3 different corners")
    if count := np.count_nonzero(~is_whole & (corners.sizes >= 3)):
        file.warn(f"faces with fewer than 3 different corners are left out ({count} of {len(sizes)})")
    return np.flatnonzero(is_whole), np.flatnonzero(is_new & is_whole[owners]), sizes[is_whole]


def _rows(values: Indices, sizes: Indices) -> Indices | list[Indices]:
    rows = Ragged(values, sizes)
    return values.reshape(-1, rows.width) if rows.width else np.split(values, rows.starts[1:])
