"""A training set for 6D pose: MuJoCo drops things on a table, and softcg draws and labels them in BOP's format.

`python tabletop.py` makes a small set in tabletop/, and a sheet of it with its labels. For a large one:

    softcg dataset tabletop.py -o tabletop --count 1000 --format bop --shadows --ambient-occlusion --outputs color.jpg
"""

import functools
import itertools
import json
from pathlib import Path

import mujoco
import numpy as np
from PIL import Image, ImageDraw

import softcg as cg
from softcg import modeling

SIZE, VIEWS, COPIES = (640, 480), 10, 2
K = [[615, 0, 319.5], [0, 615, 239.5], [0, 0, 1]]


def stripes(*colors):
    return cg.Texture(np.array(colors * 4, float)[:, None].repeat(2, axis=1), filter="trilinear")


@functools.cache
def things():
    """Each class's mesh and material, in metres and with Z up."""
    knot = cg.load(Path(__file__).with_name("knot.obj"))["knot"]
    teapot = modeling.teapot().to_mesh()

    def sized(mesh, length):
        return mesh.with_vertices(
            (mesh.vertices - mesh.bounds.mean(axis=0)) * length / np.ptp(mesh.bounds, axis=0).max()
        )

    return {
        "ball": (modeling.sphere(0.035, axis="z"), cg.Material(texture=stripes((0.9, 0.8, 0.1), (0.1, 0.5, 0.2)))),
        "box": (modeling.box((0.09, 0.05, 0.12)), cg.Material(texture=stripes((0.8, 0.15, 0.1), (0.95, 0.9, 0.85)))),
        "can": (modeling.cylinder(0.033, 0.11, axis="z"), cg.Material("#b8c4d0", metallic=1, roughness=0.3)),
        "cone": (modeling.cone(0.04, 0.1, axis="z"), cg.Material("#f07818")),
        "knot": (sized(knot.mesh, 0.12), knot.material),
        "ring": (modeling.torus(0.04, 0.016, axis="z"), cg.Material("#7a3fb0", roughness=0.3)),
        "teapot": (sized(teapot, 0.17), cg.Material("#2a6fc0", roughness=0.25)),
    }


@functools.cache
def physics():
    """A free body for each copy of each thing. MuJoCo collides their convex hulls."""
    spec = mujoco.MjSpec()
    spec.option.timestep = 0.005
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(1, 1, 1))
    for name, (mesh, _) in things().items():
        spec.add_mesh(name=name, uservert=mesh.vertices.ravel(), maxhullvert=64)
        for _ in range(COPIES):
            body = spec.worldbody.add_body()
            body.add_freejoint()
            body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=name, condim=6, friction=(1, 0.02, 0.02))
    return spec.compile()


def make_scene(index, rng):
    model, data = physics(), mujoco.MjData(physics())
    bodies = data.qpos.reshape(-1, 7)
    bodies[:, :2], bodies[:, 3:] = rng.uniform(-0.13, 0.13, (len(bodies), 2)), rng.normal(size=(len(bodies), 4))
    bodies[:, 2] = 0.08 + 0.05 * rng.permutation(len(bodies))
    mujoco.mj_step(model, data, nstep=200)

    scene = cg.Scene(up="z")
    wood = rng.uniform(0.45, 0.8) * np.array([1, 0.8, 0.6]) * rng.uniform(0.85, 1.1, (64, 1, 1))
    scene.add(modeling.plane(2.4, axis="z"), cg.Material(texture=wood.clip(0, 1), roughness=0.6), name="table")
    scene.add(cg.DirectionalLight((*rng.uniform(-1, 1, 2), -1), intensity=rng.uniform(0.6, 1.4), softness=5))
    for (name, _), (x, y, z, w, *xyz) in zip(itertools.product(things(), range(COPIES)), bodies, strict=True):
        scene.add(*things()[name], cg.translation(x, y, z) @ cg.from_quaternion([*xyz, w]), label=name)

    cameras = []
    for _ in range(VIEWS):
        target, distance = (*rng.uniform(-0.08, 0.08, 2), 0.03), rng.uniform(0.5, 0.8)
        aimed = cg.Camera.orbit(target, distance, rng.uniform(0, 360), rng.uniform(40, 80), "z")
        cameras.append(cg.Camera.from_opencv(K, aimed.opencv_from_world, SIZE))
    return scene, cameras


def with_labels(out, scene, view):
    """Each model's box in its pose, from the saved files alone. Its name has BOP's visible fraction."""
    files = (scene / f"scene_{each}.json" for each in ("gt", "gt_info", "camera"))
    poses, infos, camera = (json.loads(each.read_text())[str(view)] for each in files)
    lens = np.reshape(camera["cam_K"], (3, 3))
    models = json.loads((out / "models" / "models_info.json").read_text())
    picture = Image.open(scene / "rgb" / f"{view:06d}.png")
    pen, signs = ImageDraw.Draw(picture), np.array(list(itertools.product((-1, 1), repeat=3)))
    for pose, info in zip(poses, infos, strict=True):
        model, color = models[str(pose["obj_id"])], f"hsl({pose['obj_id'] * 51}, 100%, 75%)"
        corners = signs * [model[f"size_{axis}"] / 2 for axis in "xyz"]
        pixels = (corners @ np.reshape(pose["cam_R_m2c"], (3, 3)).T + pose["cam_t_m2c"]) @ lens.T
        for a, b in itertools.combinations(range(8), 2):
            if (signs[a] != signs[b]).sum() == 1:
                pen.line([tuple(pixels[each, :2] / pixels[each, 2]) for each in (a, b)], color)
        text = f"{model['name']} {info['visib_fract']:.0%}"
        pen.text(info["bbox_visib"][:2], text, color, font_size=14, stroke_width=2, stroke_fill="black")
    return np.asarray(picture)


if __name__ == "__main__":
    out = Path("tabletop")
    print(cg.render_dataset(make_scene, 3, out, format="bop", shadows=True, ambient_occlusion=True))
    rows = [[with_labels(out, scene, view) for scene in sorted(out.glob("train/*"))] for view in range(2)]
    Image.fromarray(np.vstack([np.hstack(row) for row in rows])).save("tabletop.png")
