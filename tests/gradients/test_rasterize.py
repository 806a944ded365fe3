"""rasterize and interpolate, against brute force, plain PyTorch, finite differences and cg.render."""

import numpy as np
import plain_torch as plain
import pytest
from plain_torch import random, soup, torch

import softcg as cg
import softcg.torch as dr
from softcg import modeling

CONTEXT = dr.RasterizeContext()


def is_clear(depths, inside):
    """The pixels that are on no edge, and where no two triangles cut each other."""
    ordered = depths.sort(dim=-1).values
    return (inside.abs().amin(-1) > 2e-3) & ~(ordered.diff(dim=-1) < 2e-3).any(-1)


@pytest.mark.parametrize("resolution", [(1, 1), (7, 5), (40, 67), (130, 64)])
@pytest.mark.parametrize("nearest", [0.6, -1])
def test_each_layer_has_the_next_triangle_behind(resolution, nearest):
    pos, tri = soup(resolution[0], batch=3, nearest=nearest)
    depths, inside = plain.layers(pos, tri, *resolution)
    (ordered, order), clear = depths.sort(dim=-1), is_clear(depths, inside)
    assert clear.float().mean() > 0.6
    with dr.DepthPeeler(CONTEXT, pos, tri, resolution) as peeler:
        found = [peeler.rasterize_next_layer()[0] for _ in range(len(tri))]
    assert torch.equal(found[0], dr.rasterize(CONTEXT, pos, tri, resolution)[0])
    for layer, rast in enumerate(found):
        covered = ordered[..., layer].isfinite()
        assert torch.equal(rast[..., 3][clear].long(), ((order[..., layer] + 1) * covered)[clear])
        assert torch.allclose(rast[..., 2][clear].double(), ordered[..., layer].nan_to_num(posinf=0)[clear], atol=1e-5)
        assert not rast[clear & ~covered].any()


def test_a_triangle_has_the_documented_layout():
    pos = torch.tensor([[[-1.0, -1, 0.5, 1], [3, -1, 0.5, 1], [-1, 3, 0.5, 1]]])
    rast, db = dr.rasterize(dr.RasterizeCudaContext(device="cuda:0"), pos, torch.tensor([[0, 1, 2]]).int(), [2, 4])
    assert rast[0, 0, 0].tolist() == [1 - 1 / 16 - 1 / 8, 1 / 16, 0.5, 1]
    assert db[0, 1, 3].tolist() == [-1 / 8, -1 / 4, 1 / 8, 0]


@pytest.mark.parametrize(("z", "shows"), [(-1.001, False), (-1, True), (1, True), (1.001, False)])
def test_the_near_and_far_planes_belong_to_the_frustum(z, shows):
    pos = torch.tensor([[[-1e6, -1e6, z, 1], [1e6, -1e6, z, 1], [0, 1e6, z, 1]]])
    rast, _ = dr.rasterize(CONTEXT, pos, torch.tensor([[0, 1, 2]]).int(), (9, 70))
    assert (rast[..., 3] == shows).all()


def test_a_triangle_that_is_not_finite_is_left_out():
    pos, tri = soup(1, batch=1)
    for bad in (torch.nan, torch.inf):
        for axis in range(4):
            broken = pos.clone()
            broken[0, -1, axis] = bad
            found = plain.gradients(lambda pos: dr.rasterize(CONTEXT, pos, tri, (20, 20)), broken)
            wanted = plain.gradients(lambda pos: dr.rasterize(CONTEXT, pos, tri[:-1], (20, 20)), pos)
            assert all(map(torch.equal, found, wanted))


def test_range_mode_draws_each_range_with_its_own_ids():
    (pos,), tri = soup(2, batch=1)
    ranges = torch.tensor([[0, 12], [3, 4], [12, 0], [11, 1]]).int()
    rast, db = dr.rasterize(CONTEXT, pos, tri, (30, 50), ranges)
    for image, (start, count) in enumerate(ranges.tolist()):
        alone, alone_db = dr.rasterize(CONTEXT, pos[None], tri[start : start + count], (30, 50))
        alone[..., 3] += start * (alone[..., 3] > 0)
        assert torch.equal(rast[image], alone[0])
        assert torch.equal(db[image], alone_db[0])


