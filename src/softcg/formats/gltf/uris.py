"""What a `uri` means: bytes that it holds itself, or the name of a local file. Nothing is downloaded."""

import base64
import re
from urllib.parse import unquote, unquote_to_bytes

from softcg.formats.gltf.entry import Entry

# A scheme of one letter is a Windows drive, and `file:` is another way to write an absolute path.
_REMOTE = re.compile(r"(?!file:)[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_SPACE_AND_CONTROLS = "".join(map(chr, range(0x21)))


def is_embedded(entry: Entry) -> bool:
    return entry.text("uri").lstrip(_SPACE_AND_CONTROLS)[:5].lower() == "data:"


def embedded_bytes(entry: Entry) -> bytes | None:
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


def file_reference(entry: Entry) -> str:
    """The path that the entry's uri spells."""
    uri = _uri(entry)
    if _REMOTE.match(uri):
        raise entry.error(f"is at '{uri}', and softcg never downloads; refer to a copy beside the model")
    return unquote(uri)


def _uri(entry: Entry) -> str:
    """Cleaned as the specification recommends, which lets base64 come in lines."""
    return entry.text("uri").strip(_SPACE_AND_CONTROLS).replace("\t", "").replace("\r", "").replace("\n", "")
