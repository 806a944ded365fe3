"""The bytes of a .gltf or .glb file, as a JSON document and its binary chunk."""

import struct

from softcg.formats.decoding import parse_json
from softcg.formats.gltf.entry import Entry
from softcg.formats.model_file import ModelFile

_HEADER = struct.Struct("<4sII")  # magic, version, length of the file
_CHUNK_HEADER = struct.Struct("<I4s")  # length of the content, type


def open_document(file: ModelFile) -> tuple[Entry, memoryview | None]:
    """The root object, and the binary chunk if there is one. The content decides, not the suffix."""
    text, binary = file.read_bytes(), None
    if not text:
        raise file.error("the file is empty")
    if text.startswith(b"glTF"):
        text, binary = _split_glb(file, memoryview(text))
    fields = parse_json(file, text)
    if not isinstance(fields, dict):
        raise file.error("the glTF document must be a JSON object")
    root = Entry(file, fields)
    _check_version(root.child("asset"))
    return root, binary


def _split_glb(file: ModelFile, data: memoryview) -> tuple[bytes, memoryview | None]:
    if len(data) < _HEADER.size:
        raise file.error("the file is cut short in the GLB header")
    _, version, length = _HEADER.unpack_from(data)
    if version != 2:
        raise file.error(f"the GLB header says version {version}, and only version 2 can be read")
    if length > len(data):
        raise file.error(f"the file is cut short: its header says {length} bytes, and it has {len(data)}")

    kind, text, rest = _next_chunk(file, data[_HEADER.size : length])
    if kind != b"JSON":
        raise file.error("the first chunk of a GLB file must be JSON")
    unpadded = bytes(text).rstrip(b"\0")  # some writers pad with zeros instead of spaces
    if not rest:
        return unpadded, None
    # Only the second chunk can be the binary one. Any others belong to extensions.
    kind, content, _ = _next_chunk(file, rest)
    return unpadded, content if kind == b"BIN\0" else None


def _next_chunk(file: ModelFile, data: memoryview) -> tuple[bytes, memoryview, memoryview]:
    """The type and the content of the first chunk in `data`, and what follows it."""
    if len(data) < _CHUNK_HEADER.size:
        raise file.error("the file is cut short in the header of a GLB chunk")
    length, kind = _CHUNK_HEADER.unpack_from(data)
    rest = data[_CHUNK_HEADER.size :]
    if length > len(rest):
        raise file.error(f"the file is cut short: a GLB chunk needs {length} bytes, and {len(rest)} are left")
    return kind, rest[:length], rest[length:]


def _check_version(asset: Entry) -> None:
    version, needed = asset.text("version"), asset.text("minVersion", "2.0")
    if version.partition(".")[0] != "2":
        raise asset.error(f"says glTF version {version!r}, and only version 2 can be read")
    if needed != "2.0":
        raise asset.error(f"needs a reader of glTF version {needed!r}, and this one reads 2.0")
