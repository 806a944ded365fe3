"""One primitive of a mesh: the accessors that it names, and the arrays that they hold."""

import itertools
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.formats.gltf.accessors import Accessors, as_floats
from softcg.formats.gltf.draco import Compressed, Decoded, compressed_part, decode_draco
from softcg.formats.gltf.entry import Entry
from softcg.formats.gltf.modes import MODES, TRIANGLES, Indices, Kind, Mode
from softcg.formats.gltf.textures import UvSets
from softcg.images.colors import srgb_from_linear

Floats = NDArray[np.float32]
Named = tuple[tuple[str, Entry], ...]  # accessors, by the names of their attributes

MORPHED = ("POSITION", "NORMAL", "TANGENT")


@dataclass(frozen=True)
class Primitive:
    """Where a shape's data is. Equal primitives decode to the same arrays."""

    entry: Entry = field(compare=False)
    mode: Mode
    indices: Entry | None
    attributes: Named
    uv_sets: UvSets
    targets: tuple[Named, ...]
    draco: Compressed | None

    @staticmethod
    def of(entry: Entry, uv_sets: UvSets) -> "Primitive":
        return Primitive(
            entry,
            mode=entry.choice("mode", MODES, TRIANGLES),
            indices=entry.follow_optional("indices", "accessors"),
            attributes=_named(entry.child("attributes")),
            uv_sets=uv_sets,
            targets=tuple(_named(target) for target in entry.children("targets")),
            draco=compressed_part(entry),
        )


class Part(NamedTuple):
    """A decoded primitive. `elements` are its faces, lines or points, as `kind` says."""

    kind: Kind
    elements: Indices
    positions: Floats
    normals: Floats | None
    tangents: Floats | None
    uvs: Floats | None
    uvs2: Floats | None
    colors: Floats | None
    joints: NDArray[Any] | None
    weights: Floats | None
    targets: list[dict[str, Floats]]


