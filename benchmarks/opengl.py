"""Times the same frames of gears through softcg.gl and through PyOpenGL on llvmpipe, and compares the pictures."""

import argparse
import math
import statistics
import sys
import time

import mesa
import numpy as np

from softcg.gl import GL as SOFTCG
from softcg.gl import Context

WARM_UP_FRAMES = 5
AGREEING_SHARE, LEVELS = 0.98, 8  # of the pixels that either side drew
# The hole's radius, the radius, the width, the teeth, the colour, the centre, and the turn at each frame.
GEARS = [
    (1.0, 4.0, 1.0, 20, (0.8, 0.1, 0.0, 1.0), (-3.0, -2.0), lambda angle: angle),
    (0.5, 2.0, 2.0, 10, (0.0, 0.8, 0.2, 1.0), (3.1, -2.0), lambda angle: -2 * angle - 9),
    (1.3, 2.0, 0.5, 10, (0.2, 0.2, 1.0, 1.0), (-3.1, 4.2), lambda angle: -2 * angle - 25),
]


def gear_outline(radius: float, teeth: int) -> list[tuple[float, float, float]]:
    """Four corners for each tooth, each with its angle."""
    angles = [math.tau * step / (4 * teeth) for step in range(4 * teeth + 1)]
    radii = [radius + (0.35 if step % 4 in (1, 2) else -0.35) for step in range(4 * teeth + 1)]
    return [(r * math.cos(angle), r * math.sin(angle), angle) for r, angle in zip(radii, angles, strict=True)]


def draw_gear(GL, hole: float, radius: float, width: float, teeth: int, color: tuple[float, ...]) -> None:
    outline, half = gear_outline(radius, teeth), width / 2
    GL.glMaterialfv(GL.GL_FRONT, GL.GL_AMBIENT_AND_DIFFUSE, color)
    GL.glShadeModel(GL.GL_FLAT)
    for side in (1, -1):
        GL.glNormal3f(0, 0, side)
        GL.glBegin(GL.GL_QUAD_STRIP)
        for x, y, angle in outline[::side]:
            GL.glVertex3f(hole * math.cos(angle), hole * math.sin(angle), side * half)
            GL.glVertex3f(x, y, side * half)
        GL.glEnd()
    GL.glBegin(GL.GL_QUAD_STRIP)
    for (x, y, _), (last_x, last_y, _) in zip(outline, [outline[-2], *outline], strict=False):
        GL.glNormal3f(y - last_y, last_x - x, 0)
        GL.glVertex3f(x, y, half)
        GL.glVertex3f(x, y, -half)
    GL.glEnd()
    GL.glShadeModel(GL.GL_SMOOTH)
    GL.glBegin(GL.GL_QUAD_STRIP)
    for _, _, angle in outline[::4]:
        GL.glNormal3f(-math.cos(angle), -math.sin(angle), 0)
        GL.glVertex3f(hole * math.cos(angle), hole * math.sin(angle), -half)
        GL.glVertex3f(hole * math.cos(angle), hole * math.sin(angle), half)
    GL.glEnd()


def set_up(GL, size: tuple[int, int]) -> None:
    GL.glMatrixMode(GL.GL_PROJECTION)
    GL.glFrustum(-size[0] / size[1], size[0] / size[1], -1, 1, 5, 60)
    GL.glMatrixMode(GL.GL_MODELVIEW)
    GL.glTranslatef(0, 0, -40)
    GL.glLightfv(GL.GL_LIGHT0, GL.GL_POSITION, (5, 5, 10, 0))
    for capability in (GL.GL_CULL_FACE, GL.GL_LIGHTING, GL.GL_LIGHT0, GL.GL_DEPTH_TEST, GL.GL_NORMALIZE):
        GL.glEnable(capability)
    GL.glRotatef(20, 1, 0, 0)
    GL.glRotatef(30, 0, 1, 0)
    for name, gear in enumerate(GEARS, 1):
        GL.glNewList(name, GL.GL_COMPILE)
        draw_gear(GL, *gear[:5])
        GL.glEndList()


def draw_frame(GL, frame: int, from_lists: bool) -> None:
    GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
    for name, (*gear, centre, turn) in enumerate(GEARS, 1):
        GL.glPushMatrix()
        GL.glTranslatef(*centre, 0)
        GL.glRotatef(turn(2.0 * frame), 0, 0, 1)
        if from_lists:
            GL.glCallList(name)
        else:
            draw_gear(GL, *gear)
        GL.glPopMatrix()
    GL.glFinish()


def compare(size: tuple[int, int], from_lists: bool, frames: int) -> tuple[float, float, float]:
    """The median milliseconds of llvmpipe and of softcg, and the agreement of their last pictures."""
    times = {mesa.GL: [], SOFTCG: []}
    with mesa.mesa_context(size), Context(size):
        for GL in times:
            set_up(GL, size)
        for frame in range(WARM_UP_FRAMES + frames):
            for GL, taken in times.items():
                start = time.perf_counter()
                draw_frame(GL, frame, from_lists)
                taken.append((time.perf_counter() - start) * 1000)
        pictures = [GL.glReadPixels(0, 0, *size, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE) for GL in times]
    theirs, ours = (np.frombuffer(picture, np.uint8).reshape(-1, 4).astype(int) for picture in pictures)
    drawn = (theirs[:, 3] > 0) | (ours[:, 3] > 0)
    share = float(np.mean(np.abs(theirs - ours)[drawn].max(axis=1) <= LEVELS))
    return *(statistics.median(taken[WARM_UP_FRAMES:]) for taken in times.values()), share


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=200)
    frames = parser.parse_args().frames

    with mesa.mesa_context((1, 1)):
        print(*(mesa.GL.glGetString(name).decode() for name in (mesa.GL.GL_RENDERER, mesa.GL.GL_VERSION)), sep=", ")
    print("\n| Frame | llvmpipe, ms | softcg, ms | Ratio | Pixels that agree |\n| --- | --- | --- | --- | --- |")
    shares = []
    for name, from_lists in (("Immediate mode", False), ("Display lists", True)):
        for size in ((300, 300), (1280, 720)):
            theirs, ours, share = compare(size, from_lists, frames)
            shares.append(share)
            print(f"| {name}, {size[0]}x{size[1]} | {theirs:.2f} | {ours:.2f} | {theirs / ours:.1f}x | {share:.2%} |")
    if min(shares) < AGREEING_SHARE:
        sys.exit("The pictures differ, so the times are not comparable.")


if __name__ == "__main__":
    main()
