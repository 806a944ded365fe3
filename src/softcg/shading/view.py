"""A scene in one view: the projection and its inverse, MSAA's sample patterns, and where each draw lies."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.kernel.arithmetic import maximum, minimum
from softcg.kernel.compiler import formula, inline, kernel
from softcg.kernel.lanes import Floats
from softcg.kernel.spans import Record, doubles_in, ints_in
from softcg.renderscene.tables import BACK, FRONT, DrawList
from softcg.scene.camera import Camera

# A line that lies on a surface would be half buried in it, so it is lifted by its own width, up to this many
# pixels. Any more, and wide strokes would show through surfaces.
MOST_LIFT = 3.0
WIDEST_STROKE = 256.0

SAMPLE_BITS = 5  # offsets from the centre are in 32nds of a pixel

# Direct3D's standard MSAA patterns. Each sample has a row and a column of its own, so that an edge near the
# horizontal or the vertical gets every level of coverage. The last is moved by 1/32 to centre it.
_OFFSETS = {
    1: [(0, 0)],
    4: [(-4, -12), (12, -4), (-12, 4), (4, 12)],
    8: [(2, -6), (-2, 6), (10, 2), (-6, -10), (-10, 10), (-14, -2), (6, 14), (14, -14)],
    16: [
        *[(3, 3), (-1, -5), (-5, 5), (9, -1), (-9, -3), (5, 11), (11, 7), (7, -9)],
        *[(-3, 13), (1, -13), (-7, -11), (-11, 9), (-15, 1), (15, -7), (13, 15), (-13, -15)],
    ],
}

MSAA_PATTERNS: dict[int, NDArray[np.int32]] = {count: np.array(each, np.int32) for count, each in _OFFSETS.items()}

# The fitted near plane, as a share of the farthest depth. Reversed-Z in floats makes a tiny one free;
# the limit is only that float64 must still tell clipped corners from the eye.
NEAR_SHARE = 1e-12

# Where a surface lies in one view.
PLACEMENT = np.dtype(
    [
        ("camera_from_model", np.float64, (3, 4)),
        ("camera_from_offsets", np.float32, (3, 4)),
        ("camera_from_normal", np.float32, (3, 3)),
        ("extent", np.float32),  # the most that a corner's x or y can be made up of
        ("mirrored", np.bool_),
    ],
    align=True,
)


class Projection(NamedTuple):
    """A camera and its picture. Whole pixel coordinates are pixel centres, and y runs down."""

    width: int = 0
    height: int = 0
    fx: float = 1.0
    fy: float = 1.0
    skew: float = 0.0
    cx: float = 0.0
    cy: float = 0.0
    perspective: float = 1.0  # or 0 for parallel rays
    near: float = 0.0
    far: float = math.inf
    # The depth test keeps the greatest (reversed_z_offset + reversed_z_slope * depth) / w. That is linear across
    # the screen, and as a float32 it is equally precise at any distance.
    reversed_z_offset: float = 1.0
    reversed_z_slope: float = 0.0


class SamplePatterns(NamedTuple):
    """What one frame samples. Colour may have several samples; the other outputs have the centre."""

    color: NDArray[np.int32]  # a row for each sample; none if no colour is wanted
    centre: NDArray[np.int32]  # likewise


def projection_of(camera: Camera, size: tuple[int, int], bounds: list[list[float]]) -> Projection:
    """`bounds` is any box around the scene, in world space."""
    *toward_eye, offset = camera.camera_from_world[2].tolist()
    nearest = farthest = -offset
    for along, low, high in zip(toward_eye, *bounds, strict=True):
        nearest -= max(along * low, along * high)
        farthest -= min(along * low, along * high)
    if not 0 < farthest < math.inf:  # everything is behind the camera
        farthest = 1.0

    far = math.inf if camera.far is None else camera.far
    if camera.orthographic:
        near = camera.near or 0.0
        # Counted from the front of what can be seen, so that neither a distant camera nor a distant backdrop
        # costs precision.
        return Projection(*size, *camera.pixel_map(size), 0.0, near, far, max(near, nearest), -1.0)
    near = camera.near or min(farthest, far) * NEAR_SHARE
    return Projection(*size, *camera.pixel_map(size), 1.0, near, far, farthest, 0.0)


@formula
def unproject(view: Projection, x: Any, y: Any, quickly: bool = False) -> tuple[Any, Any]:
    """Where the ray of a pixel is at w = 1: to the right of the camera's axis, and above it.

    `x` and `y` are lanes or NumPy arrays, and set the precision. The point at a depth is (right * w, up * w, -depth),
    where w is that depth, or 1 without perspective. Another formula may ask for `quickly`: it multiplies by
    reciprocals, which a loop works out once, and so rounds twice.
    """

    def over(pixels: Any, focal_length: float) -> Any:
        return pixels * (1.0 / pixels.of(focal_length)) if quickly else pixels / focal_length

    up = over(view.cy - y, view.fy)
    return over(x - view.cx + up * view.skew, view.fx), up


@inline
def sides_drawn(part: Record, sides: int) -> int:
    """Of twins, only the one that faces the viewer."""
    return FRONT if part.is_twinned and sides == FRONT | BACK else sides


@inline
def draw_holding(starts: NDArray[np.int64], number: int) -> int:
    """The draw that an id or a meshlet belongs to, given `first_id` or `first_meshlet`."""
    low, high = 0, len(starts) - 1
    while high - low > 1:
        middle = (low + high) >> 1
        if starts[middle] <= number:
            low = middle
        else:
            high = middle
    return low


@inline
def stroke_width(view: Projection, given: float, count: int) -> float:
    """Points of no given size get about their spacing over the picture, from 2 pixels up to a hundredth of it."""
    side = min(view.width, view.height)
    return given if given > 0 else max(2.0, min(side / math.sqrt(count), side / 100, WIDEST_STROKE))


@inline
def point_extent_of(scene: DrawList, index: int) -> float:
    """That of a draw, in the world. Of its node's three scales the middle one counts, as heights may be exaggerated."""
    if not scene.draws[index].point_extent:
        return 0.0
    m = scene.world_from_model[index]
    x, y, z = squared_scale(m, 0), squared_scale(m, 1), squared_scale(m, 2)
    return float(scene.draws[index].point_extent * math.sqrt(max(min(x, y), min(max(x, y), z))))


