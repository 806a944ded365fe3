"""The Point Cloud Library's PCD files: a header that names the fields, then rows in text, in binary, or compressed."""

import re
import struct
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softcg.extras import import_extra
from softcg.formats import isolation
from softcg.formats.appearance import UNPAINTED_GREY, color_fractions
from softcg.formats.decoding import decode
from softcg.formats.model_file import ModelFile
from softcg.formats.salvage import raise_faults, salvaging
from softcg.formats.text import Lines, exact_integers, quoted
from softcg.formats.xyz import MAX_COLUMNS
from softcg.geometry.mesh import Mesh
from softcg.scene.scene import Scene

Fields = dict[str, NDArray[Any]]  # by their names in small letters, each (n,) or (n, channels)

_DATA_LINE = re.compile(rb"(?i)(?<![^\r\n])[ \t]*data[ \t]+(\w+)[^\r\n]*(\r\n|\r|\n|\Z)")
_TYPES = {*(f"{kind}{size}" for kind in "iu" for size in "1248"), "f4", "f8"}
_PACKED_COLORS = ("rgb", "rgba")
_PADDING = "_"
_LZF_RATIO = 88  # at best, three bytes stand for 264


class _Field(NamedTuple):
    name: str
    dtype: np.dtype[Any]
    channels: int

    @property
    def size(self) -> int:
        return self.dtype.itemsize * self.channels


@salvaging
def read(file: ModelFile) -> Scene:
    data = file.read_bytes()
    last = _DATA_LINE.search(data) or _DATA_LINE.search(data := decode(data))  # UTF-16 shows it only once decoded
    if last is None:
        raise file.error("this is no PCD file, or it is cut short: its header has no DATA line")
    header = _Header(Lines.split(file, decode(data[: last.end()])))
    match encoding := last[1].decode().lower():
        case "ascii":
            fields = _from_text(header, Lines.split(file, decode(data))[len(header.lines) :])
        case "binary" | "binary_compressed":
            fields = _from_bytes(file, header, data[last.end() :], is_compressed=encoding != "binary")
        case _:
            raise header.lines.error(-1, f"DATA must be ascii, binary or binary_compressed, not {quoted(encoding)}")

    count = len(fields["x"])
    if header.height > 1 and count == header.width * header.height:  # an organised cloud, as a depth camera's
        fields = dict(zip(("row", "column"), np.divmod(np.arange(count), header.width), strict=True)) | fields
    is_seen = np.isfinite([fields[axis] for axis in "xyz"]).all(axis=0)
    fields = {name: values[is_seen] for name, values in fields.items()}
    scene = Scene.usually("z")
    scene.add(point_cloud(fields, _unpack_colors(fields)), name=file.path.stem)
    return scene


def point_cloud(fields: Fields, colors: NDArray[np.float32] | None = None, points: ArrayLike | None = None) -> Mesh:
    """For LAS too. The fields that are no positions, normals or colours become attributes."""
    rest = dict(fields)

    def take(*spellings: str) -> NDArray[Any] | None:
        written = {re.sub(r"[\W_]", "", name): name for name, values in rest.items() if values.ndim == 1}
        for names in map(str.split, spellings):
            if all(name in written for name in names):
                return np.column_stack([rest.pop(written[name]) for name in names])
        return None

    positions = np.column_stack([rest.pop(axis) for axis in "xyz"])
    normals = take("normalx normaly normalz", "nx ny nz")
    if normals is not None:
        normals[~np.isfinite(normals).all(axis=1)] = 0  # where too few neighbours were found
    if colors is None and (channels := take("red green blue", "r g b")) is not None and channels.any():
        colors = color_fractions(channels, _full_channel(channels))
    normals = normals if normals is not None and normals.any() else None
    return Mesh(positions, normals=normals, colors=colors, points=points, attributes=rest)


def _full_channel(channels: NDArray[Any]) -> int | None:
    """LAS asks for 16 bits. Many writers put eight in the low byte, and others put them in the high byte."""
    if channels.dtype.kind == "f":
        return None
    if channels.max() <= 255:
        return 255
    return 65535 if (channels % 256).any() else 255 * 256


class _Header:
    def __init__(self, lines: Lines) -> None:
        self.lines = lines
        self._entries = {
            words[0]: (row, words[1:])
            for row, line in enumerate(lines)
            if (words := line.partition("#")[0].lower().split())
        }
        names = (self._entries.get("fields") or self._entries.get("columns") or (0, []))[1]  # the second is older
        sizes, counts = self._counts("size", [4] * len(names)), self._counts("count", [1] * len(names))
        row, kinds = self._entries.get("type", (0, ["f"] * len(names)))
        types = [f"{kind}{size}" for kind, size in zip(kinds, sizes, strict=False)]
        if len(kinds) != len(names) or not _TYPES.issuperset(types):
            raise lines.error(row, "each field needs a TYPE and a SIZE: F with 4 or 8, or I or U with 1, 2, 4 or 8")
        if sum(counts) > MAX_COLUMNS:
            raise lines.file.error(f"a point has {sum(counts):,} values, and the limit is {MAX_COLUMNS:,}")
        fields = zip(names, types, counts, strict=True)
        self.fields = [_Field(name, np.dtype(f"<{kind}"), count) for name, kind, count in fields if count]
        if any([each.channels for each in self.fields if each.name == axis] != [1] for axis in "xyz"):
            raise lines.file.error(
                f"the FIELDS must hold x, y and z, once each, and they are {quoted(' '.join(names))}"
            )
        (self.width,), (self.height,) = self._counts("width", [0]), self._counts("height", [1])
        (self.count,) = self._counts("points", [self.width * self.height])
        if not self.count:
            raise lines.file.error("there is nothing to draw: the header declares no points")

    def _counts(self, keyword: str, default: list[int]) -> list[int]:
        if keyword not in self._entries:
            return default
        row, words = self._entries[keyword]
        if len(words) != len(default) or not all(re.fullmatch("[0-9]{1,18}", word) for word in words):
            wanted = "a whole number" if len(default) == 1 else f"a whole number for each of the {len(default)} FIELDS"
            raise self.lines.error(row, f"{keyword.upper()} needs {wanted}: {quoted(self.lines.string(row))}")
        return [int(word) for word in words]


