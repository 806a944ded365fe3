"""Texture: filtered lookups in a float texture with any number of channels. `filtering` says where each one reads.

The pixels of a run may want different mip levels. Each level that any of them wants is visited in turn, so that the
levels can stay separate tensors.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.kernel.arithmetic import any_lane, fma, highest, lowest, maximum, mix, to_floats, to_ints, where
from softcg.kernel.compiler import formula, inline, kernel
from softcg.kernel.lanes import LANES, Floats, Ints
from softcg.kernel.memory import load, store
from softcg.kernel.spans import floats_in, span_of
from softcg.torch import filtering
from softcg.torch.filtering import (
    BOUNDARIES,
    CUBE,
    FILTERS,
    LEVEL,
    NEAREST,
    Lookup,
    Sampler,
    look_up,
    taps_at,
    weights_of,
)
from softcg.torch.mipmaps import Mipmaps, checked_level, checked_texture, fold, level_shapes, mipmaps_of
from softcg.torch.pixels import (
    Array,
    Fours,
    Images,
    Owner,
    Run,
    add_rows,
    clear_run,
    dot_fours,
    each_run,
    each_run_by_owner,
    gather_channels,
    load_channels,
    owned,
    store_channels,
    store_fours,
)
from softcg.torch.tensors import blank, checked, eager, first_order, flat, images_of
from softcg.torch.threads import launch, owners_for


class _Modes(NamedTuple):
    filter: int
    boundary: int
    has_own_levels: bool  # the user's, which keep their gradients


@eager
def texture(
    tex: Tensor,
    uv: Tensor,
    uv_da: Tensor | None = None,
    mip_level_bias: Tensor | None = None,
    mip: Mipmaps | list[Tensor] | None = None,
    filter_mode: str = "auto",
    boundary_mode: str = "wrap",
    max_mip_level: int | None = None,
) -> Tensor:
    """`tex` at each pixel's `uv`, as [batch, height, width, channels]. Its row 0 is v = 0.

    `tex` is [batch or 1, height, width, channels]. A cube map has an axis of 6 after the batch, and its `uv` are
    directions. The mip level comes from the derivatives `uv_da`, from `mip_level_bias`, or from their sum.
    """
    boundary = BOUNDARIES.index(arguments.choice("boundary_mode", boundary_mode, BOUNDARIES))
    has_lod, most = uv_da is not None or mip_level_bias is not None, checked_level(max_mip_level)
    if arguments.choice("filter_mode", filter_mode, ("auto", *FILTERS)) == "auto":
        filter_mode = "linear-mipmap-linear" if has_lod else "linear"
    axes = 3 if boundary == CUBE else 2
    texels = checked_texture(tex, len(uv) if isinstance(uv, Tensor) and uv.ndim == 4 else None, boundary == CUBE)
    places = checked("uv", uv, ("batch", "height", "width", axes))
    images, derivatives, bias, levels = images_of(places), None, None, []
    if "mipmap" in filter_mode:
        if not has_lod:
            raise ArgumentError(f"filter_mode {filter_mode!r} needs uv_da or mip_level_bias")
        if isinstance(uv_da, Tensor) and uv_da.shape[-1:] == (0,):
            raise ArgumentError("uv_da has no channels: give interpolate rast_db and diff_attrs='all'")
        derivatives = None if uv_da is None else checked("uv_da", uv_da, (*images, 2 * axes))
        bias = None if mip_level_bias is None else checked("mip_level_bias", mip_level_bias, images)
        levels = _levels(texels, mip, most)
    modes = _Modes(FILTERS.index(filter_mode), boundary, has_own_levels=not isinstance(mip, Mipmaps | None))
    out: Tensor = Texture.apply(modes, places, derivatives, bias, texels, *levels)  # type: ignore[no-untyped-call]
    return out.to(uv.device)


def _levels(tex: Tensor, mip: object, most: int | None) -> list[Tensor]:
    if mip is None:
        return mipmaps_of(tex, most).levels
    if isinstance(mip, Mipmaps):
        if mip.shape != tex.shape:
            raise ArgumentError(f"mip was made for a texture of shape {list(mip.shape)}, not {list(tex.shape)}")
        return mip.levels[:most]
    if not isinstance(mip, list | tuple):
        raise ArgumentError(f"mip must be from texture_construct_mip, or a list of tensors, not {type(mip).__name__}")
    shapes = level_shapes(tex.shape, len(mip[:most]))
    if len(shapes) < len(mip[:most]):
        raise ArgumentError(f"mip has {len(mip)} levels, but tex is 1x1 after {len(shapes)}; leave tex itself out")
    return [checked(f"mip[{index}]", mip[index], shape) for index, shape in enumerate(shapes)]


class Texture(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, modes: _Modes, uv: Tensor, uv_da: Tensor | None, bias: Tensor | None, *levels: Tensor
    ) -> Tensor:
        images, sampler = images_of(uv), _sampler(modes, uv, uv_da, bias, *levels)
        out = blank(*images, sampler.channels)
        launch(
            sample_texture,
            images.tasks,
            images,
            sampler,
            flat(out),
            scratch=lambda: _channel_lanes(sampler.channels),
        )
        ctx.save_for_backward(uv, uv_da, bias, *levels)
        ctx.modes = modes
        return out

    @staticmethod
    @first_order
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        saved, wanted, d_pixels = ctx.saved_tensors, ctx.needs_input_grad[1:], flat(d_out)
        images, sampler, levels = images_of(d_out), _sampler(ctx.modes, *saved), saved[3:]
        d_lookup: list[Tensor | None] = [None] * 3
        if any(wanted[:3]):
            d_lookup = [None if each is None else blank(*each.shape) for each in saved[:3]]
            args = images, sampler, (d_pixels, *map(flat, d_lookup))
            launch(lookup_gradients, images.tasks, *args, scratch=lambda: _channel_lanes(sampler.channels))
        d_levels = (
            _texel_gradients(images, sampler, d_pixels, levels, not ctx.modes.has_own_levels) if any(wanted[3:]) else []
        )
        return None, *d_lookup, *d_levels, *[None] * (len(levels) - len(d_levels))


def _sampler(modes: _Modes, uv: Tensor, uv_da: Tensor | None, bias: Tensor | None, *levels: Tensor) -> Sampler:
    table, start = np.empty(len(levels), LEVEL), 0
    for index, level in enumerate(levels):
        stride = level.shape[1:].numel() * (len(level) > 1)
        table[index] = span_of(flat(level)), level.shape[-2], level.shape[-3], stride, start
        start += level.numel()
    return Sampler(table, levels[0].shape[-1], modes.filter, modes.boundary, flat(uv), flat(uv_da), flat(bias))


def _texel_gradients(images: Images, sampler: Sampler, d_out: Array, levels: list[Tensor], folds: bool) -> list[Tensor]:
    # A small texture sums many pixels into each texel, which needs float64. A large one would pay for it in memory.
    size, tables = sum(level.numel() for level in levels), len(levels[0])
    dtype, sum_into = (np.float64, sum_into_doubles) if 16 * size < len(d_out) else (np.float32, sum_into_floats)
    sums, owners = np.zeros(size, dtype), owners_for(images, tables)
    launch(sum_into, min(tables * owners, images.tasks), images, tables, owners, (sampler, d_out, sums))
    parts = np.split(sums.astype(np.float32, copy=False), sampler.levels["start"][1:])
    gradients = [part.reshape(level.shape) for part, level in zip(parts, levels, strict=True)]
    if folds:
        fold(gradients)
    return [torch.from_numpy(each) for each in gradients[: 1 if folds else None]]


@inline
def _levels_of(lookup: Lookup) -> range:
    last = lookup.level + to_ints(lookup.is_sliding)
    return range(lowest(where(lookup.is_valid, lookup.level, 1 << 30)), highest(where(lookup.is_valid, last, 0)) + 1)


@inline
def _share_of(lookup: Lookup, level: int) -> Floats:
    share = where(lookup.level == level, 1.0 - lookup.fraction, where(lookup.level == level - 1, lookup.fraction, 0.0))
    return where(lookup.is_valid, share, 0.0)


@inline
def _texels(sampler: Sampler, run: Run, level: int, rows: Ints, first: int) -> Fours:
    own, channels = sampler.levels[level], sampler.channels
    texels = floats_in(own.texels)[run.image * own.stride + first :]
    return gather_channels(texels, maximum(rows, 0) * channels, channels - first)


def _channel_lanes(channels: int) -> Array:
    """A thread's room for a run of pixels, with the lanes of each channel together, in whole fours."""
    return np.empty((channels + 3) * LANES, np.float32)


