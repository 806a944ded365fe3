"""The space that a camera sees, and lines cut to it."""

import math
from typing import NamedTuple

import numpy as np

from softcg.drawing.rows import dots, parts_of
from softcg.drawing.surfaces import Lines, Surfaces
from softcg.geometry.portable import transform_directions
from softcg.geometry.vectors import FloatArray
from softcg.scene.camera import Camera

# The fitted near plane, as a share of the farthest depth: float64 must still tell a line's cut end from the eye.
NEAR_SHARE = 1e-9
BLEED = 8.0  # pixels; a line runs this far out of the picture, so that its end does not show


class Volume(NamedTuple):
    camera: Camera
    size: tuple[int, int]
    near: float
    far: float

    @classmethod
    def of(cls, camera: Camera, size: tuple[int, int], lines: Lines) -> "Volume":
        farthest = float(np.abs(lines.ends - camera.position).max(initial=0)) or 1.0
        near = camera.near or (0.0 if camera.orthographic else NEAR_SHARE * farthest)
        return cls(camera, size, near, math.inf if camera.far is None else camera.far)

    def clip(self, lines: Lines) -> Lines:
        """Liang and Barsky's method, in homogeneous coordinates."""
        x, y, depth = self._local(lines.ends)
        fx, fy, skew, cx, cy = self.camera.pixel_map(self.size)
        w = 1.0 if self.camera.orthographic else depth
        u, v = fx * x + skew * y + (cx + BLEED) * w, fy * y + (cy + BLEED) * w
        width, height = (side + 2 * BLEED for side in self.size)
        start, end = np.zeros(len(depth)), np.ones(len(depth))
        for inside in (u, v, width * w - u, height * w - v, depth - self.near, self.far - depth):
            at_start, at_end = inside.T
            with np.errstate(divide="ignore", invalid="ignore"):
                crossing = np.where((inside < 0).all(axis=1), np.nan, at_start / (at_start - at_end))
            start = np.where(at_start < 0, np.maximum(start, crossing), start)
            end = np.where(at_end < 0, np.minimum(end, crossing), end)
        is_left = start < end
        return Lines(parts_of(lines.ends[is_left], np.column_stack([start, end])[is_left]), lines.node[is_left])

    def sections(self, surfaces: Surfaces) -> list[Lines]:
        """The outlines of the holes that the near and the far plane cut in the surfaces."""
        depth = dots(self.camera.position - surfaces.corners, self.camera.world_from_camera[:3, 2])
        inset = 1e-3 * surfaces.tolerance  # or else `clip` would cut these by their rounding
        found = []
        for height in (depth - (self.near + inset), depth - (self.far - inset)):
            face, corner = np.nonzero((height > 0) != np.roll(height > 0, -1, axis=1))  # two sides of each
            here, there = (face, corner), (face, (corner + 1) % 3)
            share = (height[here] / (height[here] - height[there]))[:, None]
            ends = (1 - share) * surfaces.corners[here] + share * surfaces.corners[there]
            found.append(Lines(ends.reshape(-1, 2, 3), surfaces.node[face[::2]]))
        return found

    def project(self, lines: Lines) -> Lines:
        return Lines(self.camera.project(lines.ends, self.size)[..., :2], lines.node)

    def _local(self, points: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        local = transform_directions(self.camera.camera_from_world, points - self.camera.position)
        return local[..., 0], -local[..., 1], -local[..., 2]
