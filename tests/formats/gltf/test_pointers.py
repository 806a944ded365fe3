"""KHR_animation_pointer. The oracle is a still file in which the values of one moment are written out."""

import copy
import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageSequence

import softcg as cg
from softcg.renderscene.draw_table import DrawTable

SQUARE = [[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]
SQUARE_UVS = [[0, 1], [1, 1], [1, 0], [0, 0]]
COLOR = "/materials/0/pbrMetallicRoughness/baseColorFactor"
MOVED = "/materials/0/pbrMetallicRoughness/baseColorTexture/extensions/KHR_texture_transform"
LAYER = "/materials/0/extensions/KHR_materials_"
LAMP = "/extensions/KHR_lights_punctual/lights/0"
RED, GREEN, BLUE = [1, 0, 0, 1], [0, 1, 0, 1], [0, 0, 1, 1]


def stage(doc, textured=True, **material):
    """A square under a spotlight, which a perspective and an orthographic camera face."""
    look = {"pbrMetallicRoughness": {"metallicFactor": 0, "roughnessFactor": 0.5}} | material
    if textured:
        texture = doc.texture()
        look["pbrMetallicRoughness"]["baseColorTexture"] = {"index": texture}
        look |= {name: {"index": texture} for name in ("normalTexture", "occlusionTexture", "emissiveTexture")}
    doc.show(POSITION=SQUARE, TEXCOORD_0=SQUARE_UVS, indices=[0, 1, 2, 0, 2, 3], material=doc.add("materials", **look))
    doc.json["extensions"] = {"KHR_lights_punctual": {"lights": [{"type": "spot", "intensity": 9, "spot": {}}]}}
    doc.add("nodes", translation=[0, 0, 2], extensions={"KHR_lights_punctual": {"light": 0}})
    doc.add("cameras", type="perspective", perspective={"yfov": 0.8, "znear": 0.1, "zfar": 9, "aspectRatio": 1})
    doc.add("cameras", type="orthographic", orthographic={"xmag": 1, "ymag": 1, "znear": 0.1, "zfar": 9})
    for camera in (0, 1):
        doc.add("nodes", translation=[0, 0, 3], camera=camera)


def point(doc, keys, interpolation="LINEAR", name=None):
    """A clip from 0 to 1 s. `keys` has the values for each pointer."""
    samplers, channels = [], []
    for pointer, values in keys.items():
        target = {"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": pointer}}}
        channels.append({"sampler": len(samplers), "target": target})
        samplers.append({"input": doc.accessor([0, 1]), "output": doc.accessor(values), "interpolation": interpolation})
    doc.add("animations", name=name, samplers=samplers, channels=channels)


def written_out(doc, values):
    still = copy.deepcopy(doc)
    del still.json["animations"]
    for pointer, value in values.items():
        owner, (_, *steps, key) = still.json, pointer.split("/")
        for step in steps:
            owner = owner[int(step)] if step.isdigit() else owner.setdefault(step, {})
        owner[key] = np.asarray(value).tolist()
    return still.load()


def between(keys, time):
    return {pointer: np.add(a, time * np.subtract(b, a)) for pointer, (a, b) in keys.items()}


def picture(scene, camera=0, size=24, **options):
    return cg.render(scene, camera, size, **options).color


def albedo(scene, **options):
    return cg.render(scene, 0, 8, shading="unlit", **options).color[4, 4, :3].tolist()


# The numbers are exact in float32.
CASES = {
    COLOR: ([1, 0, 0, 1], [0, 0.5, 1, 0.25]),
    "/materials/0/pbrMetallicRoughness/metallicFactor": (0, 1),
    "/materials/0/pbrMetallicRoughness/roughnessFactor": (0.125, 0.5),
    "/materials/0/emissiveFactor": ([0, 0, 0], [1, 1, 0.5]),
    "/materials/0/normalTexture/scale": (0, 0.5),
    "/materials/0/occlusionTexture/strength": (0, 0.5),
    f"{MOVED}/offset": ([0, 0], [1, 0.5]),
    f"{MOVED}/rotation": (0, 6),
    f"{MOVED}/scale": ([1, 1], [5, -2]),
    "/materials/0/normalTexture/extensions/KHR_texture_transform/rotation": (0, 3),
    f"{LAYER}ior/ior": (2, 4),
    f"{LAYER}clearcoat/clearcoatFactor": (1, 0),
    f"{LAYER}sheen/sheenColorFactor": ([1, 1, 1], [0, 1, 0]),
    f"{LAYER}specular/specularColorFactor": ([9, 0, 0], [0, 9, 0]),
    f"{LAYER}transmission/transmissionFactor": (1, 0),
    f"{LAMP}/color": ([1, 0, 0], [0, 0, 1]),
    f"{LAMP}/intensity": (0, 8),
    f"{LAMP}/range": (2, 4),
    f"{LAMP}/spot/innerConeAngle": (0.5, 0.75),
    f"{LAMP}/spot/outerConeAngle": (0.25, 0.5),
    "/cameras/0/perspective/yfov": (1, 2),
    "/cameras/1/orthographic/ymag": (1, 4),
}


