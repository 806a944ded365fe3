"""Native libraries run in a child process, because a damaged file can make them print, hang or crash."""

import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from softcg.formats.model_file import ModelFile
from softcg.processes import child_environment

T = TypeVar("T")

BASE_SECONDS = 60
SECONDS_PER_MEGABYTE = 30
BASE_MEMORY = 4 * 2**30
MEMORY_PER_BYTE = 200


def convert(file: ModelFile, library: str, function: Callable[[Path], T], data: bytes) -> tuple[T, str]:
    """`function` of a copy of the model that holds `data`, and what the library printed meanwhile.

    The copy is in a folder of its own, so that nothing beside the model can be reached from it.
    """
    seconds = BASE_SECONDS + SECONDS_PER_MEGABYTE * len(data) / 1e6
    try:
        with tempfile.TemporaryDirectory(prefix="softcg-") as name:
            model = Path(name, "model" + file.path.suffix.lower())
            model.write_bytes(data)
            child = subprocess.run(
                # Not multiprocessing, which would import the caller's main script again.
                [sys.executable, "-P", "-m", __name__],
                input=pickle.dumps((function, model.name)),
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                cwd=name,
                env=child_environment(),
                timeout=seconds,
            )
            if child.returncode:
                raise file.error(f"{library} crashed (exit status {child.returncode}); the file is probably damaged")
            result, failure = pickle.loads(Path(name, "result").read_bytes())
    except subprocess.TimeoutExpired as error:
        raise file.error(f"{library} was stopped after {seconds:.0f} seconds; the file is probably damaged") from error
    except OSError as error:
        raise file.error(f"cannot run {library} in a temporary folder: {error}") from error
    if failure is not None:
        raise file.error(f"{library} cannot read the file: {failure}")
    return result, child.stdout.decode(errors="replace")


def _limit_memory(size: int) -> None:
    """So that a false count fails at once, and does not fill the machine. Only Linux enforces this."""
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        soft, hard = resource.getrlimit(resource.RLIMIT_AS)
        if soft == resource.RLIM_INFINITY or soft > size:
            resource.setrlimit(resource.RLIMIT_AS, (size, hard))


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


if __name__ == "__main__":
    _serve()
