"""Lenses that bend straight lines: how each takes a point to its image plane, and a place there back to a ray.

The axes are OpenCV's: x to the right, y down and z forward. `image_of` gives the place (a, b), which a PixelMap turns
into a pixel, and the depth. `ray_to` gives the point at depth 1. What a lens cannot see is NaN. Renders use only
`ray_to`, so only that keeps to arithmetic that is the same on every CPU.
"""

import math
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.geometry.portable import sin_cos_each
from softcg.geometry.vectors import FloatArray
from softcg.scene.distortion import Distortion

Kind = Literal["perspective", "orthographic", "distorted", "fisheye", "panorama"]
Triple = tuple[FloatArray, FloatArray, FloatArray]

DEGREES_PER_RADIAN = 180 / math.pi


@dataclass(frozen=True)
class Distorted:
    """A pinhole whose picture is then distorted: `cv2.projectPoints`."""

    coefficients: tuple[float, ...]
    distortion: Distortion
    kind: ClassVar[Kind] = "distorted"
    depth_is_distance: ClassVar[bool] = False

    def image_of(self, x: FloatArray, y: FloatArray, z: FloatArray) -> Triple:
        ahead = np.where(z > 0, z, np.nan)
        return *self.distortion.apply(x / ahead, y / ahead), z

    def ray_to(self, a: FloatArray, b: FloatArray) -> Triple:
        x, y = self.distortion.undo(a, b)
        return x, y, np.where(np.isnan(x), np.nan, 1.0)


@dataclass(frozen=True)
class Fisheye:
    """The radius in the picture is a polynomial in the angle from the axis: `cv2.fisheye.projectPoints`."""

    coefficients: tuple[float, ...]
    distortion: Distortion
    fov: float
    kind: ClassVar[Kind] = "fisheye"

    @property
    def depth_is_distance(self) -> bool:
        """Depth along the axis means nothing to a lens that sees behind itself."""
        return self.fov > 180

    def image_of(self, x: FloatArray, y: FloatArray, z: FloatArray) -> Triple:
        aside = np.hypot(x, y)
        angle = np.arctan2(aside, z)
        per_unit = np.where(aside > 0, angle / aside, np.where(z > 0, 0.0, np.nan))
        per_unit = np.where(angle * DEGREES_PER_RADIAN < self.fov / 2, per_unit, np.nan)
        return *self.distortion.apply(x * per_unit, y * per_unit), np.hypot(aside, z) if self.depth_is_distance else z

    def ray_to(self, a: FloatArray, b: FloatArray) -> Triple:
        x, y = self.distortion.undo(a, b)
        angle = np.sqrt(x * x + y * y)
        degrees = angle * DEGREES_PER_RADIAN
        sine, cosine = sin_cos_each(np.where(degrees < self.fov / 2, degrees, np.nan))
        depth = 1.0 if self.depth_is_distance else cosine
        per_radian = np.where(angle == 0, 0.0, sine / depth / angle)
        return x * per_radian, y * per_radian, cosine / depth


@dataclass(frozen=True)
class Equirectangular:
    """(a, b) are the longitude to the right and the latitude downward, in radians."""

    coefficients: ClassVar[tuple[float, ...]] = ()
    kind: ClassVar[Kind] = "panorama"
    depth_is_distance: ClassVar[bool] = True

    def image_of(self, x: FloatArray, y: FloatArray, z: FloatArray) -> Triple:
        level = np.hypot(x, z)
        return np.arctan2(x, z), np.arctan2(y, level), np.hypot(level, y)

    def ray_to(self, a: FloatArray, b: FloatArray) -> Triple:
        (right, forward), (down, level) = sin_cos_each(a * DEGREES_PER_RADIAN), sin_cos_each(b * DEGREES_PER_RADIAN)
        return level * right, down, level * forward


Optics = Distorted | Fisheye | Equirectangular


def opencv_optics(distortion: object, fisheye: object, fov: object) -> Optics | None:
    """None is a plain pinhole."""
    values = () if distortion is None else tuple(arguments.array("distortion", distortion).ravel().tolist())
    if arguments.flag("fisheye", fisheye):
        if len(values) not in (0, 4):
            raise ArgumentError(f"the distortion of a fisheye is (k1, k2, k3, k4), not {len(values)} numbers")
        values = values or (0.0,) * 4
        return Fisheye(values, Distortion(values), 180.0 if fov is None else arguments.positive("fov", fov, 360))
    if fov is not None:
        raise ArgumentError("fov needs fisheye=True: for any other lens, K and size decide the field of view")
    if len(values) not in (0, 4, 5, 8, 12, 14):
        raise ArgumentError(
            "distortion must be OpenCV's (k1, k2, p1, p2[, k3[, k4, k5, k6[, s1, s2, s3, s4[, tau_x, tau_y]]]]): "
            f"4, 5, 8, 12 or 14 numbers, not {len(values)}"
        )
    if not any(values):
        return None
    full = values + (0.0,) * (14 - len(values))
    if max(map(abs, full[12:])) >= math.pi / 2:
        raise ArgumentError(f"tau_x and tau_y in distortion are radians, below a right angle, not {full[12:]}")
    return Distorted(values, Distortion((*full[:2], full[4]), full[5:8], full[2:4], full[8:12], full[12:]))
