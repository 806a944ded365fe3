"""Culling, three ways to find the nearest surface, the precision of depth, and what each stage drops."""

from collections.abc import Iterator

import numpy as np

from softcg.explain.report import Table
from softcg.geometry.portable import transform_points
from softcg.rendering.render import render
from softcg.settings import METHODS as ALL_METHODS
from softcg.settings import SORT_KEYS
from softcg.viewer.lab.lesson import (
    ALONE,
    IN_A_PAIR,
    IN_A_ROW,
    Choice,
    Lesson,
    Orbit,
    Picture,
    Slider,
    Variables,
)


def _kept(v: Variables) -> Iterator[Table]:
    a, b, c = np.moveaxis(v.camera.project(v.vertices[v.faces], v.size), 1, 0)
    by_winding = np.cross(b - a, c - a)[:, 2] < 0  # y runs down the picture, which reverses the sign
    counts = {
        "in the mesh": len(v.faces),
        "wound the wrong way": v.is_wrong.sum(),
        "kept by winding": by_winding.sum(),
        "kept by normal": v.looks_at_eye.sum(),
        "on which the tests differ": (by_winding != v.looks_at_eye).sum(),
    }
    yield Table("Triangles", (), [(name, f"{count}") for name, count in counts.items()])


CULLING = Lesson(
    name="culling",
    title="Culling by winding and by normal",
    text="""
    The far side of a closed shape is always behind its near side, so about half its triangles can be thrown away
    unseen. That is *back-face culling*, and there are two tests for it. By *normal*: keep a face if its normal has
    a positive dot product with the way to the eye. By *winding*: list every face's corners counter-clockwise from
    outside, and keep those that still run that way on the screen.

    They agree on a well-made mesh. Hardware uses the winding, which needs no normals and costs one sign; but it
    takes the order of the corners on trust.
    """,
    exercise="Take the torus: is culling alone enough? Then put the edges over the faces, and wind some wrongly.",
    controls=[
        Choice("shape", "Shape", "sphere", ("sphere", "torus")),
        Choice("wires", "Edges, alone or over the faces", "only", ("only", "over")),
        Slider("wrong", "Wound wrongly", 0, 0, 100, unit="%"),
        Orbit((20, 28)),
    ],
    listing="""
    make = modeling.sphere if shape == "sphere" else modeling.torus
    mesh = make(segments=12)
    vertices, faces = mesh.vertices, mesh.faces.copy()
    camera = cg.Camera.orbit((0, 0, 0), 2.2, *view, fov_y=30)

    a, b, c = vertices[faces.T]
    normals = np.cross(b - a, c - a)
    looks_at_eye = np.sum(normals * (camera.position - a), axis=1) > 0

    is_wrong = np.random.default_rng(0).random(len(faces)) < wrong / 100
    faces[is_wrong] = faces[is_wrong, ::-1]

    whole = cg.Mesh(vertices, faces)
    facing = cg.Mesh(vertices, faces[looks_at_eye])
    style = {"wireframe": wires, "wire_color": "#3c78d8", "wire_width": 1.5}
    """,
    pictures=[
        Picture("No culling", "whole, camera, **style"),
        Picture("By winding", 'whole, camera, cull="back", **style'),
        Picture("By normal", "facing, camera, **style"),
    ],
    size=IN_A_ROW,
    numbers=_kept,
)


def _disagreements(v: Variables) -> Iterator[Table]:
    sorting = {"painter": {"sort_by": v.sort_by}}
    seen = {
        method: render(v.scene, v.camera, v.size, outputs="instance", method=method, **sorting.get(method, {})).instance
        for method in ALL_METHODS
    }
    rows = [(name, f"{np.count_nonzero(ids):,}", f"{np.sum(ids != seen['raytrace']):,}") for name, ids in seen.items()]
    note = "The rasteriser rounds corners to 1/256 of a pixel, so a few pixels on edges may differ."
    yield Table("Pixels", ("method", "covered", "unlike the rays"), rows, note)
    depths = [v.camera.project(corners, v.size)[:, 2] for corners in v.triangles]
    keys = [
        (node.name, *(f"{depth:.2f}" for depth in (each.mean(), each.min(), each.max())))
        for node, each in zip(v.scene, depths, strict=True)
    ]
    yield Table("Depths to sort by", ("triangle", *SORT_KEYS), keys, "The greatest is painted first.")


