"""Layers, the files that they may reach, and the limits."""

import os
import sys
import zipfile

import numpy as np
import pytest
from formats.exchange.probes import BLUE, GREEN, RED, WHITE, quarter_colors, quarters
from formats.usd.stages import ST, gap, material, mesh, moved, prim, shader, usd_points, usda, zipped
from pxr import Sdf

import softcg as cg
from softcg.batch.inputs import find_models
from softcg.formats.model_file import noting_references

PART = usda(prim("Xform", "P", mesh(body=moved(5))), 'defaultPrim = "P"')
CLIP = usda(prim("", "P", "double3 xformOp:translate.timeSamples = {0: (5,0,0), 24: (7,0,0)}", specifier="over"))


def textured(reference):
    nodes = shader("UsdUVTexture", "T", f"asset inputs:file = @{reference}@")
    look = material("color3f inputs:diffuseColor.connect = </M/T.outputs:rgb>", nodes)
    return look + mesh(body=ST + "rel material:binding = </M>")


def with_clips(paths):
    clips = f'clips = {{ dictionary default = {{ {paths}; string primPath = "/P"; double2[] active = [(0, 0)] }} }}'
    return mesh("c", 'double3 xformOp:translate; uniform token[] xformOpOrder = ["xformOp:translate"]', metadata=clips)


def test_arcs_compose_as_in_usd(write, in_process):
    write("parts/part.usda", PART)
    write("parts/outer.usda", usda(prim("Xform", "O", moved(0, 3), "references = @./part.usda@"), 'defaultPrim = "O"'))
    slide = "double3 xformOp:translate.timeSamples = {0: (0,0,0), 10: (0,0,9)}\n"
    slide += 'uniform token[] xformOpOrder = ["xformOp:translate"]'
    write("under.usda", usda(mesh("late", slide) + mesh("off")))
    write("clip.usda", CLIP)
    choice = 'variantSet "v" = { "a" (references = @absent.usda@) {}\n "b" (payload = @parts/outer.usda@) {} }'
    body = (
        prim("Xform", "V", choice, 'variants = { string v = "b" }; variantSets = "v"')
        + prim("Xform", "Class", mesh(), specifier="class")
        + prim("Xform", "Heir", moved(0, -4), "inherits = </Class>")
        + prim("Xform", "Inner", moved(0, -8), "references = </Class>")
        + prim("Xform", "Gone", moved(9), 'prepend references = [@parts/part.usda@, @`"${DIR}/outer.usda"`@]')
        + prim("", "off", "", "active = false", "over")
        + with_clips("asset[] assetPaths = [@./clip.usda@]")
    )
    metadata = 'subLayers = [@under.usda@ (offset = 6; scale = 2)]\nexpressionVariables = { string DIR = "parts" }'
    path = write("a.usda", usda(body, metadata))
    with noting_references() as references:
        scene = cg.load(path)
    for code in (0, 11, 24, 40):
        assert gap(scene.points(code / 24), usd_points(path, code)) < 1e-9
    assert {each.name for each in references.found} == {"part.usda", "outer.usda", "under.usda", "clip.usda"}


@pytest.mark.parametrize("suffix", [".usdc", ".USD", ".usdz"])
def test_each_encoding_is_known_by_its_content(write, in_process, suffix):
    layer = Sdf.Layer.CreateAnonymous(".usda")
    layer.ImportFromString(PART)
    layer.Export(str(crate := write("b.usdc", "")))
    data = zipped({"b.usdc": crate.read_bytes()}) if suffix == ".usdz" else crate.read_bytes()
    assert cg.load(write("a" + suffix, data)).bounds.tolist() == [[5, 0, 0], [6, 1, 0]]


def test_a_crate_keeps_its_metadata_and_its_arcs_are_vetted(write, in_process, tmp_path):
    write("part.usda", PART)
    (tmp_path / "far.usda").write_text(usda(mesh("far", moved(9))))
    layer = Sdf.Layer.CreateAnonymous(".usda")
    layer.ImportFromString(
        usda(prim("", "A", "", "payload = @part.usda@"), "metersPerUnit = 2; subLayers = [@../../far.usda@]")
    )
    layer.Export(str(path := write("a.usdc", "")))
    with pytest.warns(cg.SoftcgWarning, match=r"far\.usda' is refused"):
        assert cg.load(path).bounds[:, 0].tolist() == [10, 12]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_text_from_windows_reads_the_same(write, in_process, encoding):
    write("Parts/Part.usda", PART.replace("\n", "\r\n").encode(encoding))
    top = usda(prim("", "A", "", r"references = @parts\part.USDA@"))
    assert cg.load(write("a.usda", top.replace("\n", "\r\n").encode(encoding))).bounds[0, 0] == 5


