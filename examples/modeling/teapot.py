"""Draws Martin Newell's teapot as a surface, as a wireframe and as triangles, into teapot.webp."""

from _strip import save_strip

import softcg as cg
from softcg import modeling

SIZE = (360, 240)

teapot = modeling.teapot()
camera = cg.Camera.fit(teapot.to_mesh(0.05).vertices, SIZE, azimuth=15)


def drawn(shape, color, **options):
    scene = cg.Scene()
    scene.add(shape, cg.Material(color=color, line_width=1))
    return cg.render(scene, camera, size=SIZE, samples=8, **options)


frames = {
    "teapot()": drawn(teapot, "#d9a066"),
    "wireframe()": drawn(teapot.wireframe(), "#1c2f4a"),
    "to_mesh(tolerance=0.05)": drawn(teapot.to_mesh(0.05), "#d9a066", wireframe="over"),
}
save_strip("teapot.webp", frames)
