"""Images of linear light, with no upper limit: Radiance .hdr and OpenEXR files, and arrays."""

import os
import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from softcg import arguments
from softcg.errors import ArgumentError, FormatError
from softcg.extras import import_extra
from softcg.images.colors import linear_levels
from softcg.images.reading import MAX_IMAGE_PIXELS, check_pixel_count, upright_pixels
from softcg.saving import lfs_pointer

Radiance = NDArray[np.float32]

# Far above the sun, and far enough below float32's limit for sums over a whole image.
BRIGHTEST = 1e20
MAX_EXR_SAMPLES = 4 * MAX_IMAGE_PIXELS

_HDR_HEADER = re.compile(
    rb"(?s)#\?(?P<lines>.*?)\n[ \t\r]*\n([-+])Y[ \t]+(\d{1,9})[ \t]+([-+])X[ \t]+(\d{1,9})[ \t\r]*\n"
)
_LONGEST_HEADER = 1 << 16


def radiance_pixels(name: str, image: object) -> Radiance:
    """(height, width, 3), from a file, a Pillow image or an array. Floats are linear, and the rest sRGB."""
    if isinstance(image, str | os.PathLike):
        path = Path(image)
        reader = {".hdr": _read_hdr, ".exr": _read_exr}.get(path.suffix.lower())
        if reader is not None:
            if not path.is_file():
                raise FormatError(f"{path}: no such file")
            if pointer := lfs_pointer(path):
                raise FormatError(f"{path}: {pointer}")
            # Lossy compression rings below zero, and the sun overflows half floats.
            values = reader(path)
            brightest = values.max(initial=0, where=np.isfinite(values))
            return np.asarray(np.nan_to_num(values, posinf=brightest).clip(0, BRIGHTEST))
    elif not hasattr(image, "getbands") and arguments.numeric(name, image).dtype.kind == "f":
        values = arguments.array(name, image, (None, None, 3), (None, None, 4), dtype=np.float32)[..., :3]
        if not values.size or values.min() < 0:
            raise ArgumentError(f"{name} needs at least one pixel, and none below 0")
        return values.clip(0, BRIGHTEST)
    pixels, _ = upright_pixels(name, image)
    return linear_levels(np.iinfo(pixels.dtype).max).astype(np.float32)[pixels[..., :3]]


def _check_size(path: Path, width: int, height: int) -> None:
    if min(width, height) < 1:
        raise FormatError(f"{path}: the image is {width}x{height}, so it has no pixels")
    check_pixel_count(str(path), width, height, path.stat().st_size)


def _read_hdr(path: Path) -> Radiance:
    """Three 8-bit mantissas share an exponent (Ward, 1991)."""
    from softcg.images.run_lengths import decode_scanlines

    try:
        data = path.read_bytes()
    except OSError as error:
        raise FormatError(f"{path}: {error.strerror}") from error
    header = _HDR_HEADER.match(data[:_LONGEST_HEADER])
    if header is None or b"FORMAT=32-bit_rle_xyze" in header["lines"]:
        raise FormatError(
            f"{path}: not a Radiance RGBE image in rows: expected #?RADIANCE, a blank line, and -Y height +X width"
        )
    y_sign, rows, x_sign, columns = header.groups()[1:]
    height, width = int(rows), int(columns)
    _check_size(path, width, height)
    body = np.frombuffer(data, np.uint8, offset=header.end())
    # At best, two bytes stand for 127 of one channel.
    if len(body) < height * width * 8 // 127:
        raise FormatError(f"{path}: the file is too short for {width}x{height} pixels")

    rgbe = np.empty((height, width, 4), np.uint8)
    whole_rows = decode_scanlines(body, rgbe)
    if whole_rows < height:
        raise FormatError(f"{path}: row {whole_rows + 1} of {height} is damaged or missing")
    scales = np.r_[0, np.ldexp(1.0, np.arange(1, 256) - 136)].astype(np.float32)
    values: Radiance = rgbe[..., :3] * scales[rgbe[..., 3:]]
    return values[:: 1 if y_sign == b"-" else -1, :: 1 if x_sign == b"+" else -1]


def _read_exr(path: Path) -> Radiance:
    openexr = import_extra("OpenEXR", "exr", f"reading {path.name}")
    try:
        samples = 0
        for part in openexr.File(str(path), header_only=True).parts:  # the library decodes all, whichever are wanted
            low, high = part.header["dataWindow"]
            width, height = int(high[0]) - int(low[0]) + 1, int(high[1]) - int(low[1]) + 1
            _check_size(path, width, height)
            samples += width * height * len(part.header["channels"])
        if samples > MAX_EXR_SAMPLES:
            raise FormatError(
                f"{path}: its layers have {samples:,} values in all, and the limit is {MAX_EXR_SAMPLES:,}"
            )
        channels = openexr.File(str(path), separate_channels=True).channels()
    except (RuntimeError, ValueError, KeyError, OSError) as error:
        raise FormatError(f"{path}: cannot read the OpenEXR image: {error}") from error
    names = "RGB" if "R" in channels else "YYY"
    if not all(name in channels for name in names) or "RY" in channels:
        raise FormatError(f"{path}: the image needs R, G and B channels or Y alone, but has {', '.join(channels)}")
    return np.stack([channels[name].pixels for name in names], axis=2, dtype=np.float32, casting="unsafe")
