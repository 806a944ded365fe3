import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import softcg as cg


@pytest.fixture
def run_example(examples):
    return lambda name: runpy.run_path(str(examples / name), run_name="__main__")


def test_the_knot_is_what_its_script_makes(run_example, examples):
    run_example("make_knot.py")
    made, shipped = cg.load("knot.obj")["knot"], cg.load(examples / "knot.obj")["knot"]
    assert np.allclose(made.mesh.vertices, shipped.mesh.vertices, rtol=0, atol=0.0011)  # the last digit may differ
    assert np.array_equal(made.mesh.faces, shipped.mesh.faces)
    assert np.allclose(made.material.texture.image, shipped.material.texture.image, rtol=0, atol=1)
    assert sum(path.stat().st_size for path in examples.glob("knot*")) < 150_000


def test_the_knot_faces_outward(examples):
    a, b, c = cg.load(examples / "knot.obj").triangles().transpose(1, 0, 2)
    assert np.sum(a * np.cross(b, c)) > 0  # six times the volume


def test_first_scene(run_example):
    run_example("first_scene.py")
    with Image.open("first_scene.png") as image:
        is_drawn = (np.asarray(image) != 255).any(axis=2)
    assert 0.15 < is_drawn.mean() < 0.6


def test_robot_camera(run_example, folder):
    frame = run_example("robot_camera.py")["frame"]
    assert np.unique(frame.instance).tolist() == [1, 2, 3]
    assert np.load("robot_depth.npy")[frame.instance == 1] == pytest.approx(0.5)
    assert {path.name for path in folder.glob("*.png")} == {"robot_color.png", "robot_ids.png"}


def test_robot_arm(run_example):
    made = run_example("robot_arm.py")
    hand = made["first"].find("hand")
    assert hand.world_from_model[0, 3] == pytest.approx(-0.7 + 0.4 * np.sin(0.3) + 0.42 * np.sin(1.5))
    assert np.sum(made["frame"].instance == hand.id) > 100


def test_the_gallery_has_twelve_different_pictures(run_example, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr("sys.argv", ["gallery.py", "48"])
    sheet = np.asarray(run_example("gallery.py")["sheet"])
    panels = [sheet[top : top + 48, left : left + 48] for top in (0, 54, 108) for left in (0, 49, 98, 147)]
    assert min(panel.std() for panel in panels) > 20
    assert len({panel.tobytes() for panel in panels}) == 12


def test_tabletop(run_example):
    run_example("tabletop.py")
    infos = json.loads(Path("tabletop/train/000000/scene_gt_info.json").read_text())
    fractions = [each["visib_fract"] for view in infos.values() for each in view]
    assert len(fractions) > 100
    assert 0.1 < np.mean(np.less(fractions, 0.9)) < 0.9  # it is cluttered
    with Image.open("tabletop.png") as sheet:
        assert sheet.size == (1920, 960)


def test_toon(run_example):
    color = run_example("toon.py")["frame"].color
    solid = color[color[..., 3] == 255]
    assert 0.03 < np.mean(solid[:, :3].max(axis=1) < 30) < 0.3  # the ink


def test_materials(run_example):
    color = run_example("materials.py")["frame"].color
    gold, _, blue, *_ = (each[each[..., 3] == 255].mean(axis=0) for each in np.hsplit(color, 6))
    assert gold[0] > gold[2] + 40
    assert blue[2] > blue[0] + 40


def test_the_painter_fails_twice(run_example):
    frames = run_example("painter.py")["frames"]
    for name in ("cycle", "piercing"):
        right, painted = (frames[name, method].instance for method in ("zbuffer", "painter"))
        assert np.array_equal(right > 0, painted > 0)
        assert (right != painted).sum() > 200


def test_ray_tracing(run_example, monkeypatch):
    monkeypatch.setattr("sys.argv", ["ray_tracing.py", "40"])
    plain, *traced = (frame.color[..., :3].astype(int) for frame in run_example("ray_tracing.py")["frames"])
    assert all(np.mean(plain - each > 25) > 0.03 for each in traced)  # shadows
