"""Raw bytes: the .gltf or .glb container, what a `uri` means, and buffers and their views. Nothing is downloaded."""

import base64
import re
import struct
from pathlib import Path
from urllib.parse import unquote, unquote_to_bytes

from softcg.errors import FormatError
from softcg.formats.decoding import parse_json
from softcg.formats.gltf.json_object import JsonObject
from softcg.formats.model_file import ModelFile
from softcg.formats.salvage import fatal

_HEADER = struct.Struct("<4sII")  # magic, version, length of the file
_CHUNK_HEADER = struct.Struct("<I4s")  # length of the content, type


def open_document(file: ModelFile) -> tuple[JsonObject, memoryview | None]:
    """The root object, and the binary chunk if there is one. The content decides, not the suffix."""
    text, binary = file.read_bytes(), None
    if not text:
        raise file.error("the file is empty")
    if text.startswith(b"glTF"):
        text, binary = _split_glb(file, memoryview(text))
    fields = parse_json(file, text)
    if not isinstance(fields, dict):
        raise file.error("the glTF document must be a JSON object")
    root = JsonObject(file, fields)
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


def _check_version(asset: JsonObject) -> None:
    version, needed = asset.text("version"), asset.text("minVersion", "2.0")
    if version.partition(".")[0] != "2":
        raise asset.error(f"says glTF version {version!r}, and only version 2 can be read")
    if needed != "2.0":
        raise asset.error(f"needs a reader of glTF version {needed!r}, and this one reads 2.0")


# A scheme of one letter is a Windows drive, and `file:` is another way to write an absolute path.
_REMOTE = re.compile(r"(?!file:)[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_SPACE_AND_CONTROLS = "".join(map(chr, range(0x21)))


def is_embedded(entry: JsonObject) -> bool:
    return entry.text("uri").lstrip(_SPACE_AND_CONTROLS)[:5].lower() == "data:"


def embedded_bytes(entry: JsonObject) -> bytes | None:
    """The content of the entry's uri, if it is a data URI."""
    if not is_embedded(entry):
        return None
    header, _, content = _uri(entry).partition(",")
    data = unquote_to_bytes(content)
    if not header.lower().endswith(";base64"):
        return data
    try:
        return base64.b64decode(data + b"=" * (-len(data) % 4), validate=True)  # browsers need no padding
    except ValueError as error:
        raise entry.error(f"has a data URI that is not valid base64: {error}") from error


def file_reference(entry: JsonObject) -> str:
    """The path that the entry's uri spells."""
    uri = _uri(entry)
    if _REMOTE.match(uri):
        raise entry.error(f"is at '{uri}', and softcg never downloads; refer to a copy beside the model")
    return unquote(uri)


def _uri(entry: JsonObject) -> str:
    """Cleaned as the specification recommends, which lets base64 come in lines."""
    return entry.text("uri").strip(_SPACE_AND_CONTROLS).replace("\t", "").replace("\r", "").replace("\n", "")


MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")

# Compressed data may grow to this many times the size of the buffers, and this many bytes more.
MAX_COMPRESSION_RATIO = 100
MAX_DECOMPRESSED_BYTES = 256_000_000


class Buffers:
    """Loads each buffer once, when it is first needed."""

    def __init__(self, binary_chunk: memoryview | None) -> None:
        self._binary_chunk = binary_chunk
        self._buffers: dict[JsonObject, memoryview] = {}
        self._failures: dict[JsonObject, str] = {}
        self._files: dict[Path, bytes] = {}
        self._decompressed: dict[JsonObject, memoryview] = {}
        self._bytes_read = len(binary_chunk or b"")
        self._bytes_decompressed = 0

    @property
    def size(self) -> int:
        """The bytes of data that have been seen so far."""
        return self._bytes_read + self._bytes_decompressed

    def view(self, view: JsonObject) -> memoryview:
        compression = next(filter(None, map(view.extension, MESHOPT)), None)
        if compression is None:
            return self._slice(view)
        if view not in self._decompressed:
            from softcg.formats.gltf.meshopt import decompress

            data = self._slice(compression)
            self.count_decompressed(view, compression.integer("count") * compression.integer("byteStride"))
            self._decompressed[view] = decompress(compression, data)
        return self._decompressed[view]

    def count_decompressed(self, view: JsonObject, size: int) -> None:
        self._bytes_decompressed += size
        limit = MAX_COMPRESSION_RATIO * self._bytes_read + MAX_DECOMPRESSED_BYTES
        if self._bytes_decompressed > limit:
            raise fatal(view.error(f"decompresses beyond the limit of {limit:,} bytes for a file of this size"))

    def _slice(self, view: JsonObject) -> memoryview:
        buffer = view.follow("buffer", "buffers")
        start = view.integer("byteOffset", 0)
        end = start + view.integer("byteLength")
        data = self._buffer(buffer)
        if end > len(data):
            raise view.error(f"ends at byte {end}, but {buffer.place} has {len(data)}")
        return data[start:end]

    def _buffer(self, buffer: JsonObject) -> memoryview:
        if buffer in self._failures:
            raise FormatError(self._failures[buffer])
        if buffer not in self._buffers:
            try:
                length, data = buffer.integer("byteLength"), self._load(buffer)
            except FormatError as error:
                self._failures[buffer] = str(error)  # or each primitive would decode it again
                raise
            if len(data) < length:
                raise fatal(buffer.error(f"is cut short: its byteLength is {length}, and it has {len(data)} bytes"))
            self._buffers[buffer] = memoryview(data)[:length]
        return self._buffers[buffer]

    def _load(self, buffer: JsonObject) -> bytes | memoryview:
        if "uri" not in buffer:
            if self._binary_chunk is None or buffer.place != "buffers[0]":
                raise buffer.error("has no uri, and is not the binary chunk of a GLB file")
            return self._binary_chunk
        data = embedded_bytes(buffer)
        if data is None:
            return self._read_file(buffer)
        self._bytes_read += len(data)
        return data

    def _read_file(self, buffer: JsonObject) -> bytes:
        reference = file_reference(buffer)
        path = buffer.file.find_buffer(reference)
        if path is None:
            raise buffer.error(f"is in the file '{reference}', which was not found beside the model")
        if path not in self._files:
            try:
                self._files[path] = path.read_bytes()
            except OSError as error:
                raise buffer.error(f"cannot be read from '{reference}': {error.strerror}") from error
            self._bytes_read += len(self._files[path])
            buffer.file.images.add_file(path)
        return self._files[path]
