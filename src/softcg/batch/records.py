"""model.json: the files that a model's folder was made from and the files that it holds, to tell if it is current."""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from softcg.version import __version__

FORMAT = 1
RECORD = "model.json"


class Record(NamedTuple):
    """It holds no time and no absolute path, so it is the same wherever and whenever it is made."""

    sources: dict[str, str | None]  # digests, by path from the model file's folder; "" is that file itself
    files: dict[str, int]  # sizes, by name
    warnings: list[str]
    incomplete: bool  # loading left something out, which may turn up later
    instances: dict[str, str | None]  # the names of the nodes, by id

    def is_whole(self, folder: Path) -> bool:
        try:
            return all((folder / name).stat().st_size == size for name, size in self.files.items())
        except (OSError, ValueError):
            return False

    def is_of(self, model: Path) -> bool:
        """Whether the model and the files that it uses still have the contents that were rendered."""
        return all(known and _digest(_source(model, key)) == known for key, known in self.sources.items())

    def stamp(self, model: Path, since_ns: int) -> str | None:
        """Changes if any source is touched, so an equal stamp saves reading them. None if one was touched lately."""
        if os.name == "nt":  # its ctime is the time of creation, so a copy that keeps its date would go unnoticed
            return None
        try:
            found = [_source(model, key).stat() for key in self.sources]
        except (OSError, ValueError):
            return None
        facts = (self.sources, [(each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in found])
        is_settled = all(self.sources.values()) and all(each.st_ctime_ns <= since_ns for each in found)
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16] if is_settled else None


def read_record(folder: Path) -> Record | None:
    """None if it is absent or damaged."""
    try:
        stored = json.loads((folder / RECORD).read_bytes())
        record = Record(*(stored[field] for field in Record._fields))
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return None
    kinds = (dict, dict, list, bool, dict)
    return record if all(map(isinstance, record, kinds)) and record.sources else None


def as_json(fields: dict[str, Any]) -> bytes:
    """Any stored file of ours: with its format, and a line for each key and for each of its frames."""

    def text(key: str, value: Any) -> str:
        return "[\n  " + ",\n  ".join(map(json.dumps, value)) + "\n ]" if key == "frames" else json.dumps(value)

    stamped = {"format": FORMAT, "softcg": __version__, **fields}
    return ("{\n" + ",\n".join(f' "{key}": {text(key, value)}' for key, value in stamped.items()) + "\n}\n").encode()


def digest_sources(model: Path, references: Iterable[Path], since_ns: int) -> dict[str, str | None]:
    """A file that changed after loading began may not be what was loaded. It gets None, which matches nothing."""
    keys = sorted(Path(os.path.relpath(path, model.parent.resolve())).as_posix() for path in references)
    digests = {key: _digest(_source(model, key)) for key in ("", *keys)}
    return {key: None if _changed_since(_source(model, key), since_ns) else each for key, each in digests.items()}


def _source(model: Path, key: str) -> Path:
    return model.parent / key if key else model


def _changed_since(path: Path, since_ns: int) -> bool:
    return not path.exists() or path.stat().st_ctime_ns > since_ns


def _digest(path: Path) -> str | None:
    try:
        if not path.is_file():  # reading a pipe might never end
            return None
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except (OSError, ValueError):
        return None
