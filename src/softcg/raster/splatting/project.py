"""From 3D Gaussians to coloured ellipses on the screen, sixteen at a time (Kerbl et al., 2023, section 4)."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.geometry.portable import compose
from softcg.geometry.poses import invert_affine
from softcg.geometry.quaternions import rotation_rows
from softcg.geometry.splats import SH_CONSTANT, sh_basis
from softcg.geometry.vectors import FloatArray
from softcg.kernel.arithmetic import (
    any_lane,
    bits_of,
    clamp,
    floats_from_bits,
    floor,
    fma,
    lane_index,
    log2,
    maximum,
    minimum,
    polynomial,
    sqrt,
    to_floats,
    to_ints,
    where,
)
from softcg.kernel.compiler import formula, inline, kernel
from softcg.kernel.lanes import LANES, Floats, Ints, Mask, Vec3
from softcg.kernel.memory import (
    claim,
    gather,
    gather_fours,
    gather_points,
    gather_rows,
    store_rows,
    store_where,
)
from softcg.kernel.pool import run_together
from softcg.kernel.spans import aligned
from softcg.kernel.vectors import cross, dot, narrow, normalize, transform_direction, transform_point, vec3
from softcg.scene.tree import PlacedSplats
from softcg.shading.view import Projection

# The paper's constants: the variance that its low-pass filter adds, in square pixels; the range of a splat's alpha;
# and how far beside the picture, as a share of its size, the projection is still linearised at the splat itself.
DILATION, LOG2_LEAST_ALPHA, MOST_ALPHA, MARGIN = 0.3, -7.994353436858858, 0.99, 0.15  # the least is 1 / 255

SPLATS_PER_TASK = 4096
CULLED = 0x7F800000  # a depth of infinity, which sorts last
_HALF_LOG2_E = 0.7213475204444817
_ROUNDER = 1.5 * 2**23

# A projected splat has the alpha 2 ** (LOG_OPACITY - (ACROSS * (dx - SHEAR * dy)) ** 2 - (DOWN * dy) ** 2).
# That is the conic in Cholesky's form, in which a long, thin splat loses no digits.
X, Y, SHEAR, ACROSS, DOWN, LOG_OPACITY, DEPTH = range(7)


class Cloud(NamedTuple):
    """One node's splats in one view. The arrays are flat."""

    means: NDArray[np.float64]
    scales: NDArray[np.float32]
    rotations: NDArray[np.float32]
    opacities: NDArray[np.float32]
    harmonics: NDArray[np.float32]  # empty if no colour is wanted
    antialiased: bool
    camera_from_model: NDArray[np.float64]
    eye: NDArray[np.float64]  # in model space; without perspective, the direction towards it
    first: int  # its first row in `Projected`


class Projected(NamedTuple):
    """A row for each splat."""

    ellipses: NDArray[np.float32]  # (n, 8): X to DEPTH
    colors: NDArray[np.float32]  # (n, 4)
    extents: NDArray[np.int32]  # (n, 2): the columns and the rows of blocks that it may touch, each first | last << 16
    keys: NDArray[np.int32]  # (n, 2): its row and the bits of its depth, which as one int64 sort by depth


