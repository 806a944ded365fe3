"""Whole programs, unchanged but for the line that installs softcg."""

import pickle
import re
from pathlib import Path

import numpy as np
import pytest

PROGRAM = """
import pickle, sys
if sys.argv[1] == "softcg" and __name__ == "__main__":
    import softcg.mujoco
    softcg.mujoco.install()
import gymnasium

def make():
    return gymnasium.make("Hopper-v5", render_mode="rgb_array", width=64, height=48)

if __name__ == "__main__":
    import mujoco
    from dm_control import suite
    from dm_control.suite.wrappers import pixels

    results = {}
    task = pixels.Wrapper(suite.load("cheetah", "run", {"random": 0}), render_kwargs={"height": 48, "width": 64})
    results["pixels"] = task.reset().observation["pixels"]
    task = suite.load("quadruped", "escape", {"random": 0})
    for episode in range(2):
        task.reset()
        results[f"terrain {episode}"] = task.physics.render(60, 80, 0)
    results["depth"] = task.physics.render(60, 80, 2, depth=True)
    results["segmentation"] = task.physics.render(60, 80, 2, segmentation=True)
    with mujoco.Renderer(task.physics.model.ptr, 30, 40) as renderer:
        renderer.update_scene(task.physics.data.ptr, 0)
        results["Renderer"] = renderer.render()
    for method in ("fork", "spawn", "forkserver"):
        workers = gymnasium.vector.AsyncVectorEnv([make] * 2, context=method) if sys.argv[1] == "softcg" else None
        workers = workers or gymnasium.vector.SyncVectorEnv([make] * 2)
        workers.reset(seed=1)
        results[method] = workers.render()[1]
        workers.close()
        for mode in ("rgb_array", "depth_array"):
            environment = gymnasium.make("Ant-v5", render_mode=mode, width=80, height=60)
            environment.reset(seed=0)
            results[mode] = environment.render()
            environment.close()
    pickle.dump(results, open(sys.argv[1], "wb"))
    print("GL" if any(name in open("/proc/self/maps").read() for name in ("libEGL", "libGL", "libOSMesa")) else "no GL")
"""


def test_gymnasium_and_dm_control_draw_what_they_drew(run_program, tmp_path):
    assert run_program(PROGRAM, "mujoco", MUJOCO_GL="egl", EGL_PLATFORM="surfaceless") == "GL\n"
    assert run_program(PROGRAM, "softcg", MUJOCO_GL="osmesa") == "no GL\n"
    ours, theirs = (pickle.loads((tmp_path / name).read_bytes()) for name in ("softcg", "mujoco"))
    for name, expected in theirs.items():
        assert (ours[name].shape, ours[name].dtype) == (expected.shape, expected.dtype), name
        if expected.dtype == np.uint8:
            assert np.abs(ours[name].astype(int) - expected).mean() < 3, name
        else:  # MuJoCo's depth is that of one of its samples, and ours that of the pixel's centre
            assert np.isclose(ours[name], expected, rtol=0.03 * (name != "segmentation")).mean() > 0.9, name


@pytest.mark.parametrize("backend", ["glfw", "egl", "disable"])
def test_it_works_after_the_imports_and_refuses_by_name(run_program, backend):
    program = """
import gymnasium.envs.mujoco, mujoco, softcg.mujoco
from dm_control import suite
softcg.mujoco.install()
environment = gymnasium.make("Reacher-v5", render_mode="rgb_array", width=32, height=32)
environment.reset()
print(environment.render().any(), suite.load("cartpole", "balance").physics.render(32, 32).any())
for call in (mujoco.mjr_overlay, gymnasium.make("Reacher-v5", render_mode="human").reset):
    try:
        call()
    except NotImplementedError as error:
        print(str(error).removesuffix(" is not supported by softcg"))
"""
    printed = run_program(program, MUJOCO_GL=backend, EGL_PLATFORM="surfaceless")
    assert printed == 'True True\nmujoco.mjr_overlay\nrender_mode="human"\n'


def test_the_name_pyrender_is_taken(run_program):
    program = """
import sys, softcg.pyrender
softcg.pyrender.install()
import pyrender.camera, pyrender.offscreen
from pyrender.constants import RenderFlags
from pyrender.light import DirectionalLight
from pyrender.node import Node
from pyrender.primitive import Primitive
from pyrender.texture import Texture
from pyrender.viewer import Viewer
scene = pyrender.Scene([Node(camera=pyrender.camera.PerspectiveCamera(1.0))], bg_color=(255, 0, 51))
print(pyrender.offscreen.OffscreenRenderer(4, 4).render(scene, RenderFlags.RGBA)[0][0, 0].tolist())
print({"OpenGL", "pyglet", "trimesh"} & set(sys.modules))
"""
    assert run_program(program) == "[255, 0, 51, 255]\nset()\n"


def test_the_manuals_samples(run_program):
    page = (Path(__file__).parents[2] / "docs/drop-ins.md").read_text(encoding="utf-8").split("\n## pyrender")[0]
    program = "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    checks = "print(pixels.shape, color.shape, depth.shape, batch.shape, batch.any())"
    assert run_program(program + checks) == "(84, 84, 3) (240, 320, 3) (240, 320) (64, 84, 84, 3) True\n"
