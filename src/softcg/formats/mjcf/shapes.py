"""The meshes of MuJoCo's geoms, with the vertices of its classic renderer, since that lights only vertices.

A `model` is an `MjModel`, or anything with the same arrays. Where a geom has no texture coordinates of its own, its
uvs are (x, y).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.geometry.mesh import Mesh
from softcg.geometry.portable import sin_cos_each

PLANE, HFIELD, SPHERE, CAPSULE, ELLIPSOID, CYLINDER, BOX, MESH, SDF = range(9)  # mjtGeom

MOST_PLANE_CELLS = 200  # along a side
SMOOTH_COSINE = 0.8  # a corner whose normal is further than this from its face's takes the face's

Array = NDArray[Any]


def grid(points: Array, normals: Any, uvs: Array, colors: Array | None = None) -> Mesh:
    """Quads between (rows, columns) of points. Seen from the front, columns run to the right and rows upward."""
    rows, columns = points.shape[:2]
    index = np.arange(rows * columns).reshape(rows, columns)
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    faces, flat = np.stack([a, b, d, b, c, d], axis=-1).reshape(-1, 3), points.reshape(-1, 3)
    first, second, third = flat[faces.T]
    has_area = (first != second).any(axis=1) & (second != third).any(axis=1) & (first != third).any(axis=1)
    normals = np.broadcast_to(normals, points.shape).reshape(-1, 3)
    return Mesh(flat, faces[has_area], normals, uvs.reshape(-1, 2), None if colors is None else colors.reshape(-1, 4))


def joined(meshes: list[Mesh]) -> Mesh:
    starts = np.cumsum([0] + [len(each.vertices) for each in meshes])
    faces = np.concatenate([each.faces + start for each, start in zip(meshes, starts, strict=False)])
    vertices, normals, uvs = (
        np.concatenate([getattr(each, name) for each in meshes]) for name in ("vertices", "normals", "uvs")
    )
    return Mesh(vertices, faces, normals, uvs)


def _revolved(slices: int, radius: Any, z: Any, outward: Any, upward: Any, v: Any) -> tuple[Array, Array, Array]:
    """The points, normals and uvs of a profile that is turned about Z. Each argument has a value for each row."""
    u = np.arange(slices + 1) / slices
    sine, cosine = sin_cos_each(u % 1 * 360)
    radius, z, outward, upward, v = (each[:, None] for each in np.broadcast_arrays(radius, z, outward, upward, v))

    def stacked(*parts: Any) -> Array:
        return np.stack(np.broadcast_arrays(*parts), axis=-1)

    return stacked(radius * cosine, radius * sine, z), stacked(outward * cosine, outward * sine, upward), stacked(u, v)


def sphere(slices: int, stacks: int, latitudes: tuple[int, int] = (-90, 90), lift: int = 0) -> Mesh:
    steps = np.linspace(0, 1, max(2, stacks * (latitudes[1] - latitudes[0]) // 180) + 1)
    sine, cosine = sin_cos_each(latitudes[0] + steps * (latitudes[1] - latitudes[0]))
    return grid(*_revolved(slices, cosine, sine + lift, cosine, sine, 1 - steps))


def tube(slices: int, stacks: int) -> Mesh:
    steps = np.linspace(0, 1, stacks + 1)
    return grid(*_revolved(slices, 1.0, 2 * steps - 1, 1.0, 0.0, 1 - steps))


def _disc(slices: int, rings: int, z: int, facing: int) -> Mesh:
    points, normals, _ = _revolved(slices, np.linspace(0, 1, rings + 1)[::-facing], z, 0.0, facing, 0.0)
    return grid(points, normals, points[..., :2] / 2 + 0.5)


def cylinder(slices: int, stacks: int) -> Mesh:
    rings = max(stacks // 2, 1)
    return joined([_disc(slices, rings, -1, -1), tube(slices, stacks), _disc(slices, rings, 1, 1)])


def cone(slices: int, stacks: int) -> Mesh:
    steps = np.linspace(0, 1, stacks + 1)
    side = grid(*_revolved(slices, 1 - steps, steps, 1.0, 1.0, 1 - steps))
    return joined([side, _disc(slices, max(stacks // 2, 1), 0, -1)])


def box(quads: int) -> Mesh:
    sides, steps = [], np.linspace(-1, 1, quads + 1)
    for normal, across, up in ((2, 0, 1), (0, 1, 2), (1, 0, 2)):
        for sign in (1, -1):
            points = np.full((quads + 1, quads + 1, 3), float(sign))
            points[..., across], points[..., up] = np.meshgrid(steps * (-sign if normal == 1 else sign), steps)
            sides.append(grid(points, np.eye(3)[normal] * sign, points[..., [across, up]] * (0.5, -0.5) + 0.5))
    return joined(sides)


def haze(slices: int, share: float) -> Mesh:
    """A funnel that is opaque where it meets the horizon, and clear at both rims."""
    heights = np.array([0, share / (1 + share), 1])
    points, normals, uvs = _revolved(slices, 1 - share * (1 - heights), heights, 0.0, 1.0, 0.0)
    colors = np.ones((3, slices + 1, 4))
    colors[[0, 2], :, 3] = 0
    return grid(points, normals, uvs, colors)


def rectangle(x: Array, y: Array, u: Array, v: Array) -> Mesh:
    points = np.stack(np.broadcast_arrays(x, y[:, None], 0.0), axis=-1)
    return grid(points, (0, 0, 1), np.stack(np.broadcast_arrays(u, v[:, None]), axis=-1))


def plane(model: Any, geom: int, far: float, is_coarse: bool = False) -> Mesh:
    """A side of no given size reaches beyond the far plane, and there a texture repeats every two units."""
    material, lines, uvs = model.geom_matid[geom], [], []
    for axis, sign in enumerate((1, -1)):
        half, spacing = model.geom_size[geom, axis], 2 * model.geom_size[geom, 2]
        if half > 0:
            step = max(spacing, 2 * half / (MOST_PLANE_CELLS - 2))
            inner = np.arange(-int(half / step), int(half / step) + 1) * step
            lines.append(np.array([-half, *inner[abs(inner) < half * (1 - 1e-9)], half]))
            uvs.append(lines[-1] * sign / (2 * half) + 0.5)
        else:  # MuJoCo moves it with the camera, by whole repeats
            repeat = float(model.mat_texrepeat[material, axis]) if material >= 0 else 0.0
            half = 1.05 * far + (2 / repeat if repeat > 0 else 2.1 * far / (MOST_PLANE_CELLS - 2))
            lines.append(np.linspace(-half, half, MOST_PLANE_CELLS + 1))
            uvs.append(lines[-1] * sign / 2)
    return rectangle(*(each[[0, -1]] if is_coarse else each for each in (*lines, *uvs)))


def height_field(model: Any, index: int) -> Mesh:
    (half_x, half_y, height, base), start = model.hfield_size[index], model.hfield_adr[index]
    rows, columns = model.hfield_nrow[index], model.hfield_ncol[index]
    x, y = np.meshgrid(np.linspace(-half_x, half_x, columns), np.linspace(-half_y, half_y, rows))
    top = np.dstack([x, y, model.hfield_data[start : start + rows * columns].reshape(rows, columns) * height])
    rim = np.concatenate([top[0, :-1], top[:-1, -1], top[-1, :0:-1], top[::-1, 0]])
    floor = np.array([[(sign * half_x, side * half_y, -base) for sign in (1, -1)] for side in (-1, 1)])
    walls = np.stack([rim * (1, 1, 0) - (0, 0, base), rim])
    # The top's diagonals run the other way from those of `grid`.
    sheets = [grid(each, (0, 0, 1), each[..., :2]) for each in (top[::-1].swapaxes(0, 1), walls, floor)]
    corners = np.concatenate([each.vertices[each.faces] for each in sheets])
    return _faceted(corners, _face_normals(corners))


def mesh(model: Any, index: int) -> Mesh:
    faces = slice(model.mesh_faceadr[index], model.mesh_faceadr[index] + model.mesh_facenum[index])
    vertex = model.mesh_face[faces] + model.mesh_vertadr[index]
    normal = model.mesh_facenormal[faces] + model.mesh_normaladr[index]
    flat = _face_normals(model.mesh_vert[vertex].astype(np.float64))
    is_smooth = (model.mesh_normal[normal] * flat[:, None]).sum(axis=-1) >= SMOOTH_COSINE
    normal = np.where(is_smooth, normal, ~np.arange(len(vertex))[:, None])
    has_uvs = model.mesh_texcoordadr[index] >= 0
    uv = model.mesh_facetexcoord[faces] + model.mesh_texcoordadr[index] if has_uvs else vertex
    # Corners that agree in all three become one vertex.
    keys = np.stack([vertex, normal, uv], axis=-1).reshape(-1, 3)
    order = np.lexsort(keys.T[::-1])
    is_new = np.append(True, np.diff(keys[order], axis=0).any(axis=1))
    corners = np.empty(len(keys), np.int32)
    corners[order] = np.cumsum(is_new) - 1
    vertex, normal, uv = keys[order[is_new]].T
    normals = np.where(normal[:, None] >= 0, model.mesh_normal[np.maximum(normal, 0)], flat[~np.minimum(normal, -1)])
    uvs = model.mesh_texcoord[uv] if has_uvs else model.mesh_vert[vertex, :2]
    return Mesh(model.mesh_vert[vertex], corners.reshape(-1, 3), normals, uvs)


def convex_hull(model: Any, index: int) -> Mesh:
    """The graph's layout is in MuJoCo's manual, under "Convex hulls"."""
    graph = model.mesh_graph[model.mesh_graphadr[index] :]
    vertices, faces = graph[:2]
    start = 2 + 3 * vertices + 3 * faces
    corners = model.mesh_vert[graph[start : start + 3 * faces] + model.mesh_vertadr[index]].reshape(-1, 3, 3)
    return _faceted(corners, _face_normals(corners.astype(np.float64)))


def skin(model: Any, index: int) -> Mesh:
    """In its bind pose."""
    start, count, first_uv = model.skin_vertadr[index], model.skin_vertnum[index], model.skin_texcoordadr[index]
    vertices = model.skin_vert[start : start + count]
    faces = model.skin_face[model.skin_faceadr[index] :][: model.skin_facenum[index]]
    return Mesh(vertices, faces, uvs=model.skin_texcoord[first_uv:][:count] if first_uv >= 0 else vertices[:, :2])


def _face_normals(corners: Array) -> Array:
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    return np.asarray(normals / np.maximum(np.sqrt((normals * normals).sum(axis=1, keepdims=True)), 1e-300))


def _faceted(corners: Array, normals: Array) -> Mesh:
    vertices = corners.reshape(-1, 3)
    return Mesh(vertices, np.arange(len(vertices)).reshape(-1, 3), normals.repeat(3, axis=0), vertices[:, :2])


def texture_pixels(model: Any, index: int) -> Array:
    """(rows, columns, channels), with no copy. A cube's six faces lie one below the other, unless they are alike."""
    shape = model.tex_height[index], model.tex_width[index], model.tex_nchannel[index]
    return np.asarray(model.tex_data[model.tex_adr[index] :][: shape[0] * shape[1] * shape[2]].reshape(shape))
