"""`denoise=True`: what it cleans, what it leaves alone, and where it runs."""

import json
import subprocess
import sys

import numpy as np
import pytest
from shapes import cube, front_camera, levels_apart, noise, scene_of, sphere, square, still_life

import softcg as cg
from softcg.cli.program import run
from softcg.images.outputs import OUTPUTS, SHADED

pytest.importorskip("pyoidn")

PATHS = {"method": "raytrace", "bounces": 2, "samples": 8}


def error(one, other):
    return np.sqrt(np.mean((one.astype(float) - other) ** 2))


@pytest.mark.parametrize("name", ["Cornell box", "Tabletop"])
def test_16_denoised_samples_are_closer_to_the_converged_picture_than_256_plain_ones(name):
    """In a band of the benchmark's picture, across the carton and the can. On glass and polished metal they are not."""
    pytest.importorskip("mitsuba")
    import denoising

    subject, top, rows = denoising.scenes()[name], 132, np.arange(6, 48, 12)
    pair = denoising.plain_pair(subject, 512, (top + rows).tolist())
    denoised = denoising.band(subject, 512, top, 48, 16, denoise=True)[rows]
    assert denoising.error_of(denoised, pair) < denoising.own_error(pair)


def test_labels_and_alpha_are_untouched_and_color_is_the_denoised_radiance():
    options = PATHS | {"size": (70, 45), "outputs": tuple(OUTPUTS), "tone_mapping": None, "exposure": 0.5}
    plain, clean = (cg.render(still_life(), denoise=each, **options) for each in (False, True))
    for name in OUTPUTS.keys() - SHADED:
        np.testing.assert_array_equal(plain[name], clean[name])
    np.testing.assert_array_equal(plain.radiance[..., 3], clean.radiance[..., 3])
    assert not clean.radiance[plain.radiance[..., 3] == 0].any()
    assert levels_apart(plain.color, clean.color).max() > 10
    assert levels_apart(clean.color, clean.picture("radiance")).max() <= 1


@pytest.mark.parametrize("background", ["navy", "environment", noise(64, 48)], ids=["colour", "sky", "photo"])
def test_backgrounds_and_unlit_surfaces_keep_their_bytes(background):
    scene = scene_of(sphere(), transform=cg.translation(-1, 0, 0))
    scene.add(square(0.7), cg.Material(texture=noise(32, 32), unlit=True), cg.translation(1, 0, 0))
    plain, clean = (cg.render(scene, front_camera(), background=background, denoise=d, **PATHS) for d in (False, True))
    np.testing.assert_array_equal(plain.color[:, 33:], clean.color[:, 33:])
    assert (plain.color[:, :32] != clean.color[:, :32]).any()


@pytest.mark.parametrize("seen", ["directly", "in a mirror", "through glass", "glowing"])
def test_a_texture_as_fine_as_noise_stays(seen):
    texture = noise(48, 48)
    material = (
        cg.Material("black", emissive=1, emissive_texture=texture)
        if seen == "glowing"
        else cg.Material(texture=texture)
    )
    scene, camera = scene_of(square(2), material), cg.Camera.look_at((0, 0, 3), (0, 0, 0), size=40)
    if seen == "in a mirror":
        scene.add(square(0.2), cg.Material("white", metallic=1, roughness=0), cg.translation(0, 0, 3))
        camera = cg.Camera.look_at((0, 0, 2.8), (0, 0, 3), size=40)
    elif seen == "through glass":
        scene.add(cube(0.2), cg.Material("white", transmission=1, roughness=0), cg.translation(0, 0, 2.6))
    converged, plain, clean = (
        cg.render(scene, camera, **PATHS | each).color[..., :3]
        for each in ({"samples": 128, "seed": 1}, {}, {"denoise": True})
    )
    assert converged.std() > 25
    assert error(clean, converged) < min(error(plain, converged) + 0.1, converged.std() / 6)


