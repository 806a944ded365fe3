"""What the user reads. Much of it quotes files from strangers, so all of it is made plain text first."""

import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click

from softcg.errors import SoftcgWarning

FAILED, MISUSED, INTERRUPTED = 1, 2, 130  # exit statuses


def say(line: str) -> None:
    click.echo(printable(line))


def error(message: str) -> None:
    _complain("error", message)


def warning(message: str) -> None:
    _complain("warning", message)


@contextmanager
def warnings_as_lines() -> Iterator[None]:
    with warnings.catch_warnings():
        # Whatever PYTHONWARNINGS says, the user hears of what was left out of a picture.
        warnings.simplefilter("default", SoftcgWarning)
        warnings.showwarning = lambda message, *_: warning(str(message))
        yield


def printable(text: str) -> str:
    """Spells out line breaks, terminal escapes and marks that reverse the text, as in `\\x1b`."""
    return "".join(
        each if each.isprintable() or unicodedata.category(each) == "Zs" else ascii(each)[1:-1] for each in text
    )


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def _complain(kind: str, message: str) -> None:
    advice = message.replace("set asset_root to", "set --asset-root to")
    with suppress(OSError):  # with stderr gone, there is nobody left to tell
        click.echo(f"softcg: {kind}: {printable(advice)}", err=True)
