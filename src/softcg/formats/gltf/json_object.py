"""A JSON object that checks each value as it is read, and knows its place for error messages."""

import reprlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from softcg.errors import FormatError
from softcg.formats.model_file import ModelFile
from softcg.formats.salvage import attempt, blaming, leaving_out

T = TypeVar("T")

# The range of float32, which is all that glTF's data can hold. Its squares stay finite in float64.
_LARGEST_NUMBER = 3.5e38


class JsonObject:
    """One object of the document, such as `accessors[3]`. Entries are equal if their places are.

    A getter with no default requires its key. A null counts as absent.
    """

    def __init__(
        self, file: ModelFile, fields: dict[str, Any], place: str = "", root: "JsonObject | None" = None
    ) -> None:
        self.file = file
        self.place = place
        self.fields = fields  # as parsed, and unchecked
        self._root = root

    def __contains__(self, key: str) -> bool:
        return self.fields.get(key) is not None

    def __iter__(self) -> Iterator[str]:
        return (key for key in self.fields if key in self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, JsonObject) and self.place == other.place

    def __hash__(self) -> int:
        return hash(self.place)

    def error(self, problem: str) -> FormatError:
        return self.file.error(f"{self.place or 'the document'} {problem}")

    def warn(self, problem: str) -> None:
        self.file.warn(f"{self.place or 'the document'} {problem}")

    def blamed(self) -> AbstractContextManager[None]:
        return blaming(self.error)

    @property
    def name(self) -> str | None:
        return attempt("the name", self.text, "name", "") or None

    def text(self, key: str, default: str | None = None) -> str:
        return self._text(key, self._get(key, default))

    def texts(self, key: str) -> list[str]:
        return [self._text(f"{key}[{i}]", value) for i, value in enumerate(self._list(key))]

    def flag(self, key: str, default: bool = False) -> bool:
        value = self._get(key, default)
        if not isinstance(value, bool):
            raise self._wrong(key, "true or false", value)
        return value

    def integer(self, key: str, default: int | None = None, low: int = 0) -> int:
        return self._integer(key, self._get(key, default), low)

    def integers(self, key: str) -> list[int]:
        return [self._integer(f"{key}[{i}]", value, 0) for i, value in enumerate(self._list(key))]

    def number(self, key: str, default: float | None = None) -> float:
        return self._number(key, self._get(key, default))

    def numbers(self, key: str, default: tuple[float, ...]) -> tuple[float, ...]:
        """As many numbers as `default` has."""
        if key not in self:
            return default
        values = self.fields[key]
        if not isinstance(values, list) or len(values) != len(default):
            raise self._wrong(key, f"a list of {len(default)} numbers", values)
        return tuple(self._number(f"{key}[{i}]", value) for i, value in enumerate(values))

    def choice(self, key: str, meanings: Mapping[Any, T], default: int | str | None = None) -> T:
        """The meaning of an enumerated value."""
        value = self._get(key, default)
        if isinstance(value, bool | list | dict) or value not in meanings:
            raise self._wrong(key, " or ".join(map(str, meanings)), value)
        return meanings[value]

    def child(self, key: str) -> "JsonObject":
        """The object under `key`; an empty one if it is absent."""
        return self._entry(key, self._get(key, {}))

    def children(self, key: str) -> list["JsonObject"]:
        return [self._entry(f"{key}[{i}]", value) for i, value in enumerate(self._list(key))]

    def sound_children(self, key: str) -> list["JsonObject"]:
        """Those that are objects. The others are noted as faults."""
        values = attempt("it", self._list, key) or []
        return [entry for i, value in enumerate(values) if (entry := attempt("it", self._entry, f"{key}[{i}]", value))]

    def follow_sound(self, key: str, table: str) -> list["JsonObject"]:
        """Like `follow_each`, but links that lead nowhere are noted as faults."""
        values = attempt("it", self._list, key) or []
        found = (attempt("it", self._follow, f"{key}[{i}]", value, table) for i, value in enumerate(values))
        return [entry for entry in found if entry]

    def lenient(self) -> "JsonObject":
        return _LenientEntry(self.file, self.fields, self.place, self._root or self)

    def extension(self, name: str) -> "JsonObject | None":
        extensions = self.child("extensions")
        return extensions.child(name) if name in extensions else None

    def follow(self, key: str, table: str) -> "JsonObject":
        """The entry of a top-level list, such as "accessors", whose index is under `key`. Dots lead deeper."""
        return self._follow(key, self._get(key, None), table)

    def follow_optional(self, key: str, table: str) -> "JsonObject | None":
        return self.follow(key, table) if key in self else None

    def follow_each(self, key: str, table: str) -> list["JsonObject"]:
        return [self._follow(f"{key}[{i}]", value, table) for i, value in enumerate(self._list(key))]

    def pick(self, key: str, entries: "list[JsonObject]") -> "JsonObject":
        """The one of `entries` whose index is under `key`."""
        index = self.integer(key)
        if index >= len(entries):
            raise self._wrong(key, f"below {len(entries)}", index)
        return entries[index]

    def _get(self, key: str, default: object) -> Any:
        if key in self:
            return self.fields[key]
        if default is None:
            raise self.error(f"has no {key}")
        return default

    def _list(self, key: str) -> list[Any]:
        values = self._get(key, [])
        if not isinstance(values, list):
            raise self._wrong(key, "a list", values)
        return values

    def _text(self, key: str, value: object) -> str:
        if not isinstance(value, str):
            raise self._wrong(key, "text", value)
        # JSON can spell half of a surrogate pair, which could be neither printed nor opened.
        return value if value.isascii() else value.encode(errors="replace").decode()

    def _number(self, key: str, value: Any) -> float:
        if type(value) not in (int, float) or not abs(value) <= _LARGEST_NUMBER:
            raise self._wrong(key, "a finite number", value)
        return float(value)

    def _integer(self, key: str, value: Any, low: int) -> int:
        # The specification lets 100 be written as 100.0 or 1e2.
        if type(value) not in (int, float) or not low <= value <= 2**53 or value != int(value):
            raise self._wrong(key, f"a whole number from {low} up", value)
        return int(value)

    def _entry(self, key: str, value: object) -> "JsonObject":
        if not isinstance(value, dict):
            raise self._wrong(key, "an object", value)
        return JsonObject(self.file, value, self._place_of(key), self._root or self)

    def _follow(self, key: str, value: object, table: str) -> "JsonObject":
        owner, (*path, name) = self._root or self, table.split(".")
        for step in path:
            owner = owner.child(step)
        index, rows = self._integer(key, value, 0), owner._list(name)
        if index >= len(rows):
            raise self.file.error(
                f"{self._place_of(key)} refers to {table}[{index}], but that list has {len(rows)} entries"
            )
        return owner._entry(f"{name}[{index}]", rows[index])

    def _place_of(self, key: str) -> str:
        return f"{self.place}.{key}" if self.place else key

    def _wrong(self, key: str, wanted: str, value: object) -> FormatError:
        return self.file.error(f"{self._place_of(key)} must be {wanted}, not {reprlib.repr(value)}")


class _LenientEntry(JsonObject):
    """For settings of the look, here and below: a wrong value is noted as a fault, and counts as absent."""

    def flag(self, key: str, default: bool = False) -> bool:
        return self._read(JsonObject.flag, key, default)

    def number(self, key: str, default: float | None = None) -> float:
        return self._read(JsonObject.number, key, default)

    def numbers(self, key: str, default: tuple[float, ...]) -> tuple[float, ...]:
        return self._read(JsonObject.numbers, key, default)

    def choice(self, key: str, meanings: Mapping[Any, T], default: int | str | None = None) -> T:
        meaning: T = self._read(JsonObject.choice, key, meanings, default)
        return meaning

    def child(self, key: str) -> JsonObject:
        return self._read(JsonObject.child, key).lenient()

    def _read(self, getter: Callable[..., T], *arguments: object) -> T:
        with leaving_out("it"):
            return getter(self, *arguments)
        return getter(JsonObject(self.file, {}, self.place, self._root), *arguments)
