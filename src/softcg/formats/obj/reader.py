"""Sorting an OBJ file's statements into objects."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from softcg.formats.model_file import ModelFile
from softcg.formats.obj.corners import Corners, Definitions, read_corners
from softcg.formats.obj.meshes import Elements, VertexData, build_mesh, point_cloud
from softcg.formats.obj.mtl import MaterialLibraries
from softcg.formats.obj.statements import name_in, read_statements
from softcg.formats.polygons import check_polygon_sizes
from softcg.formats.ragged import Indices, Ragged, spans
from softcg.formats.text import Lines, quoted
from softcg.scene.scene import Scene

# Smoothing groups and hints for other programs; leaving them out removes nothing from the picture.
_IGNORED = ("s", "mg", "vp", "lod", "bevel", "c_interp", "d_interp", "maplib", "usemap")
_USED = ("f", "v", "vt", "vn", "l", "p", "o", "g", "usemtl", "mtllib")


class Parsed(NamedTuple):
    lines: Lines
    data: VertexData
    statements: list[Lines]  # the faces, the lines and the points
    corners: list[Corners]  # of each of those


def parse(file: ModelFile) -> Parsed:
    lines = read_statements(file)
    defined = Definitions(lines.after("v"), lines.after("vt"), lines.after("vn"))
    data = VertexData(defined)
    statements = [lines.after(keyword) for keyword in "flp"]
    corners = [read_corners(each, defined) for each in statements]
    if not len(defined.positions):
        raise file.error("there is nothing to draw: the file has no vertices ('v' statements)")
    _report_what_is_left_out(lines, statements[0], corners[0].sizes)
    return Parsed(lines, data, statements, corners)


def read(file: ModelFile) -> Scene:
    lines, data, statements, corners = parse(file)
    scene = Scene()
    if not any(map(len, statements)):
        scene.add(point_cloud(data), name=file.path.stem)
        return scene

    libraries = MaterialLibraries(file, [name_in(text) for text in lines.after("mtllib")])
    material_names, material_ids = sections(lines.after("usemtl"), statements, merge=True)
    objects = lines.after("o")
    names, object_ids = sections(objects or lines.after("g"), statements, merge=not objects)
    by_kind = [
        _by_object(Elements(own_corners, own_materials), own_objects, len(names))
        for own_corners, own_materials, own_objects in zip(corners, material_ids, object_ids, strict=True)
    ]
    drawn = [
        (name, kinds)
        for name, *kinds in zip(names, *by_kind, strict=True)
        if any(len(each.corners.positions) for each in kinds)
    ]
    for name, kinds in drawn:
        used = np.flatnonzero(np.bincount(np.concatenate([each.material_ids for each in kinds])))
        faces, polylines, points = (Elements(k.corners, np.searchsorted(used, k.material_ids)) for k in kinds)
        mesh = build_mesh(data, faces, polylines, points, alone=len(drawn) == 1)
        materials = [libraries.material(material_names[index]) for index in used]
        scene.add(mesh, materials if mesh.material_ids is not None else materials[0], name=name or file.path.stem)
    libraries.warn_of_unused_maps()
    return scene


def _report_what_is_left_out(lines: Lines, faces: Lines, face_sizes: Indices) -> None:
    if len(faces) and faces.ends[-1] == lines.ends[-1] and face_sizes[-1] < 3:
        raise faces.error(-1, "the file is cut short: its last face has fewer than 3 corners")
    check_polygon_sizes(lines.file, face_sizes)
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
    (*indices, sizes), material_ids = elements
    if (object_ids[1:] < object_ids[:-1]).any():
        order = np.argsort(object_ids, kind="stable")
        places = spans(Ragged(indices[0], sizes).starts[order], sizes[order])
        indices, sizes, material_ids = [each[places] for each in indices], sizes[order], material_ids[order]
    positions, uvs, normals = indices
    row_edges = np.append(0, np.cumsum(np.bincount(object_ids, minlength=object_count)))
    corner_edges = np.append(0, np.cumsum(sizes))[row_edges]
    for index in range(object_count):
        rows, own = slice(*row_edges[index : index + 2]), slice(*corner_edges[index : index + 2])
        yield Elements(Corners(positions[own], uvs[own], normals[own], sizes[rows]), material_ids[rows])
