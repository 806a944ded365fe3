"""Times `to_mesh` on curved surfaces, and measures how far its triangles stray from them."""

import time

import numpy as np

from softcg import modeling

RUNS = 3
SHARES = np.array([(1, 1, 0), (1, 0, 1), (0, 1, 1)]) / 2  # the middles of a triangle's edges

sphere = modeling.revolve(modeling.arc(1, -90, 90))
cases = [("unit sphere", sphere, 1e-3), ("unit sphere", sphere, 1e-5)]
cases += [("teapot", modeling.teapot(), tolerance) for tolerance in (1e-2, 1e-4)]
for name, shape, tolerance in cases:
    seconds = []
    for _ in range(RUNS):
        start = time.process_time()
        mesh = shape.to_mesh(tolerance)
        seconds.append(time.process_time() - start)
    line = f"{name}, tolerance {tolerance:g}: {len(mesh.faces):,} triangles in {min(seconds):.2f} s"
    if shape is sphere:
        line += f", off by {1 - np.linalg.norm(SHARES @ mesh.vertices[mesh.faces], axis=2).min():.1e}"
    print(line)
