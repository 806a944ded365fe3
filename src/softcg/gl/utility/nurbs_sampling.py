"""NURBS curves and trimmed surfaces to lines and triangles, as finely as GLU's sampling properties ask."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from softcg.geometry.rows import compacted
from softcg.geometry.vectors import FloatArray
from softcg.gl.utility import constants as c
from softcg.gl.utility import primitives
from softcg.gl.utility.primitives import IndexedPrimitives, Indices
from softcg.gl.utility.sweep import arrange, fill, loops
from softcg.modeling.curves.basis import Basis
from softcg.modeling.curves.flattening import stepped
from softcg.modeling.curves.outlines import polyline
from softcg.modeling.surfaces.evaluation import ControlNet, normals
from softcg.modeling.tessellation.borders import Border, settle
from softcg.modeling.tessellation.cells import triangulate

MOST_STEPS = 512  # in one direction, unless there are more knots than that
BY_LENGTH = (c.GLU_PATH_LENGTH, c.GLU_OBJECT_PATH_LENGTH)
_HALVES = (("00", "10", "11"), ("00", "11", "01"))


class Spline(NamedTuple):
    """One basis for a curve or two for a surface, and control values."""

    bases: tuple[Basis, ...]
    control: FloatArray

    def homogeneous(self, size: int) -> "Spline":
        """With weights of 1, if the control values have only `size` coordinates."""
        if self.control.shape[-1] > size:
            return self
        return self._replace(control=np.insert(self.control, size, 1, axis=-1))

    def at(self, places: FloatArray) -> FloatArray:
        """The values at (n, 1) or (n, 2) parameters, not divided by any weight."""
        if len(self.bases) == 1:
            return self.bases[0].at(places[:, 0]).of(self.control)
        return self.homogeneous(self.control.shape[-1]).net.points(places)

    @property
    def net(self) -> ControlNet:
        return ControlNet(self.bases[0], self.bases[1], self.control)


class NurbsSampling(NamedTuple):
    method: int
    tolerance: float  # a length, or an error, in the space that `matrix` leads to
    steps: tuple[float, float]  # for each unit of u and of v, under GLU_DOMAIN_DISTANCE
    matrix: FloatArray  # (4, 4), for rows

    def parameters(self, vertices: Spline, axis: int) -> FloatArray:
        basis = vertices.bases[axis]
        if self.method == c.GLU_DOMAIN_DISTANCE:
            cuts, wanted = basis.breaks, np.diff(basis.breaks) * self.steps[axis] - 1e-9
        else:
            cuts = stepped(basis.breaks, np.full(len(basis.breaks) - 1, 2))  # halves have tighter bounds
            pieces = basis.bezier_pieces(np.moveaxis(vertices.control, axis, 0) @ self.matrix, cuts)
            wanted = self._steps(pieces.reshape(*pieces.shape[:2], -1, 4))
        wanted = np.minimum(wanted, MOST_STEPS)
        wanted *= MOST_STEPS / max(wanted.sum(), MOST_STEPS)
        return stepped(cuts, np.maximum(np.ceil(wanted), 1).astype(np.intp))

    def _steps(self, pieces: FloatArray) -> FloatArray:
        """Differences of Bezier points bound the derivatives, and those bound a step's length and its sag."""
        degree, order = pieces.shape[1] - 1, 1 if self.method in BY_LENGTH else 2
        with np.errstate(all="ignore"):
            differences = np.linalg.norm(np.diff(pieces[..., :3] / pieces[..., 3:], order, axis=1), axis=-1)
            bound = math.perm(degree, order) * differences.max(axis=(1, 2), initial=0) / self.tolerance
        crosses_the_eye = np.ptp(np.sign(pieces[..., 3]), axis=(1, 2)) > 0
        return np.where(crosses_the_eye | np.isnan(bound), MOST_STEPS, bound if order == 1 else np.sqrt(bound / 4))


def curve(vertices: Spline, sampling: NurbsSampling) -> tuple[FloatArray, Indices]:
    t = sampling.parameters(vertices, 0)
    return t[:, None], primitives.segments(primitives.numbered(len(t)))


