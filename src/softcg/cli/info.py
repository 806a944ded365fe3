"""`softcg info`: what is in a model."""

import json
from pathlib import Path

import click

from softcg.cli import messages
from softcg.cli.options import asset_root_option, model_argument
from softcg.cli.outline import outline
from softcg.cli.summary import summarize
from softcg.formats.loading import load

EXAMPLES = """\b
Examples:
  softcg info chair.glb
  softcg info chair.glb --json | jq .counts.triangles
"""


@click.command(short_help="Describe a model.", epilog=EXAMPLES)
@model_argument
@click.option("--json", "as_json", is_flag=True, help="Print everything as JSON, with nothing cut short.")
@asset_root_option
def info(model: Path, as_json: bool, asset_root: Path | None) -> None:
    """Describe MODEL: its counts, bounds, nodes, materials and textures."""
    summary = summarize(load(model, asset_root))
    if as_json:
        click.echo(json.dumps({"file": str(model), **summary}, indent=2))
    else:
        for line in (f"file      {model}", *outline(summary)):
            messages.say(line)
