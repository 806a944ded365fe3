"""OBJ indexes positions, texture coordinates and normals apart; a Mesh has one index for all three."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.formats.appearance import color_fractions, top_left_uvs
from softcg.formats.polygons import LOST_VERTICES, chain_segments
from softcg.formats.ragged import Indices, Ragged
from softcg.formats.text import SPACE, Lines, Words, only_lines_of
from softcg.geometry.mesh import CREASE_ANGLE, Mesh
from softcg.geometry.rows import compacted, norms, unit_rows
from softcg.geometry.seams import split_vertices
from softcg.geometry.triangulate import triangle_counts, triangulate

# The corners of faces, lines and points: `v`, `v/vt`, `v//vn` or `v/vt/vn`, in any mixture.

ABSENT = -1
_SLASH = ord("/")
_SLASHES_TO_SPACES = bytes.maketrans(b"/", b" ")
_CORNER = rb"[-+]?\d+(?:/(?:[-+]?\d+)?){0,2}"


class Definitions(NamedTuple):
    """The statements of one kind that corners refer to, and which of them could be read."""

    lines: Lines
    is_sound: NDArray[np.bool_]


class ObjCorners(NamedTuple):
    """Each corner's three indices, counted from 0 or ABSENT, and how many corners each statement has."""

    positions: Indices
    uvs: Indices
    normals: Indices
    sizes: Indices


def read_corners(lines: Lines, defined: list[Definitions]) -> tuple[Lines, ObjCorners]:
    """The statements that are sound, and their corners. defined: positions, texture coordinates and normals."""
    blocks = (batch.joined() for batch in lines.batches())
    parsed = [_parse(block) or _parse(only_lines_of(_CORNER, block)) for block in blocks]
    written = ObjCorners(*map(np.concatenate, zip(*filter(None, parsed), strict=True)))
    sizes = written.sizes
    positions, uvs, normals = (Ragged(indices, sizes) for indices in written[:3])
    _refuse_counting_from_zero(lines, positions, len(defined[0].lines))
    is_malformed = (sizes == 0) & (lines.ends > lines.starts)
    lines.note(is_malformed, "a corner must be like 1, 1/2, 1//3 or 1/2/3", "such statements are left out")
    corners = ObjCorners(
        _resolve(lines, positions, defined[0], "vertex"),
        _resolve(lines, uvs, defined[1], "texture coordinate"),
        _resolve(lines, normals, defined[2], "normal"),
        sizes,
    )
    is_sound = ~is_malformed & ~positions.rows_with(corners.positions == ABSENT)
    if is_sound.all():
        return lines, corners
    kept = np.repeat(is_sound, sizes)
    return lines[is_sound], ObjCorners(
        corners.positions[kept], corners.uvs[kept], corners.normals[kept], sizes[is_sound]
    )


def _refuse_counting_from_zero(lines: Lines, written: Ragged, count: int) -> None:
    """Then every face is wrong, and not only those with a 0."""
    is_zero = written.values == 0
    if np.count_nonzero(is_zero) > 1 and (written.values.min(), written.values.max()) == (0, count - 1):
        message = f"the vertex indices run from 0 to {count - 1}, but OBJ counts from 1"
        raise lines.error(written.row_of(int(is_zero.argmax())), message)


def _parse(block: bytes) -> ObjCorners | None:
    """The indices as they are written, with 0 for those that are left out. None if any corner is malformed."""
    words = Words(block.translate(_SLASHES_TO_SPACES))
    values = words.integers()
    if values is None:
        return None
    if b"/" not in block:
        left_out = np.broadcast_to(0, len(values))
        return ObjCorners(values, left_out, left_out, words.count_by_line())

    characters = np.frombuffer(block, np.uint8)
    after_slash = characters[words.starts - 1] == _SLASH
    before_slash = characters[words.starts - 2]
    is_normal = after_slash & ((before_slash == _SLASH) | np.roll(after_slash, 1))
    malformed = after_slash & ((before_slash <= SPACE) | np.roll(is_normal, 1))
    malformed[:1] = after_slash[:1]
    if malformed.any():
        return None

    first = np.flatnonzero(~after_slash)
    last = np.append(first, len(values))[1:] - 1
    second = np.minimum(first + 1, last)
    uvs = values[second] * (after_slash & ~is_normal)[second]
    return ObjCorners(values[first], uvs, values[last] * is_normal[last], words.count_by_line(first))


