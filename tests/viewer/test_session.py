"""The viewer's calls, and the code that it hands out."""

import io
import json
import os
import random
import re
import shlex
import signal
import subprocess
import sys
import threading
import urllib.request
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from viewer_scenes import TETRAHEDRON, crane, session_for

import softcg as cg
from softcg.cli.program import run
from softcg.raytrace import driver as ray_tracer
from softcg.viewer.calls import answer
from softcg.viewer.refinement import Refinement
from softcg.viewer.scene_view import SceneView, ViewState

AWKWARD = 'it\'s "$x" `y` é'
ROBOT = """<robot name="r">
  <link name="base"><visual><geometry><box size="1 2 0.5"/></geometry></visual></link>
  <link name="arm"><visual><origin xyz="0 0 1"/><geometry><box size="0.2 0.3 2"/></geometry></visual></link>
  <joint name="-it's=&quot;$x&quot;" type="continuous"><parent link="base"/><child link="arm"/></joint>
</robot>"""


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def ask(session, name, changes=(), **more):
    """A call as the page makes it, through JSON."""
    model = session.describe({}).data["model"]
    request = {"model": model["id"], "size": [72, 48], "view": model["view"] | dict(changes)} | more
    return answer(lambda: session.calls[name](json.loads(json.dumps(request))))


def fitted(session):
    return ask(session, "fit").data["data"]


def dropped(files):
    session = session_for(None)
    listing = [[name, len(content)] for name, content in files.items()]
    return session, answer(lambda: session.open({"files": listing}, memoryview(b"".join(files.values())))).data


def pixels(file):
    return np.asarray(Image.open(io.BytesIO(file) if isinstance(file, bytes) else file))


def random_view(rng, model, fit):
    nearby = [each + rng.uniform(-0.3, 0.3) for each in fit["target"]]
    view = {"target": nearby, "distance": fit["distance"] * rng.uniform(0.5, 1.5)}
    view |= {"azimuth": rng.uniform(-180, 180), "elevation": rng.uniform(-90, 90), "up": rng.choice("xyz")}
    view |= {name: rng.random() < 0.4 for name in ("orthographic", "shadows", "ground", "ambient_occlusion", "edges")}
    view["method"] = rng.choice(["zbuffer", "zbuffer", "painter", "raytrace"])
    view["shading"] = rng.choice(["pbr", "phong", "flat"])
    view["output"] = rng.choice(["color", "color", "color", "normal", "instance"])
    view |= {"wireframe": rng.choice([None, "over"]), "cull": rng.choice([None, "front", "none"])}
    view |= {"background": rng.choice([None, "black"]), "samples": rng.choice([1, 4, 16])}
    view["hidden"] = rng.choice([[], [max(node["id"] for node in model["nodes"] if node["triangles"])]])
    view["joints"] = {joint["node"]: rng.uniform(-1, 1) for joint in model["joints"]}
    if model["clips"]:
        view |= rng.choice([{"clip": None, "time": None}, {"clip": 0, "time": rng.uniform(0, 2)}])
        view["camera"] = rng.choice([None, None, 0])
    return view


def animated_gltf():
    """A triangle that slides, with a second below it and a camera."""
    numbers = np.array([0, 0, 0, 2, 0, 0, 0, 2, 1, 0, 2, 0, 0, 0, 1, 0, 0], np.float32)
    Path("numbers.bin").write_bytes(numbers.tobytes())
    shapes = [(0, 3, "VEC3"), (36, 2, "SCALAR"), (44, 2, "VEC3")]
    channel = {"sampler": 0, "target": {"node": 0, "path": "translation"}}
    nodes = [{"mesh": 0}, {"mesh": 0, "translation": [0, -1, 1]}, {"camera": 0, "translation": [1, 0, 6]}]
    document = {
        "asset": {"version": "2.0"},
        "buffers": [{"uri": "numbers.bin", "byteLength": 68}],
        "bufferViews": [{"buffer": 0, "byteLength": 68}],
        "accessors": [
            {"bufferView": 0, "byteOffset": start, "count": count, "type": kind, "componentType": 5126}
            for start, count, kind in shapes
        ],
        "materials": [{"doubleSided": True}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "material": 0}]}],
        "cameras": [{"type": "perspective", "perspective": {"yfov": 0.8, "znear": 0.1}}],
        "nodes": nodes,
        "scenes": [{"nodes": [0, 1, 2]}],
        "animations": [{"channels": [channel], "samplers": [{"input": 1, "output": 2}]}],
    }
    return json.dumps(document)


