"""Rasterize: at each pixel, the nearest triangle and its perspective-correct barycentrics, with their derivatives.

Seen from the pixel at (X, Y), a corner lies at r = (x - X w, y - Y w). The barycentrics are the weights that bring the
three corners to zero. With J = [r0 - r2, r1 - r2], that is (u, v) = -J^-1 r2, which needs no clipping. Their
derivatives across the screen are W J^-1, where W is the w of the point itself.

Backward, each corner's gradient is its weight times a vector that depends only on the pixel. So this file finds those
vectors, and `interpolation` sums them into the vertices.
"""

from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.kernel.arithmetic import any_lane, clamp, lane_index, to_doubles, to_floats, to_ints, where
from softcg.kernel.compiler import formula, inline, kernel
from softcg.kernel.lanes import LANES, Floats, Ints, Mask
from softcg.kernel.memory import claim, gather_rows, load, load_block, store
from softcg.raster.bin import TILE, Bins, tile_corner
from softcg.raster.rasterize import BLOCK, TileBuffers, tile_buffers
from softcg.shading.view import MSAA_PATTERNS
from softcg.torch.interpolation import Interpolation, vertex_gradient
from softcg.torch.pixels import (
    Array,
    Fours,
    Images,
    Run,
    Vertices,
    corners_of,
    each_run,
    load_fours,
    store_channels,
    store_fours,
    triangles_at,
)
from softcg.torch.tensors import (
    blank,
    checked,
    checked_table,
    checked_triangles,
    eager,
    first_order,
    flat,
    images_of,
    vertices_of,
)
from softcg.torch.threads import launch
from softcg.torch.visibility import bin_batch, draw_tile

# Snapping lets a triangle cover pixels 1/512 outside it. For a sliver that is many of its widths, and its plane's
# gradients there would be wild. A pixel whose barycentrics are further outside than this has none.
MOST_OUTSIDE = 0.05
XYW = np.array([0, 1, 3], np.int64)  # z has no gradient


class RasterizeContext:
    """It holds no resource, and any thread may use it. `mode` and `device` are accepted, and change nothing."""

    def __init__(self, output_db: Any = True, mode: str = "automatic", device: object = None) -> None:
        is_device = output_db is None or type(output_db) in (str, int, torch.device)  # the CUDA context's one argument
        self.output_db = is_device or arguments.flag("output_db", output_db)
        self.mode = arguments.choice("mode", mode, ("automatic", "manual"))

    def set_context(self) -> None:
        """There is no OpenGL context to make current."""

    def release_context(self) -> None:
        """Nor one to release."""


@eager
def rasterize(
    glctx: RasterizeContext,
    pos: Tensor,
    tri: Tensor,
    resolution: tuple[int, int],
    ranges: Tensor | None = None,
    grad_db: bool = True,
) -> tuple[Tensor, Tensor]:
    """(u, v, z/w, triangle + 1) and (du/dX, du/dY, dv/dX, dv/dY), each as [batch, height, width, 4]. Row 0 is y = -1.

    `pos` is in clip space. It is [batch, vertices, 4]; or [vertices, 4], with a (start, count) of triangles for each
    image in `ranges`. `resolution` is (height, width).
    """
    return _Draw.of(glctx, pos, tri, resolution, ranges, grad_db).layer(None, None)


class DepthPeeler:
    """Rasterizes one layer of surfaces after another, from the front. Its arguments are those of `rasterize`."""

    @eager
    def __init__(
        self,
        glctx: RasterizeContext,
        pos: Tensor,
        tri: Tensor,
        resolution: tuple[int, int],
        ranges: Tensor | None = None,
        grad_db: bool = True,
    ) -> None:
        self._draw = _Draw.of(glctx, pos, tri, resolution, ranges, grad_db)
        self._peeled: Array | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._peeled = None

    @eager
    def rasterize_next_layer(self) -> tuple[Tensor, Tensor]:
        """The nearest surfaces that lie strictly behind those of the layer before."""
        images, tiles = self._draw.images, self._draw.bins.first_entry.shape[1]
        depths = np.empty(images.batch * tiles * TILE * TILE, np.float32)
        layer, self._peeled = self._draw.layer(self._peeled, depths), depths
        return layer


