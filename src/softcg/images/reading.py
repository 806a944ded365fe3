"""Images from files, bytes, Pillow and arrays, as RGBA pixels."""

import io
import os
import stat
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from softcg import arguments
from softcg.errors import ArgumentError, FormatError
from softcg.saving import lfs_pointer

if TYPE_CHECKING:
    from PIL import Image

Pixels = NDArray[np.uint8] | NDArray[np.uint16]

MAX_IMAGE_PIXELS = 13_000 * 13_000
# A header can claim any size. Beyond that of an ordinary texture, the file must be long enough to bear it out:
# even a blank one-bit PNG needs a byte for 8,256 pixels.
UNCHECKED_PIXELS = 4096 * 4096
MAX_PIXELS_PER_BYTE = 10_000
# Pillow knows more, but some of its readers start other programs.
_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF", "TIFF", "DDS", "PPM", "PSD", "TGA")
_EXIF_ORIENTATION = 0x0112
_STRIP_PIXELS = 1 << 16


def rgba_pixels(name: str, image: object) -> Pixels:
    """A (height, width, 4) copy of an array, a Pillow image, or the image in a file, as it is stored."""
    if isinstance(image, str | os.PathLike):
        return decode_image(os.fspath(image), Path(image))
    if hasattr(image, "getbands"):
        return _from_pillow(name, image)  # type: ignore[arg-type]
    return _from_array(name, arguments.numeric(name, image))


def upright_pixels(name: str, image: object) -> tuple[Pixels, Pixels]:
    """An image turned by its Exif orientation: in sRGB, as a photo viewer shows it, and with the stored levels.

    The two are one array, unless a colour profile changes the levels.
    """
    if isinstance(image, str | os.PathLike):
        with _opened(os.fspath(image), Path(image)) as opened:
            return upright_pixels(name, opened)
    stored = rgba_pixels(name, image)
    if not hasattr(image, "getbands"):
        return stored, stored
    photo = cast("Image.Image", image)
    upright, converted = _oriented(stored, photo), _in_srgb(photo)
    if converted is None:
        return upright, upright
    return _oriented(_from_array(name, np.dstack([converted, stored[..., 3]])), photo), upright


def decode_image(name: str, source: Path | bytes | memoryview) -> Pixels:
    """The (height, width, 4) pixels that are stored in an image file or its bytes, which errors call `name`."""
    with _opened(name, source) as image:
        return _from_pillow(name, image)


def image_size(source: Path | bytes | memoryview, name: str | None = None) -> tuple[int, int]:
    """The width and the height in a file's header."""
    with _opened(str(source) if name is None else name, source) as image:
        return image.size


def check_pixel_count(name: str, width: int, height: int, file_size: int) -> None:
    """Refuse an image by what its header claims."""
    if width * height > MAX_IMAGE_PIXELS:
        raise _too_large(name)
    if width * height > max(UNCHECKED_PIXELS, MAX_PIXELS_PER_BYTE * file_size):
        raise FormatError(
            f"{name}: the image claims {width}x{height} pixels in {file_size:,} bytes, "
            f"which is beyond the limit of {MAX_PIXELS_PER_BYTE:,} a byte"
        )


def _too_large(name: str) -> FormatError:
    return FormatError(f"{name}: the image has more than the limit of {MAX_IMAGE_PIXELS:,} pixels")


@contextmanager
def _opened(name: str, source: Path | bytes | memoryview) -> Iterator["Image.Image"]:
    from PIL import Image, UnidentifiedImageError

    try:
        size = _size_in_bytes(name, source)
        stream = source if isinstance(source, Path) else io.BytesIO(source)
        # Pillow warns of large images, which have their own limit here, and of harmless faults in metadata.
        with warnings.catch_warnings(action="ignore"), Image.open(stream, formats=_FORMATS) as image:
            check_pixel_count(name, *image.size, size)
            yield image
    except Image.DecompressionBombError as error:
        raise _too_large(name) from error
    except UnidentifiedImageError as error:
        if isinstance(source, Path) and (pointer := lfs_pointer(source)):
            raise FormatError(f"{name}: {pointer}") from error
        raise FormatError(f"{name}: not an image in a known format ({', '.join(_FORMATS)})") from error
    except (FormatError, MemoryError):
        raise
    except Exception as error:  # Pillow's readers raise almost any kind on a damaged file
        reason = getattr(error, "strerror", None) or error
        raise FormatError(f"{name}: cannot read the image: {reason}") from error


