"""What an automatic camera and the ground have to fit: all of a clip, or they would jump from frame to frame."""

from numbers import Integral

import numpy as np

from softcg.errors import ArgumentTypeError
from softcg.geometry.vectors import FloatArray
from softcg.scene.camera import Camera
from softcg.scene.key_lamp import with_their_shadows
from softcg.scene.node import Node
from softcg.scene.rig import ClipChoice
from softcg.scene.scene import Scene


def given_camera(scene: Scene, camera: object) -> Camera | None:
    """A Camera, or the name or index of one of the scene's own."""
    if isinstance(camera, str) or (isinstance(camera, Integral) and len(scene.cameras)):
        return scene.cameras[camera]  # type: ignore[index]
    if not isinstance(camera, Camera | None):
        are_several = isinstance(camera, list | tuple) and any(isinstance(each, Camera) for each in camera)
        hint = "for several, call render_views" if are_several else "a size goes in size="
        if isinstance(camera, Node):
            hint = f"one that a node carries goes by the node's name, as in camera={camera.name or 'wrist'!r}"
        raise ArgumentTypeError(f"camera must be a Camera, not {type(camera).__name__}; {hint}")
    return camera


def ground_bounds(scene: Scene, time: float | None, clip: ClipChoice) -> FloatArray:
    """The box that the ground lies under."""
    if time is None or not scene.clips:
        return scene.bounds
    points = scene.swept_points(clip)
    return np.array([points.min(axis=0), points.max(axis=0)])


def points_to_frame(
    scene: Scene, time: float | None = None, clip: ClipChoice = None, ground: bool = False
) -> FloatArray:
    points = scene.points() if time is None else scene.swept_points(clip)
    points = with_their_shadows(points, scene.up) if ground else points
    # Two points would be taken for the corners of a box.
    return points[[0, 1, 1]] if len(points) == 2 else points
