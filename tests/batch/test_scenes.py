"""Datasets of whole scenes: the recipe, resuming, and softcg's and COCO's labels."""

import functools
import json
import random
import shutil
import threading
from pathlib import Path

import numpy as np
import pytest
from pycocotools.coco import COCO

import softcg as cg
from softcg.batch.recipes import Recipe
from softcg.cli.program import run
from softcg.formats import loading

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")  # pycocotools


def make_scene(index, rng):
    scene = cg.Scene()
    scene.add(cg.modeling.plane(9), transform=cg.translation(0, -1, 0))
    for label in ["wedge", "ball", "wedge"][: 1 + index]:
        shape = cg.load("a.obj") if label == "wedge" else cg.modeling.sphere(0.8)
        scene.add(shape, transform=cg.translation(rng.uniform(-1, 1, 3)) @ cg.scaling(0.5), label=label)
    return scene, [cg.Camera.orbit((0, 0, 0), 6, rng.uniform(0, 360), 30, size=(48, 36)) for _ in range(2)]


@pytest.fixture(autouse=True)
def _model(wedges):
    wedges("a.obj")


def errors(out="out"):
    return {entry.model: entry.error for entry in cg.read_manifest(out) if entry.error}


def test_the_files_are_what_render_and_annotate_give(in_process):
    assert cg.render_dataset(make_scene, 3, "out", seed=7, classes=["wedge", "ball"])[1:] == (3, 0, 0)
    scene, cameras = make_scene(2, np.random.default_rng([7, 2]))
    frame = json.loads(Path("out/000002/transforms.json").read_text())["frames"][1]
    expected = cg.render(scene, cameras[1], outputs=("depth", "instance"))
    assert np.array_equal(np.load(f"out/000002/{frame['depth_file_path']}"), expected.depth)
    assert cg.load_cameras("out/000002/transforms.json")[1].position == pytest.approx(cameras[1].position)
    seen = [each for each in cg.vision.annotate(scene, cameras[1]) if each.area]
    assert len(seen) == len(frame["objects"]) > 1
    for each, stored in zip(seen, frame["objects"], strict=True):
        assert (stored["label"], stored["class_id"]) == (each.label, 1 + (each.label == "ball"))
        assert np.array_equal(np.isin(expected.instance, stored["instances"]), each.mask)
        assert np.allclose(stored["opencv_from_model"], cameras[1].opencv_from_world @ each.world_from_model)


def test_pycocotools_reads_the_annotations_and_the_poses_place_the_objects(in_process):
    cg.render_dataset(make_scene, 3, "out", format="coco", outputs=["object_coordinates", "color.jpg"])
    coco = COCO("out/annotations.json")
    assert [each["name"] for each in coco.loadCats([1, 2])] == ["ball", "wedge"]
    assert len(coco.imgs) == 6
    assert len(coco.anns) > 8
    for record in coco.anns.values():
        image = coco.imgs[record["image_id"]]
        assert Path("out", image["file_name"]).is_file()
        v, u = np.nonzero(coco.annToMask(record))
        own = np.load(Path("out", image["file_name"].replace("color", "object_coordinates")).with_suffix(".npy"))[v, u]
        assert (
            (own >= np.array(record["model_bounds"][0]) - 0.01) & (own <= np.add(record["model_bounds"][1], 0.01))
        ).all()
        pixels = cg.transform_points(record["opencv_from_model"], own) @ np.transpose(image["K"])
        assert pixels[:, :2] / pixels[:, 2:] == pytest.approx(np.column_stack([u, v]), abs=0.02)


