"""The lobes that the BSDF is made of: Lambert's, GGX and sheen, with Fresnel's term, their sampling, and the DFG table.

Each lobe is multiplied by pi, so that a lamp of intensity 1 shows a white matte surface as 1.
`alpha` is the square of roughness.
"""

import math
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from softcg.geometry.portable import sin_cos_each
from softcg.kernel.arithmetic import fma, maximum, mix, polynomial, power, sqrt, to_floats, total, where
from softcg.kernel.cache import kept_tables
from softcg.kernel.compiler import formula, inline, kernel
from softcg.kernel.lanes import LANES, Floats, Vec3
from softcg.kernel.memory import load
from softcg.kernel.vectors import dot, fused_cross, normalize, vec3

Pair = tuple[Floats, Floats]
Color = TypeVar("Color", Floats, Vec3)

DFG_SIDE = 32
LEAST_COSINE = 1e-3
LEAST_SHEEN_ALPHA = 0.01
_RINGS = 96
_LATTICE, _LATTICE_STEP = 34, 21  # a Fibonacci lattice


@formula
def ggx_lobe(normal: Vec3, half: Vec3, cos_light: Floats, cos_eye: Floats, alpha: Floats) -> Floats:
    """GGX's distribution D (Walter et al., 2007) times Smith's height-correlated visibility V (Heitz, 2014)."""
    smith = cos_light * _smith_root(cos_eye, alpha) + cos_eye * _smith_root(cos_light, alpha)
    return alpha * alpha * 0.5 / maximum(_ggx_denominator(normal, half, alpha) * smith, 1e-30)


@formula
def _ggx_denominator(normal: Vec3, half: Vec3, alpha: Floats) -> Floats:
    """D is alpha^2 / pi over this."""
    # 1 - cos_half^2 would lose a polished surface's narrow peak in float32; the cross product keeps it.
    aside, cos_half = fused_cross(normal, half), dot(normal, half)
    root = dot(aside, aside) + cos_half * cos_half * (alpha * alpha)
    return root * root


@formula
def _smith_root(cosine: Floats, alpha: Floats) -> Floats:
    """Smith's masking G1 is 2 cosine / (cosine + this)."""
    return sqrt(fma(cosine * cosine, 1.0 - alpha * alpha, alpha * alpha))


@formula
def anisotropic_ggx_lobe(half: Vec3, to_light: Vec3, to_eye: Vec3, alphas: Pair) -> Floats:
    """`ggx_lobe` in a frame whose Z is the normal, with an alpha for X and one for Y."""
    smith = to_light.z * _stretched_length(to_eye, alphas) + to_eye.z * _stretched_length(to_light, alphas)
    return _anisotropic_d(half, alphas) * 0.5 / maximum(smith, 1e-20)


@formula
def anisotropic_vndf_pdf(half: Vec3, to_eye: Vec3, alphas: Pair) -> Floats:
    """`ggx_vndf_pdf` in that frame."""
    return _anisotropic_d(half, alphas) * (0.5 / math.pi) / (to_eye.z + _stretched_length(to_eye, alphas))


@inline
def anisotropic_dfg(to_eye: Vec3, alphas: Pair) -> Vec3:
    """What `dfg_table` would hold for that lobe. It has two more dimensions, so it is integrated on the spot."""
    sums = vec3(0.0, 0.0, 0.0)
    for index in range(_LATTICE):
        random = to_floats((index + 0.5) / _LATTICE), to_floats((index * _LATTICE_STEP % _LATTICE + 0.5) / _LATTICE)
        sums += _anisotropic_dfg_sample(to_eye, alphas, random)
    return sums * (1 / _LATTICE)


@formula
def _anisotropic_dfg_sample(to_eye: Vec3, alphas: Pair, random: Pair) -> Vec3:
    facet = sample_ggx_vndf(vec3(0.0, 0.0, 1.0), vec3(1.0, 0.0, 0.0), to_eye, alphas, random)
    reflected = unshadowed_share(reflect(to_eye, facet), to_eye, alphas)
    grazing = reflected * schlick_weight(dot(to_eye, facet))
    return Vec3(reflected - grazing, grazing, to_floats(0.0))


@formula
def unshadowed_share(to_light: Vec3, to_eye: Vec3, alphas: Pair) -> Floats:
    """Of the facets that the eye sees, those that the light sees too: G2 / G1, in that frame."""
    of_eye, of_light = _stretched_length(to_eye, alphas), _stretched_length(to_light, alphas)
    return where(to_light.z > 0.0, to_light.z * (to_eye.z + of_eye) / (to_light.z * of_eye + to_eye.z * of_light), 0.0)


