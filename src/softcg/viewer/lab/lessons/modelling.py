"""Kinds of model, curves, subdivision and booleans."""

from collections.abc import Iterator

import numpy as np

from softcg.explain.report import Table, number, vector
from softcg.modeling import NurbsCurve
from softcg.viewer.lab.guides import GREY, add_dot, add_path
from softcg.viewer.lab.lesson import (
    ALONE,
    IN_A_PAIR,
    IN_A_ROW,
    Choice,
    Handles,
    Label,
    Lesson,
    Orbit,
    Picture,
    Slider,
    Switch,
    Variables,
)


def _answers(v: Variables) -> Iterator[Table]:
    part, cannot = v.part, "cannot say"
    edges, area = f"{len(part.edges)}", number(part.area, 3)
    rows = [
        ("edges", edges, edges, edges),
        ("area", cannot, area, area),
        ("volume", cannot, cannot, number(part.volume, 3)),
        ("area of the cut", cannot, cannot, number(part.section("z", (0, 0, v.cut)).area, 3)),
    ]
    yield Table("What each knows of the whole part", ("", "wireframe", "surface", "solid"), rows)


KINDS = Lesson(
    name="kinds",
    title="Wireframe, surface and solid",
    text="""
    A *wireframe* is points and the edges between them. It is quick to draw, but it has nothing to hide things
    with, and the eye can read it in more than one way. A *surface model* adds faces, which can hide and be lit.
    It is still only a skin.

    A *solid* has a skin that is closed and knows its inside from its outside. The two look the same until you
    take a knife to them, or ask what they weigh.
    """,
    exercise="Slide the cut through the part. The surface turns out to be hollow, and the solid grows a new face.",
    controls=[Slider("cut", "Cut at", 0.15, -0.75, 1.05, 0.1), Orbit((28, 26))],
    listing="""
    orange, red = cg.Material("#f08a3c"), cg.Material("#d8434a")
    block = Solid.box((2, 1.4, 2)) - Solid.box((1, 1, 3)).translated(0.8, 0.7, 0)
    hole = Solid.cylinder(0.4, 3, segments=24).translated(-0.35, 0, 0)
    part = (block - hole).with_material(orange)
    wireframe = cg.Mesh(part.vertices, lines=part.edges)

    solid = part - Solid.box(4, material=red).translated(0, 0, cut + 2)

    skin = solid.to_mesh()
    is_old = skin.vertices[skin.faces, 2].min(axis=1) < cut - 1e-6
    surface = cg.Scene()
    surface.add(cg.Mesh(skin.vertices, skin.faces[is_old], skin.normals), orange)
    camera = cg.Camera.orbit((0, -0.1, 0), 6.8, *view, fov_y=30)
    """,
    pictures=[Picture(name, f"{name.lower()}, camera") for name in ("Wireframe", "Surface", "Solid")],
    size=IN_A_ROW,
    numbers=_answers,
)


_CENTRE, _RADIUS = np.array([0, 1.5]), 1.5  # of the half circle to aim for
_ALONG = np.linspace(0, 1, 1001)


def _greatest_error(curve: NurbsCurve) -> str:
    error = np.abs(np.linalg.norm(curve(_ALONG) - _CENTRE, axis=1) - _RADIUS).max()
    return "0, but for rounding" if error < 1e-12 else f"{error:.2g}"


def _shares(v: Variables) -> Iterator[Table]:
    across, up = (v.curve(_ALONG) - _CENTRE).T
    turn = np.ptp(np.degrees(np.arctan2(up, across)))
    facts = [("greatest error", _greatest_error(v.curve)), ("goes round", f"{turn:.0f}° of 180°")]
    note = f"The error is the distance from the circle, whose radius is {_RADIUS}, at {len(_ALONG):,} values of t."
    yield Table("Against the green half circle", (), facts, note)

    # With an axis for each control point, a curve's coordinates are its basis functions.
    shares = NurbsCurve(np.eye(len(v.points)), v.degree, v.knots, v.weights)(v.t)
    rows = [
        (f"P{index}", vector(point, 2), number(weight), f"{share:.1%}")
        for index, (point, weight, share) in enumerate(zip(v.points, v.weights, shares, strict=True))
    ]
    rows.append(("blend", vector(v.curve(v.t), 2), "", f"{shares.sum():.1%}"))
    note = f"The knots are {vector(v.knots)}. Those at the ends repeat, which pins the curve to P0 and P4."
    yield Table(f"The red dot, at t = {v.t:g}", ("point", "place", "weight", "share"), rows, note)


