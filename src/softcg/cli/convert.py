"""`softcg convert`: a model to another format."""

from pathlib import Path
from typing import Any

import click

from softcg.cli import messages
from softcg.cli.destinations import check_writable, out_option
from softcg.cli.models import model_options, open_model
from softcg.cli.options import drawing_option
from softcg.cli.pictures import check_moment
from softcg.cli.values import as_misuse, one_of
from softcg.formats.export import Export
from softcg.formats.writing import MILLIMETRES, WRITERS, prepare

EXAMPLES = """\b
Examples:
  softcg convert bracket.step -o bracket.glb
  softcg convert bracket.step -o bracket.stl
  softcg convert arm.urdf -o arm.3mf --unit m --joint elbow=30deg
  softcg convert fox.glb -o leap.obj --clip Run --time 0.4
"""

_OFTEN_IN_METRES = (".glb", ".gltf", ".dae", ".urdf")


@click.command(short_help="Write a model in another format.", epilog=EXAMPLES)
@out_option(WRITERS, "Materials and textures go beside an OBJ or a PLY.", required=True)
@click.option(
    "--unit",
    type=one_of(MILLIMETRES),
    help="What a length of 1 in MODEL is, so that an STL or a 3MF can be in millimetres. STEP and 3MF know their own.",
)
@drawing_option("time")
@drawing_option("clip")
@model_options
def convert(out: Path, **options: Any) -> None:
    """Write MODEL in another format, with its axes as they are. A warning names what is lost."""
    check_writable(out)
    model = open_model(options)
    check_moment(model.scene, options)
    posed = model.scene if options["time"] is None else model.scene.at(options["time"], options["clip"])
    with as_misuse(["unit"]):
        export = prepare(posed, out, options["unit"])
    model.check_spared(path for path in export.files if not _is_there_already(path, export))
    export.commit()
    if out.suffix.lower() == ".glb" and model.scene.up != "y":
        messages.warning(f"{out} has {model.scene.up} up, as the model does; other programs take y to be up in a GLB")
    if out.suffix.lower() == ".stl" and options["unit"] is None and options["model"].suffix.lower() in _OFTEN_IN_METRES:
        messages.warning(f"{out} has the model's numbers; if they are metres, a slicer needs --unit m")
    for path in export.files:
        messages.say(f"wrote {path}")


def _is_there_already(path: Path, export: Export) -> bool:
    """A texture that an earlier conversion wrote comes out the same again, which harms nothing."""
    return path != export.path and path.is_file() and path.read_bytes() == b"".join(export.files[path])
