"""Vectors, the order of transforms, and a chain of them."""

from collections.abc import Iterator

import numpy as np

from softcg.explain.report import Table, matrix, number, vector
from softcg.geometry.portable import transform_points
from softcg.geometry.transforms import translation
from softcg.scene.material import Material
from softcg.viewer.lab.guides import GREY, add_arrow, add_axes, add_dot, add_grid, add_path
from softcg.viewer.lab.lesson import ALONE, IN_A_PAIR, Choice, Label, Lesson, Orbit, Picture, Slider, Variables

TIMES = "\N{MULTIPLICATION SIGN}"


def _products(v: Variables) -> Iterator[Table]:
    side = "the same way" if v.dot > 1e-9 else "opposite ways" if v.dot < -1e-9 else "at right angles"
    yield Table("The vectors", (), [("a", vector(v.a, 3)), ("b", vector(v.b, 3))])
    rows = [("a · b", number(v.dot, 3)), ("b's shadow on a", number(v.dot / v.a_length, 3)), ("they point", side)]
    yield Table("Dot product", (), rows)
    area = number(float(np.linalg.norm(v.cross)), 3)
    rows = [(f"a {TIMES} b", vector(v.cross, 3)), (f"b {TIMES} a", vector(-v.cross, 3)), ("parallelogram's area", area)]
    yield Table("Cross product", (), rows)


def _arrows(v: Variables) -> Iterator[Label]:
    add_grid(v.scene, 6, -0.01)
    foot = v.a * v.dot / v.a_length**2
    add_path(v.scene, [v.b, foot, (0, 0, 0)])
    add_dot(v.scene, foot, 0.06, GREY, "end of b's shadow")
    for name, tip, color in (("a", v.a, "#e8683c"), ("b", v.b, "#3c78d8"), (f"a {TIMES} b", v.cross, "#35a372")):
        add_arrow(v.scene, tip, color, name)
        yield Label(name, tip * (1 + 0.2 / max(float(np.linalg.norm(tip)), 0.2)))


PRODUCTS = Lesson(
    name="products",
    title="Dot and cross products",
    text="""
    A *vector* is an arrow, given by how far it goes along x, y and z. The *dot product* of two is a number: their
    lengths times the cosine of the angle between them. It is written a · b, or in Python with *@*, as `a @ b`. It is
    positive when they point the same way, zero at a right angle and negative beyond. A renderer uses it to ask
    whether a face looks at the eye, and how squarely light falls on it.

    The *cross product* is a vector at right angles to both, whose length is the area of their parallelogram. Curl
    the fingers of your right hand from `a` to `b`, and your thumb points along it. Cross two edges of a triangle, and
    you have its *normal*: the way that it faces. A shape that is made of such faces is a *mesh*.
    """,
    exercise="Take the angle through 90° and watch the dot product change sign. Then go below 0°: the cross flips.",
    controls=[
        Slider("angle", "Angle from a to b", 60, -180, 180, unit="°"),
        Slider("a_length", "Length of a", 1.5, 0.2, 1.6, 0.05),
        Slider("b_length", "Length of b", 1.2, 0.2, 1.3, 0.05),
        Orbit((25, 24)),
    ],
    listing="""
    a = np.array([a_length, 0, 0])
    b = cg.transform_directions(cg.rotation_y(angle), (b_length, 0, 0))
    dot, cross = a @ b, np.cross(a, b)

    parallelogram = cg.Mesh([(0, 0, 0), a, a + b, b], [(0, 1, 2), (0, 2, 3)])
    scene = cg.Scene()
    scene.add(parallelogram, cg.Material("#35a37255", unlit=True))
    scene.add(cg.Mesh([(0, 0, 0), a, b, cross], lines=[(0, 1), (0, 2), (0, 3)]))
    camera = cg.Camera.orbit((a + b + cross) / 3, 7.4, *view, fov_y=30)
    """,
    pictures=[Picture("", "scene, camera")],
    size=ALONE,
    numbers=_products,
    guides=_arrows,
)


def _matrices(v: Variables) -> Iterator[Table]:
    yield Table("The steps", (), [(f"A: {v.first}", matrix(v.A, 2)), (f"B: {v.second}", matrix(v.B, 2))])
    note = "These two commute." if np.allclose(v.A @ v.B, v.B @ v.A) else "The last column is where the origin goes."
    yield Table("Their products", (), [("B @ A", matrix(v.B @ v.A, 2)), ("A @ B", matrix(v.A @ v.B, 2))], note)


def _earlier_steps(v: Variables) -> Iterator[Label]:
    for picture, (scene, step) in enumerate(((v.a_then_b, v.A), (v.b_then_a, v.B))):
        add_grid(scene, 6, -0.16)
        scene.add(v.shape, Material(f"{GREY}40"), name="at the start")
        scene.add(v.shape, Material("#3c78d860"), step, "after one step")
        yield from add_axes(scene, (2.3, 1.7, 2.3), picture)


_STEPS = ("turn", "tilt", "move", "stretch")

