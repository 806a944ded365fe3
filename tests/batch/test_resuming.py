import errno
import json
import os
import shutil
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import softcg as cg

pytestmark = pytest.mark.usefixtures("in_process")

batch = partial(cg.render_batch, views=2, size=16)
TEXTURED = "mtllib t.mtl\nusemtl m\nv 0 0 0\nv 1 0 0\nv 0 1 1\nvt 0 0\nf 1/1 2/1 3/1\n"


@pytest.fixture(autouse=True)
def _models(wedges):
    wedges("models/a.obj", "models/deep/b.obj")


@pytest.fixture
def texture():
    Path("models/t.obj").write_text(TEXTURED)
    Path("models/t.mtl").write_text("newmtl m\nmap_Kd t.png\n")
    return lambda color: Image.new("RGB", (2, 2), color).save("models/t.png", compress_level=0)


def statuses():
    return {entry.model: entry.status for entry in cg.read_manifest("out")}


@pytest.mark.skipif(os.name != "posix", reason="on Windows every run reads the models")
def test_a_second_run_reads_no_model_and_changes_nothing(monkeypatch, contents):
    batch("models", "out")
    before, manifest = contents("out"), Path("out/manifest.jsonl").read_text()
    monkeypatch.delattr("hashlib.file_digest")
    assert batch("models", "out")[1:] == (0, 2, 0)
    assert (contents("out"), Path("out/manifest.jsonl").read_text()) == (before, manifest)


@pytest.mark.parametrize(
    "damage",
    [
        *[{"seconds": "a"}, {"seconds": 10**400}, {"model": 1}, {"warnings": [[]]}, {"status": "x"}],
        {"path": "\ud800" if os.name == "posix" else None},
    ],
)
def test_a_manifest_line_with_a_wrong_value_is_refused_until_the_file_is_moved(damage):
    batch("models", "out")
    first, second = Path("out/manifest.jsonl").read_text().splitlines()
    Path("out/manifest.jsonl").write_text("\n".join([first, json.dumps(json.loads(second) | damage)]))
    for action in (statuses, partial(batch, "models", "out"), partial(batch, "models", "out", size=4, overwrite=True)):
        with pytest.raises(cg.FormatError, match="line 2: this is not a model's entry"):
            action()
    Path("out/manifest.jsonl").rename("damaged")
    assert batch("models", "out")[1:] == (0, 2, 0)
    assert list(statuses().values()) == ["ok", "ok"]


def test_the_number_of_threads_changes_no_byte(contents):
    for threads in (1, 3):
        batch("models", f"out{threads}", views=14, outputs=("color", "depth.npz", "normal.exr"), threads=threads)
    assert contents("out1") == contents("out3")


def test_a_changed_model_is_rendered_again_though_its_size_and_date_are_the_same(wedges, contents):
    batch("models", "out")
    old = Path("models/a.obj").stat()
    wedges("models/a.obj", length=7)
    os.utime("models/a.obj", ns=(old.st_atime_ns, old.st_mtime_ns))
    assert batch("models", "out")[1:] == (1, 1, 0)
    batch("models", "fresh")
    assert contents("out") == contents("fresh")


def test_models_and_datasets_may_be_moved():
    batch("models", "out")
    shutil.copytree("models", "elsewhere")
    shutil.copytree("out", "moved")
    assert batch("elsewhere", "moved")[1:] == (0, 2, 0)


def test_a_changed_texture_is_a_changed_model(texture):
    texture("red")
    batch("models", "out")
    texture("blue")
    assert batch("models", "out")[1:] == (1, 2, 0)


def test_a_texture_that_turns_up_is_a_changed_model(texture):
    for counts in ((3, 0, 0), (0, 3, 0)):
        with pytest.warns(cg.SoftcgWarning, match="1 of the models"):
            assert batch("models", "out")[1:] == counts
        (warning,) = (warning for entry in cg.read_manifest("out") for warning in entry.warnings)
        assert warning.startswith("t.obj: ")
        assert "t.png" in warning
    texture("red")
    assert batch("models", "out")[1:] == (1, 2, 0)


def test_a_model_that_changes_while_it_is_read_is_not_taken_for_current(wedges, monkeypatch):
    def load_and_change(path, root):
        scene = cg.load(path, root)
        time.sleep(0.02)  # the file system's clock is coarse
        wedges(path, length=9)
        return scene

    with monkeypatch.context() as patch:
        patch.setattr("softcg.batch.worker.load", load_and_change)
        batch("models/a.obj", "out")
    assert batch("models/a.obj", "out").rendered == 1


@pytest.mark.parametrize("name", ["color_001.png", "transforms.json", "model.json"])
@pytest.mark.parametrize("harm", [Path.unlink, lambda path: os.truncate(path, 9)], ids=["removed", "cut"])
def test_a_damaged_folder_is_made_again(name, harm, contents):
    batch("models", "out")
    whole = contents("out")
    harm(Path("out/a.obj", name))
    assert batch("models", "out")[1:] == (1, 1, 0)
    assert contents("out") == whole


def test_a_model_that_breaks_loses_its_old_views_and_one_that_is_absent_does_not():
    Path("list.txt").write_text("models/a.obj\nmodels/deep/b.obj\n")
    batch("list.txt", "out")
    Path("models/a.obj").rename("away")
    Path("models/deep/b.obj").write_text("f 1 2 3\n")
    assert batch("list.txt", "out")[1:] == (0, 0, 2)
    assert [path.name for path in Path("out/models").iterdir()] == ["a.obj"]
    Path("away").rename("models/a.obj")
    assert batch("list.txt", "out")[1:] == (0, 1, 1)


