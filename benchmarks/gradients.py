"""Times one step of fitting a mesh to a picture, forward and backward, with softcg.torch and with PyTorch3D.

PyTorch3D needs a Python of its own, such as that of `micromamba create -p DIR -c conda-forge "pytorch3d=*=cpu*"`. So
each side runs in a child process. PyTorch3D has its quickest settings: one face a pixel, no blur and no lighting. That
gives it no gradients at silhouettes, while softcg pays for them, and for mipmaps.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time

import numpy as np
import torch

SIZES = [(5_000, 256), (20_000, 512)]  # triangles, and pixels a side
JOBS = ("vertex colours", "texture")
FOCAL, DISTANCE, TEXELS = 2.5, 3.0, 256


def bumpy_ball(triangles):
    """Vertices, triangles and texture coordinates. It covers about 60% of the picture."""
    side = round((triangles / 2) ** 0.5)
    u, v = np.meshgrid(*[np.linspace(0, 1, side + 1)] * 2)
    around, down = 2 * np.pi * u, np.pi * v
    radius = 1 + 0.05 * np.sin(5 * around) * np.sin(6 * down)
    points = radius * np.stack([np.sin(down) * np.sin(around), np.cos(down), np.sin(down) * np.cos(around)])
    corner = np.arange((side + 1) ** 2).reshape(side + 1, -1)[:-1, :-1].ravel()
    faces = corner[:, None] + [0, side + 1, 1, 1, side + 1, side + 2]
    vertices, uvs = (
        torch.tensor(each.reshape(len(each), -1).T).float().contiguous() for each in (points, np.stack([u, v]))
    )
    return vertices, torch.tensor(faces.reshape(-1, 3)), uvs


def with_softcg(vertices, faces, uvs, paint, side):
    import softcg.torch as dr

    context, tri = dr.RasterizeContext(output_db=paint.ndim == 4), faces.int()
    clip_from_model = torch.tensor([[FOCAL, 0, 0], [0, -FOCAL, 0], [0, 0, -2], [0, 0, -1]])
    offset = torch.tensor([0, 0, 2 * DISTANCE - 3, DISTANCE])

    def render():
        pos = (vertices @ clip_from_model.T + offset)[None]
        rast, rast_db = dr.rasterize(context, pos, tri, (side, side))
        if paint.ndim == 4:
            color = dr.texture(paint, *dr.interpolate(uvs, rast, tri, rast_db, "all")) * (rast[..., 3:].detach() > 0)
        else:
            color, _ = dr.interpolate(paint, rast, tri)
        return dr.antialias(color, rast, pos, tri)

    return render


def with_pytorch3d(vertices, faces, uvs, paint, side):
    from pytorch3d import renderer
    from pytorch3d.structures import Meshes

    turned, moved = torch.diag(torch.tensor([-1.0, 1, -1]))[None], torch.tensor([[0, 0, DISTANCE]])
    camera = renderer.PerspectiveCameras(focal_length=FOCAL, R=turned, T=moved)
    rasterizer = renderer.MeshRasterizer(camera, renderer.RasterizationSettings(side, perspective_correct=True))

    def render():
        if paint.ndim == 4:
            textures = renderer.TexturesUV(paint.flip(1), faces[None], uvs[None], align_corners=False)
        else:
            textures = renderer.TexturesVertex(paint[None])
        mesh = Meshes(vertices[None], faces[None], textures)
        fragments = rasterizer(mesh)
        return mesh.sample_textures(fragments)[..., 0, :] * (fragments.pix_to_face >= 0)

    return render


def measure(make, triangles, side, job, steps):
    """The medians of forward and backward, in milliseconds, and the picture's mean colour in each quarter."""
    vertices, faces, uvs = bumpy_ball(triangles)
    wave = torch.sin(torch.linspace(0, 6 * np.pi, TEXELS))
    texture = 0.5 + 0.4 * wave[:, None, None] * wave[:, None] * torch.tensor([1, -1, 0.5])
    paint = texture[None] if job == "texture" else vertices * 0.4 + 0.5
    render = make(vertices.requires_grad_(), faces, uvs, paint.requires_grad_(), side)
    target, times = torch.full((1, side, side, 3), 0.5), []
    for _ in range(steps + 1):
        vertices.grad = paint.grad = None
        start = time.perf_counter()
        picture = render()
        loss = torch.nn.functional.mse_loss(picture, target)
        middle = time.perf_counter()
        loss.backward()
        times.append((middle - start, time.perf_counter() - middle))
    forward, backward = (1000 * statistics.median(each) for each in zip(*times[1:]))  # noqa: B905 (Python 3.9)
    return forward, backward, picture.reshape(2, side // 2, 2, side // 2, 3).mean((1, 3)).flatten().tolist()


def in_child(python, side, *case):
    command = [python, __file__, "--child", json.dumps([side, *case])]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", metavar="PYTHON", help="one that has PyTorch3D; without it, softcg runs alone")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        side, *case = json.loads(options.child)
        print(json.dumps(measure({"softcg": with_softcg, "PyTorch3D": with_pytorch3d}[side], *case)))
        return
    print("| Step | PyTorch3D, ms | softcg, ms | Ratio | Forward, ms | Backward, ms |\n" + "| --- " * 6 + "|")
    for triangles, side in SIZES:
        for job in JOBS:
            forward, backward, colors = in_child(sys.executable, "softcg", triangles, side, job, 100)
            peer = float("nan")
            if options.peer:
                *halves, peer_colors = in_child(options.peer, "PyTorch3D", triangles, side, job, 3)
                peer = sum(halves)
                if not np.allclose(colors, peer_colors, atol=0.005):
                    sys.exit(f"the pictures differ: {colors} against {peer_colors}")
            cells = f"{peer:,.0f} | {forward + backward:.1f} | {peer / (forward + backward):,.0f}x"
            print(
                f"| {triangles:,} triangles, {side}x{side}, {job} | {cells} | {forward:.1f} | {backward:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
