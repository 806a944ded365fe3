"""texture, against plain PyTorch, grid_sample and finite differences."""

import plain_torch as plain
import pytest
from plain_torch import random, torch

import softcg.torch as dr

FILTERS = ("nearest", "linear", "linear-mipmap-nearest", "linear-mipmap-linear")
BOUNDARIES = ("wrap", "clamp", "zero", "cube")
PIXELS = (2, 11, 19)


def lookups(boundary, tables=1, size=(8, 16), channels=3):
    if boundary == "cube":
        tex, uv = random(1, tables, 6, size[0], size[0], channels), random(2, *PIXELS, 3, low=-2, high=2)
    else:
        tex, uv = random(1, tables, *size, channels), random(2, *PIXELS, 2, low=-0.7, high=1.7)
    uv_da = random(3, *PIXELS, 2 * uv.shape[-1], low=-1) * 2 ** random(4, *PIXELS, 1, low=-5, high=1)
    return tex, uv, uv_da, random(5, *PIXELS, low=-1, high=2)


@pytest.mark.parametrize("boundary", BOUNDARIES)
@pytest.mark.parametrize("filter", FILTERS)
@pytest.mark.parametrize(("tables", "size", "channels"), [(1, (8, 16), 3), (2, (4, 1), 1), (2, (1, 8), 18)])
def test_every_mode_matches_plain_pytorch(filter, boundary, tables, size, channels):
    plain.assert_same(
        lambda *given: dr.texture(*given, filter_mode=filter, boundary_mode=boundary),
        lambda tex, *rest: plain.texture(plain.mipmaps(tex), *rest, filter, boundary),
        *lookups(boundary, tables, size, channels),
    )


@pytest.mark.parametrize("boundary", BOUNDARIES)
def test_the_level_may_come_from_derivatives_or_from_the_bias_alone(boundary):
    tex, uv, uv_da, bias = lookups(boundary)
    plain.assert_same(
        lambda tex, uv, uv_da: dr.texture(tex, uv, uv_da, boundary_mode=boundary, max_mip_level=2),
        lambda tex, uv, uv_da: plain.texture(plain.mipmaps(tex)[:3], uv, uv_da, None, FILTERS[3], boundary),
        *(tex, uv, uv_da),
    )
    plain.assert_same(
        lambda tex, uv, bias: dr.texture(tex, uv, mip_level_bias=bias, boundary_mode=boundary),
        lambda tex, uv, bias: plain.texture(plain.mipmaps(tex), uv, None, bias, FILTERS[3], boundary),
        *(tex, uv, bias),
    )


@pytest.mark.parametrize("boundary", BOUNDARIES)
def test_trilinear_lookups_match_finite_differences(boundary):
    tex, uv, uv_da, bias = lookups(boundary, size=(4, 4))
    few = [each[:1, :2, :9].contiguous() for each in (uv, uv_da, bias)]
    plain.assert_finite_differences(
        lambda *given: dr.texture(*given, boundary_mode=boundary), tex, *few, step=2e-4, tolerance=0.02
    )


@pytest.mark.parametrize(("boundary", "padding"), [("clamp", "border"), ("zero", "zeros")])
@pytest.mark.parametrize(("filter", "mode"), [("auto", "bilinear"), ("nearest", "nearest")])
def test_it_agrees_with_grid_sample_at_any_size(boundary, padding, filter, mode):
    def theirs(tex, uv):
        return torch.nn.functional.grid_sample(tex.permute(0, 3, 1, 2), uv * 2 - 1, mode, padding, False).permute(
            0, 2, 3, 1
        )

    given = lookups(boundary, tables=2, size=(7, 13))[:2]
    plain.assert_same(lambda *given: dr.texture(*given, filter_mode=filter, boundary_mode=boundary), theirs, *given)


@pytest.mark.parametrize("boundary", ["wrap", "cube"])
def test_a_prebuilt_stack_feeds_the_texture_and_a_custom_one_keeps_its_gradients(boundary):
    tex, uv, uv_da, _ = lookups(boundary, tables=2)
    stack = dr.texture_construct_mip(tex, cube_mode=boundary == "cube")
    built, given = (
        plain.gradients(lambda tex, mip=mip: dr.texture(tex, uv, uv_da, mip=mip, boundary_mode=boundary), tex)
        for mip in (None, stack)
    )
    assert all(map(torch.equal, built, given))
    plain.assert_same(
        lambda tex, *mip: dr.texture(tex, uv, uv_da, mip=list(mip), boundary_mode=boundary),
        lambda *levels: plain.texture(levels, uv.double(), uv_da.double(), None, FILTERS[3], boundary),
        *(random(7, *level.shape) for level in plain.mipmaps(tex)[:3]),
    )


def test_an_atlas_needs_a_limit_on_its_levels():
    tex, uv = random(1, 1, 32, 160, 1), torch.tensor([[[[0.1, 0.5]]]])
    with pytest.raises(ValueError, match=r"level 5 of tex is 5x1.*max_mip_level=5"):
        dr.texture(tex, uv, mip_level_bias=torch.zeros(1, 1, 1))
    coarsest = dr.texture(tex, uv, mip_level_bias=torch.full((1, 1, 1), 9.0), max_mip_level=5)
    assert coarsest.item() == pytest.approx(tex[:, :, :32].mean().item())


def test_a_bias_of_zero_can_be_learnt():
    tex, uv, _, _ = lookups("wrap")
    bias = torch.zeros(PIXELS, requires_grad=True)
    dr.texture(tex, uv, mip_level_bias=bias).sum().backward()
    fine, coarse = (dr.texture(level, uv).sum(-1) for level in plain.mipmaps(tex)[:2])
    assert torch.allclose(bias.grad, coarse - fine, atol=1e-5)


def test_a_cube_has_no_seam_at_its_edges_or_corners():
    tex = random(1, 1, 6, 4, 4, 1)
    directions = torch.cartesian_prod(*[torch.tensor([-1, -0.9, 0.3, 1])] * 3)[None, :, None]
    around = dr.texture(tex, directions + random(2, 1, 64, 20, 3, low=-1e-4, high=1e-4), boundary_mode="cube")
    assert (around.amax(2) - around.amin(2)).max() < 1e-2


@pytest.mark.parametrize("boundary", BOUNDARIES)
def test_a_place_that_is_not_valid_gives_zeros_and_no_gradient(boundary):
    tex, uv, uv_da, bias = lookups(boundary)
    uv[0, 0], uv[0, 1, :, 0], uv[0, 2, :, 1] = 0 if boundary == "cube" else torch.nan, torch.inf, torch.nan
    uv[0, 3], uv_da[0, 4], uv_da[0, 5], uv_da[0, 6], bias[0, 7] = 1e30, 0, 1e30, torch.nan, torch.inf
    out, *found = plain.gradients(lambda *given: dr.texture(*given, boundary_mode=boundary), tex, uv, uv_da, bias)
    assert all(each.isfinite().all() for each in (out, *found))
    assert not any(each[0, :3].any() for each in (out, *found[1:]))


def test_a_million_pixels_sum_exactly_into_one_texel():
    tex = torch.zeros(1, 1, 1, 1, requires_grad=True)
    dr.texture(tex, torch.full((1, 1000, 1000, 2), 0.5)).mean().backward()
    assert tex.grad.item() == pytest.approx(1, rel=1e-6)
