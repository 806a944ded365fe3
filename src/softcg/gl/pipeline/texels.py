"""Texels to and from the words that an image keeps them in. Targets and textures are the same images."""

from softcg.gl.pipeline.layout import Vec4
from softcg.kernel.arithmetic import (
    bits_of,
    clamp,
    floats_from_bits,
    fma,
    minimum,
    polynomial,
    to_floats,
    to_ints,
    where,
)
from softcg.kernel.compiler import formula
from softcg.kernel.lanes import Floats, Ints
from softcg.shading.film import srgb_levels

DEPTH_BITS = 24
FARTHEST = (1 << DEPTH_BITS) - 1

# Halves have no denormals here, which OpenGL allows: some CPUs take a hundred cycles to multiply one.
LEAST_HALF, GREATEST_HALF = 2.0**-14, 65504.0
_REBIAS = 127 - 15


@formula
def to_bytes(color: Vec4) -> Ints:
    red, green, blue, alpha = (to_ints(clamp(fma(each, 255.0, 0.5), 0.5, 255.5)) for each in color)
    return red | (green << 8) | (blue << 16) | (alpha << 24)


@formula
def from_bytes(words: Ints) -> Vec4:
    red, green, blue, alpha = (to_floats((words >> shift) & 0xFF) * (1 / 255) for shift in (0, 8, 16, 24))
    return red, green, blue, alpha


@formula
def to_halves(color: Vec4) -> tuple[Ints, Ints]:
    def half(value: Floats) -> Ints:
        bits = bits_of(minimum(abs(value), GREATEST_HALF))
        rounded = (bits + (0x1000 - (_REBIAS << 23))) >> 13
        return where(abs(value) >= LEAST_HALF, rounded | ((bits_of(value) >> 16) & 0x8000), 0)

    red, green, blue, alpha = map(half, color)
    return red | (green << 16), blue | (alpha << 16)


@formula
def from_halves(first: Ints, second: Ints) -> Vec4:
    """Shifted into a float's place, a half lacks only the difference of the two biases."""
    tops = (first << 16, first, second << 16, second)
    red, green, blue, alpha = (floats_from_bits((top >> 3) & -0x70002000) * 2.0**_REBIAS for top in tops)
    return red, green, blue, alpha


@formula
def from_words(words: tuple[Ints, ...]) -> Vec4:
    red, green, blue, alpha = map(floats_from_bits, words)
    return red, green, blue, alpha


@formula
def to_words(color: Vec4) -> tuple[Ints, ...]:
    return tuple(map(bits_of, color))


@formula
def from_depth(words: Ints) -> Floats:
    return to_floats(words & FARTHEST) * (1 / FARTHEST)


@formula
def decoded(color: Vec4) -> Vec4:
    """From sRGB, within 0.03 of its levels."""

    def linear(x: Floats) -> Floats:
        curve = polynomial(x, 0.000916895862, 0.0327459068, 0.519383591, 0.667155058, -0.307370063, 0.0872789384)
        return where(x <= 0.04045, x * (1 / 12.92), minimum(curve, 1.0))

    return linear(color[0]), linear(color[1]), linear(color[2]), color[3]


@formula
def encoded(color: Vec4) -> Vec4:
    red, green, blue = (srgb_levels(each) * (1 / 255) for each in color[:3])
    return red, green, blue, color[3]


@formula
def channel_bytes(channels: int) -> Ints:
    """A byte of ones for each of the four bits."""
    bits = Ints.of(channels)
    return ((bits & 1) | ((bits & 2) << 7) | ((bits & 4) << 14) | ((bits & 8) << 21)) * 0xFF