def test_a_texture_is_beside_the_layer_that_names_it(write, stage):
    write("sub/layer.usda", usda(textured("./q.png")))
    write("sub/q.png", quarters())
    write("q.png", "not this one")
    assert quarter_colors(stage("", "subLayers = [@sub/layer.usda@]")) == [RED, GREEN, BLUE, WHITE]


def test_a_usdz_holds_layers_textures_and_other_archives(write, stage):
    inner = zipped(
        {
            "top.usda": usda("", "subLayers = [@a/b.usda@]"),
            "a/b.usda": usda(textured("../t/q.png")),
            "t/q.png": quarters(),
        }
    )
    write("outer.usdz", zipped({"first.usda": usda("", "subLayers = [@in.usdz@]"), "in.usdz": inner, "p.usda": PART}))
    for reference in ("outer.usdz", "outer.usdz[in.usdz[a/b.usda]]"):
        assert quarter_colors(stage("", f"subLayers = [@{reference}@]")) == [RED, GREEN, BLUE, WHITE]
    assert stage(prim("", "A", "", "references = @outer.usdz[p.usda]@")).bounds[0, 0] == 5


REACHES = {
    "sublayer": lambda path: ("", f"subLayers = [@{path}@]"),
    "reference": lambda path: (prim("", "A", "", f"references = @{path}@"), ""),
    "payload": lambda path: (prim("", "A", "", f"append payload = @{path}@"), ""),
    "arguments": lambda path: (prim("", "A", "", f"add references = @{path}:SDF_FORMAT_ARGS:a=b@"), ""),
    "variant": lambda path: (
        prim(
            "",
            "A",
            f'variantSet "v" = {{ "a" {{\ndef "B" (references = @{path}@) {{}}\n}} }}',
            'variants = { string v = "a" }; variantSets = "v"',
        ),
        "",
    ),
    "expression": lambda path: (
        prim("", "A", "", 'references = @`"${P}"`@'),
        f'expressionVariables = {{ string P = "{path}" }}',
    ),
}


@pytest.mark.parametrize("way", REACHES)
def test_a_layer_outside_the_folders_needs_asset_root(write, in_process, tmp_path, way):
    (tmp_path / "far.usda").write_text(PART)
    for reference in ("../../far.usda", (tmp_path / "far.usda").as_posix()):
        body, metadata = REACHES[way](reference)
        path = write("a.usda", usda(mesh() + body, metadata))
        with pytest.warns(cg.SoftcgWarning, match=r"the layer '.*far\.usda.*' (is refused.*asset_root|was not found)"):
            assert cg.load(path).bounds[1, 0] == 1
        assert cg.load(path, asset_root=tmp_path).bounds[1, 0] == 6


def test_clips_and_textures_outside_the_folders_are_left_out(stage, tmp_path):
    (tmp_path / "far.0.usda").write_text(CLIP)
    (tmp_path / "far.png").write_bytes(quarters())
    with pytest.warns(cg.SoftcgWarning, match=r"far\.0\.usda' is refused"):
        assert stage(with_clips("asset[] assetPaths = [@../../far.0.usda@]")).bounds[1, 0] == 1
    times = "double templateStartTime = 0; double templateEndTime = 0; double templateStride = 1"
    with pytest.warns(cg.SoftcgWarning, match="by a template"):
        assert (
            stage(with_clips(f'string templateAssetPath = "{tmp_path.as_posix()}/far.#.usda"; {times}')).bounds[1, 0]
            == 1
        )
    with pytest.warns(cg.SoftcgWarning, match=r"far\.png' is left out, because it lies outside"):
        assert stage(textured("../../far.png"))["m"].material.texture is None


@pytest.mark.skipif(sys.platform == "win32", reason="it needs pipes and links")
def test_pipes_and_links_that_lead_outside_are_not_opened(write, tmp_path):
    path = write("a.usda", usda(mesh(), "subLayers = [@pipe.usda@, @link.usda@]"))
    os.mkfifo(path.with_name("pipe.usda"))
    (tmp_path / "far.usda").write_text(PART)
    path.with_name("link.usda").symlink_to(tmp_path / "far.usda")
    with pytest.warns(cg.SoftcgWarning) as caught:
        assert cg.load(path).bounds[1, 0] == 1
    assert "a device or a pipe" in str(caught[0].message)
    assert "a link to a file that lies outside" in str(caught[1].message)


