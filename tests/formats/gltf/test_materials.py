import math

import numpy as np
import pytest
from formats.gltf.documents import PIXELS, UVS, data_uri, image_bytes

import softcg as cg
from softcg.errors import SoftcgWarning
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
    assert vars(doc.load()[1].material) == vars(Material(alpha_mode="opaque"))


def test_empty_material_is_white_and_single_sided(doc):
    material = material_of(doc)
    assert (material.color, material.double_sided, material.unlit) == ((1, 1, 1, 1), False, False)


def test_name_and_sides(doc):
    material = material_of(doc, name="leaf", doubleSided=True)
    assert (material.name, material.double_sided) == ("leaf", True)


@pytest.mark.parametrize(("mode", "expected"), [(None, "opaque"), ("MASK", "mask"), ("BLEND", "blend")])
def test_base_colour_is_linear(doc, mode, expected):
    material = material_of(doc, pbrMetallicRoughness={"baseColorFactor": [0.5, 0, 1.01, 0.5]}, alphaMode=mode)
    assert material.color == pytest.approx((SRGB_OF_LINEAR_HALF, 0, 1, 0.5))
    assert material.alpha_mode == expected


def test_surface_stays_dark_if_its_emissive_texture_is_lost(doc):
    glow = {"emissiveFactor": [0.5, 0, 0]}
    material = material_of(doc, **glow, emissiveTexture={"index": doc.texture()})
    assert material.emissive[:3] == pytest.approx((SRGB_OF_LINEAR_HALF, 0, 0))
    with pytest.warns(SoftcgWarning, match="absent"):
        material = material_of(doc, **glow, emissiveTexture={"index": doc.texture({"uri": "absent.png"})})
    assert material.emissive[:3] == (0, 0, 0)


def test_unlit_shows_the_base_colour_alone(doc):
    material = material_of(doc, emissiveFactor=[1, 0, 0], extensions={"KHR_materials_unlit": {}})
    assert (material.unlit, material.emissive) == (True, None)


def test_specular_glossiness_wins_over_its_fallback(doc):
    glossy = {"diffuseFactor": [0, 0.5, 0, 1], "diffuseTexture": {"index": doc.texture()}}
    material = material_of(
        doc,
        pbrMetallicRoughness={"baseColorFactor": [1, 0, 0, 1]},
        extensions={"KHR_materials_pbrSpecularGlossiness": glossy},
    )
    assert material.color == pytest.approx((0, SRGB_OF_LINEAR_HALF, 0, 1))
    np.testing.assert_array_equal(material.texture.image[0], PIXELS[0])


def test_specular_glossiness_is_a_tinted_mirror_with_its_own_roughness_map(doc):
    glossy = {"specularFactor": [0.1, 0.2, 0.3], "glossinessFactor": 0.8}
    plain = material_of(doc, extensions={"KHR_materials_pbrSpecularGlossiness": glossy})
    assert (plain.metallic, plain.ior, plain.specular_tint) == (0, 0, (0.1, 0.2, 0.3))
    assert plain.roughness == pytest.approx(0.2)
    glossy["specularGlossinessTexture"] = {"index": doc.texture(sampler=doc.add("samplers", wrapS=33071))}
    mapped = material_of(doc, extensions={"KHR_materials_pbrSpecularGlossiness": glossy})
    assert (mapped.roughness, mapped.metallic_roughness_texture.wrap) == (1, ("clamp", "repeat"))
    assert mapped.metallic_roughness_texture.image[..., 1].tolist() == [[51, 51], [51, 255]]
    np.testing.assert_array_equal(mapped.specular_tint_texture.image, PIXELS)


