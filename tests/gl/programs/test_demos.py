"""The GLUT programs of the PyOpenGL-Demo package, on Mesa and on softcg. `pytest -s` prints each one's figures."""

import importlib.util
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from gl.programs.comparing import Agreement, agreement
from PIL import Image

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
MANUAL = HERE.parents[2] / "docs" / "opengl.md"
ARGUMENTS = {"stereoDemo.py": " ANAGLYPH"}


@pytest.fixture(scope="module")
def results(with_mesa, headless, tmp_path_factory):
    """For each program, how the first frames agree, or None if it has none on Mesa."""
    package = importlib.util.find_spec("OpenGL_Demo")
    if package is None:
        pytest.skip("PyOpenGL-Demo is not installed")
    folder = tmp_path_factory.mktemp("demos")
    demos = shutil.copytree(Path(package.origin).parent, folder / "demos")  # some of them write files
    sources = {path: path.read_text("latin-1") for path in sorted(demos.rglob("*.py"))}
    programs = [path for path, text in sources.items() if re.search(r"glutMainLoop|import maintest", text)]
    programs = [path for path in programs if path.name != "maintest.py"]  # the GLE programs' shared window

    commands = [f"{path}{ARGUMENTS.get(path.name, '')}" for path in programs]
    sides = [
        subprocess.Popen([sys.executable, HERE / "first_frames.py", side, folder / side, *commands], env=environment)
        for side, environment in (("mesa", with_mesa), ("softcg", headless))
    ]
    assert [side.wait() for side in sides] == [0, 0]

    found = dict.fromkeys(programs)
    for index, path in enumerate(programs):
        theirs, ours = (picture(folder / side / f"{index}.png") for side in ("mesa", "softcg"))
        if theirs is not None:
            found[path] = Agreement(0, 0) if ours is None else agreement(theirs, ours)
    return {path.relative_to(demos).as_posix(): result for path, result in found.items()}


def picture(path):
    if not path.exists():
        return None
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB"))


def test_95_in_100_programs_give_mesas_first_frame_and_the_manual_names_the_others(results):
    """One test, since each process of a parallel run that took a part would run every program."""
    compared = {name: result for name, result in results.items() if result}
    for name, result in compared.items():
        print(f"{name:48} {result.overall:8.2%} {result.drawn:8.2%}", "" if result.is_match else "differs")
    assert len(compared) >= 57
    assert sum(result.is_match for result in compared.values()) >= 0.95 * len(compared)
    others = [name for name, result in results.items() if not (result and result.is_match)]
    assert [name for name in others if f"`{name}`" not in MANUAL.read_text("utf-8")] == []
