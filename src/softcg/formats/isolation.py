"""Native libraries run in a child process, because a damaged file can make them print, hang or crash."""

import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from softcg.formats.model_file import ModelFile
from softcg.processes import child_environment

T = TypeVar("T")

BASE_SECONDS = 60
SECONDS_PER_MEGABYTE = 30
BASE_MEMORY = 4 * 2**30
MEMORY_PER_BYTE = 200

_FURTHER = "further"  # in the child's folder: the size of each further file of the model, one to a line
_most_memory: int | None = None  # in the child: the limit that it inherited, which it never goes above


def convert(file: ModelFile, library: str, function: Callable[[Path], T], data: bytes) -> tuple[T, str]:
    """`function` of a copy of the model that holds `data`, and what the library printed meanwhile.

    The copy is in a folder of its own, so that nothing beside the model can be reached from it.
    """
    try:
        with tempfile.TemporaryDirectory(prefix="softcg-") as name:
            model = Path(name, "model" + file.path.suffix.lower())
            model.write_bytes(data)
            with subprocess.Popen(
                # Not multiprocessing, which would import the caller's main script again.
                [sys.executable, "-P", "-c", f"from {__name__} import _serve; _serve()"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                cwd=name,
                env=child_environment(),
            ) as child:
                try:
                    printed = _wait(child, pickle.dumps((function, model.name)), len(data), Path(name, _FURTHER))
                finally:
                    child.kill()
            if child.returncode:
                raise file.error(f"{library} crashed (exit status {child.returncode}); the file is probably damaged")
            result, failure = pickle.loads(Path(name, "result").read_bytes())
    except subprocess.TimeoutExpired as error:
        raise file.error(
            f"{library} was stopped after {error.timeout:.0f} seconds; the file is probably damaged"
        ) from error
    except OSError as error:
        raise file.error(f"cannot run {library} in a temporary folder: {error}") from error
    if failure is not None:
        raise file.error(f"{library} cannot read the file: {failure}")
    return result, printed.decode(errors="replace")


def allow_for(size: int) -> None:
    """In the child: more time and memory, for a further file of this many bytes that is part of the model."""
    with Path(_FURTHER).open("a") as sizes:
        sizes.write(f"{size}\n")
    if _most_memory is not None:
        _limit_memory(MEMORY_PER_BYTE * size)


def _wait(child: "subprocess.Popen[bytes]", request: bytes | None, size: int, further: Path) -> bytes:
    """What the child prints. Its time may have grown by when it runs out."""
    waited, total = 0.0, size
    while (seconds := BASE_SECONDS + SECONDS_PER_MEGABYTE * total / 1e6) > waited:
        with suppress(subprocess.TimeoutExpired):
            return child.communicate(request, seconds - waited)[0]
        request, waited = None, seconds
        with suppress(FileNotFoundError):
            total = size + sum(map(int, further.read_text().split()))
    raise subprocess.TimeoutExpired(child.args, waited)


def _limit_memory(more: int) -> None:
    """So that a false count fails at once, and does not fill the machine. Only Linux enforces this."""
    global _most_memory
    if sys.platform == "linux":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_AS)
        if _most_memory is None:
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            _most_memory, soft = sys.maxsize if soft == resource.RLIM_INFINITY else soft, 0
        resource.setrlimit(resource.RLIMIT_AS, (min(soft + more, _most_memory), hard))


def _serve() -> None:
    function, name = pickle.load(sys.stdin.buffer)
    model = Path(name)
    _limit_memory(BASE_MEMORY + MEMORY_PER_BYTE * model.stat().st_size)
    answer: tuple[object, str | None]
    try:
        answer = function(model), None
    except Exception as error:  # bindings turn C++ exceptions into any kind
        answer = None, " ".join(str(error).split())[:300] or type(error).__name__
    Path("result").write_bytes(pickle.dumps(answer))
