import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import softcg as cg
from softcg.viewer.calls import answer
from softcg.viewer.lab.app import run
from softcg.viewer.lab.contents import LESSONS
from softcg.viewer.lab.lesson import Choice, Handles, Orbit, Run, Slider, Source

every_lesson = pytest.mark.parametrize("lesson", LESSONS.values(), ids=LESSONS)


def extreme(control, end):
    """The control's value at its first end, 0, or its last, -1."""
    match control:
        case Slider():
            return (control.low, control.high)[end]
        case Choice():
            return control.options[end]
        case Source():
            return control.default
        case Orbit():
            return [(-180, control.lowest), (180, 85)][end]
        case Handles():
            (left, right), (bottom, top) = control.allowed
            return [[(left, bottom)] * 5, [(right, top), (left, bottom)] * 2 + [(left, top)]][end]
    return bool(end)


def table(name, caption="", **values):
    tables = LESSONS[name].numbers(Run(LESSONS[name], values).variables)
    return {row[0]: row[1:] for row in next(each for each in tables if caption in each.caption).rows}


@every_lesson
def test_the_code_on_the_page_runs_alone_and_saves_the_same_pictures(lesson, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = lesson.controls[0]
    this = Run(lesson, {first.name: extreme(first, -1)})
    Path("lesson.py").write_text(this.code())
    runpy.run_path("lesson.py")
    for index, picture in enumerate(lesson.pictures):
        if not picture.is_guide:
            with Image.open(f"{index + 1}.png") as saved:
                enlarged = np.asarray(saved.resize(lesson.size, Image.Resampling.NEAREST))
            assert np.array_equal(enlarged, this.draw(index))
            assert np.count_nonzero(enlarged[..., 3]) > 300


@every_lesson
@pytest.mark.parametrize("end", [0, -1])
def test_controls_may_go_to_their_ends(lesson, end):
    values = {control.name: extreme(control, end) for control in lesson.controls}
    data, picture = answer(lambda: run({"lesson": lesson.name, "values": values}))
    assert data.get("error") is None
    assert picture.startswith(b"\x89PNG")
    assert "nan" not in str(data["data"]["tables"])


def test_the_painter_can_be_mended_only_where_the_text_says():
    mended = {
        (case, key)
        for case in ("cycle", "piercing", "large and small")
        for key in ("center", "nearest", "farthest")
        if int(table("methods", case=case, sort_by=key)["painter"][1].replace(",", "")) < 50
    }
    assert mended == {("large and small", "farthest")}


@pytest.mark.parametrize(("column", "near"), [(0, 0.1), (1, 0.1 / 256)])
def test_the_poster_loses_the_share_that_the_depth_steps_predict(column, near):
    rows = table("precision", near=near, turn=15.0)
    steps, lost = float(rows["steps in the gap"][column]), float(rows["poster's pixels lost"][column][:-1]) / 100
    assert steps == pytest.approx(0.33, abs=0.01)
    assert lost == pytest.approx(1 - steps, abs=0.06)
    assert table("precision", near=near * 10)["poster's pixels lost"][column] == "0%"


def test_the_two_culling_tests_differ_on_just_the_faces_that_are_wound_wrongly():
    rows = table("culling", wrong=30)
    assert rows["on which the tests differ"] == rows["wound the wrong way"] != ("0",)


def test_a_ball_that_breaks_through_six_sides_leaves_a_genus_of_five():
    assert table("booleans", radius=1.25, offset=0.0)["difference"][-1] == "5"


def test_the_shadow_map_has_acne_just_when_its_numbers_say_so():
    def acne(bias):
        this = Run(LESSONS["shadows"], {"bias": bias})
        x, y, _ = this.variables.camera.project((-1.2, 0, 1.7), this.lesson.size).astype(int)
        return np.ptp(this.draw(1)[y - 4 : y + 4, x - 8 : x + 8, 0]) > 0

    assert [(acne(bias), *table("shadows", bias=bias)["so the floor"]) for bias in (0.015, 0.03)] == [
        (True, "shadows itself"),
        (False, "is clean"),
    ]


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"lesson": "arms"}, "Did you mean 'arm'"),
        ({"lesson": "arm", "values": {"knee": 1}}, "each control must be one of"),
        ({"lesson": "arm", "values": {"elbow": "1 + 1"}}, "elbow must be a whole number"),
        ({"lesson": "arm", "values": []}, "JSON objects"),
        ({"lesson": "subdivision", "values": {"steps": 30}}, "steps must be from 0 to 8"),
        ({"lesson": "curves", "values": {"points": [[1, 1]]}}, "points must"),
        ({"lesson": "arm", "probe": {"picture": 1, "pixel": [0, 0]}}, "picture must be from 0 to 0"),
        ({"lesson": "precision", "probe": {"picture": 0, "pixel": [0, 0]}}, "cannot be explained"),
    ],
)
def test_a_request_that_the_page_would_not_make_is_refused(asked, words):
    with pytest.raises(cg.Error, match=words):
        run(asked)