@pytest.mark.parametrize("options", [{}, {"format": "coco"}, {"format": "bop"}, {"shards": 2}], ids=str)
def test_a_run_that_is_broken_damaged_and_grown_ends_with_the_same_bytes(in_process, contents, options):
    cg.render_dataset(make_scene, 5, "whole", **options)

    def stop(entry):
        if entry.model.endswith("2"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cg.render_dataset(make_scene, 4, "out", on_scene=stop, **options)
    victim = sorted(each for each in Path("out").rglob("*") if each.suffix in (".png", ".tar"))[0]
    victim.write_bytes(victim.read_bytes()[:-1500] if victim.suffix == ".tar" else b"")
    report = cg.render_dataset(make_scene, 5, "out", **options)
    assert (report.failed, report.kept) == (0, 2)
    assert contents("out") == contents("whole")
    assert cg.render_dataset(make_scene, 5, "out", **options)[1:] == (0, 5, 0)
    assert contents("out") == contents("whole")


def test_a_changed_model_makes_its_scenes_again_and_files_of_the_users_stay(in_process, wedges, contents):
    def some(index, rng):
        return make_scene(index, rng) if index else (cg.modeling.box(), None)

    cg.render_dataset(some, 2, "out", format="bop", size=32)
    Path("out/train/000001/rgb/notes.txt").write_text("mine")
    wedges("a.obj", length=2)
    assert cg.render_dataset(some, 2, "out", format="bop", size=32)[1:] == (1, 1, 0)
    cg.render_dataset(some, 2, "new", format="bop", size=32)
    ours, fresh = ({k: v for k, v in contents(each).items() if "shapes" not in k} for each in ("out", "new"))
    assert ours == fresh | {"train/000001/rgb/notes.txt": b"mine"}


@pytest.mark.parametrize(("format", "name"), [("coco", "annotations.json"), ("bop", "train/000000/scene_gt.json")])
def test_a_summary_that_the_user_has_edited_is_never_replaced(in_process, format, name):
    cg.render_dataset(make_scene, 1, "out", format=format)
    Path("out", name).write_text("mine")
    for options in ({}, {"seed": 1, "overwrite": True}):
        with pytest.raises(cg.SaveError, match="is in the way"):
            cg.render_dataset(make_scene, 2, "out", format=format, **options)
        assert Path("out", name).read_text() == "mine"
    Path("out", name).unlink()
    assert cg.render_dataset(make_scene, 2, "out", format=format, seed=1)[1:] == (0, 2, 0)
    assert json.loads(Path("out", name).read_text())


def test_overwrite_leaves_nothing_of_another_format(in_process, contents):
    for options in ({"format": "bop"}, {"shards": 1}, {"format": "coco"}, {}):
        cg.render_dataset(make_scene, 2, "out", overwrite=True, **options)
    cg.render_dataset(make_scene, 2, "new")
    assert contents("out") == contents("new")


def test_failures_are_recorded_with_their_line_and_tried_again(in_process):
    def faulty(index, rng):
        if index == 1 and not Path("mended").exists():
            return 1 / 0
        return [make_scene(0, rng), make_scene(0, rng), cg.Scene(), (cg.Scene(), 3.5), (cg.modeling.box(), [])][index]

    assert cg.render_dataset(faulty, 5, "out", format="coco")[1:] == (1, 0, 4)
    line = faulty.__code__.co_firstlineno + 2
    assert errors()["000001"] == f"make_scene raised ZeroDivisionError: division by zero (test_scenes.py, line {line})"
    assert "must return a scene and its cameras, not Scene" in errors()["000002"]
    assert "camera must be a Camera" in errors()["000003"]
    assert "no cameras" in errors()["000004"]
    Path("mended").touch()
    assert cg.render_dataset(faulty, 5, "out", format="coco")[1:] == (1, 1, 3)
    assert len(COCO("out/annotations.json").imgs) == 4


def test_a_worker_reads_each_model_once_and_gives_copies(monkeypatch):
    def repaint(index, rng):
        scene = cg.load("a.obj")
        found = scene[1].material.color, scene[1].mesh, random.random(), np.random.random()  # noqa: NPY002
        scene[1].material.color = "red"
        return found

    reads, read = [], loading.read_model
    monkeypatch.setattr(loading, "read_model", lambda file: reads.append(file) or read(file))
    recipe = Recipe(repaint)
    first, second, again = (recipe.make(index, 0) for index in (0, 1, 0))
    assert len(reads) == 1
    assert first == again
    assert first[:2] == second[:2] == (None, first[1])
    assert first[2] != second[2]
    assert first[3] != second[3]


CACHING = """
import functools, softcg as cg

@functools.cache
def wedge():
    return cg.load("a.obj")
"""


@pytest.mark.parametrize("head", [CACHING, "import library\nwedge = lambda: library.wedge()"], ids=["own", "imported"])
def test_each_scene_knows_the_files_behind_a_cache_of_the_users(head, start, wedges):
    Path("library.py").write_text(CACHING)
    call = "print(cg.render_dataset(lambda index, rng: (wedge(), None), 2, 'out', size=16, workers=1)[1:])"
    Path("recipe.py").write_text(f"import softcg as cg\n{head}\n{call}")
    assert start("recipe.py").communicate()[0] == "(2, 0, 0)\n"
    first, second = (json.loads(Path(f"out/00000{index}/model.json").read_text())["sources"] for index in (0, 1))
    assert first == second
    assert list(first) == ["a.obj"]


def test_a_model_that_changes_during_a_run_is_read_again(wedges):
    cached = functools.cache(lambda: cg.load("a.obj"))
    recipe = Recipe(lambda index, rng: [each.bounds[1, 0] for each in (cg.load("a.obj"), cached())])
    assert recipe.make(0, 0) == [3, 3]
    wedges("a.obj", length=12)
    assert recipe.make(1, 0) == [12, 12]


def test_a_scene_that_is_deleted_and_not_asked_for_leaves_the_labels(in_process):
    cg.render_dataset(make_scene, 2, "out", format="coco")
    shutil.rmtree("out/000001")
    assert cg.render_dataset(make_scene, 1, "out", format="coco")[1:] == (0, 1, 0)
    assert len(COCO("out/annotations.json").imgs) == 2


SOURCE = """
import argparse, dataclasses, functools, pathlib, numpy as np, softcg as cg
import helper
HERE, SIZES, SET, MESH = pathlib.Path("{folder}/old/x"), {{"a": [1, 2.5]}}, {{"p", "q"}}, cg.modeling.box(1)
PAINT, EYE = cg.Material("red"), cg.Camera.orbit((0, 0, 0), 9, 0, 0, fov_y=31)
ARGS = argparse.Namespace(rows=21, count=1)
ROOM = cg.Scene()
ROOM.add(MESH, cg.Material(texture=np.zeros((2, 2, 3))), cg.translation(41, 0, 0))
class Base:
    @property
    def inherited(self): return 51
@dataclasses.dataclass
class Settings(Base):
    least: int = 4
    def more(self): return self.least + 10
SETTINGS, TABLE = Settings(5), np.arange(3)
@functools.cache
def shape(): return MESH if SET else shape()
def make_scene(index, rng, gap=0.25):
    made = PAINT, EYE, ARGS.rows, ROOM
    return [HERE, SIZES, SETTINGS.more(), TABLE, shape(), helper.size(), (lambda: 77)()]  # remark
"""


def digest_of(monkeypatch, source, helper="def size(): return 3", folder="one"):
    module = type(json)("helper")
    module.__file__ = str(Path("helper.py").absolute())
    exec(compile(helper, module.__file__, "exec"), vars(module))
    monkeypatch.setitem(__import__("sys").modules, "helper", module)
    script = Path(folder, "script.py").absolute()
    script.parent.mkdir(exist_ok=True)
    script.touch()
    names = {"__name__": "__main__", "__file__": str(script)}
    exec(compile(source.format(folder=script.parent), "script.py", "exec"), names)
    before = Recipe(names["make_scene"]).digest
    names["make_scene"](0, None)
    assert Recipe(names["make_scene"]).digest == before
    return before


def test_the_digest_follows_code_and_data_but_not_comments_or_folders(monkeypatch):
    digest = functools.partial(digest_of, monkeypatch)
    assert digest(SOURCE) == digest("\n\n" + SOURCE.replace("remark", "other"), folder="two")
    assert digest(SOURCE) == digest(
        SOURCE.replace("count=1", "count=2") + "cg.render(ROOM, size=8), cg.render(MESH, EYE, 8), MESH.bounds"
    )
    edits = [
        "2.5 2.6",
        '"q" "r"',
        "box(1) box(2)",
        "+ 10|+ 11",
        "Settings(5) Settings(6)",
        "arange(3) arange(4)",
        "0.25 0.5",
        "77 78",
        "/old/ /new/",
        "red blue",
        "=31 =32",
        "=21 =22",
        "(41 (42",
        "zeros ones",
        "51 52",
        "if SET|if not SET is None",
    ]
    others = [digest(SOURCE.replace(*each.split("|" if "|" in each else " "))) for each in edits]
    assert len({digest(SOURCE), digest(SOURCE, "def size(): return 4"), *others}) == 2 + len(edits)


def test_the_digest_follows_instances_splats_and_all_of_a_mesh():
    def digest(x=0, tint=1, opacity=1, face=(0, 1, 2), face_color=1):
        mesh, room = cg.Mesh(np.eye(3), [face], face_colors=[(1, 1, face_color)]), cg.Scene()
        room.add_instances(mesh, [cg.translation(x, 0, 0)], colors=[(1, 1, tint)])
        room.add(cg.Splats([(0, 0, 0)], [(1, 1, 1)], [(0, 0, 0, 1)], [opacity]))
        return Recipe(lambda index, rng: room).digest

    edits = [{}, {}, {"x": 1}, {"tint": 0}, {"opacity": 0.5}, {"face": (0, 2, 1)}, {"face_color": 0}]
    assert len({digest(**each) for each in edits}) == len(edits) - 1


def test_another_recipe_is_refused_unless_it_has_the_same_version(in_process):
    def other(index, rng):
        return make_scene(0, rng)

    cg.render_dataset(make_scene, 1, "out")
    with pytest.raises(cg.ArgumentError, match=r"other settings \(make_scene is \"sha256 \w+\", not"):
        cg.render_dataset(other, 2, "out")
    with pytest.raises(cg.ArgumentError, match="other settings"):
        cg.render_batch("a.obj", "out")
    cg.render_dataset(make_scene, 1, "named", version="1")
    assert cg.render_dataset(other, 2, "named", version="1")[1:] == (1, 1, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "yolo"}, "format must be one of"),
        ({"count": 0}, "count must be from 1"),
        ({"make_scene": "a.py"}, "must be a function"),
        ({"make_scene": functools.partial(print, threading.Lock())}, "cannot be sent to a worker"),
        ({"format": "bop", "shards": 5}, "shards cannot have the layout"),
        ({"classes": "ball"}, "list of names"),
        ({"shadow": True}, "shadows"),
    ],
)
def test_bad_arguments_are_refused_before_the_folder_is_made(options, message):
    with pytest.raises(cg.Error, match=message):
        cg.render_dataset(**{"make_scene": make_scene, "count": 1, "out": "out", "outputs": "color"} | options)
    assert not Path("out").exists()


