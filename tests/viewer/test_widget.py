"""The widget's own module and Python, in Chromium, with a stand-in for the connection that a notebook gives them."""

import base64
import io
import sys

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from viewer_scenes import MARKUP, TETRAHEDRON, crane

import softcg as cg
from softcg.viewer.calls import Reply
from softcg.viewer.server import create_app

pytestmark = pytest.mark.slow

NOTEBOOK = """async (state) => {
    const { call } = await import("./shared/calls.js");
    const widget = await import(URL.createObjectURL(new Blob([state._esm], { type: "text/javascript" })));
    const listeners = {};
    const decode = (text) => new DataView(Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer);
    const deliver = ([content, buffers]) => listeners["msg:custom"](content, buffers.map(decode));
    window.hear = ({ data }) => data.sent.forEach(deliver);
    const send = (content, _, buffers) => call("comm", content, buffers).then(hear);
    const model = { get: (name) => state[name], on: (name, listener) => (listeners[name] = listener), send };
    await widget.default.render({ model, el: document.body });
}"""


@pytest.fixture
def display(visit, tmp_path, monkeypatch):
    def shown(viewer):
        sent = []

        def send(content, buffers=()):
            sent.append([content, [base64.b64encode(each).decode() for each in buffers]])

        def drain():
            return {"sent": [sent.pop(0) for _ in list(sent)]}

        def comm(content, payload):
            viewer._handle_custom_msg(content, [payload])
            return Reply(drain())

        monkeypatch.setattr(viewer, "send", send)
        (tmp_path / "index.html").write_text('<link rel="icon" href="shared/icon.svg"><body>')
        page = visit(create_app(tmp_path, {}, {"comm": comm}), bypass_csp=True)
        page.evaluate(NOTEBOOK, viewer.get_state())
        return page, lambda: page.evaluate("data => hear({ data })", drain())

    return shown


def test_the_widget_orbits_follows_python_and_opens_files(display):
    viewer = cg.view(scene := crane(), height=360)
    page, deliver = display(viewer)
    at_rest = page.locator('.stage[aria-busy="false"]')
    expect(at_rest).to_be_visible()
    assert page.locator(".embedded").bounding_box()["height"] == 360

    before = viewer.camera.position
    page.locator("canvas").press("ArrowLeft")
    expect(at_rest).to_be_visible()
    assert viewer.camera.position[0] > before[0]
    shown = Image.open(io.BytesIO(page.locator("canvas").screenshot()))
    red, green = shown.getpixel((shown.width // 2, 170))[:2]
    assert red > 2 * green  # the base

    scene[MARKUP].visible = False
    moved = viewer.camera.position
    viewer.refresh()
    deliver()
    page.get_by_role("tab", name="Scene").click()
    expect(page.get_by_label(MARKUP)).not_to_be_checked()
    assert np.array_equal(viewer.camera.position, moved)

    with page.expect_file_chooser() as chooser:
        page.get_by_label("Open", exact=True).click()
    chooser.value.set_files({"name": "b.obj", "mimeType": "text/plain", "buffer": TETRAHEDRON.encode()})
    expect(page.locator("h1")).to_have_text("b.obj")
    expect(at_rest).to_be_visible()
    assert len(viewer.scene.triangles()) == 4


def test_a_path_is_loaded_and_has_a_camera_before_it_is_shown(tmp_path):
    (tmp_path / "a.obj").write_text(TETRAHEDRON)
    viewer = cg.view(tmp_path / "a.obj")
    assert cg.render(viewer.scene, viewer.camera, 32).color[..., 3].any()


def test_mistakes_are_named(monkeypatch):
    with pytest.raises(cg.ArgumentTypeError, match="scene must be"):
        cg.view(3)
    with pytest.raises(cg.ArgumentError, match="no scene yet"):
        cg.view().refresh()
    monkeypatch.setitem(sys.modules, "anywidget", None)
    with pytest.raises(cg.MissingExtraError, match="notebook"):
        cg.view(crane())