@formula
def _anisotropic_d(half: Vec3, alphas: Pair) -> Floats:
    unstretched = Vec3(half.x / alphas[0], half.y / alphas[1], half.z)
    root = dot(unstretched, unstretched)
    return 1.0 / maximum(alphas[0] * alphas[1] * root * root, 1e-20)


@formula
def _stretched_length(direction: Vec3, alphas: Pair) -> Floats:
    """`_smith_root`, with two alphas."""
    stretched = Vec3(direction.x * alphas[0], direction.y * alphas[1], direction.z)
    return sqrt(dot(stretched, stretched))


@formula
def fresnel_schlick(f0: Color, f90: Color, cosine: Floats) -> Color:
    """Reflectance rises from `f0`, seen head on, to `f90` at a grazing angle (Schlick, 1994)."""
    return mix(f0, f90, schlick_weight(cosine))


@formula
def schlick_weight(cosine: Floats) -> Floats:
    away = maximum(1.0 - cosine, 0.0)
    return (away * away) * (away * away) * away


@formula
def charlie_lobe(cos_half: Floats, cos_light: Floats, cos_eye: Floats, alpha: Floats) -> Floats:
    """Sheen: fibres that stand up from cloth (Estevez and Kulla, 2017; visibility by Neubelt and Pettineo, 2013)."""
    sharpness = 1.0 / alpha
    distribution = (sharpness + 2.0) * power(maximum(1.0 - cos_half * cos_half, 1e-8), sharpness * 0.5) * 0.5
    return distribution / maximum((cos_light + cos_eye - cos_light * cos_eye) * 4.0, 1e-6)


@formula
def lambert(normal: Vec3, to_light: Vec3) -> Floats:
    """Lambert's cosine law: light spreads over more area as the surface turns away."""
    return maximum(dot(normal, to_light), 0.0)


@formula
def reflect(to_eye: Vec3, normal: Vec3) -> Vec3:
    return normal * (dot(normal, to_eye) * 2.0) - to_eye


@formula
def refract(to_eye: Vec3, normal: Vec3, ratio: Floats) -> tuple[Vec3, Floats]:
    """Snell's law, for the index on the eye's side over the other. The cosine beyond is 0 where no light gets out."""
    cos_here = dot(normal, to_eye)
    cos_beyond = sqrt(maximum(1.0 - ratio * ratio * (1.0 - cos_here * cos_here), 0.0))
    return normalize(normal * (ratio * cos_here - cos_beyond) - to_eye * ratio), cos_beyond


@formula
def on_circle(turns: Floats) -> Pair:
    """Cosine and sine, from the series for a quarter of the angle."""
    angle = (turns - 0.5) * (math.pi / 2)
    cosine = polynomial(angle * angle, 1.0, -1 / 2, 1 / 24, -1 / 720, 1 / 40320)
    sine = polynomial(angle * angle, 1.0, -1 / 6, 1 / 120, -1 / 5040) * angle
    for _ in range(2):
        cosine, sine = cosine * cosine - sine * sine, cosine * sine * 2.0
    return cosine, sine


@formula
def sample_disc(random: Pair) -> Pair:
    x, y = on_circle(random[1])
    return x * sqrt(random[0]), y * sqrt(random[0])


@formula
def around(axis: Vec3, x: Floats, y: Floats, z: Floats) -> Vec3:
    """(x, y, z) in a frame whose Z is a unit axis (Duff et al., 2017)."""
    sign = where(axis.z < 0.0, to_floats(-1.0), 1.0)
    scale = -1.0 / (sign + axis.z)
    shear = axis.x * axis.y * scale
    first = Vec3(sign * axis.x * axis.x * scale + 1.0, sign * shear, -sign * axis.x)
    return first * x + Vec3(shear, axis.y * axis.y * scale + sign, -axis.y) * y + axis * z


@formula
def sample_cosine(normal: Vec3, random: Pair) -> Vec3:
    """Malley's method. Its pdf is the cosine over pi."""
    return around(normal, *sample_disc(random), sqrt(1.0 - random[0]))


@formula
def sample_cone(middle: Vec3, tangent_of_radius: float, random: Pair) -> Vec3:
    x, y = sample_disc(random)
    return normalize(around(middle, x * tangent_of_radius, y * tangent_of_radius, to_floats(1.0)))