@pytest.mark.filterwarnings("ignore:the picture is empty")
@pytest.mark.parametrize("suffix", [".urdf", ".gltf"])
def test_copied_python_and_commands_give_the_same_pixels(suffix):
    path = Path(f"-{AWKWARD}{suffix}".replace('"', '"' * (os.name == "posix")))  # Windows allows no quotes
    path.write_text(ROBOT if suffix == ".urdf" else animated_gltf())
    session, opened = dropped({each.name: each.read_bytes() for each in Path().iterdir()})
    rng, fit, seen = random.Random(8), fitted(session), set()
    for _ in range(12):
        view = random_view(rng, opened["data"]["model"], fit)
        shown = pixels(ask(session, "frame", view).picture)
        seen.add(shown.tobytes())
        code = ask(session, "code", view).data["data"]

        exec(code["python"], {})
        assert np.array_equal(pixels("picture.png"), shown), code["python"]
        Path("picture.png").unlink()
        program, *arguments = shlex.split(code["command"])
        assert (program, run(arguments)) == ("softcg", 0)
        assert np.array_equal(pixels("picture.png"), shown), code["command"]
    assert len(seen) >= 9


def test_a_fitted_view_holds_the_whole_model_at_any_scale_and_place():
    for scale, shift in [(1, 0), (1e-6, 0), (1e4, 0), (1, 5e6)]:
        scene = cg.Scene()
        scene.add(crane(), transform=cg.translation(shift, 0, 0) @ cg.scaling(scale))
        session = session_for(scene)
        rows = pixels(ask(session, "frame", fitted(session)).picture)[..., 3].any(axis=1)
        assert np.flatnonzero(rows)[[0, -1]] == pytest.approx([0.14 * 48, 0.86 * 48], abs=1.5)


def test_a_parallel_view_that_is_zoomed_in_cuts_nothing_off():
    session = session_for(crane())
    close = {"target": [0, 0, 0], "distance": 0.01, "azimuth": 0, "elevation": 0, "orthographic": True}
    hit = ask(session, "pick", close, x=36, y=24).data["data"]["hit"]
    assert hit["position"] == pytest.approx((0, 0, 1), abs=1e-3)


def test_a_picked_point_starts_in_the_space_of_its_node():
    scene = cg.Scene()
    scene.add(cg.modeling.Solid.box((2, 2, 2)), transform=cg.translation(5, 0, 0) @ cg.scaling(2))
    ahead = {"target": [5, 0, 0], "distance": 20, "azimuth": 0, "elevation": 0}
    report = ask(session_for(scene), "pick", ahead, size=[9, 9], x=4, y=4).data["data"]["reports"]["point"]
    spaces = {row[0]: row[1] for row in report["tables"][0]["rows"]}
    assert (spaces["model"], spaces["world"]) == ("(0, 0, 1, 1)", "(5, 0, 2, 1)")


@pytest.mark.parametrize("output", ["color", "radiance", "depth"])
def test_a_draft_is_a_jpeg_over_the_colour_of_the_page(output):
    session = session_for(crane())
    draft = ask(session, "frame", fitted(session) | {"output": output}, matte=[40, 120, 200]).picture
    assert Image.open(io.BytesIO(draft)).format == "JPEG"
    assert pixels(draft)[0, 0].tolist() == pytest.approx((40, 120, 200), abs=3)
    assert pixels(draft)[24, 36].tolist() != pytest.approx((40, 120, 200), abs=30)


def test_a_page_cannot_name_a_file_as_its_background():
    Image.new("RGB", (4, 4)).save("private.png")
    session = session_for(crane())
    view = fitted(session)
    assert "background must be one of" in ask(session, "frame", view | {"background": "private.png"}).data["error"]
    assert "matte" in ask(session, "frame", view, matte="private.png").data["error"]


