"""One scene by the z-buffer, by rays, and by paths. Draws ray_tracing.webp: `python ray_tracing.py [WIDTH]`."""

import sys

import numpy as np
from PIL import Image

import softcg as cg
from softcg import modeling

width = int(sys.argv[1]) if len(sys.argv) > 1 else 360

scene, ball = cg.Scene(), modeling.sphere(segments=96)
squares = cg.Texture(np.indices((12, 12)).sum(axis=0) % 2 * 0.35 + 0.55, magnify="nearest")
scene.add(modeling.plane(8), cg.Material(texture=squares, roughness=0.7))
scene.add(ball, cg.Material("#ffd98a", metallic=1, roughness=0.05), cg.translation(-0.75, 0.5, -0.3))
scene.add(ball, cg.Material("#f4fffa", roughness=0, transmission=1), cg.translation(0.15, 0.5, 0.75))
scene.add(modeling.box(0.9), cg.Material("#e03020"), cg.translation(0.75, 0.45, -0.45) @ cg.rotation_y(25))
camera = cg.Camera.look_at((0.6, 2.6, 4.2), (0, 0.3, 0), fov_y=30, size=(width, width * 3 // 4))

frames = [
    cg.render(scene, camera, background="white"),
    cg.render(scene, camera, background="white", method="raytrace", shadows=True, ambient_occlusion=0.6),
    cg.render(scene, camera, background="white", method="raytrace", bounces=4, samples=256, aperture=0.12),
]
Image.fromarray(np.hstack([frame.color[..., :3] for frame in frames])).save("ray_tracing.webp", quality=88)
