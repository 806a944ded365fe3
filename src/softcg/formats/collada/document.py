"""The elements of a COLLADA file: their links, their numbers, and errors that point at them."""

import math
import re
from contextlib import suppress
from typing import Any
from urllib.parse import unquote
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from softcg.errors import FormatError
from softcg.formats import xml_tree
from softcg.formats.model_file import ModelFile
from softcg.formats.salvage import fatal, note_fault
from softcg.formats.text import Words, quoted
from softcg.formats.threemf.package import Package

# Geometry is read again for each set of materials that is bound to it. All that reading may come to this many
# times the file's size, and this many characters more.
MAX_READINGS = 10
MAX_FURTHER_CHARACTERS = 20_000_000

_NO_INDEX = -2  # -1 has meanings


def _root_part(archive: Package) -> str:
    """The document that a ZAE file's manifest names, or else its first."""
    if "manifest.xml" in archive:
        return (xml_tree.parse(archive.file, archive.read("manifest.xml")).text or "").strip().partition("#")[0]
    return next((name for name in archive.names() if name.endswith(".dae")), "manifest.xml")


class ColladaDocument:
    def __init__(self, file: ModelFile) -> None:
        self.file = file
        self.archive = Package(file) if file.path.suffix.lower() == ".zae" else None
        self.part = "" if self.archive is None else _root_part(self.archive)
        data = file.read_bytes() if self.archive is None else self.archive.read(self.part)
        self.root = xml_tree.parse(file, data)
        if self.root.tag != "COLLADA":
            raise self.error(self.root, "is not the root of a COLLADA file")
        self.is_blenders = self.root.findtext("asset/contributor/authoring_tool", "").startswith("Blender")
        # Ids should be unique, but exporters give a node, its geometry and its material the same one.
        self._by_id: dict[tuple[str, str], Element] = {}
        for element in self.root.iter():
            if name := element.get("id"):
                self._by_id.setdefault((element.tag, name), element)
        self._warnings: set[str] = set()
        self._limit = MAX_READINGS * len(data) + MAX_FURTHER_CHARACTERS
        self._characters = 0

    def spend(self, element: Element, characters: int) -> None:
        """Count text that is about to be read, or other work that takes as long."""
        self._characters += characters
        if self._characters > self._limit:
            raise fatal(self.error(element, f"repeats the file's data beyond the limit of {self._limit:,} characters"))

    def error(self, element: Element, message: str) -> FormatError:
        return self.file.error(f"<{element.tag}> {message}", xml_tree.line_of(element))

    def warn(self, message: str) -> None:
        """Warn once, however many instances have the same fault."""
        if message not in self._warnings:
            self._warnings.add(message)
            self.file.warn(message)

    def find(self, url: str, *tags: str) -> Element | None:
        """The element with one of these tags that a link such as "#wheel" means."""
        name = url.strip().removeprefix("#")
        keys = ((tag, spelling) for spelling in (name, unquote(name)) for tag in tags)
        return next((self._by_id[key] for key in keys if key in self._by_id), None)

    def follow(self, element: Element, attribute: str, *tags: str) -> Element:
        url = element.get(attribute, "")
        target = self.find(url, *tags)
        if target is None:
            raise self.error(element, f"has the {attribute} {quoted(url)}, which is no <{tags[0]}> in this file")
        return target

    def instantiated(self, instance: Element, *tags: str) -> Element | None:
        """What an <instance_...> refers to. The rest of the scene can do without one that is missing."""
        url = instance.get("url", "")
        target = self.find(url, *tags)
        if target is None:
            self.warn(f"the {tags[0]} '{url}' is not in this file, and is left out")
        return target

    def child(self, element: Element, path: str) -> Element:
        found = element.find(path)
        if found is None:
            raise self.error(element, f"has no <{path}>")
        return found

    def input(self, element: Element, path: str, semantic: str) -> Element:
        return self.child(element, f"{path}/input[@semantic='{semantic}']".removeprefix("./"))

    def count(self, element: Element, attribute: str, default: int) -> int:
        """An attribute that is a whole number from 0."""
        text = element.get(attribute, str(default)).strip()
        if not (text.isdecimal() and len(text) <= 10):
            raise self.error(element, f"needs a whole number for its {attribute}, not {quoted(text)}")
        return int(text)

    def integers(self, element: Element) -> NDArray[np.int64]:
        return self._numbers(element, np.int64)

    def floats(self, element: Element) -> NDArray[np.float64]:
        return self._numbers(element, np.float64)

    def vector(self, element: Element, *sizes: int) -> NDArray[np.float64]:
        """Finite numbers, as many as one of `sizes`."""
        values = self.floats(element)
        if len(values) not in sizes or not np.isfinite(values).all():
            raise self.error(element, f"needs {sizes[0]} finite numbers, not {quoted((element.text or '').strip())}")
        return values

    def _numbers(self, element: Element, dtype: type[np.number[Any]]) -> NDArray[Any]:
        text = (element.text or "").encode() + b"\n"
        self.spend(element, len(text))
        if b"." not in text:  # from an exporter that obeyed its user's locale
            text = text.replace(b",", b".")
        words = Words(text)
        values = words.integers() if dtype is np.int64 else words.floats()
        if values is None:  # such as the "1.#QNAN" of old compilers
            wanted = "whole numbers" if dtype is np.int64 else "numbers"
            fault = self.error(element, f"must hold {wanted}, not {quoted(words.first_bad(dtype)[1])}")
            note_fault(fault, "what depends on that is left out")
            values = np.full(len(words.starts), _NO_INDEX if dtype is np.int64 else np.nan, dtype)
            for place, (start, end) in enumerate(zip(words.starts.tolist(), words.ends.tolist(), strict=True)):
                with suppress(ValueError, OverflowError):
                    values[place] = (int if dtype is np.int64 else float)(text[start:end])
        return values


