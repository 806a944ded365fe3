"""The bytes of a compressed buffer view."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.formats.gltf.entry import Entry
from softcg.formats.gltf.meshopt.attributes import decode_attributes
from softcg.formats.gltf.meshopt.filters import FILTERS
from softcg.formats.gltf.meshopt.indices import decode_sequence, decode_triangles
from softcg.formats.gltf.meshopt.stream import Bytes, DamageError

_INDEX_DECODERS = {"ATTRIBUTES": None, "TRIANGLES": decode_triangles, "INDICES": decode_sequence}


def decompress(compression: Entry, data: memoryview) -> memoryview:
    """`compression` is the view's extension object, and `data` the bytes that it locates."""
    try:
        return _decode(compression, np.frombuffer(data, np.uint8)).data.cast("B").toreadonly()
    except DamageError as error:
        raise compression.error(f"is damaged: the data {error}") from error


def _decode(compression: Entry, data: Bytes) -> NDArray[Any]:
    count, stride = compression.integer("count", low=1), compression.integer("byteStride")
    decode_indices = compression.choice("mode", _INDEX_DECODERS)
    chosen = compression.choice("filter", {"NONE": FILTERS["NONE"]} if decode_indices else FILTERS, "NONE")
    if stride not in ((2, 4) if decode_indices else chosen.strides):
        raise compression.error(f"has a byteStride of {stride}, which its mode and filter do not allow")
    if decode_indices is None:
        return chosen.undo(decode_attributes(data, count, stride))
    if decode_indices is decode_triangles and count % 3:
        raise compression.error(f"has {count} indices, which do not make whole triangles")
    return decode_indices(data, count).astype(f"<u{stride}", copy=False)
