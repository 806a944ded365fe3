"""A million Gaussian splats at 1280x720, beside ten million triangles in another tree, such as the last release.

git worktree add ../released e390ab6
python benchmarks/splats.py ../released [--file capture.ply [--mitsuba]]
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


def beside_mitsuba(scene: cg.Scene, camera: cg.Camera, clock) -> str:
    """It traces a ray through the Gaussians for each pixel, so its picture is near ours, and not the same."""
    import mitsuba as mi

    mi.set_variant("llvm_ad_rgb")
    splats, (eye, up, back) = scene[1].splats, camera.world_from_camera[:3, [3, 1, 2]].T
    arrays = {
        "centers": splats.means,
        "scales": splats.scales,
        "quaternions": splats.rotations / np.linalg.norm(splats.rotations, axis=1, keepdims=True),
        "opacities": splats.opacities[:, None],
        "sh_coeffs": splats.harmonics.reshape(len(splats), -1),
    }
    theirs = mi.load_dict(
        {
            "type": "scene",
            "integrator": {"type": "volprim_rf_basic", "max_depth": 128, "srgb_primitives": False},
            "splats": {"type": "ellipsoidsmesh", **{k: mi.TensorXf(v.astype(np.float32)) for k, v in arrays.items()}},
            "sensor": {
                "type": "perspective",
                "fov_axis": "y",
                "fov": float(np.degrees(2 * np.arctan(SIZE[1] / 2 / camera.pixel_map(SIZE).fy))),
                "to_world": mi.ScalarTransform4f().look_at(eye.tolist(), (eye - back).tolist(), up.tolist()),
                "film": {"type": "hdrfilm", "width": SIZE[0], "height": SIZE[1], "rfilter": {"type": "box"}},
            },
        }
    )
    for _ in range(2):  # the first compiles
        start = clock()
        picture = np.array(mi.render(theirs, spp=1)).clip(0, 1)
        taken = (clock() - start) * 1000
    ours = statistics.median(milliseconds(scene, camera, clock) for _ in range(5))
    error = cg.render(scene, camera, SIZE, background="black").color[..., :3] / 255 - picture
    agreement = -10 * np.log10(np.mean(error**2))
    return (
        f"{ours:.0f} ms against Mitsuba's {taken:.0f}: {taken / ours:.0f}x. The pictures agree to {agreement:.1f} dB."
    )


def serve(clock) -> None:
    scene = alone(torus(3162, 1581))
    for line in sys.stdin:
        print(milliseconds(scene, camera_at(int(line)), clock, **Case._field_defaults["options"]), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("other", type=Path, help="a checkout")
    parser.add_argument("--file", type=Path, help="a capture")
    parser.add_argument("--mitsuba", action="store_true", help="also draw the capture with its ray tracer")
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
            cg.render(scene, camera(0), SIZE)
            peak = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
            print(f"| {name} | {ours:.0f} | {theirs:.0f} | {ours / theirs:.2f} | {peak:.0f} |", flush=True)
    if options.mitsuba and options.file:
        capture = cg.load(options.file)
        print(f"\n{options.file.name}:", beside_mitsuba(capture, cg.Camera.fit(capture, SIZE), clock))


if __name__ == "__main__":
    main()
