"""Writing a file whole or not at all, and the rule for what may be replaced.

softcg replaces or deletes only a file that the user named as an output, or one that it can prove it wrote and that
has not changed since. The proof is a checksum: inside the file, where its readers pass over it, or in a dataset's
records. Any other name is refused or made fresh. An input is never replaced, even if it was named as the output.
"""

import hashlib
import itertools
import os
import re
import shutil
import struct
import uuid
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from softcg.errors import ArgumentTypeError, SaveError

PathLike = str | os.PathLike[str]

# What a clone holds in place of a large file until Git LFS has fetched it. "hawser" was that program's first name.
_LFS_POINTER = re.compile(rb"version https://(?:git-lfs|hawser)\.github\.com/spec/v1\s")


def as_path(name: str, value: object) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise ArgumentTypeError(f"{name} must be a file name, not {type(value).__name__}")
    return Path(value)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the name `path` once it is complete. Missing folders are made."""
    target = Path(os.path.realpath(path))  # write through a link, not over it
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            yield file
        if target.exists():
            if not target.is_file():
                raise OSError("it is not an ordinary file")
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise SaveError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def numbered(stem: str, suffix: str, joint: str = "-") -> Iterator[str]:
    """The names to try for a fresh file: a.png, a-2.png, a-3.png and so on."""
    yield stem + suffix
    yield from (f"{stem}{joint}{number}{suffix}" for number in itertools.count(2))


def check_spared(outputs: Iterable[Path], inputs: Collection[Path], reason: str) -> None:
    """An input that is missing counts too, or the output would become that input."""
    for path in outputs:
        if any(is_same_file(path, each) for each in inputs):
            raise SaveError(f"cannot write {path}: {reason}")


def is_same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)
    except ValueError:  # an impossible name
        return False


def check_derived(path: Path) -> None:
    """Refuse a name that softcg made up, if it belongs to somebody's file."""
    if not may_replace(path):
        raise SaveError(
            f"cannot write {path}: softcg did not write the file that is there, or it has changed since; "
            "move it, or choose another name"
        )


def save_derived(path: Path, data: bytes) -> Path:
    """Write a file whose name softcg made up, so that a later run can replace it."""
    check_derived(path)
    with replacing(path) as file:
        file.write(with_checksum(data, path.suffix))
    return path


def may_replace(path: Path) -> bool:
    """Whether a name that the user did not give is free, or has a file of softcg's."""
    return not os.path.lexists(path) or is_own(path)


def is_own(path: Path) -> bool:
    """Whether the file holds softcg's checksum of the rest of it."""
    slot, data = _SLOTS.get(path.suffix.lower()), contents(path)
    if slot is None or data is None:
        return False
    try:
        at, length = slot.offset(data), len(slot.wrap(_checksum(b"")))
        return with_checksum(slot.resized(data[:at] + data[at + length :], -length), path.suffix) == data
    except (ValueError, struct.error):  # it is not even of that format
        return False


def with_checksum(data: bytes, suffix: str) -> bytes:
    slot = _SLOTS[suffix.lower()]
    at, mark = slot.offset(data), slot.wrap(_checksum(data))
    return slot.resized(data[:at] + mark + data[at:], len(mark))


def contents(path: Path) -> bytes | None:
    """None unless it is an ordinary file that can be read. Reading a pipe might never end."""
    with suppress(OSError, ValueError):
        if path.is_file():
            return path.read_bytes()
    return None


def lfs_pointer(path: Path) -> str | None:
    """If a regular file is only a Git LFS pointer: words that say so, and what to do."""
    with suppress(OSError), path.open("rb") as stream:  # whoever reads the file reports that
        if _LFS_POINTER.search(stream.read(64)):
            return "it is a Git LFS pointer, not the file itself; run 'git lfs install' and 'git lfs pull' in its clone"
    return None


def file_digest(path: Path) -> str | None:
    """The SHA-256 of the same."""
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def is_start_of(path: Path, replacement: Path) -> bool:
    """Whether the replacement holds all that the file does, as when a power cut has left a part of it."""
    old, new = contents(path), contents(replacement)
    return not path.is_symlink() and old is not None and new is not None and new.startswith(old)


def _checksum(data: bytes) -> bytes:
    return hashlib.sha256(data).hexdigest()[:16].encode()


class _Slot(NamedTuple):
    """Where a format has room for a checksum."""

    offset: Callable[[bytes], int]
    wrap: Callable[[bytes], bytes]
    size_field: tuple[str, int] | None = None  # the layout and the offset of a length that includes the slot

    def resized(self, data: bytes, change: int) -> bytes:
        if self.size_field is None:
            return data
        layout, at = self.size_field
        size = struct.pack(layout, struct.unpack_from(layout, data, at)[0] + change)
        return data[:at] + size + data[at + len(size) :]


def _png_text(checksum: bytes) -> bytes:
    chunk = b"tEXtsoftcg\0" + checksum
    return struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))


def _after_first_webp_chunk(data: bytes) -> int:
    size: int = struct.unpack_from("<I", data, 16)[0]
    return 20 + size + size % 2


def _after_exr(data: bytes) -> int:
    """Its header can take nothing more, since a table of absolute offsets follows."""
    return len(data) - 23 if data[-23:].startswith(b"softcg ") else len(data)


def _npy_padding(checksum: bytes) -> bytes:
    """The header takes no comment and no other key, so the bits are tabs and spaces. 64 keep the data aligned."""
    return f"{int(checksum, 16):064b}".replace("0", " ").replace("1", "\t").encode()


_JPEG_COMMENT = _Slot(lambda _: 20, lambda checksum: b"\xff\xfe\0\x19softcg " + checksum)  # after the JFIF header
_SLOTS = {
    ".png": _Slot(lambda _: 33, _png_text),  # after IHDR
    ".jpg": _JPEG_COMMENT,
    ".jpeg": _JPEG_COMMENT,
    ".webp": _Slot(_after_first_webp_chunk, lambda checksum: b"scg \x10\0\0\0" + checksum, ("<I", 4)),
    ".npy": _Slot(lambda data: data.index(b"}", 10) + 1, _npy_padding, ("<H", 8)),
    ".exr": _Slot(_after_exr, lambda checksum: b"softcg " + checksum),
    ".mtl": _Slot(lambda _: 0, lambda checksum: b"# softcg %b\n" % checksum),
    ".html": _Slot(lambda data: data.index(b"\n") + 1, lambda checksum: b"<!-- softcg %b -->\n" % checksum),
}
