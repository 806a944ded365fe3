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
from softcg.kernel.compiler import formula, inline, kernel
from softcg.kernel.lanes import Floats, Ints, Mask
from softcg.torch.pixels import (
    Array,
    Fours,
    Images,
    Owner,
    Run,
    Vertices,
    add_rows,
    clear_run,
    corners_of,
    dot_fours,
    each_run,
    each_run_by_owner,
    gather_channels,
    in_run,
    load_channels,
    load_fours,
    owned,
    store_channels,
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
    for first in range(0, channels, 4):
        planes = _planes(job.vertices, run, corners, first)
        store_channels(job.out, run, channels, first, _evaluated(planes, u, v, covered))
    if len(job.chosen):
        ux, uy, vx, vy = load_fours(job.rast_db, run)
        for index in range(0, len(job.chosen), 2):
            au, av, bu, bv = _two_chosen(job, run, corners, index)
            slopes = fma(ux, au, vx * av), fma(uy, au, vy * av), fma(ux, bu, vx * bv), fma(uy, bu, vy * bv)
            zero = to_floats(0.0)
            store_channels(
                job.out_da, run, 2 * len(job.chosen), 2 * index, where(covered, slopes, (zero, zero, zero, zero))
            )


class _Planes(NamedTuple):
    """Of four attributes."""

    by_u: Fours
    by_v: Fours
    last: Fours  # at the last corner


@inline
def _planes(vertices: Vertices, run: Run, corners: tuple[Ints, Ints, Ints], first: int) -> _Planes:
    values, channels = vertices.values[run.image * vertices.stride + first :], vertices.channels
    a = gather_channels(values, corners[0] * channels, channels - first)
    b = gather_channels(values, corners[1] * channels, channels - first)
    c = gather_channels(values, corners[2] * channels, channels - first)
    return _Planes(_minus(a, c), _minus(b, c), c)


@inline
def _two_chosen(job: Interpolation, run: Run, corners: tuple[Ints, Ints, Ints], index: int) -> Fours:
    """dA/du and dA/dv of a chosen attribute, then those of the next. After the last, they are its own again."""
    first, second = job.chosen[index], job.chosen[min(index + 1, len(job.chosen) - 1)]
    a = _planes(job.vertices, run, corners, first)
    if second == first + 1:
        return a.by_u[0], a.by_v[0], a.by_u[1], a.by_v[1]
    b = _planes(job.vertices, run, corners, second)
    return a.by_u[0], a.by_v[0], b.by_u[0], b.by_v[0]


@formula
def _minus(a: Fours, b: Fours) -> Fours:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2], a[3] - b[3]


@formula
def _evaluated(planes: _Planes, u: Floats, v: Floats, covered: Mask) -> Any:
    return tuple(
        where(covered, fma(u, by_u, fma(v, by_v, last)), 0.0) for by_u, by_v, last in zip(*planes, strict=True)
    )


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
        for first in range(0, channels if len(d_rast) else 0, 4):
            planes, d_values = _planes(job.vertices, run, corners, first), load_channels(job.out, run, channels, first)
            d_u, d_v = dot_fours(d_values, planes.by_u, d_u), dot_fours(d_values, planes.by_v, d_v)
        for index in range(0, len(job.chosen) if len(d_db) else 0, 2):
            au, av, bu, bv = _two_chosen(job, run, corners, index)
            ax, ay, bx, by = load_channels(job.out_da, run, 2 * len(job.chosen), 2 * index)
            d_ux, d_uy = fma(ax, au, fma(bx, bu, d_ux)), fma(ay, au, fma(by, bu, d_uy))
            d_vx, d_vy = fma(ax, av, fma(bx, bv, d_vx)), fma(ay, av, fma(by, bv, d_vy))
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
