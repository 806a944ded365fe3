"""What the driver and the workers say to each other, and the limits that they keep, which change no byte."""

import hashlib
import pickle
import re
import sys
from pathlib import Path
from typing import NamedTuple

from softcg import arguments
from softcg.batch.inputs import NamedModel
from softcg.batch.plan import Plan
from softcg.batch.records import ModelRecord
from softcg.errors import ArgumentError, Error
from softcg.settings import MAX_THREADS, check_threads
from softcg.version import __version__

_LEAST_MEMORY = 2**28  # Python, NumPy and the kernels take most of this
_LONGEST_TIMEOUT = 1e6  # what a timer can count on every system


class Limits(NamedTuple):
    workers: int | None
    threads: int | None
    timeout: float | None
    memory_limit: int | None


def check_limits(workers: object, threads: object, timeout: object, memory_limit: object, scheduler: object) -> Limits:
    if workers is not None and scheduler is not None:
        raise ArgumentError("workers is for this machine; a scheduler has workers of its own")
    return Limits(
        None if workers is None else arguments.integer("workers", workers, 1, MAX_THREADS),
        check_threads(threads),
        None if timeout is None else arguments.positive("timeout", timeout, _LONGEST_TIMEOUT),
        None if memory_limit is None else _bytes(memory_limit),
    )


def _bytes(given: object) -> int:
    size = given
    if isinstance(given, str):
        found = re.fullmatch(r"(?i)\s*(\d+\.?\d*)\s*([kmgt])i?b?\s*", given)
        if found is None:
            raise ArgumentError(f"memory_limit must be like 4GB or 500MB, not {given!r}")
        size = float(found[1]) * 1024 ** ("kmgt".index(found[2].lower()) + 1)
    checked = int(arguments.positive("memory_limit", size, 2**62))
    if checked < _LEAST_MEMORY:
        raise ArgumentError(f"memory_limit must be at least 256MB, not {given!r}; a number without a unit is bytes")
    if sys.platform != "linux":
        raise ArgumentError("memory_limit needs Linux; no other system enforces it")
    return checked


class ModelJob(NamedTuple):
    model: NamedModel
    known: ModelRecord | None  # of a folder that is current, unless a file that the model lacked has turned up


class JobResult(NamedTuple):
    """With neither a draft nor an error, the model's folder is current."""

    seconds: float | None
    draft: str | None = None
    error: str | None = None
    is_fatal: bool = False  # the dataset cannot be written, so no other model would fare better


class WorkerConfig(NamedTuple):
    """What all jobs share. The plan may hold large pictures, so it travels once, as a file among the drafts."""

    file: Path
    digest: str
    version: str
    threads: int
    timeout: float | None
    memory_limit: int | None

    @classmethod
    def issue(
        cls, plan: Plan, drafts: Path, threads: int, timeout: float | None, memory_limit: int | None
    ) -> "WorkerConfig":
        data = pickle.dumps(plan)
        (drafts / "plan").write_bytes(data)
        return cls(drafts / "plan", hashlib.sha256(data).hexdigest(), __version__, threads, timeout, memory_limit)

    def read_plan(self) -> Plan:
        if __version__ != self.version:
            raise Error(f"it has softcg {__version__}, and the run was started with {self.version}")
        if not self.file.is_file():
            raise Error(f"it cannot see {self.file.parent}; every machine needs the dataset's folder at the same path")
        data = self.file.read_bytes()
        if hashlib.sha256(data).hexdigest() != self.digest:  # others may write here, and a pickle can run code
            raise Error(f"{self.file} was changed after the run began")
        plan: Plan = pickle.loads(data)
        return plan
