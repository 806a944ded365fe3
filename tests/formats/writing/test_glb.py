import json
import math
import struct

import numpy as np
import pytest

import softcg as cg
from softcg.scene.texture import Texture


def document_of(path):
    data = path.read_bytes()
    magic, version, length, json_length = struct.unpack_from("<4sIII", data)
    assert (magic, version, length, length % 4, json_length % 4) == (b"glTF", 2, len(data), 0, 0)
    return json.loads(data[20 : 20 + json_length])


def test_the_tree_keeps_its_names_and_stores_a_shared_mesh_once(round_trip, tmp_path, drum):
    scene, mesh = cg.Scene.usually("z"), drum()  # which is kept, and turns nothing
    arm = scene.add(name="arm\n❤", transform=cg.rotation_y(30))
    scene.add(mesh, cg.Material("red"), cg.translation(2, 0, 0), "left", arm)
    scene.add(mesh, cg.Material("teal"), cg.scaling(-1, 1, 1), "right", arm)

    loaded = round_trip(scene, ".glb")

    assert [child.name for child in loaded["arm\n❤"].children] == ["left", "right"]
    assert (len(loaded), loaded.up) == (3, "z")
    assert loaded["left"].mesh is loaded["right"].mesh
    assert len(document_of(tmp_path / "model.glb")["accessors"]) == 4


def test_every_field_of_a_material_comes_back(tmp_path, drum, noise):
    fields = {
        "color": (0.2, 0.4, 0.6, 0.8),
        "double_sided": False,
        "name": "all",
        "alpha_mode": "mask",
        "emissive": (0.1, 0.2, 0.3),
        "sheen": (0.3, 0.2, 0.1),
        "specular": (0.5, 0.6, 0.7),
        "unlit": False,
        "thin_walled": False,
        "attenuation_color": (0.9, 0.5, 0.1),
        "iridescence_ior": 1.6,
        "specular_tint": (2, 1, 0.5),
        "ior": 1.8,
        "emissive_strength": 5,
        "shininess": 70,
    }
    for index, name in enumerate(each for each in vars(cg.Material()) if each not in fields):
        moved = [(0, -2, index), (3, 0, 0.5)]
        texture = Texture(noise(2, index + 1, 4), ("clamp", "mirror"), "nearest", transform=moved, uv_set=index % 2)
        fields[name] = texture if name.endswith("texture") else 0.3 + index / 100
    scene = cg.Scene()
    before = scene.add(drum(uvs2=noise(34, 2)), cg.Material(**fields)).material

    (node,) = cg.load(cg.save(scene, tmp_path / "a.glb"))

    for name, value in vars(before).items():
        after = getattr(node.material, name)
        if isinstance(value, Texture):
            np.testing.assert_array_equal(after.image, value.image)
            np.testing.assert_allclose(after.transform, value.transform, atol=1e-12)
            assert (after.wrap, after.filter, after.uv_set) == (value.wrap, value.filter, value.uv_set)
        else:
            assert after == pytest.approx(value), name


def test_vertex_arrays_come_back_with_unit_directions(tmp_path, drum, noise):
    tangents = np.tile([(0, 0, 2, -1), (0, 3, 0, 1)], (17, 1))
    mesh = drum(normals=np.tile((5, 0, 0), (34, 1)), uvs2=noise(34, 2), tangents=tangents, colors=noise(34, 4))
    (node,) = cg.load(cg.save(mesh, tmp_path / "a.glb"))
    np.testing.assert_array_equal(node.mesh.normals, np.sign(mesh.normals))
    np.testing.assert_array_equal(node.mesh.tangents, np.sign(tangents))
    for name in ("uvs", "uvs2", "colors", "faces"):
        np.testing.assert_allclose(getattr(node.mesh, name), getattr(mesh, name), atol=1e-5)
    assert node.material.alpha_mode == "blend"


def test_lights_shine_as_before_in_the_units_of_gltf(round_trip, tmp_path, drum):
    scene = cg.Scene()
    scene.add(drum())
    scene.add(cg.DirectionalLight((0, -1, 0), "#ffa040", intensity=0.5))
    bulb = scene.add(
        cg.PointLight((2, 1, 1), intensity=4, attenuation=(0, 0, 2), range=2.5), transform=cg.rotation_y(-20)
    )
    scene.add(cg.SpotLight((0, 0.5, 3), (0, 0, -2), "teal", 9, outer_angle=10), parent=bulb)
    round_trip(scene, ".glb")
    lights = document_of(tmp_path / "model.glb")["extensions"]["KHR_lights_punctual"]["lights"]
    assert [light["intensity"] / math.pi for light in lights] == pytest.approx([0.5, 2, 9])


@pytest.mark.parametrize("lens", [{"fov_y": 50}, {"ortho_height": 3}])
def test_a_camera_sees_the_same(tmp_path, drum, lens):
    scene = cg.Scene()
    node = scene.add(drum(), transform=cg.rotation_x(20))
    scene.add(cg.Camera.look_at((2, 3, 4), (0, 0, 0), **lens), name="eye", parent=node)
    loaded = cg.load(cg.save(scene, tmp_path / "a.glb"))
    before, after = (cg.render(each, "eye", (64, 48), outputs="depth").depth for each in (scene, loaded))
    assert before.any()
    np.testing.assert_allclose(after, before, atol=1e-4)


def test_no_node_has_a_matrix_that_shears_or_flattens(round_trip, tmp_path, drum):
    scene = cg.Scene()
    scene.add(drum(), transform=cg.scaling(1, 3, -1) @ cg.rotation_z(40))
    scene.add(drum(), transform=cg.translation(3, 0, 0) @ cg.scaling(1, 1, 0))
    round_trip(scene, ".glb", shading="unlit")
    assert not any("matrix" in node for node in document_of(tmp_path / "model.glb")["nodes"])


@pytest.mark.parametrize("name", ["NegativeScaleTest", "TextureSettingsTest", "TextureTransformTest", "MultiUVTest"])
def test_real_models_look_the_same(round_trip, corpus, name):
    round_trip(cg.load(min((corpus / "gltf" / name).rglob("*.gl[bt]*"))), ".glb")


def test_a_bumpy_clearcoat_gets_the_tangent_space_that_gltf_demands(tmp_path, drum, noise):
    scene = cg.Scene()
    scene.add(drum(), cg.Material(clearcoat=1, clearcoat_normal_texture=noise(2, 2, 3)))
    (material,) = document_of(cg.save(scene, tmp_path / "a.glb"))["materials"]
    assert material["normalTexture"]["scale"] == 0
