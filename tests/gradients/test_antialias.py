"""antialias, against the exact areas of polygons."""

import math

import plain_torch as plain
import pytest
from plain_torch import random, torch
from scipy.spatial import ConvexHull

import softcg as cg
import softcg.torch as dr
from softcg import modeling

CONTEXT = dr.RasterizeContext()


def smoothed(pos, tri, side, colors=None, **options):
    rast, _ = dr.rasterize(CONTEXT, pos, tri, (side, side))
    image = (rast[..., 3:] > 0).float() if colors is None else dr.interpolate(colors, rast.detach(), tri)[0]
    return dr.antialias(image, rast, pos, tri, **options)


def hull_area(pos, side):
    """Of a convex model, in pixels."""
    points = pos[:, :2].double() / pos[:, 3:] * side / 2
    x, y = points[ConvexHull(points.detach()).vertices].unbind(1)
    return (x * y.roll(-1) - y * x.roll(-1)).sum() / 2


def polygon(corners, turn):
    angles = torch.arange(corners) * 2 * math.pi / corners + turn
    w = 1 + random(corners, corners, 1)
    pos = torch.cat([0.8 * angles.cos()[:, None] + 0.013, 0.8 * angles.sin()[:, None], 0 * w, w**0], dim=1) * w
    return pos[None], torch.tensor([[0, k, k + 1] for k in range(1, corners - 1)]).int()


def value_and_gradient(function, given):
    given = given.detach().requires_grad_()
    value = function(given)
    return value.item(), torch.autograd.grad(value, given)[0]


@pytest.mark.parametrize("corners", [3, 4, 7])
@pytest.mark.parametrize("turn", [0, 0.1, 0.5, math.pi / 4, 1.3])
def test_each_corner_of_a_polygon_has_the_gradient_of_its_area(corners, turn):
    pos, tri = polygon(corners, turn)
    area, gradient = value_and_gradient(lambda pos: smoothed(pos, tri, 96).sum(), pos)
    exact, wanted = value_and_gradient(lambda pos: hull_area(pos[0], 96), pos)
    assert area == pytest.approx(exact, rel=1e-3)
    assert ((gradient - wanted).norm(dim=-1) < 0.1 * wanted.norm(dim=-1)).all()


CONE = modeling.cone()
MODELS = {
    "box": modeling.box(0.7),
    "two-sided cone": cg.Mesh(CONE.vertices, [*CONE.faces, *CONE.faces[:, ::-1]]),
    "cylinder": modeling.cylinder(0.4, 0.7),
    **{f"sphere {segments}": modeling.sphere(0.6, segments) for segments in (12, 64, 400)},
}


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("side", [48, 64, 256])
def test_a_solid_has_the_gradient_of_its_area_even_with_triangles_far_smaller_than_pixels(name, side):
    mesh, camera = MODELS[name], cg.Camera.look_at((0.9, 1.1, 1.7), (0, 0.03, 0))

    def placed(stretch):
        return dr.to_clip_space(mesh, camera, side, torch.tensor(mesh.vertices) * stretch)

    _, gradient = value_and_gradient(lambda stretch: smoothed(*placed(stretch), side).sum(), torch.ones(3))
    _, wanted = value_and_gradient(lambda stretch: hull_area(placed(stretch)[0][0], side), torch.ones(3))
    assert gradient.tolist() == pytest.approx(wanted.tolist(), rel=0.1)


def test_an_edge_in_front_of_another_surface_counts_and_a_hidden_one_does_not():
    front, tri = polygon(3, 0.2)
    wall = torch.tensor([[[-5.0, -5, 0.5, 1], [5, -5, 0.5, 1], [0, 5, 0.5, 1]]])
    hidden = front * torch.tensor([0.5, 0.5, 0, 1]) + torch.tensor([0, 0, 0.2, 0])
    colors, triangles = (
        torch.tensor([1.0, 0.25, 0.5]).repeat_interleave(3)[:, None],
        torch.arange(9).int().reshape(3, 3),
    )
    _, gradient = value_and_gradient(
        lambda pos: smoothed(pos, triangles, 96, colors).sum(), torch.cat([front, wall, hidden], 1)
    )
    _, alone = value_and_gradient(lambda pos: smoothed(pos, tri, 96).sum(), front)
    assert torch.allclose(gradient[:, :3], 0.75 * alone, rtol=1e-4)
    assert not gradient[:, 3:].any()


