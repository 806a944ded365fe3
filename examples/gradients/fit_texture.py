"""Learns the texture of a torus from pictures of it, taken from random sides and distances."""

import numpy as np
import torch
from PIL import Image

import softcg as cg
import softcg.torch as dr

SIZE, STEPS, TEXELS = 192, 150, (64, 128)

mesh, context, random = cg.modeling.torus(0.35, 0.17), dr.RasterizeContext(), np.random.default_rng(1)


def render(texture, camera):
    pos, tri = dr.to_clip_space(mesh, camera, SIZE)
    rast, rast_db = dr.rasterize(context, pos, tri, (SIZE, SIZE))
    uv, uv_da = dr.interpolate(torch.tensor(mesh.uvs), rast, tri, rast_db, "all")
    return dr.texture(texture[None], uv, uv_da)[0] * (rast[0, ..., 3:] > 0)


v, u = torch.meshgrid(*((torch.arange(side) + 0.5) / side * 2 * torch.pi for side in TEXELS), indexing="ij")
tiles = (torch.sin(10 * u) * torch.sin(4 * v) > 0)[..., None]
truth = torch.where(tiles, 0.55 + 0.45 * torch.cos(u[..., None] + torch.tensor([0, 2.1, 4.2])), 0.95)

texture = torch.full((*TEXELS, 3), 0.5, requires_grad=True)
optimizer = torch.optim.Adam([texture], lr=0.1)
schedule, errors = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.985), []
for _ in range(STEPS):
    camera = cg.Camera.orbit((0, 0, 0), random.uniform(1, 1.8), random.uniform(0, 360), random.uniform(-80, 80))
    errors.append((texture - truth).square().mean().sqrt().item())
    optimizer.zero_grad()
    (render(texture, camera) - render(truth, camera)).square().sum().backward()
    optimizer.step()
    schedule.step()

print(f"The texture's PSNR was {-20 * np.log10(errors[0]):.1f} dB, and is now {-20 * np.log10(errors[-1]):.1f}.")
camera = cg.Camera.orbit((0, 0, 0), 1.7, 20, 40)
strip = torch.cat([render(each, camera) for each in (torch.full_like(truth, 0.5), texture, truth)], dim=1)
Image.fromarray(np.uint8(strip.detach().clamp(0, 1).numpy() * 255 + 0.5)).save("fit_texture.png")
