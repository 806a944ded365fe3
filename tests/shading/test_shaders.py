"""The registry of shading models, and the keys of their features."""

import importlib
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from shapes import front_camera, noise, scene_of, sphere, square

import softcg as cg
from softcg import settings
from softcg.kernel import cache
from softcg.raster import pipeline
from softcg.raster.shade import shader_loop
from softcg.renderscene.tables import COLOR_MAP, COMMON_MAPS, EVERYTHING, NO_MAPS
from softcg.shading import shaders
from softcg.shading.lights import PBR, PHONG, ShaderKey

TOON = Path(__file__).with_name("toon.py")


@pytest.fixture(scope="module")
def toon():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(TOON.parent)
        yield importlib.import_module("toon").shade_toon
    del sys.modules["toon"]
    del shaders._shaders[shaders._models.pop("toon")]
    settings.SHADINGS.remove("toon")


@pytest.fixture
def uncached(monkeypatch):
    monkeypatch.setattr(pipeline, "_shader_of", pipeline._shader_of.__wrapped__)


@pytest.mark.parametrize("method", ["zbuffer", "raytrace"])
def test_a_model_in_one_file_is_drawn_by_both_engines(toon, method):
    lights = [cg.DirectionalLight((-1, 0, -1), intensity=2, softness=0), cg.AmbientLight(intensity=0.1)]
    scene, options = scene_of(sphere(48), cg.Material("white"), lights=lights), {"method": method, "samples": 1}
    frame = cg.render(scene, front_camera(), shading="toon", outputs=("radiance", "normal", "instance"), **options)
    doubled = (2 * frame.normal @ (1, 0, 1) / np.sqrt(2)).clip(0)
    sure = (frame.instance > 0) & (abs(doubled % 1 - 0.5) > 1e-3)
    assert set(np.rint(doubled[sure])) == {0, 1, 2}
    assert_allclose(frame.radiance[sure, 0], np.rint(doubled[sure]) + 0.1, atol=1e-5)

    scene.add(square(3), transform=cg.translation(4, 0, 4) @ cg.rotation_y(45) @ cg.scaling(0.6))
    shadowed = cg.render(scene, front_camera(), shading="toon", outputs="radiance", shadows=True, **options)
    assert_allclose(shadowed.radiance[sure, 0], 0.1, atol=1e-5)


def test_a_model_replaces_one_of_the_users_and_no_other(toon, monkeypatch):
    for table in ("_models", "_shaders"):
        monkeypatch.setattr(shaders, table, dict(getattr(shaders, table)))
    shaders.register_model("toon", shaders.shade_tint)
    assert shaders._shaders[shaders._models["toon"]] is shaders.shade_tint
    assert settings.SHADINGS.count("toon") == 1
    for name, shader, words in [("pbr", toon, "built-in"), (None, toon, "a name"), ("x", lambda hit: 0, "must take")]:
        with pytest.raises(cg.Error, match=words):
            shaders.register_model(name, shader)


def test_a_batch_refuses_a_model_that_its_workers_lack(toon, tmp_path):
    with pytest.raises(cg.ArgumentError, match="built-in model"):
        cg.render_dataset(lambda index, rng: None, 1, tmp_path, shading="toon")


def test_an_edit_to_a_models_file_gives_its_kernel_another_name(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    names = set()
    for body in ("1", "22"):
        (tmp_path / "edited_model.py").write_text(f"def shade(): return {body}")
        names.add(cache.entry_name(shader_loop(importlib.import_module("edited_model").shade), ""))
        del sys.modules["edited_model"]
    assert len(names) == 2


def test_the_manual_shows_the_model_that_is_tested():
    assert TOON.read_text().partition("\n\n")[2] in (Path(__file__).parents[2] / "docs/shading.md").read_text("utf-8")


def test_the_key_has_the_features_of_the_frame(monkeypatch, uncached):
    keys = []
    monkeypatch.setattr(pipeline, "shader_for", lambda key: keys.append(key) or shaders.shader_for(key))
    scene = scene_of(square(), material := cg.Material("red"))
    for name, value, features in [
        ("roughness", 0.3, NO_MAPS),
        ("texture", noise(2, 2), COLOR_MAP),
        ("normal_texture", noise(2, 2), COMMON_MAPS),
        ("clearcoat", 1, EVERYTHING),
    ]:
        setattr(material, name, value)
        cg.render(scene, size=8)
        assert keys[-1] == ShaderKey(PBR, features, shadows=False)
    cg.render(square(), size=8, shading="phong", shadows=True)
    assert keys[-1] == ShaderKey(PHONG, NO_MAPS, shadows=True)


@pytest.mark.parametrize("key", shaders.VARIANTS, ids=str)
def test_a_variant_gives_the_bytes_of_the_general_shader(monkeypatch, uncached, key):
    maps = {"texture": noise(37, 21)} if key.features > NO_MAPS else {}
    if key.features == COMMON_MAPS:
        names = ("normal_texture", "metallic_roughness_texture", "emissive_texture", "occlusion_texture")
        maps |= {name: noise(8, 8, seed) for seed, name in enumerate(names)}
    scene = scene_of(cg.modeling.sphere(0.6, 48), cg.Material(**maps, metallic=0.5), lights=[cg.PointLight((1, 2, 3))])
    scene.add(square(), cg.Material((0.2, 0.6, 0.9, 0.7), **maps), cg.translation(0.8, 0, 0.5))
    # The variant hands these to the general shader: a coat, lines, and a floor on which float32 cannot place a point.
    scene.add(cg.modeling.box(0.3), cg.Material(clearcoat=1), cg.translation(-0.7, 0.4, 0.5))
    scene.add(cg.modeling.grid(2))
    scene.add(cg.modeling.plane(1e6), cg.Material(**maps), cg.translation(0, -1, 0))
    options = {"shading": "pbr" if key.model == PBR else "phong", "shadows": key.shadows, "ambient_occlusion": 1.0}
    used = []
    monkeypatch.setattr(pipeline, "variant_for", lambda key: used.append(shaders.variant_for(key)) or used[-1])
    quick = cg.render(scene, front_camera(), 150, outputs=("color", "radiance"), **options)
    assert key in used
    monkeypatch.setattr(pipeline, "variant_for", lambda key: None)
    general = cg.render(scene, front_camera(), 150, outputs=("color", "radiance"), **options)
    assert_array_equal(quick.radiance, general.radiance)
    assert_array_equal(quick.color, general.color)
