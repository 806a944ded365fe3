"""Image-based light against a path tracer's."""

import itertools

import numpy as np
import pytest
from closed_forms import to_linear, to_srgb
from shapes import sphere

import softcg as cg

pytestmark = pytest.mark.slow

ROUGHNESSES = (0.1, 0.3, 0.5, 0.7, 0.9)
COLORS = {1: (0.9, 0.6, 0.3), 0: (0.1, 0.3, 0.6)}  # linear; of the metal and of the plastic
SIDE = 32


def traced(panorama, metallic, roughness):
    """One ball of the grid. Each is traced alone, because the z-buffer does not mirror one in another."""
    mitsuba = pytest.importorskip("mitsuba")
    mitsuba.set_variant("scalar_rgb")
    pose = mitsuba.ScalarTransform4f
    color = {"type": "rgb", "value": COLORS[metallic]}
    bsdf = {"type": "principled", "base_color": color, "metallic": metallic, "roughness": roughness}
    # Mitsuba has the middle of a panorama towards +Z.
    sky = {"type": "envmap", "filename": str(panorama), "to_world": pose().rotate((0, 1, 0), 180)}
    scene = {
        "type": "scene",
        "integrator": {"type": "direct", "hide_emitters": True},
        "sensor": {
            "type": "orthographic",
            "to_world": pose().look_at((0, 0, 4), (0, 0, 0), (0, 1, 0)),
            "film": {"type": "hdrfilm", "width": SIDE, "height": SIDE, "rfilter": {"type": "box"}},
        },
        "sky": sky if panorama else {"type": "constant"},
        "ball": {"type": "sphere", "bsdf": bsdf},
    }
    return np.array(mitsuba.render(mitsuba.load_dict(scene), spp=1024))


def drawn(environment, metallic, roughness):
    scene = cg.Scene()
    scene.environment = environment
    scene.add(sphere(48), cg.Material(to_srgb(np.array(COLORS[metallic])), metallic=metallic, roughness=roughness))
    camera = cg.Camera.look_at((0, 0, 4), (0, 0, 0), ortho_height=2)
    # Several exposures, to get past the range of 8 bits; and large, so that each pixel is a true mean.
    light = np.zeros((4 * SIDE, 4 * SIDE, 3))
    for exposure in (1 / 4096, 1 / 256, 1 / 16, 1):
        color = cg.render(scene, camera, 4 * SIDE, exposure=exposure, tone_mapping=None).color
        light = np.where(color[..., :3] < 255, to_linear(color[..., :3] / 255) / exposure, light)
    return (light * color[..., 3:] / 255).reshape(SIDE, 4, SIDE, 4, 3).mean(axis=(1, 3))


def mean_error(ours, theirs):
    return np.abs(ours - theirs).mean() / theirs.mean()


def test_a_grid_of_metal_and_plastic_balls_is_within_a_tenth_but_for_the_light_that_mitsuba_loses(corpus):
    panorama = corpus / "env" / "studio.hdr"
    environment = cg.Environment(panorama)
    grid = list(itertools.product(COLORS, ROUGHNESSES))
    theirs = np.array([traced(panorama, *ball) for ball in grid])
    ours = np.array([drawn(environment, *ball) for ball in grid])

    # Mitsuba drops what bounces between facets more than once, so its rough metal fails the white furnace test.
    is_rough_metal = np.array([metallic == 1 and roughness > 0.5 for metallic, roughness in grid])
    assert mean_error(ours[~is_rough_metal], theirs[~is_rough_metal]) < 0.10
    assert mean_error(ours, theirs) < 0.14

    # Give that light back, by the ratio of the two in even light.
    even = cg.Environment(np.ones((2, 4, 3)))
    for index in np.flatnonzero(is_rough_metal):
        theirs[index] *= drawn(even, *grid[index]).sum(axis=(0, 1)) / traced(None, *grid[index]).sum(axis=(0, 1))
    assert mean_error(ours, theirs) < 0.10


@pytest.mark.parametrize("bounces", [None, 0], ids=["zbuffer", "paths"])
def test_an_absorbing_ball_of_glass_is_mitsubas(bounces):
    """Against a sky that is brighter above, which the ball turns over."""
    mitsuba = pytest.importorskip("mitsuba")
    mitsuba.set_variant("scalar_rgb")
    sky, passed = np.linspace(2, 0.1, 64, dtype=np.float32)[:, None, None].repeat(128, 1).repeat(3, 2), [0.3, 0.8, 0.6]
    absorbing = {"type": "homogeneous", "albedo": 0.0, "sigma_t": {"type": "rgb", "value": list(-np.log(passed) / 2)}}
    description = {
        "type": "scene",
        "integrator": {"type": "volpath"},
        "sensor": {
            "type": "orthographic",
            "to_world": mitsuba.ScalarTransform4f().look_at((0, 0, 4), (0, 0, 0), (0, 1, 0)),
            "film": {"type": "hdrfilm", "width": 16, "height": 16, "rfilter": {"type": "box"}},
        },
        "sky": {"type": "envmap", "bitmap": mitsuba.Bitmap(sky)},
        "ball": {
            "type": "sphere",
            "bsdf": {"type": "dielectric", "int_ior": 1.5, "ext_ior": 1.0},
            "interior": absorbing,
        },
    }
    theirs = np.array(mitsuba.render(mitsuba.load_dict(description), spp=2048))
    scene = cg.Scene()
    scene.environment = cg.Environment(sky)
    fields = {"attenuation_color": to_srgb(np.array(passed)), "attenuation_distance": 2}
    scene.add(sphere(48), cg.Material("white", roughness=0, transmission=1, **fields))
    options = {} if bounces is None else {"method": "raytrace", "bounces": bounces, "samples": 16}
    camera = cg.Camera.look_at((0, 0, 4), (0, 0, 0), ortho_height=2)
    ours = cg.render(scene, camera, 64, background="environment", outputs="radiance", **options).radiance[..., :3]
    assert mean_error(ours.reshape(16, 4, 16, 4, 3).mean(axis=(1, 3)), theirs) < 0.03
