"""The view volume, the two projections, and one vertex's way to the window."""

from collections.abc import Iterator

import numpy as np

from softcg.explain.point import explain_point
from softcg.explain.report import Table, matrix, number
from softcg.geometry.mesh import Mesh
from softcg.geometry.portable import transform_points
from softcg.geometry.transforms import translation
from softcg.scene.camera import Camera
from softcg.scene.material import Material
from softcg.scene.scene import Scene
from softcg.viewer.lab.guides import GREY, RED, add_axes, add_dot, add_grid, add_path
from softcg.viewer.lab.lesson import (
    ALONE,
    IN_A_PAIR,
    Choice,
    Handles,
    Label,
    Lesson,
    Orbit,
    Picture,
    Slider,
    Variables,
)

_PLAN_HEIGHT = 14
_PLAN = np.array([IN_A_PAIR[0] / IN_A_PAIR[1], 1]) * _PLAN_HEIGHT / 2  # from its middle to its sides


def _fates(v: Variables) -> Iterator[Table]:
    rows = []
    for node in v.scene:
        points = transform_points(node.transform, node.mesh.drawn_vertices)
        x, y, depth = v.camera.project(points, v.size).T
        right, bottom = np.subtract(v.size, 0.5)
        outcodes = np.column_stack(
            [depth <= 0, depth < v.near, depth > v.far, x < -0.5, x > right, y < -0.5, y > bottom]
        )
        inside = ~outcodes.any(axis=1)
        few = points[~inside][np.unique(outcodes[~inside], axis=0, return_index=True)[1]]
        where = ", or ".join(sorted({explain_point(v.scene, each, v.camera, v.size).verdict for each in few}))
        rows.append((node.name, f"{depth.min():.2f} to {depth.max():.2f}", f"{inside.mean():.0%}", where))
    yield Table("In the view volume", ("shape", "depth", "vertices inside", "the rest"), rows)
    note = "The last row makes w, by which x, y and z are then divided: the depth under perspective, and 1 in parallel."
    yield Table("The projection", (), [("its matrix", matrix(v.camera.projection(v.size), 2))], note)


def _top_view(v: Variables) -> Iterator[Label]:
    """The corners of the view volume are those of the picture, taken back to the near and far depths."""
    v.plan, over = Scene(), np.array([0, 2, 0])
    v.plan.add(v.scene)
    v.above = Camera.look_at((0, 30, 0), (0, 0, 0), up=(0, 0, -1), ortho_height=_PLAN_HEIGHT)
    add_grid(v.plan, 20, -2)
    sides = [(x, v.size[1] / 2 - 0.5) for x in (-0.5, v.size[0] - 0.5)]
    eye, near, far = (v.camera.unproject([(*side, depth) for side in sides], v.size) for depth in (0, v.near, v.far))
    wedge = Mesh(np.vstack([near, far]) - over, [(0, 1, 3), (0, 3, 2)])
    v.plan.add(wedge, Material("#3c78d830", unlit=True), name="volume")
    for side in (0, 1):
        add_path(v.plan, over + np.array([near[side], far[side]]), "#3c78d8", name="side")
        add_path(v.plan, [eye[side], near[side]], f"{GREY}aa")
    right, _, back = v.camera.world_from_camera[:3, :3].T
    for name, ends, ahead in (("near", near, 0.0), ("far", far, 0.6)):
        add_path(v.plan, ends + over, RED, 3.5, f"{name} plane")
        places = np.linspace(ends[0] - 0.8 * right, ends[1], 41) - ahead * back
        shown = places[(np.abs(places[:, ::2]) < _PLAN - 0.5).all(axis=1)]  # a wide plane runs off the plan
        if len(shown):
            yield Label(name, shown[0], 1)
    if not v.camera.orthographic:
        turns = np.radians(np.linspace(-v.fov, v.fov, 25) / 2)
        arc = 1.2 * np.column_stack([np.sin(turns), 0 * turns, -np.cos(turns)])
        add_path(v.plan, transform_points(v.pose, arc) + over, GREY, name="field of view")
        yield Label(f"{v.fov}°", v.camera.position - 1.8 * back, 1)


