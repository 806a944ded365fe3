"""The pipeline in plain NumPy, one triangle at a time: slow, short, and the oracle for the real one.

It takes only a camera's pose and intrinsics from softcg.
"""

from typing import NamedTuple

import numpy as np

SUBPIXELS = 256


class Visible(NamedTuple):
    """What is at the centre of each pixel."""

    triangle: np.ndarray  # -1 for nothing
    depth: np.ndarray  # inf for nothing
    barycentric: np.ndarray

    def blend(self, corners):
        """Interpolate (triangles, 3, channels) values."""
        return np.einsum("hwk,hwkc->hwc", self.barycentric, corners[self.triangle])


def rasterise(triangles, camera, size=None):
    """`triangles` is (n, 3, 3), in world space."""
    width, height = size or camera.size
    intrinsics = camera.intrinsics((width, height))
    pose = camera.opencv_from_world
    near, far = camera.near or 1e-3, camera.far or np.inf
    pixels = np.stack([*np.meshgrid(np.arange(width), np.arange(height)), np.ones((height, width), int)], axis=-1)
    seen = Visible(np.full((height, width), -1), np.full((height, width), np.inf), np.zeros((height, width, 3)))

    def homogeneous(points):
        x, y, z = points.T
        return np.column_stack([x, y, np.ones_like(z) if camera.orthographic else z]) @ intrinsics.T

    for index, corners in enumerate(triangles @ pose[:3, :3].T + pose[:3, 3]):
        polygon = homogeneous(clip_to_near(corners, near))
        snapped = np.floor(polygon[:, :2] / polygon[:, 2:] * SUBPIXELS + 0.5).astype(np.int64)
        covered = np.zeros((height, width), bool)
        for k in range(2, len(snapped)):
            covered |= cover(snapped[0], snapped[k - 1], snapped[k], pixels[..., :2] * SUBPIXELS)
        if not covered.any():
            continue
        # The pixel is a blend of the homogeneous corners, which makes the weights perspective-correct.
        weights = pixels[covered] @ np.linalg.inv(homogeneous(corners))
        weights /= weights.sum(axis=1, keepdims=True)
        depth = weights @ corners[:, 2]
        wins = (depth < seen.depth[covered]) & (depth <= far)
        covered[covered] = wins
        seen.triangle[covered], seen.depth[covered], seen.barycentric[covered] = index, depth[wins], weights[wins]
    return seen


def clip_to_near(corners, near):
    kept = []
    for a, b in zip(corners, np.roll(corners, -1, axis=0), strict=True):
        if a[2] >= near:
            kept.append(a)
        if (a[2] >= near) != (b[2] >= near):
            kept.append(a + (b - a) * (near - a[2]) / (b[2] - a[2]))
    return np.reshape(kept, (-1, 3))


def cover(a, b, c, points):
    """Which points are inside a triangle, or on its top or left edge. All are whole numbers, and y runs down."""

    def edge(p, q, at):
        return (q[0] - p[0]) * (at[..., 1] - p[1]) - (q[1] - p[1]) * (at[..., 0] - p[0])

    if edge(a, b, c) < 0:
        b, c = c, b
    inside = np.full(points.shape[:-1], edge(a, b, c) > 0)
    for p, q in ((a, b), (b, c), (c, a)):
        is_top_or_left = q[1] < p[1] or (q[1] == p[1] and q[0] > p[0])
        inside &= edge(p, q, points) >= (0 if is_top_or_left else 1)
    return inside


def rays(camera, size=None):
    """The origin and the direction of each pixel's ray in world space. A direction is one unit of depth long."""
    width, height = size or camera.size
    pixels = np.stack([*np.meshgrid(np.arange(width), np.arange(height)), np.ones((height, width))], axis=-1)
    through = pixels @ np.linalg.inv(camera.intrinsics((width, height))).T
    axes = camera.opencv_from_world[:3, :3]
    if camera.orthographic:
        return camera.position + through[..., :2] @ axes[:2], np.broadcast_to(axes[2], through.shape)
    return np.broadcast_to(camera.position, through.shape), through @ axes


def plane_depth(camera, point, normal):
    origins, directions = rays(camera)
    with np.errstate(divide="ignore"):
        return (np.asarray(point) - origins) @ normal / (directions @ normal)


def unit(vectors):
    return np.asarray(vectors) / np.linalg.norm(vectors, axis=-1, keepdims=True)


def to_linear(srgb):
    srgb = np.asarray(srgb, float)
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


def to_srgb(linear):
    linear = np.clip(linear, 0, 1)
    return np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def to_levels(linear):
    """sRGB from 0 to 255, not yet rounded."""
    return 255 * to_srgb(linear)


def phong(normal, to_light, to_eye, shininess):
    """Lambert's cosine and Phong's highlight, each with one channel. The vectors are unit vectors."""
    cosine = np.sum(normal * to_light, axis=-1, keepdims=True)
    alignment = np.sum((2 * cosine * normal - to_light) * to_eye, axis=-1, keepdims=True)
    return np.maximum(cosine, 0), (cosine > 0) * np.maximum(alignment, 0) ** shininess


def sample_texture(texels, uv, filter, wrap):
    """Look up linear texels by OpenGL's rules. `wrap` has a mode for u and one for v."""
    height, width, _ = texels.shape

    def fetch(column, row):
        return texels[_wrapped(row, height, wrap[1]), _wrapped(column, width, wrap[0])]

    x, y = uv[..., 0] * width, uv[..., 1] * height
    if filter == "nearest":
        return fetch(np.floor(x), np.floor(y))
    left, top = np.floor(x - 0.5), np.floor(y - 0.5)
    across, down = (x - 0.5 - left)[..., None], (y - 0.5 - top)[..., None]
    upper = fetch(left, top) * (1 - across) + fetch(left + 1, top) * across
    lower = fetch(left, top + 1) * (1 - across) + fetch(left + 1, top + 1) * across
    return upper * (1 - down) + lower * down


def _wrapped(index, size, mode):
    index = index.astype(int)
    if mode == "mirror":
        return np.minimum(index % (2 * size), (-1 - index) % (2 * size))
    return index % size if mode == "repeat" else index.clip(0, size - 1)


def mipmaps(texels):
    """Each level is half the last, rounded down, and each texel is the mean of the area that it covers."""
    levels = [texels]
    while levels[-1].shape[:2] != (1, 1):
        height, width, channels = levels[-1].shape
        rows, columns = max(height // 2, 1), max(width // 2, 1)
        fine = levels[-1].repeat(rows, axis=0).reshape(rows, height, width, channels).mean(axis=1)
        levels.append(fine.repeat(columns, axis=1).reshape(rows, columns, width, channels).mean(axis=2))
    return levels


def sample_trilinear(texels, uv, texels_per_pixel, wrap):
    levels = mipmaps(texels)
    detail = np.clip(np.log2(texels_per_pixel), 0, len(levels) - 1)[..., None]
    shares = (np.maximum(1 - np.abs(detail - index), 0) for index in range(len(levels)))
    return sum(share * sample_texture(level, uv, "bilinear", wrap) for share, level in zip(shares, levels, strict=True))