def trim_points(spline: Spline, surface: Spline, sampling: NurbsSampling) -> FloatArray:
    """Points in (u, v) along a trimming curve, no further apart than the lines of the surface's grid."""
    cells = [(len(sampling.parameters(surface, axis)) - 1) / np.ptp(surface.bases[axis].domain) for axis in (0, 1)]
    in_cells = np.array([[cells[0], 0, 0, 0], [0, cells[1], 0, 0], [0, 0, 0, 1]])
    lifted = spline._replace(control=spline.control @ in_cells)
    points = spline.at(NurbsSampling(c.GLU_PATH_LENGTH, 0.5, (0, 0), np.eye(4)).parameters(lifted, 0)[:, None])
    return points[:, :2] / points[:, 2:]


def _whole_domain(vertices: Spline) -> FloatArray:
    (left, bottom), (right, top) = vertices.net.box
    return np.array([(left, bottom), (right, bottom), (right, top), (left, top)])


def kept_outlines(vertices: Spline, trims: Sequence[FloatArray]) -> list[FloatArray]:
    """Loops around the part of the domain that lies to the left of the trimming loops, which may reach outside it."""
    domain, box = _whole_domain(vertices), vertices.net.box
    if not trims:
        return [domain]
    # The domain counts for more than all the trims together, so that no overlap of theirs is taken for it.
    weight = len(trims) + 1
    contours = [*trims, *[domain] * weight]
    given = np.concatenate(contours)
    arrangement = arrange(given, [len(contour) for contour in contours])
    boundary = fill(arrangement, lambda winding: winding > weight).boundary
    points = np.clip([sum(given[index] * share for index, share in each) for each in arrangement.sources], *box)
    return [points[loop] for loop in loops(arrangement.points, boundary)]


def surface(
    vertices: Spline, outlines: Sequence[FloatArray], sampling: NurbsSampling, mode: float
) -> tuple[FloatArray, Indices]:
    """Places in (u, v), and the triangles or lines between them that a GLU_DISPLAY_MODE shows."""
    lines = sampling.parameters(vertices, 0), sampling.parameters(vertices, 1)
    if mode == c.GLU_FILL and len(outlines) == 1 and np.array_equal(outlines[0], _whole_domain(vertices)):
        places = np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1)
        return places.reshape(-1, 2), primitives.cells(primitives.numbered(*places.shape[:2]), _HALVES)
    # Borders are settled in the flat domain, since a GLU surface need join no other, and may touch itself.
    (left, bottom), (right, top) = box = vertices.net.box
    ends = [Basis(1, np.repeat(domain, 2)) for domain in box.T]
    flat = ControlNet(ends[0], ends[1], np.array([[(u, v, 0, 1) for v in (bottom, top)] for u in (left, right)]))
    paths = [polyline(outline, closed=True) for outline in outlines]
    borders = [Border(flat, lines, path, path.basis.breaks) for path in paths]
    size = float(np.ptp(box, axis=0).min())
    settle([borders], size * 1e-3, size * 1e-12)
    sheet = triangulate(lines, borders)
    if mode == c.GLU_FILL:
        return sheet.uv, sheet.faces
    edges = np.unique(np.sort(primitives.segments(sheet.faces[:, [0, 1, 2, 0]]), axis=1), axis=0)
    if mode == c.GLU_OUTLINE_POLYGON:
        return sheet.uv, edges
    drawn = [sheet.border_sides]
    for basis, (start, end) in zip(vertices.bases, sheet.uv[edges].T, strict=True):
        drawn.append(edges[(start == end) & np.isin(start, basis.inner_knots)])
    return sheet.uv, np.concatenate(drawn)


def evaluated(
    maps: dict[str, Spline], places: FloatArray, corners: Indices, automatic_normals: bool
) -> IndexedPrimitives:
    used, corners = compacted(corners)
    places = places[used]
    values = {name: spline.at(places) for name, spline in maps.items()}
    with np.errstate(all="ignore"):  # a weight may be 0
        positions = values["vertex"][:, :3] / values["vertex"][:, 3:]
        directions = normals(maps["vertex"].net, places) if automatic_normals else values.get("normal")
    return IndexedPrimitives(corners, positions, directions, values.get("texture"), values.get("color"))
