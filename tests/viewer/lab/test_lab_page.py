import re

import pytest
from playwright.sync_api import expect

from softcg.viewer.lab.app import lab_app
from softcg.viewer.lab.contents import LESSONS

pytestmark = pytest.mark.slow

PHONE = {"viewport": {"width": 375, "height": 700}, "has_touch": True, "is_mobile": True}


class Bench:
    """One lesson's, reached by its address."""

    def __init__(self, page, name):
        page.evaluate("name => location.hash = name", name)
        self.node = page.locator(f"#{name} .bench")
        self.canvas, self.code = self.node.locator("canvas").first, self.node.locator(".listing code")
        self.canvas.scroll_into_view_if_needed()
        self.first_state = self.state()

    def state(self):
        expect(self.node).to_have_attribute("aria-busy", "false")
        expect(self.node.locator(".failed")).to_have_count(0)
        return self.canvas.evaluate("canvas => canvas.toDataURL()"), self.node.locator(".numbers").inner_text()

    def check_that_all_changed(self, line_of_code):
        expect(self.code).to_contain_text(line_of_code)
        assert all(now != before for now, before in zip(self.state(), self.first_state, strict=True))


def drag(page, target, dx, dy):
    target.hover()
    box = target.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2 + dx, box["y"] + box["height"] / 2 + dy, steps=3)
    page.mouse.up()


def test_a_control_in_every_chapter_changes_the_picture_the_numbers_and_the_code(visit):
    page = visit(lab_app())
    for name, role, label, key, line in [
        ("products", "slider", "Angle from a to b", "ArrowLeft", "angle = 59"),
        ("subdivision", "slider", "Steps", "ArrowRight", "steps = 5"),
        ("volume", "button", "parallel", "Enter", 'projection = "parallel"'),
        ("precision", "slider", "Near", "End", "near = 5"),
        ("shadings", "slider", "Segments", "Home", "segments = 6"),
    ]:
        bench = Bench(page, name)
        bench.node.get_by_role(role, name=label).press(key)
        bench.check_that_all_changed(line)
    bench.node.get_by_role("button", name="Reset").click()
    assert bench.state() == bench.first_state
    expect(page.locator("nav [aria-current]")).to_contain_text(["Light and texture", "Flat, Gouraud and Phong"])


