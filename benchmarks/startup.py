"""Whole processes that draw a model of the corpus to a PNG of 800x600, in turn: seconds, and peak memory.

python benchmarks/startup.py --f3d PYTHON_WITH_F3D --other ../released
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).absolute().parents[1]
GLTF = Path(os.environ.get("SOFTCG_CORPUS") or ROOT.parent / "shared" / "corpus") / "gltf"
MODELS = [GLTF / "Fox/glTF-Binary/Fox.glb", GLTF / "WaterBottle/glTF/WaterBottle.gltf"]

F3D = """
import sys, f3d
f3d.Engine.autoload_plugins()
engine = f3d.Engine.create_egl()
engine.scene.add(sys.argv[1])
engine.window.size = 800, 600
engine.window.render_to_image().save("f3d.png")
"""


def run(command: list[object], **variables: object) -> tuple[float, float]:
    """Seconds, and the MiB of its largest process."""
    environment = os.environ | {"EGL_PLATFORM": "surfaceless"} | {name: str(each) for name, each in variables.items()}
    with tempfile.TemporaryDirectory() as folder:
        start, quiet = time.perf_counter(), subprocess.DEVNULL
        process = subprocess.Popen(list(map(str, command)), cwd=folder, env=environment, stdout=quiet, stderr=quiet)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        assert process.returncode == 0, command
        return time.perf_counter() - start, usage.ru_maxrss / 1024


def softcg(tree: Path, cache: Path, *arguments: object) -> tuple[float, float]:
    return run([sys.executable, "-m", "softcg", *arguments], PYTHONPATH=tree / "src", SOFTCG_CACHE_DIR=cache)


def compare(job: str, programs: dict, rounds: int, warm_up: int = 1) -> None:
    results = [[program() for program in programs.values()] for _ in range(warm_up + rounds)][warm_up:]
    for name, own in zip(programs, zip(*results, strict=True), strict=True):
        seconds, memory = map(statistics.median, zip(*own, strict=True))
        ratio = statistics.median(each[0] / first[0][0] for each, first in zip(own, results, strict=True))
        print(f"| {job} | {name} | {seconds:.2f} | {ratio:.2f} | {memory:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("jobs", nargs="*", default=["warm", "batch", "cold"], help="of warm, batch and cold")
    parser.add_argument("--f3d", help="a Python that has f3d")
    parser.add_argument("--other", type=Path, help="another checkout of softcg")
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    trees = {"softcg": ROOT} | ({"other": options.other.absolute()} if options.other else {})
    print("| Job | Program | Seconds | Ratio to softcg | Peak MiB |\n| --- | --- | --- | --- | --- |")

    with tempfile.TemporaryDirectory() as scratch:

        def on_each_tree(*arguments: object, cache=lambda: scratch) -> dict:
            return {name: lambda tree=tree: softcg(tree, cache(), *arguments) for name, tree in trees.items()}

        for model in MODELS if "warm" in options.jobs else ():
            f3d = {"f3d": lambda model=model: run([options.f3d, "-c", F3D, model])} if options.f3d else {}
            compare(model.stem, on_each_tree("render", model, "-o", "a.png") | f3d, options.rounds)
        if "batch" in options.jobs:
            textured = sorted({image.parent for image in GLTF.rglob("*.png") if any(image.parent.glob("*.gltf"))})
            models = [next(folder.glob("*.gltf")) for folder in textured]
            batch = on_each_tree("batch", *models, "-o", "out", "--views", 4, "--size", 256)
            compare(f"Batch of {len(models)} textured models", batch, 3)
        if "cold" in options.jobs:
            cold = on_each_tree("render", MODELS[0], "-o", "a.png", cache=lambda: tempfile.mkdtemp(dir=scratch))
            compare("First render", cold, 3, warm_up=0)


if __name__ == "__main__":
    main()
