"""Moves the vertices of a sphere until its silhouettes, from twelve sides, are those of a teapot."""

import numpy as np
import torch
from PIL import Image

import softcg as cg
import softcg.torch as dr

SIZE, STEPS, STIFFNESS = 96, 120, 12

teapot = cg.modeling.teapot().to_mesh()
teapot = teapot.with_vertices((teapot.vertices - teapot.bounds.mean(axis=0)) * 2 / np.ptp(teapot.vertices[:, 0]))
cage = cg.modeling.subdivide(cg.modeling.PolygonMesh.box(), levels=4)  # one piece, with no seam that could tear
triangles = cage.polygons[:, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3)
sphere = cg.Mesh(0.6 * cage.vertices / np.linalg.norm(cage.vertices, axis=1, keepdims=True), triangles)
cameras = [cg.Camera.orbit((0, 0, 0), 3.2, 30 * k, (0, 40, -30, 10, 75, -10)[k % 6]) for k in range(12)]
context = dr.RasterizeContext(output_db=False)
topology = dr.antialias_construct_topology_hash(torch.tensor(sphere.faces))


def silhouettes(mesh, vertices=None, topology=None):
    pos, tri = dr.to_clip_space(mesh, cameras, SIZE, vertices)
    rast, _ = dr.rasterize(context, pos, tri, (SIZE, SIZE))
    return dr.antialias((rast[..., 3:] > 0).float(), rast, pos, tri, topology)


# Only vertices on an outline get a gradient. Solving with the mesh's Laplacian spreads it to their neighbours, which
# keeps the surface smooth (Nicolet et al. 2021, "Large Steps in Inverse Rendering of Geometry").
adjacent = torch.zeros(len(cage.vertices), len(cage.vertices))
adjacent[*torch.tensor(cage.edges).T] = 1
adjacent += adjacent.T.clone()
smoothing = (torch.eye(len(adjacent)) + STIFFNESS * (adjacent.sum(1).diag() - adjacent)).inverse()

photos, vertices = silhouettes(teapot), torch.tensor(sphere.vertices).float().requires_grad_()
velocity, errors = torch.zeros_like(vertices), []
for step in range(STEPS):
    pictures = silhouettes(sphere, vertices, topology)
    errors.append(1 - (torch.minimum(pictures, photos).sum() / torch.maximum(pictures, photos).sum()).item())
    (gradient,) = torch.autograd.grad((pictures - photos).square().sum(), vertices)
    velocity = 0.8 * velocity + smoothing @ gradient
    with torch.no_grad():
        vertices -= 0.03 * (1 - step / STEPS) * velocity / velocity.abs().max()

print(f"The silhouettes overlapped by {1 - errors[0]:.1%}, and now by {1 - errors[-1]:.1%}.")
fitted = cg.Mesh(vertices.detach().numpy(), triangles, crease_angle=180)
camera = cg.Camera.orbit((0, 0, 0), 3.2, 15, 15)
strip = [cg.render(each, camera, size=192, background="black").color for each in (sphere, fitted, teapot)]
Image.fromarray(np.hstack(strip)).save("fit_shape.png")
