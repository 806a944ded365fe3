"""The Khronos models that show a check mark or an arrow where a renderer is right."""

import itertools

import numpy as np
import pytest
from corpus.views import Front, check_mark, is_green, likeness, sample
from scipy import ndimage

import softcg as cg

MAP_OF_ROW = {
    "BaseColor": "texture",
    "Emission": "emissive_texture",
    "Normal": "normal_texture",
    "MetalRough": "metallic_roughness_texture",
    "Occlusion": "occlusion_texture",
    "Unlit": "texture",
    "Clearcoat": "clearcoat_texture",
    "ClearcoatRough": "clearcoat_roughness_texture",
    "ClearcoatNormal": "clearcoat_normal_texture",
}


def middle(node):
    return (node.world_from_model @ (*node.mesh.bounds.mean(axis=0), 1))[:2]


def assert_green_check(tile):
    assert likeness(is_green(tile), check_mark(len(tile))) > 0.6


@pytest.fixture(scope="module")
def effects_of_maps(corpus):
    """For each tile of TextureTransformMultiTest, how far its map changes each pixel."""
    scene = sample(corpus, "TextureTransformMultiTest")
    nodes = {(row, column): scene[row + column] for row in MAP_OF_ROW for column in ("UV0", "UV1", "Sample")}
    mapped = Front(scene, 200, tone_mapping="none")
    for (row, _), node in nodes.items():
        setattr(node.material, MAP_OF_ROW[row], None)
    plain = Front(scene, 200, tone_mapping="none")
    return {
        key: np.abs(mapped.tile(*middle(node), 0.2) - plain.tile(*middle(node), 0.2)).max(axis=2)
        for key, node in nodes.items()
    }


@pytest.mark.parametrize("column", ["UV0", "UV1"])
@pytest.mark.parametrize("row", MAP_OF_ROW)
def test_each_kind_of_map_is_transformed_into_its_check_mark(effects_of_maps, row, column):
    effect = effects_of_maps[row, column]
    assert effect.max() >= 10
    blurred = (ndimage.gaussian_filter(each, 1) for each in (effect, effects_of_maps[row, "Sample"]))
    assert likeness(*blurred) > 0.85  # the sample's image has other texels, so fine highlights differ
    assert abs(likeness(effect > 2, check_mark(len(effect)))) > 0.4


def test_offsets_show_check_marks_and_arrows_point_at_the_green_marks(corpus):
    scene = sample(corpus, "TextureTransformTest")
    view = Front(scene, 100)
    for name, lit in {"U": (0, 1, 0), "V": (0, 0, 1), "UV": (0, 1, 1)}.items():
        assert tuple(view.at(*np.add(middle(scene[f"Offset {name}"]), (-0.4, 0.4))) > 100) == lit
    for name in ("Rotation", "Scale", "All"):
        centre, mark = middle(scene[name]), middle(scene[f"{name} - Correct"])
        rows, columns = np.nonzero(view.tile(*centre, 0.96).max(axis=2) < 60)
        arrow = centre + np.column_stack([columns - 47.5, 47.5 - rows]) / 100
        along, across = np.linalg.svd(arrow - arrow.mean(axis=0), full_matrices=False)[2]
        to_mark = mark - arrow.mean(axis=0)
        assert abs(to_mark @ across) < 0.1 * abs(to_mark @ along), name


def test_wrap_modes_and_sides_show_their_sample_passes(corpus):
    view = Front(sample(corpus, "TextureSettingsTest"), 40)
    for y in (2.54, 1.52, -1.6, -2.64, -3.68, -4.71):
        assert_green_check(view.tile(0.45, y, 0.9))
    for y in (0.47, -0.57):  # clamping leaves plain green
        assert is_green(view.tile(0.45, y, 0.8)).all()


def test_mirrored_nodes_keep_their_fronts_and_their_shading(corpus):
    view = Front(sample(corpus, "NegativeScaleTest"), 40)
    for x, y in itertools.product((0.01, 1.9), (2.68, 1.52)):
        assert_green_check(view.tile(x, y, 0.9))
    for y in (-1, -2.25, -3.5):
        assert likeness(view.tile(1, y, 0.65), view.tile(3, y, 0.65)) > 0.95


def test_vertex_colours_leave_one_check_mark_of_each_colour(corpus):
    view = Front(sample(corpus, "VertexColorTest"), 100)
    for channel, x in enumerate((-0.55, 0, 0.55)):
        tile = view.tile(x, 0.34, 0.36)
        assert tile[..., channel].max() > 150
        assert np.delete(tile, channel, axis=2).max() < 50


def test_cutoffs_end_at_their_arrows_and_blending_fades(corpus):
    scene = sample(corpus, "AlphaBlendModeTest")
    whole = Front(scene, 50)
    assert not (whole.rgb[..., 0] > whole.rgb[..., 1:].max(axis=2) + 80).any(), "a red mark shows"
    arrows = scene["GreenArrows"].mesh.vertices @ scene["GreenArrows"].world_from_model[:3, :3].T
    arrows += scene["GreenArrows"].world_from_model[:3, 3]
    scene["Bed"].visible = False
    view = Front(scene, 50)
    view.rgb = view.alpha[..., None]
    for x in (0, 1.5, 3):
        height = np.mean(arrows[np.abs(arrows[:, 0] - x - 0.55) < 0.2, 1])
        assert [view.at(x, height + step)[0] for step in (-0.05, 0.05)] == [255, 0]
    heights = np.linspace(0.3, 1.8, 6)
    assert {view.at(-3, y)[0] for y in heights} == {255}
    assert (np.diff([int(view.at(-1.5, y)[0]) for y in heights]) < -20).all()


@pytest.mark.parametrize("behind", [False, True])
@pytest.mark.parametrize(("name", "group", "count"), [("NormalTangentTest", 2, 30), ("NormalTangentMirrorTest", 4, 40)])
def test_mapped_bumps_shine_like_the_real_one_beside_them(corpus, name, group, count, behind):
    view = Front(sample(corpus, name), 200, behind)
    boxes = ndimage.find_objects(ndimage.label(view.alpha == 255)[0])
    squares = [box for box in boxes if 0.9 < (box[0].stop - box[0].start) / (box[1].stop - box[1].start) < 1.1]
    assert len(squares) == count
    squares.sort(key=lambda box: (box[0].start // 40, -box[1].start if behind else box[1].start))
    bumps = [ndimage.gaussian_filter(view.rgb[box][14:46, 14:46], (1.5, 1.5, 0)) for box in squares]
    for index, bump in enumerate(bumps):
        assert likeness(bump, bumps[index - index % group]) > 0.85, index


@pytest.mark.parametrize("name", ["X1", "X2", "Y1", "Y2", "Z1", "Z2"])
def test_orientation_arrows_touch_their_targets(corpus, name):
    scene = sample(corpus, "OrientationTest")
    outward = np.eye(3)["XYZ".index(name[0])] * (1 if name[1] == "1" else -1)
    camera = cg.Camera.look_at(20 * outward, (0, 0, 0), up=np.roll(outward, 1), ortho_height=10)
    ids = cg.render(scene, camera, 200, outputs="instance").instance
    arrow, target = (ids == scene[kind + name].id for kind in ("Arrow", "Target"))
    assert min(arrow.sum(), target.sum()) > 50
    assert ndimage.distance_transform_edt(~arrow)[target].min() < 4
