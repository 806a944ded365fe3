"""softcg.mujoco and softcg.pyrender beside the real ones on llvmpipe, frame by frame in turn.

python benchmarks/switching.py [mujoco] [batch] [pyrender]
"""

import os
import statistics
import sys
import time
from pathlib import Path

os.environ.update(MUJOCO_GL="egl", PYOPENGL_PLATFORM="egl", EGL_PLATFORM="surfaceless")

import gymnasium
import mujoco
import numpy as np
import trimesh
from dm_control import suite

import softcg.mujoco
import softcg.pyrender

CORPUS = Path(os.environ.get("SOFTCG_CORPUS") or Path(__file__).absolute().parents[2] / "shared" / "corpus")
ROUNDS, BURST = 7, 4


def compare(name, peer, ours, most_levels):
    """Each draws a few frames running, as a program would. The first of them only warms the caches."""
    levels = np.abs(peer().astype(int) - ours()).mean()
    assert levels <= most_levels, f"{name}: the pictures are {levels:.1f} levels apart"
    times = {peer: [], ours: []}
    for _ in range(ROUNDS):
        for draw, own in times.items():
            draw()
            for _ in range(BURST):
                start = time.perf_counter()
                draw()
                own.append(time.perf_counter() - start)
    theirs, mine = (1000 * statistics.median(each) for each in times.values())
    print(f"| {name} | {theirs:.1f} | {mine:.2f} | {theirs / mine:.1f}x | {levels:.2f} |", flush=True)


def robots():
    humanoid = gymnasium.make("Humanoid-v5").unwrapped
    humanoid.reset(seed=0)
    yield "Gymnasium's humanoid", humanoid.model, humanoid.data
    walker = suite.load("walker", "walk", {"random": 0})
    walker.reset()
    yield "dm_control's walker", walker.physics.model.ptr, walker.physics.data.ptr


def mujoco_frames(kind, model, data, size, effects=True):
    model.vis.global_.offwidth, model.vis.global_.offheight = size
    model.vis.quality.offsamples = 4 * effects
    renderer = kind(model, *size[::-1])
    for flag in (mujoco.mjtRndFlag.mjRND_SHADOW, mujoco.mjtRndFlag.mjRND_REFLECTION):
        renderer.scene.flags[flag] = effects

    def draw():
        renderer.update_scene(data, 0)
        return renderer.render()

    return draw


def against_mujoco():
    cases = {"84x84": ((84, 84), True), "84x84, no effects": ((84, 84), False), "640x480": ((640, 480), True)}
    for robot, model, data in robots():
        for case, settings in cases.items():
            draws = (mujoco_frames(each.Renderer, model, data, *settings) for each in (mujoco, softcg.mujoco))
            compare(f"{robot}, {case}", *draws, 4)


def batch():
    _, model, _ = next(robots())
    datas, random = [mujoco.MjData(model) for _ in range(64)], np.random.default_rng(0)
    for data in datas:
        data.qpos[7:] += random.normal(0, 0.3, model.nq - 7)
        mujoco.mj_forward(model, data)
    one, many = softcg.mujoco.Renderer(model, 84, 84), softcg.mujoco.BatchRenderer(model, 84, 84)

    def loop():
        return np.array([one.update_scene(data, 0) or one.render() for data in datas])

    compare("64 humanoids at 84x84: BatchRenderer against a loop", loop, lambda: many.render(datas, 0), 0)


def lit_scene(p, mesh, distance):
    scene, eye = p.Scene(ambient_light=(0.3, 0.3, 0.3)), trimesh.transformations.translation_matrix((0, 0, distance))
    scene.add(mesh)
    scene.add(p.PerspectiveCamera(0.7, znear=distance / 10), pose=eye)
    for turn in (0.0, 0.8, -0.8):
        scene.add(p.DirectionalLight(intensity=1.0), pose=trimesh.transformations.rotation_matrix(turn, (0.3, 1, 0)))
    return scene


def pyrender_frames(p, shape, is_rebuilt):
    renderer, distance = p.OffscreenRenderer(640, 480), 1.6 * shape.extents.max()
    scene, skin = lit_scene(p, p.Mesh.from_trimesh(shape), distance), p.MetallicRoughnessMaterial(metallicFactor=0.0)
    vertices, faces = np.array(shape.vertices), np.array(shape.faces)

    def rebuilt():
        return lit_scene(p, p.Mesh.from_trimesh(trimesh.Trimesh(vertices, faces, process=False), skin), distance)

    return lambda: renderer.render(rebuilt() if is_rebuilt else scene, p.RenderFlags.RGBA)[0]


def against_pyrender():
    vars(np)["infty"] = np.inf  # which NumPy 2 dropped
    import pyrender

    body = trimesh.creation.capsule(1.2, 0.3, (84, 84)).apply_transform(np.eye(4)[[1, 2, 0, 3]])
    bottle = trimesh.load(CORPUS / "gltf/WaterBottle/glTF/WaterBottle.gltf", force="mesh")
    cases = {
        "WaterBottle, 640x480": (bottle, False),
        f"A body of {len(body.faces):,} triangles, 640x480": (body, False),
        "The same, with a new Trimesh, Mesh and Scene for each frame": (body, True),
    }
    for name, settings in cases.items():
        compare(name, *(pyrender_frames(each, *settings) for each in (pyrender, softcg.pyrender)), 3)


if __name__ == "__main__":
    jobs = {"mujoco": against_mujoco, "batch": batch, "pyrender": against_pyrender}
    print("| Frame | Peer, ms | softcg, ms | Ratio | Levels apart |\n| --- | --- | --- | --- | --- |")
    for job in sys.argv[1:] or jobs:
        jobs[job]()
