"""pyrender's side of datasets.py, run in an environment of its own. It answers each line of JSON with one."""

import json
import os
import sys
import time

os.environ |= {"PYOPENGL_PLATFORM": "egl", "EGL_PLATFORM": "surfaceless", "LIBGL_ALWAYS_SOFTWARE": "1"}

import numpy as np

vars(np)["infty"] = np.inf  # pyrender is older than NumPy 2

import pyrender  # noqa: E402
import trimesh  # noqa: E402
from OpenGL import GL  # noqa: E402
from PIL import Image  # noqa: E402


def open_scene(path: str, fov_y: float, distance: float):
    scene = pyrender.Scene.from_trimesh_scene(trimesh.load(path, force="scene"), (0, 0, 0, 0), (0.3, 0.3, 0.3))
    ids = {node: (number, 0, 0) for number, node in enumerate(scene.mesh_nodes, 1)}
    camera = scene.add(pyrender.PerspectiveCamera(np.radians(fov_y), znear=distance / 10, zfar=distance * 2))
    scene.add(pyrender.DirectionalLight(intensity=3), parent_node=camera)
    return scene, camera, ids


def serve() -> None:
    renderer, model = None, None
    for job in map(json.loads, sys.stdin):
        renderer = renderer or pyrender.OffscreenRenderer(*job["size"])
        if model != job["model"]:
            model = job["model"]
            scene, camera, ids = open_scene(model, job["fov_y"], job["distance"])
        start = time.perf_counter()
        for index, pose in enumerate(job["poses"]):
            scene.set_pose(camera, np.array(pose))
            # Colour has 4 samples a pixel, which pyrender does not let one change. Masks take a second pass.
            both_sides = pyrender.RenderFlags.SKIP_CULL_FACES
            color, depth = renderer.render(scene, pyrender.RenderFlags.RGBA | both_sides)
            mask = renderer.render(scene, pyrender.RenderFlags.SEG | both_sides, ids)[0][..., 0]
            if job["folder"]:
                Image.fromarray(color).save(f"{job['folder']}/color_{index:03}.png", compress_level=1)
                np.save(f"{job['folder']}/depth_{index:03}.npy", depth)
                np.save(f"{job['folder']}/instance_{index:03}.npy", mask.astype(np.int32))
        seconds = time.perf_counter() - start
        renderer._platform.make_current()
        print(json.dumps({"seconds": seconds, "driver": GL.glGetString(GL.GL_RENDERER).decode()}), flush=True)


if __name__ == "__main__":
    serve()
