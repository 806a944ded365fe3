"""What holds for all four operations: threads, copies, odd input. And the examples."""

import os
import subprocess
import sys
from pathlib import Path

import plain_torch as plain
import pytest
from plain_torch import random, torch

import softcg as cg
import softcg.torch as dr
from softcg import modeling

CONTEXT = dr.RasterizeContext()
POS, TRI = plain.soup(1)
RAST, DB = dr.rasterize(CONTEXT, POS, TRI, (6, 20))
TEX, UV = random(1, 1, 4, 4, 3), random(2, 2, 6, 20, 2)


def whole_pipeline(pos, tri, resolution, uvs, tex, boundary="wrap"):
    rast, db = dr.rasterize(CONTEXT, pos, tri, resolution)
    uv, uv_da = dr.interpolate(uvs, rast, tri, db, "all")
    color = dr.texture(tex, uv, uv_da, boundary_mode=boundary)
    return dr.antialias(color, rast, pos, tri)


@pytest.mark.parametrize(("views", "tables"), [(1, 1), (3, 1), (3, 3)])
def test_the_number_of_threads_changes_no_byte(views, tables):
    mesh = modeling.torus(segments=160)
    pos, tri = dr.to_clip_space(mesh, [cg.Camera.look_at((k, 1, 1), (0, 0, 0)) for k in range(views)], (330, 250))
    given = pos, random(3, tables, len(mesh.vertices), 2), random(4, tables, 512, 256, 3)
    before, results = torch.get_num_threads(), []
    try:
        for threads in (1, 2, 3, 8):
            torch.set_num_threads(threads)
            found = plain.gradients(lambda pos, *rest: whole_pipeline(pos, tri, (250, 330), *rest), *given)
            results.append([each.numpy().tobytes() for each in found])
    finally:
        torch.set_num_threads(before)
    assert all(each.any() for each in found)
    assert results == results[:1] * 4


def test_contiguous_tensors_are_saved_as_they_are_and_others_give_the_same():
    pos, uvs, tex = (each.clone().requires_grad_() for each in (POS, random(3, 14, 2), TEX))
    saved = set()
    with torch.autograd.graph.saved_tensors_hooks(lambda each: saved.add(each.data_ptr()) or each, lambda each: each):
        picture = whole_pipeline(pos, TRI, (6, 20), uvs, tex)
    assert {each.data_ptr() for each in (pos, TRI, uvs, tex)} <= saved
    pos, tri, uvs, tex = (each.mT.contiguous().mT for each in (pos, TRI, uvs, tex))
    assert torch.equal(whole_pipeline(pos, tri, (6, 20), uvs, tex), picture)


def test_a_change_before_the_backward_pass_is_noticed():
    pos = POS.clone().requires_grad_()
    moved = pos * 1
    rast, _ = dr.rasterize(CONTEXT, moved, TRI, (4, 4))
    moved += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        rast.sum().backward()


def test_pytorchs_defaults_and_modes_change_nothing():
    wanted = whole_pipeline(POS, TRI, (6, 20), POS[..., :2], TEX)
    torch.set_default_dtype(torch.float64)
    try:
        with torch.inference_mode(), torch.autocast("cpu"), torch.device("meta"):
            assert torch.equal(whole_pipeline(POS, TRI, (6, 20), POS[..., :2], TEX), wanted)
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize(
    ("batch", "vertices", "triangles", "channels"), [(0, 14, 12, 3), (2, 14, 0, 3), (2, 0, 0, 3), (2, 14, 12, 0)]
)
def test_empty_tensors_go_forward_and_backward(batch, vertices, triangles, channels):
    given = POS[:batch, :vertices], random(3, vertices, 2), TEX[..., :channels] * 0
    picture, *found = plain.gradients(lambda pos, *rest: whole_pipeline(pos, TRI[:triangles], (6, 20), *rest), *given)
    assert picture.shape == (batch, 6, 20, channels)
    assert [each.shape for each in found] == [each.shape for each in given]
    assert not picture.any()


@pytest.mark.parametrize("seed", range(8))
def test_wild_numbers_stay_in_bounds_and_out_of_the_other_image(seed):
    """With NUMBA_BOUNDSCHECK, a stray access is an error."""
    odd = torch.tensor([torch.nan, torch.inf, -torch.inf, 3e38, -3e38, 2.0**31, 1e9, -1e9, 1e-40, 0, 0, 1, -1])
    boundary = ("wrap", "clamp", "zero", "cube")[seed % 4]
    pos, tri = plain.soup(seed, triangles=200, nearest=-1)
    given = [pos, random(seed, 2, 202, 2 + (boundary == "cube")), random(seed, 2, *[6] * (boundary == "cube"), 4, 4, 2)]

    def second_image():
        return [
            each[1]
            for each in plain.gradients(lambda pos, *rest: whole_pipeline(pos, tri, (33, 70), *rest, boundary), *given)
        ]

    wanted = second_image()
    for each in given:
        picks = (random(seed + 1, *each[0].shape) * len(odd) * 8).long()
        each[0] = each[0].where(picks >= len(odd), odd[picks % len(odd)])
    assert all(map(torch.equal, second_image(), wanted))


