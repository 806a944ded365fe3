"""What the commands that open a page in the browser share."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from softcg import arguments
from softcg.cli import messages
from softcg.cli.values import Checked, Command, with_options
from softcg.extras import import_extra

if TYPE_CHECKING:
    from starlette.applications import Starlette

_OPTIONS: list[Callable[[Any], Any]] = [
    click.option(
        "--port",
        type=Checked("N", lambda flag, value: arguments.integer(flag, value, 0, 65535)),
        help="The port to listen on, at 127.0.0.1.  [default: any free one]",
    ),
    click.option("--no-browser", is_flag=True, help="Only print the address."),
]


def serving_options(command: Command) -> Command:
    """Give a command `port` and `no_browser`, to hand on to `serve_page`."""
    return with_options(command, _OPTIONS)


def serve_page(make_app: Callable[[], "Starlette"], port: int | None, no_browser: bool) -> None:
    """Serve until Ctrl-C. `make_app` is called once the viewer extra is known to be there, so it may import it."""
    for module in ("starlette", "uvicorn"):
        import_extra(module, "viewer", click.get_current_context().command_path)
    from softcg.viewer.server import serve

    serve(make_app(), port or 0, not no_browser, lambda address: messages.say(f"serving {address} (Ctrl-C stops)"))
