"""A posed scene as a soup of triangles and segments in world space, and arithmetic on arrays of them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.errors import ArgumentError, warn
from softcg.geometry.mesh import Mesh, bounds_of
from softcg.geometry.portable import transform_points
from softcg.geometry.rows import norms, unit_rows
from softcg.geometry.vectors import FloatArray
from softcg.scene.camera import Camera
from softcg.scene.posing import Pose
from softcg.scene.scene import Scene

Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]

# A point is compared with this many others in its cell, so that a crowd in one place costs no more than a spread.
MOST_NEIGHBOURS = 8
_HASH_FACTORS = np.array([0x1E3779B97F4A7C15, 0x42B2AE3D27D4EB4F, 0x165667B19E3779F9])


def dots(a: FloatArray, b: FloatArray) -> FloatArray:
    return np.asarray(sum(a[..., axis] * b[..., axis] for axis in range(a.shape[-1])))


def parts_of(segments: FloatArray, spans: FloatArray) -> FloatArray:
    """Each segment (2, dimensions) between the two fractions of its span. 0 and 1 give its ends to the last bit."""
    share = spans[:, :, None]
    return (1 - share) * segments[:, :1] + share * segments[:, 1:]


def run_starts(keys: NDArray[Any]) -> Flags:
    """Where a row differs from the one before it."""
    starts = np.ones(len(keys), bool)
    differs = keys[1:] != keys[:-1]
    starts[1:] = differs if keys.ndim == 1 else differs.any(axis=1)
    return starts


def close_pairs(points: FloatArray, groups: Indices, reach: float) -> Indices:
    """(n, 2): points of one group that are within `reach` of each other.

    In d dimensions there are d + 1 grids, shifted along the diagonal. Each axis can part a close pair in only one.
    """
    grids = points.shape[1] + 1
    found = [np.zeros(0, np.intp)]
    for shift in range(grids):
        cells = np.floor(((points - points[:1]) / reach + shift) / grids).astype(np.int64)
        keys = (cells * _HASH_FACTORS[: grids - 1]).sum(axis=1) + groups
        order = np.argsort(keys, kind="stable")
        for step in range(1, MOST_NEIGHBOURS + 1):
            is_shared = keys[order[step:]] == keys[order[:-step]]
            if not is_shared.any():
                break
            found.append(order[:-step][is_shared] * len(points) + order[step:][is_shared])
    codes = np.sort(np.concatenate(found))
    one, other = np.divmod(codes[run_starts(codes)], max(len(points), 1))
    is_close = (norms(points[one] - points[other]) <= reach) & (groups[one] == groups[other])
    return np.column_stack([one[is_close], other[is_close]])


MAX_TRIANGLES = 10_000_000  # each takes about a kilobyte on the way
# Areas are squared, so lengths meet their fourth powers, which float64 must hold.
LEAST_EXTENT, MOST_COORDINATE = 1e-60, 1e60
FLOAT32_ROUNDING = 2.0**-22  # a few roundings, as a share of the coordinate


class Segments(NamedTuple):
    ends: FloatArray  # (n, 2, 3) in the world, or (n, 2, 2) in the picture
    node: Indices

    def where(self, chosen: Flags | Indices) -> "Segments":
        return Segments(self.ends[chosen], self.node[chosen])


def concatenated(*lines: Segments) -> Segments:
    return Segments(np.concatenate([each.ends for each in lines]), np.concatenate([each.node for each in lines]))


class TriangleSoup(NamedTuple):
    corners: FloatArray  # (n, 3, 3)
    normal: FloatArray  # zero for a sliver, whose direction is only rounding
    node: Indices
    given_normals: FloatArray  # the mesh's own at each corner, in model space, or else zero
    tolerance: float  # what is nearer than this touches

    def facing(self, camera: Camera) -> FloatArray:
        """The cosine between each normal and the way to the eye."""
        to_eye = (
            camera.world_from_camera[:3, 2] if camera.orthographic else unit_rows(camera.position - self.corners[:, 0])
        )
        return dots(self.normal, to_eye)


def triangle_soup(world: Scene) -> tuple[TriangleSoup, Segments]:
    """The triangles, and the meshes' own lines."""
    Pose(world.tree, deform=False).refuse_splats("a drawing")
    shown = [(entry, entry.content) for entry in world.tree.visible() if isinstance(entry.content, Mesh)]
    if (count := sum(len(mesh.faces) for _, mesh in shown)) > MAX_TRIANGLES:
        raise ArgumentError(f"the scene has {count:,} triangles; the limit for a drawing is {MAX_TRIANGLES:,}")
    faces, lines = [], []
    for entry, mesh in shown:
        label = f"node {entry.id}" if entry.name is None else f"node {entry.name!r}"
        with np.errstate(invalid="ignore", over="ignore"):
            vertices = transform_points(world.tree.world_from_model(entry), mesh.vertices)
        is_finite = np.asarray(np.isfinite(vertices).all(axis=1))
        triples, pairs = (each[is_finite[each].all(axis=1)] for each in (mesh.faces, mesh.lines))
        if lost := len(mesh.faces) + len(mesh.lines) - len(triples) - len(pairs):
            warn(f"{label}: {lost} primitive(s) with NaN or infinite corners are left out")
        if len(mesh.points) and (len(triples) or len(pairs) or len(shown) > 1):
            warn(f"{label}: {len(mesh.points)} point(s) are left out, because a drawing has only lines")
        normals = np.zeros_like(vertices) if mesh.normals is None else np.nan_to_num(mesh.normals).astype(np.float64)
        faces.append((vertices[triples], np.full(len(triples), entry.id), unit_rows(normals)[triples]))
        lines.append(Segments(vertices[pairs], np.full(len(pairs), entry.id)))
    if not any(len(each[0]) for each in (*faces, *lines)):
        raise ArgumentError("the scene is empty: it has no visible triangles or lines to draw")

    corners, node, given_normals = (np.concatenate(column) for column in zip(*faces, strict=True))
    own_lines = concatenated(*lines)
    bounds = _checked_bounds(np.concatenate([corners.reshape(-1, 3), own_lines.ends.reshape(-1, 3)]))
    longest_side = norms(corners - np.roll(corners, 1, axis=1)).max(axis=1)
    tolerance = _tolerance(bounds, longest_side)
    normal = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    normal[norms(normal) <= tolerance * longest_side] = 0
    return TriangleSoup(corners, unit_rows(normal), node, given_normals, tolerance), own_lines


def _checked_bounds(points: FloatArray) -> FloatArray:
    bounds = bounds_of(points)
    if (largest := np.abs(bounds).max()) > MOST_COORDINATE:
        raise ArgumentError(f"the scene reaches to {largest:.3g}, and a drawing to {MOST_COORDINATE}; scale it down")
    if 0 < (extent := (bounds[1] - bounds[0]).max()) < LEAST_EXTENT:
        raise ArgumentError(f"the scene is {extent:.3g} wide, and a drawing needs {LEAST_EXTENT}; scale it up")
    return bounds


def _tolerance(bounds: FloatArray, sides: FloatArray) -> float:
    """Above the rounding in a file of six digits, yet far below the size of the scene's triangles."""
    extent = float(norms(bounds[1] - bounds[0])) or 1.0
    typical_side = float(np.median(sides)) if len(sides) else extent
    rounding = min(FLOAT32_ROUNDING * float(np.abs(bounds).max()), 1e-4 * extent)
    return max(min(1e-5 * extent, 2e-3 * typical_side), rounding) or extent
