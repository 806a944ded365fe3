"""Typed arrays out of buffer views."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.formats.allowance import Allowance
from softcg.formats.gltf.buffers import Buffers
from softcg.formats.gltf.json_object import JsonObject
from softcg.formats.salvage import fatal

_UNSIGNED = {5121: "u1", 5123: "<u2", 5125: "<u4"}
_COMPONENTS = {5120: "i1", 5122: "<i2", 5126: "<f4"} | _UNSIGNED
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}

# An accessor with no buffer view is all zeros, so no data bounds its count. It may have an element
# for each byte of the buffers, and this many more.
MAX_ELEMENTS_WITHOUT_DATA = 1_000_000


class Accessors:
    def __init__(self, root: JsonObject, buffers: Buffers) -> None:
        self.buffers = buffers
        self.allowance = Allowance(lambda: buffers.size, root.error)

    def stored(self, accessor: JsonObject, *types: str) -> NDArray[Any]:
        """(count, width), in the stored component type, and without a copy unless it is sparse."""
        values = self._dense(accessor, *types)
        return self._patched(accessor.child("sparse"), values) if "sparse" in accessor else values

    def finite(self, accessor: JsonObject, kind: str) -> NDArray[np.float32]:
        values = as_floats(self.stored(accessor, kind), accessor.flag("normalized"))
        if not np.isfinite(values).all():
            raise accessor.error("holds NaN or infinity")
        return values

    def adopted(self, accessor: JsonObject, decoded: NDArray[Any], *types: str) -> NDArray[Any]:
        """What a decompressor made for an accessor, in the accessor's own component type."""
        width = accessor.choice("type", {name: _WIDTHS[name] for name in types})
        if decoded.shape[1:] != (width,):
            raise accessor.error(f"has {width} components, but its compressed data has the shape {decoded.shape}")
        component = accessor.choice("componentType", _COMPONENTS)
        return decoded if decoded.dtype.kind == "f" else decoded.astype(component)

    def count(self, accessor: JsonObject) -> int:
        """The number of elements, checked against the data that is there."""
        return len(self._dense(accessor, *_WIDTHS))

    def indices(self, accessor: JsonObject) -> NDArray[np.unsignedinteger[Any]]:
        accessor.choice("componentType", _UNSIGNED)
        return self.stored(accessor, "SCALAR")[:, 0]

    def _dense(self, accessor: JsonObject, *types: str) -> NDArray[Any]:
        width = accessor.choice("type", {name: _WIDTHS[name] for name in types})
        component = accessor.choice("componentType", _COMPONENTS)
        count = accessor.integer("count", low=1)
        if "bufferView" in accessor:
            return self._strided(accessor, count, width, component)
        limit = self.buffers.size + MAX_ELEMENTS_WITHOUT_DATA
        if count > limit:
            raise fatal(accessor.error(f"has no bufferView and {count:,} elements; the limit is {limit:,}"))
        return np.broadcast_to(np.zeros(width, component), (count, width))

    def _strided(self, source: JsonObject, count: int, width: int, component: str) -> NDArray[Any]:
        """The elements that `source` locates with its bufferView and byteOffset."""
        view = source.follow("bufferView", "bufferViews")
        data = self.buffers.view(view)
        component_size = np.dtype(component).itemsize
        size = width * component_size
        stride = view.integer("byteStride", 0) or size
        if stride < size:
            raise source.error(f"has elements of {size} bytes, but {view.place} has a byteStride of {stride}")
        offset = source.integer("byteOffset", 0)
        end = offset + (count - 1) * stride + size
        if end > len(data):
            raise source.error(f"needs {end} bytes for {count} elements, but {view.place} has {len(data)}")
        return np.ndarray((count, width), component, data, offset, (stride, component_size))

    def _patched(self, sparse: JsonObject, base: NDArray[Any]) -> NDArray[Any]:
        count, indices = sparse.integer("count", low=1), sparse.child("indices")
        rows = self._strided(indices, count, 1, indices.choice("componentType", _UNSIGNED))[:, 0]
        replacements = self._strided(sparse.child("values"), count, base.shape[1], base.dtype.str)
        if rows.max() >= len(base):
            raise indices.error(f"holds the index {rows.max()}, but the accessor has {len(base)} elements")
        values = base.copy()
        values[rows] = replacements
        return values


def as_floats(stored: NDArray[Any], normalized: bool) -> NDArray[np.float32]:
    """Normalised integers span 0 to 1, or -1 to 1 if signed. Others keep their value."""
    values = stored.astype(np.float32, copy=False)
    if normalized and stored.dtype.kind != "f":
        return np.maximum(values / np.iinfo(stored.dtype).max, -1)
    return values
