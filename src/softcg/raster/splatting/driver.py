"""A frame of splats and meshes.

Splats are soft, so no z-buffer can hold them. The meshes' depth parts them into two layers instead. The one behind
becomes the background of the meshes' ordinary picture, and the one in front is laid over that.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.geometry.portable import transform_directions, transform_points
from softcg.geometry.rows import unit_rows
from softcg.geometry.splats import mean_colors
from softcg.images.colors import linear_levels
from softcg.images.outputs import ATTRIBUTE, OUTPUTS, SHADED
from softcg.kernel.arithmetic import any_lane, maximum, to_floats, to_ints, where
from softcg.kernel.compiler import kernel
from softcg.kernel.lanes import LANES, Vec3
from softcg.kernel.memory import load, load_vector, store
from softcg.kernel.pool import usable_cpus
from softcg.kernel.vectors import saturate
from softcg.raster import driver as zbuffer
from softcg.raster.pipeline import CENTRES_ONLY, borrow_rasterizer
from softcg.raster.splatting.blend import COLOR, FRONT_COLOR, TILE, TRANSMITTANCE, Layers, blend, sort_by_depth
from softcg.raster.splatting.project import DEPTH, project
from softcg.raster.tiles import ALL_BUT_CLEAR, SOLID_AND_GROUND, RenderTargets, ShadePass
from softcg.renderscene.render_scene import RenderScene
from softcg.renderscene.tables import DrawList
from softcg.scene.camera import Camera
from softcg.scene.tree import PlacedSplats
from softcg.settings import Settings
from softcg.shading.film import blank_planes, develop_radiance, film_for
from softcg.shading.view import MSAA_PATTERNS, SAMPLE_BITS, Projection, unproject

# The ground counts as this much nearer, so that its shadow falls on all of a captured floor, which is never flat.
GROUND_BIAS = 0.9

Pictures = dict[str, NDArray[Any]]


def draw(
    scene: RenderScene, draws: DrawList, placed: list[PlacedSplats], camera: Camera, settings: Settings
) -> tuple[Pictures, bool]:
    """The outputs, and whether anything was seen."""
    (width, height), threads = settings.size, settings.threads or usable_cpus()
    shape = -(-height // TILE) * TILE, -(-width // TILE) * TILE
    clipping = not camera.orthographic, camera.near or 0, camera.far or np.inf
    view = Projection(width, height, *map(float, (*camera.pixel_map(settings.size), *clipping)))
    aov_names = [name for name in settings.outputs if name not in SHADED]
    is_colored, has_meshes = len(aov_names) < len(settings.outputs), not scene.is_empty

    projected, firsts = project(placed, camera.camera_from_world, view, is_colored, threads)
    ordered = sort_by_depth(projected)
    layers = Layers(
        np.empty((4 * is_colored * (1 + has_meshes), *shape), np.float32),
        np.empty(shape if aov_names else (0, 0), np.int32),
        _mesh_depths(scene, draws, camera, settings, shape) if is_colored and has_meshes else np.empty((0, 0, 0), "f4"),
    )
    blend(projected, ordered, layers, shape, threads)
    seen = [len(ordered.rows) > LANES]

    def draw_meshes(outputs: list[str], **changes: Any) -> Pictures:
        pictures, saw_anything = zbuffer.draw(scene, draws, camera, settings.changed(outputs=outputs, **changes))
        seen.append(saw_anything)
        return pictures

    def radiance_of(background: object) -> NDArray[np.float32]:
        return develop_radiance(blank_planes(settings.size), scene, camera, settings.changed(background=background))

    results: Pictures = {}
    if is_colored:
        pixels, flat = _background(scene, camera, settings, shape), layers.planes.reshape(len(layers.planes), -1)
        picture = pixels.view(np.uint8).reshape(*shape, 4)[:height, :width]
        lay_over(flat, COLOR, pixels)
    if "radiance" in settings.outputs:
        planes = layers.planes[:, :height, :width]
        radiance = _over(_in_linear_light(planes[:FRONT_COLOR]), radiance_of(settings.background))
        if has_meshes:  # glass tints and bends the picture, and what that lacks as bytes is added afterwards
            clear = 1 - draw_meshes(["radiance"], background=(0.0,) * 4)["radiance"][..., 3:]
            radiance = draw_meshes(["radiance"], background=picture)["radiance"] + clear * (
                radiance - radiance_of(picture)
            )
            radiance = _over(_in_linear_light(planes[FRONT_COLOR:]), np.maximum(radiance, 0))
        results["radiance"] = radiance
    if "color" in settings.outputs:
        if has_meshes:
            picture[:] = draw_meshes(["color"], background=picture)["color"]
            lay_over(flat, FRONT_COLOR, pixels)
        results["color"] = np.ascontiguousarray(picture)
    if aov_names:
        names = list(dict.fromkeys(["depth", *aov_names]))
        aovs = draw_meshes(names) if has_meshes else {name: _blank(name, height, width) for name in names}
        medians = layers.medians[:height, :width]
        depths = np.where(medians >= 0, projected.ellipses[:, DEPTH][medians], np.inf)
        is_nearer = depths < np.where(aovs["depth"] > 0, aovs["depth"], np.inf)
        for each, first, end in zip(placed, firsts, firsts[1:], strict=False):
            own = is_nearer & (medians >= first) & (medians < end)
            for name in aov_names:
                aovs[name][own] = _aov(name, each, medians[own] - first, own, depths, view, camera)
        results |= aovs
    return {name: results[name] for name in settings.outputs}, any(seen)


def _mesh_depths(
    scene: RenderScene, draws: DrawList, camera: Camera, settings: Settings, shape: tuple[int, int]
) -> NDArray[np.float32]:
    """At each sample of the colour."""
    (width, height), pattern = settings.size, MSAA_PATTERNS[settings.samples]
    geometry, depths = (
        zbuffer.geometry_pass(scene, draws, camera, settings),
        np.full((len(pattern), *shape), np.inf, "f4"),
    )
    with borrow_rasterizer() as rasterizer:
        rasterizer.threads = settings.threads or usable_cpus()

        def depth_at(dx: float, dy: float, blended_surfaces: int) -> NDArray[np.float32]:
            view, depth = geometry.camera, np.empty((height, width), np.float32)
            rasterizer.bin(geometry._replace(camera=view._replace(cx=view.cx - dx, cy=view.cy - dy)), CENTRES_ONLY)
            shading = ShadePass(blended_surfaces=blended_surfaces, wires_only=settings.wireframe == "only")
            rasterizer.draw(shading, RenderTargets(depth_bits=depth.view(np.int32)))
            return depth

        within = depths[:, :height, :width]
        for sample, (dx, dy) in enumerate((pattern / (1 << SAMPLE_BITS)).tolist()):
            within[sample] = depth_at(dx, dy, ALL_BUT_CLEAR)
        if settings.ground:
            np.copyto(within[0], depth_at(0.0, 0.0, SOLID_AND_GROUND) * GROUND_BIAS, where=within.min(axis=0) == np.inf)
    return depths


def _background(scene: RenderScene, camera: Camera, settings: Settings, shape: tuple[int, int]) -> NDArray[np.int32]:
    """Flat, with four bytes a pixel."""
    if isinstance(settings.background, tuple):
        levels = (np.array(settings.background) * 255 + 0.5).astype(np.uint8)
        return np.full(shape[0] * shape[1], levels.view(np.int32)[0])
    return film_for(scene, camera, settings.changed(outputs=["color"])).backdrop[: shape[0], : shape[1]].ravel()


@kernel
def lay_over(planes: NDArray[np.float32], layer: int, pixels: NDArray[np.int32]) -> None:
    """A layer over a picture with straight alpha. Both are sRGB, and are blended so."""
    for at in range(0, len(pixels), LANES):
        transmittance, before = load(planes[layer + TRANSMITTANCE], at), load(pixels, at)
        if any_lane(transmittance < 1.0):
            behind = Vec3(to_floats(before & 255), to_floats(before >> 8 & 255), to_floats(before >> 16 & 255))
            share = to_floats(before >> 24 & 255) * (1 / 255) * transmittance
            alpha = 1.0 - transmittance + share
            color = (load_vector(planes, layer, at) + behind * (share * (1 / 255))) * (1.0 / maximum(alpha, 1e-9))
            red, green, blue = saturate(color) * 255.0
            levels = to_ints(red + 0.5) | to_ints(green + 0.5) << 8 | to_ints(blue + 0.5) << 16
            store(pixels, at, where(transmittance < 1.0, levels | to_ints(alpha * 255.0 + 0.5) << 24, before))


def _in_linear_light(layer: NDArray[np.float32]) -> NDArray[np.float32]:
    """Premultiplied RGBA."""
    alpha = 1 - layer[TRANSMITTANCE]
    levels = np.clip(layer[:TRANSMITTANCE] / np.maximum(alpha, 1e-9), 0, 1) * 65535 + 0.5
    return np.dstack([*(linear_levels(65535)[levels.astype(np.uint16)] * alpha), alpha]).astype(np.float32)


def _over(front: NDArray[np.float32], behind: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(front + behind * (1 - front[..., 3:]))


def _blank(name: str, height: int, width: int) -> NDArray[Any]:
    return np.full((height, width, *OUTPUTS[name].channels), OUTPUTS[name].background, OUTPUTS[name].dtype)


def _aov(
    name: str,
    placed: PlacedSplats,
    rows: NDArray[Any],
    pixels: NDArray[np.bool_],
    depths: NDArray[Any],
    view: Projection,
    camera: Camera,
) -> Any:
    """An output, at the pixels that show some rows of a node's splats."""
    splats = placed.splats
    match name:
        case "depth":
            return depths[pixels]
        case "instance":
            return placed.node
        case "albedo":
            return mean_colors(splats.harmonics[rows, :1])
        case "position":
            depth = depths[pixels].astype(np.float64)
            y, x = np.nonzero(pixels)
            right, up = unproject(view, x, y)
            w = depth if view.perspective else 1.0
            return transform_points(camera.world_from_camera, np.column_stack([right * w, up * w, -depth]))
        case "normal":  # of the plane of the two longest axes, on the side that is seen
            longest = np.argsort(splats.scales[rows], kind="stable")[:, 1:, None]
            axes = transform_directions(placed.world_from_model, np.take_along_axis(splats.axes(rows), longest, 1))
            normals = unit_rows(np.cross(axes[:, 0], axes[:, 1]))
            to_eye = camera.position - transform_points(placed.world_from_model, splats.means[rows])
            facing = (normals * (to_eye if view.perspective else camera.world_from_camera[:3, 2])).sum(axis=1)
            return np.where(facing[:, None] < 0, -normals, normals)
    return OUTPUTS.get(name, ATTRIBUTE).background
