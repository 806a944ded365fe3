"""Object code on disk, so that only the first run waits for the compiler, or none does.

An entry is found in the installed package, which a platform wheel fills, or else in the user's own folder. Its name has
a digest of all that its code depends on, and its folder names an instruction-set level. Versions of Python, NumPy and
Numba are in neither, since the code uses none of them but through a stable ABI.
"""

import hashlib
import io
import os
import re
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.errors import warn
from softcg.kernel import backend
from softcg.kernel.lanes import CHECKS_BOUNDS
from softcg.kernel.pool import usable_cpus
from softcg.processes import child_environment

_PACKAGE = Path(__file__).parents[1]
INSTALLED = _PACKAGE / "kernel" / "compiled"

_CHECKSUM_BYTES, _DIGEST_BYTES, _NAME_DIGITS = 32, 8, 16
_TABLES = "tables"
MOST_GENERATED = 2000  # entries, of some 10 KB each
_IMPORT = re.compile(rb"\nfrom softcg([\w.]*) import (\([^)]*|.*)")


class Code(NamedTuple):
    machine_code: bytes
    digest: int  # of the types that it takes and returns; see `Link`


class Wanted:
    """`softcg warmup` can change these."""

    all_levels = False
    installed = False  # whether new entries go into the package


# For it to report.
places_used: set[Path] = set()
failures: list[str | None] = []


def levels() -> list[str]:
    return backend.all_levels() if Wanted.all_levels else [backend.host_level()]


@cache
def _users_root() -> Path:
    if chosen := os.environ.get("SOFTCG_CACHE_DIR"):
        return Path(chosen).absolute()
    import platformdirs

    return Path(platformdirs.user_cache_dir("softcg"))


def root() -> Path:
    """Where new entries go."""
    return INSTALLED if Wanted.installed else _users_root()


def _folder_name(level: str) -> str:
    return f"{backend.architecture()}-{level}{'-checked' * CHECKS_BOUNDS}"


def entry_name(function: Any, signature: str) -> str:
    return f"{_stem(function)}-{hashlib.sha256(signature.encode()).hexdigest()[:_NAME_DIGITS]}"


def _stem(function: Any) -> str:
    """A closure's values count too, as a shader does in its engine's loop."""
    parts = _parts(function)
    digest = hashlib.sha256(repr((_facts(tuple(parts), (), set()), object.__basicsize__)).encode())
    for file in filter(None, [_file_of(each) for each in parts if isinstance(each, FunctionType)]):
        digest.update(Path(file).read_bytes() + _sources_digest(file))  # a user's may be edited and reloaded
    return f"{function.__name__}-{digest.hexdigest()[:_NAME_DIGITS]}"


def _facts(value: Any, names: tuple[str, ...], seen: set[object]) -> object:
    """softcg's own functions go by their files. A user's may read values that its file does not show.

    names: those that the code which reads this value uses.
    """
    if isinstance(value, tuple | list):
        return [_facts(each, names, seen) for each in value]
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    if not isinstance(value, FunctionType | ModuleType):
        return re.sub(r" at 0x\w+", "", repr(value))
    name = value.__name__ if isinstance(value, ModuleType) else f"{value.__module__}.{value.__qualname__}"
    if name.partition(".")[0] in ("softcg", "numpy") or (value, names) in seen:
        return name
    seen.add((value, names))
    if isinstance(value, ModuleType):
        return _facts([vars(value).get(each) for each in names], names, seen)
    codes = [value.__code__]
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
    names = tuple(each for code in codes for each in code.co_names)
    own = [(code.co_code, [each for each in code.co_consts if not isinstance(each, CodeType)]) for code in codes]
    read = [value.__defaults__, value.__kwdefaults__, *_parts(value)[1:], *map(value.__globals__.get, names)]
    return name, names, _facts([own, read], names, seen)


def has_source(function: Any) -> bool:
    """Code that was typed at a prompt cannot be told from its next version, so it is not kept."""
    return all(_file_of(each) for each in _parts(function) if isinstance(each, FunctionType))


def _parts(function: Any) -> list[Any]:
    return [function, *(cell.cell_contents for cell in function.__closure__ or ())]


def _file_of(function: Any) -> str | None:
    file = function.__globals__.get("__file__")
    return file if file and Path(file).is_file() else None


@cache
def _sources_digest(file: str) -> bytes:
    """Of a file, the compiler, and what they import. A kernel has the constants of plain files built in too."""
    waiting, digests = [file, f"{_PACKAGE}/kernel/frontend.py"], {}
    while waiting:
        if (each := waiting.pop()) not in digests:
            digests[each], imported = _scan(each)
            waiting += imported
    return b"".join(sorted(set(digests.values())))


@cache
def _scan(file: str) -> tuple[bytes, list[str]]:
    """A file's digest; and the files that it imports from, if it may hold hot code."""
    source, imported = b"\n" + Path(file).read_bytes(), []
    for module, names in _IMPORT.findall(source) if b"from softcg.kernel" in source else ():
        path = f"{_PACKAGE}{module.decode().replace('.', '/')}"
        imported += (
            [f"{path}.py"]
            if _exists(f"{path}.py")
            else [f"{path}/{each}.py" for each in re.findall(r"\w+", names.decode())]
        )
    return hashlib.sha256(source).digest(), list(filter(_exists, imported))


_exists = cache(os.path.isfile)


def has(function: Any) -> bool:
    """Whether there is an entry for some signature."""
    folders = (each / _folder_name(backend.host_level()) for each in _places())
    return any(any(folder.glob(f"{_stem(function)}-{'?' * _NAME_DIGITS}")) for folder in folders)


