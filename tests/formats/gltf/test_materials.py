import math

import numpy as np
import pytest
from formats.gltf.documents import PIXELS, UVS, data_uri, image_bytes

from softcg.errors import FormatError, SoftcgWarning
from softcg.scene.material import Material

SRGB_OF_LINEAR_HALF = 0.735357


def material_of(doc, **fields):
    doc.show(material=doc.add("materials", **fields), TEXCOORD_0=UVS)
    return doc.load().nodes[-1].material


def texture_of(doc, texture, alpha_mode="BLEND", **info):
    doc.show(material=doc.textured_material(texture, alpha_mode, **info), TEXCOORD_0=UVS)
    return doc.load().nodes[-1].material.texture


def test_primitive_without_a_material_gets_the_plain_one(doc):
    doc.show()
    assert vars(doc.load()[1].material) == vars(Material())


def test_empty_material_is_white_and_single_sided(doc):
    material = material_of(doc)
    assert (material.color, material.double_sided, material.unlit) == ((1, 1, 1, 1), False, False)


def test_name_and_sides(doc):
    material = material_of(doc, name="leaf", doubleSided=True)
    assert (material.name, material.double_sided) == ("leaf", True)


@pytest.mark.parametrize(("mode", "alpha"), [(None, 1), ("OPAQUE", 1), ("MASK", 0.5), ("BLEND", 0.5)])
def test_base_colour_is_linear(doc, mode, alpha):
    material = material_of(doc, pbrMetallicRoughness={"baseColorFactor": [0.5, 0, 1.01, 0.5]}, alphaMode=mode)
    assert material.color == pytest.approx((SRGB_OF_LINEAR_HALF, 0, 1, alpha))


def test_emissive_factor_counts_only_without_its_texture(doc):
    glow = {"emissiveFactor": [0.5, 0, 0]}
    assert material_of(doc, **glow).emissive[:3] == pytest.approx((SRGB_OF_LINEAR_HALF, 0, 0))
    assert material_of(doc, **glow, emissiveTexture={"index": doc.texture()}).emissive[:3] == (0, 0, 0)


def test_unlit_shows_the_base_colour_alone(doc):
    material = material_of(doc, emissiveFactor=[1, 0, 0], extensions={"KHR_materials_unlit": {}})
    assert (material.unlit, material.emissive[:3]) == (True, (0, 0, 0))


def test_specular_glossiness_wins_over_its_fallback(doc):
    glossy = {"diffuseFactor": [0, 0.5, 0, 1], "diffuseTexture": {"index": doc.texture()}}
    material = material_of(
        doc,
        pbrMetallicRoughness={"baseColorFactor": [1, 0, 0, 1]},
        extensions={"KHR_materials_pbrSpecularGlossiness": glossy},
    )
    assert material.color == pytest.approx((0, SRGB_OF_LINEAR_HALF, 0, 1))
    np.testing.assert_array_equal(material.texture.image[0], PIXELS[0])


def test_highlight_follows_metallic_and_roughness(doc):
    def red(metallic, roughness):
        pbr = {"baseColorFactor": [1, 0, 0, 1], "metallicFactor": metallic, "roughnessFactor": roughness}
        return material_of(doc, pbrMetallicRoughness=pbr)

    polished, satin, matt, metal = red(0, 0), red(0, 0.6), red(0, 1), red(1, 0.6)
    assert polished.shininess > satin.shininess > matt.shininess
    assert polished.specular[0] > satin.specular[0] > matt.specular[0] == 0
    assert satin.specular[0] == satin.specular[1]
    assert metal.specular[0] > satin.specular[0] > metal.specular[1] == 0


def test_image_sources(doc):
    (doc.folder / "façade 1.png").write_bytes(image_bytes())
    for image in [None, {"uri": data_uri(image_bytes())}, {"uri": "fa%C3%A7ade%201.png"}]:
        np.testing.assert_array_equal(texture_of(doc, doc.texture(image)).image, PIXELS)


def test_webp_wins_over_its_fallback(doc):
    webp = doc.add("images", bufferView=doc.view(image_bytes(PIXELS[:1], "WEBP")))
    texture = doc.texture(extensions={"EXT_texture_webp": {"source": webp}})
    np.testing.assert_array_equal(texture_of(doc, texture).image, PIXELS[:1])


