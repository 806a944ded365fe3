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
