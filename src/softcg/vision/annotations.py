"""What a picture shows, object by object: classes, masks, boxes and keypoints."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softcg import arguments
from softcg.errors import ArgumentError, ArgumentTypeError
from softcg.geometry.portable import transform_points
from softcg.geometry.vectors import FloatArray
from softcg.keywords import suggests_keywords
from softcg.processes import cached_property
from softcg.rendering.render import render
from softcg.scene.camera import Camera, SizeLike
from softcg.scene.lenses import Size
from softcg.scene.rig import ClipChoice
from softcg.scene.scene import Scene
from softcg.vision.alone import silhouettes
from softcg.vision.amodal_masks import Box, Mask, Patch
from softcg.vision.keypoints import Keypoints, keypoints_of
from softcg.vision.objects import (
    DEFAULT_LABEL,
    CameraChoice,
    PosedView,
    SceneObject,
    corners_of,
    objects_of,
    posed_view,
)

# For each class, its keypoints by name: a point in the object's own frame, or the name of a node below it.
Layouts = Mapping[str, Mapping[str, ArrayLike | str]]


class SeenObject:
    """An object in one picture. What is `full_` is as if nothing stood in front of it, but ends at the picture's edge.

    id, name, label, world_from_model: its node's.
    box, full_box: (left, top, width, height) in whole pixels. `box` is None where all of it is hidden.
    area, full_area: counts of pixels. visible_fraction: their ratio.
    in_frame_fraction: the share of its silhouette that is inside the picture's edges.
    keypoints: in the order of its class's names, or None.
    """

    def __init__(
        self,
        source: SceneObject,
        class_id: int,
        visible: Patch,
        full: Patch,
        in_frame: float,
        size: Size,
        keypoints: Keypoints | None,
    ) -> None:
        self.id, self.name, self.label = source.id, source.name, source.label
        self.class_id, self.world_from_model, self.keypoints = class_id, source.world_from_model, keypoints
        self.box: Box | None = visible.box
        self.full_box: Box | None = full.box
        self.area, self.full_area = int(np.count_nonzero(visible.mask)), int(np.count_nonzero(full.mask))
        self.visible_fraction = self.area / self.full_area
        self.in_frame_fraction = in_frame
        self.bounds = source.bounds
        self._visible, self._full, self._size = visible, full, size

    @property
    def mask(self) -> Mask:
        """(height, width), made anew each time: hundreds of whole masks would fill the memory."""
        return self._visible.whole(self._size)

    @property
    def full_mask(self) -> Mask:
        return self._full.whole(self._size)

    @cached_property
    def box_3d(self) -> FloatArray:
        """(8, 3): the corners of `bounds`, the box in the object's own frame, in world space. z changes fastest."""
        return transform_points(self.world_from_model, corners_of(self.bounds))

    def __repr__(self) -> str:
        return f"<SeenObject {self.id} {self.label!r}: box {self.box}, {self.visible_fraction:.0%} visible>"


@dataclass(frozen=True, eq=False, repr=False)
class Annotations:
    """Iterating gives the `objects`: those that are in view, hidden or not, in order of id."""

    objects: tuple[SeenObject, ...]
    instance: NDArray[np.int32]  # the object's id at each pixel; 0 for the background and for what has no label
    semantic: NDArray[np.int32]  # its `class_id`; likewise 0
    classes: tuple[str, ...]  # class 1 comes first
    keypoint_names: dict[str, tuple[str, ...]]  # by class
    camera: Camera
    size: Size

    def __iter__(self) -> Iterator[SeenObject]:
        return iter(self.objects)

    def __len__(self) -> int:
        return len(self.objects)

    def __repr__(self) -> str:
        return f"<Annotations {self.size[0]}x{self.size[1]}: {len(self)} objects>"


