"""Stage 5 for every output but colour: all that is known of the surface at each pixel's centre."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.kernel.arithmetic import any_lane, clamp, lane_index, to_floats, to_ints, where
from softcg.kernel.compiler import inline, kernel
from softcg.kernel.formulas import formula
from softcg.kernel.lanes import LANES, Ints, Mask, Vec3
from softcg.kernel.memory import claim, load, store_where
from softcg.kernel.spans import floats_in, ints_in
from softcg.kernel.vectors import blend, narrow, normalize, transform_direction, transform_point
from softcg.raster.draws import TRIANGLES, DrawList, View, draw_holding
from softcg.raster.job import appearance
from softcg.raster.locate import Fragments, locate, next_draw
from softcg.raster.neighbours import hand_to_neighbours
from softcg.shading.encoding import srgb_levels
from softcg.shading.material import COLOR, GROUND, NORMAL, OPAQUE, Appearance, base_color, bent_normal, sample_maps
from softcg.shading.surface import corner_normals, footprint, smooth_normal

ROWS_PER_TASK = 8
LEAST_DEPTH = 1e-37

# A sample a hair outside a triangle takes its depth from the triangle's plane, so that a tessellated plane
# is exact at its inner edges too; but not where the plane runs away by more than this share of the depth.
PLANE_TOLERANCE = 1e-3


class Measurements(NamedTuple):
    """Flat pictures that hold their backgrounds already. One that is not wanted is empty."""

    depth: NDArray[np.float32]
    normal: NDArray[np.float32]
    position: NDArray[np.float64]
    instance: NDArray[np.int32]
    triangle: NDArray[np.int32]
    barycentric: NDArray[np.float32]
    uv: NDArray[np.float32]
    albedo: NDArray[np.float32]


class Places(NamedTuple):
    """Where to measure: the pixels of a picture, row by row, or any list of fragments."""

    ids: NDArray[np.int32]  # with room after its end for one more load of lanes
    length: int
    row_length: int
    xy: NDArray[np.float32] = np.empty((2, 0), np.float32)  # as long as `ids`; empty for a picture


class Reading(NamedTuple):
    world_from_camera: NDArray[np.float64]
    flat_normals: bool = False
    mapped_normals: bool = False
    wires_only: bool = False
    anisotropy: int = 1


@kernel
def measure_rows(
    scene: DrawList,
    placements: NDArray[Any],
    view: View,
    reading: Reading,
    places: Places,
    out: Measurements,
    next_row: NDArray[np.int64],
    map_samples: NDArray[np.float32],
) -> None:
    while True:
        first_row = claim(next_row, 0, ROWS_PER_TASK)
        if first_row * places.row_length >= places.length:
            return
        for row in range(first_row, first_row + ROWS_PER_TASK):
            length = min(places.row_length, places.length - row * places.row_length)
            for column in range(0, length, LANES):
                at, x = row * places.row_length + column, lane_index() + column
                batch = Fragments(load(places.ids, at), to_floats(x), to_floats(row))
                if places.xy.shape[1]:
                    batch = Fragments(batch.ids, load(places.xy[0], at), load(places.xy[1], at))
                waiting = (batch.ids >= 0) & (x < length)
                while any_lane(waiting):
                    index, own, fragments = next_draw(scene, batch, waiting)
                    look = appearance(scene, placements, index, reading.anisotropy, map_samples)
                    ids = _measure(scene, index, look, view, reading, fragments, out, at, own)
                    store_where(places.ids, at, own, (ids,))  # the user's attributes are interpolated from these
                    waiting &= ~own


@inline
def _measure(
    scene: DrawList,
    index: int,
    look: Appearance,
    view: View,
    reading: Reading,
    fragments: Fragments,
    out: Measurements,
    at: int,
    own: Mask,
) -> Ints:
    """Returns the ids of the primitives that were measured."""
    draw = scene.draws[index]
    part = scene.parts[draw.part]
    is_stroke = part.kind != TRIANGLES or (reading.wires_only and look.material.alpha_mode != GROUND)
    for attempt in range(2):
        hit, on_plane = locate(view, part, look.placement, fragments, scene.first_id[index], is_stroke)
        point, beyond = blend(hit.corners, hit.weights), blend(hit.corners, on_plane)
        if is_stroke:
            break
        astray = own & ~_is_close(point, beyond)
        point = where(astray, point, beyond)
        if attempt or not any_lane(astray) or look.material.alpha_mode != OPAQUE:
            break
        fragments = hand_to_neighbours(
            view, part, look.placement, fragments, scene.first_id[index], hit, on_plane, astray
        )

    if len(out.depth):
        # The ends of a wide line reach a little past where it was clipped. And 0 would read as the background.
        store_where(out.depth, at, own, (to_floats(clamp(-point.z, max(view.near, LEAST_DEPTH), view.far)),))
    if len(out.position):
        store_where(out.position, at, own, transform_point(reading.world_from_camera, point))
    if len(out.instance):
        store_where(out.instance, at, own, (to_ints(draw.instance),))
    if len(out.triangle) and not is_stroke:
        store_where(out.triangle, at, own, (hit.face,))
    if len(out.barycentric):
        store_where(out.barycentric, at, own, narrow(hit.weights))
    if len(out.uv) and look.surface.uvs.length:
        uv = footprint(hit, look.surface.uvs)
        store_where(out.uv, at, own, (to_floats(uv.u), to_floats(uv.v)))

    needs_normal_map = len(out.normal) > 0 and reading.mapped_normals and look.material.rows[NORMAL] > 0
    if needs_normal_map or len(out.albedo):
        sample_maps(hit, look, NORMAL if needs_normal_map else COLOR)
    if len(out.albedo):
        store_where(out.albedo, at, own, _to_srgb(base_color(hit, look)[0]))
    if len(out.normal):
        normals = corner_normals(hit, look.surface, look.placement, reading.flat_normals)
        normal = smooth_normal(hit, normals, narrow(hit.weights))
        if needs_normal_map:
            normal = bent_normal(hit, look, NORMAL, look.material.normal_scale, normal, normals.side)
        store_where(out.normal, at, own, normalize(transform_direction(reading.world_from_camera, normal)))
    return fragments.ids


@formula
def _is_close(on_triangle: Vec3, on_plane: Vec3) -> Mask:
    return abs(on_plane.z - on_triangle.z) <= abs(on_triangle.z) * PLANE_TOLERANCE


@formula
def _to_srgb(color: Vec3) -> Vec3:
    red, green, blue = (where(each > 0.99999, 1.0, srgb_levels(each) * (1 / 255)) for each in color)
    return Vec3(red, green, blue)


@kernel
def interpolate(
    scene: DrawList,
    values: NDArray[Any],
    ids: NDArray[np.int32],
    weights: NDArray[np.float32],
    out: NDArray[np.float32],
) -> None:
    """Blend an array of the user's into `out`, a row for each pixel. `values` has a span for each part."""
    channels = out.shape[1]
    for pixel in range(len(out)):
        if ids[pixel] < 0:
            continue
        index = draw_holding(scene.first_id, ids[pixel])
        part = scene.draws[index].part
        rows, vertices = floats_in(values[part]), ints_in(scene.parts[part].primitives)
        if len(rows):
            for corner in range(3):
                vertex = vertices[(ids[pixel] - scene.first_id[index]) * 4 + corner]
                for channel in range(channels):
                    out[pixel, channel] += rows[vertex * channels + channel] * weights[pixel * 3 + corner]
