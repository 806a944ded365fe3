"""Stand a model on the chessboard in a photo, through the camera's own distortion. It needs OpenCV."""

from pathlib import Path

import cv2
import numpy as np

import softcg as cg

# The camera's calibration, and the board's inner corners and the side of its squares in metres.
SIZE, K = (640, 480), np.array([[520.0, 0, 322.4], [0, 520, 236.8], [0, 0, 1]])
DISTORTION = np.array([-0.28, 0.09, 0.001, -0.0005, 0])
CORNERS, SQUARE = (7, 4), 0.03


def take_photo():
    """A stand-in for a real one: a board on a striped cloth, with a sensor's noise."""
    squares = np.indices((CORNERS[1] + 1, CORNERS[0] + 1)).sum(axis=0) % 2 * 215 + 25
    board = np.pad(squares.repeat(64, 0).repeat(64, 1), 40, constant_values=240).astype(np.uint8)
    cloth = np.tile(np.array([(150, 170, 185)] * 14 + [(220, 225, 228)] * 2, np.uint8), (2, 60, 1))
    desk = cg.Scene(up="z")
    desk.add(cg.modeling.plane(3, axis="z"), cg.Material(texture=cloth), cg.translation(0, 0, -0.001))
    desk.add(cg.modeling.plane(np.array(board.shape[::-1]) * SQUARE / 64, axis="z"), cg.Material(texture=board))
    pose = cg.Camera.orbit((0, 0, 0.03), 0.36, 20, 42, up="z").opencv_from_world
    color = cg.render(desk, cg.Camera.from_opencv(K, pose, SIZE, DISTORTION), shading="unlit", anisotropy=8).color
    return np.random.default_rng(0).normal(color[..., :3], 3).clip(0, 255).astype(np.uint8)


photo = take_photo()

# The world's origin is the middle of the board. The corners come row by row, and +Y is against that, so +Z is up.
_, pixels = cv2.findChessboardCornersSB(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY), CORNERS)
points = np.array([(column, -row, 0) for row in range(CORNERS[1]) for column in range(CORNERS[0])]) * SQUARE
_, rvec, tvec = cv2.solvePnP(points - points.mean(axis=0), pixels, K, DISTORTION)
camera = cg.Camera.from_opencv(K, np.column_stack([cv2.Rodrigues(rvec)[0], tvec]), SIZE, DISTORTION)

scene = cg.Scene(up="z")
knot = scene.add(cg.load(Path(__file__).with_name("knot.obj")), transform=cg.rotation_x(90) @ cg.scaling(0.018))
knot.transform = cg.translation(0, 0, -scene.bounds[0, 2]) @ knot.transform

frame = cg.render(scene, camera, background=photo, ground=True)  # the ground shows nothing but the shadow
frame.save("over_a_photo.png")
