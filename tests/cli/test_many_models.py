import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import softcg as cg


@pytest.fixture(autouse=True)
def parts(folder):
    cg.save(cg.modeling.box(), "parts/a.stl")
    cg.save(cg.modeling.cone(), "parts/a.ply")
    cg.save(cg.modeling.torus(), "parts/round/b.obj")
    Path("parts/notes.md").write_text("no model")


def pictures(folder):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*.*g"))


@pytest.mark.parametrize("out", ["thumbs", "thumbs/", "parts"])
def test_a_folder_gives_the_picture_that_each_model_gets_alone(softcg, out):
    result = softcg(f"render parts -o {out} --size 24")
    assert (result.status, result.err) == (0, "")
    assert pictures(out) == ["a.ply.png", "a.stl.png", "round/b.obj.png"]
    with Image.open(Path(out, "a.stl.png")) as image:
        assert np.array_equal(image, cg.render(cg.load("parts/a.stl"), size=24).color)


def test_files_go_by_their_own_names_and_outputs_choose_the_format(softcg):
    softcg("render wedge.obj parts/round/b.obj -o out --size 8 --outputs color.jpg,depth")
    softcg("render parts/a.stl -o out --size 8")
    assert pictures("out") == ["a.stl.png", "b.obj.jpg", "b.obj_depth.png", "wedge.obj.jpg", "wedge.obj_depth.png"]


def test_without_out_nothing_is_replaced(softcg):
    softcg("render parts --size 8")
    assert pictures(".") == ["a-2.png", "a.png", "b.png"]


def test_a_broken_model_does_not_stop_the_rest(softcg):
    Path("parts/a.3mf").write_text("no zip")
    result = softcg("render parts -o out --size 8")
    assert result.status == 1
    assert "a.3mf" in result.complaint
    assert len(pictures("out")) == 3


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("parts -o all.png", "must name a folder for several models, such as all/"),
        ("wedge.obj other/wedge.obj -o out", "have one name"),
        ("empty -o out", "there are no models"),
        ("parts -o out --outputs dept", "Did you mean 'depth'?"),
        ("parts -o out --hidden dashed", "for line drawings"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(softcg, line, words):
    Path("empty").mkdir()
    Path("other").mkdir()
    shutil.copy("wedge.obj", "other")
    result = softcg(f"render {line}")
    assert result.status != 0
    assert words in result.complaint
    assert not pictures(".")
