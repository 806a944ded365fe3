"""Gaussian splatting as the paper writes it (Kerbl et al., 2023), in float64, a splat at a time, with no shortcuts."""

from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.spatial.transform import Rotation

import softcg as cg


class Plain(NamedTuple):
    color: np.ndarray  # premultiplied sRGB
    transmittance: np.ndarray
    median_depth: np.ndarray

    def over(self, background):
        return np.clip(self.color + self.transmittance[..., None] * background, 0, 1)


def random_splats(seed, count=300, degree=3, size=0.08):
    rng = np.random.default_rng(seed)
    harmonics = rng.normal(0, 0.25, (count, (degree + 1) ** 2, 3))
    harmonics[:, 0] *= 3
    shapes = rng.uniform(-1, 1, (count, 3)), size * rng.lognormal(0, 0.9, (count, 3)), rng.normal(size=(count, 4))
    return cg.Splats(*shapes, rng.uniform(0, 1.1, count).clip(0, 1), harmonics=harmonics)


def real_harmonics(directions, count):
    """From Legendre's functions, which have the Condon-Shortley phase."""
    x, y, z = (directions / np.linalg.norm(directions, axis=1, keepdims=True)).T
    azimuth, columns = np.arctan2(y, x), []
    for degree, m in [(n, m) for n in range(4) for m in range(-n, n + 1)][:count]:
        ratio = special.factorial(degree - abs(m)) / special.factorial(degree + abs(m))
        around = 1 if m == 0 else 2**0.5 * (np.cos(m * azimuth) if m > 0 else np.sin(-m * azimuth))
        columns.append(np.sqrt((2 * degree + 1) / (4 * np.pi) * ratio) * special.lpmv(abs(m), degree, z) * around)
    return np.column_stack(columns)


def draw(splats, camera, size, pose=None, limit=np.inf):
    """`limit` is the depth of an opaque surface at each pixel."""
    (width, height), pose = size, np.eye(4) if pose is None else pose
    fx, fy, skew, cx, cy = camera.pixel_map(size)
    to_camera = np.diag([1, -1, -1, 1]) @ camera.camera_from_world @ pose  # OpenCV's axes
    centres = splats.means @ to_camera[:3, :3].T + to_camera[:3, 3]
    axes = to_camera[:3, :3] @ Rotation.from_quat(np.array(splats.rotations)).as_matrix() * splats.scales[:, None]
    rays = np.tile([0, 0, 1], (len(centres), 1)) if camera.orthographic else centres
    basis = real_harmonics(rays @ np.linalg.inv(to_camera[:3, :3]).T, splats.harmonics.shape[1])
    colors = np.maximum(0.5 + np.einsum("nk,nkc->nc", basis, splats.harmonics), 0)

    lens, limit = np.array([[fx, skew], [0, fy]]), np.broadcast_to(limit, (height, width))
    widest = (np.array([[-0.15], [1.15]]) * size - 0.5 - (cx, cy)) / (fx, fy)
    plain = Plain(np.zeros((height, width, 3)), np.ones((height, width)), np.zeros((height, width)))
    for index in np.argsort(centres[:, 2].astype(np.float32), kind="stable"):
        place, depth = centres[index, :2], centres[index, 2]
        if not (camera.near or 0) < depth <= (camera.far or np.inf):
            continue
        jacobian = np.eye(2, 3)
        if not camera.orthographic:
            place = place / depth
            jacobian = np.column_stack([np.eye(2), -place.clip(*widest)]) / depth
        spread = lens @ jacobian @ axes[index]
        covariance, opacity = spread @ spread.T + 0.3 * np.eye(2), splats.opacities[index]
        if splats.antialiased:
            opacity *= np.sqrt(max(np.linalg.det(spread @ spread.T), 0) / np.linalg.det(covariance))
        centre, reach = lens @ place + (cx, cy), 4 * np.sqrt(covariance.diagonal())
        (left, top), (right, bottom) = np.clip([centre - reach, centre + reach + 1], 0, size).astype(int)
        window = np.s_[top:bottom, left:right]
        offsets = np.dstack(np.mgrid[window][::-1]) - centre
        alpha = np.minimum(opacity * np.exp(-0.5 * (offsets @ np.linalg.inv(covariance) * offsets).sum(axis=2)), 0.99)
        alpha *= (alpha >= 1 / 255) & (depth < limit[window])
        before = plain.transmittance[window]
        plain.color[window] += (alpha * before)[..., None] * colors[index]
        plain.median_depth[window][(before >= 0.5) & (before * (1 - alpha) < 0.5)] = depth
        before *= 1 - alpha
    return plain


def psnr(pixels, fractions):
    return -10 * np.log10(np.mean((pixels[..., :3] / 255 - fractions) ** 2) + 1e-20)
