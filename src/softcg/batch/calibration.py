"""A camera's lens as COLMAP and Nerfstudio both describe it: a named model, and its numbers."""

import math
from collections.abc import Mapping

from numpy.typing import ArrayLike

from softcg.errors import ArgumentError
from softcg.scene.camera import Camera
from softcg.scene.optics import Fisheye

# Their pixel centres are at 0.5, 1.5 and so on. OpenCV's, and so ours, are at whole numbers.
HALF_PIXEL = 0.5

# In the order of OpenCV's arrays. Nerfstudio means the same by the first five, and knows no more.
PINHOLE_TERMS = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6", "s1", "s2", "s3", "s4", "tau_x", "tau_y")
FISHEYE_TERMS = ("k1", "k2", "k3", "k4")
OPTIONAL_NUMBERS = ("skew", "fisheye_fov", *PINHOLE_TERMS)

_PINHOLES = ("SIMPLE_PINHOLE", "PINHOLE", "SIMPLE_RADIAL", "RADIAL", "OPENCV", "FULL_OPENCV")
_FISHEYES = ("OPENCV_FISHEYE", "SIMPLE_RADIAL_FISHEYE", "RADIAL_FISHEYE")


def calibrated_camera(
    model: str, numbers: Mapping[str, float], size: tuple[int, int], opencv_from_world: ArrayLike
) -> Camera:
    """numbers: fl_x, fl_y, cx, cy, and any of OPTIONAL_NUMBERS."""
    if model not in _PINHOLES + _FISHEYES:
        raise ArgumentError(
            f"the camera model {model!r} is not supported; these are: {', '.join(_PINHOLES + _FISHEYES)}"
        )
    K: list[list[float]] = [
        [numbers["fl_x"], numbers.get("skew", 0.0), numbers["cx"] - HALF_PIXEL],
        [0, numbers["fl_y"], numbers["cy"] - HALF_PIXEL],
        [0, 0, 1],
    ]
    if model in _FISHEYES:
        terms = [numbers.get(term, 0.0) for term in FISHEYE_TERMS]
        return Camera.from_opencv(K, opencv_from_world, size, terms, fisheye=True, fov=numbers.get("fisheye_fov"))
    terms = [numbers.get(term, 0.0) for term in PINHOLE_TERMS]
    count = next(count for count in (5, 8, 12, 14) if not any(terms[count:]))
    return Camera.from_opencv(K, opencv_from_world, size, terms[:count])


def describe_lens(camera: Camera, size: tuple[int, int]) -> dict[str, object]:
    fx, fy, skew, cx, cy = camera.pixel_map(size)
    lens = {"w": size[0], "h": size[1], "fl_x": fx, "fl_y": fy, "cx": cx + HALF_PIXEL, "cy": cy + HALF_PIXEL}
    if skew:
        lens["skew"] = skew
    if isinstance(camera.optics, Fisheye):
        model = "OPENCV_FISHEYE"
        lens |= {**dict(zip(FISHEYE_TERMS, camera.distortion, strict=True)), "fisheye_fov": camera.optics.fov}
    elif camera.kind == "panorama":
        model = "EQUIRECTANGULAR"
        lens |= {"fl_x": fx * math.pi, "fl_y": fy * math.pi}  # pixels for each half turn
    else:
        model = "ORTHOPHOTO" if camera.orthographic else "FULL_OPENCV" if any(camera.distortion[5:]) else "OPENCV"
        lens |= zip(PINHOLE_TERMS, camera.distortion, strict=False)
    return {"camera_model": model, **lens}
