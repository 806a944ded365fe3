"""Rays of the user's own, for picking, visibility and lidar."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softcg import arguments
from softcg.errors import ArgumentError, warn
from softcg.keywords import suggests_keywords
from softcg.processes import cached_property
from softcg.scene.posing import Pose
from softcg.scene.rig import ClipChoice
from softcg.scene.scene import as_scene
from softcg.settings import check_threads


class Hits:
    """An entry for each ray, in the shape that the rays had. These are plain arrays that the caller owns.

    distance: from the origin, in scene units; infinite on a miss.
    instance, triangle: `node.id` and the index into its `mesh.faces`; 0 and -1 on a miss.
    """

    def __init__(
        self,
        distance: NDArray[np.float64],
        instance: NDArray[np.int32],
        triangle: NDArray[np.int32],
        weights: NDArray[np.float64],
        corners: Callable[[], NDArray[np.float64]],
    ) -> None:
        self.distance, self.instance, self.triangle = distance, instance, triangle
        self._weights, self._corners = weights, corners

    @cached_property
    def hit(self) -> NDArray[np.bool_]:
        return np.asarray(self.triangle >= 0)

    @cached_property
    def barycentric(self) -> NDArray[np.float64]:
        """The weights of the triangle's corners; 0 on a miss."""
        first = self.hit[..., None] - self._weights.sum(axis=-1, keepdims=True)
        return np.concatenate([first, self._weights], axis=-1)

    @cached_property
    def position(self) -> NDArray[np.float64]:
        """In world space; NaN on a miss."""
        a, b, c = np.moveaxis(self._corners(), -2, 0)
        return np.asarray(a + (b - a) * self._weights[..., :1] + (c - a) * self._weights[..., 1:])

    @cached_property
    def normal(self) -> NDArray[np.float64]:
        """The unit normal of the triangle's plane, on the side from which it is counter-clockwise; 0 on a miss."""
        a, b, c = np.moveaxis(self._corners(), -2, 0)
        with np.errstate(invalid="ignore"):
            # Sides of about 1, whose products neither overflow nor vanish.
            first, second = (side / np.abs(side).max(axis=-1, keepdims=True) for side in (b - a, c - a))
            normal = np.cross(first, second)
            return np.asarray(np.nan_to_num(normal / np.linalg.norm(normal, axis=-1, keepdims=True)))

    def __repr__(self) -> str:
        return f"<Hits: {np.count_nonzero(self.hit):,} of {self.hit.size:,} rays>"


@suggests_keywords
def raycast(
    scene: object,
    origins: ArrayLike,
    directions: ArrayLike,
    *,
    near: ArrayLike = 0.0,
    far: ArrayLike = math.inf,
    any_hit: bool = False,
    time: float | None = None,
    clip: ClipChoice = None,
    threads: int | None = None,
) -> Hits:
    """The first triangle along each ray. Both sides count, whatever the material; lines and points do not.

    origins, directions: (..., 3) in world space, which broadcast together. Directions may have any length.
    near, far: the distances between which hits count, for all rays or for each.
    any_hit: take whichever hit is found first. That is quicker, and enough to tell whether a ray is blocked.
    """
    # The engines are imported only when there is something to trace.
    from softcg.raytrace.raycast import cast
    from softcg.renderscene.render_scene import borrow

    source = as_scene("scene", scene)
    pose = Pose.at(source.tree, time, clip)
    pose.refuse_splats("raycast")
    vectors = [_vectors("origins", origins), _vectors("directions", directions)]
    limits = [_distances("near", near), _distances("far", far)]
    shapes = [each.shape[:-1] for each in vectors] + [each.shape for each in limits]
    try:
        shape = np.broadcast_shapes(*shapes)
    except ValueError:
        given = ", ".join(str(each.shape) for each in (*vectors, *limits))
        raise ArgumentError(f"origins, directions, near and far must broadcast together, but are {given}") from None
    if (limits[0] > limits[1]).any():
        raise ArgumentError("near must not exceed far")

    rows = [_rows(each, shape, (3,)) for each in vectors] + [_rows(each, shape, ()) for each in limits]
    options = arguments.flag("any_hit", any_hit), check_threads(threads)
    with borrow(source, pose) as arrays:
        for omission in arrays.omissions(source.tree, of_textures=False):
            warn(omission)
        return Hits(*cast(arrays, rows, shape, *options))


def _vectors(name: str, value: object) -> NDArray[Any]:
    vectors = arguments.numeric(name, value)
    if vectors.shape[-1:] != (3,):
        raise ArgumentError(f"{name} must have shape (3,) or (..., 3), not {vectors.shape}")
    return vectors


def _distances(name: str, value: object) -> NDArray[Any]:
    distances = arguments.numeric(name, value)
    if not (distances >= 0).all():
        raise ArgumentError(f"{name} must not be negative or NaN")
    return distances


def _rows(values: NDArray[Any], shape: tuple[int, ...], row: tuple[int, ...]) -> NDArray[np.float64]:
    """One row for each ray, or one for them all."""
    each = values if values.size == math.prod(row) else np.broadcast_to(values, (*shape, *row))
    return arguments.read_only(np.require(each, np.float64, ["C", "A"]).reshape(-1, *row).view())
