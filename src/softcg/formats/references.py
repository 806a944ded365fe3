"""Which files a model refers to, for callers that must not write over them."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

_noted: ContextVar[set[Path] | None] = ContextVar("noted", default=None)


@contextmanager
def noting_references() -> Iterator[set[Path]]:
    """A set that fills with the files that are found while models load, their parts' files too."""
    paths: set[Path] = set()
    token = _noted.set(paths)
    try:
        yield paths
    finally:
        _noted.reset(token)


def is_noting() -> bool:
    return _noted.get() is not None


def note(path: Path) -> Path:
    if (paths := _noted.get()) is not None:
        paths.add(path)
    return path