@inline
def _kept(room: Array, first: int) -> Fours:
    at = first * LANES
    return load(room, at), load(room, at + LANES), load(room, at + 2 * LANES), load(room, at + 3 * LANES)


@inline
def _keep(room: Array, first: int, channels: Fours) -> None:
    for index in range(4):
        store(room, (first + index) * LANES, channels[index])


@formula
def _added(sums: Fours, weight: Floats, texels: Fours) -> Any:
    """A texel with no weight may be infinite."""
    return tuple(where(weight > 0.0, fma(texel, weight, own), own) for own, texel in zip(sums, texels, strict=True))


@kernel
def sample_texture(images: Images, sampler: Sampler, out: Array, next_task: NDArray[np.int64], sums: Array) -> None:
    each_run(images, next_task, _sample, (sampler, out, sums))


@inline
def _sample(args: tuple[Sampler, Array, Array], run: Run) -> None:
    sampler, out, sums = args
    lookup = look_up(sampler, run)
    for at in range(0, len(sums), LANES):
        store(sums, at, 0.0)
    for level in _levels_of(lookup):
        share = _share_of(lookup, level)
        if not any_lane(share > 0.0):
            continue
        taps = taps_at(sampler, lookup, level)
        weights = weights_of(sampler, taps, share)
        for first in range(0, sampler.channels, 4):
            own = _kept(sums, first)
            for tap in range(1 if sampler.filter == NEAREST else 4):
                own = _added(own, weights[tap], _texels(sampler, run, level, taps.rows[tap], first))
            _keep(sums, first, own)
    for first in range(0, sampler.channels, 4):
        store_channels(out, run, sampler.channels, first, _kept(sums, first))


