"""A posed scene and its camera, as all of this package takes them, and the nodes that make up each object."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from softcg import arguments
from softcg.errors import ArgumentTypeError
from softcg.geometry.boxes import posed_boxes
from softcg.geometry.mesh import Mesh, bounds_of
from softcg.geometry.portable import compose, transform_points
from softcg.geometry.splats import Splats
from softcg.geometry.vectors import FloatArray
from softcg.processes import cached_property
from softcg.rendering.framing import given_camera
from softcg.scene.camera import Camera, SizeLike
from softcg.scene.lenses import Size
from softcg.scene.material import Material, tinted
from softcg.scene.rig import ClipChoice
from softcg.scene.scene import Scene, as_scene
from softcg.scene.tree import Entry, Tree
from softcg.settings import DEFAULT_SIZE, check_threads

CameraChoice = Camera | str | int


class PosedView(NamedTuple):
    """A posed scene, and the picture that is taken of it."""

    world: Scene
    camera: Camera
    size: Size
    threads: int | None


def posed_view(
    scene: object, camera: object, size: SizeLike | None, time: float | None, clip: ClipChoice, threads: object
) -> PosedView:
    world = as_scene("scene", scene).at(time, clip)
    chosen = given_camera(world, camera)
    if chosen is None:
        raise ArgumentTypeError("camera must be a Camera, not None; the one that a render chose is frame.camera")
    pixels = chosen.size or DEFAULT_SIZE if size is None else arguments.picture_size(size)
    return PosedView(world, chosen, pixels, check_threads(threads))


# The class of every mesh in a scene that has no labels.
DEFAULT_LABEL = "object"

_IDENTITY = np.eye(4)
# Corner i of a box takes its x, y and z from the high end where bits 2, 1 and 0 of i are set.
_CORNERS = np.array([(index >> 2, index >> 1 & 1, index & 1) for index in range(8)])


class ObjectMesh(NamedTuple):
    node: int
    mesh: Mesh | Splats
    materials: tuple[Material, ...]
    world_from_model: FloatArray
    object_from_model: FloatArray

    def bounds(self) -> FloatArray:
        """(2, 3), in the object's frame."""
        if isinstance(self.mesh, Mesh) and self.object_from_model is _IDENTITY:
            return self.mesh.bounds
        points = self.mesh.drawn_vertices if isinstance(self.mesh, Mesh) else self.mesh.outline
        return bounds_of(transform_points(self.object_from_model, points))


@dataclass(eq=False)
class SceneObject:
    """Holds no node, so later edits of the scene do not reach it."""

    id: int
    name: str | None
    label: str
    world_from_model: FloatArray
    parts: list[ObjectMesh] = field(default_factory=list)

    @cached_property
    def bounds(self) -> FloatArray:
        """(2, 3), in the object's own frame."""
        return bounds_of(np.concatenate([part.bounds() for part in self.parts]))

    @cached_property
    def world_box(self) -> FloatArray:
        """(2, 3), around its parts' boxes."""
        poses, boxes = [part.world_from_model for part in self.parts], [part.mesh.bounds for part in self.parts]
        return bounds_of(np.concatenate(posed_boxes(np.array(poses), np.array(boxes))))

    @cached_property
    def world_corners(self) -> FloatArray:
        """(8, 3), of `bounds`."""
        return transform_points(self.world_from_model, corners_of(self.bounds))

    @cached_property
    def has_only_faces(self) -> bool:
        """Lines, points and splats have widths, so they reach out of the box."""
        return all(isinstance(p.mesh, Mesh) and not (len(p.mesh.lines) or len(p.mesh.points)) for p in self.parts)


def objects_of(tree: Tree) -> list[SceneObject]:
    """Those with something to draw, in order of id. Meshes with no label on or above them belong to none."""
    has_labels = any(entry.label is not None for entry in tree.entries.values())
    objects: list[SceneObject] = []
    waiting: list[tuple[Entry, SceneObject | None, FloatArray]] = [
        (entry, None, _IDENTITY) for entry in tree.entries.values() if entry.parent is None
    ]
    while waiting:
        entry, owner, object_from_parent = waiting.pop()
        if not entry.visible:
            continue
        if (label := tree.label_of(entry) if has_labels else DEFAULT_LABEL) is not None:
            owner, pose = SceneObject(entry.id, entry.name, label, tree.world_from_model(entry)), _IDENTITY
            objects.append(owner)
        else:
            pose = compose(object_from_parent, entry.transform) if owner else _IDENTITY
        content = entry.content
        if owner and (
            (isinstance(content, Mesh) and not content.is_empty) or (isinstance(content, Splats) and content)
        ):
            materials = entry.materials if entry.tint is None else tinted(entry.materials, entry.tint)
            owner.parts.append(ObjectMesh(entry.id, content, materials, tree.world_from_model(entry), pose))
        waiting += [(child, owner, pose) for child in tree.children(entry)]
    return sorted((each for each in objects if each.parts), key=lambda each: each.id)


def corners_of(bounds: FloatArray) -> FloatArray:
    """(..., 8, 3) from (..., 2, 3)."""
    return np.asarray(bounds[..., _CORNERS, np.arange(3)])
