"""The viewer and the lab in Firefox, by mouse, keyboard and touch.

Playwright drives only its own build of Firefox, so these speak WebDriver BiDi to the system's.
"""

import base64
import io
import itertools
import json
import os
import shutil
import subprocess
import time

import numpy as np
import pytest
from PIL import Image
from viewer_scenes import TETRAHEDRON, crane, session_for
from websockets.sync.client import connect

import softcg as cg
from softcg.viewer.lab.app import lab_app
from softcg.viewer.server import create_app
from softcg.viewer.session import PAGE

pytestmark = pytest.mark.slow

PATIENCE = 300  # seconds; a first picture may have to compile its kernels
ENTER, LEFT = "\ue007", "\ue012"
OFFLINE = {"network.dns.disabled": True, "services.settings.server": "data:,#remote-settings-dummy/v1"}


class Firefox:
    def __init__(self, socket):
        self.socket, self.ids, self.errors = socket, itertools.count(), []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])
        self.context = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        self.socket.send(json.dumps({"id": next(self.ids), "method": method, "params": params}))
        while (message := json.loads(self.socket.recv(PATIENCE)))["type"] == "event":
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def open(self, address, width, height):
        self.send("browsingContext.setViewport", context=self.context, viewport={"width": width, "height": height})
        self.send("browsingContext.navigate", context=self.context, url=address, wait="complete")

    def run(self, expression):
        """`$` is `document.querySelector`."""
        code = f"(async ($) => JSON.stringify((await ({expression})) ?? null))((css) => document.querySelector(css))"
        answer = self.send("script.evaluate", expression=code, target={"context": self.context}, awaitPromise=True)
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])

    def wait_for(self, expression):
        deadline = time.monotonic() + PATIENCE
        while not self.run(f"Boolean({expression})"):
            assert time.monotonic() < deadline, expression
            time.sleep(0.05)

    def middle_of(self, css):
        self.run(f"$({css!r}).scrollIntoView({{block: 'nearest', behavior: 'instant'}})")
        box = self.run(f"$({css!r}).getBoundingClientRect()")
        return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])

    def press(self, *paths, kind="mouse"):
        """Each path is a pointer that goes down at its first place, and up at its last."""
        pointers = []
        for index, path in enumerate(paths):
            first, *rest = ({"type": "pointerMove", "x": int(x), "y": int(y)} for x, y in path)
            steps = [first, {"type": "pointerDown", "button": 0}, *rest, {"type": "pointerUp", "button": 0}]
            about = {"type": "pointer", "id": f"{kind}{index}", "parameters": {"pointerType": kind}}
            pointers.append(about | {"actions": steps})
        self.act(*pointers)

    def type(self, css, keys):
        self.run(f"($({css!r}).focus(), $({css!r}).select?.())")
        steps = [{"type": step, "value": key} for key in keys for step in ("keyDown", "keyUp")]
        self.act({"type": "key", "id": "keys", "actions": steps})

    def act(self, *sources):
        self.send("input.performActions", context=self.context, actions=sources)

    def picture(self, css):
        data = self.run(f"$({css!r}).toDataURL()").partition(",")[2]
        return np.asarray(Image.open(io.BytesIO(base64.b64decode(data))).convert("RGBA"))


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    program = os.environ.get("SOFTCG_FIREFOX") or shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        pytest.skip("Firefox is absent: install it, or set SOFTCG_FIREFOX to the program")
    profile = tmp_path_factory.mktemp("firefox")
    (profile / "user.js").write_text("".join(f"user_pref({json.dumps(each)[1:-1]});\n" for each in OFFLINE.items()))
    command = [program, "--headless", "--profile", profile, "--remote-debugging-port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | {"HOME": str(profile)}) as run:
        try:
            address = next(line.split()[-1] for line in run.stderr if "BiDi listening" in line)
            with connect(f"{address}/session", max_size=None, proxy=None, ping_interval=None) as socket:
                yield (browser := Firefox(socket))
        finally:
            run.terminate()
    assert browser.errors == []


@pytest.fixture
def viewer(firefox, serve):
    def opened(scene, width=900, height=560):
        session = session_for(scene)
        firefox.open(serve(create_app(PAGE, session.calls, session.uploads)), width, height)

        def rest():
            firefox.wait_for("$('.stage')?.ariaBusy === 'false'")
            return session.scene_view

        return rest

    yield opened
    firefox.open("about:blank", 900, 560)  # before its server goes


def assert_shows(firefox, scene_view, **options):
    shown = firefox.picture("canvas")
    drawn = cg.render(scene_view.scene, scene_view.camera(), shown.shape[1::-1], **options).color
    is_opaque = drawn[..., 3] == 255
    assert is_opaque.any()
    assert np.array_equal(shown[is_opaque], drawn[is_opaque])


def test_the_viewer_follows_the_mouse_and_the_keyboard(firefox, viewer):
    rest = viewer(scene := crane())
    start, middle = rest().view, firefox.middle_of("canvas")
    assert_shows(firefox, rest())

    firefox.press([middle, middle + 10, middle + np.array([60, 20])])
    assert rest().view.azimuth < start.azimuth - 20
    firefox.act(
        {"type": "wheel", "id": "w", "actions": [{"type": "scroll", "x": 250, "y": 250, "deltaX": 0, "deltaY": -200}]}
    )
    firefox.wait_for("$('.stage').ariaBusy === 'false'")
    azimuth = rest().view.azimuth
    firefox.type("canvas", LEFT)
    assert rest().view.azimuth == pytest.approx(azimuth + 5)
    assert rest().view.distance < 0.8 * start.distance

    firefox.press([middle])
    firefox.wait_for("$('.pixel .won')")
    x, y = middle.astype(int) - (0, 52)
    assert firefox.run("$('.pixel .summary').textContent").startswith(f"Pixel ({x}, {y})")

    firefox.press([firefox.middle_of("nav button:nth-child(3)")])
    firefox.type(".joints [type=number]", "45" + ENTER)
    rest()
    assert scene.joints["swing"].value == np.pi / 4

    firefox.press([firefox.middle_of("nav button")])
    firefox.press([firefox.middle_of("[aria-label=Method] button:nth-child(2)")])
    assert_shows(firefox, rest(), method="raytrace", samples=4)


def test_fingers_orbit_pinch_and_pick_in_the_viewer(firefox, viewer):
    rest = viewer(crane(), 360, 640)
    start = rest().view
    assert firefox.run("document.documentElement.scrollWidth") == 360
    firefox.press([(150, 250), (200, 250)], kind="touch")
    assert rest().view.azimuth < start.azimuth - 20
    firefox.press([(150, 250), (120, 250)], [(210, 250), (240, 250)], kind="touch")
    assert rest().view.distance == pytest.approx(start.distance / 2, rel=1e-3)
    firefox.press([(180, 230)], kind="touch")
    firefox.wait_for("$('.pixel .won')")


def test_files_that_are_dropped_on_the_viewer_are_listed(firefox, viewer):
    rest = viewer(None)
    firefox.wait_for("!$('.invitation').hidden")
    files = "".join(f"dataTransfer.items.add(new File([{TETRAHEDRON!r}], '{name}.obj'));" for name in "ab")
    event = "new DragEvent('drop', { dataTransfer, bubbles: true, cancelable: true })"
    firefox.run(f"((dataTransfer) => {{ {files} $('.stage').dispatchEvent({event}); }})(new DataTransfer())")
    assert_shows(firefox, rest())
    assert firefox.run("[...$('header select').options].map((each) => each.text)") == ["a.obj", "b.obj"]


@pytest.mark.parametrize(("width", "kind"), [(1200, "mouse"), (375, "touch")])
def test_the_lab_opens_at_a_lesson_whose_controls_work(firefox, serve, width, kind):
    firefox.open(serve(lab_app()) + "#curves", width, 700)
    at_rest, code = "$('#curves .bench')?.ariaBusy === 'false'", "$('#curves .listing code').textContent"
    firefox.wait_for("$('#curves')")
    firefox.wait_for("Math.abs($('#curves').getBoundingClientRect().top - 50) < 60")
    assert firefox.run("document.documentElement.scrollWidth") <= width
    firefox.middle_of("#curves canvas")
    firefox.wait_for(at_rest)
    before = firefox.picture("#curves canvas"), firefox.run(code)

    point = firefox.middle_of("#curves [aria-label^='Move P1']")
    firefox.press([point, point + 10, point + 30], kind=kind)
    firefox.wait_for(f"{code} !== {json.dumps(before[1])} && {at_rest}")
    assert not np.array_equal(firefox.picture("#curves canvas"), before[0])
    assert firefox.run("$('.failed') === null")
    firefox.open("about:blank", width, 700)
