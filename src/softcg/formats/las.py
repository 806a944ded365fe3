"""LAS and LAZ, the formats of lidar surveys, through laspy."""

import io
import re
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.errors import FormatError
from softcg.extras import import_extra
from softcg.formats import isolation
from softcg.formats.model_file import ModelFile
from softcg.formats.pcd import Fields, point_cloud
from softcg.formats.xyz import MAX_COLUMNS
from softcg.geometry.portable import sin_cos
from softcg.scene.scene import Scene

# Surveys shrink 5 to 15 times. Small regular grids may do far better, and are harmless.
MAX_RATIO = 100
MAX_FURTHER_BYTES = 256_000_000

_SMALLEST_HEADER, _SMALLEST_RECORD = 227, 54
_NOISE = (7, 18)  # the classes of low and of high noise
_ALWAYS_KEPT = ("intensity", "classification", "red", "green", "blue")


def read(file: ModelFile) -> Scene:
    laspy = import_extra("laspy", "scans", "Reading LAS and LAZ")
    data = file.read_bytes()
    _check_records(file, data)
    try:
        header = laspy.LasHeader.read_from(io.BytesIO(data), read_evlrs=True)
        dtype = header.point_format.dtype()
        array = np.frombuffer(_point_bytes(file, header, data), dtype)
        fields = _fields(laspy.ScaleAwarePointRecord(array, header.point_format, header.scales, header.offsets))
    except (FormatError, MemoryError):
        raise
    except Exception as error:  # laspy raises almost any kind on a damaged header
        raise file.error(f"the header is damaged: {type(error).__name__}: {error}") from error
    scene = Scene(up="z")
    metres, in_degrees = _metres_per_unit([*header.vlrs, *(header.evlrs or ())], fields)
    if metres and in_degrees:  # such vertices would be a needle, in which no spacing or normal means anything
        fields |= {"longitude": fields["x"], "latitude": fields["y"]}
        fields |= {axis: fields[axis] * factor for axis, factor in zip("xyz", metres, strict=True)}
        metres = 1.0, 1.0, 1.0
    # The node has the scale, so that the vertices stay the survey's own numbers.
    cloud = point_cloud(fields, points=_sound_points(file, fields))
    scene.add(cloud, transform=metres and np.diag([*metres, 1.0]), name=file.path.stem)
    if metres:
        scene.space = scene.space._replace(unit="m")
    return scene


def _check_records(file: ModelFile, data: bytes) -> None:
    """laspy would go on reading as many variable-length records as the header claims."""
    if not data.startswith(b"LASF"):
        raise file.error("this is no LAS or LAZ file: it does not start with 'LASF'")
    if len(data) < _SMALLEST_HEADER or len(data) < struct.unpack_from("<I", data, 96)[0]:
        raise file.error("the file is cut short, within its header")
    count = int.from_bytes(data[100:104], "little") + (int.from_bytes(data[243:247], "little") if data[25] >= 4 else 0)
    if count * _SMALLEST_RECORD > len(data):
        raise file.error(f"the header is damaged: it declares {count:,} records, which the file has no room for")


def _point_bytes(file: ModelFile, header: Any, data: bytes) -> bytes | memoryview:
    count, size = header.point_count, header.point_format.size
    if not count:
        raise file.error("there is nothing to draw: the header declares no points")
    if (columns := sum(each.num_elements for each in header.point_format.dimensions)) > MAX_COLUMNS:
        raise file.error(f"a point has {columns:,} values, and the limit is {MAX_COLUMNS:,}")
    if header.are_points_compressed:
        if count * size > (limit := MAX_RATIO * len(data) + MAX_FURTHER_BYTES):
            raise file.error(f"it declares {count:,} points, and the limit for its size is {limit // size:,}")
        return isolation.convert(file, "lazrs", _decompress, data)[0]
    ends = (header.start_of_first_evlr if header.number_of_evlrs else 0, header.start_of_waveform_data_packet_record)
    start = header.offset_to_point_data
    body = memoryview(data)[start : min((end for end in ends if end >= start), default=None)]
    if len(body) < count * size:
        raise file.error(f"the file is cut short: it declares {count:,} points, and has {len(body) // size:,}")
    if len(body) >= (count + 1) * size:
        file.warn(f"the header declares {count:,} points, and the data after those is left out")
    return body[: count * size]


