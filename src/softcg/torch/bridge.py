"""From softcg's cameras and meshes to the tensors that `rasterize` takes."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from softcg.errors import ArgumentError
from softcg.geometry.mesh import Mesh
from softcg.scene.camera import Camera, SizeLike

NEAR_SHARE = 1e-4  # of the far plane's depth, at the least: z / w is a float32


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
    if not (isinstance(points, Tensor) and points.is_floating_point() and points.shape in shapes):
        raise ArgumentError(
            f"vertices must be a tensor of floats with the shape {list(shapes[0])} or {list(shapes[2])}"
        )

    # In float64, so that a model far from the origin loses nothing.
    world = points.cpu().double()
    box = (
        np.array([each.numpy() for each in world.detach().reshape(-1, 3).nan_to_num(0, 0, 0).aminmax(dim=0)])
        if world.numel()
        else np.zeros((2, 3))
    )
    matrices = torch.from_numpy(np.array([_clip_from_world(camera, size, box) for camera in views]))
    pos = world @ matrices[:, :, :3].mT + matrices[:, None, :, 3]
    return pos.float().to(points.device), torch.tensor(mesh.faces, device=points.device)


def _clip_from_world(camera: Camera, size: SizeLike | None, box: np.ndarray) -> np.ndarray:
    """Where the camera leaves its near and far planes open, they are well clear of the `box`."""
    camera.require_straight_lines("to_clip_space")
    along = -camera.camera_from_world[2]
    nearest, farthest = (pick(box * along[:3], axis=0).sum() + along[3] for pick in (np.min, np.max))
    reach = 2 * max(farthest, camera.near or 0) or 1.0
    far = reach if camera.far is None else min(camera.far, reach)
    near = camera.near or (0.0 if camera.orthographic else max(min(nearest, far) / 2, far * NEAR_SHARE))
    flipped = camera.projection(size, near, far) * [[1], [-1], [1], [1]]
    return flipped @ camera.camera_from_world