def test_nonsense_in_any_field_of_a_view_gets_a_plain_error():
    session = session_for(crane())
    view = session.scene_view.view.for_page() | fitted(session)
    for name in ViewState._fields:
        for nonsense in ("nonsense", [[]], {"x": 1}, float("nan"), [999], {"999": 0}):
            assert ask(session, "frame", view | {name: nonsense}).data.keys() == {"error"}, (name, nonsense)
    assert "reload" in ask(session, "frame", view, model="another").data["error"]
    assert "x must be" in ask(session, "pick", view, x=72, y=0).data["error"]
    assert ask(session, "frame", view).picture


ONLY_ON_WINDOWS = ["..\\a.obj", "c:a.obj"] * (os.name == "nt")


@pytest.mark.parametrize("name", ["../a.obj", "/a.obj", "x/../../a.obj", "a\0.obj", "", *ONLY_ON_WINDOWS])
def test_dropped_files_cannot_leave_their_folder(name):
    assert "plain relative name" in dropped({name: TETRAHEDRON.encode()})[1]["error"]


def test_a_dropped_model_reads_only_what_was_dropped(tmp_path):
    (tmp_path / "private.mtl").write_text("newmtl m\nKd 0 1 0\n")
    session, reply = dropped({"a.obj": f"mtllib {tmp_path}/private.mtl\nusemtl m\n{TETRAHEDRON}".encode()})
    assert reply["warnings"][0].startswith("a.obj: ")
    assert session.scene_view.scene[1].material.color == cg.Material().color


def test_a_drop_with_no_model_says_so_and_a_robot_wins_over_its_parts():
    assert "none of those files is a model" in dropped({"notes.txt": b"x"})[1]["error"]
    assert "cannot keep" in dropped({"a.obj": TETRAHEDRON.encode(), "a.obj/b.obj": b"x"})[1]["warnings"][0]
    _, reply = dropped({"a.obj": TETRAHEDRON.encode(), "robots/r.urdf": ROBOT.encode()})
    assert reply["data"]["model"]["name"] == "r.urdf"


@pytest.mark.parametrize(("distortion", "reports"), [(None, {"pixel", "point"}), ((0.1, 0, 0, 0), {"pixel"})])
def test_a_pick_works_through_a_calibrated_camera_of_the_scene(distortion, reports):
    scene = cg.Scene()
    box = scene.add(cg.modeling.box())
    scene.add(
        cg.Camera.from_opencv([[60, 0, 35], [0, 60, 23], [0, 0, 1]], cg.translation(0, 0, 4), (72, 48), distortion)
    )
    session = session_for(scene)
    found = ask(session, "pick", fitted(session) | {"camera": 0}, x=36, y=24).data["data"]
    assert (found["hit"]["node"], set(found["reports"])) == (box.id, reports)


def test_the_command_fits_the_view_and_names_its_mistakes(capsys):
    Path("a.obj").write_text(TETRAHEDRON)
    assert run(["view", "a.obj", "-o", "a.png", "--size", "40x30"]) == 0
    scene_view = SceneView(cg.load("a.obj"))
    scene_view.apply(scene_view.completed((40, 30)))
    assert np.array_equal(pixels("a.png"), scene_view.draw((40, 30)).color)
    for line, words in {"-o a.png": "MODEL", "a.obj --hide 9": "9", "a.obj --outputs dept": "depth"}.items():
        assert run(["view", "--no-browser", *line.split()]) != 0
        assert words in capsys.readouterr().err


