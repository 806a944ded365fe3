"""The Python samples of each page run, one after another. Pages whose results are checked have tests of their own."""

import base64
import importlib.util
import json
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

import softcg as cg

ROOT = Path(__file__).parents[1]
CHECKED_ELSEWHERE = {"cameras", "datasets", "drawings", "drop-ins", "opengl", "recipes", "vision"}
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```python" in page.read_text(encoding="utf-8") and page.stem not in CHECKED_ELSEWHERE
]

CHAIR = {
    "asset": {"version": "2.0"},
    "extensions": {"KHR_materials_variants": {"variants": [{"name": "Peacock Velvet"}]}},
    "scenes": [{"name": "showroom", "nodes": [0, 1]}],
    "nodes": [{"mesh": 0}, {"camera": 0, "translation": [0, 0, 4]}],
    "cameras": [{"name": "close-up", "type": "perspective", "perspective": {"yfov": 1, "znear": 1}}],
    "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
    "accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"}],
    "bufferViews": [{"buffer": 0, "byteLength": 36}],
    "buffers": [{"byteLength": 36, "uri": "data:;base64," + base64.b64encode(np.eye(3, dtype="<f4")).decode()}],
}


def put(path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return path


def lay_out_models(page, request):
    """Stand-ins for the files that a page supposes its reader to have."""
    if page == "formats":
        for name in ("chair.obj", "robot/meshes/visual/arm.obj"):
            cg.save(cg.modeling.box(), put(name))
        Path("chair.gltf").write_text(json.dumps(CHAIR))
    elif page == "gradients":
        pytest.importorskip("torch")
    elif page in ("animation", "exporting"):
        shutil.copy(request.getfixturevalue("corpus") / "gltf/Fox/glTF-Binary/Fox.glb", "Fox.glb")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_samples_run(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    lay_out_models(page.stem, request)
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)), names)
    assert len(names) > 2


README = (ROOT / "README.md").read_text(encoding="utf-8")
SWITCHES = re.findall(r"(?m)^\| \[.*\| `(.+)` \|$", README)


@pytest.mark.parametrize("name", ["mujoco", "pyrender", "torch", "gl"])
def test_the_readmes_lines_for_switching_run(name, tmp_path):
    (line,) = (each for each in SWITCHES if re.search(rf"softcg.{name}\b", each))
    if name in ("mujoco", "torch") and not importlib.util.find_spec(name):
        pytest.skip(f"needs {name}")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    arguments = ["-m", *shlex.split(line)] if name == "gl" else ["-c", line]
    subprocess.run([sys.executable, *arguments], cwd=tmp_path, check=True)
    assert (tmp_path / "tea.png").exists() == (name == "gl")


def test_the_readme_and_the_site_list_every_page_in_the_same_groups():
    def groups(pattern, text):
        return {name: re.findall(r"([\w-]+\.md)", pages) for name, pages in re.findall(pattern, text, re.DOTALL)}

    in_readme = groups(r"\| ([\w ]+) \| \|\n(.*?)\n\n", README)
    assert in_readme == groups(r"- ([\w ]+):\s+\[(.*?)\]", (ROOT / "mkdocs.yml").read_text())
    listed = sorted(page for pages in in_readme.values() for page in pages)
    assert listed == sorted(["CHANGELOG.md", "CONTRIBUTING.md", *(page.name for page in ROOT.glob("docs/*.md"))])


ARCHITECTURE = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
SOURCE = ROOT / "src/softcg"


def test_the_architecture_page_has_the_layers_of_the_source():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    (layers,) = (each["layers"] for each in contracts if each.get("containers") == ["softcg"])
    rows = ARCHITECTURE.split("## Layers")[1].split("```")[1].strip().splitlines()
    assert [set(row.split("  ")[0].split()) for row in rows] == [set(layer.split(" | ")) for layer in layers]


def test_every_path_and_name_that_the_architecture_page_cites_exists():
    prose = re.sub(r"```.*?```|\]\(.*?\)", "", ARCHITECTURE, flags=re.DOTALL).replace("[`", "`")
    texts = {path.relative_to(SOURCE).as_posix(): path.read_text(encoding="utf-8") for path in SOURCE.rglob("*.py")}
    assert set(re.findall(r"(?:`|src/softcg/)([\w/]+\.py)[`)]", ARCHITECTURE)) - texts.keys() == set()

    def defined_in(text):
        return {*re.findall(r"(?m)^ *(?:def|class) (\w+)", text), *re.findall(r"(?m)^ *(\w+)(?:: | = )", text)}

    placed = re.findall(r"((?:`\w+`(?:, | and )?)+)\s+in\s+`([\w/]+\.py)`", prose)
    placed += [(name, "reference.py") for name in re.findall(r"(?m)^\| (`\w+`) \|.*\| `[A-Z]\w+` \|", prose)]
    assert len(placed) > 60
    for names, path in placed:
        assert set(re.findall(r"`(\w+)`", names)) <= defined_in(texts[path]), path

    modules = {part.removesuffix(".py") for path in texts for part in path.split("/")}
    numpy_s = {"inv", "pow"}
    assert set(re.findall(r"`@?(\w+)`", prose)) - defined_in("\n".join(texts.values())) - modules <= numpy_s
