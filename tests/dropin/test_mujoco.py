"""softcg.mujoco against MuJoCo's own renderer on llvmpipe, and against arithmetic."""

import mujoco_scenes
import numpy as np
import pytest
from mujoco_scenes import FLAGS, SCENES, mujoco, yard
from numpy.testing import assert_array_equal

from softcg.errors import ArgumentError, SoftcgWarning
from softcg.mujoco import BatchRenderer, Renderer, UnsupportedError
from softcg.mujoco.assets import checksum

OUTPUTS = "color", "depth", "segmentation"


@pytest.fixture(scope="module")
def expected(peer_results):
    return peer_results(mujoco_scenes)


@pytest.mark.parametrize("name", SCENES)
def test_the_pictures_are_mujocos(name, expected):
    color, depth, ids = drawn = SCENES[name](Renderer)
    assert [(each.shape, each.dtype) for each in drawn] == [(each.shape, each.dtype) for each in expected[name]]
    assert np.abs(color.astype(int) - expected[name][0]).mean() < (3 if name in mujoco_scenes.OF_THE_YARD else 1.5)
    assert np.percentile(np.abs(depth / expected[name][1] - 1), 90) < 2e-3
    assert (ids == expected[name][2]).all(axis=-1).mean() > 0.99


def draw(renderer, data, camera="plain"):
    for _ in range(2):  # MuJoCo puts an endless plane under the camera of the time before
        renderer.update_scene(data, camera)
    return renderer.render()


def choose(renderer, output):
    if output != "color":
        getattr(renderer, f"enable_{output}_rendering")()
    return renderer


def paint_one_texel(model):
    model.tex_data[model.tex_adr[1] + 3 * (64 * 10 + 10)] ^= 255


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model.geom_rgba.fill(0.9),
        lambda model: model.mat_rgba.fill(0.6),
        lambda model: model.mat_texrepeat[1].fill(4),
        lambda model: model.light_diffuse.fill(0.1),
        lambda model: model.light_castshadow.fill(False),
        lambda model: np.copyto(model.tex_data, model.tex_data[::-1].copy()),
        lambda model: model.hfield_data.fill(1),
        paint_one_texel,
    ],
)
def test_a_change_to_the_model_is_seen(change):
    model, data = yard()
    before = draw(renderer := Renderer(model, 120, 160), data)
    change(model)
    after = draw(renderer, data)
    assert (after != before).any()
    assert_array_equal(after, draw(Renderer(model, 120, 160), data))


def test_a_checksum_sees_any_byte_and_any_swap():
    random = np.random.default_rng(0)
    for start in range(4):
        values = random.integers(0, 256, 700, np.uint8)[start:]
        sums = {checksum(values), checksum(np.roll(values, 128))}
        for index in range(len(values)):
            values[index] ^= 128
            sums.add(checksum(values))
            values[index] ^= 128
        assert len(sums) == len(values) + 2


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize("threads", [1, 3])
def test_a_batch_is_a_loop(output, threads):
    model, _ = yard()
    datas, cameras = [mujoco.MjData(model) for _ in range(7)], [0, 0, 1, 1, "calibrated", -1, 0]
    for index, data in enumerate(datas):
        data.qpos += np.random.default_rng(index).normal(0, 0.03, model.nq) + np.eye(model.nq)[0] * index
        mujoco.mj_forward(model, data)
    one, many = choose(Renderer(model, 50, 70), output), choose(BatchRenderer(model, 50, 70, threads=threads), output)
    loop = [one.update_scene(*each) or one.render() for each in zip(datas, cameras, strict=True)]
    assert_array_equal(many.render(datas, cameras), loop)
    assert many.render([]).shape[:3] == (0, 50, 70)


@pytest.mark.parametrize("output", OUTPUTS)
def test_out_is_filled_and_returned(output):
    model, data = yard()
    picture = draw(renderer := choose(Renderer(model, 30, 40), output), data)
    out = np.zeros_like(picture)
    assert renderer.render(out=out) is out
    assert_array_equal(out, picture)
    with pytest.raises(ValueError, match="out must be a writable array of shape"):
        renderer.render(out=out[1:])


def test_depth_is_the_distance_along_the_axis():
    model = mujoco.MjModel.from_xml_string(
        '<mujoco><worldbody><camera pos="0 0 2.5"/><geom type="box" size="9 9 .25"/></worldbody></mujoco>'
    )
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    assert draw(choose(Renderer(model, 20, 30), "depth"), data, 0) == pytest.approx(np.full((20, 30), 2.25), 1e-5)


def test_an_empty_model_is_black():
    model = mujoco.MjModel.from_xml_string("<mujoco/>")
    assert not draw(Renderer(model, 8, 8), mujoco.MjData(model), -1).any()


def test_mistakes_are_named():
    model, data = yard()
    with Renderer(model) as renderer:
        with pytest.raises(ArgumentError, match="update_scene"):
            renderer.render()
        with pytest.raises(ValueError, match="Did you mean 'plain'"):
            renderer.update_scene(data, "plane")
        with pytest.raises(ValueError, match="camera"):
            renderer.update_scene(data, 3)
        with pytest.raises(ArgumentError, match="mj_forward"):
            draw(renderer, mujoco.MjData(model))
        with pytest.raises(ArgumentError, match="data is of another model"):
            renderer.update_scene(mujoco.MjData(mujoco.MjModel.from_xml_string("<mujoco/>")))
        renderer.update_scene(yard()[1])
        renderer.update_scene(data)
        renderer.scene.geoms[0].label = "floor"
        with pytest.warns(SoftcgWarning, match="labels"):
            renderer.render()
        renderer.scene.flags[FLAGS.mjRND_DEPTH] = True
        with pytest.raises(UnsupportedError, match="mjRND_DEPTH"):
            renderer.render()
    renderer.scene.flags[FLAGS.mjRND_DEPTH] = False
    with pytest.raises(RuntimeError, match="after close"):
        draw(renderer, data)
