"""Interpolate: vertex attributes at each pixel, A = u A0 + v A1 + (1 - u - v) A2, and their derivatives."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.kernel.arithmetic import any_lane, fma, lane, lowest_bit, to_floats, where
from softcg.kernel.compiler import inline, kernel
from softcg.kernel.lanes import Floats, Ints
from softcg.kernel.memory import gather
from softcg.torch.pixels import (
    Array,
    Images,
    Owner,
    Run,
    Vertices,
    add_rows,
    clear_run,
    corners_of,
    each_run,
    each_run_by_owner,
    in_run,
    load_channel,
    load_fours,
    owned,
    store_channel,
    store_fours,
    triangles_at,
)
from softcg.torch.tensors import (
    blank,
    check_ids,
    checked,
    checked_table,
    checked_triangles,
    eager,
    first_order,
    flat,
    images_of,
    vertices_of,
)
from softcg.torch.threads import launch, owners_for


@eager
def interpolate(
    attr: Tensor,
    rast: Tensor,
    tri: Tensor,
    rast_db: Tensor | None = None,
    diff_attrs: Literal["all"] | Iterable[int] | None = None,
) -> tuple[Tensor, Tensor]:
    """The attributes at each pixel, and (dA/dX, dA/dY) for each one in `diff_attrs`. Empty pixels are zero.

    `attr` is [vertices, attributes], or has a batch axis first, whose length may be 1.
    """
    pixels = checked("rast", rast, ("batch", "height", "width", 4))
    table = checked_table("attr", attr, len(pixels), "vertices", "attributes", may_be_bare=True)
    triangles = checked_triangles(tri, table.shape[1], "attr")
    chosen = _chosen(diff_attrs, table.shape[2])
    if len(chosen) and (rast_db is None or (isinstance(rast_db, Tensor) and rast_db.shape[-1:] == (0,))):
        raise ArgumentError(
            "diff_attrs needs rast_db: the second result of rasterize, in a context with output_db=True"
        )
    derivatives = checked("rast_db", rast_db, tuple(pixels.shape)) if len(chosen) else None
    out, out_da = Interpolate.apply(table, pixels, triangles, derivatives, chosen)  # type: ignore[no-untyped-call]
    return out.to(rast.device), out_da.to(rast.device)


def _chosen(diff_attrs: Any, count: int) -> NDArray[np.int64]:
    if isinstance(diff_attrs, str) and diff_attrs == "all":
        return np.arange(count, dtype=np.int64)
    listed = diff_attrs.tolist() if hasattr(diff_attrs, "tolist") else [] if diff_attrs is None else diff_attrs
    if isinstance(listed, str) or not isinstance(listed, Iterable):
        raise ArgumentError(f"diff_attrs must be 'all' or a list of indices, not {diff_attrs!r}")
    indices = [arguments.integer("an index in diff_attrs", each, -count, count - 1) % count for each in listed]
    return np.array(indices, np.int64)


class Interpolation(NamedTuple):
    """For the backward pass, `out` and `out_da` are the gradients of those results. Either may then be empty."""

    vertices: Vertices
    rast: Array
    rast_db: Array
    chosen: NDArray[np.int64]
    out: Array
    out_da: Array


class Interpolate(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, attr: Tensor, rast: Tensor, tri: Tensor, rast_db: Tensor | None, chosen: NDArray[np.int64]
    ) -> tuple[Tensor, Tensor]:
        images, strays = images_of(rast), np.zeros(1, np.int64)
        out, out_da = blank(*images, attr.shape[2]), blank(*images, 2 * len(chosen))
        job = Interpolation(vertices_of(attr, tri), flat(rast), flat(rast_db), chosen, flat(out), flat(out_da))
        launch(interpolate_pixels, images.tasks, images, (job, strays))
        check_ids(strays, tri)
        ctx.save_for_backward(attr, rast, tri, rast_db)
        ctx.set_materialize_grads(False)
        ctx.chosen = chosen
        return out, out_da

    @staticmethod
    @first_order
    def backward(ctx: Any, d_out: Tensor | None, d_out_da: Tensor | None) -> tuple[Tensor | None, ...]:
        attr, rast, tri, rast_db = ctx.saved_tensors
        images, (wants_attr, wants_rast, _, wants_db, _) = images_of(rast), ctx.needs_input_grad
        job = Interpolation(vertices_of(attr, tri), flat(rast), flat(rast_db), ctx.chosen, flat(d_out), flat(d_out_da))
        d_rast = blank(*rast.shape) if wants_rast and d_out is not None else None
        d_db = blank(*rast.shape) if wants_db and d_out_da is not None else None
        if d_rast is not None or d_db is not None:
            launch(barycentric_gradients, images.tasks, images, (job, flat(d_rast), flat(d_db)))
        return vertex_gradient(job, images, attr.shape) if wants_attr else None, d_rast, None, d_db, None


def vertex_gradient(job: Interpolation, images: Images, shape: torch.Size) -> Tensor:
    """The transpose of interpolation. One triangle may have millions of pixels, so the sums are float64."""
    sums, owners = np.zeros(shape.numel()), owners_for(images, shape[0])
    launch(sum_into_vertices, min(shape[0] * owners, images.tasks), images, shape[0], owners, (job, sums))
    return torch.from_numpy(sums).float().reshape(shape)


@kernel
def interpolate_pixels(images: Images, args: Any, next_task: NDArray[np.int64]) -> None:
    each_run(images, next_task, _interpolate, args)


@inline
def _interpolate(args: tuple[Interpolation, NDArray[np.int64]], run: Run) -> None:
    job, strays = args
    u, v, _, ids = load_fours(job.rast, run)
    triangles, channels = triangles_at(job.vertices, ids), job.vertices.channels
    covered = triangles >= 0
    if any_lane(~covered & (ids != 0.0)):
        strays[0] = 1
    if not any_lane(covered):
        clear_run(job.out, run, channels)
        clear_run(job.out_da, run, 2 * len(job.chosen))
        return
    corners = corners_of(job.vertices, triangles)
    for channel in range(channels):
        by_u, by_v, last = _plane(job.vertices, run, corners, channel)
        store_channel(job.out, run, channels, channel, where(covered, fma(u, by_u, fma(v, by_v, last)), 0.0))
    if len(job.chosen):
        db = load_fours(job.rast_db, run)
        for index in range(len(job.chosen)):
            by_u, by_v, _ = _plane(job.vertices, run, corners, job.chosen[index])
            for axis in range(2):
                slope = where(covered, fma(db[axis], by_u, db[2 + axis] * by_v), 0.0)
                store_channel(job.out_da, run, 2 * len(job.chosen), 2 * index + axis, slope)


@inline
def _plane(vertices: Vertices, run: Run, corners: tuple[Ints, Ints, Ints], channel: int) -> tuple[Floats, ...]:
    """dA/du, dA/dv, and A at the last corner."""
    values, (a, b, c) = vertices.values[run.image * vertices.stride + channel :], corners
    last = gather(values, c * vertices.channels)
    return gather(values, a * vertices.channels) - last, gather(values, b * vertices.channels) - last, last


@kernel
def barycentric_gradients(images: Images, args: Any, next_task: NDArray[np.int64]) -> None:
    each_run(images, next_task, _barycentric_gradients, args)


@inline
def _barycentric_gradients(args: tuple[Interpolation, Array, Array], run: Run) -> None:
    job, d_rast, d_db = args
    triangles, channels = triangles_at(job.vertices, load_fours(job.rast, run)[3]), job.vertices.channels
    zero = d_u = d_v = d_ux = d_uy = d_vx = d_vy = to_floats(0.0)
    if any_lane(triangles >= 0):
        corners = corners_of(job.vertices, triangles)
        for channel in range(channels if len(d_rast) else 0):
            by_u, by_v, _ = _plane(job.vertices, run, corners, channel)
            d_value = load_channel(job.out, run, channels, channel)
            d_u, d_v = fma(d_value, by_u, d_u), fma(d_value, by_v, d_v)
        for index in range(len(job.chosen) if len(d_db) else 0):
            by_u, by_v, _ = _plane(job.vertices, run, corners, job.chosen[index])
            d_x = load_channel(job.out_da, run, 2 * len(job.chosen), 2 * index)
            d_y = load_channel(job.out_da, run, 2 * len(job.chosen), 2 * index + 1)
            d_ux, d_uy, d_vx, d_vy = (
                fma(d_x, by_u, d_ux),
                fma(d_y, by_u, d_uy),
                fma(d_x, by_v, d_vx),
                fma(d_y, by_v, d_vy),
            )
    if len(d_rast):
        store_fours(d_rast, run, where(triangles >= 0, (d_u, d_v, zero, zero), (zero, zero, zero, zero)))
    if len(d_db):
        store_fours(d_db, run, where(triangles >= 0, (d_ux, d_uy, d_vx, d_vy), (zero, zero, zero, zero)))


@kernel
def sum_into_vertices(images: Images, tables: int, owners: int, args: Any, next_task: NDArray[np.int64]) -> None:
    each_run_by_owner(images, tables, owners, next_task, _sum_into_vertices, args)


@inline
def _sum_into_vertices(args: tuple[Interpolation, NDArray[np.float64]], run: Run, owner: Owner) -> None:
    job, sums = args[0], args[1][run.image * args[0].vertices.stride :]
    u, v, _, ids = load_fours(job.rast, run)
    triangles = triangles_at(job.vertices, ids)
    covered = (triangles >= 0) & in_run(run)
    if not any_lane(covered):
        return
    corners, weights = corners_of(job.vertices, triangles), (u, v, 1.0 - u - v)
    for corner in range(3 if len(job.out) else 0):
        lanes = owned(owner, corners[corner], covered)
        add_rows(sums, corners[corner], weights[corner], lanes, job.out, run, job.vertices.channels)
    if len(job.out_da):
        ux, uy, vx, vy = load_fours(job.rast_db, run)
        by_x, by_y = (ux, vx, -(ux + vx)), (uy, vy, -(uy + vy))
        for corner in range(3):
            _add_slopes(
                job, sums, corners[corner], by_x[corner], by_y[corner], owned(owner, corners[corner], covered), run
            )


@inline
def _add_slopes(
    job: Interpolation, sums: NDArray[np.float64], rows: Ints, by_x: Floats, by_y: Floats, lanes: int, run: Run
) -> None:
    while lanes:
        which = lowest_bit(lanes)
        lanes &= lanes - 1
        row, x, y = lane(rows, which) * job.vertices.channels, lane(by_x, which), lane(by_y, which)
        for index in range(len(job.chosen)):
            at = 2 * ((run.first + which) * len(job.chosen) + index)
            sums[np.uint64(row + job.chosen[index])] += (
                x * job.out_da[np.uint64(at)] + y * job.out_da[np.uint64(at + 1)]
            )