def _resolve(lines: Lines, written: Ragged, defined: Definitions, kind: str) -> Indices:
    """Indices count from 1, or back from the latest definition if they are negative. ABSENT is for wrong ones too."""
    count, is_optional = len(defined.lines), kind != "vertex"
    if is_optional and not count:
        if written.values.any():
            lines.file.warn(f"corners have {kind} indices, which are ignored because the file defines no {kind}")
        return np.broadcast_to(ABSENT, len(written.values))
    indices: Indices = written.values - 1
    if (backward := written.values < 0).any():
        so_far = np.repeat(np.searchsorted(defined.lines.starts, lines.starts), written.sizes)
        indices = np.where(backward, so_far + written.values, indices)
    wrong = (indices < 0) | (indices >= count)
    if is_optional:
        wrong &= written.values != 0
    if wrong.any():
        lines.note(
            written.rows_with(wrong),
            f"the {kind} index {written.values[wrong.argmax()]} is out of range "
            f"(the file defines {count}, counted from 1)",
            f"such statements are drawn without that {kind}" if is_optional else "such statements are left out",
        )
        indices[wrong] = ABSENT
    if not defined.is_sound.all():
        indices[~defined.is_sound[indices]] = ABSENT
    return indices


FLAT = 0  # the smoothing group of `s off`


class VertexData:
    """The numbers in a file's `v`, `vt` and `vn` statements."""

    def __init__(self, lines: Lines) -> None:
        self.defined: list[Definitions] = []

        def read(keyword: str, fewest: int, fault: str, cost: str) -> Ragged:
            statements = lines.after(keyword)
            numbers = statements.numbers()
            statements.note(numbers.sizes < fewest, fault, cost)
            self.defined.append(Definitions(statements, numbers.sizes >= fewest))
            return numbers

        positions = read("v", 3, "a vertex needs 3 numbers", LOST_VERTICES)
        uvs = read("vt", 1, "a texture coordinate needs a number", "such coordinates are left out")
        normals = read("vn", 3, "a normal needs 3 numbers", "such normals are left out")
        self.positions = positions.columns(0, 3)
        self.is_sound = self.defined[0].is_sound
        if not self.is_sound.all():  # they keep their numbers, in a place where they do not widen the bounds
            self.positions = np.where(self.is_sound[:, None], self.positions, self.positions[self.is_sound.argmax()])
        self.uvs = top_left_uvs(uvs.columns(0, 2))
        self.normals = normals.columns(0, 3)
        self._painted = positions.sizes >= 6  # a fourth number alone is a weight, which only curves use
        self.has_colors = bool(self._painted.any())
        self._colors = None
        if self.has_colors:
            channels = positions.columns(3, 4, fill=np.nan)
            self._colors = color_fractions(np.where(self._painted[:, None], channels, np.nan))

    def colors_of(self, vertices: Indices) -> NDArray[np.float32] | None:
        return self._colors[vertices] if self._colors is not None and self._painted[vertices].any() else None


class Elements(NamedTuple):
    """Statements of one kind (`f`, `l` or `p`), and the material and smoothing group of each."""

    corners: ObjCorners
    material_ids: Indices
    smoothing_groups: Indices  # ABSENT before the first `s`


def point_cloud(data: VertexData) -> Mesh:
    kept = np.flatnonzero(data.is_sound)
    normals = data.normals[kept] if len(data.normals) == len(data.positions) else None
    return Mesh(data.positions[kept], normals=normals, colors=data.colors_of(kept))


def under_textures(
    colors: NDArray[np.float32], corners: Indices, is_textured: NDArray[np.bool_]
) -> NDArray[Any] | None:
    """Vertex colours, less those of textured corners: scans hold their colours twice, and the product is too dark."""
    if is_textured.all():
        return None
    colors[np.setdiff1d(corners[is_textured], corners[~is_textured])] = 1
    return colors


