"""The files that follow from all of a dataset's scenes, such as COCO's annotations. Each run writes them anew."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from softcg.batch import bop
from softcg.batch.folder import SHAPES, Folder
from softcg.batch.ledger import Ledger
from softcg.batch.plan import ScenesPlan
from softcg.batch.views import TRANSFORMS
from softcg.errors import FormatError
from softcg.vision.coco import coco_category, coco_image

ANNOTATIONS = "annotations.json"

Json = dict[str, Any]
Scenes = Callable[[], Iterable[tuple[str, list[Json]]]]


def write_summaries(folder: Folder, ledger: Ledger, plan: ScenesPlan) -> None:
    def scenes() -> Iterator[tuple[str, list[Json]]]:
        for entry in ledger.entries("ok"):
            path = folder.path / entry.model / TRANSFORMS
            try:
                stored = json.loads(path.read_bytes())
                yield entry.model, [frame | {"unit": stored["unit"]} for frame in stored["frames"]]
            except FileNotFoundError:  # it was deleted, and is beyond this run's count
                continue
            except (ValueError, KeyError) as error:
                raise FormatError(f"{path} is damaged; delete it, and its scene is made again") from error

    if plan.format == "bop":
        folder.write_summaries(bop.summaries(scenes, plan.classes, folder.private / SHAPES))
    elif plan.format == "coco":
        folder.write_summaries([(ANNOTATIONS, _coco(scenes, plan))])


def _coco(scenes: Scenes, plan: ScenesPlan) -> Iterator[bytes]:
    """A piece at a time, as there may be millions of objects."""
    found = {each["label"] for _, frames in scenes() for frame in frames for each in frame["objects"]}
    ids = {name: number for number, name in enumerate(plan.classes or sorted(found), 1)}

    def pictures() -> Iterator[tuple[int, tuple[str, Json]]]:
        return enumerate(((name, frame) for name, frames in scenes() for frame in frames), 1)

    images = (
        coco_image(number, f"{name}/{frame['file_path']}", (frame["w"], frame["h"]), frame["K"])
        for number, (name, frame) in pictures()
    )
    records = (
        {"image_id": number, "category_id": ids[each.pop("label")], **each}
        for number, (_, frame) in pictures()
        for each in frame["objects"]
    )
    lists: dict[str, Iterable[Json]] = {
        "categories": (coco_category(number, name) for name, number in ids.items()),
        "images": images,
        "annotations": ({"id": number, **each} for number, each in enumerate(records, 1)),
    }
    yield b'{"info": {}, "licenses": []'
    for key, rows in lists.items():
        yield f', "{key}": ['.encode()
        yield from (
            b"," * bool(at) + b"\n" + json.dumps(row, separators=(",", ":")).encode() for at, row in enumerate(rows)
        )
        yield b"\n]"
    yield b"}\n"
