"""Cull: drop what cannot show. Frustum culling, back-face culling, and occlusion culling of whole meshlets.

Most of a building is hidden from inside one room. So the nearest large triangles are rasterized first, into a Hi-Z
buffer of one level (Greene, Kass and Miller, 1993), which has the farthest depth in each cell of the picture.
A meshlet whose box is farther than that in all its cells cannot show, and skipping it changes no byte.

A scene with far more primitives than the picture has samples would not fit in the bins. It gets a depth prepass
instead, in batches from front to back, each culled by those before. Then only primitives that won a sample are binned.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.geometry.meshlets import APEX, AXIS, CONE_ROWS, DISTANCE, MESHLET_SIZE, SINE
from softcg.kernel.arithmetic import (
    any_lane,
    clamp,
    common_bits,
    lane_bits,
    lane_index,
    least,
    maximum,
    minimum,
    sqrt,
    to_doubles,
    to_floats,
    to_ints,
    where,
)
from softcg.kernel.compiler import formula, inline, kernel
from softcg.kernel.lanes import LANES, Floats, Ints, Mask, Vec3
from softcg.kernel.memory import claim, load
from softcg.kernel.spans import Record, doubles_in, floats_in
from softcg.kernel.vectors import cross, dot, vec3
from softcg.raster.bin import TILE, Bins, tile_corner
from softcg.raster.clip import stroke_lift
from softcg.raster.depth_test import rasterize_depths
from softcg.raster.rasterize import BLOCK, BLOCKS, BLOCKS_ACROSS, TileBuffers, block_pixels
from softcg.raster.transform import GUARD_HIGH, GUARD_LOW, ClipPoint, ClipTriangle, GeometryPass, to_clip, to_pixels
from softcg.renderscene.tables import BACK, FRONT, TRIANGLES
from softcg.shading.view import (
    WIDEST_STROKE,
    Projection,
    cofactor,
    draw_holding,
    place_matrix,
    point_extent_of,
    point_widths,
    sides_drawn,
    stroke_width,
)

BEYOND_NEAR, BEYOND_FAR = 1 << 4, 1 << 5  # the bits of an outcode that follow the picture's four sides
OUTSIDE, CROSSING, SAFE = range(3)

Eye = tuple[float, float, float, float]

CELL = 16  # pixels a side
FEWEST_MESHLETS = 512  # in a scene that is worth the search
MESHLETS_PER_TASK = 256
# An occluder's box has this share of the picture for each triangle. Together they have this many pictures at most.
LARGE_TRIANGLE, MOST_AREA = 1 / 4000, 8.0
# A prepass needs this many primitives in view, and this many for each sample. A stroke counts as several.
FEWEST_FOR_PREPASS, CROWDING, STROKE_WEIGHT = 16_000_000, 4, 4
LARGEST_BATCH, FEWEST_BATCHES = 3_000_000, 16

# Where a meshlet's box is in the picture. If it is out of view, it has no area.
SCREEN_BOUNDS = np.dtype(
    [
        *[(side, np.int16) for side in ("left", "top", "right", "bottom")],  # in cells
        *[(name, np.float32) for name in ("reversed_z", "middle_depth", "area")],
        ("weight", np.int16),  # its opaque primitives, if it is in view
        ("is_occluder", np.bool_),
    ],
    align=True,
)


@formula
def outcodes(view: Projection, clip: ClipPoint, margin: float) -> Ints:
    """A bit for each plane of the frustum that a point is beyond. Points that share one hide all between them."""
    slack, right, bottom = clip.w * margin, clip.w * view.width, clip.w * view.height
    beside = (clip.x < -slack, clip.y < -slack, clip.x > right + slack, clip.y > bottom + slack)
    tests = (*beside, clip.depth < view.near, clip.depth > view.far)
    return sum((where(test, to_ints(1 << bit), 0) for bit, test in enumerate(tests)), to_ints(0))


@formula
def shared_outcodes(view: Projection, corners: ClipTriangle, margin: float) -> Ints:
    """Not 0 for a triangle that is outside the frustum."""
    a, b, c = (outcodes(view, corner, margin) for corner in corners)
    return a & b & c


@formula
def is_finite(corners: ClipTriangle) -> Mask:
    a, b, c = (abs(corner.x) + abs(corner.y) + abs(corner.depth) < np.inf for corner in corners)
    return a & b & c


@inline
def classify_box(view: Projection, camera_from_model: Record, boxes: Any, index: int, margin: float) -> int:
    """OUTSIDE the frustum, SAFE if nothing in it needs clipping, or else CROSSING."""
    corners = to_clip(view, camera_from_model, _box_corners(boxes, index))
    if common_bits(outcodes(view, corners, margin)):
        return OUTSIDE
    # The slack is for rounding, by which a vertex may seem to lie outside its box.
    is_safe = (corners.depth * (1 - 1e-6) > view.near) & (corners.depth * (1 + 1e-6) < view.far)
    is_safe &= (corners.x > corners.w * (GUARD_LOW + 1)) & (corners.x < corners.w * (GUARD_HIGH - 1))
    is_safe &= (corners.y > corners.w * (GUARD_LOW + 1)) & (corners.y < corners.w * (GUARD_HIGH - 1))
    return CROSSING if any_lane(~is_safe) else SAFE


@inline
def _box_corners(boxes: Any, index: int) -> Vec3:
    """The eight corners of one of an array of boxes, twice."""
    corner, at = lane_index(), 6 * index
    x = where((corner & 1) == 0, to_doubles(boxes[at]), boxes[at + 3])
    y = where((corner & 2) == 0, to_doubles(boxes[at + 1]), boxes[at + 4])
    return Vec3(x, y, where((corner & 4) == 0, to_doubles(boxes[at + 2]), boxes[at + 5]))


@inline
def eye_among_offsets(view: Projection, camera_from_model: Record, surface: Record, sides: int) -> Eye:
    """The eye (e, w) in the units of a surface's offsets: a triangle at p shows one of the sides if n . (e - w p) > 0.

    It comes from the adjugate, so it holds for parallel rays, and for mirrored and flattened models.
    """
    m, x, y, z, w = camera_from_model, 0.0, 0.0, 0.0, 0.0
    for row in range(3):
        middle = (
            m[row, 3] + m[row, 0] * surface.centre[0] + m[row, 1] * surface.centre[1] + m[row, 2] * surface.centre[2]
        )
        to_eye = -middle if view.perspective else 1.0 * (row == 2)
        x, y, z = x + cofactor(m, row, 0) * to_eye, y + cofactor(m, row, 1) * to_eye, z + cofactor(m, row, 2) * to_eye
        w += cofactor(m, row, 0) * m[row, 0] * surface.reach * view.perspective
    scale = (1.0 if sides == FRONT else -1.0) / (abs(x) + abs(y) + abs(z) + abs(w))
    return x * scale, y * scale, z * scale, w * scale


@inline
def turned_away(part: Record, meshlet: int, eye: Eye) -> int:
    """A bit for each sixteen triangles of a meshlet whose normal cone says that none shows a side that is drawn."""
    cones, at = floats_in(part.meshlet_cones), meshlet * CONE_ROWS * LANES
    to_eye = vec3(eye[0], eye[1], eye[2]) - _three_rows(cones, at + APEX * LANES) * eye[3]
    spread = load(cones, at + SINE * LANES) * sqrt(dot(to_eye, to_eye))
    slack = load(cones, at + DISTANCE * LANES) * abs(eye[3])
    return lane_bits(dot(_three_rows(cones, at + AXIS * LANES), to_eye) + spread + slack < 0.0)


@inline
def _three_rows(cones: NDArray[np.float32], at: int) -> Vec3:
    return Vec3(load(cones, at), load(cones, at + LANES), load(cones, at + 2 * LANES))


@formula
def shows_a_side(corners: ClipTriangle, sides: int) -> Mask:
    """Back-face culling that holds behind the eye too (Olano and Greer, 1997). `bin` tests snapped triangles."""
    a, b, c = (Vec3(*corner[:3]) for corner in corners)
    return (where(dot(a, cross(b, c)) < 0.0, to_ints(FRONT), BACK) & sides) != 0


@inline
def sides_and_width(geometry: GeometryPass, index: int, is_mirrored: bool) -> tuple[int, float]:
    """Which windings of a draw's triangles are kept, and how wide its strokes are: 0 if it is drawn as faces."""
    draw = geometry.scene.draws[index]
    part = geometry.scene.parts[draw.part]
    if geometry.scene.first_id[index] >= geometry.scene.first_ground_id:  # the options are for the model
        return FRONT, 0.0
    sides = sides_drawn(part, geometry.sides or draw.sides)
    if is_mirrored and sides != FRONT | BACK:  # a mirror reverses the winding
        sides ^= FRONT | BACK
    if part.kind == TRIANGLES:
        return sides, geometry.wire_width
    return sides, stroke_width(geometry.camera, draw.stroke_width, part.count)


