import os
import sys
from functools import partial
from pathlib import Path

import pytest

import softcg as cg

pytestmark = pytest.mark.usefixtures("in_process")

batch = partial(cg.render_batch, views=1, size=8)


def names(models, out="out", **options):
    batch(models, out, **options)
    entries = list(cg.read_manifest(out))
    assert all(Path(out, entry.model, "color_000.png").exists() == (entry.status == "ok") for entry in entries)
    return [entry.model for entry in entries]


def test_a_model_is_named_by_its_path_under_the_folder_with_its_suffix(wedges):
    wedges("m/a.obj", "m/x/y/a.OBJ", "m/._a.obj", "m/.git/b.obj", "m/notes.txt", "single/c.obj")
    cg.save(cg.load("m/a.obj"), "m/a.stl")
    assert names(["m", Path("single/c.obj"), "m/a.obj"]) == ["a.obj", "a.stl", "c.obj", "x/y/a.OBJ"]


@pytest.mark.skipif(os.name != "posix", reason="needs pipes and links")
def test_links_are_followed_but_not_in_circles_or_into_the_dataset(wedges):
    wedges("m/a.obj", "far/b.obj", "m/out/stray.obj")
    Path("m/link").symlink_to("../far")
    Path("far/back").symlink_to("../m")
    assert names("m", "m/out") == ["a.obj", "link/b.obj"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_list_may_be_written_as_people_write_it(wedges, tmp_path, encoding):
    wedges("lists/m/café 1.obj", "lists/m/b.obj", "lists/more/c.obj", "far/d.obj")
    text = f'# chairs\r\n\r\n  m/café 1.obj \r\n"m\\b.obj"\r\nmore\r\n{tmp_path}/far/d.obj\r\nabsent.obj'
    Path("lists/all.txt").write_bytes(text.encode(encoding))
    far = (tmp_path / "far/d.obj").relative_to(tmp_path.anchor).as_posix()
    assert set(names("lists/all.txt")) == {"m/café 1.obj", "m/b.obj", "more/c.obj", far, "absent.obj"}
    assert [entry.error for entry in cg.read_manifest("out") if entry.error] == ["absent.obj: there is no such file"]


def test_models_of_one_name_are_refused_until_root_tells_them_apart(wedges):
    wedges("m/1/model.obj", "m/2/model.obj")
    with pytest.raises(cg.ArgumentError, match=r"both be called model\.obj; set root"):
        batch(["m/1", "m/2/model.obj"], "out")
    assert names(["m/1", "m/2/model.obj"], root="m") == ["1/model.obj", "2/model.obj"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows such names")
def test_any_name_that_the_file_system_allows_will_do(wedges):
    odd = ["<b>&'\"#?%.obj", "two\nlines.obj", os.fsdecode(b"\xff.obj"), "x" * 251 + ".obj"]
    wedges(*(f"m/{name}" for name in odd))
    assert set(names("m", layout="random")) == set(odd)
    assert batch("m", "out", layout="random").kept == len(odd)


@pytest.mark.skipif(os.name != "posix", reason="needs pipes and links")
def test_a_pipe_or_an_impossible_name_is_one_failure(wedges):
    wedges("m/a.obj")
    os.mkfifo("m/pipe.obj")
    Path("list.txt").write_text("m\n" + "x" * 300 + ".obj\n")
    assert batch("list.txt", "out")[1:] == (1, 0, 2)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"models": "absent"}, "absent: there is no such file"),
        ({"models": "m/notes.md"}, "neither a model"),
        ({"models": []}, "there are no models"),
        ({"models": 3}, "models must be a file"),
        ({"models": ["m", "nested"]}, "would be among those of"),
        ({"models": "reserved"}, "has its own index.html"),
        ({"out": "m"}, "where the models are"),
        ({"out": "m/notes.md/out"}, "cannot write to"),
        ({"root": "nested"}, "is not under"),
        ({"views": 0}, "views must be from 1"),
        ({"views": [1, 2]}, "only Cameras"),
        ({"views": cg.Camera.orbit((0, 0, 0), 9), "layout": "ring"}, "layout is for a count"),
        ({"layout": "spere"}, "Did you mean 'sphere'"),
        ({"elevation": (0, 30)}, "one angle for a ring"),
        ({"layout": "random", "elevation": 30}, "the lowest and the highest"),
        ({"outputs": "dpeth"}, "Did you mean 'depth'"),
        ({"outputs": "../x"}, "outputs must be names"),
        ({"outputs": "depth.jpg"}, "the suffix of depth.jpg"),
        ({"outputs": "instance.exr"}, "the suffix of instance.exr"),
        ({"shadow": True}, "Did you mean 'shadows'"),
        ({"samples": 3}, "samples must be"),
        ({"shading": print}, "a built-in model"),
        ({"clip": "Run"}, "clip needs a time"),
        ({"timeout": 0}, "timeout must be above 0"),
        ({"memory_limit": "4"}, "like 4GB"),
        ({"memory_limit": 4096}, "at least 256MB"),
        ({"workers": 2, "scheduler": "x"}, "workers is for this machine"),
    ],
)
def test_mistakes_are_refused_before_the_folder_is_made(wedges, options, words):
    wedges("m/a.obj", "m/notes.md", "nested/a.obj/b.obj", "reserved/index.html/a.obj")
    with pytest.raises(cg.Error, match=words):
        batch(**{"models": "m", "out": "out", **options})
    assert not Path("out").exists()
