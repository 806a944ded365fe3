"""Opening the files that were dropped on the page: a model, with its materials, textures and parts."""

import itertools
import os
import re
import tempfile
import warnings
from pathlib import Path, PurePosixPath

from softcg import arguments
from softcg.errors import ArgumentError, FormatError, SoftcgWarning, warn
from softcg.formats.loading import FOUND_IN_FOLDERS, READERS, load
from softcg.formats.model_file import ModelFile
from softcg.formats.urdf.templates import is_fragment
from softcg.viewer.scene_view import SceneView

MAX_FILES = 2000
MAX_DEPTH = 32
_ROBOTS = (".mjcf", ".urdf", ".xacro", ".xml")
_XML_NAME = re.compile(rb"""(?i)["'/\\]([^"'/\\]{1,255}\.(?:xml|xacro))["']""")


def open_upload(listing: object, payload: memoryview) -> SceneView:
    """listing: a [name, length] for each of the files that lie end to end in `payload`."""
    lengths = _lengths(listing)
    if sum(lengths.values()) != len(payload):
        raise ArgumentError("the files did not arrive whole; drop them again")
    starts = dict(zip(lengths, itertools.accumulate(lengths.values(), initial=0), strict=False))
    texts = {
        name: bytes(payload[starts[name] :][: lengths[name]]) for name in lengths if name.suffix.lower() in _ROBOTS
    }
    mjcf = {name for name, text in texts.items() if b"<mujoco" in text}
    robots = {name: text for name, text in texts.items() if name in mjcf or name.suffix.lower() != ".xml"}
    named = {os.fsdecode(each) for text in robots.values() for each in _XML_NAME.findall(text)}
    fragments = {name for name, text in robots.items() if is_fragment(ModelFile(Path(name)), text)}
    models = [name for name in lengths if name.suffix.lower() in FOUND_IN_FOLDERS or name in mjcf]
    if not models:
        raise FormatError(f"none of those files is a model; the known suffixes are {', '.join(READERS)}")

    def rank(name: PurePosixPath) -> tuple[object, ...]:
        is_main = name.stem == name.parent.name  # as USD's assets name the layer that composes the others
        return name in fragments, name not in robots, name.name in named, len(name.parts), not is_main, name

    model = min(models, key=rank)

    # The folder goes at once: a scene holds all that it needs.
    with tempfile.TemporaryDirectory(prefix="softcg-") as temporary:
        folder = Path(temporary).resolve()
        _unpack(lengths, payload, folder)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", SoftcgWarning)
            try:
                scene = load(folder / model, asset_root=folder)
            except FormatError as error:
                raise FormatError(_as_dropped(error, folder)) from error
    for each in caught:
        warn(_as_dropped(each.message, folder))
    reaches_further = len(lengths) > 1 and len(model.parts) > 2
    return SceneView(scene, {"path": str(model)} | ({"asset_root": "."} if reaches_further else {}))


def _lengths(listing: object) -> dict[PurePosixPath, int]:
    if not isinstance(listing, list) or not 1 <= len(listing) <= MAX_FILES:
        raise ArgumentError(f"drop from 1 to {MAX_FILES:,} files at once")
    lengths = {}
    for entry in listing:
        match entry:
            case [str(name), length] if _stays_inside(name):
                lengths[PurePosixPath(name)] = arguments.integer("a file's length", length, 0)
            case _:
                raise ArgumentError(f"each file needs a plain relative name and a length, not {entry!r}")
    return lengths


def _stays_inside(name: str) -> bool:
    parts = name.split("/")
    return len(parts) <= MAX_DEPTH and all(part.strip(". ") for part in parts) and not re.search(r"[\\:\0]", name)


def _unpack(lengths: dict[PurePosixPath, int], payload: memoryview, folder: Path) -> None:
    for name, length in lengths.items():
        try:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(payload[:length])
        except (OSError, UnicodeError) as error:
            raise FormatError(f"{name}: cannot keep this file ({_as_dropped(error, folder)})") from error
        payload = payload[length:]


def _as_dropped(message: object, folder: Path) -> str:
    """The user knows nothing of the temporary folder."""
    return str(message).replace(f"{folder}{os.sep}", "").replace(str(folder), "the dropped files")
