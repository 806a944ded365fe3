"""Each object's amodal mask, as if nothing stood in front of it, for lenses and primitives that `Windows` cannot draw.

Objects that cannot touch in the picture are drawn together, so hundreds take about as many renders as the deepest
pile has layers. Which can touch is judged on a coarse grid of cells.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.errors import holding_warnings
from softcg.geometry.portable import transform_directions
from softcg.geometry.vectors import FloatArray
from softcg.rendering.render import render
from softcg.scene.ray_tables import ray_table
from softcg.scene.scene import Scene
from softcg.vision.objects import PosedView, SceneObject

CELL = 8  # pixels

Mask = NDArray[np.bool_]
Box = tuple[int, int, int, int]


class Patch(NamedTuple):
    """The part of a picture's mask outside which nothing is set."""

    left: int
    top: int
    mask: Mask

    @property
    def window(self) -> tuple[slice, slice]:
        height, width = self.mask.shape
        return slice(self.top, self.top + height), slice(self.left, self.left + width)

    @property
    def box(self) -> Box | None:
        return (self.left, self.top, self.mask.shape[1], self.mask.shape[0]) if self.mask.size else None

    def trimmed(self) -> "Patch":
        rows, columns = (np.flatnonzero(self.mask.any(axis=axis)).tolist() for axis in (1, 0))
        if not rows:
            return Patch(0, 0, np.zeros((0, 0), bool))
        kept = self.mask[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        return Patch(self.left + columns[0], self.top + rows[0], kept.copy())

    def whole(self, size: tuple[int, int]) -> Mask:
        mask = np.zeros(size[::-1], bool)
        mask[self.window] = self.mask
        return mask


def amodal_masks(
    shot: PosedView, objects: Sequence[SceneObject], owners: NDArray[np.int32], covered: Mask
) -> dict[SceneObject, Patch]:
    """Of the objects that are in view. `owners` is the object at each pixel, and `covered` is where anything is."""
    found: dict[SceneObject, Patch] = {}
    layers: list[list[tuple[SceneObject, Patch]]] = []
    taken = np.zeros((0, *(-(-side // CELL) for side in owners.shape)), bool)  # the cells that each layer has used
    for each, cells in zip(objects, _footprints(shot, objects), strict=True):
        if not cells.mask.size:
            continue
        window = tuple(slice(span.start * CELL, span.stop * CELL) for span in cells.window)
        seen = Patch(cells.left * CELL, cells.top * CELL, owners[window] == each.id)
        if np.array_equal(seen.mask, covered[window]):  # nothing else is there to hide it
            found[each] = seen
            continue
        free = np.flatnonzero(~(taken[:, *cells.window] & cells.mask).any(axis=(1, 2)))
        layer = int(free[0]) if len(free) else len(layers)
        if layer == len(layers):
            layers.append([])
            taken = np.concatenate([taken, np.zeros((1, *taken.shape[1:]), bool)])
        taken[layer, *cells.window] |= cells.mask
        layers[layer].append((each, seen))

    for members in layers:
        alone = _draw_alone(shot, [each for each, _ in members])
        for each, seen in members:
            found[each] = seen._replace(mask=seen.mask | (alone[seen.window] == each.id))
    return {each: found[each].trimmed() for each in objects if each in found and found[each].mask.any()}


def _draw_alone(shot: PosedView, objects: Sequence[SceneObject]) -> NDArray[np.int32]:
    """The id of the object at each pixel."""
    scene, owners = Scene(), [0]
    for each in objects:
        for part in each.parts:
            scene.add(part.mesh, part.materials or None, part.world_from_model)
            owners.append(each.id)
    with holding_warnings():  # the render of the whole scene has given those that matter
        instance = render(scene, shot.camera, shot.size, outputs="instance", threads=shot.threads).instance
    return np.array(owners, np.int32).take(instance)


def _footprints(shot: PosedView, objects: Sequence[SceneObject]) -> Iterator[Patch]:
    """The cells that each object may cover."""
    everywhere = np.ones([-(-side // CELL) for side in shot.size[::-1]], bool)
    cones = _cones_of_cells(shot) if shot.camera.optics and objects else None
    for each in objects:
        yield _under_ball(shot, each.world_box, *cones) if cones and each.has_only_faces else Patch(0, 0, everywhere)


def _under_ball(shot: PosedView, box: FloatArray, axes: FloatArray, spreads: FloatArray) -> Patch:
    """A lens that bends lines does not keep a box's picture between its corners, but angles at the eye hold."""
    centre = transform_directions(shot.camera.camera_from_world, box.mean(axis=0) - shot.camera.position)
    distance, radius = np.linalg.norm(centre), np.linalg.norm(box[1] - box[0]) / 2
    if distance <= radius:
        return Patch(0, 0, ~np.isnan(spreads))
    apart = np.arccos((axes @ (centre / distance)).clip(-1, 1))
    return Patch(0, 0, apart <= spreads + np.arcsin(radius / distance) + 1e-6).trimmed()


def _cones_of_cells(shot: PosedView) -> tuple[FloatArray, FloatArray]:
    """The axis and the half angle of a cone around each cell's rays. NaN for a cell with none."""
    assert shot.camera.optics
    rays = ray_table(shot.camera.optics, shot.camera.pixel_map(shot.size), shot.size).directions[1:-1, 1:-1]
    (width, height), (columns, rows) = shot.size, (-(-side // CELL) for side in shot.size)
    units = np.full((rows * CELL, columns * CELL, 3), np.nan)
    units[:height, :width] = rays / np.sqrt(np.einsum("...i,...i", rays, rays))[..., None]
    by_cell = units.reshape(rows, CELL, columns, CELL, 3).swapaxes(1, 2).reshape(rows, columns, -1, 3)
    with np.errstate(invalid="ignore"):
        axes = np.nansum(by_cell, axis=2)
        axes /= np.linalg.norm(axes, axis=2, keepdims=True)
    return axes, np.arccos(np.fmin.reduce(np.einsum("rcpi,rci->rcp", by_cell, axes), axis=2).clip(-1, 1))