def project(
    placed: Sequence[PlacedSplats], camera_from_world: FloatArray, view: Projection, colored: bool, threads: int
) -> tuple[Projected, NDArray[np.int64]]:
    """Also gives the first row of each node, and the end of the last."""
    firsts = np.cumsum([0, *(-(-len(splats) // LANES) * LANES for _, splats, _ in placed)])
    count = int(firsts[-1])
    pairs = (np.empty((count, 2), np.int32) for _ in range(2))
    projected = Projected(aligned((count, 8), np.float32), aligned((count * colored, 4), np.float32), *pairs)
    for (_, splats, world_from_model), first in zip(placed, firsts.tolist(), strict=False):
        camera_from_model = compose(camera_from_world, world_from_model)
        eye = np.zeros(3)
        with suppress(ZeroDivisionError):  # a flattened node has no inverse
            eye[:] = invert_affine(camera_from_model)[:3, 3 if view.perspective else 2]
        arrays = (splats.means, splats.scales, splats.rotations, splats.opacities, splats.harmonics[: count * colored])
        cloud = Cloud._make((*(each.reshape(-1) for each in arrays), splats.antialiased, camera_from_model, eye, first))
        _project_together(cloud, view, projected, min(threads, 1 + len(splats) // SPLATS_PER_TASK))
    return projected, firsts


def _project_together(cloud: Cloud, view: Projection, projected: Projected, threads: int) -> None:
    next_splat = np.zeros(1, np.int64)
    run_together(lambda _: project_splats(cloud, view, projected, next_splat), threads)


@kernel
def project_splats(cloud: Cloud, view: Projection, out: Projected, next_splat: NDArray[np.int64]) -> None:
    count = len(cloud.opacities)
    while True:
        start = claim(next_splat, 0, SPLATS_PER_TASK)
        if start >= count:
            return
        for first in range(start, min(start + SPLATS_PER_TASK, count), LANES):
            _project_batch(cloud, view, out, first, minimum(lane_index(), count - first - 1))


@inline
def _project_batch(cloud: Cloud, view: Projection, out: Projected, first: int, lanes: Ints) -> None:
    """`lanes` count from `first`, and repeat the last splat where they run out."""
    row, everyone = cloud.first + first, lanes >= 0
    means = gather_points(cloud.means[3 * first :], lanes)
    centre = transform_point(cloud.camera_from_model, means)
    depth = -centre.z
    is_seen = (lanes == lane_index()) & (depth > view.near) & (depth <= view.far)
    if any_lane(is_seen):
        over_w = 1.0 / (depth * view.perspective + (1.0 - view.perspective))
        right, up = centre.x * over_w, centre.y * over_w
        x, y = to_floats(view.cx + right * view.fx - up * view.skew), to_floats(view.cy - up * view.fy)
        axes = _scaled_axes(
            gather_rows(cloud.rotations[4 * first :], lanes), gather_points(cloud.scales[3 * first :], lanes)
        )
        u, v = _on_screen(axes, cloud.camera_from_model, view, narrow(Vec3(right, up, over_w)))

        # The covariance is [[u.u, u.v], [u.v, v.v]]. Its determinant, as a sum of squares, cannot cancel.
        xx, xy, yy = dot(u, u) + DILATION, dot(u, v), dot(v, v) + DILATION
        undilated = dot(cross(u, v), cross(u, v))
        determinant = undilated + (xx + yy - DILATION) * DILATION
        opacity = gather(cloud.opacities[first:], lanes)
        if cloud.antialiased:
            opacity *= sqrt(undilated / determinant)
        log_opacity = log2(opacity)
        reach = (log_opacity - LOG2_LEAST_ALPHA) * (1 / _HALF_LOG2_E)  # in squared standard deviations
        across, in_columns = _blocks_within(x, sqrt(reach * xx), view.width)
        down, in_rows = _blocks_within(y, sqrt(reach * yy), view.height)
        is_seen &= in_columns & in_rows & (determinant < np.inf)

        steepness = sqrt(yy / determinant * _HALF_LOG2_E), sqrt(_HALF_LOG2_E / yy)
        ellipse = (x, y, xy / yy, steepness[0], steepness[1], log_opacity, to_floats(depth), x)
        store_where(out.ellipses, row, everyone, ellipse)
        store_where(out.extents, row, everyone, (across, down))
    if any_lane(is_seen) and len(cloud.harmonics):
        width = len(cloud.harmonics) // len(cloud.opacities)
        towards = narrow(normalize(means * view.perspective - _each_lane(cloud.eye, depth)))
        color = _color(cloud.harmonics[width * first :], lanes, width, towards)
        store_rows(out.colors, row, (color.x, color.y, color.z, color.z))
    key = where(is_seen, minimum(bits_of(to_floats(depth)), CULLED - 1), CULLED)
    store_where(out.keys, row, everyone, (lane_index() + row, key))


@formula
def _each_lane(point: NDArray[np.float64], like: Floats) -> Vec3:
    return Vec3(*(like.of(point[axis]) for axis in range(3)))


@formula
def _scaled_axes(rotation: tuple[Floats, Floats, Floats, Floats], scales: Vec3) -> tuple[Vec3, ...]:
    columns = zip(*rotation_rows(*rotation), strict=True)  # type: ignore[type-var]
    return tuple(Vec3(*column) * scale for column, scale in zip(columns, scales, strict=True))


@formula
def _on_screen(axes: tuple[Vec3, ...], camera_from_model: FloatArray, view: Projection, at: Vec3) -> tuple[Vec3, Vec3]:
    """How far each axis reaches to the right and down, in pixels, by the projection's Jacobian (Zwicker et al., 2002).

    `at` is the splat's place at w = 1, and 1 / w.
    """
    width, height, fx, fy, cx, cy = map(to_floats, (view.width, view.height, view.fx, view.fy, view.cx, view.cy))
    right = clamp(at.x, (width * -MARGIN - 0.5 - cx) / fx, (width * (1 + MARGIN) - 0.5 - cx) / fx) * view.perspective
    up = clamp(at.y, (cy + 0.5 - height * (1 + MARGIN)) / fy, (cy + 0.5 + height * MARGIN) / fy) * view.perspective
    x, y, z = (
        Vec3(*each) for each in zip(*(transform_direction(camera_from_model, each) for each in axes), strict=True)
    )
    rightwards, upwards = fma(z, right, x) * at.z, fma(z, up, y) * at.z
    return rightwards * fx - upwards * view.skew, upwards * -fy


@formula
def _blocks_within(centre: Floats, reach: Floats, pixels: int) -> tuple[Ints, Mask]:
    """first | last << 16, and whether any pixel's centre is in reach. NaN reaches none."""
    last_pixel = to_floats(pixels) - 1.0
    first = -to_ints(floor(-clamp(centre - reach, 0.0, last_pixel)))
    last = to_ints(clamp(centre + reach, 0.0, last_pixel))
    is_in_picture = (centre + reach >= 0.0) & (centre - reach <= last_pixel)
    return (first >> 2) | ((last >> 2) << 16), is_in_picture & (first <= last)


@inline
def _color(harmonics: NDArray[np.float32], lanes: Ints, width: int, towards: Vec3) -> Vec3:
    """`width` numbers belong to each splat."""
    color = fma(gather_points(harmonics, lanes * (width // 3)), SH_CONSTANT, 0.5)
    if width > 3:
        color += _degree_1(harmonics, lanes * width, towards)
    if width > 12:
        color += _degree_2(harmonics, lanes * width, towards)
    if width > 27:
        color += _degree_3(harmonics, lanes * width, towards)
    return Vec3(maximum(color.x, 0.0), maximum(color.y, 0.0), maximum(color.z, 0.0))


def _of_degree(degree: int, harmonics: NDArray[np.float32], starts: Ints, towards: Vec3) -> Vec3:
    color = vec3(0.0, 0.0, 0.0)
    for term, weight in enumerate(sh_basis(degree, *towards), degree * degree):
        # Four numbers are one load. The spare is the one before, so as not to read past the end.
        color = fma(Vec3(*gather_fours(harmonics, starts + (3 * term - 1))[1:]), weight, color)
    return color


@formula
def _degree_1(harmonics: NDArray[np.float32], starts: Ints, towards: Vec3) -> Vec3:
    return _of_degree(1, harmonics, starts, towards)


@formula
def _degree_2(harmonics: NDArray[np.float32], starts: Ints, towards: Vec3) -> Vec3:
    return _of_degree(2, harmonics, starts, towards)


@formula
def _degree_3(harmonics: NDArray[np.float32], starts: Ints, towards: Vec3) -> Vec3:
    return _of_degree(3, harmonics, starts, towards)


@formula
def alpha_at(shape: tuple[float, float, float, float], dx: Floats, dy: Floats) -> Floats:
    """`shape` is from SHEAR to LOG_OPACITY."""
    shear, steepness_across, steepness_down, log_opacity = shape
    across, down = fma(-dy, shear, dx) * steepness_across, dy * steepness_down
    exponent = fma(-across, across, fma(-down, down, log_opacity))
    # 2 ** exponent, to 1e-4 of itself, which is half the work of `exp2`. Adding _ROUNDER leaves the whole part in the
    # lowest bits.
    whole = exponent + _ROUNDER
    fraction = polynomial(exponent - (whole - _ROUNDER), 1.0, 0.69328293, 0.24221096, 0.05500893)
    alpha = floats_from_bits(bits_of(fraction) + (bits_of(whole) << 23))
    return where(exponent >= LOG2_LEAST_ALPHA, minimum(alpha, MOST_ALPHA), 0.0)
