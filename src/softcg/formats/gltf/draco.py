"""KHR_draco_mesh_compression, through DracoPy."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.errors import MissingExtraError
from softcg.extras import import_extra
from softcg.formats.gltf.buffers import Buffers
from softcg.formats.gltf.draco_header import declared_elements
from softcg.formats.gltf.entry import Entry

_BYTES_PER_ELEMENT = 12  # a position, or a triangle's indices


class Compressed(NamedTuple):
    view: Entry
    ids: tuple[tuple[str, int], ...]  # glTF's name for each attribute, and its unique id in the data


class Decoded(NamedTuple):
    corners: NDArray[Any] | None  # three for each triangle; None for a cloud of points
    attributes: dict[str, NDArray[Any]]


def compressed_part(primitive: Entry) -> Compressed | None:
    """None where there is no Draco data, or where the same is also there uncompressed."""
    draco = primitive.extension("KHR_draco_mesh_compression")
    if draco is None:
        return None
    ids, attributes = draco.child("attributes"), primitive.child("attributes")
    accessors = [attributes.follow(name, "accessors") for name in ids]
    if "indices" in primitive:
        accessors.append(primitive.follow("indices", "accessors"))
    if all("bufferView" in accessor for accessor in accessors):
        return None
    return Compressed(draco.follow("bufferView", "bufferViews"), tuple((name, ids.integer(name)) for name in ids))


def decode_draco(compressed: Compressed, buffers: Buffers) -> Decoded:
    view = compressed.view
    try:
        draco = import_extra("DracoPy", "draco", "Draco compression")
    except MissingExtraError as error:
        raise MissingExtraError(f"{view.file.path}: {error}") from error
    data = bytes(buffers.view(view))
    declared = _BYTES_PER_ELEMENT * declared_elements(data)
    buffers.count_decompressed(view, declared)  # a few bytes can stand for any number of equal points
    try:
        geometry = draco.decode(data)
        by_id = {attribute["unique_id"]: attribute["data"] for attribute in geometry.attributes}
        corners = np.ravel(geometry.faces) if isinstance(geometry, draco.DracoMesh) else None
    except Exception as error:  # its own exceptions have no common base, and its C++ raises others
        raise view.error(f"is not valid Draco data: {error}") from error
    attributes = {}
    for name, unique_id in compressed.ids:
        if by_id.get(unique_id) is None:
            raise view.error(f"holds no Draco attribute with the id {unique_id}, which {name} refers to")
        attributes[name] = by_id[unique_id]
    size = sum(each.nbytes for each in (corners, *attributes.values()) if each is not None)
    buffers.count_decompressed(view, max(size - declared, 0))
    return Decoded(corners, attributes)
