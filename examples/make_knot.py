"""Write the example model into the current folder: knot.obj, knot.mtl and knot_paint.png.

A trefoil knot, swept by a triangle with bulging sides. The file has no normals, so it is the renderer
that makes the sides smooth and keeps the three ridges sharp.
"""

from pathlib import Path

import numpy as np
from PIL import Image

import softcg as cg

RINGS = 216  # cross-sections along the knot
AROUND = 12  # vertices in each: four for a side
TILE = 4  # rings in one repeat of the texture
RADIUS = 0.6
TWISTS = 1
TURN = 22  # degrees towards the automatic camera, so that all three loops show

# For each side: its ground, and the ink of its pattern.
PAINTS = [("#1b9aaa", "#c9f0ea"), ("#f0713a", "#ffd9a0"), ("#f6c453", "#b8502a")]

MATERIAL = """\
newmtl enamel
Kd 1 1 1
Ks 0.55 0.55 0.55
Ns 60
map_Kd knot_paint.png
"""


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def trefoil(t):
    return np.column_stack([np.sin(t) + 2 * np.sin(2 * t), 2 * np.cos(2 * t) - np.cos(t), np.sin(3 * t)])


def centre_line():
    """Points at even distances, so that the texture is not stretched."""
    t = np.linspace(0, 2 * np.pi, 10_000)
    travelled = np.cumsum([0, *np.linalg.norm(np.diff(trefoil(t), axis=0), axis=1)])
    return trefoil(np.interp(np.arange(RINGS) / RINGS * travelled[-1], travelled, t))


def cross_section():
    """A Reuleaux triangle, as complex numbers: each side is an arc around the opposite corner."""
    arc = np.sqrt(3) * np.exp(1j * np.radians(np.linspace(-30, 30, AROUND // 3, endpoint=False))) - 1
    return RADIUS * np.outer(np.exp(2j * np.pi * np.arange(3) / 3), arc).ravel()


def vertices():
    centres = centre_line()
    forward = unit(np.roll(centres, -1, axis=0) - np.roll(centres, 1, axis=0))
    across = unit(np.cross((0, 0, 1), forward))
    above = np.cross(forward, across)
    sections = np.outer(np.exp(2j * np.pi * TWISTS * np.arange(RINGS) / RINGS), cross_section())[..., None]
    return (centres[:, None] + sections.real * across[:, None] + sections.imag * above[:, None]).reshape(-1, 3)


def obj_lines():
    yield "# A trefoil knot, written by make_knot.py"
    yield from ("mtllib knot.mtl", "o knot", "usemtl enamel")
    for x, y, z in cg.transform_points(cg.rotation_y(TURN), vertices()).round(3) + 0:  # adding 0 turns -0 into 0
        yield f"v {x:g} {y:g} {z:g}"
    # Every repeat of the texture shares these, which keeps the file small.
    for ring, step in np.ndindex(TILE + 1, AROUND + 1):
        yield f"vt {ring / TILE:.4g} {step / AROUND:.4g}"
    for ring, step in np.ndindex(RINGS, AROUND):
        corners = []
        for along, around in ((0, 0), (0, 1), (1, 1), (1, 0)):
            vertex = (ring + along) % RINGS * AROUND + (step + around) % AROUND
            uv = (ring % TILE + along) * (AROUND + 1) + step + around
            corners.append(f"{vertex + 1}/{uv + 1}")
        yield "f " + " ".join(corners)


def paint():
    """A band for each side, with a chevron between two pinstripes."""
    side = 96
    v, u = (np.mgrid[:side, :side] + 0.5) / side
    off_centre = abs(v - 0.5)
    chevron = np.maximum(abs((u + off_centre) % 1 - 0.5) - 0.09, off_centre - 0.22)
    pinstripes = abs(off_centre - 0.34) - 0.014
    # Those are distances from the ink's edge, and a ramp one texel wide smooths it.
    cover = np.clip(0.5 - np.minimum(chevron, pinstripes) * side, 0, 1)
    mask = Image.fromarray(np.rint(255 * cover).astype(np.uint8))
    bands = [
        Image.composite(*(Image.new("RGB", mask.size, each) for each in (ink, ground)), mask) for ground, ink in PAINTS
    ]
    return Image.fromarray(np.vstack(bands))


if __name__ == "__main__":
    Path("knot.obj").write_text("\n".join(obj_lines()) + "\n")
    Path("knot.mtl").write_text(MATERIAL)
    paint().save("knot_paint.png", optimize=True)
