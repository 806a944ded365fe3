"""WebDataset shards, as that library reads them; and views that vary."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import webdataset
from PIL import Image

import softcg as cg

pytestmark = [
    pytest.mark.usefixtures("in_process"),
    pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"),
]

batch = partial(cg.render_batch, "models", views=2, size=16, outputs=("color", "depth"))


@pytest.fixture(autouse=True)
def _models(wedges):
    wedges("models/a.obj", "models/b.obj", "models/c.obj", f"models/deep.er/{'ü' * 60}.obj", "models/e.obj")


def samples(out="out"):
    shards = sorted(map(str, Path(out).glob("shard-*.tar")))
    return {
        each["__key__"]: each
        for each in webdataset.WebDataset(shards, shardshuffle=False, empty_check=False).decode("rgba8")
    }


def test_webdataset_reads_the_views_that_folders_would_hold():
    batch("out", shards=2)
    batch("plain")
    names = ["dataset.json", "index.html", "manifest.jsonl", *(f"shard-00000{number}.tar" for number in range(3))]
    assert sorted(each.name for each in Path("out").iterdir()) == [".softcg", *names]
    assert Path("out/index.html").read_text().count("data:image/webp;base64,UklG") == 5
    found = samples()
    assert len(found) == 10
    for key, sample in found.items():
        model, view = key.rsplit("/", 1)
        assert np.array_equal(sample["color.png"], Image.open(f"plain/{model}/color_{view}.png"))
        assert np.array_equal(sample["depth.npy"], np.load(f"plain/{model}/depth_{view}.npy"))
        frame = json.loads(Path(f"plain/{model}/transforms.json").read_text())["frames"][int(view)]
        assert sample["json"]["transform_matrix"] == frame["transform_matrix"]


def test_scenes_carry_their_labels():
    cg.render_dataset(lambda index, rng: (cg.modeling.box(1 + index), None), 3, "out", shards=2, size=16)
    assert samples()["000002/000"]["json"]["objects"][0]["model_bounds"][1] == [1.5] * 3


def test_a_model_that_changes_fails_and_is_mended_touches_only_its_shard(wedges, contents):
    batch("out", shards=2)
    before, good = contents("out"), Path("models/c.obj").read_text()
    wedges("models/c.obj", length=9)
    assert batch("out", shards=2)[1:] == (1, 4, 0)
    assert [name for name, data in contents("out").items() if data != before[name]] == ["shard-000001.tar"]
    Path("models/c.obj").write_text("junk")
    assert batch("out", shards=2)[1:] == (0, 4, 1)
    assert len(samples()) == 8
    Path("models/c.obj").write_text(good)
    assert batch("out", shards=2)[1:] == (1, 4, 0)
    assert contents("out") == before
    wedges("models/0.obj")
    assert batch("out", shards=2)[1:] == (1, 5, 0)
    assert samples()["0.obj/001"]["__url__"].endswith("shard-000002.tar")


@pytest.mark.parametrize("left", [0, 300, 700, -1])
def test_a_shard_that_a_power_cut_left_short_is_made_again(contents, left):
    batch("out", shards=2)
    before = contents("out")
    Path("out/shard-000001.tar").write_bytes(before["shard-000001.tar"][:left])
    assert batch("out", shards=2)[1:] == (2, 3, 0)
    assert contents("out") == before


def test_a_shard_of_the_users_is_never_replaced(wedges):
    batch("out", shards=2)
    edited = Path("out/shard-000000.tar").read_bytes().replace(b'"w": 16', b'"w": 61')
    Path("out/shard-000000.tar").write_bytes(edited)
    wedges("models/a.obj", length=9)
    for options in ({}, {"seed": 1, "overwrite": True}):
        with pytest.raises(cg.SaveError, match=r"shard-000000\.tar is in the way"):
            batch("out", shards=2, **options)
        assert Path("out/shard-000000.tar").read_bytes() == edited
    Path("other").mkdir()
    Path("other/shard-000000.tar").write_bytes(b"mine")
    with pytest.raises(cg.SaveError, match="would be lost"):
        batch("other", shards=2)


def test_a_varied_view_can_be_drawn_again_from_its_frame():
    options = {"views": 6, "size": 24, "shadows": True, "vary": ("distance", "light", "environment")}
    for out, seed in (("out", 0), ("other", 1)):
        cg.render_batch("models/a.obj", out, seed=seed, **options)
    frames, others = (
        json.loads(Path(each, "a.obj/transforms.json").read_text())["frames"] for each in ("out", "other")
    )
    for key in ("light", "environment_rotation", "environment_intensity", "transform_matrix"):
        assert len({json.dumps(frame[key]) for frame in frames + others}) == 12
    cameras = cg.load_cameras("out/a.obj/transforms.json")
    distances = [np.linalg.norm(each.position - cg.load("models/a.obj").bounds.mean(axis=0)) for each in cameras]
    assert 1.1 < max(distances) / min(distances) < 2
    for frame, camera in zip(frames, cameras, strict=True):
        scene = cg.load("models/a.obj")
        scene.add(cg.DirectionalLight(**frame["light"]))
        scene.environment = cg.Environment("studio", frame["environment_intensity"], frame["environment_rotation"])
        assert frame["light"]["direction"][1] < -0.25
        again = cg.render(scene, camera, shadows=True).color
        assert np.abs(again.astype(int) - Image.open(f"out/a.obj/{frame['file_path']}")).max() <= 1


def test_what_cannot_vary_is_refused():
    for options in (
        {"vary": "lights"},
        {"vary": "distance", "views": cg.Camera.fit([(0, 0, 0)])},
        {"vary": "environment", "environment": None},
    ):
        with pytest.raises(cg.ArgumentError, match="vary"):
            batch("out", **options)


def test_a_panorama_that_is_only_turned_is_not_prefiltered_again():
    sky = np.random.default_rng(0).random((8, 16, 3))
    Image.fromarray((sky * 255).astype(np.uint8)).save("sky.png")
    for image in (sky, "sky.png"):
        assert cg.Environment(image, rotation=40).panorama is cg.Environment(image).panorama
    first, from_file = cg.Environment(sky), cg.Environment("sky.png")
    sky[0, 0] = 5
    Image.new("RGB", (16, 8)).save("sky.png")
    assert cg.Environment(sky).panorama.radiance.max() == 5 > first.panorama.radiance.max()
    assert cg.Environment("sky.png").panorama.radiance.max() == 0 < from_file.panorama.radiance.max()
