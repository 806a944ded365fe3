import io
import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import softcg as cg
from softcg.viewer.lab.app import run
from softcg.viewer.lab.lessons import shaders
from softcg.viewer.lab.lessons.shaders import SHADERS

DEFAULTS = {each.name: each.default for each in SHADERS.controls}


def ask(**values):
    return run({"lesson": "shaders", "values": values})


def pixels(reply):
    assert "faults" not in reply.data
    return np.asarray(Image.open(io.BytesIO(reply.picture)))


def ending_with(name, statement):
    """The shader with one more statement, and that statement's line."""
    start = DEFAULTS[name].removesuffix("}\n")
    return {name: f"{start}{statement}\n}}\n"}, start.count("\n") + 1


def test_each_preset_draws_another_opaque_picture():
    pictures = [pixels(ask(**values)) for values in SHADERS.presets.values()]
    assert len({each.tobytes() for each in pictures}) == len(pictures)
    for each in pictures:
        assert (each[..., 3] == 255).all()
        assert 0.1 < (each != each[0, 0]).any(axis=-1).mean() < 0.6


@pytest.mark.parametrize("change", [{"amount": 1}, {"shininess": 3}, {"light": 90}, {"shape": "sphere"}], ids=str)
def test_each_control_changes_the_first_picture(change):
    assert not np.array_equal(pixels(ask(**change)), pixels(ask()))


def test_the_numbers_say_which_uniforms_are_used():
    rows = ask(**SHADERS.presets["Normals"]).data["tables"][0]["rows"]
    assert [name for name, _, used in rows if used == "yes"] == ["mat4 clipFromWorld"]


@pytest.mark.parametrize(
    ("name", "statement", "words"),
    [
        ("vertex", "vUv = vu;", "'vu' is not declared"),
        ("fragment", "color = paint; // 0:1: error: not one", "expected vec4, not vec3"),
        ("vertex", "while (gl_Position.w > 0.0) gl_Position.x += 1.0;", "loop"),
        ("fragment", "while (color.a > 0.0) color.r += 1.0;", "loop"),
    ],
)
def test_a_fault_has_its_shader_and_line_and_the_next_picture_is_drawn(name, statement, words):
    before = ask().picture
    values, line = ending_with(name, statement)
    data, picture = ask(**values)
    (fault,) = data["faults"]
    assert (fault["source"], fault["line"], picture) == (name, line, b"")
    assert words in fault["text"]
    assert ask().picture == before


@pytest.mark.parametrize(
    ("fragment", "source", "words"),
    [
        ("", "fragment", "has no main()"),
        (DEFAULTS["fragment"].replace("vUv", "st"), None, "reads 'st'"),
        (DEFAULTS["fragment"].replace("float shininess,", "int shininess; uniform float"), None, "shininess"),
    ],
    ids=["empty", "unwritten", "retyped"],
)
def test_a_fault_may_have_no_line(fragment, source, words):
    (fault,) = ask(fragment=fragment).data["faults"]
    assert (fault["source"], fault["line"]) == (source, None)
    assert words in fault["text"]


def test_a_loop_that_would_end_after_minutes_is_refused(monkeypatch):
    monkeypatch.setattr(shaders, "_TRIAL_SECONDS", 0.05)
    values, _ = ending_with("fragment", "for (int i = 0; i < 500000; i++) color.r = sin(color.r + vUv.x);")
    assert "too long to draw" in ask(**values).data["faults"][0]["text"]


def test_a_shader_is_text_of_a_limited_size():
    pixels(ask(vertex=DEFAULTS["vertex"].ljust(8000)))
    with pytest.raises(cg.Error, match="the vertex shader has 8,001 characters, and may have 8,000"):
        ask(vertex=DEFAULTS["vertex"].ljust(8001))
    with pytest.raises(cg.Error, match="fragment must be text"):
        ask(fragment=["void main() {}"])


@pytest.mark.parametrize(
    "comment", ['""" + str(1 / 0) + """', "''' \\\"\"\" \\N{x} 1.0 {0} \\", 'é \t \r \u2028 \ud800 "'], ids=ascii
)
def test_the_script_holds_any_text_unchanged_and_draws_the_same(comment, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fragment = f'{SHADERS.presets["Toon"]["fragment"]}/* {comment} */ // \0 "'
    reply = ask(fragment=fragment, amount=0.8, view=[50, 10])
    Path("lesson.py").write_text(reply.data["code"], encoding="utf-8")
    assert runpy.run_path("lesson.py")["fragment"] == fragment
    with Image.open("1.png") as saved:
        assert np.array_equal(saved, pixels(reply))
