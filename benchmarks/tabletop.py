"""Labelled views a second for examples/tabletop.py, beside a loop of `render` and `annotate` in another tree.

git worktree add ../released e390ab6
python benchmarks/tabletop.py ../released
"""

import argparse
import os
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import softcg as cg

EXAMPLE = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "tabletop.py"))
OPTIONS = {"shadows": True, "ambient_occlusion": True}
FORMATS = {
    "COCO, with JPEG": {"format": "coco", "outputs": "color.jpg"},
    "BOP, with JPEG": {"format": "bop", "outputs": "color.jpg"},
    "BOP, with PNG": {"format": "bop"},
}


def loop(scenes: int, saves: bool) -> float:
    """What a user had to write. Its first scene is not timed."""
    with tempfile.TemporaryDirectory() as folder:
        for index in range(scenes + 1):
            if index == 1:
                start = time.perf_counter()
            scene, cameras = EXAMPLE["make_scene"](index, np.random.default_rng([0, index]))
            labels = {}
            for view, camera in enumerate(cameras):
                frame, name = cg.render(scene, camera, **OPTIONS), f"{index}_{view}.jpg"
                labels[name] = cg.vision.annotate(scene, camera)
                if saves:
                    frame.save(Path(folder, name))
            if saves:
                cg.vision.save_coco(Path(folder, f"{index}.json"), labels)
        return scenes * EXAMPLE["VIEWS"] / (time.perf_counter() - start)


def dataset(scenes: int, **options) -> float:
    """All of the call, with the start of its workers."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        assert not cg.render_dataset(EXAMPLE["make_scene"], scenes, folder, **OPTIONS, **options).failed
        return scenes * EXAMPLE["VIEWS"] / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("other", type=Path, help="a checkout")
    parser.add_argument("--scenes", type=int, default=40)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--loop", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.loop:
        print(loop(options.scenes // 8, False), loop(options.scenes // 8, True))
        return
    command, rounds = [sys.executable, __file__, *sys.argv[1:], "--loop"], []
    dataset(1)
    for _ in range(options.rounds):
        theirs = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": options.other / "src"}).split()
        rounds.append([*map(float, theirs), *(dataset(options.scenes, **each) for each in FORMATS.values())])
    unsaved, saved, *ours = map(statistics.median, zip(*rounds, strict=True))
    print(f"The other tree's loop: {unsaved:.1f} views a second, or {saved:.1f} if it saves JPEG and COCO.\n")
    print("| Dataset | Views a second | Times the loop | Times the loop that saves |\n| --- | --- | --- | --- |")
    for name, rate in zip(FORMATS, ours, strict=True):
        print(f"| {name} | {rate:.1f} | {rate / unsaved:.2f} | {rate / saved:.2f} |")


if __name__ == "__main__":
    main()