def test_a_damaged_layer_or_a_cycle_costs_only_itself(write, stage):
    write("bad.usda", "#usda 1.0\ndef Mesh {")
    with pytest.warns(cg.SoftcgWarning, match=r"the layer 'bad\.usda' cannot be read: .*bad\.usda:2"):
        assert len(stage(mesh(), "subLayers = [@bad.usda@]").points()) == 4
    with pytest.warns(cg.SoftcgWarning, match=r"(?i)cycle.*@a\.usda@"):
        assert len(stage(mesh(metadata="references = @a.usda@</m>")).points()) == 4


def test_an_attribute_of_an_unknown_type_is_passed_over(stage):
    assert len(stage(mesh(body="widget odd.connect = </m.points>")).points()) == 4


def doubling(levels, metadata=""):
    def level(n):
        return "".join(prim("", name, "", f"references = </L{n - 1}>; {metadata}") for name in "ab")

    return mesh("L0") + "".join(prim("", f"L{n}", level(n)) for n in range(1, levels))


def instancers(levels):
    row = f"int[] protoIndices = {[0] * 100}; point3f[] positions = {[(0, 0, 0)] * 100}\n"
    inner = mesh("I")
    for level in range(levels, 0, -1):
        inner = prim("PointInstancer", "I", f"{row}rel prototypes = <{'/I' * (level + 1)}>\n{inner}")
    return inner


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.usda", usda(doubling(40)), "limit of 100,000 prims"),
        ("a.usda", usda(doubling(40, "instanceable = true")), "limit of 1,000,000 prims"),
        ("a.usda", usda(instancers(5)), "limit of 1,000,000 instances"),
        ("a.usda", usda('def "a" {\n' * 300 + "}\n" * 300), "more than 256 deep"),
        ("a.usdz", zipped({"a.usda": PART + " " * 2**24}, zipfile.ZIP_DEFLATED), "zip bomb.*16,777,216"),
        ("a.usda", "#usda 1.0\n\ndef Mesh {", r"a\.usda: USD cannot read the file: a\.usda:3"),
    ],
    ids=["references", "instances", "instancers", "depth", "unpacked", "syntax"],
)
def test_the_child_refuses_a_file_and_says_why(write, name, content, message):
    with pytest.raises(cg.FormatError, match=message):
        cg.load(write(name, content))


def test_sublayers_and_archives_cannot_multiply(write, stage):
    for n in range(30):
        for name in "ab":
            write(f"{name}{n}.usda", usda("", f"subLayers = [@a{n + 1}.usda@, @b{n + 1}.usda@]"))
    with pytest.raises(cg.FormatError, match="limit of 100,000 prims"):
        stage(mesh(), "subLayers = [@a0.usda@]")
    inner = zipped({"a.usda": PART + " " * 9 * 2**20}, zipfile.ZIP_DEFLATED)
    write("b.usdz", zipped({"a.usda": usda("", "subLayers = [@1.usdz@, @2.usdz@]"), "1.usdz": inner, "2.usdz": inner}))
    with pytest.raises(cg.FormatError, match="zip bomb"):
        stage(mesh(), "subLayers = [@b.usdz@]")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no USD layer"),
        (b"PK\3\4", "zip archive"),
        (zipped({"a.png": "x"}), "no part"),
        (usda(""), "nothing to draw"),
    ],
    ids=["empty", "cut", "no layer", "no prims"],
)
def test_a_file_with_no_model_is_an_error(write, in_process, content, message):
    with pytest.raises(cg.FormatError, match=message):
        cg.load(write("a.usdz", content))


def test_a_declared_unit_becomes_metres_and_nothing_is_turned(stage):
    scene = stage(mesh(body=moved(100)), 'metersPerUnit = 0.01; upAxis = "Z"')
    np.testing.assert_allclose(scene.bounds, [(1, 0, 0), (1.01, 0.01, 0)])
    assert (scene.up, scene.unit) == ("z", "m")
    scene = stage(mesh())
    assert (scene.up, scene.unit, scene.bounds[1, 0]) == ("y", None, 1)


def test_a_missing_extra_gives_its_install_command(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "pxr", None)
    with pytest.raises(cg.Error, match=r'pip install "usd-core'):
        cg.load(write("a.usda", PART))


def test_a_batch_passes_over_the_layers_of_an_asset(write, tmp_path):
    models = ["arm/arm.usd", "arm_base/arm_base.usd", "loose/geo.usda", "tree/tree.usd", "tree/tree_winter.usd"]
    for name in (*models, "tree/geo.usda", "tree/mtl.usda", "tree/payload.usdc", "arm/configuration/arm_base.usd"):
        write(f"in/{name}", "")
    folder = write("in/notes.txt", "").parent
    assert sorted(model.name for model in find_models(folder, None, tmp_path / "out")) == models
