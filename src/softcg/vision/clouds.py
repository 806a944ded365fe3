"""From depth to points."""

import numpy as np
from numpy.typing import ArrayLike

from softcg import arguments
from softcg.errors import ArgumentError, ArgumentTypeError
from softcg.geometry.mesh import Mesh
from softcg.keywords import suggests_keywords
from softcg.rendering.frame import Frame
from softcg.scene.camera import Camera


@suggests_keywords
def point_cloud(depth: Frame | ArrayLike, camera: Camera | None = None, *, mask: ArrayLike | None = None) -> Mesh:
    """A point in world space for each pixel that has a depth, row by row.

    depth: a frame, whose colours and normals the points keep; or a (height, width) array, which needs a `camera`.
    mask: take only these pixels.
    """
    frame = depth if isinstance(depth, Frame) else None
    if frame is not None:
        depth, camera = frame.depth, camera or frame.camera
    if not isinstance(camera, Camera):
        raise ArgumentTypeError(f"camera must be the Camera that the depth is from, not {type(camera).__name__}")
    depths = arguments.array("depth", depth, (None, None), finite=False)
    chosen = (depths > 0) & (depths < np.inf)
    if mask is not None:
        wanted = arguments.numeric("mask", mask)
        if wanted.shape != depths.shape:
            raise ArgumentError(f"mask must have the shape of the depth, {depths.shape}, not {wanted.shape}")
        chosen &= wanted != 0

    v, u = np.nonzero(chosen)
    points = camera.unproject(np.column_stack([u, v, depths[chosen]]), depths.shape[::-1])
    has_ray = ~np.isnan(points[:, 0])
    v, u = v[has_ray], u[has_ray]
    normals, colors = (frame[name][v, u, :3] if frame and name in frame else None for name in ("normal", "color"))
    return Mesh(points[has_ray], normals=normals, colors=colors)