def test_workers_get_a_function_from_a_module_that_they_cannot_import():
    assert cg.render_dataset(make_scene, 1, "out")[1:] == (1, 0, 0)


SCRIPT = """
import functools, os
import softcg as cg
from sizes import SIZE

@functools.cache
def ball():
    return cg.modeling.sphere(SIZE)

def make_scene(index, rng):
    if index == 2:
        os._exit(3)
    print("chatter")
    return ball(), cg.Camera.orbit((0, 0, 0), 5, rng.uniform(0, 360), 10)

if __name__ == "__main__":
    print(cg.render_dataset(make_scene, 4, "called", size=24, format="bop", workers=1)[1:])
"""


def test_a_script_gives_the_same_bytes_by_itself_and_through_the_command(start, contents, capsys, monkeypatch):
    Path("code").mkdir()
    Path("code/recipe.py").write_text(SCRIPT)
    Path("code/sizes.py").write_text("SIZE = 1")
    itself = start("code/recipe.py")
    monkeypatch.setattr("sys.path", list(__import__("sys").path))
    assert (
        run(
            [
                "dataset",
                "code/recipe.py",
                "-o",
                "out",
                "--count",
                "4",
                "--size",
                "24",
                "--format",
                "bop",
                "--workers",
                "2",
            ]
        )
        == 1
    )
    assert "3 rendered, 0 kept, 1 failed" in capsys.readouterr().out
    assert "exit status 3" in errors()["train/000002"]
    assert itself.communicate()[0] == "(3, 0, 1)\n"
    assert contents("out") == contents("called")
    shutil.move("code/recipe.py", "code/broken.py")
    Path("code/broken.py").write_text("x = 1\nx()\n")
    assert run(["dataset", "code/broken.py", "-o", "out", "--count", "4"]) == 1
    assert "broken.py, line 2: TypeError" in capsys.readouterr().err
