"""The one call that makes a dataset of whole scenes."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal

from softcg import arguments
from softcg.batch.inputs import NamedModel
from softcg.batch.jobs import check_limits
from softcg.batch.plan import RENDER_OPTIONS, Format, check_plan, check_scenes
from softcg.batch.recipes import SceneMaker
from softcg.batch.records import ManifestEntry
from softcg.batch.render_batch import BatchReport, run_plan
from softcg.keywords import check_keywords
from softcg.saving import PathLike, as_path

MAX_SCENES = 1_000_000  # their names have six digits, as BOP's do
_OUTPUTS = {"softcg": ("color", "depth", "instance"), "coco": ("color",), "bop": ("color", "depth.png")}


def render_dataset(
    make_scene: SceneMaker,
    count: int,
    out: PathLike,
    *,
    format: Format = "softcg",
    size: int | tuple[int, int] | None = None,
    outputs: str | Iterable[str] | None = None,
    classes: Sequence[str] | None = None,
    min_visible_fraction: float = 0.0,
    depth_scale: float | Literal["auto"] | None = None,
    shards: int | None = None,
    version: str | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    threads: int | None = None,
    scheduler: object = None,
    timeout: float | None = 3600,
    memory_limit: int | str | None = None,
    progress: bool | None = None,
    on_scene: Callable[[ManifestEntry], object] | None = None,
    **options: Any,
) -> BatchReport:
    """Render and label `count` scenes into the folder `out`, or do what is missing there.

    A scene that fails is recorded and counted, and raises nothing.

    make_scene: is given an index, and a NumPy generator that is seeded from it and `seed`. It returns a scene and its
        cameras. It runs in the workers, where `load` reads each file once.
    format: "softcg"; "coco", which adds annotations.json; or "bop".
    size: the default is each camera's, or else 800x600.
    outputs: as for `render_batch`. The default is the format's; BOP always has colour and depth.png.
    classes: the labels, in the order that numbers them from 1. The default is all that were seen, sorted.
    min_visible_fraction: objects that show less of themselves are not labelled. What is out of frame counts as unseen.
    depth_scale: the levels of depth.png for each unit. The default gives millimetres, by `scene.unit`. "auto" takes
        the greatest power of ten that fits each view.
    shards: write WebDataset tar files of this many scenes each, in place of a folder for each scene.
    version: names make_scene in the dataset's settings, in place of a digest of its code. Scenes that were made under
        the same name are kept, however the code has changed.
    on_scene: is called with the entry of each scene that a worker has dealt with.
    overwrite, workers, threads, scheduler, timeout, memory_limit, progress: as for `render_batch`.
    options: any other option of `render`.
    """
    check_keywords("render_dataset", options, OPTIONS)
    folder, total = as_path("out", out), arguments.integer("count", count, 1, MAX_SCENES)
    scenes = check_scenes(make_scene, format, classes, min_visible_fraction, version, depth_scale is None)
    words = _OUTPUTS[scenes.format] if outputs is None else outputs
    if scenes.format == "bop" and options.get("background") is None:  # its pictures have no alpha
        options["background"] = "black"
    scale = 1000 if depth_scale is None else depth_scale
    plan = check_plan(size=size, outputs=words, depth_scale=scale, shards=shards, **options).of_scenes(scenes)
    limits = check_limits(workers, threads, timeout, memory_limit, scheduler)
    split = "train/" * (scenes.format == "bop")
    names = (NamedModel(f"{split}{index:06d}", scenes.recipe.file) for index in range(total))
    return run_plan(plan, names, [options.get("background")], folder, limits, overwrite, scheduler, progress, on_scene)


OPTIONS = {*inspect.signature(render_dataset).parameters, *RENDER_OPTIONS} - {"options"}
