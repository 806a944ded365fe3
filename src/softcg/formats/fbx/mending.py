"""A damaged FBX file without what would cost more than itself: ufbx refuses a whole file for one wrong index."""

import re
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.formats.decoding import decode

BINARY_MAGIC = b"Kaydara FBX Binary"

# An FBX file, binary or text, as a tree of records whose values can be replaced.

_BINARY_HEADER_SIZE = 27
_FIRST_WITH_64_BITS = 7500
_SCALAR_SIZES = {b"C": 1, b"Y": 2, b"I": 4, b"F": 4, b"D": 8, b"L": 8}
_ARRAY_TYPES = {b"b": "u1", b"c": "u1", b"i": "<i4", b"f": "<f4", b"d": "<f8", b"l": "<i8"}
_ARRAY_HEADER = struct.Struct("<cIII")  # type, count, whether it is compressed, and its size in the file
# Between values; a string; an array; a name or a number; a brace.
_TOKEN = re.compile(rb'(?:[\s,]++|;[^\n]*+)++|"[^"]*+"|\*\d++\s*+\{[^{}]*+\}|[^\s,;"{}:]++:?|.', re.DOTALL)


@dataclass
class FbxRecord:
    """`head`, `values` and `end` are places among the document's pieces."""

    name: bytes
    head: int
    values: list[int] = field(default_factory=list)
    children: list["FbxRecord"] = field(default_factory=list)
    end: int = 0

    def child(self, name: bytes) -> "FbxRecord | None":
        return next((each for each in self.children if each.name == name and each.values), None)


class FbxDocument:
    """The file is kept in pieces, so that all that is not replaced stays as it was. Damage is a ValueError."""

    def __init__(self, data: bytes) -> None:
        self.is_binary = data.startswith(BINARY_MAGIC)
        self.root = FbxRecord(b"", 0)
        self.records: list[FbxRecord] = []
        self._pieces: list[bytes] = []
        is_wide = int.from_bytes(data[23:_BINARY_HEADER_SIZE], "little") >= _FIRST_WITH_64_BITS
        self._head = struct.Struct("<QQQB" if is_wide else "<IIIB")  # its end, count and size of values, size of name
        try:
            self._split_binary(data) if self.is_binary else self._split_text(data)
        except (struct.error, KeyError, IndexError) as error:
            raise ValueError("damaged records") from error

    def to_bytes(self) -> bytes:
        if self.is_binary:
            starts = [0, *accumulate(map(len, self._pieces))]
            for record in self.records:
                size = sum(len(self._pieces[place]) for place in record.values)
                head = self._head.pack(starts[record.end], len(record.values), size, len(record.name))
                self._pieces[record.head] = head + record.name
        return b"".join(self._pieces)

    def hide(self, record: FbxRecord) -> None:
        """Give it a name that means nothing, of the same length."""
        record.name = b"x" * len(record.name)
        if not self.is_binary:
            self._pieces[record.head] = record.name + b":"

    def string(self, place: int) -> bytes:
        """Empty for a value of another type."""
        piece = self._pieces[place]
        if self.is_binary:
            return piece[5:] if piece[:1] == b"S" else b""
        return piece[1:-1] if piece[:1] == b'"' else b""

    def set_binary_string(self, place: int, text: bytes) -> None:
        self._pieces[place] = b"S" + len(text).to_bytes(4, "little") + text

    def is_array(self, record: FbxRecord) -> bool:
        return bool(record.values) and self._pieces[record.values[0]][:1] in (_ARRAY_TYPES if self.is_binary else b"*")

    def array(self, record: FbxRecord | None) -> NDArray[Any]:
        if record is None or not self.is_array(record):
            raise ValueError("an array is missing")
        piece = self._pieces[record.values[0]]
        if not self.is_binary:
            return np.array(piece[:-1].partition(b":")[2].replace(b",", b" ").split(), np.float64)
        kind, count, is_compressed, _ = _ARRAY_HEADER.unpack_from(piece)
        try:
            content = zlib.decompress(piece[_ARRAY_HEADER.size :]) if is_compressed else piece[_ARRAY_HEADER.size :]
        except zlib.error as error:
            raise ValueError("an array cannot be unpacked") from error
        return np.frombuffer(content, _ARRAY_TYPES[kind], count)

    def set_array(self, record: FbxRecord, values: NDArray[Any]) -> None:
        place = record.values[0]
        if self.is_binary:
            kind = self._pieces[place][:1]
            content = values.astype(_ARRAY_TYPES[kind]).tobytes()
            self._pieces[place] = _ARRAY_HEADER.pack(kind, values.size, 0, len(content)) + content
        else:
            self._pieces[place] = b"*%d { a: %s }" % (values.size, b",".join(b"%.17g" % each for each in values.flat))

    def _add(self, piece: bytes) -> int:
        self._pieces.append(piece)
        return len(self._pieces) - 1

    def _split_text(self, data: bytes) -> None:
        opened, current = [self.root], self.root
        for token in _TOKEN.findall(data):
            place = self._add(token)
            if token == b"{":
                opened.append(current)
            elif token == b"}":
                opened.pop()
            elif token[:1] != b";" and token[:1] != b"," and not token[:1].isspace():
                if token.endswith(b":"):
                    opened[-1].children.append(current := FbxRecord(token[:-1], place))
                    self.records.append(current)
                else:
                    current.values.append(place)
        if len(opened) != 1:
            raise ValueError("a brace is not closed")

    def _split_binary(self, data: bytes) -> None:
        self._add(data[: (at := _BINARY_HEADER_SIZE)])
        opened = [(self.root, len(data) + 1)]
        while True:
            end, count, _, name_size = self._head.unpack_from(data, at)
            if not end and len(opened) == 1:
                break
            start, at = at, at + self._head.size + name_size
            record = FbxRecord(data[start + self._head.size : at], self._add(data[start:at]))
            if end:  # or else it only closes a list of children
                for _ in range(count):
                    start, at = at, at + _value_size(data, at)
                    record.values.append(self._add(data[start:at]))
                if not at <= end < min(opened[-1][1] + 1, len(data)):
                    raise ValueError("a record ends outside its parent")
                opened[-1][0].children.append(record)
                opened.append((record, end))
                self.records.append(record)
            while at == opened[-1][1]:
                opened.pop()[0].end = len(self._pieces)
        self._add(data[at:])


