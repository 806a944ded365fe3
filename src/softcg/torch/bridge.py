"""From softcg's cameras and meshes to the tensors that `rasterize` takes."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from softcg.errors import ArgumentError
from softcg.geometry.mesh import Mesh
from softcg.scene.camera import Camera, SizeLike
from softcg.torch.tensors import dense, eager

# For the planes that a camera leaves open.
NEAREST = 1e-6  # the near plane, if there is no far one
NEAR_SHARE = 1e-4  # of the far plane's depth, if there is
DEEPEST = 1000  # an orthographic view's depth, as a multiple of its longer side


@eager
def to_clip_space(
    mesh: Mesh, cameras: Camera | Sequence[Camera], size: SizeLike | None = None, vertices: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """`pos` as [cameras, vertices, 4], and `tri`. Their pixels are those of `cg.render`, so row 0 is on top.

    `size` is (width, height), unlike a resolution. `vertices` take the place of the mesh's own, in world space, and
    get gradients. They are [vertices, 3], or have an axis for the cameras first.
    """
    if not isinstance(mesh, Mesh):
        raise ArgumentError(f"mesh must be a Mesh, not {type(mesh).__name__}; a loaded scene has them in its nodes")
    views = list(cameras) if isinstance(cameras, Sequence) else [cameras]
    if not views or not all(isinstance(each, Camera) for each in views):
        raise ArgumentError("cameras must be a Camera, or a list of them")
    points = torch.tensor(mesh.vertices) if vertices is None else vertices
    shapes = [mesh.vertices.shape, (1, *mesh.vertices.shape), (len(views), *mesh.vertices.shape)]
    if not (dense("vertices", points).is_floating_point() and points.shape in shapes):
        raise ArgumentError(
            f"vertices must be a tensor of floats with the shape {list(shapes[0])} or {list(shapes[2])}"
        )

    # In float64, so that a model far from the origin loses nothing.
    world = points.cpu().double()
    matrices = torch.from_numpy(np.array([_clip_from_world(camera, size, world) for camera in views]))
    pos = world @ matrices[:, :, :3].mT + matrices[:, None, :, 3]
    return pos.float().to(points.device), torch.tensor(mesh.faces, device=points.device)


def _clip_from_world(camera: Camera, size: SizeLike | None, points: Tensor) -> NDArray[np.float64]:
    """It does not depend on the mesh, so that meshes that are converted apart hide each other rightly."""
    camera.require_straight_lines("to_clip_space")
    near, far = camera.near, math.inf if camera.far is None else camera.far
    if camera.orthographic and far == math.inf:
        far = (near or 0.0) + DEEPEST * 2 / min(np.diag(camera.projection(size, 0, 1))[:2])
        *along, offset = -camera.camera_from_world[2]
        if (points.detach() @ points.new_tensor(along) + offset > far).any():
            raise ArgumentError(
                f"the mesh is over {DEEPEST} views deep in an orthographic camera: give that a far plane"
            )
    if near is None:
        near = 0.0 if camera.orthographic else NEAREST if far == math.inf else far * NEAR_SHARE
    clip_from_camera = camera.projection(size, near, far) * [[1], [-1], [1], [1]]
    if far == math.inf:
        clip_from_camera[2] = 0, 0, 0, -near  # z/w runs from -1 to 0, where float32 is as precise far away as close by
    return clip_from_camera @ camera.camera_from_world
