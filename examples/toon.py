"""A shader of your own: three bands of light and an inked rim, in NumPy. Draws toon.png."""

from pathlib import Path

import numpy as np

import softcg as cg

TO_LIGHT = np.array([-0.3, 0.8, 0.52])
BANDS = np.array([0.55, 0.8, 1.0])


def toon(fragments):
    band = np.digitize(fragments.normal @ TO_LIGHT, [0.0, 0.55])
    is_rim = (fragments.normal * fragments.to_eye).sum(axis=1) < 0.3
    return np.where(is_rim[:, None], 0.1, fragments.albedo * BANDS[band, None])


knot = cg.load(Path(__file__).parent / "knot.obj")
frame = cg.render(knot, size=400, shading=toon)
frame.save("toon.png")
