"""WebDataset shards: tar files, in which the files of a view lie together and share the start of their names.

A worker leaves a model's or a scene's views as one small tar in its folder. When all that belong to a shard are done,
the driver joins those, and removes the folders. A shard begins with an index of their records, under a name that
WebDataset passes over. So it is whole or absent, and it proves that softcg wrote it.
"""

import base64
import hashlib
import itertools
import json
import os
import re
import sqlite3
import tarfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from softcg.batch.records import FORMAT, IN_THE_WAY, ModelRecord, as_record, check_format, read_record
from softcg.errors import SaveError
from softcg.saving import contents

VIEWS, THUMBNAIL = "views.tar", "thumbnail.webp"
TAR_END = bytes(2 * tarfile.BLOCKSIZE)
SHARD = re.compile(r"shard-(\d{6,9})\.tar")
_INDEX = "__softcg__"
_CHUNK = 1 << 20


def tar_member(name: str, data: bytes) -> bytes:
    """With no date and no owner, so that its bytes are always the same."""
    header = tarfile.TarInfo(name)
    header.size = len(data)
    return header.tobuf() + data + bytes(-len(data) % tarfile.BLOCKSIZE)


class _Member(NamedTuple):
    record: ModelRecord
    thumbnail: str  # in base 64
    path: Path
    start: int

    @property
    def length(self) -> int:
        return self.record.files[VIEWS] - len(TAR_END)

    def chunks(self) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            file.seek(self.start)
            yield from (file.read(min(_CHUNK, self.length - at)) for at in range(0, self.length, _CHUNK))

    def is_unchanged(self) -> bool:
        digest = hashlib.sha256()
        for chunk in itertools.chain(self.chunks(), [TAR_END]):
            digest.update(chunk)
        return digest.hexdigest() == (self.record.digests or {}).get(VIEWS)


class _Shard(NamedTuple):
    members: dict[str, _Member | None]  # None keeps the place of one that failed
    missing: int  # bytes at its end