def with_id(value):
    return torch.cat([RAST[..., :3], torch.full((2, 6, 20, 1), value)], dim=-1)


BIAS, MESH, CAMERA = torch.zeros(2, 6, 20), modeling.box(), cg.Camera.look_at((1, 2, 3), (0, 0, 0))
MISTAKES = {
    "the first argument must be a RasterizeContext": lambda: dr.rasterize(None, POS, TRI, (4, 4)),
    "pos must be a dense torch.Tensor with data, not ndarray": lambda: dr.rasterize(CONTEXT, POS.numpy(), TRI, (4, 4)),
    "not a torch.strided one on meta": lambda: dr.rasterize(CONTEXT, POS.to("meta"), TRI, (4, 4)),
    "not torch.float64; pass pos.float()": lambda: dr.rasterize(CONTEXT, POS.double(), TRI, (4, 4)),
    "not torch.int64; pass tri.int()": lambda: dr.rasterize(CONTEXT, POS, TRI.long(), (4, 4)),
    "[batch, vertices, 4] or [vertices, 4], not [2, 14, 3]": lambda: dr.rasterize(CONTEXT, POS[..., :3], TRI, (4, 4)),
    "[triangles, 3], not [1, 12, 3]": lambda: dr.rasterize(CONTEXT, POS, TRI[None], (4, 4)),
    "the index 14, but pos has only 14 vertices": lambda: dr.rasterize(CONTEXT, POS, TRI + 1, (4, 4)),
    "the negative index -1": lambda: dr.antialias_construct_topology_hash(TRI - 1),
    "the most is 16777216": lambda: dr.rasterize(CONTEXT, POS, TRI[:1].expand(1 << 30, 3), (4, 4)),
    "resolution must be (height, width), not 4": lambda: dr.rasterize(CONTEXT, POS, TRI, 4),
    "a side of resolution": lambda: dr.DepthPeeler(CONTEXT, POS, TRI, (4, 1 << 20)),
    "give ranges, or pos[None]": lambda: dr.rasterize(CONTEXT, POS[0], TRI, (4, 4)),
    "ranges has 5 triangles from 8 on": lambda: dr.rasterize(
        CONTEXT, POS[0], TRI, (4, 4), torch.tensor([[8, 5]]).int()
    ),
    "attr has only 3 vertices": lambda: dr.interpolate(POS[:, :3], RAST, TRI),
    "[2, vertices, attributes], not [4, 14, 4]": lambda: dr.interpolate(POS.repeat(2, 1, 1), RAST, TRI),
    "ids outside 0 to 12": lambda: dr.interpolate(POS, with_id(13.0), TRI),
    "not made with this tri": lambda: dr.antialias(RAST, with_id(torch.nan), POS, TRI),
    "diff_attrs needs rast_db": lambda: dr.interpolate(POS, RAST, TRI, diff_attrs="all"),
    "output_db=True": lambda: dr.interpolate(POS, RAST, TRI, DB[..., :0], [0]),
    "an index in diff_attrs": lambda: dr.interpolate(POS, RAST, TRI, DB, [4]),
    "diff_attrs must be": lambda: dr.interpolate(POS, RAST, TRI, DB, 1),
    "tex must have the shape [batch, height, width, channels]": lambda: dr.texture(TEX[0], UV),
    "that needs boundary_mode='cube'": lambda: dr.texture(TEX[:, None], UV),
    "faces must be square": lambda: dr.texture(torch.zeros(1, 6, 2, 4, 1), RAST[..., :3], boundary_mode="cube"),
    "tex cannot be 4x0": lambda: dr.texture(TEX[:, :0], UV),
    "more than 2147483647 numbers": lambda: dr.texture(TEX[:, :1, :1].expand(1, 1 << 16, 1 << 16, 3), UV),
    "uv_da must have the shape [2, 6, 20, 4]": lambda: dr.texture(TEX, UV, UV),
    "needs uv_da or mip_level_bias": lambda: dr.texture(TEX, UV, filter_mode="linear-mipmap-linear"),
    "'linear'": lambda: dr.texture(TEX, UV, filter_mode="bilinear"),
    "mip[0] must have the shape [1, 2, 2, 3]": lambda: dr.texture(TEX, UV, DB, mip=[TEX]),
    "leave tex itself out": lambda: dr.texture(TEX, UV, DB, mip=plain.mipmaps(TEX)),
    "mip was made for": lambda: dr.texture(TEX, UV, DB, BIAS, dr.texture_construct_mip(TEX[:, :2])),
    "color must have the shape [2, 6, 20, channels]": lambda: dr.antialias(BIAS, RAST, POS, TRI),
    "topology_hash must be": lambda: dr.antialias(RAST, RAST, POS, TRI, dr.antialias_construct_topology_hash(TRI[1:])),
    "made of this tri": lambda: dr.antialias(RAST, RAST, POS, TRI, dr.antialias_construct_topology_hash(TRI.flip(1))),
    "give interpolate rast_db and diff_attrs": lambda: dr.texture(TEX, *dr.interpolate(POS[..., :2], RAST, TRI)),
    "give that a far plane": lambda: dr.to_clip_space(
        MESH, cg.Camera.look_at((0, 0, 1e4), (0, 0, 0), ortho_height=2), 8
    ),
    "mesh must be a Mesh, not Scene": lambda: dr.to_clip_space(cg.Scene(), CAMERA, 8),
    "cameras must be a Camera": lambda: dr.to_clip_space(MESH, [], 8),
    "vertices must be a tensor": lambda: dr.to_clip_space(MESH, CAMERA, 8, POS),
    "to_clip_space": lambda: dr.to_clip_space(MESH, cg.Camera.panorama((0, 0, 3), (0, 0, 0)), 8),
}