class Source:
    """A primitive's data, whether in accessors or in Draco, of which `decode` makes a Part."""

    def __init__(self, primitive: Primitive, accessors: Accessors) -> None:
        self._primitive = primitive
        self._accessors = accessors
        self._attributes = dict(primitive.attributes)
        self._draco = decode_draco(primitive.draco, accessors.buffers) if primitive.draco else Decoded(None, {})
        self._rows: slice | Indices = slice(None)
        self._positions = self._whole("POSITION", "VEC3")
        self._order = self._vertex_order()

    @property
    def corner_count(self) -> int:
        return len(self._positions if self._order is None else self._order)

    @property
    def vertex_count(self) -> int:
        """At most this many are kept."""
        return min(len(self._positions), self.corner_count)

    @property
    def joint_sets(self) -> list[int]:
        return list(itertools.takewhile(lambda n: f"JOINTS_{n}" in self._attributes, itertools.count()))

    def decode(self) -> Part:
        order = np.arange(len(self._positions)) if self._order is None else self._checked(self._order)
        if len(order) < len(self._positions):  # many primitives may each draw a little of one large array
            self._rows, order = np.unique(order, return_inverse=True)
        # Draco gives a list of triangles, even for a strip.
        mode = self._primitive.mode if self._draco.corners is None else MODES[TRIANGLES]
        normals = self._floats("NORMAL", "VEC3")
        uvs, uvs2 = (self._floats(f"TEXCOORD_{index}", "VEC2") for index in self._primitive.uv_sets)
        return Part(
            mode.kind,
            self._assemble(mode, order),
            as_floats(self._positions[self._rows], self._attributes["POSITION"].flag("normalized")),
            normals,
            None if normals is None else self._floats("TANGENT", "VEC4"),  # as the specification says
            uvs,
            uvs2,
            _srgb(self._stored("COLOR_0", "VEC3", "VEC4")) if "COLOR_0" in self._attributes else None,
            *self._influences(),
            [self._offsets(target) for target in self._primitive.targets],
        )

    def _vertex_order(self) -> Indices | None:
        if self._draco.corners is not None:
            return self._draco.corners
        return self._accessors.indices(self._primitive.indices) if self._primitive.indices else None

    def _checked(self, order: Indices) -> Indices:
        entry, highest, count = self._primitive.entry, order.max(initial=0), len(self._positions)
        if highest >= count:
            blamed = self._primitive.indices or entry
            raise blamed.error(f"holds the index {highest}, but {entry.place} has {count} vertices")
        return order

    def _assemble(self, mode: Mode, order: Indices) -> Indices:
        spare = len(order) if len(order) < mode.fewest else len(order) % mode.step
        if spare:
            self._primitive.entry.warn(f"has {len(order)} corners; the last {spare} make nothing and are left out")
        return mode.assemble(order[: len(order) - spare])

    def _influences(self) -> tuple[NDArray[Any] | None, Floats | None]:
        joints, weights = [], []
        for index in self.joint_sets:
            if f"WEIGHTS_{index}" not in self._attributes:
                raise self._primitive.entry.error(f"has JOINTS_{index} but no WEIGHTS_{index}")
            joints.append(self._stored(f"JOINTS_{index}", "VEC4"))
            weights.append(_fractions(self._stored(f"WEIGHTS_{index}", "VEC4"), top=np.inf))
            if joints[-1].dtype.kind == "f":
                raise self._primitive.entry.error(f"has floats in JOINTS_{index}, which must hold whole numbers")
        return (np.hstack(joints), np.hstack(weights)) if joints else (None, None)

    def _offsets(self, target: Named) -> dict[str, Floats]:
        return {
            name: as_floats(self._kept(self._accessors.stored(accessor, "VEC3"), accessor), accessor.flag("normalized"))
            for name, accessor in target
            if name in MORPHED and name in self._attributes
        }

    def _floats(self, name: str, kind: str) -> Floats | None:
        accessor = self._attributes.get(name)
        return as_floats(self._stored(name, kind), accessor.flag("normalized")) if accessor else None

    def _stored(self, name: str, *types: str) -> NDArray[Any]:
        return self._kept(self._whole(name, *types), self._attributes[name])

    def _whole(self, name: str, *types: str) -> NDArray[Any]:
        if name in self._draco.attributes:
            return self._accessors.adopted(self._attributes[name], self._draco.attributes[name], *types)
        return self._accessors.stored(self._attributes[name], *types)

    def _kept(self, values: NDArray[Any], accessor: Entry) -> NDArray[Any]:
        if len(values) != len(self._positions):
            raise self._primitive.entry.error(
                f"has {len(self._positions)} positions, but its attribute {accessor.place} has {len(values)}"
            )
        return values[self._rows]


def _named(attributes: Entry) -> Named:
    """Names that start with an underscore are an application's own."""
    return tuple((name, attributes.follow(name, "accessors")) for name in sorted(attributes) if name[:1] != "_")


def _srgb(stored: NDArray[Any]) -> Floats:
    colors = np.ones((len(stored), 4), np.float32)
    if stored.dtype in (np.uint8, np.uint16) and len(stored) > np.iinfo(stored.dtype).max:
        levels = np.arange(np.iinfo(stored.dtype).max + 1, dtype=stored.dtype)  # fewer than the vertices
        colors[:, :3] = srgb_from_linear(_fractions(levels)).astype(np.float32)[stored[:, :3]]
    else:
        colors[:, :3] = srgb_from_linear(_fractions(stored[:, :3]))
    if stored.shape[1] == 4:
        colors[:, 3] = _fractions(stored[:, 3])
    return colors


def _fractions(channels: NDArray[Any], top: float = 1) -> Floats:
    # Integer colours and weights have to be normalised, whether or not the writer remembered to say so.
    return np.clip(np.nan_to_num(as_floats(channels, normalized=True)), 0, top)