@inline
def extent_in_pixels(geometry: GeometryPass, index: int) -> float:
    """How wide a draw's points are at w = 1, or 0 if they have no extent."""
    return point_extent_of(geometry.scene, index) * max(geometry.camera.fx, geometry.camera.fy)


@inline
def frustum_margin(geometry: GeometryPass, index: int, width: float) -> float:
    """How far outside the picture a draw's vertex may be, in pixels, and still show."""
    return max(width, WIDEST_STROKE / 2 if geometry.scene.draws[index].point_extent else 0.0) + 1.0


def choose_occluders(bounds: NDArray[Any]) -> NDArray[np.intp]:
    """None, unless enough lies behind them."""
    large = np.flatnonzero(bounds["is_occluder"])
    large = large[np.argsort(bounds["middle_depth"][large], kind="stable")]
    areas = np.cumsum(bounds["area"][large])
    count = int(np.searchsorted(areas, MOST_AREA)) + 1
    behind = np.count_nonzero(bounds["area"]) - count
    is_worthwhile = len(large) and areas[-1] > 0.5 and (behind > FEWEST_MESHLETS or areas[-1] > 3 * MOST_AREA)
    return large[: count if is_worthwhile else 0]


def prepass_batches(bounds: NDArray[Any], samples: int) -> list[NDArray[np.intp]]:
    """The opaque meshlets from front to back. None, unless the scene is crowded enough."""
    weight = int(bounds["weight"].sum(dtype=np.int64))
    if weight < max(FEWEST_FOR_PREPASS, CROWDING * samples):
        return []
    order = np.argsort(np.where(bounds["weight"] > 0, bounds["middle_depth"], np.nan))
    return np.array_split(order[: np.count_nonzero(bounds["weight"])], max(weight // LARGEST_BATCH, FEWEST_BATCHES))


def id_filter_of(ids: list[NDArray[np.int32]]) -> NDArray[np.int32]:
    """See `GeometryPass`. It is long enough that few other ids get through."""
    words = np.zeros(2 << sum(each.size for each in ids).bit_length(), np.int32)
    for each in ids:
        winners = each[each >= 0]
        np.bitwise_or.at(words, (winners >> 5) & (len(words) - 1), np.int32(1) << (winners & 31))
    return words


@kernel
def project_bounds(
    geometry: GeometryPass, out: NDArray[Any], next_meshlet: NDArray[np.int64], own_placement: NDArray[Any]
) -> None:
    """Fill in a row of SCREEN_BOUNDS for each meshlet."""
    scene, view, placement = geometry.scene, geometry.camera, own_placement[0]
    while True:
        start, index = claim(next_meshlet, 0, MESHLETS_PER_TASK), -1
        if start >= len(out):
            return
        for meshlet in range(start, min(start + MESHLETS_PER_TASK, len(out))):
            if index < 0 or meshlet >= scene.first_meshlet[index + 1]:
                index = draw_holding(scene.first_meshlet, meshlet)
                place_matrix(geometry.camera_from_world, scene.world_from_model[index], placement)
            part, own = scene.parts[scene.draws[index].part], meshlet - scene.first_meshlet[index]
            corners = to_clip(view, placement.camera_from_model, _box_corners(doubles_in(part.meshlet_boxes), own))
            box, width = out[meshlet], sides_and_width(geometry, index, False)[1]
            extent = extent_in_pixels(geometry, index)
            if extent > 0:
                width = -least(-to_floats(point_widths(width, extent, corners.w)))
            box.reversed_z, box.area, box.weight, box.is_occluder = np.inf, 0, 0, False
            if common_bits(outcodes(view, corners, width + 1.0)) == 0 and not (width > 0 and geometry.faces_only):
                _project_box(view, corners, width, box)
                if scene.first_id[index] < scene.first_masked_id:
                    count = min(MESHLET_SIZE, part.count - own * MESHLET_SIZE)
                    box.weight = count * STROKE_WEIGHT if width > 0 else count
                    box.is_occluder = width == 0 and box.area > LARGE_TRIANGLE * count


@inline
def _project_box(view: Projection, corners: ClipPoint, width: float, box: Record) -> None:
    x, y, reversed_z = to_pixels(view, ClipPoint(corners.x, corners.y, maximum(corners.w, 1e-30), corners.depth))
    (left, right), (top, bottom) = _pixel_range(x, width, view.width - 1), _pixel_range(y, width, view.height - 1)
    box.left, box.right = int(left) // CELL, int(right) // CELL
    box.top, box.bottom = int(top) // CELL, int(bottom) // CELL
    box.area = (right - left + 1) * (bottom - top + 1) / (view.width * view.height)
    depths = to_floats(maximum(corners.depth, 0.0))
    box.middle_depth = (least(depths) - least(-depths)) / 2
    if not any_lane(~((corners.depth > view.near) & (abs(x) + abs(y) < np.inf))):
        scale, offset = stroke_lift(view, width)
        nearest = -least(-to_floats(reversed_z * scale + offset))
        box.reversed_z = nearest + abs(nearest) * 1e-3  # more than rounding can bring a triangle forward


@inline
def _pixel_range(corners: Floats, width: float, last: int) -> tuple[float, float]:
    """With a pixel to spare on each side, beyond a stroke's width."""
    low, high = clamp(corners - (width + 1.0), 0.0, last), clamp(corners + (width + 2.0), 0.0, last)
    return least(to_floats(low)), -least(-to_floats(high))


@kernel
def build_hiz(
    bins: Bins,
    pattern: NDArray[np.int32],
    own: TileBuffers,
    kept: tuple[NDArray[np.float32], NDArray[np.int32]],
    hiz: NDArray[np.float32],
    next_tile: NDArray[np.int64],
) -> None:
    """Bring each cell of `hiz` down to a reversed Z that the binned triangles reach at all of its samples.

    For a prepass, `kept` has a row of reversed Z and of ids for each tile, and they are drawn over.
    """
    across, down = block_pixels()
    while True:
        tile = claim(next_tile, 0, 1)
        if tile >= bins.first_entry.shape[1]:
            return
        left, top = tile_corner(bins.tiles_across, tile)
        buffers = _drawing_on(own, kept[0][tile], kept[1][tile]) if len(kept[0]) else own
        samples = len(pattern) * rasterize_depths(bins, tile, pattern, 2**31 - 1, buffers, len(kept[0]) > 0)
        for cell_y in range(0, min(TILE, bins.height - top), CELL):
            for cell_x in range(0, min(TILE, bins.width - left), CELL):
                floor = to_floats(hiz[(top + cell_y) // CELL, (left + cell_x) // CELL])
                for y in range(cell_y, cell_y + CELL, BLOCK):
                    for x in range(cell_x, cell_x + CELL, BLOCK):
                        block = (y // BLOCK * BLOCKS_ACROSS + x // BLOCK) & (BLOCKS - 1)
                        farthest = to_floats(np.inf if samples else -np.inf)
                        for row in range(block * samples, (block + 1) * samples):
                            farthest = minimum(load(buffers.reversed_z, row * LANES), farthest)
                        room = (bins.width - 1 - left - x - across) | (bins.height - 1 - top - y - down)
                        floor = minimum(where(room < 0, np.inf, maximum(farthest, buffers.floors[block])), floor)
                hiz[(top + cell_y) // CELL, (left + cell_x) // CELL] = least(floor)


@formula
def _drawing_on(buffers: TileBuffers, reversed_z: NDArray[np.float32], ids: NDArray[np.int32]) -> TileBuffers:
    return buffers._replace(reversed_z=reversed_z, ids=ids)


@kernel
def mark_occluded(bounds: NDArray[Any], hiz: NDArray[np.float32], hidden: NDArray[np.bool_]) -> None:
    for meshlet in range(len(bounds)):
        box = bounds[meshlet]
        hidden[meshlet] = box.area == 0 or (box.reversed_z < np.inf and _is_behind(box, hiz))


@inline
def _is_behind(box: Any, hiz: NDArray[np.float32]) -> bool:
    for row in range(box.top, box.bottom + 1):
        for column in range(box.left, box.right + 1, LANES):
            if any_lane((load(hiz[row], column) <= box.reversed_z) & (lane_index() <= box.right - column)):
                return False
    return True
