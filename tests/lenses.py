"""Calibrations such as real cameras have, and where OpenCV says that points land."""

import cv2
import numpy as np

import softcg as cg

SIZE = (96, 72)
K = np.array([[88.0, 0, 46.2], [0, 86.5, 36.9], [0, 0, 1]])
POSE = cg.Camera.look_at((2.5, 2, 4), (0, 0, 0)).opencv_from_world
RATIONAL = (0.57, -2.6, 0.0007, -0.0002, 1.5, 0.45, -2.4, 1.43)
DISTORTIONS = {
    "barrel": (-0.28, 0.07, 0.0002, 0.0018),
    "pincushion": (0.26, -0.1, -0.005, 0.003, 0.4),
    "rational": RATIONAL,
    "prism": (*RATIONAL, 0.004, -0.002, -0.003, 0.001),
    "tilted": (*RATIONAL, 0.004, -0.002, -0.003, 0.001, 0.05, -0.08),
}
FISHEYE = (-0.02, 0.04, -0.03, 0.006)


def opencv_pixels(camera, points):
    pose = camera.opencv_from_world
    project = cv2.fisheye.projectPoints if camera.kind == "fisheye" else cv2.projectPoints
    rvec, tvec = cv2.Rodrigues(pose[:3, :3])[0], pose[:3, 3].copy()
    coefficients = np.array(camera.distortion or (0.0,) * 4)
    return project(points.reshape(1, -1, 3), rvec, tvec, camera.intrinsics(), coefficients)[0].reshape(-1, 2)
