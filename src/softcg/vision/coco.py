"""Annotations as a COCO file, for detection, instance segmentation and keypoints."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from softcg import arguments
from softcg.errors import ArgumentError, ArgumentTypeError
from softcg.geometry.portable import compose
from softcg.keywords import suggests_keywords
from softcg.saving import PathLike, as_path, replacing
from softcg.scene.camera import Camera
from softcg.vision.amodal_masks import Patch
from softcg.vision.annotations import Annotations, SeenObject
from softcg.vision.keypoints import Keypoints

Json = dict[str, Any]


@suggests_keywords
def save_coco(
    path: PathLike,
    images: Mapping[Any, Annotations] | Iterable[tuple[PathLike, Annotations]],
    *,
    min_visible_fraction: float = 0.0,
) -> Path:
    """Write the JSON file. The pictures are the caller's to save.

    images: each picture's file name, with its annotations. From a generator of pairs, only one is held at a time.
    min_visible_fraction: objects that show less of themselves are left out, as those wholly hidden always are.
        What is out of frame counts as unseen.
    """
    target = as_path("path", path)
    least = arguments.number("min_visible_fraction", min_visible_fraction, 0, 1)
    categories: dict[str, Json] = {}
    pictures: list[Json] = []
    records: list[Json] = []
    for pair in images.items() if isinstance(images, Mapping) else images if isinstance(images, Iterable) else [images]:
        if not (isinstance(pair, tuple) and len(pair) == 2 and isinstance(pair[1], Annotations)):
            raise ArgumentTypeError('images must pair file names with what annotate returns: {"0.png": annotations}')
        name, annotations = as_path("each name in images", pair[0]).as_posix(), pair[1]
        lens = annotations.camera.intrinsics(annotations.size).tolist()
        pictures.append(coco_image(len(pictures) + 1, name, annotations.size, lens))
        _add_categories(categories, annotations, name)
        for each in annotations:
            if is_kept(each, least):
                ids = {"id": len(records) + 1, "image_id": len(pictures), "category_id": categories[each.label]["id"]}
                records.append(ids | coco_record(each, annotations.camera))

    document = {"info": {}, "licenses": [], "images": pictures, "categories": list(categories.values())}
    with replacing(target) as file:
        file.write(json.dumps(document | {"annotations": records}, separators=(",", ":")).encode())
    return target


def _add_categories(categories: dict[str, Json], annotations: Annotations, picture: str) -> None:
    """Classes are numbered as they first appear, so pictures that share their `classes` keep their class ids."""
    for label in annotations.classes:
        names = annotations.keypoint_names.get(label)
        category = coco_category(len(categories) + 1, label)
        known = categories.setdefault(label, category | ({"keypoints": names, "skeleton": []} if names else {}))
        if known.get("keypoints") != names:
            raise ArgumentError(f"the class {label!r} has other keypoints in {picture} than in the pictures before it")


def is_kept(seen: SeenObject, least_visible: float) -> bool:
    return seen.area > 0 and seen.visible_fraction * seen.in_frame_fraction >= least_visible


def coco_category(number: int, label: str) -> Json:
    return {"id": number, "name": label, "supercategory": label}


def coco_image(number: int, name: str, size: tuple[int, int], lens: list[list[float]]) -> Json:
    return {"id": number, "file_name": name, "width": size[0], "height": size[1], "K": lens}


def coco_record(seen: SeenObject, camera: Camera) -> Json:
    visible = run_lengths(seen._visible, seen._size)
    record = {
        "bbox": seen.box,
        "area": seen.area,
        "iscrowd": 0,
        "segmentation": visible,
        "amodal_bbox": seen.full_box,
        "amodal_segmentation": visible if seen.area == seen.full_area else run_lengths(seen._full, seen._size),
        "visible_fraction": seen.visible_fraction,
        "in_frame_fraction": seen.in_frame_fraction,
        "node": seen.id,
        "opencv_from_model": compose(camera.opencv_from_world, seen.world_from_model).tolist(),
        "model_bounds": seen.bounds.tolist(),
    }
    return record if seen.keypoints is None else record | _keypoints(seen.keypoints)


def _keypoints(points: Keypoints) -> Json:
    """COCO's coordinates start at the picture's corner. Its flag is 0 for absent, 1 for hidden and 2 for visible."""
    places = np.where(points.in_view[:, None], points.pixels + 0.5, 0).round(3).tolist()
    flags = (points.in_view.astype(int) + points.visible).tolist()
    flat = [value for place, flag in zip(places, flags, strict=True) for value in (*place, flag)]
    return {"keypoints": flat, "num_keypoints": int(points.in_view.sum())}


def run_lengths(patch: Patch, size: tuple[int, int]) -> Json:
    """COCO's compressed form: the lengths of alternate runs of 0s and 1s, down the columns of the whole picture."""
    (width, height), (rows, columns) = size, patch.mask.shape
    padded = np.zeros((columns, rows + 2), bool)
    padded[:, 1:-1] = patch.mask.T
    column, row = np.divmod((padded[:, 1:] != padded[:, :-1]).ravel().nonzero()[0], rows + 1)
    changes = (column + patch.left) * height + row + patch.top
    if rows == height:  # a run may go on in the next column
        changes = np.setxor1d(changes[::2], changes[1::2])
    ends = np.concatenate([[0], changes[changes < width * height], [width * height]])
    counts = ends[1:] - ends[:-1]
    # From the fourth on, a run is given as its difference from the last run of the same value.
    counts[3:] = counts[3:] - counts[1:-2]
    # Each becomes signed digits of five bits, lowest first, with a sixth bit that says whether more follow.
    rest = counts[:, None] >> np.arange(0, 35, 5)
    goes_on = (rest < -16) | (rest > 15)
    is_written = np.column_stack([np.ones(len(counts), bool), goes_on[:, :-1]])
    characters = (rest & 31) + 32 * goes_on + ord("0")
    return {"size": (height, width), "counts": characters[is_written].astype(np.uint8).tobytes().decode()}
