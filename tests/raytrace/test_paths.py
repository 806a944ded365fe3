"""Path tracing, against Mitsuba and against scenes with an exact answer."""

import cornell
import numpy as np
import pytest
from closed_forms import to_linear, to_srgb
from shapes import cube, front_camera, scene_of, sphere, square

import softcg as cg

HALF = float(to_srgb(np.array(0.5)))
DARK = cg.AmbientLight(intensity=0)


def mean_light(scene, camera, bounces, samples=256, exposure=0.25):
    frame = cg.render(
        scene, camera, method="raytrace", bounces=bounces, samples=samples, tone_mapping=None, exposure=exposure
    )
    return to_linear(frame.color[..., 1] / 255).mean() / exposure


def test_the_cornell_box_converges_to_mitsubas():
    mitsuba = pytest.importorskip("mitsuba")
    mitsuba.set_variant("scalar_rgb")
    box = cornell.their_box(mitsuba, 32)
    box["sensor"]["sampler"] = {"type": "multijitter"}
    theirs = np.array(mitsuba.render(mitsuba.load_dict(box), spp=2025))
    # Two exposures, to get past the range of 8 bits; and large, so that the rounding averages out.
    dim, bright = (
        cornell.trace(*cornell.our_box(box), 128, samples, exposure=each) for samples, each in ((32, 1 / 20), (128, 1))
    )
    ours = (
        np.where(bright < 255, cornell.linear(bright), cornell.linear(dim) * 20).reshape(32, 4, 32, 4, 3).mean((1, 3))
    )
    errors, off_the_lamp = np.abs(ours - theirs), theirs.max(axis=2) < 1
    assert errors.mean() / theirs.mean() < 0.02
    assert errors[off_the_lamp].mean() / theirs[off_the_lamp].mean() < 0.02


@pytest.mark.parametrize("bounces", [0, 1, 2, 30])
def test_inside_a_glowing_box_light_is_a_geometric_series(bounces):
    scene = scene_of(cube(), cg.Material(HALF, emissive=1, specular_strength=0), lights=[DARK])
    scene.environment = None
    assert mean_light(scene, front_camera((16, 16), 0.5), bounces) == pytest.approx(2 - 0.5 ** (bounces + 1), rel=0.01)


@pytest.mark.parametrize(
    "material",
    [
        {},
        {"roughness": 0.1},
        {"metallic": 1, "roughness": 0},
        {"metallic": 1, "roughness": 0.8},
        {"clearcoat": 1},
        {"sheen": 1, "sheen_roughness": 0.5},
        {"transmission": 1, "roughness": 0.1},
        {"transmission": 1, "thin_walled": True},
    ],
    ids=str,
)
def test_white_things_vanish_in_a_white_furnace(material):
    scene = scene_of(sphere(24), cg.Material("white", **material), lights=[DARK])
    scene.add(sphere(24), cg.Material("white"), cg.translation(0, 2.1, 0))
    scene.add(cube(), cg.Material("white"), cg.translation(0, 0, -2.2))
    scene.environment = np.ones((2, 4, 3))
    frame = cg.render(
        scene,
        front_camera((16, 16), ortho_height=1.3),
        method="raytrace",
        bounces=40,
        samples=256,
        tone_mapping=None,
        exposure=0.25,
        background="environment",
    )
    assert to_linear(frame.color[..., 1] / 255).mean() * 4 == pytest.approx(1, abs=0.025)


@pytest.mark.parametrize("material", [{"metallic": 1, "roughness": 0}, {"specular_strength": 0}], ids=str)
def test_the_steep_bumps_of_a_normal_map_lose_no_light(material):
    leaning = np.array([[[np.sin(1.0), 0, np.cos(1.0)]]]) / 2 + 0.5
    bumpy = cg.Material("white", normal_texture=leaning, **material)
    scene = scene_of(square(9), bumpy, lights=[cg.AmbientLight(intensity=1)])
    scene.environment = None
    assert mean_light(scene, front_camera((8, 8), ortho_height=1), 0) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(
    "material",
    [
        {"clearcoat": 1},
        {"sheen": 1.0, "sheen_roughness": 0.4},
        {"transmission": 1, "roughness": 0, "thin_walled": True},
    ],
)
def test_bumps_that_face_away_from_the_eye_keep_the_light(material):
    leaning = np.array([[[np.sin(1.0), 0, np.cos(1.0)]]]) / 2 + 0.5
    bumpy = cg.Material("white", normal_texture=leaning, clearcoat_normal_texture=leaning, **material)
    scene = scene_of(square(9), bumpy, cg.rotation_y(60), [cg.AmbientLight(intensity=1)])
    scene.environment = None
    assert mean_light(scene, front_camera((8, 8), ortho_height=1), 0) == pytest.approx(1, abs=0.04)


def test_the_studio_lights_an_open_floor_with_little_noise():
    scene = scene_of(square(9), cg.Material(HALF), cg.rotation_x(-90), lights=[DARK])
    above = cg.Camera.look_at((0, 1, 0), (0, 0, 0), up="z", ortho_height=1, size=32)
    assert cg.render(scene, above, method="raytrace", bounces=0).color[..., 1].std() < 4.2


