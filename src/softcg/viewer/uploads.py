"""Opening the files that were dropped on the page: a model, with its materials, textures and parts."""

import os
import re
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from softcg import arguments
from softcg.errors import ArgumentError, Error, FormatError, SoftcgWarning, warn
from softcg.formats.loading import FOUND_IN_FOLDERS, READERS, load
from softcg.formats.model_file import ModelFile
from softcg.formats.urdf.templates import is_fragment
from softcg.viewer.scene_view import SceneView

MAX_FILES = 2000
MAX_DEPTH = 64
# On Windows a colon or a backslash leads elsewhere, and dots and spaces at a name's end are dropped.
_NOT_A_NAME = re.compile(r"[\\:\0]|^[. ]*$" if os.name == "nt" else r"\0|^\.{0,2}\Z")
_ROBOTS = (".mjcf", ".urdf", ".xacro", ".xml")
_XML_NAME = re.compile(rb"""(?i)["'/\\]([^"'/\\]{1,255}\.(?:xml|xacro))["']""")


class Upload:
    """listing: a [name, length] for each of the files that lie end to end in `payload`."""

    def __init__(self, listing: object, payload: memoryview) -> None:
        self._files = _files(listing, payload)
        self.models = _ranked_models(self._files)
        if not self.models:
            raise FormatError(f"none of those files is a model; the known suffixes are {', '.join(READERS)}")

    def open_best(self) -> SceneView:
        """The first model that can be shown. If none can, the error is that of the first."""
        errors = []
        with self._unpacked() as folder:
            for model in self.models:
                try:
                    scene_view = self._load(model, folder)
                except Error as error:
                    errors.append(error)
                else:
                    for each in errors:
                        warn(str(each))
                    return scene_view
        raise errors[0]

    def open(self, path: object) -> SceneView:
        model = PurePosixPath(arguments.choice("the model", path, list(map(str, self.models))))
        with self._unpacked() as folder:
            return self._load(model, folder)

    @contextmanager
    def _unpacked(self) -> Iterator[Path]:
        """The folder goes at once: a scene holds all that it needs."""
        with tempfile.TemporaryDirectory(prefix="softcg-") as temporary:
            folder = Path(temporary).resolve()
            for name, content in self._files.items():
                try:
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    (folder / name).write_bytes(content)
                except (OSError, UnicodeError) as error:
                    warn(f"{name}: cannot keep this file ({_as_dropped(error, folder)}), so it is left out")
            yield folder

    def _load(self, model: PurePosixPath, folder: Path) -> SceneView:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", SoftcgWarning)
            try:
                scene = load(folder / model, asset_root=folder)
            except Error as error:
                raise FormatError(_as_dropped(error, folder)) from error
        notes = [_as_dropped(each.message, folder) for each in caught]
        if all(node.mesh is None and node.splats is None for node in scene):
            why = (
                notes and f"{notes[0].removeprefix(str(model))}. Open a folder that also holds the files that it needs"
            )
            raise FormatError(f"{model} has nothing to draw{why or ''}")
        for note in notes:
            warn(note)
        reaches_further = len(self._files) > 1 and len(model.parts) > 2
        return SceneView(scene, {"path": str(model)} | ({"asset_root": "."} if reaches_further else {}))


def _files(listing: object, payload: memoryview) -> dict[PurePosixPath, memoryview]:
    if not isinstance(listing, list) or not 1 <= len(listing) <= MAX_FILES:
        raise ArgumentError(f"drop from 1 to {MAX_FILES:,} files at once")
    files, end = {}, 0
    for entry in listing:
        match entry:
            case [str(name), length] if _stays_inside(name):
                start, end = end, end + arguments.integer("a file's length", length, 0)
                files[PurePosixPath(name)] = payload[start:end]
            case _:
                raise ArgumentError(f"each file needs a plain relative name and a length, not {entry!r}")
    if end != len(payload):
        raise ArgumentError("the files did not arrive whole; drop them again")
    return files


def _stays_inside(name: str) -> bool:
    parts = name.split("/")
    return len(parts) <= MAX_DEPTH and not any(_NOT_A_NAME.search(part) for part in parts)


def _ranked_models(files: dict[PurePosixPath, memoryview]) -> list[PurePosixPath]:
    """Robots go before their parts, and whatever is nearer the top before the rest."""
    names = [name for name in files if not name.name.startswith("._")]  # macOS keeps a file's attributes in those
    texts = {name: bytes(files[name]) for name in names if name.suffix.lower() in _ROBOTS}
    mjcf = {name for name, text in texts.items() if b"<mujoco" in text}
    robots = {name: text for name, text in texts.items() if name in mjcf or name.suffix.lower() != ".xml"}
    named = {os.fsdecode(each) for text in robots.values() for each in _XML_NAME.findall(text)}
    fragments = {name for name, text in robots.items() if is_fragment(ModelFile(Path(name)), text)}

    def rank(name: PurePosixPath) -> tuple[object, ...]:
        is_main = name.stem == name.parent.name  # as USD's assets name the layer that composes the others
        return name in fragments, name not in robots, name.name in named, len(name.parts), not is_main, name

    return sorted((name for name in names if name.suffix.lower() in FOUND_IN_FOLDERS or name in mjcf), key=rank)


def _as_dropped(message: object, folder: Path) -> str:
    """The user knows nothing of the temporary folder."""
    return str(message).replace(f"{folder}{os.sep}", "").replace(str(folder), "the dropped files")
