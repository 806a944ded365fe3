"""Writing a file whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from softcg.errors import ArgumentTypeError, SaveError

PathLike = str | os.PathLike[str]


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
