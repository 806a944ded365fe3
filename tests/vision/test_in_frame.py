"""The share of an object that is in the picture, object coordinates, and 16-bit depth."""

import json

import cv2
import numpy as np
import pytest

import softcg as cg
from softcg.images.exact import encode_mask

PINHOLE = cg.Camera.look_at((0, 0, 1), (0, 0, 0), fov_y=90, size=200)
FLAT = cg.Camera.orbit((0, 0, 0), 1, 0, 0, ortho_height=2, size=200)


def card(left, width, height=1.0):
    scene = cg.Scene()
    scene.add(
        cg.modeling.plane(1, axis="z"), transform=cg.translation(left + width / 2, 0, 0) @ cg.scaling(width, height, 1)
    )
    return scene


@pytest.mark.parametrize("camera", [PINHOLE, FLAT])
@pytest.mark.parametrize(
    ("left", "width", "share"), [(0, 1, 1), (0.5, 1, 0.5), (0.96, 1, 0.04), (0, 25, 0.04), (-50, 100, 0.02)]
)
def test_the_share_in_frame_is_that_of_the_area(camera, left, width, share):
    (seen,) = cg.vision.annotate(card(left, width), camera)
    assert seen.visible_fraction == 1
    assert seen.in_frame_fraction == pytest.approx(share, rel=0.1 if width > 9 else 1e-6)


def test_lenses_points_and_a_floor_that_passes_the_eye_have_a_share_too():
    half = cg.Camera.panorama((0, 0, 0), (0, 0, -1), fov_x=180, fov_y=90, size=(128, 64))
    scene = cg.Scene()
    for place in [(3, 0, 0), (0, 0, -3)]:
        scene.add(cg.modeling.sphere(), transform=cg.translation(place))
    assert [each.in_frame_fraction for each in cg.vision.annotate(scene, half)] == pytest.approx([0.5, 1], abs=0.02)
    (row,) = cg.vision.annotate(cg.Mesh([(x + 0.5, 0, 0) for x in range(4)]), PINHOLE)
    assert row.in_frame_fraction == 0.25
    (floor,) = cg.vision.annotate(cg.modeling.plane(9999), cg.Camera.look_at((0, 1, 0), (0, 1, -1), size=60))
    assert floor.in_frame_fraction == pytest.approx(1 / 9, abs=0.005)


def test_a_canvas_wider_than_any_picture_is_drawn_in_parts():
    wide = cg.Camera.orbit((0, 0, 0), 1, 0, 0, ortho_height=2, size=(8000, 8))
    assert cg.vision.annotate(card(-2500, 5000), wide).objects[0].in_frame_fraction == pytest.approx(0.4)


def test_cocos_filter_counts_what_is_out_of_frame(tmp_path):
    images = {f"{left}.png": cg.vision.annotate(card(left, 1), PINHOLE) for left in (0.96, 0.5)}
    saved = json.loads(cg.vision.save_coco(tmp_path / "a.json", images, min_visible_fraction=0.1).read_text())
    assert [(each["image_id"], each["in_frame_fraction"]) for each in saved["annotations"]] == [(2, 0.5)]


@pytest.mark.parametrize("method", ["zbuffer", "raytrace"])
def test_object_coordinates_are_in_the_frame_of_the_labelled_node(method):
    scene, pose = cg.Scene(), cg.translation(0.4, 0.3, -1) @ cg.rotation(40, (1, 2, 3)) @ cg.scaling(1, 0.5, 1)
    scene.add(cg.modeling.sphere(0.5), transform=cg.translation(0.3, 0, 0), parent=scene.add(transform=pose, label="a"))
    field = scene.add_instances(cg.modeling.box(0.4), [cg.translation(-1, y, -1) for y in (-1, 1)], label="b")
    plain = scene.add(cg.modeling.box(0.4), transform=cg.translation(1, -1, -1))
    frame = cg.render(scene, PINHOLE, outputs=("object_coordinates", "instance"), method=method)
    assert list(frame) == ["object_coordinates", "instance"]
    assert np.linalg.norm(frame.object_coordinates[frame.instance == 2] - (0.3, 0, 0), axis=1) == pytest.approx(
        0.5, abs=0.005
    )
    for node in (*field.ids, plain.id):
        assert np.abs(frame.object_coordinates[frame.instance == node]).max(axis=1) == pytest.approx(0.2, abs=1e-3)
    assert np.array_equal(np.isnan(frame.object_coordinates[..., 0]), frame.instance == 0)


def test_a_frame_saves_sixteen_bit_depth(tmp_path):
    frame = cg.render(cg.modeling.sphere(0.5), PINHOLE, outputs=("color", "depth"))
    saved = cv2.imread(str(frame.save(tmp_path / "a.png", depth_scale=1000)), cv2.IMREAD_UNCHANGED)
    assert saved.dtype == np.uint16
    assert np.array_equal(saved, np.rint(frame.depth.astype(float) * 1000))
    for path, output, scale, message in [
        ("b.png", "depth", 1e6, "too much"),
        ("b.npy", "depth", 1, "is for depth"),
        ("b.png", "color", 1, "is for depth"),
    ]:
        with pytest.raises(cg.ArgumentError, match=message):
            frame.save(tmp_path / path, output, depth_scale=scale)
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize("seed", range(20))
def test_a_mask_is_a_sound_png(seed):
    rng = np.random.default_rng(seed)
    left, top, width, height, right, bottom = (rng.integers(0, 70, 6) * (rng.random(6) > 0.2)).tolist()
    whole = np.pad(patch := rng.random((height, width)) > 0.3, [(top, bottom + 1), (left, right + 1)])
    data = encode_mask(patch, left, top, whole.shape[::-1])
    assert np.array_equal(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED), whole * 255)