@pytest.mark.parametrize("pointer", CASES)
def test_a_moment_looks_like_a_file_with_its_values(doc, pointer):
    stage(doc, alphaMode="BLEND")
    point(doc, keys := {pointer: CASES[pointer]})
    scene, camera = doc.load(), int("orthographic" in pointer)
    rest, still = picture(scene, camera), written_out(doc, between(keys, 0.25))
    expected = picture(still, camera)
    assert (expected != rest).any()
    assert_array_equal(picture(scene, camera, time=0.25), expected)
    assert_array_equal(picture(scene.at(0.25), camera), expected)
    assert_array_equal(picture(scene, camera, time=0.25, method="raytrace"), picture(still, camera, method="raytrace"))
    assert_array_equal(picture(scene, camera), rest)


GLASS_CASES = {
    "volume/thicknessFactor": (0, 2),
    "volume/attenuationDistance": (0.25, 0.5),
    "volume/attenuationColor": ([1, 0, 0], [0, 0, 1]),
    "dispersion/dispersion": (0, 32),
    "anisotropy/anisotropyStrength": (0, 1),
    "anisotropy/anisotropyRotation": (0, 4),
    "iridescence/iridescenceFactor": (0, 1),
    "iridescence/iridescenceIor": (1.5, 2.5),
    "iridescence/iridescenceThicknessMaximum": (200, 400),
}


@pytest.mark.parametrize("pointer", GLASS_CASES)
def test_a_moment_of_glass_looks_like_a_file_with_its_values(doc, pointer):
    layers = {
        "transmission": {"transmissionFactor": 1},
        "volume": {"thicknessFactor": 0 if "thicknessFactor" in pointer else 1, "attenuationDistance": 1},
        "anisotropy": {"anisotropyStrength": 0.75},
        "iridescence": {"iridescenceFactor": 1},
    }
    layers["volume"]["attenuationColor"] = [0.5, 1, 0.75]
    stage(doc, textured=False, extensions={f"KHR_materials_{name}": layer for name, layer in layers.items()})
    behind = doc.textured_material(doc.texture())
    wall = doc.show(POSITION=SQUARE, TEXCOORD_0=SQUARE_UVS, indices=[0, 1, 2, 0, 2, 3], material=behind)
    doc.json["nodes"][wall]["translation"] = [0.5, 0, -2]
    point(doc, keys := {LAYER + pointer: GLASS_CASES[pointer]})
    scene, expected = doc.load(), picture(written_out(doc, between(keys, 0.25)))
    assert (expected != picture(scene)).any()
    assert_array_equal(picture(scene, time=0.25), expected)


@pytest.mark.parametrize("seed", range(4))
def test_any_order_of_clips_times_and_outputs(doc, seed):
    rng = np.random.default_rng(seed)
    stage(doc, alphaMode=["BLEND", "MASK"][seed % 2])
    clips = [{each: CASES[each] for each in rng.choice(list(CASES), 6).tolist()} for _ in range(3)]
    clips[0]["/materials/0/alphaCutoff"] = (0, 1)
    for keys in clips:
        point(doc, keys)
    scene = doc.load()
    cg.render(scene, 0, 8, time=0.5, outputs="depth")  # which reads none of the maps
    for step in range(8):
        time, chosen = (rng.integers(5) / 4, rng.permutation(3)[: rng.integers(3)].tolist()) if step else (0.5, [0])
        still = written_out(doc, between({name: pair for each in chosen for name, pair in clips[each].items()}, time))
        assert_array_equal(picture(scene, time=time, clip=chosen), picture(still))