def _decompress(path: Path) -> bytes:
    laspy = import_extra("laspy", "scans", "Reading LAS and LAZ")
    # On one thread, since each would count against the limit on memory.
    with laspy.open(path, laz_backend=laspy.LazBackend.Lazrs, read_evlrs=False) as reader:
        return bytes(reader.read_points(-1).array.data)


def _fields(points: Any) -> Fields:
    """Every file has a dozen standard fields, most of which its scanner left at zero."""
    fields = {axis: np.asarray(points[axis], np.float64) for axis in "xyz"}
    for dimension in list(points.point_format.dimensions)[3:]:
        values: NDArray[Any] = np.asarray(points[dimension.name])
        if values.any() or dimension.name in _ALWAYS_KEPT or not dimension.is_standard:
            fields.setdefault(dimension.name.lower(), values)
    return fields


def _sound_points(file: ModelFile, fields: Fields) -> NDArray[np.intp] | None:
    """Or None for all. A few echoes from birds and haze would leave the survey a speck in its picture."""
    is_stray = np.isin(fields["classification"], _NOISE) | (fields.get("withheld", 0) != 0)
    if is_stray.all() or not is_stray.any():
        return None
    file.warn(f"points that are withheld or classed as noise are not drawn ({is_stray.sum():,} of {len(is_stray):,})")
    return np.flatnonzero(~is_stray)


# The units of the coordinate reference system, which is given as GeoTIFF's keys or as well-known text (WKT).

_MODEL_TYPE, _LINEAR_UNIT, _VERTICAL_UNIT = 1024, 3076, 4099
_GEOGRAPHIC = 2
_METRES = {9001: 1.0, 9002: 0.3048, 9003: 1200 / 3937}  # EPSG's metre, foot and US survey foot
_WKT_UNIT = re.compile(r'\b(?:LENGTH)?UNIT\s*\[\s*"(?!DEG)[^"]*"\s*,\s*(\d+(?:\.\d*)?(?:E[-+]?\d+)?)')
_METRES_PER_DEGREE = 6378137 * np.pi / 180  # along the equator of WGS 84
_ECCENTRICITY_SQUARED = 0.00669437999014


def _metres_per_unit(records: list[Any], fields: Fields) -> tuple[tuple[float, ...] | None, bool]:
    """Along x, y and z, if the file says; and whether x and y are degrees. Heights may have a unit of their own."""
    keys = {key.id: key.value_offset for record in records for key in getattr(record, "geo_keys", ())}
    in_degrees = keys.get(_MODEL_TYPE) == _GEOGRAPHIC
    across, up = _METRES.get(keys.get(_LINEAR_UNIT, 0)), _METRES.get(keys.get(_VERTICAL_UNIT, 0))
    if texts := [record.string.upper() for record in records if record.record_id == 2112 and hasattr(record, "string")]:
        plane, *heights = re.split(r"\bVERT(?:_CS|CS|CRS)\s*\[", texts[0].partition("TARGETCRS")[0], maxsplit=1)
        if "PROJ" not in plane and re.search(r"\bGEOG(?:CS|CRS)\s*\[", plane):
            in_degrees = True
        elif unit := _last_unit(plane):
            in_degrees, across = False, unit
        up = _last_unit("".join(heights)) or up
    if in_degrees:  # some writers say so of any coordinates
        is_on_earth = np.abs(fields["x"]).max() <= 360 and np.abs(fields["y"]).max() <= 90
        middle = (fields["y"].min() + fields["y"].max()) / 2
        return (*_metres_per_degree(middle), up or 1.0) if is_on_earth else None, True
    return (across, across, up or across) if across else None, False


def _last_unit(text: str) -> float | None:
    """That of the axes: the units of the ellipsoid and of the projection's parameters come before it."""
    units = [float(each) for each in _WKT_UNIT.findall(text)]
    return units[-1] if units and 1e-9 < units[-1] < 1e9 else None


def _metres_per_degree(latitude: float) -> tuple[float, float]:
    """East and north, by the ellipsoid's radii of curvature there."""
    sine, cosine = sin_cos(latitude)
    flattened = 1 - _ECCENTRICITY_SQUARED * sine * sine
    east = _METRES_PER_DEGREE / np.sqrt(flattened)
    return east * cosine, east * (1 - _ECCENTRICITY_SQUARED) / flattened
