"""The records after the header, as one table of columns for each element."""

import re
import struct
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.errors import FormatError
from softcg.formats.decoding import decode
from softcg.formats.model_file import ModelFile
from softcg.formats.ply.header import Element, Header, Property, read_header
from softcg.formats.ragged import Indices, Ragged, spans
from softcg.formats.text import Lines

_BINARY_FORMAT = re.compile(rb"(?i)[\r\n][ \t]*format\s+binary")
_END_OF_HEADER = re.compile(rb"(?i)[\r\n][ \t]*end_header[ \t]*(?:\r\n|\n|\r)")
_MAX_HEADER_SIZE = 1 << 20


@dataclass
class Table:
    """One element's values by property name."""

    file: ModelFile
    element: Element
    lines: Lines | None = None
    scalars: dict[str, NDArray[Any]] = field(default_factory=dict)
    lists: dict[str, Ragged] = field(default_factory=dict)

    def error(self, row: int, message: str) -> FormatError:
        if self.lines is not None:
            return self.lines.error(row, message)
        return self.file.error(f"{self.element.name} {row}: {message}")

    def cut_short(self) -> FormatError:
        name, count, _ = self.element
        return self.file.error(f"the file is cut short: it ends within its {count} '{name}' records")


def read_tables(file: ModelFile) -> tuple[Header, dict[str, Table]]:
    """The header, and a table for each element that has records."""
    data = file.read_bytes()
    end = _END_OF_HEADER.search(data, 0, _MAX_HEADER_SIZE)
    is_binary = end and _BINARY_FORMAT.search(data, 0, end.start())
    lines = Lines.split(file, decode(data[: end.end()] if end and is_binary else data))
    header = read_header(lines)
    tables = [Table(file, each) for each in header.elements if each.record_count and each.properties]
    if header.format == "ascii":
        _fill_from_text(file, tables, lines[header.line_count :])
    else:
        _fill_from_bytes(file, tables, data, end.end() if end else len(data))
    return header, {table.element.name: table for table in tables}


def _fill_from_text(file: ModelFile, tables: list[Table], lines: Lines) -> None:
    for table in tables:
        count = table.element.record_count
        if len(lines) < count:
            raise table.cut_short()
        table.lines, lines = lines[:count], lines[count:]
        _parse_records(table, table.lines)
    if len(lines):
        file.warn(f"the text from line {lines.line_number(0)} on is beyond the counts, and is left out")


def _parse_records(table: Table, lines: Lines) -> None:
    name, _, properties = table.element
    rows = lines.numbers(likely_whole=all(each.dtype.kind != "f" for each in properties))
    mismatch = f"the numbers do not match the header's '{name}' properties"
    column: int | Indices = 0
    for each in properties:
        if each.size_dtype is not None and name == "vertex" and (rows.sizes == column).all():
            continue  # Blender declares the faces' list here when a mesh has none
        lines.require(column < rows.sizes, mismatch)
        values = rows.columns(column, 1)[:, 0]
        column = column + 1
        if each.size_dtype is None:
            table.scalars[each.name] = values
            continue
        lines.require((values >= 0) & (values <= rows.sizes - column) & (values == np.floor(values)), mismatch)
        sizes = values.astype(np.intp)
        table.lists[each.name] = rows.slices(column, sizes)
        column = column + sizes
    lines.require(rows.sizes == column, mismatch)


def _fill_from_bytes(file: ModelFile, tables: list[Table], data: bytes, place: int) -> None:
    for table in tables:
        _, count, properties = table.element
        if place + count * sum(_fixed_size(each) for each in properties) > len(data):
            raise table.cut_short()
        place = _unpack_equal_records(table, data, place) or _unpack_unequal_records(table, data, place)
    if data[place:].strip(b"\0\x1a \t\r\n"):
        file.warn(f"the {len(data) - place} bytes beyond the header's counts are left out")


def _unpack_equal_records(table: Table, data: bytes, place: int) -> int | None:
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


def _unpack_unequal_records(table: Table, data: bytes, place: int) -> int:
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


def _walk(table: Table, data: bytes, place: int, count: int) -> tuple[Indices, int]:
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
