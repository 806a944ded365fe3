"""Each recipe of the manual runs as it stands, and does its job."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import trimesh
from PIL import Image

import softcg as cg
from softcg.extras import REQUIREMENTS

ROOT = Path(__file__).parents[1]


@pytest.fixture
def follow(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")

    def run(title, page="recipes"):
        section = (ROOT / f"docs/{page}.md").read_text(encoding="utf-8").split(f"## {title}")[1].split("\n## ")[0]
        names = {}
        for language, code in re.findall(r"```(\w+)\n(.*?)```", section, re.DOTALL):
            if language == "python":
                exec(code, names)
            else:
                for line in code.splitlines():
                    subprocess.run([sys.executable, "-m", *shlex.split(line)], check=True)
        return names

    return run


def pixels(path):
    with Image.open(path) as image:
        return np.asarray(image)


def test_the_first_commands(follow):
    follow("Look at a model", "getting-started")
    assert pixels("knot.png")[..., 3].any()
    assert {path.name for path in Path("thumbnails").iterdir()} == {"arm.urdf.png", "knot.obj.png"}


def test_the_datasets_boxes_hold_what_its_pictures_show(follow):
    follow("A labelled dataset")
    coco = json.loads(Path("dataset/coco.json").read_text())
    crate = next(each["id"] for each in coco["categories"] if each["name"] == "crate")
    boxes = [each["bbox"] for each in coco["annotations"] if each["category_id"] == crate]
    for image, (left, top, width, height) in zip(coco["images"], boxes, strict=True):
        red, green, blue, _ = pixels(f"dataset/{image['file_name']}").astype(int).transpose(2, 0, 1)
        is_teal = (red < green - 50) & (abs(green - blue) < 8)
        assert is_teal[top : top + height, left : left + width].sum() > 0.9 * is_teal.sum() > 1000


def test_the_wrist_camera_sees_the_block_where_it_is(follow):
    made = follow("A robot")
    frame = made["frame"]
    u, v, depth = frame.camera.project((0.6, 0, 0.06))  # the middle of its top
    assert frame.instance[round(v), round(u)] == made["block"].id
    assert frame.depth[round(v), round(u)] == pytest.approx(depth, abs=1e-3)


def test_the_vase_is_hollow_watertight_and_in_millimetres(follow):
    made = follow("A vase")
    theirs = trimesh.load("vase.stl")
    assert theirs.is_watertight
    assert theirs.bounds[:, 2] == pytest.approx((0, 150))
    assert made["vase"].contains([(0, 0, 1), (0, 0, 75), (0, 0, 149)]).tolist() == [True, False, False]
    assert made["vase"].genus == 0  # the inside breaks through no wall
    assert cg.load("vase.3mf").bounds[1, 2] == pytest.approx(0.15)


def test_the_picture_test_fails_until_its_picture_is_accepted(follow, monkeypatch):
    test = follow("A picture test")["test_the_part"]
    monkeypatch.setenv("SOFTCG_UPDATE_GOLDEN", "0")
    with pytest.raises(AssertionError, match="does not exist"):
        test()
    for update in "10":
        monkeypatch.setenv("SOFTCG_UPDATE_GOLDEN", update)
        test()
    assert [path.name for path in Path("tests/golden").iterdir()] == ["part.png"]


def test_the_manual_lists_every_extra():
    section = (ROOT / "docs/installing.md").read_text(encoding="utf-8").split("## Extras")[1].split("\n## ")[0]
    listed = re.findall(r"^\| `(\w+)` \|", section, re.MULTILINE)
    assert set(listed) == {*REQUIREMENTS, "all"}


def test_pybullets_links_are_where_softcg_draws_them(follow):
    pybullet = pytest.importorskip("pybullet")
    made = follow("PyBullet's camera")
    index = next(info[0] for info in made["joints"] if info[12] == b"hand")
    pose = made["matrix"](*pybullet.getLinkState(made["body"], index, computeForwardKinematics=True)[4:6])
    pybullet.disconnect()
    assert made["robot"].joints["elbow"].value > 0.01
    np.testing.assert_allclose(made["robot"].find("hand").world_from_model, pose, atol=1e-6)
    assert (made["frame"].instance == made["robot"].find("hand").id).any()
