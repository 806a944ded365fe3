"""A camera's lens as COLMAP and Nerfstudio both describe it: a named model, and its numbers."""

from collections.abc import Mapping

from numpy.typing import ArrayLike

from softcg.errors import ArgumentError
from softcg.scene.camera import Camera

# Their pixel centres are at 0.5, 1.5 and so on. OpenCV's, and so ours, are at whole numbers.
HALF_PIXEL = 0.5

# In the order of OpenCV's arrays.
PINHOLE_TERMS = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")
FISHEYE_TERMS = ("k1", "k2", "k3", "k4")
PINHOLES = ("SIMPLE_PINHOLE", "PINHOLE", "SIMPLE_RADIAL", "RADIAL", "OPENCV", "FULL_OPENCV")
FISHEYES = ("OPENCV_FISHEYE", "SIMPLE_RADIAL_FISHEYE", "RADIAL_FISHEYE")


def calibrated_camera(
    model: str, numbers: Mapping[str, float], size: tuple[int, int], opencv_from_world: ArrayLike
) -> Camera:
    """numbers: fl_x, fl_y, cx, cy, and any of skew and the terms of distortion."""
    K = [
        [numbers["fl_x"], numbers.get("skew", 0.0), numbers["cx"] - HALF_PIXEL],
        [0, numbers["fl_y"], numbers["cy"] - HALF_PIXEL],
        [0, 0, 1],
    ]
    if model in PINHOLES:
        return Camera.from_opencv(K, opencv_from_world, size, [numbers.get(term, 0.0) for term in PINHOLE_TERMS])
    raise ArgumentError(f"the camera model {model!r} is not supported; these are: {', '.join(PINHOLES + FISHEYES)}")


def describe_lens(camera: Camera, size: tuple[int, int]) -> dict[str, object]:
    fx, fy, skew, cx, cy = camera.pixel_map(size)
    lens = {"w": size[0], "h": size[1], "fl_x": fx, "fl_y": fy, "cx": cx + HALF_PIXEL, "cy": cy + HALF_PIXEL}
    if skew:
        lens["skew"] = skew
    return {"camera_model": "ORTHOPHOTO" if camera.orthographic else "OPENCV", **lens}