def test_a_small_sun_in_a_panorama_is_found_with_few_samples():
    sky = np.zeros((64, 128, 3))
    sky[20:22, 70:72] = 400
    scene = scene_of(square(), cg.Material("white", specular_strength=0), cg.rotation_x(-90))
    scene.environment = sky
    above = cg.Camera.look_at((0, 1, 0), (0, 0, 0), up="z", ortho_height=1, size=16)
    edges = np.sin(np.array([20, 22]) / 64 * np.pi) ** 2
    exact = 400 * (edges[1] - edges[0]) * 2 / 128
    assert mean_light(scene, above, 0, samples=16) == pytest.approx(exact, rel=0.02)
    assert cg.render(scene, above, method="raytrace", bounces=0, samples=16).color[..., 1].std() < 4


@pytest.mark.parametrize(
    ("material", "turn", "share"),
    [
        ({}, 0, 1),
        ({"double_sided": False}, 0, 0),
        ({"double_sided": False}, 180, 1),
        ({"emissive_texture": cg.Texture(np.array([[0.0, 1.0]]), filter="nearest")}, 0, 0.5),
        ({"color": (0, 0, 0, 0.25)}, 0, 0.25),
    ],
)
def test_a_glowing_panel_lights_a_floor_by_its_form_factor(material, turn, share):
    scene = scene_of(square(9), cg.Material("white", specular_strength=0), lights=[DARK])
    panel = cg.Material(**{"color": "black", "emissive": 1, "specular_strength": 0, **material})
    scene.add(square(), panel, cg.translation(0, 0, 1) @ cg.rotation_x(turn))
    scene.environment = None
    form_factor = 4 / np.pi * np.sqrt(0.5) * np.arctan(np.sqrt(0.5))
    seen = mean_light(scene, front_camera((8, 8), 0.5, ortho_height=0.01), 0, exposure=1)
    assert seen == pytest.approx(form_factor * share, abs=0.006)


def test_lamps_light_a_convex_thing_as_they_do_in_the_z_buffer():
    lamps = [
        cg.DirectionalLight((-1, -1, -1), softness=0),
        cg.SpotLight((-2, 0, 3), (2, 0, -3), "orange", 6, softness=0),
    ]
    scene = scene_of(sphere(32), cg.Material(clearcoat=0.5, clearcoat_roughness=0.4), lights=lamps)
    scene.environment = None
    drawn, traced = cg.render(scene, size=48, samples=16), cg.render(scene, size=48, method="raytrace", bounces=2)
    solid = drawn.color[..., 3] == 255
    assert np.abs(drawn.color.astype(int) - traced.color)[solid].mean() < 1


def test_unregularized_glints_light_a_ceiling_as_in_mitsuba():
    """A spot shines on a metal floor, whose reflection is all the light that the ceiling gets."""
    mitsuba = pytest.importorskip("mitsuba")
    mitsuba.set_variant("scalar_rgb")
    floor, ceiling = cg.scaling(2), cg.translation(0, 0, 2) @ cg.rotation_x(180)
    lamp, eye, roughness = (0, 0, 1.9), (0, 0, 1), 0.3
    scene = cg.Scene()
    scene.environment = None
    scene.add(cg.SpotLight(lamp, (0, 0, -1), inner_angle=20, outer_angle=20.01, softness=0))
    scene.add(square(), cg.Material("white", metallic=1, roughness=roughness), floor)
    scene.add(square(), cg.Material(HALF, specular_strength=0), ceiling)
    camera = cg.Camera.look_at(eye, (0, 0, 2), fov_y=60)
    options = {"method": "raytrace", "bounces": 1, "samples": 1024, "outputs": "radiance"}
    exact, blurred = (
        cg.render(scene, camera, 8, regularize=each, **options).radiance[..., 1].mean() for each in (False, True)
    )

    place = mitsuba.ScalarTransform4f
    metal = {"type": "roughconductor", "distribution": "ggx", "alpha": roughness**2}
    film = {"type": "hdrfilm", "width": 8, "height": 8, "rfilter": {"type": "box"}}
    theirs = {
        "type": "scene",
        "integrator": {"type": "path", "max_depth": 3},
        "sensor": {
            "type": "perspective",
            "fov": 60,
            "to_world": place().look_at(eye, (0, 0, 2), (0, 1, 0)),
            "film": film,
        },
        "lamp": {
            "type": "spot",
            "intensity": np.pi,
            "beam_width": 20,
            "cutoff_angle": 20.01,
            "to_world": place().look_at(lamp, (0, 0, 0), (0, 1, 0)),
        },
        "floor": {"type": "rectangle", "to_world": place(floor.tolist()), "bsdf": metal},
        "ceiling": {"type": "rectangle", "to_world": place(ceiling.tolist())},
    }
    expected = np.mean(mitsuba.render(mitsuba.load_dict(theirs), spp=8192).numpy()[..., 1])
    assert exact == pytest.approx(expected, rel=0.03)
    assert blurred < 0.8 * expected