VOLUME = Lesson(
    name="volume",
    title="The view volume",
    text="""
    A camera sees a pyramid with the eye at its tip, and the *field of view* says how wide that opens. A point's
    *depth* is how far ahead of the eye it is. The *near plane* cuts off the tip, where the arithmetic would divide by
    a depth of zero, and the *far plane* closes the base. What is left is the *view volume*, or frustum.

    Triangles outside it are dropped, and those that cross its sides are *clipped*: cut along the plane, so that you
    can look into the shape. A *projection* then flattens the volume into the picture. In a *parallel* one, the lines
    of sight do not spread, and the volume is a box.
    """,
    exercise="Push the near plane into the ball, and pull the far plane through the cone. Drag the eye, and turn it.",
    controls=[
        Choice("projection", "Projection", "perspective", ("perspective", "parallel")),
        Slider("fov", "Field of view, across", 42, 10, 90, unit="°"),
        Slider("turn", "Turn", 0, -180, 180, unit="°"),
        Slider("near", "Near", 2.5, 0.5, 7, 0.05),
        Slider("far", "Far", 12.5, 7.5, 14, 0.05),
        Handles(
            "eye",
            ("eye",),
            ((-7, 0),),
            shown=((-_PLAN[0], _PLAN[0]), (-_PLAN[1], _PLAN[1])),
            allowed=((-9, 9), (-6, 6)),
            step=0.25,
            picture=1,
        ),
    ],
    listing="""
    scene = cg.Scene()
    for name, shape, color, place in [
        ("ball", modeling.sphere(0.7), "#f08a3c", (-2, -0.4, -0.9)),
        ("box", modeling.box(1.4), "#3c78d8", (0.5, -1, 1.5)),
        ("cone", modeling.cone(0.9, 2), "#35a372", (3.5, 0, -0.1)),
    ]:
        scene.add(shape, cg.Material(color), cg.translation(place), name)

    [(x, y)] = eye  # as seen from above
    pose = cg.translation(x, 0, -y) @ cg.rotation_y(-90 - turn)
    # A camera takes its angle from top to bottom, and not across.
    slope = np.tan(np.radians(fov / 2)) * size[1] / size[0]
    lens = {"fov_y": 2 * np.degrees(np.arctan(slope))}
    if projection == "parallel":  # as large as the pyramid is, 7 units out
        lens = {"ortho_height": 2 * 7 * slope}
    camera = cg.Camera.from_pose(pose, near=near, far=far, **lens)
    """,
    pictures=[Picture("What the camera sees", "scene, camera"), Picture("From above", "plan, above", is_guide=True)],
    size=IN_A_PAIR,
    numbers=_fates,
    guides=_top_view,
)


def _heights(v: Variables) -> Iterator[Table]:
    def height(camera: Camera, z: float) -> str:
        top, bottom = camera.project([(0.85, 0.6, z), (0.85, -0.6, z)], v.size)
        return number(float(np.linalg.norm(top[:2] - bottom[:2])), 1)

    posts = {"front": 1.5, "middle": 0, "back": -1.5}
    rows = [(name, height(v.perspective, z), height(v.parallel, z)) for name, z in posts.items()]
    note = f"The field of view is {v.fov:.1f}°."
    yield Table("Heights of three equal posts, in pixels", ("post", "perspective", "parallel"), rows, note)


