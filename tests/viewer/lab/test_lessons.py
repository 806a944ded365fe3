import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import softcg as cg
from softcg.scene.scene import as_scene
from softcg.viewer.calls import answer
from softcg.viewer.lab.app import run
from softcg.viewer.lab.contents import LESSONS
from softcg.viewer.lab.glossary import is_in, words_in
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
            corners = [(left, bottom), (right, top), (right, bottom), (left, top), (right, top)]
            return corners[:: end or 1][: len(control.default)]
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


# The rest are about what is out of view, or have no scene.
WHOLE_IN_VIEW = sorted(set(LESSONS) - {"volume", "vertex", "stages", "filtering", "precision", "shaders"})


@pytest.mark.parametrize("name", WHOLE_IN_VIEW)
def test_the_subject_stays_in_the_picture_at_the_ends_of_the_controls(name):
    lesson, rng = LESSONS[name], np.random.default_rng(0)
    for _ in range(2 if name == "curves" else 6):
        values = {each.name: extreme(each, -rng.integers(2)) for each in lesson.controls}
        this = Run(
            lesson, values | ({"view": (rng.uniform(-180, 180), rng.uniform(5, 85))} if "view" in values else {})
        )
        for index, picture in enumerate(lesson.pictures):
            if picture.is_rendered:
                given = this._arguments(index)
                pixels = given["camera"].project(as_scene("scene", given["scene"]).points(), lesson.size)[:, :2]
                assert ((pixels > 0) & (pixels < lesson.size)).all(), this.values


def test_a_move_and_then_a_stretch_stay_in_the_picture():
    picture = Run(LESSONS["order"], {"first": "move", "second": "stretch", "amount": 2.2}).draw(0)[..., 3]
    assert picture.sum() == picture[5:-5, 5:-5].sum() > 0


def test_each_word_is_explained_no_later_than_the_lesson_that_first_uses_it():
    explained = ""
    for lesson in LESSONS.values():
        explained += " ".join(["", *re.findall(r"\*([^*]+)\*", lesson.text)])
        lines = [line for each in lesson.numbers(Run(lesson, {}).variables) for line in each.lines()]
        assert [word for word, _ in words_in(lesson.wording(), *lines) if not is_in(word, explained)] == [], lesson.name
    assert all(is_in(word, explained) for word in ("texel", "knot", "w", "sample", "bin", "NURBS", "@"))


def test_an_explained_pixel_brings_the_meanings_of_its_own_words():
    data = run({"lesson": "arm", "probe": {"picture": 0, "pixel": [480, 400]}}).data
    assert {"albedo", "barycentric", "sRGB"} <= dict(data["explanation"]["words"]).keys() - dict(data["words"]).keys()


@pytest.mark.parametrize(
    ("joint", "moved"),
    [("wrist", {"hand"}), ("elbow", {"forearm", "hand"}), ("shoulder", {"upper arm", "forearm", "hand"})],
)
def test_a_joint_changes_the_rows_of_the_parts_beyond_it(joint, moved):
    before, after = table("arm"), table("arm", **{joint: 5})
    assert {part for part in before if before[part] != after[part]} == moved


def test_the_exercise_leads_to_a_circle():
    square, circle = (LESSONS["curves"].presets[name] for name in ("Square", "Circle"))
    knots = square | {"k1": 0.5, "k2": 0.5}
    steps = [knots, *(knots | {"w1": weight, "w3": weight} for weight in (0.71, 0.70711))]
    errors = [float(table("curves", **values)["greatest error"][0]) for values in steps]
    # The middle of a quarter is (1 + 2w) / (2 + 2w) of the way to the square's corner.
    wanted = [1.5 * (2**0.5 * (1 + 2 * w) / (2 + 2 * w) - 1) for w in (1, 0.71, 0.70711)]
    assert errors == pytest.approx(wanted, rel=0.05)
    assert table("curves", **circle) == {"greatest error": ("0, but for rounding",), "goes round": ("180° of 180°",)}


@pytest.mark.parametrize(("fov", "turn"), [(42, 0), (80, 25)])
def test_the_wedge_has_the_stated_angle_and_starts_at_the_eye(fov, turn):
    this = Run(LESSONS["volume"], {"fov": fov, "turn": turn, "eye": [(-4, 2)]})
    assert f"{fov}°" in [label["text"] for label in this.add_guides()]
    x, _, z = (this.variables.plan["volume"].mesh.vertices - (-4, 0, -2)).T
    assert np.degrees(np.arctan2(z, x)) == pytest.approx([turn - fov / 2, turn + fov / 2] * 2, abs=1e-3)


