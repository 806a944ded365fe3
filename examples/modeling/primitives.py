"""Draws each primitive, with a texture that shows its coordinates, into primitives.webp."""

from _chart import chart
from _strip import save_strip

import softcg as cg
from softcg import modeling

SIZE = 190


def textured(mesh, columns, rows):
    scene = cg.Scene()
    scene.add(mesh, cg.Material(texture=chart(columns, rows)))
    return scene


shapes = {
    "box": textured(modeling.box(), 4, 4),
    "plane": textured(modeling.plane(), 4, 4),
    "sphere": textured(modeling.sphere(), 16, 8),
    "cylinder": textured(modeling.cylinder(), 12, 4),
    "cone": textured(modeling.cone(), 12, 4),
    "cone, top_radius=0.25": textured(modeling.cone(top_radius=0.25), 12, 4),
    "torus": textured(modeling.torus(), 16, 6),
    "capsule": textured(modeling.capsule(), 8, 8),
    "axes": modeling.axes(),
    "grid": modeling.grid(),
}
save_strip("primitives.webp", {name: cg.render(shape, size=SIZE) for name, shape in shapes.items()}, columns=5)