def _from_text(header: _Header, lines: Lines) -> Fields:
    lines = lines.without_strays(header.count)
    if len(lines) < header.count:
        raise lines.file.error(f"the file is cut short: it declares {header.count:,} points, and has {len(lines):,}")
    if len(lines) > header.count:
        lines.file.warn(f"the header declares {header.count:,} points, and the rows after those are left out")
    lines = lines[: header.count]
    numbers = lines.numbers()
    # PCL writes no text for padding, but other programs do.
    fields = [each for each in header.fields if each.name != _PADDING]
    if (numbers.sizes == sum(each.channels for each in header.fields)).any():
        fields = header.fields
    width = sum(each.channels for each in fields)
    is_sound = numbers.sizes == width
    lines.refuse_cut(~is_sound)
    lines.note(~is_sound, f"a point needs {width} numbers", "such rows are left out")
    if not is_sound.any():
        raise_faults()
    table, lines = numbers.values[np.repeat(is_sound, numbers.sizes)].reshape(-1, width), lines[is_sound]

    found: Fields = {}
    start = 0
    for field in fields:
        values = table[:, start] if field.channels == 1 else table[:, start : start + field.channels]
        words = (line.split()[start] for line in lines)
        if field.name in _PACKED_COLORS and field.channels == 1:
            # Some versions of PCL declare a float, and print its bits as an integer.
            is_whole = field.dtype.kind != "f" or (next(words).isdecimal() and (values % 1 == 0).all())
            lines.note(np.isnan(values), "the colour was lost when it was written as NaN", "such points are grey")
            bits = values.astype(np.int64).astype("<u4") if is_whole else values.astype("<f4").view("<u4")
            values = np.where(np.isnan(values), np.uint32(0xFF000000 + 0x010101 * round(255 * UNPAINTED_GREY)), bits)
        elif field.dtype.kind != "f" and field.channels == 1:
            values = exact_integers(values, words)
        if field.name != _PADDING:
            found[field.name] = values
        start += field.channels
    return found


def _from_bytes(file: ModelFile, header: _Header, body: bytes, is_compressed: bool) -> Fields:
    count, stride = header.count, sum(each.size for each in header.fields)
    if is_compressed:
        body = _decompressed(file, body, count * stride)
    if len(body) < count * stride:
        raise file.error(f"the file is cut short: it declares {count:,} points, and has {len(body) // stride:,}")
    if len(body[count * stride :].rstrip(b"\0\r\n")) >= stride:  # PCL pads its files with zeros
        file.warn(f"the header declares {count:,} points, and the data after those is left out")
    found: Fields = {}
    start = 0
    for field in header.fields:
        # Compressed data has one field of all the points, and then the next.
        offset, step = (start * count, field.size) if is_compressed else (start, stride)
        values = np.ndarray((count, field.channels), field.dtype, body, offset, (step, field.dtype.itemsize))
        if field.name != _PADDING:
            found[field.name] = values[:, 0] if field.channels == 1 else values
        start += field.size
    return found


def _decompressed(file: ModelFile, body: bytes, size: int) -> bytes:
    import_extra("lzf", "scans", "Reading a compressed PCD file")
    packed, unpacked = struct.unpack("<II", body[:8].ljust(8, b"\xff"))
    if len(body) < 8 + packed:
        raise file.error("the file is cut short, within its compressed points")
    if unpacked != size or size > _LZF_RATIO * packed:
        raise file.error(f"the header's points need {size:,} bytes, and the compressed data does not hold as many")
    result = isolation.convert(file, "LZF", _decompress, body[: 8 + packed])[0]
    if result is None or len(result) != size:
        raise file.error("the compressed points are damaged")
    return result


def _decompress(path: Path) -> bytes | None:
    data = path.read_bytes()
    lzf = import_extra("lzf", "scans", "Reading a compressed PCD file")
    result: bytes | None = lzf.decompress(data[8:], int.from_bytes(data[4:8], "little"))
    return result


def _unpack_colors(fields: Fields) -> NDArray[np.float32] | None:
    """Takes out a field whose four bytes are blue, green, red and alpha, whatever type it claims to have."""
    for name in _PACKED_COLORS:
        if name in fields and fields[name].ndim == 1 and fields[name].itemsize == 4:
            channels = fields.pop(name).view(np.uint8).reshape(-1, 4)
            return color_fractions(channels[:, [2, 1, 0, 3][: len(name)]], 255)
    return None
