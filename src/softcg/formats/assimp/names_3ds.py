"""The names in a 3DS file. They predate UTF-8, and assimp-py refuses a file in which one has an accent."""

import struct

from softcg.formats.decoding import decode

_HEADER = struct.Struct("<HI")  # a chunk's kind, and its length with the header
_OBJECT, _MESH, _FACES = 0x4000, 0x4100, 0x4120
# Chunks that begin with a name: an object, a material, a map's file, a group of faces, a node and its instance.
_NAMED = {_OBJECT, 0xA000, 0xA300, 0x4130, 0xB010, 0xB011}
_MAPS = {0xA200, 0xA204, 0xA210, 0xA220, 0xA230, 0xA33C, 0xA33D}
# Chunks that hold others: the file, the editor's data, a material, the keyframer and its nodes.
_PARENTS = {0x4D4D, 0x3D3D, _OBJECT, _MESH, _FACES, 0xAFFF, *_MAPS, *range(0xB000, 0xB008)}
_DEEPEST_NAME = 6


def with_utf8_names(data: bytes) -> tuple[bytes, list[str]]:
    """The file with its names in UTF-8, and the names of its meshes in order. Damage is left for Assimp to report."""
    mesh_names: list[str] = []

    def rewrite(chunks: memoryview, depth: int, owner: bytes) -> bytes:
        rewritten = []
        while len(chunks) >= _HEADER.size and depth <= _DEEPEST_NAME:
            kind, length = _HEADER.unpack_from(chunks)
            if not _HEADER.size <= length <= len(chunks):
                break
            head, body, chunks = b"", chunks[_HEADER.size : length], chunks[length:]
            if kind in _NAMED:
                name = bytes(body).partition(b"\0")[0]
                head, body = (name if name.isascii() else decode(name)) + b"\0", body[len(name) + 1 :]
            elif kind == _FACES:  # a count, and 8 bytes for each face, come before its chunks
                size = 2 + 8 * int.from_bytes(body[:2], "little")
                head, body = bytes(body[:size]), body[size:]
            elif kind == _MESH:
                mesh_names.append(owner.rstrip(b"\0").decode(errors="replace"))
            content = head + (rewrite(body, depth + 1, head) if kind in _PARENTS else body)
            rewritten.append(_HEADER.pack(kind, _HEADER.size + len(content)) + content)
        return b"".join([*rewritten, chunks])

    return rewrite(memoryview(data), 0, b""), mesh_names