def test_opaque_material_ignores_the_images_alpha(doc):
    texture = doc.texture()
    assert texture_of(doc, texture, "OPAQUE").image[1, 1].tolist() == [255, 255, 0, 255]
    assert texture_of(doc, texture, "BLEND").image[1, 1].tolist() == [255, 255, 0, 0]


def test_images_are_decoded_once_and_only_if_used(doc):
    doc.textured_material(doc.texture({"uri": "unused.png"}))
    for wrap in (10497, 33071):
        texture = doc.texture({"uri": data_uri(image_bytes())}, sampler=doc.add("samplers", wrapS=wrap))
        doc.show(material=doc.textured_material(texture), TEXCOORD_0=UVS)
    first, second = (node.material.texture for node in doc.load())
    assert first.image is second.image
    assert first.wrap != second.wrap


@pytest.mark.parametrize(
    ("sampler", "expected"),
    [
        ({}, (("repeat", "repeat"), "trilinear", "bilinear")),
        ({"wrapS": 33071, "wrapT": 33648}, (("clamp", "mirror"), "trilinear", "bilinear")),
        ({"minFilter": 9728}, (("repeat", "repeat"), "nearest", "bilinear")),
        ({"minFilter": 9729}, (("repeat", "repeat"), "bilinear", "bilinear")),
        ({"minFilter": 9984, "magFilter": 9728}, (("repeat", "repeat"), "trilinear", "nearest")),
    ],
)
def test_samplers(doc, sampler, expected):
    texture = texture_of(doc, doc.texture(sampler=doc.add("samplers", **sampler)))
    assert (texture.wrap, texture.filter, texture.magnify) == expected


def test_texture_transform_scales_then_turns_then_moves(doc):
    transform = {"offset": [10, 20], "rotation": math.pi / 2, "scale": [2, 3]}
    texture = texture_of(doc, doc.texture(), extensions={"KHR_texture_transform": transform})
    assert texture.transform.tolist() == [[0, 3, 10], [-2, 0, 20]]


@pytest.mark.parametrize("info", [{"texCoord": 1}, {"extensions": {"KHR_texture_transform": {"texCoord": 1}}}])
def test_texture_chooses_its_coordinates(doc, info):
    doc.show(material=doc.textured_material(doc.texture(), **info), TEXCOORD_0=UVS[::-1], TEXCOORD_1=UVS)
    assert doc.load()[1].mesh.uvs.tolist() == UVS


def test_texture_is_left_off_only_the_primitive_without_coordinates(doc):
    material = doc.textured_material(doc.texture())
    doc.show(material=material)
    doc.show(material=material, TEXCOORD_0=UVS)
    with pytest.warns(SoftcgWarning, match=r"meshes\[0\]\.primitives\[0\] has no TEXCOORD_0"):
        bare, mapped = doc.load()
    assert bare.material.texture is None
    assert mapped.material.texture is not None


@pytest.mark.parametrize(
    ("uri", "named"),
    [
        ("absent.png", r"absent\.png"),
        ("cut.png", r"cut\.png"),
        ("https://example.invalid/a.png", r"a\.png', and softcg never downloads"),
        (data_uri(b"not an image"), r"images\[0\]: not an image"),
        ("data:;base64,*", r"images\[0\] has a data URI"),
    ],
)
def test_image_that_cannot_be_had_is_one_warning(doc, uri, named):
    (doc.folder / "cut.png").write_bytes(image_bytes()[:45])
    texture = doc.texture({"uri": uri})
    doc.show(material=doc.textured_material(texture), TEXCOORD_0=UVS)
    with pytest.warns(SoftcgWarning, match=named) as warnings:
        assert texture_of(doc, texture) is None
    assert len(warnings) == 1


def test_texture_without_a_source_is_a_warning(doc):
    with pytest.warns(SoftcgWarning, match=r"textures\[0\] has no image"):
        assert texture_of(doc, doc.add("textures")) is None


@pytest.mark.parametrize(
    ("image", "problem"),
    [({"uri": 5}, r"images\[0\]\.uri must be text"), ({"bufferView": 99}, r"images\[0\]\.bufferView refers")],
)
def test_malformed_image_entry_is_an_error(doc, image, problem):
    with pytest.raises(FormatError, match=problem):
        texture_of(doc, doc.texture(image))
