"""`softcg render`: one model to one picture."""

from pathlib import Path
from typing import Any

import click

from softcg.cli import drawings, messages
from softcg.cli.destinations import check_writable, files_for, new_files_for, out_option
from softcg.cli.models import model_options
from softcg.cli.options import check_outputs, check_together, draw, drawing_options, open_to_draw
from softcg.drawing.pages import SUFFIX as SVG
from softcg.formats.loading import READERS
from softcg.rendering.frame import SUFFIXES

EXAMPLES = """\b
Examples:
  softcg render chair.glb
  softcg render chair.glb -o chair.jpg --size 1200x900 --background white
  softcg render part.stl -o top.png --azimuth 0 --elevation 90 --orthographic
  softcg render part.stl -o part.svg --hidden dashed
  softcg render scan.ply -o scan.png --outputs color,depth.npy
  softcg render fox.glb --clip Run --time 0.4
  softcg render arm.urdf --joint shoulder=0.5 --joint elbow=30deg
"""


@click.command(
    short_help="Draw a model to a picture.",
    help=f"Draw MODEL ({', '.join(READERS)}), framed and lit for you.",
    epilog=EXAMPLES,
)
@out_option(
    (*SUFFIXES, SVG),
    "An SVG is a line drawing. Further outputs go beside it, as in OUT_depth.png.  "
    "[default: a new PNG in this folder, named after MODEL]",
)
@drawing_options()
@drawings.line_options(hidden="dropped")
@model_options
def render(out: Path | None, **options: Any) -> None:
    if out and drawings.is_svg(out):
        drawings.save_view(out, options)
        return
    drawings.refuse_line_options()

    def files() -> dict[Path, str]:
        return files_for(out, options["outputs"]) if out else new_files_for(options["model"], options["outputs"])

    if options["model"].suffix.lower() not in (".ply", ".xyz"):  # which bring outputs of their own; `draw` checks those
        check_outputs(options)
    for path in files():
        check_writable(path, options["size"])
    check_together(options)

    model = open_to_draw(options)
    model.check_spared(files())
    frame = draw(model.scene, options)

    # Asked again, because another run may have taken a free name meanwhile.
    written = {frame.save(path, output): output for path, output in files().items()}
    for path, output in written.items():  # only now, so that a closed pipe costs no file
        messages.say(f"wrote {path} ({output}, {frame.size[0]}x{frame.size[1]})")
