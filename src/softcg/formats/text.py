"""Text files as arrays of lines, whose numbers are parsed in bulk: Python never loops over the lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.errors import FormatError
from softcg.formats.model_file import ModelFile
from softcg.formats.ragged import Indices, Ragged

NEWLINE, SPACE = b"\n "

# A model holds too few words to tell one code page from another, so the choice is kept small.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]
_COMMENT = re.compile(rb"#.*")
_VISUAL_C_NAN = re.compile(rb"1\.#(?:IND|INF|QNAN|SNAN)\d*")
_HEAD_SIZE = 8


def decode(data: bytes) -> bytes:
    """Text in any encoding and with any line ends, as UTF-8 with newlines."""
    from charset_normalizer import from_bytes

    # No threshold, because rows of numbers look like noise to a judge of prose.
    match = from_bytes(data, cp_isolation=_ENCODINGS, threshold=np.inf, preemptive_behaviour=False).best()
    text = str(match).encode()
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


@dataclass(frozen=True)
class Lines:
    """Some lines of a file, in order and without their indentation. Index it to choose among them."""

    file: ModelFile
    text: bytes
    starts: Indices
    ends: Indices

    @classmethod
    def split(cls, file: ModelFile, text: bytes) -> "Lines":
        """The lines of decoded text, except those that are blank or hold only a # comment."""
        text += b"\n" + b" " * _HEAD_SIZE
        characters = np.frombuffer(text, np.uint8)
        ends = np.flatnonzero(characters == NEWLINE)
        starts = np.append(0, ends[:-1] + 1)
        indented = np.flatnonzero((characters[starts] <= SPACE) & (starts < ends))
        if len(indented):
            words = np.append(word_starts(text), len(text))
            starts[indented] = np.minimum(words[np.searchsorted(words, starts[indented])], ends[indented])
        return cls(file, text, starts, ends)[(starts < ends) & (characters[starts] != ord("#"))]

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, chosen: slice | NDArray[Any]) -> "Lines":
        return replace(self, starts=self.starts[chosen], ends=self.ends[chosen])

    def __iter__(self) -> Iterator[str]:
        return map(self.string, range(len(self)))

    def string(self, row: int) -> str:
        return self.text[self.starts[row] : self.ends[row]].decode().strip()

    def line_number(self, row: int) -> int:
        return self.text.count(b"\n", 0, self.starts[row]) + 1

    def error(self, row: int, message: str) -> FormatError:
        return self.file.error(message, self.line_number(row))

    def require(self, fine: NDArray[np.bool_], message: str) -> None:
        """Raise an error that quotes the first line that is not `fine`."""
        if not fine.all():
            row = int(fine.argmin())
            raise self.error(row, f"{message}: {quoted(self.string(row))}")

    def begin_with(self, keyword: str) -> NDArray[np.bool_]:
        """Which lines have this first word, of up to eight letters, in either case."""
        size = len(keyword)
        letters = self._heads & np.uint64(256**size - 1)
        found: NDArray[np.bool_] = letters == np.uint64(int.from_bytes(keyword.encode(), "little"))
        found[found] = np.frombuffer(self.text, np.uint8)[self.starts[found] + size] <= SPACE
        return found

    def after(self, keyword: str) -> "Lines":
        """What follows `keyword`, on the lines that begin with it."""
        chosen = self[self.begin_with(keyword)]
        return replace(chosen, starts=chosen.starts + len(keyword))

    def joined(self) -> bytes:
        """The lines without their comments, each ending in a newline."""
        if not len(self):
            return b""
        edges = np.column_stack([self.starts, self.ends + 1]).ravel()
        kept = np.repeat(np.tile([True, False], len(self))[:-1], np.diff(edges))
        block = np.frombuffer(self.text, np.uint8)[edges[0] : edges[-1]][kept].tobytes()
        return _COMMENT.sub(b"", _VISUAL_C_NAN.sub(b"nan", block)) if b"#" in block else block

    def numbers(self, likely_whole: bool = False) -> Ragged:
        """The numbers on each line, as float64. `likely_whole` tries int64 first, which is quicker."""
        block = self.joined()
        if b"," in block and b"." not in block:  # from an exporter that obeyed its user's locale
            block = block.replace(b",", b".")
        sizes = count_by_line(block, word_starts(block))
        values = parse_numbers(block, sizes.sum(), np.int64) if likely_whole else None
        if values is None:
            values = parse_numbers(block, sizes.sum(), np.float64)
        if values is None:
            raise self.unparsable(block, np.float64)
        return Ragged(values, sizes)

    def unparsable(self, block: bytes, dtype: type[np.number[Any]]) -> FormatError:
        """The error for the first word in `block`, the joined lines, that is not a number."""
        starts = np.append(word_starts(block), len(block))
        low, high = 0, len(starts) - 1
        while high - low > 1:
            middle = (low + high) // 2
            if parse_numbers(block[starts[low] : starts[middle]], middle - low, dtype) is None:
                high = middle
            else:
                low = middle
        word = block[starts[low] : starts[high]].strip().decode(errors="replace")
        wanted = "a number" if dtype is np.float64 else "a whole number"
        return self.error(block.count(b"\n", 0, starts[low]), f"expected {wanted}, not {quoted(word)}")

    @cached_property
    def _heads(self) -> NDArray[np.uint64]:
        """The first eight characters of each line as one integer, with letters in lower case."""
        windows: NDArray[np.uint64] = np.ndarray(len(self.text) - _HEAD_SIZE, "<u8", self.text, strides=(1,))
        return windows[self.starts] | np.uint64(0x2020202020202020)


def word_starts(text: bytes) -> Indices:
    inked = np.frombuffer(text, np.uint8) > SPACE
    inked[1:] &= ~inked[:-1]
    return np.flatnonzero(inked)


def count_by_line(block: bytes, places: Indices) -> Indices:
    """How many of the sorted `places` lie on each line."""
    ends = np.flatnonzero(np.frombuffer(block, np.uint8) == NEWLINE)
    return np.diff(np.searchsorted(places, ends), prepend=0)


def parse_numbers(text: bytes, count: int, dtype: type[np.number[Any]]) -> NDArray[Any] | None:
    """The `count` words in `text` as numbers, or None if one of them is something else."""
    # Older NumPy stops at a bad word instead of raising; the extra number shows that it reached the end.
    try:
        values = np.fromstring(text + b" 0", dtype, sep=" ")
    except (ValueError, DeprecationWarning):
        return None
    return values[:-1] if len(values) == count + 1 else None


def quoted(text: str) -> str:
    """Text from a file, made fit for a one-line message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")
