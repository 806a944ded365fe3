"""Cameras, lights, scenes and variants."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import softcg as cg


def test_cameras_keep_the_files_order_and_lenses(doc):
    doc.show()
    doc.add("cameras", type="perspective", name="wide", perspective={"yfov": math.pi / 2, "znear": 1, "aspectRatio": 2})
    doc.add("cameras", type="orthographic", orthographic={"xmag": 1, "ymag": 4, "znear": 0, "zfar": 9})
    doc.add("nodes", camera=1, name="plan", translation=[0, 0, 3])
    doc.add("nodes", camera=0, name="tripod", translation=[0, 0, 2], scale=[5, 5, 5])
    cameras = doc.load().cameras
    assert cameras.names == ("wide", "plan")
    assert [(each.size, each.near, each.far) for each in cameras] == [((800, 400), 1, None), ((200, 800), None, 9)]
    assert_allclose(cameras["tripod"].project((4, 2, 0)), (799.5, -0.5, 2))  # the top right corner
    assert_allclose(cameras["plan"].project((1, 4, 0)), (199.5, -0.5, 3))


def test_impossible_camera_is_a_warning(doc):
    doc.show()
    doc.add("nodes", camera=doc.add("cameras", type="perspective", perspective={"yfov": 45, "znear": 1}))
    with pytest.warns(cg.SoftcgWarning, match=r"cameras\[0\] cannot be used: fov_y"):
        assert not len(doc.load().cameras)


def lit(doc, light, **node):
    doc.json["extensions"] = {"KHR_lights_punctual": {"lights": [light]}}
    doc.show()
    doc.add("nodes", extensions={"KHR_lights_punctual": {"light": 0}}, **node)
    return next((each for each in doc.load() if each.light), None)


def test_directional_light_is_linear_and_in_lux(doc):
    light = lit(doc, {"type": "directional", "color": [0.5, 0, 1], "intensity": 2 * math.pi}).light
    assert (type(light), light.direction, light.intensity) == (cg.DirectionalLight, (0, 0, -1), 2)
    assert light.color == pytest.approx((0.735357, 0, 1, 1))


def test_spot_light_has_the_specifications_defaults(doc):
    light = lit(doc, {"type": "spot", "spot": {}}).light
    assert (light.cone(), light.intensity) == ((0, 45), 1 / math.pi)


@pytest.mark.parametrize("kind", ["point", "spot"])
@pytest.mark.parametrize("reach", [None, 3])
def test_range(doc, kind, reach):
    assert lit(doc, {"type": kind, "range": reach}).light.range == reach


def test_light_beside_a_mesh_is_its_child(doc):
    node = lit(doc, {"type": "point"}, mesh=0, translation=[1, 2, 3])
    assert (type(node.light), bool(node.parent.mesh)) == (cg.PointLight, True)
    assert_allclose(node.world_from_model, cg.translation(1, 2, 3))


def test_faulty_light_names_its_place(doc):
    with pytest.warns(cg.SoftcgWarning, match=r"KHR_lights_punctual\.lights\[0\] cannot be used: intensity"):
        assert lit(doc, {"type": "point", "intensity": -1}) is None


def test_a_hidden_node_hides_its_children_and_lights_but_not_its_camera(doc):
    lit(doc, {"type": "point", "intensity": 50}, translation=[0, 0, 1])
    camera = doc.add("cameras", type="perspective", perspective={"yfov": 1, "znear": 0.1})
    hidden = {"KHR_node_visibility": {"visible": False}}
    doc.add("nodes", children=[1, doc.show()], camera=camera, translation=[0, 0, 3], extensions=hidden)
    scene, bare = doc.load(), cg.Scene()
    bare.add(scene[1].mesh, scene[1].material)
    assert len(scene.triangles()) == 1
    pictures = (cg.render(each, scene.cameras[0], size=16).color for each in (scene, bare))
    np.testing.assert_array_equal(*pictures)


def test_scene_by_name_or_index(doc):
    for name in ("day", "night"):
        doc.add("scenes", name=name, nodes=[doc.add("nodes", mesh=doc.mesh(), name=name)])
    doc.json["scene"] = 1
    assert [doc.load(scene=key)[1].name for key in (None, 0, "day", np.int64(1))] == ["night", "day", "day", "night"]
    with pytest.raises(cg.NotFoundError, match=r"model\.glb: there is no scene 2: the scenes are 0 'day', 1 'night'"):
        doc.load(scene=2)
    with pytest.raises(cg.ArgumentTypeError, match="scene must be a name or an index"):
        doc.load(scene=0.5)


def test_variant_replaces_only_the_materials_that_it_maps(doc):
    doc.json["extensions"] = {"KHR_materials_variants": {"variants": [{"name": "beach"}, {"name": "street"}]}}
    mappings = {"mappings": [{"material": doc.add("materials", name="asphalt"), "variants": [1]}]}
    doc.show(material=doc.add("materials", name="plain"), extensions={"KHR_materials_variants": mappings})
    assert doc.load().variants == ("beach", "street")
    assert [doc.load(variant=key)[1].material.name for key in (None, "beach", "street")] == [
        "plain",
        "plain",
        "asphalt",
    ]
    with pytest.raises(cg.NotFoundError, match="Did you mean 'street'"):
        doc.load(variant="streat")


def test_other_formats_have_no_scenes_to_choose(tmp_path):
    (tmp_path / "dot.obj").write_text("v 0 0 0\n")
    with pytest.raises(cg.ArgumentError, match="scene is only for glTF"):
        cg.load(tmp_path / "dot.obj", scene=0)


@pytest.mark.parametrize("watts", [0.01, 5, 6, 1000])
@pytest.mark.parametrize(("version", "lumens"), [("v4.2.57", 683), ("v3.4.50", 683), ("v3.3.27", None), ("v1.8", None)])
@pytest.mark.parametrize(("kind", "solid_angle"), [("point", 4 * math.pi), ("spot", 4 * math.pi), ("directional", 1)])
def test_blenders_lamps_are_as_bright_as_they_were_there(doc, watts, version, lumens, kind, solid_angle):
    doc.json["asset"]["generator"] = f"Khronos glTF Blender I/O {version}"
    light = lit(doc, {"type": kind, "intensity": watts * lumens / solid_angle if lumens else watts}).light
    assert light.intensity == pytest.approx(watts / solid_angle / math.pi)


@pytest.mark.parametrize("intensity", [0.01, 95, 96, 20_000])
@pytest.mark.parametrize("kind", [cg.DirectionalLight, cg.PointLight, cg.SpotLight])
def test_our_own_lamps_come_back(tmp_path, kind, intensity):
    scene = cg.Scene()
    scene.add(cg.Mesh(np.eye(3), [(0, 1, 2)]))
    scene.add(kind(intensity=intensity), name="lamp")
    assert cg.load(cg.save(scene, tmp_path / "a.glb"))["lamp"].light.intensity == pytest.approx(intensity)


@pytest.mark.parametrize("thin_walled", [False, True])
def test_glass_stays_a_sheet_or_a_solid(tmp_path, thin_walled):
    scene = cg.Scene()
    scene.add(cg.Mesh(np.eye(3), [(0, 1, 2)]), cg.Material(transmission=1, thin_walled=thin_walled), name="glass")
    assert cg.load(cg.save(scene, tmp_path / "glass.glb"))["glass"].material.thin_walled == thin_walled


def test_a_solid_of_no_stated_thickness_is_saved_with_that_of_its_box(tmp_path):
    scene = cg.Scene()
    scene.add(cg.modeling.box((3, 0.25, 2)), cg.Material(transmission=1), name="glass")
    assert cg.load(cg.save(scene, tmp_path / "glass.glb"))["glass"].material.thickness == 0.25
