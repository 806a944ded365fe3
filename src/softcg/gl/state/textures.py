"""Texture and sampler objects (OpenGL 3.3, section 3.8): their levels, parameters and bindings, and their records."""

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.gl import constants as c
from softcg.gl.pipeline.layout import BYTES, DEPTH, MOST_LEVELS, SAMPLER, SRGB
from softcg.gl.pipeline.samplers import KERNELS, TEXEL
from softcg.gl.state.images import FORMATS, SOURCES, Format, Image, Size, decode, encode
from softcg.gl.state.objects import Buffer, Names
from softcg.gl.state.variables import (
    CLEAR,
    COMPARISONS,
    GENERAL,
    IMAGE_UNIT_COUNT,
    LEVEL,
    REAL,
    UNIT_COUNT,
    State,
    Values,
    choice,
    clamped,
    flag,
    integer,
    real,
)
from softcg.glsl.abi import LOOKUP
from softcg.images.colors import linear_from_srgb, srgb_from_linear
from softcg.kernel.compiler import link
from softcg.kernel.spans import span_of

LARGEST, LARGEST_VOLUME, MOST_LAYERS, MOST_BUFFER_TEXELS = 1 << MOST_LEVELS - 1, 2048, 2048, 1 << 22
MOST_ANISOTROPY = 16
ALL_FACES = 0b111111


class Target(NamedTuple):
    shape: str  # as in GLSL's samplers
    binding: int
    rank: int  # of the call that gives it an image
    axes: int  # those that mipmaps shrink; 0 if it has none


TARGETS = {
    c.GL_TEXTURE_1D: Target("1D", c.GL_TEXTURE_BINDING_1D, 1, 1),
    c.GL_TEXTURE_2D: Target("2D", c.GL_TEXTURE_BINDING_2D, 2, 2),
    c.GL_TEXTURE_3D: Target("3D", c.GL_TEXTURE_BINDING_3D, 3, 3),
    c.GL_TEXTURE_CUBE_MAP: Target("Cube", c.GL_TEXTURE_BINDING_CUBE_MAP, 2, 2),
    c.GL_TEXTURE_RECTANGLE: Target("2DRect", c.GL_TEXTURE_BINDING_RECTANGLE, 2, 0),
    c.GL_TEXTURE_1D_ARRAY: Target("1DArray", c.GL_TEXTURE_BINDING_1D_ARRAY, 2, 1),
    c.GL_TEXTURE_2D_ARRAY: Target("2DArray", c.GL_TEXTURE_BINDING_2D_ARRAY, 3, 2),
    c.GL_TEXTURE_BUFFER: Target("Buffer", c.GL_TEXTURE_BINDING_BUFFER, 0, 0),
    c.GL_TEXTURE_2D_MULTISAMPLE: Target("2DMS", c.GL_TEXTURE_BINDING_2D_MULTISAMPLE, 0, 0),
    c.GL_TEXTURE_2D_MULTISAMPLE_ARRAY: Target("2DMSArray", c.GL_TEXTURE_BINDING_2D_MULTISAMPLE_ARRAY, 0, 0),
}
FACES = range(c.GL_TEXTURE_CUBE_MAP_POSITIVE_X, c.GL_TEXTURE_CUBE_MAP_NEGATIVE_Z + 1)
PROXIES = {
    c.GL_PROXY_TEXTURE_1D: c.GL_TEXTURE_1D,
    c.GL_PROXY_TEXTURE_2D: c.GL_TEXTURE_2D,
    c.GL_PROXY_TEXTURE_3D: c.GL_TEXTURE_3D,
    c.GL_PROXY_TEXTURE_CUBE_MAP: c.GL_TEXTURE_CUBE_MAP,
    c.GL_PROXY_TEXTURE_RECTANGLE: c.GL_TEXTURE_RECTANGLE,
    c.GL_PROXY_TEXTURE_1D_ARRAY: c.GL_TEXTURE_1D_ARRAY,
    c.GL_PROXY_TEXTURE_2D_ARRAY: c.GL_TEXTURE_2D_ARRAY,
}
# Fixed function takes the first that is enabled and complete.
_ENABLED = (c.GL_TEXTURE_CUBE_MAP, c.GL_TEXTURE_3D, c.GL_TEXTURE_RECTANGLE, c.GL_TEXTURE_2D, c.GL_TEXTURE_1D)