def _size_in_bytes(name: str, source: Path | bytes | memoryview) -> int:
    if not isinstance(source, Path):
        return len(source)
    status = source.stat()
    if not stat.S_ISREG(status.st_mode):  # reading a device or a pipe might never end
        raise FormatError(f"{name}: cannot read the image: it is not a regular file")
    return status.st_size


def _oriented(pixels: Pixels, photo: "Image.Image") -> Pixels:
    try:
        with warnings.catch_warnings(action="ignore"):
            orientation = photo.getexif().get(_EXIF_ORIENTATION)
    except Exception:  # damaged metadata, on which Pillow raises almost any kind, does not cost the picture
        return pixels
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    rows, columns = (-1 if orientation in flipped else 1 for flipped in ((3, 4, 7, 8), (2, 3, 6, 7)))
    return cast(Pixels, np.ascontiguousarray(pixels[::rows, ::columns]))


def _in_srgb(photo: "Image.Image") -> NDArray[np.uint8] | None:
    """RGB by the image's ICC profile. None if it has none, or one that is sRGB, damaged or for another mode."""
    profile = photo.info.get("icc_profile")
    if not profile or photo.mode.startswith(("I", "F")):  # Little CMS would cut deep grey to 8 bits
        return None
    from PIL import Image, ImageCms

    mode = {"L": "L", "LA": "L", "CMYK": "CMYK"}.get(photo.mode, "RGB")
    try:
        transform = ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        return None
    # sRGB has many profiles, which differ by rounding, so they are known by what they do.
    probe = Image.fromarray((51 * np.indices((6, 6, 6)).T.reshape(1, -1, 3)).astype(np.uint8)).convert(mode)
    if np.abs(np.asarray(transform.apply(probe), int) - np.asarray(probe.convert("RGB"))).max() <= 1:
        return None
    with warnings.catch_warnings(action="ignore"):  # of a palette's alpha, which the caller has kept
        return np.asarray(transform.apply(photo.convert(mode)))


def _from_pillow(name: str, image: "Image.Image") -> Pixels:
    if image.mode.startswith("I"):  # deep grey, which Pillow would clip to 255
        return _from_array(name, np.clip(np.asarray(image), 0, 65535).astype(np.uint16))
    if image.mode == "F" or not 0 < image.width * image.height <= MAX_IMAGE_PIXELS:
        return _from_array(name, np.asarray(image))
    # A whole image would be copied three times on its way, and a strip stays in the cache.
    pixels, step = np.empty((image.height, image.width, 4), np.uint8), 1 + _STRIP_PIXELS // image.width
    for top in range(0, image.height, step):
        strip = image.crop((0, top, image.width, min(top + step, image.height)))
        pixels[top : top + step] = np.asarray(strip.convert("RGBA"))
    return pixels


def _from_array(name: str, values: NDArray[Any]) -> Pixels:
    if values.ndim == 2:
        values = values[..., None]
    if values.ndim != 3 or not 1 <= values.shape[2] <= 4:
        raise ArgumentError(f"{name} must have shape (height, width[, 1 to 4 channels]), not {values.shape}")
    height, width, channels = values.shape
    if not 0 < height * width <= MAX_IMAGE_PIXELS:
        raise ArgumentError(f"{name} must have from 1 to {MAX_IMAGE_PIXELS:,} pixels, not {width}x{height}")
    if values.dtype not in (np.uint8, np.uint16):
        values = np.rint(arguments.fractions(name, values) * 65535).astype(np.uint16)
    if channels == 4:
        return np.array(values, order="C")
    pixels = np.empty((height, width, 4), values.dtype)
    pixels[..., :3] = values if channels == 3 else values[..., :1]
    pixels[..., 3] = values[..., 1] if channels == 2 else np.iinfo(values.dtype).max
    return pixels