class _Draw(NamedTuple):
    pos: Tensor
    tri: Tensor
    images: Images
    bins: Bins
    output_db: bool
    grad_db: bool
    device: torch.device

    @classmethod
    def of(cls, glctx: object, pos: Tensor, tri: Tensor, resolution: Any, ranges: Tensor | None, grad_db: bool) -> Self:
        if not isinstance(glctx, RasterizeContext):
            raise ArgumentError(f"the first argument must be a RasterizeContext, not {type(glctx).__name__}")
        given = checked("pos", pos, ("batch", "vertices", 4), ("vertices", 4))
        positions = checked_table("pos", given, len(given), "vertices", 4, may_be_bare=True)
        triangles = checked_triangles(tri, positions.shape[1], "pos")
        whole = np.tile(np.array([0, len(triangles)], np.int32), (len(positions), 1))
        spans = whole if given.ndim == 3 else _checked_ranges(ranges, len(triangles))
        images = Images(len(spans), *_checked_resolution(resolution))
        bins = bin_batch(images, vertices_of(positions, triangles), spans)
        return cls(positions, triangles, images, bins, glctx.output_db, arguments.flag("grad_db", grad_db), pos.device)

    def layer(self, peeled: Array | None, depths: Array | None) -> tuple[Tensor, Tensor]:
        peeling = tuple(flat(None) if each is None else each for each in (peeled, depths))
        rast, rast_db = Rasterize.apply(self.pos, self, *peeling)  # type: ignore[no-untyped-call]
        return rast.to(self.device), rast_db.to(self.device)


def _checked_resolution(resolution: Any) -> tuple[int, int]:
    sides = resolution.tolist() if hasattr(resolution, "tolist") else resolution
    if not isinstance(sides, tuple | list) or len(sides) != 2:
        raise ArgumentError(f"resolution must be (height, width), not {resolution!r}")
    sides = [each.item() if isinstance(each, Tensor) and each.numel() == 1 else each for each in sides]
    height, width = (arguments.integer("a side of resolution", each, 1, arguments.MAX_PICTURE_SIDE) for each in sides)
    return height, width


def _checked_ranges(ranges: Tensor | None, triangles: int) -> NDArray[np.int32]:
    if ranges is None:
        raise ArgumentError("pos has two axes, which is range mode: give ranges, or pos[None] for one image")
    spans = flat(checked("ranges", ranges, ("batch", 2), dtype=torch.int32)).reshape(-1, 2).copy()
    wrong = spans[(spans.min(axis=1) < 0) | (spans.sum(axis=1, dtype=np.int64) > triangles)]
    if len(wrong):
        raise ArgumentError(f"ranges has {wrong[0, 1]} triangles from {wrong[0, 0]} on, but tri has {triangles}")
    return spans


class _Layer(NamedTuple):
    images: Images
    vertices: Vertices
    centre: NDArray[np.int32]  # the one sample of a pixel
    peeled: Array  # reversed Z, tile by tile: of the layer before, and of this one. Either may be empty
    depths: Array
    rast: Array
    rast_db: Array


class _Backward(NamedTuple):
    images: Images
    vertices: Vertices
    rast: Array
    d_rast: Array
    d_db: Array
    by_weight: Array  # for each pixel, what a corner's (x, y, z, w) gets for each unit of its barycentric weight
    by_slope: Array  # and what x, y and w get for that weight's derivatives


