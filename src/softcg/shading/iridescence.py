"""Iridescence: interference in a thin film over the surface (Belcour and Barla, 2017), in glTF's simpler form.

Airy's sum over the reflections within the film is a Fourier series in the wave number. So each of its terms, as the
eye sees it, is the Fourier transform of the colour matching functions, and Gaussians fit those.
"""

import math

from softcg.kernel.arithmetic import clamp, exp2, floor, maximum, minimum, sqrt, to_floats, where
from softcg.kernel.compiler import formula
from softcg.kernel.lanes import Floats, Vec3
from softcg.kernel.vectors import saturate
from softcg.shading.microfacet import fresnel_schlick, on_circle, schlick_weight

ORDERS = 2  # of the series

# The height, middle and variance of each Gaussian, over waves per metre. The first and the last are both of X.
_GAUSSIANS = (
    (5.4856e-13, 1.6810e6, 4.3278e9),
    (4.4201e-13, 1.7953e6, 9.3046e9),
    (5.2481e-13, 2.2084e6, 6.6121e9),
    (9.7470e-14, 2.2399e6, 4.5282e9),
)
_RGB_FROM_XYZ = (
    (3.2404542, -1.5371385, -0.4985314),
    (-0.9692660, 1.8760108, 0.0415560),
    (0.0556434, -0.2040259, 1.0572252),
)
_LOG2_E = 1.4426950408889634


@formula
def iridescent_f0(f0: Vec3, ior: Floats, thickness: Floats, cosine: Floats) -> Vec3:
    """The f0 with which Schlick's term has the film's reflectance at this angle. The rest of the BSDF then serves."""
    weight = schlick_weight(cosine)
    return saturate(Vec3(*((each - weight) / (1.0 - weight) for each in film_reflectance(f0, ior, thickness, cosine))))


@formula
def film_reflectance(f0: Vec3, ior: Floats, thickness: Floats, cosine: Floats) -> Vec3:
    """Of a film of some nanometres, between air and a base whose bare reflectance is `f0`."""
    one, cos_inside = to_floats(1.0), sqrt(maximum(1.0 - (1.0 - cosine * cosine) / (ior * ior), 0.0))
    top = fresnel_schlick(_squared((ior - 1.0) / (ior + 1.0)), one, cosine)
    entering, path_difference = 1.0 - top, ior * thickness * cos_inside * 2.0
    fringes = [_sensitivity(path_difference * float(order)) for order in range(1, ORDERS + 1)]

    def channel(index: int) -> Floats:
        root = sqrt(clamp(f0[index], 0.0, 0.9999))
        base_ior = (1.0 + root) / (1.0 - root)
        bottom = fresnel_schlick(_squared((base_ior - ior) / (base_ior + ior)), one, cos_inside)
        round_trip = minimum(top * bottom, 0.9999)
        returned = entering * entering * bottom / (1.0 - round_trip)
        # A reflection off what is denser turns the wave by half a cycle, which changes its sign.
        ratio = sqrt(round_trip) * where(base_ior < ior, one, -1.0)
        total, amplitude = top + returned, (returned - entering) * 2.0
        for fringe in fringes:
            amplitude *= ratio
            total += amplitude * fringe[index]
        return total

    return Vec3(channel(0), channel(1), channel(2))


def _sensitivity(path_difference: Floats) -> list[Floats]:
    """The mean cosine of the phase, as red, green and blue weigh the spectrum. Each is 1 for no difference."""
    waves, areas = [], [height * math.sqrt(variance) for height, _, variance in _GAUSSIANS]
    for _, middle, variance in _GAUSSIANS:
        turns = path_difference * (middle * 1e-9)
        coherence = exp2(_squared(path_difference * (math.tau * 1e-9)) * (-variance * _LOG2_E))
        waves.append(on_circle(turns - floor(turns))[0] * -coherence)
    channels = []
    for x, y, z in _RGB_FROM_XYZ:
        weights = [share * area for share, area in zip((x, y, z, x), areas, strict=True)]
        terms = [wave * (weight / math.fsum(weights)) for wave, weight in zip(waves, weights, strict=True)]
        channels.append(terms[0] + terms[1] + terms[2] + terms[3])
    return channels


def _squared(values: Floats) -> Floats:
    return values * values
