"""COLLADA's clips, its controllers in motion, and its further maps."""

import numpy as np
import pytest
from formats.exchange.probes import quarters
from formats.exchange.test_collada import INSTANCE, SKIN, SKINNED, TEXTURED, VERTEX, corners, dae, names, source

import softcg as cg
from softcg.errors import SoftcgWarning
from softcg.formats import allowance

IDENTITY = "1 0 0 0 0 1 0 0 0 0 1 0 0 0 0 1"
TILE = f"""<node id="tile"><matrix sid="all">{IDENTITY}</matrix><translate sid="at">0 0 0</translate>
    <rotate sid="turn">0 0 1 0</rotate><scale sid="size">1 1 1</scale>{INSTANCE}
    <extra><technique><visibility sid="visibility">1</visibility></technique></extra></node>"""
MORPH = f"""<geometry id="up"><mesh>{source("high", "XYZ", "0 0 0  1 0 1  1 1 1  0 1 0")}
    <vertices><input semantic="POSITION" source="#high"/></vertices></mesh></geometry>
    <controller id="morph"><morph source="#square">{names("t", "up")}{source("w", "W", "0")}
    <targets><input semantic="MORPH_TARGET" source="#t"/><input semantic="MORPH_WEIGHT" source="#w"/></targets>
    </morph></controller>"""


