"""GLE's tubes: a flat contour moved along a path. The path's first and last points only tilt the tube's ends."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.geometry.rows import dots
from softcg.geometry.triangulate import triangulate
from softcg.geometry.vectors import FloatArray
from softcg.gl.errors import NullFunctionError
from softcg.gl.utility import primitives
from softcg.gl.utility.primitives import IndexedPrimitives, draw_tokens

TUBE_JN_RAW, TUBE_JN_ANGLE, TUBE_JN_CUT, TUBE_JN_ROUND, TUBE_JN_MASK, TUBE_JN_CAP = 1, 2, 3, 4, 0xF, 0x10
TUBE_NORM_FACET, TUBE_NORM_EDGE, TUBE_NORM_PATH_EDGE, TUBE_NORM_MASK = 0x100, 0x200, 0x400, 0xF00
TUBE_CONTOUR_CLOSED = 0x1000

MAX_POINTS = 100_000
_CELL = (("00", "10", "01"), ("01", "10", "11"))

Given = ArrayLike | None


@dataclass
class _Settings:
    style: int = TUBE_JN_ANGLE | TUBE_JN_CAP | TUBE_NORM_FACET
    sides: int = 20


_settings = _Settings()


def gleSetJoinStyle(style: int) -> None:
    if style & TUBE_JN_MASK not in (TUBE_JN_RAW, TUBE_JN_ANGLE):
        raise NullFunctionError("gleSetJoinStyle: softcg supports only the joins TUBE_JN_ANGLE and TUBE_JN_RAW")
    _settings.style = style


def gleGetJoinStyle() -> int:
    return _settings.style


def gleSetNumSides(slices: int) -> None:
    _settings.sides = arguments.integer("slices", slices, 3, 4096)


def gleGetNumSides() -> int:
    return _settings.sides


def glePolyCylinder(point_array: ArrayLike, color_array: Given, radius: float) -> None:
    glePolyCone(point_array, color_array, np.full(arguments.numeric("point_array", point_array).shape[:1], radius))


def glePolyCone(point_array: ArrayLike, color_array: Given, radius_array: ArrayLike) -> None:
    _tube(None, point_array, color_array, arguments.array("radius_array", radius_array, (None,)), _settings.style)


def gleHelicoid(rToroid: float, *spiral: float | None) -> None:
    """spiral: as for gleSpiral, from startRadius on."""
    path = _spiral_path(*spiral)
    _tube((1, 0, 0), path, None, np.full(len(path), rToroid), _mitred() | TUBE_NORM_PATH_EDGE)


def gleSpiral(contour: ArrayLike, cont_normal: Given, up: Given, *spiral: float | None) -> None:
    """spiral: startRadius, drdTheta, startZ, dzdTheta, None, None, startTheta, sweepTheta. Rates are for a turn."""
    _extrude(contour, cont_normal, up, _spiral_path(*spiral), None, None, _mitred())


def gleScrew(contour: ArrayLike, cont_normal: Given, up: Given, startz: float, endz: float, twist: float) -> None:
    shares = _shares(twist)
    gleTwistExtrusion(
        contour, cont_normal, up, np.outer(startz + shares * (endz - startz), (0, 0, 1)), None, shares * twist
    )


def gleExtrusion(contour: ArrayLike, cont_normal: Given, up: Given, point_array: ArrayLike, color_array: Given) -> None:
    gleSuperExtrusion(contour, cont_normal, up, point_array, color_array, None)


def gleTwistExtrusion(
    contour: ArrayLike,
    cont_normal: Given,
    up: Given,
    point_array: ArrayLike,
    color_array: Given,
    twist_array: ArrayLike,
) -> None:
    angles = np.radians(arguments.array("twist_array", twist_array, (None,)))
    turns = np.array([[np.cos(angles), -np.sin(angles), 0 * angles], [np.sin(angles), np.cos(angles), 0 * angles]])
    gleSuperExtrusion(contour, cont_normal, up, point_array, color_array, turns.transpose(2, 0, 1))


def gleSuperExtrusion(
    contour: ArrayLike, cont_normal: Given, up: Given, point_array: ArrayLike, color_array: Given, xform_array: Given
) -> None:
    """xform_array: for each point, a 2x3 affine map of the contour."""
    _extrude(contour, cont_normal, up, point_array, color_array, xform_array, _settings.style)


def _tube(up: Given, path: ArrayLike, colors: Given, radii: FloatArray, style: int) -> None:
    angles = np.arange(_settings.sides) * 2 * np.pi / _settings.sides
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    _extrude(circle, circle, up, path, colors, radii[:, None, None] * np.eye(2, 3), style | TUBE_CONTOUR_CLOSED)


def _mitred() -> int:
    """Spirals always have angle joins."""
    return _settings.style & ~TUBE_JN_MASK | TUBE_JN_ANGLE


def _shares(degrees: float) -> FloatArray:
    """Even steps from 0 to 1 for so much turning, and one more beyond each end."""
    steps = int(arguments.number("the number of steps", abs(degrees) / 360 * _settings.sides, 0, MAX_POINTS)) + 1
    return np.arange(-1, steps + 2) / steps


def _spiral_path(*spiral: float | None) -> FloatArray:
    if len(spiral) != 8 or spiral[4] is not None or spiral[5] is not None:
        raise ArgumentError("a spiral takes 8 values, and softcg supports only None for startXform and dXformdTheta")
    radius, widening, z, rise, start, sweep = arguments.array("the spiral", spiral[:4] + spiral[6:], (6,))
    turns = _shares(sweep) * sweep / 360
    around = (radius + widening * turns) * np.exp(1j * np.radians(start + 360 * turns))
    return np.column_stack([around.real, around.imag, z + rise * turns])


def _extrude(
    contour: ArrayLike, normals: Given, up: Given, points: ArrayLike, colors: Given, maps: Given, style: int
) -> None:
    outline, path = arguments.array("contour", contour, (None, 2)), arguments.array("point_array", points, (None, 3))
    count = len(path)
    primitives.check_cell_count(count * len(outline))
    moves = (
        np.tile(np.eye(2, 3), (count, 1, 1)) if maps is None else arguments.array("xform_array", maps, (count, 2, 3))
    )
    is_new = np.append(True, np.diff(path, axis=0).any(axis=1))[:count]
    if is_new.sum() < 4 or len(outline) < 2:
        raise ArgumentError("an extrusion needs 2 points of contour, and a path of 4 different points")
    path, moves = path[is_new], moves[is_new]
    ends = np.arange(1, len(path) - 2)[:, None] + (0, 1)  # of each piece that is drawn
    along = _unit(np.diff(path, axis=0))
    mitres = _unit(along[:-1] + along[1:])
    axes, along = _axes(along, mitres, up)[1:-1, None], along[1:-1, None]

    # (pieces, 2 ends, contour points, 3), each slid along its piece as far as the plane that halves the corner.
    cuts = mitres[ends - 1] if style & TUBE_JN_MASK == TUBE_JN_ANGLE else along.repeat(2, axis=1)
    offsets = (np.insert(outline, 2, 1, axis=1) @ moves[ends].swapaxes(-1, -2)) @ axes
    slides = dots(offsets, cuts[:, :, None]) / np.maximum(dots(along, cuts), 1e-6)[..., None]
    rings = path[ends][:, :, None] + offsets - slides[..., None] * along[:, :, None]

    sides = np.column_stack([np.arange(len(outline)), np.roll(np.arange(len(outline)), -1)])
    sides = sides if style & TUBE_CONTOUR_CLOSED else sides[:-1]
    directions = tints = None
    if normals is not None:
        given = _some_rows("cont_normal", normals, 2)
        # Normals go through the inverse transpose, and a cone's tip has none.
        inverses = np.linalg.pinv(moves[..., :2] + 1e-9 * np.eye(2))[ends]
        directions = (
            given[(sides[:, [0, 0]] if style & TUBE_NORM_FACET else sides).ravel() % len(given)] @ inverses @ axes
        )
        if style & TUBE_NORM_PATH_EDGE:  # smooth along the path too
            directions -= dots(directions, cuts[:, :, None])[..., None] * cuts[:, :, None]
        directions = _unit(directions)
    if colors is not None:
        tints = _some_rows("color_array", colors, 3, 4).take(np.flatnonzero(is_new), 0, mode="clip")
        tints = tints[ends][:, :, None].repeat(sides.size, axis=2)
    grid = primitives.numbered(len(ends), 2, len(sides), 2).swapaxes(1, 2)
    draw_tokens(
        IndexedPrimitives(primitives.cells(grid, _CELL), rings[:, :, sides.ravel()], directions, None, tints).tokens()
    )

    if style & TUBE_JN_CAP and len(outline) > 2:
        every = range(len(ends))
        is_raw = style & TUBE_JN_MASK == TUBE_JN_RAW
        for piece, end in [(piece, end) for piece in every for end in (0, 1)] if is_raw else [(0, 0), (-1, 1)]:
            _cap(rings[piece, end], cuts[piece, end] * (2 * end - 1), None if tints is None else tints[piece, end, 0])


def _some_rows(name: str, values: ArrayLike, *widths: int) -> FloatArray:
    rows = arguments.array(name, values, *((None, width) for width in widths))
    if not len(rows):
        raise ArgumentError(f"{name} is empty: pass None for none")
    return rows


def _axes(along: FloatArray, mitres: FloatArray, up: Given) -> FloatArray:
    """(pieces, 2, 3): the contour's x and y. Mirroring y in each mitre carries it round the corner with no twist."""
    y = np.array([0.0, 1, 0]) if up is None else arguments.array("up", up, (3,))
    if not np.cross(y, along[0]).any():
        y = np.array([1.0, 1, 1]) if np.ptp(along[0]) else np.array([0.0, 1, 0])
    ups = [_unit(y - (y @ along[0]) * along[0])]
    for mitre in mitres:
        ups.append(ups[-1] - 2 * (ups[-1] @ mitre) * mitre)
    return np.stack([np.cross(along, ups), ups], axis=1)


def _cap(ring: FloatArray, normal: FloatArray, tint: FloatArray | None) -> None:
    corners = triangulate(ring, np.arange(len(ring)), np.array([len(ring)])).astype(np.intp)
    if np.cross(ring, np.roll(ring, -1, axis=0)).sum(axis=0) @ normal < 0:
        corners = corners[:, ::-1]
    tints = None if tint is None else np.tile(tint, (len(ring), 1))
    draw_tokens(IndexedPrimitives(corners, ring, np.tile(normal, (len(ring), 1)), None, tints).tokens())


def _unit(vectors: FloatArray) -> FloatArray:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300))
