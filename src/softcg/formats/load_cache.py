"""For a worker that builds many scenes from the same files: `load` reads each once, and then gives copies."""

import copy
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from softcg.errors import holding_warnings, warn
from softcg.formats.model_file import References, note, note_lookup, noting_references
from softcg.scene.scene import Scene
from softcg.scene.texture import Texture

MOST_BYTES = 1 << 30  # of vertices, faces, splats and images; what the engines derive from them is a few times more


class _Loaded(NamedTuple):
    scene: Scene
    warnings: list[str]
    references: References
    size: int


class LoadCache:
    def __init__(self) -> None:
        self._loaded: dict[Hashable, _Loaded] = {}  # the least recently used first

    @contextmanager
    def in_use(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    def get(self, key: Hashable, read: Callable[[], Scene]) -> Scene:
        """Whoever asks gets the warnings and the references of the first reading, and nodes and materials to edit."""
        if (loaded := self._loaded.pop(key, None)) is None:
            with holding_warnings() as messages, noting_references() as references:
                scene = read()
            loaded = _Loaded(scene, messages, references, _size_of(scene))
            while self._loaded and loaded.size + sum(each.size for each in self._loaded.values()) > MOST_BYTES:
                del self._loaded[next(iter(self._loaded))]
        self._loaded[key] = loaded
        for message in loaded.warnings:
            warn(message)
        for path in loaded.references.found:
            note(path)
        for place, found in loaded.references.lookups.items():
            note_lookup(place, found)
        return copy.deepcopy(loaded.scene)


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