_WRAPS = (c.GL_TEXTURE_WRAP_S, c.GL_TEXTURE_WRAP_T, c.GL_TEXTURE_WRAP_R)
_MIPMAP_FILTERS = range(c.GL_NEAREST_MIPMAP_NEAREST, c.GL_LINEAR_MIPMAP_LINEAR + 1)
_NEAREST = (c.GL_NEAREST, c.GL_NEAREST_MIPMAP_NEAREST, c.GL_NEAREST_MIPMAP_LINEAR)
_SWIZZLED = (c.GL_RED, c.GL_GREEN, c.GL_BLUE, c.GL_ALPHA, c.GL_ZERO, c.GL_ONE)
SWIZZLES = range(c.GL_TEXTURE_SWIZZLE_R, c.GL_TEXTURE_SWIZZLE_A + 1)

SAMPLING = {  # those that a sampler object has too
    **dict.fromkeys(
        _WRAPS, choice(c.GL_REPEAT, c.GL_CLAMP, c.GL_CLAMP_TO_EDGE, c.GL_CLAMP_TO_BORDER, c.GL_MIRRORED_REPEAT)
    ),
    c.GL_TEXTURE_MIN_FILTER: choice(c.GL_NEAREST_MIPMAP_LINEAR, c.GL_NEAREST, c.GL_LINEAR, *_MIPMAP_FILTERS),
    c.GL_TEXTURE_MAG_FILTER: choice(c.GL_LINEAR, c.GL_NEAREST),
    c.GL_TEXTURE_BORDER_COLOR: real(*CLEAR)._replace(form=LEVEL),
    c.GL_TEXTURE_MIN_LOD: real(-1000),
    c.GL_TEXTURE_MAX_LOD: real(1000),
    c.GL_TEXTURE_LOD_BIAS: real(),
    c.GL_TEXTURE_COMPARE_MODE: choice(c.GL_NONE, c.GL_COMPARE_R_TO_TEXTURE),
    c.GL_TEXTURE_COMPARE_FUNC: choice(c.GL_LEQUAL, *COMPARISONS),
    c.GL_TEXTURE_MAX_ANISOTROPY: real(1, low=1),
}
PARAMETERS = {
    **SAMPLING,
    c.GL_TEXTURE_PRIORITY: clamped(1)._replace(form=REAL),
    c.GL_TEXTURE_BASE_LEVEL: integer(0, low=0),
    c.GL_TEXTURE_MAX_LEVEL: integer(1000, low=0),
    c.GL_GENERATE_MIPMAP: flag(),
    c.GL_DEPTH_TEXTURE_MODE: choice(c.GL_LUMINANCE, c.GL_INTENSITY, c.GL_ALPHA, c.GL_RED),
    **{name: choice(first, *_SWIZZLED) for name, first in zip(SWIZZLES, _SWIZZLED, strict=False)},
}


class Sampler(NamedTuple):
    """What the kernels are given for a texture with its parameters."""

    address: int
    held: tuple[Any, ...]  # the record that is there, and the images that it points to


class SamplerObject:
    def __init__(self) -> None:
        self.parameters: dict[int, Values] = {name: kind.initial for name, kind in SAMPLING.items()}


