"""Draws the three booleans into booleans.webp, and a part, its sections and a faulty mesh into solids.webp."""

from _chart import chart
from _strip import save_strip

import softcg as cg
from softcg import modeling
from softcg.modeling import Solid

SIZE = 230
ORANGE, BLUE, GREY = (cg.Material(color, roughness=0.4) for color in ("#e8963c", "#3c78d8", "#c8c8c8"))
INK = cg.Material("#222222", unlit=True)


def together(*contents):
    scene = cg.Scene()
    for content, material in contents:
        scene.add(content, material)
    return scene


def draw(path, subjects):
    save_strip(path, {label: cg.render(subject, size=SIZE) for label, subject in subjects.items()})


box, ball = Solid.box(2, material=ORANGE), Solid.sphere(1.3, material=BLUE)
globe = Solid.sphere(1, material=cg.Material(texture=chart()))
draw(
    "booleans.webp",
    {
        "box | ball": box | ball,
        "box & ball": box & ball,
        "box - ball": box - ball,
        "textures stay in place": globe - Solid.box(1.5, material=ORANGE).translated(0.75, 0.75, 0.75),
    },
)

part = (box & ball).difference(*(Solid.cylinder(0.55, 3, axis=axis, material=GREY) for axis in "xyz"))
notched = Solid.box((2, 1, 2)) - Solid.box().translated(1, 0.5, 1) - Solid.cylinder(0.4, 2, 6).translated(-0.3, 0, -0.3)
sections = [part.section("y", (0, height, 0)) for height in (-0.95, 0, 0.95)]
sphere = modeling.sphere(1, 32)
torn = cg.Mesh(sphere.vertices, sphere.faces[sphere.vertices[sphere.faces].mean(axis=1) @ (0.2, 0.5, 0.85) < 0.88])
counts = f"{len(notched.vertices)} vertices, {len(notched.edges)} edges, {len(notched.faces)} faces"
draw(
    "solids.webp",
    {
        f"genus {part.genus}, volume {part.volume:.2f}": part,
        "three of its sections": together(
            *((cut, INK) for cut in sections), *((cut.filled(), ORANGE) for cut in sections)
        ),
        counts: together((notched, GREY), (cg.Mesh(notched.vertices, lines=notched.edges), INK)),
        "check_mesh finds a hole": together((torn, GREY), (modeling.check_mesh(torn), None)),
    },
)
