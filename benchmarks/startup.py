"""Whole processes that draw one small GLB to a PNG of 800x600, in turn. f3d is timed if it is on the PATH.

python benchmarks/startup.py PATH/TO/softcg PYTHON_WITH_PYRENDER
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import softcg as cg

RUNS = 7

PYRENDER = """
import os
os.environ.update(PYOPENGL_PLATFORM="egl", EGL_PLATFORM="surfaceless")
import numpy as np
np.infty = np.inf  # pyrender is older than NumPy 2
import pyrender, trimesh
from PIL import Image
scene = pyrender.Scene.from_trimesh_scene(trimesh.load("model.glb"), ambient_light=(0.3, 0.3, 0.3))
pose = np.eye(4)
pose[:3, 3] = scene.centroid + (0, 0, 1.5 * scene.scale)
scene.add(pyrender.PerspectiveCamera(0.6), pose=pose)
scene.add(pyrender.DirectionalLight(intensity=3), pose=pose)
Image.fromarray(pyrender.OffscreenRenderer(800, 600).render(scene)[0]).save("pyrender.png")
"""


def seconds(command: list[str], folder: str) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, env=os.environ | {"SOFTCG_CACHE_DIR": folder}, check=True, capture_output=True)
    return time.perf_counter() - start


def main(softcg: str, their_python: str) -> None:
    commands = {
        "softcg": [softcg, "render", "model.glb", "-o", "softcg.png"],
        "pyrender": [their_python, "-c", PYRENDER],
    }
    if shutil.which("f3d"):  # it needs a display: run this script under xvfb-run
        commands["f3d"] = ["f3d", "model.glb", "--output=f3d.png", "--resolution=800,600"]
    with tempfile.TemporaryDirectory() as folder:
        cg.save(cg.load(Path(__file__).parents[1] / "examples" / "knot.obj"), Path(folder) / "model.glb")
        print(f"softcg's first run, which compiles: {seconds(commands['softcg'], folder):.1f} s")
        rounds = [[seconds(command, folder) for command in commands.values()] for _ in range(RUNS + 1)][1:]
    medians = [statistics.median(each) for each in zip(*rounds, strict=True)]
    for name, median in zip(commands, medians, strict=True):
        print(f"{name}: {median:.2f} s; softcg takes {medians[0] / median:.2f} of that")


if __name__ == "__main__":
    main(*sys.argv[1:])
