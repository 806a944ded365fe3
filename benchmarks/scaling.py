"""How time and memory grow with threads, triangles, pixels and nodes. Each row of the second table is a process.

python benchmarks/scaling.py
"""

import statistics
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

from scenes import CASES, Case, alone, crowd, moves, torus
from speed import render

import softcg as cg
from softcg.raster import pipeline


def median_ms(scene: cg.Scene, case: Case, thread_counts: tuple[int | None, ...], frames: int = 15) -> list[float]:
    times = {count: [] for count in thread_counts}
    for frame in range(frames + 1):
        for count, taken in times.items():
            camera, moved = case.camera(frame), moves(scene, case.moving, frame)
            start = time.perf_counter()
            render(scene, case, camera, moved, count)
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken[1:]) * 1000 for taken in times.values()]


def shared_ms(scene: cg.Scene, case: Case) -> tuple[float, float]:
    """One thread's time for a frame, and how much of it is spent on work that threads would share."""
    run_together, spent, frames = pipeline.run_together, [], []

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
    return median_ms(scene, case, (None,), 5)[0], peak / 1e6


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
    print("| Scene | One thread, ms | Two, ms | Gain | Serial share |\n| --- | --- | --- | --- | --- |")
    for case in CASES:
        scene = case.build()
        (one, two), (whole, shared) = median_ms(scene, case, (1, 2)), shared_ms(scene, case)
        print(f"| {case.name} | {one:.2f} | {two:.2f} | {one / two:.2f}x | {1 - shared / whole:.1%} |", flush=True)
    print("\n| Scene | Frame, ms | Memory, MB |\n| --- | --- | --- |")
    for name, arguments in GROWTH.items():
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            print("| {} | {:.1f} | {:.0f} |".format(name, *process.submit(grown, *arguments).result()), flush=True)


if __name__ == "__main__":
    main()
