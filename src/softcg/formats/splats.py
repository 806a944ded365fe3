"""Gaussian splats in files: the PLY of 3DGS, PlayCanvas's compressed PLY, `.splat`, and Niantic's `.spz`."""

import gzip
import io
import itertools
import math
import re
import struct
import zlib
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.extras import import_extra
from softcg.formats import isolation
from softcg.formats.appearance import color_fractions
from softcg.formats.model_file import ModelFile
from softcg.formats.ply.tables import PlyTable
from softcg.formats.text import quoted
from softcg.geometry.portable import compose, transform_points
from softcg.geometry.quaternions import quaternions_of
from softcg.geometry.rows import unit_rows
from softcg.geometry.space import Up, uniform_scale
from softcg.geometry.splats import SH_CONSTANT, SH_COUNTS, Splats, has_length, sh_basis
from softcg.geometry.vectors import FloatArray
from softcg.scene.scene import Scene
from softcg.scene.tree import PlacedSplats

Array = NDArray[Any]
Columns = dict[str, Array]

# An SPZ may unpack to this many times its size, and so many bytes more.
MAX_RATIO, ALWAYS_ALLOWED = 100, 1 << 24

USUAL_UP: Up = "-y"  # most captures keep the axes of COLMAP

_XYZW = [1, 2, 3, 0]  # from the order of most files
_STANDARD = [*"xyz", "opacity", "scale_0", "scale_1", "rot_0", "rot_1", "rot_2", "rot_3"]
_DC, _RGB = ["f_dc_0", "f_dc_1", "f_dc_2"], ["red", "green", "blue"]  # Nerfstudio writes either
_KNOWN = re.compile(r"n?[xyz]|opacity|(scale|rot|f_dc|f_rest)_\d+|red|green|blue|filter_3d")
_PACKED = ["packed_position", "packed_rotation", "packed_scale", "packed_color"]
_PER_CHUNK = 256
_SPLAT = np.dtype([("mean", "<f4", 3), ("scale", "<f4", 3), ("color", "u1", 3), ("opacity", "u1"), ("wxyz", "u1", 4)])
_SPZ_HEADER = struct.Struct("<4sIIBBBB")
_ANTIALIASED, _HAS_EXTENSIONS = 1, 2


def read(file: ModelFile) -> Scene:
    data = file.read_bytes()
    return _read_spz(file, data) if file.path.suffix.lower() == ".spz" else _read_splat(file, data)


def _scene(file: ModelFile, *arrays: Array, up: Up = USUAL_UP, antialiased: bool = False) -> Scene:
    """Of means, scales, rotations, opacities and harmonics."""
    means, *rest = arrays
    arrays = means, *(each.astype(np.float32, copy=False) for each in rest)
    is_sound = has_length(arrays[2]) & (arrays[1] >= 0).all(axis=1)
    for each in (means.astype(np.float32), *arrays[1:]):  # text may hold means whose squares overflow
        is_sound &= np.isfinite(each).all(axis=tuple(range(1, each.ndim)))
    if not is_sound.any():
        raise file.error("there is nothing to draw: no splat has finite numbers and a rotation")
    if not is_sound.all():
        lost = f"{np.count_nonzero(~is_sound)} of {len(is_sound)}"
        file.warn(f"splat {is_sound.argmin()} has a bad number or no rotation; such splats are left out ({lost})")
        arrays = tuple(each[is_sound] for each in arrays)
    means, scales, rotations, opacities, harmonics = arrays
    if harmonics.shape[1] > SH_COUNTS[-1]:
        file.warn("the spherical harmonics above degree 3 are left out")
    scene = Scene(up)  # as if it were stated, or a robot that is added would bring its own
    scene.add(
        Splats(means, scales, rotations, opacities, harmonics=harmonics[:, : SH_COUNTS[-1]], antialiased=antialiased),
        name=file.path.stem,
    )
    return scene


def _read_splat(file: ModelFile, data: bytes) -> Scene:
    if len(data) % _SPLAT.itemsize:
        raise file.error(f"the file is cut short, or is no .splat: its size is not a multiple of {_SPLAT.itemsize}")
    rows = np.frombuffer(data, _SPLAT)
    harmonics = (rows["color"][:, None] / 255 - 0.5) / SH_CONSTANT
    return _scene(file, rows["mean"], rows["scale"], rows["wxyz"][:, _XYZW] / 128 - 1, rows["opacity"] / 255, harmonics)