def channel(target, times, values, kind="LINEAR", tangents=(), name="move"):
    count = len(times.split())
    numbers = {"INPUT": times, "OUTPUT": values} | dict(zip(("IN_TANGENT", "OUT_TANGENT"), tangents, strict=False))
    sources = "".join(source(name + key, "X" * (len(text.split()) // count), text) for key, text in numbers.items())
    links = "".join(f'<input semantic="{key}" source="#{name}{key}"/>' for key in (*numbers, "INTERPOLATION"))
    return f"""<animation id="{name}">{sources}{names(name + "INTERPOLATION", f"{kind} " * count)}
        <sampler id="{name}-keys">{links}</sampler><channel source="#{name}-keys" target="{target}"/></animation>"""


def library(*animations):
    return f"<library_animations>{''.join(animations)}</library_animations>"


@pytest.fixture
def load(write):
    def load(*animations, nodes=TILE, more="", **parts):
        return cg.load(write("a.dae", dae(nodes=nodes, more=library(*animations) + more, **parts)))

    return load


def pose(scene, time, clip=None):
    return scene.at(time, clip)["tile"].world_from_model


def text_of(*arrays):
    return " ".join(map(str, np.ravel(arrays).tolist()))


@pytest.mark.parametrize(
    ("target", "values"),
    [("at", "0 0 0 0 8 0"), ("at.Y", "0 8"), ("at(1)", "0 8"), ("all(3)(1)", "0 8"), ("all(7)", "0 8")],
)
def test_every_way_to_address_a_number(load, target, values):
    scene = load(channel(f"tile/{target}", "1 3", values))
    assert [pose(scene, time)[:3, 3].tolist() for time in (0, 1.5, 9)] == [[0, 0, 0], [0, 2, 0], [0, 8, 0]]
    assert scene.clips[0].duration == 3


def test_matrices_turn_between_their_keys_and_do_not_shrink(load):
    scene = load(channel("tile/all", "0 1", text_of(np.eye(4), cg.translation((4, 0, 0)) @ cg.rotation_z(120))))
    np.testing.assert_allclose(pose(scene, 0.25), cg.translation((1, 0, 0)) @ cg.rotation_z(30), atol=1e-12)


def test_an_angle_makes_whole_turns_between_two_keys(load):
    scene = load(channel("tile/turn.ANGLE", "0 1", "0 720"))
    np.testing.assert_allclose(pose(scene, 0.3), cg.rotation_z(216), atol=1e-12)


def test_a_scale_may_pass_through_zero(load):
    scene = load(channel("tile/size.Y", "0 1", "1 -1"))
    np.testing.assert_allclose(pose(scene, 0.75), np.diag([1, -0.5, 1, 1]), atol=1e-12)


def test_steps_and_visibility(load):
    scene = load(channel("tile/at.X", "0 1 2", "0 5 7", "STEP"), channel("tile/visibility", "0 3", "1 0", name="v"))
    assert [pose(scene, time)[0, 3] for time in (0.999, 1, 1.999, 2)] == [0, 5, 5, 7]
    assert [scene.at(time)["tile"].visible for time in (2.9, 3)] == [True, False]


@pytest.mark.parametrize(
    ("kind", "tangents", "times"),
    [
        ("BEZIER", ("0 0 1.8 2", "1.2 3 2 1"), (0, 1.2, 1.8, 2)),
        ("BEZIER", ("0 2", "3 1"), (0, 2 / 3, 4 / 3, 2)),
        ("HERMITE", ("0 0 0.6 -3", "3.6 9 0 0"), (0, 1.2, 1.8, 2)),
        ("HERMITE", ("0 -3", "9 0"), (0, 2 / 3, 4 / 3, 2)),
    ],
)
def test_curves_follow_their_control_points(load, kind, tangents, times):
    scene = load(channel("tile/at.X", "0 2", "0 1", kind, tangents))
    for s in np.linspace(0, 1, 14):
        bernstein = np.array([(1 - s) ** 3, 3 * s * (1 - s) ** 2, 3 * s * s * (1 - s), s**3])
        assert pose(scene, bernstein @ times)[0, 3] == pytest.approx(bernstein @ (0, 3, 2, 1), abs=0.02)


@pytest.mark.parametrize("seed", range(4))
def test_random_channels_agree_with_the_product_of_their_transforms(load, seed):
    rng = np.random.default_rng(seed)
    axes, pivot = rng.normal(size=(3, 3)), rng.normal(size=3)
    curves = [(np.sort(rng.uniform(0, 2, 4)), rng.uniform(-200, 200, 4)) for _ in axes]
    turns = "".join(f'<rotate sid="r{n}">{text_of(axis)} 0</rotate>' for n, axis in enumerate(axes))
    nodes = f'<node id="tile">{turns}<translate>{text_of(pivot)}</translate><scale>1 2 -3</scale>{INSTANCE}</node>'
    channels = [channel(f"tile/r{n}.ANGLE", *map(text_of, each), name=f"c{n}") for n, each in enumerate(curves)]
    scene = load(*channels, nodes=nodes, asset='<unit meter="0.5"/>')
    for time in rng.uniform(0, 2, 10):
        a, b, c = (cg.rotation(np.interp(time, *curve), axis) for curve, axis in zip(curves, axes, strict=True))
        expected = cg.scaling(0.5) @ a @ b @ c @ cg.translation(pivot) @ cg.scaling((1, 2, -3))
        np.testing.assert_allclose(pose(scene, time), expected, atol=3e-3)


def test_clips_are_cut_from_one_timeline_and_begin_at_zero(load):
    clips = "".join(
        f'<animation_clip name="{name}" {span}><instance_animation url="#outer"/></animation_clip>'
        for name, span in (("walk", 'start="0" end="1"'), ("run", 'start="2.5"'))
    )
    nested = f'<animation id="outer">{channel("tile/at.X", "0 4", "0 8")}</animation>'
    scene = load(nested, more=f"<library_animation_clips>{clips}</library_animation_clips>")
    assert [(clip.name, clip.duration) for clip in scene.clips] == [("walk", 1), ("run", 1.5)]
    assert [pose(scene, 3, "walk")[0, 3], pose(scene, 0.5, "run")[0, 3]] == [2, 6]


BENDING = SKINNED.replace("<translate>0 1 4", '<translate sid="at">0 1 4')


def test_a_skin_follows_its_joints_also_when_saved(load, tmp_path):
    scene = load(channel("rig/knee/at.Z", "0 1", "4 8"), nodes=BENDING, more=SKIN)
    for each in (scene.at(0.5), cg.load(cg.save(scene.at(0.5), tmp_path / "a.glb"))):
        np.testing.assert_allclose(corners(each), [[0, 0, 0], [0, 1, 3], [3, 0, 0], [3, 1, 6]], atol=1e-6)


def test_each_copy_of_a_figure_has_its_own_joints(load):
    figure = f'<library_nodes><node id="figure">{BENDING}</node></library_nodes>'
    nodes = "".join(f'<node><translate>{x} 0 0</translate><instance_node url="#figure"/></node>' for x in (0, 10))
    scene = load(channel("rig/knee/at.Z", "0 1", "4 8"), nodes=nodes, more=SKIN + figure)
    assert [point for point in corners(scene.at(1)) if point[2] == 8] == [[3, 1, 8], [13, 1, 8]]


def test_a_rigid_geometry_beside_a_skin_stays_with_its_node(load):
    scene = load(nodes=SKINNED.replace("<instance_controller", INSTANCE + "<instance_controller"), more=SKIN)
    assert corners(scene)[3:] == [[3, 1, 4], [9, 9, 9], [9, 10, 9], [10, 9, 9], [10, 10, 9]]


@pytest.mark.parametrize("target", ["w(0)", "w-array(0)", "morph/w(0)"])
def test_a_morph_moves_and_turns_its_normals(load, target):
    normals = f'{source("n", "XYZ", "0 0 1")}<trifans>{VERTEX}<input semantic="NORMAL" source="#n" offset="1"/>'
    scene = load(
        channel(target, "0 2", "0 2"),
        nodes='<node id="tile"><instance_controller url="#morph"/></node>',
        more=MORPH,
        primitives=normals + "<p>0 0 1 0 2 0 3 0</p></trifans>",
    )
    assert [scene.at(time).bounds[1, 2] for time in (None, 0.5, 2)] == [0, 0.5, 2]
    np.testing.assert_allclose(scene.at(1)["tile"].mesh.normals, [[-(0.5**0.5), 0, 0.5**0.5]] * 4, atol=1e-6)


def test_a_morph_comes_before_the_bind_shape_and_the_skin(load):
    morph = MORPH.replace("0 0 0  1 0 1  1 1 1", "0 0 0  2 0 0  1 1 0")
    scene = load(channel("w(0)", "0 1", "0 1"), nodes=SKINNED, more=morph + SKIN.replace("#square", "#morph"))
    assert corners(scene.at(1)) == [[0, 0, 0], [0, 1, 2], [3, 1, 4], [6, 0, 0]]


@pytest.mark.parametrize(("tool", "weights"), [("Blender 4.5", [0]), ("Maya", [])])
def test_blenders_shape_keys_need_no_instance(load, tool, weights):
    asset = f"<contributor><authoring_tool>{tool}</authoring_tool></contributor>"
    scene = load(more=f"<library_controllers>{MORPH}</library_controllers>", asset=asset)
    assert scene["tile"].weights.tolist() == weights


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (("look/common/diffuse", "0 1", "0 1"), "no transform, visibility or morph weight"),
        (("tile/size", "1 0", "1 1 1 2 2 2"), "never decrease"),
        (("tile/size.Z", "0 1", "1 1 2 2"), "more numbers than its target"),
    ],
)
def test_a_bad_channel_costs_only_itself(load, bad, message):
    with pytest.warns(SoftcgWarning, match=message):
        scene = load(channel(*bad, name="bad"), channel("tile/at.X", "0 1", "0 2"))
    np.testing.assert_allclose(pose(scene, 1), cg.translation((2, 0, 0)))


def test_an_animation_without_a_mesh_says_so(write):
    text = dae(nodes=TILE.replace(INSTANCE, ""), more=library(channel("tile/at.X", "0 1", "0 2")))
    text = text[: text.index("<library_geometries")] + text[text.index("<library_animations") :]
    with pytest.raises(cg.FormatError, match="holds an animation but no mesh"):
        cg.load(write("a.dae", text))


def test_endless_turning_is_refused_before_it_is_sampled(load):
    with pytest.raises(cg.FormatError, match="beyond the limit"):
        load(channel("tile/turn.ANGLE", text_of(range(2000)), "0 1e9 " * 1000))


def test_clips_that_repeat_one_animation_are_counted(load, monkeypatch):
    monkeypatch.setattr(allowance.KEYS, "beyond_bytes", 1000)
    clips = '<animation_clip><instance_animation url="#move"/></animation_clip>' * 50
    with pytest.raises(cg.FormatError, match="1,000 numbers in animation keys"):
        load(
            channel("tile/turn.ANGLE", "0 1", "0 720"),
            more=f"<library_animation_clips>{clips}</library_animation_clips>",
        )


def test_further_maps(write):
    write("a.png", quarters())
    link = '<texture texture="sampler" texcoord="map"/>'
    shader = "".join(f"<{slot}>{link}</{slot}>" for slot in ("ambient", "shininess", "reflective"))
    extra = f"<extra><technique><specularLevel>{link}</specularLevel><bump>{link}</bump></technique></extra></effect>"
    with pytest.warns(SoftcgWarning, match="maps that are left out: reflective$"):
        material = cg.load(write("a.dae", dae(shader=shader).replace("</effect>", extra)))["tile"].material
    assert material.occlusion_texture.image[0, 0, 0] == 255
    assert material.specular_strength_texture.image[[0, -1], [0, -1], 3].tolist() == [85, 255]
    assert material.metallic_roughness_texture.image[[0, -1], [0, -1], 1].tolist() == [170, 0]
    assert material.normal_texture.image[2, 2, :3].tolist() == [128, 128, 255]


def test_an_ambient_map_that_is_the_diffuse_one_darkens_nothing(write):
    write("a.png", quarters())
    scene = cg.load(write("a.dae", dae(shader=TEXTURED + TEXTURED.replace("diffuse", "ambient"))))
    assert scene["tile"].material.occlusion_texture is None
