"""Run as a script: render, then start workers by the method named, and fail unless they draw the same."""

import multiprocessing
import sys

import numpy as np

import softcg as cg


def draw(scene):
    return cg.render(scene, size=(200, 150), outputs=("color", "depth"), threads=3)


def main(method):
    random = np.random.default_rng(0)
    corners = random.uniform(-1, 1, (20_000, 1, 3)) + random.uniform(-0.05, 0.05, (20_000, 3, 3))
    mesh = cg.Mesh(corners.reshape(-1, 3), np.arange(60_000).reshape(-1, 3), uvs=random.random((60_000, 2)))
    scene = cg.Scene()
    scene.add(mesh, cg.Material(texture=random.random((8, 8, 3))))
    first = draw(scene)
    with multiprocessing.get_context(method).Pool(2) as pool:
        frames = pool.map_async(draw, [scene] * 4).get(timeout=200)
    assert first.color.any()
    for frame in [*frames, draw(scene)]:
        assert np.array_equal(frame.color, first.color)
        assert np.array_equal(frame.depth, first.depth)


if __name__ == "__main__":
    main(sys.argv[1])
