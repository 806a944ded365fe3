"""The command as a process: its streams, Ctrl-C, and how it ends."""

import gc
import io
import os
import signal
import sys
from typing import NoReturn

from softcg.cli.messages import INTERRUPTED
from softcg.cli.program import run


def main() -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name may hold letters that the terminal lacks
    sys.unraisablehook = _stop_if_interrupted
    # Numba's start makes many objects and little garbage. Searching them, now and at exit, is wasted time.
    gc.set_threshold(100_000)
    status = run(sys.argv[1:])
    gc.freeze()
    if status == INTERRUPTED:
        _die_of_interrupt()
    _drop_unwritable_output()
    sys.exit(status)


def _stop_if_interrupted(unraisable: "sys.UnraisableHookArgs") -> None:
    """Python prints and then forgets a Ctrl-C that lands in a destructor or a callback; the compiler has many."""
    if isinstance(unraisable.exc_value, KeyboardInterrupt):
        _die_of_interrupt()
    sys.__unraisablehook__(unraisable)


def _die_of_interrupt() -> NoReturn:
    """A shell leaves its loop only if the command died of the signal itself."""
    if os.name == "posix":
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
    os._exit(INTERRUPTED)


def _drop_unwritable_output() -> None:
    """After a write to a full disk has failed, Python would try it again at exit, and complain again."""
    try:
        if sys.stdout is not None:
            sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
