"""BOP's files, checked from those files alone: Embree casts rays at the saved models in the saved poses."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
import trimesh
from scipy.spatial.distance import pdist
from trimesh.ray.ray_pyembree import RayMeshIntersector

import softcg as cg

pytestmark = pytest.mark.usefixtures("in_process")

SIZE, K = (80, 60), np.array([[90, 0, 41.3], [0, 95, 28.1], [0, 0, 1]])
WEDGE = cg.Mesh([(0, 0, 0), (3, 0, 0), (0, 2, 0), (0, 0, 1)], [(0, 2, 1), (0, 3, 2), (0, 1, 3), (1, 2, 3)])


def heap(index, rng, unit="m", per_metre=1):
    scene = cg.Scene(up="y")
    scene.unit = unit
    top = scene.add(transform=cg.scaling(per_metre))
    scene.add(cg.modeling.plane(0.8), transform=cg.translation(0, -0.03, 0), parent=top)
    for number in range(8):
        pose = cg.translation(rng.uniform(-1, 1, 3) * (0.25, 0.03, 0.15)) @ cg.rotation(
            rng.uniform(0, 360), rng.normal(size=3)
        )
        if number % 2:
            scene.add(WEDGE, cg.Material("red"), pose @ cg.scaling(-0.04, 0.05, 0.06), parent=top, label="wedge")
        else:
            holder = scene.add(transform=pose, parent=top, label="pair")
            for x in (0, 0.08):
                scene.add(cg.modeling.box(0.06), transform=cg.translation(x, 0, 0), parent=holder)
    aimed = (cg.Camera.orbit((0, 0, 0), 0.45 * per_metre, rng.uniform(0, 360), 35) for _ in range(2))
    return scene, [cg.Camera.from_opencv(K, each.opencv_from_world, SIZE) for each in aimed]


def stored(name):
    return json.loads(Path("out", name).read_text())


def distances_on_large_canvas(model, pose):
    placed = model.vertices @ np.reshape(pose["cam_R_m2c"], (3, 3)).T + pose["cam_t_m2c"]
    v, u = np.mgrid[-SIZE[1] : 2 * SIZE[1], -SIZE[0] : 2 * SIZE[0]]
    rays = np.dstack([u, v, np.ones_like(u)]).reshape(-1, 3) @ np.linalg.inv(K).T
    caster = RayMeshIntersector(trimesh.Trimesh(placed, model.faces))
    points, hit, _ = caster.intersects_location(np.zeros_like(rays), rays, multiple_hits=False)
    distances = np.zeros(len(rays))
    distances[hit] = np.linalg.norm(points.reshape(-1, 3), axis=1)
    return distances.reshape(u.shape), np.linalg.norm(rays, axis=1).reshape(u.shape)


def box_of(mask, left=0, top=0):
    y, x = np.nonzero(mask)
    return [x.min() + left, y.min() + top, np.ptp(x), np.ptp(y)] if len(x) else [-1] * 4


@pytest.mark.parametrize(
    ("unit", "per_metre", "depth_scale"), [("m", 1, 1000), ("cm", 100, "auto"), ("mm", 1000, None)]
)
def test_masks_and_infos_follow_from_the_models_the_poses_and_the_depth(unit, per_metre, depth_scale):
    cg.render_dataset(lambda i, rng: heap(i, rng, unit, per_metre), 1, "out", format="bop", depth_scale=depth_scale)
    models = {number: trimesh.load(f"out/models/obj_{number:06d}.ply", process=False) for number in (1, 2)}
    poses, infos, cameras = (stored(f"train/000000/scene_{each}.json") for each in ("gt", "gt_info", "camera"))
    within, fractions = np.s_[SIZE[1] : 2 * SIZE[1], SIZE[0] : 2 * SIZE[0]], []
    for view, camera in cameras.items():
        assert camera["cam_K"] == K.ravel().tolist()
        assert np.linalg.norm(camera["cam_t_w2c"]) == pytest.approx(450)
        depth = cv2.imread(f"out/train/000000/depth/{int(view):06d}.png", cv2.IMREAD_UNCHANGED)
        assert depth.dtype == np.uint16
        assert cv2.imread(f"out/train/000000/rgb/{int(view):06d}.png", cv2.IMREAD_UNCHANGED).shape == (60, 80, 3)
        for number, (pose, info) in enumerate(zip(poses[view], infos[view], strict=True)):
            assert np.linalg.det(np.reshape(pose["cam_R_m2c"], (3, 3))) == pytest.approx(1)
            alone, lengths = distances_on_large_canvas(models[pose["obj_id"]], pose)
            in_scene = depth * camera["depth_scale"] * lengths[within]
            visible = (alone[within] > 0) & ((alone[within] - in_scene <= 15) | (in_scene == 0))
            for folder, expected in (("mask", alone[within] > 0), ("mask_visib", visible)):
                mask = cv2.imread(f"out/train/000000/{folder}/{int(view):06d}_{number:06d}.png", cv2.IMREAD_UNCHANGED)
                assert np.count_nonzero(mask != 255 * expected) <= 2
            counts = [info[f"px_count_{each}"] for each in ("all", "valid", "visib")]
            assert counts == pytest.approx(
                [(alone > 0).sum(), (in_scene[alone[within] > 0] > 0).sum(), visible.sum()], abs=2
            )
            assert info["bbox_visib"] == box_of(mask)
            assert info["bbox_obj"] == pytest.approx(box_of((alone > 0) & visible.any(), -SIZE[0], -SIZE[1]), abs=1)
            assert info["visib_fract"] == counts[2] / counts[0]
            fractions.append((info["visib_fract"], counts[1] / counts[0]))
    assert len(fractions) > 10
    assert any(in_frame < 0.8 for _, in_frame in fractions)
    assert any(visible < 0.8 * in_frame for visible, in_frame in fractions)


def test_models_are_centred_z_up_and_in_millimetres():
    cg.render_dataset(heap, 2, "out", format="bop", classes=["wedge", "unseen", "pair"], outputs="object_coordinates")
    infos = stored("models/models_info.json")
    assert {number: info["name"] for number, info in infos.items()} == {"1": "wedge", "3": "pair"}
    assert [infos["1"][f"size_{axis}"] for axis in "xyz"] == pytest.approx([120, 60, 100])
    for number, info in infos.items():
        model = trimesh.load(f"out/models/obj_{int(number):06d}.ply", process=False)
        assert model.bounds == pytest.approx(np.outer([1, -1], [info[f"min_{axis}"] for axis in "xyz"]))
        assert info["diameter"] == pytest.approx(pdist(model.vertices).max())
        assert model.volume > 0
    assert (trimesh.load("out/models/obj_000001.ply").visual.vertex_colors == (255, 0, 0, 255)).all()
    assert stored("camera.json") == {
        "cx": 41.3,
        "cy": 28.1,
        "depth_scale": 1,
        "fx": 90,
        "fy": 95,
        "height": 60,
        "width": 80,
    }

    coordinates, shown = np.load("out/train/000001/object_coordinates/000000.npy"), 0
    for pose in stored("train/000001/scene_gt.json")["0"]:
        pixels = (coordinates @ np.reshape(pose["cam_R_m2c"], (3, 3)).T + pose["cam_t_m2c"]) @ K.T
        shown += np.abs(pixels[..., :2] / pixels[..., 2:] - np.dstack(np.indices((60, 80))[::-1])).max(axis=2) < 0.01
    assert np.array_equal(shown, ~np.isnan(coordinates[..., 0]))


def test_the_filter_counts_bops_fraction_and_keeps_the_files_in_step():
    cg.render_dataset(heap, 1, "out", format="bop", min_visible_fraction=0.8)
    infos, poses = stored("train/000000/scene_gt_info.json"), stored("train/000000/scene_gt.json")
    assert min(each["visib_fract"] for view in infos.values() for each in view) >= 0.8
    assert 0 < len(poses["1"]) == len(infos["1"]) == len(list(Path("out/train/000000/mask").glob("000001_*"))) < 8


def test_each_size_of_a_class_is_an_object_and_takes_its_first_colour():
    def sized(index, rng):
        scene = cg.Scene()
        scene.add(
            cg.modeling.sphere(),
            cg.Material((index / 5, 0, 0)),
            cg.rotation_y(31 * index) @ cg.scaling(1 + index % 2),
            label="ball",
        )
        return scene, None

    with pytest.warns(cg.SoftcgWarning, match="the class 'ball' has 2 shapes or sizes"):
        cg.render_dataset(sized, 4, "out", format="bop", size=16)
    assert [stored(f"train/{index:06d}/scene_gt.json")["0"][0]["obj_id"] for index in range(4)] == [1, 2, 1, 2]
    assert stored("models/models_info.json")["2"]["diameter"] == pytest.approx(2000)
    assert trimesh.load("out/models/obj_000002.ply").visual.vertex_colors[0, 0] == 51


def test_classes_of_one_shape_keep_their_colours_and_single_precision_makes_no_new_shape():
    def twins(index, rng):
        scene = cg.Scene()
        for color in ("red", "blue") * 4:
            pose = cg.translation(rng.normal(size=3)) @ cg.rotation(rng.uniform(0, 360), rng.normal(size=3))
            scene.add(WEDGE, cg.Material(color), pose.astype(np.float32), label=color)
        return scene, None

    cg.render_dataset(twins, 1, "out", format="bop", size=32, outputs="color.jpg")
    assert list(stored("models/models_info.json")) == ["1", "2"]
    colors = [trimesh.load(f"out/models/obj_00000{number}.ply").visual.vertex_colors[0, :3] for number in (1, 2)]
    assert np.array_equal(colors, [(0, 0, 255), (255, 0, 0)])
    assert cv2.imread("out/train/000000/rgb/000000.jpg")[0, 0].max() < 20


def test_a_skinned_model_is_one_object_wherever_it_stands(corpus):
    def foxes(index, rng):
        scene, fox = cg.Scene(up="z"), cg.load(corpus / "gltf/Fox/glTF-Binary/Fox.glb")
        for _ in range(3):
            pose = cg.translation(rng.normal(size=3) / 5) @ cg.rotation_z(rng.uniform(0, 360)) @ cg.scaling(0.002)
            scene.add(fox, transform=pose, label="fox")
        return scene, None

    cg.render_dataset(foxes, 1, "out", format="bop", size=64)
    assert list(stored("models/models_info.json")) == ["1"]
    assert stored("models/models_info.json")["1"]["size_z"] == pytest.approx(158, abs=1)  # it stands on its feet


def test_what_bop_cannot_hold_fails_its_scene():
    views = [(WEDGE, cg.Camera.panorama((0, 0, 9), (0, 0, 0))), (cg.Mesh([(0, 0, 0), (1, 1, 1)]), None)]
    cg.render_dataset(lambda index, rng: views[index], 2, "out", format="bop", size=(16, 8))
    lens, cloud = (entry.error for entry in cg.read_manifest("out"))
    assert "only pinhole cameras" in lens
    assert "made of faces" in cloud
