"""Awkward but ordinary files, each with its right result in cases/expected.json."""

import json
import shutil
from contextlib import nullcontext
from pathlib import Path

import pytest
from formats.samples import area

import softcg as cg

CASES = Path(__file__).parent / "cases"
EXPECTED = json.loads((CASES / "expected.json").read_text())


@pytest.fixture(scope="module", params=["plain", "modèles 模型"])
def folder(request, tmp_path_factory):
    return shutil.copytree(CASES, tmp_path_factory.mktemp("cases") / request.param)


@pytest.mark.parametrize("name", EXPECTED)
def test_area_and_warning(folder, name):
    warning = EXPECTED[name].get("warning")
    with pytest.warns(UserWarning, match=warning) if warning else nullcontext():
        scene = cg.load(folder / name)
    assert area(scene) == pytest.approx(EXPECTED[name]["area"])


@pytest.mark.parametrize("name", [name for name, case in EXPECTED.items() if case.keys() == {"area", "colors"}])
def test_colors(folder, name):
    pixels = cg.render(cg.load(folder / name), size=64, shading="unlit", samples=1).color.reshape(-1, 4)
    seen = {"#" + bytes(pixel[:3]).hex() for pixel in pixels if pixel[3]}
    assert seen == set(EXPECTED[name]["colors"])


def test_alpha(folder):
    (node,) = cg.load(folder / "alpha.obj")
    assert node.material.color == (1, 0, 0, EXPECTED["alpha.obj"]["alpha"])
