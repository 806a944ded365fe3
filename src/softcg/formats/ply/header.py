"""The header, which declares each element's properties and how many records it has."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from softcg.formats.text import Lines, quoted

MAX_PROPERTIES = 2000  # each is copied for every vertex that a seam splits

_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_TYPES = {
    "char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4",
    "int8": "i1", "uint8": "u1", "int16": "i2", "uint16": "u2", "int32": "i4", "uint32": "u4",
    "int64": "i8", "uint64": "u8",
    "half": "f2", "float": "f4", "double": "f8",
    "float16": "f2", "float32": "f4", "float64": "f8",
}  # fmt: skip


class Property(NamedTuple):
    name: str
    dtype: np.dtype[Any]
    size_dtype: np.dtype[Any] | None = None  # for a list, the type of the count that precedes its items


class Element(NamedTuple):
    name: str
    record_count: int
    properties: list[Property]


@dataclass
class Header:
    format: str = ""
    elements: list[Element] = field(default_factory=list)
    texture_files: list[str] = field(default_factory=list)
    line_count: int = 0


def read_header(lines: Lines) -> Header:
    if not lines[:1].begin_with("ply").any():
        raise lines.file.error("this is not a PLY file: it does not begin with 'ply'")
    header = Header()
    for row, line in enumerate(lines):
        match line.lower().split():
            case ["end_header"] if header.format:
                header.line_count = row + 1
                return header
            case ["format", name, *_] if name in _BYTE_ORDERS:
                header.format = name
            case ["comment", "texturefile", _, *_]:
                header.texture_files.append(line.split(maxsplit=2)[2].strip('"'))
            case ["element", name, count] if header.format and re.fullmatch("[0-9]{1,18}", count):
                header.elements.append(Element(name, int(count), []))
            case ["property", *types, _] if header.elements and (dtypes := _dtypes(types, header.format)):
                if len(header.elements[-1].properties) == MAX_PROPERTIES:
                    raise lines.error(row, f"the element has more than the limit of {MAX_PROPERTIES:,} properties")
                header.elements[-1].properties.append(Property(line.split()[-1], *dtypes))
            case ["comment" | "obj_info", *_]:
                pass
            case [word, *_] if re.match(r"[-+.]?\d", word):
                raise lines.error(row, "the data begins, but there was no 'end_header'")
            # Before the elements, other lines are comments: some exporters leave out that word.
            case [word, *_] if header.elements or word in ("format", "element", "property", "end_header"):
                raise lines.error(row, f"this header line is malformed or out of place: {quoted(line)}")
    raise lines.file.error("the file is cut short: its header has no 'end_header'")


def _dtypes(words: list[str], file_format: str) -> list[np.dtype[Any]]:
    """The type of a property's values, then that of its count if it is a list. Empty if they are unknown."""
    match words:
        case [item] if item in _TYPES:
            names = [item]
        case ["list", size, item] if item in _TYPES and _TYPES.get(size, "f")[0] != "f":
            names = [item, size]
        case _:
            names = []
    return [np.dtype(_BYTE_ORDERS[file_format] + _TYPES[name]) for name in names]
