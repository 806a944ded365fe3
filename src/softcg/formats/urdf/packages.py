"""Finding the files that a URDF names, without ROS to say where packages are."""

import glob
import itertools
import os
import re
from pathlib import Path
from urllib.parse import unquote

from softcg.errors import FormatError, holding_warnings
from softcg.formats import xml_tree
from softcg.formats.model_file import ModelFile, is_noting, note_unread, only_mentioning
from softcg.saving import lfs_pointer

# A scheme of one letter is a Windows drive.
# xacro's "file://$(find name)" comes as "file://package://name".
_URI = re.compile(r"(?is)(?:file:/+(?=package://))?(?:(?P<scheme>[a-z][a-z0-9+.-]+)://)?(?P<path>.*)")
_PACKAGE_SCHEMES = ("package", "model")  # the second is Gazebo's
_LONGEST_TAIL = 16


class Packages:
    """The folders around one URDF file."""

    def __init__(self, file: ModelFile, references: list[str]) -> None:
        self._above = [file.folder, *file.folder.parents]
        named = {parts[0] for scheme, parts in map(_split, references) if scheme in _PACKAGE_SCHEMES and parts}
        package = _own_package(file.folder, named)
        is_wider = package is not None and file.asset_folder.is_relative_to(package)
        self.file = ModelFile(file.path, file.asset_root, package if is_wider else file.asset_folder)
        self.file.images = file.images
        self._own_name = None if package is None else _declared_name(self.file.allowed_file(package, "package.xml"))
        root = self.file.asset_folder
        self._starts = [folder for folder in self._above if folder.is_relative_to(root)] or [root]
        self._found: dict[str, Path | None] = {}
        self._references = references

    def find(self, kind: str, reference: str) -> Path | None:
        """The file, or None and one warning."""
        if reference not in self._found:
            found = self._find(kind, reference)
            if problem := found and lfs_pointer(found):
                self.file.warn(f"the {kind} '{reference}' is left out, because {problem}")
            self._found[reference] = None if problem else found
        return self._found[reference]

    def matching(self, pattern: str) -> list[Path]:
        """The files that a pattern with wildcards means, which is absolute or starts with a package."""
        scheme, parts = _split(pattern)
        tails = ["/".join(parts[first:]) for first in range(min(len(parts) - 1, 2) or 1)] if scheme else [pattern]
        for tail, start in itertools.product(tails, self._starts):
            wanted = Path(os.path.normpath(start / tail))
            if wanted.is_relative_to(root := self.file.asset_folder):
                names = sorted(glob.glob(str(wanted.relative_to(root)), root_dir=root))  # noqa: PTH207 (no recursion)
                if found := [path for name in names if (path := self.file.allowed_file(root, name))]:
                    return found
        return []

    def mention_the_rest(self) -> None:
        """Count all files among the robot's references, collision meshes too. It comes last: it spends warnings."""
        if is_noting():
            with only_mentioning(), holding_warnings():
                for reference in filter(None, self._references):
                    self.find("file", reference)

    def _find(self, kind: str, reference: str) -> Path | None:
        scheme, parts = _split(reference)
        if scheme not in ("", "file", *_PACKAGE_SCHEMES):
            self.file.warn(f"the {kind} '{reference}' is left out, because softcg never downloads")
            return None
        if scheme not in _PACKAGE_SCHEMES:
            path = reference if not scheme else unquote(reference[len("file://") :])
            if found := self.file.allowed_file(self.file.folder, path) or self._by_tail(parts):
                return found
            if found := self.file.find_asset(path):  # which says why, if it refuses a file
                return found
            self.file.warn_missing(kind, path)
            return None

        other = self._other_package(parts[0]) if parts else None
        # Where the package is known to be another, a file of the same name in this one is a different file.
        if found := self._by_tail(parts, whole_only=other is not None and self._own_name is not None):
            return found
        if other is None or other.is_relative_to(self.file.asset_folder):
            self.file.warn(f"the {kind} '{reference}' was not found under {self.file.asset_folder}, and is left out")
        else:
            note_unread(other.joinpath(*parts[1:]))
            self.file.warn(f"the {kind} '{reference}' is left out; to allow it, set asset_root to {other.parent}")
        return None

    def _by_tail(self, parts: list[str], whole_only: bool = False) -> Path | None:
        """The file that matches the longest end of a path. Its start names folders that may have been renamed."""
        for first in [0] if whole_only else range(max(len(parts) - _LONGEST_TAIL, 0), len(parts)):
            for start in self._starts:
                if found := self.file.allowed_file(start, "/".join(parts[first:])):
                    return found
        return None

    def _other_package(self, name: str) -> Path | None:
        """A package that lies beside this one, as in a workspace."""
        if name == self._own_name or not re.fullmatch(r"\w[\w.-]*", name):
            return None
        folders = (folder / name for folder in self._above)
        return next((each for each in folders if each not in self._above and _is_package(each)), None)


def _split(reference: str) -> tuple[str, list[str]]:
    """The scheme, if there is one, and the names in the path."""
    uri = _URI.fullmatch(reference)
    assert uri is not None
    path = unquote(uri["path"]) if uri["scheme"] else uri["path"]
    return (uri["scheme"] or "").lower(), [part for part in re.split(r"[/\\]", path) if part]


def _own_package(folder: Path, named: set[str]) -> Path | None:
    """The nearest folder with a package.xml, or with a name that the file uses and the file under its `urdf`."""
    for above in [folder, *folder.parents][:-1]:  # never the whole disk
        if _is_package(above) or (above.name in named and folder.is_relative_to(above / "urdf")):
            return above
    return None


def _is_package(folder: Path) -> bool:
    return os.path.isfile(folder / "package.xml")  # noqa: PTH113 (Path.is_file can raise)


def _declared_name(manifest: Path | None) -> str | None:
    if manifest is None:
        return None
    try:
        return xml_tree.parse(ModelFile(manifest)).findtext("name", "").strip() or None
    except FormatError:
        return None
