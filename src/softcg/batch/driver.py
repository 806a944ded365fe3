"""One run: find what the dataset lacks, hand it to workers, and enter what comes back."""

import errno
import os
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from softcg import arguments
from softcg.batch.bop import keep_shapes
from softcg.batch.cluster import connection, run_on_cluster
from softcg.batch.folder import SHAPES, Folder, is_reserved
from softcg.batch.index import write_index
from softcg.batch.inputs import NamedModel
from softcg.batch.jobs import JobResult, Limits, ModelJob, WorkerConfig
from softcg.batch.ledger import Ledger
from softcg.batch.plan import Plan
from softcg.batch.records import IN_THE_WAY, MANIFEST, ManifestEntry, ModelRecord, read_record
from softcg.batch.shards import Shards
from softcg.batch.summaries import write_summaries
from softcg.batch.views import precompile
from softcg.batch.worker import run_here
from softcg.errors import ArgumentError, Error, SaveError
from softcg.formats.loading import READERS, WITH_ATTRIBUTES
from softcg.images.outputs import OUTPUTS
from softcg.progress import is_bar_shown
from softcg.saving import is_same_file

# What one model's name can cause. Any other failure to write would befall every model.
_FAULTS_OF_A_NAME = (errno.ENAMETOOLONG, errno.ENOTDIR, errno.EEXIST, errno.EINVAL, errno.EILSEQ)