def test_bins_grow_for_many_large_triangles():
    pos = torch.tensor([[[-1.0, -1, 0, 1], [3, -1, 0, 1], [-1, 3, 0, 1]]]).repeat(1, 3000, 1)
    pos[0, :, 2] = torch.linspace(0.9, -0.9, 3000).repeat_interleave(3)
    rast, _ = dr.rasterize(CONTEXT, pos, torch.arange(9000).int().reshape(-1, 3), (400, 400))
    assert (rast[..., 3] == 3000).all()


@pytest.mark.parametrize("nearest", [0.6, -1])
@pytest.mark.parametrize("is_range_mode", [False, True])
def test_barycentrics_and_their_gradients_match_plain_pytorch(nearest, is_range_mode):
    pos, tri = soup(3, nearest=nearest)
    pos, ranges = (pos[0], torch.tensor([[0, 8], [5, 7]]).int()) if is_range_mode else (pos, None)
    ids = dr.rasterize(CONTEXT, pos, tri, (21, 37), ranges)[0][..., 3]
    weights, _ = plain.barycentrics(pos.double().expand(2, -1, -1), tri, ids)
    inside = (weights.amin(-1, keepdim=True) >= 0) & (weights.sum(-1, keepdim=True) <= 1)

    def ours(pos):
        rast, db = dr.rasterize(CONTEXT, pos, tri, (21, 37), ranges)
        return rast[..., :2] * inside, db * inside

    def theirs(pos):
        return tuple(each * inside for each in plain.barycentrics(pos.expand(2, -1, -1), tri, ids))

    plain.assert_same(ours, theirs, pos)
    for index in range(2):
        plain.assert_same(lambda pos, k=index: ours(pos)[k], lambda pos, k=index: theirs(pos)[k], pos)


@pytest.mark.parametrize("index", [0, 1])
def test_rasterize_matches_finite_differences(index):
    pos, tri = torch.tensor([[[-5.0, -2, 0, 1], [7, -3, 0, 2], [0.5, 9, 0, 1.5]]]), torch.tensor([[0, 1, 2]]).int()
    plain.assert_finite_differences(
        lambda pos: dr.rasterize(CONTEXT, pos, tri, (9, 19))[index][..., : 4 if index else 2], pos, step=0.01
    )


def test_derivatives_can_be_left_out_or_kept_from_the_gradient():
    pos, tri = soup(4)
    pos.requires_grad_()
    assert dr.rasterize(dr.RasterizeGLContext(output_db=False), pos, tri, (8, 9))[1].shape == (2, 8, 9, 0)
    rast, db = dr.rasterize(CONTEXT, pos, tri, (8, 9), grad_db=False)
    (db.sum() + rast[..., 2:].sum()).backward()
    assert db.any()
    assert not pos.grad.any()


@pytest.mark.parametrize("shape", [(14, 1), (1, 14, 3), (2, 14, 19)])
@pytest.mark.parametrize("chosen", [None, "all", [0, 0, -1]])
def test_interpolate_matches_plain_pytorch_and_finite_differences(shape, chosen):
    pos, tri = soup(5)
    rast, db = dr.rasterize(CONTEXT, pos, tri, (13, 27))
    indices = list(range(shape[-1])) if chosen == "all" else chosen or []

    def ours(attr, uv, db=None):
        return dr.interpolate(attr, torch.cat([uv, rast[..., 2:]], dim=-1), tri, db, chosen)

    inputs = random(6, *shape), rast[..., :2], db
    plain.assert_same(ours, lambda attr, uv, db: plain.interpolate(attr, uv, rast[..., 3], tri, db, indices), *inputs)
    plain.assert_finite_differences(ours, *inputs[: 3 if chosen else 2], step=0.01)


def test_a_million_pixels_sum_exactly_into_one_triangle():
    pos, tri = torch.tensor([[[-1.0, -1, 0, 1], [3, -1, 0, 1], [-1, 3, 0, 1]]]), torch.tensor([[0, 1, 2]]).int()
    attr = torch.zeros(3, 1, requires_grad=True)
    dr.interpolate(attr, dr.rasterize(CONTEXT, pos, tri, (1000, 1000))[0], tri)[0].mean().backward()
    assert attr.grad[:, 0].tolist() == pytest.approx([0.5, 0.25, 0.25], rel=1e-6)


