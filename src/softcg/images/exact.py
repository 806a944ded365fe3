"""Measurements as the bytes of image files that keep them: PNG of 8 or 16 bits, and OpenEXR."""

import io
import struct
import zlib
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.errors import ArgumentError
from softcg.extras import import_extra

TOP_LEVEL = 65535

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_COLOR_TYPES = {1: 0, 3: 2, 4: 6}  # by the number of channels
_FILTER_UP = 2
_ZLIB_HEADER, _LAST_BLOCK = b"\x78\x01", b"\x03\x00"  # that block is empty


def encode_png(levels: NDArray[np.uint8] | NDArray[np.uint16]) -> bytes:
    """Grey, RGB or RGBA levels. Pillow cannot write 16-bit colour, and takes longer than a render to choose filters."""
    height, width, channels = np.atleast_3d(levels).shape
    rows = np.ascontiguousarray(levels, levels.dtype.newbyteorder(">")).reshape(height, -1).view(np.uint8)
    filtered = np.empty((height, 1 + rows.shape[1]), np.uint8)
    filtered[:, 0] = _FILTER_UP  # each byte is stored less the one above it
    filtered[0, 1:] = rows[0]
    np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
    return _png((width, height), 8 * levels.itemsize, channels, zlib.compress(filtered.data, level=1))


def encode_mask(patch: NDArray[np.bool_], left: int, top: int, size: tuple[int, int]) -> bytes:
    """A PNG of 0 and 255, in which all that is set lies in `patch`. The empty rows are not compressed anew for each."""
    (width, height), rows = size, np.zeros((len(patch), 1 + size[0]), np.uint8)
    np.multiply(patch, np.uint8(255), out=rows[:, 1 + left : 1 + left + patch.shape[1]])
    counts = top, height - top - len(patch)
    above, below = (
        b"".join(_zero_rows(width, 1 << bit) for bit in range(count.bit_length()) if count >> bit & 1)
        for count in counts
    )
    data = rows.tobytes()
    checksum = _adler_after_zeros(zlib.adler32(data, _adler_after_zeros(1, top * (1 + width))), counts[1] * (1 + width))
    return _png(size, 8, 1, b"".join([_ZLIB_HEADER, above, _deflated(data), below, _LAST_BLOCK, checksum.to_bytes(4)]))


def _adler_after_zeros(checksum: int, count: int) -> int:
    """A zero leaves its low half as it is, and adds that to its high half."""
    high, low = divmod(checksum, 1 << 16)
    return (high + count * low) % 65521 << 16 | low


@lru_cache(maxsize=64)
def _zero_rows(width: int, count: int) -> bytes:
    return _deflated(bytes((1 + width) * count))


def _deflated(data: bytes) -> bytes:
    """Blocks that others can follow."""
    packer = zlib.compressobj(1, wbits=-15, strategy=zlib.Z_RLE)
    return packer.compress(data) + packer.flush(zlib.Z_FULL_FLUSH)


def _png(size: tuple[int, int], bits: int, channels: int, compressed: bytes) -> bytes:
    header = struct.pack(">IIBBBBB", *size, bits, _PNG_COLOR_TYPES[channels], 0, 0, 0)
    chunks = ((b"IHDR", header), (b"IDAT", compressed), (b"IEND", b""))
    return _PNG_SIGNATURE + b"".join(
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data)) for kind, data in chunks
    )


def depth_levels(depth: NDArray[Any], depth_scale: float, advice: str) -> NDArray[np.uint16]:
    """For a 16-bit PNG. 0 is kept for the background, and nothing is cut off."""
    levels = np.maximum(np.rint(depth.astype(np.float64) * depth_scale), depth > 0)
    if levels.max() > TOP_LEVEL:
        raise ArgumentError(f"depth reaches {depth.max():g}, too much for a 16-bit PNG; lower depth_scale{advice}")
    return np.asarray(levels, np.uint16)


def encode_exr(values: NDArray[Any]) -> bytes:
    """One channel as Y, or up to four as R, G, B and A, in float32. A missing B is 0."""
    openexr = import_extra("OpenEXR", "exr", "writing an .exr file")
    planes = [np.ascontiguousarray(plane, np.float32) for plane in np.moveaxis(np.atleast_3d(values), 2, 0)]
    names = "Y" if len(planes) == 1 else "RGB" if len(planes) < 4 else "RGBA"
    channels = dict(zip(names, [*planes, np.zeros_like(planes[0])], strict=False))
    encoded = io.BytesIO()
    openexr.File({"compression": openexr.ZIP_COMPRESSION, "type": openexr.scanlineimage}, channels).write(encoded)
    return encoded.getvalue()
