"""The thin film against Airy's sum, taken wavelength by wavelength."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from shapes import front_camera, scene_of, square

import softcg as cg

WAVELENGTHS = np.arange(380.0, 781)
RGB_FROM_XYZ = np.array([(3.2406, -1.5372, -0.4986), (-0.9689, 1.8758, 0.0415), (0.0557, -0.2040, 1.0570)])


def bump(middle, below, above):
    return np.exp(-0.5 * ((WAVELENGTHS - middle) / np.where(middle > WAVELENGTHS, below, above)) ** 2)


# The CIE 1931 observer as Wyman, Sloan and Shirley (2013) fit it, which is not the fit that the shader has.
OBSERVER = RGB_FROM_XYZ @ [
    1.056 * bump(599.8, 37.9, 31.0) + 0.362 * bump(442.0, 16.0, 26.7) - 0.065 * bump(501.1, 20.4, 26.2),
    0.821 * bump(568.8, 46.9, 40.5) + 0.286 * bump(530.9, 16.3, 31.1),
    1.217 * bump(437.0, 11.8, 36.0) + 0.681 * bump(459.0, 26.0, 13.8),
]


def airy(film, base, thickness, degrees):
    """With Fresnel's own amplitudes, for both polarisations."""
    iors = np.array([1, film, base])
    cosines = np.sqrt(1 - (np.sin(np.radians(degrees)) / iors) ** 2)
    phase = np.exp(4j * np.pi * film * thickness * cosines[1] / WAVELENGTHS)
    spectrum = 0
    for admittances in (iors * cosines, iors / cosines):
        top, bottom = -np.diff(admittances) / (admittances[1:] + admittances[:-1])
        spectrum += np.abs((top + bottom * phase) / (1 + top * bottom * phase)) ** 2 / 2
    return np.maximum(OBSERVER @ spectrum / OBSERVER.sum(axis=1), 0)


def mirrored(material, degrees, **options):
    scene = scene_of(square(), material, cg.rotation_y(degrees))
    scene.environment = cg.Environment(np.ones((2, 4, 3)))
    frame = cg.render(scene, front_camera(2, ortho_height=0.1), outputs="radiance", **options)
    return frame.radiance[..., :3].mean(axis=(0, 1))


def filmed(film, thickness, **fields):
    return cg.Material(
        roughness=0, iridescence=1, iridescence_ior=film, iridescence_thickness_maximum=thickness, **fields
    )


@pytest.mark.parametrize("seed", range(12))
def test_a_film_reflects_airys_sum(seed):
    random = np.random.default_rng(seed)
    film, base, thickness, degrees = random.uniform((1.2, 1, 50, 0), (2, 2.5, 800, 35))
    expected = airy(film, base, thickness, degrees)
    found = mirrored(filmed(film, thickness, color="black", ior=base), degrees)
    assert_allclose(found, expected, atol=0.002 + 0.1 * expected.max())


@pytest.mark.parametrize("options", [{}, {"method": "raytrace"}, {"method": "raytrace", "bounces": 1, "samples": 256}])
def test_a_film_over_metal_is_one_over_the_ior_of_its_colour(options):
    root = np.sqrt(0.214041)  # of mid-grey
    expected = airy(1.5, (1 + root) / (1 - root), 300, 20)
    assert np.ptp(expected) > 0.1
    assert_allclose(mirrored(filmed(1.5, 300, color=0.5, metallic=1), 20, **options), expected, atol=0.015)


def test_a_quarter_wave_coating_cancels_green_and_a_vanishing_film_is_not_seen():
    film = np.sqrt(1.5)
    assert mirrored(filmed(film, 545 / 4 / film, color="black"), 0)[1] < 0.001
    for thickness in (0, 0.01):
        assert_allclose(mirrored(filmed(1.8, thickness, color="black"), 0), 0.04, atol=0.001)