@inline
def _is_all_zero(image: Array, run: Run, channels: int) -> bool:
    """As the gradient of a background mostly is."""
    if run.length < LANES:
        return False
    is_zero = True
    for channel in range(channels):
        is_zero &= not any_lane(load(image, run.first * channels + channel * LANES) != 0.0)
    return is_zero


@kernel
def lookup_gradients(images: Images, sampler: Sampler, arrays: Any, next_task: NDArray[np.int64], kept: Array) -> None:
    each_run(images, next_task, _lookup_gradients, (sampler, arrays, kept))


@inline
def _lookup_gradients(args: tuple[Sampler, tuple[Array, Array, Array, Array], Array], run: Run) -> None:
    sampler, (d_out, d_uv, d_da, d_bias), kept = args
    axes = 3 if sampler.boundary == CUBE else 2
    if sampler.filter == NEAREST or _is_all_zero(d_out, run, sampler.channels):
        clear_run(d_uv, run, axes)
        clear_run(d_da, run, 2 * axes if len(d_da) else 0)
        clear_run(d_bias, run, 1 if len(d_bias) else 0)
        return
    for first in range(0, sampler.channels, 4):
        _keep(kept, first, load_channels(d_out, run, sampler.channels, first))
    lookup = look_up(sampler, run)
    d_u, d_v, d_lod = _slopes(sampler, run, lookup, kept)
    d = filtering.footprint_gradient(lookup, d_u, d_v, d_lod, sampler.levels[0].width, sampler.levels[0].height)
    zero = to_floats(0.0)
    if len(d_bias):
        store_channels(d_bias, run, 1, 0, (d_lod, zero, zero, zero))
    if sampler.boundary == CUBE:
        (x, y, z), by_x, by_y = filtering.direction_gradients(lookup, d, filtering.directions(sampler, run))
        store_channels(d_uv, run, 3, 0, (x, y, z, zero))
        if len(d_da):
            store_channels(d_da, run, 6, 0, (by_x.x, by_y.x, by_x.y, by_y.y))
            store_channels(d_da, run, 6, 4, (by_x.z, by_y.z, zero, zero))
    else:
        store_channels(d_uv, run, 2, 0, (d_u, d_v, zero, zero))
        if len(d_da):
            store_fours(d_da, run, (d.du_dx, d.du_dy, d.dv_dx, d.dv_dy))


