"""One primitive of a mesh: the accessors that it names, and the arrays that they hold."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.formats.gltf.accessors import Accessors, as_floats
from softcg.formats.gltf.draco import Compressed, Decoded, compressed_part, decode_draco
from softcg.formats.gltf.json_object import JsonObject
from softcg.formats.gltf.textures import UvSets
from softcg.formats.salvage import attempt, leaving_out, note_fault
from softcg.geometry.rows import compacted
from softcg.images.colors import srgb_from_linear

# The seven ways in which a primitive joins a sequence of vertices.

Indices = NDArray[np.integer[Any]]
Kind = Literal["faces", "lines", "points"]


class Mode(NamedTuple):
    kind: Kind
    assemble: Callable[[Indices], Indices]
    fewest: int  # vertices that make one element
    step: int  # vertices that each further element takes


def _line_strip(order: Indices) -> Indices:
    return np.column_stack([order[:-1], order[1:]])


def _line_loop(order: Indices) -> Indices:
    return np.column_stack([order, np.roll(order, -1)])


def _triangle_strip(order: Indices) -> Indices:
    faces = np.column_stack([order[:-2], order[1:-1], order[2:]])
    faces[1::2] = faces[1::2, (0, 2, 1)]  # or every other triangle would face backwards
    return faces


def _triangle_fan(order: Indices) -> Indices:
    return np.column_stack([order[1:-1], order[2:], np.repeat(order[:1], len(order[2:]))])


TRIANGLES = 4

MODES = {
    0: Mode("points", lambda order: order, fewest=1, step=1),
    1: Mode("lines", lambda order: order.reshape(-1, 2), fewest=2, step=2),
    2: Mode("lines", _line_loop, fewest=2, step=1),
    3: Mode("lines", _line_strip, fewest=2, step=1),
    TRIANGLES: Mode("faces", lambda order: order.reshape(-1, 3), fewest=3, step=3),
    5: Mode("faces", _triangle_strip, fewest=3, step=1),
    6: Mode("faces", _triangle_fan, fewest=3, step=1),
}


Floats = NDArray[np.float32]
Named = tuple[tuple[str, JsonObject], ...]  # accessors, by the names of their attributes

MORPHED = ("POSITION", "NORMAL", "TANGENT")


@dataclass(frozen=True)
class Primitive:
    """Where a shape's data is. Equal primitives decode to the same arrays."""

    entry: JsonObject = field(compare=False)
    mode: Mode
    indices: JsonObject | None
    attributes: Named
    uv_sets: UvSets
    targets: tuple[Named, ...]
    draco: Compressed | None

    @staticmethod
    def of(entry: JsonObject, uv_sets: UvSets) -> "Primitive":
        return Primitive(
            entry,
            mode=entry.choice("mode", MODES, TRIANGLES),
            indices=entry.follow_optional("indices", "accessors"),
            attributes=_named(entry.child("attributes"), needed="POSITION"),
            uv_sets=uv_sets,
            targets=tuple(_named(target) for target in attempt("morphing", entry.children, "targets") or ()),
            draco=compressed_part(entry),
        )


class PrimitiveData(NamedTuple):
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
        self._is_normalized = self._attributes["POSITION"].flag("normalized")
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

    def decode(self) -> PrimitiveData:
        """All but the positions and the indices can be done without."""
        # Draco gives a list of triangles, even for a strip.
        mode = self._primitive.mode if self._draco.corners is None else MODES[TRIANGLES]
        order = np.arange(len(self._positions)) if self._order is None else self._order
        elements = self._in_range(self._assemble(mode, order), mode)
        if len(order) < len(self._positions):  # many primitives may each draw a little of one large array
            self._rows, elements = compacted(elements)
        positions = as_floats(self._positions[self._rows], self._is_normalized)
        if not np.isfinite(positions).all():
            note_fault(self._attributes["POSITION"].error("holds NaN or infinity"), "those vertices are left out")
        normals = self._floats("NORMAL", "VEC3")
        uvs, uvs2 = (self._floats(f"TEXCOORD_{index}", "VEC2") for index in self._primitive.uv_sets)
        colors = attempt("COLOR_0", self._stored, "COLOR_0", "VEC3", "VEC4") if "COLOR_0" in self._attributes else None
        return PrimitiveData(
            mode.kind,
            elements,
            positions,
            normals,
            None if normals is None else self._floats("TANGENT", "VEC4"),  # as the specification says
            uvs,
            uvs2,
            None if colors is None else _srgb(colors),
            *(attempt("skinning", self._influences) or (None, None)),
            [attempt("the morph target", self._offsets, target) or {} for target in self._primitive.targets],
        )

    def _vertex_order(self) -> Indices | None:
        if self._draco.corners is not None:
            return self._draco.corners
        return self._accessors.indices(self._primitive.indices) if self._primitive.indices else None

    def _in_range(self, elements: Indices, mode: Mode) -> Indices:
        entry, highest, count = self._primitive.entry, elements.max(initial=0), len(self._positions)
        if highest < count:
            return elements
        sound = elements[(elements.reshape(len(elements), -1) < count).all(axis=1)]
        blamed = self._primitive.indices or entry
        fault = blamed.error(f"holds the index {highest}, but {entry.place} has {count} vertices")
        note_fault(fault, f"{len(elements) - len(sound)} of its {len(elements)} {mode.kind} are left out")
        return sound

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
        offsets = {}
        for name, accessor in target:
            if name in MORPHED and name in self._attributes:
                stored = self._kept(self._accessors.stored(accessor, "VEC3"), accessor)
                offsets[name] = as_floats(stored, accessor.flag("normalized"))
                if not np.isfinite(offsets[name]).all():
                    raise accessor.error("holds NaN or infinity")
        return offsets

    def _floats(self, name: str, kind: str) -> Floats | None:
        if accessor := self._attributes.get(name):
            with leaving_out(name):
                return as_floats(self._stored(name, kind), accessor.flag("normalized"))
        return None

    def _stored(self, name: str, *types: str) -> NDArray[Any]:
        return self._kept(self._whole(name, *types), self._attributes[name])

    def _whole(self, name: str, *types: str) -> NDArray[Any]:
        if name in self._draco.attributes:
            return self._accessors.adopted(self._attributes[name], self._draco.attributes[name], *types)
        return self._accessors.stored(self._attributes[name], *types)

    def _kept(self, values: NDArray[Any], accessor: JsonObject) -> NDArray[Any]:
        if len(values) != len(self._positions):
            raise self._primitive.entry.error(
                f"has {len(self._positions)} positions, but its attribute {accessor.place} has {len(values)}"
            )
        return values[self._rows]


def _named(attributes: JsonObject, needed: str | None = None) -> Named:
    """Names that start with an underscore are an application's own."""
    if needed:
        attributes.follow(needed, "accessors")
    names = (name for name in sorted(attributes) if name[:1] != "_")
    found = ((name, attempt("it", attributes.follow, name, "accessors")) for name in names)
    return tuple((name, accessor) for name, accessor in found if accessor)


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
