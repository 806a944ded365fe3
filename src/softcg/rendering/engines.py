"""From a scene and checked settings to a frame, by the engine that they call for."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

from numpy.typing import NDArray

from softcg.errors import ArgumentError, warn
from softcg.geometry.boxes import check_reach
from softcg.images.outputs import OUTPUTS, SHADED
from softcg.kernel.pool import usable_cpus
from softcg.raster import driver as zbuffer
from softcg.raster import worlds as dispatch
from softcg.raster.cull_diagnostics import warn_of_an_empty_picture
from softcg.raster.pipeline import Rasterizer, precompiling
from softcg.rendering.frame import Frame, Frames
from softcg.rendering.framing import Shot, points_to_frame
from softcg.renderscene import tables
from softcg.renderscene.render_scene import NORMALS, PLANES, Needs, RenderScene, borrow
from softcg.renderscene.variants import variants_of
from softcg.scene.camera import Camera
from softcg.scene.object_frames import object_coordinates
from softcg.scene.posing import Pose
from softcg.scene.ray_tables import ray_table
from softcg.scene.scene import Scene
from softcg.scene.worlds import Worlds
from softcg.settings import Settings
from softcg.shading import eye_dome, feature_edges
from softcg.shading.aovs import attribute_shape
from softcg.shading.view import projection_of

# One dispatch has up to this many pixels and meshlets, which bounds its tables.
PIXELS_AT_ONCE, MESHLETS_AT_ONCE = 1 << 23, 1 << 16


@contextmanager
def staged(scene: Scene, pose: Pose, shots: Sequence[Shot]) -> Iterator[RenderScene]:
    """The scene's arrays, ready for some shots that differ only in their cameras and sizes."""
    settings = shots[0].settings
    is_smooth = settings.shading not in ("flat", "unlit") and not SHADED.isdisjoint(settings.outputs)
    has_aovs = not (all(shot.is_traced for shot in shots) or SHADED.issuperset(settings.outputs))
    of_meshes = NORMALS * (is_smooth or "normal" in settings.outputs) | PLANES * has_aovs
    if feature_edges.is_needed(settings):
        of_meshes = NORMALS | PLANES
    needs = Needs(of_meshes, _last_map_read(settings), settings.threads or usable_cpus())
    for shot in shots if pose.tree.with_splats else ():
        if shot.is_traced or settings.method != "zbuffer":
            pose.refuse_splats(
                f"a {shot.camera.kind} camera"
                if shot.camera and settings.method == "zbuffer"
                else f'method="{settings.method}"'
            )
    with nullcontext() if shots[0].is_traced else precompiling(), borrow(scene, pose, needs) as arrays:
        for omission in arrays.omissions(scene.tree):
            warn(omission)
        for name in settings.outputs:
            if name in OUTPUTS and name in arrays.attribute_names:
                warn(
                    f"the attribute {name!r} is left out, because a built-in output has that name; rename the attribute"
                )
        if not arrays.is_empty:
            check_reach(arrays.bounds[0] + arrays.bounds[1])
        elif not pose.placed_splats():
            raise ArgumentError("the scene is empty: it has no visible triangles, lines or points to draw")
        for name in settings.outputs:
            if name not in OUTPUTS:
                attribute_shape(arrays, name)  # refuse a wrong name before any work is done
        yield arrays


def _last_map_read(settings: Settings) -> int:
    if not SHADED.isdisjoint(settings.outputs):
        return tables.EMISSIVE if settings.shading in ("unlit", "flat", "gouraud", "phong") else tables.MAPS
    return (
        tables.NORMAL
        if "normal" in settings.outputs
        else tables.COLOR
        if "albedo" in settings.outputs
        else tables.NO_MAP_READ
    )


