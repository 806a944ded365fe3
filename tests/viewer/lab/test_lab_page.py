import re

import pytest
from playwright.sync_api import expect

from softcg.viewer.lab.app import lab_app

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
    expect(page.locator("nav [aria-current]")).to_contain_text("Light and texture")


def test_a_drag_moves_a_control_point_or_the_camera_and_a_click_explains(visit):
    page = visit(lab_app(), permissions=["clipboard-read", "clipboard-write"])
    bench = Bench(page, "curves")
    unit = bench.canvas.bounding_box()["height"] / 3.6
    drag(page, bench.node.get_by_label("Control point P1"), unit, -unit / 2)
    bench.state()
    point = re.search(r"points = \[\(.*?\), \((.*?), (.*?)\)", bench.code.inner_text()).groups()
    assert [float(each) for each in point] == pytest.approx([2.7, 1.2], abs=0.03)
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
    expect(found).to_contain_text(re.compile(r"of 'ball'.*won.*behind.*barycentrics.*diffuse", re.S))
    bench.node.get_by_role("button", name="Close").click()
    expect(found).to_have_count(0)


def test_a_phone_has_no_sideways_scroll_and_is_told_why_a_picture_is_empty(visit):
    page = visit(lab_app(), **PHONE)
    page.locator("nav").get_by_role("link", name="The camera").tap()
    bench = Bench(page, "volume")
    bench.node.get_by_role("slider", name="Turn").press("End")
    expect(bench.node.locator(".notice")).to_contain_text(re.compile("the picture is empty: .* field of view"))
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


def asks_for_shaders(route):
    return '"shaders"' in route.request.post_data
