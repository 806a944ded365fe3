"""What a newcomer is told after a slip of the pen, or without an extra."""

import ast
import contextlib
import importlib
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import softcg as cg
from softcg import extras, modeling, testing, vision


@pytest.mark.parametrize(
    ("function", "typed", "meant"),
    [
        (cg.draw, "hiden", "hidden"),
        (cg.draw_sheet, "layot", "layout"),
        (cg.explain_point, "convension", "convention"),
        (cg.view, "heigth", "height"),
        (modeling.revolve, "axes", "axis"),
        (modeling.subdivide, "level", "levels"),
        (modeling.Solid.sphere, "raduis", "radius"),
        (modeling.NurbsCurve, "knot", "knots"),
        (cg.save, "units", "unit"),
        (vision.annotate, "clases", "classes"),
        (testing.assert_matches, "tolerence", "tolerance"),
    ],
)
def test_a_misspelt_keyword_suggests_the_right_one(function, typed, meant):
    with pytest.raises(cg.ArgumentTypeError, match=f"{function.__name__} has no option '{typed}'.*'{meant}'"):
        function(**{typed: 1})


@pytest.mark.parametrize(
    ("options", "meant"), [({"veiws": 3}, "views"), ({"shadng": "flat"}, "shading"), ({"outputs": "dept.png"}, "depth")]
)
def test_a_batch_suggests_its_own_options_and_those_it_passes_on(tmp_path, options, meant):
    with pytest.raises(cg.Error, match=f"Did you mean '{meant}'"):
        cg.render_batch(tmp_path, tmp_path / "out", **options)


def test_the_dict_of_joints_suggests_a_name():
    scene = cg.Scene()
    scene.add_joint("elbow", scene.add())
    with pytest.raises(KeyError, match="Did you mean 'elbow'"):
        scene.joints["elbwo"]
    assert scene.joints.get("elbwo") is None


def test_python_can_suggest_a_module_that_is_not_imported_yet():
    run = subprocess.run([sys.executable, "-c", "import softcg; softcg.modelling"], capture_output=True, text=True)
    assert "'modeling'?" in run.stderr


def test_a_missing_extra_names_the_packages_that_the_project_declares():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    declared = {
        name: [each.partition(";")[0] for each in group] for name, group in project["optional-dependencies"].items()
    }
    assert {name: declared[name] for name in declared.keys() - {"all", "test", "dev"}} == extras.REQUIREMENTS
    with pytest.raises(cg.MissingExtraError, match=r'run: pip install "cascadio>=0.1.1"$'):
        extras.import_extra("softcg.absent", "step", "Reading")


@pytest.mark.parametrize(("version", "is_refused"), [("3.4.12", True), ("3.5.0", False), ("3.10.1", False)])
def test_an_extra_that_is_too_old_is_named(version, is_refused, monkeypatch):
    monkeypatch.setattr("importlib.metadata.version", lambda _: version)
    monkeypatch.setattr(extras, "_check_version", extras._check_version.__wrapped__)
    refusal = pytest.raises(cg.MissingExtraError, match=r'OpenEXR 3.4.12 is too old\); run: pip install "OpenEXR>=3.5"')
    with refusal if is_refused else contextlib.nullcontext():
        assert extras.import_extra("json", "exr", "Reading").__name__ == "json"


def test_all_leaves_an_installed_pygame_alone():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    assert not {"window", "pygame"} & set(re.findall(r"\w+", str(project["optional-dependencies"]["all"])))


def test_every_public_name_is_found_where_type_checkers_are_told():
    imports = [each for each in ast.walk(ast.parse(Path(cg.__file__).read_text())) if isinstance(each, ast.ImportFrom)]
    homes = {alias.name: each.module for each in imports for alias in each.names}
    for name in cg.__all__:
        assert getattr(cg, name) is getattr(importlib.import_module(homes[name]), name)