@formula
def sample_ggx_vndf(normal: Vec3, tangent: Vec3, to_eye: Vec3, alphas: Pair, random: Pair) -> Vec3:
    """A visible normal of GGX: a facet, as likely as it is large to the eye (Dupuy and Benyoub, 2023).

    The alphas are along the tangent, and across it.
    """
    along, alpha = alphas

    def stretched(vector: Vec3) -> Vec3:
        upright = normal * dot(normal, vector)
        return normalize((vector - upright) * alpha + upright + tangent * (dot(tangent, vector) * (along - alpha)))

    view = stretched(to_eye)
    rise = dot(view, normal)
    height = (1.0 - random[0]) * (rise + 1.0) - rise
    x, y = (each * sqrt(maximum(1.0 - height * height, 0.0)) for each in on_circle(random[1]))
    return stretched(around(normal, x, y, height) + view)


@formula
def ggx_vndf_pdf(normal: Vec3, half: Vec3, cos_eye: Floats, alpha: Floats) -> Floats:
    """Of the eye's mirror direction in a facet that faces up: D G1 / (4 cos_eye) (Heitz, 2018)."""
    masking = cos_eye + _smith_root(cos_eye, alpha)
    return alpha * alpha * (0.5 / math.pi) / maximum(_ggx_denominator(normal, half, alpha) * masking, 1e-30)


@cache
def dfg_table() -> NDArray[np.float32]:
    """[roughness, square root of the view's cosine], both from 0 to 1, with a spare row and column.

    The columns are GGX's directional albedo as weights of f0 and of f90 (Karis, 2013), and the sheen's albedo.
    """
    return kept_tables(_dfg_table)[0]


def _dfg_table() -> tuple[NDArray[np.float32]]:
    table = np.zeros((DFG_SIDE + 1, DFG_SIDE + 1, 4), np.float32)
    half_circle = np.array(sin_cos_each((np.arange(LANES) + 0.5) * (180 / LANES)), np.float32)
    _integrate_dfg(half_circle, table)
    return (table,)


@kernel
def _integrate_dfg(half_circle: NDArray[Any], table: NDArray[np.float32]) -> None:
    sine, cosine = load(half_circle[0], 0), load(half_circle[1], 0)
    for row in range(DFG_SIDE):
        roughness = to_floats(row / (DFG_SIDE - 1))
        for column in range(DFG_SIDE):
            root = to_floats(column / (DFG_SIDE - 1))
            cos_eye = maximum(root * root, LEAST_COSINE)
            sums = vec3(0.0, 0.0, 0.0)
            for ring in range(_RINGS):
                sums += _dfg_sample(roughness * roughness, cos_eye, to_floats((ring + 0.5) / _RINGS), sine, cosine)
            table[row, column, 0] = total(sums.x) / (LANES * _RINGS)
            table[row, column, 1] = total(sums.y) / (LANES * _RINGS)
            table[row, column, 2] = min(total(sums.z) / (LANES * _RINGS), 1.0)


@formula
def _dfg_sample(alpha: Floats, cos_eye: Floats, share: Floats, sine: Floats, cosine: Floats) -> Vec3:
    """One sample of each integral. The normal is Z."""
    to_eye = Vec3(sqrt(1.0 - cos_eye * cos_eye), to_floats(0.0), cos_eye)

    def on_ring(height: Floats) -> Vec3:
        radius = sqrt(1.0 - height * height)
        return Vec3(radius * cosine, radius * sine, height)

    def stretched(v: Vec3) -> Vec3:
        return normalize(Vec3(v.x * alpha, v.y * alpha, v.z))

    # As in `sample_ggx_vndf`. The weight of such a sample is G2 / G1.
    view = stretched(to_eye)
    facet = stretched(on_ring((1.0 - share) * (view.z + 1.0) - view.z) + view)
    cos_light = dot(to_eye, facet) * facet.z * 2.0 - cos_eye
    of_eye, of_light = _smith_root(cos_eye, alpha), _smith_root(cos_light, alpha)
    unshadowed = cos_light * (cos_eye + of_eye) / (cos_light * of_eye + cos_eye * of_light)
    reflected = where(cos_light > 0.0, unshadowed, 0.0)
    grazing = reflected * schlick_weight(dot(to_eye, facet))

    # The sheen is sampled evenly over the hemisphere.
    half = normalize(on_ring(share) + to_eye)
    sheen = charlie_lobe(half.z, share, cos_eye, maximum(alpha, LEAST_SHEEN_ALPHA)) * share * 2.0
    return Vec3(reflected - grazing, grazing, sheen)
