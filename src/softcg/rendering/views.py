"""Many views or variants of a scene. Small frames are too quick to share among threads, so each takes whole ones."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softcg.errors import ArgumentError, ArgumentTypeError, holding_warnings, warn
from softcg.keywords import check_keywords
from softcg.rendering.frame import Frame, Frames
from softcg.rendering.framing import Shot, shot_for
from softcg.rendering.render import OPTIONS
from softcg.scene.camera import Camera, SizeLike
from softcg.scene.clips import NodeKey
from softcg.scene.posing import Pose
from softcg.scene.scene import Scene, as_scene
from softcg.scene.worlds import Worlds
from softcg.settings import check_background, check_threads

# Up to this many pixels a frame is small. Ctrl-C waits for the views in hand, so traced frames have to be smaller.
SMALL_FRAME, SMALL_TRACED_FRAME = 1 << 20, 1 << 14
# In a frame of so few pixels, a second thread has next to nothing to do.
TINY_FRAME = 1 << 16


def render_views(
    scene: object, cameras: Iterable[Camera | str | int], size: SizeLike | None = None, **options: Any
) -> list[Frame]:
    """A frame for each camera, with the same bytes as `render` gives one by one. `options` are those of `render`.

    Each warning is given once, however many views it applies to.
    """
    # The engines are imported only when there is something to draw.
    from softcg.kernel import pool
    from softcg.rendering import engines

    if isinstance(cameras, str) or not isinstance(cameras, Iterable):
        raise ArgumentTypeError(f"cameras must be a list of cameras, not {type(cameras).__name__}")
    check_keywords("render_views", options, [*OPTIONS, "cameras", "size"])
    source, options = as_scene("scene", scene), _completed(size, options)
    pose, threads = Pose.at(source.tree, options.pop("time"), options.pop("clip")), options["threads"]
    shots = [shot_for(pose, camera, options) for camera in cameras]
    if not shots:
        return []

    frames: dict[int, Frame] = {}
    messages: list[list[str]] = [[] for _ in shots]
    is_spread = _is_worth_spreading([shot.settings.size for shot in shots[1:]], threads, options)
    with engines.staged(source, pose, shots) as arrays:
        if is_spread and (together := engines.draw_together(arrays, pose, shots, threads)):
            return list(together)
        if is_spread:
            alone = options | {"threads": 1, "progress": False}
            shots[1:] = [shot_for(pose, shot.camera, alone) for shot in shots[1:]]

        def draw(index: int) -> None:
            with holding_warnings() as messages[index]:
                frames[index] = engines.draw_frame(arrays, source, pose, shots[index])

        # The first view lays the ground and builds the BVHs, which all threads should do together, and only once.
        for index in range(1 if is_spread else len(shots)):
            draw(index)
        if is_spread:
            pool.share_out(len(shots) - 1, lambda: lambda task: draw(task + 1), threads)
    for message in dict.fromkeys(message for each in messages for message in each):
        warn(message)
    return [frames[index] for index in range(len(shots))]


def render_worlds(
    scene: object,
    cameras: Camera | str | int | Iterable[Camera | str | int] | None = None,
    size: SizeLike | None = None,
    *,
    nodes: Iterable[NodeKey] | None = None,
    transforms: ArrayLike | None = None,
    colors: ArrayLike | None = None,
    **options: Any,
) -> Frames:
    """W variants of a scene, with the bytes that editing it and calling `render` would give. It is not changed.

    cameras: one for all worlds, or a list of W. One that the scene carries moves with its node.
    nodes: the N nodes that differ between worlds, or their names or ids. Instances and lights can be among them.
    transforms: (W, N, 4, 4), each node's `transform` in each world. All below a node follows it.
    colors: (W, N, 3 or 4), sRGB and alpha. As those of instances do, they multiply the colour of the meshes at a node
        and below it, down to the next of `nodes`; an instance's own gives way. A light keeps its own.
    options: those of `render`. Each warning is given once.
    """
    check_keywords("render_worlds", options, [*OPTIONS, "cameras", "size", "nodes", "transforms", "colors"])
    source, options, worlds = as_scene("scene", scene), _completed(size, options), None
    if transforms is not None or colors is not None:
        worlds = Worlds(source, nodes, transforms, colors)
    elif nodes is not None:
        raise ArgumentError("nodes needs transforms or colors, to say how they differ between worlds")
    listed = _camera_for_each(cameras, worlds)
    with holding_warnings() as messages:
        frames = _draw_worlds(worlds.scene if worlds else source, listed, worlds, options)
    if worlds:
        worlds.keep()
    for message in dict.fromkeys(messages):
        warn(message)
    return frames


def _camera_for_each(cameras: Any, worlds: Worlds | None) -> list[Any]:
    is_list = isinstance(cameras, Iterable) and not isinstance(cameras, str) and getattr(cameras, "ndim", 1) > 0
    listed = list(cameras) if is_list else None
    given = {"cameras": listed, "transforms": worlds and worlds.transforms, "colors": worlds and worlds.tints}
    counts = {name: len(each) for name, each in given.items() if each is not None}  # type: ignore[arg-type]
    if not counts:
        raise ArgumentError("render_worlds needs a list of cameras, or nodes with transforms or colors")
    if (count := min(counts.values())) != max(counts.values()) or not count:
        lengths = ", ".join(f"{name} has {length}" for name, length in counts.items())
        raise ArgumentError(f"there must be the same number of worlds in each argument, and at least one: {lengths}")
    return listed or [cameras] * count


def _draw_worlds(scene: Scene, cameras: list[Any], worlds: Worlds | None, options: dict[str, Any]) -> Frames:
    from softcg.rendering import engines

    moment, threads = (options.pop("time"), options.pop("clip")), options["threads"]
    if worlds:
        worlds.enter(0, roughly=True)
    pose = Pose.at(scene.tree, *moment)
    if not worlds or worlds.differ_only_in_rows(pose):
        shots = _shots(pose, cameras, worlds, options)
        if _is_worth_spreading([shots[0].settings.size] * len(shots), threads, options):
            with engines.staged(scene, pose, shots) as arrays:
                if frames := engines.draw_together(arrays, pose, shots, threads, worlds):
                    return frames

    pictures: dict[str, NDArray[Any]] = {}
    used, size = [], None
    for world, camera in enumerate(cameras):
        if worlds:
            worlds.enter(world)
            pose = Pose.at(scene.tree, *moment)
        shot = shot_for(pose, camera, options)
        size = _same_size(size, shot)
        with engines.staged(scene, pose, [shot]) as arrays:
            frame = engines.draw_frame(arrays, scene, pose, shot)
        for name in frame:
            if not world:
                pictures[name] = np.empty((len(cameras), *frame[name].shape), frame[name].dtype)
            pictures[name][world] = frame[name]
        used.append(frame.camera)
    return Frames(pictures, used)


def _shots(pose: Pose, cameras: list[Any], worlds: Worlds | None, options: dict[str, Any]) -> list[Shot]:
    shots: list[Shot] = []
    for world, camera in enumerate(cameras):
        if shots and camera is shots[-1].camera:
            shots.append(shots[-1])
            continue
        seen = pose
        if worlds and not isinstance(camera, Camera):  # a node carries it
            seen = Pose(pose.tree, pose.clips, pose.time, deform=False)
            seen.transforms = worlds.transforms_in(world) | pose.transforms
        shots.append(shot_for(seen, camera, options))
        _same_size(shots[0].settings.size, shots[-1])
    return shots


def _same_size(size: tuple[int, int] | None, shot: Shot) -> tuple[int, int]:
    if size not in (None, shot.settings.size):
        raise ArgumentError(f"the cameras have sizes {size} and {shot.settings.size}; give one size for all worlds")
    return shot.settings.size


def _completed(size: SizeLike | None, given: dict[str, Any]) -> dict[str, Any]:
    """All the options, in a form that many shots can share."""
    from softcg.kernel import pool

    options = {"size": size} | OPTIONS | given
    options["threads"] = check_threads(options["threads"]) or pool.usable_cpus()
    if isinstance(options["outputs"], Iterator):
        options["outputs"] = tuple(options["outputs"])
    if isinstance(photo := check_background("background", options["background"]), np.ndarray):
        options["background"] = photo  # read once
    return options


def _is_worth_spreading(sizes: list[tuple[int, int]], threads: int, options: dict[str, Any]) -> bool:
    # A shader of the user's may not expect to be called from two threads, and a terminal has room for one bar.
    if len(sizes) < 2 or callable(options.get("shading")) or options.get("progress"):
        return False
    pixels = max(width * height for width, height in sizes)
    if options.get("method") == "raytrace":
        return pixels <= SMALL_TRACED_FRAME and len(sizes) >= threads and options.get("bounces") is None
    return pixels <= (SMALL_FRAME if len(sizes) >= threads else TINY_FRAME)
