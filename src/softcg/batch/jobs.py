"""What the driver and the workers say to each other."""

import hashlib
import pickle
from pathlib import Path
from typing import NamedTuple

from softcg.batch.inputs import Model
from softcg.batch.plan import Plan
from softcg.batch.records import Record
from softcg.errors import Error
from softcg.version import __version__


class Job(NamedTuple):
    model: Model
    known: Record | None  # of a folder that is current, unless a file that the model lacked has turned up


class Outcome(NamedTuple):
    """With neither a draft nor an error, the model's folder is current."""

    seconds: float | None
    draft: str | None = None
    error: str | None = None
    is_fatal: bool = False  # the dataset cannot be written, so no other model would fare better


class Orders(NamedTuple):
    """What all jobs share. The plan may hold large pictures, so it travels once, as a file among the drafts."""

    file: Path
    digest: str
    version: str
    threads: int
    timeout: float | None
    memory_limit: int | None

    @classmethod
    def issue(cls, plan: Plan, drafts: Path, threads: int, timeout: float | None, memory_limit: int | None) -> "Orders":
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
