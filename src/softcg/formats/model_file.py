"""A model on disk, and the other files that it is allowed to refer to."""

import os
import re
import stat
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import TypeVar

from softcg.errors import FormatError, holding_warnings, warn
from softcg.formats.image_allowance import ImageAllowance
from softcg.processes import cached_property
from softcg.saving import lfs_pointer

# Which files a model refers to, for callers that must not write over them, or must know when they change.


@dataclass
class References:
    found: set[Path] = field(default_factory=set)  # the files that readers were given, with links followed
    lookups: dict[Path, Path | None] = field(default_factory=dict)  # each place that was tried, and the file there
    unread: set[Path] = field(default_factory=set)  # named, but unused or out of reach; they need not exist

    def paths(self) -> set[Path]:
        return {*self.found, *self.lookups, *self.unread}


_noted: ContextVar[References | None] = ContextVar("noted", default=None)


@contextmanager
def noting_references() -> Iterator[References]:
    """They are gathered while models load, those of their parts too."""
    references = References()
    token = _noted.set(references)
    try:
        yield references
    finally:
        _noted.reset(token)


@contextmanager
def only_mentioning() -> Iterator[None]:
    """What is looked up meanwhile counts as unread."""
    with noting_references() as mentioned:
        yield
    for path in mentioned.paths():
        note_unread(path)


def is_noting() -> bool:
    return _noted.get() is not None


def note(path: Path) -> Path:
    if references := _noted.get():
        references.found.add(path)
    return path


def note_all(others: References) -> None:
    """Those that a child process gathered."""
    if references := _noted.get():
        references.found |= others.found
        references.lookups |= others.lookups
        references.unread |= others.unread


def note_lookup(place: Path, found: Path | None) -> None:
    if references := _noted.get():
        references.lookups[place] = found


def note_unread(path: Path) -> None:
    # On Windows, even a look at //host/share uses the network.
    if (references := _noted.get()) and not path.as_posix().startswith("//"):
        references.unread.add(path)


# The file that a path in a model means, among those that the model may reach.

_PACKAGE_URI = re.compile(r"(?i)(?:model|package)://+")
# Where models keep the images that they name without a folder: Gazebo's layout, and that of model shops.
_TEXTURE_FOLDERS = ("materials/textures", "textures")


def spellings_of(reference: str) -> list[str]:
    """The path as it is written, and then its file name alone, for a path from the author's machine."""
    path = reference.replace("\\", "/")
    return [path, PureWindowsPath(path.rpartition("/")[2]).name]


def search_asset(reference: str, starts: list[Path], root: Path) -> tuple[Path | None, str | None]:
    """`search` for an image or a material file, which may also be named from the top of its model's folder."""
    path, name = spellings_of(reference)
    tops = [top for top in [starts[-1], *starts[-1].parents] if top.is_relative_to(root)]
    if uri := _PACKAGE_URI.match(path):  # the first name is the model's, whose folder may have been renamed
        whole = path[uri.end() :]
        if found := _search([whole, whole.partition("/")[2]], tops, root)[0]:
            return _unless_pointer(found, None)
    found, refusal = _search([path, name], starts, root)
    for top in tops[:3]:
        found = found or _search([f"{folder}/{name}" for folder in _TEXTURE_FOLDERS], [top], root)[0]
    return _unless_pointer(found, refusal)


def gazebo_model(folder: Path) -> Path | None:
    """The folder that holds both `materials/textures` and the `meshes` that this folder lies below."""
    tops = (above.parent for above in folder.parents[:-2] if above.name == "meshes")  # never the whole disk
    return next((top for top in tops if os.path.isdir(top / _TEXTURE_FOLDERS[0])), None)  # noqa: PTH112 (it can raise)


def search(spellings: list[str], starts: list[Path], root: Path) -> tuple[Path | None, str | None]:
    """The file under `root` that one of the spellings means, or else the reason for refusing it, if there is one."""
    return _unless_pointer(*_search(spellings, starts, root))


def _unless_pointer(found: Path | None, refusal: str | None) -> tuple[Path | None, str | None]:
    refusal = lfs_pointer(found) if found else refusal
    return None if refusal else found, refusal


def _search(spellings: list[str], starts: list[Path], root: Path) -> tuple[Path | None, str | None]:
    outside = f"it lies outside {root}; to allow it, set asset_root to a folder that holds it"
    refusal = None
    for relative in spellings:
        for start in starts:
            wanted = Path(os.path.normpath(start / relative))
            # Decided from the text alone: on Windows, even a look at //host/share uses the network.
            if not wanted.is_relative_to(root):
                note_unread(wanted)
                if not PureWindowsPath(relative).anchor:
                    refusal = refusal or outside
                continue
            found = _existing(root, wanted.relative_to(root))
            note_lookup(wanted, found)
            if found is None or found.is_dir():
                continue
            if not found.is_relative_to(root):
                refusal = refusal or f"it is a link to a file that {outside.removeprefix('it ')}"
            elif not found.is_file():
                refusal = refusal or "it is a device or a pipe, not a regular file"
            else:
                return note(found), None
    return None, refusal


def in_any_case(folder: Path, relative: str | Path) -> Path:
    """A path as it is spelt on the disk, if it is there: the author's machine may have forgiven letter case."""
    path = folder
    for name in Path(relative).parts:
        alike = []
        if not os.path.lexists(path / name):
            with suppress(OSError, ValueError):  # no such folder, or an impossible name
                alike = [entry for entry in path.iterdir() if _folded(entry.name) == _folded(name)]
            if not alike:
                return folder / relative
        path = min(alike, default=path / name)
    return path


