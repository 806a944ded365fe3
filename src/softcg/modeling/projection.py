"""Texture coordinates from a plane, a cylinder or a sphere that is placed around a mesh.

The projector's own space is that of the default `plane()`, `cylinder()` and `sphere()`: one unit across, centred on
the origin and standing along +Y, with the seam at the back. The texture lies as it does on those.
"""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.geometry.mesh import Mesh, bounds_of
from softcg.geometry.portable import transform_directions, transform_points
from softcg.geometry.primitives import Axis
from softcg.geometry.seams import split_vertices
from softcg.geometry.shape import Shape, as_mesh
from softcg.geometry.triangulate import Indices
from softcg.geometry.upright import model_from_upright
from softcg.geometry.vectors import FloatArray, as_vector
from softcg.keywords import suggests_keywords
from softcg.modeling.poles import cut_at_axis, on_axis, rebuilt

Projection = Literal["planar", "cylindrical", "spherical"]
DEFAULT_AXES = {"planar": "z", "cylindrical": "y", "spherical": "y"}


@suggests_keywords
def project_uvs(
    mesh: Mesh | Shape,
    projection: Projection,
    *,
    axis: Axis | None = None,
    center: ArrayLike | None = None,
    model_from_projector: ArrayLike | None = None,
    caps: bool = False,
) -> Mesh:
    """The mesh with new `uvs`. Vertices and faces keep their numbers; any that seams and poles need follow them.

    axis: what a plane faces along (by default "z"), or what a cylinder or a sphere stands along (by default "y").
    center: the projector's. By default it is the middle of the mesh's bounds. The size is fitted to the mesh.
    model_from_projector: a 4x4 matrix that places the projector, instead of `axis`, `center` and the fitting.
    caps: for a cylinder, faces that look more along the axis than across it are projected from its ends.

    A face that crosses the seam runs on past u = 1, so the texture must repeat, as it does by default.
    """
    source = as_mesh("mesh", mesh)
    arguments.choice("projection", projection, DEFAULT_AXES)
    if arguments.flag("caps", caps) and projection != "cylindrical":
        raise ArgumentError(f'caps is only for the "cylindrical" projection, not {projection!r}')
    if source.is_empty:
        raise ArgumentError("mesh is empty, so there is nothing to project a texture onto")
    if model_from_projector is None:
        points = _fitted(source, projection, DEFAULT_AXES[projection] if axis is None else axis, center)
    elif axis is None and center is None:
        points = transform_points(_inverse(model_from_projector), source.vertices)
    else:
        raise ArgumentError("give model_from_projector, or axis and center, but not both")
    points[~np.isfinite(points)] = 0  # such vertices are not drawn

    if projection == "planar":
        return _with_uvs(source, [points[each][..., ::2] + 0.5 for each in _elements(source)])
    facing = _cap_facing(points, source.faces) * caps
    source, points = cut_at_axis(source, points, facing == 0)
    uvs = [_wrapped(points, each, projection) for each in _elements(source)]
    lids = np.flatnonzero(facing)
    uvs[0][lids] = points[source.faces[lids]][..., ::2]
    uvs[0][lids, :, 0] *= facing[lids, None]  # seen from below, right is the other way
    uvs[0][lids] += 0.5
    return _with_uvs(source, uvs)


def _fitted(mesh: Mesh, projection: Projection, axis: Axis, center: ArrayLike | None) -> FloatArray:
    """The vertices in the space of the smallest projector that holds them."""
    upright_from_model = model_from_upright(axis).T
    origin = mesh.drawn_vertices[0] if center is None else np.array(as_vector("center", center))
    points, drawn = (
        transform_directions(upright_from_model, each - origin) for each in (mesh.vertices, mesh.drawn_vertices)
    )
    if center is None:
        middle = bounds_of(drawn).mean(axis=0)
        points, drawn = points - middle, drawn - middle
    reach = np.abs(bounds_of(drawn)).max(axis=0)
    if projection == "cylindrical":
        reach[::2] = np.hypot(drawn[:, 0], drawn[:, 2]).max()
    elif projection == "spherical":
        reach[:] = reach.max()
    # Across a flat mesh there is only rounding error, which must not be stretched over the texture.
    reach[reach <= 1e-12 * reach.max()] = reach.max() or 1
    fitted: FloatArray = points / (2 * reach)
    return fitted


def _inverse(model_from_projector: ArrayLike) -> FloatArray:
    try:
        return np.linalg.inv(arguments.array("model_from_projector", model_from_projector, (4, 4)))
    except np.linalg.LinAlgError:
        raise ArgumentError("model_from_projector must have an inverse, so no scale in it may be 0") from None


def _cap_facing(points: FloatArray, faces: Indices) -> NDArray[np.intp]:
    """For each face: 1 if it belongs to the upper cap, -1 to the lower, and 0 to the side."""
    a, b, c = points[faces.T]
    x, y, z = np.cross(b - a, c - a).T
    facing: NDArray[np.intp] = np.where(y > 0, 1, -1) * (y * y > x * x + z * z)
    return facing


def _wrapped(points: FloatArray, elements: Indices, projection: Projection) -> FloatArray:
    """(elements, corners, 2) coordinates around the Y axis, in which no element goes the long way round."""
    x, y, z = points.T
    v = 0.5 - y if projection == "cylindrical" else np.arctan2(np.hypot(x, z), y) / np.pi
    u = (0.5 + np.arctan2(x, z) / (2 * np.pi))[elements]
    is_pole = on_axis(points)[elements]

    leader = np.take_along_axis(u, is_pole.argmin(axis=1)[:, None], axis=1)
    turns = np.rint(leader - u)
    # The slack keeps a corner that is on the seam, but for rounding, from taking its face to the next repeat.
    lowest = np.where(is_pole, leader, u + turns).min(axis=1, keepdims=True)
    u += turns - np.floor(lowest + 1e-9)

    # A pole has every longitude, so each face gives it the mean of its other corners.
    others = (~is_pole).sum(axis=1, keepdims=True).clip(1)
    u = np.where(is_pole, (u * ~is_pole).sum(axis=1, keepdims=True) / others, u)
    return np.stack([u.clip(0), v[elements]], axis=-1)


def _elements(mesh: Mesh) -> list[Indices]:
    return [mesh.faces, mesh.lines, mesh.points[:, None]]


def _with_uvs(mesh: Mesh, uvs: list[FloatArray]) -> Mesh:
    """From coordinates for each corner of the `_elements`. Tangents go, because they followed the old ones."""
    corner_uvs = np.concatenate([each.reshape(-1, 2) for each in uvs], dtype=np.float32)
    old_corners = np.concatenate([each.ravel() for each in _elements(mesh)])
    corners, originals = split_vertices(old_corners, corner_uvs.view(np.int64).ravel(), len(mesh.vertices))
    vertex_uvs = np.zeros((len(originals), 2))
    vertex_uvs[corners] = corner_uvs
    faces, lines, points = np.split(corners, np.cumsum([mesh.faces.size, mesh.lines.size]))

    def copied(values: NDArray[Any]) -> NDArray[Any]:
        return values[originals]

    return rebuilt(mesh, copied, faces=faces.reshape(-1, 3), lines=lines.reshape(-1, 2), points=points, uvs=vertex_uvs)
