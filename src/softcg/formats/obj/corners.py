"""The corners of faces, lines and points: `v`, `v/vt`, `v//vn` or `v/vt/vn`, in any mixture."""

from typing import NamedTuple

import numpy as np

from softcg.formats.ragged import Indices, Ragged
from softcg.formats.text import Lines
from softcg.formats.words import SPACE, Words

ABSENT = -1
_SLASH = ord("/")
_SLASHES_TO_SPACES = bytes.maketrans(b"/", b" ")


class Definitions(NamedTuple):
    """The statements that corners refer to."""

    positions: Lines
    uvs: Lines
    normals: Lines


class Corners(NamedTuple):
    """Each corner's three indices, counted from 0 or ABSENT, and how many corners each statement has."""

    positions: Indices
    uvs: Indices
    normals: Indices
    sizes: Indices


def read_corners(lines: Lines, defined: Definitions) -> Corners:
    written = Corners(*map(np.concatenate, zip(*map(_parse, lines.batches()), strict=True)))
    positions, uvs, normals = (Ragged(indices, written.sizes) for indices in written[:3])
    return Corners(
        _resolve(lines, positions, defined.positions, "vertex"),
        _resolve_optional(lines, uvs, defined.uvs, "texture coordinate"),
        _resolve_optional(lines, normals, defined.normals, "normal"),
        written.sizes,
    )


def _parse(lines: Lines) -> Corners:
    """The indices as they are written, with 0 for those that are left out."""
    block = lines.joined()
    words = Words(block.translate(_SLASHES_TO_SPACES))
    values = words.integers()
    if values is None:
        raise lines.not_a_number(words, np.int64)
    if b"/" not in block:
        left_out = np.broadcast_to(0, len(values))
        return Corners(values, left_out, left_out, words.count_by_line())

    characters = np.frombuffer(block, np.uint8)
    after_slash = characters[words.starts - 1] == _SLASH
    before_slash = characters[words.starts - 2]
    is_normal = after_slash & ((before_slash == _SLASH) | np.roll(after_slash, 1))
    malformed = after_slash & ((before_slash <= SPACE) | np.roll(is_normal, 1))
    malformed[:1] = after_slash[:1]
    if malformed.any():
        fine = words.count_by_line(malformed) == 0
        lines.require(fine, "a corner must be like 1, 1/2, 1//3 or 1/2/3")

    first = np.flatnonzero(~after_slash)
    last = np.append(first, len(values))[1:] - 1
    second = np.minimum(first + 1, last)
    uvs = values[second] * (after_slash & ~is_normal)[second]
    return Corners(values[first], uvs, values[last] * is_normal[last], words.count_by_line(first))


def _resolve(lines: Lines, written: Ragged, defined: Lines, kind: str, lowest: int = 0) -> Indices:
    """Indices count from 1, or back from the latest definition if they are negative."""
    indices: Indices = written.values - 1
    wrong = indices < lowest
    if wrong.any():
        backward = written.values < 0
        so_far = np.repeat(np.searchsorted(defined.starts, lines.starts), written.sizes)
        indices = np.where(backward, so_far + written.values, indices)
        wrong = indices < np.where(backward, 0, lowest)
    wrong |= indices >= len(defined)
    if wrong.any():
        place = int(wrong.argmax())
        raise lines.error(
            written.row_of(place),
            f"the {kind} index {written.values[place]} is out of range: "
            f"the file defines {len(defined)}, counted from 1",
        )
    return indices


def _resolve_optional(lines: Lines, written: Ragged, defined: Lines, kind: str) -> Indices:
    if len(defined):
        return _resolve(lines, written, defined, kind, lowest=ABSENT)
    if written.values.any():
        lines.file.warn(f"corners have {kind} indices, which are ignored because the file defines no {kind}")
    return np.broadcast_to(ABSENT, len(written.values))