@pytest.mark.parametrize(
    ("interpolation", "values", "expected"),
    [
        ("STEP", [RED, GREEN], [255, 0, 0]),
        ("LINEAR", [RED, GREEN], [188, 188, 0]),  # half the light, in sRGB
        ("CUBICSPLINE", [[0] * 4, RED, [9, -9, 4, 0], [0] * 4, GREEN, [0] * 4], [255, 0, 188]),  # it overshoots
    ],
)
def test_colours_are_interpolated_in_linear_light(doc, interpolation, values, expected):
    stage(doc, textured=False)
    point(doc, {COLOR: values}, interpolation)
    assert albedo(doc.load(), time=0.5) == expected


def test_the_clip_range_and_the_shape_of_a_camera(doc):
    stage(doc)
    lens = "/cameras/0/perspective"
    point(doc, {f"{lens}/znear": (1, 2), f"{lens}/zfar": (4, 8), f"{lens}/aspectRatio": (1, 3), f"{lens}/yfov": (1, 2)})
    scene = doc.load()
    camera = scene.at(0.5).cameras[0]
    assert (camera.near, camera.far, camera.size) == (1.5, 6, (800, 400))
    assert_allclose(camera.intrinsics()[1, 1], 200 / math.tan(0.75))
    assert (scene.cameras[0].near, scene.cameras[0].size) == (0.1, (800, 800))


def test_blenders_lamps_keep_their_exposure(doc):
    stage(doc)
    doc.json["asset"]["generator"] = "Khronos glTF Blender I/O v4.2.57"
    point(doc, {f"{LAMP}/intensity": (0, 2 * 683)})
    assert_allclose(doc.load().at(0.5)[2].light.intensity, 1 / math.pi)


def test_values_out_of_range_do_not_stop_a_clip(doc):
    stage(doc)
    point(doc, {f"{LAMP}/intensity": (1, -1), f"{LAMP}/spot/outerConeAngle": (1, 0)})
    point(doc, {"/cameras/0/perspective/yfov": (1, 4)})
    scene = doc.load()
    assert scene.at(1)[2].light.intensity == 0
    with pytest.warns(cg.SoftcgWarning, match=r"cameras\[0\] cannot be used: fov_y"):
        assert_array_equal(picture(scene, time=1, clip=1), picture(scene))


def test_edits_to_other_fields_count_and_the_scene_is_left_alone(doc):
    stage(doc, textured=False)
    point(doc, {COLOR: (RED, GREEN), f"{LAMP}/intensity": (0, 1)})
    scene = doc.load()
    material, lamp = scene[1].material, scene[2].light
    before = dict(vars(material)), dict(vars(lamp))
    assert albedo(scene, time=0) == albedo(scene.at(0)) == [255, 0, 0]
    assert (vars(material), vars(lamp)) == before
    assert scene.at(0) is scene.at(0)
    material.color, material.texture, lamp.color = "green", np.uint8([[100]]), "red"
    assert albedo(scene, time=0) == albedo(scene.at(0)) == [100, 0, 0]
    assert scene.at(0)[2].light.color == (1, 0, 0, 1)
    scene.at(0)[1].material.color = "black"  # the snapshot is now the caller's
    assert albedo(scene.at(0)) == [100, 0, 0]


def test_playing_rewrites_no_draws_and_builds_no_mipmaps(doc, monkeypatch):
    stage(doc)
    point(doc, {each: CASES[each] for each in (COLOR, f"{MOVED}/offset", f"{LAMP}/intensity")})
    scene = doc.load()
    first = picture(scene, time=0.25)
    for name in ("replace", "place_nodes"):
        monkeypatch.delattr(DrawTable, name)
    monkeypatch.delattr("softcg.images.mipmaps.build_mipmaps")
    assert (picture(scene, time=0.5) != first).any()


def test_tracks_go_where_their_subjects_go(doc):
    stage(doc, textured=False)
    doc.add("nodes", mesh=0, translation=[0, 0, -1])
    point(doc, {COLOR: (RED, GREEN), f"{LAMP}/intensity": (0, 1), "/cameras/0/perspective/yfov": (1, 2)})
    model, world = doc.load(), cg.Scene()
    top = world.add(model)
    assert albedo(world, time=1) == albedo(pickle.loads(pickle.dumps(world)), time=1) == [0, 255, 0]
    world.remove(top.children[0])
    assert albedo(world, time=1) == [0, 255, 0]  # another node has the material
    world.remove(top)
    assert not world.clips
    world.add(model, cg.Material("blue"))
    assert [track.channel for track in world.clips[0].tracks] == ["/intensity", "/perspective/yfov"]
    model.add_clip(model.clips[0].tracks[0], "colour alone")
    assert albedo(model, time=1, clip="colour alone") == [0, 255, 0]


