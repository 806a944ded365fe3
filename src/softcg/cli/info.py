"""`softcg info`: what is in a model."""

import json
from typing import Any

import click

from softcg.cli import messages
from softcg.cli.models import model_options, open_model
from softcg.cli.outline import outline
from softcg.cli.summary import summarize

EXAMPLES = """\b
Examples:
  softcg info chair.glb
  softcg info chair.glb --json | jq .counts.triangles
"""


@click.command(short_help="Describe a model.", epilog=EXAMPLES)
@click.option("--json", "as_json", is_flag=True, help="Print everything as JSON, with nothing cut short.")
@model_options
def info(as_json: bool, **options: Any) -> None:
    """Describe MODEL: its counts, bounds, nodes, materials, textures, clips, joints, cameras and variants."""
    model, summary = options["model"], summarize(open_model(options).scene)
    if as_json:
        click.echo(json.dumps({"file": str(model), **summary}, indent=2))
    else:
        for line in (f"file      {model}", *outline(summary)):
            messages.say(line)
