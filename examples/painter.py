"""The painter's two failures beside the z-buffer: triangles in a cycle, and two that pierce. Draws painter.png."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

import softcg as cg

COLORS = ["#e4572e", "#2e86ab", "#f3b61f"]
SIDE = 220


def scene_of(triangles):
    scene = cg.Scene()
    for corners, color in zip(triangles, COLORS, strict=False):
        scene.add(cg.Mesh(corners, [(0, 1, 2)]), cg.Material(color))
    return scene


# Each blade's tip lies over the next one's base.
blade = [(-1.1, -0.75, -0.2), (1.5, -0.5, 0.2), (-1.1, -0.1, -0.2)]
scenes = {
    "cycle": scene_of([cg.transform_points(cg.rotation_z(120 * turn), blade) for turn in range(3)]),
    "piercing": scene_of(
        [[(-1.1, -0.9, 0), (1.1, -0.9, 0), (0, 1.2, 0)], [(-1.3, 0.4, -0.6), (1.4, 0.1, 0.9), (-1.3, -0.5, -0.6)]]
    ),
}
camera = cg.Camera.look_at((0, 0.35, 5), (0, 0.35, 0), ortho_height=3.4, size=SIDE)
frames = {
    (name, method): cg.render(
        scene, camera, method=method, shading="unlit", background="white", outputs=("color", "instance")
    )
    for name, scene in scenes.items()
    for method in ("zbuffer", "painter")
}

sheet = Image.fromarray(np.hstack([frame.color for frame in frames.values()]))
for index, label in enumerate(frames):
    ImageDraw.Draw(sheet).text(
        (SIDE * (index + 0.5), 12), ", ".join(label), "#333", ImageFont.load_default(14), anchor="mm"
    )
sheet.save("painter.png")
