"""The dataset's folder. Only the run that holds its lock changes it, and every change is one rename."""

import json
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from softcg.batch.capture import THUMBNAIL, TRANSFORMS
from softcg.batch.manifest import MANIFEST, check_format
from softcg.batch.plan import check_plan
from softcg.batch.records import RECORD, as_json, read_record
from softcg.errors import ArgumentError, FormatError, SaveError

SETTINGS = "dataset.json"
_PRIVATE = ".softcg"
_PAGE = re.compile(r"index(-\d+)?\.html")
_MODEL_FILE = re.compile(rf"{RECORD}|{TRANSFORMS}|{THUMBNAIL}|[\w-]+_\d{{3,}}\.(png|jpg|webp|exr|npy|npz)")


def is_reserved(name: str) -> bool:
    """Whether the dataset has its own use for this name in its top folder."""
    return name in (SETTINGS, MANIFEST, _PRIVATE) or bool(_PAGE.fullmatch(name))


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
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
            stored = self._stored_settings()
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
        elif any(self._model_folders(self.path)) and not overwrite:
            raise ArgumentError(
                f"{self.path} has lost its {SETTINGS}; set overwrite to delete its views and start anew"
            )
        for folder in self._model_folders(self.path):
            self.discard(folder.relative_to(self.path).as_posix())
        (self.path / MANIFEST).unlink(missing_ok=True)
        self.write(SETTINGS, [as_json({"settings": settings})])  # last, so that a killed run begins this again

    def is_in_the_way(self, name: str) -> bool:
        """Whether something that no run made has a model's place. It is never removed."""
        target = self.path / name
        if target.is_symlink() or target.is_file():
            return True
        if not target.is_dir() or read_record(target):
            return False
        return not all(_MODEL_FILE.fullmatch(each.name) for each in target.iterdir())

    def commit(self, draft: str, name: str) -> None:
        self.discard(name)
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.drafts / draft).rename(self.path / name)

    def discard(self, name: str) -> None:
        """The folder is moved away first, so that half of it is never seen."""
        if (self.path / name).exists():
            shutil.rmtree((self.path / name).rename(self.drafts / uuid.uuid4().hex), ignore_errors=True)
            with suppress(OSError):  # it stops at the first folder above that holds anything
                os.removedirs((self.path / name).parent)

    def write(self, name: str, chunks: Iterable[bytes]) -> None:
        with (self.drafts / name).open("wb") as file:
            file.writelines(chunks)
        (self.drafts / name).replace(self.path / name)

    def pages(self) -> list[str]:
        return [each.name for each in self.path.iterdir() if _PAGE.fullmatch(each.name)]

    def _stored_settings(self) -> dict[str, Any]:
        path = self.path / SETTINGS
        try:
            stored = json.loads(path.read_bytes())
            check_format(path, stored["format"])
            # An option that is newer than the dataset has its default, which is how the dataset was made.
            return {**check_plan().settings(), **stored["settings"]}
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
                    if read_record(path):
                        yield path
                    elif not (path / SETTINGS).exists():
                        yield from self._model_folders(path)

    def _clear_drafts(self) -> None:
        for drafts in self.drafts.parent.glob("drafts-*"):
            shutil.rmtree(drafts, ignore_errors=True)
