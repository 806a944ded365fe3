"""`softcg render`: one model to one picture."""

from pathlib import Path
from typing import Any

import click

from softcg.cli import messages
from softcg.cli.destinations import check_writable, files_for, new_files_for, parse_file_name
from softcg.cli.options import (
    asset_root_option,
    check_outputs,
    draw,
    model_argument,
    render_options,
    warn_of_idle_options,
)
from softcg.cli.values import Checked
from softcg.formats.loading import READERS, load
from softcg.rendering.frame import SUFFIXES

EXAMPLES = """\b
Examples:
  softcg render chair.glb
  softcg render chair.glb -o chair.jpg --size 1200x900 --background white
  softcg render part.stl -o top.png --azimuth 0 --elevation 90 --orthographic
  softcg render scan.ply -o scan.png --outputs color,depth.npy
"""


@click.command(
    short_help="Draw a model to a picture.",
    help=f"Draw MODEL ({', '.join(READERS)}), framed and lit for you.",
    epilog=EXAMPLES,
)
@model_argument
@click.option(
    "-o",
    "--out",
    type=Checked("FILE", parse_file_name, parse=str),
    help=f"The file to write ({', '.join(SUFFIXES)}). Further outputs go beside it, as in OUT_depth.png.  "
    "[default: a new PNG in this folder, named after MODEL]",
)
@render_options
@asset_root_option
def render(model: Path, out: Path | None, asset_root: Path | None, **options: Any) -> None:
    def files() -> dict[Path, str]:
        return files_for(out, options["outputs"]) if out else new_files_for(model, options["outputs"])

    if model.suffix.lower() != ".ply":  # the one format that brings outputs of its own; `draw` checks those
        check_outputs(options)
    for path in files():
        check_writable(path, options["size"])
    warn_of_idle_options(options)

    frame = draw(load(model, asset_root), options)

    # Asked again, because another run may have taken a free name meanwhile.
    written = {frame.save(path, output): output for path, output in files().items()}
    for path, output in written.items():  # only now, so that a closed pipe costs no file
        messages.say(f"wrote {path} ({output}, {frame.size[0]}x{frame.size[1]})")