def _value_size(data: bytes, at: int) -> int:
    kind = data[at : at + 1]
    if kind in _ARRAY_TYPES:
        return _ARRAY_HEADER.size + int(_ARRAY_HEADER.unpack_from(data, at)[3])
    return 5 + int.from_bytes(data[at + 1 : at + 5], "little") if kind in (b"S", b"R") else 1 + _SCALAR_SIZES[kind]


Fault = tuple[str, str]  # the problem, and the remedy

_MOTION = (b"AnimationStack", b"AnimationCurve", b"Deformer")
_NAME_END = b"\0\1"  # in a binary file, the class of an object follows its name
_WIDTHS = {b"Normals": 3, b"Tangents": 3, b"Binormals": 3, b"UV": 2, b"Colors": 4}


def mended(data: bytes) -> Iterator[tuple[bytes, list[Fault]]]:
    """With sound meshes and names in UTF-8; then also with nothing that moves. Nothing if its records are damaged."""
    try:
        document = FbxDocument(data)
    except ValueError:
        return
    for place in (place for record in document.records for place in record.values) if document.is_binary else ():
        if not (text := document.string(place)).isascii():
            document.set_binary_string(place, _NAME_END.join(map(decode, text.split(_NAME_END))))
    faults: list[Fault] = []
    objects = [each for top in document.root.children if top.name == b"Objects" for each in top.children]
    for record in objects:
        if record.name == b"Geometry" and len(record.values) > 2:
            name, kind = (document.string(place).decode(errors="replace") for place in record.values[1:3])
            label = f"the geometry '{name.partition(chr(0))[0].removeprefix('Geometry::')}'"
            try:
                if kind not in ("Mesh", "Shape"):
                    raise ValueError(f"it is a {kind}, and only polygons are read")
                if record.child(b"PolygonVertexIndex"):
                    faults += [(f"{label} {problem}", "that is left out") for problem in _mend_mesh(document, record)]
            except ValueError as error:
                document.hide(record)
                faults.append((f"{label} cannot be used: {error}", "it is left out"))
    yield document.to_bytes(), faults
    for record in objects:
        if record.name in _MOTION or (record.name == b"Geometry" and record.child(b"Indexes")):
            document.hide(record)
    yield document.to_bytes(), [*faults, ("a skin, a blend shape or an animation is damaged", "all are left out")]


def _mend_mesh(document: FbxDocument, mesh: FbxRecord) -> Iterator[str]:
    """A wrong index gets a vertex that is nowhere, so that its polygon is left out later, and no layer shifts."""
    positions, polygons = mesh.child(b"Vertices"), mesh.child(b"PolygonVertexIndex")
    vertices, corners = document.array(positions), document.array(polygons).astype(np.int64)
    assert positions is not None
    assert polygons is not None
    count = len(vertices) // 3
    is_wrong = (corners >= count) | (~corners >= count)  # the last corner of each polygon has its bits flipped
    if is_wrong.any() or len(vertices) % 3:
        document.set_array(positions, np.append(vertices[: 3 * count], [np.nan] * 3 * int(is_wrong.any())))
        document.set_array(polygons, np.where(is_wrong, np.where(corners < 0, ~count, count), corners))
    for layer in (each for each in mesh.children if each.name.startswith(b"LayerElement")):
        try:
            for record in filter(document.is_array, layer.children):
                if len(document.array(record)) % (width := _WIDTHS.get(record.name, 1)):
                    raise ValueError(f"its numbers do not come in groups of {width}")
        except ValueError as error:
            yield f"has a damaged {layer.name.decode(errors='replace')}: {error}"
            document.hide(layer)