PROJECTIONS = Lesson(
    name="projections",
    title="Perspective and parallel",
    text="""
    *Perspective* divides by depth. What is twice as far is half as large, and lines that run side by side meet at a
    vanishing point. A *parallel* projection just drops the depth. Equal lengths stay equal wherever they are, which
    looks odd to the eye and is what an engineer wants to measure from.

    One is the limit of the other. Here the lens zooms in as the eye backs away, so the middle of the scene keeps
    its size. It is the distance that sets the perspective; the lens only crops.
    """,
    exercise="Back away to 200 units, and try to tell the two pictures apart.",
    controls=[
        Slider("distance", "Distance of the eye", 4.5, 4, 200, 0.01, is_logarithmic=True),
        Orbit((18, 16)),
    ],
    listing="""
    scene, post = cg.Scene(), modeling.box((0.24, 1.2, 0.24))
    floor = modeling.box((2.1, 0.1, 3.4))
    scene.add(floor, transform=cg.translation(0, -0.65, 0), name="floor")
    for x in (-0.85, 0.85):
        for z in (-1.5, -0.75, 0, 0.75, 1.5):
            scene.add(post, cg.Material("#f08a3c"), cg.translation(x, 0, z))

    height, target = 4.85, (0, -0.2, 0)
    fov = 2 * np.degrees(np.arctan(height / 2 / distance))
    perspective = cg.Camera.orbit(target, distance, *view, fov_y=fov)
    parallel = cg.Camera.orbit(target, distance, *view, ortho_height=height)
    """,
    pictures=[Picture("Perspective", "scene, perspective"), Picture("Parallel", "scene, parallel")],
    size=IN_A_PAIR,
    numbers=_heights,
)


def _journey(v: Variables) -> Iterator[Table]:
    [steps] = v.journey.report().tables
    yield steps._replace(note=f"The vertex is {v.journey.verdict}. {steps.note}")


def _marked_vertex(v: Variables) -> Iterator[Label]:
    add_grid(v.scene, 8)
    is_opengl = v.convention == "opengl"
    yield from add_axes(v.scene, (1.3, 1.3, 1.3 if is_opengl else -1.3))
    corner = (46, v.size[1] - 16 if is_opengl else 16, 5)
    yield Label("(0, 0)", v.camera.unproject(corner, v.size))
    point = v.box.world_from_model @ (*v.vertex, 1)
    add_dot(v.scene, point[:3], 0.06)
    x, y, _, _ = v.journey["window"]
    yield Label(f"({x:.0f}, {y:.0f})", (translation(0, 0.25, 0) @ point)[:3])
    yield Label("origin", (0, -0.22, 0))


VERTEX = Lesson(
    name="vertex",
    title="One vertex, from model to window",
    text="""
    The red corner is given in the box's own *model* coordinates. One matrix puts it in the *world*, and a second
    moves the world so that the *eye* is at the origin. The projection then gives *clip* coordinates, in which the
    fourth number, w, has become the depth. The view volume is wherever x, y and z lie within w. Dividing by w is the
    perspective, and leaves *normalised* coordinates. The last matrix stretches those over the *window*.

    OpenGL and Direct3D draw the same picture from different numbers. They disagree on which way z points, on which
    side of the matrix a point goes, on the range of depth and on which way up the window is.
    """,
    exercise="""
    Orbit the camera: the first two rows stay as they are. Switch to Direct3D, and find the differences.

    Move the box to the right and come close, until the corner leaves the picture. Which number has passed w?
    """,
    controls=[
        Choice("convention", "Conventions", "opengl", ("opengl", "direct3d")),
        Slider("spin", "Spin the box", 20, -180, 180, unit="°"),
        Slider("shift", "Move it along x", 1.3, -2, 2.5, 0.1),
        Slider("distance", "Distance of the eye", 8.0, 4, 14, 0.1),
        Orbit((25, 22)),
    ],
    listing="""
    scene = cg.Scene()
    pose = cg.translation(shift, 0.5, -1) @ cg.rotation_y(spin)
    box = scene.add(modeling.box(), cg.Material("tan"), pose)
    camera = cg.Camera.orbit(
        (0.5, 0.4, 0), distance, *view, fov_y=30, near=1, far=20
    )

    vertex = (0.5, 0.5, 0.5)  # as OpenGL has it
    journey = cg.explain_point(
        scene, vertex, camera, size,
        node=box, convention=convention,
    )
    """,
    pictures=[Picture("", "scene, camera")],
    size=ALONE,
    numbers=_journey,
    guides=_marked_vertex,
)
