"""What an automatic camera has to keep in the picture."""

from softcg.geometry.vectors import FloatArray
from softcg.scene.rig import ClipChoice
from softcg.scene.scene import Scene
from softcg.scene.staging import with_their_shadows


def points_to_frame(
    scene: Scene, time: float | None = None, clip: ClipChoice = None, ground: bool = False
) -> FloatArray:
    # One framing for a whole clip, or the picture would jump from frame to frame.
    points = scene.points() if time is None or not scene.clips else scene.swept_points(clip)
    points = with_their_shadows(points, scene.up) if ground else points
    # Two points would be taken for the corners of a box.
    return points[[0, 1, 1]] if len(points) == 2 else points