# PLY


def are_splats(tables: Mapping[str, PlyTable]) -> bool:
    names = {name.lower() for name in tables["vertex"].scalars}
    is_standard = names.issuperset(_STANDARD) and (names.issuperset(_DC) or names.issuperset(_RGB))
    return "face" not in tables and (is_standard or names.issuperset(_PACKED))


def read_ply(file: ModelFile, tables: Mapping[str, PlyTable], up: Up) -> Scene:
    named = {key: {name.lower(): each for name, each in table.scalars.items()} for key, table in tables.items()}
    vertex = named["vertex"]
    if vertex.keys() >= set(_PACKED):
        return _scene(file, *_decompressed(file, vertex, named.get("chunk", {}), named.get("sh", {})), up=up)
    vertex.setdefault("scale_2", np.full(len(vertex["x"]), -np.inf))  # the flat ones of 2DGS
    scales = np.exp(np.column_stack(_numbered(vertex, "scale_")[:3]).astype(np.float64))
    opacities = 1 / (1 + np.exp(-vertex["opacity"].astype(np.float64)))
    if "filter_3d" in vertex:  # Mip-Splatting's: it widens each splat, which fades as its volume grows
        widened = np.hypot(scales, vertex["filter_3d"][:, None])
        scales, opacities = widened, opacities * np.nan_to_num(scales / widened, nan=1).prod(axis=1)
    if vertex.keys() >= set(_DC):
        first = np.column_stack([vertex[each] for each in _DC])
    else:
        first = (color_fractions(np.column_stack([vertex[each] for each in _RGB]))[:, :3] - 0.5) / SH_CONSTANT
    harmonics = _harmonics(file, first, _numbered(vertex, "f_rest_"))
    if others := [name for name in vertex if not _KNOWN.fullmatch(name)]:
        file.warn(f"these properties of the splats are left out: {quoted(' '.join(others))}")
    means, rotations = np.column_stack([vertex[each] for each in "xyz"]), np.column_stack(_numbered(vertex, "rot_"))
    return _scene(file, means, scales, rotations[:, _XYZW], opacities, harmonics, up=up)


def _numbered(columns: Columns, prefix: str) -> list[Array]:
    names = (f"{prefix}{number}" for number in itertools.count())
    return [columns[name] for name in itertools.takewhile(columns.__contains__, names)]


def _harmonics(file: ModelFile, first: Array, rest: list[Array]) -> Array:
    """`rest` has all the columns of red, then of green, then of blue."""
    terms = len(rest) // 3 + 1
    if len(rest) % 3 or math.isqrt(terms) ** 2 != terms:
        raise file.error(f"there are {len(rest)} f_rest properties, but spherical harmonics need 0, 9, 24 or 45")
    harmonics = np.empty((len(first), terms, 3), np.float32)
    harmonics[:, 0] = first
    for start in range(0, len(first), 4096):  # the file's rows stay in the cache for all their columns
        for (channel, term), column in zip(np.ndindex(3, terms - 1), rest, strict=True):
            harmonics[start : start + 4096, term + 1, channel] = column[start : start + 4096]
    return harmonics


