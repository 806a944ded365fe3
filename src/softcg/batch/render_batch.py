"""The one call that makes a dataset."""

import inspect
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from numpy.typing import ArrayLike

from softcg import arguments
from softcg.batch.inputs import NamedModel, absolute, find_models
from softcg.batch.jobs import Limits, check_limits
from softcg.batch.plan import ORBIT_OPTIONS, RENDER_OPTIONS, Plan, check_plan
from softcg.batch.records import MANIFEST, ManifestEntry
from softcg.batch.variation import Varied
from softcg.errors import ArgumentTypeError, warn
from softcg.geometry.space import Up
from softcg.keywords import check_keywords
from softcg.saving import PathLike, as_path
from softcg.scene.camera import Camera


class BatchReport(NamedTuple):
    """How many of the models or scenes that a run was given met each end. `read_manifest` has the details."""

    out: Path
    rendered: int
    kept: int  # their folders were current already
    failed: int


def render_batch(
    models: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    views: int | PathLike | Camera | Sequence[Camera] = 24,
    size: int | tuple[int, int] | None = None,
    outputs: str | Iterable[str] = "color",
    depth_scale: float | Literal["auto"] = 1000,
    unit_box: bool = False,
    up: ArrayLike | str | None = None,
    world_up: Up | None = None,
    environment: object = "studio",
    asset_root: PathLike | None = None,
    vary: Varied | Iterable[Varied] = (),
    shards: int | None = None,
    root: PathLike | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    threads: int | None = None,
    scheduler: object = None,
    timeout: float | None = 3600,
    memory_limit: int | str | None = None,
    progress: bool | None = None,
    on_model: Callable[[ManifestEntry], object] | None = None,
    **options: Any,
) -> BatchReport:
    """Render views of many models into the folder `out`, or do what is missing there.

    A model that fails is recorded and counted, and raises nothing.

    models: model files, folders to search, and text files that list either.
    views: a count; a transforms.json or a COLMAP model; or Cameras. A count goes with these options:
        `layout` ("ring", "sphere" or "random"), `azimuth`, `elevation`, `distance`, `fov_y`, `orthographic`, `margin`.
    outputs: those of `render`. A suffix sets the format, as in "depth.png", "normal.exr" or "instance.npz".
    depth_scale: the levels of depth.png for each unit. "auto" takes the greatest power of ten that fits each model.
    unit_box: centre each model on the origin, and make the longest side of its box 1.
    up, world_up: the models' up axis, if not their format's; and an axis that each is turned to stand along.
    environment, asset_root: as `Scene.environment`, and as for `load`.
    vary: what differs from view to view, by `seed`: any of "light", "environment" (its turn) and "distance".
    shards: write WebDataset tar files of this many models each, in place of a folder for each model.
    root: name each model by its path under this folder.
    overwrite: if `out` was made with other settings, delete all of its views. Otherwise that is an error.
    workers, threads: processes, and the threads of each. By default they fill the CPUs, processes first.
    scheduler: the address of a Dask scheduler, or a `distributed.Client`, in place of processes on this machine.
    timeout, memory_limit: for one model, in seconds; and for one worker, in bytes or like "4GB".
    progress: whether to show a bar. By default a terminal gets one.
    on_model: is called with the entry of each model that a worker has dealt with.
    options: any other option of `render`. `seed` also chooses random views.
    """
    check_keywords("render_batch", options, OPTIONS)
    folder = absolute(as_path("out", out))
    placing = unit_box, up, world_up, environment, asset_root
    plan = check_plan(views, size, outputs, depth_scale, *placing, vary, shards, **options)
    limits = check_limits(workers, threads, timeout, memory_limit, scheduler)
    found = find_models(models, None if root is None else absolute(as_path("root", root)), folder)
    named = (views, environment, options.get("background"))
    return run_plan(plan, found, named, Path(out), limits, overwrite, scheduler, progress, on_model)


def run_plan(
    plan: Plan,
    jobs: Iterable[NamedModel],
    inputs: Iterable[object],
    out: Path,
    limits: Limits,
    overwrite: object,
    scheduler: object,
    progress: object,
    on_entry: Callable[[ManifestEntry], object] | None,
) -> BatchReport:
    """`inputs` are the arguments that may name files."""
    from softcg.batch.driver import Driver  # `import softcg` need not wait for SQLite and the rest

    noun = "scene" if plan.scenes else "model"
    if on_entry is not None and not callable(on_entry):
        raise ArgumentTypeError(f"on_{noun} must be a function, not {on_entry!r}")
    shown = None if progress is None else arguments.flag("progress", progress)
    driver = Driver(absolute(out), plan, limits, on_entry or (lambda _: None))
    driver.folder.check_spared(Path(each) for each in inputs if isinstance(each, str | os.PathLike))
    driver.run(jobs, arguments.flag("overwrite", overwrite), scheduler, shown)
    counts = driver.counts
    if counts["warned"]:
        warn(f"something was left out of the views of {counts['warned']:,} of the {noun}s; see {out / MANIFEST}")
    return BatchReport(out, counts["rendered"], counts["kept"], counts["failed"])


OPTIONS = {*inspect.signature(render_batch).parameters, *RENDER_OPTIONS, *ORBIT_OPTIONS} - {"options"}
