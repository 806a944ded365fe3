"""The whole pipeline in plain NumPy, one triangle at a time: slow, short, and the oracle of the fast one's tests.

    cull > transform > clip > bin > rasterize > interpolate > shade > film

It draws faces, with one sample for each pixel. Materials and lights are left to the shader that it is given.
Whole pixel coordinates are pixel centres, and y runs down.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import product
from typing import Any, Literal, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softcg import arguments
from softcg.errors import ArgumentError, ArgumentTypeError
from softcg.geometry.mesh import Mesh
from softcg.images.colors import linear_from_srgb, srgb_from_linear
from softcg.scene.camera import Camera
from softcg.scene.posing import Pose
from softcg.scene.scene import as_scene

Array = NDArray[Any]
Size = tuple[int, int]

SUBPIXELS = 256  # corners snap to this share of a pixel, so that coverage is exact in whole numbers
GUARD_BAND = (-8000, 24384)  # in pixels: clipping to it keeps those numbers from overflowing
TILE = 64


class Vertices(NamedTuple):
    """What a vertex shader is given: a row for each corner of each face of one mesh, in world space."""

    position: Array
    normal: Array  # the mesh's own, or else the face's
    uv: Array
    color: Array  # linear RGB; white where the mesh has none


@runtime_checkable
class Shader(Protocol):
    def vertex(self, vertices: Vertices) -> tuple[Array, Array]:
        """The (n, 3) positions to draw, in world space, and (n, k) varyings to interpolate."""

    def fragment(self, varyings: Array) -> Array:
        """From the (m, k) varyings at the covered pixels to their (m, 3) linear colours."""


class Lambert(NamedTuple):
    """Matte surfaces, lit on both sides by one distant lamp."""

    to_light: Array  # a unit vector

    def vertex(self, vertices: Vertices) -> tuple[Array, Array]:
        return vertices.position, np.hstack([vertices.normal, vertices.color])

    def fragment(self, varyings: Array) -> Array:
        normal, color = _unit(varyings[:, :3]), varyings[:, 3:]
        return np.asarray(color * (0.1 + 0.7 * np.abs(normal @ self.to_light)[:, None]))


class VisibilityBuffer(NamedTuple):
    """What is at the centre of each pixel."""

    triangle: Array  # -1 for nothing
    depth: Array  # inf for nothing
    barycentric: Array

    def blend(self, corners: ArrayLike) -> Array:
        """From (triangles, 3, k) values at the corners to (height, width, k) at the pixels."""
        corners = arguments.array("corners", corners, (None, 3, None), finite=False)
        arguments.integer("the number of triangles in corners", len(corners), self.triangle.max() + 1)
        blended, seen = np.zeros((*self.triangle.shape, corners.shape[2])), self.triangle >= 0
        blended[seen] = np.einsum("pc,pck->pk", self.barycentric[seen], corners[self.triangle[seen]])
        return blended


def render(
    scene: object,
    camera: Camera,
    size: int | Size | None = None,
    *,
    shader: Shader | None = None,
    cull: Literal["back", "front", "none"] = "none",
) -> NDArray[np.uint8]:
    """The (height, width, 4) sRGB picture of a Scene or a Mesh. The default shader has a lamp at the camera."""
    side = {"back": 1, "front": -1, "none": 0}[arguments.choice("cull", cull, ("back", "front", "none"))]
    shader = Lambert(_checked(camera).world_from_camera[:3, 2]) if shader is None else shader
    if not isinstance(shader, Shader) or isinstance(shader, type):
        raise ArgumentTypeError(f"shader must be an object with the methods vertex and fragment, not {shader!r}")
    placed = Pose(as_scene("scene", scene).tree).placed_meshes()
    meshes = [(mesh, pose) for mesh, poses in placed for pose in poses if len(mesh.faces)]
    if not meshes:
        raise ArgumentError("the scene has no visible faces, and the reference pipeline draws nothing else")
    with np.errstate(invalid="ignore"):  # `cull` drops the faces that are not finite
        shaded = [shade_vertices(_vertices(mesh, pose), shader) for mesh, pose in meshes]
    positions, varyings = (np.concatenate(each) for each in zip(*shaded, strict=True))
    # A mirror reverses the winding.
    windings = np.concatenate([np.full(len(mesh.faces), side * np.sign(np.linalg.det(pose))) for mesh, pose in meshes])
    seen = visibility(positions.reshape(-1, 3, 3), camera, size, windings)
    return film(*shade(seen, varyings.reshape(len(windings), 3, -1), shader))


def shade_vertices(vertices: Vertices, shader: Shader) -> tuple[Array, Array]:
    returned, count = shader.vertex(vertices), len(vertices.position)
    if not (isinstance(returned, tuple | list) and len(returned) == 2):
        raise ArgumentTypeError("the vertex shader must return a pair: the positions, and the varyings")
    return (
        arguments.array("the vertex shader's positions", returned[0], (count, 3), finite=False),
        arguments.array("the vertex shader's varyings", returned[1], (count, None), (count,), finite=False),
    )


def visibility(
    triangles: ArrayLike, camera: Camera, size: int | Size | None = None, windings: Array | int = 0
) -> VisibilityBuffer:
    """Every pass before shading, for (n, 3, 3) corners in world space. `cull` says what `windings` are."""
    corners = arguments.array("triangles", triangles, (None, 3, 3), finite=False)
    windings = arguments.array("windings", windings, (), (len(corners),))
    intrinsics = _checked(camera).intrinsics(size)
    width, height = size = arguments.picture_size(camera.size if size is None else size)

    # Clip space: a point's pixel is (x / w, y / w). z / w is reversed Z, which grows towards the eye and is linear
    # across the screen: 1 / depth under perspective, and otherwise -depth.
    x, y, depth, one = camera.opencv_from_world
    z, w = (-depth, one) if camera.orthographic else (one, depth)
    clip_from_world = np.vstack([(intrinsics @ [x, y, w])[:2], z, w])
    reach = np.abs(corners - camera.position)
    near, far = camera.near or 1e-9 * reach[np.isfinite(reach)].max(initial=1e-99), camera.far or np.inf
    z_range = (-far, -(camera.near or 0)) if camera.orthographic else (1 / far, 1 / near)

    frustum, guarded = _planes((-1, width), (-1, height), z_range), _planes(GUARD_BAND, GUARD_BAND, z_range)
    eye = camera.world_from_camera[:, 2 if camera.orthographic else 3]  # homogeneous: a direction, or a point
    kept = cull(corners, frustum @ clip_from_world, eye, windings)
    in_clip_space = np.zeros((len(corners), 3, 4))
    in_clip_space[kept] = transform(corners[kept], clip_from_world)
    bins = bin_triangles(((index, clip(in_clip_space[index], guarded)) for index in kept), size)
    ids = np.full((height, width), -1)
    for (left, top), listed in bins.items():  # the fast pipeline gives tiles to threads
        rasterize(listed, left, top, ids[top : top + TILE, left : left + TILE])
    return interpolate(ids, in_clip_space, camera.orthographic)


def cull(corners: Array, frustum: Array, eye: Array, windings: Array | int) -> Array:
    """Frustum and back-face culling, which gives the indices of the triangles that are kept.

    A winding of 1 keeps a triangle only if it looks counter-clockwise, -1 only if clockwise, and 0 in both cases.
    """
    a, b, c = corners.transpose(1, 0, 2)
    with np.errstate(invalid="ignore"):
        is_outside = (transform(corners, frustum).max(axis=1) < 0).any(axis=1)
        facing = np.sum(np.cross(b - a, c - a) * (eye[:3] - a * eye[3]), axis=1)
        return np.flatnonzero(np.isfinite(facing) & ~is_outside & (facing * windings >= 0))


def transform(points: Array, matrix: Array) -> Array:
    """A matrix times each (x, y, z, 1)."""
    return np.asarray(points @ matrix[:, :3].T + matrix[:, 3])


def clip(polygon: Array, planes: Array) -> Array:
    """Cut a polygon by one plane after another, before the division by w (Sutherland and Hodgman, 1974)."""
    for plane in planes if (polygon @ planes.T < 0).any() else ():
        kept = []
        for a, b in zip(polygon, np.roll(polygon, -1, axis=0), strict=True):
            if a @ plane >= 0:
                kept.append(a)
            if (a @ plane >= 0) != (b @ plane >= 0):
                inner, outer = (a, b) if a @ plane >= 0 else (b, a)  # so that a neighbour gets the very same point
                kept.append(inner + (outer - inner) * (inner @ plane / (inner @ plane - outer @ plane)))
        polygon = np.reshape(kept, (-1, 4))
    return polygon


def bin_triangles(polygons: Iterable[tuple[int, Array]], size: Size) -> dict[Size, list[tuple[int, Array, Array]]]:
    """Divide by w, snap, and list each triangle's id, corners and reversed Z under the tiles that its box touches."""
    bins = defaultdict(list)
    for index, polygon in polygons:
        xy = np.floor(polygon[:, :2] / polygon[:, 3:] * SUBPIXELS + 0.5).astype(np.int64)
        for fan in ([0, k - 1, k] for k in range(2, len(polygon))):
            first = np.maximum(xy[fan].min(axis=0) // SUBPIXELS, 0) // TILE * TILE
            end = np.minimum(xy[fan].max(axis=0) // SUBPIXELS + 1, size)
            for tile in product(range(first[0], end[0], TILE), range(first[1], end[1], TILE)):
                bins[tile].append((index, xy[fan], polygon[fan, 2] / polygon[fan, 3]))
    return bins


def rasterize(listed: list[tuple[int, Array, Array]], left: int, top: int, ids: Array) -> None:
    """Leave the id of the nearest triangle at each pixel of a tile: edge functions (Pineda, 1988) and a z-buffer."""
    y, x = np.mgrid[top : top + ids.shape[0], left : left + ids.shape[1]] * SUBPIXELS
    z_buffer = np.full(ids.shape, -np.inf)
    for index, corners, z in listed:
        area = _edge_function(corners[0], corners[1], *corners[2])
        if area == 0:
            continue
        passes, reversed_z = np.ones(ids.shape, bool), np.full(ids.shape, z[0])
        for k in range(3):
            p, q = corners[[(k + 1) % 3, (k + 2) % 3]][:: np.sign(area)]  # the edge opposite corner k
            edge = _edge_function(p, q, x, y)
            # The top-left fill rule: of two triangles that share an edge, exactly one takes a pixel that is on it.
            is_top_left = q[1] < p[1] or (q[1] == p[1] and q[0] > p[0])
            passes &= edge >= (0 if is_top_left else 1)
            reversed_z += (z[k] - z[0]) * (edge / abs(area))
        passes &= reversed_z > z_buffer
        z_buffer[passes], ids[passes] = reversed_z[passes], index


def interpolate(ids: Array, corners: Array, orthographic: bool) -> VisibilityBuffer:
    """Perspective-correct barycentrics, from corners that were neither clipped nor snapped (Olano and Greer, 1997)."""
    seen = VisibilityBuffer(ids, np.full(ids.shape, np.inf), np.zeros((*ids.shape, 3)))
    rows, columns = np.nonzero(ids >= 0)
    x, y, z, w = corners[ids[rows, columns]].transpose(2, 0, 1)
    # The point that a pixel sees is the blend of the corners at which x - column * w and y - row * w are both 0.
    weights = np.cross(x - columns[:, None] * w, y - rows[:, None] * w)
    weights[weights.sum(axis=1) == 0] = 1  # seen edge-on, and let in only by snapping
    seen.barycentric[rows, columns] = weights = weights / weights.sum(axis=1, keepdims=True)
    seen.depth[rows, columns] = np.sum(weights * (-z if orthographic else w), axis=1)
    return seen


def shade(seen: VisibilityBuffer, varyings: Array, shader: Shader) -> tuple[Array, Array]:
    """Linear radiance, and coverage. Shading is deferred, so the fragment shader never runs for what is hidden."""
    covered, radiance = seen.triangle >= 0, np.zeros((*seen.triangle.shape, 3))
    colors = shader.fragment(seen.blend(varyings)[covered])
    radiance[covered] = arguments.array("what the fragment shader returns", colors, (int(covered.sum()), 3))
    return radiance, covered


def film(radiance: Array, alpha: Array) -> NDArray[np.uint8]:
    """From linear light to sRGB bytes."""
    return np.asarray(np.rint(255 * np.dstack([srgb_from_linear(np.clip(radiance, 0, 1)), alpha])), np.uint8)


def _edge_function(p: Array, q: Array, x: Any, y: Any) -> Any:
    """Twice the signed area of the triangle from p to q to (x, y)."""
    return (q[0] - p[0]) * (y - p[1]) - (q[1] - p[1]) * (x - p[0])


def _planes(*ranges: tuple[float, float]) -> Array:
    """Rows that are not negative on the points of clip space whose x / w, y / w and z / w are in these ranges."""
    limits = [(axis, *each) for axis, both in enumerate(ranges) for each in zip((1, -1), both, strict=True)]
    return np.array([sign * np.append(np.eye(3)[axis], -limit) for axis, sign, limit in limits if np.isfinite(limit)])


def _vertices(mesh: Mesh, pose: Array) -> Vertices:
    corners, count = mesh.faces.ravel(), mesh.faces.size
    a, b, c = mesh.vertices[mesh.faces].transpose(1, 0, 2)
    normal = np.cross(b - a, c - a).repeat(3, axis=0) if mesh.normals is None else mesh.normals[corners]
    color = np.ones((count, 3)) if mesh.face_colors is None else mesh.face_colors.repeat(3, axis=0)
    return Vertices(
        transform(mesh.vertices[corners], pose[:3]),
        _unit(normal @ np.linalg.pinv(pose[:3, :3])),  # normals turn by the inverse transpose
        np.zeros((count, 2)) if mesh.uvs is None else mesh.uvs[corners],
        linear_from_srgb((color if mesh.colors is None else mesh.colors[corners])[:, :3]),
    )


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-300))


def _checked(camera: object) -> Camera:
    if not isinstance(camera, Camera):
        raise ArgumentTypeError(f"camera must be a Camera, such as Camera.fit(scene), not {type(camera).__name__}")
    camera.require_straight_lines("the reference pipeline")
    return camera