@pytest.mark.parametrize(
    ("values", "where"),
    [({"turn": 65}, "left of the picture"), ({"turn": 180}, "behind the camera"), ({"near": 7}, "nearer than")],
)
def test_a_shape_that_is_out_of_view_is_said_to_be_where_it_is(values, where):
    assert table("volume", **values)["ball"][-1].startswith(where)


@pytest.mark.parametrize("values", [{"fov": 20}, {"near": 6, "fov": 20, "turn": 10}, {"turn": 30, "far": 8}])
def test_every_side_that_a_shape_is_beyond_is_named(values):
    v = Run(LESSONS["volume"], values).variables
    for node in v.scene:
        every = np.unique(node.mesh.drawn_vertices, axis=0)[:: len(node.mesh.drawn_vertices) // 150 + 1]
        verdicts = {cg.explain_point(v.scene, each, v.camera, v.size, node=node).verdict for each in every}
        assert verdicts - {"in view"} <= set(table("volume", **values)[node.name][-1].split(", or "))


@pytest.mark.parametrize("convention", ["opengl", "direct3d"])
def test_the_vertex_is_where_its_coordinates_say_along_the_arrows_that_are_drawn(convention):
    this = Run(LESSONS["vertex"], {"convention": convention})
    this.add_guides()
    places = {node.name: node.transform[:3, 3] for node in this.variables.scene}
    axes = [places[f"{name} axis"] / np.linalg.norm(places[f"{name} axis"]) for name in "xyz"]
    assert this.variables.journey["world"][:3] @ axes == pytest.approx(places["marker"])


@pytest.mark.parametrize("gloss", [0.002, 0.5, 1])
def test_the_terms_are_the_products_that_the_table_works_out(gloss):
    def numbers(text):
        return [float(each) for each in text.strip("()").split(",")]

    values = {"gloss": gloss, "lamp": -45, "shininess": 2}
    worked, terms = table("terms", "red ring", **values), table("terms", "Its light", **values)
    [power] = numbers(*worked["to the power of the shininess"])
    assert power > 0.9
    assert numbers(terms["specular"][0]) == pytest.approx([gloss * power] * 3, abs=0.002)
    assert numbers(terms["diffuse"][0]) == pytest.approx(numbers(*worked["times the paint"]), abs=0.002)
    assert numbers(terms["ambient"][0]) == pytest.approx(numbers(*worked["times the ambient light"]), abs=0.002)


def test_a_click_in_the_ring_explains_the_ball():
    this = Run(LESSONS["terms"], {})
    this.add_guides()
    pixel = np.rint(this.variables.camera.project((-0.3, 0.3, 0.9), this.lesson.size)[:2]).astype(int).tolist()
    assert "'ball'" in this.explain(2, pixel).summary


@pytest.mark.parametrize("picture", [1, 2])
@pytest.mark.parametrize(
    ("point", "state"),
    [((1.5, 0, -1.05), "in shadow"), ((-1.2, 0, 1.7), "lit"), ((0.85, 0.8, -0.6), "dark, because it faces away")],
)
def test_a_pixel_is_said_to_be_lit_or_in_shadow(picture, point, state):
    this = Run(LESSONS["shadows"], {"view": (50, 32)})
    pixel = np.rint(this.variables.camera.project(point, this.lesson.size)[:2]).astype(int).tolist()
    assert f"It is {state}" in this.explain(picture, pixel).summary


def test_the_painter_can_be_mended_only_where_the_text_says():
    mended = {
        (case, key)
        for case in ("cycle", "piercing", "large and small")
        for key in ("center", "nearest", "farthest")
        if int(table("methods", case=case, sort_by=key)["painter"][1].replace(",", "")) < 50
    }
    assert mended == {("large and small", "farthest")}


@pytest.mark.parametrize("turn", [3.0, 15.0])
@pytest.mark.parametrize(("column", "near"), [(0, 0.1), (1, 0.0004)])
def test_the_poster_loses_the_share_that_the_depth_steps_predict(column, near, turn):
    rows = table("precision", near=near, turn=turn)
    predicted, lost = (int(rows[name][column][:-1]) for name in ("so it should lose", "poster's pixels lost"))
    assert predicted == pytest.approx(66, abs=1)
    assert lost == pytest.approx(predicted, abs=2)
    assert table("precision", near=near * 10)["poster's pixels lost"][column] == "0%"


def test_the_wall_shows_even_where_its_depth_rounds_to_nothing():
    assert Run(LESSONS["precision"], {"near": 0.0001, "far": 15}).draw(0)[..., 3].mean() > 100


def test_the_poster_fights_in_stripes_and_not_by_tiles():
    is_poster = Run(LESSONS["precision"], {"near": 0.0004}).draw(1)[128:320, 192:448, 0] > 200
    assert is_poster.reshape(3, 64, 4, 64).mean(axis=(1, 3)) == pytest.approx(0.34, abs=0.07)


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
