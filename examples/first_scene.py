"""Build a scene from a mesh of your own and a model file, and draw it to first_scene.png."""

from pathlib import Path

import softcg as cg

scene = cg.Scene()
scene.add(cg.load(Path(__file__).with_name("knot.obj")), transform=cg.translation(0, 2.6, 0))

floor = cg.Mesh(vertices=[(-7, 0, -5), (-7, 0, 5), (7, 0, 5), (7, 0, -5)], faces=[(0, 1, 2), (0, 2, 3)])
scene.add(floor, material=cg.Material(color="#c9ced6"))

# Nodes can share a mesh, each with its own material and pose.
pyramid = cg.Mesh(
    vertices=[(-1, 0, -1), (-1, 0, 1), (1, 0, 1), (1, 0, -1), (0, 2, 0)],
    faces=[(0, 1, 4), (1, 2, 4), (2, 3, 4), (3, 0, 4)],
)
for x, color in [(-5, "tomato"), (5, "steelblue")]:
    scene.add(pyramid, material=cg.Material(color=color), transform=cg.translation(x, 0, 2) @ cg.rotation_y(20))

camera = cg.Camera.look_at(eye=(4, 9, 21), target=(0, 1.5, 0), fov_y=36)
frame = cg.render(scene, camera, size=(800, 600), background="white")
print("wrote", frame.save("first_scene.png"))