@inline
def _slopes(sampler: Sampler, run: Run, lookup: Lookup, d_out: Array) -> tuple[Floats, Floats, Floats]:
    """Of the loss, by u, v and the level of detail. It is linear in the texels, so it can be filtered as they are."""
    d_u = d_v = d_lod = to_floats(0.0)
    for level in _levels_of(lookup):
        taps, share, own = taps_at(sampler, lookup, level), _share_of(lookup, level), sampler.levels[level]
        a, b = _loss_at(sampler, run, level, taps.rows[0], d_out), _loss_at(sampler, run, level, taps.rows[1], d_out)
        c, d = _loss_at(sampler, run, level, taps.rows[2], d_out), _loss_at(sampler, run, level, taps.rows[3], d_out)
        if sampler.boundary == CUBE:
            corner = (a + b + c + d) * (1 / 3)
            a, b = where(taps.rows[0] < 0, corner, a), where(taps.rows[1] < 0, corner, b)
            c, d = where(taps.rows[2] < 0, corner, c), where(taps.rows[3] < 0, corner, d)
        upper, lower = mix(a, b, taps.across), mix(c, d, taps.across)
        d_u += where(share > 0.0, mix(b - a, d - c, taps.down) * share * own.width, 0.0)
        d_v += where(share > 0.0, (lower - upper) * share * own.height, 0.0)
        loss = mix(upper, lower, taps.down)
        d_lod += where(lookup.level == level, -loss, where(lookup.level == level - 1, loss, 0.0))
    return d_u, d_v, where(lookup.is_sliding, d_lod, 0.0)


@inline
def _loss_at(sampler: Sampler, run: Run, level: int, rows: Ints, d_out: Array) -> Floats:
    loss = to_floats(0.0)
    for first in range(0, sampler.channels, 4):
        loss = dot_fours(_texels(sampler, run, level, rows, first), _kept(d_out, first), loss)
    return where(rows < 0, 0.0, loss)


@kernel
def sum_into_floats(images: Images, tables: int, owners: int, args: Any, next_task: NDArray[np.int64]) -> None:
    each_run_by_owner(images, tables, owners, next_task, _sum_into_texels, args)


@kernel
def sum_into_doubles(images: Images, tables: int, owners: int, args: Any, next_task: NDArray[np.int64]) -> None:
    """The same, since a kernel has one signature."""
    each_run_by_owner(images, tables, owners, next_task, _sum_into_texels, args)


@inline
def _sum_into_texels(args: tuple[Sampler, Array, NDArray[Any]], run: Run, owner: Owner) -> None:
    sampler, d_out, sums = args
    if _is_all_zero(d_out, run, sampler.channels):
        return
    lookup = look_up(sampler, run)
    for level in _levels_of(lookup):
        taps, own = taps_at(sampler, lookup, level), sampler.levels[level]
        weights, table = weights_of(sampler, taps, _share_of(lookup, level)), sums[own.start + run.image * own.stride :]
        for tap in range(4):
            lanes = owned(owner, taps.rows[tap], weights[tap] > 0.0)
            add_rows(table, taps.rows[tap], weights[tap], lanes, d_out, run, sampler.channels)
