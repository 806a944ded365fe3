"""The header, which declares elements and their properties, and the records after it, as a table for each element."""

import re
import struct
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.errors import FormatError
from softcg.formats.decoding import decode
from softcg.formats.model_file import ModelFile
from softcg.formats.polygons import LOST_VERTICES
from softcg.formats.ragged import Indices, Ragged, spans
from softcg.formats.salvage import note_fault
from softcg.formats.text import Lines, exact_integers, quoted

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


class PlyElement(NamedTuple):
    name: str
    record_count: int
    properties: list[Property]


@dataclass
class Header:
    format: str = ""
    elements: list[PlyElement] = field(default_factory=list)
    texture_files: list[str] = field(default_factory=list)
    is_z_up: bool = False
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
            case ["comment", "vertical", "axis:", "z"]:  # Nerfstudio's. Where Brush says "y", it means -y.
                header.is_z_up = True
            case ["element", name, count] if header.format and re.fullmatch("[0-9]{1,18}", count):
                header.elements.append(PlyElement(name, int(count), []))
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


_BINARY_FORMAT = re.compile(rb"(?i)[\r\n][ \t]*format\s+binary")
_END_OF_HEADER = re.compile(rb"(?i)[\r\n][ \t]*end_header[ \t]*(?:\r\n|\n|\r)")
_MAX_HEADER_SIZE = 1 << 20


@dataclass
class PlyTable:
    """One element's values by property name, for those of its records that are sound."""

    file: ModelFile
    element: PlyElement
    lines: Lines | None = None
    is_sound: NDArray[np.bool_] | None = None  # for each record, if any is not
    scalars: dict[str, NDArray[Any]] = field(default_factory=dict)
    lists: dict[str, Ragged] = field(default_factory=dict)

    def error(self, row: int, message: str) -> FormatError:
        if self.lines is not None:
            return self.lines.error(row, message)
        return self.file.error(f"{self.element.name} {row}: {message}")

    def cut_short(self) -> FormatError:
        name, count, _ = self.element
        return self.file.error(f"the file is cut short: it ends within its {count} '{name}' records")


def read_tables(file: ModelFile) -> tuple[Header, dict[str, PlyTable]]:
    """The header, and a table for each element that has records."""
    data = file.read_bytes()
    end = _END_OF_HEADER.search(data, 0, _MAX_HEADER_SIZE)
    is_binary = end and _BINARY_FORMAT.search(data, 0, end.start())
    lines = Lines.split(file, decode(data[: end.end()] if end and is_binary else data))
    header = read_header(lines)
    tables = [PlyTable(file, each) for each in header.elements if each.record_count and each.properties]
    if header.format == "ascii":
        _fill_from_text(file, tables, lines[header.line_count :])
    else:
        _fill_from_bytes(file, tables, data, end.end() if end else len(data))
    return header, {table.element.name: table for table in tables}


def _fill_from_text(file: ModelFile, tables: list[PlyTable], lines: Lines) -> None:
    declared = sum(table.element.record_count for table in tables)
    body = lines = lines.without_strays(declared)
    for table in tables:
        count = table.element.record_count
        if len(lines) < count:
            raise table.cut_short()
        _parse_records(table, lines[:count])
        lines = lines[count:]
        if table.element.name == "vertex" and table.is_sound is not None and len(tables) > 1:
            body.refuse_shift(declared)
    if len(lines):
        file.warn(f"the text from line {lines.line_number(0)} on is beyond the counts, and is left out")


def _parse_records(table: PlyTable, lines: Lines) -> None:
    name, _, properties = table.element
    rows = lines.numbers(likely_whole=all(each.dtype.kind != "f" for each in properties))
    fits = _split_rows(table, rows)
    if not fits.all():
        lines.refuse_cut(~fits)
        remedy = LOST_VERTICES if name == "vertex" else "such records are left out"
        lines.note(~fits, f"the numbers do not match the header's '{name}' properties", remedy)
        table.is_sound, lines = fits, lines[fits]
        _split_rows(table, rows.only(fits))
    table.lines = lines
    for place, each in enumerate(takewhile(lambda each: each.size_dtype is None, properties)):
        if each.dtype.kind != "f":
            table.scalars[each.name] = exact_integers(table.scalars[each.name], (row.split()[place] for row in lines))


def _split_rows(table: PlyTable, rows: Ragged) -> NDArray[np.bool_]:
    """Fills the table, and gives which rows have the right count of numbers."""
    fits = np.ones(len(rows.sizes), bool)
    column: int | Indices = 0
    for each in table.element.properties:
        if each.size_dtype is not None and table.element.name == "vertex" and (rows.sizes <= column).all():
            continue  # Blender declares the faces' list here when a mesh has none
        values = rows.columns(column, 1)[:, 0]
        column = column + 1
        if each.size_dtype is None:
            table.scalars[each.name] = values
            continue
        fits &= (values >= 0) & (values <= rows.sizes - column) & (values == np.floor(values))
        sizes = np.where(fits, values, 0).astype(np.intp)
        table.lists[each.name] = rows.slices(column, sizes)
        column = column + sizes
    return np.asarray(fits & (rows.sizes == column))


