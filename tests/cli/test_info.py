import json
import shlex
from pathlib import Path

import pytest

import softcg as cg

TRIANGLE = cg.Mesh([(0, 0, 0), (1, 0, 0), (0, 2, 0)], [(0, 1, 2)])


@pytest.fixture
def scene(monkeypatch):
    """What `softcg info` finds in any file."""
    scene = cg.Scene()
    monkeypatch.setattr("softcg.cli.models.load", lambda *_, **__: scene)
    return scene


def test_the_outline(softcg, scene):
    car = scene.add(name="car")
    rubber = cg.Material("#102030", texture=[[0.5, 0.5]], name="rubber")
    scene.add(TRIANGLE, rubber, name="wheel", parent=car)
    scene.add(TRIANGLE, rubber, cg.translation(0, 0, 4))
    assert softcg("info car.glb").out.splitlines() == [
        "file      car.glb",
        "contents  3 nodes, 1 mesh, 6 vertices, 2 triangles",
        "bounds    (0, 0, 0) to (1, 2, 4)",
        "size      1 x 2 x 4",
        "up        y",
        "",
        "nodes",
        "  [1] car",
        "    [2] wheel: 3 vertices, 1 triangle",
        "  [3] 3 vertices, 1 triangle",
        "",
        "materials",
        "  [0] rubber: #102030, texture 0",
        "",
        "textures",
        "  [0] 2x1, repeat, trilinear",
    ]


def test_json(softcg, examples):
    facts = json.loads(softcg(f"info --json {shlex.quote(str(examples / 'knot.obj'))}").out)
    assert facts["bounds"] == cg.load(examples / "knot.obj").bounds.tolist()
    assert facts["counts"]["triangles"] == 2 * 216 * 12
    material = facts["materials"][facts["nodes"][0]["materials"][0]]
    assert material["name"] == "enamel"
    assert facts["textures"][material["texture"]]["size"] == [96, 288]


@pytest.mark.parametrize("is_deep", [False, True])
def test_a_large_tree_is_cut_short_but_whole_in_json(softcg, scene, is_deep):
    node = None
    for _ in range(1500):
        node = scene.add(TRIANGLE, name="n" * 500, parent=node if is_deep else None)
    lines = softcg("info big.glb").out.splitlines()
    assert len(lines) < 60
    assert max(map(len, lines)) < 200
    assert any("of 1,500 nodes" in line for line in lines)
    assert len(json.loads(softcg("info big.glb --json").out)["nodes"]) == 1500


def test_names_stay_text(softcg, scene):
    name = "\x1b[2J\n\x9b\u202e椅子"
    scene.add(TRIANGLE, cg.Material(name=name), name=name)
    assert softcg("info a.glb").out.count(r"\x1b[2J\n\x9b\u202e椅子") == 2
    as_json = softcg("info a.glb --json").out
    assert as_json.isascii()
    assert json.loads(as_json)["nodes"][0]["name"] == name


def test_a_warning_is_one_line_and_leaves_json_whole(softcg):
    Path("m.obj").write_text("mtllib lo\ast.mtl\n" + Path("wedge.obj").read_text())
    result = softcg("info m.obj --json")
    assert result.complaint.startswith("softcg: warning: m.obj: ")
    assert r"lo\x07st.mtl" in result.complaint
    assert json.loads(result.out)["counts"]["triangles"] == 6