def _control_polygon(v: Variables) -> Iterator[Label]:
    add_path(v.drawing, [(x, y, -0.1) for x, y in v.points], GREY, 1.5, "control polygon")
    add_path(v.drawing, [(0, -0.2, -0.1), (0, 3.2, -0.1)], f"{GREY}66", 1.5, "axis")
    around = np.linspace(0, np.pi, 97)
    circle = _CENTRE + _RADIUS * np.column_stack([np.sin(around), np.cos(around)])
    add_path(v.drawing, [(x, y, -0.2) for x, y in circle], "#8fd0b0", 9, "half circle")
    for knot in v.inner:
        add_dot(v.drawing, (*v.curve(knot), 0.1), 0.045, "#1d3f7a", "knot")
    add_dot(v.drawing, (*v.curve(v.t), 0.2), 0.065)
    yield Label("axis", (-0.25, 1.5, 0))
    yield Label(f"error: {_greatest_error(v.curve)}", (2.55, 2.75, 0))


_HALF_WIDTH = 1.8 * IN_A_PAIR[0] / IN_A_PAIR[1]
_SQUARE = {"points": ((0, 0), (1.5, 0), (1.5, 1.5), (1.5, 3), (0, 3))}

CURVES = Lesson(
    name="curves",
    title="Control points, knots and weights",
    text="""
    Each point of this curve is an average of five *control points*. As the parameter `t` runs from 0 to 1, their
    shares pass smoothly from the first to the last. One more than the *degree* have a share at once: two at degree
    1, which gives straight lines, and all five at degree 4, which is a Bézier curve. Below that, the curve is a
    *B-spline*, made of pieces. A *knot* is a value of `t` at which one piece hands over to the next, shown here as a
    dark dot. At degree 2, two knots in one place make the curve pass through a control point.

    A *weight* multiplies one point's share, and so pulls the curve towards it. Uneven knots make a B-spline
    non-uniform, and weights make it rational: a *NURBS*. With both, it can be an exact circle, which no curve
    without weights can. The vase is this curve carried round such a circle.
    """,
    exercise="""
    Drag the points. At degree 2, move P0, and see that the top of the vase stays where it is.

    Start from the square, and aim for the green half circle. Set both knots to 0.5, so that the curve meets P2.

    Lower the weights of P1 and P3 until the error is least. Then type 0.70711 for each, which is cos 45°.
    """,
    controls=[
        Handles(
            "points",
            ("P0", "P1", "P2", "P3", "P4"),
            ((0.5, 0), (1.5, 0.7), (1, 1.7), (0.2, 2.3), (0.7, 3)),
            shown=((1 - _HALF_WIDTH, 1 + _HALF_WIDTH), (-0.3, 3.3)),
            allowed=((0, 3), (-0.1, 3.1)),
            step=0.1,
        ),
        Choice("degree", "Degree", 2, (1, 2, 3, 4)),
        Slider("t", "t", 0.2, 0, 1, 0.01),
        Slider("k1", "One knot", 0.35, 0.05, 0.95, 0.01, needs=("degree", (2, 3))),
        Slider("k2", "The other knot", 0.65, 0.05, 0.95, 0.01, needs=("degree", (2,))),
        *(Slider(f"w{at}", f"Weight of P{at}", 1, 0.1, 10, 0.025, is_logarithmic=True) for at in (1, 2, 3)),
    ],
    presets={"Vase": {}, "Square": _SQUARE, "Circle": _SQUARE | {"k1": 0.5, "k2": 0.5, "w1": 0.5**0.5, "w3": 0.5**0.5}},
    listing="""
    inner = {1: [0.25, 0.5, 0.75], 2: sorted([k1, k2]), 3: [k1], 4: []}[degree]
    knots = [0] * (degree + 1) + inner + [1] * (degree + 1)
    weights = [1, w1, w2, w3, 1]
    curve = modeling.NurbsCurve(points, degree, knots, weights)
    dot = curve(t)

    drawing, vase = cg.Scene(), cg.Scene()
    drawing.add(curve, cg.Material("#3c78d8", line_width=4))
    front = cg.Camera.look_at((1, 1.5, 5), (1, 1.5, 0), ortho_height=3.6)

    surface = modeling.revolve(curve).to_mesh(tolerance=0.01)
    vase.add(surface, cg.Material("#3c78d8", roughness=0.3))
    width = max(1.6, *(x for x, y in points))
    camera = cg.Camera.orbit((0, 1.4, 0), 4.6 + 2.4 * width, 0, 18, fov_y=30)
    """,
    pictures=[Picture("The curve", "drawing, front"), Picture("Turned about the axis", "vase, camera")],
    size=IN_A_PAIR,
    numbers=_shares,
    guides=_control_polygon,
)


