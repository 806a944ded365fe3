"""The examples, and the samples in the manual."""

import multiprocessing
import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import softcg as cg

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_samples(page, after="#"):
    names, text = {}, (ROOT / "docs" / page).read_text(encoding="utf-8").split(after, 1)[1]
    exec("".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), names)
    return names


def test_the_samples_of_the_vision_page(tmp_path):
    made = run_samples("vision.md")
    assert made["found"].visible.tolist() == [True, False]
    assert made["flow"].occluded.any()
    assert {path.name for path in tmp_path.iterdir()} == {"cloud.ply", "coco.json", "images"}


def test_the_samples_of_the_camera_page_and_of_pyrender():
    assert run_samples("cameras.md")["camera"].size == (640, 480)
    made = run_samples("drop-ins.md", after="\n## pyrender")
    assert made["depth"][made["mask"]].min() == pytest.approx(3, abs=0.01)


def test_opencv_finds_the_pose_of_the_photo_and_the_rest_of_it_is_kept():
    made = runpy.run_path(str(ROOT / "examples" / "over_a_photo.py"))
    true_eye, found_eye = cg.Camera.orbit((0, 0, 0.03), 0.36, 20, 42, up="z").position, made["camera"].position
    assert np.abs(found_eye) == pytest.approx(np.abs(true_eye), abs=0.001)  # the board may be taken the other way round
    assert found_eye[2] > 0
    assert 0.03 < (made["frame"].color[..., :3] != made["photo"]).any(axis=2).mean() < 0.6


def test_the_dataset_gives_the_same_samples_in_worker_processes(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    from torch_loader import RenderedScenes

    dataset = RenderedScenes(3, size=48)
    here = [dataset[index] for index in range(len(dataset))]
    with multiprocessing.get_context("spawn").Pool(2) as workers:
        there = workers.map(dataset.__getitem__, range(len(dataset)))
    np.testing.assert_equal(there, here)
    assert here[0]["image"].shape == (3, 48, 48)
    assert np.array_equal(here[0]["classes"] > 0, here[0]["depth"] > 0)