@inline
def squared_scale(m: Record, axis: int) -> Any:
    return m[0, axis] * m[0, axis] + m[1, axis] * m[1, axis] + m[2, axis] * m[2, axis]


@formula
def point_widths(least: Floats | float, extent: Floats | float, w: Floats) -> Floats:
    """In pixels, of points whose `extent` is so many pixels at w = 1."""
    return maximum(minimum(w.of(extent) / maximum(w, 1e-30), WIDEST_STROKE), least)


@cache
def sample_patterns(samples: int, wants_color: bool, wants_ids: bool) -> SamplePatterns:
    return SamplePatterns(MSAA_PATTERNS[samples][: samples * wants_color], MSAA_PATTERNS[1][: int(wants_ids)])


def placements_of(scene: DrawList, camera_from_world: NDArray[np.float64]) -> NDArray[Any]:
    placements = np.empty(len(scene.draws), PLACEMENT)
    _place_all(np.array(camera_from_world), scene, placements)
    return placements


def corners_of(scene: DrawList, placements: NDArray[Any], draws: NDArray[np.intp]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The ids of all the primitives of some draws, and their (n, 3, 3) corners in camera space."""
    count = int(np.diff(scene.first_id)[draws].sum())
    ids, corners = np.empty(count, np.int32), np.empty((count, 3, 3))
    _list_corners(scene, placements, np.ascontiguousarray(draws, np.int64), ids, corners)
    return ids, corners


@kernel
def _place_all(camera_from_world: NDArray[Any], scene: DrawList, placements: NDArray[Any]) -> None:
    for index in range(len(placements)):
        place(
            camera_from_world,
            scene.world_from_model[index],
            scene.parts[scene.draws[index].part].surface,
            placements[index],
        )


@kernel
def _list_corners(
    scene: DrawList, placements: NDArray[Any], draws: NDArray[np.int64], ids: NDArray[np.int32], out: NDArray[Any]
) -> None:
    row = 0
    for index in draws:
        part, m = scene.parts[scene.draws[index].part], placements[index].camera_from_model
        vertices, primitives = doubles_in(part.surface.vertices), ints_in(part.primitives)
        for primitive in range(part.count):
            ids[row] = scene.first_id[index] + primitive
            for corner in range(3):
                at = 3 * primitives[4 * primitive + corner]
                x, y, z = vertices[at], vertices[at + 1], vertices[at + 2]
                for axis in range(3):
                    out[row, corner, axis] = m[axis, 0] * x + m[axis, 1] * y + m[axis, 2] * z + m[axis, 3]
            row += 1


@inline
def place_matrix(camera_from_world: NDArray[np.float64], world_from_model: Record, placement: Record) -> None:
    """As much of a draw's placement as culling needs."""
    for row in range(3):
        for column in range(4):
            total = 0.0
            for k in range(4):
                total += camera_from_world[row, k] * world_from_model[k, column]
            placement.camera_from_model[row, column] = total


@inline
def place(camera_from_world: NDArray[np.float64], world_from_model: Record, surface: Record, placement: Record) -> None:
    """Fill in a draw's placement."""
    place_matrix(camera_from_world, world_from_model, placement)
    m = placement.camera_from_model
    largest, extent = largest_entry(m), 0.0
    for row in range(3):
        middle, size = m[row, 3], 0.0
        for column in range(3):
            placement.camera_from_offsets[row, column] = m[row, column] * surface.reach
            middle, size = middle + m[row, column] * surface.centre[column], size + abs(m[row, column]) * surface.reach
        placement.camera_from_offsets[row, 3] = middle
        extent = max(extent, size + abs(middle) if row < 2 else size)
    placement.extent = extent

    # Normals turn by the cofactors: the inverse transpose, without the division that a flattened model forbids.
    is_mirrored = placement.mirrored = _is_mirrored(world_from_model)
    for row in range(3):
        for column in range(3):
            scaled = cofactor(m, row, column) / largest / largest
            placement.camera_from_normal[row, column] = -scaled if is_mirrored else scaled


@inline
def largest_entry(m: Record) -> float:
    """Of the linear part."""
    largest = 1e-300
    for row in range(3):
        for column in range(3):
            largest = abs(m[row, column]) if abs(m[row, column]) > largest else largest
    return largest


@inline
def _is_mirrored(m: Record) -> bool:
    """A flattened model's determinant is mere rounding, and must not decide which side is its front."""
    determinant = rounding = 0.0
    for column in range(3):
        c1, c2 = (column + 1) % 3, (column + 2) % 3
        determinant += m[0, column] * cofactor(m, 0, column)
        rounding += abs(m[0, column]) * (abs(m[1, c1] * m[2, c2]) + abs(m[1, c2] * m[2, c1])) * 1e-12
    return determinant < -rounding


@inline
def cofactor(m: Record, row: int, column: int) -> Any:
    r1, r2, c1, c2 = (row + 1) % 3, (row + 2) % 3, (column + 1) % 3, (column + 2) % 3
    return m[r1, c1] * m[r2, c2] - m[r1, c2] * m[r2, c1]
