"""Twelve shader programs in the manner of the tutorials: `softcg gl` draws what PyOpenGL on Mesa draws."""

import importlib.util
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from gl.programs.comparing import agreement
from PIL import Image

pytestmark = pytest.mark.slow

BENCHMARKS = Path(__file__).parents[3] / "benchmarks"
HARNESS = runpy.run_path(str(BENCHMARKS / "glsl_programs.py"))
PROGRAMS = HARNESS["PROGRAMS"]
FRAME, FPS = 2, 1  # one second in: things have moved, and one frame has left its state to the next


@pytest.fixture(scope="module")
def on_mesa():
    if not importlib.util.find_spec("OpenGL"):
        pytest.skip("PyOpenGL is not installed")
    probe = "import mesa\nwith mesa.mesa_context((1, 1)): pass"
    if subprocess.run([sys.executable, "-c", probe], cwd=BENCHMARKS, capture_output=True).returncode:
        pytest.skip("Mesa's llvmpipe is not there, through EGL")
    return lambda name: HARNESS["run"]("llvmpipe", name, FRAME, FPS).picture


def is_trivial(picture):
    """Whether it has few colours, or one colour would nearly match it."""
    coarse_colors = np.unique(picture // 8 @ (1 << 10, 1 << 5, 1))
    flat = np.broadcast_to(np.median(picture, axis=(0, 1)), picture.shape)
    return len(coarse_colors) < 100 or np.mean(np.abs(picture - flat).max(axis=-1) <= 8) > 0.8


def test_every_tutorial_is_listed():
    found = {path.stem for path in Path(__file__).with_name("tutorials").glob("*.py")}
    assert found == {"common", *HARNESS["TUTORIALS"]}


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_command_gives_mesas_frame(name, on_mesa, headless, tmp_path):
    for package in ("pyglm", "pyrr"):
        if package in PROGRAMS[name].read_text() and not importlib.util.find_spec(package):
            pytest.skip(f"{package} is not installed")
    theirs = on_mesa(name)
    assert not is_trivial(theirs)

    out = tmp_path / "out.png"
    options = ["-o", out, "--frames", str(FRAME), "--fps", str(FPS)]
    subprocess.run([sys.executable, "-m", "softcg", "gl", PROGRAMS[name], *options], env=headless, check=True)
    with Image.open(out) as image:
        ours = np.asarray(image.convert("RGB"))
    assert agreement(theirs, ours).overall >= 0.98
