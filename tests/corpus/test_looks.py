"""Colours and shapes that a model's official picture, or its author's description, shows."""

import numpy as np
import pytest
from corpus.views import Front, is_green, likeness, official, sample

import softcg as cg


@pytest.mark.parametrize(
    ("folder", "pictures"),
    [("Texture_Sampler", range(5)), ("Buffer_Interleaved", [0] * 5), ("Mesh_PrimitiveVertexColor", [0] * 6)],
)
def test_generated_models_resemble_their_official_pictures(corpus, folder, pictures):
    camera = cg.Camera.look_at((0, 0, 1.3), (0, 0, 0), fov_y=np.degrees(0.8))
    for number, picture in enumerate(pictures):
        ours = cg.render(sample(corpus, f"{folder}_{number:02}"), camera, 64).color[5:-5, 5:-5, :3]
        theirs = official(corpus / "gltf" / folder / f"Figures/SampleImages/{folder}_{picture:02}.png", 64)
        assert likeness(ours, theirs[5:-5, 5:-5]) > 0.82, number  # a wrong wrap mode gives 0.75 at most


def test_texture_coordinates_put_each_colour_and_its_black_corner_in_place(corpus):
    view = Front(sample(corpus, "TextureCoordinateTest"), 100)
    for (x, y), lit in {(-1, 1): (1, 1, 0), (1, 1): (1, 0, 0), (-1, -1): (0, 0, 1), (1, -1): (0, 1, 0)}.items():
        assert tuple(view.at(0.4 * x, 0.4 * y) > 140) == lit
        outer, inner = (view.tile(reach * x, reach * y, 0.2).max(axis=2) < 60 for reach in (1.08, 0.45))
        assert outer.mean() > 0.1
        assert not inner.any()


def test_a_texture_gives_what_factors_give_whatever_its_gamma_or_profile(corpus):
    view = Front(sample(corpus, "TextureEncodingTest"), 12)
    for y in (2, -1, -4):
        factors, *textures = (view.tile(x, y, 1) for x in (-2.75, 0.25, 3.25, 6.25))
        assert factors[..., 1].mean() > 60
        assert np.abs(np.array(textures) - factors).max() <= 2


def test_texels_are_mixed_in_linear_light(corpus):
    view = Front(sample(corpus, "TextureLinearInterpolationTest"), 12)
    assert is_green(view.at(-1.5, -1))
    assert view.at(1.5, -1) == pytest.approx(view.at(-1.5, -1), abs=2)


def test_unlit_objects_have_one_colour_each(corpus):
    color = cg.render(sample(corpus, "UnlitTest"), size=64, samples=1).color
    found = np.unique(color[color[..., 3] > 0, :3], axis=0)
    np.testing.assert_allclose(found, [[0, 128.5, 255], [255, 128.5, 0]], atol=0.5)


def test_each_doubling_of_emissive_strength_is_brighter(corpus):
    view = Front(sample(corpus, "EmissiveStrengthTest"), 8)
    assert (np.diff([view.at(x, 0).sum() for x in (-6, -3, 0, 3, 6)]) > 20).all()


def test_the_second_uv_set_puts_a_glowing_logo_in_the_middle_of_a_face(corpus):
    face = Front(sample(corpus, "MultiUVTest"), 50, behind=True).tile(0, 0, 2)
    rows, columns = np.nonzero(is_green(face))
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == pytest.approx((31, 68, 16, 80), abs=4)


def test_smooth_metal_mirrors_the_studio_and_rough_plastic_does_not(corpus):
    scene = sample(corpus, "MetalRoughSpheresNoTextures")
    frame = cg.render(scene, cg.Camera.fit(scene, 300, 0, 0, orthographic=True), 300, outputs=("color", "instance"))

    def contrast(metallic, roughness):
        ids = [n.id for n in scene if n.mesh and (n.material.metallic, n.material.roughness) == (metallic, roughness)]
        return np.ptp(np.percentile(frame.color[np.isin(frame.instance, ids), 1], (10, 90)))

    assert contrast(1, 0) > 1.3 * contrast(0, 1)


def test_the_chairs_variants_are_orange_and_teal(corpus):
    path = corpus / "gltf/SheenChair/glTF/SheenChair.gltf"
    for variant, lit in {"Mango Velvet": (1, 0, 0), "Peacock Velvet": (0, 1, 1)}.items():
        scene = cg.load(path, variant=variant)
        frame = cg.render(scene, size=64, outputs=("color", "instance"))
        fabric = frame.color[frame.instance == scene["SheenChair_fabric"].id, :3].mean(axis=0)
        assert tuple(fabric > 0.6 * fabric.max()) == lit


def test_a_capsule_whose_tr_is_1_is_opaque_and_textured(corpus):
    color = cg.render(cg.load(corpus / "mesh/obj/capsule.obj"), size=128, samples=1).color
    assert set(np.unique(color[..., 3])) == {0, 255}
    assert (np.ptp(color[..., :3], axis=2) > 60).mean() > 0.01


def test_the_quadruped_has_a_red_body_above_dark_legs(corpus):
    color = cg.render(cg.load(corpus / "urdf/anymal_c/urdf/anymal.urdf"), size=96).color.astype(int)
    solid = color[..., 3] == 255
    red, dark = solid & (color[..., 0] > color[..., 1] + 80), solid & (color[..., :3].max(axis=2) < 80)
    assert min(red.sum(), dark.sum()) > 0.15 * solid.sum()
    assert np.nonzero(red)[0].mean() < np.nonzero(dark)[0].mean() - 5
