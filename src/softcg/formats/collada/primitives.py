"""The triangles, polygons, strips and lines of a <mesh>."""

from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from softcg.formats.appearance import color_fractions, top_left_uvs
from softcg.formats.collada.document import ColladaDocument, Sources
from softcg.formats.pieces import MaterialPiece, distinct_corners
from softcg.formats.polygons import chain_segments, check_polygon_sizes, strip_triangles, warn_of_short_faces
from softcg.formats.ragged import Indices, spans
from softcg.formats.rigging import moved
from softcg.formats.salvage import attempt, leaving_out, note_fault
from softcg.geometry.triangulate import triangle_counts, triangulate
from softcg.scene.material import Material

PRIMITIVES = ("triangles", "polylist", "polygons", "tristrips", "trifans", "lines", "linestrips")

# What a material's first and second set of texture coordinates are bound to: an input's `set`, or its `source`.
UvSets = tuple[str | None, ...]

_WIDTHS = {"POSITION": 2, "NORMAL": 3, "TEXCOORD": 1, "TEXCOORD2": 1, "COLOR": 3}  # at the least


class _Input(NamedTuple):
    link: Element
    offset: int  # the column of its indices


def read_primitive(
    document: ColladaDocument,
    sources: Sources,
    primitive: Element,
    material: Material,
    uv_sets: UvSets,
    node_from_geometry: NDArray[np.float64],
) -> tuple[MaterialPiece, Indices]:
    """Also gives each vertex's row among the geometry's positions."""
    corners, sizes, is_hole = _corners(document, primitive)
    if not len(corners):
        return MaterialPiece(material, np.zeros((0, 3))), np.zeros(0, np.intp)
    inputs = _inputs(document, primitive, uv_sets)
    columns = {"POSITION": _column(document, sources, primitive, "POSITION", inputs.pop("POSITION"), corners)}
    for semantic, each in inputs.items():
        with leaving_out(semantic):
            columns[semantic] = _column(document, sources, primitive, semantic, each, corners)
    corner_of, vertex_of = distinct_corners([indices for _, indices in columns.values()])
    values = {semantic: table[indices[corner_of]] for semantic, (table, indices) in columns.items()}
    vertices, normals = padded(values["POSITION"], 3), values["NORMAL"][:, :3] if "NORMAL" in values else None
    faces, lines = _connect(document, primitive.tag, vertices, vertex_of, sizes, is_hole)
    vertices, normals, faces = moved(node_from_geometry, vertices, normals, faces)
    uvs, uvs2 = (top_left_uvs(padded(values[key], 2)) if key in values else None for key in ("TEXCOORD", "TEXCOORD2"))
    # Scans hold the same colours twice, and their product would be too dark.
    is_textured = material.texture is not None and uvs is not None
    colors = color_fractions(values["COLOR"][:, :4]) if "COLOR" in values and not is_textured else None
    _, positions = columns["POSITION"]
    return MaterialPiece(material, vertices, faces, lines, normals, uvs, colors, uvs2), positions[corner_of]


def _column(
    document: ColladaDocument,
    sources: Sources,
    primitive: Element,
    semantic: str,
    source: _Input,
    corners: Indices,
) -> tuple[NDArray[Any], Indices]:
    """An input's table, and each corner's row in it. Corners whose index is wrong get a row that says "none"."""
    table, indices = sources.table(source.link, _WIDTHS[semantic]), corners[:, source.offset]
    is_wrong = (indices < 0) | (indices >= len(table))
    if semantic == "POSITION" and not np.isfinite(table[indices[~is_wrong], :3]).all():
        note_fault(document.error(primitive, "has positions that are not finite"), "what has one is left out")
    if not is_wrong.any():
        return table, indices
    # -1 is how some exporters mark a corner that has no normal, say.
    if len(wrong := indices[is_wrong & ((indices != -1) | (semantic == "POSITION"))]):
        fault = document.error(primitive, f"has the {semantic} index {wrong[0]}, but there are {len(table)} rows")
        note_fault(fault, "what has such a corner is left out" if semantic == "POSITION" else "the index is left out")
    document.spend(primitive, len(table))
    none = np.full(table.shape[1], {"POSITION": np.nan, "COLOR": 1}.get(semantic, 0))
    return np.vstack([table, none]), np.where(is_wrong, len(table), indices)


def padded(rows: NDArray[Any], width: int) -> NDArray[Any]:
    return rows[:, :width] if rows.shape[1] >= width else np.pad(rows, ((0, 0), (0, width - rows.shape[1])))


def _inputs(document: ColladaDocument, primitive: Element, uv_sets: UvSets) -> dict[str, _Input]:
    """The <input> for each kind of data. A set of texture coordinates that is not bound is the first."""
    found: dict[str, list[_Input]] = {}
    for outer in primitive.findall("input"):
        shared = outer.get("semantic") == "VERTEX"
        for link in document.follow(outer, "source", "vertices").findall("input") if shared else [outer]:
            found.setdefault(link.get("semantic", ""), []).append(_Input(link, document.count(outer, "offset", 0)))
    if "POSITION" not in found:
        raise document.error(primitive, "has no VERTEX input with a POSITION")
    chosen: dict[str, _Input] = {
        semantic: found[semantic][0] for semantic in ("POSITION", "NORMAL", "COLOR") if semantic in found
    }
    if uvs := found.get("TEXCOORD") or found.get("UV"):
        for semantic, wanted in zip(("TEXCOORD", "TEXCOORD2"), uv_sets or (None,), strict=False):
            bound = (each for each in uvs if wanted and wanted in (each.link.get("set"), each.link.get("source")))
            chosen[semantic] = next(bound, uvs[0])
    return chosen


