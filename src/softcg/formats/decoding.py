"""Bytes to text, for every reader."""

import json
import math
from typing import Any

from softcg.formats.model_file import ModelFile

_ENCODINGS = ["utf_32", "utf_16", "utf_8", "cp1252", "latin_1"]


def decode(data: bytes) -> bytes:
    """Text in one of the usual encodings and with any line ends, as UTF-8 with newlines."""
    from charset_normalizer import from_bytes

    # Rows of numbers mislead a judge of prose, so it is shown a single character, and goes by which encoding fits.
    text = from_bytes(
        data, steps=1, chunk_size=1, threshold=math.inf, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    encoded = str(text).encode()
    return encoded.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in encoded else encoded


def parse_json(file: ModelFile, data: bytes) -> Any:
    try:
        return json.loads(decode(data))
    except ValueError as error:
        raise file.error(f"this is not valid JSON: {error}") from error
    except RecursionError as error:
        raise file.error("the JSON is nested beyond Python's recursion limit") from error
