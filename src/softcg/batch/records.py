"""What a dataset records of each model.

model.json has the files that a model's folder was made from and the files that it holds, to tell if it is current.
manifest.jsonl has a line for each model.
"""

import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from softcg import arguments
from softcg.errors import FormatError
from softcg.formats.model_file import References, in_any_case
from softcg.saving import PathLike, as_path, contents, file_digest
from softcg.version import __version__

FORMAT = 1
RECORD = "model.json"
IN_THE_WAY = "is in the way: softcg did not make it, or it has changed since; move it"


class ModelRecord(NamedTuple):
    """It holds no time and no absolute path, so it is the same wherever and whenever it is made."""

    sources: dict[str, str | None]  # digests, by path from the model file's folder; "" is that file itself
    files: dict[str, int]  # sizes, by name
    warnings: list[str]
    incomplete: bool  # loading left something out, which may turn up later
    instances: dict[str, str | None]  # the names of the nodes, by id
    # 0.1.0 wrote none of these.
    digests: dict[str, str] | None = None  # of `files`
    lookups: dict[str, str | None] | None = None  # each path that loading tried, and the source that it led to
    asset_root: str | None = None

    def is_whole(self, folder: Path) -> bool:
        try:
            return all((folder / name).stat().st_size == size for name, size in self.files.items())
        except (OSError, ValueError):
            return False

    def owns(self, folder: Path, name: str) -> bool:
        """Whether this file of the folder is as softcg wrote it."""
        if (path := folder / name).is_symlink() or not path.is_file():
            return False
        if name == RECORD:  # no key was added, and no other program has laid it out
            data = contents(path) or b"{}"
            stored = json.loads(data)
            return data == as_json(stored) and stored.keys() <= {"format", "softcg", *self._fields}
        if path.stat().st_size != self.files.get(name):
            return False
        return self.digests is None or file_digest(path) == self.digests.get(name)

    def has_sources_of(self, model: Path) -> bool:
        """Whether the model and the files that it used still have the contents that were rendered."""
        return all(known and file_digest(_source(model, key)) == known for key, known in self.sources.items())

    def is_of(self, model: Path) -> bool:
        """The same, and each path in the model leads to what it did."""
        return self.has_sources_of(model) and all(
            now and then and file_digest(_source(model, now)) == self.sources.get(then)
            for now, then in self.redirections(model)
        )

    def redirections(self, model: Path) -> list[tuple[str | None, str | None]]:
        """For each path that leads elsewhere than it did, as through a changed link: where to now, and where then."""
        pairs = ((_found_at(model, key), then) for key, then in (self.lookups or {}).items())
        return [(now, then) for now, then in pairs if now != then]

    def is_in_doubt(self, model: Path, asset_root: Path | None) -> bool:
        """Whether only loading the model can tell that it is made of the same files."""
        if self.incomplete or self.sources.keys() <= {""}:
            return self.incomplete
        return self.lookups is None or self.asset_root != _root_key(model, asset_root) or bool(self.redirections(model))

    def has_inputs_of(self, loaded: "ModelRecord") -> bool:
        if not all(loaded.sources.values()):
            return False
        if self.lookups is None:  # its sources include files that were not read
            return loaded.sources.items() <= self.sources.items() and loaded.incomplete <= self.incomplete
        return self._contents_by_path() == loaded._contents_by_path()

    def _contents_by_path(self) -> dict[str, str | None]:
        found = {key: source for key, source in (self.lookups or {}).items() if source}
        return {key: self.sources.get(source) for key, source in {"": "", **found}.items()}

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


def read_record(folder: Path) -> ModelRecord | None:
    """None if it is absent or damaged."""
    try:
        return as_record(json.loads((folder / RECORD).read_bytes()))
    except (OSError, ValueError, RecursionError):
        return None


def as_record(stored: object) -> ModelRecord | None:
    if not isinstance(stored, dict):
        return None
    record = ModelRecord._make(map(stored.get, ModelRecord._fields))
    kinds = (dict, dict, list, bool, dict, dict | None, dict | None, str | None)
    return record if all(map(isinstance, record, kinds)) and (record.sources or record.digests) else None


