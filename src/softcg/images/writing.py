"""RGBA pixels as the bytes of an image file."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.errors import ArgumentError, warn
from softcg.images.colors import linear_levels, srgb_from_linear

_JPEG = ("JPEG", {"quality": 92, "subsampling": 0})

FORMATS: dict[str, tuple[str, dict[str, Any]]] = {
    ".png": ("PNG", {}),
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".webp": ("WEBP", {"lossless": True, "exact": True}),
}
MAX_WEBP_SIDE = 16383
NEARLY_WHITE = 250


def encode_image(pixels: NDArray[np.uint8], suffix: str) -> bytes:
    """JPEG has no alpha, so there the picture is laid on white."""
    from PIL import Image

    name, options = FORMATS[suffix]
    if name == "WEBP" and max(pixels.shape) > MAX_WEBP_SIDE:
        raise ArgumentError(f"a WebP picture can be {MAX_WEBP_SIDE} pixels a side at most; use PNG")
    encoded = io.BytesIO()
    if name == "JPEG" and pixels[..., 3].min() == 255:
        image = Image.frombuffer("RGBX", pixels.shape[1::-1], np.ascontiguousarray(pixels), "raw", "RGBX", 0, 1)
    else:
        image = Image.fromarray(on_white(pixels) if name == "JPEG" else pixels)
    image.save(encoded, name, **options)
    return encoded.getvalue()


def on_white(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    alpha = pixels[..., 3]
    rgb = np.where(alpha[..., None] == 0, np.uint8(255), pixels[..., :3])
    partial = np.nonzero((alpha > 0) & (alpha < 255))
    share = alpha[partial][:, None] / 255
    rgb[partial] = np.rint(srgb_from_linear(linear_levels(255)[rgb[partial]] * share + (1 - share)) * 255)
    if rgb.min() >= NEARLY_WHITE and 0 < np.count_nonzero(alpha) < alpha.size:
        warn("all that is drawn is white, and this format lays it on white; give a background, or save a PNG")
    return rgb