def _decompressed(file: ModelFile, vertex: Columns, chunk: Columns, sh: Columns) -> tuple[Array, ...]:
    """The arrays for `_scene`. Each run of 256 splats has ranges of its own, and each splat has fractions of those."""
    position, rotation, scale, color = (vertex[name].astype(np.uint32) for name in _PACKED)
    count = len(position)

    def within(names: str, fractions: Array) -> FloatArray:
        columns = [chunk.get(f"{end}_{name}", ()) for end in ("min", "max") for name in names.split()]
        if min(map(len, columns)) * _PER_CHUNK < count:
            raise file.error(f"each {_PER_CHUNK} compressed splats need a 'chunk' record with the range of {names}")
        low, high = np.hsplit(np.column_stack(columns).astype(np.float64)[np.arange(count) // _PER_CHUNK], 2)
        return np.asarray(low + (high - low) * fractions)

    rgba = _fractions(color, 8, 8, 8, 8)
    colors = within("r g b", rgba[:, :3]) if "min_r" in chunk else rgba[:, :3]
    if any(len(each) != count for each in sh.values()):
        raise file.error("there must be one 'sh' record for each 'vertex' record")
    levels = (np.concatenate([[0], np.arange(1.5, 255), [256]]) / 32 - 4).astype(np.float32)
    rest = [levels[each.astype(np.uint8)] for each in _numbered(sh, "f_rest_")]
    return (
        within("x y z", _fractions(position, 11, 10, 11)),
        np.exp(within("scale_x scale_y scale_z", _fractions(scale, 11, 10, 11))),
        _with_largest((_fractions(rotation, 10, 10, 10) - 0.5) * math.sqrt(2), rotation >> 30)[:, _XYZW],
        rgba[:, 3],
        _harmonics(file, (colors - 0.5) / SH_CONSTANT, rest),
    )


def _fractions(words: Array, *widths: int) -> FloatArray:
    """Fields of so many bits, the highest first, each from 0 to 1."""
    tops = (1 << np.array(widths)) - 1
    return np.asarray((words[:, None] >> (sum(widths) - np.cumsum(widths)) & tops) / tops)


def _with_largest(smallest: FloatArray, places: Array) -> FloatArray:
    """Unit quaternions from their three smallest components, and the place of the fourth, which is positive."""
    whole, is_largest = np.empty((len(places), 4)), places[:, None] == np.arange(4)
    whole[~is_largest] = smallest.ravel()
    whole[is_largest] = np.sqrt(np.maximum(1 - (smallest * smallest).sum(axis=1), 0))
    return whole


def ply_columns(placed: list[PlacedSplats], file_from_world: FloatArray) -> dict[str, Array]:
    """The properties of a standard file, for splats with their poses in it."""
    terms = max(splats.harmonics.shape[1] for _, splats, _ in placed)
    moved = [_moved(splats, compose(file_from_world, pose), terms) for _, splats, pose in placed]
    means, scales, rotations, opacities, harmonics = map(np.concatenate, zip(*moved, strict=True))
    opacities = opacities.astype(np.float64).clip(1e-9, 1 - 1e-9)  # other readers choke on infinities
    groups: dict[str, Any] = {
        "f_dc_": harmonics[:, 0].T,
        "f_rest_": harmonics[:, 1:].T.reshape(-1, len(means)),
        "opacity": [np.log(opacities / (1 - opacities))],
        "scale_": np.log(np.maximum(scales.astype(np.float64), 1e-30)).T,
        "rot_": rotations[:, np.argsort(_XYZW)].T,
    }
    # Other readers take only float32, so doubles are kept for those means that it would visibly move.
    is_far = np.finfo(np.float32).eps * np.abs(means).max() > 0.1 * np.median(scales.max(axis=1)) > 0
    columns = dict(zip("xyz", means.T.astype(np.float64 if is_far else np.float32), strict=True))
    columns |= dict.fromkeys(("nx", "ny", "nz"), np.zeros(len(means), np.float32))
    for prefix, group in groups.items():
        for number, column in enumerate(group):
            columns[prefix + str(number) * prefix.endswith("_")] = column.astype(np.float32)
    return columns


def _moved(splats: Splats, pose: FloatArray, terms: int) -> tuple[Array, ...]:
    scales: Array = splats.scales
    rotations: Array = splats.rotations
    linear = pose[:3, :3]
    harmonics = np.pad(splats.harmonics, [(0, 0), (0, terms - splats.harmonics.shape[1]), (0, 0)])
    if not np.array_equal(linear, np.eye(3)):
        axes = linear @ splats.axes().swapaxes(1, 2)
        factor = uniform_scale(pose)
        if factor and np.allclose(linear.T @ linear / factor**2, np.eye(3), atol=1e-6):
            axes, scales = axes / factor, scales * factor
        else:  # a stretched ellipsoid has other axes
            axes, scales, _ = np.linalg.svd(axes * scales[:, None])
        rotations = quaternions_of(axes * np.sign(np.linalg.det(axes))[:, None, None])
        # The harmonics are fitted to the colours in a spread of directions, which is exact for a rotation.
        around = unit_rows(np.array([each for each in itertools.product((-2, -1, 0, 1, 2), repeat=3) if any(each)]))
        after, before = (_basis(each)[:, :terms] for each in (around, unit_rows(around @ np.linalg.pinv(linear).T)))
        harmonics = np.linalg.lstsq(after, before, rcond=None)[0].astype(np.float32) @ harmonics
    return transform_points(pose, splats.means), scales, rotations, splats.opacities, harmonics


def _basis(directions: FloatArray) -> FloatArray:
    higher = (each for degree in (1, 2, 3) for each in sh_basis(degree, *directions.T))
    return np.column_stack([np.full(len(directions), SH_CONSTANT), *higher])


# SPZ: the same six streams of bytes, in one gzip up to version 3, and then each in Zstandard.


def _read_spz(file: ModelFile, data: bytes) -> Scene:
    stream = gzip.GzipFile(fileobj=io.BytesIO(data)) if data.startswith(b"\x1f\x8b") else io.BytesIO(data)
    try:
        magic, version, count, degree, fraction_bits, flags, _ = _SPZ_HEADER.unpack(stream.read(_SPZ_HEADER.size))
        if magic != b"NGSP" or degree > 4 or fraction_bits > 24:
            raise file.error("this is not an SPZ file, or its header is damaged")
        if not 1 <= version <= 4:
            raise file.error(f"this is SPZ of version {version}, and only 1 to 4 are known")
        widths = [6 if version == 1 else 9, 1, 3, 3, 3 if version < 3 else 4, 3 * degree * (degree + 2)]
        if (size := count * sum(widths)) > (limit := MAX_RATIO * len(data) + ALWAYS_ALLOWED):
            raise file.error(f"its {count:,} splats would unpack to {size:,} bytes, and the limit for it is {limit:,}")
        if version < 4:
            body = stream.read(size + 1)[:size]  # reaching the end checks the sum
        else:
            import_extra("zstandard", "spz", "reading SPZ of version 4")
            body = isolation.convert(file, "Zstandard", partial(_unpack_streams, size=size), data)[0]
    except (OSError, EOFError, zlib.error, struct.error) as error:
        raise file.error(f"the file is damaged or cut short: {error}") from error
    if len(body) < size:
        raise file.error(f"the file is cut short: it ends within its {count:,} splats")
    if flags & _HAS_EXTENSIONS:
        file.warn("its vendors' extensions are left out; if it lies on its side, set scene.up")

    streams = np.split(np.frombuffer(body, np.uint8), count * np.cumsum(widths[:-1]))
    position, opacity, color, scale, rotation, sh = (
        each.reshape(count, w) for each, w in zip(streams, widths, strict=True)
    )
    if version == 1:
        means = position.copy().view("<f2")
    else:  # 24-bit fixed point, with a sign
        means = (
            np.pad(position.reshape(count, 3, 3), [(0, 0), (0, 0), (1, 0)]).view("<i4")[..., 0] >> 8
        ) / 2**fraction_bits
    if version < 3:
        rotations = _with_largest(rotation / 127.5 - 1, np.full(count, 3))
    else:
        words = rotation.copy().view("<u4")
        fields = words >> np.array([20, 10, 0])
        rotations = _with_largest((fields & 511) / np.where(fields & 512, -511, 511) / math.sqrt(2), words[:, 0] >> 30)
    harmonics = np.hstack([(color / 255 - 0.5) / 0.15, sh / np.float32(128) - 1], dtype=np.float32)
    arrays = (
        means,
        np.exp(scale / 16 - 10),
        rotations,
        opacity[:, 0] / 255,
        harmonics.reshape(count, (degree + 1) ** 2, 3),
    )
    return _scene(file, *arrays, up="y", antialiased=bool(flags & _ANTIALIASED))


def _unpack_streams(path: Path, size: int) -> bytes:
    """They follow a table of their sizes, which the header places."""
    import zstandard

    data = path.read_bytes()
    streams, table = struct.unpack_from("<BI", data, 15)
    reader = zstandard.ZstdDecompressor().stream_reader(
        io.BytesIO(data[table + 16 * streams :]), read_across_frames=True
    )
    return reader.read(size)