class Rasterize(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, pos: Tensor, draw: _Draw, peeled: Array, depths: Array) -> tuple[Tensor, Tensor]:
        images, vertices = draw.images, vertices_of(pos, draw.tri)
        rast, rast_db = blank(*images, 4), blank(*images, 4 * draw.output_db)
        layer = _Layer(images, vertices, MSAA_PATTERNS[1], peeled, depths, flat(rast), flat(rast_db))
        launch(rasterize_tiles, images.tasks, layer, draw.bins, scratch=tile_buffers)
        ctx.grad_db = draw.output_db and draw.grad_db
        ctx.save_for_backward(pos, draw.tri, rast, rast_db if ctx.grad_db else None)
        ctx.set_materialize_grads(False)
        return rast, rast_db

    @staticmethod
    @first_order
    def backward(ctx: Any, d_rast: Tensor | None, d_db: Tensor | None) -> tuple[Tensor | None, ...]:
        pos, tri, rast, rast_db = ctx.saved_tensors
        images, vertices, d_db = images_of(rast), vertices_of(pos, tri), d_db if ctx.grad_db else None
        vectors = flat(blank(*images, 4)), flat(blank(*images, 0 if d_db is None else 2 * len(XYW)))
        launch(
            corner_gradients, images.tasks, _Backward(images, vertices, flat(rast), flat(d_rast), flat(d_db), *vectors)
        )
        job = Interpolation(vertices, flat(rast), flat(rast_db), XYW, *vectors)
        return vertex_gradient(job, images, pos.shape), None, None, None


class _Point(NamedTuple):
    """Of a triangle, at a pixel. All of it is float64."""

    u: Floats
    v: Floats
    z: Floats
    w: Floats
    inverse: Fours  # J^-1, row by row
    w_by_u: Floats
    w_by_v: Floats
    is_sound: Mask


@formula
def _point_at(positions: Array, corners: tuple[Ints, Ints, Ints], x: Floats, y: Floats) -> _Point:
    a, b, c = ([to_doubles(each) for each in gather_rows(positions, rows)] for rows in corners)
    by_u, by_v = ([own - last for own, last in zip(corner, c, strict=True)] for corner in (a, b))
    (ux, uy), (vx, vy), (rx, ry) = ((p[0] - x * p[3], p[1] - y * p[3]) for p in (by_u, by_v, c))
    scale = 1.0 / (ux * vy - vx * uy)
    inverse = vy * scale, -vx * scale, -uy * scale, ux * scale
    u, v = -(inverse[0] * rx + inverse[1] * ry), -(inverse[2] * rx + inverse[3] * ry)
    is_sound = (u > -MOST_OUTSIDE) & (v > -MOST_OUTSIDE) & (u + v < 1 + MOST_OUTSIDE)
    u = clamp(u, 0.0, 1.0)
    v = clamp(v, 0.0, 1.0 - u)
    z, w = (u * by_u[k] + v * by_v[k] + c[k] for k in (2, 3))
    return _Point(u, v, z, w, inverse, by_u[3], by_v[3], is_sound)


@formula
def _normalized(pixels: Ints, side: int) -> Floats:
    """The device coordinate of their centres."""
    return to_doubles(pixels * 2 + 1) / side - 1.0


@kernel
def rasterize_tiles(layer: _Layer, bins: Bins, next_task: NDArray[np.int64], buffers: TileBuffers) -> None:
    images, tiles = layer.images, bins.first_entry.shape[1]
    while True:
        task = claim(next_task, 0, 1)
        if task >= images.batch * tiles:
            return
        image, (left, top), start = task // tiles, tile_corner(bins.tiles_across, task % tiles), task * TILE * TILE
        draw_tile(bins, images, image, task % tiles, layer.centre, layer.peeled[start:], buffers)
        for at in range(0, TILE * TILE if len(layer.depths) else 0, LANES):
            store(layer.depths, start + at, load(buffers.reversed_z, at))
        for row in range(min(TILE, images.height - top)):
            for column in range(0, min(TILE, images.width - left), LANES):
                # Four blocks side by side have these sixteen pixels, a block apart.
                at = (row & -BLOCK) * TILE + (column + row % BLOCK) * BLOCK
                is_within_far = load_block(buffers.reversed_z, at, LANES) >= -1.0
                triangles = where(is_within_far, load_block(buffers.ids, at, LANES), -1)
                first = (image * images.height + top + row) * images.width + left + column
                run = Run(image, first, min(images.width - left - column, LANES))
                _store_points(layer, run, triangles, left + column, top + row)


