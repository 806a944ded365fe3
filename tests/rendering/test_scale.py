"""Far from the origin, very small, very large, and very many."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from shapes import ALL_OUTPUTS, at_pixels, levels_apart, noise, pixel_camera, sphere

import softcg as cg

FAR = np.array([5e6, -5e6, 5e6])


def lit_balls(in_vertices=(0, 0, 0), in_transform=(0, 0, 0), **lens):
    scene, ball = cg.Scene(), sphere()
    top = scene.add(transform=cg.translation(*in_transform))
    for centre, normals in [((-0.7, 0, 0), ball.normals), ((0.8, 0.1, -0.3), None)]:
        mesh = cg.Mesh(ball.vertices + centre + in_vertices, ball.faces, normals, ball.uvs)
        scene.add(mesh, cg.Material(texture=noise(16, 9)), parent=top)
    shift = np.add(in_vertices, in_transform)
    scene.add(cg.PointLight(shift + np.array([1, 2, 3]), intensity=9))
    camera = cg.Camera.look_at(shift + np.array([1, 1.5, 4]), shift, size=(120, 90), **lens)
    return cg.render(scene, camera, outputs=ALL_OUTPUTS, shading="phong")


@pytest.mark.parametrize("lens", [{}, {"ortho_height": 3.0}], ids=str)
@pytest.mark.parametrize("place", ["in_vertices", "in_transform"])
def test_a_scene_moved_by_five_million_gives_the_same_picture(place, lens):
    here, there = lit_balls(**lens), lit_balls(**{place: FAR}, **lens)
    assert (here.instance > 0).mean() > 0.3
    assert levels_apart(here.color, there.color).max() <= 1
    assert_array_equal(there.triangle, here.triangle)
    assert_allclose(there.depth, here.depth, rtol=1e-6)
    assert_allclose(there.position - FAR, here.position, atol=1e-6)
    assert_allclose(there.normal, here.normal, atol=1e-5)


def framed(scale, shift=0.0, in_vertices=True):
    ball, scene = sphere(with_normals=False), cg.Scene()
    stretch = np.array([1, 0.6, 0.8])
    if in_vertices:
        scene.add(ball.with_vertices(ball.vertices * stretch * scale + shift))
    else:
        pose = cg.translation(shift, shift, shift) @ cg.scaling(scale, scale, scale)
        scene.add(ball.with_vertices(ball.vertices * stretch), transform=pose)
    return cg.render(scene, size=(100, 80), outputs=("color", "depth", "instance"), shading="phong")


@pytest.mark.parametrize("in_vertices", [True, False])
@pytest.mark.parametrize(("scale", "shift"), [(1e-4, 0), (1e-2, 0), (1e3, 0), (1e6, 0), (1, 5e6), (1e-4, 100)])
def test_automatic_framing_gives_one_picture_at_every_scale(scale, shift, in_vertices):
    usual, scaled = framed(1), framed(scale, shift, in_vertices)
    assert levels_apart(usual.color, scaled.color).max() <= 1
    assert_allclose(scaled.depth, usual.depth * scale, rtol=1e-5)


def test_automatic_framing_is_tight_and_centred():
    rows, columns = np.nonzero(framed(1).instance)
    assert (columns.min(), 99 - columns.max()) == (6, 6)  # a margin of 6%
    assert rows.min() == pytest.approx(79 - rows.max(), abs=1)


@pytest.mark.parametrize("up", ["x", "y", "z"])
def test_automatic_framing_keeps_the_scenes_up_upright(up):
    scene = cg.Scene(up=up)
    scene.add(sphere())
    camera = cg.render(scene, size=32).camera
    foot, head = camera.project([(0, 0, 0), np.eye(3)["xyz".index(up)]], 32)
    assert head[0] == pytest.approx(foot[0], abs=0.1)
    assert head[1] < foot[1] - 10


@pytest.mark.parametrize("threads", [1, 5])
def test_a_triangle_for_each_pixel_in_random_order_overflows_no_bin(threads):
    size = (640, 400)
    order = np.random.default_rng(0).permutation(size[0] * size[1])
    centres = np.column_stack([order % size[0], order // size[0]])
    corners = centres[:, None] + np.array([(-0.4, -0.3), (0.4, -0.3), (0, 0.4)])
    mesh = cg.Mesh(at_pixels(corners.reshape(-1, 2)), np.arange(3 * len(order)).reshape(-1, 3))
    frame = cg.render(mesh, pixel_camera(size), outputs="triangle", threads=threads)
    assert_array_equal(frame.triangle.ravel(), np.argsort(order))


def test_thousands_of_layers_over_every_tile_keep_the_nearest():
    depths = np.random.default_rng(0).permutation(3000) + 1.0
    corners = at_pixels(np.tile([(-1e5, -10), (1e5, -10), (0, 1e5)], (3000, 1)), depths.repeat(3))
    frame = cg.render(cg.Mesh(corners, np.arange(9000).reshape(-1, 3)), pixel_camera((700, 5)), outputs="triangle")
    assert_array_equal(frame.triangle, depths.argmin())


def test_a_tile_in_which_every_sample_has_its_own_triangle():
    """Strips a sixteenth of a pixel wide, red and blue in turn."""
    left = np.arange(64 * 16) / 16 - 0.5
    corners = np.stack(
        [np.column_stack([left + dx, np.full(1024, y)]) for dx, y in [(0, -1), (1 / 16, -1), (1 / 32, 5000)]], axis=1
    )
    colors = np.tile([(1.0, 0, 0), (0, 0, 1.0)], (512, 1))
    mesh = cg.Mesh(at_pixels(corners.reshape(-1, 2)), np.arange(3072).reshape(-1, 3), face_colors=colors)
    pixels = cg.render(mesh, pixel_camera((64, 64)), samples=16, shading="unlit").color
    assert (pixels == (188, 0, 188, 255)).all()


def test_what_would_overflow_is_refused():
    with pytest.raises(cg.ArgumentError, match="beyond the limit"):
        cg.render(cg.Mesh([(-1e308, 0, 0), (1e308, 0, 0), (0, 1, 0)], [(0, 1, 2)]), size=4)
    scene = cg.Scene()
    scene.add(cg.modeling.box())
    scene.add(cg.PointLight((0, 1e39, 0)))
    with pytest.raises(cg.ArgumentError, match="distance from the camera"):
        cg.render(scene, size=4)