class Driver:
    def __init__(self, out: Path, plan: Plan, limits: Limits, on_model: Callable[[ManifestEntry], object]) -> None:
        self.folder, self.plan, self.limits, self.on_model = Folder(out), plan, limits, on_model
        self.ledger = Ledger()
        self.shards = Shards(self.folder, plan.shards) if plan.shards else None
        self.counts: Counter[str] = Counter()
        self._start_ns = time.time_ns()

    def run(self, models: Iterable[NamedModel], overwrite: bool, scheduler: object, progress: bool | None) -> None:
        try:
            with closing(self.ledger), ExitStack() as stack:
                if self.shards:
                    stack.callback(self.shards.close)
                # All that can be refused is refused before the folder is touched.
                self.ledger.add_models(models)
                self._check_models()
                client = None if scheduler is None else stack.enter_context(connection(scheduler))
                stack.enter_context(self.folder.held())
                self.folder.adopt(self.plan.settings(), overwrite)
                waiting = self._survey(overwrite)
                try:
                    self._render(waiting, client, progress)
                except BaseException:
                    with suppress(OSError, sqlite3.Error, Error):
                        self._summarise()
                    raise
                self._summarise()
        except sqlite3.Error as error:
            raise SaveError(f"cannot keep the list of models in the temporary folder: {error}") from error
        except OSError as error:
            raise error if isinstance(error, Error) else self._cannot_write(error.strerror or error) from None

    def _check_models(self) -> None:
        suffixes = set()
        for model in self.ledger.models():
            suffixes.add(model.path.suffix.lower())
            if is_reserved(top := model.name.partition("/")[0]):
                raise ArgumentError(f"{model.path} cannot be called {model.name}: the dataset has its own {top}")
        if not suffixes:
            raise ArgumentError(f"there are no models among the inputs; the known suffixes are {', '.join(READERS)}")
        if suffixes.isdisjoint(WITH_ATTRIBUTES) and not self.plan.scenes:
            for encoding in self.plan.encodings:
                arguments.choice("each of outputs", encoding.output, OUTPUTS)

    def _survey(self, overwrite: bool) -> int:
        """Sort the models into those whose folders are current and those that wait. Gives the number that wait."""
        for entry in self.folder.entries():
            self.ledger.enter(entry)
        waiting = 0
        if self.shards:
            self.shards.assign(model.name for model in self.ledger.models())
        for model in self.ledger.models():
            earlier = self.ledger.entry(model.name)
            if earlier is not None and not overwrite and not self.plan.scenes:
                _refuse_a_namesake(model, Path(earlier.path), self._record(model.name, whole=False))
            record = self._current_record(model)
            if record is None and earlier is not None and earlier.status == "ok":
                self.ledger.forget(model.name)  # it is no longer true, even if this run is cut short
            if record is None or record.is_in_doubt(model.path, self.plan.asset_root):
                self.ledger.add_waiting(model, earlier is not None and earlier.status == "failed")
                waiting += 1
                if self.shards:
                    self.shards.expect(model.name)
            else:
                self.ledger.enter(self._kept(model, record))
        return waiting

    def _record(self, name: str, whole: bool = True) -> ModelRecord | None:
        """From its folder, or else from its shard."""
        record = read_record(target := self.folder.path / name)
        if self.shards and not (record and record.files):
            return self.shards.record(name)
        return record if record and (not whole or record.is_whole(target)) else None

    def _current_record(self, model: NamedModel) -> ModelRecord | None:
        if (record := self._record(model.name)) is None:
            return None
        earlier = self.ledger.entry(model.name)
        is_untouched = earlier and earlier.stamp and earlier.stamp == record.stamp(model.path, self._start_ns)
        return record if (is_untouched and not record.redirections(model.path)) or record.is_of(model.path) else None

    def _render(self, waiting: int, client: Any, progress: bool | None) -> None:
        if not waiting:
            return
        self.folder.remove_summaries()
        self.folder.write(MANIFEST, self.ledger.lines(with_waiting=False))  # so that no model ever has two lines
        with (
            closing(self._start(waiting, client)) as results,
            (self.folder.path / MANIFEST).open("ab") as manifest,
            batch_bar(waiting, "scenes" if self.plan.scenes else "models", progress) as advance,
        ):
            for job, result in results:
                self._enter(self._settle(job, result), manifest)
                if self.shards:
                    self.shards.settle(job.model.name)
                advance(self.counts["failed"])

    def _start(self, waiting: int, client: Any) -> Generator[tuple[ModelJob, JobResult], None, None]:
        from softcg.kernel import pool

        workers, threads, timeout, memory_limit = self.limits
        jobs = (ModelJob(model, self._current_record(model)) for model in self.ledger.waiting())
        if client is not None:
            config = WorkerConfig.issue(self.plan, self.folder.drafts, threads or 1, timeout, memory_limit)
            return run_on_cluster(jobs, config, client)
        precompile(self.plan)  # here, once, and the workers find the kernels on disk
        workers = min(waiting, workers or max(1, pool.usable_cpus() // (threads or 1)))
        threads = threads or max(1, pool.usable_cpus() // workers)
        return run_here(
            jobs, WorkerConfig.issue(self.plan, self.folder.drafts, threads, timeout, memory_limit), workers
        )

    def _settle(self, job: ModelJob, result: JobResult) -> ManifestEntry:
        model = job.model
        if result.is_fatal:
            raise self._cannot_write(result.error)
        if job.known is not None and result.draft is None and result.error is None:
            return self._kept(model, job.known)
        try:
            error = self._move_in(job, result)
        except OSError as fault:
            if fault.errno not in _FAULTS_OF_A_NAME:
                raise
            error = f"its folder cannot be made: {fault.strerror}"
        record = None if error else read_record(self.folder.path / model.name)
        if record is None:
            self.counts["failed"] += 1
            error = error or "its views vanished; do all machines share the dataset's folder?"
            return ManifestEntry(model.name, "failed", error, [], result.seconds, str(model.path), None)
        return self._done("rendered", model, record, result.seconds)

    def _move_in(self, job: ModelJob, result: JobResult) -> str | None:
        """Gives the model's error, if it has one."""
        name, path = job.model
        if result.draft is not None:
            keep_shapes(self.folder.drafts / result.draft, self.folder.private / SHAPES)
            if obstacle := self.folder.in_the_way(result.draft, name):
                return f"{obstacle} {IN_THE_WAY}"
            self.folder.commit(result.draft, name)
        # A file that is absent may only be on a disk that is not mounted.
        elif job.known is None and (self.plan.scenes or path.exists()):
            self.folder.discard(name)  # these are the views of what the model used to be
            if self.shards:
                self.shards.drop(name)
        return result.error

    def _kept(self, model: NamedModel, record: ModelRecord) -> ManifestEntry:
        earlier = self.ledger.entry(model.name)
        return self._done("kept", model, record, earlier.seconds if earlier and earlier.status == "ok" else None)

    def _done(self, how: str, model: NamedModel, record: ModelRecord, seconds: float | None) -> ManifestEntry:
        self.counts[how] += 1
        self.counts["warned"] += bool(record.warnings)
        stamp = record.stamp(model.path, self._start_ns)
        return ManifestEntry(model.name, "ok", None, record.warnings, seconds, str(model.path), stamp)

    def _enter(self, entry: ManifestEntry, manifest: BinaryIO) -> None:
        self.ledger.enter(entry)
        manifest.write(entry.line())
        manifest.flush()
        self.on_model(entry)

    def _summarise(self) -> None:
        self.folder.write(MANIFEST, self.ledger.lines(with_waiting=True))
        try:
            if self.shards:
                self.shards.pack_all()
            if self.plan.scenes:
                write_summaries(self.folder, self.ledger, self.plan.scenes)
        finally:
            write_index(self.folder, self.ledger, self.shards)

    def _cannot_write(self, reason: object) -> SaveError:
        return SaveError(
            f"cannot write to {self.folder.path}: {reason}; after that is mended, the same command goes on"
        )


def _refuse_a_namesake(model: NamedModel, earlier: Path, record: ModelRecord | None) -> None:
    """A model in another place is the same model only if it is made of the same files."""
    if is_same_file(earlier, model.path) or not os.path.lexists(model.path):
        return
    if record is None or not record.files:
        return
    # One that has moved may have gained a texture on the way.
    if not (record.is_of(model.path) if os.path.lexists(earlier) else record.has_sources_of(model.path)):
        raise ArgumentError(
            f"the dataset's {model.name} is {earlier}, and {model.path} would replace it; "
            "set root so that their names differ, or set overwrite"
        )


# Models take from milliseconds to minutes, so a rate must be taken over many.
_RATE_SECONDS = 600


@contextmanager
def batch_bar(total: int, noun: str, shown: bool | None) -> Iterator[Callable[[int], None]]:
    """Gives a function to call after each model, with the failures so far. By default only a terminal gets a bar."""
    if not is_bar_shown(shown):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = (
        BarColumn(),
        MofNCompleteColumn(),
        "{task.fields[rate]}",
        TimeRemainingColumn(),
        "left, {task.description}",
    )
    console = Console(stderr=True)
    bar = Progress(*columns, console=console, redirect_stdout=False, speed_estimate_period=_RATE_SECONDS)
    task = bar.add_task("0 failed", total=total, rate="")

    def advance(failed: int) -> None:
        (state,) = bar.tasks
        rate = (state.completed + 1) / (state.elapsed or 1.0)
        bar.update(task, advance=1, description=f"{failed:,} failed", rate=_as_rate(rate, noun))

    with bar:
        yield advance


def _as_rate(per_second: float, noun: str) -> str:
    return f"{per_second:.1f} {noun}/s" if per_second >= 1 else f"{60 * per_second:.1f} {noun}/min"