class TextureObject:
    def __init__(self, name: int, target: int, is_core: bool = False) -> None:
        self.name, self.target = name, target
        self.parameters: dict[int, Values] = {name: kind.initial for name, kind in PARAMETERS.items()}
        if not TARGETS[target].axes:
            self.parameters |= dict.fromkeys(_WRAPS, (c.GL_CLAMP_TO_EDGE,)) | {c.GL_TEXTURE_MIN_FILTER: (c.GL_LINEAR,)}
        if is_core:
            self.parameters[c.GL_DEPTH_TEXTURE_MODE] = (c.GL_RED,)
        self.levels: dict[int, Image] = {}
        self.buffer: tuple[Buffer, Format] | None = None
        self.is_immutable = False
        self.batch = -1  # the last that has read it
        self._samplers: dict[object, Sampler | None] = {}

    def __getitem__(self, name: int) -> int:
        return int(self.parameters[name][0])

    def set_level(self, index: int, image: Image) -> None:
        self.levels[index] = image
        self._samplers.clear()

    @property
    def base_level(self) -> int:
        asked = self[c.GL_TEXTURE_BASE_LEVEL]
        return min(asked, len(self.levels) - 1) if self.is_immutable else asked

    def mipmap_sizes(self) -> dict[int, Size]:
        """From the base level on. An immutable texture has no levels but those that it was made with."""
        first, last, axes = self.base_level, self[c.GL_TEXTURE_MAX_LEVEL], TARGETS[self.target].axes
        last = min(max(last, first), len(self.levels) - 1) if self.is_immutable else min(last, MOST_LEVELS - 1)
        return dict(zip(range(first, last + 1), mipmap_chain(self.levels[first].size, axes), strict=False))

    def generate_mipmaps(self) -> None:
        """Each is filtered from the one before, in linear light, and its border repeats its edge."""
        base = self.levels[self.base_level]
        format, inside = base.format, tuple(slice(m, m + side) for m, side in zip(base.border, base.size, strict=True))
        values = decode(format, base.texels[inside[::-1]]) / np.float32(255 if format.storage == BYTES else 1)
        if format.is_srgb:
            values[..., :3] = linear_from_srgb(values[..., :3])
        for index, size in list(self.mipmap_sizes().items())[1:]:
            for axis, count in enumerate(size[::-1]):
                values = _shrunk(values, axis, count)
            image, shown = Image(format, size, base.border), values
            if format.is_srgb:
                shown = np.concatenate([srgb_from_linear(values[..., :3]), values[..., 3:]], axis=-1)
            image.texels[:] = np.pad(encode(format, shown), [*((m, m) for m in base.border[::-1]), (0, 0)], "edge")
            image.faces = base.faces
            self.set_level(index, image)

    def sampler(self, chosen: SamplerObject | None, is_seamless: bool) -> Sampler | None:
        """None if the texture is incomplete."""
        if self.buffer and (image := _buffer_image(*self.buffer)) is not self.levels.get(0):
            self.set_level(0, image)
        parameters = self.parameters | chosen.parameters if chosen else self.parameters
        key = *parameters.values(), is_seamless
        if key not in self._samplers:
            if len(self._samplers) > 7:  # some programs switch between a few filters in each frame
                self._samplers.clear()
            levels = self._complete_levels(parameters)
            self._samplers[key] = _record(self.target, parameters, levels, is_seamless) if levels else None
        return self._samplers[key]

    def _complete_levels(self, parameters: Mapping[int, Values]) -> list[Image]:
        base = self.levels.get(self.base_level)
        filters = parameters[c.GL_TEXTURE_MIN_FILTER][0], parameters[c.GL_TEXTURE_MAG_FILTER][0]
        if base is None or 0 in base.size:
            return []
        if base.format.is_integer and TARGETS[self.target].rank and not set(filters) <= set(_NEAREST[:2]):
            return []
        sizes = self.mipmap_sizes() if filters[0] in _MIPMAP_FILTERS else {self.base_level: base.size}
        levels = [self.levels.get(index, base) for index in sizes]
        faces = ALL_FACES * (self.target == c.GL_TEXTURE_CUBE_MAP)
        found = [(each.size, each.format[1:], each.border, each.faces) for each in levels]
        return levels if found == [(size, base.format[1:], base.border, faces) for size in sizes.values()] else []


def mipmap_chain(size: Size, axes: int) -> list[Size]:
    """The sizes down to one texel."""
    steps = range(max(size[:axes], default=1).bit_length())
    return [(*(max(side >> step, 1) for side in size[:axes]), *size[axes:]) for step in steps]  # type: ignore[misc]


def _shrunk(values: NDArray[Any], axis: int, count: int) -> NDArray[Any]:
    """A linear filter at the centres of the new texels, which for half as many is the mean of each two."""
    rows = values.swapaxes(0, axis)
    if count == len(rows):
        return values
    if 2 * count == len(rows):
        return ((rows[::2] + rows[1::2]) * np.float32(0.5)).swapaxes(0, axis)  # type: ignore[no-any-return]
    places = (np.arange(count) + 0.5) * len(rows) / count - 0.5
    below = places.astype(np.intp)
    share = (places - below).astype(np.float32)[:, None, None, None]
    return (rows[below] * (1 - share) + rows[np.minimum(below + 1, len(rows) - 1)] * share).swapaxes(0, axis)  # type: ignore


