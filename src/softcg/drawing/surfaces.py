"""A posed scene as one list of triangles in world space."""

from typing import NamedTuple

import numpy as np

from softcg.drawing.rows import Flags, Indices, dots
from softcg.errors import ArgumentError, warn
from softcg.geometry.mesh import Mesh, bounds_of
from softcg.geometry.portable import transform_points
from softcg.geometry.rows import norms, unit_rows
from softcg.geometry.vectors import FloatArray
from softcg.scene.camera import Camera
from softcg.scene.scene import Scene

MAX_TRIANGLES = 10_000_000  # each takes about a kilobyte on the way
# Areas are squared, so lengths meet their fourth powers, which float64 must hold.
LEAST_EXTENT, MOST_COORDINATE = 1e-60, 1e60
FLOAT32_ROUNDING = 2.0**-22  # a few roundings, as a share of the coordinate


class Lines(NamedTuple):
    ends: FloatArray  # (n, 2, 3) in the world, or (n, 2, 2) in the picture
    node: Indices

    def where(self, chosen: Flags | Indices) -> "Lines":
        return Lines(self.ends[chosen], self.node[chosen])


def together(*lines: Lines) -> Lines:
    return Lines(np.concatenate([each.ends for each in lines]), np.concatenate([each.node for each in lines]))


class Surfaces(NamedTuple):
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


def gather(world: Scene) -> tuple[Surfaces, Lines]:
    """The triangles, and the meshes' own lines."""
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
        lines.append(Lines(vertices[pairs], np.full(len(pairs), entry.id)))
    if not any(len(each[0]) for each in (*faces, *lines)):
        raise ArgumentError("the scene is empty: it has no visible triangles or lines to draw")

    corners, node, given_normals = (np.concatenate(column) for column in zip(*faces, strict=True))
    own_lines = together(*lines)
    bounds = _checked_bounds(np.concatenate([corners.reshape(-1, 3), own_lines.ends.reshape(-1, 3)]))
    longest_side = norms(corners - np.roll(corners, 1, axis=1)).max(axis=1)
    tolerance = _tolerance(bounds, longest_side)
    normal = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    normal[norms(normal) <= tolerance * longest_side] = 0
    return Surfaces(corners, unit_rows(normal), node, given_normals, tolerance), own_lines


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
