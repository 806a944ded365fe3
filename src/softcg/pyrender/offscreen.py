"""The renderer: from a scene's main camera to pyrender's colour and depth."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg import arguments
from softcg.arguments import read_only
from softcg.errors import ArgumentError, ArgumentTypeError
from softcg.geometry.portable import compose, tan
from softcg.geometry.poses import invert_affine
from softcg.immediate.frames import axes_around, looking, unit
from softcg.immediate.shadows import Casters, Lamp, draw_shadow_map, shadow_side
from softcg.immediate.tables import NO_SAMPLES, UPWARD_PATTERNS, draw_corners, without_alpha
from softcg.kernel.compiler import kernel
from softcg.kernel.pool import usable_cpus
from softcg.pyrender.camera import Camera, Matrix, PerspectiveCamera
from softcg.pyrender.constants import SHADOW_TEX_SZ, RenderFlags
from softcg.pyrender.light import DirectionalLight, SpotLight
from softcg.pyrender.material import MetallicRoughnessMaterial
from softcg.pyrender.mesh import Mesh, Primitive
from softcg.pyrender.packing import Packed, light_table, lights_in, pack_meshes
from softcg.pyrender.scene import Node, Scene
from softcg.pyrender.shading import PYRENDER
from softcg.pyrender.utils import Checked, instance_of, number
from softcg.raster.tiles import ShadePass
from softcg.raster.transform import GeometryPass
from softcg.raster.worlds import WorldRows, dispatch
from softcg.settings import check_threads
from softcg.shading.film import Film
from softcg.shading.lights import NO_LIGHTING
from softcg.shading.pcss import SHADOW_MAP
from softcg.shading.view import NEAR_SHARE, Projection, SamplePatterns

SAMPLES = 4
WIDEST_SHADOW_CONE = 80.0  # degrees off a spot's axis

_IDENTITY = read_only(np.eye(4)[None])
_LIGHTING = NO_LIGHTING._replace(key=PYRENDER)


def _side(name: str, value: Any) -> int:
    return arguments.picture_size(int(number(1)(name, value)))[0]


class OffscreenRenderer(
    Checked,
    viewport_width=_side,
    viewport_height=_side,
    point_size=number(0.01, 256),
    threads=lambda _, value: check_threads(value),
):
    """It holds nothing, so it costs nothing to make. `threads` is by default all usable CPUs."""

    def __init__(
        self, viewport_width: int, viewport_height: int, point_size: float = 1.0, *, threads: int | None = None
    ) -> None:
        self.viewport_width, self.viewport_height, self.point_size = viewport_width, viewport_height, point_size
        self.threads = threads

    def render(
        self, scene: Scene, flags: int = RenderFlags.NONE, seg_node_map: Mapping[Node, Any] | None = None
    ) -> Any:
        """(color, depth), or the depth alone with DEPTH_ONLY. Depth is 0 where nothing is.

        seg_node_map: for SEG, the colour of each node that is to be drawn, out of 255.
        """
        if (carrier := instance_of(Scene)("scene", scene).main_camera_node) is None:
            raise ArgumentError("the scene has no camera: add one with scene.add(camera, pose=...)")
        flags = arguments.integer("flags", flags, 0)
        if not isinstance(seg_node_map, Mapping | None):
            raise ArgumentTypeError(f"seg_node_map must be a dict of nodes and colours, not {seg_node_map!r}")
        (width, height), poses = (size := (self.viewport_width, self.viewport_height)), scene.poses()
        matrix = arguments.array(
            "the camera's projection matrix", carrier.camera.get_projection_matrix(width=width, height=height), (4, 4)
        )
        view, flip = _projection(matrix, size)
        seen = compose(flip * invert_affine(poses[carrier]), np.array(list(poses.values())))
        poses, threads = dict(zip(poses, seen, strict=True)), self.threads or usable_cpus()
        packed = pack_meshes(poses, flags, seg_node_map or {}, self.point_size, not view.perspective)

        depth, color = np.empty((1, height, width), np.float32), np.empty((1, height, width, 4), np.uint8)
        rows = WorldRows(*packed.tables, np.array([view[2:]]), _IDENTITY, depth_bits=depth.view(np.int32))
        background = (0.0, 0.0, 0.0, 1.0) if flags & RenderFlags.SEG else tuple(np.clip(scene.bg_color, 0, 1).tolist())
        pattern = (
            NO_SAMPLES if flags & RenderFlags.DEPTH_ONLY else UPWARD_PATTERNS[1 if flags & RenderFlags.SEG else SAMPLES]
        )
        if len(pattern):
            lights = [] if flags & (RenderFlags.SEG | RenderFlags.FLAT) else lights_in(poses, flags)
            table = light_table(lights, scene.ambient_light)
            maps = _shadow_maps(packed, lights, table, flags, min(shadow_side(size), SHADOW_TEX_SZ), threads)
            pixel_map = np.array([[view.fx, view.fy, view.cx, view.cy, view.perspective]], np.float32).view(np.uint8)
            rows = rows._replace(
                color=color.view(np.int32)[..., 0], lights=table[None], shadow_maps=maps, uniforms=pixel_map
            )
        shading = ShadePass(_LIGHTING, film=Film(background=background, encodes=False))
        dispatch(
            GeometryPass(packed.listed, view, _IDENTITY[0]),
            shading,
            SamplePatterns(pattern, UPWARD_PATTERNS[1]),
            rows,
            1,
            threads,
        )

        distances = _as_pyrender_reads(depth[0], view, carrier.camera)
        if flags & RenderFlags.DEPTH_ONLY:
            return distances
        return color[0] if flags & RenderFlags.RGBA else without_alpha(color[0]), distances

    def delete(self) -> None:
        """There is nothing to free."""


Renderer = OffscreenRenderer


def _projection(matrix: Matrix, size: tuple[int, int]) -> tuple[Projection, Matrix]:
    """The engine's lens; and the signs, for each row of a pose, that make its focal lengths positive."""
    is_perspective, (width, height) = matrix[3, 2] != 0, size
    scale = -matrix[3, 2] if is_perspective else matrix[3, 3]
    stray = matrix[[1, 2, 2, 3, 3], [0, 0, 1, 0, 1]].any() or matrix[[0, 1, 3], 3 if is_perspective else 2].any()
    if stray or not (scale and matrix[0, 0] and matrix[1, 1] and matrix[2, 3 if is_perspective else 2]):
        raise ArgumentError(
            f"softcg cannot draw through this projection matrix, which is no pinhole's or parallel one's:\n{matrix}"
        )
    signs = np.append(np.sign(np.diag(matrix)[:2] / scale), [1, 1])
    (x, skew, *shifts_x), (_, y, *shifts_y), (_, _, slope, offset), _ = (matrix * signs / scale).tolist()
    if is_perspective:
        shift_x, shift_y = -shifts_x[0], -shifts_y[0]
        near, far = offset / (slope - 1), offset / (slope + 1) if slope < -1 else math.inf
        depths = 1.0, max(near, NEAR_SHARE), far, 1.0, 0.0
    else:
        shift_x, shift_y, near, far = shifts_x[1], shifts_y[1], (offset + 1) / slope, (offset - 1) / slope
        depths = 0.0, near, far, near, -1.0
    centre = (1 + shift_x) * width / 2 - 0.5, (1 - shift_y) * height / 2 - 0.5
    return Projection(width, height, x * width / 2, y * height / 2, -skew * width / 2, *centre, *depths), signs[:, None]


