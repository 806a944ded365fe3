"""What child processes need: an environment if they are spawned, and no held lock if they are forked."""

import functools
import importlib
import logging  # noqa: F401 (fork hooks run in reverse order, and ours must not wait under the lock that its hook takes)
import os
import sys
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

T = TypeVar("T")

_LATE_IMPORTS = ("softcg.", "PIL", "filelock", "llvmlite", "numba")
_IMPORT_SECONDS = 30  # an import that takes longer is itself waiting for the fork
_fork_locks: list[Any] = [threading.RLock()]  # the first lets one thread fork at a time
_held: list[Any] = []


def child_environment() -> dict[str, str]:
    """This process's, in which a child finds the same modules."""
    paths = os.pathsep.join(str(Path(path).absolute()) for path in sys.path)
    # Each of NumPy's idle threads would count against a limit on memory.
    return {**os.environ, "PYTHONPATH": paths, "OPENBLAS_NUM_THREADS": "1"}


class cached_property(functools.cached_property[T]):  # noqa: TID251
    """Python 3.12's. That of 3.11 holds a lock while it computes, which a child forked meanwhile can never take."""

    if not TYPE_CHECKING:  # the overloads that it inherits are right

        def __get__(self, instance: object, owner: type | None = None) -> Any:
            return self if instance is None else vars(instance).setdefault(self.attrname, self.func(instance))


def fork_safe(lock: T) -> T:
    """Make `os.fork` wait for a lock. A child would inherit it held, with no thread to release it."""
    _fork_locks.append(lock)
    return lock


def _before_fork() -> None:
    deadline = time.monotonic() + _IMPORT_SECONDS
    while True:
        for lock in list(_fork_locks):
            lock.acquire()
            _held.append(lock)
        if _held == _fork_locks and (time.monotonic() > deadline or not _is_importing_elsewhere()):
            return
        _after_fork()  # the import may need one of them
        time.sleep(0.01)


def _after_fork() -> None:
    for _ in range(len(_held)):  # after the last, another thread may fill the list
        _held.pop().release()


def _is_importing_elsewhere() -> bool:
    """As in a first render. Each import holds a lock, which only this table shows."""
    locks = importlib._bootstrap._module_locks.copy()  # type: ignore[attr-defined]
    owners = {getattr(lock(), "owner", None) for name, lock in locks.items() if name.startswith(_LATE_IMPORTS)}
    return not owners <= {None, threading.get_ident()}


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)
