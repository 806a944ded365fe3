"""Has COLMAP itself write the models in this folder, and say where a point lands in each image. Needs pycolmap."""

import json
from pathlib import Path

import numpy as np
import pycolmap

POINT = (0.3, -0.2, 0.4)
LENSES = {
    "SIMPLE_PINHOLE": [50, 31, 25],
    "PINHOLE": [50, 55, 31, 25],
    "SIMPLE_RADIAL": [50, 31, 25, -0.1],
    "RADIAL": [50, 31, 25, -0.1, 0.02],
    "OPENCV": [50, 55, 31, 25, -0.1, 0.02, 0.01, -0.02],
    "FULL_OPENCV": [50, 55, 31, 25, -0.1, 0.02, 0.01, -0.02, 0.003, 0.05, -0.01, 0.002],
    "OPENCV_FISHEYE": [40, 45, 31, 25, -0.05, 0.01, 0.003, -0.001],
    "SIMPLE_RADIAL_FISHEYE": [40, 31, 25, -0.05],
    "RADIAL_FISHEYE": [40, 31, 25, -0.05, 0.01],
}

model, pixels = pycolmap.Reconstruction(), {}
for number, (kind, parameters) in enumerate(LENSES.items(), 1):
    camera = pycolmap.Camera(camera_id=10 * number, model=kind, width=64, height=48, params=parameters)
    model.add_camera_with_trivial_rig(camera)
    name = f"{kind.lower()}.jpg"
    image = pycolmap.Image(name, np.ones((number % 5, 2)), camera.camera_id, 100 - number)
    pose = pycolmap.Rigid3d(pycolmap.Rotation3d(np.array([0.3, 0.2 * number, -0.5])), np.array([0.6, -0.4, 2.5]))
    model.add_image_with_trivial_frame(image, pose)
    pixels[name] = model.image(image.image_id).project_point(np.array(POINT)).tolist()

here = Path(__file__).parent
model.write_text(here)
model.write_binary(here)
for unread in (path for stem in ("rigs", "frames", "points3D") for path in here.glob(f"{stem}.*")):
    unread.unlink()
(here / "pixels.json").write_text(json.dumps({"point": POINT, "pixels": pixels}) + "\n")
