"""Stage 5 for every output but colour: all that is known of the surface at each pixel's centre."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.kernel.arithmetic import any_lane, lane_index, to_floats, to_ints, where
from softcg.kernel.compiler import inline, kernel
from softcg.kernel.formulas import formula
from softcg.kernel.lanes import LANES, Mask, Vec3
from softcg.kernel.memory import claim, load, store_where
from softcg.kernel.spans import Record, floats_in, ints_in
from softcg.kernel.vectors import blend, narrow, normalize, transform_direction, transform_point
from softcg.raster.draws import TRIANGLES, DrawList, View, draw_holding
from softcg.raster.locate import Fragments, locate, next_draw
from softcg.shading.encoding import srgb_levels
from softcg.shading.surface import albedo, face_normal, footprint, smooth_normal, vertex_normals

ROWS_PER_TASK = 8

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


class Reading(NamedTuple):
    world_from_camera: NDArray[np.float64]
    flat_normals: bool
    wires_only: bool


@kernel
def measure_rows(
    scene: DrawList,
    placements: NDArray[Any],
    view: View,
    reading: Reading,
    ids: NDArray[np.int32],
    out: Measurements,
    next_row: NDArray[np.int64],
) -> None:
    """`ids` is flat, with room after its end for one more load of lanes."""
    while True:
        first_row = claim(next_row, 0, ROWS_PER_TASK)
        if first_row >= view.height:
            return
        for row in range(first_row, min(first_row + ROWS_PER_TASK, view.height)):
            for column in range(0, view.width, LANES):
                pixel, x = row * view.width + column, lane_index() + column
                batch = Fragments(load(ids, pixel), to_floats(x), to_floats(row))
                waiting = (batch.ids >= 0) & (x < view.width)
                while any_lane(waiting):
                    index, own, fragments = next_draw(scene, batch, waiting)
                    _measure(scene, index, placements[index], view, reading, fragments, out, pixel, own)
                    waiting &= ~own


@inline
def _measure(
    scene: DrawList,
    index: int,
    placement: Record,
    view: View,
    reading: Reading,
    fragments: Fragments,
    out: Measurements,
    pixel: int,
    own: Mask,
) -> None:
    draw = scene.draws[index]
    part = scene.parts[draw.part]
    surface, world_from_camera = part.surface, reading.world_from_camera
    is_stroke = part.kind != TRIANGLES or reading.wires_only
    primitives = fragments.ids - scene.first_id[index]
    hit, on_plane = locate(view, part, placement.camera_from_model, primitives, fragments.x, fragments.y, is_stroke)
    point = blend(hit.corners, hit.weights)
    if not is_stroke:
        point = _prefer_plane(point, blend(hit.corners, on_plane))

    if len(out.depth):
        store_where(out.depth, pixel, own, (to_floats(-point.z),))
    if len(out.position):
        store_where(out.position, pixel, own, transform_point(world_from_camera, point))
    if len(out.instance):
        store_where(out.instance, pixel, own, (to_ints(draw.instance),))
    if len(out.triangle) and not is_stroke:
        store_where(out.triangle, pixel, own, (hit.face,))
    if len(out.barycentric):
        store_where(out.barycentric, pixel, own, narrow(hit.weights))
    if len(out.normal):
        if reading.flat_normals or surface.normals.rows.length == 0:
            normal = face_normal(hit)
        else:
            normals = vertex_normals(hit, surface, placement.camera_from_normal)
            normal = smooth_normal(hit, normals, narrow(hit.weights))
        store_where(out.normal, pixel, own, normalize(transform_direction(world_from_camera, normal)))
    if len(out.uv) and surface.uvs.length:
        at = footprint(hit, surface)
        store_where(out.uv, pixel, own, (to_floats(at.u), to_floats(at.v)))
    if len(out.albedo):
        store_where(out.albedo, pixel, own, _to_srgb(albedo(hit, surface, scene.materials[draw.material])))


@formula
def _prefer_plane(on_triangle: Vec3, on_plane: Vec3) -> Vec3:
    return where(abs(on_plane.z - on_triangle.z) <= abs(on_triangle.z) * PLANE_TOLERANCE, on_plane, on_triangle)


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
