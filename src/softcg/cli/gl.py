"""`softcg gl`: run a PyOpenGL program."""

import itertools
import re
import warnings
from pathlib import Path
from typing import Any

import click

from softcg import arguments
from softcg.cli import messages
from softcg.cli.destinations import check_writable, out_option
from softcg.cli.values import Checked, as_misuse
from softcg.errors import SoftcgWarning
from softcg.images import writing
from softcg.images.movies import writing as movies
from softcg.rendering.movies import DEFAULT_FPS, MAX_FRAMES

EXAMPLES = """\b
Examples:
  softcg gl gears.py
  softcg gl gears.py -o gears.png --frames 30
  softcg gl gears.py -o gears.gif --frames 100
  softcg gl viewer.py -o out.png -- -h model.obj
"""

_SUFFIXES = writing.FORMATS | movies.FORMATS
_AS_ARGUMENT = "\0"  # which no command line can hold


def _frame_count(flag: str, value: object) -> int:
    return arguments.integer(flag, value, 1, MAX_FRAMES)


class _GlCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Click would split a script's `-video in.mp4` into letters, and take its end for `-o in.mp4`."""
        valued = {flag for each in self.params if isinstance(each, click.Option) for flag in each.opts}

        def is_the_scripts(word: str) -> bool:
            is_out = word.startswith("-o") and Path(word).suffix.lower() in _SUFFIXES and "=" not in word
            return bool(re.match("-[^-].", word)) and not is_out

        marked = [
            _AS_ARGUMENT + word if is_the_scripts(word) and before not in valued else word
            for before, word in itertools.pairwise(["", *args])
        ]
        return super().parse_args(ctx, marked)


@click.command(
    cls=_GlCommand,
    short_help="Run a PyOpenGL program, with no driver.",
    epilog=EXAMPLES,
    context_settings={"ignore_unknown_options": True},
)
@click.argument("script")
@click.argument("script_arguments", metavar="[ARGUMENTS]...", nargs=-1, type=click.UNPROCESSED)
@out_option(_SUFFIXES, "No window opens, and the clock is fixed.")
@click.option(
    "--frames",
    type=Checked("N", _frame_count),
    help="The frame to save as a picture, or how many to save as a movie.  [default: 1]",
)
@click.option("--fps", type=Checked("N", arguments.positive), help=f"The fixed clock's rate.  [default: {DEFAULT_FPS}]")
def gl(script: str, script_arguments: tuple[str, ...], out: Path | None, frames: int | None, fps: float | None) -> None:
    """Run SCRIPT, a GLUT, GLFW or pygame program for OpenGL up to 3.3, in a window or into a file.

    Other ARGUMENTS, and all after --, go to the script.
    """
    if not Path(script).is_file():
        raise click.UsageError(f"SCRIPT must be a Python file, and there is no file {script!r}")
    if out is None and (frames or fps):
        raise click.UsageError("--frames and --fps need a file to write: give -o, or put -- before the script's own")
    from softcg.gl.running.recording import Recording
    from softcg.gl.running.script import abandon_threads, run_script

    recording = None
    if out:
        check_writable(out)
        with as_misuse(["size", "fps", "frames"]):
            recording = Recording(out, frames or 1, fps or DEFAULT_FPS)
    warnings.showwarning = _show_warning
    outcome = run_script(script, [word.removeprefix(_AS_ARGUMENT) for word in script_arguments], recording)
    if outcome.status:
        raise click.exceptions.Exit(outcome.status)
    if out:
        messages.say(f"wrote {out}")
    if outcome.is_cut_short:
        abandon_threads()


def _show_warning(
    message: Warning | str, category: type[Warning], filename: str, lineno: int, file: Any = None, line: Any = None
) -> None:
    """The script's own warnings look as they would under Python."""
    if issubclass(category, SoftcgWarning):
        messages.warning(str(message))
    else:
        click.echo(warnings.formatwarning(message, category, filename, lineno), err=True, nl=False)