def test_every_factor_and_texture_reaches_its_own_field(doc):
    texture, expected = doc.texture(), {}

    def factor(field):
        expected[field] = len(expected) / 100
        return expected[field]

    def image(field, **more):
        shifted = {"KHR_texture_transform": {"offset": [factor(field), 0]}}
        return {"index": texture, "extensions": shifted, **more}

    extensions = {
        "emissive_strength": {"emissiveStrength": factor("emissive_strength")},
        "ior": {"ior": factor("ior")},
        "specular": {
            "specularFactor": factor("specular_strength"),
            "specularTexture": image("specular_strength_texture"),
            "specularColorFactor": [0, 1, 5],
            "specularColorTexture": image("specular_tint_texture"),
        },
        "clearcoat": {
            "clearcoatFactor": factor("clearcoat"),
            "clearcoatTexture": image("clearcoat_texture"),
            "clearcoatRoughnessFactor": factor("clearcoat_roughness"),
            "clearcoatRoughnessTexture": image("clearcoat_roughness_texture"),
            "clearcoatNormalTexture": image("clearcoat_normal_texture", scale=factor("clearcoat_normal_scale")),
        },
        "sheen": {
            "sheenColorFactor": [0.5, 0, 1],
            "sheenColorTexture": image("sheen_texture"),
            "sheenRoughnessFactor": factor("sheen_roughness"),
            "sheenRoughnessTexture": image("sheen_roughness_texture"),
        },
        "transmission": {
            "transmissionFactor": factor("transmission"),
            "transmissionTexture": image("transmission_texture"),
        },
        "volume": {
            "thicknessFactor": factor("thickness"),
            "thicknessTexture": image("thickness_texture"),
            "attenuationDistance": factor("attenuation_distance"),
            "attenuationColor": [0, 0.5, 1],
        },
        "dispersion": {"dispersion": factor("dispersion")},
        "anisotropy": {
            "anisotropyStrength": factor("anisotropy_strength"),
            "anisotropyRotation": np.pi / 2,
            "anisotropyTexture": image("anisotropy_texture"),
        },
        "iridescence": {
            "iridescenceFactor": factor("iridescence"),
            "iridescenceTexture": image("iridescence_texture"),
            "iridescenceIor": 1.7,
            "iridescenceThicknessMinimum": factor("iridescence_thickness_minimum"),
            "iridescenceThicknessMaximum": factor("iridescence_thickness_maximum"),
            "iridescenceThicknessTexture": image("iridescence_thickness_texture"),
        },
    }
    material = material_of(
        doc,
        pbrMetallicRoughness={
            "baseColorTexture": image("texture"),
            "metallicFactor": factor("metallic"),
            "roughnessFactor": factor("roughness"),
            "metallicRoughnessTexture": image("metallic_roughness_texture"),
        },
        alphaCutoff=factor("alpha_cutoff"),
        normalTexture=image("normal_texture", scale=factor("normal_scale")),
        occlusionTexture=image("occlusion_texture", strength=factor("occlusion_strength")),
        emissiveTexture=image("emissive_texture"),
        extensions={f"KHR_materials_{name}": fields for name, fields in extensions.items()},
    )
    found = {field: getattr(material, field) for field in expected}
    assert {k: v.transform[0, 2] if k.endswith("texture") else v for k, v in found.items()} == expected
    assert (material.specular_tint, material.specular, material.shininess) == ((0, 1, 5), None, None)
    assert material.sheen == pytest.approx((SRGB_OF_LINEAR_HALF, 0, 1, 1))
    assert material.attenuation_color == pytest.approx((0, SRGB_OF_LINEAR_HALF, 1, 1))
    assert (material.anisotropy_rotation, material.iridescence_ior, material.thin_walled) == (90, 1.7, False)


def test_image_sources(doc):
    (doc.folder / "façade 1.png").write_bytes(image_bytes())
    for image in [None, {"uri": data_uri(image_bytes())}, {"uri": "fa%C3%A7ade%201.png"}]:
        np.testing.assert_array_equal(texture_of(doc, doc.texture(image)).image, PIXELS)


def test_webp_wins_over_its_fallback(doc):
    webp = doc.add("images", bufferView=doc.view(image_bytes(PIXELS[:1], "WEBP")))
    texture = doc.texture(extensions={"EXT_texture_webp": {"source": webp}})
    np.testing.assert_array_equal(texture_of(doc, texture).image, PIXELS[:1])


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
    node = doc.load()[1]
    assert (node.material.texture.uv_set, node.mesh.uvs.tolist(), node.mesh.uvs2.tolist()) == (1, UVS[::-1], UVS)


