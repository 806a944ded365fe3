"""How far 16 denoised samples are from the converged picture, beside 256 plain ones; and the bias of `regularize`.

python benchmarks/denoising.py [SIDE]

No converged picture is traced. Two plain ones, A and B, have independent noise, so the mean of (X - A)(X - B) is
the mean square error of any other picture X, and half that of (A - B)^2 is their own. They cover every eighth row.
"""

import sys
import warnings

import mitsuba
import numpy as np
from cornell import BOUNCES, cached, our_box, their_box
from textured_table import tabletop

import softcg as cg

FEW, MANY, ROW_STEP = 16, 256, 8


def scenes():
    """Each with its camera and its options."""
    mitsuba.set_variant("scalar_rgb")
    return {"Cornell box": (*our_box(their_box(mitsuba, 1)), {"tone_mapping": None}), "Tabletop": (*tabletop(), {})}


def band(subject, side, top, height, samples, **options):
    """The levels of some rows of a square picture."""
    scene, camera, own = subject
    intrinsics = camera.intrinsics(side) - [(0, 0, 0), (0, 0, top), (0, 0, 0)]
    window = cg.Camera.from_opencv(intrinsics, camera.opencv_from_world, (side, height))
    options = {"method": "raytrace", "bounces": BOUNCES, "background": "black", "progress": False} | own | options
    return cg.render(scene, window, samples=samples, **options).color[..., :3].astype(float)


def plain_pair(subject, side, rows):
    return np.array([[band(subject, side, row, 1, MANY, seed=2 * row + each)[0] for row in rows] for each in (1, 2)])


def error_of(levels, pair):
    return np.sqrt(np.mean((levels - pair[0]) * (levels - pair[1])))


def own_error(pair):
    return np.sqrt(np.mean((pair[0] - pair[1]) ** 2) / 2)


def bias(subject, side=48, samples=256):
    """One seed sends the same rays either way, so most noise cancels. Returns shares of the mean radiance."""
    scene, camera, _ = subject
    options = {"method": "raytrace", "bounces": BOUNCES, "samples": samples, "outputs": "radiance", "progress": False}
    blurred, exact = (
        cg.render(scene, camera, side, regularize=each, **options).radiance[..., :3].mean(axis=2)
        for each in (True, False)
    )
    blocks = np.abs((blurred - exact).reshape(side // 4, 4, -1, 4).mean(axis=(1, 3))) / exact.mean()
    return blurred.mean() / exact.mean() - 1, blocks.mean(), blocks.max()


def main(side=512):
    warnings.filterwarnings("ignore", "the picture is empty")  # some rows are
    rows, subjects = range(ROW_STEP // 2, side, ROW_STEP), scenes()
    print(f"Root mean square error at {side}x{side}, in levels of 255\n")
    print(f"| Scene | {FEW} plain | {MANY} plain | {FEW} denoised |\n| --- | --- | --- | --- |")
    for name, subject in subjects.items():
        pair = cached(f"{name} {side} {MANY} {ROW_STEP}", plain_pair, subject, side, rows)
        noisy, clean = (error_of(band(subject, side, 0, side, FEW, denoise=each)[rows], pair) for each in (False, True))
        print(f"| {name} | {noisy:.2f} | {own_error(pair):.2f} | {clean:.2f} |", flush=True)
    print("\nThe bias of regularize=True, as a share of the mean radiance\n")
    print("| Scene | Whole picture | Mean of 144 blocks | Worst block |\n| --- | --- | --- | --- |")
    for name, subject in subjects.items():
        print("| {} | {:+.2%} | {:.2%} | {:.2%} |".format(name, *bias(subject)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