def build_mesh(data: VertexData, elements: list[Elements], has_texture: NDArray[np.bool_], alone: bool) -> Mesh:
    """One object. If it is `alone` in its file, unused vertices stay, so that all keep their numbers.

    elements: its faces, lines and points.
    has_texture: for each material, whether a texture replaces the vertex colours.
    """
    faces, lines, points = elements
    kinds = (faces.corners, lines.corners, points.corners)
    corners = _end_to_end([each.positions for each in kinds])
    uvs = _end_to_end([each.uvs for each in kinds])
    normals = _end_to_end([each.normals for each in kinds])
    has_uvs, has_normals = uvs.max() != ABSENT, normals.max() != ABSENT

    sources, corners = (np.arange(len(data.positions)), corners) if alone else _renumbered(corners)
    groups = faces.smoothing_groups[: 0 if has_normals else None]  # a file's own normals already follow them
    if is_smoothed := bool((groups > FLAT).any()):
        labels = np.full(len(corners), ABSENT, np.int64)
        labels[: len(faces.corners.positions)] = groups.repeat(faces.corners.sizes)
        corners, originals = split_vertices(corners, labels, len(sources))
        sources = sources[originals]
    if has_uvs or has_normals:
        pairs = uvs.astype(np.int64) * (len(data.normals) + 1) + normals
        corners, originals = split_vertices(corners, pairs, len(sources))
        sources = sources[originals]
    colors = data.colors_of(sources)
    if colors is not None and has_uvs and has_texture.any():
        is_textured = np.concatenate([has_texture[each.material_ids].repeat(each.corners.sizes) for each in elements])
        is_textured &= uvs != ABSENT
        corners, originals = split_vertices(corners, is_textured.astype(np.int64), len(sources))
        sources, colors = sources[originals], under_textures(colors[originals], corners, is_textured)
    vertices = data.positions[sources]

    face_end, line_end, _ = np.cumsum([len(each.positions) for each in kinds])
    face_corners, line_corners, point_corners = np.split(corners, [face_end, line_end])
    material_ids = _end_to_end(
        [
            np.repeat(faces.material_ids, triangle_counts(faces.corners.sizes)),
            np.repeat(lines.material_ids, np.maximum(lines.corners.sizes - 1, 0)),
            np.repeat(points.material_ids, points.corners.sizes),
        ]
    )
    triangles = face_corners[triangulate(vertices, face_corners, faces.corners.sizes)]
    vertex_normals = _by_vertex(data.normals, normals, corners, len(vertices)) if has_normals else None
    if is_smoothed:
        vertex_normals = _group_normals(vertices, triangles, groups.repeat(triangle_counts(faces.corners.sizes)))
    return Mesh(
        vertices,
        triangles,
        normals=vertex_normals,
        uvs=_by_vertex(data.uvs, uvs, corners, len(vertices)) if has_uvs else None,
        colors=colors,
        lines=line_corners[chain_segments(lines.corners.sizes)],
        points=point_corners,
        material_ids=material_ids if material_ids.any() else None,
        crease_angle=0 if (groups == FLAT).any() else CREASE_ANGLE,
    )


def _group_normals(vertices: NDArray[Any], triangles: Indices, groups: Indices) -> NDArray[Any]:
    """At each vertex, the mean of its smoothing group's faces there, by their angles. Zero outside any group."""
    triangles, groups = triangles[groups > FLAT], groups[groups > FLAT]
    vertex_groups = np.zeros(len(vertices), np.int64)
    vertex_groups[triangles] = groups[:, None]
    # By position, as a group is smooth across a texture's seam, and where an exporter has repeated a vertex.
    keys = np.column_stack([vertices + 0.0, vertex_groups])
    _, fans = np.unique(keys.view("V32").ravel(), return_inverse=True)
    with np.errstate(invalid="ignore", over="ignore"):  # of corners that are not finite, which count for nothing
        sides = unit_rows(vertices[np.roll(triangles, -1, axis=1)] - vertices[triangles])
    # The chord between a corner's sides stands for its angle, and has the same bits on every CPU.
    weights = norms(sides + np.roll(sides, 1, axis=1))
    shares = (weights[..., None] * unit_rows(np.cross(sides[:, 0], sides[:, 1]))[:, None]).reshape(-1, 3)
    sums = np.array([np.bincount(fans[triangles].ravel(), each, len(vertices)) for each in shares.T], np.float64).T
    sums[norms(sums) < 1e-6] = 0  # faces that lie back to back cancel
    return unit_rows(sums)[fans]


def _end_to_end(arrays: list[Indices]) -> Indices:
    """Without a copy in the usual case, where there are only faces."""
    return np.concatenate(arrays) if any(len(each) for each in arrays[1:]) else arrays[0]


def _renumbered(corners: Indices) -> tuple[Indices, Indices]:
    """The vertices in use, in the file's order, and the corners as indices into them."""
    lowest = corners.min()
    extent = corners.max() - lowest + 1
    if extent > 4 * len(corners):
        return compacted(corners)
    used = np.zeros(extent, bool)  # an object's vertices mostly lie together, which saves the sort
    used[corners - lowest] = True
    return np.flatnonzero(used) + lowest, (np.cumsum(used) - 1)[corners - lowest]


def _by_vertex(values: NDArray[Any], indices: Indices, corners: Indices, count: int) -> NDArray[Any]:
    """For each vertex, the value that its corners index, or zero."""
    chosen = np.full(count, ABSENT)
    chosen[corners] = indices
    result: NDArray[Any] = values[chosen]
    result[chosen == ABSENT] = 0
    return result
