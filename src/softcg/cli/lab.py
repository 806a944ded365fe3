"""`softcg lab`: lessons on the pipeline, in the browser."""

from typing import TYPE_CHECKING

import click

from softcg.cli.serving import serve_page, serving_options

if TYPE_CHECKING:
    from starlette.applications import Starlette

EXAMPLES = """\b
Examples:
  softcg lab
  softcg lab --port 8000 --no-browser
"""


@click.command(short_help="Learn the pipeline from live pictures, in the browser.", epilog=EXAMPLES)
@serving_options
def lab(port: int | None, no_browser: bool) -> None:
    """Open five chapters on 3D graphics, each with pictures to change, the numbers behind them, and their code."""

    def make_app() -> "Starlette":
        from softcg.viewer.lab.app import lab_app

        return lab_app()

    serve_page(make_app, port, no_browser)
