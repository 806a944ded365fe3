"""The models that files, folders and list files stand for, and the name that each has in the dataset."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from softcg.errors import ArgumentError, ArgumentTypeError, FormatError, warn
from softcg.formats.decoding import decode
from softcg.formats.loading import FOUND_IN_FOLDERS, READERS
from softcg.formats.model_file import ModelFile
from softcg.formats.urdf.templates import is_fragment
from softcg.saving import as_path

LIST_SUFFIXES = (".txt", ".lst", ".list")
_USD = (".usd", ".usda", ".usdc")
_LAYER = re.compile(r"(?i)(.*[._-])?(payload|contents|geo|geom|geometry|mtl|materials?|looks?|base|physics|sensor)")


class NamedModel(NamedTuple):
    name: str  # its folder under the dataset's, with forward slashes
    path: Path  # absolute


def absolute(path: Path) -> Path:
    """Links are not followed: a model is named as the user sees it."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def text_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The number and the stripped text of each line of a file."""
    lines = decode(ModelFile(path).read_bytes()).decode().split("\n")
    return enumerate(map(str.strip, lines), 1)


def find_models(inputs: object, root: Path | None, out: Path) -> Iterator[NamedModel]:
    """One at a time, because there may be millions. Nothing under `out` is among them."""
    given = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    if not isinstance(given, Iterable):
        raise ArgumentTypeError(f"models must be a file, a folder or a list of them, not {type(inputs).__name__}")
    for each in given:
        path = as_path("each of models", each)
        for model, base in _models_in(path, out):
            if root is not None and not model.is_relative_to(root):
                raise ArgumentError(f"{model} is not under {root}, which root says that all models are")
            yield NamedModel(model.relative_to(root or base).as_posix(), model)


def _models_in(given: Path, out: Path) -> Iterator[tuple[Path, Path]]:
    """Each model's path, and the folder that its name starts from."""
    path = absolute(given)
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir can raise)
        yield from ((model, path) for model in _walk(path, out))
    elif path.suffix.lower() in LIST_SUFFIXES:
        for listed in _listed(path):
            base = path.parent if listed.is_relative_to(path.parent) else Path(listed.anchor)
            found = _walk(listed, out) if os.path.isdir(listed) else [listed]  # noqa: PTH112
            yield from ((model, base) for model in found)
    else:
        ModelFile(given).check_readable()
        if path.suffix.lower() not in READERS:
            raise FormatError(
                f"{given}: this is neither a model ({', '.join(READERS)}) nor a list ({', '.join(LIST_SUFFIXES)})"
            )
        yield path, path.parent


def _listed(path: Path) -> Iterator[Path]:
    for number, line in text_lines(path):
        if "\0" in line:
            raise FormatError(f"{path}, line {number}: expected the path of a model, but found binary data")
        if line and not line.startswith("#"):
            # Windows puts quotes around a copied path.
            yield absolute(path.parent / line.strip('"').replace("\\", "/"))


def _is_layer(path: Path) -> bool:
    """A USD asset is a folder with a file of the same name, which composes layers that have customary names."""
    if path.suffix.lower() not in _USD or not _LAYER.fullmatch(path.stem):
        return False
    assets = [folder / (folder.name + suffix) for folder in path.parents[:2] for suffix in _USD]
    return path not in assets and any(map(os.path.isfile, assets))


def _walk(folder: Path, out: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """The models under a folder. Links are followed, but not in circles. Hidden files and folders are passed over."""
    real = folder.resolve()
    if real == out.resolve() and not above:
        raise ArgumentError(f"the dataset cannot go in {folder}, where the models are; name another folder")
    if real in above or real == out.resolve():
        return
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                path = folder / entry.name
                if entry.name.startswith("."):
                    continue
                if os.path.isdir(path):  # noqa: PTH112
                    yield from _walk(path, out, (*above, real))
                elif path.suffix.lower() in FOUND_IN_FOLDERS and not (is_fragment(ModelFile(path)) or _is_layer(path)):
                    yield path
    except OSError as error:
        warn(f"the models in {folder} are left out, because it cannot be read: {error.strerror}")