METHODS = Lesson(
    name="methods",
    title="Painter, z-buffer and rays",
    text="""
    The *painter's algorithm* sorts the triangles by depth and paints from back to front. But a triangle has no one
    depth. A large one can be sorted in front of a small one that stands on it. Two can pierce each other, or three
    overlap in a ring, and then no order is right.

    The *z-buffer* decides at each pixel instead. A *rasteriser* finds the pixels that each triangle covers, in any
    order, and each pixel remembers the nearest depth so far. *Ray tracing* turns the loops inside out, and asks which
    triangle a ray through the pixel meets first. Those two give the same answer. Both look at a few points in each
    pixel, its *samples*, and average them to smooth the edges.
    """,
    exercise="Find the sort key that mends “large and small”, and see that none mends the others. Click a wrong pixel.",
    controls=[
        Choice("case", "Triangles", "cycle", ("cycle", "piercing", "large and small")),
        Choice("sort_by", "The painter sorts by", "center", SORT_KEYS),
        Orbit((0, 10)),
    ],
    listing="""
    blade = [(-1.1, -0.75, -0.2), (1.5, -0.5, 0.2), (-1.1, -0.1, -0.2)]
    turns = [cg.rotation_z(angle) for angle in (0, 120, 240)]
    triangles = {
        "cycle": [cg.transform_points(turn, blade) for turn in turns],
        "piercing": [
            [(-1.1, -1, 0), (1.1, -1, 0), (0, 1.3, 0)],
            [(-1.4, 0.5, -0.6), (1.4, 0.1, 0.9), (-1.4, -0.6, -0.6)],
        ],
        "large and small": [
            [(-1.3, -1.1, 1), (1.3, -1.1, 1), (0, 1.4, -2)],
            [(-0.7, 0.1, -0.3), (0.7, 0.1, -0.3), (0, 1, -0.3)],
        ],
    }[case]

    scene = cg.Scene()
    for corners, color in zip(triangles, ("tomato", "steelblue", "gold")):
        paint = cg.Material(color, unlit=True)
        scene.add(cg.Mesh(corners, [(0, 1, 2)]), paint, name=color)
    reach = np.linalg.norm(triangles, axis=2).max()  # to keep in view
    camera = cg.Camera.orbit((0, 0, 0), 4 * reach, *view, fov_y=30)
    """,
    pictures=[
        Picture("Painter", 'scene, camera, method="painter", sort_by=sort_by'),
        Picture("Z-buffer", 'scene, camera, method="zbuffer"'),
        Picture("Ray tracing", 'scene, camera, method="raytrace", samples=4'),
    ],
    size=IN_A_ROW,
    numbers=_disagreements,
)


STAGES = Lesson(
    name="stages",
    title="Where the triangles go",
    text="""
    The pipeline is a row of sieves, with the cheapest first. Clipping drops what is out of view, and culling what
    faces away. The picture is cut into square tiles, and the rest go into *bins*: a list for each tile of the
    triangles that touch it, so that tiles can be drawn side by side. Some triangles then fall between the samples,
    the few points that are looked at in each pixel, and cover none.

    Each triangle that is left makes a *fragment* in each pixel that it touches, and the z-buffer's *depth test* throws
    away those that are hidden. *Shading*, which works out a fragment's colour, is the costly step. So softcg leaves
    it until last, and shades only the fragments that have won.
    """,
    exercise="Turn culling off. The picture is the same, so which stage now does that work? Then go in close.",
    controls=[
        Slider("distance", "Distance of the eye", 12, 3, 100, 0.01, is_logarithmic=True),
        Slider("segments", "Segments", 48, 8, 128),
        Choice("cull", "Cull", "back", ("back", "front", "none")),
        Orbit((30, 28)),
    ],
    listing="""
    scene, colors = cg.Scene(), ("#f08a3c", "#3c78d8", "#35a372")
    ring = modeling.torus(0.45, 0.17, segments, axis="z")
    for x in range(-2, 3):
        for z in range(-2, 3):
            paint = cg.Material(colors[(x + z) % 3])
            scene.add(ring, paint, cg.translation(1.4 * x, 0, z))
    camera = cg.Camera.orbit((0, 0, 0), distance, *view, fov_y=30)

    style = {"shading": "phong", "cull": cull}
    stages = cg.explain_frame(scene, camera, size, **style)
    """,
    pictures=[Picture("", "scene, camera, **style")],
    size=ALONE,
    numbers=lambda v: v.stages.report().tables,
)


# The precision of a fixed-point depth buffer, which `softcg.gl` has and `render` has not.

_FEWEST_STRIPES = 5


