"""Feature edges, against arithmetic and against the lines of a drawing, which are found in object space."""

import itertools

import numpy as np
import pytest
from scipy.ndimage import distance_transform_edt
from shapes import corner_camera, front_camera, grid, noise, scene_of, sphere, square

import softcg as cg
from softcg.modeling import Solid

ABOVE = cg.Camera.look_at((0, 0, 5), (0, 0, 0), ortho_height=4, size=(80, 80))  # 20 pixels a unit


def ink(scene, camera, **options):
    """The share of each pixel that the lines cover. Red ink on a scene with no red in it."""
    options = {"outputs": "radiance", "wire_color": "red", "shading": "unlit", "edges": True} | options
    return cg.render(scene, camera, **options).radiance[..., 0]


def blue(shape, transform=None):
    return scene_of(shape, cg.Material("blue"), transform)


@pytest.mark.parametrize("method", ["zbuffer", "raytrace"])
@pytest.mark.parametrize("depth", [0.5, 0.02])  # the second is under half a pixel
def test_a_pocket_shows_from_straight_above(method, depth):
    plate = Solid.box((3, 3, 1)) - Solid.box((1.05, 1.05, 1)).translated((0, 0, 1 - depth))
    row = ink(blue(plate), ABOVE, method=method)[40]
    assert np.flatnonzero(row > 0.3).tolist() == [9, 10, 29, 50, 69, 70]  # at 9.5, 29, 50 and 69.5
    assert row.sum() == pytest.approx(4, abs=0.1)


@pytest.mark.parametrize("width", [0.5, 1, 2.5, 8])
def test_a_line_is_as_wide_as_asked_at_any_angle(width):
    for angle in (0, 17, 45):
        covered = ink(blue(square(), cg.rotation_z(angle)), ABOVE, wire_width=width)
        assert covered.sum() / 160 == pytest.approx(width, abs=0.13)


def test_slopes_curves_bumps_and_cuts_between_triangles_are_no_edges():
    floor = blue(grid(9, 50), cg.translation(0, -1, 0) @ cg.rotation_x(-90))
    assert not ink(floor, front_camera((120, 90)))[52:].any()

    ball = scene_of(sphere(12), cg.Material("blue", normal_texture=noise(16, 16)))
    y, x = np.mgrid[:80, :80] - 39.5
    plain, lined = (cg.render(ball, ABOVE, edges=each).color for each in (False, True))
    radii = np.hypot(x, y)[(plain != lined).any(axis=2)]
    assert 18 < radii.min() < radii.max() < 21.5


def test_parts_that_touch_are_told_apart_and_lines_get_no_outline():
    scene = blue(square(), cg.translation(-1, 0, 0))
    scene.add(square(), cg.Material("blue"), cg.translation(1, 0, 0))
    scene.add(cg.Mesh([(-1, -0.5, 1), (-1, 0.5, 1)], lines=[(0, 1)]), cg.Material("blue", line_width=3))
    assert np.flatnonzero(ink(scene, ABOVE)[40] > 0.1).tolist() == [39, 40]


def test_the_edges_are_the_visible_lines_of_a_drawing():
    part = (Solid.box((3, 1, 2)) | Solid.cylinder(0.6, 2).translated((0.5, 0.3, 0))) - Solid.box((0.8, 3, 0.8))
    scene, camera = blue(part), corner_camera((240, 180))
    drawn = np.zeros((180, 240), bool)
    for line in cg.draw(scene, camera).visible:
        for start, end in itertools.pairwise(line):
            x, y = np.rint(np.linspace(start, end, 300)).astype(int).T
            drawn[y, x] = True
    found = ink(scene, camera) > 0.3
    assert drawn.sum() > 500
    assert distance_transform_edt(~found)[drawn].max() <= 1.5
    assert distance_transform_edt(~drawn)[found].max() <= 1.5


def test_only_the_shaded_outputs_have_them_in_every_call():
    scene, camera, outputs = blue(Solid.box((2, 2, 2))), corner_camera(), ("color", "depth", "instance")
    plain, lined = (cg.render(scene, camera, outputs=outputs, edges=each) for each in (False, True))
    assert [np.array_equal(plain[name], lined[name]) for name in outputs] == [False, True, True]
    assert np.array_equal(cg.render_worlds(scene, [camera] * 2, edges=True).color[1], lined.color)
    assert np.array_equal(cg.render(scene, camera, edges=True, threads=1).color, lined.color)


def test_splats_hide_the_edges_behind_them():
    scene = blue(square())
    scene.add(cg.Splats([(1, 0, 1)], [(0.3, 0.3, 0.01)], [(0, 0, 0, 1)], [1], [(0, 0, 1)]))
    assert np.flatnonzero(ink(scene, ABOVE)[40] > 0.1).tolist() == [19, 20]


@pytest.mark.parametrize("options", [{"samples": 2}, {"samples": 5}, {"samples": 32, "bounces": 1}])
def test_rays_of_any_number_get_them(options):
    row = ink(blue(square()), ABOVE, method="raytrace", shading="pbr", **options)[40]
    assert np.flatnonzero(row > 0.3).tolist() == [19, 20, 59, 60]


@pytest.mark.parametrize("width", [6000, 16384])
def test_a_long_picture_has_them_too(width):
    camera = cg.Camera.look_at((0, 0, 5), (0, 0, 0), ortho_height=4, size=(width, 16))
    assert np.flatnonzero(ink(blue(square()), camera)[8] > 0.3).tolist() == [width // 2 + x for x in (-5, -4, 3, 4)]


@pytest.mark.parametrize("size", [12, 70, 200])
def test_a_point_hides_the_edges_behind_all_of_it(size):
    camera = cg.Camera.look_at((0, 0, 5), (0, 0, 0), ortho_height=2.5, size=(300, 300))  # the edge is at x = 269.5
    scene = blue(square())
    scene.add(cg.Mesh([(1, 0, 1)], points=[0]), cg.Material("blue", point_size=size))
    assert np.sum(ink(scene, camera)[35:265, 270] < 0.1) == pytest.approx(size, abs=2)


def test_a_folded_distortion_is_told_of_once():
    camera = cg.Camera.from_opencv([[30, 0, 39.5], [0, 30, 39.5], [0, 0, 1]], np.eye(4), 80, (-0.5, 0, 0, 0))
    with pytest.warns(cg.SoftcgWarning, match="folds over") as caught:
        cg.render(blue(sphere(12), cg.scaling(5)), camera, edges=True, cull="none")
    assert len(caught) == 1
