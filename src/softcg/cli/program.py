"""The command as a process: its subcommands, its streams, Ctrl-C, and the line and exit status of each failure."""

import gc
import io
import os
import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module
from typing import Any, NoReturn

import click

from softcg import __version__
from softcg.cli import messages
from softcg.cli.messages import FAILED, INTERRUPTED, MISUSED
from softcg.errors import Error

EXAMPLES = """\b
Examples:
  softcg render chair.glb
  softcg render part.stl -o part.jpg --size 1200x900
  softcg render models/ -o thumbnails/ --size 256
  softcg view chair.glb
  softcg turntable chair.glb -o chair.gif
  softcg batch models/ -o out/ --views 24 --size 512 --outputs color,depth,normal,instance
  softcg convert bracket.step -o bracket.glb
  softcg info chair.glb
  softcg gl gears.py -o gears.png
  softcg render --help
"""


class _Commands(Mapping[str, Any]):
    """Each is imported only if it is run, or listed."""

    _names = (
        "render",
        "view",
        "turntable",
        "clip",
        "sheet",
        "batch",
        "dataset",
        "convert",
        "info",
        "explain",
        "lab",
        "gl",
        "warmup",
    )

    def __getitem__(self, name: str) -> Any:
        if name not in self._names:
            raise KeyError(name)
        return getattr(import_module(f"softcg.cli.{'movies' if name in ('turntable', 'clip') else name}"), name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


@click.group(
    commands=_Commands(),
    epilog=EXAMPLES,
    invoke_without_command=True,
    subcommand_metavar="COMMAND [ARGS]...",
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 100},
)
@click.version_option(__version__, message="softcg %(version)s")
@click.pass_context
def softcg(context: click.Context) -> None:
    """Draw 3D models on the CPU, with no GPU, display or driver."""
    if context.invoked_subcommand is None:
        click.echo(context.get_help())


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit status."""
    try:
        with messages.warnings_as_lines():
            return softcg.main(arguments, "softcg", standalone_mode=False) or 0
    except (click.Abort, KeyboardInterrupt):
        return INTERRUPTED
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "softcg"
        messages.error(f"{error.format_message()} (see '{command} --help')")
        return MISUSED
    except Exception as error:
        if os.environ.get("SOFTCG_TRACEBACK"):
            raise
        messages.error(_explanation(error))
        return FAILED


def _explanation(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory: try a smaller picture, fewer outputs or a smaller model"
    if isinstance(error, Error | OSError):
        return str(error)
    return f"{type(error).__name__}: {error} (this is a bug in softcg; SOFTCG_TRACEBACK=1 shows where)"


def main() -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name may hold letters that the terminal lacks
    sys.unraisablehook = _stop_if_interrupted
    # Imports make many objects and little garbage. Searching them, now and at exit, is wasted time.
    gc.set_threshold(100_000)
    if sys.argv[1:2] != ["gl"]:  # which runs the user's own program
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads would only spin while NumPy is imported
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
