"""The counts at the start of Draco data, which DracoPy would act on before it told them."""

import io
import struct

_HEADER = struct.Struct("<5sBBBBH")  # magic, major and minor version, is a mesh, method, flags
_HAS_METADATA = 0x8000
_EDGEBREAKER = 1


def declared_elements(data: bytes) -> int:
    """Vertices and faces together. Data that ends too soon counts as zeros: the decoder will refuse it."""
    stream = io.BytesIO(data)
    magic, major, minor, is_mesh, method, flags = _HEADER.unpack(stream.read(_HEADER.size).ljust(_HEADER.size, b"\0"))
    if magic != b"DRACO":
        return 0
    if flags & _HAS_METADATA:
        _skip_metadata(stream, len(data))
    if not is_mesh:
        return _fixed(stream)
    is_current = (major, minor) >= (2, 2)
    if method != _EDGEBREAKER:
        count = _varint if is_current else _fixed
        return count(stream) + count(stream)
    stream.read(1)  # the kind of traversal
    count = _varint if major >= 2 else _fixed
    if not is_current:
        count(stream)  # vertices that were added at seams
    return count(stream) + count(stream)


def _skip_metadata(stream: io.BytesIO, end: int) -> None:
    """A tree of named values for each of some attributes, and then one for the whole."""
    for trees_left in reversed(range(_varint(stream) + 1)):
        if stream.tell() >= end:
            return
        if trees_left:
            _varint(stream)  # the attribute's id
        branches = _skip_values(stream, end)
        while branches and stream.tell() < end:
            _skip_name(stream)
            branches += _skip_values(stream, end) - 1


def _skip_values(stream: io.BytesIO, end: int) -> int:
    """Returns the number of branches below them."""
    for _ in range(_varint(stream)):
        if stream.tell() >= end:
            break
        _skip_name(stream)
        stream.read(_varint(stream))
    return _varint(stream)


def _skip_name(stream: io.BytesIO) -> None:
    stream.read(_fixed(stream, 1))


def _fixed(stream: io.BytesIO, size: int = 4) -> int:
    return int.from_bytes(stream.read(size), "little")


def _varint(stream: io.BytesIO) -> int:
    """Seven bits a byte, lowest first. A top bit says that more follow."""
    value = 0
    for shift in range(0, 35, 7):
        byte = _fixed(stream, 1)
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return value
