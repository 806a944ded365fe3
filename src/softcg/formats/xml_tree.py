"""XML from strangers, as a tree of elements that know their lines."""

import re
from array import array
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import cast
from xml.etree import ElementTree
from xml.parsers import expat

import numpy as np
from numpy.typing import NDArray

from softcg.errors import FormatError
from softcg.formats.decoding import decode_xml
from softcg.formats.model_file import ModelFile
from softcg.formats.salvage import fatal

# Far deeper than a skeleton's nodes go, and shallow enough for readers to recurse.
MAX_DEPTH = 256

_DECLARATION = re.compile(rb"<\?xml\s[^<>]*>")
# TinyXML, which ROS and Bullet read with, lets comments hold "--" and values a bare "&". CDATA is to be passed over.
_LAXITIES = re.compile(rb"(?s)<!\[CDATA\[.*?(?:]]>|\Z)|<!--.*?(?:-->|\Z)|&(?!#?\w+;)")


class Element(ElementTree.Element):
    """An element that knows where it starts, for messages."""

    __slots__ = ("labels", "line", "rows", "source")
    line: int
    source: Path  # only where a tree was put together from several files
    rows: "array[float]"
    labels: dict[str, dict[int, str]]


def parse(
    file: ModelFile,
    data: bytes | None = None,
    part: str | None = None,
    rows: Mapping[str, Sequence[str]] | None = None,
    labels: Sequence[str] = (),
    keep_prefixes: bool = False,
) -> Element:
    """The root element. Tags lose their namespace prefixes, unless `keep_prefixes`; attributes keep theirs.

    data: the XML, if it is not the whole file.
    part: its name within an archive, for messages.
    rows: tags that come by the million, each with its numeric attributes. They become no elements,
        which would take twenty times the memory, but rows in their parent's table: see `rows_of`.
    labels: attributes that some of those rows have, and that are kept as text: see `labels_of`.
    """
    builder = ElementTree.TreeBuilder(element_factory=Element)
    # Namespaces are not resolved, because hand-written files often use prefixes that they never declare.
    parser = expat.ParserCreate("utf-8")
    parser.buffer_text = True
    columns = rows or {}
    opened: list[Element | None] = []  # None for a row
    has_root = False

    def error(message: str) -> FormatError:
        line = parser.CurrentLineNumber
        return file.error(message, line) if part is None else file.error(f"{part}, line {line}: {message}")

    def start(name: str, attributes: dict[str, str]) -> None:
        if len(opened) == MAX_DEPTH:
            raise fatal(error(f"elements are nested more than {MAX_DEPTH} deep"))
        tag = name if keep_prefixes else name.rpartition(":")[2]
        if tag in columns and opened and opened[-1] is not None:
            add_row(opened[-1], tag, attributes)
            opened.append(None)
        else:
            element = cast(Element, builder.start(tag, attributes))
            element.line = parser.CurrentLineNumber
            opened.append(element)

    def add_row(parent: Element, tag: str, attributes: dict[str, str]) -> None:
        if not hasattr(parent, "rows"):
            parent.rows, parent.labels = array("d"), {label: {} for label in labels}
        for label in labels:
            if attributes.get(label):
                parent.labels[label][len(parent.rows) // len(columns[tag])] = attributes[label]
        try:
            parent.rows.extend([float(attributes.get(column, "nan")) for column in columns[tag]])
        except ValueError:
            parent.rows.extend([_number(attributes.get(column, "nan")) for column in columns[tag]])

    def end(_: str) -> None:
        nonlocal has_root
        has_root = True
        if (element := opened.pop()) is not None:
            builder.end(element.tag)

    def text(characters: str) -> None:
        if not (columns and characters.isspace()):  # the indentation of rows would pile up
            builder.data(characters)

    def refuse_entity(name: str, *_: object) -> None:
        raise error(f"the XML entity '{name}' is refused: entities can read other files or grow without limit")

    def refuse_default(tag: str, *_: object) -> None:
        raise error(f"the attribute list for <{tag}> is refused: its defaults would be copied to every element")

    parser.StartElementHandler = start
    parser.EndElementHandler = end
    parser.CharacterDataHandler = text
    parser.EntityDeclHandler = refuse_entity
    parser.AttlistDeclHandler = refuse_default
    data = decode_xml(file, file.read_bytes() if data is None else data).rstrip(b"\0\x1a \t\n")
    data = _DECLARATION.sub(_line_ends, data, count=1)  # people write above it
    if b"<!--" in data or b"&" in data:
        data = _LAXITIES.sub(_well_formed, data)
    try:
        parser.Parse(data, True)
    except expat.ExpatError as problem:
        if opened or not has_root:
            raise error(f"this is not well-formed XML: {expat.ErrorString(problem.code)}") from problem
        file.warn(f"{f'{part}, ' if part else ''}line {problem.lineno}: what follows the root element is left out")
    return cast(Element, builder.close())


def _line_ends(found: re.Match[bytes]) -> bytes:
    return b"\n" * found[0].count(b"\n")


def _well_formed(found: re.Match[bytes]) -> bytes:
    if found[0].startswith(b"<!--") and found[0].endswith(b"-->"):
        return _line_ends(found)
    return b"&amp;" if found[0] == b"&" else found[0]


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.inf


def line_of(element: ElementTree.Element) -> int | None:
    """Where an element starts. `find` and `iter` are declared to give plain elements, which have no `line`."""
    return getattr(element, "line", None)


def labels_of(element: ElementTree.Element | None, attribute: str) -> dict[int, str]:
    """One of the `labels` that `parse` was given, by the numbers of the rows that have it."""
    found: dict[int, str] = getattr(element, "labels", {}).get(attribute, {})
    return found


def rows_of(element: ElementTree.Element | None, width: int) -> NDArray[np.float64]:
    """(n, width): the children that `parse` made into rows, with NaN for an absent attribute, and inf for junk."""
    values = np.asarray(getattr(element, "rows", ()), np.float64)
    return values[: len(values) - len(values) % width].reshape(-1, width)
