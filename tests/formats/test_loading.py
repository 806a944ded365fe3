import os
import subprocess
import sys

import pytest
from formats.samples import OBJ_SQUARE

from softcg.errors import ArgumentError, ArgumentTypeError, FormatError, SoftcgWarning
from softcg.formats.loading import load
from softcg.formats.model_file import ModelFile

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs pipes and links")


@pytest.fixture
def model(write):
    return ModelFile(write("model.obj", OBJ_SQUARE))


def test_suffix_in_any_case(write):
    assert load(str(write("A.OBJ", OBJ_SQUARE))).bounds.tolist() == [[0, 0, 0], [1, 1, 0]]


def test_unknown_suffix_lists_the_known_ones(write):
    with pytest.raises(FormatError, match=r"a\.blend: .*\.glb, .*\.stl"):
        load(write("a.blend", "x"))


def test_missing_file_and_folder(tmp_path):
    with pytest.raises(FormatError, match=r"a\.obj: there is no such file"):
        load(tmp_path / "a.obj")
    with pytest.raises(FormatError, match="is a folder"):
        load(tmp_path)


def test_bad_arguments(model):
    with pytest.raises(ArgumentTypeError, match="path"):
        load(3)
    with pytest.raises(ArgumentError, match="asset_root"):
        load(model.path, asset_root=model.path)


@pytest.mark.parametrize("suffix", ["obj", "off", "ply", "stl"])
def test_empty_file(write, suffix):
    with pytest.raises(FormatError, match=rf"empty\.{suffix}: "):
        load(write(f"empty.{suffix}", ""))


def test_model_with_no_finite_position(write):
    with pytest.raises(FormatError, match="nothing to draw"):
        load(write("a.obj", "v nan 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"))


def test_readers_are_imported_late():
    code = "import sys, softcg.formats.loading; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"charset_normalizer", "mapbox_earcut", "softcg.formats.text"} & set(modules.split())


@pytest.mark.parametrize(
    ("reference", "stored"),
    [
        (r".\maps\a.png", "maps/a.png"),
        ("MAPS/A.PNG", "maps/a.png"),
        (r"C:\Users\me\a.png", "a.png"),
        ("/home/me/a.png", "a.png"),
        ("moved/a.png", "a.png"),
        ("../images/a.png", "../images/a.png"),
        ("cafe\u0301.png", "caf\u00e9.png"),
    ],
)
def test_asset_is_found(model, write, reference, stored):
    path = write(stored, "x")
    assert model.find_asset(reference).samefile(path)


@pytest.mark.parametrize("reference", ["", ".", "no.png", "a\0b", "x" * 5000, "model.obj/a.png"])
def test_missing_asset(model, reference):
    assert model.find_asset(reference) is None


def test_asset_two_folders_up_needs_asset_root(model, write, tmp_path):
    path = write("../../a.png", "x")
    with pytest.warns(SoftcgWarning, match="outside .* asset_root") as caught:
        assert model.find_asset("../../a.png") is None
    model.warn_missing("texture", "../../a.png")  # says nothing more
    assert len(caught) == 1
    assert model.find_asset(str(path.resolve())) is None
    assert ModelFile(model.path, tmp_path).find_asset("../../a.png").samefile(path)


def test_asset_root_narrows(write):
    write("../a.mtl", "newmtl m\n")
    path = write("a.obj", f"mtllib ../a.mtl\n{OBJ_SQUARE}f 1 2 3\n")
    load(path)
    with pytest.warns(SoftcgWarning, match="outside"):
        load(path, asset_root=path.parent)


def test_buffers_come_only_from_the_models_folder_or_below(model, write):
    below = write("data/a.bin", "x")
    write("../b.bin", "x")
    assert model.find_buffer("data/a.bin").samefile(below)
    assert model.find_buffer("c.bin") is None
    with pytest.raises(FormatError, match=r"b\.bin' is refused, because it lies outside"):
        model.find_buffer("../b.bin")


@posix_only
def test_links_are_followed_before_the_check(model, write):
    (model.path.parent / "a.png").symlink_to(write("../../a.png", "x"))
    with pytest.warns(SoftcgWarning, match="link to a file that lies outside"):
        assert model.find_asset("a.png") is None


@posix_only
def test_pipes_are_never_opened(model):
    pipe = model.path.with_name("pipe.obj")
    os.mkfifo(pipe)
    with pytest.raises(FormatError, match="pipe, not a regular file"):
        load(pipe)
    with pytest.warns(SoftcgWarning, match="pipe, not a regular file"):
        assert model.find_asset("pipe.obj") is None