def _fill_from_bytes(file: ModelFile, tables: list[PlyTable], data: bytes, place: int) -> None:
    for table in tables:
        _, count, properties = table.element
        if place + count * sum(_fixed_size(each) for each in properties) > len(data):
            raise table.cut_short()
        if table is tables[-1]:
            data = _with_count_mended(table, data, place)
        place = _unpack_equal_records(table, data, place) or _unpack_unequal_records(table, data, place)
    if data[place:].strip(b"\0\x1a \t\r\n"):
        file.warn(f"the {len(data) - place} bytes beyond the header's counts are left out")


def _with_count_mended(table: PlyTable, data: bytes, place: int) -> bytes:
    """A wrong count would throw all later records out of step. It shows where equal records fill the file."""
    _, count, (first, *others) = table.element
    if first.size_dtype is None or any(each.size_dtype is not None for each in others):
        return data
    stride, spare = divmod(len(data) - place, count)
    size, odd = divmod(stride - sum(map(_fixed_size, [first, *others])), first.dtype.itemsize)
    counts: NDArray[Any] = np.ndarray(count, first.size_dtype, data, place, (stride,))
    wrong = np.flatnonzero(counts != size)
    if spare or odd or len(wrong) != 1 or wrong[0] == count - 1:  # a longer last record is what a cut leaves
        return data
    row = int(wrong[0])
    note_fault(table.error(row, f"the list's count is {counts[row]}, but there is room for {size}"), "those are read")
    start = place + row * stride
    return data[:start] + counts[-1:].tobytes() + data[start + counts.itemsize :]


def _unpack_equal_records(table: PlyTable, data: bytes, place: int) -> int | None:
    """Read in place, if all records are laid out like the first, and return where they end."""
    _, count, properties = table.element
    (first_sizes,), first_end = _walk(table, data, place, 1)
    stride = first_end - place
    end = place + count * stride
    if end > len(data):
        return None
    list_sizes = iter(first_sizes.tolist())
    for each in properties:
        leading: NDArray[Any] = np.ndarray(count, _leading_dtype(each), data, place, (stride,))
        place += leading.itemsize
        if each.size_dtype is None:
            table.scalars[each.name] = leading
            continue
        size = next(list_sizes)
        if (leading != size).any():
            return None
        items: NDArray[Any] = np.ndarray((count, size), each.dtype, data, place, (stride, each.dtype.itemsize))
        table.lists[each.name] = Ragged(items.ravel(), np.full(count, size))
        place += size * each.dtype.itemsize
    return end


def _unpack_unequal_records(table: PlyTable, data: bytes, place: int) -> int:
    _, count, properties = table.element
    all_sizes, end = _walk(table, data, place, count)
    item_sizes = [each.dtype.itemsize for each in properties if each.size_dtype is not None]
    lengths = (all_sizes * item_sizes).sum(axis=1) + sum(_fixed_size(each) for each in properties)
    places = place + np.cumsum(lengths) - lengths
    list_sizes = iter(all_sizes.T)
    for each in properties:
        if each.size_dtype is None:
            table.scalars[each.name] = _gather(data, each.dtype, places)
            places += each.dtype.itemsize
            continue
        sizes = next(list_sizes)
        places += each.size_dtype.itemsize
        table.lists[each.name] = Ragged(_gather(data, each.dtype, spans(places, sizes, each.dtype.itemsize)), sizes)
        places += sizes * each.dtype.itemsize
    return end


def _walk(table: PlyTable, data: bytes, place: int, count: int) -> tuple[Indices, int]:
    """The (count, lists) sizes of the lists in `count` records, and where they end.

    Each record starts where the last one ended, so this cannot be done in bulk.
    """
    steps, skipped = [], 0
    for each in table.element.properties:
        if each.size_dtype is None:
            skipped += each.dtype.itemsize
            continue
        # Unsigned, so that a negative size runs past the end instead of walking backward.
        code = {1: "B", 2: "H", 4: "I", 8: "Q"}[each.size_dtype.itemsize]
        layout = struct.Struct(f"{'>' if each.size_dtype.str[0] == '>' else '<'}{skipped}x{code}")
        steps.append((layout.unpack_from, layout.size, each.dtype.itemsize))
        skipped = 0
    sizes = []
    try:
        for _ in range(count):
            for unpack, leading_size, item_size in steps:
                (size,) = unpack(data, place)
                sizes.append(size)
                place += leading_size + size * item_size
            place += skipped
    except (struct.error, OverflowError) as error:
        raise table.cut_short() from error
    if place > len(data):
        raise table.cut_short()
    return np.array(sizes, np.intp).reshape(count, len(steps)), place


def _gather(data: bytes, dtype: np.dtype[Any], places: Indices) -> NDArray[Any]:
    """The values that start at these bytes, aligned or not."""
    at_every_byte: NDArray[Any] = np.ndarray(len(data) - dtype.itemsize + 1, dtype, data, strides=(1,))
    return at_every_byte[places]


def _leading_dtype(declared: Property) -> np.dtype[Any]:
    """The type of a scalar, or of a list's count."""
    return declared.dtype if declared.size_dtype is None else declared.size_dtype


def _fixed_size(declared: Property) -> int:
    return _leading_dtype(declared).itemsize
