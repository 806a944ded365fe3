import json
import warnings

import cv2
import numpy as np
import pytest
from lenses import DISTORTIONS, FISHEYE, POSE, SIZE, K
from numpy.testing import assert_allclose
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from shapes import cube, scene_of, sphere, square

import softcg as cg
from softcg.vision import amodal_masks, annotate, save_coco
from softcg.vision.amodal_masks import Patch
from softcg.vision.coco import run_lengths

# A unit is 10 pixels, and the origin is at the corner (32, 24).
FLAT = cg.Camera.look_at((0, 0, 9), (0, 0, 0), ortho_height=4.8, size=(64, 48))
CORNERS = {"card": {"low": (-0.9, -0.9, 0), "high": (0.9, 0.9, 0), "far": (50, 0, 0)}}
# pycocotools decodes masks in a way that NumPy 2 has deprecated.
pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")


def cards():
    scene = cg.Scene()
    scene.add(square(20), transform=cg.translation(0, 0, -3), name="wall")
    scene.add(square(), name="back", label="card")
    scene.add(square(), transform=cg.translation(1, 1, 1), name="front", label="card")
    scene.add(square(0.2), transform=cg.translation(0, 0, -1), name="buried", label="coin")
    scene.add(square(), transform=cg.translation(40, 0, 0), name="away", label="ball")
    return scene


def heap(count):
    rng, scene, meshes = np.random.default_rng(3), cg.Scene(), [cube(0.15), sphere(4)]
    for index in range(count):
        pose = cg.translation(rng.uniform(-3, 4, 3)) @ cg.rotation(rng.uniform(0, 90), rng.normal(size=3))
        scene.add(meshes[index % 2], transform=pose @ cg.scaling(0.4 if index % 2 else 2))
    scene.add(cg.Mesh([(0, 0, 0), (1, 0, 0)], lines=[(0, 1)]), cg.Material(line_width=15))
    scene.add(square(9), transform=cg.rotation_x(90) @ cg.translation(0, 0, 1))  # reaches behind the camera
    return scene


def test_areas_boxes_and_fractions_are_those_of_arithmetic():
    seen = annotate(cards(), FLAT)
    assert [(each.name, each.class_id, each.area, each.full_area, each.box, each.full_box) for each in seen] == [
        ("back", 2, 300, 400, (22, 14, 20, 20), (22, 14, 20, 20)),
        ("front", 2, 400, 400, (32, 4, 20, 20), (32, 4, 20, 20)),
        ("buried", 3, 0, 16, None, (30, 22, 4, 4)),
    ]
    assert [each.visible_fraction for each in seen] == [0.75, 1, 0]
    assert seen.classes == ("ball", "card", "coin")
    assert np.array_equal(seen.semantic, 2 * (seen.instance > 0))
    assert np.count_nonzero(seen.instance) == 700
    assert annotate(cards(), FLAT, classes=["card", "dog", "coin", "ball"]).semantic.max() == 1


@pytest.mark.parametrize(
    "camera",
    [
        cg.Camera.from_opencv(K, POSE, SIZE),
        cg.Camera.from_opencv(K, POSE, SIZE, DISTORTIONS["tilted"]),
        cg.Camera.from_opencv(K / [[3], [3], [1]], POSE, (50, 37), FISHEYE, fisheye=True),
        cg.Camera.look_at((1, 1, 2), (0, 0, 0), ortho_height=5, size=(61, 43)),
        cg.Camera.panorama((0.5, 0.4, 0), (0, 0, 1), size=(100, 50)),
    ],
    ids=lambda camera: camera.kind,
)
def test_each_full_mask_is_the_render_of_that_object_alone(camera):
    scene = heap(60)
    seen = {each.id: each for each in annotate(scene, camera)}
    together = cg.render(scene, camera, outputs="instance").instance
    assert sum(each.visible_fraction < 1 for each in seen.values()) > 5
    for node in scene:
        with warnings.catch_warnings(action="ignore", category=cg.SoftcgWarning):  # some are out of view
            alone = cg.render(scene_of(node.mesh, node.material, node.transform), camera, outputs="instance").instance
        assert (node.id in seen) == alone.any()
        if alone.any():
            assert np.array_equal(seen[node.id].full_mask, alone)
            assert np.array_equal(seen[node.id].mask, together == node.id)
            assert seen[node.id].full_box == cv2.boundingRect(alone.astype(np.uint8))


def test_hundreds_of_objects_take_few_renders(monkeypatch):
    renders = []
    monkeypatch.setattr(amodal_masks, "render", lambda *a, **k: renders.append(1) or cg.render(*a, **k))
    assert len(annotate(heap(400), cg.Camera.look_at((0, 4, 14), (0, 0, 0), size=(320, 240)))) > 350
    assert len(renders) < 50