def test_views_worlds_and_movies(doc, tmp_path):
    stage(doc, textured=False)
    point(doc, {COLOR: (RED, GREEN), "/cameras/0/perspective/yfov": (1, 2)})
    scene = doc.load()
    expected = picture(scene.at(0.5))
    assert_array_equal(cg.render_views(scene, [0, 0, 0], 24, time=0.5)[2].color, expected)
    worlds = cg.render_worlds(scene, 0, 24, nodes=[1], transforms=np.tile(np.eye(4), (3, 1, 1, 1)), time=0.5)
    assert_array_equal(worlds.color[2], expected)
    assert_array_equal(picture(scene, None, time=0, ground=True), picture(scene.at(0), None, ground=True))
    with Image.open(cg.save_clip(scene, tmp_path / "clip.gif", 16, fps=2, shading="unlit")) as movie:
        seen = [frame.convert("RGB").getpixel((8, 8)) for frame in ImageSequence.Iterator(movie)]
    assert_allclose(seen, [(255, 0, 0), (188, 188, 0)], atol=4)


def test_weights_of_a_node_of_a_mesh_and_one_alone(doc):
    targets = [{"POSITION": doc.accessor([axis] * 3)} for axis in ([1, 0, 0], [0, 1, 0])]
    doc.show(targets=targets)
    doc.add("nodes", mesh=0, weights=[5, 6])
    doc.add("nodes", mesh=0)
    point(doc, {"/nodes/2/weights/0": (0, 8), "/meshes/0/weights": (0, 0, 2, 4), "/nodes/1/weights/1": (0, 2)})
    point(doc, {"/nodes/1/weights": (0, 0, 2, 4), "/meshes/0/weights/1": (0, 6)})
    scene = doc.load()
    assert scene.triangles(0.5, 0)[:, 0, :2].tolist() == [[1, 2], [5, 1], [4, 2]]
    assert scene.triangles(0.5, 1)[:, 0, :2].tolist() == [[0, 3], [1, 2], [0, 3]]
    assert scene[2].weights.tolist() == [5, 6]


def test_what_softcg_does_not_have_gets_one_warning(doc):
    stage(doc, textured=False)
    unknown = ["/materials/0/extensions/ACME_fur/length", "/nodes/0/extras/mood", "/scene", "/materials/0/alphaMode"]
    unknown += [f"{LAMP}/spot", "/meshes/0/scale", "/cameras/0/orthographic/ymag", COLOR + "/0", "/a" * 9999]
    point(doc, dict.fromkeys(unknown, (0, 1)) | {COLOR: (RED, BLUE)})
    with pytest.warns(cg.SoftcgWarning, match="animates /materials/0/extensions/ACME_fur/length, .* 4 more") as said:
        scene = doc.load()
    assert (len(said), len(scene.clips[0].tracks), albedo(scene, time=1)) == (1, 1, [0, 0, 255])


@pytest.mark.parametrize(
    ("pointer", "values", "problem"),
    [
        ("/materials/7/alphaCutoff", (0, 1), r"pointer refers to materials\[7\]"),
        (COLOR, (RED, RED, RED), "has 2 times and 12 numbers"),
        (COLOR, (0, 1), "baseColorFactor"),
        ("/nodes/4/weights/1", (0, 1), "has 1 morph targets"),
    ],
)
def test_damaged_pointers(doc, pointer, values, problem):
    stage(doc)
    doc.show(targets=[{"POSITION": doc.accessor(SQUARE[:3])}])
    point(doc, {pointer: values})
    with pytest.warns(cg.SoftcgWarning, match=problem):
        assert not doc.load().clips


def test_a_material_that_is_not_drawn_gives_no_clip_and_no_warning(doc):
    stage(doc)
    point(doc, {f"/materials/{doc.add('materials')}/emissiveFactor": ([0, 0, 0], [1, 1, 1])})
    assert not doc.load().clips


def test_a_glow_whose_map_is_lost_stays_dark(doc):
    stage(doc, textured=False, emissiveTexture={"index": doc.texture({"uri": "lost.png"})})
    point(doc, {"/materials/0/emissiveFactor": ([0, 0, 0], [1, 1, 1]), COLOR: (RED, RED)})
    with pytest.warns(cg.SoftcgWarning, match="lost.png"):
        material = doc.load().at(1)[1].material
    assert (material.color, material.emissive) == ((1, 0, 0, 1), (0, 0, 0, 1))