# Tables of positions, normals, texture coordinates, colours, weights and names.

_ARRAYS = ("float_array", "int_array")
_NAME_ARRAYS = ("Name_array", "IDREF_array", "SIDREF_array")
_VECTOR = re.compile(r"[a-z]+([1-4])(?:x([1-4]))?")  # the type of a parameter of several numbers, such as float4x4


class Sources:
    """Each is parsed once, however many primitives use it."""

    def __init__(self, document: ColladaDocument) -> None:
        self._document = document
        self._tables: dict[Element, NDArray[np.float64]] = {}

    def table(self, link: Element, width: int) -> NDArray[np.float64]:
        """The rows that an <input> refers to, which have at least `width` columns."""
        source = self._document.follow(link, "source", "source")
        if source not in self._tables:
            self._tables[source] = self._read(source)
        table = self._tables[source]
        if table.shape[1] < width:
            raise self._document.error(link, f"needs {width} numbers a row, but its source has {table.shape[1]}")
        return table

    def names(self, link: Element) -> list[str]:
        """The joints or morph targets that an <input> refers to."""
        source = self._document.follow(link, "source", "source")
        text = self._array(source, _NAME_ARRAYS).text or ""
        self._document.spend(source, len(text))
        return [str(name) for name in self._rows(source, np.array(text.split(), object))[:, 0]]

    def _read(self, source: Element) -> NDArray[np.float64]:
        return self._rows(source, self._document.floats(self._array(source, _ARRAYS)))

    def _array(self, source: Element, tags: tuple[str, ...]) -> Element:
        """Exporters repeat ids, so the source's own array comes first, unless the accessor names another."""
        accessor = self._document.child(source, "technique_common/accessor")
        own = next((each for each in source if each.tag in tags), None)
        url = accessor.get("source", "")
        if own is not None and (url == f"#{own.get('id')}" or self._document.find(url, *tags) is None):
            return own
        return self._document.follow(accessor, "source", *tags)

    def _rows(self, source: Element, values: NDArray[Any]) -> NDArray[Any]:
        document = self._document
        accessor = document.child(source, "technique_common/accessor")
        values = values[document.count(accessor, "offset", 0) :]
        columns: list[int] = []
        end = 0
        for parameter in accessor.iterfind("param"):
            shape = _VECTOR.fullmatch(parameter.get("type", ""))
            start, end = end, end + (math.prod(map(int, shape.groups("1"))) if shape else 1)
            if parameter.get("name"):  # one without a name is there to be skipped
                columns += range(start, end)
        stride = max(document.count(accessor, "stride", end), 1)
        width = columns[-1] + 1 if columns else stride
        if width > stride:
            raise document.error(accessor, f"has {width} parameters, but a stride of {stride}")
        held = max((len(values) - width) // stride + 1, 0)
        count = document.count(accessor, "count", held)
        if count > held:
            fault = document.error(accessor, f"declares {count} rows of {stride}, but there are {len(values)} numbers")
            note_fault(fault, "the missing rows are left out")
        if not min(count, held):
            return np.zeros((0, 16))
        rows = np.lib.stride_tricks.sliding_window_view(values, width)[::stride][:count]
        return rows[:, columns] if columns else rows
