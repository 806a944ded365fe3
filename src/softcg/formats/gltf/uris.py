"""What a `uri` means: bytes that it holds itself, or the name of a local file. Nothing is downloaded."""

import base64
import re
from urllib.parse import unquote, unquote_to_bytes

from softcg.formats.gltf.entry import Entry

# A scheme of one letter is a Windows drive, and `file:` is another way to write an absolute path.
_REMOTE = re.compile(r"(?!file:)[a-z][a-z0-9+.-]+://", re.IGNORECASE)


def embedded_bytes(entry: Entry) -> bytes | None:
    """The content of the entry's uri, if it is a data URI."""
    uri = entry.text("uri")
    if uri[:5].lower() != "data:":
        return None
    header, _, content = uri.partition(",")
    data = unquote_to_bytes(content)
    if not header.lower().endswith(";base64"):
        return data
    try:
        return base64.b64decode(data, validate=True)
    except ValueError as error:
        raise entry.error(f"has a data URI that is not valid base64: {error}") from error


def file_reference(entry: Entry) -> str:
    """The path that the entry's uri spells."""
    uri = entry.text("uri")
    if _REMOTE.match(uri):
        raise entry.error(f"is at '{uri}', and softcg never downloads; refer to a copy beside the model")
    return unquote(uri)
