"""Times softcg and llvmpipe in turn on the same frames, checks that the pictures agree, and prints ratios."""

import argparse
import statistics
import sys
import time

import numpy as np
from llvmpipe import Llvmpipe, open_context
from scenes import CASES, Case, camera_at, scene_for

import softcg as cg

WARM_UP_FRAMES = 3
# Pictures agree if this share of the pixels that either side drew is within this many levels of 255.
AGREEING_SHARE, LEVELS = 0.99, 4


def agreement(ours: np.ndarray, theirs: np.ndarray) -> float:
    drawn = (ours[..., 3] > 0) | (theirs[..., 3] > 0)
    return float(np.mean(np.abs(ours[drawn].astype(int) - theirs[drawn]).max(axis=1) <= LEVELS))


def compare(context, case: Case, frames: int) -> tuple[float, float, float]:
    """The median milliseconds of llvmpipe and of softcg, and the agreement of their last pictures."""
    scene = scene_for(case)
    peer = Llvmpipe(context, scene, case.size)

    def ours(camera: cg.Camera) -> np.ndarray:
        return cg.render(scene, camera, size=case.size, shading="phong", samples=1).color

    times, pictures = {peer.render: [], ours: []}, {}
    for frame in range(WARM_UP_FRAMES + frames):
        camera = camera_at(frame)
        for render, taken in times.items():
            start = time.perf_counter()
            pictures[render] = render(camera)
            taken.append((time.perf_counter() - start) * 1000)
    their_time, our_time = (statistics.median(taken[WARM_UP_FRAMES:]) for taken in times.values())
    return their_time, our_time, agreement(*pictures.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=40)
    frames = parser.parse_args().frames

    context = open_context()
    print(f"{context.info['GL_RENDERER']}, {context.info['GL_VERSION']}\n")
    print("| Scene | llvmpipe, ms | softcg, ms | Ratio | Pixels that agree |\n| --- | --- | --- | --- | --- |")
    ratios, shares = [], []
    for case in CASES:
        theirs, ours, share = compare(context, case, frames)
        ratios.append(theirs / ours)
        shares.append(share)
        print(f"| {case.name} | {theirs:.2f} | {ours:.2f} | {theirs / ours:.1f}x | {share:.2%} |", flush=True)
    print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.2f}x")
    if min(shares) < AGREEING_SHARE:
        sys.exit("The pictures differ, so the times are not comparable.")


if __name__ == "__main__":
    main()
