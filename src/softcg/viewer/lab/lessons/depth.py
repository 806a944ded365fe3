"""The precision of a fixed-point depth buffer, which `softcg.gl` has and `render` has not."""

from collections.abc import Iterator

import numpy as np

from softcg.explain.report import Table
from softcg.geometry.portable import transform_points
from softcg.viewer.lab.controls import Slider
from softcg.viewer.lab.lesson import IN_A_PAIR, Lesson, Picture, Variables


def _steps(v: Variables) -> Iterator[Table]:
    def stored(depth: float) -> float:
        return float(transform_points(v.projection, (0, 0, -depth))[2] + 1) / 2

    # The stored depth is far (1 - near / z) / (far - near), whose slope gives the size of one step.
    per_unit = v.far * v.near / (v.far - v.near) / 10**2
    posters = [np.sum(image[..., 0] > 200) for image in (v.draw(16), v.draw(24), v.draw(24, wall=False))]
    rows = [
        ("values", *(f"{2**bits:,}" for bits in (16, 24))),
        ("stored for the wall", *(f"{round(stored(10) * (2**bits - 1)):,}" for bits in (16, 24))),
        ("size of one step", *(f"{1 / per_unit / (2**bits - 1):.2g}" for bits in (16, 24))),
        ("steps in the gap", *(f"{v.gap * per_unit * (2**bits - 1):,.2f}" for bits in (16, 24))),
        ("poster's pixels lost", *(f"{1 - shown / posters[-1]:.0%}" for shown in posters[:2])),
    ]
    note = f"Half of all the values go to depths from {v.near:g} to {2 * v.near * v.far / (v.near + v.far):.3g}."
    yield Table("At the wall, 10 units away", ("", "16 bits", "24 bits"), rows, note)


PRECISION = Lesson(
    name="precision",
    title="Depth precision and z-fighting",
    text="""
    A classic z-buffer keeps a whole number for each pixel, and the division by w spreads those numbers unevenly:
    half of them are spent between the near plane and twice its distance. Far out, one step can be wider than the
    gap between two surfaces. Then rounding decides which shows, in stripes that crawl as the camera moves. That is
    *z-fighting*.

    This orange poster hangs just in front of a blue wall, and both are drawn by `softcg.gl`, whose depth is fixed
    point. `cg.render` keeps the reciprocal of depth as a float instead. That has the same relative precision at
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
            GL.glDepthRange(0, (2**bits - 1) / (2**24 - 1))  # use only so many
            GL.glLoadMatrixd((projection @ pose).T)
            if wall:
                GL.glColor3f(0.24, 0.47, 0.85)
                GL.glRectf(-2.8, -1.9, 2.8, 1.9)
            GL.glTranslatef(0, 0, gap)
            GL.glColor3f(0.94, 0.54, 0.24)
            GL.glRectf(-2, -1.3, 2, 1.3)
            return context.image()
    """,
    pictures=[Picture(f"{bits} bits", f"draw({bits})", is_rendered=False) for bits in (16, 24)],
    size=IN_A_PAIR,
    numbers=_steps,
)
