"""Build a robot arm in code, pose two copies of it, and find each hand in the picture."""

import numpy as np

import softcg as cg
from softcg.geometry.primitives import box, cylinder

orange, steel = cg.Material("#f28c28"), cg.Material("#59616d")
arm = cg.Scene(up="z")
arm.add(cylinder(0.14, 0.06), steel, cg.translation(0, 0, 0.03), "base")
arm.add(cylinder(0.08, 0.12), orange, cg.translation(0, 0, 0.09), "turret", parent="base")
arm.add_joint("pan", "turret", "continuous", axis="z")

# A link turns about its own origin, so the shapes of these two hang below it, as children.
for name, joint, parent, height in [("upper arm", "shoulder", "turret", 0.1), ("forearm", "elbow", "upper arm", 0.4)]:
    link = arm.add(transform=cg.translation(0, 0, height), name=name, parent=parent)
    arm.add(cylinder(0.06, 0.13), steel, cg.rotation_x(90), parent=link)
    arm.add(box((0.07, 0.08, 0.4)), orange, cg.translation(0, 0, 0.2), parent=link)
    arm.add_joint(joint, link, "revolute", axis="y", limits=(-2.2, 2.2))

arm.add(box((0.09, 0.2, 0.04)), steel, cg.translation(0, 0, 0.42), "hand", parent="forearm")
arm.add_joint("wrist", "hand", "continuous", axis="z")
finger = box((0.04, 0.02, 0.1))
left, right = (arm.add(finger, steel, cg.translation(0, y, 0.07), parent="hand") for y in (0.01, -0.01))
arm.add_joint("grip", left, "prismatic", axis="y", limits=(0, 0.08))
arm.add_joint("other finger", right, "prismatic", axis="y", mimic=("grip", -1))

cell = cg.Scene(up="z")
first, second = (cell.add(arm, transform=cg.translation(x, 0, 0)) for x in (-0.7, 0.7))
first.set_joints({"shoulder": 0.3, "elbow": 1.2, "wrist": 1.0, "grip": 0.07})
second.set_joints({"pan": 3.8, "shoulder": 0.6, "elbow": 1.6, "grip": 0.02})

camera = cg.Camera.look_at(eye=(0.5, -2.4, 1.3), target=(0, 0, 0.35), up="z", fov_y=30)
frame = cg.render(cell, camera, size=(800, 500), outputs=("color", "instance"), background="white")
frame.save("robot_arm.png")

for copy in (first, second):
    hand = copy.find("hand")
    print(f"hand at {hand.world_from_model[:3, 3].round(3)} m covers {np.sum(frame.instance == hand.id)} pixels")
