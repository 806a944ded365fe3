"""What only a real process shows: imports, signals and pipes."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and pipes")

LIST_IDLE_KERNELS = """
import importlib, pkgutil, softcg
from importlib.util import find_spec
from softcg.cli.program import run
from softcg.kernel.compiler import Kernel

assert run(["warmup"]) == 0
names = [each.name for each in pkgutil.walk_packages(softcg.__path__, "softcg.")]
modules = [importlib.import_module(each) for each in names if each != "softcg.torch" or find_spec("torch")]
kernels = {each for module in modules for each in vars(module).values() if isinstance(each, Kernel)}
assert kernels
# Each engine makes a kernel for each built-in shader. The ray tracer has its own for "pbr", and needs no tints.
from softcg.shading.shaders import VARIANTS, shader_kernel
assert shader_kernel.cache_info().currsize == 4 + 2 + len(VARIANTS) + len(["mujoco", "pyrender"])
print([each.__name__ for each in kernels if not each.loaded and each.__name__ != "_integrate_dfg"])  # its table is kept
"""

INTERRUPT_A_DESTRUCTOR = """
import softcg.cli.models

class Doomed:
    def __del__(self):
        raise KeyboardInterrupt

softcg.cli.models.load = lambda *_, **__: bool(Doomed())
softcg.cli.main()
"""


def python(*arguments, stdout=subprocess.PIPE, **variables):
    environment = os.environ | {"PYTHONUNBUFFERED": ""} | variables
    return subprocess.run(
        [sys.executable, *arguments], stdout=stdout, stderr=subprocess.PIPE, text=True, env=environment, check=False
    )


@pytest.mark.parametrize("line", ["--help", "render --help", "info wedge.obj", "render wedge.obj --margin 9"])
def test_numba_waits_until_there_is_something_to_draw(line):
    report = python("-X", "importtime", "-m", "softcg", *line.split()).stderr
    imported = {each.rpartition("|")[2].strip() for each in report.splitlines()}
    assert {"softcg", "click"} <= imported
    assert not {"numba", "llvmlite"} & imported


def test_a_warm_render_imports_neither_numba_nor_what_other_commands_use():
    for _ in ("cold", "warm"):
        report = python("-X", "importtime", "-m", "softcg", "render", "wedge.obj", "-o", "wedge.png").stderr
    imported = {each.rpartition("|")[2].strip() for each in report.splitlines()}
    assert "softcg.raster.tiles" in imported
    assert (
        not {"numba", "softcg.viewer", "softcg.raytrace", "softcg.explain", "softcg.batch.driver", "softcg.gl"}
        & imported
    )


def test_warmup_compiles_every_kernel_and_says_where_they_are():
    done = python("-c", LIST_IDLE_KERNELS)
    message, idle = done.stdout.splitlines()
    assert "warning" not in done.stderr
    assert idle == "[]"
    assert any(Path(message.partition(" in ")[2]).glob("*/draw_tiles-*"))


def test_a_name_that_the_terminal_cannot_show():
    Path("wedge.obj").rename("椅.obj")
    assert r"\u6905.obj" in python("-m", "softcg", "info", "椅.obj", PYTHONIOENCODING="latin-1").stdout


@posix_only
def test_a_closed_pipe_is_silent():
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w") as pipe:
        result = python("-m", "softcg", "info", "wedge.obj", stdout=pipe)
    assert (result.returncode, result.stderr) == (1, "")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_one_line():
    with Path("/dev/full").open("w") as full:
        result = python("-m", "softcg", "info", "wedge.obj", stdout=full)
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)


@posix_only
def test_ctrl_c_while_compiling(folder):
    with subprocess.Popen(
        [sys.executable, "-m", "softcg", "render", "wedge.obj"],
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"SOFTCG_CACHE_DIR": str(folder / "cache")},
    ) as process:
        assert "compiling" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.stderr.read().strip() == ""
    assert process.returncode == -signal.SIGINT
    assert not Path("wedge.png").exists()


@posix_only
def test_ctrl_c_in_a_destructor_is_not_lost():
    result = python("-c", INTERRUPT_A_DESTRUCTOR, "info", "wedge.obj")
    assert (result.returncode, result.stderr) == (-signal.SIGINT, "")
