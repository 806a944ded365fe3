"""GLUT's round shapes, teapot and polyhedra, with their vertices where freeglut has them.

Their triangles come in the same order too, which shows when they are blended, or drawn with no depth test.
"""

import itertools
import math
from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np
from numpy.typing import ArrayLike

from softcg import arguments
from softcg.geometry.rows import dots
from softcg.geometry.vectors import FloatArray
from softcg.gl.utility import primitives
from softcg.gl.utility.primitives import Cell, IndexedPrimitives, draw_tokens
from softcg.modeling.teapots import HEIGHT, teapot

Profile = tuple[FloatArray, FloatArray]  # points and normals, as (distance from the axis, z)

# A cell of a triangle strip.
_FIRST_ROW_FIRST = (("00", "10", "01"), ("01", "10", "11"))
_SECOND_ROW_FIRST = (("10", "00", "11"), ("11", "00", "01"))
_TEAPOT_CELL = (("00", "10", "11"), ("00", "11", "01"))  # clockwise from outside, as GLUT's teapot has always been
_PATCHES_TURNED_ROUND = [13, 15, 17, 19, 28, 29, 30, 31]  # far halves of the handle and the spout, and the bottom


def glutSolidSphere(radius: float, slices: int, stacks: int) -> None:
    _draw(_sphere, True, (radius,), slices, stacks)


def glutWireSphere(radius: float, slices: int, stacks: int) -> None:
    _draw(_sphere, False, (radius,), slices, stacks)


def glutSolidCone(base: float, height: float, slices: int, stacks: int) -> None:
    _draw(_cone, True, (base, 0, height), slices, stacks)


def glutWireCone(base: float, height: float, slices: int, stacks: int) -> None:
    _draw(_cone, False, (base, 0, height), slices, stacks)


def glutSolidCylinder(radius: float, height: float, slices: int, stacks: int) -> None:
    _draw(_cone, True, (radius, radius, height), slices, stacks)


def glutWireCylinder(radius: float, height: float, slices: int, stacks: int) -> None:
    _draw(_cone, False, (radius, radius, height), slices, stacks)


def glutSolidTorus(innerRadius: float, outerRadius: float, sides: int, rings: int) -> None:
    _draw(_torus, True, (innerRadius, outerRadius), rings, sides)


def glutWireTorus(innerRadius: float, outerRadius: float, sides: int, rings: int) -> None:
    _draw(_torus, False, (innerRadius, outerRadius), rings, sides)


def glutSolidTeapot(size: float) -> None:
    draw_tokens(_sized_teapot(True, size))


def glutWireTeapot(size: float) -> None:
    draw_tokens(_sized_teapot(False, size))


def _draw(build: Callable[..., bytes], solid: bool, sizes: tuple[float, ...], around: int, along: int) -> None:
    arguments.integer("the number of slices or rings", around, 1)
    arguments.integer("the number of stacks or sides", along, 1)
    primitives.draw_shape(around * along, build, solid, *sizes, around, along)


def _sphere(solid: bool, radius: float, slices: int, stacks: int) -> bytes:
    unit = primitives.meridian(stacks)
    return _turned(solid, slices, _SECOND_ROW_FIRST, (unit * radius, unit))


def _cone(solid: bool, base: float, top: float, height: float, slices: int, stacks: int) -> bytes:
    side = primitives.cone_side(base, top, height, stacks)
    floor = np.array([(0, 0), (base, 0)]), np.tile((0.0, -1.0), (2, 1))
    lid = np.array([(top, height), (0, height)]), np.tile((0.0, 1.0), (2, 1))
    return _turned(solid, slices, _FIRST_ROW_FIRST, *([floor, side, lid] if solid else [side]))


def _torus(solid: bool, tube: float, radius: float, rings: int, sides: int) -> bytes:
    angles = np.linspace(0, -2 * np.pi, sides + 1)
    unit = np.round(np.column_stack([np.cos(angles), np.sin(angles)]), 14)
    return _turned(solid, rings, _FIRST_ROW_FIRST, (unit * tube + (radius, 0), unit), direction=1)


def _turned(solid: bool, slices: int, cell: Cell, *profiles: Profile, direction: int = -1) -> bytes:
    points, normals = (np.concatenate(part) for part in zip(*profiles, strict=True))
    angles = np.linspace(0, direction * 2 * np.pi, slices + 1)
    grid = primitives.numbered(len(points), slices + 1)
    if solid:
        parts = np.split(grid, np.cumsum([len(profile) for profile, _ in profiles])[:-1])
        corners = np.concatenate([primitives.cells(part, cell) for part in parts])
    else:
        has_ring = points[:, 0] != 0
        has_ring[-1] &= (points[0] != points[-1]).any()
        corners = primitives.segments(grid.T[:-1], grid[has_ring])
    return IndexedPrimitives(
        corners, primitives.revolved(points, angles), primitives.revolved(normals, angles)
    ).tokens()


@lru_cache(maxsize=16)
def _sized_teapot(solid: bool, size: float) -> bytes:
    return _teapot(solid).scaled(size).tokens()


@cache
def _teapot(solid: bool) -> IndexedPrimitives:
    """Half the published size, and centred in height. Each patch has the whole texture."""
    steps = np.linspace(0, 1, 8 if solid else 10)
    s, t = np.meshgrid(steps, steps, indexing="ij")
    positions, normals = [], []
    for index, patch in enumerate(teapot(HEIGHT / 2)):
        u, v = (t, s) if index in _PATCHES_TURNED_ROUND else (1 - t, 1 - s)
        positions.append(patch(u, v) - (0, HEIGHT / 4, 0))
        normals.append(patch.normal(u, v))
    grids = primitives.numbered(len(positions), *s.shape)
    corners = primitives.cells(grids, _TEAPOT_CELL) if solid else primitives.segments(grids, grids.swapaxes(1, 2))
    uvs = np.tile(np.stack([s, t], axis=-1), (len(positions), 1, 1, 1))
    return IndexedPrimitives(corners, np.array(positions), np.array(normals), uvs if solid else None)


