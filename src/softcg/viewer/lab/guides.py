"""Arrows, lines and dots that help to read a lesson's picture."""

import numpy as np
from numpy.typing import ArrayLike

from softcg.explain.report import hex_color
from softcg.geometry.mesh import Mesh
from softcg.geometry.primitives import cone, cylinder, sphere
from softcg.geometry.transforms import translation
from softcg.modeling.guides import AXIS_COLORS, grid
from softcg.scene.material import Material
from softcg.scene.scene import Scene
from softcg.viewer.lab.lesson import Label

GREY, RED = "#8b94a3", "#e5484d"


def add_grid(scene: Scene, size: int, height: float = 0.0, center: tuple[float, float] = (0, 0)) -> None:
    """Of unit squares."""
    lines = grid(size, size)
    place = translation(center[0], height, center[1])
    scene.add(Mesh(lines.vertices, lines=lines.lines), Material(f"{GREY}55", line_width=1.2), place, "grid")


def add_path(scene: Scene, points: ArrayLike, color: str = GREY, width: float = 2.0, name: str = "guide") -> None:
    corners = np.asarray(points, float)
    steps = [(index, index + 1) for index in range(len(corners) - 1)]
    scene.add(Mesh(corners, lines=steps), Material(color, line_width=width), name=name)


def add_dot(scene: Scene, point: ArrayLike, radius: float, color: str = RED, name: str = "marker") -> None:
    scene.add(sphere(radius, 24), Material(color, unlit=True), translation(point), name)


def add_arrow(scene: Scene, tip: ArrayLike, color: str, name: str, radius: float = 0.03) -> None:
    """From the origin. A vector of no length gets none."""
    vector = np.asarray(tip, float)
    length = float(np.linalg.norm(vector))
    if length < 1e-6:
        return
    head, along, paint = min(8 * radius, length / 2), vector / length, Material(color)
    scene.add(cylinder(radius, length - head, 16, axis=along), paint, translation(along * (length - head) / 2), name)
    scene.add(cone(head / 3, head, 24, axis=along), paint, translation(along * (length - head / 2)), name)


def add_axes(scene: Scene, lengths: tuple[float, float, float], picture: int = 0) -> list[Label]:
    """A negative length turns that axis round."""
    labels = []
    for (name, color), tip in zip(AXIS_COLORS.items(), np.diag(lengths), strict=True):
        add_arrow(scene, tip, hex_color([round(255 * each) for each in color]), f"{name} axis", 0.02)
        labels.append(Label(name, tip + 0.2 * np.sign(tip), picture))
    return labels