def _existing(root: Path, relative: Path) -> Path | None:
    """The real path, with links followed."""
    try:
        return in_any_case(root, relative).resolve(strict=True)
    except (OSError, ValueError, RuntimeError):  # absent, an impossible name, a loop of links
        return None


def _folded(name: str) -> str:
    # In an ASCII locale, Python lists a UTF-8 name as escaped bytes.
    name = name.encode(errors="surrogateescape").decode(errors="surrogateescape")
    # macOS stores an accented letter as two characters, other systems as one.
    return unicodedata.normalize("NFC", name).casefold()


_Model = TypeVar("_Model")


class ModelFile:
    """What a reader is given. Models come from strangers, so readers reach other files only through it."""

    def __init__(self, path: Path, asset_root: Path | None = None, reach: Path | None = None) -> None:
        """reach: without an `asset_root`, where assets may come from, if not from under the folder above."""
        self.path = path
        self.asset_root = asset_root
        self.images = ImageAllowance(path)
        self._reach = reach
        self._refused: set[str] = set()

    @cached_property
    def folder(self) -> Path:
        return self.path.parent.resolve()

    @cached_property
    def asset_folder(self) -> Path:
        """The folder under which images, material files and meshes may lie."""
        above = gazebo_model(self.folder) or self.folder.parent
        return self._root(self._reach or (self.folder if above == above.parent else above))  # never the whole disk

    def part(self, path: Path) -> "ModelFile":
        """A model that this one refers to. It can reach no further than this one can."""
        part = ModelFile(path, self.asset_root, self.asset_folder)
        part.images = self.images
        return part

    def read_with(self, reader: Callable[["ModelFile"], _Model]) -> _Model:
        """The whole model, within the limit on its images, which may take a second reading: see `ImageAllowance`."""
        self.check_readable()
        self.images.add_file(self.path)
        messages: list[str] = []
        try:
            while True:
                with holding_warnings() as messages:
                    model = reader(self)
                if not self.images.settle():
                    return model
                del model
                self._refused.clear()
        finally:
            for message in messages:
                warn(message)

    def check_readable(self) -> None:
        """Raise unless this is a regular file: reading a device or a pipe might never end."""
        try:
            mode = self.path.stat().st_mode
        except FileNotFoundError as error:
            raise self.error("there is no such file") from error
        except (OSError, ValueError) as error:
            raise self._unreadable(error) from error
        if stat.S_ISDIR(mode):
            raise self.error("this is a folder; name a model file in it")
        if not stat.S_ISREG(mode):
            raise self.error("this is a device or a pipe, not a regular file")

    def check_fetched(self) -> None:
        """`check_readable`, and that this is not just a pointer to the file."""
        self.check_readable()
        if problem := lfs_pointer(self.path):
            raise self.error(problem)

    def read_bytes(self) -> bytes:
        self.check_fetched()
        try:
            return self.path.read_bytes()
        except OSError as error:
            raise self._unreadable(error) from error

    def error(self, message: str, line: int | None = None) -> FormatError:
        place = self.path if line is None else f"{self.path}, line {line}"
        return FormatError(f"{place}: {message}")

    def warn(self, message: str) -> None:
        warn(f"{self.path}: {message}")

    def warn_missing(self, kind: str, reference: str) -> None:
        """Say that `find_asset` found nothing, unless it has said already why it refused the file."""
        if reference not in self._refused:
            self.warn(f"the {kind} '{reference}' was not found, and is left out")

    def find_asset(self, reference: str, beside: Path | None = None) -> Path | None:
        """An image or a material file, or None. One that is refused also gives a warning that says why.

        beside: the file that holds the reference, if that is not the model.
        """
        starts = [self.folder] if beside is None else [beside.parent, self.folder]
        found, refusal = search_asset(reference, starts, self.asset_folder)
        if refusal and reference not in self._refused:
            self._refused.add(reference)
            self.warn(f"'{reference}' is left out, because {refusal}")
        return found

    def mention(self, reference: str, beside: Path | None = None) -> None:
        """Count an asset among the model's references, though it may never be read."""
        if is_noting():
            self.peek(reference, beside)

    def peek(self, reference: str, beside: Path | None = None) -> Path | None:
        """What `find_asset` will find. It only counts as a mention, and never warns."""
        starts = [(beside or self.path).parent.resolve(), self.folder]
        with only_mentioning():
            return search_asset(reference, starts, self.asset_folder)[0]

    def allowed_file(self, start: Path, reference: str) -> Path | None:
        """The asset at exactly this path from a folder, or None. It never warns, so it suits guesses."""
        return _search(spellings_of(reference)[:1], [start], self.asset_folder)[0]

    def find_buffer(self, reference: str) -> Path | None:
        """A file of raw data, or None if it is missing. One that is refused raises an error that says why."""
        found, refusal = search(spellings_of(reference), [self.folder], self._root(self.folder))
        if refusal:
            raise self.error(f"the buffer '{reference}' is refused, because {refusal}")
        return found

    def _root(self, default: Path) -> Path:
        return default if self.asset_root is None else self.asset_root.resolve()

    def _unreadable(self, error: Exception) -> FormatError:
        return self.error(f"cannot read the file: {getattr(error, 'strerror', None) or error}")
