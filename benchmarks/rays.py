"""`cg.raycast` beside one call of Embree (embreex), on the same million rays.

python benchmarks/rays.py
"""

import statistics
import time

import numpy as np
from embreex import mesh_construction, rtcore_scene
from scenes import torus

import softcg as cg

SIDE, RUNS = 1000, 5
MESHES = {"70k": (264, 132), "1M": (1000, 500)}


def coherent_rays(mesh):
    camera = cg.Camera.fit(mesh, SIDE, margin=0)
    v, u = np.mgrid[:SIDE, :SIDE].reshape(2, -1)
    directions = camera.unproject(np.column_stack([u, v, np.ones(SIDE * SIDE)])) - camera.position
    return np.tile(camera.position, (SIDE * SIDE, 1)), directions


def random_rays(mesh):
    random = np.random.default_rng(0)
    return random.uniform(*mesh.bounds, (SIDE * SIDE, 3)), random.normal(size=(SIDE * SIDE, 3))


def timed(call, *args, **options):
    start = time.perf_counter()
    result = call(*args, **options)
    return time.perf_counter() - start, result


def embree_scene(mesh):
    scene = rtcore_scene.EmbreeScene()
    mesh_construction.TriangleMesh(scene, mesh.vertices.astype(np.float32), mesh.faces.copy())
    scene.run(np.zeros((1, 3), np.float32), np.ones((1, 3), np.float32))  # the first ray builds the hierarchy
    return scene


def main():
    cg.raycast(torus(8, 8), (0, 0, 0), (1, 1, 1))  # load the kernels
    print("| Triangles | Rays | Embree, ms | softcg, ms | Ratio | One thread, ms | Ratio per core |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    builds = []
    for name, segments in MESHES.items():
        mesh, scene = torus(*segments), cg.Scene()
        scene.add(mesh)
        theirs_built, embree = timed(embree_scene, mesh)
        ours_built, _ = timed(cg.raycast, scene, (0, 0, 0), (1, 1, 1))
        builds.append(f"Building for {name}: Embree {theirs_built * 1e3:.0f} ms, softcg {ours_built * 1e3:.0f} ms")
        for kind, make in {"coherent": coherent_rays, "random": random_rays}.items():
            narrow = [each.astype(np.float32) for each in make(mesh)]
            wide = [each.astype(np.float64) for each in narrow]  # each side gets the type that it works in
            times = []
            for _ in range(RUNS):
                theirs, found = timed(embree.run, *narrow, output=1)
                ours, hits = timed(cg.raycast, scene, *wide)
                times.append((theirs, ours, timed(cg.raycast, scene, *wide, threads=1)[0]))
            agreement = np.mean(found["primID"] == hits.triangle)
            assert agreement > 0.999, f"only {agreement:.2%} of the hits agree"
            theirs, ours, alone = (statistics.median(each) * 1e3 for each in zip(*times, strict=True))
            cells = f"{theirs:.0f} | {ours:.0f} | {theirs / ours:.2f}x | {alone:.0f} | {theirs / alone:.2f}x"
            print(f"| {name} | {kind} | {cells} |")
    print("", *builds, sep="\n")


if __name__ == "__main__":
    main()
