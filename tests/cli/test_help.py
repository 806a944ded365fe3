"""The examples under each command's --help, run on stand-ins for the files that they name."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

import softcg as cg
from softcg.cli import program

GLUT_PROGRAM = """
from OpenGL.GL import *
from OpenGL.GLUT import *
glutInit()
glutInitWindowSize(8, 8)
glutCreateWindow("red")
glutDisplayFunc(lambda: (glClearColor(1, 0, 0, 1), glClear(GL_COLOR_BUFFER_BIT), glFlush()))
glutMainLoop()
"""

# These need a cluster, a display or a minute. Tests of their own run them.
ONLY_PARSED = (
    "--scheduler tcp://head:8786",
    "gl gears.py",
    *("warmup", "--all-levels", "--installed"),
    *["--memory-limit 4GB"] * (sys.platform != "linux"),
)

QUICKLY = {
    "render": "--size 16",
    "turntable": "--size 16 --fps 1",
    "clip": "--size 16 --fps 2",
    "sheet": "--size 200x100",
    "batch": "--size 8 --views 1 --workers 1",
    "dataset": "--size 8 --count 1 --workers 1",
    "view": "--size 16",
}


def examples_of(command):
    epilog = (program.softcg.commands[command] if command else program.softcg).epilog
    lines = epilog.partition("Examples:")[2].strip().splitlines()
    return [line.partition("softcg ")[2].partition("|")[0].strip() for line in lines]


EXAMPLES = sorted({line for command in ["", *program.softcg.commands] for line in examples_of(command)})


@pytest.fixture
def stand_ins(line, examples, request):
    for name in ("chair.glb", "part.stl", "scan.ply", "models/a.stl"):
        cg.save(cg.modeling.box(8), name)
    Path("list.txt").write_text("chair.glb")
    shutil.copy(examples / "arm.urdf", ".")
    for name in ("gears.py", "viewer.py"):
        Path(name).write_text(GLUT_PROGRAM)
    Path("tabletop.py").write_text("import softcg\nmake_scene = lambda index, rng: (softcg.load('chair.glb'), None)")
    Path("lego").mkdir()
    frames = [{"transform_matrix": cg.translation(0, 0, 30).tolist()}]
    Path("lego/transforms_train.json").write_text(json.dumps({"camera_angle_x": 1, "frames": frames}))
    for name in {"fox.glb", "bracket.step"}.intersection(line.split()):
        source = "gltf/Fox/glTF-Binary/Fox.glb" if name == "fox.glb" else "cad/step/base_interface_AP203.STEP"
        shutil.copy(request.getfixturevalue("corpus") / source, name)


@pytest.mark.parametrize("command", ["", *program.softcg.commands])
def test_help_shows_examples(softcg, command):
    assert f"softcg {examples_of(command)[0]}\n" in softcg(f"{command} --help").out


@pytest.mark.parametrize("line", EXAMPLES)
def test_an_example_works(softcg, stand_ins, monkeypatch, line):
    command, *arguments = shlex.split(line)
    if line.endswith(ONLY_PARSED):
        program.softcg.commands[command].make_context(command, arguments)
        return
    if command == "gl":  # which takes over `import OpenGL` and the clock for the whole process
        subprocess.run([sys.executable, "-m", "softcg", command, *arguments], check=True)
        assert Path(arguments[2]).is_file()
        return
    monkeypatch.setattr("softcg.viewer.server.serve", serve := Mock())
    quickly = "--size 8 --workers 1" if "--views lego" in line else QUICKLY.get(command, "")
    result = softcg(f"{line} {quickly}")
    assert (result.status, "error" in result.err) == (0, False)
    assert result.out or serve.called


def test_degrees_that_are_typed_as_radians_are_pointed_out(softcg, examples):
    shutil.copy(examples / "arm.urdf", ".")
    assert "--joint shoulder is beyond -1.6 to 1.6 radians" in softcg("info arm.urdf --joint shoulder=45").complaint
    assert softcg("info arm.urdf --joint shoulder=45deg").err == ""