def _steps(v: Variables) -> Iterator[Table]:
    def beyond(point: tuple[float, float, float]) -> float:
        """The share of all the values that lies between a point of the wall and the far plane."""
        return float(1 - transform_points(v.projection @ v.pose, point)[2]) / 2

    # The stored depth is far (1 - near / z) / (far - near), whose slope gives the size of one step.
    per_unit = v.far * v.near / (v.far - v.near) / 10**2
    gap = v.gap / v.pose[2, 2]  # along the line of sight
    across = abs(beyond((-2, 0, 0)) - beyond((2, 0, 0)))
    whole = np.sum(v.draw(24, wall=False)[..., 0] > 200)

    def column(bits: int) -> dict[str, str]:
        steps = 2**bits - 1
        in_gap, stripes = gap * per_unit * steps, across * steps
        is_predictable = in_gap >= 1 or stripes >= _FEWEST_STRIPES
        return {
            "values": f"{2**bits:,}",
            "left for all behind the wall": f"{round(beyond((0, 0, 0)) * steps):,}",
            "size of one step": f"{1 / per_unit / steps:.2g}",
            "steps across the poster": f"{stripes:,.1f}",
            "steps in the gap": f"{in_gap:,.2f}",
            "so it should lose": f"{max(1 - in_gap, 0):.0%}" if is_predictable else "any share",
            "poster's pixels lost": f"{1 - np.sum(v.draw(bits)[..., 0] > 200) / whole:.0%}",
        }

    coarse, fine = column(16), column(24)
    note = (
        f"Half of all the values go to depths from {v.near:g} to {2 * v.near * v.far / (v.near + v.far):.3g}. "
        f"Each step across the poster makes one stripe, and with fewer than {_FEWEST_STRIPES} the loss is down to luck."
    )
    rows = [(name, coarse[name], fine[name]) for name in coarse]
    yield Table("At the wall, 10 units away", ("", "16 bits", "24 bits"), rows, note)


PRECISION = Lesson(
    name="precision",
    title="Depth precision and z-fighting",
    text="""
    A classic z-buffer keeps a whole number for each pixel, and the division by w spreads those numbers unevenly:
    half of them are spent between the near plane and twice its distance. Far out, one step can be wider than the
    gap between two surfaces. Then rounding decides which shows, in stripes that crawl as the camera moves. That is
    *z-fighting*.

    This orange poster hangs just in front of a blue wall, and both are drawn by `softcg.gl`, which keeps whole
    numbers. If the gap is a third of a step, the two round to the same number at two pixels in three, and there the
    wall stays. `cg.render` keeps the reciprocal of depth as a float instead. That has the same relative precision at
    any distance, so its near plane costs nothing.
    """,
    exercise="Move far, and little changes. Now move near: eight more bits buy a near plane 256 times closer.",
    controls=[
        Slider("near", "Near", 0.1, 0.0001, 5, 0.02, is_logarithmic=True),
        Slider("far", "Far", 100, 15, 100000, 0.02, is_logarithmic=True),
        Slider("gap", "Gap", 0.005, 0.001, 0.1, 0.02, is_logarithmic=True),
        Slider("turn", "Turn the wall", 3.0, -20, 20, 0.25, unit="°"),
    ],
    listing="""
    projection = cg.perspective(30, size[0] / size[1], near, far)
    pose = cg.translation(0, 0, -10) @ cg.rotation(turn, (0.3, 1, 0))

    def draw(bits, wall=True):
        with gl.Context(size) as context:
            GL.glEnable(GL.GL_DEPTH_TEST)
            # Use only so many values, and count them from the far plane.
            # Corners are floats, which near 1 are as coarse as 24 bits.
            GL.glDepthRange((2**bits - 1) / (2**24 - 1), 0)
            GL.glDepthFunc(GL.GL_GEQUAL)  # the wall's depth may round to 0
            GL.glClearDepth(0)
            GL.glClear(GL.GL_DEPTH_BUFFER_BIT)

            GL.glLoadMatrixd((projection @ pose).T)
            if wall:
                GL.glColor3f(0.24, 0.47, 0.85)
                GL.glRectf(-2.8, -1.9, 2.8, 1.9)
                GL.glDepthFunc(GL.GL_GREATER)
            GL.glTranslatef(0, 0, gap)
            GL.glColor3f(0.94, 0.54, 0.24)
            GL.glRectf(-2, -1.3, 2, 1.3)
            return context.image()
    """,
    pictures=[Picture(f"{bits} bits", f"draw({bits})", is_rendered=False) for bits in (16, 24)],
    size=IN_A_PAIR,
    numbers=_steps,
)