def test_a_labelled_node_and_the_unlabelled_below_it_are_one_object():
    model = cg.Scene()
    model.add(cube(0.5), transform=cg.translation(1, 0, 0), parent=model.add(cube(0.5)))
    model.add(cube(0.1), transform=cg.translation(0, 1, 0), label="knob")
    model.add(cube(5)).visible = False
    scene, pose = cg.Scene(), cg.translation(0, -1, 0) @ cg.rotation_z(90)
    chair = scene.add(model, transform=pose, label="chair")
    seen = annotate(scene, FLAT)
    whole, knob = seen
    assert (whole.id, whole.area, knob.label, knob.area) == (chair.id, 200, "knob", 4)
    assert np.unique(seen.instance).tolist() == [0, chair.id, knob.id]
    assert_allclose(whole.bounds, [(-0.5, -0.5, -0.5), (1.5, 0.5, 0.5)])
    assert_allclose(
        whole.box_3d[[0, 1, 2, 7]], [(0.5, -1.5, -0.5), (0.5, -1.5, 0.5), (-0.5, -1.5, -0.5), (-0.5, 0.5, 0.5)]
    )


def test_labels_and_keypoints_follow_a_clip():
    scene = cards()
    joint = scene.add(name="joint", parent="back", transform=cg.translation(-0.5, 0, -0.1))
    scene.add_clip(cg.Track("back", "translation", [0, 1], [(0, 0, 0), (-2, 0, 0)]))
    scene["front"].label = "ball"
    options = {"time": 0.5, "keypoints": {"card": {"elbow": joint.name}}}
    back = annotate(scene, FLAT, **options).objects[0]
    assert (back.box, back.visible_fraction) == ((12, 14, 20, 20), 1)
    assert_allclose(back.keypoints.pixels, [(16.5, 23.5)])
    assert not back.keypoints.visible[0]
    assert annotate(scene, FLAT, keypoint_tolerance=0.11, **options).objects[0].keypoints.visible[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classes": ["cards", "coin", "ball"]}, "label 'card', which is not in classes. Did you mean 'cards'"),
        ({"classes": "card"}, "classes must be a list"),
        ({"classes": ["card", "card"]}, "twice"),
        ({"keypoints": {"cart": {"a": (0, 0, 0)}}}, "Did you mean 'card'"),
        ({"keypoints": {"card": [(0, 0, 0)]}}, "dict of dicts"),
        ({"keypoints": {"card": {"a": (0, 0)}}}, "keypoint 'a' must have shape"),
        ({"keypoints": {"card": {"a": "wall"}}}, "has no node 'wall'"),
        ({"camera": None}, "frame.camera"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(cg.Error, match=message):
        annotate(cards(), **{"camera": FLAT} | options)


def test_pycocotools_reads_the_file_and_scores_it_as_perfect(tmp_path):
    views = {f"{x}.png": annotate(cards(), FLAT.placed(cg.translation(x, 0, 9)), keypoints=CORNERS) for x in (0, 1)}
    coco = COCO(save_coco(tmp_path / "coco.json", (pair for pair in views.items())))
    assert [each["name"] for each in coco.loadCats([1, 2, 3])] == ["ball", "card", "coin"]
    for image in coco.loadImgs(coco.getImgIds()):
        records, objects = coco.loadAnns(coco.getAnnIds(image["id"])), views[image["file_name"]].objects[:2]
        for record, seen in zip(records, objects, strict=True):
            assert np.array_equal(coco.annToMask(record), seen.mask)
            assert np.array_equal(coco_masks.decode(record["amodal_segmentation"]), seen.full_mask)
            assert coco_masks.toBbox(record["segmentation"]).tolist() == record["bbox"]
            assert coco_masks.area(record["segmentation"]) == record["area"]
    assert (coco.anns[1]["keypoints"], coco.anns[1]["num_keypoints"]) == ([23, 33, 2, 41, 15, 1, 0, 0, 0], 2)
    for kind in ("bbox", "segm", "keypoints"):
        guesses = coco.loadRes([record | {"score": 1} for record in coco.anns.values()])
        scores = COCOeval(coco, guesses, kind)
        scores.params.kpt_oks_sigmas = np.full(3, 0.05)
        scores.evaluate(), scores.accumulate(), scores.summarize()
        assert scores.stats[0] == pytest.approx(1)


def test_run_lengths_are_those_of_pycocotools():
    rng = np.random.default_rng(0)
    masks = [rng.random(rng.integers(1, 60, 2)) < share for share in (0.02, 0.5, 0.98, 1.1) for _ in range(25)]
    masks.append(np.pad(np.eye(3, dtype=bool), ((1500, 0), (1200, 700))))
    for mask in filter(np.any, masks):
        ours = run_lengths(Patch(0, 0, mask).trimmed(), mask.shape[::-1])
        assert ours["counts"].encode() == coco_masks.encode(np.asfortranarray(mask, np.uint8))["counts"]


def test_faint_objects_can_be_left_out_and_classes_are_merged_by_name(tmp_path):
    other = cg.Scene()
    other.add(square(), label="coin")
    views = {"a.png": annotate(cards(), FLAT), tmp_path / "b.png": annotate(other, FLAT)}
    saved = json.loads(save_coco(tmp_path / "coco.json", views, min_visible_fraction=0.8).read_text())
    assert [(each["image_id"], each["category_id"]) for each in saved["annotations"]] == [(1, 2), (2, 3)]


def test_a_bad_export_writes_nothing(tmp_path):
    plain, with_points = annotate(cards(), FLAT), annotate(cards(), FLAT, keypoints=CORNERS)
    for images, message in [(plain, "pair file names"), ({"a": plain, "b": with_points}, "other keypoints in b")]:
        with pytest.raises(cg.Error, match=message):
            save_coco(tmp_path / "coco.json", images)
    assert not list(tmp_path.iterdir())
