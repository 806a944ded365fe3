"""The viewer's page, in Chromium."""

import base64
import io
import time

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from viewer_scenes import MARKUP, TETRAHEDRON, crane, session_for

import softcg as cg
from softcg.viewer.refinement import Refinement
from softcg.viewer.server import create_app
from softcg.viewer.session import PAGE

pytestmark = pytest.mark.slow

DROP = """(target, files) => {
    const dataTransfer = new DataTransfer();
    for (const [name, text] of Object.entries(files)) dataTransfer.items.add(new File([text], name));
    target.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


class Driver:
    def __init__(self, page, session):
        self.page, self.session, self.canvas = page, session, page.locator("canvas")

    def rest(self):
        """The view that Python drew last, once the page shows it."""
        expect(self.page.locator(".stage")).to_have_attribute("aria-busy", "false")
        return self.session.scene_view.view

    def picture(self):
        self.rest()
        return self.shown()

    def shown(self):
        data = self.canvas.evaluate("canvas => canvas.toDataURL()").partition(",")[2]
        return np.asarray(Image.open(io.BytesIO(base64.b64decode(data))).convert("RGBA"))

    def expect_picture(self, **options):
        """A canvas multiplies by alpha, so only the colours of opaque pixels are exact."""
        shown, scene_view = self.picture(), self.session.scene_view
        drawn = cg.render(scene_view.scene, scene_view.camera(), shown.shape[1::-1], **options).picture()
        is_opaque = drawn[..., 3] == 255
        assert is_opaque.any()
        assert np.array_equal(shown[..., 3], drawn[..., 3])
        assert np.array_equal(shown[is_opaque], drawn[is_opaque])

    def place_of(self, point):
        """Where a point of the world is on the page."""
        self.rest()
        box = self.canvas.bounding_box()
        u, v, _ = self.session.scene_view.camera().project(point, (int(box["width"]), int(box["height"])))
        return np.array([box["x"] + u + 0.5, box["y"] + v + 0.5])

    def drag(self, start, step, button="left"):
        self.page.mouse.move(*start)
        self.page.mouse.down(button=button)
        self.page.mouse.move(*np.add(start, step).tolist(), steps=4)
        self.page.mouse.up(button=button)

    def press(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=True).click()


@pytest.fixture
def show(visit):
    def opened(scene, **options):
        session = session_for(scene)
        app = create_app(PAGE, session.calls, session.uploads)
        return Driver(visit(app, **{"viewport": {"width": 760, "height": 440}} | options), session)

    return opened


def test_the_mouse_orbits_pans_and_zooms_about_the_pointer(show):
    viewer = show(crane())
    start = viewer.rest()
    viewer.expect_picture()

    viewer.drag((200, 250), (60, 20))
    turned = viewer.rest()
    assert turned.azimuth < start.azimuth - 20
    assert turned.elevation > start.elevation + 5
    assert turned.target == start.target
    viewer.expect_picture()  # refined, and no draft

    before = viewer.place_of(start.target)
    viewer.drag((200, 250), (50, -30), "right")
    after = viewer.place_of(start.target)
    assert after - before == pytest.approx((50, -30), abs=0.5)

    viewer.page.mouse.move(*after)
    with viewer.page.expect_response("**/frame"):
        viewer.page.mouse.wheel(0, -200)
    assert viewer.rest().distance < 0.8 * start.distance
    assert viewer.place_of(start.target) == pytest.approx(after, abs=1)


def test_the_keyboard_and_the_compass_move_the_view(show):
    viewer = show(crane())
    start = viewer.rest()
    for key in ("ArrowLeft", "ArrowLeft", "ArrowDown", "Shift+ArrowRight", "+"):
        viewer.page.keyboard.press(key)
    moved = viewer.rest()
    assert (moved.azimuth, moved.elevation) == (45, 30)
    assert moved.distance < start.distance
    assert viewer.place_of(start.target)[0] > viewer.place_of(moved.target)[0] + 20

    for up in "XZY":
        with viewer.page.expect_response("**/frame"):
            viewer.press(up)
        for axis, name in enumerate("XYZ"):
            viewer.page.get_by_label(f"Look from +{name}").dispatch_event("click")
            assert viewer.rest().up == up.lower()
            assert viewer.session.scene_view.camera().world_from_camera[axis, 2] == pytest.approx(1)
    with viewer.page.expect_response("**/frame"):
        viewer.canvas.press("f")
    assert viewer.place_of((0, 0, 0))[0] == pytest.approx(viewer.canvas.bounding_box()["width"] / 2, abs=0.5)


def test_fingers_orbit_and_pinch_on_a_phone(show):
    viewer = show(crane(), viewport={"width": 360, "height": 640}, has_touch=True, device_scale_factor=2)
    start = viewer.rest()
    assert viewer.picture().shape[1] == 720
    assert viewer.page.evaluate("document.documentElement.scrollWidth") == 360
    browser = viewer.page.context.new_cdp_session(viewer.page)

    def touch(before, after):
        for kind, places in (("touchStart", before), ("touchMove", after), ("touchEnd", [])):
            points = [{"x": x, "y": 250, "id": index} for index, x in enumerate(places)]
            browser.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    touch([150], [200])
    assert viewer.rest().azimuth < start.azimuth - 20
    touch([150, 210], [120, 240])
    assert viewer.rest().distance == pytest.approx(start.distance / 2, rel=1e-3)


def test_each_setting_reaches_the_picture(show):
    viewer = show(crane())
    menu = lambda label: viewer.page.get_by_label(label, exact=True)  # noqa: E731
    viewer.rest()
    viewer.press("Orthographic")
    viewer.press("Painter")
    menu("Shading").select_option("Flat")
    viewer.press("Front")
    viewer.expect_picture(method="painter", shading="flat", cull="front")
    assert viewer.session.scene_view.camera().orthographic

    for name in ("Z-buffer", "Auto", "Over", "16"):
        viewer.press(name)
    menu("Shadows").check()
    menu("Edges").check()
    menu("Background").select_option("White")
    menu("Camera").select_option("front")
    viewer.expect_picture(shading="flat", wireframe="over", edges=True, shadows=True, samples=16, background="white")
    assert viewer.session.scene_view.camera().position.tolist() == [0, 1, 8]

    menu("Shading").select_option("Unlit")  # which cannot have shadows
    expect(menu("Shadows")).not_to_be_checked()
    viewer.press("Only")
    viewer.press("Raytrace")  # which cannot see wires alone
    menu("Output").select_option("depth")
    assert viewer.rest().wireframe == "over"
    viewer.expect_picture(method="raytrace", outputs="depth", background="white")


def test_a_click_explains_its_pixel_and_names_stay_text(show):
    viewer = show(crane())
    viewer.page.mouse.click(*viewer.place_of((0.6, 1.55, 0)))
    panel = viewer.page.get_by_role("tabpanel", name="Pixel")
    expect(panel.get_by_role("row").filter(has_text="won:")).to_contain_text(MARKUP)
    panel.get_by_text("The point in each space").click()
    expect(panel.get_by_role("rowheader", name="clip").first).to_be_visible()
    panel.get_by_text("The stages of the frame").click()
    expect(panel.locator("details").last).to_contain_text("24")  # the triangles of two boxes
    viewer.press("Scene", "tab")
    expect(viewer.page.locator("[aria-current]")).to_contain_text(MARKUP)
    assert viewer.page.locator("img").count() == 0

    with viewer.page.expect_response("**/frame"):
        viewer.page.mouse.dblclick(*viewer.place_of((0.5, -0.5, 1)))
    assert viewer.rest().target == pytest.approx((0.5, -0.5, 1), abs=0.03)
    expect(viewer.page.locator("[aria-current]")).to_contain_text("base")


def test_the_tree_the_joints_and_the_timeline_pose_the_scene(show):
    viewer = show(scene := crane())
    viewer.press("Joints", "tab")
    viewer.page.get_by_label("swing", exact=True).press("End")
    viewer.expect_picture()
    assert scene.joints["swing"].value == 1
    expect(viewer.page.get_by_label("swing, in degrees")).to_have_value("57.3")
    viewer.press("Reset joints")
    viewer.rest()
    assert scene.joints["swing"].value == 0

    viewer.page.get_by_label("Time").fill("1.5")
    viewer.expect_picture(time=1.5)
    with viewer.page.expect_response("**/frame"):
        viewer.press("Play")
    expect(viewer.page.locator(".timeline")).not_to_contain_text("1.50 s")
    viewer.press("Pause")
    assert viewer.rest().time != 1.5

    viewer.press("Scene", "tab")
    viewer.page.get_by_label(MARKUP).uncheck()
    viewer.expect_picture(time=viewer.rest().time)
    assert not scene[MARKUP].visible
    viewer.page.get_by_label("base").uncheck()
    expect(viewer.page.locator(".remark")).to_contain_text("empty")
    assert not viewer.picture().any()


def test_a_large_tree_is_listed_in_parts_and_a_pick_finds_its_row(show):
    scene = cg.Scene()
    for _ in range(450):
        scene.add()
    scene.add(cg.modeling.Solid.box((1, 1, 1)), name="last")
    viewer = show(scene)
    viewer.press("Scene", "tab")
    expect(viewer.page.locator(".node")).to_have_count(200)
    viewer.page.mouse.click(*viewer.place_of((0, 0, 0)))
    expect(viewer.page.locator("[aria-current]")).to_contain_text("last")


def test_a_dropped_model_opens_and_a_broken_one_leaves_it_there(show):
    viewer = show(None)
    expect(viewer.page.get_by_text("Drop a model here")).to_be_visible()
    stage = viewer.page.locator(".stage")
    stage.evaluate(DROP, {"a.mtl": "newmtl m\nKd 0 1 0\n", "a.obj": "mtllib a.mtl\nusemtl m\n" + TETRAHEDRON})
    expect(viewer.page.locator("header")).to_contain_text("a.obj4 triangles")
    red, green, _, _ = (before := viewer.picture()).sum(axis=(0, 1))
    assert green > 2 * red

    stage.evaluate(DROP, {f"{MARKUP}.glb": "not a model"})
    expect(viewer.page.get_by_role("alert")).to_contain_text(f"{MARKUP}.glb: ")
    stage.evaluate(DROP, {"large.obj": "#" * (3 << 19)})
    expect(viewer.page.get_by_role("alert").first).to_contain_text("At most 1 MB")
    assert np.array_equal(viewer.picture(), before)

    with viewer.page.expect_file_chooser() as chooser:
        viewer.press("Open")
    chooser.value.set_files({"name": "b.obj", "mimeType": "text/plain", "buffer": TETRAHEDRON.encode()})
    expect(viewer.page).to_have_title("b.obj · softcg")
    expect(viewer.page.get_by_role("alert")).to_have_count(0)


def test_a_dropped_folder_keeps_its_layout(show, tmp_path):
    (tmp_path / "kit" / "looks").mkdir(parents=True)
    (tmp_path / "kit" / "a.obj").write_text("mtllib looks/a.mtl\nusemtl m\n" + TETRAHEDRON)
    (tmp_path / "kit" / "looks" / "a.mtl").write_text("newmtl m\nKd 0 1 0\n")
    viewer = show(None)
    expect(viewer.page.get_by_text("Drop a model here")).to_be_visible()
    browser = viewer.page.context.new_cdp_session(viewer.page)
    data = {"items": [], "files": [str(tmp_path / "kit")], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": kind, "x": 200, "y": 200, "data": data})
    viewer.rest()
    assert viewer.session.scene_view.scene[1].material.name == "m"


def test_the_saved_picture_and_the_copied_python_are_what_is_shown(show, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    viewer = show(crane(), permissions=["clipboard-read", "clipboard-write"])
    viewer.rest()
    viewer.drag((200, 250), (-73, 31))
    shown = viewer.picture()
    with viewer.page.expect_download() as download:
        viewer.press("Save")
    saved = np.asarray(Image.open(download.value.path()))
    assert np.array_equal(saved[saved[..., 3] == 255], shown[shown[..., 3] == 255])

    viewer.press("Code")
    viewer.press("Copy Python")
    expect(viewer.page.get_by_label("Copy Python")).to_have_text("Copied")
    exec(viewer.page.evaluate("navigator.clipboard.readText()"), {"scene": crane()})
    assert np.array_equal(np.asarray(Image.open("picture.png")), saved)

    viewer.page.reload()
    assert np.array_equal(viewer.picture(), shown)


def test_a_clip_stays_clear_of_the_timeline_until_the_view_is_zoomed(show):
    scene = crane()
    scene.add_clip(cg.Track("base", "translation", [0, 1], [(0, 3, 0), (6, -4, 0)]), "Fall")
    viewer = show(scene)
    start = viewer.rest()

    def assert_clear(change):
        before = viewer.rest().distance
        change()
        while viewer.rest().distance == before:
            viewer.page.wait_for_timeout(20)
        for moment in ("0", "1"):
            viewer.page.get_by_label("Time").fill(moment)
            rows, columns = np.nonzero(viewer.picture()[..., 3])
            box, bar = viewer.canvas.bounding_box(), viewer.page.locator(".timeline").bounding_box()
            assert 0 < rows.min() < rows.max() < bar["y"] - box["y"]
            assert 0 < columns.min() < columns.max() < box["width"] - 1

    assert_clear(lambda: viewer.page.get_by_label("Clip").select_option("Fall"))
    assert viewer.rest().distance > 2 * start.distance
    assert_clear(lambda: viewer.page.set_viewport_size({"width": 660, "height": 900}))
    assert_clear(lambda: viewer.page.get_by_label("Look from +Y").dispatch_event("click"))

    def while_away(leave, come_back, width):
        leave()
        viewer.page.set_viewport_size({"width": width, "height": 900})
        viewer.page.wait_for_timeout(300)  # for the refit that cannot be made
        come_back()

    cameras = viewer.page.get_by_label("Camera", exact=True)
    assert_clear(
        lambda: while_away(lambda: cameras.select_option("front"), lambda: cameras.select_option("Orbit"), 900)
    )
    viewer.press("Scene", "tab")
    base = viewer.page.get_by_label("base")
    assert_clear(lambda: while_away(base.uncheck, base.check, 660))

    viewer.canvas.press("+")
    zoomed = viewer.rest().distance
    viewer.page.get_by_label("Clip").select_option("Slide")
    assert viewer.rest().distance == zoomed


def test_every_column_picks_itself_and_the_panel_returns_to_its_top(show):
    viewer = show(crane())
    viewer.rest()
    asked = []
    viewer.page.route("**/pick", lambda route: asked.append(route.request.post_data_json["x"]))
    clicks = """(canvas) => { for (let x = 0; x < 400; x++) for (const type of ["pointerdown", "pointerup"])
        canvas.dispatchEvent(new PointerEvent(type, { clientX: x, clientY: 200, pointerId: 1 })); }"""
    viewer.canvas.evaluate(clicks)
    while len(asked) < 400:
        viewer.page.wait_for_timeout(20)
    assert sorted(asked) == list(range(400))

    viewer = show(crane())
    panel = viewer.page.get_by_role("tabpanel", name="Pixel")
    viewer.page.mouse.click(*viewer.place_of((0, 0, 1)))
    panel.get_by_text("The stages of the frame").scroll_into_view_if_needed()
    assert panel.evaluate("panel => panel.scrollTop") > 0
    viewer.page.mouse.click(*viewer.place_of((0.6, 1.55, 0)))
    expect(panel.locator(".summary").first).to_contain_text(MARKUP)
    assert panel.evaluate("panel => panel.scrollTop") == 0


def test_a_chosen_folder_lists_its_models_and_like_notices_are_one(show, tmp_path):
    (kit := tmp_path / "kit").mkdir()
    visuals = "".join(f'<visual><geometry><mesh filename="{name}.obj"/></geometry></visual>' for name in "abcd")
    (kit / "r.urdf").write_text(f'<robot name="r"><link name="l">{visuals}</link></robot>')
    (kit / "a.obj").write_text(TETRAHEDRON)
    viewer = show(None)
    with viewer.page.expect_file_chooser() as chooser:
        viewer.press("Choose a folder")
    chooser.value.set_files(kit)
    expect(viewer.page.get_by_role("alert")).to_contain_text("And 2 more like it")
    expect(viewer.page.locator("header")).to_contain_text("one of 2 models")
    viewer.page.get_by_label("Model", exact=True).select_option("kit/a.obj")
    expect(viewer.page).to_have_title("a.obj · softcg")
    viewer.expect_picture()
    viewer.press("Code")
    expect(viewer.page.locator("dialog p")).to_have_text('Run this in the folder that holds "kit".')


def test_numbers_are_typed_and_a_failed_change_of_up_is_forgotten(show):
    viewer = show(scene := crane())
    viewer.press("Joints", "tab")
    field = viewer.page.get_by_label("swing, in degrees")
    for typed in ("45", "", "1e20"):
        field.fill(typed)
        field.press("Enter")
        viewer.rest()
        assert scene.joints["swing"].value == np.pi / 4
    expect(field).to_have_value("45")

    viewer.press("Scene", "tab")
    viewer.page.get_by_label("base").uncheck()
    viewer.press("Picture", "tab")
    viewer.press("Z")
    expect(viewer.page.get_by_role("alert")).to_contain_text("empty")
    viewer.press("Scene", "tab")
    viewer.page.get_by_label("base").check()
    assert viewer.rest().up == scene.up == "y"


def test_the_wheel_zooms_on_from_a_model_s_own_camera(show):
    viewer = show(crane())
    viewer.page.get_by_label("Camera", exact=True).select_option("front")
    viewer.page.mouse.move(*(before := viewer.place_of((0.8, 0, 0))))
    with viewer.page.expect_response("**/frame"):
        viewer.page.mouse.wheel(0, -100)
    assert viewer.place_of((0.8, 0, 0)) == pytest.approx(before, abs=1.5)
    assert viewer.rest().camera is None
    assert viewer.rest().distance == pytest.approx(8.06 * np.exp(-0.15), abs=0.15)


def test_a_ray_traced_picture_comes_row_by_row_and_gives_way_to_a_move(show, monkeypatch):
    watch = Refinement._watch

    def stalled(refinement, color, rows, columns):
        while rows.start >= 192 and not refinement._is_cancelled:
            time.sleep(0.01)
        watch(refinement, color, rows, columns)

    monkeypatch.setattr(Refinement, "_watch", stalled)
    viewer = show(scene := crane())
    viewer.rest()
    viewer.press("Raytrace")
    expect(viewer.page.locator(".status")).to_contain_text("49%")
    shown = viewer.shown()
    whole = cg.render(scene, viewer.session.scene_view.camera(), shown.shape[1::-1], method="raytrace", samples=4).color
    assert np.array_equal(shown[:192, :, 3], whole[:192, :, 3])
    assert shown[192:, :, 3].min() == 255  # the draft

    monkeypatch.undo()
    viewer.canvas.press("ArrowLeft")
    viewer.expect_picture(method="raytrace", samples=4)


def test_the_page_may_be_resized_and_dropped_on_before_python_has_answered(show):
    viewer, held = show(None), []
    viewer.page.route("**/describe", lambda route: held.append(route))
    viewer.page.reload()
    viewer.page.locator(".stage").evaluate(DROP, {"a.obj": TETRAHEDRON})
    viewer.page.wait_for_timeout(300)  # for the first layout to count as a resize
    assert viewer.page.get_by_role("alert").count() == 0
    held[-1].continue_()
    expect(viewer.page).to_have_title("a.obj · softcg")
    viewer.expect_picture()
