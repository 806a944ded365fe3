"""MJCF files, against MuJoCo's own kinematics."""

import os
from pathlib import Path

import numpy as np
import pytest
from mujoco_scenes import YARD, mujoco, suite
from numpy.testing import assert_allclose
from PIL import Image

import softcg as cg
from softcg.batch.inputs import _walk
from softcg.errors import FormatError
from softcg.mujoco import Renderer
from softcg.viewer.uploads import Upload

SUITE = Path(suite.__file__).parent
TETRAHEDRON = "v 0 0 0\nv 1 0 0\nv 0 2 0\nv 0 0 3\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
ARM = """<mujoco><worldbody><body name="upper" pos="0 0 1" euler="10 20 30">
<joint name="a" pos=".1 0 .2" axis="0 1 1" ref="20" range="-90 45"/><joint name="b" type="slide" axis="1 0 0" ref=".3"/>
<joint name="c" pos="0 .2 0"/><geom size=".1"/><body name="lower" pos=".5 0 0"><joint name="d" axis="1 0 0"/>
<geom size=".1"/><camera name="eye" pos="0 .1 0" euler="90 0 0" fovy="30"/></body></body></worldbody></mujoco>"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / next(iter(files))


def posed(path):
    """The scene and MuJoCo's data, with the same random joints."""
    scene, model = cg.load(path), mujoco.MjModel.from_xml_path(str(path))
    data, random = mujoco.MjData(model), np.random.default_rng(0)
    for name, joint in scene.joints.items():
        if joint.is_settable and not name.startswith("#"):
            assert joint.value == data.joint(name).qpos[0]
            data.joint(name).qpos = value = random.uniform(-0.3, 0.3)
            scene.set_joints({name: value})
    mujoco.mj_forward(model, data)
    return scene, model, data


@pytest.mark.parametrize("name", ["arm", "humanoid"])
def test_bodies_are_where_mujoco_puts_them(name, tmp_path):
    scene, model, data = posed(write(tmp_path, {"arm.xml": ARM}) if name == "arm" else SUITE / "humanoid.xml")
    assert (len(scene.joints), scene.up) == (model.njnt, "z")
    for body in map(data.body, range(model.nbody)):
        expected = np.column_stack([body.xmat.reshape(3, 3), body.xpos])
        assert_allclose(scene[body.name].world_from_model[:3], expected, atol=1e-9)


def test_limits_and_cameras(tmp_path):
    scene, _, data = posed(write(tmp_path, {"arm.mjcf": ARM, "arm.xml": ARM}).with_suffix(".xml"))
    assert_allclose(cg.load(tmp_path / "arm.mjcf").joints["a"].limits, np.radians([-90, 45]))
    camera = scene.cameras["eye"]
    assert camera.intrinsics((100, 100))[1, 1] == pytest.approx(50 / np.tan(np.radians(15)))
    assert_allclose(
        camera.world_from_camera[:3], np.column_stack([data.cam_xmat.reshape(3, 3), data.cam_xpos[0]]), atol=1e-9
    )


def test_a_skin_follows_its_bones():
    scene, model, data = posed(SUITE / "dog.xml")
    shown = mujoco.MjvScene(model, 2000)
    mujoco.mjv_updateScene(model, data, mujoco.MjvOption(), None, mujoco.MjvCamera(), 7, shown)
    (skin,) = (node for node in scene.at() if node.mesh and len(node.mesh.vertices) == model.nskinvert)
    assert_allclose(
        cg.transform_points(skin.world_from_model, skin.mesh.vertices), shown.skinvert.reshape(-1, 3), atol=1e-4
    )


def test_every_shape_covers_what_mujocos_does(tmp_path):
    scene, model, data = posed(write(tmp_path, {"yard.xml": YARD}))
    option, renderer = mujoco.MjvOption(), Renderer(model, 120, 160)
    model.geom_group[0], option.sitegroup, option.tendongroup = 5, 0, 0
    renderer.enable_segmentation_rendering()
    for camera in ("plain", "parallel"):
        renderer.update_scene(data, camera, option)
        mask = cg.render(scene, camera, (160, 120), outputs="depth").depth > 0
        assert (mask == (renderer.render()[..., 0] >= 0)).mean() > 0.985


ROBOT = {
    "robot/scene.xml": '<mujoco><compiler assetdir="assets"/><include file="parts/body.xml"/></mujoco>',
    "robot/parts/body.xml": """<mujoco><include file="more.xml"/><asset><mesh file="gem.obj"/>
        <texture type="2d" file="red.png"/><material name="red" texture="red"/></asset>
        <worldbody><geom type="mesh" mesh="gem" material="red"/><attach model="ball" body="b" prefix="my "/></worldbody>
        </mujoco>""",
    "robot/parts/more.xml": '<mujocoinclude><asset><model name="ball" file="../ball.xml"/></asset></mujocoinclude>',
    "robot/ball.xml": """<mujoco><asset><mesh file="assets/gem.obj" scale=".1 .1 .1"/></asset>
        <custom><text name="note"><![CDATA[<a>]]></text></custom><worldbody><body name="b" pos="-2 0 1">
        <geom size=".5"/><geom type="mesh" mesh="gem"/></body></worldbody></mujoco>""",
    "robot/assets/gem.obj": TETRAHEDRON,
}


