"""For a worker that builds many scenes from the same files: `load` reads each once, and then gives copies."""

import copy
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache, partial, wraps
from pathlib import Path
from typing import Any, Generic, TypeVar

from softcg.errors import holding_warnings, warn
from softcg.formats.model_file import note, note_all, noting_references
from softcg.scene.scene import Scene
from softcg.scene.texture import Texture

MOST_BYTES = 1 << 30  # of vertices, faces, splats and images; what the engines derive from them is a few times more

T = TypeVar("T")


class _Reading(Generic[T]):
    """A result with its warnings and its files, so that a scene's record is the same whoever read them first."""

    def __init__(self, read: Callable[[], T]) -> None:
        with holding_warnings() as self._warnings, noting_references() as self._references:
            self._result = read()
        self._stamps = self._stamps_now()

    def is_current(self) -> bool:
        return self._stamps == self._stamps_now()

    def again(self) -> T:
        for message in self._warnings:
            warn(message)
        note_all(self._references)
        return self._result

    def _stamps_now(self) -> list[tuple[int, int, int]]:
        found = (path.stat() for path in self._references.found if path.exists())
        return [(each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in found]


def cached_with_its_files(function: Callable[..., T], parameters: Mapping[str, Any]) -> Callable[..., T]:
    """In place of the user's `lru_cache`, behind which only a worker's first scene would be known to use a file."""
    readings = lru_cache(**parameters)(lambda *args, **kwargs: _Reading(partial(function, *args, **kwargs)))

    @wraps(function)
    def cached(*args: Any, **kwargs: Any) -> T:
        if not (reading := readings(*args, **kwargs)).is_current():
            readings.cache_clear()
            reading = readings(*args, **kwargs)
        return reading.again()  # type: ignore[no-any-return]

    vars(cached).update({name: getattr(readings, name) for name in ("cache_clear", "cache_info", "cache_parameters")})
    return cached


class LoadCache:
    def __init__(self) -> None:
        self._loaded: dict[Hashable, tuple[_Reading[Scene], int]] = {}  # with sizes; the least recently used first

    @contextmanager
    def in_use(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    def get(self, key: tuple[Path, Path | None, str], read: Callable[[], Scene]) -> Scene:
        """A copy, with nodes and materials to edit. `key` is the model's file, its asset root and the options."""

        def read_noted() -> Scene:
            note(key[0].resolve())
            return read()

        reading, size = self._loaded.pop(key, (None, 0))
        if reading is None or not reading.is_current():
            reading, size = _Reading(read_noted), 0
        scene = reading.again()
        size = size or _size_of(scene)
        while self._loaded and size + sum(other for _, other in self._loaded.values()) > MOST_BYTES:
            del self._loaded[next(iter(self._loaded))]
        self._loaded[key] = reading, size
        return copy.deepcopy(scene)


_current: ContextVar[LoadCache | None] = ContextVar("load cache", default=None)


def current() -> LoadCache | None:
    return _current.get()


def _size_of(scene: Scene) -> int:
    entries = scene.tree.entries.values()
    fields = (each for entry in entries for material in entry.materials for each in vars(material).values())
    images = {id(each.image): each.image.nbytes for each in fields if isinstance(each, Texture)}
    shapes = sum(mesh.vertices.nbytes + mesh.faces.nbytes for mesh in scene.tree.meshes())
    splats = (scene[node].splats for node in scene.tree.with_splats)
    return sum(images.values()) + shapes + sum(each.harmonics.nbytes + 56 * len(each) for each in splats if each)
