"""Times softcg and pyrender on llvmpipe in turn: 24 views of textured models, with colour, depth and masks.

pyrender pins an old PyOpenGL, so it needs an environment of its own:

    python3 -m venv /tmp/pyrender && /tmp/pyrender/bin/pip install pyrender
    python benchmarks/datasets.py /tmp/pyrender/bin/python CORPUS
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import softcg as cg
from softcg.batch.orbits import check_orbit
from softcg.batch.plan import check_plan
from softcg.batch.views import DraftFiles, write_views
from softcg.kernel import pool

MODELS = ("WaterBottle", "SheenChair", "Fox", "LightsPunctualLamp", "NormalTangentTest")
VIEWS, SIZE, FOV_Y, OUTPUTS = 24, (640, 480), 30, ("color", "depth", "instance")
LIKE_THE_PEER = {"samples": 4, "cull": "none"}
LEAST_OVERLAP = 0.97  # of what the two sides drew: intersection over union


def timed(function, *arguments, **options) -> float:
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


class Peer:
    def __init__(self, process: subprocess.Popen) -> None:
        self.process, self.driver = process, ""

    def seconds(self, model: Path, cameras: list[cg.Camera], distance: float, folder: Path | None = None) -> float:
        poses = [camera.world_from_camera.tolist() for camera in cameras]
        job = {"model": model, "size": SIZE, "fov_y": FOV_Y, "distance": distance, "poses": poses, "folder": folder}
        print(json.dumps(job, default=str), file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline() or sys.exit("pyrender failed."))
        self.driver = answer["driver"]
        return answer["seconds"]


def compare(peer: Peer, model: Path, rounds: int, folder: Path) -> tuple[list[float], float]:
    """Median seconds of pyrender and of softcg, in memory and then with files; and the overlap of what they drew."""
    scene = cg.load(model)
    cameras = check_orbit(VIEWS, fov_y=FOV_Y).cameras(scene.points(), scene.up, SIZE, 0, model.name)
    distance = float(np.linalg.norm(cameras[0].position - scene.bounds.mean(axis=0)))
    plan = check_plan(cameras, outputs=OUTPUTS, **LIKE_THE_PEER)

    times = [
        (
            peer.seconds(model, cameras, distance),
            timed(cg.render_views, scene, cameras, outputs=OUTPUTS, **LIKE_THE_PEER),
            peer.seconds(model, cameras, distance, folder),
            timed(write_views, scene, model.name, plan, pool.usable_cpus(), DraftFiles(folder / "timed", model.name)),
        )
        for _ in range(1 + rounds)  # the first sends textures to the driver, and compiles shaders
    ]
    # By depth, because pyrender's pass for masks drops back faces whatever it is told.
    masks = [
        [np.load(each / f"depth_{view:03}.npy") > 0 for each in (folder, folder / "timed")] for view in range(VIEWS)
    ]
    overlap = sum(np.sum(a & b) for a, b in masks) / sum(np.sum(a | b) for a, b in masks)
    return [statistics.median(column) for column in zip(*times[1:], strict=True)], overlap


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("python", help="that of the environment which has pyrender")
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--models", nargs="+", default=MODELS, help="folders under the corpus's gltf/")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    models = [next(given.corpus.glob(f"gltf/{name}/**/*.gl[bt]*")) for name in given.models]

    print("Views a second, of a model that is loaded.\n")
    print("| Model | pyrender | softcg | Ratio | pyrender, with files | softcg, with files | Ratio | Overlap |")
    print("| --- " * 8 + "|")
    command = [given.python, Path(__file__).with_name("pyrender_peer.py")]
    rows, overlaps = [], []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        peer = Peer(process)
        for name, model in zip(given.models, models, strict=True):
            with tempfile.TemporaryDirectory() as folder:
                seconds, overlap = compare(peer, model, given.rounds, Path(folder))
            rows.append(seconds)
            overlaps.append(overlap)
            print(f"| {name} | {cells(seconds)} | {overlap:.1%} |", flush=True)
    print(f"| All | {cells(np.mean(rows, axis=0))} | |\n\n{peer.driver}")

    with tempfile.TemporaryDirectory() as folder:
        seconds = timed(cg.render_batch, models, folder, views=VIEWS, size=SIZE, outputs=OUTPUTS, progress=False)
    print(f"A whole batch, with loading and the workers' start: {VIEWS * len(models) / seconds:.1f} views a second")
    if "llvmpipe" not in peer.driver or min(overlaps) < LEAST_OVERLAP:
        sys.exit("The driver is not llvmpipe, or the pictures differ, so the times are not comparable.")


def cells(seconds) -> str:
    pairs = (seconds[:2], seconds[2:])
    return " | ".join(f"{VIEWS / theirs:.1f} | {VIEWS / ours:.1f} | {theirs / ours:.1f}x" for theirs, ours in pairs)


if __name__ == "__main__":
    main()