def test_a_drag_moves_a_control_point_or_the_camera_and_a_click_explains(visit):
    page = visit(lab_app(), permissions=["clipboard-read", "clipboard-write"])
    bench = Bench(page, "curves")
    unit = bench.canvas.bounding_box()["height"] / 3.6
    drag(page, bench.node.get_by_label("Move P1"), unit, -unit / 2)
    bench.state()
    point = re.search(r"points = \[\(.*?\), \((.*?), (.*?)\)", bench.code.inner_text()).groups()
    assert [float(each) for each in point] == pytest.approx([2.5, 1.2])
    bench.check_that_all_changed("NurbsCurve")

    bench = Bench(page, "vertex")
    drag(page, bench.canvas, -40, 20)
    bench.check_that_all_changed("view = (45, 32)")
    expect(bench.node.locator(".probed")).to_be_hidden()
    bench.node.get_by_role("button", name="Copy").click()
    expect(bench.node.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == bench.code.text_content()

    bench = Bench(page, "terms")
    bench.canvas.click()
    found = bench.node.locator(".explanation")
    expect(found).to_contain_text(re.compile(r"of 'ball'.*barycentrics.*won.*behind.*diffuse", re.S))
    bench.node.get_by_role("button", name="Close").click()
    expect(found).to_have_count(0)


def test_a_phone_has_no_sideways_scroll_and_is_told_why_a_picture_is_empty(visit):
    page = visit(lab_app(), **PHONE)
    bench = Bench(page, "volume")
    bench.node.get_by_role("slider", name="Turn").press("End")
    expect(bench.node.locator(".notice")).to_contain_text(
        re.compile("the picture is empty: .* behind the camera; turn")
    )
    Bench(page, "vertex")
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_a_shader_is_edited_broken_and_mended(visit):
    page = visit(lab_app())
    bench = Bench(page, "shaders")
    vertex, fragment = (bench.node.get_by_role("textbox", name=f"{name} shader") for name in ("Vertex", "Fragment"))
    faults, badge, first = bench.node.locator(".faults"), bench.node.locator(".badge"), fragment.input_value()
    vertex.press("Tab")
    expect(fragment).to_be_focused()

    red = first.replace("texture(image, vUv).rgb;", 'vec3(1, 0, 0); // """<img src=x>')
    fragment.fill(red)
    bench.check_that_all_changed(r"\"\"\"<img src=x>")
    good = bench.state()

    fragment.fill(red.replace("\n", "\n#error <img src=x>\n", 1))
    expect(faults).to_contain_text(re.compile("Fragment shader, line 2 .*<img"))
    expect(bench.node.locator(".faulty")).to_have_text("2")
    expect(badge).to_contain_text("Old picture")
    expect(bench.node.locator("img")).to_have_count(0)
    assert bench.state() == good
    faults.get_by_role("button").click()
    page.keyboard.type("// ")
    expect(badge).to_have_count(0)
    expect(faults).to_be_empty()

    fragment.fill(" " * 8001)
    expect(faults).to_contain_text("may have 8,000")
    fragment.fill(red)
    bench.node.get_by_role("button", name="Toon").click()
    assert bench.state() != good
    bench.node.get_by_role("button", name="Phong").click()
    assert (bench.state(), fragment.input_value()) == (good, red)
    bench.node.get_by_role("button", name="Reset").click()
    assert (bench.state(), fragment.input_value()) == (bench.first_state, first)


def test_a_late_answer_marks_no_line_of_a_newer_shader_on_a_phone(visit):
    page = visit(lab_app(), **PHONE)
    bench = Bench(page, "shaders")
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    fragment = bench.node.get_by_role("textbox", name="Fragment shader")
    first, held = fragment.input_value(), []

    def hold_the_next_request(act):
        count = len(held)
        act()
        while len(held) == count:
            page.wait_for_timeout(20)

    page.route("**/call/run", lambda route: held.append(route) if asks_for_shaders(route) else route.continue_())
    hold_the_next_request(lambda: fragment.fill("broken"))
    fragment.fill(first)
    hold_the_next_request(held[0].continue_)
    page.wait_for_timeout(100)
    assert bench.node.locator(".faults p, .faulty, .badge").count() == 0
    held[1].continue_()
    assert bench.state() == bench.first_state


def test_a_value_is_typed_between_the_notches_and_kept_in_its_range(visit):
    bench = Bench(visit(lab_app()), "curves")
    box = bench.node.get_by_role("spinbutton", name="Weight of P1")
    for typed, taken in [("0.70711", "0.70711"), ("", "0.70711"), ("50", "10"), ("60", "10")]:
        box.fill(typed)
        box.press("Enter")
        expect(box).to_have_value(taken)
        expect(bench.code).to_contain_text(f"w1 = {taken}\n")
    bench.node.get_by_role("button", name="3", exact=True).click()
    expect(bench.node.get_by_role("slider", name="The other knot")).to_be_disabled()
    bench.node.get_by_role("button", name="Circle").click()
    expect(bench.node.get_by_role("button", pressed=True)).to_have_text(["Circle", "2"])
    assert "0, but for rounding" in bench.state()[1]


def test_copy_gives_the_present_values_while_the_picture_is_behind(visit):
    page = visit(lab_app(), permissions=["clipboard-read", "clipboard-write"])
    bench, held = Bench(page, "products"), []
    page.route("**/call/run", lambda route: held.append(route))
    bench.node.get_by_role("slider", name="Angle").press("End")
    bench.node.get_by_role("button", name="Copy").click()
    expect(bench.node.get_by_role("button", name="Copied")).to_be_visible()
    assert "angle = 60\n" in bench.code.text_content()
    assert "angle = 180\n" in page.evaluate("navigator.clipboard.readText()")
    held[0].continue_()


def test_an_address_opens_on_its_own_lesson_in_a_narrow_window(visit):
    page = visit(lab_app(), viewport={"width": 900, "height": 700})
    for address, name in [("mapping", "mapping"), ("camera", "volume"), ("no-such-lesson", "products")]:
        page.evaluate("address => { scrollTo(0, 900); location.hash = address }", address)
        expect(page.locator(f"#{name} .bench")).to_have_attribute("aria-busy", "false")
        expect(page.get_by_role("heading")).to_contain_text(LESSONS[name].title)
        assert 51 < page.get_by_role("heading").bounding_box()["y"] < 200


def test_reload_and_back_keep_the_place_the_controls_and_the_explanation(visit):
    page = visit(lab_app(), viewport={"width": 900, "height": 500})
    bench = Bench(page, "terms")
    bench.node.get_by_role("slider", name="Lamp").press("End")
    bench.canvas.click()
    state = bench.state()
    link = page.get_by_role("link", name="Next")
    link.scroll_into_view_if_needed()
    page.evaluate("new Promise(requestAnimationFrame)")
    place = page.evaluate("scrollY")

    def go_on_reload_and_come_back():
        link.click()
        expect(page.locator("#shadings")).to_be_visible()
        assert page.evaluate("scrollY") == 0
        page.reload()
        expect(page.locator("#shadings")).to_be_visible()
        page.go_back()

    for leave_and_return in (page.reload, go_on_reload_and_come_back):
        leave_and_return()
        assert (bench.state(), page.evaluate("scrollY")) == (state, pytest.approx(place, abs=1))
        expect(bench.node.locator(".explanation")).to_contain_text("of 'ball'")
    assert place > 1000


def test_a_reload_keeps_the_edits_of_every_preset(visit):
    page = visit(lab_app())
    bench = Bench(page, "shaders")
    fragment = bench.node.get_by_role("textbox", name="Fragment shader")
    fragment.fill("broken")
    expect(bench.code).to_contain_text('fragment = """broken"""')
    bench.node.get_by_role("button", name="Toon").click()
    page.reload()
    expect(fragment).to_have_value(re.compile("bands"))
    bench.node.get_by_role("button", name="Phong").click()
    expect(fragment).to_have_value("broken")


def asks_for_shaders(route):
    return '"shaders"' in route.request.post_data


# Fingers are Chromium's own touch events. So it is the browser that decides what scrolls, zooms or is a tap.


@pytest.fixture
def phone(visit):
    return visit(lab_app(), **PHONE)


def swipe(page, target, *fingers):
    """Each finger is where it lands, from the middle of the target, and how far it goes: (x, y, dx, dy)."""
    target.evaluate("node => node.scrollIntoView({block: 'center'})")
    box, session = target.bounding_box(), page.context.new_cdp_session(page)
    left, top = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    for step in range(9):
        points = [
            {"id": index, "x": left + x + dx * step / 8, "y": top + y + dy * step / 8}
            for index, (x, y, dx, dy) in enumerate(fingers)
        ]
        session.send("Input.dispatchTouchEvent", {"type": "touchMove" if step else "touchStart", "touchPoints": points})
    page.wait_for_timeout(120)  # a finger that is still moving as it lifts would fling the page
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def test_the_menu_leads_to_any_lesson_and_closes(phone):
    link = phone.get_by_role("link", name="Three texture projections")
    expect(phone.get_by_role("heading")).to_contain_text("Dot and cross")
    expect(link).to_be_hidden()
    phone.get_by_role("button", name="Lessons").tap()
    link.tap()
    expect(phone.get_by_role("heading")).to_contain_text("Three texture projections")
    expect(phone.get_by_role("heading")).to_be_in_viewport(ratio=1)
    expect(link).to_be_hidden()


def test_a_sideways_drag_orbits_and_a_tap_explains(phone):
    bench = Bench(phone, "vertex")
    swipe(phone, bench.canvas, (40, 0, -80, 20))
    bench.check_that_all_changed("view = (65, 32)")
    expect(bench.node.locator(".probed")).to_be_hidden()
    bench.canvas.tap()
    expect(bench.node.locator(".explanation")).to_contain_text(
        re.compile(r"Pixel \((47[89]|48[0-2]), (27[89]|28[0-2])\)")
    )


@pytest.mark.parametrize(
    ("fingers", "has_moved"),
    [
        ([(0, 60, 0, -120)], "document.querySelector('canvas').getBoundingClientRect().y < 180"),
        ([(-20, 0, -70, 0), (20, 0, 70, 0)], "visualViewport.scale > 1.5"),
    ],
    ids=["scroll", "pinch"],
)
def test_a_scroll_or_a_pinch_on_a_picture_moves_the_page_and_not_the_camera(phone, fingers, has_moved):
    bench = Bench(phone, "products")
    swipe(phone, bench.canvas, *fingers)
    assert bench.state() == bench.first_state
    assert phone.evaluate(has_moved)
    assert "view = (25, 24)" in bench.code.text_content()
    expect(bench.node.locator(".probed")).to_be_hidden()


def test_a_handle_goes_up_and_down_without_scrolling(phone):
    bench = Bench(phone, "volume")
    unit = bench.node.locator("canvas").last.bounding_box()["height"] / 14
    swipe(phone, bench.node.get_by_label("Move eye"), (0, 0, unit, -3 * unit))
    bench.check_that_all_changed("eye = [(-6, 3)]")
    expect(bench.node.locator(".probed")).to_be_hidden()


def test_a_slider_follows_a_finger(phone):
    bench = Bench(phone, "arm")
    swipe(phone, bench.node.get_by_role("slider", name="Base"), (0, 0, 100, 0))
    bench.check_that_all_changed("pan = 180")
