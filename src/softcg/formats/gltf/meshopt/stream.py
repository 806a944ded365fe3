"""Reading a stream that may be damaged.

Every read goes through `byte_at`, which gives zeros past the end. So a decoder never leaves its array, and
need only check, once it is done, that it stopped where the stream does.
"""

import numpy as np
from numpy.typing import NDArray

from softcg.kernel.compiler import inline

Bytes = NDArray[np.uint8]


class DamageError(Exception):
    """The stream breaks the specification. The message completes "the data ..."."""


def check_header(data: Bytes, *allowed: int) -> None:
    if not len(data) or data[0] not in allowed:
        raise DamageError(f"does not start with {' or '.join(f'{header:#x}' for header in allowed)}")


def check_room(data: Bytes, least: int) -> None:
    """Call it before taking memory for as many elements as the file claims."""
    if len(data) < least:
        raise DamageError(f"has {len(data)} bytes, and its count needs at least {least}")


def check_end(reached: int, end: int) -> None:
    if reached != end:
        raise DamageError("is cut short" if reached > end else f"has {end - reached} bytes too many")


@inline
def byte_at(data: Bytes, at: int) -> int:
    return np.int64(data[at]) if at < len(data) else 0  # type: ignore[return-value]


@inline
def varint_at(data: Bytes, at: int) -> tuple[int, int]:
    """A 32-bit number in up to five bytes of seven bits, and the place after it."""
    value = 0
    for shift in range(0, 35, 7):
        byte = byte_at(data, at)
        at += 1
        value |= (byte & 127) << shift
        if byte < 128:
            break
    return value & 0xFFFFFFFF, at
