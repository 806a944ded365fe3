"""How time and memory grow with threads, triangles, pixels and nodes. Each row of the second table is a process.

python benchmarks/scaling.py
"""

import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
from scenes import CASES, Case, alone, crowd, moves, torus
from speed import render

import softcg as cg
from softcg.kernel.pool import run_together
from softcg.raster import pipeline


def times_ms(scene: cg.Scene, case: Case, ways: list, frames: int) -> np.ndarray:
    """A row for each frame, and a column for each way to draw it."""
    times = np.empty((frames + 1, len(ways)))
    for frame, column in np.ndindex(times.shape):
        camera, moved = case.camera(frame), moves(scene, case.moving, frame)
        start = time.perf_counter()
        ways[column](scene, case, camera, moved)
        times[frame, column] = (time.perf_counter() - start) * 1000
    return times[1:]


def two_at_once(scene: cg.Scene, case: Case, camera: cg.Camera, moved: dict) -> None:
    """Two frames that share no work. This is the most that the machine's second core gives."""
    run_together(lambda _: render(scene, case, camera, {}, 1), 2)


def shared_ms(scene: cg.Scene, case: Case) -> tuple[float, float]:
    """One thread's time for a frame, and how much of it is spent on work that threads would share."""
    spent, frames = [], []

    def timed(work, threads):
        start = time.perf_counter()
        run_together(work, threads)
        spent.append(time.perf_counter() - start)

    pipeline.run_together = timed
    for frame in range(9):
        camera, moved = case.camera(frame), moves(scene, case.moving, frame)
        spent.clear()
        start = time.perf_counter()
        render(scene, case, camera, moved, 1)
        frames.append(((time.perf_counter() - start) * 1000, sum(spent) * 1000))
    pipeline.run_together = run_together
    return sorted(frames)[len(frames) // 2]


def grown(build, size: tuple[int, int], moving: int) -> tuple[float, float]:
    """Milliseconds for a frame, and the most megabytes that the first took beyond the scene itself."""
    cg.render(torus(600, 300), size=8, shading="phong")  # load the kernels
    scene, case = build(), Case("", size, build, moving=moving)
    tracemalloc.start()
    render(scene, case, case.camera(0), {})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.median(times_ms(scene, case, [render], 5)), peak / 1e6


def ring(around: int, across: int) -> cg.Scene:
    return alone(torus(around, across))


GROWTH = {
    "100k triangles, 3840x2160": (partial(ring, 316, 158), (3840, 2160), 0),
    "1M triangles, 3840x2160": (partial(ring, 1000, 500), (3840, 2160), 0),
    "10M triangles, 3840x2160": (partial(ring, 3162, 1581), (3840, 2160), 0),
    "70k triangles, 1638x1638": (partial(ring, 264, 132), (1638, 1638), 0),
    "70k triangles, 5181x5181": (partial(ring, 264, 132), (5181, 5181), 0),
    "70k triangles, 16384x16384": (partial(ring, 264, 132), (16384, 16384), 0),
    "500 nodes, 10 moving": (partial(crowd, 500), (1280, 720), 10),
    "5,000 nodes, 100 moving": (partial(crowd, 5000), (1280, 720), 100),
    "50,000 nodes, 1,000 moving": (partial(crowd, 50000), (1280, 720), 1000),
}


def main() -> None:
    print("| Scene | One thread, ms | Gain from two | Gain from two frames at once | Serial share |")
    print("| --- | --- | --- | --- | --- |")
    for case in CASES:
        scene, ways = case.build(), [partial(render, threads=1), partial(render, threads=2), two_at_once]
        (one, two, both), (whole, shared) = times_ms(scene, case, ways, 40).T, shared_ms(scene, case)
        gains = f"{np.median(one / two):.2f}x | {np.median(2 * one / both):.2f}x"
        print(f"| {case.name} | {np.median(one):.2f} | {gains} | {1 - shared / whole:.1%} |", flush=True)
    print("\n| Scene | Frame, ms | Memory, MB |\n| --- | --- | --- |")
    for name, arguments in GROWTH.items():
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            print("| {} | {:.1f} | {:.0f} |".format(name, *process.submit(grown, *arguments).result()), flush=True)


if __name__ == "__main__":
    main()
