"""Antialias: blend the two pixels on either side of a silhouette edge, by where it passes between their centres.

That makes coverage a continuous function of the vertices, and is the only source of gradients for visibility.
`silhouettes` goes over every pixel to find such pairs. They are few, so here they are blended one by one, in order.

    start          end
      o-----+---|---o      The edge is past the middle, so `end` takes (distance - 1/2) of the colour of `start`.
      0    1/2  distance   Were it before the middle, `start` would take (1/2 - distance) of the colour of `end`.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.kernel.compiler import inline, kernel
from softcg.kernel.vectors import cross3
from softcg.torch.pixels import Array, Images, Vertices
from softcg.torch.silhouettes import EDGE_END, EDGE_START, IMAGE, PAIR, find_crossings, unpack_pair
from softcg.torch.tensors import (
    checked,
    checked_table,
    checked_triangles,
    eager,
    first_order,
    flat,
    images_of,
    vertices_of,
)
from softcg.torch.topology import Topology, topology_of


@eager
def antialias(
    color: Tensor,
    rast: Tensor,
    pos: Tensor,
    tri: Tensor,
    topology_hash: Topology | None = None,
    pos_gradient_boost: float = 1.0,
) -> Tensor:
    """`color`, of any number of channels, with its silhouettes smoothed. `pos` and `tri` are those that made `rast`."""
    pixels = checked("rast", rast, ("batch", "height", "width", 4))
    if max(pixels.shape[1:3]) > arguments.MAX_PICTURE_SIDE:
        raise ArgumentError(f"rast is more than {arguments.MAX_PICTURE_SIDE} pixels a side")
    image = checked("color", color, (*pixels.shape[:3], "channels"))
    positions = checked_table("pos", pos, len(pixels), "vertices", 4, may_be_bare=True)
    triangles = checked_triangles(tri, positions.shape[1], "pos")
    topology = topology_of(triangles) if topology_hash is None else topology_hash
    if not isinstance(topology, Topology) or not np.array_equal(topology.triangles, flat(triangles)):
        raise ArgumentError("topology_hash must be what antialias_construct_topology_hash made of this tri")
    boost = arguments.number("pos_gradient_boost", pos_gradient_boost)
    out: Tensor = Antialias.apply(image, positions, pixels, triangles, topology, boost)  # type: ignore[no-untyped-call]
    return out.to(color.device)


class Antialias(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, color: Tensor, pos: Tensor, rast: Tensor, tri: Tensor, topology: Topology, boost: float
    ) -> Tensor:
        images, vertices, out = images_of(rast), vertices_of(pos, tri), color.clone()
        ctx.crossings, ctx.boost = find_crossings(rast, pos, tri, topology), boost
        blend_pairs(images, vertices, ctx.crossings, color.shape[3], flat(color), flat(out))
        ctx.save_for_backward(color, pos, tri)
        return out

    @staticmethod
    @first_order
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        color, pos, tri = ctx.saved_tensors
        d_color, d_pos = d_out.clone(memory_format=torch.contiguous_format), np.zeros(pos.numel())
        arrays = flat(color), flat(d_out), flat(d_color), d_pos
        pair_gradients(images_of(color), vertices_of(pos, tri), ctx.crossings, color.shape[3], *arrays)
        return d_color, torch.from_numpy(d_pos * ctx.boost).float().reshape(pos.shape), None, None, None, None


class _Blend(NamedTuple):
    applies: bool
    changed: int  # the pixel whose square the edge cuts
    other: int
    share: float  # that the changed pixel takes of the other's colour
    weight: float  # of the edge's start, at the crossing
    by_x: float  # the derivatives of the share by the clip-space position of that point
    by_y: float
    by_w: float


@inline
def _blend_of(images: Images, vertices: Vertices, crossing: NDArray[np.int32]) -> _Blend:
    column, row, right, down = unpack_pair(crossing[PAIR])
    start = (crossing[IMAGE] * images.height + row) * images.width + column
    end = start + down * images.width + right

    # In pixels from the image's centre, the edge is the line a x + b y + c = 0.
    half_width, half_height = images.width / 2, images.height / 2
    x0, y0, w0 = _scaled(vertices, crossing[IMAGE], crossing[EDGE_START], half_width, half_height)
    x1, y1, w1 = _scaled(vertices, crossing[IMAGE], crossing[EDGE_END], half_width, half_height)
    a, b, c = cross3((x0, y0, w0), (x1, y1, w1))
    x, y, slope = column + 0.5 - half_width, row + 0.5 - half_height, a * right + b * down
    aside0, aside1 = (x0 - x * w0, x1 - x * w1) if down else (y0 - y * w0, y1 - y * w1)

    # Horizontal pairs take the steep edges, and vertical pairs the others. So no length of an edge counts twice.
    if (abs(a) >= abs(b)) != (down == 0) or not (abs(slope) > 0 and abs(aside1 - aside0) > 0):
        return _Blend(False, start, end, 0.0, 0.0, 0.0, 0.0, 0.0)
    distance, weight = -(a * x + b * y + c) / slope, min(max(aside1 / (aside1 - aside0), 0.0), 1.0)
    changed, other, sign = (end, start, 1.0) if distance > 0.5 else (start, end, -1.0)
    share, w = abs(distance - 0.5), weight * w0 + (1 - weight) * w1
    scale = sign / (slope * w) if w > 0 else 0.0
    by_x, by_y = a * scale * half_width, b * scale * half_height
    return _Blend(share < 1, changed, other, min(share, 0.5), weight, by_x, by_y, c * scale)


@inline
def _scaled(vertices: Vertices, image: int, row: int, half_width: float, half_height: float) -> tuple[float, ...]:
    x, y, _, w = vertices.values[image * vertices.stride + 4 * row :][:4]
    return x * half_width, y * half_height, np.float64(w)


@kernel
def blend_pairs(
    images: Images, vertices: Vertices, crossings: NDArray[np.int32], channels: int, color: Array, out: Array
) -> None:
    for index in range(len(crossings)):
        at = _blend_of(images, vertices, crossings[index])
        for channel in range(channels if at.applies else 0):
            changed, other = at.changed * channels + channel, at.other * channels + channel
            out[changed] += at.share * (color[other] - color[changed])


@kernel
def pair_gradients(
    images: Images,
    vertices: Vertices,
    crossings: NDArray[np.int32],
    channels: int,
    color: Array,
    d_out: Array,
    d_color: Array,
    d_pos: NDArray[np.float64],
) -> None:
    for index in range(len(crossings)):
        crossing = crossings[index]
        at, d_share = _blend_of(images, vertices, crossing), 0.0
        if not at.applies:
            continue
        for channel in range(channels):
            changed, other = at.changed * channels + channel, at.other * channels + channel
            d_color[changed] -= at.share * d_out[changed]
            d_color[other] += at.share * d_out[changed]
            d_share += d_out[changed] * (color[other] - color[changed])
        for row, weight in ((crossing[EDGE_START], at.weight), (crossing[EDGE_END], 1 - at.weight)):
            to = crossing[IMAGE] * vertices.stride + 4 * row
            d_pos[to] += d_share * weight * at.by_x
            d_pos[to + 1] += d_share * weight * at.by_y
            d_pos[to + 3] += d_share * weight * at.by_w
