"""The dataset's folder. Only the run that holds its lock changes it, and it removes only what runs have written."""

import json
import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from softcg.batch.plan import check_plan
from softcg.batch.records import (
    IN_THE_WAY,
    MANIFEST,
    RECORD,
    ManifestEntry,
    ModelRecord,
    as_json,
    check_format,
    read_manifest,
    read_record,
)
from softcg.batch.shards import SHARD, remove_shards, shard_files
from softcg.errors import ArgumentError, FormatError, SaveError
from softcg.saving import contents, file_digest, is_start_of

SETTINGS = "dataset.json"
_PRIVATE = ".softcg"
SHAPES, _SUMMARIES = "shapes", "summaries.txt"  # in that
_PAGE = re.compile(r"index(-\d+)?\.html")
# Of a model's folder that has lost its views, and still holds files of the user's.
_EMPTIED = ModelRecord({"": None}, {}, [], False, {}, {}, {})


def is_reserved(name: str) -> bool:
    """Whether the dataset has its own use for this name in its top folder."""
    return name in (SETTINGS, MANIFEST, _PRIVATE) or bool(_PAGE.fullmatch(name) or SHARD.fullmatch(name))


class Folder:
    def __init__(self, path: Path) -> None:
        self.path, self.private = path, path / _PRIVATE
        # Workers write only here. Those left over from a run that was killed have another, and so can harm nothing.
        self.drafts = path / _PRIVATE / f"drafts-{uuid.uuid4().hex}"

    @contextmanager
    def held(self) -> Iterator[None]:
        """The system frees the lock when its process ends, however that happens."""
        from filelock import FileLock, Timeout

        self._refuse_a_strangers_files()
        self.drafts.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.drafts.with_name("lock")).acquire(timeout=0)
        except Timeout:
            raise SaveError(f"another run is writing to {self.path}; wait for it, or name another folder") from None
        with lock:
            try:
                self._clear_drafts()
                self.drafts.mkdir()
                yield
            finally:
                self._clear_drafts()

    def adopt(self, settings: Mapping[str, Any], overwrite: bool) -> None:
        """Make these the dataset's settings. Views that were made with others never stay beside the new ones."""
        if (self.path / SETTINGS).exists():
            stored = self._stored_settings(settings)
            changes = [
                f"{key} is {json.dumps(stored.get(key))}, not {json.dumps(settings.get(key))}"
                for key in {**stored, **settings}
                if json.dumps(stored.get(key)) != json.dumps(settings.get(key))  # to Python, True equals 1
            ]
            if not changes:
                return
            if not overwrite:
                raise ArgumentError(
                    f"{self.path} was made with other settings ({'; '.join(changes)}); "
                    "name another folder, or set overwrite to delete every model's views in this one"
                )
        elif (any(self._model_folders(self.path)) or shard_files(self.path)) and not overwrite:
            raise ArgumentError(
                f"{self.path} has lost its {SETTINGS}; set overwrite to delete its views and start anew"
            )
        for _ in self.entries():  # which raises, unless the manifest is softcg's
            pass
        self.remove_summaries()
        remove_shards(self.path)
        shutil.rmtree(self.private / SHAPES, ignore_errors=True)
        for folder in self._model_folders(self.path):
            self.discard(folder.relative_to(self.path).as_posix())
        (self.path / MANIFEST).unlink(missing_ok=True)
        self.write(SETTINGS, [as_json({"settings": settings})])  # last, so that a killed run begins this again

    def entries(self) -> Iterator[ManifestEntry]:
        return read_manifest(self.path) if os.path.lexists(self.path / MANIFEST) else iter(())

    def check_spared(self, inputs: Iterable[Path]) -> None:
        """Refuse a file of poses or a picture that this run might replace."""
        for path in (each.resolve() for each in inputs):
            folder = path if path.is_dir() else path.parent
            record = read_record(folder) if folder.is_relative_to(self.path.resolve()) else None
            if record and (path.is_dir() or path.name in record.files):
                raise SaveError(f"{path} is an input, and is among the views in {self.path}; copy it elsewhere first")

    def in_the_way(self, draft: str, name: str) -> Path | None:
        """What has the place of a model's new views, and is not softcg's to remove."""
        target, new = self.path / name, self.drafts / draft
        if target.is_symlink() or target.is_file():
            return target
        record = read_record(target)
        coming = set(_entries_of(new, lambda _: True))
        folders = {each.partition("/")[0] for each in coming if "/" in each}
        for each in _entries_of(target, folders.__contains__) if target.is_dir() else ():
            if record is None:  # as after a power cut; or the folder is somebody else's
                if not is_start_of(target / each, new / each):
                    return target
            elif (new / each).exists() and not (record.owns(target, each) or is_start_of(target / each, new / each)):
                return target / each
        return None

    def commit(self, draft: str, name: str) -> None:
        """With one rename, unless the folder holds files of the user's. Nothing must be `in_the_way`."""
        target, new = self.path / name, self.drafts / draft
        self.discard(name)
        if target.exists():
            # The record comes first, because it vouches for the rest.
            for each in sorted(_entries_of(new, lambda _: True), key=RECORD.__ne__):
                (target / each).parent.mkdir(exist_ok=True)
                (new / each).replace(target / each)
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            new.rename(target)

    def discard(self, name: str) -> None:
        """Remove a model's views. Files that the user has added or changed stay."""
        target = self.path / name
        if target.is_symlink() or (record := read_record(target)) is None:
            return
        folders = {each.partition("/")[0] for each in record.files if "/" in each}
        is_own = {each: record.owns(target, each) for each in _entries_of(target, folders.__contains__)}
        if all(is_own.values()):  # it is moved away first, so that half of it is never seen
            shutil.rmtree(target.rename(self.drafts / uuid.uuid4().hex), ignore_errors=True)
            with suppress(OSError):  # it stops at the first folder above that holds anything
                os.removedirs(target.parent)
            return
        for each in filter(is_own.get, is_own):
            if each != RECORD:
                (target / each).unlink()
        if is_own[RECORD]:
            self.write(f"{name}/{RECORD}", [as_json(_EMPTIED._asdict())])

    def write(self, name: str, chunks: Iterable[bytes]) -> None:
        self._draft_of(chunks).replace(self.path / name)

    def write_summaries(self, files: Iterable[tuple[str, Iterable[bytes]]]) -> None:
        """Files that follow from all scenes. They have no room for a checksum, so a list has their digests."""
        self.remove_summaries()
        in_the_way = []
        with (self.private / _SUMMARIES).open("w", buffering=1) as listed:
            for name, chunks in files:
                draft, path = self._draft_of(chunks), self.path / name
                if os.path.lexists(path) and not is_start_of(path, draft):
                    in_the_way.append(path)
                    continue
                print(file_digest(draft), name, file=listed)  # first, so that a kill leaves no file without its proof
                path.parent.mkdir(exist_ok=True)
                draft.replace(path)
        if in_the_way:
            raise SaveError(f"{in_the_way[0]} {IN_THE_WAY}, and run the same command again")

    def remove_summaries(self) -> None:
        """Before scenes change, so that none is ever out of date. One that the user has changed stays."""
        for line in (contents(self.private / _SUMMARIES) or b"").decode(errors="replace").splitlines():
            digest, _, name = line.partition(" ")
            path = self.path.resolve() / name
            if path.resolve() == path and path.is_relative_to(self.path.resolve()) and file_digest(path) == digest:
                path.unlink()
                with suppress(OSError):  # it holds more
                    path.parent.rmdir()
        (self.private / _SUMMARIES).unlink(missing_ok=True)

    def _draft_of(self, chunks: Iterable[bytes]) -> Path:
        draft = self.drafts / uuid.uuid4().hex
        with draft.open("wb") as file:
            file.writelines(chunks)
        return draft

    def pages(self) -> list[str]:
        return [each.name for each in self.path.iterdir() if _PAGE.fullmatch(each.name)]

    def _stored_settings(self, wanted: Mapping[str, Any]) -> dict[str, Any]:
        path = self.path / SETTINGS
        try:
            stored = json.loads(path.read_bytes())
            check_format(path, stored["format"])
            # An option that is newer than the dataset has its default, which is how the dataset was made.
            return {key: each for key, each in check_plan().settings().items() if key in wanted} | dict(
                stored["settings"]
            )
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise FormatError(f"{path} is damaged, or is not softcg's; remove it, or name another folder") from error

    def _refuse_a_strangers_files(self) -> None:
        if self.path.is_dir() and not (self.path / SETTINGS).exists():
            taken = [each.name for each in self.path.iterdir() if is_reserved(each.name)]
            if taken and not self.drafts.parent.exists():
                raise SaveError(f"{self.path} is not a dataset, and its {taken[0]} would be lost; name another folder")

    def _model_folders(self, under: Path) -> Iterator[Path]:
        """Those of a dataset that lies inside this one are not among them."""
        with os.scandir(under) as entries:
            for entry in entries:
                path = Path(entry.path)
                if entry.is_dir(follow_symlinks=False) and entry.name != _PRIVATE:
                    if not (path / SETTINGS).exists():
                        yield from self._model_folders(path)
                    if read_record(path):
                        yield path

    def _clear_drafts(self) -> None:
        for drafts in self.drafts.parent.glob("drafts-" + "[0-9a-f]" * 32):
            shutil.rmtree(drafts, ignore_errors=True)


def _entries_of(folder: Path, is_entered: Callable[[str], bool]) -> Iterator[str]:
    """The names in a folder. For some of the folders in it, the paths of what is in those."""
    for path in sorted(folder.iterdir()):
        if is_entered(path.name) and path.is_dir() and not path.is_symlink():
            yield from (f"{path.name}/{each.name}" for each in sorted(path.iterdir()))
        else:
            yield path.name