@inline
def _store_points(layer: _Layer, run: Run, triangles: Ints, column: int, row: int) -> None:
    zero, images, vertices = to_floats(0.0), layer.images, layer.vertices
    rast = rast_db = (zero, zero, zero, zero)
    if any_lane(triangles >= 0):
        x, y = _normalized(lane_index() + column, images.width), _normalized(to_ints(row), images.height)
        point = _point_at(vertices.values[run.image * vertices.stride :], corners_of(vertices, triangles), x, y)
        depth = clamp(to_floats(point.z / point.w), -1.0, 1.0)
        rast = where(triangles >= 0, (to_floats(point.u), to_floats(point.v), depth, to_floats(triangles + 1)), rast)
        rast_db = where(
            (triangles >= 0) & point.is_sound, _derivatives(point, 2 / images.width, 2 / images.height), rast_db
        )
    store_fours(layer.rast, run, rast)
    if len(layer.rast_db):
        store_fours(layer.rast_db, run, rast_db)


@formula
def _derivatives(point: _Point, step_x: float, step_y: float) -> Fours:
    ux, uy, vx, vy = (point.w * each for each in point.inverse)
    return to_floats(ux * step_x), to_floats(uy * step_y), to_floats(vx * step_x), to_floats(vy * step_y)


@kernel
def corner_gradients(job: _Backward, next_task: NDArray[np.int64]) -> None:
    each_run(job.images, next_task, _corner_gradients, job)


@inline
def _corner_gradients(job: _Backward, run: Run) -> None:
    images, vertices, zero = job.images, job.vertices, to_floats(0.0)
    triangles = triangles_at(vertices, load_fours(job.rast, run)[3])
    if not any_lane(triangles >= 0):
        return  # nothing reads the vectors of empty pixels
    place = lane_index() + run.first % images.width
    down = to_ints((to_floats(place) + 0.5) / images.width)
    row = down + run.first // images.width % images.height
    x, y = _normalized(place - down * images.width, images.width), _normalized(row, images.height)
    point = _point_at(vertices.values[run.image * vertices.stride :], corners_of(vertices, triangles), x, y)
    d_u, d_v, _, _ = load_fours(job.d_rast, run) if len(job.d_rast) else (zero, zero, zero, zero)
    d_w = zero
    if len(job.d_db):
        ux, uy, vx, vy = load_fours(job.d_db, run)
        d_w = _through_w(point, (ux, uy, vx, vy), 2 / images.width, 2 / images.height)
        d_u, d_v = d_u + d_w * to_floats(point.w_by_u), d_v + d_w * to_floats(point.w_by_v)
        by_x, by_y = _pulled_back(point, ux, vx, zero, x, y), _pulled_back(point, uy, vy, zero, x, y)
        store_channels(job.by_slope, run, 6, 0, (by_x[0], by_y[0], by_x[1], by_y[1]))
        store_channels(job.by_slope, run, 6, 4, (by_x[2], by_y[2], zero, zero))
    to_x, to_y, to_w = _pulled_back(point, d_u, d_v, d_w, x, y)
    store_fours(job.by_weight, run, (to_x, to_y, zero, to_w))


@formula
def _through_w(point: _Point, d_db: Fours, step_x: float, step_y: float) -> Floats:
    """The gradient of W, by which the derivatives are scaled."""
    ux, uy, vx, vy = (to_doubles(d) * each for d, each in zip(d_db, point.inverse, strict=True))
    return to_floats((ux + vx) * step_x + (uy + vy) * step_y)


@formula
def _pulled_back(point: _Point, d_u: Floats, d_v: Floats, d_w: Floats, x: Floats, y: Floats) -> tuple[Floats, ...]:
    """The gradient of r is -J^-T (d_u, d_v). From it come those of x, y and w."""
    to_x, to_y = (-(point.inverse[k] * to_doubles(d_u) + point.inverse[2 + k] * to_doubles(d_v)) for k in range(2))
    to_w = to_doubles(d_w) - x * to_x - y * to_y
    return tuple(where(point.is_sound, to_floats(each), 0.0) for each in (to_x, to_y, to_w))
