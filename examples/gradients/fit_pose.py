"""Finds how a teapot is turned, from one picture, starting 15 degrees off."""

import numpy as np
import torch
from PIL import Image

import softcg as cg
import softcg.torch as dr

SIZE, STEPS = 192, 100

mesh = cg.modeling.teapot().to_mesh()
vertices = torch.tensor(mesh.vertices - mesh.bounds.mean(axis=0)).float()
colors = (vertices - vertices.amin(0)) / (vertices.amax(0) - vertices.amin(0))
camera, context = cg.Camera.orbit((0, 0, 0), 3.2 * vertices.norm(dim=1).max().item()), dr.RasterizeContext()


def rotation(vector):
    """About the vector, by its length in radians."""
    return torch.linalg.matrix_exp(torch.linalg.cross(torch.eye(3), vector[None]))


def render(turn):
    pos, tri = dr.to_clip_space(mesh, camera, SIZE, vertices @ turn.T)
    rast, _ = dr.rasterize(context, pos, tri, (SIZE, SIZE))
    color, _ = dr.interpolate(colors, rast, tri)
    return dr.antialias(color, rast, pos, tri)[0]


truth = rotation(torch.deg2rad(15 * torch.tensor([2.0, -1, 2]) / 3))
photo, guess = render(truth), torch.zeros(3, requires_grad=True)
optimizer = torch.optim.Adam([guess], lr=0.02, betas=(0.8, 0.9))
schedule, errors = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.95), []
for _ in range(STEPS):
    turn = rotation(guess)
    errors.append(torch.rad2deg(2 * torch.asin((turn - truth).norm() / 8**0.5)).item())
    optimizer.zero_grad()
    (render(turn) - photo).square().mean().backward()
    optimizer.step()
    schedule.step()

print(f"The pose was {errors[0]:.1f} degrees off, and is now {errors[-1]:.3f}.")
strip = torch.cat([render(torch.eye(3)), render(turn), photo], dim=1).detach().clamp(0, 1)
Image.fromarray(np.uint8(strip.numpy() * 255 + 0.5)).save("fit_pose.png")