def _growth(v: Variables) -> Iterator[Table]:
    rows = []
    for step, mesh in enumerate(v.meshes):
        name = "cage" if step == 0 else "split" if step % 2 else "smooth"
        before = v.meshes[max(step - 1, 0)].vertices
        moved = np.linalg.norm(mesh.vertices[: len(before)] - before, axis=1).max()
        rows.append((f"{step}: {name}", f"{len(mesh.vertices):,}", f"{len(mesh.polygons):,}", number(moved)))
    yield Table("So far", ("step", "vertices", "faces", "longest move"), rows)


SUBDIVISION = Lesson(
    name="subdivision",
    title="Subdivision, step by step",
    text="""
    Start from a rough *cage*, and repeat two steps. *Split* cuts each face into smaller ones, and moves nothing.
    *Smooth* moves each vertex to an average of its neighbours, and adds nothing. Catmull and Clark's rules make
    quadrilaterals, and Loop's make triangles.

    Each round has four times the faces and moves them less, so the mesh soon settles on a smooth surface. Unlike a
    NURBS, the cage may have any layout. An edge that is marked as a *crease* takes no notice of the faces on either
    side, and stays sharp.
    """,
    exercise="Go one step at a time. The odd steps change the lines and leave the shape; the even ones do the reverse.",
    controls=[
        Slider("steps", "Steps", 4, 0, 8),
        Choice("scheme", "Rules", "catmull-clark", ("catmull-clark", "loop")),
        Switch("creased", "Crease the top"),
        Orbit((30, 24)),
    ],
    listing="""
    box = cage = modeling.PolygonMesh.box(2)
    if scheme == "loop":
        cage = modeling.PolygonMesh.from_mesh(box)  # as triangles
    if creased:
        is_on_top = cage.vertices[cage.edges, 1].min(axis=1) > 0
        cage = cage.with_creases(cage.edges[is_on_top])

    meshes = [cage]
    for step in range(steps):
        if step % 2 == 0:
            meshes.append(modeling.split(meshes[-1], scheme))
        else:
            meshes.append(modeling.smooth(meshes[-1]))

    scene = cg.Scene()
    scene.add(meshes[-1], cg.Material("#f0b27a"))
    scene.add(meshes[-1].wireframe(), cg.Material("#5a3214"))
    scene.add(box.wireframe(), cg.Material("#8b94a3"))
    camera = cg.Camera.orbit((0, 0, 0), 6.9, *view, fov_y=30)
    """,
    pictures=[Picture("", "scene, camera")],
    size=ALONE,
    numbers=_growth,
)


def _volumes(v: Variables) -> Iterator[Table]:
    solids = {"box": v.box, "ball": v.ball, **v.results}
    rows = [(name, number(each.volume, 3), number(each.area, 3), f"{each.genus}") for name, each in solids.items()]
    total = number(v.box.volume + v.ball.volume, 3)
    note = f"Union and intersection add up to the same volume as box and ball: {total}."
    yield Table("Measured", ("solid", "volume", "area", "genus"), rows, note)


BOOLEANS = Lesson(
    name="booleans",
    title="Booleans",
    text="""
    Because a solid has an inside, it is a set of points, and sets can be combined. The *union* is what lies in
    either, the *intersection* what lies in both, and the *difference* what lies in the first alone. A machine part
    is often just that: blocks joined, and holes taken away.

    The work is in finding where the two skins cross, cutting both along that line, and keeping the right pieces.
    Each piece here keeps the colour of the solid that it came from. A solid's *genus* is how many handles it has: 0
    for a ball, and 1 for a ring.
    """,
    exercise="Centre the ball, and grow it through all six sides. Why has the difference a genus of 5?",
    controls=[
        Slider("radius", "Radius of the ball", 1.05, 0.55, 1.35, 0.1),
        Slider("offset", "Towards a corner", 0.6, 0, 1, 0.05),
        Orbit((28, 24)),
    ],
    listing="""
    box = Solid.box(2, material=cg.Material("#f08a3c"))
    ball = Solid.sphere(radius, segments=48, material=cg.Material("#3c78d8"))
    ball = ball.translated(offset, offset, offset)

    results = {
        "union": box | ball,
        "intersection": box & ball,
        "difference": box - ball,
    }
    reach = max(offset * 3**0.5 + radius, 2.1)  # to keep in view
    camera = cg.Camera.orbit((0, 0, 0), 4 * reach, *view, fov_y=30)
    """,
    pictures=[Picture(name, f'results["{name.lower()}"], camera') for name in ("Union", "Intersection", "Difference")],
    size=IN_A_ROW,
    numbers=_volumes,
)
