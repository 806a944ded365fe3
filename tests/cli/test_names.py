"""One idea has one name in Python, on the command line and in the viewer."""

import inspect
import re
from pathlib import Path

import pytest

import softcg as cg
from softcg.batch.render_batch import OPTIONS
from softcg.batch.render_dataset import OPTIONS as DATASET_OPTIONS
from softcg.cli.program import softcg as program
from softcg.viewer import scene_view as viewer


def names(*functions):
    return {name for function in functions for name in inspect.signature(function).parameters}


# What Python passes as objects, and the shell as files; and the clip range, which the commands always fit.
NO_FLAG = {"subject", "path", "options", "title", "on_model", "near", "far"}
OPENING = names(cg.load) | {"joint"}
DRAWING = OPENING | names(cg.render, cg.Camera.fit) | {"environment"}

# For each command: the names of the Python that it stands for, those that it lacks on purpose, and its own.
COMMANDS = {
    "render": (DRAWING | names(cg.draw), set(), {"out"}),
    "turntable": (DRAWING | names(cg.save_turntable), {"camera"}, {"out"}),
    "clip": (DRAWING | names(cg.save_clip), {"time"}, {"out"}),
    "sheet": (DRAWING | names(cg.contact_sheet, cg.draw_sheet), {"camera"}, {"out"}),
    "batch": (OPTIONS, {"models"}, set()),
    "dataset": (DATASET_OPTIONS, {"make_scene", "on_scene"}, {"function"}),
    "explain": (DRAWING | names(cg.explain_pixel, cg.explain_point), {"progress"}, {"json"}),
    "convert": (OPENING | names(cg.save) | {"time", "clip", "up"}, set(), {"out"}),
    "info": (OPENING, set(), {"json"}),
}


def flags(command):
    options = [each for each in program.commands[command].params if each.param_type_name == "option"]
    return {each.opts[-1].removeprefix("--").replace("-", "_") for each in options}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_has_the_options_of_its_python_and_no_others(command):
    python, lacking, own = COMMANDS[command]
    assert flags(command) == python - NO_FLAG - lacking | own


def test_the_options_of_view_are_pythons_too():
    assert flags("view") - DRAWING - names(cg.Camera.orbit) == {"out", "port", "no_browser", "hide", "show"}


def test_the_viewers_labels_are_the_names_in_the_code_that_it_shows():
    script = (Path(viewer.__file__).parent / "page/settings.js").read_text(encoding="utf-8")
    controls = re.findall(r'(?:segmented|menu|toggle)\(\s*"([^"]+)",\s*"(\w+)"', script)
    choices = re.findall(r'"?([\w -]+)"?: "(\w+)"', ",".join(re.findall(r"entries\(\{(.*?)\}\)", script)))
    assert min(len(controls), len(choices)) > 10
    differing = [
        label for label, name in controls + choices if re.sub(r"\W", "", label.lower()) != name.replace("_", "")
    ]
    assert differing == ["Projection"]  # whose choices are Perspective and Orthographic


@pytest.mark.parametrize("line", ["turntable --seconds 0.1 -o a.gif", "sheet -o a.png", "view -o a.png"])
def test_outputs_chooses_what_a_movie_a_sheet_or_a_view_shows(softcg, line):
    made = []
    for output in ("color", "normal"):
        assert softcg(f"{line} wedge.obj --size 160 --outputs {output}").err == ""
        made.append(Path(line.split()[-1]).read_bytes())
    assert made[0] != made[1]
    assert "Did you mean 'normal'?" in softcg(f"{line} wedge.obj --outputs normals").complaint