def _corners(document: ColladaDocument, primitive: Element) -> tuple[Indices, Indices, NDArray[np.bool_]]:
    """A row of indices for each corner, how many corners each outline, strip or line has, and which are holes."""
    stride = 1 + max((document.count(link, "offset", 0) for link in primitive.findall("input")), default=0)
    elements = [each for each in primitive.iter() if each.tag in ("p", "h")]
    runs = [document.integers(each) for each in elements]
    width = {"triangles": 3, "lines": 2}.get(primitive.tag, 1)
    if any(len(run) % (stride * width) for run in runs):
        fault = document.error(primitive, f"needs its indices in groups of {stride * width}, but has some left over")
        note_fault(fault, "they are left out")
        runs = [run[: len(run) - len(run) % (stride * width)] for run in runs]
    corners = np.concatenate([np.zeros(0, np.int64), *runs]).reshape(-1, stride)
    if primitive.tag == "polygons":
        is_hole = np.array([each.tag == "h" for each in elements], bool)
        return corners, np.array([len(run) // stride for run in runs], np.int64), is_hole
    sizes: Indices
    if width > 1:
        sizes = np.full(len(corners) // width, width)
        if len(sizes) < (declared := attempt("it", document.count, primitive, "count", 0) or 0):
            document.warn(f"<{primitive.tag}> declares {declared}, but holds only {len(sizes)}; the rest are left out")
    elif primitive.tag == "polylist" and len(corners):
        sizes = document.integers(document.child(primitive, "vcount"))
        sizes = np.where(sizes < 0, len(corners) + 1, np.minimum(sizes, len(corners) + 1))
        if sizes.sum() != len(corners):
            fault = document.error(primitive, f"has {len(corners)} corners, which is not what its <vcount> adds up to")
            note_fault(fault, "the polygons that do not fit are left out")
            sizes = sizes[np.cumsum(sizes) <= len(corners)]
            corners = corners[: sizes.sum()]
    else:
        sizes = np.array([len(run) // stride for run in runs], np.int64)
    return corners, sizes, np.zeros(len(sizes), bool)


def _connect(
    document: ColladaDocument,
    kind: str,
    vertices: NDArray[Any],
    corners: Indices,
    sizes: Indices,
    is_hole: NDArray[np.bool_],
) -> tuple[Indices, Indices]:
    """The faces and the lines, but for those with a corner that is nowhere."""
    is_placed = np.asarray(np.isfinite(vertices).all(axis=1))[corners]
    if kind in ("lines", "linestrips"):
        segments = chain_segments(sizes)
        return np.zeros((0, 3), np.intp), corners[segments[is_placed[segments].all(axis=1)]]
    if kind in ("tristrips", "trifans"):
        warn_of_short_faces(document.file, sizes)
        triangles = strip_triangles(sizes)
        if kind == "trifans":  # each ends where a strip's does, and starts at the hub
            hubs = np.repeat(np.cumsum(sizes) - sizes, triangle_counts(sizes))
            triangles = np.column_stack([hubs, triangles[:, 2] - 1, triangles[:, 2]])
        return corners[triangles[is_placed[triangles].all(axis=1)]], np.zeros((0, 2), np.intp)

    check_polygon_sizes(document.file, sizes)
    if is_hole.any() or not is_placed.all():
        triangles = _sound_polygons(document, vertices[corners], sizes, is_hole)
    else:
        triangles = triangulate(vertices, corners, sizes)
    return corners[triangles], np.zeros((0, 2), np.intp)


def _sound_polygons(
    document: ColladaDocument, points: NDArray[Any], sizes: Indices, is_hole: NDArray[np.bool_]
) -> Indices:
    """(n, 3) places among the corners, in the order of the polygons. Holes follow the outline that they are in."""
    starts, owners = np.cumsum(sizes) - sizes, np.cumsum(~is_hole)
    lost = np.repeat(owners, sizes)[~np.isfinite(points).all(axis=1)]
    is_kept = (sizes >= 3) & (owners > 0) & ~np.isin(owners, [*lost, *owners[~is_hole & (sizes < 3)]])
    is_holed = np.isin(owners, owners[is_hole & is_kept])
    plain, holed = is_kept & ~is_holed, np.flatnonzero(is_kept & is_holed)
    places = spans(starts[plain], sizes[plain])
    triangles = [places[triangulate(points, places, sizes[plain])]]
    check_polygon_sizes(document.file, np.bincount(owners[holed], sizes[holed]).astype(int)[np.unique(owners[holed])])
    for rings in np.split(holed, np.flatnonzero(~is_hole[holed]))[1:]:
        places = spans(starts[rings], sizes[rings])
        triangles.append(places[_around_holes(points[places], sizes[rings])])
    found = np.concatenate(triangles)
    return found[np.argsort(np.repeat(owners, sizes)[found[:, 0]], kind="stable")]


def _around_holes(points: NDArray[Any], sizes: Indices) -> Indices:
    """Ear clipping of an outline and its holes, seen along the axis nearest its normal. It keeps its winding."""
    from mapbox_earcut import triangulate_float64

    local = points - points[0]
    normal = np.cross(local[: sizes[0] - 1], local[1 : sizes[0]]).sum(axis=0)
    axis = int(np.abs(normal).argmax())
    flat = np.column_stack([local[:, (axis + 1) % 3] * np.sign(normal[axis]), local[:, (axis + 2) % 3]])
    return np.asarray(triangulate_float64(flat, np.cumsum(sizes).astype(np.uint32)), np.intp).reshape(-1, 3)
