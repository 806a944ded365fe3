"""The BSDF and its lobes against arithmetic. The surface's normal is +Z."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from shapes import front_camera, scene_of, square

import softcg as cg
from softcg.kernel.arithmetic import to_floats, to_ints
from softcg.kernel.compiler import Kernel
from softcg.kernel.lanes import LANES
from softcg.kernel.memory import load, load_vector, store, store_vector
from softcg.kernel.vectors import grey, normalize, spread, vec3
from softcg.renderscene.render_scene import borrow
from softcg.scene.posing import Pose
from softcg.shading import microfacet
from softcg.shading.bsdf import bsdf_at, bsdf_eval, bsdf_pdf, bsdf_sample, sample_refraction
from softcg.shading.ibl import environment_table
from softcg.shading.material import appearance, map_samples
from softcg.shading.surface import Hit, Normals
from softcg.shading.view import placements_of

# Not softcg's own decorator: these kernels must not end up in the user's cache.
compiled = partial(Kernel, is_kept=False)

WHITE_MATERIALS = {
    "plastic": {"roughness": 0.5},
    "chalk": {"roughness": 1},
    "metal": {"roughness": 0.4, "metallic": 1},
    "rough metal": {"roughness": 0.9, "metallic": 1},
    "half metal": {"roughness": 0.6, "metallic": 0.5},
    "clearcoat": {"roughness": 0.7, "clearcoat": 1, "clearcoat_roughness": 0.35},
    "sheen": {"roughness": 0.8, "sheen": "white", "sheen_roughness": 0.6},
    "brushed metal": {"roughness": 0.4, "metallic": 1, "anisotropy_strength": 0.7, "anisotropy_rotation": 30},
    "brushed plastic": {"roughness": 0.5, "anisotropy_strength": 1, "anisotropy_rotation": 100},
}
each_material = pytest.mark.parametrize("name", WHITE_MATERIALS)
each_angle = pytest.mark.parametrize("degrees", [0, 45, 75])
ROWS, COLUMNS = 480, 480  # of equal solid angle, over the sphere


@compiled
def _run(scene, placements, environment, maps, eye, given, random, out):
    look, up, zero, one = (
        appearance(scene, placements, 0, 1, maps),
        vec3(0.0, 0.0, 1.0),
        vec3(0.0, 0.0, 0.0),
        to_ints(1),
    )
    hit = Hit(one, (one, one, one), (zero, zero, zero), up, zero, zero, zero, spread(eye), up, True, False, zero)
    color = spread(look.material.color)
    bsdf = bsdf_at(hit, look, Normals(up, to_floats(1.0), (up, up, up)), color, environment[0], False)
    for at in range(0, given.shape[1], LANES):
        direction, pair = load_vector(given, 0, at), (load(random[1], at), load(random[2], at))
        sample = bsdf_sample(bsdf, load(random[0], at), pair)
        glass = sample_refraction(bsdf, look.material, to_floats(look.material.ior), color, direction.z < 0.0, pair)
        results = (
            bsdf_eval(bsdf, direction, to_floats(0.0)) * (1 / np.pi),
            grey(bsdf_pdf(bsdf, direction)),
            sample.direction,
            sample.weight,
            grey(sample.pdf),
            glass.direction,
            grey(glass.fresnel),
        )
        for index in range(len(results)):
            store_vector(out[index], 0, at, results[index])


def towards(degrees):
    return np.array([np.sin(np.radians(degrees)), 0, np.cos(np.radians(degrees))], np.float32)


def run(material, degrees, directions):
    """For (3, n) directions: the BRDF times the cosine and the pdf of each, and as many samples."""
    scene, directions = scene_of(square(uvs=None), material), np.ascontiguousarray(directions, np.float32)
    random = np.random.default_rng(0).random(directions.shape, np.float32)
    out = np.empty((7, *directions.shape), np.float32)
    with borrow(scene, Pose.at(scene.tree, None, None)) as arrays:
        tables = (
            arrays.draw_list,
            placements_of(arrays.draw_list, np.eye(4)),
            environment_table(None, "y", front_camera()),
        )
        _run(*tables, map_samples(), towards(degrees), directions, random, out)
    names = "value", "pdf", "sampled", "weight", "sampled_pdf", "refracted", "fresnel"
    return dict(zip(names, out.astype(np.float64), strict=True))


def sphere_grid():
    z, turn = np.meshgrid((np.arange(ROWS) + 0.5) / ROWS * 2 - 1, (np.arange(COLUMNS) + 0.5) / COLUMNS, indexing="ij")
    radius, angle = np.sqrt(1 - z * z), (turn - 0.5) * 2 * np.pi
    return np.reshape([radius * np.cos(angle), radius * np.sin(angle), z], (3, -1))


SPHERE, CELL = sphere_grid(), 4 * np.pi / (ROWS * COLUMNS)


def white(name):
    return cg.Material("white", **WHITE_MATERIALS[name])


@each_material
@each_angle
def test_the_pdf_integrates_to_one(name, degrees):
    assert run(white(name), degrees, SPHERE)["pdf"][0].sum() * CELL == pytest.approx(1, abs=0.005)


@each_material
@each_angle
def test_samples_follow_the_pdf_by_chi_square(name, degrees):
    found, bins = run(white(name), degrees, SPHERE), 12
    x, y, z = found["sampled"]
    observed = np.histogram2d(z, np.arctan2(y, x), bins, [(-1.00001, 1.00001), (-np.pi, np.pi)])[0]
    expected = found["pdf"][0].reshape(bins, ROWS // bins, bins, -1).sum(axis=(1, 3)) * CELL * len(z)
    counted = expected > 10
    freedom = counted.sum() - 1
    assert ((observed - expected)[counted] ** 2 / expected[counted]).sum() < freedom + 4 * np.sqrt(2 * freedom)
    assert observed[~counted].sum() < expected[~counted].sum() * 1.5 + 20


@each_material
def test_a_sample_carries_the_pdf_and_the_value_of_its_direction(name):
    first = run(white(name), 45, SPHERE[:, :1024])
    again = run(white(name), 45, first["sampled"])
    assert_allclose(np.linalg.norm(first["sampled"], axis=0), 1, atol=1e-5)
    assert_allclose(first["sampled_pdf"], again["pdf"], rtol=1e-5)
    assert_allclose(first["weight"], again["value"] / again["pdf"], rtol=1e-4)


@each_material
@each_angle
def test_white_furnace(name, degrees):
    """A white surface reflects all the light, whether that is integrated or sampled."""
    found = run(white(name), degrees, SPHERE)
    assert found["value"].sum(axis=1) * CELL == pytest.approx([1] * 3, abs=0.01)
    assert found["weight"].mean(axis=1) == pytest.approx([1] * 3, abs=0.01)


@pytest.mark.parametrize("rotation", [0, 35])
def test_the_anisotropic_lobe_is_mitsubas_but_for_the_correlation_of_its_masking(rotation):
    mitsuba = pytest.importorskip("mitsuba")
    mitsuba.set_variant("scalar_rgb")
    roughness, strength, directions = 0.4, 0.5, SPHERE[:, SPHERE[2] > 0.5][:, ::450]
    along = roughness**2 + (1 - roughness**2) * strength**2
    theirs = mitsuba.load_dict(
        {"type": "roughconductor", "distribution": "ggx", "alpha_u": along, "alpha_v": roughness**2}
    )
    into_frame, place = cg.rotation_z(-rotation)[:3, :3], mitsuba.SurfaceInteraction3f()
    place.wi = mitsuba.Vector3f(*into_frame @ towards(40))
    found = [
        theirs.eval_pdf(mitsuba.BSDFContext(), place, mitsuba.Vector3f(*each)) for each in (into_frame @ directions).T
    ]
    material = cg.Material(
        "white", metallic=1, roughness=roughness, anisotropy_strength=strength, anisotropy_rotation=rotation
    )
    ours, expected = run(material, 40, directions), np.array([value[0] for value, _ in found])
    # The light of further bounces, which Mitsuba drops, is Lambertian.
    excess = (ours["value"][0] - expected) / directions[2]
    assert expected.max() > 1
    assert_allclose(ours["value"][0] - np.median(excess) * directions[2], expected, rtol=0.01, atol=1e-3)


def test_a_surface_without_specular_reflection_is_lamberts():
    found = run(cg.Material((1, 0.5, 0), specular_strength=0), 30, SPHERE[:, ::15])
    cosine = SPHERE[2, ::15].clip(0)
    assert_allclose(found["value"], np.outer([1, 0.214041, 0], cosine / np.pi), atol=1e-6)


@pytest.mark.parametrize("degrees", [10, 35, 41, 43, 70])
def test_glass_follows_snells_law_and_reflects_totally_past_the_critical_angle(degrees):
    sides = np.zeros((3, LANES))
    sides[2, 1] = -1  # this lane is inside
    found = run(cg.Material("white", roughness=0, transmission=1, ior=1.5), degrees, sides)
    sine = np.sin(np.radians(degrees))
    assert_allclose(found["refracted"][:, 0], (-sine / 1.5, 0, -np.sqrt(1 - (sine / 1.5) ** 2)), atol=1e-4)
    if sine * 1.5 < 1:
        assert found["refracted"][0, 1] == pytest.approx(-sine * 1.5, abs=1e-4)
        assert 0.0399 < found["fresnel"][0, 1] < 0.5
    else:
        assert found["fresnel"][0, 1] == 1


@compiled
def _lobes(eye, light, alpha, out):
    up = vec3(0.0, 0.0, 1.0)
    for at in range(0, eye.shape[1], LANES):
        to_eye, to_light, a = load_vector(eye, 0, at), load_vector(light, 0, at), load(alpha, at)
        half = normalize(to_eye + to_light)
        store(out[0], at, microfacet.ggx_lobe(up, half, to_light.z, to_eye.z, a))
        store(out[1], at, microfacet.charlie_lobe(half.z, to_light.z, to_eye.z, a))
        store(out[2], at, microfacet.fresnel_schlick(to_floats(0.04), to_floats(1.0), to_eye.z))


def lobes(eye, light, alpha):
    out = np.empty((3, len(alpha)), np.float32)
    _lobes(*(np.ascontiguousarray(each, np.float32) for each in (eye, light, alpha)), out)
    return out


@pytest.fixture
def pairs():
    random = np.random.default_rng(1)
    upper = SPHERE[:, SPHERE[2] > 0.02]
    return *(random.choice(upper, 1024, axis=1) for _ in range(2)), random.uniform(0.05, 1, 1024)


def test_the_lobes_are_reciprocal(pairs):
    eye, light, alpha = pairs
    assert_allclose(lobes(eye, light, alpha)[:2], lobes(light, eye, alpha)[:2], rtol=1e-5)


def test_ggx_is_the_textbooks(pairs):
    eye, light, alpha = pairs
    half = (eye + light) / np.linalg.norm(eye + light, axis=0)
    d = alpha**2 / (np.pi * (half[2] ** 2 * (alpha**2 - 1) + 1) ** 2)
    lambdas = [(np.sqrt(1 + alpha**2 * (1 / each[2] ** 2 - 1)) - 1) / 2 for each in (eye, light)]
    assert_allclose(lobes(*pairs)[0] / np.pi, d / (1 + sum(lambdas)) / (4 * eye[2] * light[2]), rtol=1e-4)


def test_schlicks_approximation_is_near_fresnels_equations_for_glass(pairs):
    cosine, ior = pairs[0][2], 1.5
    beyond = np.sqrt(1 - (1 - cosine**2) / ior**2)
    s, p = (cosine - ior * beyond) / (cosine + ior * beyond), (ior * cosine - beyond) / (ior * cosine + beyond)
    assert_allclose(lobes(*pairs)[2], 0.04 + 0.96 * (1 - cosine) ** 5, atol=1e-6)
    assert_allclose(lobes(*pairs)[2], (s * s + p * p) / 2, atol=0.04)