def _buffer_image(buffer: Buffer, format: Format) -> Image:
    """A copy, made again when the buffer changes."""
    if format not in buffer.derived:
        letter = {c.GL_FLOAT: "f", c.GL_INT: "i"}.get(format.kind, "u")
        dtype, channels = np.dtype(f"{letter}{format.bits // 8}"), sorted(set(SOURCES[format.base]) - {4, 5})
        count = min(len(buffer.data) // (dtype.itemsize * len(channels)), MOST_BUFFER_TEXELS)
        values = np.zeros((count, 4))
        with np.errstate(invalid="ignore"):
            values[:, channels] = np.ndarray((count, len(channels)), dtype, buffer.data)
        if format.kind == c.GL_UNSIGNED_NORMALIZED:
            values /= 2**format.bits - 1
        image = buffer.derived[format] = Image(format, (count, 1, 1))
        image.texels[:] = encode(format, values)
    return buffer.derived[format]  # type: ignore[no-any-return]


def _record(target: int, parameters: Mapping[int, Values], levels: list[Image], is_seamless: bool) -> Sampler:
    setting, base, shape = {name: values[0] for name, values in parameters.items()}, levels[0], TARGETS[target].shape
    format, record = base.format, np.zeros(1, SAMPLER)
    small, large = (setting[name] in _NEAREST for name in (c.GL_TEXTURE_MIN_FILTER, c.GL_TEXTURE_MAG_FILTER))
    is_seamless = is_seamless and shape == "Cube"
    axes = 3 if shape == "3D" else 1 if shape.startswith("1D") else 2
    wraps = [c.GL_CLAMP if is_seamless else setting[name] for name in _WRAPS[:axes]] + [c.GL_CLAMP_TO_EDGE] * (3 - axes)
    wraps = [c.GL_CLAMP_TO_EDGE if mode == c.GL_CLAMP and small and large else mode for mode in wraps]
    base_format, sources = format.base, (0, 1, 2, 3)
    color = np.array(parameters[c.GL_TEXTURE_BORDER_COLOR])
    if format.is_srgb:
        color[:3] = srgb_from_linear(np.nan_to_num(color[:3]).clip(0, 1))
    if format.storage == DEPTH:
        base_format = int(setting[c.GL_DEPTH_TEXTURE_MODE])
        sources = tuple(0 if each == 3 else each for each in SOURCES[base_format])  # type: ignore[assignment]
    swizzle = [(*sources, 4, 5)[_SWIZZLED.index(int(setting[name]))] for name in SWIZZLES]
    compares = format.storage == DEPTH and setting[c.GL_TEXTURE_COMPARE_MODE] != c.GL_NONE
    anisotropy = 1 if small else int(min(MOST_ANISOTROPY, setting[c.GL_TEXTURE_MAX_ANISOTROPY]))
    extent = (1, 1) if shape == "2DRect" else base.size  # texels for a unit of each coordinate
    fields = {
        "size": base.size,
        "wrap": [*wraps, 0],
        "swizzle": swizzle,
        "border_words": np.resize(encode(format, color[: 1 if format.storage == DEPTH else 4]), 4),
        "min_lod": setting[c.GL_TEXTURE_MIN_LOD],
        "max_lod": setting[c.GL_TEXTURE_MAX_LOD],
        "lod_bias": setting[c.GL_TEXTURE_LOD_BIAS],
        **dict(zip(("width", "height", "depth"), (*extent[:axes], 0, 0), strict=False)),
        "one": np.int32(1).view(np.float32) if format.is_integer else 1,
        "last_level": len(levels) - 1,
        "base_format": c.GL_RGB if base_format in (c.GL_RED, c.GL_RG) else base_format,
        "comparison": setting[c.GL_TEXTURE_COMPARE_FUNC] if compares else 0,
        "anisotropy": anisotropy,
        "border": base.border[0],
        "samples": base.samples,
        "nearest_when_small": small,
        "nearest_when_large": large,
        "is_nearest": small and large,
        "start": TEXEL if small and large else TEXEL / 2 + 0.5,
        "slices": 2 if shape == "3D" and not (small and large) else 1,
        "mixes_levels": setting[c.GL_TEXTURE_MIN_FILTER] >= c.GL_NEAREST_MIPMAP_LINEAR,
        "needs_lod": len(levels) > 1 or small != large,
        "is_cube": shape == "Cube",
        "is_seamless": is_seamless,
        "is_volume": shape == "3D",
        "is_layered": shape.endswith("Array"),
        "is_swizzled": swizzle != [0, 1, 2, 3],
        "is_usual": small == large and shape != "3D" and (len(levels) == 1 or (shape != "Cube" and anisotropy == 1)),
        "is_plain": len(levels) == 1 and small == large and shape in ("1D", "2D", "2DRect"),
    }
    with np.errstate(over="ignore"):
        for name, value in fields.items():
            record[name] = value
    look_up = KERNELS[SRGB if format.is_srgb else format.storage]
    record["kernel"], record["digest"] = link(look_up, record[0], np.zeros(1, LOOKUP)[0])
    for index, image in enumerate(levels):
        (_, rows, pitch, _), (width, height, layers) = image.shape, image.size
        origin = (image.border[2] * rows + image.border[1]) * pitch + image.border[0]
        record["spans"][0, index] = span_of(image.words)
        record["sizes"][0, index] = width, height, layers * max(image.samples, 1), pitch, rows * pitch, origin
        record["scales"][0, index] = [
            (TEXEL * (1 if shape == "2DRect" else size), *_limits(mode, size, small and large))
            for mode, size in zip(wraps, image.size, strict=True)
        ]
    return Sampler(record.ctypes.data, (record, *levels))


def _limits(mode: float, size: int, is_nearest: bool) -> tuple[int, int]:
    """Of a place: the centres of the outermost texels, the image's edges, or the centres of its border."""
    reaches = {c.GL_CLAMP_TO_BORDER: TEXEL, c.GL_CLAMP: TEXEL // 2, c.GL_REPEAT: 0 if is_nearest else TEXEL // 2}
    beyond = reaches.get(int(mode), 0)
    return TEXEL - beyond, TEXEL * size + beyond


@cache
def _black() -> Sampler:
    """What a shader finds in place of a texture that is incomplete."""
    texture = TextureObject(0, c.GL_TEXTURE_2D)
    return _record(c.GL_TEXTURE_2D, texture.parameters, [Image(FORMATS[c.GL_RGB], (1, 1, 1))], False)


class TextureState:
    """A context's texture and sampler objects, and those that each unit has bound."""

    _SWITCHES = slice(GENERAL[c.GL_TEXTURE_1D].offset // 8, GENERAL[c.GL_TEXTURE_CUBE_MAP].offset // 8 + UNIT_COUNT)

    def __init__(self, state: State, is_core: bool) -> None:
        self.named: Names[TextureObject] = Names()
        self.defaults = {target: TextureObject(0, target, is_core) for target in TARGETS}
        self.bound = {target: [default] * IMAGE_UNIT_COUNT for target, default in self.defaults.items()}
        self.proxies = {proxy: TextureObject(0, target) for proxy, target in PROXIES.items()}
        self.sampler_objects: Names[SamplerObject] = Names()
        self.bound_samplers = [0] * IMAGE_UNIT_COUNT
        self._state = state
        self._switches = state.numbers[self._SWITCHES]

    def for_fixed_function(self, batch: int) -> list[Sampler | None]:
        """For each unit; or none at all, if none is enabled."""
        if not any(self._switches):
            return []
        found: list[Sampler | None] = [None] * UNIT_COUNT
        for target in _ENABLED:
            first = GENERAL[target].offset // 8
            for unit, is_enabled in enumerate(self._state.numbers[first : first + UNIT_COUNT]):
                if is_enabled and not found[unit]:
                    found[unit] = self._sampler(target, unit, batch)
        return found

    def for_shader(self, target: int, unit: int, batch: int) -> Sampler:
        return self._sampler(target, unit, batch) or _black()

    def _sampler(self, target: int, unit: int, batch: int) -> Sampler | None:
        texture = self.bound[target][unit]
        texture.batch = batch
        is_seamless = target == c.GL_TEXTURE_CUBE_MAP and bool(self._state[c.GL_TEXTURE_CUBE_MAP_SEAMLESS])
        return texture.sampler(self.sampler_objects.get(self.bound_samplers[unit]), is_seamless)