def test_without_the_extra_the_command_says_how_to_install_it(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert run(["view"]) == 1
    assert 'pip install "starlette' in capsys.readouterr().err


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_the_command_prints_its_address_opens_a_browser_and_stops_on_ctrl_c():
    script = "import webbrowser, softcg.cli; webbrowser.open = lambda url: print(url, flush=True); softcg.cli.main()"
    source = str(Path(cg.__file__).parents[1])
    command = [sys.executable, "-c", f"import sys; sys.path.insert(0, {source!r}); {script}", "view"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().split()[1]
            assert process.stdout.readline().strip() == address
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as response:
                assert b"softcg view" in response.read()
        finally:
            process.send_signal(signal.SIGINT)
        assert process.stderr.read().strip() == ""
    assert process.returncode == -signal.SIGINT


def test_names_that_are_odd_or_stray_do_not_spoil_a_drop():
    name = "scan 12:30.obj" if os.name == "posix" else "scan 12.30.obj"
    stray = {f"kit/{name}:Zone.Identifier": b"[ZoneTransfer]", "kit/a\\b": b"", "kit/...": b""} if ":" in name else {}
    _, reply = dropped(stray | {"kit/._a.obj": b"\0\5\26\7", f"kit/{name}": TETRAHEDRON.encode(), "x" * 300: b""})
    assert (reply["data"]["model"]["name"], reply["data"]["models"]) == (name, [])
    (warning,) = reply["warnings"]
    assert "cannot keep this file" in warning


def test_the_models_of_a_drop_are_listed_and_the_first_that_opens_is_shown():
    session, reply = dropped({"a.glb": b"damaged"} | {f"{name}.obj": TETRAHEDRON.encode() for name in "cb"})
    assert (reply["data"]["model"]["name"], reply["data"]["models"]) == ("b.obj", ["a.glb", "b.obj", "c.obj"])
    assert reply["warnings"][0].startswith("a.glb: ")
    assert ask(session, "choose", path="c.obj").data["data"]["model"]["name"] == "c.obj"
    for path in ("a.glb", "d.obj", None):
        assert "error" in ask(session, "choose", path=path).data
    assert 'Run this in the folder that holds "c.obj"' in ask(session, "code", fitted(session)).data["data"]["python"]


def test_a_robot_without_its_meshes_is_one_error_and_the_old_model_stays():
    session, robot = session_for(crane()), ROBOT.replace('box size="', 'mesh filename="a.stl" scale="').encode()
    reply = answer(lambda: session.open({"files": [["r.urdf", len(robot)]]}, memoryview(robot))).data
    assert re.fullmatch(r"r.urdf has nothing to draw: the mesh 'a.stl' was not found.*Open a folder.*", reply["error"])
    assert session.describe({}).data["model"]["name"] == "Scene"


@pytest.mark.parametrize("orthographic", [False, True])
def test_a_fit_holds_all_of_a_clip_above_the_controls(orthographic):
    scene = crane()
    scene.add_clip(cg.Track("base", "translation", [0, 1, 2], [(0, 0, 0), (0, -5, 3), (1, 4, -3)]), "Jump")
    session, view = session_for(scene), {"clip": 1, "time": 0, "orthographic": orthographic}
    view |= ask(session, "fit", view, size=[300, 200], covered=0.3).data["data"]
    seen = sum(
        pixels(ask(session, "frame", view | {"time": time}, size=[300, 200]).picture)[..., 3] > 0 for time in (0, 1, 2)
    )
    assert np.flatnonzero(seen.any(axis=1))[[0, -1]] == pytest.approx([0.14 * 140, 0.86 * 140], abs=1.5)


@pytest.mark.parametrize("up", ["y", "z", "-x"])
@pytest.mark.parametrize("lens", [{"fov_y": 55}, {"ortho_height": 7}])
@pytest.mark.parametrize("elevation", [-20, 90])
def test_an_orbit_takes_over_from_a_camera_with_the_same_picture(up, lens, elevation):
    scene = cg.Scene(up=up)
    scene.add(cg.modeling.box(2))
    scene.add(cg.Camera.orbit((0.3, 0.5, -0.4), 6, 130, elevation, up, **lens))
    session = session_for(scene)
    own = ask(session, "frame", fitted(session) | {"camera": 0, "output": "instance"})
    orbit = ask(session, "frame", own.data["data"]["orbit"] | {"output": "instance"})
    assert orbit.data["data"]["orbit"] is None
    assert (pixels(own.picture) != pixels(orbit.picture)).any(axis=2).sum() <= 2


def test_a_pick_explains_the_output_on_show_and_the_ground():
    session = session_for(crane())
    ahead = {"target": [0, 0, 0], "distance": 20, "azimuth": 0, "elevation": 0}

    def summary(view, x=36, y=24):
        return ask(session, "pick", view, x=x, y=y).data["data"]["reports"]["pixel"]["summary"]

    assert summary(ahead | {"output": "depth"}).startswith("depth 19, from triangle")
    assert summary(ahead | {"output": "normal"}).startswith("normal (0, 0, 1), from triangle")
    assert summary(ahead | {"output": "instance"}, 0, 0) == "instance 0; nothing covers its centre"

    view = fitted(session) | {"ground": True, "output": "color"}
    shaded, mask = (pixels(ask(session, "frame", view | {"output": name}).picture) for name in ("color", "instance"))
    y, x = np.unravel_index(np.argmax(shaded[..., 3] * (mask[..., 3] == 0) * ~shaded[..., :3].any(axis=2)), (48, 72))
    assert summary(view, int(x), int(y)).endswith("the shadow that the invisible ground catches")
    assert summary(view, 0, 0).endswith("nothing covers its centre")


def test_a_background_lies_behind_depth_too():
    session = session_for(crane())
    saved = pixels(ask(session, "save", fitted(session) | {"output": "depth", "background": "black"}).picture)
    assert saved[0, 0].tolist() == [0, 0, 0, 255]
    assert saved[24, 36].min() > 50


class TestRefinement:
    SIZE = (70, 200)  # seven rows of three tiles

    @pytest.fixture
    def gate(self, monkeypatch):
        """Each tile that is finished waits here for a release."""
        gate, watch = threading.Semaphore(0), Refinement._watch

        def held(refinement, *tile):
            while not (refinement._is_cancelled or gate.acquire(timeout=0.01)):
                pass
            watch(refinement, *tile)

        monkeypatch.setattr(Refinement, "_watch", held)
        return gate

    def step(self, session, view, top):
        return ask(session, "refine", view | {"method": "raytrace"}, size=self.SIZE, top=top)

    def test_the_rows_that_come_are_those_of_the_whole_picture(self, gate):
        session, rows = session_for(crane()), np.zeros((0, 70, 4), np.uint8)
        view = ask(session, "fit", size=self.SIZE).data["data"]
        while "bottom" in (reply := self.step(session, view, len(rows))).data["data"]:
            gate.release(3)
            rows = np.vstack([rows, pixels(reply.picture)]) if reply.picture else rows
            assert reply.data["data"]["bottom"] == len(rows)
        whole = cg.render(
            session.scene_view.scene, session.scene_view.camera(), self.SIZE, method="raytrace", samples=4
        )
        assert np.array_equal(pixels(reply.picture), whole.color)
        assert np.array_equal(rows, whole.color[: len(rows)])

    def test_another_view_stops_the_rays(self, gate):
        session = session_for(crane())
        assert self.step(session, view := fitted(session), 0).data["data"] == {"bottom": 0}
        assert ask(session, "frame", view).picture  # though no tile was let through
        assert session._refinement is None

    def test_radiance_has_no_rows_to_show_but_says_how_far_it_is(self, gate):
        session = session_for(crane())
        view = fitted(session) | {"output": "radiance"}
        gate.release(9)
        while not (reply := self.step(session, view, 0)).data["data"]["bottom"]:
            pass
        assert not reply.picture
        session.stop_refining()

    def test_a_pick_traces_nothing_again(self, gate, monkeypatch):
        session = session_for(crane())
        view = ask(session, "fit", size=self.SIZE).data["data"] | {"method": "raytrace", "ground": True, "edges": True}

        def summary():
            return ask(session, "pick", view, size=self.SIZE, x=35, y=100).data["data"]["reports"]["pixel"]["summary"]

        draws, draw = [], ray_tracer.draw
        monkeypatch.setattr(ray_tracer, "draw", lambda *given: draws.append(1) or draw(*given))
        self.step(session, view, 0)
        assert summary().endswith("until the rays have finished")
        gate.release(21)
        while "bottom" in (reply := self.step(session, view, 0)).data["data"]:
            pass
        assert summary().startswith(f"#{bytes(pixels(reply.picture)[100, 35, :3]).hex()}, from triangle")
        assert len(draws) == 1
