"""See two parts on a table through a calibrated camera: colour, depth in metres, and an id for each pixel."""

from pathlib import Path

import numpy as np

import softcg as cg

knot = cg.load(Path(__file__).with_name("knot.obj"))["knot"]
scene = cg.Scene(up="z")
table = cg.Mesh([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)], [(0, 1, 2), (0, 2, 3)])
scene.add(table, name="table")
for name, x in [("left", -0.1), ("right", 0.1)]:
    world_from_model = cg.translation(x, 0, 0.03) @ cg.rotation_y(-22) @ cg.scaling(0.02)
    scene.add(knot.mesh, knot.material, world_from_model, name)

# As OpenCV's calibration gives them. The camera is 0.5 m above the table, and looks straight down.
K = [[615, 0, 319.5], [0, 615, 239.5], [0, 0, 1]]
opencv_from_world = [[1, 0, 0, 0], [0, -1, 0, 0], [0, 0, -1, 0.5]]
camera = cg.Camera.from_opencv(K, opencv_from_world, size=(640, 480))

frame = cg.render(scene, camera, outputs=("color", "depth", "instance"))
frame.save("robot_color.png")
frame.save("robot_depth.npy", "depth")
frame.save("robot_ids.png", "instance")

for node in scene:
    v, u = np.nonzero(frame.instance == node.id)
    points = camera.unproject(np.column_stack([u, v, frame.depth[v, u]]))
    print(f"{node.name}: {len(points)} pixels, top at z = {points[:, 2].max():.3f} m")