def as_json(fields: dict[str, Any]) -> bytes:
    """Any stored file of ours: with its format, and a line for each key and for each of its frames."""

    def text(key: str, value: Any) -> str:
        return "[\n  " + ",\n  ".join(map(json.dumps, value)) + "\n ]" if key == "frames" else json.dumps(value)

    stamped = {"format": FORMAT, "softcg": __version__, **fields}
    return ("{\n" + ",\n".join(f' "{key}": {text(key, value)}' for key, value in stamped.items()) + "\n}\n").encode()


def record_inputs(
    model: Path, is_source: bool, references: References, asset_root: Path | None, since_ns: int
) -> ModelRecord:
    """A file that changed after loading began may not be what was loaded. It gets None, which matches nothing.

    A scene's script is no source: the dataset's settings have a digest of as much of it as matters.
    """
    keys = sorted(_key(model, path) for path in references.found)
    digests = {key: file_digest(_source(model, key)) for key in [""] * is_source + keys}
    sources = {key: None if _changed_since(_source(model, key), since_ns) else each for key, each in digests.items()}
    lookups = {_key(model, place): _file_key(model, found) for place, found in sorted(references.lookups.items())}
    return ModelRecord(sources, {}, [], False, {}, {}, lookups, _root_key(model, asset_root) if keys else None)


def _key(model: Path, path: Path) -> str:
    return Path(os.path.relpath(path, model.parent.resolve())).as_posix()


def _file_key(model: Path, found: Path | None) -> str | None:
    return _key(model, found) if found and found.is_file() else None


def _root_key(model: Path, asset_root: Path | None) -> str | None:
    return None if asset_root is None else _key(model, asset_root.resolve())


def _found_at(model: Path, key: str) -> str | None:
    try:
        return _file_key(model, in_any_case(model.parent.resolve(), key).resolve())
    except (OSError, ValueError, RuntimeError):  # an impossible name, a loop of links
        return None


def _source(model: Path, key: str) -> Path:
    return model.parent / key if key else model


def _changed_since(path: Path, since_ns: int) -> bool:
    return not path.exists() or path.stat().st_ctime_ns > since_ns


MANIFEST = "manifest.jsonl"


class ManifestEntry(NamedTuple):
    model: str  # its folder under the dataset's
    status: Literal["ok", "failed"]
    error: str | None
    warnings: list[str]
    seconds: float | None  # None if a run was killed before it could say
    path: str  # of the file that was read
    stamp: str | None

    def line(self) -> bytes:
        return json.dumps({"format": FORMAT, **self._asdict()}).encode() + b"\n"

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "ManifestEntry":
        """Keys that a later release has added are passed over."""
        entry = cls(*(stored[field] for field in cls._fields))
        kinds = (str, str, str | None, list, float | int | None, str, str | None)
        if not all(map(isinstance, entry, kinds)) or not all(isinstance(each, str) for each in entry.warnings):
            raise TypeError("a value is of the wrong kind")
        arguments.choice("status", entry.status, ("ok", "failed"))
        arguments.number("seconds", entry.seconds or 0)
        os.fsencode(entry.model + entry.path)
        return entry


def read_manifest(out: PathLike) -> Iterator[ManifestEntry]:
    """The entry of each model in a dataset's folder, one at a time. It may be read while a run is adding to it."""
    path = as_path("out", out) / MANIFEST
    try:
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as lines:
            for number, line in enumerate(lines, 1):
                try:
                    stored = json.loads(line)
                    check_format(path, stored["format"])
                    entry = ManifestEntry.from_json(stored)
                except (ValueError, KeyError, TypeError, RecursionError) as error:
                    if line.isspace() or _is_cut_short(line):
                        continue
                    reason = f"it has no {error}" if type(error) is KeyError else error
                    raise FormatError(
                        f"{path}, line {number}: this is not a model's entry ({reason}); "
                        "mend the line, or move the file and run the batch again"
                    ) from error
                yield entry
    except OSError as error:
        raise FormatError(f"{path}: cannot read the file: {error.strerror}") from error


def _is_cut_short(line: str) -> bool:
    """A kill, a full disk or a power cut leaves the start of a last line, which the next run writes again."""
    start, text = f'{{"format": {FORMAT}, "model": ', line.rstrip("\0")
    try:
        json.JSONDecoder().raw_decode(text)
    except (ValueError, RecursionError):
        return not line.endswith("\n") and start.startswith(text[: len(start)])
    return False


def check_format(path: PathLike, found: object) -> None:
    if found != FORMAT:
        raise FormatError(f"{path} has format {found!r}, and this softcg knows only format {FORMAT}; upgrade softcg")