FAR = np.array([3e6, -2e6, 1e6])
CAMERAS = {
    "look_at": cg.Camera.look_at((0.3, 0.9, 1.1), (0, 0, 0)),
    "orthographic": cg.Camera.look_at((1, 2, 3), (0, 0, 0), ortho_height=1.2),
    "inside": cg.Camera.look_at((0.1, 0.05, 0), (1, 0, 0.4), fov_y=100),
    "cut": cg.Camera.look_at((0, 0.6, 1), (0, 0, 0), near=0.9, far=1.3),
    "opencv": cg.Camera.from_opencv(
        [[110, 2, 40.3], [0, 95, 36.1], [0, 0, 1]], cg.translation(0, 0, 1.4) @ cg.rotation_x(60), (96, 64)
    ),
}


@pytest.mark.parametrize("name", CAMERAS)
def test_the_bridge_lines_up_with_render(name):
    mesh, camera = modeling.torus(), CAMERAS[name]
    frame = cg.render(mesh, camera, size=(96, 64), outputs=("depth", "position"))
    pos, tri = dr.to_clip_space(mesh, camera, (96, 64))
    rast, _ = dr.rasterize(CONTEXT, pos, tri, (64, 96))
    position = dr.interpolate(torch.tensor(mesh.vertices).float(), rast, tri)[0][0].numpy()
    ours, theirs = rast[0, ..., 3].numpy() > 0, np.isfinite(frame.depth) & (frame.depth > 0)
    assert theirs.mean() > 0.1
    assert np.count_nonzero(ours != theirs) <= 1
    assert np.percentile(np.abs(position - frame.position)[ours & theirs].max(axis=1), 99.9) < 2e-4


def test_the_bridge_takes_many_cameras_and_far_models_and_carries_gradients():
    mesh, eyes = modeling.torus(), np.array([(0, 1, 2), (2, 1, 0)])
    near, _ = dr.to_clip_space(mesh, [cg.Camera.look_at(eye, (0, 0, 0)) for eye in eyes], 32)
    vertices = torch.tensor(mesh.vertices + FAR, requires_grad=True)
    far, _ = dr.to_clip_space(mesh, [cg.Camera.look_at(eye + FAR, FAR) for eye in eyes], 32, vertices)
    assert torch.allclose(near, far, atol=1e-5)
    far[0, :, 3].sum().backward()
    assert np.allclose(vertices.grad, -eyes[0] / np.linalg.norm(eyes[0]))


@pytest.mark.parametrize("options", [{}, {"near": 1}, {"far": 100}, {"near": 1, "far": 100}, {"ortho_height": 6}])
def test_meshes_that_cross_the_bridge_apart_hide_each_other_as_in_render(options):
    ball, camera, scene = modeling.sphere(), cg.Camera.look_at((0, 0, 5), (0, 0, 0), **options), cg.Scene()
    meshes = [ball.with_vertices(ball.vertices * size + (0, 0, z)) for size, z in ((0.5, 2), (4, -2))]
    front, _ = (scene.add(each) for each in meshes)
    (a, tri), (b, _) = (dr.to_clip_space(each, camera, 64) for each in meshes)
    ids = dr.rasterize(CONTEXT, torch.cat([a, b], 1), torch.cat([tri, tri + a.shape[1]]), (64, 64))[0][0, ..., 3]
    wanted = cg.render(scene, camera, size=64, outputs="instance").instance == front.id
    assert wanted.any()
    assert np.array_equal((ids > 0) & (ids <= len(tri)), wanted)


@pytest.mark.parametrize("distance", [1e-3, 1, 1e4])
def test_a_camera_with_no_planes_tells_close_surfaces_apart_at_any_distance(distance):
    corners = np.array([(-1, -1, -1), (1, -1, -1), (0, 1, -1)]) * distance
    mesh = cg.Mesh([*corners * 1.00001, *corners], [(0, 1, 2), (3, 4, 5)])
    rast, _ = dr.rasterize(CONTEXT, *dr.to_clip_space(mesh, cg.Camera.look_at((0, 0, 0), (0, 0, -1)), 8), (8, 8))
    assert (rast[..., 3] == 2).all()


def test_the_cuda_contexts_device_may_come_first():
    assert all(dr.RasterizeCudaContext(each).output_db for each in ("cuda", 0, None, torch.device("cpu")))
