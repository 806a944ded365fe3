"""Internal formats, and the images that textures, renderbuffers and windows are made of. Row 0 is at the bottom."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.gl import constants as c
from softcg.gl.errors import GLError
from softcg.gl.names import all_constants
from softcg.gl.pipeline.layout import BYTES, DEPTH, HALVES, WORDS
from softcg.gl.pipeline.texels import DEPTH_BITS, FARTHEST, GREATEST_HALF, LEAST_HALF
from softcg.kernel.spans import aligned
from softcg.processes import cached_property
from softcg.raster.rasterize import BLOCK

Array = NDArray[Any]
Size = tuple[int, int, int]  # width, height and layers

MOST_WORDS = 1 << 29  # in one level: lanes count them in 32 bits
SAMPLES = 4  # of every image that has several

# For each base format, where its red, green, blue and alpha come from: a channel of the image, 4 for 0 or 5 for 1.
SOURCES = {
    c.GL_ALPHA: (4, 4, 4, 3),
    c.GL_LUMINANCE: (0, 0, 0, 5),
    c.GL_LUMINANCE_ALPHA: (0, 0, 0, 3),
    c.GL_INTENSITY: (0, 0, 0, 0),
    c.GL_RED: (0, 4, 4, 5),
    c.GL_RG: (0, 1, 4, 5),
    c.GL_RGB: (0, 1, 2, 5),
    c.GL_RGBA: (0, 1, 2, 3),
}
# The bits of the channels that can be drawn to.
CHANNELS = {c.GL_RED: 0b1, c.GL_RG: 0b11, c.GL_RGB: 0b111, c.GL_RGBA: 0b1111}
# The S3TC formats of DDS files, which no version of OpenGL names.
S3TC = dict(enumerate(["RGB_S3TC_DXT1", "RGBA_S3TC_DXT1", "RGBA_S3TC_DXT3", "RGBA_S3TC_DXT5"], 0x83F0))
SRGB_S3TC = range(0x8C4C, 0x8C50)


class Format(NamedTuple):
    internal: int
    base: int
    kind: int = c.GL_UNSIGNED_NORMALIZED
    bits: int = 8
    is_srgb: bool = False

    @property
    def storage(self) -> int:
        """The least that loses nothing."""
        if self.base not in SOURCES:
            return DEPTH
        if self.kind == c.GL_UNSIGNED_NORMALIZED and self.bits == 8:
            return BYTES
        return HALVES if self.kind == c.GL_FLOAT and self.bits <= 16 else WORDS

    @property
    def is_integer(self) -> bool:
        return self.kind in (c.GL_INT, c.GL_UNSIGNED_INT) and self.base in SOURCES

    @property
    def has_depth(self) -> bool:
        return self.base in (c.GL_DEPTH_COMPONENT, c.GL_DEPTH_STENCIL)

    @property
    def has_stencil(self) -> bool:
        return self.base in (c.GL_STENCIL_INDEX, c.GL_DEPTH_STENCIL)

    @property
    def limits(self) -> tuple[float, float]:
        if self.kind in (c.GL_UNSIGNED_NORMALIZED, c.GL_SIGNED_NORMALIZED):
            return -float(self.kind == c.GL_SIGNED_NORMALIZED), 1.0
        return (0.0, GREATEST_HALF) if self.kind == c.GL_FLOAT and self.bits < 16 else (-np.inf, np.inf)


_KINDS = {None: c.GL_UNSIGNED_NORMALIZED, "F": c.GL_FLOAT, "I": c.GL_INT, "UI": c.GL_UNSIGNED_INT}
_COLOR = re.compile(
    r"GL_(?:COMPRESSED_)?(?P<signed>SIGNED_)?(?P<srgb>S)?(?P<base>ALPHA|LUMINANCE|INTENSITY|RGBA?|RG|RED|R(?=\d))"
    r"(?P<bits>\d*)(?P<alpha>_(?:ALPHA|A)(?P<alpha_bits>\d*))?(?P<kind>F|I|UI)?(?P<snorm>_SNORM)?(?:_RGTC\d)?"
)


def _formats() -> Iterator[Format]:
    """Their names say what they are."""
    for name, value in all_constants().items():
        if found := _COLOR.fullmatch(name):
            base = found["base"] + ("" if not found["alpha"] else "A" if found["base"] == "RGB" else "_ALPHA")
            base = "RED" if base == "R" else base  # GL_R is a texture coordinate
            kind = c.GL_SIGNED_NORMALIZED if found["snorm"] or found["signed"] else _KINDS[found["kind"]]
            bits = int(found["bits"] or found["alpha_bits"] or 8)
            yield Format(value, getattr(c, f"GL_{base}"), kind, bits if 8 < bits <= 32 else 8, bool(found["srgb"]))
        elif found := re.fullmatch(r"GL_DEPTH(?:_COMPONENT\d*F?|\d*F?_(STENCIL)8?)", name):
            yield Format(value, c.GL_DEPTH_STENCIL if found[1] else c.GL_DEPTH_COMPONENT, bits=DEPTH_BITS)
    yield from map(Format, range(1, 5), (c.GL_LUMINANCE, c.GL_LUMINANCE_ALPHA, c.GL_RGB, c.GL_RGBA))
    for (value, name), twin in zip(S3TC.items(), SRGB_S3TC, strict=True):
        yield (plain := Format(value, c.GL_RGBA if "RGBA" in name else c.GL_RGB))
        yield plain._replace(internal=twin, is_srgb=True)
    yield Format(c.GL_R3_G3_B2, c.GL_RGB)
    yield Format(c.GL_R11F_G11F_B10F, c.GL_RGB, c.GL_FLOAT, 11)
    yield Format(c.GL_RGB9_E5, c.GL_RGB, c.GL_FLOAT, 9)
    yield Format(c.GL_STENCIL_INDEX8, c.GL_STENCIL_INDEX, c.GL_UNSIGNED_INT)


FORMATS = {each.internal: each for each in _formats()}


def encode(format: Format, values: Array) -> NDArray[np.int32]:
    """The words of texels. Values are RGBA, as bytes, floats or integers; or else a depth, and perhaps a stencil."""
    if format.storage == DEPTH:
        words = (np.minimum(np.fmax(values[..., :1], 0), 1) * float(FARTHEST) + 0.5).astype(np.int64)
        if values.shape[-1] == 2:
            words |= values[..., 1:].astype(np.int64) << DEPTH_BITS
        return words.astype(np.int32)
    with np.errstate(all="ignore"):
        if format.is_integer:
            is_signed = format.kind == c.GL_INT
            texels = np.clip(values.astype(np.int64), -is_signed << format.bits - 1, (1 << format.bits - is_signed) - 1)
            texels, one = texels.astype(np.int32), 1
        elif format.storage == BYTES:
            texels = values if values.dtype == np.uint8 else np.minimum(np.fmax(values, 0), 1) * 255 + 0.5
            texels, one = texels.astype(np.uint8), 255
        else:
            fractions = values / 255 if values.dtype == np.uint8 else values
            texels, one = np.clip(fractions, *format.limits).astype(np.float32), 1
            if format.storage == HALVES:
                within = texels.clip(-GREATEST_HALF, GREATEST_HALF)
                texels = np.where(abs(texels) >= LEAST_HALF, within, 0).astype(np.float16)
    for channel, source in enumerate(SOURCES[format.base]):
        if source != channel:
            texels[..., channel] = texels[..., source] if source < 4 else one * (source - 4)
    return np.ascontiguousarray(texels).view(np.int32)


def decode(format: Format, words: NDArray[np.int32]) -> Array:
    """The reverse. Colours that need no conversion are a view."""
    if format.storage == DEPTH:
        return np.concatenate([(words & FARTHEST) / FARTHEST, (words >> DEPTH_BITS) & 0xFF], axis=-1)
    if format.is_integer:
        return words.view(np.int32 if format.kind == c.GL_INT else np.uint32).astype(np.int64)
    values = words.view({BYTES: np.uint8, HALVES: np.float16, WORDS: np.float32}[format.storage])
    return values.astype(np.float32) if format.storage == HALVES else values


class Image:
    """One level of a texture, or a renderbuffer. It takes no memory until its texels are asked for."""

    def __init__(self, format: Format, size: Size, border: Size = (0, 0, 0), samples: int = 0) -> None:
        self.format, self.size, self.border, self.samples = format, size, border, samples
        self.width, self.height, layers = (inner + 2 * margin for inner, margin in zip(size, border, strict=True))
        # Rows are an odd number of cache lines apart, or those of one tile would crowd into few of the cache's sets.
        rows, pitch = -(-self.height // BLOCK) * BLOCK, (-(-self.width // 16) | 1) * 16
        self.shape = layers * max(samples, 1), rows, pitch, 1 if format.storage == DEPTH else format.storage
        self.faces = 0  # of a cube, a bit for each that has been given

    def check_memory(self) -> None:
        if np.prod(self.shape, dtype=float) > MOST_WORDS:
            raise GLError(c.GL_OUT_OF_MEMORY, f"one level of an image takes at most {4 * MOST_WORDS} bytes")

    @cached_property
    def words(self) -> NDArray[np.int32]:
        """Flat, and padded so that kernels can take whole blocks, and a texel's neighbour."""
        words = aligned(int(np.prod(self.shape)) + 16, np.int32)
        words.reshape(-1, self.shape[-1])[:] = encode(self.format, np.zeros(4, np.uint8))
        return words

    @cached_property
    def texels(self) -> NDArray[np.int32]:
        """(planes, height, width, words), with the border. The samples of a layer are planes in a row."""
        return self.words[:-16].reshape(self.shape)[:, : self.height, : self.width]