def draw_frame(arrays: RenderScene, scene: Scene, pose: Pose, shot: Shot, capture: Rasterizer | None = None) -> Frame:
    """`explain` gives a rasterizer of its own, to look into afterwards."""
    camera, settings = shot
    if camera is None:
        points = points_to_frame(scene, pose.time if pose.clips else None, pose.clips, settings.ground)
        camera = Camera.fit(points, settings.size, up=scene.up)
    has_ground = settings.ground and not SHADED.isdisjoint(settings.outputs) and not arrays.is_empty
    draws = arrays.with_ground(pose) if has_ground else arrays.draw_list
    asked, has_eye_dome = settings.outputs, eye_dome.is_needed(draws, settings)
    if has_eye_dome or "object_coordinates" in asked:  # they follow from other outputs, whatever the engine
        needed = [*asked, *eye_dome.NEEDED * has_eye_dome, *("instance", "position") * ("object_coordinates" in asked)]
        settings = settings.changed(
            outputs=tuple(each for each in dict.fromkeys(needed) if each != "object_coordinates")
        )
    outputs, saw_anything = _run_engine(arrays, draws, pose, camera, settings, capture)
    _warn_of_folded_distortion(camera, settings.size)
    if not saw_anything and arrays.is_empty:
        warn("the picture is empty: all splats are out of the camera's view, or clear")
    elif not saw_anything:
        warn_of_an_empty_picture(draws, projection_of(camera, settings.size, arrays.bounds), camera, settings)
    if has_eye_dome:
        eye_dome.light(
            outputs, draws, projection_of(camera, settings.size, arrays.bounds), settings.threads or usable_cpus()
        )
    if feature_edges.is_needed(settings):
        surfaces, finer = feature_edges.g_buffer_pass(arrays.draw_list, settings)
        seen, _ = _run_engine(arrays, surfaces, pose, camera, finer)
        feature_edges.draw(outputs, seen, projection_of(camera, finer.size, arrays.bounds), settings)
    if "object_coordinates" in asked:
        outputs["object_coordinates"] = object_coordinates(pose, outputs["instance"], outputs["position"])
    return Frame({name: outputs[name] for name in asked}, camera, settings.behind_aovs)


def _warn_of_folded_distortion(camera: Camera, size: tuple[int, int]) -> None:
    optics = camera.optics if camera.kind == "distorted" else None  # a fisheye's dark corners are no surprise
    if optics and (rayless := ray_table(optics, camera.pixel_map(size), size).rayless):
        warn(f"{rayless:,} pixels show only the background: the camera's distortion folds over before it gets there")


def _run_engine(
    arrays: RenderScene,
    draws: tables.DrawList,
    pose: Pose,
    camera: Camera,
    settings: Settings,
    capture: Rasterizer | None = None,
) -> tuple[dict[str, NDArray[Any]], bool]:
    """The outputs, and whether anything was seen."""
    if Shot(camera, settings).is_traced:
        from softcg.raytrace import driver as ray_tracer

        return ray_tracer.draw(arrays, draws, camera, settings)
    if pose.tree.with_splats and (splats := pose.placed_splats()):
        from softcg.raster.splatting import driver as splatting

        return splatting.draw(arrays, draws, splats, camera, settings)
    return zbuffer.draw(arrays, draws, camera, settings, capture)


def draw_together(
    arrays: RenderScene, pose: Pose, shots: Sequence[Shot], threads: int, worlds: Worlds | None = None
) -> Frames | None:
    """Many shots with next to no Python, or None if they have to go through `draw_frame`."""
    settings, cameras = shots[0].settings, [shot.camera for shot in shots if shot.camera]
    is_one_size = all(shot.settings.size == settings.size for shot in shots)
    if pose.tree.with_splats or feature_edges.is_needed(settings) or eye_dome.is_needed(arrays.draw_list, settings):
        return None
    if not (is_one_size and len(cameras) == len(shots) and dispatch.can_draw(arrays, cameras, settings)):
        return None
    (width, height), pictures = settings.size, dispatch.blank_pictures(len(shots), settings)
    meshlets = int(arrays.draw_list.first_meshlet[-1])
    step = max(4 * threads, min(PIXELS_AT_ONCE // (width * height), MESHLETS_AT_ONCE // meshlets))
    for chosen in (slice(first, first + step) for first in range(0, len(shots), step)):
        own = {name: each[chosen] for name, each in pictures.items()}
        dispatch.draw(arrays, variants_of(arrays, pose, worlds, chosen), cameras[chosen], settings, threads, own)
    return Frames(pictures, cameras, settings.behind_aovs)