# GLUT's flat-faced shapes. Each is given by its vertices, and its faces are those of their convex hull.

GOLDEN = (1 + math.sqrt(5)) / 2
MAX_SPONGE_LEVELS = 9


def _mirrored(*points: tuple[float, float, float]) -> FloatArray:
    return np.unique(np.array(points)[:, None].repeat(8, 1) * list(itertools.product((1, -1), repeat=3)), axis=0)


def _around_x(x: float, count: int) -> FloatArray:
    """The pole at +x, and a ring of points on the unit sphere that starts towards +y."""
    angles, radius = np.arange(count) * 2 * np.pi / count, math.sqrt(1 - x * x)
    return np.array([(1, 0, 0), *((x, radius * math.cos(angle), radius * math.sin(angle)) for angle in angles)])


_HALF = math.sqrt(0.5)
VERTICES = {
    "Cube": _mirrored((0.5, 0.5, 0.5)),
    "Tetrahedron": _around_x(-1 / 3, 3),
    "Octahedron": _mirrored((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "Dodecahedron": _mirrored((1, 1, 1), (0, GOLDEN, 1 / GOLDEN), (1 / GOLDEN, 0, GOLDEN), (GOLDEN, 1 / GOLDEN, 0)),
    "Icosahedron": np.concatenate([sign * _around_x(1 / math.sqrt(5), 5) for sign in (1, -1)]),
    "RhombicDodecahedron": _mirrored((0, 0, 1), (_HALF, 0, 0.5), (0, _HALF, 0.5), (_HALF, _HALF, 0)),
}


def glutSolidCube(size: float) -> None:
    draw_tokens(_sized("Cube", True, size))


def glutWireCube(size: float) -> None:
    draw_tokens(_sized("Cube", False, size))


def glutSolidSierpinskiSponge(num_levels: int, offset: ArrayLike, scale: float) -> None:
    _draw_sponge(True, num_levels, offset, scale)


def glutWireSierpinskiSponge(num_levels: int, offset: ArrayLike, scale: float) -> None:
    _draw_sponge(False, num_levels, offset, scale)


def _define(name: str, solid: bool) -> None:
    def draw() -> None:
        draw_tokens(_sized(name, solid, 1))

    draw.__name__ = draw.__qualname__ = f"glut{'Solid' if solid else 'Wire'}{name}"
    globals()[draw.__name__] = draw


for _name, _solid in itertools.product(VERTICES.keys() - {"Cube"}, (True, False)):
    _define(_name, _solid)


@lru_cache(maxsize=256)
def _sized(name: str, solid: bool, size: float) -> bytes:
    return polyhedron(name, solid).scaled(size).tokens()


@cache
def polyhedron(name: str, solid: bool) -> IndexedPrimitives:
    faces, normals = _hull(np.unique(VERTICES[name].reshape(-1, 3) + 0.0, axis=0))
    grid, size = primitives.numbered(*faces.shape[:2]), faces.shape[1]
    if solid:
        corners = grid[:, [(0, corner, corner + 1) for corner in range(1, size - 1)]].reshape(-1, 3)
    else:
        corners = primitives.segments(grid[:, [*range(size), 0]])
    return IndexedPrimitives(corners, faces.reshape(-1, 3), normals.repeat(size, axis=0))


def _hull(points: FloatArray) -> tuple[FloatArray, FloatArray]:
    """(faces, corners, 3), counter-clockwise from outside, and the faces' normals. The origin is inside."""
    a, b, c = points[list(itertools.combinations(range(len(points)), 3))].swapaxes(0, 1)
    normals = np.cross(b - a, c - a)
    normals /= np.copysign(np.linalg.norm(normals, axis=1), dots(normals, a))[:, None]
    heights = normals @ points.T - dots(normals, a)[:, None]
    is_on_face, outermost = heights > -1e-9, np.flatnonzero(heights.max(axis=1) < 1e-9)
    chosen = outermost[np.unique(is_on_face[outermost], axis=0, return_index=True)[1]]
    faces = []
    for normal, is_on in zip(normals[chosen], is_on_face[chosen], strict=True):
        spokes = points[is_on] - points[is_on].mean(axis=0)
        first = spokes[np.abs(points[is_on].sum(axis=1)).argmax()]
        angles = (np.arctan2(spokes @ np.cross(normal, first), spokes @ first) + 1e-9) % (2 * np.pi)
        faces.append(points[is_on][angles.argsort()])
    return np.array(faces), normals[chosen]


def _draw_sponge(solid: bool, levels: int, offset: ArrayLike, scale: float) -> None:
    centres = arguments.array("offset", offset, (3,))[None]
    for _ in range(arguments.integer("num_levels", levels, 0, MAX_SPONGE_LEVELS)):
        scale /= 2
        centres = (centres[:, None] + scale * VERTICES["Tetrahedron"]).reshape(-1, 3)
    one = polyhedron("Tetrahedron", solid)
    corners = one.corners + len(one.positions) * np.arange(len(centres))[:, None, None]
    normals = np.tile(np.asarray(one.normals), (len(centres), 1))
    draw_tokens(IndexedPrimitives(np.concatenate(corners), centres[:, None] + scale * one.positions, normals).tokens())