def test_later_runs_add_to_a_dataset(wedges):
    batch("models", "out")
    wedges("c.obj")
    assert batch("c.obj", "out")[1:] == (1, 0, 0)
    assert list(statuses()) == ["a.obj", "c.obj", "deep/b.obj"]


def test_another_model_of_the_same_name_does_not_replace_the_first(wedges):
    batch("models", "out")
    wedges("other/a.obj", length=8)
    with pytest.raises(cg.ArgumentError, match="would replace it"):
        batch("other", "out")
    assert batch("other", "out", overwrite=True).rendered == 1


@pytest.mark.parametrize(
    "change",
    [
        {"size": 17},
        {"views": 3},
        {"outputs": "color.jpg"},
        {"layout": "sphere"},
        {"unit_box": True},
        {"shading": "flat"},
        {"background": np.zeros((2, 2, 3), np.uint8)},
        {"environment": cg.Environment(intensity=2)},
        {"views": cg.Camera.orbit((0, 0, 0), 9)},
    ],
    ids=lambda change: next(iter(change)),
)
def test_other_settings_are_refused(change, contents):
    batch("models", "out")
    before = contents("out")
    with pytest.raises(cg.ArgumentError, match=rf"other settings \(.*{next(iter(change))} is .*overwrite"):
        batch("models", "out", **change)
    assert contents("out") == before


def test_the_same_settings_may_be_spelt_otherwise():
    batch("models", "out", background="white")
    same = {"size": (16, 16), "samples": 4, "outputs": ["color.png"], "elevation": 25, "background": (1, 1, 1)}
    assert batch("models", "out", workers=3, timeout=9, **same).kept == 2


def test_overwrite_leaves_no_old_views_and_spares_all_else(contents):
    batch("models", "out")
    batch("models", "out/inner")
    inner = contents("out/inner")
    Path("out/deep/notes.txt").write_text("mine")
    assert batch("models/a.obj", "out", views=1, overwrite=True)[1:] == (1, 0, 0)
    assert statuses() == {"a.obj": "ok"}
    assert [path.name for path in Path("out/deep").iterdir()] == ["notes.txt"]
    assert not Path("out/a.obj/color_001.png").exists()
    assert contents("out/inner") == inner
    assert batch("models/a.obj", "out", views=1, overwrite=True).kept == 1  # so that it, too, can be resumed


def test_files_that_no_run_made_are_never_replaced():
    Path("site").mkdir()
    Path("site/index.html").write_text("mine")
    with pytest.raises(cg.SaveError, match=r"index\.html would be lost"):
        batch("models", "site", overwrite=True)

    model = Path("models/a.obj").read_text()
    Path("models/deep/a.obj").mkdir()
    Path("models/deep/a.obj/notes.txt").write_text("mine")
    for out in ("models", "models/deep"):
        assert batch("models/a.obj", out, overwrite=True).failed == 1
        assert "is in the way" in next(cg.read_manifest(out)).error
    assert (Path("models/a.obj").read_text(), Path("models/deep/a.obj/notes.txt").read_text()) == (model, "mine")


def test_the_disk_may_fill_at_any_write_or_rename(monkeypatch, contents):
    batch("models", "unbroken")

    def failing(original):
        def call(path, *arguments, **options):
            if original.__name__ != "open" or (arguments or [options.get("mode", "r")])[0][0] in "wa":
                if not room:
                    raise OSError(errno.ENOSPC, "No space left on device")
                room.pop()
            return original(path, *arguments, **options)

        return call

    for steps in range(100):
        shutil.rmtree("out", ignore_errors=True)
        batch("models", "out", size=8)
        room = [None] * steps
        with monkeypatch.context() as patch:
            for name in ("open", "rename", "replace"):
                patch.setattr(Path, name, failing(getattr(Path, name)))
            try:
                batch("models", "out", overwrite=True)
                break
            except cg.SaveError:
                assert all(len(list(folder.iterdir())) == 5 for folder in Path("out").rglob("*.obj"))
        batch("models", "out", overwrite=True)
        assert contents("out") == contents("unbroken")
        assert statuses() == {"a.obj": "ok", "deep/b.obj": "ok"}
    assert 20 < steps < 99


def test_a_dataset_from_before_an_option_existed_goes_on_and_one_of_a_later_format_is_refused():
    batch("models", "out")
    stored = json.loads(Path("out/dataset.json").read_text())
    del stored["settings"]["shadows"]
    Path("out/dataset.json").write_text(json.dumps(stored))
    assert batch("models", "out").kept == 2

    Path("out/dataset.json").write_text(json.dumps(stored | {"format": 2}))
    with pytest.raises(cg.FormatError, match="has format 2"):
        batch("models", "out", overwrite=True)


def test_a_dataset_of_format_1_is_still_opened():
    shutil.copytree(Path(__file__).with_name("format1"), "old")
    assert [(entry.model, entry.status) for entry in cg.read_manifest("old/out")] == [
        ("a.obj", "ok"),
        ("b.obj", "failed"),
    ]
    assert cg.render_batch("old/a.obj", "old/out", views=1, size=4, outputs=("color", "depth"))[1:] == (0, 1, 0)
    assert cg.load_cameras("old/out/a.obj")[0].size == (4, 4)

    Path("old/out/a.obj/color_000.png").unlink()  # the files that 0.1.0 stamped are still known to be ours
    assert cg.render_batch("old/a.obj", "old/out", views=1, size=4, outputs=("color", "depth"))[1:] == (1, 0, 0)
    assert json.loads(Path("old/out/a.obj/model.json").read_text())["softcg"] == cg.__version__ != "0.1.0"