@pytest.fixture
def robot(tmp_path):
    path = write(tmp_path / "models", ROBOT)
    Image.new("RGB", (2, 2), "red").save(path.parent / "assets/red.png")
    return path


def test_includes_assets_and_attached_models(robot):
    scene = cg.load(robot)
    assert_allclose(scene.bounds, [(-2.5, -0.5, 0), (1, 2, 3)], atol=1e-6)
    assert scene["world"].material.color == (1, 0, 0, 1)
    assert scene["my b"].mesh is not None


def test_a_drop_opens_the_outermost_file_and_a_folder_shows_none(robot):
    files = sorted(each for each in robot.parent.rglob("*") if each.is_file())
    listing = [[each.relative_to(robot.parent).as_posix(), each.stat().st_size] for each in files]
    view = Upload(listing, memoryview(b"".join(map(Path.read_bytes, files)))).open_best()
    assert_allclose(view.scene.bounds, cg.load(robot).bounds)
    assert [each.name for each in _walk(robot.parent, robot.parent / "out")] == ["gem.obj"]


def replicated(content, count):
    return f'<mujoco><worldbody><replicate count="{count}" offset="3 0 0">{content}</replicate></worldbody></mujoco>'


def test_bodies_that_look_alike_share_a_mesh_and_other_copies_have_a_limit(tmp_path):
    scene = cg.load(write(tmp_path, {"a.xml": replicated('<body><geom size="1"/></body>', 300)}))
    assert len({node.mesh for node in scene if node.mesh}) == 1
    assert scene.bounds[:, 0] == pytest.approx([-1, 898])
    with pytest.raises(FormatError, match="beyond the limit of 30,000,000 corners"):
        cg.load(write(tmp_path, {"a.xml": replicated('<geom size="1"/>', 2600)}))


def test_a_height_field_is_counted_before_it_is_built(tmp_path):
    (image := Image.new("L", (2400, 2400))).putpixel((0, 0), 255)
    image.save(tmp_path / "h.png")
    asset, geom = '<hfield name="h" file="h.png" size="1 1 1 1"/>', '<geom type="hfield" hfield="h"/>'
    with pytest.raises(FormatError, match="beyond the limit of 30,000,000 corners"):
        cg.load(write(tmp_path, {"a.xml": f"<mujoco><asset>{asset}</asset><worldbody>{geom}</worldbody></mujoco>"}))


def test_terrain_that_is_not_filled_in_does_not_dwarf_the_model():
    low, high = cg.load(SUITE / "quadruped.xml").bounds
    assert (high - low).max() < 6  # its height field is 60 m wide


@pytest.mark.parametrize(
    "element",
    [
        '<include file="{}/far.xml"/>',
        '<INCLUDE file="near.xml"/>',
        '<asset><mesh file="{}/far.obj"/></asset>',
        '<compiler meshdir="{}"/><asset><mesh file="far.obj"/></asset>',
        '<asset><model file="{}/far.xml"/></asset>',
        '<asset><mesh file="link.obj"/></asset>',
    ],
)
@pytest.mark.parametrize("is_absolute", [False, True])
def test_nothing_outside_the_allowed_folder_is_read(element, is_absolute, tmp_path):
    there, ball = tmp_path.resolve() if is_absolute else "../..", '<worldbody><geom size="1"/></worldbody>'
    files = {"a/b/model.xml": f"<mujoco>{element.format(there)}{ball}</mujoco>", "far.obj": TETRAHEDRON}
    files |= {"far.xml": "<mujoco/>", "a/b/near.xml": f'<mujoco><include file="{there}/far.xml"/></mujoco>'}
    path = write(tmp_path, files)
    os.symlink(tmp_path / "far.obj", path.parent / "link.obj")  # noqa: PTH211
    with pytest.raises(FormatError, match=r"is refused|not found under"):
        cg.load(path)
    if not is_absolute:
        assert cg.load(path, asset_root=tmp_path).bounds[1, 0] == pytest.approx(1)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("<package/>", "not MJCF"),
        ('<mujoco><worldbody><geom size="1" group="3"/></worldbody></mujoco>', "groups from 3"),
        ('<mujoco><include file="a.xml"/></mujoco>', "included twice"),
        ('<mujoco><asset><model file="a.xml"/></asset></mujoco>', "32 deep"),
        ('<mujoco>\n<asset>\n\n<mesh file="lost.stl"/></asset></mujoco>', "line 4: the <mesh> file 'lost.stl' was not"),
        ('<mujoco><worldbody>\n\n\n\n<geom type="blob"/></worldbody></mujoco>', "blob.*line 5 of a.xml"),
    ],
)
def test_mistakes_are_named(text, words, tmp_path):
    with pytest.raises(FormatError, match=words):
        cg.load(write(tmp_path, {"a.xml": text}))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(encoding, tmp_path):
    text = ARM.replace("upper", "épaule").replace("\n", "\r\n").replace(" ", "\t")
    assert cg.load(write(tmp_path, {"ARM.XML": text.encode(encoding)}))["épaule"].mesh is not None