ORDER = Lesson(
    name="order",
    title="Why the order matters",
    text="""
    Give each point a fourth coordinate, called *w* and set to 1. Then moving, turning and stretching all become one
    thing: multiplying by a *matrix*, a table of four rows and columns. Python writes that with `@` too. A chain of
    steps multiplies out into a single matrix, so a shape's million corners, its *vertices*, pay for the chain once.

    But turns and stretches act about the origin, wherever the shape has got to. Turn and then move, and it spins
    on the spot. Move and then turn, and it swings round like a stone on a string. The matrix next to the point
    acts first, so `B @ A` reads from right to left. Grey is the start, and blue is after one step.
    """,
    exercise="Pair turn with stretch: one order shears the shape. Then find an angle at which both orders agree.",
    controls=[
        Choice("first", "Step A", "turn", _STEPS),
        Choice("second", "Step B", "move", _STEPS),
        Slider("angle", "Turn or tilt by", 70, -180, 180, unit="°"),
        Slider("amount", "Move or stretch by", 2.0, 0.5, 2.2, 0.05),
        Orbit((25, 32)),
    ],
    listing="""
    steps = {
        "turn": cg.rotation_y(angle),
        "tilt": cg.rotation_z(angle),
        "move": cg.translation(amount, 0, 0),
        "stretch": cg.scaling(amount, 1, 1),
    }
    A, B = steps[first], steps[second]

    back = Solid.box((0.3, 1, 0.6)).translated(-0.45, 0.35, 0)
    shape = Solid.box((1.2, 0.3, 0.6)) | back
    a_then_b, b_then_a = cg.Scene(), cg.Scene()
    a_then_b.add(shape, cg.Material("#f08a3c"), B @ A)
    b_then_a.add(shape, cg.Material("#f08a3c"), A @ B)

    points = np.vstack([a_then_b.points(), b_then_a.points()])
    reach = max(np.linalg.norm(points, axis=1).max(), 2.6)  # to keep in view
    camera = cg.Camera.orbit((0, 0, 0), 4 * reach, *view, fov_y=30)
    """,
    pictures=[Picture("A, then B", "a_then_b, camera"), Picture("B, then A", "b_then_a, camera")],
    size=IN_A_PAIR,
    numbers=_matrices,
    guides=_earlier_steps,
)


def _chain(v: Variables) -> Iterator[Table]:
    rows = []
    for name, length in zip(v.angles, v.lengths, strict=True):
        start, end = transform_points(v.scene[name].world_from_model, [(0, 0, 0), (0, length, 0)])
        rows.append((name, vector(start, 2), vector(end, 2)))
    yield Table("Each part, in the world", ("part", "from its joint", "to its end"), rows)
    pose = v.scene["hand"].world_from_model
    note = "The first three columns are the hand's own axes, and the last is its place."
    yield Table("The whole chain", (), [("world from hand", matrix(pose, 2))], note)


def _joints(v: Variables) -> Iterator[Label]:
    add_grid(v.scene, 6, -0.2)
    for joint, link in zip(("shoulder", "elbow", "wrist"), v.angles, strict=True):
        yield Label(joint, (v.scene[link].world_from_model @ translation(-0.8, 0.2, 0))[:3, 3])


ARM = Lesson(
    name="arm",
    title="A jointed arm",
    text="""
    Nobody works out where a hand is in the world. You say where it is on the forearm, where the forearm is on the
    upper arm, and so on down to the floor. Each part has a small matrix that places it on its *parent*, and its
    place in the world is the product of all those from the root.

    That tree is a *scene graph*, and each part is a *node* of it. Change one joint and everything beyond it follows,
    with no further work. Robots, skeletons and solar systems are all built this way.
    """,
    exercise="Bend the wrist, and then the shoulder. Which rows of the table does each one change?",
    controls=[
        Slider("pan", "Base", 0, -180, 180, unit="°"),
        Slider("shoulder", "Shoulder", 20, -70, 70, unit="°"),
        Slider("elbow", "Elbow", -85, -130, 130, unit="°"),
        Slider("wrist", "Wrist", -40, -100, 100, unit="°"),
        Orbit((20, 18)),
    ],
    listing="""
    scene = cg.Scene()
    orange, steel = cg.Material("#f08a3c"), cg.Material("#59616d")
    base = modeling.cone(0.6, 0.4, top_radius=0.4)
    parent = scene.add(base, steel, cg.rotation_y(pan), "base")

    angles = {"upper arm": shoulder, "forearm": elbow, "hand": wrist}
    lengths = (1.4, 1.1, 0.45)
    reach = 0.3  # along the parent, to the next joint
    for (name, angle), length in zip(angles.items(), lengths):
        joint = cg.translation(0, reach, 0) @ cg.rotation_z(angle)
        hinge = modeling.cylinder(0.19, 0.4, axis="z")
        parent = scene.add(hinge, steel, joint, name, parent)
        bar = modeling.box((0.2, length, 0.26))
        scene.add(bar, orange, cg.translation(0, length / 2, 0), parent=parent)
        reach = length

    middle = (0, 1.1, 0)
    radius = max(np.linalg.norm(scene.points() - middle, axis=1).max(), 2.2)
    camera = cg.Camera.orbit(middle, 4.1 * radius, *view, fov_y=30)
    """,
    pictures=[Picture("", "scene, camera")],
    size=ALONE,
    numbers=_chain,
    guides=_joints,
)
