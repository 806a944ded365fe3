import json

import numpy as np
import pytest

import softcg as cg
from softcg import modeling

CAMERA = cg.Camera.look_at((0, 0, 5), (0, 0, 0), fov_y=90, near=1, far=9, size=(200, 100))
TRIANGLE = cg.Mesh([(0, 0, 0), (1, 0, 0), (0, 1, 0)], [(0, 1, 2)])


def scene_of(*transforms, material=None):
    scene = cg.Scene()
    for transform in transforms:
        scene.add(TRIANGLE, material, transform)
    return scene


@pytest.mark.parametrize(
    ("convention", "expected"),
    [
        ("opengl", [(1, 1, 1), (2, 1, 1), (2, 1, -4), (1, 1, 2.75), (0.25, 0.25, 0.6875), (125, 62.5, 0.84375)]),
        ("direct3d", [(1, 1, -1), (2, 1, -1), (2, 1, 4), (1, 1, 3.375), (0.25, 0.25, 0.84375), (125, 37.5, 0.84375)]),
    ],
)
def test_a_point_has_the_coordinates_of_the_textbook(convention, expected):
    found = cg.explain_point(scene_of(cg.translation(1, 0, 0)), (1, 1, 1), CAMERA, node=1, convention=convention)
    assert [step.space for step in found.steps] == ["model", "world", "eye", "clip", "normalised", "window"]
    assert np.allclose([step.coordinates[:3] for step in found.steps], expected)
    assert (found["clip"][3], found.verdict, found.pixel.tolist()) == (4, "in view", pytest.approx([124.5, 37]))


def test_a_point_is_followed_through_a_calibrated_camera_of_any_shape_unless_it_bends_lines():
    K, pose = [[100, 0, 70], [0, 120, 40], [0, 0, 1]], CAMERA.opencv_from_world
    found = cg.explain_point(TRIANGLE, (1, 1, 0), cg.Camera.from_opencv(K, pose, (160, 90)))
    assert found.pixel == pytest.approx((90, 16))
    assert found["window"][:2] == pytest.approx((90.5, 90 - 16.5))
    with pytest.raises(cg.ArgumentError, match="a distorted camera bends them"):
        cg.explain_point(TRIANGLE, (1, 1, 0), cg.Camera.from_opencv(K, pose, (160, 90), (0.1, 0, 0, 0)))


def test_the_point_that_a_pixel_shows_lands_on_that_pixel():
    torus = modeling.torus()
    frame = cg.render(torus, size=(60, 40), outputs=("position", "depth"))
    for y, x in np.argwhere(frame.depth)[::97]:
        found = cg.explain_point(torus, frame.position[y, x], size=(60, 40))
        assert found["window"][:2] == pytest.approx((x + 0.5, 40 - y - 0.5), abs=0.01)
        assert found.depth == pytest.approx(frame.depth[y, x])
        assert found.range_is_fitted
        assert 0 < found["window"][2] < 1


@pytest.mark.parametrize(
    ("point", "verdict"),
    [
        ((0, 0, 5), "behind"),
        ((0, 0, 4.5), "nearer"),
        ((0, 0, -5), "beyond"),
        ((-11, 0, 0), "left"),
        ((0, 6, 0), "above"),
        ((3, 0, 4.5), "right"),  # and too near, but no near plane would show it
    ],
)
def test_a_point_out_of_view_says_where_it_is(point, verdict):
    found = cg.explain_point(TRIANGLE, point, CAMERA)
    assert found.verdict.startswith(verdict)
    assert verdict in str(found)
    json.dumps(found.as_dict(), allow_nan=False)


@pytest.mark.parametrize("method", ["zbuffer", "painter"])
def test_each_stage_drops_its_own_triangle(method):
    mirrored, turned = cg.translation(-2, 0, 0) @ cg.scaling(-1, 1, 1), cg.rotation_y(180)
    hidden, tiny = cg.translation(0.2, 0.2, -0.1) @ cg.scaling(0.5), cg.translation(3, 0, 0) @ cg.scaling(1e-4)
    scene = scene_of(np.eye(4), mirrored, hidden, tiny, turned, cg.translation(0, 0, 6), cg.translation(30, 0, 0))
    found = cg.explain_frame(scene, CAMERA, cull="back", method=method, ground=True)
    assert found.left == {"scene": 7, "clip": 5, "cull": 4, "cover": 3, "depth test": 2}
    assert [stage.name for stage in found.stages if stage.seconds is not None] == [
        *("prepare", "clip", "cull", "cover", "shade")
    ]


@pytest.mark.parametrize("method", ["zbuffer", "raytrace"])
def test_the_triangles_that_are_left_at_the_end_are_those_in_the_picture(method):
    torus = modeling.torus()
    seen = cg.render(torus, size=(150, 130), outputs="triangle", method=method).triangle
    given, *_, last = cg.explain_frame(torus, size=(150, 130), samples=1, method=method, shading="phong").left.values()
    assert given == len(torus.faces)
    assert last == pytest.approx(len(np.unique(seen)) - 1, abs=1)


@pytest.mark.parametrize("method", ["zbuffer", "painter", "raytrace"])
@pytest.mark.parametrize(
    ("transforms", "reason"),
    [
        ([cg.translation(0, 0, 6)], "its one triangle is behind the camera; turn"),
        ([cg.translation(0, 0, 4.5)] * 2, r"all 2 triangles are outside the clip range \(nearer than near=1\)"),
        ([cg.translation(0, 0, -5)], r"its one triangle is outside the clip range \(beyond far=9\)"),
        ([cg.translation(30, 0, 0)], "its one triangle is outside the field of view"),
        ([cg.translation(30, 0, z) for z in (4.5, -5)], "all 2 triangles are outside the field of view; aim"),
        ([cg.rotation_y(180)], "its one triangle is culled; .* double_sided"),
        ([cg.scaling(-1, 1, 1) @ cg.rotation_y(180)], "its one triangle is culled"),
        ([cg.scaling(1e-4)], "its one triangle is smaller than a pixel"),
        (
            [cg.rotation_y(180), *[cg.translation(0, 0, 6)] * 2],
            "of 3 triangles, 2 are behind the camera and 1 is culled",
        ),
    ],
)
def test_an_empty_picture_says_why(method, transforms, reason):
    scene = scene_of(*transforms, material=cg.Material(double_sided=False))
    with pytest.warns(cg.SoftcgWarning, match=f"^the picture is empty: {reason}"):
        cg.render(scene, CAMERA, method=method, outputs="depth")


def test_a_picture_that_is_not_empty_is_not_examined(monkeypatch):
    monkeypatch.setattr("softcg.raster.cull_diagnostics.diagnose_culling", pytest.fail)
    assert cg.render(TRIANGLE, CAMERA, outputs="depth").depth.max() == 5