@pytest.mark.parametrize("sets", [(0, 3, 1), (3, 0, 2), (1, 2, 0), (3, 2, 1)])
def test_any_two_sets_of_coordinates_are_kept(doc, sets):
    base, normal, occlusion = ({"index": doc.texture(), "texCoord": each} for each in sets)
    pbr = {"baseColorTexture": base}
    material = doc.add("materials", pbrMetallicRoughness=pbr, normalTexture=normal, occlusionTexture=occlusion)
    doc.show(material=material, **{f"TEXCOORD_{n}": [[n, n]] * 3 for n in range(4)})
    with pytest.warns(SoftcgWarning, match=f"needs TEXCOORD_{sets[2]} as a third set"):
        node = doc.load()[1]
    stored = node.mesh.uvs[0, 0], node.mesh.uvs2[0, 0]
    assert (stored[node.material.texture.uv_set], stored[node.material.normal_texture.uv_set]) == sets[:2]
    assert node.material.occlusion_texture is None


def test_tangents_count_only_beside_normals(doc):
    doc.show(TANGENT=[[1, 0, 0, -1]] * 3, NORMAL=[[0, 0, 1]] * 3)
    doc.show(TANGENT=[[1, 0, 0, -1]] * 3)
    given, ignored = (node.mesh.tangents for node in doc.load())
    assert (given[0].tolist(), ignored) == ([1, 0, 0, -1], None)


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
def test_malformed_image_entry_is_a_warning(doc, image, problem):
    with pytest.warns(SoftcgWarning, match=problem):
        assert texture_of(doc, doc.texture(image)) is None


def test_a_wrong_value_costs_only_itself(doc):
    pbr = {"baseColorFactor": [1, 0, 0, 1], "roughnessFactor": "smooth", "metallicFactor": 0}
    doc.show(material=doc.add("materials", pbrMetallicRoughness=pbr))
    with pytest.warns(SoftcgWarning, match="roughnessFactor must be a finite number"):
        material = doc.load()[1].material
    assert (*material.color, material.roughness, material.metallic) == pytest.approx((1, 0, 0, 1, 1, 0))


def test_a_volume_absorbs_by_beers_law(doc):
    volume = {"thicknessFactor": 2, "attenuationDistance": 3, "attenuationColor": [1, 0.5, 0]}
    extensions = {"KHR_materials_transmission": {"transmissionFactor": 1}, "KHR_materials_volume": volume}
    extensions["KHR_materials_ior"] = {"ior": 1}
    material = doc.add(
        "materials", pbrMetallicRoughness={"metallicFactor": 0, "roughnessFactor": 0}, extensions=extensions
    )
    doc.json["nodes"] = [{"mesh": doc.mesh(doc.primitive(material=material))}]
    doc.json["nodes"][0]["scale"] = [3, 3, 3]
    camera = cg.Camera.look_at((0.6, 0.6, 5), (0.6, 0.6, 0), ortho_height=0.1, size=1)
    frame = cg.render(doc.load(), camera, background="white", outputs="radiance")
    assert frame.radiance[0, 0] == pytest.approx((1, 0.25, 0, 1), abs=0.003)


def test_empty_extensions_have_the_defaults_and_wild_values_are_clamped(doc):
    names = [f"KHR_materials_{name}" for name in ("volume", "dispersion", "anisotropy", "iridescence")]
    plain = vars(material_of(doc))
    assert vars(material_of(doc, extensions={name: {} for name in names})) | {"thin_walled": False} == plain
    wild = (
        {"thicknessFactor": -1, "attenuationDistance": 0},
        {"dispersion": 1e30},
        {"anisotropyStrength": 7, "anisotropyRotation": 1e30},
        {"iridescenceIor": 0, "iridescenceThicknessMaximum": -5},
    )
    material = material_of(doc, extensions=dict(zip(names, wild, strict=True)))
    assert (material.thin_walled, material.attenuation_distance, material.dispersion) == (True, None, 1e15)
    assert (material.anisotropy_strength, material.iridescence_ior, material.iridescence_thickness_maximum) == (1, 1, 0)