@suggests_keywords
def annotate(
    scene: object,
    camera: CameraChoice,
    size: SizeLike | None = None,
    *,
    classes: Sequence[str] | None = None,
    keypoints: Layouts | None = None,
    keypoint_tolerance: float = 0.0,
    time: float | None = None,
    clip: ClipChoice = None,
    threads: int | None = None,
) -> Annotations:
    """The objects in the picture that `render` makes of the same arguments.

    An object is a node with a `label`, and the unlabelled nodes below it. Other meshes only hide things. In a scene
    with no labels, each mesh is an object of the class "object".

    classes: the labels, in the order that numbers them from 1. The default is the scene's, sorted.
    keypoints: {class: {name: place}}. A place is a point in the object's own frame, or the name of a node below it.
    keypoint_tolerance: as `tolerance` for `project_keypoints`.
    """
    shot = posed_view(scene, camera, size, time, clip, threads)
    objects = objects_of(shot.world.tree)
    class_ids = class_ids_of(classes, shot.world, objects)
    layouts = _checked_layouts({} if keypoints is None else keypoints, class_ids)
    tolerance = arguments.number("keypoint_tolerance", keypoint_tolerance, 0)

    nodes = render(shot.world, shot.camera, shot.size, outputs="instance", threads=threads).instance
    return annotate_picture(shot, objects, class_ids, nodes, layouts, tolerance)


def annotate_picture(
    shot: PosedView,
    objects: list[SceneObject],
    class_ids: dict[str, int],
    nodes: NDArray[np.int32],
    layouts: dict[str, dict[str, FloatArray | str]] | None = None,
    tolerance: float = 0.0,
) -> Annotations:
    """`nodes` is its `instance` output."""
    layouts = layouts or {}
    owner_of, class_of = np.zeros((2, shot.world.tree.last_id + 1), np.int32)
    for each in objects:
        parts = [part.node for part in each.parts]
        owner_of[parts], class_of[parts] = each.id, class_ids[each.label]
    owners = owner_of.take(nodes)

    in_view = silhouettes(shot, objects, owners, nodes > 0)
    found = _keypoints_of(shot, [each for each in in_view if each.label in layouts], layouts, tolerance)
    seen = []
    for each, (full, in_frame) in in_view.items():
        visible = full._replace(mask=owners[full.window] == each.id).trimmed()
        seen.append(SeenObject(each, class_ids[each.label], visible, full, in_frame, shot.size, found.get(each)))
    names = {label: tuple(layout) for label, layout in layouts.items()}
    return Annotations(tuple(seen), owners, class_of.take(nodes), tuple(class_ids), names, shot.camera, shot.size)


def class_ids_of(classes: object, world: Scene, objects: list[SceneObject]) -> dict[str, int]:
    if classes is None:  # hidden nodes count, so that hiding one renumbers nothing
        classes = sorted({each.label for each in world.tree.entries.values() if each.label is not None}) or [
            DEFAULT_LABEL
        ]
    names = list(classes) if isinstance(classes, Iterable) and not isinstance(classes, str | set) else [None]
    if not all(isinstance(name, str) for name in names):
        raise ArgumentTypeError(f"classes must be a list of names, not {classes!r}")
    class_ids = {str(name): number for number, name in enumerate(names, 1)}
    if len(class_ids) < len(names):
        raise ArgumentError("classes lists a name twice")
    for each in objects:
        if each.label not in class_ids:
            hint = arguments.suggestion(each.label, class_ids)
            raise ArgumentError(f"node {each.id} has the label {each.label!r}, which is not in classes{hint}")
    return class_ids


def _checked_layouts(given: object, classes: Iterable[str]) -> dict[str, dict[str, FloatArray | str]]:
    if not isinstance(given, Mapping) or not all(isinstance(each, Mapping) and each for each in given.values()):
        raise ArgumentTypeError('keypoints must be a dict of dicts, such as {"chair": {"seat": (0, 0.45, 0)}}')
    return {
        arguments.choice("each class in keypoints", label, list(classes)): {
            str(name): place if isinstance(place, str) else arguments.array(f"keypoint {name!r}", place, (3,))
            for name, place in layout.items()
        }
        for label, layout in given.items()
    }


def _keypoints_of(
    shot: PosedView, objects: list[SceneObject], layouts: dict[str, dict[str, FloatArray | str]], tolerance: float
) -> dict[SceneObject, Keypoints]:
    """All objects' rays are traced in one go."""
    if not objects:
        return {}
    points = [
        shot.world[each.id].find(place).world_from_model[:3, 3]
        if isinstance(place, str)
        else each.world_from_model[:3, :3] @ place + each.world_from_model[:3, 3]
        for each in objects
        for place in layouts[each.label].values()
    ]
    ends = np.cumsum([len(layouts[each.label]) for each in objects])
    fields = (np.split(values, ends[:-1]) for values in keypoints_of(shot, np.array(points), tolerance))
    return dict(zip(objects, map(Keypoints, *fields), strict=True))