@pytest.mark.parametrize("bounces", [None, 1])
def test_the_grounds_shadow_is_cleaned_and_the_page_stays_clear(bounces):
    options = {"size": 64, "method": "raytrace", "bounces": bounces, "ground": True}
    converged, plain, clean = (
        cg.render(sphere(), **options, **each)
        for each in ({"samples": 128, "seed": 1}, {"samples": 8}, {"samples": 8, "denoise": True})
    )
    truth, before, after = (frame.color[..., 3] for frame in (converged, plain, clean))
    is_beside = converged.color[..., :3].max(axis=2) == 0  # the shadow is black, and the ball is not
    shadow = is_beside & (truth > 8)
    assert shadow.sum() > 100
    assert error(after[shadow], truth[shadow]) < 0.7 * error(before[shadow], truth[shadow])
    assert after[truth == 0].mean() < 0.1
    assert (after[truth == 255] == 255).all()


@pytest.mark.parametrize("unlit", [False, True])
def test_an_outline_out_of_focus_is_cleaned(unlit):
    scene = scene_of(sphere(), cg.Material("orange", unlit=unlit))
    options = PATHS | {"aperture": 0.6, "focus_distance": 1.5, "background": "navy"}
    converged, plain, clean = (
        cg.render(scene, front_camera(), **options | each).color
        for each in ({"samples": 256, "seed": 1}, {}, {"denoise": True})
    )
    assert error(clean, converged) < 0.6 * error(plain, converged)


def test_frosted_glass_before_a_background_is_cleaned():
    scene = scene_of(sphere(), cg.Material("white", transmission=1, roughness=0.4))
    scene.add(cube(0.4), cg.Material("red"), cg.translation(0, 0, -1.6))
    converged, plain, clean = (
        cg.render(scene, front_camera(), background="lightblue", **PATHS | each).color
        for each in ({"samples": 128, "seed": 1}, {}, {"denoise": True})
    )
    assert error(clean, converged) < 0.6 * error(plain, converged)


def test_any_threads_and_many_views_give_the_same_bytes():
    options, cameras = PATHS | {"denoise": True, "ground": True, "outputs": "radiance"}, [front_camera((50, 35))] * 2
    alone = cg.render(still_life(), cameras[0], threads=1, **options).radiance
    np.testing.assert_array_equal(cg.render(still_life(), cameras[0], threads=3, **options).radiance, alone)
    np.testing.assert_array_equal(cg.render_views(still_life(), cameras, **options)[1].radiance, alone)
    np.testing.assert_array_equal(cg.render_worlds(still_life(), cameras, **options).radiance[1], alone)


def test_explain_has_the_denoised_colour():
    options = PATHS | {"denoise": True, "regularize": False}
    explained = cg.explain_pixel(sphere(), (32, 24), front_camera(), **options)
    np.testing.assert_array_equal(explained.color, cg.render(sphere(), front_camera(), **options).color[24, 32])


def test_a_batchs_workers_denoise_and_its_settings_say_so(tmp_path):
    cg.save(cube(), tmp_path / "cube.obj")
    line = ["--views=1", "--size=24", "--method=raytrace", "--bounces=1", "--samples=2", "--no-regularize"]
    for name, flags in (("plain", []), ("clean", ["--denoise"])):
        assert not run(["batch", str(tmp_path / "cube.obj"), "-o", str(tmp_path / name), *line, *flags])
    settings = json.loads((tmp_path / "clean/dataset.json").read_text())["settings"]
    assert (settings["denoise"], settings["regularize"]) == (True, False)
    plain, clean = (sorted((tmp_path / name).rglob("*.png"))[-1].read_bytes() for name in ("plain", "clean"))
    assert plain != clean


FORKS = """
import multiprocessing, sys
sys.modules["torch"] = None  # pyoidn would import it, slowly
import softcg as cg

def picture(_):
    return cg.render(cg.modeling.box(), size=40, method="raytrace", bounces=1, samples=2, denoise=True).color.tobytes()

own = picture(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map_async(picture, range(4)).get(60) == [own] * 4
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_child_that_is_forked_after_denoising_gets_the_same_bytes():
    subprocess.run([sys.executable, "-c", FORKS], check=True, timeout=300)


def test_without_the_extra_nothing_is_traced(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyoidn", None)
    monkeypatch.setattr("softcg.settings._checked", {})
    monkeypatch.setattr("softcg.raytrace.driver.draw", None)
    with pytest.raises(cg.MissingExtraError, match=r'\[denoise\] extra.*pip install "pyoidn'):
        cg.render(cube(), method="raytrace", denoise=True)
