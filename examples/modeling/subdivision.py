"""Draws levels of subdivision into subdivision.webp, its steps into split-and-smooth.webp, and creases.webp."""

import math

import numpy as np
from _chart import chart
from _strip import save_strip

import softcg as cg
from softcg import modeling
from softcg.modeling import PolygonMesh

SIZE = 190
CLAY, INK, RED = cg.Material(color="#e6b478"), "#503820", "#d02818"


def draw(surface, cage, material=CLAY, wires=None, wire_color=INK):
    scene = cg.Scene()
    scene.add(surface, material)
    scene.add(wires or surface.wireframe(), cg.Material(color=wire_color, line_width=1))
    return cg.render(scene, cg.Camera.fit(cage.vertices, size=SIZE), size=SIZE)


def arch():
    """Five quadrilaterals in the shape of a gate, drawn out in depth."""
    xs, ys = (-1.5, -0.6, 0.6, 1.5), (-1.2, 0.3, 1.2)
    cells = [(0, 0), (0, 1), (1, 1), (2, 1), (2, 0)]
    front = [(3 * i + j, 3 * i + j + 3, 3 * i + j + 4, 3 * i + j + 1) for i, j in cells]
    edges = {(quad[k - 1], quad[k]) for quad in front for k in range(4)}
    walls = [(b, a, a + 12, b + 12) for a, b in sorted(edges) if (b, a) not in edges]
    back = [np.flip(quad) + 12 for quad in front]
    return PolygonMesh([(x, y, z) for z in (0.5, -0.5) for x in xs for y in ys], front + back + walls)


levels = {}
for scheme, cage in {"catmull-clark": arch(), "loop": PolygonMesh.from_mesh(arch())}.items():
    for level in range(4):
        levels[f"{scheme}, level {level}"] = draw(modeling.subdivide(cage, scheme, level), cage)
    levels[f"{scheme}, level 5"] = draw(modeling.subdivide(cage, scheme, 5), cage, wires=cage.wireframe())
save_strip("subdivision.webp", levels, columns=5)

box = PolygonMesh.box()
steps = {"box": box}
for again in ("", " again"):
    steps["split" + again] = finer = modeling.split(list(steps.values())[-1])
    steps["smooth" + again] = modeling.smooth(finer)
save_strip("split-and-smooth.webp", {name: draw(step, box) for name, step in steps.items()})

creased = {}
rim = [tuple(edge) for edge in box.edges if (box.vertices[edge, 1] > 0).all()]
for sharpness in (0.5, 2, math.inf):
    surface = modeling.subdivide(box.with_creases(dict.fromkeys(rim, sharpness)), levels=5)
    creased[f"sharpness {sharpness}"] = draw(surface, box, wires=cg.Mesh(box.vertices, lines=rim), wire_color=RED)
cup = PolygonMesh(box.vertices, [quad for quad in box.polygons if box.vertices[quad, 1].min() < 0])
creased["boundary"] = draw(modeling.subdivide(cup, levels=5), box, wires=cup.wireframe())
painted = cg.Material(texture=chart(4, 4))
creased["seams"] = draw(modeling.subdivide(box, levels=5), box, painted, wires=box.wireframe())
save_strip("creases.webp", creased)