@pytest.mark.parametrize("words", MISTAKES)
def test_a_mistake_is_named(words):
    with pytest.raises(cg.Error) as caught:
        MISTAKES[words]()
    assert words in str(caught.value)


FORK = """
import os, torch, softcg.torch as dr
torch.set_num_threads(2)
draw = lambda: dr.rasterize(dr.RasterizeContext(), torch.eye(4)[None], torch.tensor([[0, 1, 3]]).int(), (256, 256))[0]
before = draw().numpy()
if os.fork() == 0:
    os._exit(int((draw().numpy() != before).any()))
print(before.any(), os.wait()[1])
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_does_not_wait_for_its_parents_threads():
    assert subprocess.check_output([sys.executable, "-c", FORK], text=True, timeout=300).split() == ["True", "0"]


def test_softcg_itself_does_not_import_torch():
    code = (
        "import sys, softcg as cg, softcg.cli; cg.render(cg.modeling.box(), size=4); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(("name", "goal"), [("fit_pose", 0.1), ("fit_shape", 0.02), ("fit_texture", 0.02)])
def test_an_example_converges(name, goal, tmp_path):
    script = Path(__file__).parents[2] / "examples" / "gradients" / f"{name}.py"
    command = [sys.executable, "-c", "import runpy, sys; print(*runpy.run_path(sys.argv[1])['errors'])", script]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1"}  # PyTorch's threads spin, and other tests have the other cores
    done = subprocess.run(command, cwd=tmp_path, env=one_thread, stdout=subprocess.PIPE, text=True, check=True)
    errors = [float(each) for each in done.stdout.splitlines()[-1].split()]
    assert errors[0] > 10 * goal
    assert errors[-1] < goal
    assert (tmp_path / f"{name}.png").exists()


def test_tensors_on_another_device_come_back_there_with_their_gradients():
    """PyTorch's lazy tensors are a device of their own that needs no hardware."""
    import torch._lazy.ts_backend

    torch._lazy.ts_backend.init()
    given = POS, random(3, 14, 2), TEX
    found, wanted = [], []
    for device, results in (("lazy", found), ("cpu", wanted)):
        pos, *rest = leaves = [each.detach().to(device).requires_grad_() for each in given]
        picture = whole_pipeline(pos, TRI.to(device), (6, 20), *rest)
        results += [picture, *torch.autograd.grad(picture.sum(), leaves)]
    assert {each.device.type for each in found} == {"lazy"}
    assert all(torch.equal(a.cpu(), b) for a, b in zip(found, wanted, strict=True))


def test_a_second_derivative_is_refused_and_not_zero():
    uv = UV.clone().requires_grad_()
    with pytest.raises(cg.Error, match="no second derivatives"):
        torch.autograd.grad(dr.texture(TEX, uv).sum(), uv, create_graph=True)


@pytest.mark.filterwarnings("ignore:.*(deprecated|.grad attribute)")  # PyTorch's compiler trips its own warnings
def test_the_operations_run_inside_a_compiled_function():
    def pipeline(pos, uvs, tex):
        return whole_pipeline(pos * 2, TRI, (6, 20), uvs, tex).sin()

    found, wanted = (
        plain.gradients(each, POS, POS[..., :2], TEX) for each in (torch.compile(pipeline, backend="eager"), pipeline)
    )
    assert all(map(torch.equal, found, wanted))