def _read_shard(path: Path) -> _Shard | None:
    """None if it is not one of ours."""
    try:
        with tarfile.open(path, "r:") as archive:
            first = archive.next()
            index = json.load(archive.extractfile(first)) if first and first.name == _INDEX else {}  # type: ignore[arg-type]
            start, members = archive.offset, dict[str, _Member | None]()
        check_format(path, index["format"])
        for name, stored in index["members"].items():
            record = as_record(stored)
            members[name] = member = record and _Member(record, str(stored["thumbnail"]), path, start)
            start += member.length if member else 0
        return _Shard(members, start + len(TAR_END) - path.stat().st_size)
    except (OSError, tarfile.TarError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None


def _is_own(path: Path) -> bool:
    """Also one that a power cut has left short, or empty."""
    if path.is_symlink() or not path.is_file():
        return False
    if (shard := _read_shard(path)) is None:
        with path.open("rb") as file:
            header = file.read(tarfile.BLOCKSIZE)
        with suppress(tarfile.TarError):
            index = tarfile.TarInfo.frombuf(header, "utf-8", "replace")
            return index.name == _INDEX and path.stat().st_size < len(header) + index.size + -index.size % len(header)
        return tar_member(_INDEX, b"")[:100].startswith(header[:100]) and len(header) < tarfile.BLOCKSIZE
    whole = (each for each in shard.members.values() if each and each.start + each.length <= path.stat().st_size)
    return shard.missing >= 0 and all(each.is_unchanged() for each in whole)


def shard_files(folder: Path) -> list[Path]:
    return sorted(each for each in folder.iterdir() if SHARD.fullmatch(each.name))


def remove_shards(folder: Path) -> None:
    for path in filter(_is_own, shard_files(folder)):
        path.unlink()


class _Folder(Protocol):
    path: Path

    def write(self, name: str, chunks: Iterable[bytes]) -> None: ...
    def discard(self, name: str) -> None: ...


class Shards:
    """Which shard each name is in. A name keeps its shard, and new ones fill the places that are free, in order."""

    def __init__(self, folder: _Folder, size: int) -> None:
        self._folder, self._size = folder, size
        self._places = sqlite3.connect("")  # as in the ledger
        self._places.executescript(
            "CREATE TABLE places (name BLOB PRIMARY KEY, shard, is_waiting, is_dropped) WITHOUT ROWID;"
            "CREATE INDEX by_shard ON places (shard);"
        )
        self._last_read: tuple[int, dict[str, _Member | None]] = -1, {}

    def close(self) -> None:
        self._places.close()

    def assign(self, names: Iterable[str]) -> None:
        for path in shard_files(self._folder.path):
            if (shard := _read_shard(path)) is None and not _is_own(path):
                raise self._in_the_way(path)
            rows = [(os.fsencode(name), int(path.stem[6:])) for name in (shard.members if shard else ())]
            self._places.executemany("INSERT OR IGNORE INTO places VALUES (?, ?, 0, 0)", rows)
        number, room = -1, 0
        for name in names:
            if self._number_of(name) is None:
                while room <= 0:
                    number += 1
                    room = self._size - len(self._names_in(number))
                self._places.execute("INSERT INTO places VALUES (?, ?, 0, 0)", [os.fsencode(name), number])
                room -= 1

    def record(self, name: str) -> ModelRecord | None:
        member = self._packed(name)
        return member.record if member else None

    def place_of(self, name: str) -> tuple[str, str] | None:
        """The file that holds it, and its thumbnail in base 64."""
        member = self._packed(name)
        return (member.path.name, member.thumbnail) if member else None

    def expect(self, name: str) -> None:
        self._places.execute("UPDATE places SET is_waiting = 1 WHERE name = ?", [os.fsencode(name)])

    def drop(self, name: str) -> None:
        self._places.execute("UPDATE places SET is_dropped = 1 WHERE name = ?", [os.fsencode(name)])

    def settle(self, name: str) -> None:
        """Its shard is packed, if that waits for nothing else."""
        self._places.execute("UPDATE places SET is_waiting = 0 WHERE name = ?", [os.fsencode(name)])
        self._pack_ready("WHERE shard = ?", self._number_of(name))

    def pack_all(self) -> None:
        """Those that a killed run left unpacked."""
        self._pack_ready("")

    def _pack_ready(self, condition: str, *values: object) -> None:
        query = f"SELECT shard FROM places {condition} GROUP BY shard HAVING NOT max(is_waiting)"
        for (number,) in self._places.execute(query, values).fetchall():
            self._pack(number)

    def _pack(self, number: int) -> None:
        path, names = self._path(number), self._names_in(number)
        loose = {name: member for name in names if (member := self._loose(name))}
        members = {name: loose.get(name) or self._packed(name) for name in names}
        if members == self._members(number):
            return
        if os.path.lexists(path) and not _is_own(path):
            raise self._in_the_way(path)
        index = {name: each and each.record._asdict() | {"thumbnail": each.thumbnail} for name, each in members.items()}

        def chunks() -> Iterator[bytes]:
            yield tar_member(_INDEX, json.dumps({"format": FORMAT, "members": index}).encode())
            for member in filter(None, members.values()):
                yield from member.chunks()
            yield TAR_END

        self._folder.write(path.name, chunks())
        self._last_read = -1, {}
        self._places.execute("UPDATE places SET is_dropped = 0 WHERE shard = ?", [number])
        for name in loose:
            self._folder.discard(name)

    def _loose(self, name: str) -> _Member | None:
        folder = self._folder.path / name
        if (record := read_record(folder)) is None or VIEWS not in record.files or not record.is_whole(folder):
            return None
        return _Member(record, base64.b64encode(contents(folder / THUMBNAIL) or b"").decode(), folder / VIEWS, 0)

    def _packed(self, name: str) -> _Member | None:
        query = "SELECT shard FROM places WHERE name = ? AND NOT is_dropped"
        found = self._places.execute(query, [os.fsencode(name)]).fetchone()
        return self._members(found[0]).get(name) if found else None

    def _members(self, number: int) -> dict[str, _Member | None]:
        if self._last_read[0] != number:
            shard = _read_shard(self._path(number))
            self._last_read = number, shard.members if shard and not shard.missing else {}
        return self._last_read[1]

    def _number_of(self, name: str) -> Any:
        return self._places.execute("SELECT max(shard) FROM places WHERE name = ?", [os.fsencode(name)]).fetchone()[0]

    def _names_in(self, number: int) -> list[str]:
        rows = self._places.execute("SELECT name FROM places WHERE shard = ? ORDER BY name", [number])
        return [os.fsdecode(name) for (name,) in rows]

    def _path(self, number: int) -> Path:
        return self._folder.path / f"shard-{number:06d}.tar"

    def _in_the_way(self, path: Path) -> SaveError:
        return SaveError(f"{path} {IN_THE_WAY}")