def _as_pyrender_reads(depth: NDArray[np.float32], view: Projection, camera: Camera) -> NDArray[np.float32]:
    """pyrender takes every depth buffer for a perspective one. Programs with parallel rays undo that themselves."""
    if not view.perspective:
        is_empty = depth == np.inf
        stored = (np.where(is_empty, view.near, depth) - view.near) / (view.far - view.near)
        depth = (camera.znear / (1 - stored * (1 - camera.znear / (camera.zfar or math.inf)))).astype(np.float32)
        depth[is_empty] = np.inf
    _zero_for_infinity(depth.reshape(-1))
    return depth


@kernel
def _zero_for_infinity(values: NDArray[np.float32]) -> None:
    for index in range(len(values)):
        values[index] = values[index] if values[index] < math.inf else np.float32(0)


def _shadow_maps(
    packed: Packed, lights: list[tuple[Any, Matrix, int]], table: NDArray[Any], flags: int, side: int, threads: int
) -> NDArray[Any]:
    """One row of SHADOW_MAP. Each light in `table` is told which are its own."""
    casting = [(row, light, pose) for row, (light, pose, flag) in zip(table, lights, strict=False) if flags & flag]
    if not (casting and len(packed.listed.draws)):
        return NO_LIGHTING.shadow_maps[None]
    corners = draw_corners(packed.tables)
    low, high = corners.min(axis=(0, 1, 2)), corners.max(axis=(0, 1, 2))
    reach, lamps = math.dist(low, high) or 1.0, list[Lamp]()
    for row, light, pose in casting:
        backward, origin, limit = unit(pose[None, :3, 2]), pose[:3, 3], 1.0
        if isinstance(light, DirectionalLight):
            origin, limit = (low + high) / 2 + backward[0] * reach, reach
        elif isinstance(light, SpotLight):
            limit = tan(min(math.degrees(light.outerConeAngle) + 1, WIDEST_SHADOW_CONE))
        else:
            backward = np.concatenate([np.eye(3), -np.eye(3)])
        row["first_shadow_map"], row["shadow_maps"] = len(lamps), len(backward)
        bounds = np.array([[limit], [reach / 1000], [math.dist(origin, low) + reach]])
        is_positional = np.array([not isinstance(light, DirectionalLight)])
        lamps += [Lamp(looking(axes.T[None], origin), is_positional, *bounds) for axes in axes_around(backward)]
    maps, casters = (
        np.zeros((1, len(lamps)), SHADOW_MAP),
        Casters(packed.listed, packed.tables, corners, packed.tables.draws["sides"]),
    )
    for index, lamp in enumerate(lamps):
        packed.held.append(draw_shadow_map(casters, lamp, side, _IDENTITY, maps[:, index], threads))
    return maps


def precompile_for_pyrender() -> None:
    """A lit, blended triangle, with no trimesh."""
    from softcg.geometry.normals import vertex_normals

    corners, scene = np.array([(0.0, 0, -2), (1, 0, -2), (0, 1, -2)]), Scene()
    material = MetallicRoughnessMaterial(baseColorFactor=(1.0, 1.0, 1.0, 0.5), alphaMode="BLEND")
    scene.add(Mesh([Primitive(corners, vertex_normals(corners, np.array([(0, 1, 2)])), material=material)]))
    scene.add(PerspectiveCamera(1.0))
    OffscreenRenderer(16, 16).render(scene)