def test_an_edge_that_reaches_behind_the_eye_is_smoothed():
    pos = torch.tensor([[[-0.5, -0.3, 0, 1], [0.6, -0.2, 0, 1], [0.1, 2, 0.3, -0.5]]])
    tri = torch.tensor([[0, 1, 2]]).int()
    fine = (dr.rasterize(CONTEXT, pos, tri, (1024, 1024))[0][..., 3] > 0).float().reshape(32, 32, 32, 32).mean((1, 3))
    assert (smoothed(pos, tri, 32)[0, ..., 0] - fine).abs().quantile(0.99) < 0.13


def test_edges_inside_a_surface_are_left_sharp():
    pos, tri = polygon(7, 0.3)
    rast, _ = dr.rasterize(CONTEXT, pos * torch.tensor([3, 3, 1, 1]), tri, (40, 40))
    assert rast[..., 3].unique().tolist() == [2, 3, 4]
    assert torch.equal(dr.antialias(rast, rast, pos * torch.tensor([3, 3, 1, 1]), tri), rast)


def test_triangles_that_repeat_a_vertex_change_nothing():
    pos, tri = polygon(4, 0.3)
    with_null = torch.cat([torch.tensor([[0, 2, 2], [1, 1, 1]]).int(), tri])
    colors = random(1, 4, 2)
    assert torch.equal(smoothed(pos, tri, 40, colors), smoothed(pos, with_null, 40, colors))


@pytest.mark.parametrize("is_range_mode", [False, True])
def test_gradients_match_finite_differences_while_no_pixel_changes_its_triangle(is_range_mode):
    pos, tri = plain.soup(8, triangles=3)
    pos, ranges = (pos[0], torch.tensor([[0, 2], [1, 2]]).int()) if is_range_mode else (pos, None)
    rast, _ = dr.rasterize(CONTEXT, pos, tri, (9, 18), ranges)
    color = random(9, 2, 9, 18, 3)
    plain.assert_finite_differences(
        lambda color, pos: dr.antialias(color, rast, pos, tri), color, pos, step=2e-4, tolerance=0.02
    )


def test_the_topology_can_be_kept_and_the_gradient_boosted():
    pos, tri = polygon(7, 0.3)
    options = {"topology_hash": dr.antialias_construct_topology_hash(tri), "pos_gradient_boost": 4}
    area, gradient = value_and_gradient(lambda pos: smoothed(pos, tri, 50).sum(), pos)
    same_area, boosted = value_and_gradient(lambda pos: smoothed(pos, tri, 50, **options).sum(), pos)
    assert area == same_area
    assert torch.equal(boosted, 4 * gradient)


def test_an_image_with_silhouettes_everywhere_has_the_area_of_its_triangles():
    centres = torch.cartesian_prod(*[torch.linspace(-0.9, 0.9, 60)] * 2)[:, None] + random(1, 3600, 1, 2, high=0.005)
    corners = centres + torch.tensor([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * 0.008
    pos = torch.cat([corners.reshape(-1, 2), torch.tensor([[0, 1]]).expand(14400, 2)], dim=1)[None]
    tri = (torch.arange(3600)[:, None] * 4 + torch.tensor([0, 1, 2, 0, 2, 3])).reshape(-1, 3).int()
    _, gradient = value_and_gradient(lambda pos: smoothed(pos, tri, 300).sum(), pos)
    growth = (gradient[0, :, :2].reshape(-1, 4, 2) * (corners - centres)).sum()
    assert growth.item() == pytest.approx(2 * 3600 * (0.016 * 150) ** 2, rel=0.02)
