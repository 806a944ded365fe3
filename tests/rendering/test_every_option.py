"""With every method, an option changes the picture, or is refused with the reason. None is ignored."""

import inspect
from functools import cache

import numpy as np
import pytest
from shapes import ALL_OUTPUTS, corner_camera, cube, levels_apart, noise, soup, sphere, square

import softcg as cg

SIZE = (48, 36)
PINHOLE = corner_camera(SIZE)
DISTORTED = cg.Camera.from_opencv(PINHOLE.intrinsics(), PINHOLE.opencv_from_world, SIZE, (0.1, 0, 0, 0))
METHODS = {
    "zbuffer": {},
    "painter": {"method": "painter"},
    "raytrace": {"method": "raytrace", "samples": 4},
    "paths": {"method": "raytrace", "samples": 4, "bounces": 1},
    "lens": {"camera": DISTORTED},
}
RASTER, RAYS = {"zbuffer", "painter"}, {"raytrace", "paths"}

# The option, its value, the options that it needs, and the methods that refuse it.
OPTIONS = [
    *[("shading", each, {}, {"paths"}) for each in ("phong", "gouraud", "flat", "unlit")],
    ("shading", lambda fragments: abs(fragments.normal), {}, set(METHODS) - RASTER),
    ("samples", 8, {}, set()),
    ("anisotropy", 1, {}, set()),
    ("exposure", 2, {}, set()),
    ("tone_mapping", "none", {}, set()),
    ("shadows", True, {}, set()),
    ("ground", True, {}, set()),
    ("ambient_occlusion", True, {}, {"paths"}),
    ("ambient_occlusion", 0.1, {"ambient_occlusion": True}, {"paths"}),
    ("cull", "front", {}, set()),
    ("cull", "back", {}, set()),
    ("wireframe", "over", {}, set()),
    ("wireframe", "only", {}, set(METHODS) - RASTER),
    ("edges", True, {}, set()),
    ("wire_color", "red", {"edges": True}, set()),
    ("wire_color", "red", {"wireframe": "over"}, set()),
    ("wire_width", 3, {"wireframe": "over"}, set()),
    *[("background", each, {}, set()) for each in ("navy", noise(8, 8), "environment")],
    ("sort_by", "nearest", {}, set(METHODS) - {"painter"}),
    ("bounces", 0, {}, set(METHODS) - RAYS),
    ("regularize", False, {}, set(METHODS) - {"paths"}),
    ("denoise", True, {}, set(METHODS) - RAYS),
    ("aperture", 0.5, {}, set(METHODS) - RAYS),
    ("focus_distance", 2, {"aperture": 0.5}, set(METHODS) - RAYS),
    ("focus_distance", 2, {}, set(METHODS)),
    ("seed", 1, {"shadows": True}, set()),
]
# Paths always have shadows, and the rasteriser has no noise for a seed to choose.
ALREADY_SO = {("paths", "shadows"), ("zbuffer", "seed"), ("painter", "seed")}


@cache
def scene():
    made = cg.Scene()
    made.add(sphere(6), cg.Material("orange"), cg.translation(-1, 0, 0))
    made.add(cube(0.6), transform=cg.translation(0.5, -0.4, 0))
    made.add(soup(1, 12), transform=cg.translation(0, 0.5, -1.5))
    made.add(square(3), cg.Material(texture=noise(64, 64)), cg.translation(0, -1, 0) @ cg.rotation_x(-90))
    return made


def draw(method, **options):
    return cg.render(scene(), **{"camera": PINHOLE} | METHODS[method] | options)


def test_no_option_is_left_out():
    tested_elsewhere = {"scene", "camera", "size", "method", "outputs", "threads", "progress", "time", "clip"}
    assert {name for name, *_ in OPTIONS} == set(inspect.signature(cg.render).parameters) - tested_elsewhere


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("name", "value", "needs", "refused_by"), OPTIONS, ids=[name for name, *_ in OPTIONS])
def test_an_option_shows_or_is_refused(method, name, value, needs, refused_by):
    if method in refused_by:
        with pytest.raises(cg.ArgumentError, match=f"{name}|aperture|shader"):
            draw(method, **needs | {name: value})
    else:
        if name == "denoise":
            pytest.importorskip("pyoidn")
        change = levels_apart(draw(method, **needs).color, draw(method, **needs | {name: value}).color)
        assert change.max() == 0 if (method, name) in ALREADY_SO else change.max() > 2


@pytest.mark.parametrize("method", METHODS)
def test_every_output_is_the_same_on_any_number_of_threads(method):
    one, three = (draw(method, outputs=ALL_OUTPUTS, threads=threads) for threads in (1, 3))
    for name in ALL_OUTPUTS:
        assert len(np.unique(one[name])) > 3
        np.testing.assert_array_equal(one[name], three[name])
