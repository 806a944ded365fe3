"""Times softcg and llvmpipe in turn on the same frames, checks that the pictures agree, and prints ratios."""

import argparse
import statistics
import sys
import time
from functools import partial

import numpy as np
from llvmpipe import Llvmpipe, open_context
from scenes import CASES, Case, moves

import softcg as cg

WARM_UP_FRAMES = 3
LEVELS = 4  # of 255: how close pixels must be to agree


def agreement(ours: list[np.ndarray], theirs: list[np.ndarray]) -> float:
    if len(ours) == 2:  # depth and ids
        drawn = (ours[1] > 0) | (theirs[1] > 0)
        return float(np.mean(((ours[1] == theirs[1]) & np.isclose(ours[0], theirs[0], rtol=1e-3))[drawn]))
    drawn = (ours[0] != ours[0][0, 0]).any(axis=2) | (theirs[0] != theirs[0][0, 0]).any(axis=2)
    return float(np.mean(np.abs(ours[0][drawn].astype(int) - theirs[0][drawn]).max(axis=1) <= LEVELS))


def render(scene: cg.Scene, case: Case, camera: cg.Camera, moved: dict, threads: int | None = None) -> list[np.ndarray]:
    for node, transform in moved.items():
        scene[node].transform = transform
    frame = cg.render(scene, camera, size=case.size, threads=threads, **case.options)
    return [frame[name] for name in frame]


def compare(context, case: Case, frames: int, clock=time.perf_counter) -> tuple[float, float, float]:
    """The median milliseconds of llvmpipe and of softcg, and the agreement of their last pictures."""
    scene = case.build()
    times, pictures = {Llvmpipe(context, scene, case).render: [], partial(render, scene, case): []}, {}
    for frame in range(WARM_UP_FRAMES + frames):
        camera, moved = case.camera(frame), moves(scene, case.moving, frame)
        for draw, taken in times.items():
            start = clock()
            pictures[draw] = draw(camera, moved)
            taken.append((clock() - start) * 1000)
    their_time, our_time = (statistics.median(taken[WARM_UP_FRAMES:]) for taken in times.values())
    return their_time, our_time, agreement(*pictures.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=40)
    parser.add_argument("--cpu-time", action="store_true", help="count all threads' time, for a busy machine")
    parser.add_argument("rows", nargs="*", type=int, help="from 1; by default all")
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter

    context = open_context()
    print(f"{context.info['GL_RENDERER']}, {context.info['GL_VERSION']}\n")
    print("| Scene | llvmpipe, ms | softcg, ms | Ratio | Pixels that agree |\n| --- | --- | --- | --- | --- |")
    ratios, disagreeing = [], []
    for case in [CASES[row - 1] for row in options.rows] or CASES:
        theirs, ours, share = compare(context, case, options.frames, clock)
        ratios.append(theirs / ours)
        disagreeing += [case.name] * (share < case.agreeing)
        print(f"| {case.name} | {theirs:.2f} | {ours:.2f} | {theirs / ours:.1f}x | {share:.2%} |", flush=True)
    print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.2f}x")
    if disagreeing:
        sys.exit(f"The pictures differ, so the times are not comparable: {'; '.join(disagreeing)}")


if __name__ == "__main__":
    main()
