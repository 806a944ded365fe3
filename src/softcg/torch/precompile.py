"""Compiling every kernel of the four operations, forward and backward."""

import torch

from softcg.torch.antialiasing import antialias
from softcg.torch.interpolation import interpolate
from softcg.torch.rasterization import RasterizeContext, rasterize
from softcg.torch.texturing import texture


def precompile_for_torch() -> None:
    pos, tri = torch.eye(4)[None].requires_grad_(), torch.tensor([[0, 1, 2]], dtype=torch.int32)
    for side in (1, 16):  # the gradients of a texture are summed in float64 only if it is the smaller
        rast, rast_db = rasterize(RasterizeContext(), pos, tri, (side, side))
        color = texture(pos.reshape(1, 2, 2, 4), *interpolate(pos[..., :2], rast, tri, rast_db, "all"))
        torch.autograd.grad(antialias(color, rast, pos, tri).sum(), pos)
