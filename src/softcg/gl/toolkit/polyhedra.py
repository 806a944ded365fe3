"""GLUT's flat-faced shapes. Each is given by its vertices, and its faces are those of their convex hull."""

import itertools
import math
from functools import cache, lru_cache

import numpy as np
from numpy.typing import ArrayLike

from softcg import arguments
from softcg.geometry.vectors import FloatArray
from softcg.gl.utility import figures
from softcg.gl.utility.figures import Figure, draw_tokens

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
def polyhedron(name: str, solid: bool) -> Figure:
    faces, normals = _hull(np.unique(VERTICES[name].reshape(-1, 3) + 0.0, axis=0))
    grid, size = figures.numbered(*faces.shape[:2]), faces.shape[1]
    if solid:
        corners = grid[:, [(0, corner, corner + 1) for corner in range(1, size - 1)]].reshape(-1, 3)
    else:
        corners = figures.segments(grid[:, [*range(size), 0]])
    return Figure(corners, faces.reshape(-1, 3), normals.repeat(size, axis=0))


def _hull(points: FloatArray) -> tuple[FloatArray, FloatArray]:
    """(faces, corners, 3), counter-clockwise from outside, and the faces' normals. The origin is inside."""
    a, b, c = points[list(itertools.combinations(range(len(points)), 3))].swapaxes(0, 1)
    normals = np.cross(b - a, c - a)
    normals /= np.copysign(np.linalg.norm(normals, axis=1), np.vecdot(normals, a))[:, None]
    heights = normals @ points.T - np.vecdot(normals, a)[:, None]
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
    draw_tokens(Figure(np.concatenate(corners), centres[:, None] + scale * one.positions, normals).tokens())
