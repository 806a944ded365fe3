"""Simple shapes, centred on the origin, with exact normals and texture coordinates.

Each is built standing along +Y and facing +Z, and then turned to its `axis`: "x", "y", "z" or a vector.
Copies of a vertex, at a seam, a rim or a pole, have the same bits, so welding them closes the surface.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.geometry.mesh import Mesh
from softcg.geometry.portable import sin_cos_each, transform_directions, transform_points
from softcg.geometry.upright import model_from_upright
from softcg.geometry.vectors import AXES, FloatArray
from softcg.keywords import suggests_keywords

Axis = str | ArrayLike

# The outline of a circle with this many sides strays from it by 0.12% of the radius.
SEGMENTS = 64
MAX_SEGMENTS = 4096

# For each side of a box: its normal, and the direction that is up in its image.
_BOX_NORMALS = np.array([(1, 0, 0), (-1, 0, 0), (0, 0, -1), (0, 0, 1), (0, 1, 0), (0, -1, 0)])
_BOX_UPS = np.array([(0, 1, 0)] * 4 + [(0, 0, -1)] * 2)


class _Surface(NamedTuple):
    vertices: FloatArray
    faces: NDArray[np.intp]
    normals: FloatArray
    uvs: FloatArray


@suggests_keywords
def box(size: ArrayLike = 1.0, *, axis: str = "y") -> Mesh:
    """`size` is the length of its edges along X, Y and Z, or one number for a cube.

    Each side shows the whole texture. `axis` only says which way is up in those pictures.
    """
    edges = [arguments.number("size", edge, 0) for edge in lengths("size", size, 3)]
    uvs = np.array([(0, 1), (1, 1), (1, 0), (0, 0)], np.float64)
    normals, ups = _BOX_NORMALS[:, None], _BOX_UPS[:, None]
    corners = normals / 2 + (uvs[:, :1] - 0.5) * np.cross(ups, normals) + (0.5 - uvs[:, 1:]) * ups
    faces = 4 * np.arange(6)[:, None, None] + np.array([(0, 1, 2), (0, 2, 3)])
    sides = _Surface(corners.reshape(-1, 3), faces.reshape(-1, 3), _BOX_NORMALS.repeat(4, 0), np.tile(uvs, (6, 1)))
    cube = _stand(arguments.choice("axis", axis, AXES), sides)
    return cube.with_vertices(cube.vertices * edges, cube.normals)


@suggests_keywords
def plane(size: ArrayLike = 1.0, segments: int = 1, *, axis: Axis = "y") -> Mesh:
    """A rectangle that faces along `axis`, in `segments` by `segments` cells. `size` is (width, depth), or a number."""
    width, depth = (arguments.positive("size", side) for side in lengths("size", size, 2))
    count = arguments.integer("segments", segments, 1, MAX_SEGMENTS)
    u, v = np.meshgrid(*[np.arange(count + 1) / count] * 2)
    faces = np.concatenate(_cell_halves(count + 1, count + 1), axis=-1).reshape(-1, 3)
    vertices = _rows((u - 0.5) * width, 0, (v - 0.5) * depth)
    return _stand(axis, _Surface(vertices, faces, _rows(0 * u, 1, 0), _rows(u, v)))


@suggests_keywords
def sphere(radius: float = 0.5, segments: int = SEGMENTS, *, axis: Axis = "y") -> Mesh:
    """`segments` counts the sides of the equator. The texture is a map of the world, with north along `axis`."""
    radius, segments = arguments.number("radius", radius, 0), _segments(segments)
    bands = (segments + 1) // 2
    v = np.arange(bands + 1) / bands
    outward, upward = sin_cos_each(180 * v)
    return _stand(axis, _revolve(_rows(radius * outward, radius * upward, outward, upward, v), segments))


@suggests_keywords
def cylinder(radius: float = 0.5, height: float = 1.0, segments: int = SEGMENTS, *, axis: Axis = "y") -> Mesh:
    """The texture wraps once around the side, and each cap shows the circle that fits in it."""
    radius, top = arguments.number("radius", radius, 0), arguments.number("height", height, 0) / 2
    segments = _segments(segments)
    side = _revolve(np.array([(radius, top, 1, 0, 0), (radius, -top, 1, 0, 1)]), segments)
    return _stand(axis, _cap(radius, top, 1, segments), side, _cap(radius, -top, -1, segments))


@suggests_keywords
def cone(
    radius: float = 0.5, height: float = 1.0, segments: int = SEGMENTS, *, top_radius: float = 0.0, axis: Axis = "y"
) -> Mesh:
    """It points along `axis`, and the origin is half way up. A `top_radius` cuts the tip off."""
    radius, height = arguments.positive("radius", radius), arguments.positive("height", height)
    top_radius, segments = arguments.number("top_radius", top_radius, 0), _segments(segments)
    top, narrowing = height / 2, radius - top_radius
    rise, run = (each / max(height, abs(narrowing)) for each in (height, narrowing))  # so that no square overflows
    slant = math.sqrt(rise * rise + run * run)
    normal = rise / slant, run / slant
    side = _revolve(np.array([(top_radius, top, *normal, 0), (radius, -top, *normal, 1)]), segments)
    lids = [_cap(top_radius, top, 1, segments)] if top_radius else []
    return _stand(axis, *lids, side, _cap(radius, -top, -1, segments))


@suggests_keywords
def torus(radius: float = 0.375, tube_radius: float = 0.125, segments: int = SEGMENTS, *, axis: Axis = "y") -> Mesh:
    """`radius` reaches the middle of the tube. There are `segments` sides around `axis`, and half as many around
    the tube. The texture's top and bottom meet inside the ring.
    """
    radius, segments = arguments.positive("radius", radius), _segments(segments)
    tube = arguments.positive("tube_radius", tube_radius)
    if tube >= radius:
        raise ArgumentError(f"tube_radius must be less than radius ({radius:g}) to leave a hole, not {tube:g}")
    bands = max((segments + 1) // 2, 3)
    v = np.arange(bands + 1) / bands
    upward, outward = sin_cos_each(180 - 360 * v)
    return _stand(axis, _revolve(_rows(radius + tube * outward, tube * upward, outward, upward, v), segments))


@suggests_keywords
def capsule(radius: float = 0.25, height: float = 0.5, segments: int = SEGMENTS, *, axis: Axis = "y") -> Mesh:
    """A cylinder of this `height` between two half spheres, so `height + 2 * radius` long in all."""
    radius, height = arguments.positive("radius", radius), arguments.positive("height", height)
    segments = _segments(segments)
    bands = (segments + 3) // 4
    from_pole = np.arange(bands + 1) / bands
    outward, upward = sin_cos_each(90 * from_pole)
    dome = radius * math.pi / 2
    v = from_pole * dome / (2 * dome + height)  # by distance, so that the texture is stretched evenly
    upper = _rows(radius * outward, radius * upward + height / 2, outward, upward, v)
    lower = upper[::-1] * (1, -1, 1, -1, -1) + (0, 0, 0, 0, 1)
    return _stand(axis, _revolve(np.concatenate([upper, lower]), segments))


def lengths(name: str, value: ArrayLike, count: int) -> FloatArray:
    """`count` numbers, from that many or from one that stands for all."""
    return np.broadcast_to(arguments.array(name, value, (count,), ()), count)


def _segments(count: int) -> int:
    return arguments.integer("segments", count, 3, MAX_SEGMENTS)


def _revolve(profile: FloatArray, segments: int) -> _Surface:
    """What a profile sweeps out about Y. The seam is at the back, and has two columns, with u of 0 and of 1.

    profile: rows of (radius, y, outward normal, upward normal, v), running down the outside.
    """
    radius, y, outward, upward, v = profile.T[:, :, None]
    # A pole has a copy for each triangle that meets there, with the u and the normal of that triangle's middle.
    is_pole = (radius == 0) & radius.any()
    u = (np.arange(segments + 1) + 0.5 * is_pole) / segments
    sine, cosine = sin_cos_each(360 * u)
    x, z = -sine, -cosine

    lower_left, upper_right = _cell_halves(*u.shape)
    upper_right[is_pole[1:, 0], :, 1] -= 1
    # A pole would make one half of each of its cells a line, so those are left out.
    faces = np.concatenate([lower_left[~is_pole[1:, 0]], upper_right[~is_pole[:-1, 0]]]).reshape(-1, 3)
    used = (u <= 1).ravel()  # which leaves out the spare copy of a pole
    return _Surface(
        _rows(radius * x, y, radius * z)[used],
        (np.cumsum(used) - 1)[faces],
        _rows(outward * x, upward, outward * z)[used],
        _rows(u, v)[used],
    )


def _cap(radius: float, y: float, facing: int, segments: int) -> _Surface:
    """A disc that faces up (1) or down (-1), and shows the circle that fits in the texture."""
    disc = _revolve(np.array([(0, 0, 0, facing, 0), (1, 0, 0, facing, 0)][::facing], np.float64), segments)
    x, _, z = disc.vertices.T
    return disc._replace(vertices=_rows(radius * x, y, radius * z), uvs=_rows(1 + facing * x, 1 + z) / 2)


def _cell_halves(rows: int, columns: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The lower left and the upper right triangle of each cell in a lattice of vertices, row 0 on top."""
    first = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1, None]
    return first + np.array([0, columns, columns + 1]), first + np.array([0, columns + 1, 1])


def _rows(*columns: FloatArray | float) -> FloatArray:
    return np.stack(np.broadcast_arrays(*columns), axis=-1).reshape(-1, len(columns))


def _stand(axis: Axis, *surfaces: _Surface) -> Mesh:
    """One mesh of the upright surfaces, turned to `axis`."""
    turn = model_from_upright(axis)
    starts = np.cumsum([0, *(len(each.vertices) for each in surfaces)])
    numbered = [each._replace(faces=each.faces + start) for each, start in zip(surfaces, starts, strict=False)]
    vertices, faces, normals, uvs = map(np.concatenate, zip(*numbered, strict=True))
    return Mesh(transform_points(turn, vertices), faces, transform_directions(turn, normals), uvs)
