"""A million Gaussian splats at 1280x720, beside ten million triangles in another tree, such as the last release.

git worktree add ../released e390ab6
python benchmarks/splats.py ../released [--file capture.ply] [--mitsuba]
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
from scenes import Case, alone, camera_at, torus

import softcg as cg

SIZE, COUNT = (1280, 720), 1_000_000


def strewn_over(mesh: cg.Mesh, sigma: float) -> cg.Scene:
    """As training leaves them: flat, in no order, of sizes that spread widely, and most either faint or opaque."""
    rng, corners = np.random.default_rng(0), mesh.vertices[mesh.faces]
    areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
    chosen = corners[rng.choice(len(corners), COUNT, p=areas / areas.sum())]
    means = np.einsum("nc,nci->ni", rng.dirichlet((1, 1, 1), COUNT), chosen) + rng.normal(0, sigma, (COUNT, 3))
    scales = sigma * rng.lognormal(0, 0.5, (COUNT, 1)) * rng.lognormal(0, 0.5, (COUNT, 3)) * (1.5, 1, 0.2)
    colors, rest = 0.5 + 0.4 * np.sin(9 * means), rng.normal(0, 0.05, (COUNT, 15, 3))
    scene = cg.Scene()
    scene.add(cg.Splats(means, scales, rng.normal(size=(COUNT, 4)), rng.beta(0.5, 0.6, COUNT), colors, rest))
    return scene


def crowd_of(path: Path) -> cg.Scene:
    """Copies of a capture in a row, to make up the number."""
    capture, scene = cg.load(path), cg.Scene()
    width = np.ptp(capture.outline(), axis=0)[0]
    for index in range(-(-COUNT // len(capture[1].splats))):
        scene.add(capture, transform=cg.translation(index * width * 0.8, 0, 0))
    scene.up = capture.up
    return scene


def cases(file: Path | None):
    """Each is a name, a scene, and the camera for a frame."""
    yield "The same ring", strewn_over(torus(200, 100), 0.003), camera_at
    room = strewn_over(cg.modeling.box((8, 3, 6)), 0.012)
    yield "Inside a room", room, lambda frame: cg.Camera.orbit((0, 0, 0), 2.5, 7 * frame, 5, fov_y=60)
    if file:
        crowd = crowd_of(file)
        yield f"Copies of {file.name}", crowd, lambda frame: cg.Camera.fit(crowd, SIZE, frame, 10)


def milliseconds(scene, camera: cg.Camera, clock, **options) -> float:
    start = clock()
    cg.render(scene, camera, SIZE, **options)
    return (clock() - start) * 1000


def serve(clock) -> None:
    scene = alone(torus(3162, 1581))
    for line in sys.stdin:
        print(milliseconds(scene, camera_at(int(line)), clock, **Case._field_defaults["options"]), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("other", type=Path, help="a checkout")
    parser.add_argument("--file", type=Path, help="a capture")
    parser.add_argument("--frames", type=int, default=15)
    parser.add_argument("--cpu-time", action="store_true", help="count all threads' time, for a busy machine")
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter
    if options.serve:
        serve(clock)
        return

    command, pipe = [sys.executable, __file__, *sys.argv[1:], "--serve"], subprocess.PIPE
    environment = os.environ | {"PYTHONPATH": options.other / "src"}
    print("| Splats | ms | The other tree's triangles, ms | Ratio | Memory, MB |\n| --- | --- | --- | --- | --- |")
    with subprocess.Popen(command, 1, stdin=pipe, stdout=pipe, text=True, env=environment) as other:
        for name, scene, camera in cases(options.file):
            times = []
            for frame in range(2 + options.frames):
                print(frame, file=other.stdin)
                times.append((float(other.stdout.readline()), milliseconds(scene, camera(frame), clock)))
            theirs, ours = map(statistics.median, zip(*times[2:], strict=True))
            tracemalloc.start()
            frame = cg.render(scene, camera(0), SIZE)
            peak = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
            print(f"| {name} | {ours:.0f} | {theirs:.0f} | {ours / theirs:.2f} | {peak:.0f} |", flush=True)


if __name__ == "__main__":
    main()