def load(level: str, name: str) -> Code | None:
    payload = _read(_folder_name(level), name)
    return None if payload is None else Code(payload[_DIGEST_BYTES:], int.from_bytes(payload[:_DIGEST_BYTES]))


def save(level: str, name: str, code: Code) -> None:
    _write(_folder_name(level), name, code.digest.to_bytes(_DIGEST_BYTES) + code.machine_code)


def load_generated(name: str) -> bytes | None:
    """Code that was made at run time, as a shader's is. It has a folder of its own, since there is no end to it."""
    return _read(_generated_folder(), name)


def save_generated(name: str, machine_code: bytes) -> None:
    """It is quick to make again, so a folder that cannot be written is worth no warning."""
    if not Wanted.installed:
        _prune_generated()
        with suppress(OSError):
            _write_entry(_generated_folder(), name, machine_code)


def _generated_folder() -> str:
    return f"{_folder_name(backend.host_level())}-generated"


@cache
def _prune_generated() -> None:
    """Once in a process, remove the oldest entries. Only those go whose checksums show that they are ours."""
    with suppress(OSError):
        entries = sorted(os.scandir(root() / _generated_folder()), key=lambda entry: entry.stat().st_mtime)
        for entry in entries[:-MOST_GENERATED]:
            if load_generated(entry.name) is not None:
                Path(entry).unlink()


def kept_tables(compute: Callable[[], tuple[NDArray[Any], ...]]) -> list[NDArray[Any]]:
    """Arrays that are the same in every run and on every CPU, and are quicker to read than to compute."""
    name = entry_name(compute, "")
    if (payload := _read(_TABLES, name)) is None:
        stream = io.BytesIO()
        for table in compute():
            np.save(stream, table)
        _write(_TABLES, name, payload := stream.getvalue())
    stream = io.BytesIO(payload)
    return [np.load(stream) for _ in iter(stream.tell, len(payload))]


def _places() -> Iterator[Path]:
    yield INSTALLED
    yield root()  # only now, since to find the user's folder takes an import


def _read(folder: str, name: str) -> bytes | None:
    """None if the entry is absent, damaged, meant for another name or level, or could be another user's work."""
    for place in _places():
        with suppress(OSError), (path := place / folder / name).open("rb") as file:
            checksum, payload = file.read(_CHECKSUM_BYTES), file.read()
            is_trusted = place == INSTALLED or all(map(_is_private, (os.fstat(file.fileno()), path.parent.stat())))
            if is_trusted and checksum == _checksum(path, payload):
                places_used.add(place)
                return payload
    return None


def _write(folder: str, name: str, payload: bytes) -> None:
    try:
        _write_entry(folder, name, payload)
    except OSError as error:
        failures.append(error.strerror)
        _warn_of_no_cache(error.strerror)
    else:
        places_used.add(root())


def _write_entry(folder: str, name: str, payload: bytes) -> None:
    (path := _made(folder) / name).unlink(missing_ok=True)
    # A reader that meets a half-written file sees a wrong checksum, and waits for the lock.
    with suppress(FileExistsError), open(path, "xb", opener=partial(os.open, mode=0o644)) as file:
        file.write(_checksum(path, payload) + payload)


def _checksum(path: Path, payload: bytes) -> bytes:
    return hashlib.sha256(f"{path.parent.name}/{path.name}".encode() + payload).digest()


def _is_private(status: os.stat_result) -> bool:
    """On Windows, the profile's access list guards the folder."""
    return os.name == "nt" or (status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH))


def _made(name: str) -> Path:
    folder = root() / name
    folder.mkdir(mode=0o755 if Wanted.installed else 0o700, parents=True, exist_ok=True)
    if not (Wanted.installed or _is_private(folder.stat())):
        raise PermissionError(0, f"another user can write to {folder.name}")
    return folder


@contextmanager
def lock(name: str) -> Iterator[None]:
    """Make processes that start together wait for one compilation instead of repeating it."""
    from filelock import FileLock

    with ExitStack() as held:
        with suppress(OSError, NotImplementedError):  # `save` reports a folder that cannot be written
            held.enter_context(FileLock(_made(_folder_name(backend.host_level())) / f"{name}.lock"))
        yield


@cache
def _warn_of_no_cache(reason: str | None) -> None:
    warn(
        f"cannot keep compiled kernels in {root()} ({reason}), so every run compiles them again; "
        "set SOFTCG_CACHE_DIR to a writable folder of your own"
    )


@contextmanager
def compiling_elsewhere(precompile: Callable[[], None]) -> Iterator[None]:
    """While the block runs, another process calls `precompile`. The block should need its kernels last.

    Numba compiles one thing at a time. The two processes meet only in the cache: whatever the other has not begun
    is compiled here as usual.
    """
    with ExitStack() as stack:
        with suppress(OSError):
            if _can_share():
                child = stack.enter_context(_start(precompile))
                stack.callback(child.kill)  # by then it has nothing left to do, or nobody wants it
        yield


def _start(function: Callable[[], None]) -> Any:
    from subprocess import DEVNULL, Popen

    code = f"import gc; gc.disable(); from {function.__module__} import {function.__name__} as f; f()"
    command = [sys.executable, "-P", "-c", code]
    return Popen(command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, env=child_environment())


def _can_share() -> bool:
    # Where Python is embedded in another program, `sys.executable` is that program.
    is_python = "python" in Path(sys.executable or "").name.lower()
    is_usual = not (Wanted.all_levels or Wanted.installed)
    return (
        is_python and is_usual and usable_cpus() > 1 and os.access(_made(_folder_name(backend.host_level())), os.W_OK)
    )
