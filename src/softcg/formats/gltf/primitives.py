"""One primitive of a mesh: the accessors that it names, and the arrays that they hold."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.formats.gltf.accessors import Accessors, as_floats
from softcg.formats.gltf.entry import Entry
from softcg.formats.gltf.materials import Surface
from softcg.formats.gltf.modes import MODES, TRIANGLES, Indices, Kind, Mode
from softcg.images.colors import srgb_from_linear

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Primitive:
    """Where a shape's data is. Equal primitives decode to the same arrays."""

    entry: Entry = field(compare=False)
    mode: Mode
    indices: Entry | None
    positions: Entry
    normals: Entry | None
    uvs: Entry | None
    colors: Entry | None
    opaque: bool


class Part(NamedTuple):
    """A decoded primitive. `elements` are its faces, lines or points, as `kind` says."""

    kind: Kind
    elements: Indices
    positions: Floats
    normals: Floats | None
    uvs: Floats | None
    colors: Floats | None


def describe(entry: Entry, surface: Surface) -> Primitive:
    attributes = entry.child("attributes")
    positions = attributes.follow("POSITION", "accessors")
    if entry.extension("KHR_draco_mesh_compression") and "bufferView" not in positions:
        raise entry.error("has data only for KHR_draco_mesh_compression, which softcg cannot read")
    return Primitive(
        entry,
        mode=entry.choice("mode", MODES, TRIANGLES),
        indices=entry.follow_optional("indices", "accessors"),
        positions=positions,
        normals=attributes.follow_optional("NORMAL", "accessors"),
        uvs=attributes.follow_optional(surface.uv_attribute, "accessors"),
        colors=attributes.follow_optional("COLOR_0", "accessors"),
        opaque=surface.opaque,
    )


def decode(primitive: Primitive, accessors: Accessors) -> Part:
    positions = accessors.stored(primitive.positions, "VEC3")
    order = _vertex_order(primitive, accessors, len(positions))
    rows: slice | Indices = slice(None)
    if len(order) < len(positions):  # many primitives may each draw a little of one large array
        rows, order = np.unique(order, return_inverse=True)

    def stored(accessor: Entry, *types: str) -> NDArray[Any]:
        values = accessors.stored(accessor, *types)
        if len(values) != len(positions):
            raise primitive.entry.error(
                f"has {len(positions)} positions, but its attribute {accessor.place} has {len(values)}"
            )
        return values[rows]

    def floats(accessor: Entry | None, kind: str) -> Floats | None:
        return as_floats(stored(accessor, kind), accessor.flag("normalized")) if accessor else None

    return Part(
        primitive.mode.kind,
        _assemble(primitive, order),
        positions=as_floats(positions[rows], primitive.positions.flag("normalized")),
        normals=floats(primitive.normals, "VEC3"),
        uvs=floats(primitive.uvs, "VEC2"),
        colors=_srgb(stored(primitive.colors, "VEC3", "VEC4"), primitive.opaque) if primitive.colors else None,
    )


def _vertex_order(primitive: Primitive, accessors: Accessors, vertex_count: int) -> Indices:
    if primitive.indices is None:
        return np.arange(vertex_count)
    order = accessors.indices(primitive.indices)
    if order.max() >= vertex_count:
        raise primitive.indices.error(
            f"holds the index {order.max()}, but {primitive.entry.place} has {vertex_count} vertices"
        )
    return order.astype(np.intp)


def _assemble(primitive: Primitive, order: Indices) -> Indices:
    mode = primitive.mode
    spare = len(order) if len(order) < mode.fewest else len(order) % mode.step
    if spare:
        primitive.entry.warn(f"has {len(order)} corners; the last {spare} make nothing and are left out")
    return mode.assemble(order[: len(order) - spare])


def _srgb(stored: NDArray[Any], opaque: bool) -> Floats:
    colors = np.ones((len(stored), 4), np.float32)
    if stored.dtype in (np.uint8, np.uint16) and len(stored) > np.iinfo(stored.dtype).max:
        levels = np.arange(np.iinfo(stored.dtype).max + 1, dtype=stored.dtype)  # fewer than the vertices
        colors[:, :3] = srgb_from_linear(_fractions(levels)).astype(np.float32)[stored[:, :3]]
    else:
        colors[:, :3] = srgb_from_linear(_fractions(stored[:, :3]))
    if stored.shape[1] == 4 and not opaque:
        colors[:, 3] = _fractions(stored[:, 3])
    return colors


def _fractions(channels: NDArray[Any]) -> Floats:
    # Integer colours have to be normalised, whether or not the writer remembered to say so.
    return np.clip(np.nan_to_num(as_floats(channels, normalized=True)), 0, 1)
